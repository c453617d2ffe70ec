//! The cubin linker, alone and in `ptx nvlink`, beside nvlink, as processes that read the inputs and write the result.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use cubin::{Object, Options};
use testsuite::Release;
use testsuite::measure::{Usage, median_usage};

/// What the number of each copy replaces in the kernel's name.
const MARK: &[u8] = b"Q00000";
const RUNS: usize = 9;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Measure nothing, and link these into `out` in the current folder
    cubins: Vec<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if !args.cubins.is_empty() {
        let files = args.cubins.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
        let objects = files.iter().map(|it| Object::parse(it)).collect::<Result<Vec<_>, _>>()?;
        let image = cubin::lay_out(&objects, &Options::new(90))?;
        return Ok(image.write_to(&mut fs::File::create("out")?)?);
    }
    println!(
        "| Kernels | Linker | CPU time, ms | nvlink | Ratio | Peak memory, MB | nvlink | Ratio |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    for kernels in [800, 8000] {
        let scratch = tempfile::tempdir()?;
        let inputs = write_inputs(scratch.path(), kernels)?;
        let line = ["-arch", "sm_90", "-o", "out"];
        let mut commands = [
            Command::new(env::current_exe()?),
            testsuite::ptx()?.command(),
            Release::REFERENCE.tool("nvlink")?.command(),
        ];
        commands[0].arg("cubin-link");
        // As under nvcc. Otherwise the search for ptxas would start Python.
        commands[1].arg("nvlink").args(line).env("PATH", Release::REFERENCE.root()?.join("bin"));
        commands[2].args(line);
        let [library, command, nvlink] =
            commands.map(|mut it| median_usage(it.current_dir(&scratch).args(&inputs), RUNS));
        let nvlink = nvlink?;
        for (linker, ours) in [("`ptxkit-cubin`", library?), ("`ptx nvlink`", command?)] {
            let cells = |value: fn(Usage) -> f64| {
                let [ours, theirs] = [ours, nvlink].map(value);
                format!("{ours:.0} | {theirs:.0} | {:.2}", ours / theirs)
            };
            let (time, memory) =
                (cells(|it| it.cpu_seconds * 1e3), cells(|it| it.peak_bytes / 1e6));
            println!("| {kernels} | {linker} | {time} | {memory} |");
        }
    }
    Ok(())
}

/// One cubin for each kernel, which has a name as long as a template's, uses shared and constant
/// variables, and calls a function in one more cubin.
fn write_inputs(folder: &Path, kernels: usize) -> Result<Vec<String>> {
    let head = ".version 8.0\n.target sm_90\n.address_size 64\n";
    let library =
        format!("{head}.visible .const .u32 table[4];\n.visible .func helper() {{ ret; }}");
    let name = "LongTemplateArgument".repeat(10) + str::from_utf8(MARK)?;
    let work = "ld.volatile.global.u32 %x, [%a]; st.volatile.shared.u32 [own+4], %x;\n".repeat(200);
    let kernel = format!(
        "{head}.extern .const .u32 table[4];\n.weak .shared .u32 common[9];\n.extern .func helper();
        .visible .entry {name}(.param .u64 out) {{ .reg .b32 %x; .reg .b64 %a; .shared .u32 own[8];
        ld.param.u64 %a, [out]; {work} ld.const.u32 %x, [table]; st.shared.u32 [common], %x; call helper; }}"
    );
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    fs::write(folder.join("library.cubin"), ptxas.assemble(library, "sm_90", &["-c"])?)?;
    let mut cubin = ptxas.assemble(kernel, "sm_90", &["-c"])?;
    let marks: Vec<_> = (0..cubin.len()).filter(|&at| cubin[at..].starts_with(MARK)).collect();
    let mut names = vec!["library.cubin".to_owned()];
    for index in 0..kernels {
        marks.iter().for_each(|&at| {
            cubin[at..][..MARK.len()].copy_from_slice(format!("Q{index:05}").as_bytes())
        });
        names.push(format!("{index}.cubin"));
        fs::write(folder.join(&names[index + 1]), &cubin)?;
    }
    Ok(names)
}
