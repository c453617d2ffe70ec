//! All that `ptx lint` finds in a text, and the loop that repairs it.

use std::path::Path;

use ptx_parser::diagnostic::apply_fixes;
use ptx_parser::lint::{Levels, check_and_lint};
use ptx_parser::{CheckOptions, Checked, Diagnostic, Module, Source, Span, Target};
use ptx_toolchain::SourceFiles;

/// One fix can uncover another, but not without end.
const FIX_PASSES: usize = 8;

/// What a text is checked against.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linter {
    /// The level of each rule.
    pub levels: Levels,
    /// The GPUs that it must assemble for.
    pub architectures: Vec<Target>,
}

/// What [`Linter::lint`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Linted {
    /// The errors and the findings of the rules, in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether ptxas takes the text.
    pub is_valid: bool,
    /// The statements that could be read.
    pub module: Module,
    /// The text that syntax errors kept out of the module.
    pub skipped: Vec<Span>,
    /// The text between the braces of each function and section.
    pub bodies: Vec<Span>,
}

/// What [`Linter::fix`] made of a text.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fixed {
    /// The repaired text.
    pub source: Source,
    /// What is still wrong with it.
    pub diagnostics: Vec<Diagnostic>,
    /// How many repairs were made.
    pub fixes: usize,
}

impl Linter {
    /// Checks a text. The sources that its `.loc` lines name are looked for beside `path`.
    pub fn lint(&self, source: &Source, path: &Path) -> Linted {
        self.lint_with(source, path, CheckOptions::default())
    }

    /// [`Self::lint`] with options besides the architectures.
    pub fn lint_with(&self, source: &Source, path: &Path, options: CheckOptions) -> Linted {
        let options = self.architectures.iter().copied().fold(options, CheckOptions::arch);
        let (checked, findings) = check_and_lint(source, &options, &self.levels);
        let is_valid = checked.is_valid();
        let Checked { module, mut diagnostics, skipped, bodies, .. } = checked;
        self.levels.apply(&mut diagnostics);
        diagnostics.extend(findings);
        diagnostics.sort_by_key(Diagnostic::offset);
        SourceFiles::beside(path).annotate(&mut diagnostics, &module);
        Linted { diagnostics, is_valid, module, skipped, bodies }
    }

    /// Applies the repairs among a text's `diagnostics`, and those that they uncover, while the result is valid.
    pub fn fix(&self, source: Source, diagnostics: Vec<Diagnostic>, path: &Path) -> Fixed {
        let mut fixed = Fixed { source, diagnostics, fixes: 0 };
        for _ in 0..FIX_PASSES {
            let (text, applied @ 1..) = apply_fixes(&fixed.source, &fixed.diagnostics) else {
                break;
            };
            let source = Source::new(fixed.source.name(), text);
            let Linted { diagnostics, is_valid: true, .. } = self.lint(&source, path) else {
                break;
            };
            fixed = Fixed { source, diagnostics, fixes: fixed.fixes + applied };
        }
        fixed
    }
}
