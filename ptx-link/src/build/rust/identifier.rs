//! Rust identifiers for PTX names.

use std::collections::{HashMap, HashSet};

/// The keywords of every edition, and the names that the generated code uses beside the kernels.
const RESERVED: &str = "_ Self abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self static struct super trait true try type typeof unsafe unsized use virtual where \
    while yield load module function";

/// A distinct identifier for each name.
///
/// A name that is legal as it stands is kept, whatever the others are. A C++ name gives way to the
/// function's own if no other kernel would be called that too.
pub(super) fn assign(names: &[&str]) -> Vec<String> {
    let plain: Vec<String> = names.iter().map(|name| legal(name)).collect();
    let short: Vec<Option<String>> =
        names.iter().map(|name| Some(legal(&cpp_name(name)?))).collect();
    let mut claims: HashMap<&str, usize> = HashMap::new();
    for claimed in plain.iter().chain(short.iter().flatten()) {
        *claims.entry(claimed).or_default() += 1;
    }

    let mut taken: HashSet<String> = names.iter().map(|&name| name.to_owned()).collect();
    let mut next_number: HashMap<&str, usize> = HashMap::new();
    let (mut identifiers, mut seen) = (Vec::new(), HashSet::new());
    for ((name, plain), short) in names.iter().zip(&plain).zip(&short) {
        let stem = short.as_ref().filter(|short| claims[short.as_str()] == 1).unwrap_or(plain);
        let mut identifier = stem.clone();
        let is_own = seen.insert(name) && stem == name;
        while !is_own && !taken.insert(identifier.clone()) {
            let number = next_number.entry(stem).or_insert(1);
            *number += 1;
            identifier = format!("{stem}_{number}");
        }
        identifiers.push(identifier);
    }
    identifiers
}

fn legal(name: &str) -> String {
    let mut identifier = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if identifier.chars().next().is_none_or(|first| first.is_ascii_digit()) {
        identifier.insert(0, '_');
    }
    if RESERVED.split_whitespace().any(|word| word == identifier) {
        identifier.push('_');
    }
    identifier
}

/// `ns_scale_float` for `void ns::scale<float>(float*)`.
fn cpp_name(name: &str) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let symbol = cpp_demangle::Symbol::new(name).ok().filter(|_| name.starts_with("_Z"))?;
    let demangled = symbol.demangle_with_options(&options).ok()?;
    let words = demangled.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    Some(words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_"))
}

#[cfg(test)]
mod tests {
    use super::assign;

    #[test]
    fn awkward_names_become_distinct_identifiers() {
        let names = ["a$b", "a_b", "a%b", "a_b_2", "fn", "fn_", "Self", "load", "$", "%1"];
        let expected =
            ["a_b_3", "a_b", "a_b_4", "a_b_2", "fn__2", "fn_", "Self_", "load_", "__", "_1"];
        assert_eq!(assign(&names), expected);
    }

    #[test]
    fn cpp_names_are_shortened_unless_they_are_overloads() {
        let names = ["_ZN2ns5scaleIfEEvPT_", "_Z3addPf", "_Z3addPi", "_Z4fillPf", "fill"];
        assert_eq!(assign(&names), ["ns_scale_float", "_Z3addPf", "_Z3addPi", "_Z4fillPf", "fill"]);
    }
}
