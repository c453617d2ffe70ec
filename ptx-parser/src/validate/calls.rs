//! Calls: what is called, and the `.param` variables that carry values in and out.

use super::arguments::Callee;
use super::body::Scope;
use super::codes::{INVALID_CALL, PARAMETER_MISUSE};
use super::features::Feature;
use super::initialisers::Referent;
use super::validator::Validator;
use crate::ast::{
    Call, Function, Initial, Instruction, Operand, OperandId, Space, StatementKind, Variable,
};
use crate::limits;
use crate::scope::{Binding, Declaration, LocalId};
use crate::source::Span;

impl<'a> Validator<'a> {
    pub(super) fn call(
        &mut self,
        scope: &mut Scope<'a, '_>,
        instruction: &Instruction,
        span: Span,
    ) {
        let Some(call) = Call::of(instruction, &scope.body.operands, &self.module.names) else {
            self.error(&INVALID_CALL, span, "this is not the form of a call")
                .hint("write `call (results), function, (arguments);`, and add a prototype to call a register");
            return;
        };
        for result in call.results.iter() {
            if let Binding::Variable(local) = scope.bindings[result] {
                scope.received.insert(local);
            }
        }
        let callees = match call.prototype {
            None => self.direct_callee(scope, call.callee).into_iter().collect(),
            Some(prototype) => {
                self.function_pointer(scope, call.callee);
                self.indirect_callees(scope, prototype)
            }
        };
        for callee in callees {
            self.fit_call(scope, &call, callee);
        }
    }

    fn direct_callee(&mut self, scope: &Scope<'a, '_>, operand: OperandId) -> Option<Callee<'a>> {
        let name = scope.body.operands.get(operand).name()?;
        let (fault, declared) = match self.referent(scope, operand) {
            Referent::Function(function) if !function.is_kernel() => return Some(callee(function)),
            Referent::Undeclared if !self.is_special_register(name) => return None,
            Referent::Function(kernel) => {
                ("is a kernel, which is launched and cannot be called", kernel.name_span)
            }
            Referent::Variable(variable) if variable.space == Space::Reg => (
                "is a register, so the call needs a `.callprototype` or `.calltargets` as its last operand",
                Span::NONE,
            ),
            Referent::Variable(variable) => ("is a variable, not a function", variable.name_span),
            _ => ("is not a function", Span::NONE),
        };
        self.error(
            &INVALID_CALL,
            scope.body.operands.span(operand),
            format!("`{}` {fault}", self.text(name)),
        )
        .related(declared, "declared here");
        None
    }

    fn function_pointer(&mut self, scope: &Scope<'a, '_>, operand: OperandId) {
        let Some(name) = scope.body.operands.get(operand).name() else { return };
        match self.referent(scope, operand) {
            Referent::Undeclared if !self.is_special_register(name) => {}
            Referent::Variable(Variable { space: Space::Reg, ty, vector: None, .. })
                if !ty.is_float() && matches!(ty.bits(), 32 | 64) => {}
            _ => {
                let message = format!(
                    "a call with a prototype needs an address register, not `{}`",
                    self.text(name)
                );
                self.error(&INVALID_CALL, scope.body.operands.span(operand), message)
                    .hint("a direct call has no operand after its `(arguments)`");
            }
        }
    }

    /// The signatures that the last operand of an indirect call stands for.
    fn indirect_callees(&mut self, scope: &Scope<'a, '_>, operand: OperandId) -> Vec<Callee<'a>> {
        let functions = match (scope.label(operand), self.referent(scope, operand)) {
            (Some(statement), _) => match &statement.kind {
                StatementKind::CallPrototype(name, signature) => {
                    return vec![Callee { name: *name, span: statement.span, signature }];
                }
                StatementKind::CallTargets(_, list) => {
                    let compared = list.iter().take(limits::COMPARED_CALLEES);
                    Some(compared.map(|member| self.referent(scope, member)).collect())
                }
                _ => None,
            },
            (_, Referent::Undeclared) => return Vec::new(),
            (_, Referent::Variable(table)) if !table.dimensions.is_empty() => {
                let compared = table.initialiser.iter().take(limits::COMPARED_CALLEES);
                let member = |initial: &Initial| match initial {
                    Initial::Address(address) => Some(self.global_referent(address.name)),
                    _ => None,
                };
                let members: Vec<_> = compared.filter_map(member).collect();
                let is_function = |member: &Referent| matches!(member, Referent::Function(_));
                (!members.is_empty() && members.iter().all(is_function)).then_some(members)
            }
            _ => None,
        };
        let Some(functions) = functions else {
            let message = "an indirect call ends in a `.callprototype`, a `.calltargets` or an array of functions";
            self.error(&INVALID_CALL, scope.body.operands.span(operand), message);
            return Vec::new();
        };
        let callee = |member: Referent<'a>| match member {
            Referent::Function(function) => Some(callee(function)),
            _ => None,
        };
        functions.into_iter().filter_map(callee).collect()
    }

    /// A `.param` variable of the function is named by an instruction.
    pub(super) fn parameter_use(
        &mut self,
        scope: &Scope<'a, '_>,
        instruction: &Instruction,
        operand: OperandId,
        local: LocalId,
    ) {
        let mnemonic = self.module.names.text(instruction.mnemonic);
        let opcode = mnemonic.split_once('.').map_or(mnemonic, |(opcode, _)| opcode);
        let (name, declaration) = (scope.bindings[local].name, scope.bindings[local].declaration);
        let takes_address =
            matches!(scope.body.operands.get(operand), Operand::Name(_) | Operand::Offset(..));
        let fault = match (declaration, opcode) {
            (Declaration::Parameter(_) | Declaration::Result(_), _) => return,
            // Before .version 1.4, a kernel declares its parameters in its body.
            _ if self.module.version() < Feature::KERNEL_PARAMETERS.version => return,
            (_, "ld" | "st") if instruction.guard.is_some() => {
                "carries a value of a call, so its access cannot have a guard"
            }
            (_, "ld")
                if !scope.received.contains(&local)
                    && !self.damage.hides(name, &self.module.names) =>
            {
                "is read, but no earlier call has it as a result"
            }
            (_, "mov" | "cvta") if takes_address => {
                "carries a value of a call, so it has no address"
            }
            _ => return,
        };
        let declared =
            declaration.variable(scope.function).map_or(Span::NONE, |variable| variable.span);
        self.error(
            &PARAMETER_MISUSE,
            scope.body.operands.span(operand),
            format!("`{}` {fault}", self.text(name)),
        )
        .related(declared, "declared here");
    }
}

fn callee(function: &Function) -> Callee<'_> {
    Callee { name: function.name, span: function.name_span, signature: &function.signature }
}
