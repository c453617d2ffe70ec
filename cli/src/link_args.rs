//! The options that `link` and `build` share.

use std::io::Write;
use std::path::PathBuf;

use ptx_link::{Decision, Inline, Linker, Timing};
use serde_json::json;

use crate::failure::{self, Outcome};
use crate::report::Reporter;

#[derive(clap::Args)]
#[command(next_help_heading = "Linking")]
pub(crate) struct LinkArgs {
    /// Which calls to inline: `none`, `cross-module` or `all`
    ///
    /// The default is `cross-module`, and `none` if an input is a debug build.
    #[arg(long, value_name = "MODE")]
    inline: Option<Inline>,

    /// Leave calls of the functions with these names or globs alone
    #[arg(long, value_name = "NAME")]
    no_inline: Vec<String>,

    /// Optimise as freely as `nvcc -dlto`: rounding and the largest block size may differ from nvlink's
    #[arg(long)]
    aggressive: bool,

    /// Print which calls were inlined, and why the others were not
    #[arg(long)]
    pub(crate) inline_report: bool,

    /// Show what each phase took
    #[arg(long)]
    timings: bool,

    /// Keep only the kernels with these names or globs, and what they reach
    #[arg(long, value_name = "NAME")]
    keep: Vec<String>,

    /// Take undefined `__nv_*` functions from libdevice
    #[arg(long)]
    libdevice: bool,

    /// Link `libNAME.a` after the other inputs
    #[arg(short = 'l', long = "library", value_name = "NAME")]
    libraries: Vec<String>,

    /// Look for libraries in this folder
    #[arg(short = 'L', long = "library-path", value_name = "DIR")]
    library_folders: Vec<PathBuf>,
}

impl LinkArgs {
    pub(crate) fn linker(&self) -> Linker {
        let mut linker = Linker::new();
        linker.libdevice(self.libdevice).aggressive(self.aggressive);
        if let Some(mode) = self.inline {
            linker.inline(mode);
        }
        names(&self.no_inline).fold(&mut linker, Linker::no_inline);
        names(&self.keep).fold(&mut linker, Linker::keep);
        self.libraries.iter().fold(&mut linker, Linker::library);
        self.library_folders.iter().fold(&mut linker, Linker::library_folder);
        linker
    }

    /// Fails if standard output is not free for the command's output, such as "the module".
    pub(crate) fn check_stdout_takes(&self, contents: &str, reporter: &Reporter) -> Outcome {
        if self.inline_report {
            return Err(failure::shared_stdout("the report on inlining", contents));
        }
        reporter.check_stdout_takes(contents)
    }

    /// For people they go where diagnostics go, as standard output may be taken.
    pub(crate) fn report_timings(&self, timings: &[Timing], reporter: &mut Reporter) {
        for Timing { phase, elapsed, .. } in timings.iter().filter(|_| self.timings) {
            let milliseconds = elapsed.as_secs_f64() * 1e3;
            if reporter.is_json() {
                reporter.json(
                    &json!({ "type": "timing", "phase": phase, "milliseconds": milliseconds }),
                );
            } else {
                _ = writeln!(anstream::stderr(), "{milliseconds:10.1} ms  {phase}");
            }
        }
    }

    pub(crate) fn report_inlining(&self, decisions: &[Decision], reporter: &mut Reporter) {
        for decision in decisions.iter().filter(|_| self.inline_report) {
            let Decision { caller, callee, calls, outcome, .. } = decision;
            if reporter.is_json() {
                reporter.json(&json!({
                    "type": "inline", "caller": caller, "callee": callee, "calls": calls, "outcome": outcome.code(),
                }));
            } else {
                reporter.text(&decision.to_string());
            }
        }
    }
}

/// Splits at commas, except in a name with template arguments.
fn names(lists: &[String]) -> impl Iterator<Item = &str> {
    lists.iter().flat_map(|list| {
        let has_templates = list.contains('<');
        list.split(move |character| character == ',' && !has_templates).map(str::trim)
    })
}
