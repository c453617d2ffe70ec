//! The files that the paths on a command line stand for, and work on them in parallel.

use std::collections::HashSet;
use std::convert::Infallible;
use std::io;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use fatbin_writer::internal::{Env, Runner, has_extension, is_hidden_or_built};
use walkdir::{DirEntry, WalkDir};

use crate::report::Reporter;
use crate::{failure, files};

/// How many items each thread takes before results are printed. A result may keep its whole text alive.
const BATCH: usize = 32;

#[derive(clap::Args)]
pub(crate) struct Paths {
    /// Files, folders, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
}

pub(crate) struct Input {
    pub(crate) path: PathBuf,
    /// Whether it stands on the command line itself, and was not found in a folder.
    pub(crate) is_named: bool,
}

impl Paths {
    pub(crate) fn has_standard_input(&self) -> bool {
        self.paths.iter().any(|path| files::is_standard_stream(path))
    }

    /// Each named file, and the files with one of `extensions` under each named folder, each once.
    pub(crate) fn inputs(&self, extensions: &[&str], reporter: &mut Reporter) -> Vec<Input> {
        let mut inputs = Vec::new();
        for path in &self.paths {
            if files::is_standard_stream(path) || !path.is_dir() {
                inputs.push(Input { path: path.clone(), is_named: true });
            } else {
                let found = files_below(path, extensions, reporter);
                inputs.extend(found.into_iter().map(|path| Input { path, is_named: false }));
            }
        }
        let mut seen = HashSet::new();
        inputs.retain(|input| {
            seen.insert(input.path.canonicalize().unwrap_or_else(|_| input.path.clone()))
        });
        inputs
    }
}

fn files_below(folder: &Path, extensions: &[&str], reporter: &mut Reporter) -> Vec<PathBuf> {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !is_hidden_or_built(entry.path());
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_visible) {
        match entry.map(DirEntry::into_path) {
            // A broken link counts, so that it is reported and not taken to be in order.
            Ok(path) if has_extension(&path, extensions) && (path.is_file() || !path.exists()) => {
                found.push(path);
            }
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                let cause = error.into_io_error().unwrap_or(io::ErrorKind::Other.into());
                reporter.failure(failure::io("read", &path, cause));
            }
        }
    }
    found
}

#[derive(clap::Args)]
pub(crate) struct Jobs {
    /// How many files to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

impl Jobs {
    pub(crate) const ONE: Self = Self { jobs: Some(NonZero::<usize>::MIN) };

    /// The result of `work` on each item, in order. The items are worked on in parallel, a batch at a time.
    pub(crate) fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
    ) -> impl Iterator<Item = R> {
        let runner = self.jobs.into_iter().fold(Runner::new(&Env::process()), Runner::jobs);
        let batch = if runner.width() > 1 { BATCH.saturating_mul(runner.width()) } else { 1 };
        items.chunks(batch).flat_map(move |batch| {
            let Ok(results) = runner.try_map(batch, |item| Ok::<_, Infallible>(work(item)));
            results
        })
    }
}
