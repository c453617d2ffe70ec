//! All that decides what nvcc makes of a `.cu` file, as nvcc itself tells it.
//!
//! Which headers are found, and which options arrive, depends on variables, wrappers, nvcc's profile
//! and the host compiler. So none of those is modelled: the key has the preprocessed source, the
//! commands that nvcc would run on it, and the programs that those start.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::plan::Plan;
use super::{Invocation, Product};
use crate::{Digest, Hasher};

/// The option after which nvcc gives the source's full path. We override it.
const FULL_PATH: &str = "--orig_src_path_name \"";

pub(super) struct Key {
    /// The commands, and the preprocessor's warnings.
    settings: Digest,
    /// The hash of each preprocessed text, and the file in which the compilation leaves it if that is known.
    sources: Vec<(Option<PathBuf>, Digest)>,
    tools: Vec<PathBuf>,
    stamps: Digest,
}

impl Key {
    /// `None` if nvcc fails, or does not say where its compiler is.
    pub(super) fn of(invocation: &Invocation<'_>) -> Option<Self> {
        let (nvcc, scratch) = (invocation.nvcc, invocation.folder.to_str()?);
        let mut settings = Hasher::new("settings");
        let plan = Plan::of(invocation.compilation(), nvcc.runner).ok()?;
        // The variables include `PATH`. What matters of them shows in the commands.
        for line in plan.lines().map(|line| line.replace(scratch, "")) {
            let (before, path) = line.split_once(FULL_PATH).unwrap_or((&line, ""));
            settings.field(before).field(path.split_once('"').map_or(path, |(_, after)| after));
        }
        // Only line and debug information hold the current folder, so another checkout can share the rest.
        if plan.steps().flatten().any(|word| word.starts_with("-g")) {
            settings.field(std::env::current_dir().ok()?.as_os_str().as_encoded_bytes());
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
        }
        let stamps = stamps_of(&tools)?;

        let mut run = |command| {
            let log = nvcc.runner.run(command).ok()?;
            // Under `--verbose` nvcc shows its steps, with the names of temporary files.
            log.lines().filter(|it| !it.starts_with("#$")).for_each(|it| _ = settings.field(it));
            Some(())
        };
        let mut sources = Vec::new();
        if let Product::Ptx(_) = invocation.product {
            let (mut preprocessing, text) =
                (invocation.command(), invocation.folder.join("preprocessed"));
            preprocessing.args(["-E", "-o"]).arg(&text);
            run(preprocessing)?;
            sources.push((None, Digest::of_file(&text).ok()?));
        } else {
            // `nvcc -E` shows one target's text and never the host's, so we take those steps ourselves.
            let steps =
                Vec::from_iter(plan.steps().filter(|it| it.iter().any(|word| word == "-E")));
            let command = |program: &String, arguments: &[String]| {
                let mut command = Command::new(program);
                command.args(arguments).envs(plan.variables());
                command
            };
            run(command(&steps.first()?[0], &["--version".to_owned()]))?;
            for words in &steps {
                let text = Path::new(words.iter().skip_while(|it| *it != "-o").nth(1)?);
                run(command(&words[0], &words[1..]))?;
                sources.push((Some(text.to_owned()), Digest::of_file(text).ok()?));
            }
        }
        Some(Self { settings: settings.finish(), sources, tools, stamps })
    }

    pub(super) fn digest(&self) -> Digest {
        let mut key = Hasher::new("code, ptxas options and definitions from preprocessed CUDA");
        key.digest(self.settings).digest(self.stamps);
        self.sources.iter().fold(&mut key, |key, (_, text)| key.digest(*text)).finish()
    }

    /// Whether the compilation that has just ended read the same text, with the same tools. It did
    /// not if a file was edited or replaced meanwhile.
    pub(super) fn held_for(&self, invocation: &Invocation<'_>) -> bool {
        let is_same = |(file, text): &(Option<PathBuf>, Digest)| {
            let file = file.clone().or_else(|| invocation.kept_source());
            file.and_then(|file| Digest::of_file(&file).ok()) == Some(*text)
        };
        self.sources.iter().all(is_same) && stamps_of(&self.tools) == Some(self.stamps)
    }
}

fn stamps_of(tools: &[PathBuf]) -> Option<Digest> {
    let mut stamps = Hasher::new("tools");
    Some(tools.iter().try_fold(&mut stamps, |all, tool| all.file_stamp(tool)).ok()?.finish())
}
