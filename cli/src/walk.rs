//! The files that the paths on a command line stand for, and work on them in parallel.

use std::collections::HashSet;
use std::convert::Infallible;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use fatbin_writer::toolchain::{Env, Runner};
use walkdir::{DirEntry, WalkDir};

use crate::failure::Failure;
use crate::files;
use crate::report::Reporter;

/// How many items each thread takes before results are printed. A result may keep its whole text alive.
const BATCH: usize = 32;

pub(crate) struct Input {
    pub(crate) path: PathBuf,
    /// Whether the command line names it, and not only a folder above it.
    pub(crate) is_named: bool,
}

/// Each named file, and the files with one of `extensions` under each named folder, sorted by name.
pub(crate) fn inputs(
    paths: &[PathBuf],
    extensions: &[&str],
    reporter: &mut Reporter,
) -> Vec<Input> {
    let mut inputs = Vec::new();
    for path in paths {
        if files::is_standard_stream(path) || !path.is_dir() {
            inputs.push(Input { path: path.clone(), is_named: true });
            continue;
        }
        let is_visible = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible) {
            match entry {
                Ok(entry) if has_extension(entry.path(), extensions) && entry.path().is_file() => {
                    inputs.push(Input { path: entry.into_path(), is_named: false });
                }
                Ok(_) => {}
                Err(error) => {
                    let at = error.path().unwrap_or(path).to_owned();
                    reporter.failure(Failure::io("read", &at, &error.into()));
                }
            }
        }
    }
    let mut seen = HashSet::new();
    inputs.retain(|input| {
        seen.insert(input.path.canonicalize().unwrap_or_else(|_| input.path.clone()))
    });
    inputs
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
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
