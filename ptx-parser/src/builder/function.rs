//! The function being built: its registers, and the one way that instructions are added.

use std::panic::Location;

use super::draft::Draft;
use super::module::ModuleBuilder;
use super::pointer::Window;
use super::scalar::sealed::Format;
use super::scalar::{Scalar, class, held};
use super::value::{Arg, Owner, Reg, Value};
use crate::ast::{
    Directive, DirectiveKind, Instruction, Operand, OperandId, OperandList, Operands, Position,
    Statement, StatementKind, Symbol,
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
    window: Window,
    types: [Option<Format>; 2],
}

impl Op {
    #[inline]
    pub(super) const fn bare(start: &'static str) -> Self {
        Self { start, window: Window::Generic, types: [None; 2] }
    }

    #[inline]
    pub(super) fn typed(start: &'static str, ty: impl Into<Format>) -> Self {
        Self { types: [Some(ty.into()), None], ..Self::bare(start) }
    }

    #[inline]
    pub(super) const fn within(self, window: Window) -> Self {
        Self { window, ..self }
    }

    #[inline]
    pub(super) fn converting(self, source: impl Into<Format>) -> Self {
        Self { types: [self.types[0], Some(source.into())], ..self }
    }

    fn text(self) -> String {
        let types = self.types.into_iter().flatten().map(Format::keyword);
        [self.start, self.window.keyword()].into_iter().chain(types).collect()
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
        Reg::named(name, draft.owner)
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
        self.instruction(Op::typed("mov", held(T::TYPE)), None, &[register.into(), value.into().0]);
    }

    pub(super) fn registers<T: Scalar>(&mut self, count: usize) -> Vec<Reg<T>> {
        (0..count).map(|_| self.register()).collect()
    }

    /// The value's own register, or a new one.
    #[inline]
    #[track_caller]
    pub(super) fn in_register<T: Scalar>(&mut self, value: Value<T>) -> Reg<T> {
        match value.0.operand {
            Operand::Name(name) => Reg::named(name, value.0.owner),
            _ => self.variable(value),
        }
    }

    /// The number of the module's target, such as 90.
    pub(super) fn sm(&self) -> u16 {
        self.builder.module.target().number()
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
        let [first, second] = op.types.map(|ty| ty.map_or(0, Format::code));
        let parts = [op.start.len() as u8, op.window as u8, first, second];
        let details = parts.into_iter().fold(details, |all, part| all << 8 | u64::from(part));
        let spelling = Spelling {
            addresses: [std::ptr::from_ref(Location::caller()).addr(), op.start.as_ptr().addr()],
            details,
        };

        let known = self.builder.spellings.get(&spelling).copied();
        let (mnemonic, span) = match known {
            Some(known) => known,
            None => self.spell(op, spelling),
        };
        self.push(mnemonic, span, guard, operands, known.is_some() && is_typed);
    }

    /// Adds an instruction that is always validated: its mnemonic is put together, or its constants have limits.
    #[track_caller]
    pub(super) fn spelled(&mut self, mnemonic: &str, operands: &[Arg]) {
        if self.check_owners(operands.iter().copied()) {
            let (mnemonic, span) =
                (self.builder.module.names.symbol(mnemonic), self.builder.caller());
            self.push(mnemonic, span, None, operands, false);
        }
    }

    #[inline(always)]
    fn push(
        &mut self,
        mnemonic: Symbol,
        span: Span,
        guard: Option<Arg>,
        operands: &[Arg],
        is_repeat: bool,
    ) {
        let draft = self.draft();
        for inside in operands.iter().map(|arg| arg.operand.children()).filter(|it| !it.is_empty())
        {
            set_spans(&mut draft.body.operands, inside, span);
        }
        let guard = guard.map(|guard| draft.body.operands.push(guard.operand, span));
        let mut instruction = Instruction::new(
            mnemonic,
            draft.body.operands.spanned_list(operands.iter().map(|arg| (arg.operand, span))),
        );
        instruction.guard = guard;
        draft.push(Statement { kind: StatementKind::Instruction(instruction), span }, is_repeat);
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

    /// A compound operand of another function refers to that function's pool, so it must not be looked into.
    #[track_caller]
    pub(super) fn check_owners(&mut self, args: impl Iterator<Item = Arg>) -> bool {
        let mut are_ours = true;
        for arg in args {
            are_ours &= self.check_owner(arg.owner);
        }
        are_ours
    }
}

/// Gives operands, and all that is inside them, the place that a finding about them points at.
pub(super) fn set_spans(pool: &mut Operands, list: OperandList, span: Span) {
    for id in list.iter() {
        let operand = pool.get(id);
        pool.replace(id, operand, span);
        if !operand.children().is_empty() {
            set_spans(pool, operand.children(), span);
        }
    }
}
