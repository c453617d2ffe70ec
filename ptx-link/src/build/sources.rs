//! The inputs of a build: listed, read, and parsed or compiled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ptx_parser::{Module, Target};
use ptx_toolchain::{Compiled, Nvcc, Tool, ToolError, has_extension, is_hidden_or_built};
use walkdir::WalkDir;

use super::nvcc_messages;
use super::session::Session;
use super::targets::Entries;
use crate::input::{self, Bytes, Ptx, PtxasOptions};
use crate::{Error, Input};

/// An input as the user gave it.
#[derive(Clone, Debug)]
pub(super) struct Listed {
    pub(super) origin: Origin,
    /// The targets that it is for, or none for all.
    pub(super) only: Vec<Target>,
}

#[derive(Clone, Debug)]
pub(super) enum Origin {
    Path(PathBuf),
    Bytes { name: String, bytes: Bytes },
    Module { name: String, module: Arc<Module> },
}

impl Listed {
    pub(super) fn is_for(&self, target: Target) -> bool {
        let covers =
            |listed: &Target| listed.number() == target.number() && target.includes(*listed);
        self.only.is_empty() || self.only.iter().any(covers)
    }

    pub(super) fn cuda_source(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Path(path) if has_extension(path, &["cu"]) => Some(path),
            _ => None,
        }
    }
}

/// The build's inputs and libraries, with each folder replaced by its files.
pub(super) fn list(session: &mut Session<'_>) -> Result<Vec<Listed>, Error> {
    let build = session.build;
    if let Some(links) = build.dependencies.first() {
        return Err(Error::setting(format!(
            "the dependency `{links}` is known only to `compile` in a build script"
        )));
    }
    let libraries = build.linker.library_files()?;
    let libraries =
        libraries.into_iter().map(|path| Listed { origin: Origin::Path(path), only: Vec::new() });
    let mut listed = Vec::new();
    for given in build.listed.iter().cloned().chain(libraries) {
        let Origin::Path(path) = &given.origin else {
            listed.push(given);
            continue;
        };
        for file in if path.is_dir() { files_in(path, session)? } else { vec![path.clone()] } {
            session.report.depend_on(&file);
            listed.push(Listed { origin: Origin::Path(file), only: given.only.clone() });
        }
    }
    if listed.is_empty() && !build.linker.like_nvlink {
        return Err(Error::setting("the build has no inputs"));
    }
    Ok(listed)
}

/// PTX beside CUDA source is usually made from it, so a folder gives the one or the other.
fn files_in(folder: &Path, session: &mut Session<'_>) -> Result<Vec<PathBuf>, Error> {
    let is_shown = |it: &walkdir::DirEntry| {
        it.depth() == 0 || !is_hidden_or_built(it.path(), it.file_type().is_dir())
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_shown)
    {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                // A broken link matters only if it is named like a source, and then reading it fails.
                if path.is_symlink() && !path.exists() {
                    files.push(path);
                    continue;
                }
                return Err(ToolError::io("read", &path)(error.into()).into());
            }
        };
        if entry.file_type().is_dir() {
            // Its time changes when a file is added.
            session.report.depend_on(entry.path());
        } else {
            files.push(entry.into_path());
        }
    }
    let ending_in =
        |extension| files.iter().filter(|it| has_extension(it, &[extension])).cloned().collect();
    let (ptx, cuda): (Vec<_>, Vec<_>) = (ending_in("ptx"), ending_in("cu"));
    let name = folder.display();
    match (ptx.is_empty(), cuda.is_empty()) {
        (true, true) => Err(Error::setting(format!("the folder {name} has no .ptx or .cu file"))),
        (true, false) => Ok(cuda),
        (false, no_cuda) => {
            if !no_cuda {
                session
                    .report
                    .choose(format!("{name} has .ptx files, so its .cu files are left out"));
            }
            Ok(ptx)
        }
    }
}

/// Opens each source, in parallel. `None` for CUDA source, which is compiled for each target.
pub(super) fn read(
    sources: &[Listed],
    session: &mut Session<'_>,
) -> Result<Vec<Option<Input>>, Error> {
    let cache = &session.build.input_cache;
    let inputs = session.runner.try_map(sources, |source| {
        session.runner.check_cancelled()?;
        match &source.origin {
            Origin::Path(_) if source.cuda_source().is_some() => Ok(None),
            Origin::Path(path) => cache.read(path).map(Some),
            Origin::Bytes { name, bytes } => cache.open(name.clone(), bytes.clone()).map(Some),
            Origin::Module { name, module } => {
                Ok(Some(Input::from_module(name, Module::clone(module))))
            }
        }
    });
    cache.trim();
    let inputs = inputs?;
    inputs
        .iter()
        .flatten()
        .flat_map(Input::named_files)
        .for_each(|file| session.report.depend_on(file));
    session.stopwatch.lap("read");
    Ok(inputs)
}

/// The inputs of each virtual target, with CUDA source compiled for it.
pub(super) fn for_targets(
    sources: &[Listed],
    read: &[Option<Input>],
    entries: &Entries,
    session: &mut Session<'_>,
) -> Result<BTreeMap<Target, Vec<Input>>, Error> {
    let targets =
        BTreeSet::from_iter(entries.cubins.iter().chain(&entries.ptx).map(|entry| entry.source));
    let chosen = |target| sources.iter().zip(read).filter(move |(source, _)| source.is_for(target));
    let cuda = |&target| {
        chosen(target).filter_map(move |(source, _)| Some((source.cuda_source()?, target)))
    };
    let jobs = Vec::from_iter(targets.iter().flat_map(cuda));
    let compiled = compile(&jobs, session)?;
    let input = |(&(file, _), compiled): (&(&Path, Target), Compiled)| {
        let source = nvcc_messages::generated(file, &compiled.ptx);
        session.generated.push(source.clone());
        let mut ptx = Ptx::new(source.name().to_owned(), input::Origin::Source(source));
        ptx.options = PtxasOptions::recorded(&compiled.ptxas_options);
        Input::of_ptx(ptx)
    };
    let mut compiled = jobs.iter().zip(compiled).map(input);

    let of_target = |&target: &Target| {
        let inputs = Vec::from_iter(
            chosen(target).filter_map(|(_, input)| input.clone().or_else(|| compiled.next())),
        );
        let is_optional =
            entries.cubins.iter().chain(&entries.ptx).all(|it| it.source != target || it.optional);
        match inputs.is_empty() && !sources.is_empty() && !is_optional {
            true => Err(Error::setting(format!("none of the inputs is for {target}"))),
            false => Ok((target, inputs)),
        }
    };
    targets.iter().map(of_target).collect()
}

/// Compiles each CUDA source for the target beside it.
pub(super) fn compile(
    jobs: &[(&Path, Target)],
    session: &mut Session<'_>,
) -> Result<Vec<Compiled>, Error> {
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    let program = session.tool(Tool::Nvcc)?;
    let nvcc = Nvcc::new(
        program,
        &session.build.cuda,
        session.env,
        &session.runner,
        session.cache.as_ref(),
    )?;
    let compiled = session
        .runner
        .try_map(jobs, |&(file, target)| nvcc.compile(file, target).map_err(|error| (file, error)));
    let compiled = compiled
        .map_err(|(file, error)| nvcc_messages::refusal(error, file, &mut session.generated))?;
    for ((file, _), compiled) in jobs.iter().zip(&compiled) {
        compiled.sources.iter().for_each(|path| session.report.depend_on(path));
        session.report.warn(nvcc_messages::diagnostics(&compiled.log, file));
    }
    session.stopwatch.lap("nvcc");
    Ok(compiled)
}
