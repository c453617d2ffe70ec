//! Finishing a link with nvlink, for inputs that hold machine code only.

use std::fs;
use std::path::Path;
use std::process::Command;

use fatbin_writer::{Cubin, FileKind};
use ptx_parser::{Diagnostic, Severity, Target};
use ptx_toolchain::{Message, Runner, Tool, ToolError};

use super::assemble::Order;
use super::codes;
use super::session::Session;
use super::units::Unit;
use crate::{Error, MachineCode};

/// Replaces each cubin whose unit has machine code by the result of linking the two.
pub(super) fn finish(
    cubins: &mut [Vec<u8>],
    orders: &[Order],
    units: &[Unit],
    session: &mut Session<'_>,
) -> Result<(), Error> {
    for (cubin, order) in cubins.iter_mut().zip(orders) {
        let inputs = &units[order.unit].machine_code;
        if inputs.is_empty() {
            continue;
        }
        let names = inputs.iter().map(|input| input.name.as_str()).collect::<Vec<_>>().join(", ");
        let nvlink = session.tool(Tool::Nvlink).map_err(|error| {
            let message = format!("only nvlink can link the machine code in {names}");
            let help = "give the PTX that it was made from instead, or install nvlink";
            error.after(vec![Diagnostic::error(&codes::NVLINK, message).with_help(help)])
        })?;
        let message = format!("nvlink finishes the link, because there is no PTX in {names}");
        let help = "calls into that code are not inlined, and the output has no PTX entry";
        session.report.warn([Diagnostic::note(&codes::NVLINK, message).with_help(help)]);
        let (linked, warnings) = run(&nvlink, order.target, cubin, inputs, &session.runner)?;
        session.report.warn(warnings);
        *cubin = linked;
    }
    Ok(())
}

fn run(
    nvlink: &Path,
    target: Target,
    own: &[u8],
    inputs: &[MachineCode],
    runner: &Runner,
) -> Result<(Vec<u8>, Vec<Diagnostic>), Error> {
    let scratch = runner.scratch()?;
    let folder = scratch.as_ref();
    let mut files = vec![("module.cubin".to_owned(), "the linked PTX", own)];
    files.extend(
        inputs.iter().enumerate().map(|(index, it)| (file_name(index, it), &*it.name, &*it.bytes)),
    );
    for (file, _, bytes) in &files {
        let path = folder.join(file);
        fs::write(&path, bytes).map_err(ToolError::io("write", &path))?;
    }
    let mut command = Command::new(nvlink);
    command.current_dir(folder).arg(format!("--arch={target}")).args(["-o", "linked.cubin"]);
    command.args(files.iter().map(|(file, ..)| file));

    let diagnostics = |log: &str| -> Vec<Diagnostic> {
        let rename = |text: String, (file, name, _): &(String, &str, _)| {
            text.replace(&format!("'{file}"), &format!("'{name}"))
        };
        let describe = |it: Message| {
            Diagnostic::new(it.severity, &codes::NVLINK, files.iter().fold(it.text, rename))
        };
        Message::parse_log(log).into_iter().map(describe).collect()
    };
    let log = runner.run(command).map_err(|error| match &error {
        ToolError::Failed { log, .. }
            if diagnostics(log).iter().any(|it| it.severity == Severity::Error) =>
        {
            Error::Input(diagnostics(log).into())
        }
        _ => error.into(),
    })?;
    let output = folder.join("linked.cubin");
    let cubin = fs::read(&output).map_err(ToolError::io("read", &output))?;
    Cubin::parse(&cubin).map_err(|error| ToolError::BadOutput {
        program: nvlink.to_owned(),
        problem: format!("wrote an {error}"),
    })?;
    Ok((cubin, diagnostics(&log)))
}

/// nvlink goes by a file's ending. It also knows the device runtime by name, and drops it if unused.
fn file_name(index: usize, input: &MachineCode) -> String {
    match FileKind::of(&input.bytes) {
        _ if input.is_device_runtime() => "libcudadevrt.a".to_owned(),
        Some(FileKind::Cubin) => format!("input{index}.cubin"),
        Some(FileKind::Fatbin) => format!("input{index}.fatbin"),
        Some(FileKind::Archive) => format!("input{index}.a"),
        _ => format!("input{index}.o"),
    }
}
