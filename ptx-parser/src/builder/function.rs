//! The function being built: registers, parameters, and the one way that instructions are added.

use std::marker::PhantomData;
use std::panic::Location;

use super::draft::Draft;
use super::module::ModuleBuilder;
use super::names::legal_name;
use super::scalar::{Element, Scalar, class, stored, untyped};
use super::value::{Arg, Owner, Ptr, Reg, Value};
use crate::ast::{
    Directive, DirectiveKind, Instruction, Operand, OperandId, Position, Space, Statement,
    StatementKind, Symbol, Type, Variable,
};
use crate::source::Span;

/// Adds code to one kernel or function. A `ret` is added at its end.
///
/// Common instructions are methods that return a new register. [`emit`](Self::emit) reaches every instruction of
/// the ISA, and [`raw`](Self::raw) takes PTX text.
#[derive(Debug)]
pub struct FunctionBuilder<'m> {
    pub(super) builder: &'m mut ModuleBuilder,
    pub(super) index: usize,
}

/// A mnemonic in parts, which are joined only the first time that a line of the generator uses them.
#[derive(Clone, Copy)]
pub(super) struct Op {
    start: &'static str,
    space: Option<Space>,
    types: [Option<Type>; 2],
}

impl Op {
    #[inline]
    pub(super) const fn bare(start: &'static str) -> Self {
        Self { start, space: None, types: [None; 2] }
    }

    #[inline]
    pub(super) const fn typed(start: &'static str, ty: Type) -> Self {
        Self { start, space: None, types: [Some(ty), None] }
    }

    #[inline]
    pub(super) const fn within(self, space: Option<Space>) -> Self {
        Self { space, ..self }
    }

    #[inline]
    pub(super) const fn converting(self, source: Type) -> Self {
        Self { types: [self.types[0], Some(source)], ..self }
    }

    fn text(self) -> String {
        let types = self.types.into_iter().flatten().map(Type::keyword);
        [self.start].into_iter().chain(self.space.map(Space::keyword)).chain(types).collect()
    }
}

/// All that decides whether a common instruction is valid, given that its registers have their Rust types.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Spelling {
    /// Addresses stand for the call and for the opcode. Equal ones at two addresses only cost an entry.
    addresses: [usize; 2],
    /// Which operands are plain registers, the length of the opcode, the state space and the types.
    details: u64,
}

