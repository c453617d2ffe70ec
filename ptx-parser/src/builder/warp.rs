//! What the lanes of a warp do together.

use super::function::{FunctionBuilder, Op};
use super::scalar::{Arithmetic, Element, Integer, untyped};
use super::threads::Axis;
use super::value::{Arg, Reg, Value};
use crate::ast::{Operand, Type};

const ALL_LANES: u32 = u32::MAX;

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

/// Declares reductions, given the method that combines two values and the `redux` for 32-bit integers.
macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident<$bound:ident> = $combine:ident, $ty:expr;)+) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<T: $bound>(&mut self, mut value: Reg<T>) -> Reg<T> {
            if matches!(T::TYPE, Type::U32 | Type::S32) && self.sm() >= 80 {
                let redux = Op::typed(concat!("redux.sync.", stringify!($combine)), $ty);
                return self.compute(redux, [value.into(), ALL_LANES.into()]);
            }
            for distance in [16, 8, 4, 2, 1] {
                let other = self.shuffle(Shuffle::Xor, value, distance);
                value = self.$combine(value, other);
            }
            value
        }
    )+};
}

/// # Warps
///
/// All 32 lanes of the warp must make these calls together, except for `lane_index` and `active_lanes`.
impl FunctionBuilder<'_> {
    /// The thread's number in its warp.
    #[track_caller]
    pub fn lane_index(&mut self) -> Reg<u32> {
        self.special("%laneid")
    }

    /// The warp's number in its block, in a form that tells ptxas that all lanes agree on it.
    #[track_caller]
    pub fn warp_index(&mut self) -> Reg<u32> {
        let mut thread = self.thread_index(Axis::Z);
        for axis in [Axis::Y, Axis::X] {
            let (size, index) = (self.block_size(axis), self.thread_index(axis));
            thread = self.mul_add(thread, size, index);
        }
        let warp = self.shr(thread, 5);
        self.shuffle(Shuffle::Lane, warp, 0)
    }

    /// A bit for each lane that happens to run this together with the thread.
    #[track_caller]
    pub fn active_lanes(&mut self) -> Reg<u32> {
        self.compute(Op::typed("activemask", Type::B32), [])
    }

    /// Waits for the other lanes, and makes their writes visible: `__syncwarp()`.
    #[track_caller]
    pub fn warp_barrier(&mut self) {
        self.instruction(Op::bare("bar.warp.sync"), None, &[ALL_LANES.into()]);
    }

    /// The `value` of another lane.
    #[track_caller]
    pub fn shuffle<T: Element>(
        &mut self,
        mode: Shuffle,
        value: Reg<T>,
        n: impl Into<Value<u32>>,
    ) -> Reg<T> {
        let n = n.into();
        match T::BYTES {
            4 => self.shuffle_word(mode, value, n),
            8 => {
                let [low, high] = self.split::<T, u32>(value);
                let (low, high) =
                    (self.shuffle_word(mode, low, n), self.shuffle_word(mode, high, n));
                self.join::<u32, T>(low.into(), high.into())
            }
            _ => {
                let word = self.convert::<u32>(value.retyped::<u16>());
                let other = self.shuffle_word(mode, word, n);
                self.convert::<u16>(other).retyped()
            }
        }
    }

    reductions! {
        /// The sum over the warp, with the same bits in every lane.
        warp_sum<Arithmetic> = add, T::TYPE;
        /// The smallest value in the warp, in every lane.
        warp_min<Arithmetic> = min, T::TYPE;
        /// The largest value in the warp, in every lane.
        warp_max<Arithmetic> = max, T::TYPE;
        /// The bits that are set in all lanes.
        warp_and<Integer> = and, Type::B32;
        /// The bits that are set in any lane.
        warp_or<Integer> = or, Type::B32;
        /// The bits that are set in an odd number of lanes.
        warp_xor<Integer> = xor, Type::B32;
    }

    /// Whether the condition holds in all lanes.
    #[track_caller]
    pub fn warp_all(&mut self, condition: impl Into<Value<bool>>) -> Reg<bool> {
        self.compute(Op::bare("vote.sync.all.pred"), [condition.into().0, ALL_LANES.into()])
    }

    /// Whether the condition holds in any lane.
    #[track_caller]
    pub fn warp_any(&mut self, condition: impl Into<Value<bool>>) -> Reg<bool> {
        self.compute(Op::bare("vote.sync.any.pred"), [condition.into().0, ALL_LANES.into()])
    }

    /// A bit for each lane in which the condition holds.
    #[track_caller]
    pub fn ballot(&mut self, condition: impl Into<Value<bool>>) -> Reg<u32> {
        self.compute(Op::bare("vote.sync.ballot.b32"), [condition.into().0, ALL_LANES.into()])
    }

    /// A bit for each lane whose `value` has the same 32 or 64 bits as this one's.
    #[track_caller]
    pub fn matching_lanes<T: Element>(&mut self, value: Reg<T>) -> Reg<u32> {
        let op = Op::typed("match.any.sync", untyped(T::TYPE));
        self.compute(op, [value.into(), ALL_LANES.into()])
    }

    /// True in one lane, and always in the same.
    #[track_caller]
    pub fn elect(&mut self) -> Reg<bool> {
        if self.sm() < 90 {
            let lane = self.lane_index();
            return self.eq(lane, 0);
        }
        let (is_elected, draft) = (self.register(), self.draft());
        let results = draft.body.operands.list([Operand::Sink, Operand::Name(is_elected.name)]);
        let results = Arg::untyped(Operand::Pair(results), draft.owner);
        self.spelled("elect.sync", &[results, ALL_LANES.into()]);
        is_elected
    }

    #[track_caller]
    fn shuffle_word<T: Element>(&mut self, mode: Shuffle, value: Reg<T>, n: Value<u32>) -> Reg<T> {
        let (start, last_lane) = match mode {
            Shuffle::Up => ("shfl.sync.up", 0_u32),
            Shuffle::Down => ("shfl.sync.down", 31),
            Shuffle::Xor => ("shfl.sync.bfly", 31),
            Shuffle::Lane => ("shfl.sync.idx", 31),
        };
        let operands = [value.into(), n.0, last_lane.into(), ALL_LANES.into()];
        self.compute(Op::typed(start, Type::B32), operands)
    }
}
