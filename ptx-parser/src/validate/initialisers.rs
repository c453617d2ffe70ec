//! Initialisers: their nesting against the variable's shape, and their values against its type.

use super::codes::INVALID_INITIALISER;
use super::features::Feature;
use super::validator::Validator;
use super::variables::is_unsized;
use crate::ast::{
    Constant, FieldValue, Function, Initial, InitialAddress, InitialField, Item, Linkage, Name,
    Space, Type, Variable,
};

const SIZE_FIELDS: [&str; 6] =
    ["width", "height", "depth", "channel_data_type", "channel_order", "array_size"];
const SAMPLING_FIELDS: [&str; 4] = ["filter_mode", "addr_mode_0", "addr_mode_1", "addr_mode_2"];
const TEXTURE_FIELDS: [&str; 3] = ["normalized_coords", "num_mipmap_levels", "num_samples"];
const FIELD_WORDS: [&str; 7] =
    ["nearest", "linear", "wrap", "mirror", "clamp_ogl", "clamp_to_edge", "clamp_to_border"];

/// What a name stands for, as far as taking its address goes.
#[derive(Clone, Copy)]
pub(super) enum Referent<'a> {
    Function(&'a Function),
    Variable(&'a Variable),
    Label,
    Undeclared,
}

impl<'a> Validator<'a> {
    /// What a name means at module scope, from the current item.
    pub(super) fn global_referent(&self, name: Name) -> Referent<'a> {
        let global = self.globals.find(name).map(|id| self.globals[id]);
        match global
            .filter(|global| global.first <= self.position)
            .map(|global| global.item(self.module))
        {
            Some(Item::Function(function)) => Referent::Function(function),
            Some(Item::Variable(variable)) => Referent::Variable(variable),
            _ => self.declared_function(name).map_or(Referent::Undeclared, Referent::Function),
        }
    }

    /// `referents` has one entry for each of the variable's addresses.
    pub(super) fn initialiser(&mut self, variable: &Variable, referents: Vec<Referent<'a>>) {
        if variable.initialiser.is_empty() {
            return;
        }
        if let Some(fault) = placement_fault(variable).or_else(|| shape_fault(variable)) {
            let message = format!("the initialiser of `{}` {fault}", self.text(variable.name));
            self.error(&INVALID_INITIALISER, variable.span, message);
            return;
        }
        for (address, referent) in variable.addresses().zip(referents) {
            self.initial_address(variable, address, referent);
        }
        for initial in &variable.initialiser {
            if let Initial::Field(field) = initial {
                self.initial_field(variable.ty, field);
            }
        }
    }

    fn initial_address(
        &mut self,
        variable: &Variable,
        address: &InitialAddress,
        referent: Referent<'a>,
    ) {
        if address.generic {
            self.require(Feature::GENERIC, address.span);
        }
        if address.mask.is_some() {
            self.require(Feature::MASK, address.span);
        }
        let (fault, related) = match referent {
            Referent::Undeclared => return self.undeclared_global(address.name, address.span),
            Referent::Label => ("is a label, which has no address".to_owned(), None),
            Referent::Variable(target) if !matches!(target.space, Space::Global | Space::Const) => {
                (
                    format!(
                        "is `{}`, but only `.global` and `.const` data has a fixed address",
                        target.space
                    ),
                    Some(target.name_span),
                )
            }
            Referent::Function(target) if address.generic || address.offset != 0 => (
                "is a function, so its address takes neither `generic()` nor an offset".to_owned(),
                Some(target.name_span),
            ),
            Referent::Function(target) if target.is_kernel() => {
                return self.require(Feature::KERNEL_ADDRESS, address.span);
            }
            _ => return,
        };
        let message = format!("`{}` {fault}", self.text(address.name));
        let label = format!("in the initialiser of `{}`", self.text(variable.name));
        self.error(&INVALID_INITIALISER, address.span, message)
            .label(label)
            .related(related.unwrap_or_default(), "declared here");
    }

    fn initial_field(&mut self, ty: Type, field: &InitialField) {
        let fields = match ty {
            Type::TexRef => [&SIZE_FIELDS[..], &SAMPLING_FIELDS, &TEXTURE_FIELDS].concat(),
            Type::SamplerRef => [&SAMPLING_FIELDS[..], &["force_unnormalized_coords"]].concat(),
            _ => [&SIZE_FIELDS[..], &["memory_layout"]].concat(),
        };
        let name = self.module.names.text(field.field);
        if !fields.contains(&name) {
            self.error(&INVALID_INITIALISER, field.span, format!("a `{ty}` has no field `{name}`"))
                .help(format!("its fields are {}", fields.join(", ")));
        } else if let FieldValue::Word(word) = field.value
            && let word = self.module.names.text(word)
            && !FIELD_WORDS.contains(&word)
        {
            self.error(
                &INVALID_INITIALISER,
                field.span,
                format!("`{word}` is not a value of a field"),
            )
            .help(format!("a value is a number or one of {}", FIELD_WORDS.join(", ")));
        }
    }
}

