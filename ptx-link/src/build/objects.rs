//! The relocatable cubins of one target, and the link that makes one cubin of them.

use std::borrow::Cow;
use std::num::NonZero;
use std::path::Path;
use std::time::UNIX_EPOCH;

use cubin::Object;
use fatbin_writer::Parallel;
use ptx_parser::Diagnostic;
use ptx_parser::target::Suffix;
use ptx_toolchain::{Nvlink, NvlinkJob, Ptxas, ToolError};
use rustc_hash::FxHashSet;

use super::codes;
use super::parts::Order;
use super::pipeline::{Caller, Sink};
use super::session::Session;
use crate::codes::{DUPLICATE_SYMBOL, INVALID_INPUT, SYMBOL_MISMATCH, UNDEFINED_SYMBOL};
use crate::plan::Inlining;
use crate::plan::Part;
use crate::resolve::{Resolution, Site};
use crate::{Error, demangle};

/// A cubin, and the unit that it is or comes from.
pub(super) struct File<'a> {
    unit: usize,
    bytes: Cow<'a, [u8]>,
}

pub(super) enum Outcome {
    /// Empty if the cubin has gone to the caller's file.
    Linked(Vec<u8>),
    /// Only nvlink can link these, for this reason, and there is none that suits.
    NeedsNvlink(String),
}

/// In the order of their units, which settles ties among weak symbols. With `restores_lines`, each has its real
/// source lines, and the result is `None` if that cannot be done.
pub(super) fn files<'a>(
    order: &'a Order<'a>,
    restores_lines: bool,
    threads: &impl Parallel,
) -> Result<Option<Vec<File<'a>>>, Error> {
    let (plan, units) = (order.plan, &order.plan.resolution().units);
    let parts = Vec::from_iter(
        plan.parts
            .iter()
            .zip(&order.cubins)
            .filter_map(|(part, it)| Some((part, &it.as_ref()?.cubin))),
    );
    let file = |&(part, cubin): &(&Part, &'a Vec<u8>)| {
        let table =
            restores_lines.then(|| plan.line_table(part)).flatten().filter(|it| it.is_pending());
        let bytes = match table {
            Some(table) => {
                Cow::Owned(cubin::relocate_lines(cubin, |_, line| table.real(line), stamp).ok()?)
            }
            None => Cow::Borrowed(&cubin[..]),
        };
        Some(File { unit: part.unit, bytes })
    };
    let files = if restores_lines && plan.inlining.has_lines {
        threads.map(&parts, file)
    } else {
        parts.iter().map(file).collect()
    };
    let Some(mut files) = files.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
    for (unit, cubin) in
        units.iter().enumerate().filter_map(|(at, it)| Some((at, it.cubin.as_ref()?)))
    {
        if plan.keeps_cubin[unit] {
            files.push(File { unit, bytes: cubin.bytes()?.into() });
        }
    }
    files.sort_by_key(|file| file.unit);
    Ok(Some(files))
}

/// What ptxas would record of a source file now. A cached part has it as it was before the last edit.
fn stamp(path: &str) -> cubin::Stamp {
    let read = || {
        // ptxas runs in a scratch folder, where it finds no relative path.
        let file = Some(Path::new(path)).filter(|it| it.is_absolute())?.metadata().ok()?;
        let modified = file.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs();
        Some(cubin::Stamp { modified, size: file.len() })
    };
    read().unwrap_or_default()
}

pub(super) fn parse<'a>(
    files: &'a [File<'a>],
    resolution: &Resolution,
    threads: &impl Parallel,
) -> Result<Vec<Object<'a>>, Error> {
    let damaged = |file: &File, error: cubin::Error| {
        Diagnostic::error(&INVALID_INPUT, error.to_string())
            .in_file(resolution.units[file.unit].name())
    };
    let files = Vec::from_iter(files);
    let objects = threads.map(&files, |&file| {
        Object::parse(&file.bytes).map_err(|error| Error::from(damaged(file, error)))
    });
    objects.into_iter().collect()
}

