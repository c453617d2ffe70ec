//! Compiling `.cu` inputs to PTX or to objects, through the cache.

mod definitions;
mod host_compiler;
mod key;
mod library;
mod line_markers;
mod plan;
mod words;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Cache, Env, Expanded, Hasher, Runner, ToolError, split_words};
use ptx_parser::Target;

pub use definitions::Definition;
use key::Recipe;
pub use library::HostLink;
use plan::Plan;
use words::{inert, inert_path, not_an_option, one_value, option_among};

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

/// How the name of the preprocessed device code ends, among the files that nvcc keeps.
const KEPT_SOURCE: &str = ".cpp1.ii";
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
    /// The PTX.
    pub ptx: Vec<u8>,
    /// The file itself, every header that it includes, and the files that options name.
    pub sources: Vec<PathBuf>,
    /// What nvcc printed.
    pub log: String,
    /// The options with which nvcc would have it assembled, as it records them in an object.
    pub ptxas_options: String,
    /// What it defines for other files, host code included.
    pub definitions: Vec<Definition>,
}

/// One `.cu` file with its host code.
#[derive(Debug)]
#[non_exhaustive]
pub struct CompiledObject {
    /// The object file.
    pub object: Vec<u8>,
    /// The file itself, every header that it includes, and the files that options name.
    pub sources: Vec<PathBuf>,
    /// What nvcc printed.
    pub log: String,
}

/// One entry for the fatbin of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gencode {
    /// The virtual target that the source is compiled for.
    pub source: Target,
    /// The target of the cubin, or `None` for the PTX itself.
    pub cubin: Option<Target>,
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

/// Compiles CUDA source.
#[derive(Clone, Debug)]
pub struct Nvcc<'a> {
    program: PathBuf,
    arguments: Vec<OsString>,
    /// The options that variables add, and those in options files.
    indirect: Expanded,
    help: String,
    is_relocatable: bool,
    runner: &'a Runner,
    cache: Option<&'a Cache>,
}

impl<'a> Nvcc<'a> {
    /// An nvcc for device code. Fails for options that nvcc would not take for what they are.
    pub fn new(
        program: PathBuf,
        options: &CudaOptions,
        env: &Env,
        runner: &'a Runner,
        cache: Option<&'a Cache>,
    ) -> Result<Self, ToolError> {
        Ok(Self::bare(program, options, env, runner, cache)?.with_host_compiler(env, false))
    }

    /// Like [`new`](Self::new), with the host compiler for the machine that Cargo builds for.
    pub fn for_host_code(
        program: PathBuf,
        options: &CudaOptions,
        env: &Env,
        runner: &'a Runner,
        cache: Option<&'a Cache>,
    ) -> Result<Self, ToolError> {
        let mut nvcc = Self::bare(program, options, env, runner, cache)?;
        // Rust's programs are position-independent.
        nvcc.arguments.push("-Xcompiler=-fPIC".into());
        Ok(nvcc.with_host_compiler(env, true))
    }

    fn bare(
        program: PathBuf,
        options: &CudaOptions,
        env: &Env,
        runner: &'a Runner,
        cache: Option<&'a Cache>,
    ) -> Result<Self, ToolError> {
        let mut arguments: Vec<OsString> = Vec::new();
        for folder in &options.includes {
            arguments.extend(["-I".into(), one_value(inert_path(folder)?)]);
        }
        for definition in &options.defines {
            arguments.extend(["-D".into(), one_value(inert(definition.as_ref())?)]);
        }
        OTHER_VARIABLES.iter().for_each(|name| drop(env.var(name)));
        let variables = OPTION_VARIABLES.iter().filter_map(|it| env.var(it));
        let words = variables.filter_map(|it| split_words(it.as_encoded_bytes())).flatten();
        let indirect = expanded(words.collect());
        let mut help = Command::new(&program);
        help.arg("--help");
        let help = runner.run(help).unwrap_or_default();
        let nvcc = Self { program, arguments, indirect, help, is_relocatable: true, runner, cache };
        Ok(nvcc.with_options(&options.options))
    }

    fn with_host_compiler(mut self, env: &Env, compiles_host_code: bool) -> Self {
        let given = [&self.arguments[..], &self.indirect.words].concat();
        if let Some(compiler) = host_compiler::find(&given, env, compiles_host_code) {
            self.arguments.extend(["-ccbin".into(), compiler.into()]);
        }
        self
    }

    /// Adds arguments, one word each.
    #[must_use]
    pub fn with_options(mut self, options: &[impl AsRef<str>]) -> Self {
        let options = Vec::from_iter(options.iter().map(|it| OsString::from(it.as_ref())));
        let Expanded { words, files } = expanded(options.clone());
        self.arguments.extend(options);
        self.indirect.words.extend(words);
        self.indirect.files.extend(files);
        self
    }

    /// Sets whether the code is to be linked with that of other files, unless the options say. At first it is.
    #[must_use]
    pub fn relocatable(self, is_relocatable: bool) -> Self {
        Self { is_relocatable, ..self }
    }

