//! Assembles a program as one module, for the few that cannot be linked from relocatable cubins.

use std::sync::Arc;

use fatbin_writer::Cubin;
use ptx_parser::print::Printer;
use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::Job;
use rustc_hash::FxHashMap;

use super::cubins::Link;
use super::parts::{Order, ptxas_arguments};
use super::session::Session;
use super::{Assembly, codes, launches, messages, probes};
use crate::codes::NEEDS_RELOCATABLE;
use crate::input::{PtxasOptions, Validation};
use crate::merge::{self, Launches, PartText, Remedies, Whole};
use crate::plan::{Inlining, Restraints};
use crate::resolve::Resolution;
use crate::select::{Goal, Output};
use crate::{Error, Inline, Input, demangle};

fn resolve(
    inputs: &[Input],
    target: Target,
    session: &mut Session<'_>,
) -> Result<Resolution, Error> {
    session.resolve(
        inputs,
        Goal { arch: Some(target), output: Output::WholeProgram, validation: Validation::Lenient },
    )
}

/// A program as one module, on its way to ptxas.
struct Program<'w> {
    whole: Whole,
    options: PtxasOptions,
    warnings: Vec<Diagnostic>,
    /// Why it is assembled whole: the rest of a sentence after "because".
    why: &'w str,
}

/// Without `parts`, nothing has shown what inlining does to the launches.
fn merge_all<'w>(
    link: &Link<'_>,
    parts: Option<&Order<'_>>,
    why: &'w str,
    session: &mut Session<'_>,
) -> Result<Program<'w>, Error> {
    let build = session.build;
    let resolution = resolve(link.inputs, link.target, session)?;
    let mut inlining = Inlining::of_whole(&resolution, &build.linker, &build.user_options());
    let mut restraints = Restraints::default();
    if let Some(order) = parts {
        inlining.probed = probes::answers(&resolution, &inlining.to_pin(true), link, session)?;
        let limits = launches::limits_after(order, &inlining, &session.runner)?;
        restraints.clone_from(order.plan.changes().restraints);
        restraints.register_limits.extend(limits);
    }
    let options = inlining.common_options(&build.user_options()).map_err(|[one, other]| {
        let message = format!(
            "the program must be assembled as one module, because {why}, but {one} and {other} differ in their options"
        );
        Diagnostic::error(&codes::CUBIN_LINK, message)
    })?;
    let launches = if parts.is_some() { Launches::Measured } else { Launches::Guaranteed };
    let mut warnings = Vec::new();
    let whole = merge::whole(&inlining, launches(&restraints), Some(link.target), &mut warnings)?;
    Ok(Program { whole, options, warnings, why })
}

/// For a program that nvlink cannot link either, and that so has no other results to keep.
pub(super) fn as_last_resort(
    link: &Link<'_>,
    why: &str,
    session: &mut Session<'_>,
) -> Result<Vec<u8>, Error> {
    let mut program = merge_all(link, None, why, session)?;
    program.warnings.extend(program.whole.needs_relocatable.take().map(|doubt| {
        let message = format!("the program is assembled as one module, because {why}, and {doubt}");
        Diagnostic::warning(&NEEDS_RELOCATABLE, message)
    }));
    assemble(link, program, session)
}

/// The cubin of a program that nvlink links too, or what keeps it from behaving alike as one module.
fn if_alike(
    link: &Link<'_>,
    parts: &Order<'_>,
    why: &str,
    session: &mut Session<'_>,
) -> Result<Result<Vec<u8>, String>, Error> {
    if let Some(obstacle) = obstacle(link, &session.build.user_options()) {
        return Ok(Err(obstacle));
    }
    let mut program = merge_all(link, Some(parts), why, session)?;
    match program.whole.needs_relocatable.take() {
        Some(obstacle) => Ok(Err(obstacle)),
        None => assemble(link, program, session).map(Ok),
    }
}

fn assemble(
    link: &Link<'_>,
    Program { whole: Whole { mut module, decisions, .. }, options, warnings, why }: Program<'_>,
    session: &mut Session<'_>,
) -> Result<Vec<u8>, Error> {
    let (target, build) = (link.target, session.build);
    let ptxas = link.ptxas.as_ref().ok_or_else(|| Error::environment(session.no_ptxas(target)))?;
    session.report.warn(warnings);
    session.report.decide(if build.report_inlining { decisions } else { Vec::new() });
    module.header.version = module.version().min(link.newest_version.unwrap_or(module.version()));
    let defined = module.items.iter().filter(|item| item.is_definition());
    let text = PartText {
        printed: Printer::module(&module),
        sources: Arc::new(module.sources.clone()),
        definitions: defined
            .filter_map(|item| Some((module.names.string(item.name()?), item.span())))
            .collect(),
        uses: Vec::new(),
    };
    session.stopwatch.lap("materialise");

    let arguments = ptxas_arguments(&options, module.is_debug(), &build.ptxas_options);
    let job = Job::new(ptxas, &text.printed.text, target).options(&arguments).multithreaded();
    let result = session
        .assembler()
        .assemble(&[job])
        .map_err(|it| messages::failure(it.error, &text, target))?
        .remove(0);
    session.stopwatch.lap("assemble");
    session.report.warn(messages::relocate(&result.messages, &text));
    session.report.choose(format!("{target}: the program is assembled whole because {why}"));
    let (ptxas, ptxas_runs) = (ptxas.release(), usize::from(!result.cached));
    session.report.assemblies.push(Assembly {
        target,
        ptxas,
        parts: 1,
        ptxas_runs,
        whole_because: Some(why.to_owned()),
    });
    Ok(result.cubin)
}

