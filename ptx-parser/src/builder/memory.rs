//! Loads, stores, atomics and fences.

use super::function::{FunctionBuilder, Op};
use super::pointer::{Address, Base, Mode, Ptr, Scope, Window};
use super::scalar::{Arithmetic, Element, Integer, untyped};
use super::value::{Arg, Reg, Value};
use crate::ast::{Operand, Type};

/// The widest access that every GPU has.
const VECTOR_BYTES: u32 = 16;

/// # Loads and stores
impl FunctionBuilder<'_> {
    /// Reads memory.
    #[inline]
    #[track_caller]
    pub fn load<T: Element>(&mut self, pointer: Ptr<T>) -> Reg<T> {
        if pointer.0.facts.mode != Mode::Plain {
            let result = self.register();
            self.load_into(pointer.0, T::STORED, &[result.arg()]);
            return result;
        }
        let address = self.bracketed(pointer.0);
        self.compute(Op::typed("ld", T::STORED).within(pointer.0.facts.window), [address])
    }

    /// Writes memory.
    #[inline]
    #[track_caller]
    pub fn store<T: Element>(&mut self, pointer: Ptr<T>, value: impl Into<Value<T>>) {
        if pointer.0.facts.mode != Mode::Plain {
            return self.store_from(pointer.0, T::STORED, &[value.into().0]);
        }
        self.check_writable(pointer.0);
        let (address, window) = (self.bracketed(pointer.0), pointer.0.facts.window);
        self.instruction(
            Op::typed("st", T::STORED).within(window),
            None,
            &[address, value.into().0],
        );
    }

    /// Reads `N` neighbours in one access, or in one for each 16 bytes. The address must be a multiple of the size of
    /// an access, which is a power of two.
    ///
    /// ```
    /// # let mut module = ptx_parser::builder::ModuleBuilder::new(ptx_parser::Target::sm(80));
    /// # let mut k = module.kernel("k");
    /// let points = k.pointer_param::<f32>("points");
    /// let [x, y, z, w] = k.load_vector(points);
    /// k.store_vector(points, [w, z, y, x]);
    /// assert!(module.finish()?.to_string().contains("ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%rd1];"));
    /// # Ok::<(), ptx_parser::Diagnostics>(())
    /// ```
    #[track_caller]
    pub fn load_vector<T: Element, const N: usize>(&mut self, pointer: Ptr<T>) -> [Reg<T>; N] {
        let mut values = Vec::new();
        for (address, lanes) in self.vector_accesses(pointer, N) {
            if lanes <= 4 {
                let registers = self.registers::<T>(lanes);
                self.load_into(address, T::STORED, &args(&registers));
                values.extend(registers);
                continue;
            }
            let words = self.registers::<u32>(lanes * T::BYTES as usize / 4);
            self.load_into(address, Type::B32, &args(&words));
            for word in words {
                values.extend(self.split_word::<T>(word));
            }
        }
        values.try_into().unwrap_or_else(|_| [self.register(); N])
    }

    /// Writes `N` neighbours, as [`load_vector`](Self::load_vector) reads them.
    #[track_caller]
    pub fn store_vector<T: Element, const N: usize>(
        &mut self,
        pointer: Ptr<T>,
        values: [impl Into<Value<T>>; N],
    ) {
        let mut values = values.into_iter().map(Into::into);
        for (address, lanes) in self.vector_accesses(pointer, N) {
            let values: Vec<Value<T>> = values.by_ref().take(lanes).collect();
            if lanes <= 4 {
                self.store_from(address, T::STORED, &args(&values));
                continue;
            }
            let mut words = Vec::new();
            for word in values.chunks(4 / T::BYTES as usize) {
                words.push(self.join_word(word).arg());
            }
            self.store_from(address, Type::B32, &words);
        }
    }

    /// Keeps the thread's earlier accesses ahead of its later ones, as a scope sees them: `__threadfence()`.
    #[track_caller]
    pub fn fence(&mut self, scope: Scope) {
        let mnemonics = ["membar.cta", "fence.sc.cluster", "membar.gl", "membar.sys"];
        self.spelled(mnemonics[scope as usize], &[]);
    }
}

