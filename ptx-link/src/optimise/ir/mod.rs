//! The form in which the passes see a function: no scopes, and an id for everything it declares.
//!
//! Copying a body is then a matter of mapping ids, and no name can capture another.

mod emit;
mod lift;
mod locations;
mod lower;
mod mnemonics;

use std::ops::{Index, IndexMut};

use ptx_parser::ast::{Constant, Name, Pragma, Signature, StatementKind, Symbol, Type, Variable};
use ptx_parser::source::Span;

pub(super) use self::emit::Emitter;
pub(super) use self::lift::lift;
pub(super) use self::locations::{LocationId, Locations, Nesting};
pub(super) use self::lower::{lower, mark_length};
pub(super) use self::mnemonics::{Facts, Job, Mnemonics, Plainness};

/// Something that one [`Routine`] declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Id(u32);

impl Id {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Register,
    /// A `.param` variable in the function's signature.
    Formal,
    /// A `.param` variable in the body, which carries a value to or from a call.
    Argument,
    /// A `.local` variable.
    Slot,
    /// A variable that outlives the call: `.shared`, `.global` or `.const`.
    Static,
    /// A place in the code, a list of targets or a call prototype.
    Label,
}

/// The inlined call that a slot belongs to. Calls of one round never run at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Frame {
    pub(super) round: u32,
    pub(super) call: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Local {
    pub(super) kind: Kind,
    pub(super) ty: Type,
    pub(super) vector: Option<u8>,
    /// The name it had, if it can keep it once scopes are gone.
    pub(super) name: Option<Name>,
    /// The declaration of anything but a register or a label.
    pub(super) variable: Option<Box<Variable>>,
    pub(super) frame: Option<Frame>,
}

impl Local {
    pub(super) fn register(ty: Type) -> Self {
        Self { kind: Kind::Register, ty, vector: None, name: None, variable: None, frame: None }
    }

    pub(super) fn label() -> Self {
        Self { kind: Kind::Label, ..Self::register(Type::Pred) }
    }

    pub(super) fn memory(kind: Kind, variable: Variable) -> Self {
        let (ty, vector) = (variable.ty, variable.vector);
        Self { kind, vector, variable: Some(Box::new(variable)), ..Self::register(ty) }
    }

    pub(super) fn is_scalar_register(&self) -> bool {
        self.kind == Kind::Register && self.vector.is_none()
    }

    /// The size in bytes; `None` for an unsized array.
    pub(super) fn size(&self) -> Option<u64> {
        let of_register = self.ty.bytes() * u64::from(self.vector.unwrap_or(1));
        self.variable.as_ref().map_or(Some(of_register), |variable| variable.size())
    }

    pub(super) fn alignment(&self) -> u64 {
        self.variable.as_ref().map_or(1, |variable| variable.alignment().max(1))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Locals(Vec<Local>);

impl Locals {
    pub(super) fn add(&mut self, local: Local) -> Id {
        self.0.push(local);
        Id(self.0.len() as u32 - 1)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Id, &Local)> {
        (0..).map(Id).zip(&self.0)
    }
}

impl Index<Id> for Locals {
    type Output = Local;

    fn index(&self, id: Id) -> &Local {
        &self.0[id.index()]
    }
}

impl IndexMut<Id> for Locals {
    fn index_mut(&mut self, id: Id) -> &mut Local {
        &mut self.0[id.index()]
    }
}

/// What a name in an operand means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ref {
    Local(Id),
    /// A name at module scope, or a special register.
    Global(Name),
}

/// How an operand takes only a part of a register, or changes it on the way in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum View {
    Select(Symbol),
    Not,
    Negate(Option<Symbol>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Brackets {
    Address,
    UnifiedAddress,
    Vector,
    List,
    Pair,
}

/// An operand. The grammar bounds how deep these nest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Term {
    Name(Ref),
    Viewed(Ref, View),
    /// `name + 4`
    Offset(Ref, i64),
    /// `[name + 4]`
    Address(Ref, i64),
    Element(Ref, Box<Term>),
    Constant(Constant),
    Sink,
    Group(Brackets, Vec<Term>),
}

impl From<Id> for Term {
    fn from(id: Id) -> Self {
        Self::Name(Ref::Local(id))
    }
}

impl Term {
    pub(super) fn integer(value: i64) -> Self {
        Self::Constant(Constant::Signed(value))
    }

    /// The local that this names with nothing around it.
    pub(super) fn local(&self) -> Option<Id> {
        match *self {
            Self::Name(Ref::Local(id)) => Some(id),
            _ => None,
        }
    }

    /// What stands between the brackets.
    pub(super) fn members(&self) -> &[Term] {
        match self {
            Self::Group(_, members) => members,
            _ => &[],
        }
    }

    /// The opposite of a guard.
    pub(super) fn negated(&self) -> Self {
        match *self {
            Self::Viewed(predicate, View::Not) => Self::Name(predicate),
            Self::Name(predicate) => Self::Viewed(predicate, View::Not),
            _ => self.clone(),
        }
    }

    pub(super) fn each_ref(&self, visit: &mut impl FnMut(Ref)) {
        match self {
            Self::Name(it) | Self::Viewed(it, _) | Self::Offset(it, _) | Self::Address(it, _) => {
                visit(*it);
            }
            Self::Element(it, index) => {
                visit(*it);
                index.each_ref(visit);
            }
            Self::Group(_, members) => members.iter().for_each(|member| member.each_ref(visit)),
            Self::Constant(_) | Self::Sink => {}
        }
    }

    pub(super) fn each_local(&self, visit: &mut impl FnMut(Id)) {
        self.each_ref(&mut |it| {
            if let Ref::Local(id) = it {
                visit(id);
            }
        });
    }

    fn map_locals(&mut self, map: &impl Fn(Id) -> Ref) {
        let update = |it: &mut Ref| {
            if let Ref::Local(id) = *it {
                *it = map(id);
            }
        };
        match self {
            Self::Name(it) | Self::Viewed(it, _) | Self::Offset(it, _) | Self::Address(it, _) => {
                update(it);
            }
            Self::Element(it, index) => {
                update(it);
                index.map_locals(map);
            }
            Self::Group(_, members) => members.iter_mut().for_each(|it| it.map_locals(map)),
            Self::Constant(_) | Self::Sink => {}
        }
    }
}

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
        match (self.facts.job, &self.operands[..]) {
            (Job::Call, [results, target, arguments, rest @ ..]) => Some(Call {
                results: results.members(),
                target,
                arguments: arguments.members(),
                prototype: rest.first(),
            }),
            _ => None,
        }
    }

    /// The position of the address among the operands of a load, store or atomic.
    pub(super) fn address_position(&self) -> Option<usize> {
        self.facts.job.access()?;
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
}

impl Routine {
    pub(super) fn ops(&self) -> impl Iterator<Item = &Op> {
        self.code.iter().filter_map(Node::op)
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
