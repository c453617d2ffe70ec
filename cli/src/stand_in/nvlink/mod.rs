//! `ptx nvlink`.

mod messages;
mod options;
mod registration;

use std::path::Path;
use std::process::ExitCode;

use fatbin_writer::registration_source;
use ptx_link::{Build, Inline, Linker};
use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::{Env, Replacement, Tool, check_outputs, has_extension, is_stream, write_file};

use self::options::{Key, OPTIONS};
use super::Call;
use super::options::{CommandLine, listing};
use crate::failure::{self, Outcome};
use crate::report::Reporter;
use crate::{codes, interrupt};

type Line = CommandLine<Key>;

/// The value of `PTX_OPT`, which changes the link of a build that is otherwise left as it is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Off,
    On,
    Aggressive,
}

pub(super) fn run(call: &Call, reporter: &mut Reporter) -> Outcome<ExitCode> {
    let mode = Mode::from_env(&call.env)?;
    if mode == Mode::Off && call.original().is_ok() {
        return call.hand_over("`PTX_OPT=off`");
    }
    let line = Line::parse(&call.arguments, OPTIONS)?;
    if line.has(Key::Help) {
        reporter.text(&help());
    } else if line.has(Key::Version) {
        reporter.text(concat!("nvlink: ptxkit ", env!("CARGO_PKG_VERSION")));
    } else if let Some(what) = asks_for_nvlink(&line) {
        return call.hand_over(what);
    } else if let Some(option) = line.unknown_or(Key::HandOver) {
        let message = format!("NVIDIA's nvlink does this link, because of {option}");
        messages::show(&line, &[Diagnostic::note(&codes::HANDED_OVER, message)], reporter)?;
        return call.hand_over(&option);
    } else {
        return link(call, &line, mode, reporter);
    }
    Ok(ExitCode::SUCCESS)
}

impl Mode {
    fn from_env(env: &Env) -> Outcome<Self> {
        match env.text("PTX_OPT").map(|text| text.trim().to_ascii_lowercase()).as_deref() {
            Some("off" | "0") => Ok(Self::Off),
            None | Some("on" | "1") => Ok(Self::On),
            Some("aggressive") => Ok(Self::Aggressive),
            Some(other) => {
                Err(failure::usage(format!("PTX_OPT is `{other}`; expected off, on or aggressive")))
            }
        }
    }
}

fn help() -> String {
    let ours = listing(OPTIONS, |key| !matches!(key, Key::Lto | Key::HandOver));
    format!(
        "Usage: ptx nvlink OPTIONS OBJECTS\n\n\
         Links as NVIDIA's nvlink does, and optimises across files:\n\
         {ours}  --options-file, -optf VALUE\n\n\
         With any other option, or with PTX_OPT=off, the link is handed over to that tool."
    )
}

/// What the user leaves to NVIDIA's optimiser or to the driver, so that handing it over needs no note.
fn asks_for_nvlink(line: &Line) -> Option<&'static str> {
    let arch = line.last(Key::Arch).unwrap_or_default().to_string_lossy();
    if line.has(Key::Lto) || arch.starts_with("lto_") {
        Some("`-dlto`")
    } else if line.inputs.iter().any(|it| has_extension(Path::new(it), &["ltoir", "nvvm", "bc"])) {
        Some("LTO IR")
    } else {
        arch.starts_with("compute_").then_some("a link that is left to the driver")
    }
}

fn link(call: &Call, line: &Line, mode: Mode, reporter: &mut Reporter) -> Outcome<ExitCode> {
    let target = target(line)?;
    let output =
        line.last(Key::Output).ok_or_else(|| failure::usage("`-o` must name the output"))?;
    let registration = line.last(Key::Registration).map(Path::new);
    if line.inputs.is_empty() && !line.has(Key::Library) {
        return Err(failure::usage("there are no inputs"));
    }
    // `--verbose` reads the cubin, and what has gone to a stream cannot be taken back after an error.
    let needs_bytes = line.has(Key::Verbose) || is_stream(Path::new(output));
    let file = (!needs_bytes).then(|| Replacement::new(Path::new(output))).transpose()?;
    let build = build(call, line, mode, target);
    let built = file.as_ref().map_or_else(|| build.build_cubin(), |it| build.build_cubin_into(it));
    let built = match built {
        Err(error) if error.diagnostics().iter().any(is_lto_ir) && call.original().is_ok() => {
            drop(file);
            return call.hand_over("LTO IR");
        }
        built => built?,
    };
    check_outputs([Path::new(output)].into_iter().chain(registration), built.dependencies())?;
    messages::show(line, built.warnings(), reporter)?;
    if line.has(Key::Time) {
        let message = "the device link adds no row to the table of `--time`";
        messages::show(line, &[Diagnostic::note(&codes::USAGE, message)], reporter)?;
    }

    let modules = registration_source(built.module_ids()).map_err(Diagnostic::from)?;
    registration.map_or(Ok(()), |path| registration::write(path, &modules))?;
    file.map_or_else(|| write_file(output, built.bytes()), Replacement::commit)?;
    if line.has(Key::Verbose) {
        messages::show_resources(built.bytes(), reporter)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn is_lto_ir(diagnostic: &Diagnostic) -> bool {
    diagnostic.is_error() && diagnostic.code.name() == "no-ptx"
}

fn target(line: &Line) -> Outcome<Target> {
    if line.last(Key::Machine).is_some_and(|bits| bits != "64") {
        return Err(failure::usage("`--machine` can only be 64"));
    }
    let name =
        line.last(Key::Arch).ok_or_else(|| failure::usage("`--arch` must name the target"))?;
    name.to_string_lossy().parse().map_err(|error| failure::usage(format!("`--arch`: {error}")))
}

fn build(call: &Call, line: &Line, mode: Mode, target: Target) -> Build {
    let mut linker = Linker::new();
    linker.like_nvlink(true).aggressive(mode == Mode::Aggressive);
    if mode == Mode::Off || line.has(Key::Debug) {
        linker.inline(Inline::None);
    }
    for part in line.items(Key::KernelsUsed) {
        linker.kernels_used(&part.to_string_lossy());
    }
    // A debugger may be asked about any kernel.
    if (line.has(Key::IgnoreHostInfo) || line.has(Key::Debug)) && !line.has(Key::KernelsUsed) {
        linker.kernels_used("");
    }
    for name in line.items(Key::Library) {
        linker.library(name.to_string_lossy());
    }
    line.items(Key::LibraryPath).fold(&mut linker, Linker::library_folder);
    let more_folders = call.env.var("LIBRARY_PATH").unwrap_or_default();
    let more_folders = std::env::split_paths(&more_folders).filter(|it| it != Path::new(""));
    more_folders.fold(&mut linker, Linker::library_folder);

    let mut build = Build::new();
    build.linker(linker).inputs(&line.inputs).arch(&target.to_string());
    build.require_cubins(true);
    // Under nvcc that is the ptxas which made the objects, whatever `CUDA_HOME` says.
    if call.env.var("PTXAS").is_none()
        && let Ok(ptxas) = call.toolchain().find_original(Tool::Ptxas)
    {
        build.ptxas(ptxas);
    }
    build.cancel_with(interrupt::tools());
    build
}
