//! What nvcc says it would do. Asking it spares us a model of its options, files and variables.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap_lex::OsStrExt;

use ptx_toolchain::{os_string, split_words};

/// The output of `nvcc --dryrun`.
#[derive(Debug, Default)]
pub(super) struct Plan {
    /// The variables that nvcc's profile sets for its steps, in order.
    pub(super) variables: Vec<(OsString, OsString)>,
    pub(super) runs_nvlink: bool,
    /// The virtual targets of relocatable code whose PTX the object would not keep, as in `90a`.
    pub(super) dropped_ptx: BTreeSet<String>,
}

impl Plan {
    pub(super) fn parse(log: &[u8]) -> Self {
        let (mut plan, mut compiled) = (Self::default(), Vec::new());
        for step in log.split(|&byte| byte == b'\n').filter_map(|it| it.strip_prefix(b"#$ ")) {
            if let Some(variable) = assignment(&os_string(step.into())) {
                // nvcc only echoes the user's own `NVCC_APPEND_FLAGS` and the like, and adds quotes.
                plan.variables
                    .extend(Some(variable).filter(|(name, _)| !name.starts_with("NVCC_")));
                continue;
            }
            let words = split_words(step).unwrap_or_default();
            let Some((program, arguments)) = words.split_first() else { continue };
            match Path::new(program).file_name().and_then(OsStr::to_str) {
                Some("nvlink") => plan.runs_nvlink = true,
                Some("cicc") => compiled.extend(virtual_target(arguments)),
                Some("fatbinary") => {
                    plan.dropped_ptx.extend(compiled.drain(..).filter(|sm| drops(arguments, sm)));
                }
                _ => {}
            }
        }
        plan
    }
}

fn assignment(step: &OsStr) -> Option<(OsString, OsString)> {
    let (name, value) = step.split_once("=")?;
    let is_name =
        name.as_encoded_bytes().iter().all(|&it| it == b'_' || it.is_ascii_alphanumeric());
    (is_name && !name.is_empty()).then(|| (name.into(), value.into()))
}

fn virtual_target(cicc: &[OsString]) -> Option<String> {
    let value = cicc.iter().skip_while(|&word| word != "-arch").nth(1)?;
    Some(value.to_str()?.strip_prefix("compute_")?.to_owned())
}

/// Debug code is not optimised, so its PTX would only take room.
fn drops(fatbinary: &[OsString], sm: &str) -> bool {
    let has = |start: &str| fatbinary.iter().any(|word| word.starts_with(start));
    has("--device-c")
        && has("--embedded-fatbin=")
        && (has("--image3=kind=elf,") || has("--image=profile=sm_"))
        && !has(&format!("--image3=kind=ptx,sm={sm},"))
        && !has(&format!("--image=profile=compute_{sm},"))
        && !fatbinary.iter().any(|word| word == "-g")
}
