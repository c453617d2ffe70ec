//! Device code that one crate offers to another, through the metadata of its `links` key.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use fatbin_writer::{Compression, FatbinWriter, Image};
use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::{Compiled, ToolError, write_file};

use super::Script;
use super::directives::{directive, spelt};
use crate::build::session::Session;
use crate::build::sources::{self, Listed, Origin};
use crate::build::{codes, cuda, targets};
use crate::input::PtxasOptions;
use crate::{Build, Error};

/// The metadata keys are `ptx_input_N`, `ptx_targets_N` and `ptx_include_N`, counted from 0.
pub(crate) fn export(build: &Build) -> Result<(), Error> {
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
        metadata.push((format!("ptx_input_{index}"), spelt_in_full(&file)?));
        let targets: Vec<String> = source.only.iter().map(Target::to_string).collect();
        metadata.push((format!("ptx_targets_{index}"), targets.join(",")));
    }
    for (index, folder) in build.cuda.includes.iter().enumerate() {
        metadata.push((format!("ptx_include_{index}"), spelt_in_full(folder)?));
    }
    metadata.push(("ptx_inputs".to_owned(), sources.len().to_string()));
    metadata.iter().for_each(|(key, value)| directive(key, value));
    script.announce(&session.report.dependencies, &session.report.warnings);
    Ok(())
}

impl Script {
    /// The build with the exports of its dependencies as inputs. Two of those may export a third's
    /// files, which are then taken once.
    pub(super) fn with_dependencies(&self, build: &Build) -> Result<Build, Error> {
        let (mut complete, mut seen) = (self.with_relative_paths(build), HashSet::new());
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
        source: &Listed,
        session: &mut Session<'_>,
    ) -> Result<PathBuf, Error> {
        let contents = match (source.cuda_source(), &source.origin) {
            (Some(file), _) => {
                let lowest = match source.only.iter().min() {
                    Some(&target) => target,
                    None => {
                        targets::lowest_asked_for(session)?.unwrap_or(Target::OLDEST_IN_CUDA_13)
                    }
                };
                let compiled = cuda::compile(&[(file, lowest)], session)?.remove(0);
                // A fatbin has room for the options that go with the PTX.
                if !PtxasOptions::recorded(&compiled.ptxas_options).effect().is_empty() {
                    return self.write_export(
                        &format!("exported-{index}.fatbin"),
                        &with_options(&compiled).map_err(Diagnostic::from)?,
                    );
                }
                compiled.ptx
            }
            (None, Origin::Path(path)) => return Ok(path.clone()),
            (None, Origin::Bytes { bytes, .. }) => bytes.to_vec(),
            (None, Origin::Module { module, .. }) => module.to_string().into_bytes(),
        };
        self.write_export(&format!("exported-{index}.ptx"), &contents)
    }

    fn write_export(&self, name: &str, contents: &[u8]) -> Result<PathBuf, Error> {
        let path = self.out_dir.join(name);
        write_file(&path, contents)?;
        Ok(path)
    }
}

fn with_options(compiled: &Compiled) -> Result<Vec<u8>, fatbin_writer::Error> {
    let mut writer = FatbinWriter::new(Compression::None);
    writer.add(Image::ptx_unchecked(&compiled.ptx)?.with_ptxas_options(&compiled.ptxas_options))?;
    writer.finish()
}

pub(super) fn spelt_in_full(path: &Path) -> Result<String, Error> {
    let path = std::path::absolute(path).map_err(ToolError::io("read", path))?;
    let name = spelt(&path).map(str::to_owned);
    name.ok_or_else(|| {
        Error::setting(format!("Cargo cannot pass the name {path:?} to another crate"))
    })
}
