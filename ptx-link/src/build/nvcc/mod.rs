//! Compiling `.cu` inputs to PTX, through the cache.

mod headers;
mod messages;
mod words;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::SystemTime;

use fatbin_writer::internal::{Cache, Digest, Env, Hasher, Runner, ToolError};
use ptx_parser::{Diagnostic, Target};

use super::depfile;
use crate::Error;
use messages::{diagnostics, refusal};
use words::{inert, inert_path, not_an_option, one_value, refuse_options_file};

/// Variables that change what nvcc or its preprocessor makes.
const VARIABLES: [&str; 8] = [
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "CUDAHOSTCXX",
    "CXX",
    "HOST_CXX",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
];

/// What a build passes to nvcc.
#[derive(Clone, Debug, Default)]
pub(super) struct CudaOptions {
    pub(super) includes: Vec<PathBuf>,
    pub(super) defines: Vec<String>,
    pub(super) options: Vec<String>,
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
    includes: &'a [PathBuf],
    /// All that decides a result, other than the file and the target.
    settings: Digest,
    /// Arguments that take a program's start to work out, so are left until nvcc must run.
    probed_arguments: OnceLock<Vec<OsString>>,
    env: &'a Env,
    runner: &'a Runner,
    cache: Option<&'a Cache>,
}

impl<'a> Nvcc<'a> {
    pub(super) fn new(
        program: PathBuf,
        options: &'a CudaOptions,
        env: &'a Env,
        runner: &'a Runner,
        cache: Option<&'a Cache>,
    ) -> Result<Self, Error> {
        let mut arguments: Vec<OsString> = vec!["-ptx".into(), "-rdc=true".into()];
        let mut settings = Hasher::new("nvcc");
        settings.file_stamp(&program).map_err(ToolError::io("read", &program))?;
        if let Some(compiler) = cicc_of(&program) {
            settings.file_stamp(&compiler).map_err(ToolError::io("read", &compiler))?;
        }
        for folder in &options.includes {
            arguments.extend(["-I".into(), one_value(inert_path(folder)?)]);
        }
        for definition in &options.defines {
            arguments.extend(["-D".into(), one_value(inert(definition.as_ref())?)]);
        }
        arguments.extend(options.options.iter().map(OsString::from));

        let folder = std::env::current_dir().map_err(ToolError::io("read", Path::new(".")))?;
        let variables = VARIABLES.map(|name| env.var(name).unwrap_or_default());
        arguments.iter().chain(&variables).try_for_each(|words| refuse_options_file(words))?;
        for word in arguments.iter().chain(&variables).chain([&folder.into_os_string()]) {
            settings.field(word.as_encoded_bytes());
        }
        let (settings, probed_arguments) = (settings.finish(), OnceLock::new());
        let includes = &options.includes;
        Ok(Self { program, arguments, includes, settings, probed_arguments, env, runner, cache })
    }

    pub(super) fn compile(&self, file: &Path, target: Target) -> Result<Compiled, Error> {
        let mut key = Hasher::new("PTX from nvcc");
        key.digest(self.settings)
            .field(file.as_os_str().as_encoded_bytes())
            .field(target.to_string());
        let key = key.finish();
        if let Some(compiled) = self.look_up(key, file) {
            return Ok(compiled);
        }
        let started = SystemTime::now();
        let (ptx, dependencies, log) = self.run(file, target)?;
        let sources = depfile::read_from_nvcc(&dependencies);
        // A file that was edited while nvcc ran may not be what nvcc read.
        let settled = |path: &PathBuf| {
            path.metadata().and_then(|it| it.modified()).is_ok_and(|at| at < started)
        };
        if let Some((cache, contents)) = self.cache.zip(self.state_of(&sources, file))
            && sources.iter().all(settled)
        {
            cache.put(key, &[&ptx, dependencies.as_bytes(), log.as_bytes(), contents.as_bytes()]);
        }
        Ok(Compiled { ptx, sources, warnings: diagnostics(&log, file) })
    }