impl FunctionBuilder<'_> {
    /// The module, for declaring variables and functions on the way.
    pub fn module(&mut self) -> &mut ModuleBuilder {
        self.builder
    }

    /// Adds a parameter to a kernel, and loads it.
    #[track_caller]
    pub fn param<T: Element>(&mut self, name: &str) -> Reg<T> {
        let draft = self.draft();
        let (position, is_kernel) =
            (draft.function.signature.parameters.len(), draft.function.is_kernel());
        if !is_kernel {
            self.builder
                .misuse("only a kernel gains parameters; a function reads its own with `argument`");
        }
        let name = self.builder.module.names.name(&format!("%arg{position}_{}", legal_name(name)));
        let span = self.builder.caller();
        let parameter = Variable {
            span,
            name_span: span,
            ..Variable::new(Space::Param, stored(T::TYPE), name)
        };
        self.draft().function.signature.parameters.push(parameter);
        let owner = self.draft().owner;
        self.load(Ptr::to_variable(name, Space::Param, owner))
    }

    /// Adds a parameter to a kernel that points to global memory, and loads it.
    #[track_caller]
    pub fn pointer_param<T: Element>(&mut self, name: &str) -> Ptr<T> {
        let generic = self.param::<u64>(name);
        let global = self.compute(Op::typed("cvta.to.global", Type::U64), [generic.into()]);
        Ptr::in_register(global, Some(Space::Global))
    }

    /// Adds a directive such as `.maxntid 256`.
    #[track_caller]
    pub fn directive(&mut self, kind: DirectiveKind, arguments: impl IntoIterator<Item = u64>) {
        let directive =
            Directive { span: self.builder.caller(), ..Directive::new(kind, arguments) };
        self.draft().function.signature.directives.push(directive);
    }

    /// Says where in the user's program the following instructions come from, for debuggers and profilers.
    #[track_caller]
    pub fn source_location(&mut self, path: &str, line: u32, column: u32) {
        let file = self.builder.file(path);
        self.statement(StatementKind::Loc(Position { file, line, column }, None));
    }

    /// A new register, with no value yet.
    #[inline]
    pub fn register<T: Scalar>(&mut self) -> Reg<T> {
        let (class, draft) = (class(T::TYPE), &mut self.builder.drafts[self.index]);
        draft.registers[class] += 1;
        let name = draft.stems.registers[class].numbered(draft.registers[class] - 1);
        Reg { name, owner: draft.owner, ty: PhantomData }
    }

    /// A new register with a first value.
    #[track_caller]
    pub fn variable<T: Scalar>(&mut self, value: impl Into<Value<T>>) -> Reg<T> {
        let register = self.register();
        self.assign(register, value);
        register
    }

    /// Gives a register another value.
    #[track_caller]
    pub fn assign<T: Scalar>(&mut self, register: Reg<T>, value: impl Into<Value<T>>) {
        let ty = match T::TYPE {
            Type::U8 | Type::S8 | Type::F16 => Type::B16,
            ty if ty.is_float() => ty,
            ty => untyped(ty),
        };
        self.instruction(Op::typed("mov", ty), None, &[register.into(), value.into().0]);
    }

    #[inline]
    pub(super) fn draft(&mut self) -> &mut Draft {
        &mut self.builder.drafts[self.index]
    }

    /// Adds an instruction whose first operand is a new register, and returns that.
    #[inline(always)]
    #[track_caller]
    pub(super) fn compute<T: Scalar, const N: usize>(
        &mut self,
        op: Op,
        inputs: [Arg; N],
    ) -> Reg<T> {
        let result = self.register();
        let mut operands = [result.arg(); 5];
        operands[1..=N].copy_from_slice(&inputs);
        self.instruction(op, None, &operands[..=N]);
        result
    }

    /// Adds a common instruction. One that repeats a [`Spelling`] need not be validated again.
    ///
    /// Inlined, so that most of the spelling is worked out when the generator is compiled.
    #[inline(always)]
    #[track_caller]
    pub(super) fn instruction(&mut self, op: Op, guard: Option<Arg>, operands: &[Arg]) {
        let (mut details, mut is_typed) = (0, true);
        for arg in guard.iter().chain(operands) {
            if !self.check_owner(arg.owner) {
                return;
            }
            is_typed &= arg.ty.is_some();
            details = details << 1 | u64::from(matches!(arg.operand, Operand::Name(_)));
        }
        let parts = [
            op.space.map(|space| space as u64),
            op.types[0].map(|ty| ty as u64),
            op.types[1].map(|ty| ty as u64),
        ];
        let details =
            parts.into_iter().fold(details << 8 | op.start.len() as u64, |details, part| {
                details << 8 | part.map_or(0, |part| part + 1)
            });
        let spelling = Spelling {
            addresses: [std::ptr::from_ref(Location::caller()).addr(), op.start.as_ptr().addr()],
            details,
        };

        let known = self.builder.spellings.get(&spelling).copied();
        let (mnemonic, span) = match known {
            Some(known) => known,
            None => self.spell(op, spelling),
        };
        let draft = self.draft();
        let guard = guard.map(|guard| draft.body.operands.push(guard.operand, span));
        let mut instruction = Instruction::new(
            mnemonic,
            draft.body.operands.spanned_list(operands.iter().map(|arg| (arg.operand, span))),
        );
        instruction.guard = guard;
        draft.push(
            Statement { kind: StatementKind::Instruction(instruction), span },
            known.is_some() && is_typed,
        );
    }

    #[cold]
    #[track_caller]
    fn spell(&mut self, op: Op, spelling: Spelling) -> (Symbol, Span) {
        let new = (self.builder.module.names.symbol(&op.text()), self.builder.caller());
        self.builder.spellings.insert(spelling, new);
        new
    }

    #[track_caller]
    pub(super) fn statement(&mut self, kind: StatementKind) {
        let span = self.builder.caller();
        self.draft().push(Statement { kind, span }, false);
    }

    /// Puts an operand in the pool, to be the part of another.
    #[inline]
    #[track_caller]
    pub(super) fn pooled(&mut self, arg: Arg) -> OperandId {
        // A name of another module would mean nothing in this one.
        let operand = if self.check_owner(arg.owner) { arg.operand } else { Operand::Sink };
        self.draft().body.operands.push(operand, Span::NONE)
    }

    #[inline]
    #[track_caller]
    pub(super) fn check_owner(&mut self, owner: Owner) -> bool {
        let is_ours = [self.draft().owner, Owner::ANY, self.builder.owner].contains(&owner);
        if !is_ours {
            self.builder.misuse("this register, label or pointer belongs to another function");
        }
        is_ours
    }
}
