//! A static library: nvcc's objects with their host code, and the object of our device link.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fatbin_writer::{
    Container, FileKind, HostInfo, find_device_code, prune_object, registration_source,
};
use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::{Gencode, HostLink, Nvcc, Tool, ToolError};

use super::built::Contents;
use super::pipeline::{self, Caller};
use super::session::Session;
use super::sources::{self, Listed};
use super::targets::{self, Entries, Entry};
use super::{Build, Built, Kernel, codes, cuda, nvcc_messages};
use crate::codes::DUPLICATE_SYMBOL;
use crate::input::{Bytes, Validation};
use crate::select::{Goal, Output};
use crate::{Error, Input};

/// An archive's member, with its name.
pub(super) type Member = (String, Vec<u8>);

pub(super) struct Library {
    pub(super) archive: Vec<u8>,
    /// What a program has to link beside it.
    pub(super) link: HostLink,
    /// The archives among the inputs. Their device code is linked in, but their host code is not copied.
    pub(super) archives: Vec<PathBuf>,
}

/// `identity` tells the library from every other in a program. `extra` are further members.
pub(super) fn build(
    build: &Build,
    caller: Caller<'_>,
    identity: &str,
    extra: &[Member],
) -> Result<(Library, Built), Error> {
    let mut build = build.clone();
    // Rust may launch a kernel that no C++ does.
    build.linker.like_nvlink(true).kernels_used("");
    let ((library, fatbin, kernels), mut report) =
        pipeline::run_stages(&build, caller, &|session| stages(identity, extra, session))?;
    report.warnings.retain(is_relevant);
    Ok((library, Built::new(Contents::Fatbin(fatbin), kernels, report)))
}

/// PTX alone is made only to explain an error, and then its warnings about host code are beside the point.
fn is_relevant(diagnostic: &Diagnostic) -> bool {
    diagnostic.code != &codes::HOST_CODE_LEFT_OUT
}

