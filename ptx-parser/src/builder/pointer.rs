//! Pointers, and what the builder knows of the memory behind them.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::scalar::Pointee;
use super::value::{Arg, Owner, Reg};
use crate::ast::{Name, Operand, Space, Variable};

/// The address of a `T`. The builder tracks its state space and the array that it points into.
#[derive(Clone, Copy, Debug)]
pub struct Ptr<T>(pub(super) Address, PhantomData<T>);

/// The threads for which an access is ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// Those of the block.
    Block,
    /// Those of the cluster.
    Cluster,
    /// Those of the GPU.
    Gpu,
    /// Those of all GPUs and the host.
    System,
}

/// How an atomic access orders the thread's other accesses, as in Rust and C++.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// Not at all.
    Relaxed,
    /// Later accesses stay behind a read.
    Acquire,
    /// Earlier accesses stay ahead of a write.
    Release,
    /// Both.
    AcquireRelease,
}

/// A pointer without its type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    /// A 64-bit register, or a variable.
    pub(super) base: Name,
    pub(super) offset: i64,
    pub(super) owner: Owner,
    pub(super) facts: Facts,
}

/// What is known of an address. It travels with an [`Arg`] too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Facts {
    pub(super) base: Base,
    pub(super) window: Window,
    pub(super) mode: Mode,
    /// The index of the module's array that it points into.
    pub(super) array: Option<u32>,
    /// How many low bits of the base are zero, given that the array is aligned as far.
    pub(super) zeros: u8,
    /// For a parameter, the logarithm of its alignment, on which the caller has to agree.
    pub(super) fixed_alignment: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Base {
    Variable,
    Register,
    /// The register of a [`pointer_variable`](super::FunctionBuilder::pointer_variable).
    Assignable,
}

/// What an address counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Window {
    Generic,
    Global,
    Const,
    Local,
    Shared,
    /// The shared memory of all blocks of the cluster. An address of the block's own is valid there too.
    Cluster,
    /// A kernel's parameter.
    Param,
    /// A function's parameter. Taking its address gives that of a copy in local memory.
    Argument,
}

/// How loads, stores and atomics go through a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Mode {
    Plain,
    ReadOnly,
    Volatile,
    Ordered(Order, Scope),
}

impl<T: Pointee> Ptr<T> {
    /// A generic pointer, from the address in a register. It moves when that register is assigned to.
    pub fn generic(address: Reg<u64>) -> Self {
        Self::new(Address::in_register(address, Window::Generic))
    }

    /// The address `elements` further on, which costs no instruction.
    #[must_use]
    pub fn offset(self, elements: i32) -> Self {
        Self::new(self.0.plus(i64::from(elements) * i64::from(T::BYTES)))
    }

    /// The same address, for another type.
    #[must_use]
    pub fn cast<U: Pointee>(self) -> Ptr<U> {
        Ptr::new(self.0)
    }

    /// The field of a struct that lies so many bytes further on, as [`offset_of!`](std::mem::offset_of) tells.
    #[must_use]
    pub fn field<U: Pointee>(self, bytes: usize) -> Ptr<U> {
        Ptr::new(self.0.plus(bytes as i64))
    }

    /// Promises that nothing writes this memory while the kernel runs, so that loads can use `ld.global.nc`.
    #[must_use]
    pub fn read_only(self) -> Self {
        self.with(Mode::ReadOnly)
    }

    /// Makes loads and stores through the pointer `.volatile`.
    #[must_use]
    pub fn volatile(self) -> Self {
        self.with(Mode::Volatile)
    }

    /// Makes loads, stores and atomics through the pointer atomic for a scope. Loads take the acquiring part of the
    /// order, and stores the releasing part.
    #[must_use]
    pub fn ordered(self, order: Order, scope: Scope) -> Self {
        self.with(Mode::Ordered(order, scope))
    }

    /// The state space; `None` for a generic pointer.
    pub fn space(self) -> Option<Space> {
        self.0.facts.window.space()
    }

    /// The address as an untyped operand, without its brackets.
    pub fn arg(self) -> Arg {
        self.into()
    }

    #[inline]
    pub(super) fn new(address: Address) -> Self {
        Self(address, PhantomData)
    }

    fn with(mut self, mode: Mode) -> Self {
        self.0.facts.mode = mode;
        self
    }
}

