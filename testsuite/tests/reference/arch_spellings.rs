//! Our reading of `-arch`, `-code` and `-gencode`, against what nvcc would pack.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use fatbin_writer::ArchRequest;
use ptx_parser::Target;
use testsuite::{CommandExt, Release, Trial, data, test};

const NAMES: [&str; 7] = ["80", "90", "90a", "100", "100f", "103", "120"];

pub(crate) fn tests() -> Vec<Trial> {
    vec![test("arch_spellings::follow_nvcc", follow_nvcc)]
}

fn command_lines() -> Vec<String> {
    let mut lines: Vec<String> = [
        "-arch=all",
        "-arch=all-major",
        "-arch=all -code=sm_80",
        "-code=sm_80",
        "-arch=sm_80 -code=sm_80",
        "-arch=sm_80 -arch=sm_90",
        "-arch=compute_80 -code=sm_80,sm_86,compute_80",
        "-arch=sm_90 -gencode arch=compute_80,code=[sm_80,compute_80]",
        "-gencode arch=compute_80,code=\"sm_80,sm_86\"",
        "-gencode code=sm_80,arch=compute_80",
        "-gencode arch=compute_80,code=sm_80,compute_80",
        "-gencode arch=compute_80",
        "-gencode arch=compute_100,code=sm_100 -gencode arch=compute_100f,code=sm_100f",
    ]
    .map(String::from)
    .into();
    for form in ["sm", "compute"] {
        for code in NAMES {
            lines.push(format!("-arch={form}_{code}"));
            lines.extend(
                NAMES.map(|arch| format!("-gencode arch=compute_{arch},code={form}_{code}")),
            );
        }
    }
    lines
}

/// nvcc marks a cubin `f` when its source is; we add no suffix, and it runs on the same GPUs.
fn entry(kind: &str, number: &str) -> String {
    format!("{kind} {}", if kind == "elf" { number.trim_end_matches('f') } else { number })
}

fn by_nvcc(line: &str) -> Result<Option<BTreeSet<String>>> {
    let mut nvcc = Release::REFERENCE.tool("nvcc")?.command();
    nvcc.args(["--dryrun", "-fatbin"]).arg(data::folder()?.join("containers/squares.cu"));
    let output = nvcc.args(line.split(' ')).output()?;
    let plan = String::from_utf8(output.stderr)?;
    let images = plan.split("--image3=kind=").skip(1).filter_map(|image| {
        let (kind, rest) = image.split_once(",sm=")?;
        Some(entry(kind, rest.split_once(',')?.0))
    });
    Ok(output.status.success().then(|| images.collect()))
}

fn by_us(line: &str, supported: &[Target]) -> Option<BTreeSet<String>> {
    let wanted = line.parse::<ArchRequest>().ok()?.resolve(supported, &[]).ok()?;
    let cubins = wanted.cubins().iter().map(|cubin| ("elf", cubin.target));
    let entries = cubins.chain(wanted.ptx().iter().map(|ptx| ("ptx", ptx.target)));
    Some(entries.map(|(kind, target)| entry(kind, &target.to_string()["sm_".len()..])).collect())
}

fn follow_nvcc() -> Result<()> {
    let listed = Release::REFERENCE.tool("nvcc")?.command().arg("--list-gpu-code").run()?;
    let supported =
        listed.split_whitespace().map(str::parse).collect::<Result<Vec<Target>, _>>()?;
    let mut faults = Vec::new();
    for line in command_lines() {
        let (ours, theirs) = (by_us(&line, &supported), by_nvcc(&line)?);
        faults.extend((ours != theirs).then(|| format!("{line}: {ours:?}, not {theirs:?}")));
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}
