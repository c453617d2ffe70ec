//! What a written operand is, given the declarations in force.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use crate::ast::{
    Body, Constant, Function, Item, Module, Name, Operand, OperandId, Operands, Space,
    StatementKind, TargetOption, Type, Variable,
};
use crate::isa::assign::Assignment;
use crate::isa::candidate::OpenRule;
use crate::isa::special::SpecialRegister;
use crate::isa::table::OperandTest;
use crate::scope::{Binding, Bindings, Globals};

/// The function in which instructions are checked.
pub(super) struct Site<'a> {
    pub(super) module: &'a Module,
    pub(super) function: &'a Function,
    pub(super) pool: &'a Operands,
    pub(super) bindings: &'a Bindings,
    pub(super) has_independent_samplers: bool,
    pub(super) body: &'a Body,
    globals: &'a Globals,
    undeclared: RefCell<FxHashMap<Name, Value>>,
    /// Set when a special register is met, so that only then the instruction is searched for them.
    pub(super) met_special: Cell<bool>,
}

/// What the name or constant in an operand stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    /// A register with its element type and vector length.
    Register(Type, Option<u8>),
    Special(&'static SpecialRegister),
    Constant(Constant),
    Variable(Space, Type),
    Function,
    Label,
    BranchTargets,
    /// A `.calltargets` list or a `.callprototype`.
    CallSignature,
    Sink,
    /// A vector, address, list or pair.
    Compound,
    /// A name that is not declared, which another check reports.
    Undeclared,
}

impl<'a> Site<'a> {
    pub(super) fn new(
        module: &'a Module,
        globals: &'a Globals,
        function: &'a Function,
        body: &'a Body,
        bindings: &'a Bindings,
    ) -> Self {
        let (undeclared, met_special) = Default::default();
        let pool = &body.operands;
        let options = &module.header.target.options;
        let has_independent_samplers = options.contains(&TargetOption::TexmodeIndependent);
        Self {
            module,
            function,
            pool,
            bindings,
            has_independent_samplers,
            globals,
            body,
            undeclared,
            met_special,
        }
    }

    /// The type of the scalar register of this function that the operand's name means.
    #[inline]
    pub(super) fn scalar_register(&self, id: OperandId) -> Option<Type> {
        let Binding::Register(local) = self.bindings[id] else { return None };
        let local = &self.bindings[local];
        local.vector.is_none().then_some(local.ty)
    }

    pub(super) fn value(&self, id: OperandId) -> Value {
        let of_variable = |space, ty, vector| match space {
            Space::Reg => Value::Register(ty, vector),
            _ => Value::Variable(space, ty),
        };
        match self.bindings[id] {
            Binding::Register(local) | Binding::Variable(local) => {
                let local = &self.bindings[local];
                of_variable(local.space, local.ty, local.vector)
            }
            Binding::Global(global) => match self.globals[global].item(self.module) {
                Item::Variable(it) => of_variable(it.space, it.ty, it.vector),
                _ => Value::Function,
            },
            Binding::Prototype(_) => Value::Function,
            Binding::Label(at) => match self.body.statements[at as usize].kind {
                StatementKind::Label(_) => Value::Label,
                StatementKind::BranchTargets(..) => Value::BranchTargets,
                _ => Value::CallSignature,
            },
            Binding::Unbound => match self.pool.get(id) {
                Operand::Constant(constant) => Value::Constant(constant),
                Operand::Sink => Value::Sink,
                other => other.name().map_or(Value::Compound, |name| self.predefined(name)),
            },
        }
    }

    fn predefined(&self, name: Name) -> Value {
        let names = &self.module.names;
        let look_up = || SpecialRegister::of(name, names).map_or(Value::Undeclared, Value::Special);
        let value = *self.undeclared.borrow_mut().entry(name).or_insert_with(look_up);
        self.met_special.set(self.met_special.get() || matches!(value, Value::Special(_)));
        value
    }

    /// The declaration of the register or variable that the operand names.
    pub(super) fn variable(&self, id: OperandId) -> Option<&'a Variable> {
        match self.bindings[id] {
            Binding::Register(local) | Binding::Variable(local) => {
                self.bindings[local].declaration.variable(self.function)
            }
            Binding::Global(global) => self.globals[global].item(self.module).variable(),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn is_guard(&self, id: OperandId) -> bool {
        self.scalar_register(id) == Some(Type::Pred)
            || match self.value(id) {
                Value::Register(Type::Pred, None) | Value::Undeclared => true,
                Value::Special(register) => register.ty() == Type::Pred,
                _ => false,
            }
    }

    /// Whether these operands make the rule's gate apply, or break its constraint.
    pub(super) fn triggers(&self, open: &OpenRule, assignment: &Assignment) -> bool {
        open.trigger
            .holds(&|&(index, test)| assignment[index].is_some_and(|id| self.passes(id, test)))
    }

    pub(super) fn passes(&self, id: OperandId, test: &OperandTest) -> bool {
        let operand = self.pool.get(id);
        let base = || match operand {
            Operand::Address(parts) | Operand::UnifiedAddress(parts) => parts.get(0).unwrap_or(id),
            _ => id,
        };
        match test {
            OperandTest::Present => true,
            OperandTest::Sink => {
                operand == Operand::Sink
                    || self.pool.iter(operand.children()).any(|it| it == Operand::Sink)
            }
            OperandTest::Register => matches!(self.value(base()), Value::Register(..)),
            OperandTest::Constant => matches!(self.value(base()), Value::Constant(_)),
            OperandTest::Variable => matches!(self.value(base()), Value::Variable(..)),
            OperandTest::Vector => matches!(operand, Operand::Vector(_)),
            OperandTest::Negated => matches!(operand, Operand::Not(_) | Operand::Negate(..)),
            OperandTest::Selected => {
                matches!(operand, Operand::Select(..) | Operand::Negate(_, Some(_)))
            }
            OperandTest::Unified => matches!(operand, Operand::UnifiedAddress(_)),
            OperandTest::Value(values) => match self.value(id) {
                Value::Constant(it) => it.integer().is_some_and(|it| values.contains(it)),
                _ => false,
            },
        }
    }
}

/// Whether a selector, with its dot, names an element of a vector register.
pub(super) fn is_element(selector: &str) -> bool {
    matches!(selector, ".x" | ".y" | ".z" | ".w" | ".r" | ".g" | ".b" | ".a")
}
