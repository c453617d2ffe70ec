//! `ptx lint`

mod compile_commands;
mod cuda;
mod embedded;
pub(crate) mod in_process;
mod levels;

use std::path::Path;

use fatbin_writer::FileKind;
use ptx_link::Error;
use ptx_parser::{Diagnostic, Source, Target};
use ptx_workspace::{Config, Fixed, Linter, known_target};

use self::cuda::CudaArgs;
use self::levels::LevelArgs;
use crate::config::ConfigArgs;
use crate::failure::{self, Outcome};
use crate::report::{Reporter, counted};
use crate::walk::{Jobs, Paths};
use crate::{codes, files, heap};

/// A text, its tree and the analyses take up to about this many times the size of the text.
const HEAP_PER_BYTE: u64 = 5;

/// Check PTX for what ptxas refuses, and for faults that it lets through
#[derive(clap::Args)]
#[command(
    after_help = "PATH may also be CUDA source, a fatbin, an object or a library. `ptx explain rules` lists the rules and their groups."
)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Paths,

    /// GPUs that the code must assemble for, such as sm_80,sm_90a
    #[arg(long, value_name = "TARGETS", value_delimiter = ',', value_parser = known_target)]
    arch: Vec<Target>,

    #[command(flatten)]
    levels: LevelArgs,

    /// Apply the safe repairs to the files, or print the repaired standard input
    #[arg(long)]
    fix: bool,

    #[command(flatten)]
    jobs: Jobs,

    #[command(flatten)]
    config: ConfigArgs,

    #[command(flatten)]
    cuda: CudaArgs,
}

enum Linted {
    Text {
        diagnostics: Vec<Diagnostic>,
        fixes: usize,
        output: Option<Vec<u8>>,
    },
    /// The findings of a file that `--fix` could not replace, and why not.
    Unfixed(Vec<Diagnostic>, Error),
    /// The file may hold many modules, so it gets all the threads later.
    Binary,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    if args.fix && args.inputs.has_standard_input() {
        reporter.check_stdout_takes("the PTX")?;
    }
    if let Some(name) = args.levels.macros.first()
        && !args.has_cuda()
    {
        return Err(failure::usage(format!(
            "`{name}` is no rule, and no input is CUDA source to define it for"
        )));
    }
    let inputs = args.inputs.inputs(&["ptx", "fatbin"], &args.config, reporter);
    if inputs.is_none() {
        let nothing = nothing_found(&args.linter(&Config::default()), &args.inputs.paths[0]);
        reporter.diagnostics(&nothing);
    }
    let inputs = inputs.unwrap_or_default();
    if args.fix {
        args.inputs.pass_on_skipped_input(&inputs, reporter)?;
    }
    let largest = inputs.iter().filter_map(|(path, _)| Some(path.metadata().ok()?.len())).max();
    heap::prefer_huge_pages(largest.unwrap_or(0).saturating_mul(HEAP_PER_BYTE));
    let mut fixed = 0;
    let results =
        args.jobs.map(&inputs, |(path, config)| lint_file(path, args, config, inputs.len() == 1));
    for ((path, config), result) in inputs.iter().zip(results) {
        let outcome = result.and_then(|linted| match linted {
            Linted::Text { diagnostics, fixes, output } => {
                fixed += fixes;
                reporter.data(&output.unwrap_or_default());
                reporter.diagnostics(&diagnostics);
                Ok(())
            }
            Linted::Unfixed(diagnostics, failure) => {
                reporter.diagnostics(&diagnostics);
                Err(failure)
            }
            Linted::Binary => embedded::lint(
                path,
                &files::read(path)?,
                &args.linter(config),
                &args.jobs,
                |found| {
                    reporter.diagnostics(&found);
                },
            ),
        });
        outcome.unwrap_or_else(|failure| reporter.failure(failure));
    }
    summarise(inputs.len(), fixed, reporter);
    Ok(())
}

impl Args {
    /// Whether the run starts no tool and writes no file, so that a signal leaves nothing behind.
    pub(crate) fn only_reads(&self) -> bool {
        !self.fix && !self.has_cuda()
    }

    fn has_cuda(&self) -> bool {
        self.inputs.paths.iter().any(|path| is_cuda(path))
    }

    fn linter(&self, config: &Config) -> Linter {
        let Linter { levels, architectures } = &config.linter;
        let architectures = if self.arch.is_empty() { architectures } else { &self.arch };
        Linter { levels: self.levels.on_top_of(levels), architectures: architectures.clone() }
    }
}

fn lint_file(path: &Path, args: &Args, config: &Config, is_alone: bool) -> Outcome<Linted> {
    let (bytes, linter) = (files::read(path)?, args.linter(config));
    if is_cuda(path) {
        let diagnostics = args.cuda.lint(path, &args.levels.macros, &linter)?;
        return Ok(Linted::Text { diagnostics, fixes: 0, output: None });
    }
    let known_as = args.inputs.known_as(path);
    if FileKind::of(&bytes).is_some_and(|kind| kind != FileKind::Ptx) {
        if path.is_file() && !files::is_standard_stream(path) {
            return Ok(Linted::Binary);
        }
        // A pipe cannot be read again.
        let mut diagnostics = Vec::new();
        embedded::lint(known_as, &bytes, &linter, &Jobs::ONE, |found| diagnostics.extend(found))?;
        return Ok(Linted::Text { diagnostics, fixes: 0, output: None });
    }
    let original = args.fix.then(|| bytes.clone());
    let source = Source::from_vec(files::display_name(known_as), bytes);
    let ptx_workspace::Linted { diagnostics, module, .. } = linter.lint(&source, known_as);
    // The process ends after its only file, and freeing that tree would take a twentieth of its time.
    if is_alone {
        std::mem::forget(module)
    } else {
        drop(module)
    }
    let Some(original) = original else {
        return Ok(Linted::Text { diagnostics, fixes: 0, output: None });
    };
    let unfixed = diagnostics.clone();
    let Fixed { source, diagnostics, fixes, .. } = linter.fix(source, diagnostics, known_as);
    Ok(match files::rewrite(path, &original, source.text().to_owned(), fixes == 0) {
        Ok(output) => Linted::Text { diagnostics, fixes, output },
        Err(failure) => Linted::Unfixed(unfixed, failure),
    })
}

fn is_cuda(path: &Path) -> bool {
    ptx_toolchain::has_extension(path, &["cu"])
}

/// What `ptx lint` says of a folder or binary without PTX.
pub fn nothing_found(linter: &Linter, path: &Path) -> Vec<Diagnostic> {
    let warning = Diagnostic::warning(&codes::NOTHING_TO_CHECK, "there is no PTX to check here");
    let mut diagnostics = vec![warning.in_file(files::display_name(path))];
    linter.levels.apply(&mut diagnostics);
    diagnostics
}

fn summarise(files: usize, fixes: usize, reporter: &mut Reporter) {
    let (errors, warnings) = reporter.counts();
    let parts = [
        (errors, "error", "errors"),
        (warnings, "warning", "warnings"),
        (fixes, "fix applied", "fixes applied"),
    ];
    let parts: Vec<_> = parts
        .iter()
        .filter(|part| part.0 > 0)
        .map(|&(n, one, many)| counted(n, one, many))
        .collect();
    if !parts.is_empty() {
        reporter.status(&format!(
            "{} checked: {}",
            counted(files, "file", "files"),
            parts.join(", ")
        ));
    }
}
