//! The report for programs. Fields are only ever added.

use fatbin_writer::{CoverageRow, Cubin, Driver, Entry, EntryKind, Gpu, Kernel, Load};
use serde_json::{Value, json};

use super::{Listed, Report, is_same};

/// Prints an object for each entry, then, if a machine was asked about, one for each GPU.
pub(super) fn print(report: &Report<'_>, with_gpus: bool, mut emit: impl FnMut(Value)) {
    for entries in report.containers() {
        let container = entries[0].container;
        let choices: Vec<_> =
            Gpu::known().map(|gpu| (gpu, container.entry_for(gpu, report.driver))).collect();
        for listed in entries {
            emit(entry(report, listed, &choices));
        }
    }
    if let Some(coverage) = report.coverage.as_ref().filter(|_| with_gpus) {
        coverage.rows().iter().for_each(|row| emit(gpu(row)));
    }
}

fn entry(report: &Report<'_>, listed: &Listed<'_>, choices: &[(Gpu, Option<&Entry<'_>>)]) -> Value {
    let (entry, cubin) = (listed.entry, listed.cubin());
    let chosen_by: Vec<Gpu> =
        choices.iter().filter(|(_, chosen)| is_same(*chosen, entry)).map(|&(gpu, _)| gpu).collect();
    let gpu = report.gpu.filter(|gpu| chosen_by.contains(gpu)).unwrap_or(Gpu::of(entry.target()));
    let kernels = match cubin {
        Some(cubin) => cubin
            .kernels()
            .iter()
            .filter(|it| report.filter.takes(&it.name))
            .map(|each| kernel(each, gpu))
            .collect(),
        None => json!(listed.declared.get()),
    };
    json!({
        "type": "entry",
        "file": report.name,
        "member": listed.container.member(),
        "fatbin": listed.container_number,
        "entry": listed.number,
        "kind": kind(entry),
        "arch": entry.target().to_string(),
        "size": entry.size(),
        "stored_size": entry.stored_size(),
        "compression": entry.compression().to_string(),
        "relocatable": listed.is_relocatable(),
        "grouped": entry.is_grouped(),
        "debug": entry.is_debug(),
        "identifier": entry.identifier(),
        "ptxas_options": entry.ptxas_options(),
        "ptx_version": entry.ptx_version().map(|version| version.to_string()),
        "toolkit": cubin.and_then(Cubin::toolkit).map(|release| release.to_string()),
        "min_driver": entry.min_driver().map(driver),
        "chosen_by": chosen_by.iter().map(Gpu::to_string).collect::<Value>(),
        "constant": cubin.map(Cubin::constant),
        "global": cubin.map(Cubin::global),
        "kernels": kernels,
        "extracted_to": listed.extracted_to.as_ref().map(|path| path.to_string_lossy()),
    })
}

pub(crate) fn kind(entry: &Entry<'_>) -> &'static str {
    match entry.kind() {
        EntryKind::Cubin => "cubin",
        EntryKind::Ptx => "ptx",
        EntryKind::RelocatablePtx => "relocatable-ptx",
        EntryKind::LtoIr => "lto-ir",
        _ => "unknown",
    }
}

fn kernel(kernel: &Kernel, gpu: Gpu) -> Value {
    let parameters =
        kernel.parameters.iter().map(|p| json!({ "offset": p.offset, "size": p.size }));
    json!({
        "name": kernel.name,
        "parameters": parameters.collect::<Value>(),
        "registers": kernel.registers,
        "shared": kernel.shared,
        "constant": kernel.constant,
        "stack": kernel.stack,
        "barriers": kernel.barriers,
        "code_size": kernel.code_size,
        "max_threads": kernel.max_threads,
        "required_threads": kernel.required_threads,
        "cluster": kernel.cluster,
        "largest_block": gpu.largest_block(kernel),
        "occupancy": gpu.best_occupancy(kernel).map(|best| json!({
            "gpu": gpu.to_string(),
            "percent": best.percent(),
            "block_size": best.block_size,
            "blocks": best.blocks,
            "limited_by": best.limited_by.to_string(),
        })),
    })
}

pub(crate) fn gpu(row: &CoverageRow) -> Value {
    let (loads, target, error) = match row.load {
        Load::Cubin(target) => ("cubin", Some(target), None),
        Load::Jit(target) => ("ptx", Some(target), None),
        Load::Fails(failure) => ("nothing", None, failure.error_code()),
        _ => ("nothing", None, None),
    };
    json!({
        "type": "gpu",
        "gpu": row.gpu.to_string(),
        "loads": loads,
        "arch": target.map(|target| target.to_string()),
        "error": error,
        "fatbins": row.containers,
        "min_driver": row.min_driver().map(driver),
        "explanation": row.outcome(),
    })
}

fn driver(driver: Driver) -> Value {
    json!({ "branch": driver.branch(), "cuda": driver.cuda_version().to_string() })
}
