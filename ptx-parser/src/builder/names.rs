//! Names that PTX accepts.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::scalar::CLASSES;
use crate::ast::{Body, Name, Names, Variable};
use crate::syntax::lexer::is_reserved;

/// The PTX name that the builder gives to any string. Host code looks kernels and variables up by it.
///
/// A legal name that does not start with `%` is unchanged. Any other gets a `$` in front, and each character
/// other than a letter, a digit or `_` becomes `$`, its code in hexadecimal, and `$`.
///
/// ```
/// use ptx_parser::builder::legal_name;
///
/// assert_eq!(legal_name("saxpy"), "saxpy");
/// assert_eq!(legal_name("blur.2d"), "$blur$2e$2d");
/// ```
pub fn legal_name(text: &str) -> Cow<'_, str> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let starts_well =
        matches!(text.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'_' | b'$', _, ..]);
    if starts_well && text.chars().all(|c| is_plain(c) || c == '$') && !is_reserved(text.as_bytes())
    {
        return Cow::Borrowed(text);
    }
    let escape =
        |c: char| if is_plain(c) { c.to_string() } else { format!("${:x}$", u32::from(c)) };
    let escaped: String = text.chars().map(escape).collect();
    Cow::Owned(if escaped.is_empty() { "$$".to_owned() } else { format!("${escaped}") })
}

/// A path as `.file` can hold it: in ASCII, without quotes and control characters.
pub(super) fn legal_path(path: &str) -> String {
    let is_legal = |character: char| (' '..='~').contains(&character) && character != '"';
    path.chars().map(|character| if is_legal(character) { character } else { '?' }).collect()
}

/// The first of these parameters, or of the variables and labels of a body, that would hide one of `used`.
pub(super) fn first_hiding(
    parameters: &[&Variable],
    body: &Body,
    used: &FxHashSet<Name>,
) -> Option<Name> {
    let stems: FxHashSet<_> = used.iter().map(|name| name.unnumbered()).collect();
    let variables = parameters.iter().copied().chain(body.variables());
    let hides = |it: &&Variable| if it.count.is_some() { &stems } else { used }.contains(&it.name);
    let labels = body.statements.iter().filter_map(|statement| statement.kind.label());
    variables.filter(hides).map(|it| it.name).chain(labels.filter(|it| used.contains(it))).next()
}

/// The stems of generated names. They start with `%`, as no user's name does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stems {
    pub(super) registers: [Name; CLASSES.len()],
    pub(super) label: Name,
    pub(super) local: Name,
    pub(super) slot: Name,
}

impl Stems {
    pub(super) fn new(names: &mut Names) -> Self {
        let mut stem = |wanted| unused_stem(names, wanted);
        Self {
            registers: CLASSES.map(|(_, name)| stem(name)),
            label: stem("%L"),
            local: stem("%local"),
            slot: stem("%slot"),
        }
    }
}

/// `wanted`, with as many `_` after it as it takes to be the stem of no name so far.
fn unused_stem(names: &mut Names, wanted: &str) -> Name {
    let mut stem = wanted.to_owned();
    while names.find_symbol(&stem).is_some() {
        stem.push('_');
    }
    names.name(&stem)
}
