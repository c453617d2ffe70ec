//! Compiling `.cu` inputs to PTX, through the cache.

mod host_compiler;
mod key;
mod words;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Cache, Digest, Env, Hasher, Runner, ToolError};
use ptx_parser::Target;

use key::Key;
use words::{inert, inert_path, not_an_option, one_value, refuse_options_file};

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
pub struct CudaOptions {
    /// The folders in which to look for headers.
    pub includes: Vec<PathBuf>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Further arguments, one word each.
    pub options: Vec<String>,
}

/// One `.cu` file as PTX for one target.
#[derive(Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// Relocatable PTX.
    pub ptx: Vec<u8>,
    /// The file itself and every header that it includes.
    pub sources: Vec<PathBuf>,
    /// What nvcc printed.
    pub log: String,
    /// The options with which nvcc would have it assembled, as it records them in an object.
    pub ptxas_options: String,
}

/// Why a `.cu` file gave no PTX.
#[derive(Debug)]
#[non_exhaustive]
pub struct NvccError {
    /// The cause. If nvcc refused the source, it is [`ToolError::Failed`] with its messages.
    pub error: ToolError,
    /// The PTX, if nvcc got as far as having ptxas check it.
    pub ptx: Option<Vec<u8>>,
}

impl From<ToolError> for NvccError {
    fn from(error: ToolError) -> Self {
        Self { error, ptx: None }
    }
}

/// Compiles CUDA source to PTX.
#[derive(Debug)]
pub struct Nvcc<'a> {
    program: PathBuf,
    arguments: Vec<OsString>,
    runner: &'a Runner,
    cache: Option<&'a Cache>,
}

impl<'a> Nvcc<'a> {
    /// Fails for options that nvcc would not take for what they are.
    pub fn new(
        program: PathBuf,
        options: &CudaOptions,
        env: &Env,
        runner: &'a Runner,
        cache: Option<&'a Cache>,
    ) -> Result<Self, ToolError> {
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

    /// Compiles the device code of `file` for a virtual target, unless the cache has it.
    pub fn compile(&self, file: &Path, target: Target) -> Result<Compiled, NvccError> {
        inert_path(&fs::canonicalize(file).map_err(ToolError::io("read", file))?)?;
        inert_path(file)?;
        let scratch = self.runner.scratch()?;
        let folder = Path::new(inert_path(scratch.as_ref())?);
        let invocation = Invocation { nvcc: self, file, target, folder };
        // If there is no key, compiling shows what is wrong.
        let place = self.cache.and_then(|cache| Some((cache, Key::of(&invocation)?)));
        let found = place.as_ref().and_then(|(cache, key)| look_up(cache, key.digest()));
        if let Some(compiled) = found {
            return Ok(compiled);
        }

        let ptx = folder.join(PTX_NAME);
        let log = self
            .runner
            .run(invocation.compilation())
            .map_err(|error| NvccError { error, ptx: fs::read(&ptx).ok() })?;
        let read = |path: &Path| fs::read(path).map_err(ToolError::io("read", path));
        let (ptx, dependencies) = (read(&ptx)?, read(&folder.join(DEPFILE_NAME))?);
        let options = invocation.ptxas_options()?;
        if let Some((cache, key)) = place.filter(|(_, key)| key.held_for(&invocation)) {
            cache.put(key.digest(), &[&ptx, &dependencies, log.as_bytes(), options.as_bytes()]);
        }
        Ok(Compiled::new(ptx, &dependencies, log, options))
    }
}

fn look_up(cache: &Cache, key: Digest) -> Option<Compiled> {
    let [ptx, dependencies, log, options] = cache.get(key)?.try_into().ok()?;
    let compiled = Compiled::new(
        ptx,
        &dependencies,
        String::from_utf8(log).ok()?,
        String::from_utf8(options).ok()?,
    );
    // The list also has the headers that only host code includes, which the key does not cover.
    compiled.sources.iter().all(|path| path.exists()).then_some(compiled)
}

impl Compiled {
    fn new(ptx: Vec<u8>, dependencies: &[u8], log: String, ptxas_options: String) -> Self {
        Self {
            ptx,
            sources: prerequisites(&String::from_utf8_lossy(dependencies)),
            log,
            ptxas_options,
        }
    }
}

/// One file for one target, and the scratch folder that takes nvcc's files.
struct Invocation<'a> {
    nvcc: &'a Nvcc<'a>,
    file: &'a Path,
    target: Target,
    folder: &'a Path,
}

impl Invocation<'_> {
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

    /// What `nvcc -dc` would record for ptxas, from flags and variables alike.
    fn ptxas_options(&self) -> Result<String, ToolError> {
        let mut rehearsal = self.command();
        rehearsal.args(["-fatbin", "-dryrun", "-o"]).arg(self.folder.join("out.fatbin"));
        let plan = self.nvcc.runner.run(rehearsal)?;
        let commands = plan.lines().filter_map(|line| shlex::split(line.strip_prefix("#$ ")?));
        let mut words =
            commands.filter(|words| words.first().is_some_and(|it| it == "fatbinary")).flatten();
        Ok(words
            .find_map(|word| Some(word.strip_prefix("--cmdline=")?.to_owned()))
            .unwrap_or_default())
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

/// The prerequisites in what `nvcc -MD` writes: one to a line, with only spaces escaped.
fn prerequisites(text: &str) -> Vec<PathBuf> {
    let prerequisites = text.split_once(" : ").map_or("", |(_, rest)| rest);
    let names = prerequisites.lines().map(|line| line.trim_start().trim_end_matches(" \\"));
    names.filter(|name| !name.is_empty()).map(|name| name.replace("\\ ", " ").into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nvcc_escapes_only_spaces() {
        let read = prerequisites("/a b/k.ptx : k.cu \\\n    /usr/x.h \\\n    h#$\\ x.h\n");
        assert_eq!(read, ["k.cu", "/usr/x.h", "h#$ x.h"].map(PathBuf::from));
    }
}
