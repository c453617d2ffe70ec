//! Applies the gates of instructions and special registers, and keeps a record of those met.

use rustc_hash::FxHashSet;

use super::value::Value;
use super::{Subject, report};
use crate::ast::{Header, TargetDirective};
use crate::diagnostic::Diagnostic;
use crate::isa::assign::Assignment;
use crate::isa::candidate::{Candidate, gate_of};
use crate::isa::codes;
use crate::isa::gate::{Remedy, Requirement, gate_holds};
use crate::isa::special::SpecialRegister;
use crate::isa::table::{Demand, Gate, Logic, Rule};
use crate::source::Span;
use crate::target::{Suffix, Target, Version};

/// The module's `.version` and `.target`, and what has been asked of them.
#[derive(Debug)]
pub(super) struct Gates {
    version: Version,
    target: Target,
    target_span: Span,
    requirements: Vec<Requirement>,
    /// The addresses of the rules and special registers behind `requirements`.
    recorded: FxHashSet<usize>,
}

/// The gates of `candidate` that apply with these operands.
fn applying<'a>(
    subject: Subject<'a>,
    candidate: &'a Candidate,
    assignment: &'a Assignment,
) -> impl Iterator<Item = &'static Rule> {
    candidate.gates.iter().copied().chain(triggered(subject, candidate, assignment))
}

/// Those of them that the operands bring.
fn triggered<'a>(
    subject: Subject<'a>,
    candidate: &'a Candidate,
    assignment: &'a Assignment,
) -> impl Iterator<Item = &'static Rule> {
    let gates = candidate.open_rules.iter().filter(|open| open.rule.is_gate());
    gates.filter(move |open| subject.site.triggers(open, assignment)).map(|open| open.rule)
}

/// A sentence of the table in the style of a line of help.
fn as_help(sentence: &str) -> String {
    let (first, rest) = sentence.split_at(sentence.ceil_char_boundary(1));
    first.to_lowercase() + rest.trim_end_matches('.')
}

