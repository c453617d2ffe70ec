//! `ptx lint`

use std::path::PathBuf;

use ptx_parser::{CheckOptions, Source, Target, check};

use crate::failure::Outcome;
use crate::report::Reporter;
use crate::{files, walk};

/// Check PTX for what ptxas would refuse
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files, folders, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// GPUs that the code must assemble for, such as sm_80,sm_90a
    #[arg(long, value_delimiter = ',')]
    arch: Vec<Target>,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    let options = args.arch.iter().copied().fold(CheckOptions::default(), CheckOptions::arch);
    for input in walk::inputs(&args.paths, &["ptx"], reporter) {
        let source =
            Source::from_bytes(files::display_name(&input.path), &files::read(&input.path)?);
        reporter.diagnostics(&check(&source, &options).diagnostics);
    }
    Ok(())
}
