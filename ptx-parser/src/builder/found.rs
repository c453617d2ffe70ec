//! What a rewrite can learn about an instruction and its operands.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::function::{FunctionBuilder, Op};
use super::pointer::{Address, Ptr, Window};
use super::scalar::{Scalar, held};
use super::value::{Arg, Reg, Value};
use crate::Place;
use crate::ast::{Constant, Name, Operand, OperandId, Space, Type};
use crate::isa::{Mnemonic, Role, SpecialRegister, typed};

/// An instruction of the module that is being rewritten. Its operands can be used in new instructions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Found {
    /// Its opcode and modifiers.
    pub mnemonic: Mnemonic,
    /// The instruction with named operands, unless the ISA table does not have it.
    pub instruction: Option<typed::Instruction<Arg>>,
    /// Its operands as they are written, for [`inspect`](FunctionBuilder::inspect).
    pub operands: Vec<Arg>,
    /// Whether it runs: its guard, or `true`.
    pub condition: Value<bool>,
    /// The addresses that it uses. Textures, surfaces and the tensor behind a tensor map have none.
    pub accesses: Vec<Access>,
    /// The name of its kernel or function.
    pub function: Arc<str>,
    /// Whether that is a kernel.
    pub is_in_kernel: bool,
    /// Where it stands in the PTX text, or which call of a generator made it.
    pub place: Option<Place>,
    /// What it was compiled from, if the module has line information.
    pub source: Option<SourceLocation>,
}

/// A place in the program that the PTX was compiled from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SourceLocation {
    /// The path as `.file` gives it.
    pub path: Arc<str>,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if it is not known.
    pub column: u32,
}

/// One address of a [`Found`] instruction. [`FunctionBuilder::address_of`] gives its value.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Access {
    /// Whether the memory is read, written or both, or only named, as by `prefetch`.
    pub role: Role,
    /// The state space; `None` for a generic address.
    pub space: Option<Space>,
    /// How many bytes each thread reaches, if the instruction itself says so.
    pub bytes: Option<u32>,
    pub(super) operand: Arg,
    pub(super) window: Window,
}

/// What an operand is, from [`FunctionBuilder::inspect`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants explain their fields")]
pub enum OperandKind {
    /// A register with its declared type. The name of a part has its selector, as in `%v.x`.
    Register { name: String, ty: Type },
    /// A special register, such as `%tid.x`.
    Special { name: String },
    /// A variable or parameter.
    Variable { name: String, space: Space },
    /// A function or kernel.
    Function { name: String },
    /// A label.
    Label { name: String },
    /// A number.
    Constant(Constant),
    /// `!a` or `-a`
    Negated(Arg),
    /// `base + offset`
    Offset { base: Arg, offset: i64 },
    /// `array[index]`
    Element { array: Arg, index: Arg },
    /// What stands in `[ ]`.
    Address(Vec<Arg>),
    /// What stands in `{ }`, in `( )`, or around `|`.
    Group(Vec<Arg>),
    /// `_`
    Sink,
    /// A name that nothing declares.
    Undeclared { name: String },
}

/// The instruction that a rewrite is at.
#[derive(Debug, Default)]
pub(super) struct Cursor {
    /// The index of the first statement that has been added for it and follows its [`Placement`](super::Placement).
    pub(super) position: usize,
    /// What each name meant where it was last used.
    pub(super) meanings: FxHashMap<Name, Meaning>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Meaning {
    Register(Type),
    /// With the bytes by which `variable[index]` steps.
    Variable(Window, u64),
    /// A `.param` variable of a call sequence, or the function's result.
    Slot,
    Function,
    Label,
}

/// # Rewriting
impl FunctionBuilder<'_> {
    /// What an operand of a [`Found`] instruction is.
    #[track_caller]
    pub fn inspect(&mut self, arg: Arg) -> OperandKind {
        if !self.check_owner(arg.owner) {
            return OperandKind::Sink;
        }
        let pool = &self.builder.drafts[self.index].body.operands;
        let part = |operand| Arg::untyped(operand, arg.owner);
        let parts = || pool.iter(arg.operand.children()).map(part).collect();
        match arg.operand {
            Operand::Name(name) => self.describe_name(arg, name, ""),
            Operand::Select(name, selector) => {
                self.describe_name(arg, name, self.builder.module.names.text(selector))
            }
            Operand::Negate(name, Some(selector)) => {
                OperandKind::Negated(part(Operand::Select(name, selector)))
            }
            Operand::Not(name) | Operand::Negate(name, None) => {
                OperandKind::Negated(Arg { operand: Operand::Name(name), ..arg })
            }
            Operand::Offset(name, offset) => {
                OperandKind::Offset { base: Arg { operand: Operand::Name(name), ..arg }, offset }
            }
            Operand::Element(name, index) => OperandKind::Element {
                array: part(Operand::Name(name)),
                index: part(pool.get(index)),
            },
            Operand::Constant(constant) => OperandKind::Constant(constant),
            Operand::Sink => OperandKind::Sink,
            Operand::Address(_) | Operand::UnifiedAddress(_) => OperandKind::Address(parts()),
            Operand::Vector(_) | Operand::List(_) | Operand::Pair(_) => OperandKind::Group(parts()),
        }
    }

