//! The files that the paths on a command line stand for, and work on them in parallel.

use std::convert::Infallible;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::ArgPredicate;
use ptx_toolchain::{Env, Runner};
use ptx_workspace::{Config, Search};

use crate::config::ConfigArgs;
use crate::failure::Outcome;
use crate::report::Reporter;
use crate::{failure, files};

/// How many items each thread takes before results are printed. A result may keep its whole text alive.
const BATCH: usize = 32;

#[derive(clap::Args)]
pub(crate) struct Paths {
    /// Files, folders, or `-` for standard input
    #[arg(required_unless_present = "stdin_filename", value_name = "PATH")]
    #[arg(default_value_if("stdin_filename", ArgPredicate::IsPresent, "-"))]
    pub(crate) paths: Vec<PathBuf>,

    /// Treat standard input as this file: for its name, its ptx.toml and its sources
    #[arg(long, value_name = "FILE")]
    stdin_filename: Option<PathBuf>,

    /// Skip what ptx.toml excludes even if it is named here, as a pre-commit hook does
    #[arg(long, help_heading = "Settings")]
    force_exclude: bool,
}

impl Paths {
    pub(crate) fn has_standard_input(&self) -> bool {
        self.paths.iter().any(|path| files::is_standard_stream(path))
    }

    /// The path by which an input is known, which differs only for standard input.
    pub(crate) fn known_as<'p>(&'p self, path: &'p Path) -> &'p Path {
        self.stdin_filename.as_deref().filter(|_| files::is_standard_stream(path)).unwrap_or(path)
    }

    /// Copies standard input that is not among `inputs`, as an editor puts the output in the place of its buffer.
    pub(crate) fn pass_on_skipped_input(
        &self,
        inputs: &[(PathBuf, Arc<Config>)],
        reporter: &mut Reporter,
    ) -> Outcome {
        if self.has_standard_input()
            && !inputs.iter().any(|(path, _)| files::is_standard_stream(path))
        {
            reporter.data(&files::read(Path::new("-"))?);
        }
        Ok(())
    }

    /// Each named file, and the files with one of `extensions` under each named folder, each once and with its
    /// settings. It leaves out what those exclude, and is `None` if there was nothing to take or leave out.
    pub(crate) fn inputs(
        &self,
        extensions: &'static [&'static str],
        config: &ConfigArgs,
        reporter: &mut Reporter,
    ) -> Option<Vec<(PathBuf, Arc<Config>)>> {
        if self.stdin_filename.is_some() && !self.has_standard_input() {
            reporter.failure(failure::usage(
                "`--stdin-filename` needs `-` among the paths, or no path",
            ));
            return Some(Vec::new());
        }
        let search = Search {
            extensions,
            config: config.choice(),
            force_exclude: self.force_exclude,
            standard_input: self.stdin_filename.clone(),
        };
        let found = search.run(&self.paths);
        found.errors.into_iter().for_each(|error| reporter.failure(failure::of_workspace(error)));
        (!found.is_empty).then_some(found.files)
    }
}

#[derive(Default, clap::Args)]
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
        let runner = self.jobs.into_iter().fold(
            Runner::new(&Env::process()).cancel_with(crate::interrupt::tools()),
            Runner::jobs,
        );
        let batch = if runner.width() > 1 { BATCH.saturating_mul(runner.width()) } else { 1 };
        items.chunks(batch).flat_map(move |batch| {
            let Ok(results) = runner.try_map(batch, |item| Ok::<_, Infallible>(work(item)));
            results
        })
    }
}
