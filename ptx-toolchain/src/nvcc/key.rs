//! All that decides the PTX of a `.cu` file, as nvcc itself tells it.
//!
//! Which headers are found, and which options arrive, depends on variables, wrappers, nvcc's profile
//! and the host compiler. So none of those is modelled: the key has the preprocessed source, the
//! commands that nvcc would run on it, and the programs that those start.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Digest, Hasher};

use super::Invocation;

/// How the name of the preprocessed device code ends, among the files that nvcc keeps.
const KEPT_SOURCE: &str = ".cpp1.ii";

pub(super) struct Key {
    /// The commands, the folder that they run in, and the preprocessor's warnings.
    settings: Digest,
    source: Digest,
    tools: Vec<PathBuf>,
    stamps: Digest,
}

impl Key {
    /// `None` if nvcc fails, or does not say where its compiler is.
    pub(super) fn of(invocation: &Invocation<'_>) -> Option<Self> {
        let mut settings = Hasher::new("settings");
        settings.field(std::env::current_dir().ok()?.as_os_str().as_encoded_bytes());

        let mut rehearsal = invocation.compilation();
        rehearsal.arg("-dryrun");
        let plan =
            invocation.nvcc.runner.run(rehearsal).ok()?.replace(invocation.folder.to_str()?, "");
        // The variables include `PATH`. What matters of them shows in the commands.
        for command in plan.lines().filter(|line| assignment(line).is_none()) {
            settings.field(command);
        }
        let folder = |variable| {
            let (_, value) = plan.lines().filter_map(assignment).rfind(|it| it.0 == variable)?;
            Some(Path::new(value))
        };
        let tools = vec![
            invocation.nvcc.program.clone(),
            folder("CICC_PATH")?.join(format!("cicc{}", std::env::consts::EXE_SUFFIX)),
            folder("NVVMIR_LIBRARY_DIR")?.join("libdevice.10.bc"),
        ];
        let stamps = stamps_of(&tools)?;

        let (mut preprocessing, source) =
            (invocation.command(), invocation.folder.join("preprocessed"));
        preprocessing.args(["-E", "-o"]).arg(&source);
        settings.field(invocation.nvcc.runner.run(preprocessing).ok()?);
        Some(Self {
            settings: settings.finish(),
            source: Digest::of_file(&source).ok()?,
            tools,
            stamps,
        })
    }

    pub(super) fn digest(&self) -> Digest {
        let mut key = Hasher::new("PTX and ptxas options from preprocessed CUDA");
        key.digest(self.settings).digest(self.source).digest(self.stamps).finish()
    }

    /// Whether the compilation that has just ended read the same text, with the same tools. It did
    /// not if a file was edited or replaced meanwhile.
    pub(super) fn held_for(&self, invocation: &Invocation<'_>) -> bool {
        let mut kept = fs::read_dir(invocation.folder).into_iter().flatten().flatten();
        let source = kept.find(|it| it.file_name().to_string_lossy().ends_with(KEPT_SOURCE));
        source.and_then(|it| Digest::of_file(&it.path()).ok()) == Some(self.source)
            && stamps_of(&self.tools) == Some(self.stamps)
    }
}

/// Reads `#$ NAME=VALUE`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.strip_prefix("#$ ")?.split_once('=')?;
    name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_').then_some((name, value))
}

fn stamps_of(tools: &[PathBuf]) -> Option<Digest> {
    let mut stamps = Hasher::new("tools");
    Some(tools.iter().try_fold(&mut stamps, |all, tool| all.file_stamp(tool)).ok()?.finish())
}
