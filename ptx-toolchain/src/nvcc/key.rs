//! All that decides what nvcc makes of a `.cu` file, as nvcc itself tells it.
//!
//! Which headers are found, and which options arrive, depends on variables, wrappers, nvcc's profile
//! and the host compiler. So none of those is modelled: the key has the preprocessed source, the
//! commands that nvcc would run on it, and the programs and files that those name.
//!
//! Running the preprocessor first pays only if the cache may have a result. So the cache notes each
//! [`Recipe`] that it has seen, and for a new one the key is made from the text that nvcc kept.

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;
use std::process::Command;

use super::plan::Plan;
use super::{Invocation, Product};
use crate::{Digest, Hasher};

/// The option after which nvcc gives the source's full path. We override it.
const FULL_PATH: &str = "--orig_src_path_name \"";

/// How a file is compiled, whatever it holds.
pub(super) struct Recipe<'a> {
    invocation: &'a Invocation<'a>,
    plan: &'a Plan,
    digest: Digest,
}

/// What the preprocessor makes of a file.
pub(super) struct Preprocessed {
    /// One for each target, and for an object one for the host.
    texts: Vec<Digest>,
    /// They leave no trace in the texts, and the cache keeps them with the code.
    warnings: Vec<String>,
}

impl<'a> Recipe<'a> {
    /// `None` if nvcc does not say where its compiler is.
    pub(super) fn of(invocation: &'a Invocation<'a>, plan: &'a Plan) -> Option<Self> {
        let (nvcc, scratch) = (invocation.nvcc, invocation.folder.to_str()?);
        let mut hasher = Hasher::new("how nvcc compiles a file");
        // The variables include `PATH`. What matters of them shows in the commands.
        for line in plan.lines().map(|line| line.replace(scratch, "")) {
            let (before, path) = line.split_once(FULL_PATH).unwrap_or((&line, ""));
            hasher.field(before).field(path.split_once('"').map_or(path, |(_, after)| after));
        }
        // Only line and debug information hold the current folder, so another checkout can share the rest.
        if plan.steps().flatten().any(|word| word.starts_with("-g")) {
            hasher.field(std::env::current_dir().ok()?.as_os_str().as_encoded_bytes());
        }
        for file in invocation.files_named_in(plan) {
            hasher.digest(Digest::of_file(&file).ok()?);
        }
        let mut tools = vec![
            nvcc.program.clone(),
            plan.folder("CICC_PATH")?.join(format!("cicc{EXE_SUFFIX}")),
            plan.folder("NVVMIR_LIBRARY_DIR")?.join("libdevice.10.bc"),
        ];
        if let Product::Object { .. } = invocation.product {
            let folder = plan.folder("_HERE_")?;
            let others = ["cudafe++", "ptxas", "fatbinary"].map(|it| format!("{it}{EXE_SUFFIX}"));
            tools.extend(others.iter().map(|it| folder.join(it)).filter(|it| it.exists()));
            let host_compiler = preprocessing_steps(plan).next()?.swap_remove(0);
            let version = command_of(&[host_compiler, "--version".to_owned()], plan);
            hasher.field(nvcc.runner.run(version).ok()?);
        }
        tools.iter().try_fold(&mut hasher, |all, tool| all.file_stamp(tool)).ok()?;
        Some(Self { invocation, plan, digest: hasher.finish() })
    }

    pub(super) fn digest(&self) -> Digest {
        self.digest
    }

    pub(super) fn key(&self, source: &Preprocessed) -> Digest {
        let mut key = Hasher::new("code, ptxas options and definitions from preprocessed CUDA");
        key.digest(self.digest).field(source.warnings.join("\n"));
        source.texts.iter().fold(&mut key, |key, text| key.digest(*text)).finish()
    }

    /// `None` if the preprocessor fails.
    pub(super) fn preprocess(&self) -> Option<Preprocessed> {
        let Self { invocation, plan, .. } = self;
        let (commands, files) = if let Product::Ptx(_) = invocation.product {
            let (mut command, text) =
                (invocation.command(), invocation.folder.join("preprocessed"));
            command.args(["-E", "-o"]).arg(&text);
            (vec![command], vec![text])
        } else {
            // `nvcc -E` shows one target's text and never the host's, so we take those steps ourselves.
            let commands = preprocessing_steps(plan).map(|words| command_of(&words, plan));
            (commands.collect(), self.kept_files()?)
        };
        let mut warnings = Vec::new();
        for command in commands {
            let log = invocation.nvcc.runner.run(command).ok()?;
            warnings.extend(log.lines().filter(|it| !is_step(it)).map(str::to_owned));
        }
        Some(Preprocessed { texts: digests(&files)?, warnings })
    }

    /// The key for what the compilation that has just ended made. `None` if a source, an option or a tool
    /// changed meanwhile.
    pub(super) fn key_after(&self, before: Option<Preprocessed>, log: &str) -> Option<Digest> {
        let texts = digests(&self.kept_files()?)?;
        let source = match before {
            Some(source) => source,
            None if log.lines().all(is_of_later_step) => {
                Preprocessed { texts: texts.clone(), warnings: Vec::new() }
            }
            None => self.preprocess()?,
        };
        let plan = self.invocation.plan().ok()?;
        let is_same = Recipe::of(self.invocation, &plan)?.digest == self.digest;
        (is_same && source.texts == texts).then(|| self.key(&source))
    }

    /// Where the compilation leaves the preprocessed texts.
    fn kept_files(&self) -> Option<Vec<PathBuf>> {
        if let Product::Ptx(_) = self.invocation.product {
            return Some(vec![self.invocation.kept_source()?]);
        }
        let output = |words: Vec<String>| words.into_iter().skip_while(|it| it != "-o").nth(1);
        preprocessing_steps(self.plan).map(|words| output(words).map(PathBuf::from)).collect()
    }
}

fn preprocessing_steps(plan: &Plan) -> impl Iterator<Item = Vec<String>> {
    plan.steps().filter(|words| words.iter().any(|word| word == "-E"))
}

fn command_of(words: &[String], plan: &Plan) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(plan.variables());
    command
}

fn digests(files: &[PathBuf]) -> Option<Vec<Digest>> {
    files.iter().map(|file| Digest::of_file(file).ok()).collect()
}

/// Under `--verbose` nvcc shows its steps, with the names of temporary files.
fn is_step(line: &str) -> bool {
    line.starts_with("#$")
}

/// Whether no message of a preprocessor starts like this. The others are those of NVIDIA's front end and ptxas.
fn is_of_later_step(line: &str) -> bool {
    line.chars().next().is_none_or(char::is_whitespace)
        || ["Remark: ", "ptxas "].iter().any(|start| line.starts_with(start))
        || line.split_once(": ").is_some_and(|(place, message)| {
            place.ends_with(')') && message.starts_with("warning #")
        })
        || is_step(line)
}
