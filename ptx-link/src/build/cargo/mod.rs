//! A build inside a build script: `OUT_DIR`, and docs.rs.

mod directives;
mod exports;
mod link_lines;
mod methods;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fatbin_writer::Gpu;
use ptx_parser::Target;
use ptx_toolchain::{Env, write_files};

use super::pipeline::{self, Caller};
use super::report::Report;
use super::session::Session;
use super::sources::{Listed, Origin};
use super::{Build, Built, library, modules, rust, sources, targets};
use crate::Error;
use directives::fail;

/// The environment of one call in a build script.
struct Script {
    env: Env,
    out_dir: PathBuf,
}

fn compile(build: &Build, name: &str) -> Result<Built, Error> {
    let script = Script::for_output(build, name)?;
    let build = script.with_dependencies(build)?;
    let built = script.build(&build)?;
    let fatbin_file = format!("{name}.fatbin");
    let source = rust::one_module(&fatbin_file, &built.kernels, &build.files);
    script.write([(fatbin_file, built.fatbin()), (format!("{name}.rs"), source.as_bytes())])?;
    script.announce(&built.dependencies, &built.warnings);
    Ok(built)
}

fn compile_modules(given: &Build, name: &str) -> Result<Vec<(String, Built)>, Error> {
    let script = Script::for_output(given, name)?;
    let build = script.with_dependencies(given)?;
    let mut session = Session::new(&build, script.caller())?;
    let modules = modules::split(given.listed.len(), &mut session)?;
    let made = modules::each(&modules, &mut session, |build, _| Ok(((), script.build(build)?)))?;
    let made =
        Vec::from_iter(modules.into_iter().zip(made).map(|(it, (_, built))| (it.name, built)));

    let file = |module: &str| format!("{name}.{module}.fatbin");
    let listed = Vec::from_iter(made.iter().map(|(it, built)| (&**it, file(it), built.kernels())));
    let source = rust::modules(&listed, &build.files);
    let fatbins = made.iter().map(|(module, built)| (file(module), built.fatbin()));
    script.write(fatbins.chain([(format!("{name}.rs"), source.as_bytes())]))?;
    script.announce(&session.report.dependencies, &session.report.warnings);
    Ok(made)
}

fn compile_ptx(given: &Build, name: &str) -> Result<Vec<PathBuf>, Error> {
    let script = Script::for_output(given, name)?;
    let build = script.with_dependencies(given)?;
    let mut session = Session::new(&build, script.caller())?;
    let modules = modules::split(given.listed.len(), &mut session)?;
    let texts = match script.is_docs_rs() {
        true => vec![Vec::new(); modules.len()],
        false => modules::each(&modules, &mut session, modules::ptx)?
            .into_iter()
            .map(|it| it.0)
            .collect(),
    };

    let names = Vec::from_iter(modules.iter().map(|it| it.name.as_str()));
    let (files, source) = (names.iter().map(|it| format!("{it}.ptx")), rust::texts(&names));
    let texts = files.clone().zip(texts.iter().map(Vec::as_slice));
    script.write(texts.chain([(format!("{name}.rs"), source.as_bytes())]))?;
    script.announce(&session.report.dependencies, &session.report.warnings);
    Ok(files.map(|file| script.out_dir.join(file)).collect())
}

fn compile_library(build: &Build, name: &str) -> Result<Built, Error> {
    let script = Script::for_output(build, name)?;
    if script.is_docs_rs() {
        script.announce(&[], &[]);
        return Ok(Built::empty(Vec::new(), Report::default()));
    }
    let build = script.with_dependencies(build)?;
    let of_package = |variable| script.env.untracked().text(variable).unwrap_or_default();
    let identity = [of_package("CARGO_PKG_NAME"), of_package("CARGO_PKG_VERSION"), name.into()];
    let (library, built) = library::build(&build, script.caller(), &identity.join(" "), &[])?;
    script.write([(format!("lib{name}.a"), &library.archive[..])])?;
    script.link(name, &library)?;
    script.announce(&built.dependencies, &built.warnings);
    Ok(built)
}

