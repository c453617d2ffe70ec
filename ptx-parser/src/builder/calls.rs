//! Device functions: declaring, defining and calling them, by the convention that every CUDA compiler uses.

use super::function::{FunctionBuilder, Op};
use super::module::ModuleBuilder;
use super::scalar::{Number, untyped};
use super::value::{Arg, Owner, Reg, Value};
use crate::ast::{
    Function, FunctionKind, Linkage, Name, Operand, Space, StatementKind, Type, Variable,
};

/// A device function. It can be called before it is defined; if it never is, it is `.extern`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Func {
    index: usize,
    owner: Owner,
}

#[derive(Debug)]
pub(super) struct Declared {
    head: Function,
    parameters: Vec<Type>,
    result: Option<Type>,
    is_defined: bool,
}

impl Declared {
    pub(super) fn prototype(self) -> Function {
        Function {
            linkage: Some(if self.is_defined { Linkage::Visible } else { Linkage::Extern }),
            ..self.head
        }
    }
}

impl ModuleBuilder {
    /// Declares a function. Its types are the [`TYPE`](super::Scalar::TYPE)s of numbers of 32 or 64 bits; a pointer
    /// is a `u64`. [`finish`](Self::finish) reports other types, and each use that does not fit the declaration.
    ///
    /// ```
    /// use ptx_parser::Target;
    /// use ptx_parser::builder::{ModuleBuilder, Scalar};
    ///
    /// let mut module = ModuleBuilder::new(Target::sm(80));
    /// let square = module.declare("square", &[f32::TYPE], Some(f32::TYPE));
    ///
    /// let mut k = module.kernel("k");
    /// let out = k.pointer_param::<f32>("out");
    /// let nine = k.call::<f32>(square, &[3.0_f32.into()]);
    /// k.store(out, nine);
    ///
    /// let mut f = module.define(square);
    /// let x = f.argument::<f32>(0);
    /// let squared = f.mul(x, x);
    /// f.return_value(squared);
    /// module.finish()?;
    /// # Ok::<(), ptx_parser::Diagnostics>(())
    /// ```
    #[track_caller]
    pub fn declare(&mut self, name: &str, parameters: &[Type], result: Option<Type>) -> Func {
        let is_number = |ty: &Type| {
            matches!(ty, Type::U32 | Type::S32 | Type::F32 | Type::U64 | Type::S64 | Type::F64)
        };
        if let Some(ty) = parameters.iter().chain(&result).find(|ty| !is_number(ty)) {
            self.misuse(format!(
                "a function takes and returns numbers of 32 or 64 bits, not `{ty}`"
            ));
        }
        let mut head = self.function_head(FunctionKind::Device, name);
        let [argument, returned] = ["%arg", "%result"].map(|stem| self.module.names.name(stem));
        head.signature.parameters =
            (0..).zip(parameters).map(|(at, &ty)| slot(argument.numbered(at), ty)).collect();
        head.signature.results.extend(result.map(|ty| slot(returned, ty)));
        self.declared.push(Declared {
            head,
            parameters: parameters.to_vec(),
            result,
            is_defined: false,
        });
        Func { index: self.declared.len() - 1, owner: self.owner }
    }

    /// Starts the body of a declared function, which other modules can then call too.
    #[track_caller]
    pub fn define(&mut self, function: Func) -> FunctionBuilder<'_> {
        let span = self.caller();
        let head = match self.declaration(function) {
            Some(declared) => {
                declared.is_defined = true;
                Function { span, name_span: span, ..declared.head.clone() }
            }
            None => self.function_head(FunctionKind::Device, "?"),
        };
        let declared = (function.owner == self.owner).then_some(function.index);
        let mut body = self.start(head);
        body.draft().declared = declared;
        body
    }

    #[track_caller]
    fn declaration(&mut self, function: Func) -> Option<&mut Declared> {
        if function.owner != self.owner {
            self.misuse("this function belongs to another module");
            return None;
        }
        self.declared.get_mut(function.index)
    }
}

/// Floats too are passed in `.b` slots, as nvcc and LLVM do; nvlink tells those from `.f32`.
fn slot(name: Name, ty: Type) -> Variable {
    Variable::new(Space::Param, untyped(ty), name)
}

