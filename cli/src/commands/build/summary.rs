//! What a build ends with: what it made, and which GPUs that serves.

use std::path::Path;

use fatbin_writer::{Container, Coverage, Entry, find_device_code};
use indicatif::HumanBytes;
use ptx_link::{Assembly, Built};
use ptx_parser::Diagnostic;
use ptx_parser::diagnostic::printable;
use ptx_toolchain::is_stream;
use serde_json::{Value, json};

use crate::commands::inspect;
use crate::failure::Outcome;
use crate::report::{Reporter, counted};

pub(super) fn print(built: &Built, output: &Path, reporter: &mut Reporter) -> Outcome {
    // The output may be standard output under another name, where a summary would spoil it.
    let Some(size) = output.metadata().ok().filter(|_| !is_stream(output)).map(|it| it.len())
    else {
        return Ok(());
    };
    let containers = find_device_code(built.bytes()).map_err(Diagnostic::from)?;
    let entries = containers.first().map_or(&[][..], Container::entries);
    let coverage = Coverage::of(&containers, None);
    if reporter.is_json() {
        reporter.json(&json!({
            "type": "build",
            "output": output.to_string_lossy(),
            "size": size,
            "entries": entries.iter().map(entry).collect::<Value>(),
            "kernels": built.kernels().iter().map(|kernel| json!({ "name": kernel.name })).collect::<Value>(),
            "ptxas_runs": built.ptxas_runs(),
            "assemblies": built.assemblies().iter().map(assembly).collect::<Value>(),
            "gpus": coverage.rows().iter().map(inspect::json::gpu).collect::<Value>(),
        }));
        return Ok(());
    }
    let ptx = entries.iter().filter(|entry| entry.kind().is_ptx()).count();
    let contents = [
        counted(built.kernels().len(), "kernel", "kernels"),
        counted(entries.len() - ptx, "cubin", "cubins"),
        counted(ptx, "PTX entry", "PTX entries"),
    ];
    let name = output.to_string_lossy();
    reporter.text(&format!("{}: {}; {}", printable(&name), contents.join(", "), HumanBytes(size)));
    coverage.to_string().lines().for_each(|line| reporter.text(&format!("  {line}")));
    Ok(())
}

fn entry(entry: &Entry<'_>) -> Value {
    let kind = inspect::json::kind(entry);
    json!({ "kind": kind, "arch": entry.target().to_string(), "size": entry.size() })
}

fn assembly(assembly: &Assembly) -> Value {
    json!({
        "arch": assembly.target.to_string(),
        "ptxas": assembly.ptxas.to_string(),
        "parts": assembly.parts,
        "ptxas_runs": assembly.ptxas_runs,
        "whole_because": assembly.whole_because,
    })
}
