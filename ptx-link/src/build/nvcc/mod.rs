//! Compiling `.cu` inputs to PTX, through the cache.

mod host_compiler;
mod key;
mod messages;
mod words;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::{Cache, Digest, Env, Hasher, Runner, ToolError};

use super::{codes, depfile};
use crate::Error;
use key::Key;
use messages::{diagnostics, refusal};
use words::{inert, inert_path, not_an_option, one_value, option_among, refuse_options_file};

/// Variables that give nvcc further options.
const OPTION_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// Others that change what nvcc or its preprocessor makes, for which a build script has to run again.
const OTHER_VARIABLES: [&str; 7] = [
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "CUDAFE_FLAGS",
    "INCLUDES",
    "NVVM_FLAGS",
    "SOURCE_DATE_EPOCH",
    "SYSTEM_INCLUDES",
];

const PTX_NAME: &str = "out.ptx";
const DEPFILE_NAME: &str = "out.d";

/// What a build passes to nvcc.
#[derive(Clone, Debug, Default)]
pub(super) struct CudaOptions {
    pub(super) includes: Vec<PathBuf>,
    pub(super) defines: Vec<String>,
    pub(super) options: Vec<String>,
}

impl CudaOptions {
    /// A warning for each option that nvcc takes only to hand it to a ptxas of its own, which never runs.
    pub(super) fn without_effect(&self) -> impl Iterator<Item = Diagnostic> {
        const FOR_PTXAS: [[&str; 2]; 2] =
            [["-maxrregcount", "--maxrregcount"], ["-Xptxas", "--ptxas-options"]];
        let found = self.options.iter().filter_map(|words| {
            FOR_PTXAS.into_iter().find_map(|spellings| option_among(words.as_ref(), spellings))
        });
        found.map(|name| {
            let message =
                format!("the nvcc option `{name}` has no effect, as nvcc only makes the PTX");
            Diagnostic::warning(&codes::BUILD_SETTING, message)
                .with_help("give it among the options for ptxas instead")
        })
    }
}

/// One `.cu` file as PTX for one target.
pub(super) struct Compiled {
    pub(super) ptx: Vec<u8>,
    /// The file itself and every header that it includes.
    pub(super) sources: Vec<PathBuf>,
    pub(super) warnings: Vec<Diagnostic>,
}

pub(super) struct Nvcc<'a> {
    program: PathBuf,
    arguments: Vec<OsString>,
    runner: &'a Runner,
    cache: Option<&'a Cache>,
}

impl<'a> Nvcc<'a> {
    pub(super) fn new(
        program: PathBuf,
        options: &CudaOptions,
        env: &Env,
        runner: &'a Runner,
        cache: Option<&'a Cache>,
    ) -> Result<Self, Error> {
        let mut arguments: Vec<OsString> = vec!["-rdc=true".into()];
        for folder in &options.includes {
            arguments.extend(["-I".into(), one_value(inert_path(folder)?)]);
        }
        for definition in &options.defines {
            arguments.extend(["-D".into(), one_value(inert(definition.as_ref())?)]);
        }
        arguments.extend(options.options.iter().map(OsString::from));

        OTHER_VARIABLES.iter().for_each(|name| drop(env.var(name)));
        let mut given = arguments.clone();
        given.extend(OPTION_VARIABLES.iter().filter_map(|name| env.var(name)));
        given.iter().try_for_each(|words| refuse_options_file(words))?;
        if let Some(compiler) = host_compiler::find(&given, env) {
            arguments.extend(["-ccbin".into(), compiler.into()]);
        }
        let mut help = Command::new(&program);
        help.arg("--help");
        // Without a seed, the names of `static` things may hold the process id.
        if runner.run(help).is_ok_and(|help| help.contains("--frandom-seed")) {
            arguments.push("--frandom-seed=1".into());
        }
        Ok(Self { program, arguments, runner, cache })
    }

    pub(super) fn compile(&self, file: &Path, target: Target) -> Result<Compiled, Error> {
        inert_path(&fs::canonicalize(file).map_err(ToolError::io("read", file))?)?;
        inert_path(file)?;
        let scratch = self.runner.scratch()?;
        let folder = Path::new(inert_path(scratch.as_ref())?);
        let job = Job { nvcc: self, file, target, folder };
        // If there is no key, compiling shows what is wrong.
        let place = self.cache.and_then(|cache| Some((cache, Key::of(&job)?)));
        let found = place.as_ref().and_then(|(cache, key)| look_up(cache, key.digest(), file));
        if let Some(compiled) = found {
            return Ok(compiled);
        }

        let ptx = folder.join(PTX_NAME);
        let log = self.runner.run(job.compilation()).map_err(|error| refusal(error, file, &ptx))?;
        let read = |path: &Path| fs::read(path).map_err(ToolError::io("read", path));
        let (ptx, dependencies) = (read(&ptx)?, read(&folder.join(DEPFILE_NAME))?);
        if let Some((cache, key)) = place.filter(|(_, key)| key.held_for(&job)) {
            cache.put(key.digest(), &[&ptx, &dependencies, log.as_bytes()]);
        }
        Ok(Compiled::new(ptx, &dependencies, &log, file))
    }
}

fn look_up(cache: &Cache, key: Digest, file: &Path) -> Option<Compiled> {
    let [ptx, dependencies, log] = cache.get(key)?.try_into().ok()?;
    let compiled = Compiled::new(ptx, &dependencies, str::from_utf8(&log).ok()?, file);
    // The list also has the headers that only host code includes, which the key does not cover.
    compiled.sources.iter().all(|path| path.exists()).then_some(compiled)
}

impl Compiled {
    fn new(ptx: Vec<u8>, dependencies: &[u8], log: &str, file: &Path) -> Self {
        let sources = depfile::read_from_nvcc(&String::from_utf8_lossy(dependencies));
        Self { ptx, sources, warnings: diagnostics(log, file) }
    }
}

/// One file for one target, and the scratch folder that takes nvcc's files.
struct Job<'a> {
    nvcc: &'a Nvcc<'a>,
    file: &'a Path,
    target: Target,
    folder: &'a Path,
}

impl Job<'_> {
    /// All of a command but what it is to make.
    fn command(&self) -> Command {
        let Self { nvcc, file, target, folder } = self;
        let mut command = Command::new(&nvcc.program);
        command.env("TMPDIR", folder).env("TMP", folder).args(&nvcc.arguments);
        command.arg(format!("-arch=compute_{}{}", target.number(), target.suffix()));
        // The names of `static` things hold a hash of this path, which must not depend on the folder.
        let name = Hasher::new("file")
            .field(file.file_name().unwrap_or_default().as_encoded_bytes())
            .finish();
        command.arg(format!("-Xcicc=--orig_src_path_name={name}"));
        command.args(["-x", "cu"]).arg(not_an_option(file));
        command
    }

    /// It leaves the PTX, the depfile and the preprocessed source in the folder.
    fn compilation(&self) -> Command {
        let mut command = self.command();
        command.args(["-ptx", "--keep", "--keep-dir"]).arg(self.folder);
        command.args(["-MD", "-MF"]).arg(self.folder.join(DEPFILE_NAME));
        command.arg("-o").arg(self.folder.join(PTX_NAME));
        command
    }
}
