//! Building manykernels, cold and after an edit, beside `ptxas -c --split-compile` and nvlink.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use ptx_link::Cache;
use ptx_toolchain::{Env, Runner};
use testsuite::measure::{median, seconds_and_peak};
use testsuite::{CommandExt, Tool, corpus};

/// A kernel that calls through a table, to be added to the edited module.
const POINTER: &str = "
.func (.reg .b32 %y) twice(.reg .b32 %x) { add.u32 %y, %x, %x; ret; }
.global .u64 hook = twice;
.visible .entry through_pointer(.param .u64 p) {
    .reg .b64 %p, %f; .reg .b32 %r;
    ld.param.u64 %p, [p]; ld.u32 %r, [%p]; ld.global.u64 %f, [hook];
    shape: .callprototype (.reg .b32 _) _ (.reg .b32 _);
    call (%r), %f, (%r), shape;
    st.u32 [%p], %r; ret;
}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Variant {
    Plain,
    /// Compiled with -lineinfo. Each edit also moves the lines of all later kernels
    Lineinfo,
    /// With a call through a function pointer
    Pointer,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The architecture to build for
    #[arg(long, default_value = "sm_90")]
    arch: String,
    /// What `ptx build` makes
    #[arg(long, default_value = "cubin", value_parser = ["fatbin", "cubin"])]
    output: String,
    #[arg(long, value_enum, default_value = "plain")]
    variant: Variant,
    /// Cold builds to take the median of. With 0, the peer's first build is cut short by renaming cubins
    #[arg(long, default_value_t = 5)]
    runs: u8,
    /// Kernels of u0.ptx to edit, spread over its forty, one after the other
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u8).range(1..=40))]
    edits: u8,
    /// Build this many renamed copies of every module
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    copies: u8,
}

/// Seconds and peak bytes: ours, then theirs.
type Costs = [(f64, f64); 2];

pub(crate) fn run(args: &Args) -> Result<()> {
    let (folder, runner) = (tempfile::tempdir()?, Runner::new(&Env::default()));
    let modules = copy_modules(folder.path(), args, &runner)?;
    let bench = Bench { args, folder: folder.path(), modules, runner, ptxas: Tool::any("ptxas")? };
    println!(
        "{} modules, {:?}, for {}, {} cores",
        bench.modules.len(),
        args.variant,
        args.arch,
        bench.runner.width()
    );
    println!(
        "{:24} {:>9} {:>9} {:>6} {:>9} {:>9}",
        "", "ptxkit, s", "peer, s", "ratio", "MB", "peer, MB"
    );

    if args.runs == 0 {
        bench.prepare_edits()?;
    } else {
        let cold =
            (0..args.runs).map(|_| bench.cold().inspect(|it| report("cold", &[*it], median)));
        report("cold, median", &cold.collect::<Result<Vec<_>>>()?, median);
    }
    let mut edits = Vec::new();
    for edit in 0..usize::from(args.edits) {
        // The middle of each stretch, so that a few edits are typical too.
        let kernel = (2 * edit + 1) * 40 / (2 * usize::from(args.edits));
        let costs = bench.after_edit(kernel)?;
        report(&format!("after editing kernel {kernel}"), &[costs], median);
        edits.push(costs);
    }
    report("after an edit, median", &edits, median);
    report("after an edit, worst", &edits, |values| values.into_iter().fold(0.0, f64::max));

    let cache = Cache::new(bench.cache());
    let before = cache.usage();
    bench.edit(20)?;
    let said = bench.ours()?.args(["--timings", "--format", "json"]).run()?;
    let (entries, bytes) =
        (cache.usage().entries - before.entries, cache.usage().bytes - before.bytes);
    println!(
        "an edit adds {entries} entries of {bytes} bytes to {} of {} in the cache",
        before.entries, before.bytes
    );
    for line in said.lines() {
        let object: serde_json::Value = serde_json::from_str(line)?;
        if let (Some(phase), Some(time)) =
            (object["phase"].as_str(), object["milliseconds"].as_f64())
        {
            print!("{phase} {time:.1} ms; ");
        }
    }
    println!();
    Ok(())
}

fn report(what: &str, costs: &[Costs], summary: fn(Vec<f64>) -> f64) {
    let [ours, theirs] = [0, 1].map(|side| summary(costs.iter().map(|it| it[side].0).collect()));
    let [our_peak, their_peak] =
        [0, 1].map(|side| summary(costs.iter().map(|it| it[side].1 / 1e6).collect()));
    println!(
        "{what:24} {ours:9.3} {theirs:9.3} {:6.2} {our_peak:9.0} {their_peak:9.0}",
        ours / theirs
    );
}

/// Further copies get kernels of other names, and share the first copy's data.
fn copy_modules(folder: &Path, args: &Args, runner: &Runner) -> Result<Vec<PathBuf>> {
    let originals = Vec::from_iter(corpus::manykernels()?.into_iter().enumerate());
    let texts = runner.try_map(&originals, |(unit, original)| {
        if args.variant != Variant::Lineinfo {
            return Ok(fs::read_to_string(original)?);
        }
        let mut nvcc = Tool::any("nvcc")?.command();
        nvcc.args([
            "-rdc=true",
            "-ptx",
            "-arch=sm_80",
            "-lineinfo",
            &format!("-DUNIT={unit}"),
            "-o",
            "-",
        ]);
        nvcc.arg(original.with_file_name("unit.cu")).run()
    })?;
    let mut paths = Vec::new();
    for copy in 0..args.copies {
        for (unit, mut text) in texts.iter().cloned().enumerate() {
            if copy > 0 {
                text = text.replace("sort_scan_u", &kernel_prefix(copy));
                text = text.replace(".visible .global", ".weak .global");
                text = text.replace(".visible .const", ".weak .const");
            } else if unit == 0 && args.variant == Variant::Pointer {
                text += POINTER;
            }
            let path = folder.join(format!("{copy}_u{unit}.ptx"));
            fs::write(&path, text)?;
            paths.push(path);
        }
    }
    Ok(paths)
}

