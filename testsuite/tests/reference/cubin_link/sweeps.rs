//! Many programs on many targets. `PTX_FULL_SWEEP=1` takes all instead of a sample, and the ignored
//! tests need `PTX_NVLINK_12` or `PTX_NVSHMEM`.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use fatbin_writer::{EntryKind, find_device_code};
use testsuite::library::Library;
use testsuite::random::{Language, Pack};
use testsuite::{CommandExt, Release, Trial, corpus, data, is_full_sweep, test};

use super::{Outcome, SM_80, SM_90, SM_120, Target, graphs};

/// What is left to nvlink from sm_100 on, even where the machine code may be kept.
const LEFT_FROM_SM_100: [&str; 3] = ["jump table", "DWARF", "texture and surface"];

/// nvlink reorders constants that only just fit, and gives a variable that one input declares
/// without a size no room. `features` has our results.
const NOT_COMPARABLE: [&str; 2] = ["const-exactly-64k", "shared-unsized-meets-definition"];

pub(super) fn tests() -> Vec<Trial> {
    let mut targets = vec![SM_90, SM_80, SM_120];
    if is_full_sweep() {
        targets.extend(
            [
                (Release::V13_5, "sm_75"),
                (Release::V13_5, "sm_86"),
                (Release::V13_0, "sm_90"),
                (Release::V13_0, "sm_100"),
            ]
            .map(|it| Target(it.0, it.1)),
        );
    }
    // On sm_90, nvlink 12.9 alone takes the first weak function and not the one with fewest registers.
    targets.extend(["sm_52", "sm_61", "sm_70", "sm_86"].map(|arch| Target(Release::V12_9, arch)));
    type Sweep = fn(Target) -> Result<Tally>;
    let sweeps: [(&str, Sweep); _] = [
        ("cases", cases),
        ("corpus", corpus),
        ("graphs", graphs),
        ("random", random),
        ("device_runtime", device_runtime),
        ("nvshmem", nvshmem),
    ];
    let mut trials = Vec::new();
    for (name, sweep) in sweeps {
        let applies = |target: &&Target| match name {
            "nvshmem" => target.0 == Release::V13_0,
            // They have 16-bit floats.
            "random" => target.sm() > 52,
            _ => true,
        };
        for &target in targets.iter().filter(applies) {
            let trial = test(format!("cubin_link::{name}::{}", target.name()), move || {
                sweep(target)?.judge(name, target)
            });
            trials.push(trial.with_ignored_flag(target.0 == Release::V12_9 || name == "nvshmem"));
        }
    }
    trials
}

#[derive(Default)]
struct Tally(BTreeMap<String, usize>);

impl Tally {
    fn add(&mut self, name: &str, target: Target, inputs: &[Vec<u8>], debug: bool) -> Result<()> {
        let kind = match target.compare(inputs, debug).context(name.to_owned())? {
            Outcome::Unsupported(reason) => {
                let known =
                    LEFT_FROM_SM_100.iter().find(|it| target.sm() >= 100 && reason.contains(*it));
                format!("Unsupported({})", known.with_context(|| format!("{name}: {reason}"))?)
            }
            outcome => format!("{outcome:?}"),
        };
        *self.0.entry(kind).or_default() += 1;
        Ok(())
    }

    /// Shows the counts under `--nocapture`.
    fn judge(self, sweep: &str, target: Target) -> Result<()> {
        println!("{sweep} on {}: {:?}", target.name(), self.0);
        ensure!(
            self.0.keys().any(|kind| kind.starts_with("Linked")),
            "nothing was compared: {:?}",
            self.0
        );
        Ok(())
    }
}

/// `None` if ptxas refuses a module for this target.
fn assembled(target: Target, modules: &[String]) -> Result<Option<Vec<Vec<u8>>>> {
    target.0.tool("ptxas")?;
    Ok(target.assemble(modules, &[]).ok())
}

/// Lowers a module's `.target` and `.version` to what the target's ptxas takes.
fn retargeted(text: &str, target: Target) -> String {
    let lower = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [".version", version] if target.0 == Release::V12_9 && version >= "9" => {
            ".version 8.8".to_owned()
        }
        [".version", version] if target.0 == Release::V13_0 && version > "9.0" => {
            ".version 9.0".to_owned()
        }
        [".target", own, ..] => {
            let own = own.trim_end_matches(',');
            let is_later = own[3..].parse().is_ok_and(|sm: u16| sm > target.sm());
            line.replace(own, if is_later { target.1 } else { own })
        }
        _ => line.to_owned(),
    };
    text.lines().map(|line| lower(line) + "\n").collect()
}

