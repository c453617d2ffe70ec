//! `ptx link`

use std::path::{Path, PathBuf};

use fatbin_writer::toolchain::{Env, Runner, Toolchain};
use ptx_link::{Decision, Input, Linked, MapEntry};
use ptx_parser::{Diagnostic, Diagnostics, Target};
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
    check_outputs(args, reporter)?;
    let mut linker = args.link.linker();
    linker.relocatable(args.relocatable);
    if let Some(arch) = args.arch {
        linker.arch(arch);
    }
    if args.link.libdevice {
        linker.libdevice(find_libdevice()?);
    }
    let read =
        |path: &PathBuf| Ok(Input::from_bytes(files::display_name(path), &files::read(path)?)?);
    let inputs = args.inputs.iter().map(read).collect::<Outcome<Vec<_>>>()?;
    let linked = linker.link(&inputs).map_err(failure)?;
    reporter.diagnostics(&linked.warnings);
    refuse_machine_code(&linked)?;

    if let Some(path) = &args.map {
        write(path, &map(&linked.map, reporter), reporter)?;
    }
    if let Some(path) = &args.inline_report {
        write(path, &inline_report(&linked.decisions, reporter), reporter)?;
    }
    write(&args.output, &linked.module.to_string(), reporter)
}

/// No output may replace an input or another output, or break up the JSON on standard output.
fn check_outputs(args: &Args, reporter: &Reporter) -> Outcome {
    if reporter.is_json() && files::is_standard_stream(&args.output) {
        return Err(Failure::usage("with `--format json`, standard output cannot take the module"));
    }
    let identity = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let is_replaced =
        |path: &&PathBuf| !files::is_standard_stream(path) && (path.is_file() || !path.exists());
    let mut taken: Vec<_> = args.inputs.iter().map(identity).collect();
    for output in
        [&args.output].into_iter().chain(&args.map).chain(&args.inline_report).filter(is_replaced)
    {
        if taken.contains(&identity(output)) {
            return Err(Failure::usage(format!(
                "writing {} would replace an input or another output",
                output.display()
            )));
        }
        taken.push(identity(output));
    }
    Ok(())
}

/// A missing library is like a missing file: no fault of the inputs.
fn failure(errors: Diagnostics) -> Failure {
    match errors.iter().any(|error| error.code.name() == "library-not-found") {
        true => Failure::Environment(errors),
        false => Failure::Input(errors),
    }
}

fn find_libdevice() -> Outcome<fatbin_writer::toolchain::Libdevice> {
    let env = Env::process();
    Ok(Toolchain::new(&env, &Runner::new(&env)).libdevice()?)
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
            "type": "symbol", "kind": it.kind, "name": it.name, "renamed_from": it.renamed_from,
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

fn write(path: &Path, text: &str, reporter: &mut Reporter) -> Outcome {
    if files::is_standard_stream(path) {
        reporter.data(text.as_bytes());
        return Ok(());
    }
    files::write(path, text.as_bytes())
}
