//! Calls, arguments and results.

use std::alloc::Layout;

use super::function::{FunctionBuilder, Op};
use super::pointer::{Address, Ptr, Window};
use super::scalar::{Element, Scalar, stored};
use super::signatures::{Declared, Func, Passed, is_promoted};
use super::value::{Arg, Reg, Value};
use crate::ast::{Name, Operand, StatementKind, Type};

/// A piece of an argument or result: its offset, the type to move it as, and its value.
type Piece = (i64, Type, Arg);

/// # Calls
impl FunctionBuilder<'_> {
    /// Loads this function's argument at a position.
    #[track_caller]
    pub fn argument<T: Scalar>(&mut self, position: usize) -> Reg<T> {
        match self.own_parameter(position) {
            Some((passed, address)) if passed == T::TYPE.into() => self.load_parameter(address),
            _ => {
                let ty = T::FORMAT.keyword();
                self.builder
                    .misuse(format!("this function has no `{ty}` argument at position {position}"));
                self.register()
            }
        }
    }

    /// The bytes of the struct that is this function's argument at a position. They can be read but not written.
    #[track_caller]
    pub fn struct_argument(&mut self, position: usize) -> Ptr<u8> {
        if let Some((Passed::Struct(_), address)) = self.own_parameter(position) {
            return Ptr::new(address);
        }
        self.builder.misuse(format!("this function has no struct at position {position}"));
        self.local(1)
    }

    /// Leaves this function with its result.
    #[track_caller]
    pub fn return_value<T: Scalar>(&mut self, value: impl Into<Value<T>>) {
        self.give_back(value.into().0, T::FORMAT.keyword(), |passed| passed == T::TYPE.into());
    }

    /// Leaves this function with a copy of the struct that a pointer points to.
    #[track_caller]
    pub fn return_struct<T: Element>(&mut self, pointer: Ptr<T>) {
        self.give_back(pointer.into(), "struct", |passed| matches!(passed, Passed::Struct(_)));
    }

    /// Calls a function and returns its result. A pointer is passed as its generic address.
    #[track_caller]
    pub fn call<T: Scalar>(&mut self, function: Func, arguments: &[Arg]) -> Reg<T> {
        let Some(returned) = self.open_call(function, arguments, Some(T::TYPE.into())) else {
            return self.register();
        };
        let result = self.load_parameter(returned);
        self.statement(StatementKind::CloseScope);
        result
    }

    /// Calls a function that has no result.
    #[track_caller]
    pub fn call_void(&mut self, function: Func, arguments: &[Arg]) {
        if self.open_call(function, arguments, None).is_some() {
            self.statement(StatementKind::CloseScope);
        }
    }

    /// Calls a function that returns a struct, and points to a copy of that in local memory.
    #[track_caller]
    pub fn call_struct(&mut self, function: Func, arguments: &[Arg]) -> Ptr<u8> {
        let result = self.builder.declaration(function).map(|declared| declared.result);
        let Some(Some(Passed::Struct(layout))) = result else {
            if result.is_some() {
                self.builder.misuse("this function does not return a struct");
            }
            return self.local(1);
        };
        let copy = self.local::<u8>(layout.size() as u32);
        if let Some(returned) = self.open_call(function, arguments, Some(layout.into())) {
            let pieces = self.load_struct(returned, layout);
            self.statement(StatementKind::CloseScope);
            self.store_pieces(copy.0, &pieces);
        }
        copy
    }
}

