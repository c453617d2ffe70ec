//! What `ptx nvlink` prints.

use fatbin_writer::Cubin;
use ptx_link::Error;
use ptx_parser::{Diagnostic, Severity};

use super::Line;
use super::options::Key;
use crate::failure::Outcome;
use crate::report::Reporter;

/// Shows the warnings and notes that the options leave. Fails if they make one an error.
pub(super) fn show(line: &Line, diagnostics: &[Diagnostic], reporter: &mut Reporter) -> Outcome {
    let mut errors = Vec::new();
    for diagnostic in diagnostics {
        let is_note = diagnostic.severity == Severity::Note;
        // For a warning that nvlink has too, the option that hides it. `-Werror` applies only to
        // those, since our others must not stop a build that worked.
        let own_silencer = match diagnostic.code.name() {
            _ if is_note => None,
            "wrong-target" => Some(Key::NoArchWarning),
            "cubin-link" => Some(Key::NoStackWarning),
            "nvlink" if diagnostic.message.starts_with("Stack size") => Some(Key::NoStackWarning),
            "nvlink" => Some(Key::NoWarnings),
            _ => None,
        };
        let silencer = if is_note { Key::NoInfos } else { Key::NoWarnings };
        if line.has(silencer) || own_silencer.is_some_and(|key| line.has(key)) {
            continue;
        }
        if own_silencer.is_some() && line.has(Key::WarningsAreErrors) {
            let mut error = diagnostic.clone();
            error.severity = Severity::Error;
            errors.push(error);
        } else {
            reporter.diagnostic(diagnostic);
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(Error::Input(errors.into())) }
}

/// In nvlink's words, which scripts read.
pub(super) fn show_resources(cubin: &[u8], reporter: &mut Reporter) -> Outcome {
    let cubin = Cubin::parse(cubin).map_err(Diagnostic::from)?;
    let mut info = |text: String| reporter.notice(&format!("nvlink info    : {text}"));
    match (cubin.global(), cubin.constant()) {
        (global, 0) => info(format!("{global} bytes gmem")),
        (global, constant) => info(format!("{global} bytes gmem, {constant} bytes cmem[3]")),
    }
    for kernel in cubin.kernels() {
        info(format!("Function properties for '{}':", kernel.name));
        info(format!(
            "used {} registers, used {} barriers, {} stack, {} bytes smem, {} bytes cmem[0], 0 bytes lmem",
            kernel.registers,
            kernel.barriers,
            kernel.stack.unwrap_or(0),
            kernel.shared,
            kernel.constant
        ));
    }
    Ok(())
}
