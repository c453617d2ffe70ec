//! Computing pointers: indexing, choosing, assigning, and moving between state spaces.

use super::function::{FunctionBuilder, Op};
use super::pointer::{Address, Base, Facts, Ptr, Window};
use super::scalar::{Integer, Pointee};
use super::value::{Arg, Reg, Value};
use crate::ast::{Operand, Space, Type};

/// # Pointers
impl FunctionBuilder<'_> {
    /// The address `index` elements further on.
    #[track_caller]
    pub fn index<T: Pointee, I: Integer>(&mut self, pointer: Ptr<T>, index: Reg<I>) -> Ptr<T> {
        self.index_by(pointer, index, 1)
    }

    /// The address `index * stride` elements further on. The product has 64 bits.
    #[track_caller]
    pub fn index_by<T: Pointee, I: Integer>(
        &mut self,
        pointer: Ptr<T>,
        index: Reg<I>,
        stride: u32,
    ) -> Ptr<T> {
        let (base, address) = self.base_register(pointer.0);
        let bytes = u64::from(stride) * u64::from(T::BYTES);
        let (op, index) = match (I::TYPE.bits(), i32::try_from(bytes)) {
            (64, _) => (Op::typed("mad.lo", I::TYPE), index.arg()),
            (32, Ok(_)) => (Op::typed("mad.wide", I::TYPE), index.arg()),
            (_, Ok(_)) => (Op::typed("mad.wide", Type::S32), self.convert::<i32>(index).arg()),
            (_, Err(_)) => (Op::typed("mad.lo", Type::S64), self.convert::<i64>(index).arg()),
        };
        let sum = self.compute(op, [index, bytes.into(), base.into()]);
        Ptr::new(address.moved_to(sum, address.offset, bytes.trailing_zeros()))
    }

    /// `if condition { yes } else { no }`, without a branch. Pointers into different spaces give a generic one.
    #[track_caller]
    pub fn select_pointer<T: Pointee>(
        &mut self,
        condition: impl Into<Value<bool>>,
        yes: Ptr<T>,
        no: Ptr<T>,
    ) -> Ptr<T> {
        self.check_same_mode(yes.0, no.0);
        let (mut yes, mut no) = (self.base_register(yes.0).1, self.base_register(no.0).1);
        if yes.facts.window != no.facts.window {
            let are_shared = yes.facts.window.space() == no.facts.window.space();
            let common = if are_shared { Window::Cluster } else { Window::Generic };
            (yes, no) = (self.reach(yes, common), self.reach(no, common));
        }
        let (first, second) = (self.untracked(yes), self.untracked(no));
        let chosen = self.select(condition, first, second);
        let mut address = Address::in_register(chosen, yes.facts.window);
        address.facts.mode = yes.facts.mode;
        Ptr::new(address)
    }

    /// A pointer that [`assign_pointer`](Self::assign_pointer) can change, within the space of its first value.
    /// An [`offset`](Ptr::offset) or [`cast`](Ptr::cast) of it moves with it.
    #[track_caller]
    pub fn pointer_variable<T: Pointee>(&mut self, value: Ptr<T>) -> Ptr<T> {
        let (_, value) = self.base_register(value.0);
        let register = self.untracked(value);
        let mut variable = Address::in_register(register, value.facts.window);
        (variable.facts.base, variable.facts.mode) = (Base::Assignable, value.facts.mode);
        Ptr::new(variable)
    }

    /// Gives a [`pointer_variable`](Self::pointer_variable) another value. A generic one takes any pointer.
    #[track_caller]
    pub fn assign_pointer<T: Pointee>(&mut self, variable: Ptr<T>, value: Ptr<T>) {
        let Address { base, offset: 0, owner, facts: Facts { base: Base::Assignable, window, .. } } =
            variable.0
        else {
            return self.builder.misuse("only what `pointer_variable` returns can be assigned to");
        };
        self.check_same_mode(variable.0, value.0);
        let (_, value) = self.base_register(value.0);
        let value = self.reach(value, window);
        let value = self.untracked(value);
        self.assign(Reg::<u64>::named(base, owner), value);
    }

    /// The same place as a generic pointer.
    #[track_caller]
    pub fn to_generic<T: Pointee>(&mut self, pointer: Ptr<T>) -> Ptr<T> {
        Ptr::new(self.reach(pointer.0, Window::Generic))
    }

    /// The same place as a pointer into a state space, where it has to lie.
    #[track_caller]
    pub fn to_space<T: Pointee>(&mut self, pointer: Ptr<T>, space: Space) -> Ptr<T> {
        let window = self.window(space);
        Ptr::new(self.reach(pointer.0, window))
    }

    /// Whether the pointer lies in a state space.
    #[track_caller]
    pub fn is_in_space<T: Pointee>(&mut self, pointer: Ptr<T>, space: Space) -> Reg<bool> {
        let (window, generic) = (self.window(space), self.reach(pointer.0, Window::Generic));
        let address = self.whole_register(generic);
        self.compute(Op::bare("isspacep").within(window), [address.into()])
    }

    /// The same place in the shared memory of the cluster's block with this rank.
    #[track_caller]
    pub fn in_block<T: Pointee>(&mut self, pointer: Ptr<T>, rank: impl Into<Value<u32>>) -> Ptr<T> {
        let own = self.reach(pointer.0, Window::Cluster);
        let address = self.whole_register(own);
        let mapa = Op::typed("mapa", Type::U64).within(Window::Cluster);
        let mapped = self.compute(mapa, [address.into(), rank.into().0]);
        Ptr::new(own.moved_to(mapped, 0, own.offset.trailing_zeros()))
    }

    /// The generic address, as a function takes it or memory holds it. [`Ptr::generic`] is the way back.
    #[track_caller]
    pub fn generic_address<T: Pointee>(&mut self, pointer: Ptr<T>) -> Reg<u64> {
        let generic = self.reach(pointer.0, Window::Generic);
        self.untracked(generic)
    }

    /// The address within the pointer's own space. [`pointer_at`](Self::pointer_at) is the way back.
    #[track_caller]
    pub fn address<T: Pointee>(&mut self, pointer: Ptr<T>) -> Reg<u64> {
        self.untracked(pointer.0)
    }

    /// The pointer with this address within a state space. It moves when that register is assigned to.
    #[track_caller]
    pub fn pointer_at<T: Pointee>(&mut self, address: Reg<u64>, space: Space) -> Ptr<T> {
        Ptr::new(Address::in_register(address, self.window(space)))
    }
}