impl FunctionBuilder<'_> {
    /// Writes a call sequence up to the `call`, and returns where the result is, if there is one.
    #[track_caller]
    fn open_call(
        &mut self,
        function: Func,
        arguments: &[Arg],
        result: Option<Passed>,
    ) -> Option<Address> {
        let declared = self.builder.declaration(function)?;
        let (callee, parameters) = (declared.head.name, declared.parameters.clone());
        if declared.result != result
            || arguments.len() != parameters.len()
            || !arguments.iter().zip(&parameters).all(|(&argument, &it)| fits(argument, it))
        {
            let wanted = describe(parameters.iter().map(Passed::to_string), declared.result);
            let given = describe(arguments.iter().map(|&it| describe_argument(it)), result);
            self.builder.misuse(format!("the function is `{wanted}`, and this call is `{given}`"));
            return None;
        }
        // Nothing may stand between the stores of the arguments and the call.
        let mut values = Vec::new();
        for (&argument, &passed) in arguments.iter().zip(&parameters) {
            values.push(self.pieces(argument, passed));
        }
        let (stem, owner) = (self.draft().stems.slot, self.draft().owner);
        let slot = |at: usize| Address::of_variable(stem.numbered(at as u32), Window::Param, owner);
        self.statement(StatementKind::OpenScope);
        for (at, passed) in parameters.iter().chain(&result).enumerate() {
            self.statement(StatementKind::Variable(Box::new(passed.slot(slot(at).base))));
        }
        for (at, pieces) in values.iter().enumerate() {
            self.store_pieces(slot(at), pieces);
        }
        let returned = slot(arguments.len());
        let mut operands = Vec::from_iter(result.map(|_| self.name_list([returned.base])));
        operands.push(Arg::untyped(Operand::Name(callee), owner));
        operands.push(self.name_list((0..arguments.len()).map(|at| slot(at).base)));
        self.instruction(Op::bare("call"), None, &operands);
        Some(returned)
    }

    fn name_list(&mut self, names: impl IntoIterator<Item = Name>) -> Arg {
        let draft = self.draft();
        let list = draft.body.operands.list(names.into_iter().map(Operand::Name));
        Arg::untyped(Operand::List(list), draft.owner)
    }

    #[track_caller]
    fn give_back(&mut self, value: Arg, kind: &str, is_right: impl Fn(Passed) -> bool) {
        let own = self.own_declaration().and_then(|own| {
            Some((own.result.filter(|&it| is_right(it))?, own.head.signature.results[0].name))
        });
        match own {
            Some((passed, name)) => {
                let (pieces, owner) = (self.pieces(value, passed), self.draft().owner);
                self.store_pieces(Address::of_variable(name, Window::Param, owner), &pieces);
            }
            None => self.builder.misuse(format!("this function does not return a `{kind}`")),
        }
        self.ret();
    }

    /// What to store in the slot of an argument or result.
    #[track_caller]
    fn pieces(&mut self, value: Arg, passed: Passed) -> Vec<Piece> {
        let (ty, value) = match (passed, Address::of(value)) {
            (Passed::Struct(layout), Some(address)) => return self.load_struct(address, layout),
            (Passed::Struct(_), None) => return Vec::new(),
            (Passed::Scalar(ty), Some(address)) => {
                (ty, self.generic_address(Ptr::<u8>::new(address)).arg())
            }
            (Passed::Scalar(Type::Pred), None) => {
                (Type::U32, self.select(Value::<bool>::new(value), 1_u32, 0).arg())
            }
            (Passed::Scalar(ty), None) if is_promoted(ty) => {
                let wide = if ty.is_signed() { Type::S32 } else { Type::U32 };
                (wide, self.compute::<u32, 1>(Op::typed("cvt", wide).converting(ty), [value]).arg())
            }
            (Passed::Scalar(ty), None) => (stored(ty), value),
        };
        vec![(0, ty, value)]
    }

    /// Reads a struct in the widest pieces that its alignment allows.
    #[track_caller]
    fn load_struct(&mut self, address: Address, layout: Layout) -> Vec<Piece> {
        let (start, widest) = (Ptr::<u8>::new(address), layout.align().min(8));
        self.need_alignment(address, widest as u32);
        let (mut pieces, mut offset) = (Vec::new(), 0);
        while offset < layout.size() {
            let (ty, value) = match widest.min(layout.size() - offset) {
                8 => (Type::B64, self.load(start.field::<u64>(offset)).arg()),
                4.. => (Type::B32, self.load(start.field::<u32>(offset)).arg()),
                2.. => (Type::B16, self.load(start.field::<u16>(offset)).arg()),
                _ => (Type::B8, self.load(start.field::<u8>(offset)).arg()),
            };
            pieces.push((offset as i64, ty, value));
            offset += ty.bytes() as usize;
        }
        pieces
    }

    #[track_caller]
    fn store_pieces(&mut self, start: Address, pieces: &[Piece]) {
        for &(offset, ty, value) in pieces {
            let address = self.bracketed(start.plus(offset));
            self.instruction(
                Op::typed("st", ty).within(start.facts.window),
                None,
                &[address, value],
            );
        }
    }

    fn own_declaration(&self) -> Option<&Declared> {
        self.builder.declared.get(self.builder.drafts[self.index].declared?)
    }

    fn own_parameter(&self, position: usize) -> Option<(Passed, Address)> {
        let (own, owner) = (self.own_declaration()?, self.builder.drafts[self.index].owner);
        let parameter = own.head.signature.parameters.get(position)?;
        Some((own.parameters[position], Address::of_parameter(parameter, Window::Argument, owner)))
    }
}

fn fits(argument: Arg, parameter: Passed) -> bool {
    match parameter {
        Passed::Struct(_) => argument.pointer.is_some(),
        Passed::Scalar(ty) => argument.ty.or(argument.pointer.map(|_| Type::U64)) == Some(ty),
    }
}

fn describe_argument(argument: Arg) -> String {
    let other = if argument.pointer.is_some() { "a pointer" } else { "not a number" };
    argument.ty.map_or(other, Type::keyword).to_owned()
}

fn describe(parameters: impl Iterator<Item = String>, result: Option<Passed>) -> String {
    let result = result.as_ref().map(Passed::to_string).unwrap_or_default();
    format!("({}) -> ({result})", Vec::from_iter(parameters).join(", "))
}
