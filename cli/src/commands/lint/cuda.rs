//! CUDA source, which is checked as the PTX that nvcc makes of it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ptx_link::{Build, Error};
use ptx_parser::lint::{Group, Level, Levels, check_and_lint, rules};
use ptx_parser::target::Suffix;
use ptx_parser::{CheckOptions, Diagnostic, Place, Source, Target};
use ptx_toolchain::SourceFiles;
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
        let (mut found, mut files) = (Vec::new(), SourceFiles::default());
        for &target in choices.into_iter().find(|it| !it.is_empty()).unwrap_or_default() {
            match build.cuda_to_ptx(path, target) {
                Ok(source) => {
                    let mut diagnostics = ptx_findings(&source, &linter.levels);
                    files.trace_back(&mut diagnostics, &source);
                    diagnostics.iter_mut().for_each(demangle);
                    found.extend(diagnostics);
                }
                Err(Error::Input(errors)) => found.extend(errors),
                Err(failure) => return Err(failure),
            }
        }
        // Each target and each instance of a template gives the same line the same finding.
        let mut seen = HashSet::new();
        found.retain(|it| match &it.primary {
            Some(label) => {
                !is_allowed(it, &label.place) && seen.insert((it.code, label.place.to_string()))
            }
            None => seen.insert((it.code, it.message.clone())),
        });
        Ok(found)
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

/// How nvcc spells its PTX is not the user's concern, so the rules about that are left out.
fn ptx_findings(source: &Source, levels: &Levels) -> Vec<Diagnostic> {
    let mut levels = levels.clone();
    for group in [Group::Compatibility, Group::Unused] {
        levels.set(group.name(), Level::Allow).expect("every group is known");
    }
    let (checked, findings) = check_and_lint(source, &CheckOptions::default(), &levels);
    checked.diagnostics.into_iter().filter(Diagnostic::is_error).chain(findings).collect()
}

/// Gives the names that a finding quotes as the source has them.
fn demangle(finding: &mut Diagnostic) {
    for text in std::iter::once(&mut finding.message).chain(&mut finding.help) {
        let plain = |word: &str| ptx_link::demangled(word).unwrap_or_else(|| word.to_owned());
        *text = Vec::from_iter(text.split('`').map(plain)).join("`");
    }
}

/// Whether a `ptx-lint: allow(…)` comment on a line, or alone on the one before, names the finding's rule.
fn is_allowed(finding: &Diagnostic, place: &Place) -> bool {
    let Some(rule) = rules().iter().find(|rule| rule.code() == finding.code) else { return false };
    let text = |line| place.source().line_range(line).map(|range| &place.source().text()[range]);
    let before = text(place.line() - 1).filter(|it| it.trim_start().starts_with("//"));
    text(place.line()).into_iter().chain(before).any(|line| {
        let list =
            || line.split_once("ptx-lint:")?.1.trim_start().strip_prefix("allow(")?.split_once(')');
        let mut names = list().into_iter().flat_map(|(list, _)| list.split(',')).map(str::trim);
        names.any(|name| [rule.name(), rule.group().name(), "all"].contains(&name))
    })
}
