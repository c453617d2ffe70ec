//! `ptx lsp`

use std::io::{self, BufReader};
use std::path::Path;

use ptx_lsp::Ending;
use ptx_parser::Diagnostic;

use crate::codes;
use crate::failure::{self, Outcome};

/// Run the language server on standard input and output
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Changes nothing; some editors pass it
    #[arg(long)]
    stdio: bool,
}

pub(crate) fn run(_: &Args) -> Outcome {
    match ptx_lsp::serve(BufReader::new(io::stdin()), io::stdout()) {
        Ok(Ending::Orderly) => Ok(()),
        // The protocol asks for the status 1.
        Ok(Ending::Abrupt) => {
            Err(Diagnostic::error(&codes::NO_SHUTDOWN, "the client left without a shutdown").into())
        }
        Err(error) => Err(failure::io("write", Path::new("standard output"), error)),
    }
}