impl Address {
    /// An address of which only the window is known.
    pub(super) fn in_register(register: Reg<u64>, window: Window) -> Self {
        let facts = Facts {
            base: Base::Register,
            window,
            mode: Mode::Plain,
            array: None,
            zeros: 0,
            fixed_alignment: None,
        };
        Self { base: register.name, offset: 0, owner: register.owner, facts }
    }

    /// The start of a variable.
    pub(super) fn of_variable(base: Name, window: Window, owner: Owner) -> Self {
        let mut address = Self::in_register(Reg::named(base, owner), window);
        (address.facts.base, address.facts.zeros) = (Base::Variable, 31);
        address
    }

    /// The start of a parameter.
    pub(super) fn of_parameter(parameter: &Variable, window: Window, owner: Owner) -> Self {
        let mut address = Self::of_variable(parameter.name, window, owner);
        address.facts.fixed_alignment = Some(parameter.alignment().trailing_zeros() as u8);
        address
    }

    /// An address in the same memory, `register + offset`, where so many low bits of the register are zero.
    pub(super) fn moved_to(self, register: Reg<u64>, offset: i64, zeros: u32) -> Self {
        let zeros = u32::from(self.facts.zeros).min(zeros) as u8;
        let facts = Facts { base: Base::Register, zeros, ..self.facts };
        Self { base: register.name, offset, owner: register.owner, facts }
    }

    #[inline]
    pub(super) fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }

    #[inline]
    pub(super) fn operand(self) -> Operand {
        let Self { base, offset, .. } = self;
        if offset == 0 { Operand::Name(base) } else { Operand::Offset(base, offset) }
    }

    /// The pointer that an operand was made from.
    pub(super) fn of(arg: Arg) -> Option<Self> {
        let offset = if let Operand::Offset(_, offset) = arg.operand { offset } else { 0 };
        Some(Self { base: arg.operand.name()?, offset, owner: arg.owner, facts: arg.pointer? })
    }
}

impl Window {
    /// The window in which a variable's name is its address.
    pub(super) fn of(space: Space) -> Option<Self> {
        Some(match space {
            Space::Global => Self::Global,
            Space::Const => Self::Const,
            Space::Local => Self::Local,
            Space::Shared => Self::Shared,
            Space::Param => Self::Param,
            Space::Reg | Space::Tex => return None,
        })
    }

    pub(super) fn space(self) -> Option<Space> {
        Some(match self {
            Self::Generic => return None,
            Self::Global => Space::Global,
            Self::Const => Space::Const,
            Self::Local => Space::Local,
            Self::Shared | Self::Cluster => Space::Shared,
            Self::Param | Self::Argument => Space::Param,
        })
    }

    /// The modifier that names it, with its dot.
    pub(super) fn keyword(self) -> &'static str {
        match self {
            Self::Cluster => ".shared::cluster",
            other => other.space().map_or("", Space::keyword),
        }
    }
}

impl Scope {
    pub(super) fn keyword(self) -> &'static str {
        [".cta", ".cluster", ".gpu", ".sys"][self as usize]
    }
}

impl Order {
    /// The modifier for an access that reads, writes or does both.
    pub(super) fn keyword(self, reads: bool, writes: bool) -> &'static str {
        let acquires = reads && matches!(self, Self::Acquire | Self::AcquireRelease);
        let releases = writes && matches!(self, Self::Release | Self::AcquireRelease);
        match (acquires, releases) {
            (false, false) => ".relaxed",
            (true, false) => ".acquire",
            (false, true) => ".release",
            (true, true) => ".acq_rel",
        }
    }
}

impl<T> Ptr<T> {
    fn key(&self) -> impl Eq + Hash {
        let Address { base, offset, owner, facts } = self.0;
        (base, offset, owner, facts.window, facts.mode)
    }
}

/// Deriving would ask for `T: Eq + Hash`.
impl<T> PartialEq for Ptr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl<T> Eq for Ptr<T> {}

impl<T> Hash for Ptr<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl<T: Pointee> From<Ptr<T>> for Arg {
    #[inline]
    fn from(Ptr(address, _): Ptr<T>) -> Self {
        Self { pointer: Some(address.facts), ..Self::untyped(address.operand(), address.owner) }
    }
}