fn targets(build: &Build) -> Result<Vec<Target>, Error> {
    let script = Script::new(build)?;
    if script.is_docs_rs() {
        return Ok(Gpu::PORTABLE.to_vec());
    }
    let any_source = Listed { origin: Origin::Path("any.cu".into()), only: Vec::new() };
    let entries =
        targets::choose(&[any_source], &[None], &mut Session::new(build, script.caller())?)?;
    script.announce(&[], &[]);
    let required = entries.all().filter(|entry| !entry.optional);
    Ok(Vec::from_iter(BTreeSet::from_iter(required.map(|entry| entry.target))))
}

impl Script {
    fn new(build: &Build) -> Result<Self, Error> {
        let out_dir = build.env.untracked().path("OUT_DIR").ok_or_else(|| {
            Error::setting("OUT_DIR is not set; outside a build script, use `build` or `build_to`")
        })?;
        Ok(Self { env: build.env.untracked(), out_dir })
    }

    fn for_output(build: &Build, name: &str) -> Result<Self, Error> {
        if name.is_empty() || name.contains(['/', '\\', ':']) || name.contains(char::is_control) {
            return Err(Error::setting(format!(
                "{name:?} is not a file name, such as \"kernels\""
            )));
        }
        Self::new(build)
    }

    fn caller(&self) -> Caller<'_> {
        Caller::Script { env: &self.env, out_dir: &self.out_dir }
    }

    fn is_docs_rs(&self) -> bool {
        self.env.var("DOCS_RS").is_some()
    }

    /// nvcc copies paths into what it makes. Those inside the package are made relative, so that another
    /// checkout finds the same work in the cache.
    fn with_relative_paths(&self, build: &Build) -> Build {
        let mut build = build.clone();
        let Ok(here) = std::env::current_dir() else { return build };
        let inputs = build.listed.iter_mut().filter_map(|it| match &mut it.origin {
            Origin::Path(path) => Some(path),
            _ => None,
        });
        let patterns =
            build.excluded.iter_mut().chain(build.file_options.iter_mut().map(|it| &mut it.0));
        let paths = inputs.chain(&mut build.cuda.includes).chain(patterns.map(|it| &mut it.0));
        for path in paths.filter(|path| !path.starts_with(&self.out_dir)) {
            if let Ok(inside) = path.strip_prefix(&here) {
                *path = if inside == Path::new("") { ".".into() } else { inside.to_owned() };
            }
        }
        build
    }

    fn write<'c>(&self, files: impl IntoIterator<Item = (String, &'c [u8])>) -> Result<(), Error> {
        let files = files.into_iter().map(|(name, contents)| (self.out_dir.join(name), contents));
        Ok(write_files(&Vec::from_iter(files))?)
    }

    fn build(&self, build: &Build) -> Result<Built, Error> {
        if self.is_docs_rs() {
            self.build_for_docs(build)
        } else {
            pipeline::run(build, self.caller())
        }
    }

    /// docs.rs has no network and may have no CUDA, and nothing there runs. What it needs is the
    /// kernels' names, so they are taken from whatever can be had.
    fn build_for_docs(&self, build: &Build) -> Result<Built, Error> {
        if build.listed.is_empty() {
            return Ok(Built::empty(Vec::new(), Report::default()));
        }
        let mut build = build.clone();
        build.libdevice(false).install_toolchain(false).cache(None).linker.relocatable(true);
        let attempt = |with_cuda: bool| {
            let mut session = Session::new(&build, self.caller())?;
            let mut sources = sources::list(&mut session)?;
            sources.retain(|source| with_cuda || source.cuda_source().is_none());
            let kernels = pipeline::kernels_only(&sources, &mut session)?;
            session.report.warnings.clear();
            Ok(Built::empty(kernels, session.report))
        };
        attempt(true).or_else(|_: Error| attempt(false))
    }
}
