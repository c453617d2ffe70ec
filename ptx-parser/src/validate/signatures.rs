//! The heads of kernels and functions, and call prototypes.

use super::arguments::type_text;
use super::codes::{INVALID_SIGNATURE, PARAMETER_LIMIT};
use super::directives::Owner;
use super::features::Feature;
use super::memory::laid_out;
use super::validator::Validator;
use super::variables::{Site, is_unsized};
use crate::ast::{DirectiveKind, Function, Linkage, Signature, Space, Type, Variable};
use crate::source::Span;

/// The bytes of kernel parameters that every version and target takes, and that the newer ones take.
const PARAMETER_BYTES: u64 = 4352;
const LARGE_PARAMETER_BYTES: u64 = 32764;

impl Validator<'_> {
    pub(super) fn function_head(&mut self, function: &Function) {
        self.linkage_and_attributes(function.linkage, &function.attributes, function.name_span);
        if let Some(fault) = head_fault(function) {
            self.error(
                &INVALID_SIGNATURE,
                function.name_span,
                format!("`{}` {fault}", self.text(function.name)),
            );
        }
        let signature = &function.signature;
        if function.is_kernel() {
            self.kernel_parameters(function);
        } else {
            self.function_parameters(signature);
            let placeholder = self.module.names.find_name("_");
            for parameter in
                variables(signature).filter(|parameter| Some(parameter.name) == placeholder)
            {
                self.error(
                    &INVALID_SIGNATURE,
                    parameter.span,
                    "`_` names a parameter only in `.callprototype`",
                );
            }
            if function.body.is_some() {
                self.passable(signature, Span::NONE);
            }
        }
        self.directives(signature, Owner::of(function));
    }

    pub(super) fn call_prototype(&mut self, signature: &Signature, span: Span) {
        self.require(Feature::CALL_PROTOTYPE, span);
        self.function_parameters(signature);
        self.directives(signature, Owner::Prototype);
    }

    fn kernel_parameters(&mut self, kernel: &Function) {
        let parameters = &kernel.signature.parameters;
        for parameter in parameters {
            self.variable(parameter, Site::KernelParameter);
            self.require(Feature::KERNEL_PARAMETERS, parameter.span);
            if parameter.pointer.is_some() {
                self.require(Feature::POINTER, parameter.span);
            }
        }
        let bytes = laid_out(parameters.iter().filter(|parameter| !parameter.ty.is_opaque()));
        if bytes <= PARAMETER_BYTES || kernel.body.is_none() {
            return;
        }
        let subject = format!("`{}` has {bytes} bytes of parameters", self.text(kernel.name));
        if bytes > LARGE_PARAMETER_BYTES {
            self.error(
                &PARAMETER_LIMIT,
                kernel.name_span,
                format!("{subject}, and {LARGE_PARAMETER_BYTES} is the most"),
            )
            .hint("pass a pointer to the data");
        } else {
            let subject = format!("{subject}, and more than {PARAMETER_BYTES}");
            self.require_as(Feature::LARGE_PARAMETERS, kernel.name_span, Some(subject));
        }
    }

    fn function_parameters(&mut self, signature: &Signature) {
        let last = signature.parameters.last();
        for variable in variables(signature) {
            self.variable(variable, Site::FunctionParameter);
            if variable.space == Space::Param {
                self.require(Feature::FUNCTION_PARAMETERS, variable.span);
            }
            if is_unsized(variable) && last.is_some_and(|last| std::ptr::eq(last, variable)) {
                self.require(Feature::UNSIZED_PARAMETER, variable.span);
            } else if is_unsized(variable) {
                self.error(
                    &INVALID_SIGNATURE,
                    variable.span,
                    "only the last parameter may be an array without a length",
                );
            }
        }
        if let [_, second, ..] = &signature.results[..]
            && signature.results.iter().any(|result| result.space == Space::Param)
        {
            self.error(
                &INVALID_SIGNATURE,
                second.span,
                "a function with a `.param` result has only one result",
            )
            .hint("return the values together in one `.param .b8` array");
        }
    }

    /// The calling convention cannot pass small integers. ptxas objects where a function is defined or called.
    pub(super) fn passable(&mut self, signature: &Signature, call: Span) {
        let is_small = |variable: &&Variable| {
            let is_scalar = variable.dimensions.is_empty() && variable.vector.is_none();
            is_scalar
                && (variable.ty == Type::Pred
                    || variable.ty.is_integer() && variable.ty.bits() < 32)
        };
        if let Some(variable) = variables(signature).find(is_small)
            && self.has_calling_convention
        {
            let message = format!("a device function cannot take or return a `{}`", variable.ty);
            self.error(&INVALID_SIGNATURE, variable.span, message)
                .related(call, "called here")
                .hint("widen it to `.b32`");
        }
    }
}

fn variables(signature: &Signature) -> impl Iterator<Item = &Variable> {
    signature.results.iter().chain(&signature.parameters)
}

fn head_fault(function: &Function) -> Option<&'static str> {
    Some(match function.linkage {
        Some(Linkage::Extern) if function.body.is_some() => {
            "is `.extern`, so it cannot have a body"
        }
        Some(Linkage::Common) => "is a function, so it cannot be `.common`",
        _ if function.is_kernel() && !function.attributes.is_empty() => {
            "is a kernel, so it cannot have attributes"
        }
        _ if function.is_kernel() && !function.signature.results.is_empty() => {
            "is a kernel, so it cannot have results"
        }
        _ if function.attributes.contains(&crate::ast::Attribute::Managed) => {
            "is a function, so it cannot be `.managed`"
        }
        _ => return None,
    })
}

/// What `one` has that `other` does not, where both must describe the same function.
pub(super) fn difference(one: &Signature, other: &Signature) -> Option<String> {
    let lists = [
        ("result", &one.results, &other.results),
        ("parameter", &one.parameters, &other.parameters),
    ];
    for (noun, ones, others) in lists {
        if ones.len() != others.len() {
            return Some(format!(
                "{}, not {}",
                super::arguments::counted(ones.len(), noun),
                others.len()
            ));
        }
        let shape = |v: &Variable| {
            (v.space, v.ty, v.vector, v.alignment(), v.dimensions.len(), v.size().unwrap_or(0))
        };
        if let Some(at) =
            ones.iter().zip(others).position(|(one, other)| shape(one) != shape(other))
        {
            let text =
                |v: &Variable| format!("`{} .align {} {}`", v.space, v.alignment(), type_text(v));
            return Some(format!(
                "{} as {noun} {}, not {}",
                text(&ones[at]),
                at + 1,
                text(&others[at])
            ));
        }
    }
    DirectiveKind::ALL.iter().filter(|kind| kind.belongs_to_prototype()).find_map(|&kind| {
        match [one, other]
            .map(|signature| signature.directive(kind).map(|directive| &directive.arguments))
        {
            [one, other] if one == other => None,
            [None, _] => Some(format!("no `{kind}`")),
            [_, None] => Some(format!("`{kind}`")),
            _ => Some(format!("another `{kind}`")),
        }
    })
}
