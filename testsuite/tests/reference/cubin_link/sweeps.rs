//! Many programs on many targets. `PTX_FULL_SWEEP=1` takes all instead of a sample, and the ignored
//! tests need `PTX_NVLINK_12` or `PTX_NVSHMEM`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use fatbin_writer::{EntryKind, find_device_code};
use ptx_toolchain::{Env, Runner};
use testsuite::library::Library;
use testsuite::random::{Language, Pack};
use testsuite::{CommandExt, Release, Trial, corpus, data, is_full_sweep, test};

use super::{Outcome, SM_80, SM_90, SM_120, Target, graphs};

/// What is left to nvlink from sm_100 on, even where the machine code may be kept.
const LEFT_FROM_SM_100: [&str; 3] = ["jump table", "DWARF", "texture and surface"];

/// nvlink reorders constants that only just fit, and gives a variable that one input declares
/// without a size no room. `features` has our results.
const NOT_COMPARABLE: [&str; 2] = ["const-exactly-64k", "shared-unsized-meets-definition"];

/// The random programs of a full sweep, and how many of them are linked together.
const PROGRAMS: u64 = 2000;
const PACK: u64 = 50;

pub(super) fn tests() -> Vec<Trial> {
    let mut targets = vec![SM_90, SM_80, SM_120];
    if is_full_sweep() {
        targets.push(Target(Release::V13_5, "sm_86"));
        targets.extend(["sm_75", "sm_90", "sm_100"].map(|arch| Target(Release::V13_0, arch)));
    }
    // On sm_90, nvlink 12.9 alone takes the first weak function and not the one with fewest registers.
    targets.extend(["sm_52", "sm_61", "sm_70", "sm_86"].map(|arch| Target(Release::V12_9, arch)));
    type Sweep = fn(Target) -> Result<Tally>;
    let sweeps: [(&str, Sweep); _] = [
        ("cases", cases),
        ("corpus", corpus),
        ("graphs", graphs),
        ("device_runtime", device_runtime),
    ];
    let mut trials = Vec::new();
    for target in targets {
        for (name, sweep) in sweeps {
            trials.push(trial(format!("{name}::{}", target.name()), target, sweep));
        }
        let (programs, pack) = if is_full_sweep() { (PROGRAMS, PACK) } else { (4, 4) };
        for first in (0..programs).step_by(pack as usize) {
            // They have 16-bit floats.
            let target = if target.sm() == 52 { Target(target.0, "sm_53") } else { target };
            let name = format!("random::{}::from_{first:04}", target.name());
            trials.push(trial(name, target, move |target| random(target, first..first + pack)));
        }
        if target.0 == Release::V13_0 {
            let name = format!("nvshmem::{}", target.name());
            trials.push(trial(name, target, nvshmem).with_ignored_flag(true));
        }
    }
    trials
}

fn trial(
    name: String,
    target: Target,
    sweep: impl FnOnce(Target) -> Result<Tally> + Send + 'static,
) -> Trial {
    test(format!("cubin_link::{name}"), move || sweep(target)?.judge(&name))
        .with_ignored_flag(target.0 == Release::V12_9)
}

/// How many programs had each outcome, and the differences that were found.
#[derive(Default)]
struct Tally {
    counts: BTreeMap<String, u64>,
    differences: Vec<String>,
}

impl Tally {
    /// Tries the items in parallel.
    fn of<T: Sync>(items: &[T], each: impl Fn(&T) -> Result<Tally> + Sync) -> Result<Tally> {
        let tallies = Runner::new(&Env::default()).try_map(items, each)?;
        Ok(tallies.into_iter().fold(Tally::default(), Tally::and))
    }

    fn one(outcome: impl Into<String>) -> Tally {
        Tally { counts: [(outcome.into(), 1)].into(), differences: Vec::new() }
    }

    fn and(mut self, other: Tally) -> Tally {
        other
            .counts
            .into_iter()
            .for_each(|(it, count)| *self.counts.entry(it).or_default() += count);
        self.differences.extend(other.differences);
        self
    }

    /// Shows the counts under `--nocapture`.
    fn judge(self, name: &str) -> Result<()> {
        println!("{name}: {:?}", self.counts);
        ensure!(self.differences.is_empty(), "{}", self.differences.join("\n"));
        let is_compared = self.counts.keys().any(|kind| kind.starts_with("Linked"));
        ensure!(is_compared, "nothing was compared: {:?}", self.counts);
        Ok(())
    }
}