    /// Compiles the device code of `file` for a virtual target, unless the cache has it.
    pub fn compile(&self, file: &Path, target: Target) -> Result<Compiled, NvccError> {
        let Output { code, sources, log, ptxas_options, definitions } =
            self.run(file, Product::Ptx(target))?;
        Ok(Compiled { ptx: code, sources, log, ptxas_options, definitions })
    }

    /// Compiles all of `file`, unless the cache has it. `identity` tells it from every other file of a program.
    pub fn compile_object(
        &self,
        file: &Path,
        identity: &str,
        codes: &[Gencode],
    ) -> Result<CompiledObject, NvccError> {
        let Output { code, sources, log, .. } =
            self.run(file, Product::Object { identity, codes })?;
        Ok(CompiledObject { object: code, sources, log })
    }

    fn run(&self, file: &Path, product: Product<'_>) -> Result<Output, NvccError> {
        inert_path(&fs::canonicalize(file).map_err(ToolError::io("read", file))?)?;
        inert_path(file)?;
        let scratch = self.runner.scratch()?;
        let folder = Path::new(inert_path(scratch.as_ref())?);
        let invocation = Invocation { nvcc: self, file, product, folder };
        // If there is no plan or no key, compiling shows what is wrong.
        let plan = invocation.plan().ok();
        let named = plan.iter().flat_map(|plan| invocation.files_named_in(plan));
        let named = Vec::from_iter(self.indirect.files.iter().cloned().chain(named));
        let place =
            self.cache.and_then(|cache| Some((cache, Recipe::of(&invocation, plan.as_ref()?)?)));
        let seen = place.as_ref().filter(|(cache, recipe)| cache.get(recipe.digest()).is_some());
        let source = seen.and_then(|(_, recipe)| recipe.preprocess());
        let found = seen
            .zip(source.as_ref())
            .and_then(|((cache, recipe), source)| cache.get(recipe.key(source))?.try_into().ok());
        if let Some(parts) = found {
            return Ok(Output::new(parts, named));
        }

        let is_ptx = matches!(product, Product::Ptx(_));
        let mut compilation = invocation.compilation();
        self.runner.tune_heap(&mut compilation, false);
        let log = self.runner.run(compilation).map_err(|error| NvccError {
            error,
            ptx: fs::read(invocation.output()).ok().filter(|_| is_ptx),
        })?;
        let read = |path: &Path| fs::read(path).map_err(ToolError::io("read", path));
        let code = read(&invocation.output())?;
        let (dependencies, options, definitions) = if is_ptx {
            let text =
                invocation.kept_source().map(|file| read(&file)).transpose()?.unwrap_or_default();
            let text = String::from_utf8_lossy(&text);
            let definitions =
                String::from_iter(Definition::all_in(&text).iter().map(Definition::encode));
            (as_depfile(line_markers::files(&text)), invocation.ptxas_options()?, definitions)
        } else {
            (read(&folder.join(DEPFILE_NAME))?, String::new(), String::new())
        };
        let key = place.and_then(|(cache, recipe)| {
            Some((cache, recipe.digest(), recipe.key_after(source, &log)?))
        });
        let parts = [code, dependencies, log.into(), options.into(), definitions.into()];
        if let Some((cache, recipe, key)) = key {
            cache.put(key, &parts.each_ref().map(Vec::as_slice));
            cache.put(recipe, &[]);
        }
        Ok(Output::new(parts, named))
    }

    /// A command with the build's options, whose temporary files go to `folder`.
    fn command(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.env("TMPDIR", folder).env("TMP", folder).args(&self.arguments);
        command
    }

    fn is_given(&self, spellings: [&'static str; 2]) -> bool {
        let mut given = self.arguments.iter().chain(&self.indirect.words);
        given.any(|words| option_among(words, spellings).is_some())
    }
}

/// What one run of nvcc gives.
struct Output {
    code: Vec<u8>,
    sources: Vec<PathBuf>,
    log: String,
    ptxas_options: String,
    definitions: Vec<Definition>,
}

impl Output {
    /// From the parts that the cache keeps, and the files that options name.
    fn new([code, texts @ ..]: [Vec<u8>; 5], named: Vec<PathBuf>) -> Self {
        let [dependencies, log, ptxas_options, definitions] =
            texts.map(|text| String::from_utf8_lossy(&text).into_owned());
        let definitions = definitions.lines().filter_map(Definition::decode).collect();
        let sources = [prerequisites(&dependencies), named].concat();
        Self { code, sources, log, ptxas_options, definitions }
    }
}

#[derive(Clone, Copy)]
enum Product<'a> {
    Ptx(Target),
    Object { identity: &'a str, codes: &'a [Gencode] },
}

/// One file, what to make of it, and the scratch folder that takes nvcc's files.
struct Invocation<'a> {
    nvcc: &'a Nvcc<'a>,
    file: &'a Path,
    product: Product<'a>,
    folder: &'a Path,
}