    /// The operand as a typed register, if it is a register that can hold a `T`.
    #[track_caller]
    pub fn as_register<T: Scalar>(&mut self, arg: Arg) -> Option<Reg<T>> {
        let (Operand::Name(name), OperandKind::Register { ty, .. }) =
            (arg.operand, self.inspect(arg))
        else {
            return None;
        };
        let is_compatible =
            ty.is_untyped() || ty == T::TYPE || ty.is_integer() && T::TYPE.is_integer();
        (is_compatible && ty.bits() == held(T::TYPE).bits()).then(|| Reg::named(name, arg.owner))
    }

    /// The address that an access is about to use. It is computed before the instruction, whatever the placement.
    ///
    /// The arguments of calls and the results of functions have no address: [`finish`](super::ModuleBuilder::finish)
    /// reports asking for it.
    #[track_caller]
    pub fn address_of(&mut self, access: &Access) -> Ptr<u8> {
        if !self.check_owner(access.operand.owner) {
            return self.local(1);
        }
        let first = self.draft().body.statements.len();
        let address = self.evaluate(access.operand.operand, access.window);
        let draft = self.draft();
        let added = draft.body.statements.len() - first;
        draft.body.statements[draft.cursor.position..].rotate_right(added);
        draft.cursor.position += added;
        Ptr::new(address)
    }
}

impl FunctionBuilder<'_> {
    fn meaning(&self, name: Name) -> Option<Meaning> {
        self.builder.drafts[self.index].cursor.meanings.get(&name).copied()
    }

    fn describe_name(&self, arg: Arg, name: Name, selector: &str) -> OperandKind {
        let names = &self.builder.module.names;
        let (is_special, meaning) =
            (SpecialRegister::of(name, names).is_some(), self.meaning(name));
        let name = names.string(name) + selector;
        match meaning.or(arg.ty.map(|ty| Meaning::Register(held(ty)))) {
            Some(Meaning::Register(ty)) => OperandKind::Register { name, ty },
            Some(Meaning::Variable(window, _)) => {
                OperandKind::Variable { name, space: window.space().unwrap_or(Space::Tex) }
            }
            Some(Meaning::Slot) => OperandKind::Variable { name, space: Space::Param },
            Some(Meaning::Function) => OperandKind::Function { name },
            Some(Meaning::Label) => OperandKind::Label { name },
            None if is_special => OperandKind::Special { name },
            None => OperandKind::Undeclared { name },
        }
    }

    /// The address in a register of its own, since the instruction may overwrite those that it is made of.
    #[track_caller]
    fn evaluate(&mut self, operand: Operand, window: Window) -> Address {
        let pool = &self.builder.drafts[self.index].body.operands;
        let inside = pool.iter(operand.children()).next();
        let operand = if operand.name().is_some() { operand } else { inside.unwrap_or(operand) };
        match operand.name().map(|name| (name, self.meaning(name))) {
            Some((name, Some(Meaning::Variable(own, stride)))) => {
                let start = Ptr::<u8>::new(Address::of_variable(name, own, self.draft().owner));
                let offset = match operand {
                    Operand::Offset(_, offset) => self.variable(offset.cast_unsigned()),
                    Operand::Element(_, index) => self.element_offset(index, stride),
                    _ => self.variable(0_u64),
                };
                let place = self.index(start, offset).0;
                // The name of a variable is its address in whichever window the instruction uses.
                if window == Window::Generic { self.reach(place, window) } else { place }
            }
            Some((_, Some(Meaning::Slot))) => {
                self.builder
                    .misuse("the argument of a call and the result of a function have no address");
                self.local::<u8>(1).0
            }
            _ => {
                let whole = self.widened(operand, false);
                // These windows have 32-bit addresses, and ptxas drops what lies above.
                let is_narrow = !matches!(window, Window::Generic | Window::Global);
                let address = if is_narrow { self.and(whole, u64::from(u32::MAX)) } else { whole };
                Address::in_register(address, window)
            }
        }
    }

    #[track_caller]
    fn element_offset(&mut self, index: OperandId, stride: u64) -> Reg<u64> {
        let index = self.draft().body.operands.get(index);
        let is_signed =
            |name| matches!(self.meaning(name), Some(Meaning::Register(ty)) if ty.is_signed());
        let index = self.widened(index, index.name().is_some_and(is_signed));
        self.mul(index, stride)
    }

    /// The value of a constant, a register or `register + offset`, in a new 64-bit register.
    #[track_caller]
    fn widened(&mut self, operand: Operand, is_signed: bool) -> Reg<u64> {
        let (base, offset) = match operand {
            Operand::Offset(name, offset) => (Operand::Name(name), offset),
            other => (other, 0),
        };
        let bits = match base.name().and_then(|name| self.meaning(name)) {
            Some(Meaning::Register(ty)) => ty.bits(),
            _ => 64,
        };
        let op = match (bits, is_signed) {
            (8, false) => Op::bare("cvt.u64.u8"),
            (8, true) => Op::bare("cvt.s64.s8"),
            (16, false) => Op::bare("cvt.u64.u16"),
            (16, true) => Op::bare("cvt.s64.s16"),
            (32, false) => Op::bare("cvt.u64.u32"),
            (32, true) => Op::bare("cvt.s64.s32"),
            _ => Op::bare("mov.b64"),
        };
        let base = Arg::untyped(base, self.draft().owner);
        let wide = self.compute(op, [base]);
        if offset == 0 { wide } else { self.add(wide, offset.cast_unsigned()) }
    }
}
