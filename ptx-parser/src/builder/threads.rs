//! A thread's place in the grid, and its dealings with the others.

use super::function::{FunctionBuilder, Op};
use super::scalar::Number;
use super::value::{Arg, Owner, Reg, Value};
use crate::ast::{Operand, Type};

/// A dimension of a block or of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Axis {
    X,
    Y,
    Z,
}

/// Which lane a [`shuffle`](FunctionBuilder::shuffle) reads from, given its number `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shuffle {
    /// The lane `n` below. The lowest lanes keep their own value.
    Up,
    /// The lane `n` above. The highest lanes keep their own value.
    Down,
    /// The lane whose number differs in the bits of `n`.
    Xor,
    /// Lane `n`.
    Lane,
}

impl FunctionBuilder<'_> {
    /// `threadIdx`
    #[track_caller]
    pub fn thread_index(&mut self, axis: Axis) -> Reg<u32> {
        self.along("%tid", axis)
    }

    /// `blockIdx`
    #[track_caller]
    pub fn block_index(&mut self, axis: Axis) -> Reg<u32> {
        self.along("%ctaid", axis)
    }

    /// `blockDim`
    #[track_caller]
    pub fn block_size(&mut self, axis: Axis) -> Reg<u32> {
        self.along("%ntid", axis)
    }

    /// `gridDim`
    #[track_caller]
    pub fn grid_size(&mut self, axis: Axis) -> Reg<u32> {
        self.along("%nctaid", axis)
    }

    /// `blockIdx.x * blockDim.x + threadIdx.x`
    #[track_caller]
    pub fn global_thread_index(&mut self) -> Reg<u32> {
        let (block, size, thread) =
            (self.block_index(Axis::X), self.block_size(Axis::X), self.thread_index(Axis::X));
        self.mul_add(block, size, thread)
    }

    /// Reads a special register, such as `%laneid`, `%clock64` or `%clusterid.x`.
    #[track_caller]
    pub fn special<T: Number>(&mut self, register: &str) -> Reg<T> {
        let names = &mut self.builder.module.names;
        let (name, selector) = register.split_at(register.find('.').unwrap_or(register.len()));
        let operand = match (crate::isa::SpecialRegister::named(name), selector) {
            (Some(_), "") => Operand::Name(names.name(name)),
            (Some(_), ".x" | ".y" | ".z") => {
                Operand::Select(names.name(name), names.symbol(selector))
            }
            _ => {
                self.builder.misuse(format!("`{register}` is not a special register"));
                return self.register();
            }
        };
        self.compute(Op::typed("mov", T::TYPE), [Arg::untyped(operand, Owner::ANY)])
    }

    /// Waits for all threads of the block, and makes their writes visible: `__syncthreads()`.
    #[track_caller]
    pub fn barrier(&mut self) {
        self.instruction(Op::bare("bar.sync"), None, &[0_u32.into()]);
    }

    /// The 32-bit `value` of another lane. All 32 lanes of the warp must take part.
    #[track_caller]
    pub fn shuffle<T: Number>(
        &mut self,
        mode: Shuffle,
        value: Reg<T>,
        n: impl Into<Value<u32>>,
    ) -> Reg<T> {
        if T::TYPE.bits() != 32 {
            self.builder.misuse(format!("a shuffle moves 32 bits, not a `{}`", T::TYPE));
            return value;
        }
        let (start, last_lane) = match mode {
            Shuffle::Up => ("shfl.sync.up", 0_u32),
            Shuffle::Down => ("shfl.sync.down", 31),
            Shuffle::Xor => ("shfl.sync.bfly", 31),
            Shuffle::Lane => ("shfl.sync.idx", 31),
        };
        self.compute(
            Op::typed(start, Type::B32),
            [value.into(), n.into().0, last_lane.into(), u32::MAX.into()],
        )
    }

    #[track_caller]
    fn along(&mut self, register: &str, axis: Axis) -> Reg<u32> {
        self.special(&[register, [".x", ".y", ".z"][axis as usize]].concat())
    }
}