/// What summaries show to keep a program from behaving as one module as it does after nvlink.
fn obstacle(link: &Link<'_>, options: &PtxasOptions) -> Option<String> {
    let Inlining { resolution, .. } = link.inlining;
    let machine_code = resolution.units.iter().find(|unit| unit.source().is_none());
    let differing = || link.inlining.common_options(options).err();
    (machine_code.map(|unit| format!("{} has only machine code", unit.name())))
        .or_else(|| link.inlining.needs_relocatable())
        .or_else(|| {
            differing().map(|[one, other]| format!("{one} and {other} differ in their options"))
        })
}

pub(super) fn instead_of_nvlink(
    link: &Link<'_>,
    parts: &Order<'_>,
    reason: &str,
    session: &mut Session<'_>,
) -> Result<Vec<u8>, Error> {
    let why = format!("there is no nvlink, and {reason}");
    let obstacle = match if_alike(link, parts, &why, session)? {
        Ok(cubin) => return Ok(cubin),
        Err(obstacle) => obstacle,
    };
    let message = format!(
        "{} needs nvlink, because {reason}, and none was found that suits ptxas",
        link.target
    );
    let error = Diagnostic::error(&codes::TOOL_NOT_FOUND, message)
        .with_help(format!("the program cannot be assembled as one module, because {obstacle}"))
        .with_help(
            "`ptx toolchain install` fetches ptxas with nvlink, or set CUDA_HOME to a toolkit",
        );
    Err(Error::environment(error))
}

/// ptxas takes some code only as a whole program, such as the pragma `enable_smem_spilling`. If it does not
/// take this either, `error` stands.
pub(super) fn after_refusal(
    link: &Link<'_>,
    error: Error,
    session: &mut Session<'_>,
) -> Result<Vec<u8>, Error> {
    let (None, Some(refusal)) =
        (obstacle(link, &session.build.user_options()), error.diagnostics().first())
    else {
        return Err(error);
    };
    let why = format!("`ptxas -c` refuses it: {}", refusal.message);
    match as_last_resort(link, &why, session) {
        Err(Error::Input(_)) => Err(error),
        result => result,
    }
}

/// Another cubin, if in this one static shared memory pushes dynamic memory off the alignment that it asks for.
pub(super) fn to_align(
    link: &Link<'_>,
    cubin: &[u8],
    parts: &Order<'_>,
    session: &mut Session<'_>,
) -> Result<Option<Vec<u8>>, Error> {
    let (resolution, kernels) = (link.inlining.resolution, link.inlining.kernels_to_align());
    let Some(cubin) = kernels.first().and_then(|_| Cubin::parse(cubin).ok()) else {
        return Ok(None);
    };
    let shared =
        FxHashMap::from_iter(cubin.kernels().iter().map(|it| (it.name.as_str(), it.shared)));
    let is_off = |&(id, alignment): &(_, u64)| {
        shared.get(resolution.name(id)).is_some_and(|it| !it.is_multiple_of(alignment))
    };
    let Some((kernel, alignment)) = kernels.into_iter().find(is_off) else { return Ok(None) };

    let why = format!(
        "the dynamic shared memory of {} is to be aligned to {alignment} bytes",
        demangle::quoted(resolution.name(kernel))
    );
    let obstacle = match if_alike(link, parts, &why, session)? {
        Ok(cubin) => return Ok(Some(cubin)),
        Err(obstacle) => obstacle,
    };
    let warning = Diagnostic::warning(
        &codes::CUBIN_LINK,
        format!("{why}, but as after nvlink it is only aligned to 16"),
    )
    .at(resolution.place(resolution[kernel].chosen), "")
    .with_help(format!("only a whole program aligns it, which is ruled out because {obstacle}"))
    .with_help(format!("pad the kernel's static shared memory to a multiple of {alignment} bytes"));
    session.report.warn([warning]);
    Ok(None)
}

/// The link of cubins knows that memory is exceeded, and a merged module which variables take it.
pub(super) fn explain(link: &Link<'_>, error: Error, session: &mut Session<'_>) -> Error {
    let (Error::Input(_), Ok(resolution)) = (&error, resolve(link.inputs, link.target, session))
    else {
        return error;
    };
    let mut linker = session.build.linker.clone();
    let inlining =
        Inlining::of_whole(&resolution, linker.inline(Inline::None), &PtxasOptions::default());
    let is_about_memory =
        |it: &Diagnostic| matches!(it.code.name(), "constant-limit" | "shared-limit");
    let merged = merge::whole(
        &inlining,
        Launches::Limited(&Remedies::default()),
        Some(link.target),
        &mut Vec::new(),
    );
    merged.err().filter(|it| it.diagnostics().iter().any(is_about_memory)).unwrap_or(error)
}