/// Declares atomics with one operand, given the operation and the type that it is spelled with.
macro_rules! atomics {
    ($($(#[$doc:meta])* $name:ident<$bound:ident> = $operation:literal, $ty:expr;)+) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<T: $bound>(&mut self, pointer: Ptr<T>, value: impl Into<Value<T>>) -> Reg<T> {
            self.atomic(pointer, &[$operation, $ty.keyword()].concat(), &[value.into().0])
        }
    )+};
}

/// # Atomics
///
/// Each changes a value in global or shared memory in one step, and returns what it was. Integers have 32 or 64 bits.
/// They are relaxed within the GPU, unless the pointer is [`ordered`](Ptr::ordered).
impl FunctionBuilder<'_> {
    /// `*pointer += value`
    #[track_caller]
    pub fn atomic_add<T: Arithmetic>(
        &mut self,
        pointer: Ptr<T>,
        value: impl Into<Value<T>>,
    ) -> Reg<T> {
        // PTX has no signed 64-bit form, and needs none.
        let ty = if T::TYPE == Type::S64 { ".u64" } else { T::FORMAT.keyword() };
        let operation = if T::FORMAT.is_half() { ".add.noftz" } else { ".add" };
        let value = self.arithmetic_operand(value.into());
        self.atomic(pointer, &[operation, ty].concat(), &[value])
    }

    /// `*pointer -= value`
    #[track_caller]
    pub fn atomic_sub<T: Arithmetic>(
        &mut self,
        pointer: Ptr<T>,
        value: impl Into<Value<T>>,
    ) -> Reg<T> {
        let negated = self.neg(value);
        self.atomic_add(pointer, negated)
    }

    atomics! {
        /// `*pointer = min(*pointer, value)`
        atomic_min<Integer> = ".min", T::TYPE;
        /// `*pointer = max(*pointer, value)`
        atomic_max<Integer> = ".max", T::TYPE;
        /// `*pointer &= value`
        atomic_and<Integer> = ".and", untyped(T::TYPE);
        /// `*pointer |= value`
        atomic_or<Integer> = ".or", untyped(T::TYPE);
        /// `*pointer ^= value`
        atomic_xor<Integer> = ".xor", untyped(T::TYPE);
        /// `*pointer = value`
        atomic_exchange<Element> = ".exch", untyped(T::TYPE);
    }

    /// Stores `new` if the memory has the bits of `expected`. This one takes 16 bits too.
    #[track_caller]
    pub fn atomic_compare_exchange<T: Element>(
        &mut self,
        pointer: Ptr<T>,
        expected: impl Into<Value<T>>,
        new: impl Into<Value<T>>,
    ) -> Reg<T> {
        let operation = format!(".cas{}", untyped(T::TYPE));
        self.atomic(pointer, &operation, &[expected.into().0, new.into().0])
    }

    /// Counts up, and from `limit` or more to 0.
    #[track_caller]
    pub fn atomic_increment(
        &mut self,
        pointer: Ptr<u32>,
        limit: impl Into<Value<u32>>,
    ) -> Reg<u32> {
        self.atomic(pointer, ".inc.u32", &[limit.into().0])
    }

    /// Counts down, and from 0 or more than `limit` to `limit`.
    #[track_caller]
    pub fn atomic_decrement(
        &mut self,
        pointer: Ptr<u32>,
        limit: impl Into<Value<u32>>,
    ) -> Reg<u32> {
        self.atomic(pointer, ".dec.u32", &[limit.into().0])
    }
}

