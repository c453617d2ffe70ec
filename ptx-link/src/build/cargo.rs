//! Cargo's side of a build script: `OUT_DIR`, directives, docs.rs, and device code from other crates.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fatbin_writer::internal::{Env, Runner, ToolError, Toolchain, write_file, write_files};
use ptx_parser::diagnostic::{Style, printable};
use ptx_parser::{Diagnostic, Target};

use super::pipeline::{self, Caller};
use super::session::{OLDEST_IN_CUDA_13, Report, Session};
use super::sources::{self, Given, Origin};
use super::{Build, Built, codes, rust, targets};
use crate::Error;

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
    write_files(&[(&paths[0], &*built.fatbin), (&paths[1], source.as_bytes())])?;
    script.announce(&built.dependencies, &built.warnings);
    Ok(built)
}

/// The metadata keys are `ptx_input_N`, `ptx_targets_N` and `ptx_include_N`, counted from 0.
pub(super) fn export(build: &Build) -> Result<(), Error> {
    let script = Script::new(build)?;
    if script.env.untracked().var("CARGO_MANIFEST_LINKS").is_none() {
        return Err(Error::setting(
            "a crate that exports device code needs a `links` key in its Cargo.toml",
        ));
    }
    let build = script.with_dependencies(build)?;
    let mut session = Session::new(&build, script.caller())?;
    let mut metadata = Vec::new();
    let mut sources = sources::list(&mut session)?;
    sources.retain(|source| !script.is_docs_rs() || source.cuda_source().is_none());
    for (index, source) in sources.iter().enumerate() {
        let file = script.file_to_export(index, source, &mut session)?;
        metadata.push(format!("ptx_input_{index}={}", spelt_in_full(&file)?));
        let targets: Vec<String> = source.only.iter().map(Target::to_string).collect();
        metadata.push(format!("ptx_targets_{index}={}", targets.join(",")));
    }
    for (index, folder) in build.cuda.includes.iter().enumerate() {
        metadata.push(format!("ptx_include_{index}={}", spelt_in_full(folder)?));
    }
    metadata.push(format!("ptx_inputs={}", sources.len()));
    metadata.iter().for_each(|pair| directive("metadata", pair));
    script.announce(&session.report.dependencies, &session.report.warnings);
    Ok(())
}

