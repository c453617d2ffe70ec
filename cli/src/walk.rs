//! The files that the paths on a command line stand for, and work on them in parallel.

use std::collections::HashSet;
use std::convert::Infallible;
use std::io;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ptx_toolchain::{Env, Runner, has_extension, is_hidden_or_built};
use walkdir::WalkDir;

use crate::config::{Config, ConfigArgs, Configs};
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

impl Paths {
    pub(crate) fn has_standard_input(&self) -> bool {
        self.paths.iter().any(|path| files::is_standard_stream(path))
    }

    /// Each named file, and the files with one of `extensions` under each named folder, each once and with its
    /// settings. It leaves out what those exclude, and is `None` if there was nothing to take or leave out.
    pub(crate) fn inputs(
        &self,
        extensions: &[&str],
        config: &ConfigArgs,
        reporter: &mut Reporter,
    ) -> Option<Vec<(PathBuf, Arc<Config>)>> {
        let configs = Configs::new(config);
        let mut search =
            Search { extensions, configs, reporter, found: Vec::new(), has_excluded: false };
        self.paths.iter().for_each(|path| search.add_named(path));
        let Search { mut configs, reporter, mut found, has_excluded, .. } = search;
        let mut seen = HashSet::new();
        found.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
        let configured = |path: PathBuf| configs.of(&path, reporter).map(|config| (path, config));
        (has_excluded || !found.is_empty())
            .then(|| found.into_iter().filter_map(configured).collect())
    }
}

struct Search<'a> {
    extensions: &'a [&'a str],
    configs: Configs<'a>,
    reporter: &'a mut Reporter,
    found: Vec<PathBuf>,
    has_excluded: bool,
}

impl Search<'_> {
    fn add_named(&mut self, path: &Path) {
        if self.configs.excludes_named(path, self.reporter) {
            self.has_excluded = true;
        } else if files::is_standard_stream(path) || !path.is_dir() {
            self.found.push(path.to_owned());
        } else {
            self.add_below(path);
        }
    }

    fn add_below(&mut self, folder: &Path) {
        let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        let mut entries = walk
            .filter_entry(|entry| !is_hidden_or_built(entry.path(), entry.file_type().is_dir()));
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    if self.passes_over(entry.path()) {
                        entries.skip_current_dir();
                    }
                }
                Ok(entry) => {
                    if self.is_input(entry.path()) && !self.passes_over(entry.path()) {
                        self.found.push(entry.into_path());
                    }
                }
                Err(error) => {
                    let path = error.path().unwrap_or(folder).to_owned();
                    let cause = error.into_io_error().unwrap_or(io::ErrorKind::Other.into());
                    self.reporter.failure(failure::io("read", &path, cause));
                }
            }
        }
    }

    /// A broken link counts, so that it is reported and not taken to be in order.
    fn is_input(&self, path: &Path) -> bool {
        has_extension(path, self.extensions) && (path.is_file() || !path.exists())
    }

    fn passes_over(&mut self, path: &Path) -> bool {
        let is_excluded = self.configs.excludes(path, self.reporter);
        self.has_excluded |= is_excluded;
        is_excluded
    }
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
