//! `ptx fmt`

use std::path::Path;

use ptx_link::Error;
use ptx_parser::{Diagnostic, Source, format};

use crate::config::ConfigArgs;
use crate::failure::Outcome;
use crate::report::Reporter;
use crate::walk::{Jobs, Paths};
use crate::{codes, files};

/// Format PTX files in place, or standard input onto standard output
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Paths,

    /// Write nothing, and fail if a file is not formatted
    #[arg(long)]
    check: bool,

    #[command(flatten)]
    jobs: Jobs,

    #[command(flatten)]
    config: ConfigArgs,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    if !args.check && args.inputs.has_standard_input() {
        reporter.check_stdout_takes("the PTX")?;
    }
    let inputs = args.inputs.inputs(&["ptx"], &args.config, reporter);
    if inputs.is_none() {
        let nothing = Diagnostic::warning(&codes::NOTHING_TO_CHECK, "there is no PTX here");
        reporter.diagnostic(&nothing.in_file(files::display_name(&args.inputs.paths[0])));
    }
    let inputs = inputs.unwrap_or_default();
    for outcome in args.jobs.map(&inputs, |(path, _)| format_file(path, args.check)) {
        match outcome {
            Ok(Some(text)) => reporter.data(&text),
            Ok(None) => {}
            Err(failure) => reporter.failure(failure),
        }
    }
    Ok(())
}

/// Returns the text for standard output, if there is one.
fn format_file(path: &Path, check: bool) -> Outcome<Option<Vec<u8>>> {
    let bytes = files::read(path)?;
    let source = Source::from_bytes(files::display_name(path), &bytes);
    let formatted = format(&source)?;
    match (check, formatted == source.text()) {
        (true, true) => Ok(None),
        (true, false) => Err(unformatted(&source, &formatted)),
        (false, is_unchanged) => files::rewrite(path, &bytes, formatted, is_unchanged),
    }
}

fn unformatted(source: &Source, formatted: &str) -> Error {
    let same =
        source.text().bytes().zip(formatted.bytes()).take_while(|(old, new)| old == new).count();
    Diagnostic::error(&codes::UNFORMATTED, "this file is not formatted")
        .at(source.place(same..same), "the first difference")
        .with_help("run `ptx fmt` on it")
        .into()
}
