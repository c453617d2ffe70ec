//! The stages of a build, in order.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use fatbin_writer::{FatbinWriter, Image};
use ptx_parser::{CheckOptions, Diagnostic, Severity, Source, Target, Version, validate};
use ptx_toolchain::{Env, Replacement, SourceFiles};
use rustc_hash::FxHashSet;

use super::built::{Contents, CubinBytes};
use super::cubins::{self, Link, Made};
use super::kernel::Kernels;
use super::parts::Workshop;
use super::ptx_entries::{self, Draft, PtxEntry, Writer};
use super::report::Report;
use super::session::Session;
use super::sources::{self, Listed};
use super::targets::{self, Entries, Entry, KernelCoverage, Listing, Program, Skipped};
use super::{Build, Built, Kernel, cuda, nvcc_messages, versions};
use crate::error::stop_on_error;
use crate::input::{Unit, Validation};
use crate::plan::Inlining;
use crate::resolve::Resolution;
use crate::select::{Goal, Output};
use crate::{Error, Input};

/// Who a build is for, where that changes what it does.
#[derive(Clone, Copy)]
pub(super) enum Caller<'a> {
    Program,
    /// A program that wants a bare cubin.
    OneCubin(Option<Sink<'a>>),
    /// A build script. `env` records the variables that this one build reads.
    Script {
        env: &'a Env,
        out_dir: &'a Path,
    },
}

/// A file that a cubin can go to as it is linked.
#[derive(Clone, Copy)]
pub(super) struct Sink<'a> {
    pub(super) file: &'a Replacement,
    pub(super) lists_kernels: bool,
}

impl Caller<'_> {
    pub(super) fn wants_ptx(self) -> bool {
        !matches!(self, Self::OneCubin(_))
    }
}

