//! The lint rules, on a build's inputs. CUDA source is checked as the PTX that nvcc makes of it.

use std::collections::HashSet;
use std::path::Path;

use fatbin_writer::Parallel;
use ptx_parser::lint::{Group, Level, Levels, check_and_lint, lint, rules};
use ptx_parser::{CheckOptions, Diagnostic, Place, Source, Target};
use ptx_toolchain::SourceFiles;

use super::Build;
use super::session::Session;
use super::sources::{Listed, Origin};
use super::targets::Entries;
use crate::error::stop_on_error;
use crate::{Error, Input, demangled};

/// # Linting
///
/// These need the feature `lint`.
impl Build {
    /// Runs the lint rules on the PTX and CUDA inputs. A finding at the level `Deny` fails the build.
    ///
    /// ```
    /// use ptx_link::ptx_parser::lint::{Level, Levels};
    ///
    /// let mut levels = Levels::default();
    /// levels.set("impossible-launch-bounds", Level::Deny)?;
    /// let mut build = ptx_link::Build::new();
    /// build.text("k.ptx", ".version 8.0 .target sm_80 .entry k() .reqntid 2048 { ret; }");
    /// assert!(build.arch("compute_80").lint(levels).build().is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn lint(&mut self, levels: Levels) -> &mut Self {
        self.levels = Some(levels);
        self
    }

    /// What nvcc and the rules find in one CUDA source on these targets, under this build's settings for nvcc.
    ///
    /// # Errors
    /// [`Error::Environment`] if nvcc cannot be run.
    pub fn lint_cuda(
        &self,
        file: impl AsRef<Path>,
        targets: &[Target],
        levels: &Levels,
    ) -> Result<Vec<Diagnostic>, Error> {
        let (mut found, mut files) = (Vec::new(), SourceFiles::default());
        for &target in targets {
            match self.cuda_to_ptx(&file, target) {
                Ok(source) => {
                    let mut diagnostics = ptx_findings(&source, levels);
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
}

/// Reports the findings of the rules. All else that is wrong with an input is left to the build.
pub(super) fn run(
    sources: &[Listed],
    read: &[Option<Input>],
    entries: &Entries,
    session: &mut Session<'_>,
) -> Result<(), Error> {
    let build = session.build;
    let Some(levels) = &build.levels else { return Ok(()) };
    let of_source = |&(source, input): &(&Listed, &Option<Input>)| {
        // Line information takes another run of nvcc, so one target has to do.
        let target = entries.all().map(|it| it.source).filter(|&it| source.is_for(it)).max()?;
        match (&source.origin, input) {
            (Origin::Module { module, .. }, _) => Some(lint(module, levels)),
            (_, None) => build.lint_cuda(source.cuda_source()?, &[target], levels).ok(),
            (_, Some(input)) => {
                input.members().first()?.lone_ptx()?;
                let text = Source::from_bytes(input.name(), &input.files().next()?.ok()?);
                Some(check_and_lint(&text, &CheckOptions::default(), levels).1)
            }
        }
    };
    let found = session.runner.map(&Vec::from_iter(sources.iter().zip(read)), of_source);
    let of_rule = |finding: &Diagnostic| rules().iter().any(|rule| rule.code() == finding.code);
    let mut found = Vec::from_iter(found.into_iter().flatten().flatten().filter(of_rule));
    session.stopwatch.lap("lint");
    stop_on_error(&mut found)?;
    session.report.warn(found);
    Ok(())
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
        let plain = |word: &str| demangled(word).unwrap_or_else(|| word.to_owned());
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