    /// Which headers a file includes is known only after compiling it, so they are checked, not keyed on.
    fn look_up(&self, key: Digest, file: &Path) -> Option<Compiled> {
        let [ptx, dependencies, log, contents] = self.cache?.get(key)?.try_into().ok()?;
        let sources = depfile::read_from_nvcc(str::from_utf8(&dependencies).ok()?);
        let warnings = diagnostics(str::from_utf8(&log).ok()?, file);
        (self.state_of(&sources, file)?.as_bytes() == contents).then_some(Compiled {
            ptx,
            sources,
            warnings,
        })
    }

    fn state_of(&self, sources: &[PathBuf], file: &Path) -> Option<String> {
        headers::state(sources, self.includes.iter().map(PathBuf::as_path).chain(file.parent()))
    }

    /// Returns the PTX, the depfile and the log.
    fn run(&self, file: &Path, target: Target) -> Result<(Vec<u8>, String, String), Error> {
        let scratch = self.runner.scratch()?;
        let folder = Path::new(inert_path(scratch.as_ref())?);
        let (ptx, dependencies) = (folder.join("out.ptx"), folder.join("out.d"));
        inert_path(&fs::canonicalize(file).map_err(ToolError::io("read", file))?)?;

        let mut command = Command::new(&self.program);
        command.env("TMPDIR", folder).env("TMP", folder).args(&self.arguments);
        command.arg(format!("-arch=compute_{}{}", target.number(), target.suffix()));
        command.args(self.probed_arguments.get_or_init(|| self.probe_arguments()));
        // The names of `static` things hold a hash of this path, which must not depend on the folder.
        let name = Hasher::new("file")
            .field(file.file_name().unwrap_or_default().as_encoded_bytes())
            .finish();
        command.arg(format!("-Xcicc=--orig_src_path_name={name}"));
        command.args(["-MD", "-MF"]).arg(&dependencies);
        command.arg("-o").arg(&ptx).args(["-x", "cu"]).arg(inert_path(&not_an_option(file))?);
        let log = self.runner.run(command).map_err(|error| refusal(error, file, &ptx))?;

        let read = |path: &Path| fs::read(path).map_err(ToolError::io("read", path));
        Ok((read(&ptx)?, String::from_utf8_lossy(&read(&dependencies)?).into_owned(), log))
    }

    fn probe_arguments(&self) -> Vec<OsString> {
        let mut help = Command::new(&self.program);
        help.arg("--help");
        // Without a seed, the names of `static` things may hold the process id.
        let takes_seed = self.runner.run(help).is_ok_and(|help| help.contains("--frandom-seed"));
        let seed = takes_seed.then(|| "--frandom-seed=1".into());
        let compiler =
            host_compiler(&self.arguments, self.env).map(|path| ["-ccbin".into(), path.into()]);
        seed.into_iter().chain(compiler.into_iter().flatten()).collect()
    }
}

/// nvcc only drives this program, which pip and conda update as a package of its own.
fn cicc_of(nvcc: &Path) -> Option<PathBuf> {
    let name = format!("../nvvm/bin/cicc{}", std::env::consts::EXE_SUFFIX);
    Some(fs::canonicalize(nvcc).ok()?.parent()?.join(name)).filter(|path| path.is_file())
}

/// The compiler that cc finds, unless the user chose one for nvcc. Only its preprocessor runs, on
/// this machine, so it is the host's even when Cargo cross-compiles.
fn host_compiler(arguments: &[OsString], env: &Env) -> Option<PathBuf> {
    let chooses = |word: &OsString| {
        let word = word.to_string_lossy();
        word.starts_with("-ccbin") || word.starts_with("--compiler-bindir")
    };
    if arguments.iter().any(chooses) || env.var("NVCC_CCBIN").is_some() {
        return None;
    }
    if let Some(compiler) = env.path("CUDAHOSTCXX") {
        return Some(compiler);
    }
    let system = if cfg!(windows) { "pc-windows-msvc" } else { "unknown-linux-gnu" };
    let host = env.untracked().text("HOST").filter(|host| host.ends_with(system));
    let host = host.unwrap_or_else(|| format!("{}-{system}", std::env::consts::ARCH));
    let mut build = cc::Build::new();
    build.cpp(true).host(&host).target(&host).opt_level(0).debug(false);
    build.cargo_metadata(false).cargo_warnings(false).emit_rerun_if_env_changed(false);
    Some(build.try_get_compiler().ok()?.path().to_owned())
}
