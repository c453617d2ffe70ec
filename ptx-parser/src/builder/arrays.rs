//! The module's arrays, each aligned for what is done with it.

use rustc_hash::FxHashMap;

use super::function::FunctionBuilder;
use super::module::ModuleBuilder;
use super::pointer::{Address, Ptr, Window};
use super::scalar::{Element, Pointee};
use crate::ast::{Initial, Linkage, Name, Space, Variable};

/// Enough for the widest vector that every GPU has.
const LEAST_ALIGNMENT: u32 = 16;
/// A swizzle is a function of the address, and the widest repeats after so many bytes. Tensor maps and descriptors
/// choose theirs at run time.
pub(super) const SWIZZLE_ALIGNMENT: u32 = 1024;

#[derive(Debug, Default)]
pub(super) struct Arrays {
    arrays: Vec<Array>,
    /// For each space, the most that was asked of a pointer whose array is not known.
    unplaced_needs: FxHashMap<Space, u32>,
}

#[derive(Debug)]
struct Array {
    variable: Variable,
    /// Whether a pointer whose array is not known may point into this one.
    is_untracked: bool,
}

impl Arrays {
    /// Notes that an address has become a plain number.
    pub(super) fn lose_track(&mut self, address: Address) {
        if let Some(array) = self.behind(address) {
            array.is_untracked = true;
        }
    }

    /// Aligns the array that an address points into, or else all in `space` that it might.
    pub(super) fn align(&mut self, address: Address, space: Space, bytes: u32) {
        match self.behind(address) {
            Some(Array { variable, .. }) => variable.align = variable.align.max(Some(bytes)),
            None => self.align_untracked(space, bytes),
        }
    }

    pub(super) fn align_untracked(&mut self, space: Space, bytes: u32) {
        let need = self.unplaced_needs.entry(space).or_default();
        *need = bytes.max(*need);
    }

    pub(super) fn into_variables(self) -> Vec<Variable> {
        let mut variables = Vec::new();
        for Array { mut variable, is_untracked } in self.arrays {
            if is_untracked && !is_defined_elsewhere(&variable) {
                let need = self.unplaced_needs.get(&variable.space).copied();
                variable.align = variable.align.max(need);
            }
            variables.push(variable);
        }
        // Dynamic arrays are names for one address.
        let is_dynamic = |it: &Variable| it.space == Space::Shared && it.linkage.is_some();
        let common = variables.iter().filter(|it| is_dynamic(it)).filter_map(|it| it.align).max();
        variables.iter_mut().filter(|it| is_dynamic(it)).for_each(|it| it.align = common);
        variables
    }

    fn behind(&mut self, address: Address) -> Option<&mut Array> {
        self.arrays.get_mut(address.facts.array? as usize)
    }
}

fn is_defined_elsewhere(variable: &Variable) -> bool {
    variable.space == Space::Global && variable.linkage == Some(Linkage::Extern)
}

/// # Arrays
///
/// Each is aligned to 16 bytes, and further where an instruction needs that of a pointer into it.
impl ModuleBuilder {
    /// A `.global` array with these first values, which host code can look up.
    #[track_caller]
    pub fn global<T: Element>(&mut self, name: &str, values: &[T]) -> Ptr<T> {
        self.initialised(Space::Global, name, values)
    }

    /// A `.global` array that starts as zeros, which host code can look up.
    #[track_caller]
    pub fn zeroed_global<T: Pointee>(&mut self, name: &str, length: u32) -> Ptr<T> {
        let variable = self.named_array::<T>(Space::Global, name, Some(length.into()));
        self.add(Variable { linkage: Some(Linkage::Visible), ..variable })
    }

    /// A `.const` array, which host code can look up.
    #[track_caller]
    pub fn constant<T: Element>(&mut self, name: &str, values: &[T]) -> Ptr<T> {
        self.initialised(Space::Const, name, values)
    }

    /// A `.global` array that another module defines, and aligns.
    #[track_caller]
    pub fn extern_global<T: Pointee>(&mut self, name: &str) -> Ptr<T> {
        let variable = self.named_array::<T>(Space::Global, name, None);
        let align = Some(T::STORED.bits() / 8);
        self.add(Variable { linkage: Some(Linkage::Extern), align, ..variable })
    }