/// Cargo shows the one-line errors first, and the full ones with the script's output.
pub(super) fn fail(error: &Error) -> ! {
    for diagnostic in error.diagnostics() {
        if diagnostic.is_error() {
            directive("error", &printable(&diagnostic.to_string()));
        }
        let _ = writeln!(io::stderr(), "{}", diagnostic.render(Style::Plain));
    }
    std::process::exit(1)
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
        if build.given.is_empty() {
            return Ok(Built::new(Vec::new(), Vec::new(), Report::default()));
        }
        let mut build = build.clone();
        build.libdevice(false).install_toolchain(false).cache(None).linker.relocatable(true);
        let attempt = |with_cuda: bool| {
            let mut session = Session::new(&build, self.caller())?;
            let mut sources = sources::list(&mut session)?;
            sources.retain(|source| with_cuda || source.cuda_source().is_none());
            let kernels = pipeline::kernels_only(sources, &mut session)?;
            session.report.warnings.clear();
            Ok(Built::new(Vec::new(), kernels, session.report))
        };
        attempt(true).or_else(|_: Error| attempt(false))
    }

    /// The build with the exports of its dependencies as inputs. Two of those may export a third's
    /// files, which are then taken once.
    fn with_dependencies(&self, build: &Build) -> Result<Build, Error> {
        let (mut complete, mut seen) = (build.clone(), HashSet::new());
        // Cargo reruns this script whenever it has rerun a dependency's.
        let env = self.env.untracked();
        for links in std::mem::take(&mut complete.dependencies) {
            let prefix = format!("DEP_{}_PTX", links.to_uppercase().replace('-', "_"));
            if env.var(&format!("{prefix}_INPUTS")).is_none() {
                let message = format!("no dependency with `links = {links:?}` exports device code");
                let help = "it must be a direct entry of [dependencies], whose build script calls `Build::export`";
                return Err(Error::environment(
                    Diagnostic::error(&codes::BUILD_SETTING, message).with_help(help),
                ));
            }
            let numbered = |key: &'static str| {
                (0..).map_while({
                    let (env, prefix) = (&env, &prefix);
                    move |index| Some((index, env.path(&format!("{prefix}_{key}_{index}"))?))
                })
            };
            for (index, file) in numbered("INPUT").filter(|(_, file)| seen.insert(file.clone())) {
                match env.text(&format!("{prefix}_TARGETS_{index}")) {
                    Some(targets) => complete.input_for(&targets, file),
                    None => complete.input(file),
                };
            }
            complete.cuda.includes.extend(numbered("INCLUDE").map(|(_, folder)| folder));
        }
        Ok(complete)
    }

    /// Files are exported where they are, so that errors point into them. CUDA source is compiled
    /// here, where its options are known, for the lowest target that it is for.
    fn file_to_export(
        &self,
        index: usize,
        source: &Given,
        session: &mut Session<'_>,
    ) -> Result<PathBuf, Error> {
        let contents = match (source.cuda_source(), &source.origin) {
            (Some(file), _) => {
                let lowest = match source.only.iter().min() {
                    Some(&target) => target,
                    None => targets::lowest_asked_for(session)?.unwrap_or(OLDEST_IN_CUDA_13),
                };
                sources::compile(&[(file, lowest)], session)?.concat()
            }
            (None, Origin::Path(path)) => return Ok(path.clone()),
            (None, Origin::Bytes { bytes, .. }) => bytes.to_vec(),
            (None, Origin::Module { module, .. }) => module.to_string().into_bytes(),
        };
        let path = self.out_dir.join(format!("exported-{index}.ptx"));
        write_file(&path, contents)?;
        Ok(path)
    }

    fn announce(&self, dependencies: &[PathBuf], warnings: &[Diagnostic]) {
        let wants_ptxas = |it: &Diagnostic| {
            [&codes::TOOL_NOT_FOUND, &codes::NO_SUITABLE_PTXAS].contains(&it.code)
        };
        let awaited = if warnings.iter().any(wants_ptxas) {
            self.where_ptxas_may_appear()
        } else {
            Vec::new()
        };
        // What the script itself wrote is always newer than its start, and would rerun it for ever.
        let watched =
            dependencies.iter().chain(&awaited).filter(|path| !path.starts_with(&self.out_dir));
        for path in watched.filter(|path| !self.is_inside(path)) {
            // A name that a directive cannot hold is watched through the folder above it.
            let name = path.ancestors().find_map(spelt).filter(|name| !name.is_empty());
            directive("rerun-if-changed", name.unwrap_or("."));
        }
        self.env.names_read().iter().for_each(|name| directive("rerun-if-env-changed", name));
        for warning in warnings {
            directive("warning", &printable(&warning.to_string()));
            warning
                .help
                .iter()
                .for_each(|help| directive("warning", &format!("  {}", printable(help))));
        }
    }

    /// Cargo scans a watched folder to its depths, so one that holds `OUT_DIR` never stays unchanged.
    fn is_inside(&self, folder: &Path) -> bool {
        let resolved = || fs::canonicalize(folder).ok().zip(fs::canonicalize(&self.out_dir).ok());
        folder.is_dir() && resolved().is_some_and(|(folder, out_dir)| out_dir.starts_with(folder))
    }

    /// Not the folders on `PATH`, which may be huge, and which change for many other reasons.
    fn where_ptxas_may_appear(&self) -> Vec<PathBuf> {
        let roots = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"]
            .into_iter()
            .filter_map(|name| self.env.path(name));
        let folders = roots.map(|root| root.join("bin")).filter(|folder| folder.is_dir());
        folders.chain(self.folder_of_toolchains()).collect()
    }

    /// The folder that `ptx toolchain install` changes. Cargo reruns a script every time while a
    /// watched path is missing or newer than the script's start, so it is created, with an old date.
    fn folder_of_toolchains(&self) -> Option<PathBuf> {
        let folder = Toolchain::new(&self.env, &Runner::new(&self.env)).install_folder()?;
        if !folder.is_dir() {
            fs::create_dir_all(&folder).ok()?;
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30);
            let _ = fs::File::open(&folder).and_then(|folder| folder.set_modified(long_ago));
        }
        Some(folder)
    }
}

/// The path as a directive can hold it: Cargo reads lines of UTF-8, and trims them.
fn spelt(path: &Path) -> Option<&str> {
    path.to_str().filter(|name| !name.contains(char::is_control) && name.trim() == *name)
}

fn spelt_in_full(path: &Path) -> Result<String, Error> {
    let path = std::path::absolute(path).map_err(ToolError::io("read", path))?;
    let name = spelt(&path).map(str::to_owned);
    name.ok_or_else(|| {
        Error::setting(format!("Cargo cannot pass the name {path:?} to another crate"))
    })
}

fn directive(key: &str, value: &str) {
    // If Cargo has stopped reading, there is nobody to tell.
    let _ = writeln!(io::stdout(), "cargo::{key}={value}");
}