/// The work of one attempt at a build.
pub(super) type Stages<'s, T> = &'s dyn Fn(&mut Session<'_>) -> Result<T, Error>;

pub(super) fn run(build: &Build, caller: Caller<'_>) -> Result<Built, Error> {
    let ((contents, kernels), report) = run_stages(build, caller, &stages)?;
    Ok(Built::new(contents, kernels, report))
}

pub(super) fn run_into(build: &Build, sink: Sink<'_>) -> Result<Built, Error> {
    let ((mut contents, kernels), report) =
        run_stages(build, Caller::OneCubin(Some(sink)), &stages)?;
    match &mut contents {
        Contents::Cubin { bytes, .. } if bytes.get().is_empty() => {
            *bytes = CubinBytes::in_file(sink.file.reader()?);
        }
        _ => sink.file.fill(|it| it.write_all(contents.bytes()))?,
    }
    Ok(Built::new(contents, kernels, report))
}

/// Runs `stages`, and moves errors in the PTX that nvcc made to the user's source.
pub(super) fn run_stages<T>(
    build: &Build,
    caller: Caller<'_>,
    stages: Stages<'_, T>,
) -> Result<(T, Report), Error> {
    let mut generated = Vec::new();
    serve(build, caller, stages, &mut generated).map_err(|error| {
        let is_in_cuda = |it: &Diagnostic| {
            it.is_error()
                && it.primary.as_ref().is_some_and(|it| generated.contains(it.place.source()))
        };
        if !error.diagnostics().iter().any(is_in_cuda) {
            return error;
        }
        // Line information would change the output, so it is asked for only to explain a failure.
        let again = serve(build.clone().nvcc_option("-lineinfo"), caller, stages, &mut generated);
        traced_back(again.err().unwrap_or(error), &generated)
    })
}

fn traced_back(error: Error, generated: &[Source]) -> Error {
    error.map(|all| {
        let (mut all, mut files) = (Vec::from(all), SourceFiles::default());
        generated.iter().for_each(|source| files.trace_back(&mut all, source));
        all
    })
}

pub(super) fn cuda_to_ptx(build: &Build, file: &Path, target: Target) -> Result<Source, Error> {
    let mut build = build.clone();
    let mut session = Session::new(build.nvcc_option("-lineinfo"), Caller::Program)?;
    let compiled = cuda::compile(&[(file, target)], &mut session);
    let compiled = compiled.map_err(|error| traced_back(error, &session.generated))?;
    Ok(nvcc_messages::generated(file, &compiled[0].ptx))
}

/// Tries again with a suffix for each listed GPU that needs one, and without each that cannot be served.
/// Adds the PTX that nvcc makes to `generated`.
fn serve<T>(
    build: &Build,
    caller: Caller<'_>,
    stages: Stages<'_, T>,
    generated: &mut Vec<Source>,
) -> Result<(T, Report), Error> {
    let (mut skipped, mut needed) = (Vec::new(), Vec::new());
    let (build, ptxas_files) = build.with_ptxas_files_read()?;
    loop {
        let mut session = Session::new(&build, caller)?;
        ptxas_files.iter().for_each(|file| session.report.depend_on(file));
        session.listing.skipped.clone_from(&skipped);
        session.listing.needed.clone_from(&needed);
        let outcome = stages(&mut session);
        generated.append(&mut session.generated);
        session.runner.check_cancelled()?;
        let Session { mut report, mut listing, stopwatch, definitions, .. } = session;
        if let Some(target) = outcome.as_ref().err().and_then(|error| listing.to_specialise(error))
        {
            needed.push(target);
            continue;
        }
        if let Some(gpu) = outcome.as_ref().err().and_then(|error| listing.to_skip(error)) {
            skipped.push(gpu);
            continue;
        }
        skipped.retain(|it: &Skipped| it.is_certain || outcome.is_ok());
        report.warnings.splice(..0, skipped.into_iter().map(|it| it.warning));
        report.timings = stopwatch.timings;
        // nvlink's messages are about the one target of its command line.
        if build.linker.like_nvlink && !caller.wants_ptx() {
            listing = Listing::default();
        }
        return match outcome {
            Ok(made) => {
                listing.attribute(&mut report.warnings);
                Ok((made, report))
            }
            Err(error) => Err(error.after(report.warnings).map(|all| {
                let mut all = Vec::from(all);
                all.iter_mut().for_each(|it| cuda::explain_duplicate(it, &definitions));
                listing.attribute(&mut all);
                all
            })),
        };
    }
}

fn stages(session: &mut Session<'_>) -> Result<(Contents, Vec<Kernel>), Error> {
    versions::check_compression(session.build)?;
    let sources = sources::list(session)?;
    let read = sources::read(&sources, session)?;
    let mut entries = targets::choose(&sources, &read, session)?;
    if !session.caller.wants_ptx() {
        let first = entries.all().next().map(|entry| entry.target);
        keep_one_cubin(&mut entries)
            .inspect_err(|_| first.into_iter().for_each(|it| session.listing.blame(it)))?;
    }
    check_inputs(&sources, &read, &entries, session)?;
    let mut inputs = sources::for_entries(&sources, &read, &mut entries, session)?;
    targets::follow_kernels(&sources, &read, &mut entries, &mut inputs, session)?;
    link(&sources, &inputs, entries, session)
}

/// Reports the inputs that no target uses, and what the lint rules find in the others.
#[cfg_attr(not(feature = "lint"), allow(unused_variables))]
pub(super) fn check_inputs(
    sources: &[Listed],
    read: &[Option<Input>],
    entries: &Entries,
    session: &mut Session<'_>,
) -> Result<(), Error> {
    targets::report_unused(sources, entries, session);
    #[cfg(feature = "lint")]
    super::lint::run(sources, read, entries, session)?;
    Ok(())
}

/// From the inputs of each virtual target to the output.
pub(super) fn link(
    sources: &[Listed],
    inputs: &BTreeMap<Target, Vec<Input>>,
    mut entries: Entries,
    session: &mut Session<'_>,
) -> Result<(Contents, Vec<Kernel>), Error> {
    targets::follow_inputs(&mut entries, inputs, session);
    session.makes_cubins = !entries.cubins.is_empty();
    let keeps_cubins = session.build.ptxas_options.is_empty();
    let resolve = |entry: &Entry| {
        let goal = Goal {
            arch: Some(entry.target),
            output: Output::Cubin { keeps_cubins },
            validation: Validation::Lenient,
        };
        session.resolve(&inputs[&entry.source], goal)
    };
    let resolutions = entries.cubins.iter().map(resolve).collect::<Result<Vec<_>, _>>()?;
    let lowest = entries.all().map(|entry| entry.target).min();
    let mut links = Vec::new();
    for (entry, resolution) in entries.cubins.iter().zip(&resolutions) {
        versions::check_driver_knows(lowest, resolution, session.build)?;
        match link_for(entry.target, &inputs[&entry.source], resolution, session)? {
            Some(link) => links.push(link),
            None => entries.ptx.push(Entry { stands_in: true, ..Entry::new(entry.source) }),
        }
    }
    let has_all_cubins = links.len() == entries.cubins.len();
    entries.ptx.iter_mut().for_each(|entry| entry.stands_in |= !has_all_cubins);
    let ptx =
        ptx_entries::resolve(entries.ptx, |target| &inputs[&target], !links.is_empty(), session)?;
    session.listing.forgive();
    ptx.iter()
        .try_for_each(|it| versions::check_driver_knows(lowest, &it.resolution, session.build))?;
    check_unassembled(&ptx, &links, session)?;

    let made = make(&mut links, &ptx, session);
    if matches!(made, Err(Error::Input(_))) && session.listing.is_from_variable() {
        // ptxas has refused something, but only our findings say that a listed GPU is the cause.
        for link in &links {
            let findings = link.inlining.resolution.units.iter().flat_map(Unit::diagnostics);
            session.listing.check_fit(link.target, findings)?;
        }
    }
    let (made, images) = made?;
    let is_for_rust =
        matches!(session.caller, Caller::Script { .. }) && !session.build.linker.like_nvlink;
    let mut kernels = Kernels::new(!ptx.is_empty() || is_for_rust, session.build);
    let mut programs = Vec::new();
    for it in &ptx {
        programs.push(Program { target: it.entry.target, resolution: &it.resolution, cubin: None });
    }
    for (link, made) in links.iter().zip(&made) {
        let (target, resolution) = (link.target, link.inlining.resolution);
        programs.push(Program { target, resolution, cubin: Some(&made.cubin) });
    }
    programs.sort_by_key(|it| (it.target, it.cubin.is_none()));
    if !matches!(session.caller, Caller::OneCubin(Some(Sink { lists_kernels: false, .. }))) {
        programs.iter().try_for_each(|it| kernels.add(it.resolution, it.cubin))?;
    }
    let mut seen = FxHashSet::default();
    let module_ids = resolutions.iter().chain(ptx.iter().map(|it| &it.resolution));
    let module_ids = module_ids.flat_map(|it| {
        let new = Vec::from_iter(it.module_ids.iter().filter(|id| !seen.contains(id)));
        seen.extend(new.iter().copied());
        new
    });
    session.report.module_ids = module_ids.cloned().collect();

    inputs.values().flatten().try_for_each(Input::check_unchanged)?;
    let coverage = KernelCoverage::of(&programs);
    let contents = pack(&links, made, images, session)?;
    coverage.report(contents.bytes(), sources, &mut session.report);
    session.stopwatch.lap("pack");
    Ok((contents, kernels.list))
}

/// Nothing else checks a module that no ptxas sees before it reaches the driver. Unless it is of a later
/// version than we know, what we find in it is therefore an error.
fn check_unassembled(
    ptx: &[PtxEntry],
    links: &[Link<'_>],
    session: &Session<'_>,
) -> Result<(), Error> {
    let assembled = links.iter().flat_map(|link| &link.inlining.resolution.units);
    let mut checked = FxHashSet::from_iter(assembled.filter_map(Unit::source).map(Arc::as_ptr));
    let mut errors = Vec::new();
    for unit in ptx.iter().flat_map(|it| &it.resolution.units) {
        let is_from_nvcc = || session.generated.iter().any(|it| it.name() == unit.name());
        if unit.source().is_some_and(|it| checked.insert(Arc::as_ptr(it)))
            && !unit.diagnostics().is_empty()
            && !is_from_nvcc()
            && let Some(loaded) = unit.loaded().filter(|it| it.module.version() <= Version::LATEST)
        {
            let findings = validate(&loaded.module, &CheckOptions::default());
            errors.extend(findings.into_iter().filter(Diagnostic::is_error));
        }
    }
    stop_on_error(&mut errors)
}

/// Links as far as it takes to know the kernels, and runs no ptxas.
pub(super) fn kernels_only(
    sources: &[Listed],
    session: &mut Session<'_>,
) -> Result<Vec<Kernel>, Error> {
    let read = sources::read(sources, session)?;
    let restricted = sources.iter().flat_map(|source| source.only.iter().copied());
    let ptx =
        targets::floor(sources, &read).into_iter().chain(restricted).map(Entry::new).collect();
    let inputs =
        sources::for_targets(sources, &read, &Entries { cubins: Vec::new(), ptx }, session)?;
    let resolve = |(&target, inputs): (&Target, &Vec<Input>)| {
        let output = Output::Cubin { keeps_cubins: false };
        session
            .resolve(inputs, Goal { arch: Some(target), output, validation: Validation::Lenient })
    };
    let resolutions = inputs.iter().map(resolve).collect::<Result<Vec<_>, _>>()?;
    let mut kernels = Kernels::new(true, session.build);
    resolutions.iter().try_for_each(|resolution| kernels.add(resolution, None))?;
    inputs.values().flatten().try_for_each(Input::check_unchanged)?;
    Ok(kernels.list)
}

/// `None` if there is no ptxas for this cubin and the build can do without.
fn link_for<'r>(
    target: Target,
    inputs: &'r [Input],
    resolution: &'r Resolution,
    session: &mut Session<'_>,
) -> Result<Option<Link<'r>>, Error> {
    let inlining =
        Inlining::of_parts(resolution, &session.build.linker, &session.build.user_options());
    let mut link = Link { target, inputs, inlining, ptxas: None, newest_version: None };
    session.stopwatch.lap("plan");
    if resolution.units.iter().all(|unit| unit.ptx.is_none()) {
        return Ok(Some(link));
    }
    let found = versions::ptxas_that_reads(resolution, target, session)?;
    session.stopwatch.lap("find tools");
    let mut problem = match found {
        Ok((ptxas, newest_version)) => {
            session.report.depend_on(ptxas.path());
            let (release, path, found_by) =
                (ptxas.release(), ptxas.path().display(), ptxas.found_by());
            session.report.choose(format!("{target}: ptxas {release} at {path}, from {found_by}"));
            (link.ptxas, link.newest_version) = (Some(ptxas), newest_version);
            return Ok(Some(link));
        }
        Err(problem) => problem,
    };
    let has_cubins = resolution.units.iter().all(|it| it.cubin.is_some())
        && session.build.ptxas_options.is_empty();
    if !has_cubins
        && (session.requires_cubins() || resolution.units.iter().any(|it| it.source().is_none()))
    {
        session.listing.blame(target);
        return Err(Error::environment(problem));
    }
    problem.severity = Severity::Warning;
    problem.message += match has_cubins {
        true => ", so the inputs' own cubins are linked, and nothing is inlined",
        false => ", so PTX is embedded instead, for the driver to compile at run time",
    };
    session.report.warn([problem]);
    Ok(has_cubins.then_some(link))
}

