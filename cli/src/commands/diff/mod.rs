//! `ptx diff`

mod render;

use std::path::{Path, PathBuf};

use fatbin_writer::{Container, Entry, EntryKind, Error, Gpu};
use ptx_link::demangled;
use ptx_parser::{Diagnostic, limits};
use ptx_toolchain::{Env, Runner};
use ptx_workspace::diff::{self, Gate, Kernels, Resources};
use ptx_workspace::{CONFIG_FILE, Configs};

use super::inspect::{declared, input};
use crate::config::ConfigArgs;
use crate::failure::{self, Outcome};
use crate::files;
use crate::kernel_filter::KernelFilter;
use crate::report::Reporter;

/// Compare the kernels of two files, and fail if their resources got too much worse
#[derive(clap::Args)]
#[command(
    after_help = "WHAT is registers, stack, shared, occupancy or code-size. A tolerance may also be for the number of \
    kernels `added` or `removed`.\nFor example: ptx diff old.fatbin new.fatbin --tolerance registers=0,code-size=5% --limit stack=0"
)]
pub(crate) struct Args {
    /// The file before the change: anything that `ptx inspect` reads
    old: PathBuf,

    /// The file after it
    new: PathBuf,

    /// Compare only what this GPU would load from each: `sm_90`, `9.0` or a product such as `H100`
    #[arg(long)]
    gpu: Option<Gpu>,

    #[command(flatten)]
    filter: KernelFilter,

    /// Fail if a kernel gets worse by more than this number or percentage
    #[arg(long, value_name = "WHAT=AMOUNT", value_delimiter = ',')]
    tolerance: Vec<String>,

    /// Fail if a kernel of NEW is above this value, or for occupancy below it
    #[arg(long, value_name = "WHAT=VALUE", value_delimiter = ',')]
    limit: Vec<String>,

    #[command(flatten)]
    config: ConfigArgs,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    if [&args.old, &args.new].iter().all(|path| files::is_standard_stream(path)) {
        return Err(failure::usage("only one of the two files can be standard input"));
    }
    let gate = gate(args)?;
    let pairs = diff::pair(kernels(&args.old, args)?, kernels(&args.new, args)?, demangled);
    if reporter.is_json() {
        pairs.iter().for_each(|pair| reporter.json(&render::json(pair)));
    } else {
        reporter.text(&render::human(&pairs));
    }
    let mut findings = args.filter.unused();
    if findings.is_empty() {
        findings = gate.check(&pairs, render::plain_name);
    }
    let name = files::display_name(&args.new);
    findings
        .into_iter()
        .take(limits::DIAGNOSTICS)
        .for_each(|it| reporter.diagnostic(&it.in_file(&name)));
    Ok(())
}

fn gate(args: &Args) -> Outcome<Gate> {
    let mut configs = Configs::new(args.config.choice());
    // A build may be anywhere, such as in a temporary folder, while the project is where the command runs.
    let gates = [&args.new, Path::new(CONFIG_FILE)]
        .into_iter()
        .map_while(|path| Some(configs.of(path)?.gate.clone()));
    let mut gate = { gates }.find(|gate| *gate != Gate::default()).unwrap_or_default();
    if let Some(error) = configs.take_errors().pop() {
        return Err(failure::of_workspace(error));
    }
    let flags = [
        ("--tolerance", &args.tolerance, Gate::set_tolerance as fn(&mut Gate, &str, &str) -> _),
        ("--limit", &args.limit, Gate::set_limit),
    ];
    for (flag, settings, set) in flags {
        for setting in settings {
            let parts = setting
                .split_once('=')
                .ok_or_else(|| "it takes a name, `=` and a number".to_owned());
            let outcome = parts.and_then(|(name, amount)| set(&mut gate, name.trim(), amount));
            outcome.map_err(|reason| failure::usage(format!("`{flag} {setting}`: {reason}")))?;
        }
    }
    Ok(gate)
}

fn kernels(path: &Path, args: &Args) -> Outcome<Kernels> {
    let name = &files::display_name(path);
    let (kind, bytes) = input::open(path, name)?;
    let in_file = |error: Error| Diagnostic::from(error).in_file(name);
    let containers = fatbin_writer::find_device_code(&bytes).map_err(in_file)?;
    let entries: Vec<_> = containers.iter().flat_map(|it| compared_entries(it, args.gpu)).collect();
    if entries.is_empty() {
        let purpose = args.gpu.map(|gpu| format!(" for {gpu}")).unwrap_or_default();
        return Err(in_file(Error::HostFile(format!(
            "this {kind} holds no cubin or PTX{purpose}"
        )))
        .into());
    }
    let read = Runner::new(&Env::process()).try_map(&entries, |entry| -> Outcome<Vec<_>> {
        if let Some(cubin) = entry.cubin().map_err(in_file)? {
            let gpu = args.gpu.unwrap_or(Gpu::of(cubin.target()));
            return Ok(cubin
                .kernels()
                .iter()
                .map(|it| (it.name.clone(), Some(Resources::of(it, gpu))))
                .collect());
        }
        match declared::read(&entry.contents().map_err(in_file)?) {
            (kernels, None) => Ok(kernels.into_iter().map(|it| (it.name, None)).collect()),
            (_, Some(error)) => {
                let invalid = Diagnostic::error(
                    error.code,
                    format!("its PTX for {} is invalid: {}", entry.target(), error.message),
                );
                Err(invalid.in_file(name).with_help("`ptx lint` shows all its errors").into())
            }
        }
    })?;
    let mut kernels = Kernels::default();
    for (entry, found) in entries.iter().zip(read) {
        let target = args.gpu.map_or(entry.target(), Gpu::target);
        let taken = found.iter().filter(|(name, _)| args.filter.takes(name));
        taken.for_each(|(name, resources)| kernels.add(target, name, *resources));
    }
    Ok(kernels)
}

/// What `gpu` loads, or else the cubins, and PTX only where there are none.
fn compared_entries<'c, 'a>(container: &'c Container<'a>, gpu: Option<Gpu>) -> Vec<&'c Entry<'a>> {
    let of_kind = |test: fn(EntryKind) -> bool| {
        Vec::from_iter(container.entries().iter().filter(|it| test(it.kind())))
    };
    match (gpu, of_kind(|kind| kind == EntryKind::Cubin)) {
        (Some(gpu), _) => Vec::from_iter(container.entry_for(gpu, None)),
        (None, cubins) if cubins.is_empty() => of_kind(EntryKind::is_ptx),
        (None, cubins) => cubins,
    }
}