impl Gates {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            version: header.version,
            target: header.target.target,
            target_span: header.target.span,
            requirements: Vec::new(),
            recorded: FxHashSet::default(),
        }
    }

    /// Follows a `.target` that is restated further down.
    pub(super) fn retarget(&mut self, directive: &TargetDirective) {
        (self.target, self.target_span) = (directive.target, directive.span);
    }

    #[inline]
    pub(super) fn target(&self) -> Target {
        self.target
    }

    pub(super) fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }

    fn is_open(&self, rule: &Rule) -> bool {
        match &rule.demand {
            Demand::Needs(gate) => gate_holds(gate, self.version, self.target),
            Demand::Removed(gate) => !gate_holds(gate, self.version, self.target),
            Demand::Require(_) | Demand::Forbid(_) => true,
        }
    }

    /// Whether all gates are open; if so, records them. `cleared` spares a second look at the fixed ones.
    #[inline]
    pub(super) fn admit(
        &mut self,
        subject: Subject,
        candidate: &Candidate,
        assignment: &Assignment,
        cleared: &mut Option<Target>,
    ) -> bool {
        if *cleared == Some(self.target)
            && triggered(subject, candidate, assignment).next().is_none()
        {
            return true;
        }
        let open = applying(subject, candidate, assignment).all(|rule| self.is_open(rule));
        if open {
            self.record(subject, candidate, assignment);
            *cleared = Some(self.target);
        }
        open
    }

    fn record(&mut self, subject: Subject, candidate: &Candidate, assignment: &Assignment) {
        for rule in applying(subject, candidate, assignment) {
            if self.recorded.insert(std::ptr::from_ref(rule).addr()) {
                let (subject, span) = report::blame(subject, candidate, rule, assignment);
                self.requirements.extend(gate_of(rule).map(|gate| Requirement {
                    gate,
                    subject,
                    span,
                }));
            }
        }
    }

    /// Records the gates, of which some are closed, and says what would open them all.
    pub(super) fn refuse(
        &mut self,
        subject: Subject,
        candidate: &Candidate,
        assignment: &Assignment,
    ) -> Diagnostic {
        self.record(subject, candidate, assignment);
        let rules: Vec<_> = applying(subject, candidate, assignment).collect();
        let closed: Vec<_> = rules.iter().copied().filter(|rule| !self.is_open(rule)).collect();
        let (what, span) = match closed[..] {
            [rule] => report::blame(subject, candidate, rule, assignment),
            _ => (format!("`{}`", subject.text()), subject.mnemonic_span()),
        };
        for rule in closed {
            if let Demand::Removed(gate) = &rule.demand {
                return self.removed(subject, candidate, &what, span, gate);
            }
        }
        let gate = Logic::All(rules.into_iter().filter_map(gate_of).collect());
        self.closed(subject, &what, span, &gate)
    }

    fn removed(
        &self,
        subject: Subject,
        candidate: &Candidate,
        what: &str,
        span: Span,
        gate: &Gate,
    ) -> Diagnostic {
        let Self { version, target, .. } = self;
        let message = format!("{what} no longer exists in .version {version} for {target}");
        let diagnostic = Diagnostic::error(&codes::REMOVED, message)
            .at(subject.site.module.place(span), format!("removed from {gate}"));
        match &*candidate.form().about {
            "" => diagnostic,
            advice => diagnostic.with_help(as_help(advice)),
        }
    }

    fn closed(&self, subject: Subject, what: &str, span: Span, gate: &Gate) -> Diagnostic {
        let module = subject.site.module;
        let remedy = Remedy::new(gate, self.version, self.target);
        let version = remedy.version.map(|_| format!(".version {}", self.version));
        let target = remedy.targets.first().map(|_| format!(".target {}", self.target));
        let code = if target.is_some() { &codes::NEEDS_TARGET } else { &codes::NEEDS_VERSION };
        let has =
            [&version, &target].into_iter().flatten().cloned().collect::<Vec<_>>().join(" and ");
        let message = format!("{what} needs {remedy}, but the module has {has}");
        let mut diagnostic = Diagnostic::error(code, message)
            .at(module.place(span), format!("needs {remedy}"))
            .with_related(version.and(module.place(module.header.version_span)), "the version")
            .with_related(target.and(module.place(self.target_span)), "the target");
        if let (Some(needed), []) = (remedy.version, &remedy.targets[..]) {
            diagnostic = diagnostic
                .with_suggestion(module.place(module.header.version_span), needed.to_string());
        }
        let same_gpu = |it: &&Target| it.assembles_for(self.target.with_suffix(Suffix::Arch));
        if let Some(suffixed) = remedy.targets.iter().find(same_gpu) {
            let target = self.target.with_suffix(suffixed.suffix());
            diagnostic = diagnostic
                .with_help(format!("write `.target {target}`, which ties the module to fewer GPUs"))
                .with_suggestion(module.place(self.target_span), target.to_string());
        }
        diagnostic
    }

    /// Applies the gates of the special registers that checking the operands came across.
    #[inline]
    pub(super) fn check_special_registers(
        &mut self,
        subject: Subject,
    ) -> Result<(), Box<Diagnostic>> {
        if subject.site.met_special.get() { self.check_each_special(subject) } else { Ok(()) }
    }

    #[inline(never)]
    fn check_each_special(&mut self, subject: Subject) -> Result<(), Box<Diagnostic>> {
        let (site, mut verdict) = (subject.site, Ok(()));
        let mut visit = |id, _| {
            if let (Value::Special(register), Ok(())) = (site.value(id), &verdict) {
                verdict = self.check_special(subject, register, site.pool.span(id));
            }
        };
        subject.instruction.guard.inspect(|&guard| visit(guard, site.pool.get(guard)));
        site.pool.walk(subject.instruction.operands, &mut visit);
        site.met_special.set(false);
        verdict
    }

    fn check_special(
        &mut self,
        subject: Subject,
        register: &'static SpecialRegister,
        span: Span,
    ) -> Result<(), Box<Diagnostic>> {
        let what = || format!("`{}`", register.name());
        if self.recorded.insert(register.name().as_ptr().addr()) {
            self.requirements.push(Requirement { gate: register.gate(), subject: what(), span });
        }
        if !register.exists(self.version, self.target) {
            return Err(self.closed(subject, &what(), span, &register.gate()).into());
        }
        let function = subject.site.function;
        let lacks = |kind: &_| function.signature.directives.iter().all(|it| it.kind != *kind);
        match register.directive().filter(|kind| function.is_kernel() && lacks(kind)) {
            Some(kind) => {
                let message = format!("{} needs `{kind}` on the kernel", what());
                let error = Diagnostic::error(&codes::OPERAND_CONFLICT, message);
                Err(error.at(subject.site.module.place(span), "").into())
            }
            None => Ok(()),
        }
    }
}
