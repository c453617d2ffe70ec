//! One variable's declaration: its state space, type, shape and attributes.

use super::codes::{INVALID_ALIGNMENT, INVALID_VARIABLE, UNSIZED_ARRAY};
use super::features::Feature;
use super::initialisers::Referent;
use super::validator::Validator;
use crate::ast::{Attribute, Linkage, Space, Type, Variable};
use crate::source::Span;
use crate::target::Version;

const VECTOR_BYTES: u64 = 16;
const PARAMETER_ALIGNMENT: u32 = 128;

/// Where a declaration stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Site {
    Module,
    Body,
    KernelParameter,
    /// A parameter or result of a device function or of a call prototype.
    FunctionParameter,
}

/// Whether a variable is an array whose length is left open. ptxas reads `[0]` as `[]`.
pub(super) fn is_unsized(variable: &Variable) -> bool {
    matches!(variable.dimensions.first(), Some(None | Some(0)))
}

impl<'a> Validator<'a> {
    pub(super) fn module_variable(&mut self, variable: &'a Variable) {
        self.variable(variable, Site::Module);
        let referents: Vec<_> =
            variable.addresses().map(|address| self.global_referent(address.name)).collect();
        self.initialiser(variable, referents);
    }

    pub(super) fn local_variable(&mut self, variable: &Variable, referents: Vec<Referent<'a>>) {
        self.variable(variable, Site::Body);
        self.initialiser(variable, referents);
    }

    pub(super) fn variable(&mut self, variable: &Variable, site: Site) {
        let fault = self.space_fault(variable, site).or_else(|| self.type_fault(variable, site));
        if let Some(fault) = fault.or_else(|| qualifier_fault(variable, site)) {
            let message = format!("`{}` {fault}", self.text(variable.name));
            self.error(&INVALID_VARIABLE, variable.span, message);
        }
        self.alignment(variable, site);
        self.dimensions(variable, site);
        self.linkage_and_attributes(variable.linkage, &variable.attributes, variable.span);
        match variable.ty {
            Type::B128 => self.require(Feature::B128, variable.span),
            Type::F16x2 => self.require(Feature::F16X2, variable.span),
            ty if ty.is_opaque() => self.require(Feature::OPAQUE, variable.span),
            _ => {}
        }
    }

    pub(super) fn linkage_and_attributes(
        &mut self,
        linkage: Option<Linkage>,
        attributes: &[Attribute],
        span: Span,
    ) {
        match linkage {
            Some(Linkage::Weak) => self.require(Feature::WEAK, span),
            Some(Linkage::Common) => self.require(Feature::COMMON, span),
            _ => {}
        }
        for attribute in attributes {
            match attribute {
                Attribute::Managed => self.require(Feature::MANAGED, span),
                Attribute::Unified(..) => self.require(Feature::UNIFIED, span),
            }
        }
    }

    fn space_fault(&self, variable: &Variable, site: Site) -> Option<String> {
        let (space, version) = (variable.space, self.module.version());
        Some(match (site, space) {
            (Site::KernelParameter, Space::Param)
            | (Site::FunctionParameter, Space::Param | Space::Reg) => {
                return None;
            }
            (Site::KernelParameter, _) => {
                format!("is a kernel parameter, so it must be `.param`, not `{space}`")
            }
            (Site::FunctionParameter, _) => {
                format!("is a parameter, so it must be `.param` or `.reg`, not `{space}`")
            }
            (_, Space::Tex) if version >= Version::new(1, 5) => {
                "is `.tex`, which `.global .texref` replaced in .version 1.5".to_owned()
            }
            (Site::Module, Space::Reg | Space::Local) if version < Version::new(3, 0) => {
                return None;
            }
            (Site::Module, Space::Reg | Space::Local | Space::Param) => {
                format!("is `{space}`, so it must be declared inside a function")
            }
            _ => return None,
        })
    }

