//! `ptx fmt`

use std::path::Path;

use ptx_parser::{Diagnostic, Source, format};

use crate::config::ConfigArgs;
use crate::failure::Outcome;
use crate::report::{Reporter, patch};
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

    /// Like --check, and print what would change as a unified diff
    #[arg(long)]
    diff: bool,

    #[command(flatten)]
    jobs: Jobs,

    #[command(flatten)]
    config: ConfigArgs,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    let rewrites = !args.check && !args.diff;
    if args.diff {
        reporter.check_stdout_takes("the diff")?;
    } else if rewrites && args.inputs.has_standard_input() {
        reporter.check_stdout_takes("the PTX")?;
    }
    let inputs = args.inputs.inputs(&["ptx"], &args.config, reporter);
    if inputs.is_none() {
        let nothing = Diagnostic::warning(&codes::NOTHING_TO_CHECK, "there is no PTX here");
        reporter.diagnostic(&nothing.in_file(files::display_name(&args.inputs.paths[0])));
    }
    let inputs = inputs.unwrap_or_default();
    if rewrites {
        args.inputs.pass_on_skipped_input(&inputs, reporter)?;
    }
    for outcome in args.jobs.map(&inputs, |(path, _)| format_file(path, args)) {
        match outcome {
            Ok((output, complaint)) => {
                reporter.data(&output.unwrap_or_default());
                reporter.diagnostics(complaint.as_slice());
            }
            Err(failure) => reporter.failure(failure),
        }
    }
    Ok(())
}

/// Returns the text for standard output, and the error of a file that is only checked.
fn format_file(path: &Path, args: &Args) -> Outcome<(Option<Vec<u8>>, Option<Diagnostic>)> {
    let bytes = files::read(path)?;
    let source = Source::from_bytes(files::display_name(args.inputs.known_as(path)), &bytes);
    let formatted = format(&source)?;
    Ok(match (args.check || args.diff, formatted == source.text()) {
        (true, true) => (None, None),
        (true, false) => {
            let diff = args.diff.then(|| patch::unified(source.name(), source.text(), &formatted));
            (diff.map(String::into_bytes), Some(unformatted(&source, &formatted)))
        }
        (false, is_unchanged) => (files::rewrite(path, &bytes, formatted, is_unchanged)?, None),
    })
}

fn unformatted(source: &Source, formatted: &str) -> Diagnostic {
    let same =
        source.text().bytes().zip(formatted.bytes()).take_while(|(old, new)| old == new).count();
    Diagnostic::error(&codes::UNFORMATTED, "this file is not formatted")
        .at(source.place(same..same), "the first difference")
        .with_help("run `ptx fmt` on it")
}
