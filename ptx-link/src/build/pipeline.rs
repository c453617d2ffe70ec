//! The stages of a build, in order.

use std::path::Path;
use std::thread;

use fatbin_writer::{FatbinWriter, Image};
use ptx_parser::{Diagnostic, Severity, Source, Target};
use ptx_toolchain::{Env, SourceFiles};

use super::built::Contents;
use super::cubins::{self, Link, Made};
use super::kernel::Kernels;
use super::ptx_entries::{self, PtxEntry, Writer};
use super::session::Session;
use super::sources::{self, Listed};
use super::targets::{self, Entries, Entry, Request};
use super::{Build, Built, Kernel, nvcc_messages, versions};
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
    OneCubin,
    /// A build script. `env` records the variables that this one build reads.
    Script {
        env: &'a Env,
        out_dir: &'a Path,
    },
}

impl Caller<'_> {
    pub(super) fn wants_ptx(self) -> bool {
        !matches!(self, Self::OneCubin)
    }
}

pub(super) fn run(build: &Build, caller: Caller<'_>) -> Result<Built, Error> {
    let mut generated = Vec::new();
    run_once(build, caller, &mut generated).map_err(|error| {
        let is_in_cuda = |it: &Diagnostic| {
            it.is_error()
                && it.primary.as_ref().is_some_and(|it| generated.contains(it.place.source()))
        };
        if !error.diagnostics().iter().any(is_in_cuda) {
            return error;
        }
        // Line information would change the output, so it is asked for only to explain a failure.
        let explained = run_once(build.clone().nvcc_option("-lineinfo"), caller, &mut generated)
            .err()
            .unwrap_or(error);
        traced_back(explained, &generated)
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
    let compiled = sources::compile(&[(file, target)], &mut session);
    let compiled = compiled.map_err(|error| traced_back(error, &session.generated))?;
    Ok(nvcc_messages::generated(file, &compiled[0].ptx))
}

/// Adds the PTX that nvcc makes to `generated`.
fn run_once(
    build: &Build,
    caller: Caller<'_>,
    generated: &mut Vec<Source>,
) -> Result<Built, Error> {
    let mut session = Session::new(build, caller)?;
    let outcome = stages(&mut session);
    generated.append(&mut session.generated);
    session.runner.check_cancelled()?;
    match outcome {
        Ok((contents, kernels)) => {
            Ok(Built::new(contents, kernels, session.report, session.stopwatch.timings))
        }
        Err(error) => Err(error.after(session.report.warnings)),
    }
}

fn stages(session: &mut Session<'_>) -> Result<(Contents, Vec<Kernel>), Error> {
    versions::check_compression(session.build)?;
    let sources = sources::list(session)?;
    let read = sources::read(&sources, session)?;
    let mut entries = Request::new(session)?.resolve(&sources, &read)?;
    if !session.caller.wants_ptx() {
        keep_one_cubin(&mut entries)?;
    }
    let inputs = sources::for_targets(&sources, &read, &entries, session)?;
    targets::follow_inputs(&mut entries, &inputs, session);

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
    let lowest = entries.cubins.iter().chain(&entries.ptx).map(|entry| entry.target).min();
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
    ptx.iter()
        .try_for_each(|it| versions::check_driver_knows(lowest, &it.resolution, session.build))?;

    let (made, images) = make(&links, &ptx, session)?;
    let wants_types = !ptx.is_empty() || matches!(session.caller, Caller::Script { .. });
    let mut kernels = Kernels::new(wants_types);
    let mut programs = Vec::from_iter(ptx.iter().map(|it| (it.entry.target, &it.resolution, None)));
    for (link, made) in links.iter().zip(&made) {
        programs.push((link.target, link.inlining.resolution, Some(&made.cubin[..])));
    }
    programs.sort_by_key(|&(target, _, cubin)| (target, cubin.is_none()));
    programs.into_iter().try_for_each(|(_, resolution, cubin)| kernels.add(resolution, cubin))?;
    let first = resolutions.first().or(ptx.first().map(|it| &it.resolution));
    session.report.module_ids = first.map(|it| it.module_ids.clone()).unwrap_or_default();

    let contents = pack(&links, made, images, session)?;
    session.stopwatch.lap("pack");
    Ok((contents, kernels.list))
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
    let mut kernels = Kernels::new(true);
    resolutions.iter().try_for_each(|resolution| kernels.add(resolution, None))?;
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
    links: &[Link<'_>],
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
    let (made, written) = thread::scope(|scope| {
        // An entry has to wait only for what ptxas shows of inlined code.
        let is_independent = has_cubins && !ptx.is_empty() && !links.iter().any(Link::optimises);
        let early = is_independent.then(|| scope.spawn(|| writer.images(ptx, None)));
        let made = cubins::make(links, session)?;
        let written = match early {
            Some(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            None => writer.images(ptx, made.last()),
        };
        Ok::<_, Error>((made, written?))
    })?;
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