/// That of every further copy has the same length.
fn kernel_prefix(copy: u8) -> String {
    format!("sort_scan_{copy:03}_u")
}

/// Adds a line above those of the main source file.
fn shift_lines(text: &str) -> String {
    let shifted = |line: &str| {
        let (number, rest) = line.strip_prefix("\t.loc\t1 ")?.split_once(' ')?;
        Some(format!("\t.loc\t1 {} {rest}", number.parse::<u32>().ok().filter(|&it| it > 0)? + 1))
    };
    let called = |line: &str| {
        let (start, rest) = line.split_once("inlined_at 1 ")?;
        let (number, rest) = rest.split_once(' ')?;
        Some(format!("{start}inlined_at 1 {} {rest}", number.parse::<u32>().ok()? + 1))
    };
    let lines =
        text.split_inclusive('\n').map(|line| shifted(line).unwrap_or_else(|| line.to_owned()));
    lines.map(|line| called(&line).unwrap_or(line)).collect()
}

struct Bench<'a> {
    args: &'a Args,
    folder: &'a Path,
    modules: Vec<PathBuf>,
    runner: Runner,
    ptxas: Tool,
}

impl Bench<'_> {
    fn cache(&self) -> PathBuf {
        self.folder.join("cache")
    }

    fn cold(&self) -> Result<Costs> {
        Cache::new(self.cache()).clear()?;
        self.both(&self.modules)
    }

    /// Fills our cache, and gives the peer its cubins without assembling more than two copies.
    fn prepare_edits(&self) -> Result<()> {
        let (seconds, peak) = seconds_and_peak(self.ours()?.arg("-q"))?;
        println!("{:24} {seconds:9.3} {:16} {:9.0}", "cold", "", peak / 1e6);
        let mut copies = self.modules.chunks(self.modules.len() / usize::from(self.args.copies));
        self.assemble(&Vec::from_iter(copies.by_ref().take(2).flatten().cloned()))?;
        let model = &self.modules[self.modules.len() / usize::from(self.args.copies)..];
        let old = kernel_prefix(1);
        for (modules, copy) in copies.zip(2..=u8::MAX) {
            for (module, model) in modules.iter().zip(model) {
                let mut cubin = fs::read(cubin_of(model))?;
                for at in Vec::from_iter(memchr::memmem::find_iter(&cubin, &old)) {
                    cubin[at..][..old.len()].copy_from_slice(kernel_prefix(copy).as_bytes());
                }
                fs::write(cubin_of(module), cubin)?;
            }
        }
        Ok(())
    }

    fn after_edit(&self, kernel: usize) -> Result<Costs> {
        self.edit(kernel)?;
        self.both(&self.modules[..1])
    }

    /// Adds an instruction to a kernel of the first module.
    fn edit(&self, kernel: usize) -> Result<()> {
        let text = fs::read_to_string(&self.modules[0])?;
        let (start, _) = text.match_indices(".entry").nth(kernel).context("too few kernels")?;
        let (before, after) =
            text.split_at(start + text[start..].find("ret;").context("a kernel without `ret`")?);
        Ok(fs::write(&self.modules[0], format!("{before}membar.cta;\n\t{}", shift_lines(after)))?)
    }

    fn both(&self, changed: &[PathBuf]) -> Result<Costs> {
        Ok([seconds_and_peak(self.ours()?.arg("-q"))?, self.theirs(changed)?])
    }

    fn ours(&self) -> Result<Command> {
        let mut ptx = testsuite::ptx()?.command();
        ptx.arg("build")
            .args(&self.modules)
            .args(["--arch", &self.args.arch, "--ptxas"])
            .arg(self.ptxas.path());
        ptx.arg("-o").arg(self.folder.join("ours").with_extension(&self.args.output));
        ptx.env("PTX_CACHE_DIR", self.cache());
        Ok(ptx)
    }

    /// Assembles the changed modules and links all.
    fn theirs(&self, changed: &[PathBuf]) -> Result<(f64, f64)> {
        let start = Instant::now();
        let peak = self.assemble(changed)?;
        let mut nvlink = self.ptxas.sibling("nvlink")?.command();
        nvlink.args(["-arch", &self.args.arch, "-o"]).arg(self.folder.join("theirs.cubin"));
        let (_, own) = seconds_and_peak(nvlink.args(self.modules.iter().map(|it| cubin_of(it))))?;
        Ok((start.elapsed().as_secs_f64(), peak.max(own)))
    }

    /// Runs as many ptxas at once as there are cores, and returns the peak memory of the largest.
    fn assemble(&self, modules: &[PathBuf]) -> Result<f64> {
        let threads = self.runner.width().to_string();
        let costs = self.runner.try_map(modules, |module| {
            let mut ptxas = self.ptxas.command();
            ptxas.args(["-c", "-arch", &self.args.arch, "--split-compile", &threads, "-o"]);
            seconds_and_peak(ptxas.arg(cubin_of(module)).arg(module))
        })?;
        Ok(costs.into_iter().map(|(_, peak)| peak).fold(0.0, f64::max))
    }
}

fn cubin_of(module: &Path) -> PathBuf {
    module.with_extension("o.cubin")
}
