//! Rust names for the table's words.

/// Slots whose names in the manual are too short to name a type.
const ENUM_NAMES: [(&str, &str); 6] = [
    ("cmp", "Comparison"),
    ("cop", "CacheOperator"),
    ("op", "Operator"),
    ("rnd", "Rounding"),
    ("sem", "Semantics"),
    ("vec", "Vector"),
];

fn pieces(word: &str) -> impl Iterator<Item = &str> {
    word.split(|c: char| !c.is_ascii_alphanumeric()).filter(|piece| !piece.is_empty())
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// `shared::cta` gives `SharedCta`, `1d` gives `_1d` and `sp::2:4` gives `Sp2_4`.
pub(super) fn type_name(word: &str) -> String {
    let mut name = String::new();
    for piece in pieces(word) {
        if starts_with_digit(piece) && !name.ends_with(|c: char| c.is_ascii_alphabetic()) {
            name.push('_');
        }
        name += &piece[..1].to_ascii_uppercase();
        name += &piece[1..];
    }
    name
}

/// The name of the enum for the slots of this name.
pub(super) fn enum_name(slot: &str) -> String {
    ENUM_NAMES.iter().find(|it| it.0 == slot).map_or_else(|| type_name(slot), |it| it.1.into())
}

/// `L2::cache_hint` gives `l2_cache_hint`, `type` gives `ty`, and other keywords get a `_`.
pub(super) fn field_name(word: &str) -> String {
    let name = pieces(word).collect::<Vec<_>>().join("_").to_ascii_lowercase();
    match &*name {
        "type" => "ty".into(),
        _ if starts_with_digit(&name) => format!("_{name}"),
        _ if name == "new" || syn::parse_str::<syn::Ident>(&name).is_err() => format!("{name}_"),
        _ => name,
    }
}
