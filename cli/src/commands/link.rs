//! `ptx link`

use std::path::PathBuf;

use ptx_link::{Input, MapEntry};
use ptx_parser::target::UNKNOWN_TARGET;
use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::{check_outputs, has_extension, write_files};
use serde_json::json;

use crate::failure::{self, Outcome};
use crate::link_args::LinkArgs;
use crate::report::Reporter;
use crate::{files, interrupt};

/// Link PTX modules into one, inlining across them
#[derive(clap::Args)]
pub(crate) struct Args {
    /// PTX, fatbins, objects from `nvcc -dc`, static archives, or `-`
    #[arg(required_unless_present = "libraries", value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The module to write, or `-` for standard output
    #[arg(short, long, value_name = "OUT.ptx")]
    output: PathBuf,

    /// The GPU to link for: every input must suit it, and a fatbin gives its best PTX
    #[arg(long, value_name = "TARGET")]
    arch: Option<Target>,

    /// Leave undefined symbols open, for a later link
    #[arg(short, long)]
    relocatable: bool,

    /// Do not have ptxas check that inlining keeps the results and launches
    #[arg(long)]
    no_ptxas: bool,

    /// Write where each symbol came from and why it was kept; `-` prints it
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,

    #[command(flatten)]
    link: LinkArgs,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    check_output(args, reporter)?;
    files::check_report_name("--map", args.map.as_deref())?;
    files::check_unlisted_inputs([&args.output].into_iter().chain(&args.map), &args.inputs)?;
    let mut linker = args.link.linker();
    linker.relocatable(args.relocatable).ask_ptxas(!args.no_ptxas).cancel_with(interrupt::tools());
    if let Some(arch) = args.arch {
        linker.arch(arch);
        // There may be no ptxas to tell a new GPU from a slip.
        if !arch.is_known() {
            let message = format!("{arch} is not a known target");
            reporter.diagnostic(&Diagnostic::warning(UNKNOWN_TARGET, message));
        }
    }
    let is_file = |path: &&PathBuf| !files::is_standard_stream(path);
    let outputs = [&args.output].into_iter().chain(&args.map);
    let libraries = linker.library_files()?;
    check_outputs(outputs.filter(is_file), args.inputs.iter().filter(is_file).chain(&libraries))?;

    let read = |path: &PathBuf| match files::is_standard_stream(path) {
        true => Input::from_bytes(files::display_name(path), &files::read(path)?),
        false => Input::read(path),
    };
    let inputs = args.inputs.iter().map(read).collect::<Outcome<Vec<_>>>()?;
    let linked = linker.link(&inputs)?;
    reporter.diagnostics(&linked.warnings);

    let outputs = [
        args.map.as_ref().map(|path| (path, map(&linked.map, reporter))),
        Some((&args.output, linked.module.to_string())),
    ];
    let (stored, printed): (Vec<_>, Vec<_>) =
        outputs.into_iter().flatten().partition(|(path, _)| is_file(path));
    printed.iter().for_each(|(_, text)| reporter.data(text.as_bytes()));
    args.link.report_timings(&linked.timings, reporter);
    args.link.report_inlining(&linked.decisions, reporter);
    if !reporter.has_lost_output() {
        write_files(&stored)?;
    }
    Ok(())
}

fn check_output(args: &Args, reporter: &Reporter) -> Outcome {
    if has_extension(&args.output, &["fatbin", "cubin", "o", "a"]) {
        let ending = args.output.extension().unwrap_or_default().display();
        let message = format!("`link` writes PTX; for a .{ending} file, use `ptx build`");
        return Err(failure::usage(message));
    }
    if !files::is_standard_stream(&args.output) {
        return Ok(());
    }
    if args.map.as_deref().is_some_and(files::is_standard_stream) {
        return Err(failure::shared_stdout("the map", "the module"));
    }
    args.link.check_stdout_takes("the module", reporter)
}

fn map(entries: &[MapEntry], reporter: &Reporter) -> String {
    let object = |it: &MapEntry| {
        json!({
            "type": "symbol", "kind": it.kind.to_string(), "name": it.name, "renamed_from": it.renamed_from,
            "definition": it.definition, "replaces": it.replaces, "kept": it.is_kept, "reason": it.reason,
        })
    };
    match reporter.is_json() {
        true => lines(&Vec::from_iter(entries.iter().map(object))),
        false => lines(entries),
    }
}

fn lines(entries: &[impl ToString]) -> String {
    entries.iter().map(|entry| entry.to_string() + "\n").collect()
}
