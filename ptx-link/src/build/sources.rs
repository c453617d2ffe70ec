//! The inputs of a build: listed, read, and parsed or compiled.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ptx_parser::{Module, Target};
use ptx_toolchain::{Tool, ToolError, has_extension, is_hidden_or_built, read_file};
use walkdir::WalkDir;

use super::nvcc::Nvcc;
use super::session::Session;
use crate::{Error, Input};

/// An input as the user gave it.
#[derive(Clone, Debug)]
pub(super) struct Given {
    pub(super) origin: Origin,
    /// The targets that it is for, or none for all.
    pub(super) only: Vec<Target>,
}

#[derive(Clone, Debug)]
pub(super) enum Origin {
    Path(PathBuf),
    Bytes { name: String, bytes: Arc<[u8]> },
    Module { name: String, module: Arc<Module> },
}

impl Given {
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

    /// `None` for CUDA source, which is compiled for each target.
    fn input(&self) -> Option<Result<Input, Error>> {
        match &self.origin {
            Origin::Path(_) => None,
            Origin::Bytes { name, bytes } => Some(Input::from_bytes(name, bytes)),
            Origin::Module { name, module } => {
                Some(Ok(Input::from_module(name, Module::clone(module))))
            }
        }
    }
}

/// The build's inputs and libraries, with each folder replaced by its files.
pub(super) fn list(session: &mut Session<'_>) -> Result<Vec<Given>, Error> {
    let build = session.build;
    if let Some(links) = build.dependencies.first() {
        return Err(Error::setting(format!(
            "the dependency `{links}` is known only to `compile` in a build script"
        )));
    }
    let libraries = build.linker.library_files()?;
    let libraries =
        libraries.into_iter().map(|path| Given { origin: Origin::Path(path), only: Vec::new() });
    let mut listed = Vec::new();
    for given in build.given.iter().cloned().chain(libraries) {
        let Origin::Path(path) = &given.origin else {
            listed.push(given);
            continue;
        };
        for file in if path.is_dir() { files_in(path, session)? } else { vec![path.clone()] } {
            session.report.depend_on(&file);
            listed.push(Given { origin: Origin::Path(file), only: given.only.clone() });
        }
    }
    if listed.is_empty() {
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

/// Replaces each path, except those of CUDA sources, by the file's contents. What is hashed for the
/// cache is then what is linked, even if the file changes meanwhile.
pub(super) fn read(sources: &mut [Given]) -> Result<(), Error> {
    for source in sources.iter_mut().filter(|source| source.cuda_source().is_none()) {
        if let Origin::Path(path) = &source.origin {
            let bytes = read_file(path).map_err(ToolError::io("read", path))?.into();
            source.origin = Origin::Bytes { name: path.display().to_string(), bytes };
        }
    }
    Ok(())
}

/// Parses what [`read`] read, in parallel. Errors in PTX are left for the link to report together.
pub(super) fn parse(sources: &[Given], session: &Session<'_>) -> Result<Vec<Option<Input>>, Error> {
    session.runner.try_map(sources, |source| {
        session.runner.check_cancelled()?;
        let input = source.input().transpose()?;
        // An input is parsed when it is first asked about.
        input.as_ref().and_then(Input::target);
        Ok(input)
    })
}

/// Compiles each CUDA source for the target beside it, and returns the PTX.
pub(super) fn compile(
    jobs: &[(&Path, Target)],
    session: &mut Session<'_>,
) -> Result<Vec<Vec<u8>>, Error> {
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    session.report.warn(session.build.cuda.without_effect());
    let program = session.tool(Tool::Nvcc)?;
    let nvcc = Nvcc::new(
        program,
        &session.build.cuda,
        session.env,
        &session.runner,
        session.cache.as_ref(),
    )?;
    let compiled = session.runner.try_map(jobs, |&(file, target)| nvcc.compile(file, target))?;
    let unpack = compiled.into_iter().map(|compiled| {
        compiled.sources.iter().for_each(|path| session.report.depend_on(path));
        session.report.warn(compiled.warnings);
        compiled.ptx
    });
    Ok(unpack.collect())
}