fn make(
    links: &mut [Link<'_>],
    ptx: &[PtxEntry],
    session: &mut Session<'_>,
) -> Result<(Vec<Made>, Vec<Image>), Error> {
    let has_cubins = !links.is_empty();
    let writer = Writer {
        build: session.build,
        runner: session.runner.clone(),
        cache: session.cache.clone().filter(|_| has_cubins),
        has_cubins,
    };
    let mut workshop = Workshop::default();
    let draft = |it| Draft::new(it, links, &mut workshop.probes, session);
    let mut drafts = ptx.iter().map(draft).collect::<Result<Vec<_>, _>>()?;
    // An entry has to wait only for what ptxas shows of fusion and of registers.
    let is_measured = !ptx.is_empty() && links.iter().any(Link::informs_whole);
    let has_to_wait = is_measured || workshop.probes.are_pending();
    let (made, written) = if has_cubins && !ptx.is_empty() && !has_to_wait {
        drafts.iter_mut().for_each(|it| it.take_answers(&workshop.probes));
        thread::scope(|scope| {
            let early = scope.spawn(|| writer.images(&drafts, None));
            let made = cubins::make(links, &mut workshop, session)?;
            let written = early.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Ok::<_, Error>((made, written?))
        })?
    } else {
        let made = cubins::make(links, &mut workshop, session)?;
        drafts.iter_mut().for_each(|it| it.take_answers(&workshop.probes));
        let written = writer.images(&drafts, made.last().filter(|_| is_measured))?;
        (made, written)
    };
    let (images, report) = written;
    session.report.absorb(report);
    session.stopwatch.lap("write PTX");
    Ok((made, images))
}

fn pack(
    links: &[Link<'_>],
    mut made: Vec<Made>,
    ptx: Vec<Image>,
    session: &Session<'_>,
) -> Result<Contents, Error> {
    if let Some(only) = made.pop_if(|_| !session.caller.wants_ptx()) {
        return Ok(Contents::cubin(links[0].target, only.cubin));
    }
    let image = |(made, link): (Made, &Link<'_>)| {
        let image = Image::cubin(made.cubin)?.labelled(link.target)?;
        Ok(if link.inlining.resolution.units.iter().any(Unit::is_debug) {
            image.with_debug_flag()
        } else {
            image
        })
    };
    let compression = session.build.compression;
    let write = || {
        let mut cubins = made
            .into_iter()
            .zip(links)
            .map(image)
            .collect::<Result<Vec<_>, fatbin_writer::Error>>()?;
        Image::precompress(&mut cubins, compression, &session.runner)?;
        let mut writer = FatbinWriter::new(compression);
        cubins.into_iter().chain(ptx).try_for_each(|image| writer.add(image))?;
        writer.finish()
    };
    write().map(Contents::Fatbin).map_err(|error| Diagnostic::from(error).into())
}

fn keep_one_cubin(entries: &mut Entries) -> Result<(), Error> {
    entries.ptx.clear();
    match entries.cubins.len() {
        1 => Ok(()),
        count => Err(Error::setting(format!(
            "a .cubin output holds code for one real target, not {count}; name one, as in `--arch sm_90`"
        ))),
    }
}
