//! Compiling `.cu` inputs to PTX, through the cache.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::SystemTime;

use fatbin_writer::internal::{Cache, Digest, Env, Hasher, Message, Runner, ToolError};
use ptx_parser::{Diagnostic, Severity, Source, Target};

use super::source_lines::{self, SourceFiles};
use super::{codes, depfile};
use crate::Error;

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
        options: &CudaOptions,
        env: &'a Env,
        runner: &'a Runner,
        cache: Option<&'a Cache>,
    ) -> Result<Self, Error> {
        let mut arguments: Vec<OsString> = vec!["-ptx".into(), "-rdc=true".into()];
        let mut settings = Hasher::new("nvcc");
        settings.file_stamp(&program).map_err(ToolError::io("read", &program))?;
        for folder in &options.includes {
            arguments.extend(["-I".into(), one_value(inert_path(folder)?)]);
        }
        for definition in &options.defines {
            arguments.extend(["-D".into(), one_value(inert(definition.as_ref())?)]);
        }
        arguments.extend(options.options.iter().map(OsString::from));

        let folder = std::env::current_dir().map_err(ToolError::io("read", Path::new(".")))?;
        let variables = VARIABLES.map(|name| env.var(name).unwrap_or_default());
        for word in arguments.iter().chain(&variables).chain([&folder.into_os_string()]) {
            settings.field(word.as_encoded_bytes());
        }
        let (settings, probed_arguments) = (settings.finish(), OnceLock::new());
        Ok(Self { program, arguments, settings, probed_arguments, env, runner, cache })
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
        if let Some((cache, contents)) = self.cache.zip(contents_of(&sources))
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
        (contents_of(&sources)?.as_bytes() == contents).then_some(Compiled {
            ptx,
            sources,
            warnings,
        })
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

/// nvcc hands its arguments to a shell inside double quotes, and escapes none of this.
fn inert(word: &OsStr) -> Result<&OsStr, Error> {
    let text = word.to_string_lossy();
    let escapes_a_quote = cfg!(unix) && (text.contains("\\\"") || text.ends_with('\\'));
    if text.contains(['$', '`']) || escapes_a_quote { Err(shell_syntax(word)) } else { Ok(word) }
}

/// In a file's name, nvcc does not always escape a double quote either.
fn inert_path(path: &Path) -> Result<&OsStr, Error> {
    let word = path.as_os_str();
    if word.as_encoded_bytes().contains(&b'"') { Err(shell_syntax(word)) } else { inert(word) }
}

fn shell_syntax(word: &OsStr) -> Error {
    Error::setting(format!(
        "{word:?} cannot be given to nvcc, which would let a shell interpret it"
    ))
}

/// nvcc splits the values of `-I` and `-D` at commas.
fn one_value(word: &OsStr) -> OsString {
    word.to_str().map_or_else(|| word.to_owned(), |text| text.replace(',', "\\,").into())
}

fn not_an_option(file: &Path) -> PathBuf {
    if file.to_string_lossy().starts_with('-') {
        Path::new(".").join(file)
    } else {
        file.to_owned()
    }
}

fn contents_of(files: &[PathBuf]) -> Option<String> {
    let mut hasher = Hasher::new("sources");
    for file in files {
        hasher.field(fs::read(file).ok()?);
    }
    (!files.is_empty()).then(|| hasher.finish().to_string())
}

fn refusal(error: ToolError, file: &Path, ptx: &Path) -> Error {
    if let ToolError::Failed { log, .. } = &error {
        let mut found = diagnostics(log, file);
        found.extend(ptxas_errors(log, file, ptx));
        if found.iter().any(|diagnostic| diagnostic.is_error() && diagnostic.primary.is_some()) {
            return Error::Input(found.into());
        }
    }
    Error::environment(super::tool_errors::describe(&error).in_file(file.display().to_string()))
}

/// nvcc has ptxas check the PTX, which is where faulty inline assembly shows.
fn ptxas_errors(log: &str, file: &Path, ptx: &Path) -> Vec<Diagnostic> {
    let Ok(text) = fs::read(ptx) else { return Vec::new() };
    let source = Source::from_bytes(source_lines::generated_name(file), &text);
    let errors = Message::parse_log(log).into_iter().filter(|it| it.severity == Severity::Error);
    let located = errors.filter_map(|message| {
        let place = source_lines::line_of(&source, message.line? as usize);
        Some(Diagnostic::error(&codes::PTXAS, message.text).at(place, ""))
    });
    located.take(ptx_parser::limits::DIAGNOSTICS).collect()
}

fn diagnostics(log: &str, file: &Path) -> Vec<Diagnostic> {
    let mut files = SourceFiles::default();
    let messages = log.lines().filter_map(parse_message).take(ptx_parser::limits::DIAGNOSTICS);
    let diagnostics = messages.map(|(position, severity, text)| {
        let place = position.and_then(|(name, line)| files.line(name, line));
        Diagnostic::new(severity, &codes::NVCC, text)
            .in_file(file.display().to_string())
            .at(place, "")
    });
    diagnostics.collect()
}

type Position<'a> = Option<(&'a str, usize)>;

/// Reads nvcc's `k.cu(6): warning #177-D: TEXT` and `nvcc warning : TEXT`, and the preprocessor's
/// `k.cu:1:10: fatal error: TEXT`.
fn parse_message(line: &str) -> Option<(Position<'_>, Severity, &str)> {
    if let Some(text) = line.strip_prefix("nvcc warning : ") {
        return Some((None, Severity::Warning, text));
    }
    let (place, rest) = line.split_once(": ").filter(|_| !line.starts_with(' '))?;
    let (kind, text) = rest.split_once(": ")?;
    let severity = match kind.split(" #").next()? {
        "error" | "fatal error" | "catastrophic error" => Severity::Error,
        "warning" => Severity::Warning,
        _ => return None,
    };
    let (name, number) = match place.strip_suffix(')') {
        Some(place) => place.rsplit_once('(')?,
        None => place.rsplit_once(':')?.0.rsplit_once(':')?,
    };
    Some((Some((name, number.parse().ok()?)), severity, text))
}