    fn type_fault(&self, variable: &Variable, site: Site) -> Option<String> {
        let &Variable { space, ty, vector, .. } = variable;
        let is_array = !variable.dimensions.is_empty();
        let is_scalar_parameter = space == Space::Param && !is_array;
        Some(match ty {
            Type::Pred if space != Space::Reg => {
                format!("is a predicate, so it must be `.reg`, not `{space}`")
            }
            _ if vector.is_some() && (ty == Type::Pred || ty.is_opaque()) => {
                format!("cannot be a vector of `{ty}`")
            }
            _ if space == Space::Reg && is_array => {
                "is a register, so it cannot be an array".to_owned()
            }
            _ if vector.is_some_and(|length| length != 2 && length != 4) => {
                "is a vector, so it must have 2 or 4 elements".to_owned()
            }
            _ if variable.element_bytes() > VECTOR_BYTES => {
                format!("is a vector of {} bits, and 128 is the most", variable.element_bytes() * 8)
            }
            _ if is_scalar_parameter && (vector.is_some() || ty == Type::F16x2) => {
                "is a `.param` of a vector or packed type, which only an array can be".to_owned()
            }
            _ if !ty.is_opaque() => return None,
            _ if !matches!(
                (site, space),
                (Site::Module, Space::Global) | (Site::KernelParameter, _)
            ) =>
            {
                format!(
                    "is a `{ty}`, so it must be `.global` at module scope, or a kernel parameter"
                )
            }
            Type::SamplerRef if !self.has_independent_textures() => {
                "is a `.samplerref`, which needs `texmode_independent` in `.target`".to_owned()
            }
            _ => return None,
        })
    }

    fn alignment(&mut self, variable: &Variable, site: Site) {
        let pointee = variable.pointer.and_then(|pointer| pointer.align);
        if let Some(bytes) =
            variable.align.into_iter().chain(pointee).find(|bytes| !bytes.is_power_of_two())
        {
            self.error(
                &INVALID_ALIGNMENT,
                variable.span,
                format!("the alignment {bytes} is not a power of two"),
            );
        } else if let Some(bytes) = variable.align.filter(|&bytes| bytes > PARAMETER_ALIGNMENT)
            && variable.space == Space::Param
            && site != Site::KernelParameter
        {
            let message = format!(
                "a `.param` is aligned to at most {PARAMETER_ALIGNMENT} bytes, not {bytes}"
            );
            self.error(&INVALID_ALIGNMENT, variable.span, message);
        }
    }

    fn dimensions(&mut self, variable: &Variable, site: Site) {
        let Some((_, inner)) = variable.dimensions.split_first() else { return };
        // An initialiser of `{}` gives no length.
        let gets_length =
            variable.linkage == Some(Linkage::Extern) || variable.initialiser.len() > 2;
        let fault = if inner.iter().any(|length| matches!(length, None | Some(0))) {
            "lacks a length in a dimension other than the first"
        } else if is_unsized(variable) && site == Site::KernelParameter {
            "is a kernel parameter, so it needs a length"
        } else if is_unsized(variable) && site != Site::FunctionParameter && !gets_length {
            "needs a length, an initialiser or `.extern`"
        } else {
            return;
        };
        self.error(
            &UNSIZED_ARRAY,
            variable.span,
            format!("the array `{}` {fault}", self.text(variable.name)),
        );
    }
}

fn qualifier_fault(variable: &Variable, site: Site) -> Option<String> {
    let is_global = variable.space == Space::Global;
    let pointee = variable.pointer.and_then(|pointer| pointer.space);
    Some(match variable.linkage {
        Some(linkage) if site != Site::Module => {
            format!("is not at module scope, so it cannot be `{linkage}`")
        }
        Some(Linkage::Common) if !is_global => "is `.common`, so it must be `.global`".to_owned(),
        Some(Linkage::Common) if variable.ty.is_opaque() => {
            format!("is `.common`, so it cannot be a `{}`", variable.ty)
        }
        _ if !variable.attributes.is_empty() && !is_global => {
            "has an attribute, so it must be `.global`".to_owned()
        }
        _ if variable.pointer.is_some() && site != Site::KernelParameter => {
            "is no kernel parameter, so neither `.ptr` nor `.align` can follow its type".to_owned()
        }
        _ if let Some(space @ (Space::Reg | Space::Param | Space::Tex)) = pointee => {
            format!("cannot point into `{space}`")
        }
        _ if site == Site::Module || site == Site::Body => return None,
        _ if variable.count.is_some() => {
            "is a parameter, so it cannot declare a range of names".to_owned()
        }
        _ if variable.dimensions.len() > 1 => {
            "is a parameter, so it has at most one dimension".to_owned()
        }
        _ => return None,
    })
}