    /// A `.shared` array of `length` elements.
    #[track_caller]
    pub fn shared<T: Pointee>(&mut self, name: &str, length: u32) -> Ptr<T> {
        let variable = self.named_array::<T>(Space::Shared, name, Some(length.into()));
        self.add(variable)
    }

    /// The shared memory whose size the launch gives. All such arrays start at the same address.
    #[track_caller]
    pub fn dynamic_shared<T: Pointee>(&mut self, name: &str) -> Ptr<T> {
        let variable = self.named_array::<T>(Space::Shared, name, None);
        self.add(Variable { linkage: Some(Linkage::Extern), ..variable })
    }

    /// Aligns the array behind a pointer to at least `bytes`, for a use in another module or on the host.
    #[track_caller]
    pub fn align<T: Pointee>(&mut self, pointer: Ptr<T>, bytes: u32) {
        if !bytes.is_power_of_two() {
            self.misuse(format!("an alignment is a power of two, not {bytes}"));
        } else if pointer.0.owner != self.owner {
            self.misuse("this pointer is not one of the module's arrays");
        } else {
            self.arrays.align(pointer.0, Space::Global, bytes);
        }
    }

    #[track_caller]
    pub(super) fn array<T: Pointee>(
        &mut self,
        space: Space,
        name: Name,
        length: Option<u64>,
    ) -> Variable {
        let (span, units) = (self.caller(), u64::from(T::BYTES) / T::STORED.bytes());
        Variable {
            align: Some(LEAST_ALIGNMENT),
            dimensions: vec![length.map(|length| length * units)],
            span,
            name_span: span,
            ..Variable::new(space, T::STORED, name)
        }
    }

    #[track_caller]
    fn named_array<T: Pointee>(
        &mut self,
        space: Space,
        name: &str,
        length: Option<u64>,
    ) -> Variable {
        let name = self.new_name(name);
        self.array::<T>(space, name, length)
    }

    #[track_caller]
    fn initialised<T: Element>(&mut self, space: Space, name: &str, values: &[T]) -> Ptr<T> {
        let variable = self.named_array::<T>(space, name, Some(values.len() as u64));
        let values = values.iter().map(|value| Initial::Constant(value.constant()));
        let initialiser =
            [Initial::Open].into_iter().chain(values).chain([Initial::Close]).collect();
        self.add(Variable { linkage: Some(Linkage::Visible), initialiser, ..variable })
    }

    fn add<T: Pointee>(&mut self, variable: Variable) -> Ptr<T> {
        let window = Window::of(variable.space).unwrap_or(Window::Generic);
        let mut address = Address::of_variable(variable.name, window, self.owner);
        address.facts.array = Some(self.arrays.arrays.len() as u32);
        self.arrays.arrays.push(Array { variable, is_untracked: false });
        Ptr::new(address)
    }
}

impl FunctionBuilder<'_> {
    /// An array of `length` elements that each thread has for itself.
    #[track_caller]
    pub fn local<T: Element>(&mut self, length: u32) -> Ptr<T> {
        let number = self.draft().locals.len() as u32;
        let name = self.draft().stems.local.numbered(number);
        let array = self.builder.array::<T>(Space::Local, name, Some(length.into()));
        self.draft().locals.push(array);
        Ptr::new(Address::of_variable(name, Window::Local, self.draft().owner))
    }

    /// Sees to it that an address is a multiple of `bytes`, or reports that it never is.
    #[track_caller]
    pub(super) fn need_alignment(&mut self, address: Address, bytes: u32) {
        self.need_alignment_in(address, address.facts.window, bytes);
    }

    /// The same for an address that may be generic, and has to lie in `window`.
    #[track_caller]
    pub(super) fn need_alignment_in(&mut self, address: Address, window: Window, bytes: u32) {
        let known = i64::from(bytes).min(1 << address.facts.zeros);
        if let excess @ 1.. = address.offset.rem_euclid(known) {
            self.builder.misuse(format!(
                "this needs an address that is a multiple of {bytes}, and gets one that is {excess} past a multiple of {known}"
            ));
        }
        if let Some(declared) = address.facts.fixed_alignment.map(|zeros| 1_u64 << zeros)
            && declared < bytes.into()
        {
            self.builder.misuse(format!(
                "this needs an address that is a multiple of {bytes}, in a parameter that is aligned to {declared}"
            ));
        }
        self.builder.arrays.align(address, window.space().unwrap_or(Space::Global), bytes);
    }
}
