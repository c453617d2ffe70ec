//! Checks instructions against the table.
//!
//! Finding a fault allocates nothing and yields plain data; words are made only for the one reported.

mod address;
mod cta_group;
mod gates;
pub(super) mod modifiers;
mod operand;
mod report;
mod shapes;
mod value;
mod vector;
mod wording;

use self::cta_group::FirstGroup;
use self::gates::Gates;
use self::operand::Fault;
use self::shapes::{Passed, Shape};
use self::value::Site;
use super::assign::{Assignment, Misshapen};
use super::candidate::Candidate;
use super::expected::Expected;
use super::gate::Requirement;
use super::mnemonic::{BySymbol, Mnemonic};
use super::table::{Kind, Rule};
use crate::ast::{Function, Instruction, Module, StatementKind};
use crate::diagnostic::Diagnostic;
use crate::scope::{Bindings, Globals};
use crate::source::Span;
use crate::target::Target;

/// Checks the instructions of one module: modifiers, operands, versions and targets.
///
/// It is silent about names that are not declared, and does not compare a call with its callee.
#[derive(Debug)]
pub(crate) struct Checker<'m> {
    module: &'m Module,
    globals: &'m Globals,
    mnemonics: BySymbol<Entry>,
    gates: Gates,
    first_group: FirstGroup,
}

/// What is known about one mnemonic of the module.
#[derive(Debug)]
struct Entry {
    mnemonic: Mnemonic,
    /// For each candidate, the target under which its fixed gates were found open.
    cleared: Vec<Option<Target>>,
    /// What is wrong with the mnemonic, if it has no candidate.
    complaint: Option<modifiers::Complaint>,
    cta_group: Option<&'static str>,
    passed: Passed,
}

/// One instruction where it stands.
#[derive(Clone, Copy)]
struct Subject<'a> {
    site: &'a Site<'a>,
    instruction: &'a Instruction,
    span: Span,
}

/// Why operands of the right shape do not suit a candidate.
#[derive(Clone, Copy)]
enum Failure {
    /// The operand with this index has a fault.
    Operand(usize, Fault),
    Rule(&'static Rule),
    /// Under `texmode_independent`, a texture has no sampler beside it.
    NoSampler,
}

impl<'m> Checker<'m> {
    /// A checker for `module`, under its own `.version` and `.target`.
    pub(crate) fn new(module: &'m Module, globals: &'m Globals) -> Self {
        let gates = Gates::new(&module.header);
        Self {
            module,
            globals,
            mnemonics: BySymbol::default(),
            gates,
            first_group: FirstGroup::default(),
        }
    }

    /// Reports the first error, or else warning, of each instruction of `function`, whose names `bindings` binds.
    ///
    /// It ends early if `report` says that it has had enough.
    pub(crate) fn check_function(
        &mut self,
        function: &Function,
        bindings: &Bindings,
        report: &mut dyn FnMut(Diagnostic) -> bool,
    ) {
        let Some(body) = &function.body else { return };
        let site = Site::new(self.module, self.globals, function, body, bindings);
        self.first_group = FirstGroup::default();
        for statement in &body.statements {
            match &statement.kind {
                StatementKind::Instruction(instruction) => {
                    let subject = Subject { site: &site, instruction, span: statement.span };
                    if let Err(diagnostic) = self.check(subject)
                        && report(*diagnostic)
                    {
                        return;
                    }
                }
                StatementKind::Target(directive) => self.gates.retarget(directive),
                _ => {}
            }
        }
    }

    /// What the instructions checked so far ask of `.version` and `.target`, each at its first use.
    pub(crate) fn requirements(&self) -> &[Requirement] {
        self.gates.requirements()
    }

    #[inline(always)]
    fn check(&mut self, subject: Subject) -> Result<(), Box<Diagnostic>> {
        let symbol = subject.instruction.mnemonic;
        let passed = &self.mnemonics.get_or_insert(symbol, || Entry::new(subject.text())).passed;
        let shape = passed.shape(subject.site, subject.instruction.operands);
        if !shape.is_some_and(|shape| passed.contains(shape, self.gates.target())) {
            return self.check_in_full(subject, shape);
        }
        subject.check_guard()?;
        self.gates.check_special_registers(subject)
    }

