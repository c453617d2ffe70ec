//! `ptx fmt`

use std::path::{Path, PathBuf};

use ptx_parser::{Diagnostic, Source, format};

use crate::failure::{Failure, Outcome};
use crate::report::Reporter;
use crate::walk::{self, Jobs};
use crate::{codes, files};

/// Format PTX files in place, keeping their comments
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files, folders, or `-` to format standard input onto standard output
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Write nothing, and fail if a file is not formatted
    #[arg(long)]
    check: bool,

    #[command(flatten)]
    jobs: Jobs,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    let inputs = walk::inputs(&args.paths, &["ptx"], reporter);
    let inputs = crate::config::configure(inputs, None)?;
    for outcome in args.jobs.map(&inputs, |(path, _)| format_file(path, args.check)) {
        match outcome {
            Ok(Some(text)) => reporter.data(text.as_bytes()),
            Ok(None) => {}
            Err(failure) => reporter.failure(failure),
        }
    }
    Ok(())
}

/// Returns the text for standard output, if there is one.
fn format_file(path: &Path, check: bool) -> Outcome<Option<String>> {
    let bytes = files::read(path)?;
    let source = Source::from_bytes(files::display_name(path), &bytes);
    let formatted = format(&source)?;
    match (check, formatted == source.text()) {
        (true, true) => Ok(None),
        (true, false) => Err(unformatted(&source, &formatted)),
        (false, is_unchanged) => files::rewrite(path, &bytes, formatted, is_unchanged),
    }
}

fn unformatted(source: &Source, formatted: &str) -> Failure {
    let same =
        source.text().bytes().zip(formatted.bytes()).take_while(|(old, new)| old == new).count();
    Diagnostic::error(&codes::UNFORMATTED, "this file is not formatted")
        .at(source.place(same..same), "the first difference")
        .with_help("run `ptx fmt` on it")
        .into()
}
