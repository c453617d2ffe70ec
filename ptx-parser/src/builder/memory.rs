//! Pointers, loads, stores and atomics.

use std::marker::PhantomData;

use super::function::{FunctionBuilder, Op};
use super::scalar::{Element, Integer, Number, stored};
use super::value::{Arg, Ptr, Reg, Value};
use crate::ast::{Operand, Space, Type};

impl FunctionBuilder<'_> {
    /// An array of `length` elements that each thread has for itself.
    #[track_caller]
    pub fn local<T: Element>(&mut self, length: u32) -> Ptr<T> {
        let number = self.draft().locals.len() as u32;
        let name = self.draft().stems.local.numbered(number);
        let array = self.builder.array::<T>(Space::Local, name, Some(length.into()));
        self.draft().locals.push(array);
        Ptr::to_variable(name, Space::Local, self.draft().owner)
    }

    /// The address `index` elements further on.
    #[track_caller]
    pub fn index<T: Element, I: Integer>(&mut self, pointer: Ptr<T>, index: Reg<I>) -> Ptr<T> {
        let (base, stride) = (self.base_register(pointer), Arg::from(T::TYPE.bytes()));
        let (op, index) = match I::TYPE.bits() {
            32 => (Op::typed("mad.wide", I::TYPE), index.arg()),
            64 => (Op::typed("mad.lo", I::TYPE), index.arg()),
            _ => (Op::typed("mad.wide", Type::S32), self.convert::<i32>(index).arg()),
        };
        let mut indexed =
            Ptr::in_register(self.compute(op, [index, stride, base.into()]), pointer.space);
        indexed.offset = pointer.offset;
        indexed
    }

    /// The generic address, as a function takes it or memory holds it. [`Ptr::generic`] is the way back.
    #[track_caller]
    pub fn generic_address<T: Element>(&mut self, pointer: Ptr<T>) -> Reg<u64> {
        let mut address = self.base_register(pointer);
        if pointer.space.is_some() {
            address =
                self.compute(Op::typed("cvta", Type::U64).within(pointer.space), [address.into()]);
        }
        // Assigning to the result must not move the pointer, so it is never the pointer's own register.
        if pointer.offset == 0 && pointer.space.is_some() {
            address
        } else {
            self.add(address, pointer.offset.cast_unsigned())
        }
    }

    /// Reads memory.
    #[inline]
    #[track_caller]
    pub fn load<T: Element>(&mut self, pointer: Ptr<T>) -> Reg<T> {
        let address = self.bracketed(pointer);
        self.compute(Op::typed("ld", stored(T::TYPE)).within(pointer.space), [address])
    }

    /// Writes memory.
    #[inline]
    #[track_caller]
    pub fn store<T: Element>(&mut self, pointer: Ptr<T>, value: impl Into<Value<T>>) {
        let address = self.bracketed(pointer);
        self.instruction(
            Op::typed("st", stored(T::TYPE)).within(pointer.space),
            None,
            &[address, value.into().0],
        );
    }

    /// Adds to a value of 32 or 64 bits in global or shared memory in one step, and returns what it was.
    #[track_caller]
    pub fn atomic_add<T: Number>(&mut self, pointer: Ptr<T>, value: impl Into<Value<T>>) -> Reg<T> {
        // PTX has no signed 64-bit form, and needs none.
        let ty = if T::TYPE == Type::S64 { Type::U64 } else { T::TYPE };
        let address = self.bracketed(pointer);
        self.compute(Op::typed("atom.add", ty).within(pointer.space), [address, value.into().0])
    }

    /// `[pointer]`. Only an address in a register counts as typed, since a variable can be misused in more ways.
    #[inline]
    #[track_caller]
    fn bracketed<T: Element>(&mut self, pointer: Ptr<T>) -> Arg {
        let operand = Operand::Address(self.pooled(pointer.into()).into());
        Arg { operand, owner: self.draft().owner, ty: (!pointer.is_variable).then_some(Type::U64) }
    }

    /// The pointer without its offset, in a register.
    #[track_caller]
    fn base_register<T: Element>(&mut self, pointer: Ptr<T>) -> Reg<u64> {
        if pointer.is_variable {
            self.compute(
                Op::typed("mov", Type::U64),
                [Arg::untyped(Operand::Name(pointer.base), pointer.owner)],
            )
        } else {
            Reg { name: pointer.base, owner: pointer.owner, ty: PhantomData }
        }
    }
}