    #[inline(never)]
    fn check_in_full(
        &mut self,
        subject: Subject,
        shape: Option<Shape>,
    ) -> Result<(), Box<Diagnostic>> {
        let symbol = subject.instruction.mnemonic;
        let entry = self.mnemonics.get_or_insert(symbol, || Entry::new(subject.text()));
        if let Some(complaint) = &entry.complaint {
            return Err(complaint.diagnostic(subject).into());
        }
        let mut closed = None;
        for (candidate, cleared) in entry.mnemonic.candidates().iter().zip(&mut entry.cleared) {
            let Ok(assignment) = &subject.assign(candidate) else { continue };
            if subject.site.fit(candidate, assignment).is_err() {
                continue;
            }
            if self.gates.admit(subject, candidate, assignment, cleared) {
                subject.check_guard()?;
                self.gates.check_special_registers(subject)?;
                if let Some(group) = entry.cta_group {
                    self.first_group.compare(group, subject)?;
                }
                let dropped = candidate.reading.dropped;
                if let (Some(shape), None, None) = (shape, dropped, entry.cta_group)
                    && !candidate.operands.iter().any(Expected::depends_on_function)
                {
                    entry.passed.insert(shape, self.gates.target());
                }
                return dropped.map_or(Ok(()), |at| {
                    Err(modifiers::dropped(subject, candidate.opcode(), at).into())
                });
            }
            closed = closed.or(Some((candidate, *assignment)));
        }
        Err(Box::new(match closed {
            Some((candidate, assignment)) => self.gates.refuse(subject, candidate, &assignment),
            None => report::unfit(subject, entry.mnemonic.candidates()),
        }))
    }
}

impl Entry {
    fn new(text: &str) -> Self {
        let mnemonic = Mnemonic::new(text);
        let count = mnemonic.candidates().len();
        let complaint = (count == 0).then(|| modifiers::Complaint::new(text));
        let cta_group = cta_group::of(&mnemonic);
        let passed = Passed::new(mnemonic.candidates());
        Self { mnemonic, cleared: vec![None; count], complaint, cta_group, passed }
    }
}

impl<'a> Subject<'a> {
    fn text(self) -> &'a str {
        self.site.module.names.text(self.instruction.mnemonic)
    }

    fn mnemonic_span(self) -> Span {
        self.instruction.mnemonic_span(self.span)
    }

    /// Where a modifier is written, given the length of the instruction's name and its position after it.
    fn modifier_span(self, name_length: usize, position: usize) -> Span {
        let whole = self.mnemonic_span();
        let mut lengths = self.text()[name_length..].split('.').skip(1).map(|word| word.len() + 1);
        let start = name_length + lengths.by_ref().take(position).sum::<usize>();
        let end = start + lengths.next().unwrap_or(0);
        // Space between the modifiers, or a mnemonic that comes from no text, leaves offsets meaningless.
        if whole.range().len() != self.text().len() {
            return whole;
        }
        Span::new(whole.start + start as u32, whole.start + end as u32)
    }

    #[inline]
    fn assign(self, candidate: &Candidate) -> Result<Assignment, Misshapen> {
        candidate.assign(self.site.pool, self.instruction.operands)
    }

    #[inline(always)]
    fn check_guard(self) -> Result<(), Box<Diagnostic>> {
        match self.instruction.guard {
            Some(guard) if !self.site.is_guard(guard) => Err(report::bad_guard(self, guard).into()),
            _ => Ok(()),
        }
    }
}

impl Site<'_> {
    /// Checks the operands, leaving the gates aside.
    #[inline]
    fn fit(&self, candidate: &Candidate, assignment: &Assignment) -> Result<(), Failure> {
        for (index, (expected, id)) in candidate.operands.iter().zip(assignment).enumerate() {
            match *id {
                Some(id) => {
                    self.check_operand(id, expected).map_err(|it| Failure::Operand(index, it))?
                }
                None if self.has_independent_samplers && expected.takes(Kind::Sampler) => {
                    return Err(Failure::NoSampler);
                }
                None => {}
            }
        }
        let mut constraints = candidate.open_rules.iter().filter(|open| !open.rule.is_gate());
        let broken = constraints.find(|open| self.triggers(open, assignment));
        broken.map_or(Ok(()), |open| Err(Failure::Rule(open.rule)))
    }
}
