//! Building manykernels, cold and after an edit, beside `ptxas -c --split-compile` and nvlink.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testsuite::measure::{median, seconds};
use testsuite::parts::PtxasCounter;
use testsuite::{CommandExt, Tool, corpus};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The architecture to build for
    #[arg(long, default_value = "sm_90")]
    arch: String,
    /// What `ptx build` makes
    #[arg(long, default_value = "fatbin", value_parser = ["fatbin", "cubin"])]
    output: String,
    /// Cold builds to take the median of
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Kernels of u0.ptx to edit, one after the other
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u8).range(1..=40))]
    edits: u8,
    /// Build this many renamed copies of every module
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    copies: u8,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let modules = copy_modules(folder.path(), args.copies)?;
    let cores = std::thread::available_parallelism()?.get();
    let bench = Bench { args, folder: folder.path(), modules, cores, ptxas: Tool::any("ptxas")? };
    println!("{} modules for {}, {cores} cores, in seconds", bench.modules.len(), args.arch);
    println!("{:22} {:>8} {:>14} {:>6}", "", "ptxkit", "ptxas + nvlink", "ratio");

    let cold = (0..args.runs).map(|_| bench.cold()).collect::<Result<Vec<_>>>()?;
    report("cold, median", &cold, median);
    let edits = (0..args.edits).map(|kernel| bench.after_edit(kernel.into()));
    let edits = edits.collect::<Result<Vec<_>>>()?;
    report("after an edit, median", &edits, median);
    report("after an edit, worst", &edits, |times| times.into_iter().fold(0.0, f64::max));

    let counter = PtxasCounter::new(&bench.ptxas)?;
    bench.ours(counter.path())?.run()?;
    let before = counter.starts()?;
    bench.edit(0)?;
    bench.ours(counter.path())?.run()?;
    println!("runs of ptxas: {before} cold, {} after an edit", counter.starts()? - before);
    Ok(())
}

fn report(what: &str, pairs: &[(f64, f64)], summary: fn(Vec<f64>) -> f64) {
    let (ours, theirs) = pairs.iter().copied().unzip();
    let (ours, theirs) = (summary(ours), summary(theirs));
    println!("{what:22} {ours:8.3} {theirs:14.3} {:6.2}", ours / theirs);
}

/// Further copies get kernels of other names, and share the first copy's data.
fn copy_modules(folder: &Path, copies: u8) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for copy in 0..copies {
        for (unit, original) in corpus::manykernels()?.iter().enumerate() {
            let mut text = fs::read_to_string(original)?;
            if copy > 0 {
                text = text.replace("sort_scan_u", &format!("sort_scan_{copy}_u"));
                text = text.replace(".visible .global", ".weak .global");
                text = text.replace(".visible .const", ".weak .const");
            }
            let path = folder.join(format!("{copy}_u{unit}.ptx"));
            fs::write(&path, text)?;
            paths.push(path);
        }
    }
    Ok(paths)
}

struct Bench<'a> {
    args: &'a Args,
    folder: &'a Path,
    modules: Vec<PathBuf>,
    cores: usize,
    ptxas: Tool,
}

impl Bench<'_> {
    fn cold(&self) -> Result<(f64, f64)> {
        let cache = self.folder.join("cache");
        if cache.exists() {
            fs::remove_dir_all(cache)?;
        }
        self.both(&self.modules)
    }

    fn after_edit(&self, kernel: usize) -> Result<(f64, f64)> {
        self.edit(kernel)?;
        self.both(&self.modules[..1])
    }

    /// Adds an instruction to a kernel of the first module.
    fn edit(&self, kernel: usize) -> Result<()> {
        let mut text = fs::read_to_string(&self.modules[0])?;
        let (start, _) = text.match_indices(".entry").nth(kernel).context("too few kernels")?;
        let end = start + text[start..].find("ret;").context("a kernel without `ret`")?;
        text.insert_str(end, "membar.cta;\n\t");
        Ok(fs::write(&self.modules[0], text)?)
    }

    fn both(&self, changed: &[PathBuf]) -> Result<(f64, f64)> {
        let mut ours = self.ours(self.ptxas.path())?;
        Ok((seconds(|| ours.run().map(drop))?, seconds(|| self.theirs(changed))?))
    }

    fn ours(&self, ptxas: &Path) -> Result<Command> {
        let mut ptx = testsuite::ptx()?.command();
        ptx.arg("build")
            .args(&self.modules)
            .args(["--arch", &self.args.arch, "--ptxas"])
            .arg(ptxas);
        ptx.arg("-o").arg(self.folder.join("ours").with_extension(&self.args.output));
        ptx.env("PTX_CACHE_DIR", self.folder.join("cache"));
        Ok(ptx)
    }

    /// Assembles the changed modules all at once, and links all.
    fn theirs(&self, changed: &[PathBuf]) -> Result<()> {
        let (arch, threads) = (&self.args.arch, self.cores.to_string());
        let start = |module: &PathBuf| {
            let mut ptxas = self.ptxas.command();
            ptxas.args(["-c", "-arch", arch, "--split-compile", &threads, "-o"]);
            ptxas.arg(module.with_extension("o.cubin")).arg(module).spawn()
        };
        for mut child in changed.iter().map(start).collect::<Result<Vec<_>, _>>()? {
            ensure!(child.wait()?.success(), "ptxas failed");
        }
        let mut nvlink = self.ptxas.sibling("nvlink")?.command();
        nvlink.args(["-arch", arch, "-o"]).arg(self.folder.join("theirs.cubin"));
        nvlink.args(self.modules.iter().map(|module| module.with_extension("o.cubin"))).run()?;
        Ok(())
    }
}