impl FunctionBuilder<'_> {
    /// The same place as an address in `window`.
    #[track_caller]
    pub(super) fn reach(&mut self, address: Address, window: Window) -> Address {
        let mut reached = match (address.facts.window, window) {
            (Window::Argument, Window::Param) => return address,
            (Window::Argument, _) => {
                let (_, copy) = self.base_register(address);
                return self.reach(copy, window);
            }
            (Window::Shared, Window::Cluster) => address,
            (from, to) if from == to => address,
            (Window::Generic, to) => self.translate(address, Op::bare("cvta.to").within(to)),
            (from, Window::Generic) => self.translate(address, Op::bare("cvta").within(from)),
            (from, to) => {
                let mut names = [from, to].map(Window::keyword);
                if from != Window::Cluster {
                    names[1] = to.space().map_or("", Space::keyword);
                }
                let [from, to] = names;
                self.builder.misuse(format!(
                    "this needs a pointer to `{to}` memory, and gets one to `{from}` memory"
                ));
                address
            }
        };
        reached.facts.window = window;
        reached
    }

    /// The whole address in a register, which may be the pointer's own.
    #[track_caller]
    pub(super) fn whole_register(&mut self, address: Address) -> Reg<u64> {
        let (base, Address { offset, .. }) = self.base_register(address);
        if offset == 0 { base } else { self.add(base, offset.cast_unsigned()) }
    }

    /// The offset is added first, since the base alone may lie outside the window.
    #[track_caller]
    fn translate(&mut self, address: Address, cvta: Op) -> Address {
        let whole = self.whole_register(address);
        let translated = self.compute(cvta.converting(Type::U64), [whole.into()]);
        address.moved_to(translated, 0, address.offset.trailing_zeros())
    }

    /// The address as a plain number in a new register, so that assigning to that does not move the pointer.
    #[track_caller]
    fn untracked(&mut self, address: Address) -> Reg<u64> {
        self.builder.arrays.lose_track(address);
        let (base, Address { offset, .. }) = self.base_register(address);
        if offset == 0 { self.variable(base) } else { self.add(base, offset.cast_unsigned()) }
    }

    /// The base in a register, and the address in terms of that.
    #[track_caller]
    fn base_register(&mut self, mut address: Address) -> (Reg<u64>, Address) {
        if address.facts.base != Base::Variable {
            return (Reg::named(address.base, address.owner), address);
        }
        let variable = Arg::untyped(Operand::Name(address.base), address.owner);
        let base = self.compute(Op::typed("mov", Type::U64), [variable]);
        if address.facts.window == Window::Argument {
            address.facts.window = Window::Local;
        }
        (base, address.moved_to(base, address.offset, u32::MAX))
    }

    #[track_caller]
    fn window(&mut self, space: Space) -> Window {
        if Window::of(space).is_none() {
            self.builder.misuse(format!("`{space}` has no addresses"));
        }
        Window::of(space).unwrap_or(Window::Generic)
    }

    #[track_caller]
    fn check_same_mode(&mut self, first: Address, second: Address) {
        if first.facts.mode != second.facts.mode {
            self.builder.misuse("these pointers differ in `read_only`, `volatile` or `ordered`");
        }
    }
}
