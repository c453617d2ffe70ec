//! Finds the faults that ptxas lets through.
//!
//! [`lint`] runs the [`rules`] that [`Levels`] switches on. `docs/rules.md` describes each.
//!
//! ```
//! use ptx_parser::lint::{Level, Levels, lint};
//!
//! let text = "
//!     .version 8.0
//!     .target sm_80
//!     .visible .entry scale() .reqntid 2048 { ret; }";
//! let module = ptx_parser::parse(&ptx_parser::Source::new("scale.ptx", text)).module;
//!
//! let mut levels = Levels::default();
//! assert_eq!(lint(&module, &levels)[0].code.name(), "impossible-launch-bounds");
//!
//! levels.set("impossible-launch-bounds", Level::Allow)?;
//! assert!(lint(&module, &levels).is_empty());
//! # Ok::<(), ptx_parser::lint::UnknownRule>(())
//! ```

mod analysis;
mod comments;
mod levels;
mod rule;
mod rules;
mod simulation;
mod unfinished;

use std::cell::LazyCell;
use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::analysis::{FunctionFacts, ModuleFacts};
use self::comments::Comments;
pub use self::levels::{Level, Levels, UnknownRule};
use self::rule::Check;
pub use self::rule::{Group, Rule};
use crate::ast::Function;
use crate::scope::Bindings;
use crate::validate::check_parsed;
use crate::{CheckOptions, Checked, Diagnostic, Module, Severity, Source, limits};

/// Every rule, in the order of their groups.
pub fn rules() -> &'static [&'static Rule] {
    rules::ALL
}

/// Runs the rules on a module and gives their findings in the order of the text.
///
/// The module should be free of errors: otherwise the findings may be wrong. A comment such as
/// `// ptx-lint: allow(divergent-barrier)` overrides `levels` for the statement that it follows or precedes,
/// for a function if that statement is its header, and for the file if it is `.version`.
pub fn lint(module: &Module, levels: &Levels) -> Vec<Diagnostic> {
    let comments = Comments::read(module);
    let Some(mut linter) = Linter::new(module, levels, &comments) else { return Vec::new() };
    for function in module.functions().filter(|function| function.body.is_some()) {
        linter.function(function, Bindings::new(function, &linter.facts.globals, &module.names));
    }
    linter.finish()
}

/// Does [`check`] and, if that finds no error, [`lint`]. It is faster than the two, as it works on each function once.
///
/// ```
/// use ptx_parser::lint::{Levels, check_and_lint};
/// use ptx_parser::{CheckOptions, Source};
///
/// let text = ".version 8.0 .target sm_80 .entry k() .reqntid 2048 { ret; }";
/// let source = Source::new("k.ptx", text);
/// let (checked, findings) = check_and_lint(&source, &CheckOptions::default(), &Levels::default());
/// assert!(checked.is_valid());
/// assert_eq!(findings[0].code.name(), "impossible-launch-bounds");
/// ```
///
/// [`check`]: crate::check
pub fn check_and_lint(
    source: &Source,
    options: &CheckOptions,
    levels: &Levels,
) -> (Checked, Vec<Diagnostic>) {
    let parsed = crate::parse(source);
    let comments = Comments::read(&parsed.module);
    let mut linter = Linter::new(&parsed.module, levels, &comments);
    let diagnostics = check_parsed(source, &parsed, options, &mut |function, bindings| {
        if let Some(linter) = &mut linter {
            linter.function(function, bindings);
        }
    });
    let is_valid = !diagnostics.iter().any(Diagnostic::is_error);
    let mut findings =
        linter.filter(|_| is_valid || options.unfinished).map_or(Vec::new(), Linter::finish);
    let checked = Checked::new(parsed, diagnostics);
    if !is_valid || options.excerpt {
        findings.retain(|finding| unfinished::stands(finding, &checked));
    }
    (checked, findings)
}

/// One run of the rules on one module.
struct Linter<'a> {
    facts: ModuleFacts<'a>,
    /// The indices of the rules that run.
    active: Vec<usize>,
    report: Report<'a>,
}