fn cases(target: Target) -> Result<Tally> {
    let mut tally = Tally::default();
    let step = if is_full_sweep() || target.1 == "sm_90" { 1 } else { 4 };
    for case in
        data::cases("link")?.iter().filter(|it| !NOT_COMPARABLE.contains(&&*it.name)).step_by(step)
    {
        let read = |path| Ok(retargeted(&String::from_utf8_lossy(&fs::read(path)?), target));
        let modules = case.input_paths()?.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        let Some(inputs) = assembled(target, &modules)? else { continue };
        tally.add(&case.name, target, &inputs, false)?;
        if modules.iter().any(|text| text.contains(", debug")) {
            tally.add(&case.name, target, &inputs, true)?;
        }
    }
    Ok(tally)
}

fn corpus(target: Target) -> Result<Tally> {
    let mut tally = Tally::default();
    let limit = if is_full_sweep() { 400_000 } else { 5000 };
    for entry in corpus::entries()?.iter().filter(|entry| entry.bytes < limit) {
        if let Some(inputs) = assembled(target, &[retargeted(&entry.text()?, target)])? {
            tally.add(&entry.name, target, &inputs, false)?;
        }
    }
    Ok(tally)
}

fn graphs(target: Target) -> Result<Tally> {
    let mut tally = Tally::default();
    for seed in 0..if is_full_sweep() { 100 } else { 6 } {
        // Below sm_70 warps run in step, which changes relocations.
        let ptx_target = if seed % 4 == 1 { 52 } else { target.sm().min(80) };
        let inputs = target.assemble(&graphs::generate(seed, ptx_target.into()), &[])?;
        tally.add(&format!("seed {seed}"), target, &inputs, false)?;
    }
    Ok(tally)
}

fn random(target: Target) -> Result<Tally> {
    let mut tally = Tally::default();
    // From sm_100 one jump table leaves the whole link to nvlink.
    let programs = if target.sm() >= 100 {
        1
    } else if is_full_sweep() {
        50
    } else {
        4
    };
    let packs = (if is_full_sweep() { 2000 } else { 4 } / programs).min(200);
    for pack in 0..packs {
        let mut modules =
            Pack::new(Language::Ptx, pack * programs..(pack + 1) * programs).modules.to_vec();

        modules.extend((target.sm() < 100).then(|| Library::generate(pack, 4).ptx));
        let modules: Vec<_> = modules.iter().map(|text| retargeted(text, target)).collect();
        let Some(inputs) = assembled(target, &modules)? else { continue };
        tally.add(&format!("pack {pack}"), target, &inputs, false)?;
    }
    Ok(tally)
}

fn cubins_in(library: &Path, target: Target) -> Result<Vec<Vec<u8>>> {
    let bytes = fs::read(library).with_context(|| library.display().to_string())?;

    let containers = find_device_code(&bytes)?;
    let entries = containers.iter().flat_map(|container| container.entries());
    let entries =
        entries.filter(|it| it.kind() == EntryKind::Cubin && it.target().number() == target.sm());
    entries.map(|entry| Ok(entry.contents()?.into_owned())).collect()
}

fn device_runtime(target: Target) -> Result<Tally> {
    let (mut tally, nvlink) = (Tally::default(), target.nvlink_path()?);
    let root = nvlink.ancestors().nth(2).context("nvlink lies in no toolkit")?;
    let folder = ["lib", "lib64", "targets/x86_64-linux/lib"]
        .into_iter()
        .map(|it| root.join(it).join("libcudadevrt.a"));
    let mut inputs = cubins_in(
        &folder.into_iter().find(|it| it.exists()).context("no libcudadevrt.a")?,
        target,
    )?;
    if target.0 != Release::V12_9 {
        let scratch = tempfile::tempdir()?;
        let mut nvcc = target.0.tool("nvcc")?.command();
        nvcc.current_dir(&scratch).args(["-rdc=true", "-cubin", "-arch", target.1, "-o", "user"]);
        nvcc.args(testsuite::link::samples(&["dynamic.cu"])?).run()?;
        inputs.insert(0, fs::read(scratch.path().join("user"))?);
    }
    tally.add("libcudadevrt", target, &inputs, false)?;
    if is_full_sweep() {
        tally.add("libcudadevrt, whole", target, &inputs, true)?;
    }
    Ok(tally)
}

/// `PTX_NVSHMEM` names a `libnvshmem_device.a` from CUDA 13.0.
fn nvshmem(target: Target) -> Result<Tally> {
    let library = env::var_os("PTX_NVSHMEM").context("set PTX_NVSHMEM")?;
    let (mut tally, inputs) = (Tally::default(), cubins_in(library.as_ref(), target)?);
    // With `-g` no function is left out.
    [false, true].into_iter().try_for_each(|debug| tally.add("NVSHMEM", target, &inputs, debug))?;
    Ok(tally)
}
