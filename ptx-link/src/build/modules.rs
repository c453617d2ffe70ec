//! A module for each file, in place of one program.

use std::collections::{BTreeMap, BTreeSet};

use fatbin_writer::Compression;
use ptx_parser::{Diagnostic, Target};

use super::pipeline::{self, Caller};
use super::report::Report;
use super::session::Session;
use super::sources::{self, Listed};
use super::targets::{self, Entries, Entry, Request};
use super::{Build, Built, codes, cuda};
use crate::{Error, Inline, InputCache};

/// The build of one file, or of the files of one name for different targets.
pub(super) struct Module {
    pub(super) name: String,
    pub(super) build: Build,
}

/// Gives each of the first `own` inputs a build, and each build the other inputs.
pub(super) fn split(own: usize, session: &mut Session<'_>) -> Result<Vec<Module>, Error> {
    let (given, shared) = session.build.listed.split_at(own);
    let mut by_name = BTreeMap::<String, Vec<Listed>>::new();
    for source in sources::expand(given, session)? {
        let name = source.stem();
        let namesakes = by_name.entry(name.clone()).or_default();
        let overlaps = |it: &&Listed| {
            it.only.is_empty()
                || source.only.is_empty()
                || source.only.iter().any(|&own| it.is_for(own))
        };
        if let Some(other) = namesakes.iter().find(overlaps) {
            let (one, other) = (other.name(), source.name());
            return Err(Error::setting(format!(
                "{one} and {other} would both be the module `{name}`; rename or exclude one"
            )));
        }
        namesakes.push(source);
    }
    if by_name.is_empty() {
        return Err(Error::setting("the build has no inputs"));
    }
    let stands_alone = shared.is_empty() && session.build.linker.library_files()?.is_empty();
    let module = |(name, files): (String, Vec<Listed>)| {
        let mut build = session.build.clone();
        build.file_options.retain(|(it, _)| {
            files.iter().filter_map(Listed::cuda_source).any(|file| it.matches_end(file))
        });
        // The crate names the module on every machine, so one for certain GPUs is built for just those.
        if files.iter().all(|it| !it.only.is_empty()) {
            build.arch = files.iter().flat_map(|it| it.only.iter().copied()).collect();
            build.ignores_variables = true;
        }
        (build.listed, build.input_cache) = ([&files, shared].concat(), InputCache::default());
        build.is_one_file = stands_alone;
        Module { name, build }
    };
    Ok(by_name.into_iter().map(module).collect())
}

/// Runs `work` on each module in parallel, and adds the warnings and dependencies of each to the session's.
pub(super) fn each<T: Send>(
    modules: &[Module],
    session: &mut Session<'_>,
    work: impl Fn(&Build, Caller<'_>) -> Result<(T, Built), Error> + Sync,
) -> Result<Vec<(T, Built)>, Error> {
    // What has to be downloaded is downloaded once.
    if session.build.install_toolchain {
        Request::new(session)?;
        if modules.iter().flat_map(|it| &it.build.listed).any(|it| it.cuda_source().is_some()) {
            session.tool(ptx_toolchain::Tool::Nvcc)?;
        }
    }
    let caller = session.caller;
    // Cargo's jobserver keeps the tools of all modules together within its limit.
    let made = cuda::largest_first(
        modules,
        |it| it.build.listed[0].path(),
        session,
        |it| work(&it.build, caller),
    )?;
    for (_, built) in &made {
        session.report.warn(built.warnings.iter().cloned());
        built.dependencies.iter().for_each(|path| session.report.depend_on(path));
    }
    Ok(made)
}

/// The module as the text for its lowest target.
pub(super) fn ptx(build: &Build, caller: Caller<'_>) -> Result<(Vec<u8>, Built), Error> {
    let mut build = build.clone();
    // The text of a lone file stands for that of `nvcc -ptx`, and has no cubin to agree with.
    build.linker.aggressive |= build.is_one_file && build.linker.inline != Some(Inline::All);
    let (text, report) =
        pipeline::run_stages(build.compression(Compression::None), caller, &ptx_stages)?;
    Ok((text, Built::empty(Vec::new(), report)))
}

fn ptx_stages(session: &mut Session<'_>) -> Result<Vec<u8>, Error> {
    let sources = sources::list(session)?;
    let read = sources::read(&sources, session)?;
    let wanted = targets::choose(&sources, &read, session)?;
    let targets = BTreeSet::from_iter(wanted.all().filter(|it| !it.optional).map(|it| it.source));
    let (Some(&lowest), Some(&highest)) = (targets.first(), targets.last()) else {
        return Err(Error::setting("the build has no targets"));
    };
    let only = |target| Entries::only_ptx(Entry::new(target));
    pipeline::check_inputs(&sources, &read, &only(lowest), session)?;
    let inputs = sources::for_targets(&sources, &read, &only(lowest), session)?;
    let as_nvcc_made_it = session.generated.first().map(|it| it.text().as_bytes().to_vec());

    if !lowest.assembles_for(highest) {
        let message = format!("the PTX for {lowest} does not run on {highest}");
        warn_kernel_missing(message, lowest, &sources, &mut session.report);
    } else if highest != lowest && as_nvcc_made_it.is_some() {
        // This is only a check, so source that does not compile for that target is no fault.
        let later =
            sources::for_targets(&sources, &read, &only(highest), session).unwrap_or_default();
        session.listing.forgive();
        let own = targets::kernels_in(&inputs[&lowest], session);
        let all = targets::kernels_in(later.values().flatten(), session);
        if let Some(lacking) = targets::the_kernels(all.difference(&own).map(String::as_str)) {
            let message =
                format!("the PTX for {lowest} lacks {lacking}, which the source has for {highest}");
            warn_kernel_missing(message, lowest, &sources, &mut session.report);
        }
    }

    let build = session.build;
    let needs_no_link =
        build.is_one_file && build.min_driver.is_none() && build.linker.keep.is_empty();
    if let Some(text) = as_nvcc_made_it.filter(|_| needs_no_link) {
        return cuda::check_fit(&inputs[&lowest], lowest, session).map(|()| text);
    }
    let (contents, _) = pipeline::link(&sources, &inputs, only(lowest), session)?;
    Ok(Built::new(contents, Vec::new(), Report::default()).ptx().unwrap_or_default().into_bytes())
}

fn warn_kernel_missing(message: String, lowest: Target, sources: &[Listed], report: &mut Report) {
    let help = format!(
        "a text has one target; leave {lowest} out of the targets, or use `compile_modules`"
    );
    let warning = Diagnostic::warning(&codes::KERNEL_MISSING, message);
    report.warn([warning.in_file(sources[0].name()).with_help(help)]);
}