impl FunctionBuilder<'_> {
    /// `[address]`. Only an address in a register counts as typed, since a variable can be misused in more ways.
    #[inline]
    #[track_caller]
    pub(super) fn bracketed(&mut self, address: Address) -> Arg {
        let inside = self.pooled(Arg::untyped(address.operand(), address.owner));
        let ty = (address.facts.base != Base::Variable).then_some(Type::U64);
        Arg { ty, ..Arg::untyped(Operand::Address(inside.into()), self.draft().owner) }
    }

    /// `[address]`, for an instruction that takes it to be in `window` and a multiple of `alignment`.
    #[track_caller]
    pub(super) fn bracketed_in(&mut self, address: Address, window: Window, alignment: u32) -> Arg {
        self.need_alignment_in(address, window, alignment);
        let reached = self.reach(address, window);
        self.bracketed(reached)
    }

    #[inline]
    #[track_caller]
    pub(super) fn check_writable(&mut self, address: Address) {
        let window = address.facts.window;
        if matches!(window, Window::Const | Window::Param | Window::Argument) {
            self.builder.misuse(format!("`{}` memory cannot be written", window.keyword()));
        } else if address.facts.mode == Mode::ReadOnly {
            self.builder.misuse("this pointer is `read_only`");
        }
    }

    /// The address and the number of elements of each access that it takes to move `count` neighbours.
    #[track_caller]
    fn vector_accesses<T: Element>(
        &mut self,
        pointer: Ptr<T>,
        count: usize,
    ) -> Vec<(Address, usize)> {
        let lanes = count.min((VECTOR_BYTES / T::BYTES) as usize);
        if !lanes.is_power_of_two() || !count.is_multiple_of(lanes) {
            self.builder.misuse(format!(
                "a vector has 1, 2, 4 or 8 bytes or a multiple of 16, not {}",
                count * T::BYTES as usize
            ));
            return Vec::new();
        }
        self.need_alignment(pointer.0, lanes as u32 * T::BYTES);
        (0..count).step_by(lanes).map(|first| (pointer.offset(first as i32).0, lanes)).collect()
    }

    #[track_caller]
    fn load_into(&mut self, address: Address, ty: Type, registers: &[Arg]) {
        let (window, order) = (address.facts.window, order(address, true, false));
        let is_cached = address.facts.mode == Mode::ReadOnly && window == Window::Global;
        let (length, registers) = self.vector_or_scalar(registers);
        let (space, nc) = (window.keyword(), if is_cached { ".nc" } else { "" });
        let address = self.bracketed(address);
        self.spelled(&format!("ld{order}{space}{nc}{length}{ty}"), &[registers, address]);
    }

    #[track_caller]
    fn store_from(&mut self, address: Address, ty: Type, values: &[Arg]) {
        self.check_writable(address);
        let (space, order) = (address.facts.window.keyword(), order(address, false, true));
        let ((length, values), address) = (self.vector_or_scalar(values), self.bracketed(address));
        self.spelled(&format!("st{order}{space}{length}{ty}"), &[address, values]);
    }

    #[track_caller]
    fn vector_or_scalar(&mut self, values: &[Arg]) -> (String, Arg) {
        match values {
            [only] => (String::new(), *only),
            _ => (format!(".v{}", values.len()), self.vector(values.iter().copied())),
        }
    }

    #[track_caller]
    fn atomic<T: Element>(&mut self, pointer: Ptr<T>, operation: &str, values: &[Arg]) -> Reg<T> {
        self.check_writable(pointer.0);
        let (space, order) = (pointer.0.facts.window.keyword(), order(pointer.0, true, true));
        let result = self.register();
        let operands = [&[result.arg(), self.bracketed(pointer.0)], values].concat();
        self.spelled(&format!("atom{order}{space}{operation}"), &operands);
        result
    }
}

/// The modifiers that order an access.
fn order(address: Address, reads: bool, writes: bool) -> String {
    match address.facts.mode {
        Mode::Volatile if reads != writes => ".volatile".to_owned(),
        Mode::Ordered(order, scope) => [order.keyword(reads, writes), scope.keyword()].concat(),
        _ => String::new(),
    }
}

pub(super) fn args(values: &[impl Into<Arg> + Copy]) -> Vec<Arg> {
    values.iter().map(|&value| value.into()).collect()
}
