//! The state of one validation, and its walk over the module.
//!
//! The walk goes in written order, as ptxas knows a name only from its declaration on.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::damage::Damage;
use super::debug::DebugFacts;
use super::features::Feature;
use super::symbols::Declared;
use super::{CheckOptions, Follower, memory_limits};
use crate::ast::{Function, Item, Module, Name};
use crate::diagnostic::{Code, Diagnostic, Fix, Severity};
use crate::scope::{Bindings, Globals, References};
use crate::source::Span;
use crate::target::Target;
use crate::{isa, limits};

pub(super) struct Validator<'a> {
    pub(super) module: &'a Module,
    pub(super) options: &'a CheckOptions,
    pub(super) damage: &'a Damage<'a>,
    pub(super) globals: &'a Globals,
    /// The index of the item being checked.
    pub(super) position: usize,
    /// The `.target` in force. One inside a function holds for the rest of the module.
    pub(super) target: Target,
    /// The functions and variables at module scope so far, and whether each is a `name<count>`.
    pub(super) symbols: FxHashMap<(Name, bool), Declared<'a>>,
    /// The first size of each variable that is declared again. One that its initialiser decides is costly to find.
    pub(super) redeclared_sizes: FxHashMap<(Name, bool), Option<u64>>,
    pub(super) debug: DebugFacts,
    /// Each feature in use, with its first place.
    pub(super) features: Vec<(Feature, Span)>,
    /// One function with several results turns the calling convention off for the whole module.
    pub(super) has_calling_convention: bool,
    /// How many more candidates the search for a similar name may compare.
    pub(super) suggestion_budget: usize,
    diagnostics: Vec<Diagnostic>,
    errors: usize,
    warned: FxHashSet<String>,
}

/// What a validation leaves.
pub(super) struct Findings {
    pub(super) diagnostics: Vec<Diagnostic>,
    pub(super) features: Vec<(Feature, Span)>,
    pub(super) instructions: Vec<isa::Requirement>,
}

impl Validator<'_> {
    pub(super) fn run(module: &Module, options: &CheckOptions, damage: Damage) -> Findings {
        Self::run_with(module, options, damage, &mut |_, _| {})
    }

    pub(super) fn run_with(
        module: &Module,
        options: &CheckOptions,
        damage: Damage,
        follower: Follower,
    ) -> Findings {
        let globals = Globals::new(module);
        let mut instructions = isa::Checker::new(module, &globals);
        let mut validator = Validator {
            module,
            options,
            damage: &damage,
            globals: &globals,
            position: 0,
            target: module.target(),
            symbols: FxHashMap::default(),
            redeclared_sizes: FxHashMap::default(),
            debug: DebugFacts::default(),
            features: Vec::new(),
            has_calling_convention: module
                .functions()
                .all(|function| function.signature.results.len() <= 1),
            suggestion_budget: limits::SUGGESTION_CANDIDATES,
            diagnostics: Vec::new(),
            errors: 0,
            warned: FxHashSet::default(),
        };
        validator.module(&mut instructions, follower);
        let Validator { diagnostics, features, .. } = validator;
        Findings { diagnostics, features, instructions: instructions.requirements().to_vec() }
    }
}

impl<'a> Validator<'a> {
    fn module(&mut self, instructions: &mut isa::Checker, follower: Follower) {
        self.header();
        for item in &self.module.items {
            self.item(item, instructions, follower);
            self.position += 1;
            if self.is_full() {
                return self.stop();
            }
        }
        if !self.damage.any() {
            self.missing_definitions();
            self.missing_debug_information();
        }
        let Self { module, globals, options, .. } = *self;
        let references = LazyCell::new(|| References::new(module, globals));
        for error in memory_limits(module, globals, || &references, &options.architectures) {
            self.report(error);
        }
        if self.is_full() {
            self.stop();
        }
    }

    fn item(&mut self, item: &'a Item, instructions: &mut isa::Checker, follower: Follower) {
        match item {
            Item::Function(function) => self.function(function, instructions, follower),
            Item::Variable(variable) => {
                self.module_variable(variable);
                self.declare_variable(variable);
            }
            Item::Alias(alias) => self.alias(alias),
            Item::Pragma(pragma) => self.module_pragma(pragma),
            Item::File(file) => self.file(file),
            Item::Section(section) => self.section(section),
            Item::IntermediateSource(source) => {
                self.require(Feature::INTERMEDIATE_SOURCE, source.span)
            }
        }
    }