fn compared(name: &str, target: Target, inputs: &[Vec<u8>], debug: bool) -> Result<Tally> {
    target.nvlink_path()?;
    let difference = match target.compare(inputs, debug) {
        Ok(Outcome::Unsupported(reason)) => {
            match LEFT_FROM_SM_100.iter().find(|it| target.sm() >= 100 && reason.contains(*it)) {
                Some(known) => return Ok(Tally::one(format!("Unsupported({known})"))),
                None => reason,
            }
        }
        Ok(outcome) => return Ok(Tally::one(format!("{outcome:?}"))),
        Err(error) => format!("{error:#}"),
    };
    Ok(Tally { differences: vec![format!("{name}: {difference}")], ..Tally::one("Differs") })
}

/// For modules that ptxas may refuse, as a rule for an instruction that the target lacks.
fn assembled_and_compared(name: &str, target: Target, modules: &[String]) -> Result<Tally> {
    target.0.tool("ptxas")?;
    let Ok(inputs) = target.assemble(modules, &[]) else { return Ok(Tally::one("PtxasRefuses")) };
    let has_debug = modules.iter().any(|text| text.contains(", debug"));
    let modes = &[false, true][..=usize::from(has_debug)];
    Tally::of(modes, |&debug| compared(name, target, &inputs, debug))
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
    let step = if is_full_sweep() || target.1 == "sm_90" { 1 } else { 4 };
    let cases = data::cases("link")?.into_iter().filter(|it| !NOT_COMPARABLE.contains(&&*it.name));
    Tally::of(&Vec::from_iter(cases.step_by(step)), |case| {
        let read = |path| Ok(retargeted(&String::from_utf8_lossy(&fs::read(path)?), target));
        let modules = case.input_paths()?.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        assembled_and_compared(&case.name, target, &modules)
    })
}

fn corpus(target: Target) -> Result<Tally> {
    let mut entries = corpus::entries()?;
    entries.retain(|entry| is_full_sweep() || entry.bytes < 5000);
    entries.sort_by_key(|entry| Reverse(entry.bytes));
    Tally::of(&entries, |entry| {
        assembled_and_compared(&entry.name, target, &[retargeted(&entry.text()?, target)])
    })
}

fn graphs(target: Target) -> Result<Tally> {
    Tally::of(&Vec::from_iter(0..if is_full_sweep() { 100 } else { 6 }), |&seed| {
        // Below sm_70 warps run in step, which changes relocations.
        let ptx_target = if seed % 4 == 1 { 52 } else { target.sm().min(80) };
        let inputs = target.assemble(&graphs::generate(seed, ptx_target.into()), &[])?;
        compared(&format!("seed {seed}"), target, &inputs, false)
    })
}

/// Links the programs together. If that compares nothing, links each half.
fn random(target: Target, seeds: Range<u64>) -> Result<Tally> {
    let mut modules = Pack::new(Language::Ptx, seeds.clone()).modules.to_vec();
    // It has a jump table, which from sm_100 leaves the whole link to nvlink.
    modules.extend((target.sm() < 100).then(|| Library::generate(seeds.start, 4).ptx));
    let modules = Vec::from_iter(modules.iter().map(|text| retargeted(text, target)));
    let inputs = target.assemble(&modules, &[])?;
    let mut tally = compared(&format!("seeds {seeds:?}"), target, &inputs, false)?;
    let programs = seeds.end - seeds.start;
    if programs == 1 || tally.counts.keys().all(|it| it.starts_with("Linked") || it == "Differs") {
        tally.counts.values_mut().for_each(|count| *count = programs);
        return Ok(tally);
    }
    let middle = seeds.start + programs / 2;
    Ok(random(target, seeds.start..middle)?.and(random(target, middle..seeds.end)?))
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
    let nvlink = target.nvlink_path()?;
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
    let modes = &[false, true][..=usize::from(is_full_sweep() || target.sm() >= 100)];
    Tally::of(modes, |&debug| compared("libcudadevrt", target, &inputs, debug))
}

/// `PTX_NVSHMEM` names a `libnvshmem_device.a` from CUDA 13.0.
fn nvshmem(target: Target) -> Result<Tally> {
    let library = env::var_os("PTX_NVSHMEM").context("set PTX_NVSHMEM")?;
    let inputs = cubins_in(library.as_ref(), target)?;
    // With `-g` no function is left out.
    Tally::of(&[false, true], |&debug| compared("NVSHMEM", target, &inputs, debug))
}
