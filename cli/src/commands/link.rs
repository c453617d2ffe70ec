//! `ptx link`

use std::path::PathBuf;

use fatbin_writer::internal::{check_outputs, write_files};
use ptx_link::{Decision, Input, Linked, MapEntry};
use ptx_parser::{Diagnostic, Target};
use serde_json::json;

use crate::failure::{Failure, Outcome};
use crate::link_args::LinkArgs;
use crate::report::Reporter;
use crate::{codes, files};

/// Link PTX modules into one, inlining across them
#[derive(clap::Args)]
pub(crate) struct Args {
    /// PTX, fatbins, objects from `nvcc -dc`, static archives, `-`, or `@FILE` with more arguments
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

    /// Write where each symbol came from and why it was kept
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,

    /// Write which calls were inlined, and why the others were not
    #[arg(long, value_name = "FILE")]
    inline_report: Option<PathBuf>,

    #[command(flatten)]
    link: LinkArgs,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    if reporter.is_json() && files::is_standard_stream(&args.output) {
        return Err(Failure::usage("with `--format json`, standard output cannot take the module"));
    }
    let ending = args.output.extension().unwrap_or_default();
    if ["fatbin", "cubin", "o", "a"].iter().any(|binary| ending.eq_ignore_ascii_case(binary)) {
        let ending = ending.display();
        return Err(Failure::usage(format!(
            "`link` writes PTX; for a .{ending} file, use `ptx build`"
        )));
    }
    let mut linker = args.link.linker();
    linker.relocatable(args.relocatable).libdevice(args.link.libdevice);
    if let Some(arch) = args.arch {
        linker.arch(arch);
    }
    let is_file = |path: &&PathBuf| !files::is_standard_stream(path);
    let outputs = [&args.output].into_iter().chain(&args.map).chain(&args.inline_report);
    let libraries = linker.library_files()?;
    check_outputs(outputs.filter(is_file), args.inputs.iter().filter(is_file).chain(&libraries))?;

    let read =
        |path: &PathBuf| Ok(Input::from_bytes(files::display_name(path), &files::read(path)?)?);
    let inputs = args.inputs.iter().map(read).collect::<Outcome<Vec<_>>>()?;
    let linked = linker.link(&inputs)?;
    reporter.diagnostics(&linked.warnings);
    refuse_machine_code(&linked)?;

    let outputs = [
        args.map.as_ref().map(|path| (path, map(&linked.map, reporter))),
        args.inline_report.as_ref().map(|path| (path, inline_report(&linked.decisions, reporter))),
        Some((&args.output, linked.module.to_string())),
    ];
    let (stored, printed): (Vec<_>, Vec<_>) =
        outputs.into_iter().flatten().partition(|(path, _)| is_file(path));
    write_files(&stored)?;
    printed.iter().for_each(|(_, text)| reporter.data(text.as_bytes()));
    Ok(())
}

fn refuse_machine_code(linked: &Linked) -> Outcome {
    let errors = linked.machine_code.iter().map(|input| {
        Diagnostic::error(
            &codes::MACHINE_CODE,
            "it has machine code and no PTX for this target, so it cannot go into a PTX module",
        )
        .in_file(&input.name)
        .with_help("use `ptx build`, which has nvlink finish the link")
        .with_help("or leave it out, link with `--relocatable`, and give both to nvlink")
    });
    let errors: Vec<_> = errors.collect();
    if errors.is_empty() { Ok(()) } else { Err(Failure::Input(errors.into())) }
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

fn inline_report(decisions: &[Decision], reporter: &Reporter) -> String {
    let object = |it: &Decision| {
        let (caller, callee, outcome) = (&it.caller, &it.callee, it.outcome.code());
        json!({ "type": "inline", "caller": caller, "callee": callee, "calls": it.calls, "outcome": outcome })
    };
    match reporter.is_json() {
        true => lines(&Vec::from_iter(decisions.iter().map(object))),
        false => lines(decisions),
    }
}

fn lines(entries: &[impl ToString]) -> String {
    entries.iter().map(|entry| entry.to_string() + "\n").collect()
}