impl FunctionBuilder<'_> {
    /// Loads this function's argument at a position.
    #[track_caller]
    pub fn argument<T: Number>(&mut self, position: usize) -> Reg<T> {
        let own =
            self.own_declaration().filter(|own| own.parameters.get(position) == Some(&T::TYPE));
        let Some(name) = own.map(|own| own.head.signature.parameters[position].name) else {
            self.builder.misuse(format!(
                "this function has no `{}` argument at position {position}",
                T::TYPE
            ));
            return self.register();
        };
        self.load_slot(name)
    }

    /// Leaves this function with its result.
    #[track_caller]
    pub fn return_value<T: Number>(&mut self, value: impl Into<Value<T>>) {
        let own = self.own_declaration().filter(|own| own.result == Some(T::TYPE));
        match own.map(|own| own.head.signature.results[0].name) {
            Some(name) => self.store_slot(name, T::TYPE, value.into().0),
            None => self.builder.misuse(format!("this function does not return `{}`", T::TYPE)),
        }
        self.ret();
    }

    /// Calls a function and returns its result.
    #[track_caller]
    pub fn call<T: Number>(&mut self, function: Func, arguments: &[Arg]) -> Reg<T> {
        let Some(returned) = self.open_call(function, arguments, Some(T::TYPE)) else {
            return self.register();
        };
        let result = self.load_slot(returned);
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

    /// Writes a call sequence up to the `call`, and returns the name that the slot of a result has.
    #[track_caller]
    fn open_call(
        &mut self,
        function: Func,
        arguments: &[Arg],
        result: Option<Type>,
    ) -> Option<Name> {
        let declared = self.builder.declaration(function)?;
        let (callee, parameters) = (declared.head.name, declared.parameters.clone());
        if declared.result != result
            || !arguments.iter().map(|arg| arg.ty).eq(parameters.iter().copied().map(Some))
        {
            let wanted = describe(parameters.iter().copied().map(Some), declared.result);
            let given = describe(arguments.iter().map(|arg| arg.ty), result);
            self.builder.misuse(format!("the function is `{wanted}`, and this call is `{given}`"));
            return None;
        }
        let (stem, owner) = (self.draft().stems.slot, self.draft().owner);
        let slots: Vec<_> = (0..)
            .zip(parameters.iter().chain(&result))
            .map(|(at, &ty)| (stem.numbered(at), ty))
            .collect();
        self.statement(StatementKind::OpenScope);
        for &(name, ty) in &slots {
            self.statement(StatementKind::Variable(Box::new(slot(name, ty))));
        }
        for (&(name, ty), &argument) in slots.iter().zip(arguments) {
            self.store_slot(name, ty, argument);
        }
        let (inputs, outputs) = slots.split_at(arguments.len());
        let mut list = |slots: &[(Name, Type)]| {
            Operand::List(
                self.draft().body.operands.list(slots.iter().map(|&(name, _)| Operand::Name(name))),
            )
        };
        let operands =
            [result.map(|_| list(outputs)), Some(Operand::Name(callee)), Some(list(inputs))];
        let operands: Vec<_> =
            operands.into_iter().flatten().map(|operand| Arg::untyped(operand, owner)).collect();
        self.instruction(Op::bare("call"), None, &operands);
        Some(stem.numbered(arguments.len() as u32))
    }

    fn own_declaration(&self) -> Option<&Declared> {
        self.builder.declared.get(self.builder.drafts[self.index].declared?)
    }

    #[track_caller]
    fn load_slot<T: Number>(&mut self, name: Name) -> Reg<T> {
        let address = self.slot_address(name);
        self.compute(Op::typed("ld.param", T::TYPE), [address])
    }

    #[track_caller]
    fn store_slot(&mut self, name: Name, ty: Type, value: Arg) {
        let address = self.slot_address(name);
        self.instruction(Op::typed("st.param", ty), None, &[address, value]);
    }

    fn slot_address(&mut self, name: Name) -> Arg {
        let draft = self.draft();
        Arg::untyped(Operand::Address(draft.body.operands.list([Operand::Name(name)])), draft.owner)
    }
}

fn describe(parameters: impl Iterator<Item = Option<Type>>, result: Option<Type>) -> String {
    let parameters: Vec<_> =
        parameters.map(|ty| ty.map_or("not a number", Type::keyword)).collect();
    format!("({}) -> ({})", parameters.join(", "), result.map_or("", Type::keyword))
}
