//! The report for people.

use fatbin_writer::{
    Compression, Coverage, CoverageRow, Cubin, Entry, FileKind, Gpu, Kernel, Parallel,
};
use ptx_toolchain::{Env, Runner};

use super::declared::DeclaredKernel;
use super::{Listed, Report};
use crate::report::counted;
use crate::report::table::Align::{Left, Right};
use crate::report::table::{one_line, table};

pub(super) fn render(report: &Report<'_>) -> String {
    let containers: Vec<_> = report.containers().collect();
    let count = counted(report.entries.len(), "entry", "entries");
    let mut sections = vec![format!("{}: {}, {count}\n", one_line(report.name), report.kind)];
    let is_alone = matches!(report.kind, FileKind::Fatbin | FileKind::Cubin | FileKind::Ptx);
    let of_containers = Runner::new(&Env::process()).map(&containers, |entries| {
        let title =
            if is_alone && containers.len() == 1 { String::new() } else { title(&entries[0]) };
        let detailed = entries.iter().filter(|listed| listed.is_detailed);
        let kernels =
            detailed.filter_map(|it| cubin_kernels(it, report).or_else(|| ptx_kernels(it)));
        Vec::from_iter([title + &entry_table(entries)].into_iter().chain(kernels))
    });
    sections.extend(of_containers.into_iter().flatten());
    sections.extend(report.coverage.as_ref().map(|coverage| gpu_table(report, coverage)));
    if let Some(folder) = report.entries[0].extracted_to.as_ref().and_then(|path| path.parent()) {
        sections.push(format!("Wrote {count} to {}\n", one_line(&folder.to_string_lossy())));
    }
    sections.join("\n")
}

fn title(first: &Listed<'_>) -> String {
    let Listed { container, container_number, .. } = first;
    let member =
        container.member().map(|name| format!(" in {}", one_line(name))).unwrap_or_default();
    let state = if container.is_relocatable() { ", relocatable" } else { "" };
    format!("Fatbin {container_number}{member}, {} bytes{state}\n", container.size())
}

fn entry_table(entries: &[Listed<'_>]) -> String {
    let columns = [
        ("Entry", Right),
        ("Kind", Left),
        ("Target", Left),
        ("Size", Right),
        ("Stored", Right),
        ("Codec", Left),
        ("Details", Left),
    ];
    let row = |listed: &Listed<'_>| {
        let entry = listed.entry;
        let is_plain = entry.compression() == Compression::None;
        [
            listed.number.to_string(),
            entry.kind().to_string(),
            entry.target().to_string(),
            entry.size().to_string(),
            entry.stored_size().to_string(),
            if is_plain { "-".to_owned() } else { entry.compression().to_string() },
            details(entry, listed.cubin()),
        ]
    };
    table(columns, entries.iter().map(row))
}

fn details(entry: &Entry<'_>, cubin: Option<&Cubin>) -> String {
    let (options, identifier) = (entry.ptxas_options(), entry.identifier());
    let details = [
        entry.ptx_version().map(|version| format!(".version {version}")),
        cubin.and_then(Cubin::toolkit).map(|release| format!("CUDA {release}")),
        cubin.map(|cubin| counted(cubin.kernels().len(), "kernel", "kernels")),
        cubin.is_some_and(Cubin::is_relocatable).then(|| "relocatable".to_owned()),
        entry.is_grouped().then(|| "grouped".to_owned()),
        entry.is_debug().then(|| "debug".to_owned()),
        (!options.is_empty()).then(|| format!("options {options}")),
        (!identifier.is_empty()).then(|| format!("from {identifier}")),
    ];
    details.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn ptx_kernels(listed: &Listed<'_>) -> Option<String> {
    let kernels = listed.declared.get().filter(|kernels| !kernels.is_empty())?;
    let line = |kernel: &DeclaredKernel| {
        let types: Vec<_> =
            kernel.parameters.iter().map(|parameter| parameter.ty.as_str()).collect();
        format!("  {}({})\n", kernel.name, types.join(", "))
    };
    let (number, lines) = (listed.number, kernels.iter().map(line).collect::<String>());
    Some(format!(
        "Kernels of entry {number}, whose resources the driver's compiler decides\n{lines}"
    ))
}

fn cubin_kernels(listed: &Listed<'_>, report: &Report<'_>) -> Option<String> {
    let cubin = listed.cubin()?;
    let kernels: Vec<_> =
        cubin.kernels().iter().filter(|it| report.filter.takes(&it.name)).collect();
    if kernels.is_empty() {
        return None;
    }
    let gpu = report.gpu.unwrap_or(Gpu::of(cubin.target()));
    let (number, constant, global) = (listed.number, cubin.constant(), cubin.global());
    let data = format!("{constant} bytes of .const and {global} of .global data");
    Some(format!("Kernels of entry {number} on {gpu}, with {data}\n{}", kernel_table(kernels, gpu)))
}

fn kernel_table(kernels: Vec<&Kernel>, gpu: Gpu) -> String {
    let columns = [
        ("Registers", Right),
        ("Shared", Right),
        ("Constant", Right),
        ("Stack", Right),
        ("Largest block", Right),
        ("Occupancy", Right),
        ("Limited by", Left),
        ("Kernel (parameter sizes)", Left),
    ];
    let row = |kernel: &Kernel| {
        let best = gpu.best_occupancy(kernel);
        let sizes: Vec<_> =
            kernel.parameters.iter().map(|parameter| parameter.size.to_string()).collect();
        let limiter = best.filter(|best| best.warps < best.max_warps).map(|best| best.limited_by);
        [
            kernel.registers.to_string(),
            kernel.shared.to_string(),
            kernel.constant.to_string(),
            kernel.stack.map_or("unknown".to_owned(), |bytes| bytes.to_string()),
            gpu.largest_block(kernel).to_string(),
            best.map_or("-".to_owned(), |best| {
                format!("{}% at {}", best.percent(), best.block_size)
            }),
            limiter.map_or("-".to_owned(), |limiter| limiter.to_string()),
            format!("{}({})", kernel.name, sizes.join(", ")),
        ]
    };
    table(columns, kernels.into_iter().map(row))
}

fn gpu_table(report: &Report<'_>, coverage: &Coverage) -> String {
    let row = |row: &CoverageRow| {
        let generation = row.gpu.target().generation().unwrap_or_default();
        let product = row.gpu.products().first().copied().unwrap_or_default();
        [row.gpu.to_string(), generation.to_owned(), product.to_owned(), row.outcome()]
    };
    let driver = report.driver.map(|driver| format!(" under {driver}")).unwrap_or_default();
    let is_unlinked = report.containers().all(|entries| entries.iter().any(Listed::is_relocatable));
    let once = if is_unlinked { ", once the code is linked" } else { "" };
    let columns = [("GPU", Left), ("Generation", Left), ("Such as", Left), ("Loads", Left)];
    let rows = table(columns, coverage.rows().iter().map(row));
    format!("What each GPU loads{driver}{once}\n{rows}")
}
