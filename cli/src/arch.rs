//! The options that choose architectures, in our spelling and in nvcc's.

use std::ffi::OsString;

use clap::Subcommand as _;
use fatbin_writer::ArchRequest;

use crate::commands::Command;
use crate::failure::{self, Outcome};

/// nvcc's options with one dash, which clap would take for a row of letters, and their long forms.
const NVCC_OPTIONS: [(&str, &str); 4] = [
    ("-arch", "--gpu-architecture"),
    ("-code", "--gpu-code"),
    ("-gencode", "--generate-code"),
    ("-Xptxas", "--ptxas-options"),
];

#[derive(clap::Args)]
#[command(next_help_heading = "Architectures")]
pub(crate) struct ArchArgs {
    /// What to build: `sm_80,sm_90`, `compute_90`, `8.0;9.0+PTX`, `80-real;90-virtual`, `all`,
    /// `all-major` or `native`
    ///
    /// A list of `sm_` names gives a cubin for each, plus PTX for the highest without a suffix.
    #[arg(long, value_name = "LIST")]
    arch: Vec<ArchRequest>,

    /// nvcc's `-arch`, which is accepted too
    #[arg(long, value_name = "ARCH", overrides_with = "gpu_architecture")]
    gpu_architecture: Option<String>,

    /// nvcc's `-code`, which is accepted too
    #[arg(long, value_name = "CODES")]
    gpu_code: Vec<String>,

    /// nvcc's `-gencode`, which is accepted too: `arch=compute_80,code=[sm_80,compute_80]`
    #[arg(long, value_name = "SPEC")]
    generate_code: Vec<String>,
}

impl ArchArgs {
    /// All that the options ask for, which is empty if none was given.
    pub(crate) fn request(&self) -> Outcome<ArchRequest> {
        let arch = self.gpu_architecture.as_deref();
        let nvcc = ArchRequest::nvcc(arch, &self.gpu_code, &self.generate_code)
            .map_err(|error| failure::usage(error.to_string()))?;
        Ok(self.arch.iter().cloned().fold(nvcc, ArchRequest::merge))
    }
}

/// The command line, with nvcc's options after `build` in their long forms.
pub(crate) fn with_long_nvcc_options(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<_> = arguments.collect();
    let mut rest = arguments.iter_mut().skip(1);
    let command = rest.find(|word| word.to_str().is_some_and(Command::has_subcommand));
    if command.is_some_and(|command| command == "build") {
        for argument in rest.take_while(|argument| *argument != "--") {
            if let Some(long) = argument.to_str().and_then(long_form) {
                *argument = long.into();
            }
        }
    }
    arguments
}

fn long_form(argument: &str) -> Option<String> {
    let (name, value) = argument.split_at(argument.find('=').unwrap_or(argument.len()));
    let (_, long) = NVCC_OPTIONS.iter().find(|(short, _)| *short == name)?;
    Some(format!("{long}{value}"))
}
