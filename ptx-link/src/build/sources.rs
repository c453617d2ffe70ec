//! The inputs of a build: listed, read, and parsed or compiled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ptx_parser::{Diagnostic, Module, Target};
use ptx_toolchain::{Compiled, ToolError, has_extension, is_hidden_or_built};
use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use super::patterns::Pattern;
use super::session::Session;
use super::targets::Entries;
use super::{codes, cuda, nvcc_messages};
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

    pub(super) fn name(&self) -> String {
        match &self.origin {
            Origin::Path(path) => path.display().to_string(),
            Origin::Bytes { name, .. } | Origin::Module { name, .. } => name.clone(),
        }
    }

    pub(super) fn stem(&self) -> String {
        Path::new(&self.name()).file_stem().unwrap_or_default().display().to_string()
    }

    pub(super) fn path(&self) -> Option<&Path> {
        if let Origin::Path(path) = &self.origin { Some(path) } else { None }
    }

    pub(super) fn cuda_source(&self) -> Option<&Path> {
        self.path().filter(|path| has_extension(path, &["cu"]))
    }
}

/// The build's inputs and libraries, with each folder or glob replaced by its files.
pub(super) fn list(session: &mut Session<'_>) -> Result<Vec<Listed>, Error> {
    let build = session.build;
    if let Some(links) = build.dependencies.first() {
        return Err(Error::setting(format!(
            "the dependency `{links}` is known only to `compile` in a build script"
        )));
    }
    let mut listed = expand(&build.listed, session)?;
    for path in build.linker.library_files()? {
        session.report.depend_on(&path);
        listed.push(Listed { origin: Origin::Path(path), only: Vec::new() });
    }
    if listed.is_empty() && !build.linker.like_nvlink {
        return Err(Error::setting("the build has no inputs"));
    }
    Ok(listed)
}

/// Replaces each folder or glob by those of its files that are neither excluded nor named themselves.
pub(super) fn expand(given: &[Listed], session: &mut Session<'_>) -> Result<Vec<Listed>, Error> {
    let build = session.build;
    let named = FxHashSet::from_iter(given.iter().filter_map(Listed::path));
    let is_wanted = |file: &Path| {
        !named.contains(file) && !build.excluded.iter().any(|it| it.matches_end(file))
    };
    let (mut listed, mut found) = (Vec::new(), FxHashSet::default());
    for source in given {
        let files = match source.path() {
            Some(path) if path.is_dir() => files_in(path, &is_wanted, session)?,
            Some(path) if Pattern::is_glob(path) && !path.exists() => {
                matches_of(&Pattern(path.to_owned()), session)?
            }
            _ => {
                listed.push(source.clone());
                continue;
            }
        };
        let is_new = |file: &PathBuf| is_wanted(file) && found.insert((file.clone(), &source.only));
        let files = files.into_iter().filter(is_new);
        listed
            .extend(files.map(|it| Listed { origin: Origin::Path(it), only: source.only.clone() }));
    }
    listed.iter().filter_map(Listed::path).for_each(|file| session.report.depend_on(file));
    for (pattern, _) in &build.file_options {
        if !listed.iter().filter_map(Listed::cuda_source).any(|it| pattern.matches_end(it)) {
            let pattern = pattern.0.display();
            let message =
                format!("no CUDA source matches `{pattern}`, so its options have no effect");
            session.report.warn([Diagnostic::warning(&codes::BUILD_SETTING, message)]);
        }
    }
    Ok(listed)
}

fn matches_of(pattern: &Pattern, session: &mut Session<'_>) -> Result<Vec<PathBuf>, Error> {
    let (folder, depth) = pattern.reach();
    let here = folder.as_os_str().is_empty().then_some(Path::new("."));
    let files = walk(here.unwrap_or(&folder), depth, session)?.into_iter();
    let files =
        files.map(|it| here.and_then(|here| it.strip_prefix(here).ok()).unwrap_or(&it).to_owned());
    match Vec::from_iter(files.filter(|file| pattern.matches(file))) {
        files if files.is_empty() => {
            Err(Error::setting(format!("no file matches {}", pattern.0.display())))
        }
        files => Ok(files),
    }
}

