//! What a kernel's parameters are to the host, as far as its PTX or its C++ name tells.

use ptx_parser::Module;
use ptx_parser::ast::{Function, Name, Operand, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Parameter;
use crate::demangled;

/// What a [`Parameter`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParameterKind {
    /// An address in device memory.
    Pointer,
    /// An integer or a `bool`.
    Integer,
    /// One of those two: PTX writes both as `.u64`.
    IntegerOrPointer,
    /// A floating-point number of 2, 4 or 8 bytes.
    Float,
    /// A struct, or bits of which nothing is known.
    Unknown,
}

impl ParameterKind {
    pub(super) fn of_type(scalar: Option<Type>) -> Self {
        match scalar {
            Some(Type::F16 | Type::F32 | Type::F64) => Self::Float,
            Some(Type::U64 | Type::S64) => Self::IntegerOrPointer,
            Some(Type::U8 | Type::S8 | Type::U16 | Type::S16 | Type::U32 | Type::S32) => {
                Self::Integer
            }
            _ => Self::Unknown,
        }
    }

    /// Takes `other` in its place if that says more.
    pub(super) fn refine(&mut self, other: Self) {
        let narrows = matches!(other, Self::Pointer | Self::Integer);
        if *self == Self::Unknown || *self == Self::IntegerOrPointer && narrows {
            *self = other;
        }
    }

    /// Of a type as the demangler writes it, if it can have that size.
    fn of_cpp(name: &str, size: u64) -> Self {
        const INTEGERS: &str =
            "bool char short int long signed unsigned __int128 wchar_t char16_t char32_t";
        let is_qualifier = |word: &&str| ["const", "volatile", "restrict"].contains(word);
        let words = Vec::from_iter(name.split_whitespace().filter(|word| !is_qualifier(word)));
        match (&words[..], size) {
            ([.., last], 8) if last.ends_with(['*', '&']) => Self::Pointer,
            (["float"], 4) | (["double"], 8) => Self::Float,
            (["__half" | "__nv_bfloat16" | "half" | "_Float16"], 2) => Self::Float,
            ([_, ..], _) if words.iter().all(|word| INTEGERS.split(' ').any(|it| it == *word)) => {
                Self::Integer
            }
            _ => Self::Unknown,
        }
    }
}

/// Adds what a mangled C++ name says.
pub(super) fn refine_by_name(parameters: &mut [Parameter], name: &str) {
    // nvcc puts a prefix before the names of `static` kernels.
    let unprefixed =
        name.strip_prefix("__nv_static_").and_then(|it| Some(&it[it.find("__Z")? + 1..]));
    let signature = demangled(unprefixed.unwrap_or(name)).unwrap_or_default();
    let types = parameter_types(&signature);
    if types.len() == parameters.len() {
        for (parameter, name) in parameters.iter_mut().zip(types) {
            parameter.kind.refine(ParameterKind::of_cpp(name, parameter.size));
        }
    }
}

/// The items of the list that a signature ends with.
fn parameter_types(signature: &str) -> Vec<&str> {
    let Some(open) = signature.strip_suffix(')') else { return Vec::new() };
    let (mut types, mut depth, mut end) = (Vec::new(), 0, open.len());
    for (at, character) in open.char_indices().rev() {
        match (character, depth) {
            (',' | '(', 0) => {
                types.insert(0, &open[at + 1..std::mem::replace(&mut end, at)]);
                if character == '(' {
                    return types;
                }
            }
            (')' | '>' | ']' | '}', _) => depth += 1,
            ('(' | '<' | '[' | '{', _) => depth -= 1,
            _ => {}
        }
    }
    Vec::new()
}

/// Adds the pointers that the kernel declares with `.ptr`, or uses as addresses.
pub(super) fn refine_by_code(parameters: &mut [Parameter], kernel: &Function, module: &Module) {
    let addresses = addresses(kernel, module);
    for (parameter, declared) in parameters.iter_mut().zip(&kernel.signature.parameters) {
        let is_word = parameter.size == 8 && parameter.scalar.is_some();
        if is_word && (declared.pointer.is_some() || addresses.contains(&declared.name)) {
            parameter.kind.refine(ParameterKind::Pointer);
        }
    }
}

/// The parameters that are loaded into a register which holds nothing else, and serves as an address.
fn addresses(kernel: &Function, module: &Module) -> FxHashSet<Name> {
    let Some(body) = &kernel.body else { return FxHashSet::default() };
    let (mut holds, mut used) = (FxHashMap::<Name, Option<Name>>::default(), Vec::new());
    for (_, instruction) in body.instructions() {
        let mnemonic = module.names.text(instruction.mnemonic);
        let operand = |at| Some(body.operands.get(instruction.operands.get(at)?));
        let base = |at| match operand(at)? {
            Operand::Address(inner) => body.operands.get(inner.get(0)?).name(),
            _ => None,
        };
        if let Some(Operand::Name(written)) = operand(0) {
            let parameter = base(1).filter(|_| mnemonic.starts_with("ld.param"));
            holds.entry(written).and_modify(|it| *it = None).or_insert(parameter);
        }
        if mnemonic.starts_with("cvta.to.global") {
            used.extend(operand(1).and_then(Operand::name));
        } else if !mnemonic.contains(".shared") && !mnemonic.contains(".local") {
            let accesses =
                ["ld.", "st.", "atom.", "red."].iter().any(|it| mnemonic.starts_with(it));
            used.extend(accesses.then(|| base(0).or_else(|| base(1))).flatten());
        }
    }
    used.iter().filter_map(|register| *holds.get(register)?).collect()
}
