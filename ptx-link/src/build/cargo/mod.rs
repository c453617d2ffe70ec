//! A build inside a build script: `OUT_DIR`, and docs.rs.

mod directives;
mod exports;

use std::path::PathBuf;

use ptx_toolchain::{Env, write_files};

use super::built::Contents;
use super::pipeline::{self, Caller};
use super::report::Report;
use super::session::Session;
use super::{Build, Built, rust, sources};
use crate::Error;
pub(super) use directives::fail;
pub(super) use exports::export;

/// The environment of one call in a build script.
struct Script {
    env: Env,
    out_dir: PathBuf,
}

pub(super) fn compile(build: &Build, name: &str) -> Result<Built, Error> {
    if name.is_empty() || name.contains(['/', '\\']) {
        return Err(Error::setting(format!("{name:?} is not a file name, such as \"kernels\"")));
    }
    let script = Script::new(build)?;
    let build = script.with_dependencies(build)?;
    let built = if script.is_docs_rs() {
        script.build_for_docs(&build)?
    } else {
        pipeline::run(&build, script.caller())?
    };

    let fatbin_file = format!("{name}.fatbin");
    let source = rust::generate(&fatbin_file, &built.kernels, build.files.cudarc_loader);
    let paths = [fatbin_file, format!("{name}.rs")].map(|file| script.out_dir.join(file));
    write_files(&[(&paths[0], built.fatbin()), (&paths[1], source.as_bytes())])?;
    script.announce(&built.dependencies, &built.warnings);
    Ok(built)
}

impl Script {
    fn new(build: &Build) -> Result<Self, Error> {
        let out_dir = build.env.untracked().path("OUT_DIR").ok_or_else(|| {
            Error::setting("OUT_DIR is not set; outside a build script, use `build` or `build_to`")
        })?;
        Ok(Self { env: build.env.untracked(), out_dir })
    }

    fn caller(&self) -> Caller<'_> {
        Caller::Script { env: &self.env, out_dir: &self.out_dir }
    }

    fn is_docs_rs(&self) -> bool {
        self.env.var("DOCS_RS").is_some()
    }

    /// docs.rs has no network and may have no CUDA, and nothing there runs. What it needs is the
    /// kernels' names, so they are taken from whatever can be had.
    fn build_for_docs(&self, build: &Build) -> Result<Built, Error> {
        if build.listed.is_empty() {
            return Ok(Built::new(
                Contents::Fatbin(Vec::new()),
                Vec::new(),
                Report::default(),
                Vec::new(),
            ));
        }
        let mut build = build.clone();
        build.libdevice(false).install_toolchain(false).cache(None).linker.relocatable(true);
        let attempt = |with_cuda: bool| {
            let mut session = Session::new(&build, self.caller())?;
            let mut sources = sources::list(&mut session)?;
            sources.retain(|source| with_cuda || source.cuda_source().is_none());
            let kernels = pipeline::kernels_only(&sources, &mut session)?;
            session.report.warnings.clear();
            Ok(Built::new(Contents::Fatbin(Vec::new()), kernels, session.report, Vec::new()))
        };
        attempt(true).or_else(|_: Error| attempt(false))
    }
}