/// PTX beside CUDA source is usually made from it, so a folder gives the one or the other.
fn files_in(
    folder: &Path,
    is_wanted: &dyn Fn(&Path) -> bool,
    session: &mut Session<'_>,
) -> Result<Vec<PathBuf>, Error> {
    let (mut files, name) = (walk(folder, usize::MAX, session)?, folder.display());
    files.retain(|file| has_extension(file, &["ptx", "cu"]));
    if files.is_empty() {
        return Err(Error::setting(format!("the folder {name} has no .ptx or .cu file")));
    }
    let (ptx, cuda): (Vec<_>, Vec<_>) =
        files.into_iter().filter(|it| is_wanted(it)).partition(|it| has_extension(it, &["ptx"]));
    if ptx.is_empty() {
        return Ok(cuda);
    }
    let message = format!("this file is left out, because the folder {name} has .ptx files");
    let hidden = Diagnostic::warning(&codes::UNUSED_INPUT, message)
        .with_help("name the files that you want, or give a glob such as `*.cu`");
    session.report.warn(cuda.iter().map(|it| hidden.clone().in_file(it.display().to_string())));
    Ok(ptx)
}

/// The files in a folder, and down to `depth` below it, in name order.
fn walk(folder: &Path, depth: usize, session: &mut Session<'_>) -> Result<Vec<PathBuf>, Error> {
    let is_shown = |it: &walkdir::DirEntry| {
        it.depth() == 0 || !is_hidden_or_built(it.path(), it.file_type().is_dir())
    };
    let entries = WalkDir::new(folder).max_depth(depth).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in entries.into_iter().filter_entry(is_shown) {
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
        // Reading a pipe or a device could take for ever.
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        } else if entry.file_type().is_dir() && entry.depth() < depth {
            // Its time changes when a file is added.
            session.report.depend_on(entry.path());
        }
    }
    Ok(files)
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
            Origin::Path(path) => cache.read_for_one_build(path).map(Some),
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

/// Like [`for_targets`], but takes out the optional entries for which CUDA source does not compile.
pub(super) fn for_entries(
    sources: &[Listed],
    read: &[Option<Input>],
    entries: &mut Entries,
    session: &mut Session<'_>,
) -> Result<BTreeMap<Target, Vec<Input>>, Error> {
    let optional = Vec::from_iter(entries.ptx.extract_if(.., |entry| entry.optional));
    let mut inputs = for_targets(sources, read, entries, session)?;
    for entry in optional {
        if !inputs.contains_key(&entry.source) {
            let alone = Entries::only_ptx(entry);
            match for_targets(sources, read, &alone, session) {
                Err(Error::Input(_)) => {
                    session.listing.forgive();
                    session.report.choose(format!(
                        "the inputs do not suit {}, so it gets no PTX",
                        entry.target
                    ));
                    continue;
                }
                more => inputs.extend(more?),
            }
        }
        entries.ptx.push(entry);
    }
    Ok(inputs)
}

/// The inputs of each virtual target, with CUDA source compiled for it.
pub(super) fn for_targets(
    sources: &[Listed],
    read: &[Option<Input>],
    entries: &Entries,
    session: &mut Session<'_>,
) -> Result<BTreeMap<Target, Vec<Input>>, Error> {
    let targets = BTreeSet::from_iter(entries.all().map(|entry| entry.source));
    let chosen = |target| sources.iter().zip(read).filter(move |(source, _)| source.is_for(target));
    let in_cuda = |&target| {
        chosen(target).filter_map(move |(source, _)| Some((source.cuda_source()?, target)))
    };
    let jobs = Vec::from_iter(targets.iter().flat_map(in_cuda));
    let compiled = cuda::compile(&jobs, session)?;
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
        let is_optional = entries.all().all(|it| it.source != target || it.optional);
        match inputs.is_empty() && !sources.is_empty() && !is_optional {
            true => Err(target),
            false => Ok((target, inputs)),
        }
    };
    targets.iter().map(of_target).collect::<Result<_, _>>().map_err(|target| {
        session.listing.blame(target);
        let message = format!("none of the inputs is for {target}");
        Error::environment(Diagnostic::error(&codes::NO_INPUT_FOR_TARGET, message))
    })
}