fn stages(
    identity: &str,
    extra: &[Member],
    session: &mut Session<'_>,
) -> Result<(Library, Vec<u8>, Vec<Kernel>), Error> {
    if session.env.untracked().text("TARGET").map_or(cfg!(windows), |it| it.ends_with("msvc")) {
        return Err(Error::setting("a library with host code cannot be built with MSVC"));
    }
    let sources = sources::list(session)?;
    if sources.is_empty() {
        return Err(Error::setting("the build has no inputs"));
    }
    let read = sources::read(&sources, session)?;
    let mut entries = targets::choose(&sources, &read, session)?;
    // One run of nvcc makes all entries, so none can be left out on failure.
    let required = BTreeSet::from_iter(entries.all().filter(|it| !it.optional).map(|it| it.source));
    entries.ptx.retain(|entry| required.contains(&entry.source));
    pipeline::check_inputs(&sources, &read, &entries, session)?;

    let program = session.tool(Tool::Nvcc).map_err(needs_tools)?;
    let (runner, cache) = (session.runner.clone(), session.cache.clone());
    let nvcc =
        Nvcc::for_host_code(program, &session.build.cuda, session.env, &runner, cache.as_ref())?;
    let link = nvcc.host_link().map_err(|error| needs_tools(error.into()))?;
    let objects = compile(&sources, &entries, identity, &nvcc, session)?;

    let (mut members, mut archives, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
    let mut module_ids = Vec::new();
    for ((source, read), object) in sources.iter().zip(&read).zip(objects) {
        let stem = source.stem();
        let object = match object {
            Some(object) => {
                inputs.push(Input::from_bytes(source.name(), &object)?);
                Some(pruned(object, &entries).map_err(Diagnostic::from)?)
            }
            None => {
                inputs.extend(read.clone());
                let is_archive = read.as_ref().is_some_and(|input| input.archive().is_some());
                archives.extend(source.path().filter(|_| is_archive).map(Path::to_owned));
                let given = read.iter().filter(|_| !is_archive).flat_map(Input::files).next();
                let is_object = |it: &Bytes| FileKind::of(it) == Some(FileKind::Object);
                given.transpose()?.filter(is_object).map(Arc::unwrap_or_clone)
            }
        };
        if let Some(object) = object {
            module_ids
                .extend_from_slice(HostInfo::read(&object).map_err(Diagnostic::from)?.module_ids());
            check_driver(&find_device_code(&object).map_err(Diagnostic::from)?, session.build)?;
            members.push((stem, object));
        }
    }

    // Where no cubin fits, the driver links the objects' PTX. That lacks the inputs which are in no object.
    if !entries.cubins.is_empty() && read.iter().all(Option::is_none) {
        entries.ptx.clear();
    }
    let (mut fatbin, mut kernels) = Default::default();
    if !module_ids.is_empty() || !archives.is_empty() {
        let contents;
        (contents, kernels) = device_link(&sources, &inputs, entries, &link, session)?;
        fatbin = contents.bytes().to_vec();
        check_driver(&[Container::parse(&fatbin).map_err(Diagnostic::from)?], session.build)?;
        let others = session.report.module_ids.iter().filter(|id| !module_ids.contains(id));
        module_ids.extend(Vec::from_iter(others.cloned()));
        let registration = registration_source(&module_ids).map_err(Diagnostic::from)?;
        members.push(("device_link".to_owned(), nvcc.link_object(&link, &registration, &fatbin)?));
    } else if let Some(loose) = sources.iter().find(|it| it.cuda_source().is_none()) {
        let name = loose.name();
        return Err(Error::setting(format!(
            "nothing in the library could use {name}: it has no CUDA source with relocatable device code"
        )));
    }
    members.extend_from_slice(extra);
    let archive = nvcc.archive(&members)?;
    session.stopwatch.lap("archive");
    Ok((Library { archive, link, archives }, fatbin, kernels))
}

fn needs_tools(error: Error) -> Error {
    let help =
        "a library with host code needs nvcc and a C++ compiler, which CXX or CUDAHOSTCXX can name";
    error.map(|all| all.into_iter().map(|it| it.with_help(help)).collect())
}

/// An object for each source that is CUDA. It has PTX for every cubin, so that calls between files can be inlined.
fn compile(
    sources: &[Listed],
    entries: &Entries,
    identity: &str,
    nvcc: &Nvcc<'_>,
    session: &mut Session<'_>,
) -> Result<Vec<Option<Vec<u8>>>, Error> {
    let codes_of = |source: &Listed| {
        let cubins =
            entries.cubins.iter().map(|it| Gencode { source: it.source, cubin: Some(it.target) });
        let ptx = entries.all().map(|it| Gencode { source: it.source, cubin: None });
        let mut codes =
            BTreeSet::from_iter(cubins.chain(ptx).filter(|it| source.is_for(it.source)));
        // The program may need its host code all the same.
        if codes.is_empty() {
            codes.extend(source.only.first().map(|&it| Gencode { source: it, cubin: Some(it) }));
        }
        Vec::from_iter(codes)
    };
    let build = session.build;
    let numbered = Vec::from_iter(sources.iter().enumerate());
    let compiled = cuda::largest_first(
        &numbered,
        |it| it.1.cuda_source(),
        session,
        |&(at, source)| {
            let Some(file) = source.cuda_source() else { return Ok(None) };
            // Not the whole path, which may differ between checkouts.
            let namesakes = sources[..at]
                .iter()
                .filter(|it| it.path().and_then(Path::file_name) == file.file_name());
            let identity = format!("{identity} {:?} {}", file.file_name(), namesakes.count());
            let compiled =
                build.nvcc_for(file, nvcc).compile_object(file, &identity, &codes_of(source));
            compiled.map(Some).map_err(|error| (file, source, error))
        },
    );
    let compiled = compiled.map_err(|(file, source, error)| {
        let is_refusal = matches!(error.error, ToolError::Failed { .. });
        let error = nvcc_messages::refusal(error, file, &mut session.generated);
        // One target at a time shows which is at fault, and where inline assembly is.
        let targets = BTreeSet::from_iter(codes_of(source).iter().map(|it| it.source));
        let mut check = |target| {
            let alone = Entries::only_ptx(Entry::new(target));
            let inputs =
                sources::for_targets(std::slice::from_ref(source), &[None], &alone, session)?;
            cuda::check_fit(&inputs[&target], target, session)
        };
        let explained = targets.into_iter().filter(|_| is_refusal).find_map(|it| check(it).err());
        session.report.warnings.retain(is_relevant);
        explained.unwrap_or(error)
    })?;
    for (source, compiled) in sources.iter().zip(&compiled) {
        if let (Some(file), Some(compiled)) = (source.cuda_source(), compiled) {
            compiled.sources.iter().for_each(|path| session.report.depend_on(path));
            session.report.warn(nvcc_messages::diagnostics(&compiled.log, file));
        }
    }
    session.stopwatch.lap("nvcc");
    Ok(compiled.into_iter().map(|it| Some(it?.object)).collect())
}

/// The object with only the PTX that was asked for. The linked cubins make its own needless.
fn pruned(mut object: Vec<u8>, entries: &Entries) -> Result<Vec<u8>, fatbin_writer::Error> {
    let is_asked_for = |target| entries.ptx.iter().any(|it| it.source == target);
    prune_object(&mut object, |it| it.kind().is_ptx() && is_asked_for(it.target()))?;
    Ok(object)
}

fn device_link(
    sources: &[Listed],
    inputs: &[Input],
    entries: Entries,
    link: &HostLink,
    session: &mut Session<'_>,
) -> Result<(Contents, Vec<Kernel>), Error> {
    let mut runtime = link.folders.iter().map(|folder| folder.join("libcudadevrt.a"));
    let runtime = runtime.find(|path| path.is_file()).map(Input::read).transpose()?;
    let of_target = |target: Target| {
        let own = sources.iter().zip(inputs).filter(|(source, _)| source.is_for(target));
        (target, own.map(|(_, input)| input).chain(&runtime).cloned().collect())
    };
    let by_target = BTreeMap::from_iter(entries.all().map(|it| of_target(it.source)));
    let entries_again = Vec::from_iter(entries.all().copied());
    pipeline::link(sources, &by_target, entries, session).map_err(|error| {
        duplicate_in_source(&error, sources, &entries_again, session).unwrap_or(error)
    })
}

/// Machine code has no lines to point at, so the files with a duplicate symbol are linked again as PTX.
fn duplicate_in_source(
    error: &Error,
    sources: &[Listed],
    entries: &[Entry],
    session: &mut Session<'_>,
) -> Option<Error> {
    let is_duplicate = |it: &&Diagnostic| it.code == &DUPLICATE_SYMBOL;
    let message = &error.diagnostics().iter().find(is_duplicate)?.message;
    let named =
        sources.iter().filter(|it| it.cuda_source().is_some() && message.contains(&it.name()));
    let named = Vec::from_iter(named.cloned());
    let entry = *entries.iter().find(|entry| named.iter().all(|it| it.is_for(entry.source)))?;
    let one = Entries::only_ptx(entry);
    let inputs = sources::for_targets(&named, &vec![None; named.len()], &one, session);
    session.report.warnings.retain(is_relevant);
    let goal = Goal {
        arch: Some(entry.target),
        output: Output::PtxEntry,
        validation: Validation::Lenient,
    };
    let explained = session.resolve(&inputs.ok()?[&entry.source], goal).err();
    explained.filter(|it| it.diagnostics().iter().any(|it| is_duplicate(&it)))
}

/// nvcc made this code, so we can only say if it is too new.
fn check_driver(containers: &[Container<'_>], build: &Build) -> Result<(), Error> {
    for entry in containers.iter().flat_map(Container::entries) {
        let target = entry.target();
        if let Some(driver) = build.driver_for(target)
            && entry.min_driver().is_none_or(|needed| needed > driver)
        {
            let what = if entry.kind().is_ptx() { "PTX" } else { "cubin" };
            let message = format!("{driver} cannot load the {what} that nvcc makes for {target}");
            let help = "use an nvcc that is no newer than the driver; `90-real` asks for a cubin without PTX";
            return Err(Error::environment(
                Diagnostic::error(&codes::DRIVER_TOO_OLD, message).with_help(help),
            ));
        }
    }
    Ok(())
}
