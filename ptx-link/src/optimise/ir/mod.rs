//! The form in which the passes see a function: no scopes, and an id for everything it declares.
//!
//! Copying a body is then a matter of mapping ids, and no name can capture another.

mod emit;
mod facts;
mod lift;
mod locals;
mod locations;
mod lower;
mod registers;
mod term;
mod verify;

use ptx_parser::ast::{Name, Names, Pragma, Signature, StatementKind, Symbol, Variable};
use ptx_parser::isa::Operation;
use ptx_parser::source::Span;

pub(super) use self::emit::Emitter;
pub(super) use self::facts::{Access, Facts, Mnemonics};
pub(crate) use self::lift::is_hint;
pub(super) use self::lift::lift;
pub(super) use self::locals::{Frame, Id, Kind, Local, Locals};
pub(super) use self::locations::{LocationId, Locations, Nesting};
pub(super) use self::lower::{lower, mark_length};
pub(super) use self::registers::isolate_values;
pub(super) use self::term::{Brackets, Ref, Term, View};
pub(super) use self::verify::verify;

/// An instruction.
#[derive(Clone, Debug)]
pub(super) struct Op {
    pub(super) mnemonic: Symbol,
    pub(super) facts: Facts,
    pub(super) guard: Option<Term>,
    /// A call always has its results, target and arguments, then any prototype.
    pub(super) operands: Vec<Term>,
    /// One bit for each operand that may be written.
    pub(super) writes: u32,
    pub(super) location: Option<LocationId>,
    pub(super) span: Span,
    /// A pragma that is about this instruction alone, and goes where it goes.
    pub(super) hint: Option<Box<Pragma>>,
    /// Whether this call has been decided, so that its copies need not be.
    pub(super) settled: bool,
    /// One bit for each operand that ptxas could not have known before inlining, if that is a
    /// floating-point number or made of the bits of one.
    pub(super) opaque: u8,
    /// Whether ptxas fused this with a neighbour in a way that PTX cannot spell, and must do so again.
    pub(super) is_contractible: bool,
}

/// The operands of a call.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub(super) results: &'a [Term],
    pub(super) target: &'a Term,
    pub(super) arguments: &'a [Term],
    pub(super) prototype: Option<&'a Term>,
}

impl Op {
    pub(super) fn call(&self) -> Option<Call<'_>> {
        match (self.facts.operation, &self.operands[..]) {
            (Operation::Call, [results, target, arguments, rest @ ..]) => Some(Call {
                results: results.members(),
                target,
                arguments: arguments.members(),
                prototype: rest.first(),
            }),
            _ => None,
        }
    }

    /// The register of the guard.
    pub(super) fn predicate(&self) -> Option<Id> {
        match *self.guard.as_ref()? {
            Term::Name(Ref::Local(id)) | Term::Viewed(Ref::Local(id), _) => Some(id),
            _ => None,
        }
    }

    /// The label of a `bra`.
    pub(super) fn branch_target(&self) -> Option<Id> {
        match (self.facts.operation, &self.operands[..]) {
            (Operation::Branch, [label]) => label.local(),
            _ => None,
        }
    }

    /// Whether it is `mov r, _`, which says that `r` has no value from here on.
    pub(super) fn is_undefining(&self) -> bool {
        self.facts.operation == Operation::Move && self.operands.get(1) == Some(&Term::Sink)
    }

    pub(super) fn transfers_control(&self) -> bool {
        use Operation::*;
        matches!(self.facts.operation, Branch | Call | Return | Exit)
    }

    /// Whether it may lead elsewhere than to the next instruction, as a call does not.
    pub(super) fn jumps(&self) -> bool {
        self.transfers_control() && self.call().is_none()
    }

    /// Whether its two operands are the same, as in a square.
    pub(super) fn has_equal_operands(&self) -> bool {
        self.operands.get(1) == self.operands.get(2)
    }

    /// Whether it only computes, accesses memory or calls, so that it does not matter which threads run it together.
    pub(super) fn is_per_thread(&self) -> bool {
        let it = &self.facts;
        it.is_pure || it.semantics.sets_carry || it.access.is_some() || self.transfers_control()
    }

    /// Whether control never goes on to the next instruction.
    pub(super) fn leaves(&self) -> bool {
        self.guard.is_none()
            && matches!(self.facts.operation, Operation::Branch | Operation::Return)
    }

    /// The position of the address among the operands of a load, store or atomic.
    pub(super) fn address_position(&self) -> Option<usize> {
        self.facts.access?;
        self.operands.iter().position(|term| matches!(term, Term::Address(..)))
    }

    /// The base and offset of a load, store or atomic.
    pub(super) fn address(&self) -> Option<(Ref, i64)> {
        match self.operands[self.address_position()?] {
            Term::Address(base, offset) => Some((base, offset)),
            _ => None,
        }
    }

    pub(super) fn each_written(&self, visit: &mut impl FnMut(Id)) {
        for (position, term) in self.operands.iter().enumerate() {
            if self.writes >> position.min(31) & 1 == 1 {
                term.each_local(visit);
            }
        }
    }

    /// Calls `visit` with each local that this reads, those of the guard included.
    pub(super) fn each_read(&self, visit: &mut impl FnMut(Id)) {
        let is_read =
            |&(at, _): &(usize, _)| !self.facts.is_pure || self.writes >> at.min(31) & 1 == 0;
        let operands = self.operands.iter().enumerate().filter(is_read).map(|(_, term)| term);
        self.guard.iter().chain(operands).for_each(|term| term.each_local(visit));
    }

    /// The register that is the first operand, if that is all this writes.
    pub(super) fn destination(&self, locals: &Locals) -> Option<Id> {
        let id = self.operands.first()?.local()?;
        (self.writes == 1 && locals[id].is_scalar_register()).then_some(id)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Op(Op),
    Label(Id),
    BranchTargets(Id, Vec<Term>),
    CallTargets(Id, Vec<Term>),
    CallPrototype(Id, Box<Signature>),
    /// A directive that names nothing.
    Verbatim(StatementKind),
}

