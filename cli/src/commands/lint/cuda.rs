//! CUDA source, which is checked as the PTX that nvcc makes of it.

use std::path::{Path, PathBuf};

use ptx_link::Build;
use ptx_parser::target::Suffix;
use ptx_parser::{Diagnostic, Target};
use ptx_workspace::Linter;

use super::compile_commands::{Databases, Flags};
use crate::failure::{self, Outcome};

#[derive(Default, clap::Args)]
#[command(next_help_heading = "CUDA source")]
pub(super) struct CudaArgs {
    /// Look for headers here. `-D NAME=VALUE` and `-D UPPER_CASE` define macros
    #[arg(short = 'I', long = "include-path", value_name = "DIR")]
    include: Vec<PathBuf>,

    /// Define a macro, whatever its name
    #[arg(long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,

    /// Options for nvcc, quoted as for a shell
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    nvcc_options: Vec<String>,

    /// Take each file's flags from this compile_commands.json, or its folder [default: the nearest, also in build/]
    #[arg(short = 'p', long, value_name = "PATH")]
    compile_commands: Option<PathBuf>,

    #[arg(skip)]
    databases: Databases,
}

impl CudaArgs {
    /// The findings for each of the linter's targets, or else for those that the file is compiled for.
    pub(super) fn lint(
        &self,
        path: &Path,
        macros: &[String],
        linter: &Linter,
    ) -> Outcome<Vec<Diagnostic>> {
        let flags = self.databases.flags(path, self.compile_commands.as_deref())?;
        let build = self.build(&flags, macros)?;
        // Nearly all code compiles for Hopper with its own instructions.
        let fallback = [Target::sm(90).with_suffix(Suffix::Arch)];
        let choices = [&linter.architectures[..], &flags.targets, &fallback];
        let targets = choices.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
        build.lint_cuda(path, targets, &linter.levels)
    }

    fn build(&self, flags: &Flags, macros: &[String]) -> Outcome<Build> {
        let mut build = Build::new();
        for folder in self.include.iter().chain(&flags.includes) {
            build.include(folder);
        }
        for definition in flags.defines.iter().chain(&self.define).chain(macros) {
            build.define(definition, None);
        }
        let mut options = flags.options.clone();
        for list in &self.nvcc_options {
            let unclosed =
                || failure::usage(format!("--nvcc-options has an unclosed quote: {list}"));
            options.extend(shlex::split(list).ok_or_else(unclosed)?);
        }
        for option in options {
            build.nvcc_option(option);
        }
        Ok(build)
    }
}