impl Invocation<'_> {
    /// All of a command but where it is to stop.
    fn command(&self) -> Command {
        let Self { nvcc, file, product, folder } = self;
        let mut command = nvcc.command(folder);
        if nvcc.is_relocatable && !nvcc.is_given(["-rdc", "--relocatable-device-code"]) {
            command.arg("-rdc=true");
        }
        // Without a seed, the names of `static` things may hold the process id.
        if nvcc.help.contains("--frandom-seed") {
            command.arg("--frandom-seed=1");
        }
        // They also hold a hash of the file's path, which must not depend on the folder.
        let path_option = |tool: &str, name: &[u8]| {
            format!("-X{tool}=--orig_src_path_name={}", Hasher::new("file").field(name).finish())
        };
        let compute = |target: Target| format!("compute_{}{}", target.number(), target.suffix());
        match *product {
            Product::Ptx(target) => {
                command.arg(format!("-arch={}", compute(target)));
                command.arg(path_option(
                    "cicc",
                    file.file_name().unwrap_or_default().as_encoded_bytes(),
                ));
            }
            Product::Object { identity, codes } => {
                for &Gencode { source, cubin } in codes {
                    let code = cubin.map_or(compute(source), |target| target.to_string());
                    command.arg(format!("-gencode=arch={},code={code}", compute(source)));
                }
                command.args(["cicc", "cudafe"].map(|tool| path_option(tool, identity.as_bytes())));
                // That is LZ4, which every driver reads, and unoptimised code far sooner than zstd.
                let mode = ["-compress-mode", "--compress-mode"];
                if nvcc.help.contains(mode[1]) && !nvcc.is_given(mode) {
                    command.arg("--compress-mode=speed");
                }
            }
        }
        command.args(["-x", "cu"]).arg(not_an_option(file));
        command
    }

    /// It leaves the output and the preprocessed source in the folder, and an object's depfile.
    fn compilation(&self) -> Command {
        let mut command = self.command();
        command.arg(if let Product::Ptx(_) = self.product { "-ptx" } else { "-c" });
        command.args(["--keep", "--keep-dir"]).arg(self.folder);
        // This has the host's text preprocessed too, which source for `nvcc -ptx` need not allow.
        if let Product::Object { .. } = self.product {
            command.args(["-MD", "-MF"]).arg(self.folder.join(DEPFILE_NAME));
        }
        command.arg("-o").arg(self.output());
        command
    }

    fn plan(&self) -> Result<Plan, ToolError> {
        Plan::of(self.compilation(), self.nvcc.runner)
    }

    /// The files that options hand to nvcc's tools, as in `-Xptxas --apply-controls=FILE` or `-Xcompiler @FILE`.
    fn files_named_in(&self, plan: &Plan) -> Vec<PathBuf> {
        let source = fs::canonicalize(self.file).ok();
        let is_other_input = |path: &PathBuf| {
            !path.starts_with(self.folder)
                && path.is_file()
                && fs::canonicalize(path).ok() != source
        };
        let mut named = Vec::new();
        // nvcc shows the writing of a depfile as `-- Filter Dependencies -- > FILE`.
        for step in plan.steps().filter(|words| words[0] != "--") {
            let Expanded { words, files } = expanded(step[1..].iter().map(Into::into).collect());
            let values = words.iter().filter_map(|word| match word.to_str()? {
                option if option.starts_with('-') => Some(option.split_once('=')?.1),
                word => Some(word.trim_start_matches('@')),
            });
            named.extend(values.map(PathBuf::from).chain(files).filter(is_other_input));
        }
        named.sort();
        named.dedup();
        named
    }

    fn output(&self) -> PathBuf {
        self.folder.join(if let Product::Ptx(_) = self.product { "out.ptx" } else { "out.o" })
    }

    /// The preprocessed device code, after the compilation.
    fn kept_source(&self) -> Option<PathBuf> {
        let mut kept = fs::read_dir(self.folder).ok()?.flatten();
        Some(kept.find(|it| it.file_name().to_string_lossy().ends_with(KEPT_SOURCE))?.path())
    }

    /// What `nvcc -dc` would record for ptxas, from flags and variables alike.
    fn ptxas_options(&self) -> Result<String, ToolError> {
        let mut rehearsal = self.command();
        rehearsal.arg("-o").arg(self.folder.join("out.fatbin")).arg("-fatbin");
        let plan = Plan::of(rehearsal, self.nvcc.runner)?;
        let mut words = plan.steps().filter(|words| words[0] == "fatbinary").flatten();
        let line = words.find_map(|word| Some(word.strip_prefix("--cmdline=")?.to_owned()));
        let line = line.unwrap_or_default();
        let Expanded { words, files } = Expanded::new(line.split_whitespace())?;
        let words = words.iter().map(|word| word.to_string_lossy());
        Ok(if files.is_empty() { line } else { Vec::from_iter(words).join(" ") })
    }
}

/// An options file that cannot be read is left to the tool that it is meant for.
fn expanded(words: Vec<OsString>) -> Expanded {
    Expanded::new(&words).unwrap_or(Expanded { words, files: Vec::new() })
}

fn as_depfile(files: impl IntoIterator<Item = String>) -> Vec<u8> {
    let lines = files.into_iter().map(|name| name.replace(' ', "\\ ") + "\n");
    format!("output : {}", String::from_iter(lines)).into()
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