fn placement_fault(variable: &Variable) -> Option<String> {
    if variable.linkage == Some(Linkage::Extern) {
        Some("belongs with the definition, not on an `.extern` declaration".to_owned())
    } else if !matches!(variable.space, Space::Global | Space::Const) {
        Some(format!("is not allowed in `{}`, only in `.global` and `.const`", variable.space))
    } else {
        variable.count.map(|_| "is not allowed on a range of names".to_owned())
    }
}

/// The first place where the braces or values do not fit the declaration.
fn shape_fault(variable: &Variable) -> Option<String> {
    let arrays = variable.dimensions.len();
    let levels = arrays + usize::from(variable.vector.is_some() || variable.ty.is_opaque());
    // The elements so far inside each open brace.
    let mut counts: Vec<u64> = Vec::new();
    for initial in &variable.initialiser {
        if *initial == Initial::Close {
            let count = counts.pop()?;
            match variable.dimensions.get(counts.len()) {
                Some(_) if counts.is_empty() && is_unsized(variable) => {}
                Some(&Some(length)) if count > length => {
                    return Some(format!("has {count} elements for an array of {length}"));
                }
                None if let Some(length) =
                    variable.vector.filter(|&length| count != u64::from(length)) =>
                {
                    return Some(format!("has {count} elements for a vector of {length}"));
                }
                _ => {}
            }
            continue;
        }
        if let Some(count) = counts.last_mut() {
            *count += 1;
        }
        match initial {
            Initial::Open if counts.len() < levels => counts.push(0),
            Initial::Open => return Some("has braces around a single value".to_owned()),
            _ if counts.len() < levels => {
                return Some(format!(
                    "needs its values {levels} deep in braces, not {}",
                    counts.len()
                ));
            }
            value if let Some(fault) = value_fault(variable.ty, value) => return Some(fault),
            _ => {}
        }
    }
    None
}

#[inline]
fn value_fault(ty: Type, value: &Initial) -> Option<String> {
    Some(match value {
        Initial::Field(_) if ty.is_opaque() => return None,
        Initial::Field(_) => format!("names a field, which a `{ty}` does not have"),
        _ if ty.is_opaque() => "must name its fields, as in `{ width = 64 }`".to_owned(),
        _ if matches!(ty, Type::F16 | Type::F16x2) => {
            format!("is not allowed for `{ty}`; give the bits to a `.b{}`", ty.bits())
        }
        Initial::Constant(Constant::F32(_) | Constant::F64(_)) if ty.is_integer() => {
            format!("has a float for the type `{ty}`")
        }
        Initial::Constant(Constant::Signed(_) | Constant::Unsigned(_)) if ty.is_float() => {
            format!("has an integer for the type `{ty}`; write a decimal point")
        }
        Initial::Address(address) if ty == Type::U8 && address.mask.is_some() => return None,
        Initial::Address(_) if !matches!(ty, Type::U32 | Type::U64) => {
            format!("has an address, which needs `.u64`, `.u32`, or `.u8` with a mask, not `{ty}`")
        }
        _ => return None,
    })
}