pub(super) fn link(
    order: &Order<'_>,
    files: &[File<'_>],
    ptxas: Option<&Ptxas>,
    session: &mut Session<'_>,
) -> Result<Outcome, Error> {
    let (resolution, target) = (order.plan.resolution(), order.target);
    let objects = parse(files, resolution, &session.runner)?;
    let mut options = cubin::Options::new(target.number());
    options.is_arch_specific = target.suffix() == Suffix::Arch;
    options.relocatable = resolution.is_relocatable;
    options.threads = NonZero::new(session.runner.width()).unwrap_or(NonZero::<usize>::MIN);
    for (at, file) in files.iter().enumerate().filter(|(_, file)| order.plan.keeps_cubin[file.unit])
    {
        let dropped = resolution.sites_of(file.unit).filter(|&site| is_dropped(resolution, site));
        options.drops.extend(dropped.map(|site| (at, resolution.global(site).name.as_str())));
    }

    let reason = match cubin::lay_out(&objects, &options) {
        Ok(image) => {
            let is_wanted = !session
                .build
                .ptxas_options
                .iter()
                .any(|it| SILENCERS.contains(&it.trim_start_matches('-')));
            session
                .report
                .warn(image.warnings().iter().filter(|_| is_wanted).map(|it| warning(it, order)));
            return Ok(Outcome::Linked(match session.caller {
                Caller::OneCubin(Some(sink)) if !needs_bytes(order.plan.inlining, sink) => {
                    sink.file.fill_allocated(image.size(), |file| image.write_to(file))?;
                    Vec::new()
                }
                _ => image.to_vec(options.threads),
            }));
        }
        Err(cubin::Error::Unsupported(reason)) => reason,
        Err(error) => return Err(describe(&error, files, resolution).into()),
    };
    let nvlink = match Nvlink::find(&session.toolchain, ptxas, &session.runner) {
        Ok(Some(nvlink)) if !resolution.is_relocatable => nvlink,
        Ok(_) | Err(ToolError::NotFound { .. }) => return Ok(Outcome::NeedsNvlink(reason)),
        Err(error) => return Err(error.into()),
    };
    session.report.depend_on(&nvlink.path);
    session.report.choose(format!("{target}: nvlink links the cubins, because {reason}"));
    let dropped = FxHashSet::from_iter(options.drops.iter().map(|&(_, name)| name));
    // `None` if all of this kind are kept.
    let kept = |is_kind: fn(&cubin::Symbol) -> bool| {
        let symbols =
            objects.iter().flat_map(Object::symbols).filter(|it| it.is_defined && is_kind(it));
        let (gone, kept): (Vec<_>, Vec<_>) =
            symbols.map(|it| it.name).partition(|name| dropped.contains(name));
        (!gone.is_empty()).then_some(kept)
    };
    let (kernels, variables) = (
        kept(|it| it.kind == cubin::Kind::Kernel),
        kept(|it| matches!(it.kind, cubin::Kind::Variable(_))),
    );
    let inputs =
        Vec::from_iter(files.iter().map(|file| (resolution.units[file.unit].name(), &*file.bytes)));
    let job = NvlinkJob {
        inputs: &inputs,
        target,
        kernels: kernels.as_deref(),
        variables: variables.as_deref(),
    };
    let (messages, cubin) = nvlink.link(&job, &session.runner)?;
    let said = Vec::from_iter(
        messages.into_iter().map(|it| Diagnostic::new(it.severity, &codes::NVLINK, it.text)),
    );
    let Some(cubin) = cubin else { return Err(Error::Input(said.into())) };
    session.report.warn(said);
    Ok(Outcome::Linked(cubin))
}

/// Whether the build goes on to read the cubin: for the alignment of dynamic shared memory, or for the parameters
/// of kernels that have no PTX.
fn needs_bytes(inlining: &Inlining<'_>, sink: Sink<'_>) -> bool {
    sink.lists_kernels && inlining.resolution.units.iter().any(|unit| unit.ptx.is_none())
        || !inlining.kernels_to_align().is_empty()
}

/// The options with which ptxas keeps quiet about a stack that it cannot size.
const SILENCERS: [&str; 3] = ["w", "disable-warnings", "suppress-stack-size-warning"];

fn is_dropped(resolution: &Resolution, site: Site) -> bool {
    let global = resolution.global(site);
    global.is_defined
        && (global.is_kernel() || global.is_host_variable())
        && !resolution.marks.keeps(resolution.id(site))
}

fn site_of(name: &str, resolution: &Resolution) -> Option<Site> {
    resolution.kept().find(|&id| resolution.name(id) == name).map(|id| resolution[id].chosen)
}

fn at_symbol(diagnostic: Diagnostic, name: &str, resolution: &Resolution) -> Diagnostic {
    match site_of(name, resolution) {
        Some(site) => {
            diagnostic.in_file(resolution.units[site.unit].name()).at(resolution.place(site), "")
        }
        None => diagnostic,
    }
}

/// It has no place, since finding one would parse a module at every link.
fn warning(warning: &cubin::Warning, order: &Order<'_>) -> Diagnostic {
    let mut diagnostic = Diagnostic::warning(&codes::CUBIN_LINK, warning.to_string());
    if let cubin::Warning::UnboundedStack { kernel } = warning {
        diagnostic.help.extend(recursion(kernel, order.plan.inlining));
    }
    diagnostic
}

/// Names the nearest function that a kernel can reach and that can call itself.
fn recursion(kernel: &str, Inlining { resolution, graph, .. }: &Inlining<'_>) -> Option<String> {
    let mut reached = vec![resolution.id(site_of(kernel, resolution)?)];
    let mut seen = FxHashSet::from_iter(reached.clone());
    for position in 0.. {
        let id = *reached.get(position)?;
        let (name, file) =
            (resolution.quoted(id), resolution.units[resolution[id].chosen.unit].name());
        if graph.is_recursive(id) {
            return Some(format!("{name} in {file} can call itself"));
        }
        if graph.calls_indirectly(id) && !graph.callees(id).any(|it| graph.has_unbounded_stack(it))
        {
            return Some(format!(
                "{name} in {file} calls through a pointer, which may lead to a cycle of calls"
            ));
        }
        reached.extend(
            graph.callees(id).filter(|&it| graph.has_unbounded_stack(it) && seen.insert(it)),
        );
    }
    None
}

fn describe(error: &cubin::Error, files: &[File<'_>], resolution: &Resolution) -> Diagnostic {
    use cubin::Error::*;
    let name = |object: usize| resolution.units[files[object].unit].name();
    let plain = || Diagnostic::error(&codes::CUBIN_LINK, error.to_string());
    match error {
        Undefined { symbol, object } => Diagnostic::error(
            &UNDEFINED_SYMBOL,
            format!("undefined symbol {}", demangle::quoted(symbol)),
        )
        .in_file(name(*object)),
        Duplicate { symbol, objects: [first, second] } => {
            let message = format!(
                "{} is defined twice, in {} and {}",
                demangle::quoted(symbol),
                name(*first),
                name(*second)
            );
            Diagnostic::error(&DUPLICATE_SYMBOL, message).in_file(name(*second))
        }
        Mismatch { symbol, objects: [first, second], aspect } => {
            let message = format!(
                "{} and {} disagree on {aspect} of {}",
                name(*first),
                name(*second),
                demangle::quoted(symbol)
            );
            Diagnostic::error(&SYMBOL_MISMATCH, message).in_file(name(*second))
        }
        NotRelocatable { object } | WrongTarget { object, .. } => {
            Diagnostic::error(&INVALID_INPUT, "its cubin is not what its label says")
                .in_file(name(*object))
        }
        RegisterLimit { kernel, .. } => at_symbol(plain(), kernel, resolution).with_help(
            "give the function's input the same `-maxrregcount`, or raise the kernel's limit",
        ),
        SharedLimit { kernel, .. } => at_symbol(plain(), kernel, resolution),
        _ => plain(),
    }
}
