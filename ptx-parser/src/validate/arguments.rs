//! The results and arguments of a call against the callee's signature.

use super::body::Scope;
use super::codes::CALL_MISMATCH;
use super::initialisers::Referent;
use super::validator::Validator;
use super::variables::is_unsized;
use crate::ast::{Call, Constant, Operand, OperandId, Signature, Space, Type, Variable};
use crate::scope::{Binding, Declaration};
use crate::source::Span;

/// A variable's type as declared, such as `.v2 .f32` or `.b8[16]`.
pub(super) fn type_text(variable: &Variable) -> String {
    let vector = variable.vector.map(|length| format!(".v{length} ")).unwrap_or_default();
    let length =
        |length: &Option<u64>| length.map_or("[]".to_owned(), |length| format!("[{length}]"));
    format!("{vector}{}{}", variable.ty, variable.dimensions.iter().map(length).collect::<String>())
}

/// "1 parameter" or "2 parameters".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The function or prototype that a call must fit.
#[derive(Clone, Copy)]
pub(super) struct Callee<'a> {
    pub(super) name: crate::ast::Name,
    pub(super) span: Span,
    pub(super) signature: &'a Signature,
}

impl<'a> Validator<'a> {
    pub(super) fn fit_call(&mut self, scope: &Scope<'a, '_>, call: &Call, callee: Callee<'a>) {
        let Signature { results, parameters, .. } = callee.signature;
        let at = scope.body.operands.span(call.callee);
        let omits_unsized = parameters.last().is_some_and(is_unsized)
            && call.arguments.len() + 1 == parameters.len();
        let (verb, noun, formals, actuals) = if call.results.len() != results.len() {
            ("returns", "result", results, call.results)
        } else if call.arguments.len() != parameters.len() && !omits_unsized {
            ("takes", "argument", parameters, call.arguments)
        } else {
            self.passable(callee.signature, at);
            let results = call.results.iter().zip(results).map(|pair| (pair, true));
            for ((actual, formal), is_result) in
                results.chain(call.arguments.iter().zip(parameters).map(|pair| (pair, false)))
            {
                self.fit_operand(scope, actual, formal, is_result);
            }
            return;
        };
        let (name, wanted) = (self.text(callee.name), counted(formals.len(), noun));
        self.error(
            &CALL_MISMATCH,
            at,
            format!("`{name}` {verb} {wanted}, but the call has {}", actuals.len()),
        )
        .related(callee.span, "declared here");
    }

    fn fit_operand(
        &mut self,
        scope: &Scope<'a, '_>,
        actual: OperandId,
        formal: &Variable,
        is_result: bool,
    ) {
        let mut declared = Span::NONE;
        let fault = match scope.body.operands.get(actual) {
            Operand::Sink if is_result => return,
            Operand::Constant(Constant::Signed(_) | Constant::Unsigned(_)) if is_result => {
                Some("a number cannot receive a result".to_owned())
            }
            Operand::Constant(constant) => constant_fault(constant, formal),
            Operand::Name(name) => {
                let fault = match self.referent(scope, actual) {
                    Referent::Undeclared if !self.is_special_register(name) => return,
                    Referent::Variable(variable)
                        if matches!(variable.space, Space::Reg | Space::Param) =>
                    {
                        declared = variable.span;
                        own_parameter_fault(scope, actual)
                            .or_else(|| variable_fault(variable, formal))
                    }
                    _ => Some(
                        "is neither a `.reg` nor a `.param` variable; move it into one first"
                            .to_owned(),
                    ),
                };
                fault.map(|fault| format!("`{}` {fault}", self.text(name)))
            }
            _ => Some("a call takes only registers, `.param` variables and numbers".to_owned()),
        };
        if let Some(message) = fault {
            self.error(&CALL_MISMATCH, scope.body.operands.span(actual), message)
                .related(declared, "declared here")
                .related(formal.span, if is_result { "the result" } else { "the parameter" });
        }
    }
}

fn own_parameter_fault(scope: &Scope, actual: OperandId) -> Option<String> {
    let Binding::Variable(local) = scope.bindings[actual] else { return None };
    (!matches!(scope.bindings[local].declaration, Declaration::Statement(_))).then(|| {
        "is a `.param` of the caller itself; copy it to a register or a new `.param`".to_owned()
    })
}

fn constant_fault(constant: Constant, formal: &Variable) -> Option<String> {
    let (ty, is_float) = (formal.ty, constant.integer().is_none());
    let fits = formal.dimensions.is_empty()
        && ty != Type::Pred
        && if is_float { !ty.is_integer() } else { !ty.is_float() };
    let what = if is_float { "a float" } else { "an integer" };
    (!fits).then(|| format!("{what} is passed for `{}`", type_text(formal)))
}

fn variable_fault(actual: &Variable, formal: &Variable) -> Option<String> {
    let is_array = !formal.dimensions.is_empty();
    let same_size = is_unsized(formal) || actual.size() == formal.size();
    let is_scalar = actual.vector.is_none() && formal.vector.is_none();
    let fits = is_array != actual.dimensions.is_empty()
        && same_size
        && (actual.ty == Type::Pred) == (formal.ty == Type::Pred)
        && (!is_scalar || same_kind(actual.ty, formal.ty));
    // A scalar is never aligned to less than its size.
    let alignment = |variable: &Variable| {
        variable.alignment().max(if is_array { 1 } else { variable.element_bytes() })
    };
    if !fits {
        Some(format!("is `{}`, but the callee has `{}`", type_text(actual), type_text(formal)))
    } else if alignment(actual) != alignment(formal) {
        Some(format!(
            "is aligned to {}, but the callee has {}",
            alignment(actual),
            alignment(formal)
        ))
    } else {
        None
    }
}

/// Integers do not pass for floats, nor floats for integers. Bits pass for both.
fn same_kind(one: Type, other: Type) -> bool {
    let is_bits = |ty: Type| ty.is_untyped() || ty == Type::F16x2;
    is_bits(one) || is_bits(other) || one.is_float() == other.is_float()
}