impl Node {
    pub(super) fn op(&self) -> Option<&Op> {
        match self {
            Self::Op(op) => Some(op),
            _ => None,
        }
    }

    /// The guard and the operands.
    pub(super) fn terms(&self) -> impl Iterator<Item = &Term> {
        let (guard, terms) = match self {
            Self::Op(op) => (op.guard.as_ref(), &op.operands[..]),
            Self::BranchTargets(_, terms) | Self::CallTargets(_, terms) => (None, &terms[..]),
            _ => (None, &[][..]),
        };
        guard.into_iter().chain(terms)
    }

    /// What a copy costs, in ordinary statements. A list of operands can be of any length.
    pub(super) fn weight(&self) -> usize {
        const OPERANDS_PER_STATEMENT: usize = 8;
        let others = match self {
            Self::Op(op) => op.hint.as_ref().map_or(0, |hint| hint.strings.len()),
            Self::CallPrototype(_, it) => it.results.len() + it.parameters.len(),
            Self::Verbatim(StatementKind::Pragma(pragma)) => pragma.strings.len(),
            _ => 0,
        };
        let operands: usize = self.terms().map(|term| term.members().len().max(1)).sum();
        (operands + others).div_ceil(OPERANDS_PER_STATEMENT).max(1)
    }

    pub(super) fn is_nounroll(&self, names: &Names) -> bool {
        matches!(self, Self::Verbatim(StatementKind::Pragma(pragma))
            if pragma.strings.iter().all(|&it| names.text(it) == "nounroll"))
    }

    pub(super) fn label(&self) -> Option<Id> {
        match *self {
            Self::Label(id)
            | Self::BranchTargets(id, _)
            | Self::CallTargets(id, _)
            | Self::CallPrototype(id, _) => Some(id),
            Self::Op(_) | Self::Verbatim(_) => None,
        }
    }

    /// Replaces every local, the label that this defines included.
    pub(super) fn map_locals(&mut self, map: &impl Fn(Id) -> Ref) {
        let (label, terms) = match self {
            Self::Op(op) => {
                op.guard.iter_mut().for_each(|guard| guard.map_locals(map));
                (None, &mut op.operands[..])
            }
            Self::BranchTargets(id, terms) | Self::CallTargets(id, terms) => {
                (Some(id), &mut terms[..])
            }
            Self::Label(id) | Self::CallPrototype(id, _) => (Some(id), &mut [][..]),
            Self::Verbatim(_) => return,
        };
        terms.iter_mut().for_each(|term| term.map_locals(map));
        if let Some(label) = label
            && let Ref::Local(mapped) = map(*label)
        {
            *label = mapped;
        }
    }
}

/// A kernel or function with its body.
#[derive(Clone, Debug)]
pub(super) struct Routine {
    pub(super) name: Name,
    pub(super) is_kernel: bool,
    pub(super) results: Vec<Id>,
    pub(super) parameters: Vec<Id>,
    pub(super) locals: Locals,
    /// The register declarations of the outermost scope, which keep their form.
    pub(super) registers: Vec<Variable>,
    pub(super) code: Vec<Node>,
    /// Whether there is no telling what ptxas fuses in it, so that it must reach ptxas unchanged.
    pub(super) has_unknown_rounding: bool,
}

impl Routine {
    pub(super) fn ops(&self) -> impl Iterator<Item = &Op> {
        self.code.iter().filter_map(Node::op)
    }

    /// The instructions with their positions in the code.
    pub(super) fn numbered_ops(&self) -> impl Iterator<Item = (usize, &Op)> + Clone {
        self.code.iter().enumerate().filter_map(|(at, node)| Some((at, node.op()?)))
    }

    pub(super) fn signature(&self) -> impl Iterator<Item = Id> {
        self.results.iter().chain(&self.parameters).copied()
    }

    /// For each local, whether an operand names it.
    pub(super) fn used(&self) -> Vec<bool> {
        let mut used = vec![false; self.locals.len()];
        for term in self.code.iter().flat_map(Node::terms) {
            term.each_local(&mut |id| used[id.index()] = true);
        }
        used
    }
}