impl<'a> Linter<'a> {
    /// `None` if no rule is switched on.
    fn new(module: &'a Module, levels: &'a Levels, comments: &'a Comments) -> Option<Self> {
        let runs = |&index: &usize| levels.at(index) != Level::Allow || comments.switch_on(index);
        let active: Vec<_> = (0..rules().len()).filter(runs).collect();
        let report =
            Report { levels, comments, rule: 0, found: Vec::new(), causes: FxHashMap::default() };
        (!active.is_empty()).then(|| Self { facts: ModuleFacts::new(module), active, report })
    }

    fn function(&mut self, function: &Function, bindings: Bindings) {
        let facts = LazyCell::new(|| FunctionFacts::bound(&self.facts, function, bindings));
        for &index in &self.active {
            if let Check::Function(check) = rules()[index].check
                && let Some(facts) = &*facts
            {
                check(facts, self.report.of(index));
            }
        }
    }

    fn finish(mut self) -> Vec<Diagnostic> {
        for &index in &self.active {
            if let Check::Module(check) = rules()[index].check {
                check(&self.facts, self.report.of(index));
            }
        }
        self.report.finish()
    }
}

/// Takes the findings of one rule after another.
struct Report<'a> {
    levels: &'a Levels,
    comments: &'a Comments,
    /// The index of the rule that is running.
    rule: usize,
    found: Vec<Diagnostic>,
    /// For each rule and cause, the index of its finding and the places of the others.
    causes: FxHashMap<(usize, Severity, u64), (usize, FxHashSet<usize>)>,
}

impl Report<'_> {
    fn of(&mut self, rule: usize) -> &mut Self {
        self.rule = rule;
        self
    }

    /// Adds a finding at the level that its place has.
    fn add(&mut self, mut finding: Diagnostic) {
        let Some(severity) = self.severity(&finding) else { return };
        // Past the limit there is still room for one error, so that a denied rule is never lost.
        let room = limits::DIAGNOSTICS + usize::from(severity == Severity::Error);
        if self.found.len() <= room {
            finding.severity = severity;
            self.found.push(finding);
        }
    }

    /// Adds a finding, or only counts it if the module has one with the same cause, as unrolled copies do.
    fn add_for(&mut self, cause: impl Hash, finding: Diagnostic) {
        let Some(severity) = self.severity(&finding) else { return };
        let key = (self.rule, severity, FxBuildHasher.hash_one(cause));
        let (_, places) =
            self.causes.entry(key).or_insert((self.found.len(), FxHashSet::default()));
        if places.insert(finding.offset()) && places.len() == 1 {
            self.add(finding);
        }
    }

    fn severity(&self, finding: &Diagnostic) -> Option<Severity> {
        let place = finding.primary.as_ref().map(|label| &label.place);
        let commented = place.and_then(|place| self.comments.level(self.rule, place));
        self.levels.severity(commented.unwrap_or(self.levels.at(self.rule)))
    }

    fn finish(mut self) -> Vec<Diagnostic> {
        for (index, places) in self.causes.values().filter(|(_, places)| places.len() > 1) {
            if let Some(finding) =
                self.found.get_mut(*index).filter(|it| places.contains(&it.offset()))
            {
                finding.help.push(format!(
                    "the same cause shows at {} places, of which this is the first",
                    places.len()
                ));
            }
        }
        let beyond = self.found.split_off(self.found.len().min(limits::DIAGNOSTICS));
        self.found.sort_by_cached_key(|finding| {
            let place = finding.primary.as_ref().map(|label| &label.place);
            place.map(|place| (place.source().name().to_owned(), place.range().start))
        });
        if let Some(mut last) = beyond.into_iter().max_by_key(|finding| finding.severity) {
            last.help
                .push(format!("there may be more findings than these {}", limits::DIAGNOSTICS));
            self.found.push(last);
        }
        self.found
    }
}