    fn function(
        &mut self,
        function: &'a Function,
        instructions: &mut isa::Checker,
        follower: Follower,
    ) {
        let errors_before = self.errors;
        self.function_head(function);
        self.declare_function(function);
        let Some(body) = &function.body else { return };
        let bindings = Bindings::new(function, self.globals, &self.module.names);
        self.body(function, body, &bindings);
        if !self.damage.hides_header() {
            instructions.check_function(function, &bindings, &mut |error| {
                self.misfit(error);
                self.is_full()
            });
        }
        let is_sound = if self.options.unfinished {
            self.errors == errors_before
                && !self.damage.hides_header()
                && !self.damage.is_in(function)
        } else {
            self.errors == 0 && !self.damage.any()
        };
        if is_sound {
            follower(function, bindings);
        }
    }

    /// Reports an instruction that does not fit the table.
    fn misfit(&mut self, mut diagnostic: Diagnostic) {
        let may_be_newer = isa::is_unknown(diagnostic.code) || self.is_newer_than_table();
        if self.options.defer_instructions || (self.options.allow_newer && may_be_newer) {
            diagnostic.severity = Severity::Warning;
            diagnostic.help.push("it is passed on as written, and ptxas decides".to_owned());
        }
        self.report(diagnostic);
    }

    fn stop(&mut self) {
        let source = self.module.sources.iter().next();
        self.diagnostics.push(crate::syntax::too_many_errors(source));
    }

    /// Whether the limit on errors is reached.
    pub(super) fn is_full(&self) -> bool {
        self.errors >= limits::DIAGNOSTICS
    }

    /// The text of a name.
    pub(super) fn text(&self, name: Name) -> String {
        self.module.names.string(name)
    }

    /// Reports an error, to which the caller may add.
    #[cold]
    pub(super) fn error(
        &mut self,
        code: &'static Code,
        span: Span,
        message: impl Into<String>,
    ) -> Reported<'_> {
        self.report(Diagnostic::error(code, message).at(self.module.place(span), ""))
    }

    /// Reports what may only be newer than ptxkit: an error, unless the options allow that.
    #[cold]
    pub(super) fn unknown(
        &mut self,
        code: &'static Code,
        span: Span,
        message: String,
    ) -> Reported<'_> {
        let severity = if self.options.allow_newer { Severity::Warning } else { Severity::Error };
        self.report(Diagnostic::new(severity, code, message).at(self.module.place(span), ""))
    }

    /// Keeps a diagnostic, unless it is past the limit or repeats a warning.
    pub(super) fn report(&mut self, mut diagnostic: Diagnostic) -> Reported<'_> {
        let is_kept = if diagnostic.is_error() {
            self.errors += 1;
            self.errors <= limits::DIAGNOSTICS
        } else {
            self.warned.len() < limits::DIAGNOSTICS
                && self.warned.insert(diagnostic.message.clone())
        };
        let item = self.module.items.get(self.position).and_then(Item::function);
        if let (None, Some(function)) = (&diagnostic.primary, item) {
            // A built module has no text to point at.
            diagnostic.help.push(format!("this is in `{}`", self.text(function.name)));
        }
        let diagnostic = is_kept.then(|| self.diagnostics.push_mut(diagnostic));
        Reported { diagnostic, module: self.module }
    }
}

/// A diagnostic that has just been reported.
pub(super) struct Reported<'v> {
    diagnostic: Option<&'v mut Diagnostic>,
    module: &'v Module,
}

impl Reported<'_> {
    /// Sets the words under the guilty place.
    pub(super) fn label(mut self, message: impl Into<String>) -> Self {
        if let Some(label) = self.diagnostic.as_mut().and_then(|found| found.primary.as_mut()) {
            label.message = message.into();
        }
        self
    }

    pub(super) fn related(mut self, span: Span, message: impl Into<String>) -> Self {
        if let (Some(found), Some(place)) = (&mut self.diagnostic, self.module.place(span)) {
            found.related.push(crate::diagnostic::Label { place, message: message.into() });
        }
        self
    }

    pub(super) fn help(mut self, help: impl Into<Option<String>>) -> Self {
        if let Some(found) = &mut self.diagnostic {
            found.help.extend(help.into());
        }
        self
    }

    /// Asks whether `meant` should stand for the word `written` at the guilty place.
    pub(super) fn did_you_mean(mut self, written: &str, meant: Option<String>) -> Self {
        if let (Some(found), Some(meant)) = (&mut self.diagnostic, meant) {
            found.help.push(format!("did you mean `{meant}`?"));
            let place = found.primary.as_ref().and_then(|label| label.place.find(written));
            found.suggestion = place.map(|place| Fix { place, replacement: meant }.into());
        }
        self
    }

    /// [`Self::help`] for a fixed text.
    pub(super) fn hint(self, help: &str) -> Self {
        self.help(help.to_owned())
    }
}
