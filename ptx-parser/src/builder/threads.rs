//! A thread's place in the grid, and its dealings with the others.

use super::function::{FunctionBuilder, Op};
use super::scalar::Number;
use super::value::{Arg, Owner, Reg, Value};
use crate::ast::Operand;

/// A dimension of a block or of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Axis {
    X,
    Y,
    Z,
}

/// # Threads and blocks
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

    /// Waits at one of the barriers 1 to 15 until so many threads, in whole warps, have come to it.
    #[track_caller]
    pub fn named_barrier(&mut self, number: impl Into<Value<u32>>, threads: impl Into<Value<u32>>) {
        self.spelled("bar.sync", &[number.into().0, threads.into().0]);
    }

    /// Counts as having come to a [`named_barrier`](Self::named_barrier), without waiting.
    #[track_caller]
    pub fn named_barrier_arrive(
        &mut self,
        number: impl Into<Value<u32>>,
        threads: impl Into<Value<u32>>,
    ) {
        self.spelled("bar.arrive", &[number.into().0, threads.into().0]);
    }

    /// Waits for all threads of the cluster, and makes their writes visible.
    #[track_caller]
    pub fn cluster_barrier(&mut self) {
        self.spelled("barrier.cluster.arrive", &[]);
        self.spelled("barrier.cluster.wait", &[]);
    }

    #[track_caller]
    fn along(&mut self, register: &str, axis: Axis) -> Reg<u32> {
        self.special(&[register, [".x", ".y", ".z"][axis as usize]].concat())
    }
}
