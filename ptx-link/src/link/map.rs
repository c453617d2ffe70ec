//! The link map: where each symbol came from, and why it was kept.

use std::fmt;

use ptx_parser::ast::{Item, Name};
use ptx_parser::diagnostic::printable;

use super::mark::{Marks, Why, verb};
use super::program::{Program, SymbolId};
use crate::demangle;

/// What became of one function or variable. `Display` gives its lines of the link map.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MapEntry {
    /// Its name in the output.
    pub name: String,
    /// Its name in its input, if that is another.
    pub renamed_from: Option<String>,
    /// What it is.
    pub kind: SymbolKind,
    /// Where the chosen definition is, as `file:line`. `None` if no input has one.
    pub definition: Option<String>,
    /// Where the weak and common definitions are that it replaces.
    pub replaces: Vec<String>,
    /// Whether it is in the output.
    pub is_kept: bool,
    /// Why, or why not.
    pub reason: String,
}

/// What a symbol is. `Display` gives `kernel`, `function` or `variable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SymbolKind {
    /// An `.entry`.
    Kernel,
    /// A `.func`, or an alias of one.
    Function,
    /// A variable in any state space.
    Variable,
}

impl SymbolKind {
    pub(super) fn of(item: &Item) -> Self {
        match item {
            Item::Function(function) if function.is_kernel() => Self::Kernel,
            Item::Variable(_) => Self::Variable,
            _ => Self::Function,
        }
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Function => "function",
            Self::Variable => "variable",
        }
    }
}

impl fmt::Display for SymbolKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.noun())
    }
}

/// One entry per symbol, in the order of their ids.
pub(super) fn entries(program: &Program<'_>, marks: &Marks) -> Vec<MapEntry> {
    program.ids().map(|id| entry(program, marks, id)).collect()
}

/// Records that inlining took away the last use of what `is_gone` picks.
pub(super) fn note_inlined(
    entries: &mut [MapEntry],
    program: &Program<'_>,
    is_gone: impl Fn(Name) -> bool,
) {
    for (entry, symbol) in entries.iter_mut().zip(&program.symbols) {
        if entry.is_kept && is_gone(symbol.name) {
            (entry.is_kept, entry.reason) = (false, "no use is left after inlining".to_owned());
        }
    }
}

fn entry(program: &Program<'_>, marks: &Marks, id: SymbolId) -> MapEntry {
    let symbol = &program[id];
    let name = program.module.names.string(symbol.name);
    let losers =
        symbol.sites.iter().filter(|&&site| site != symbol.chosen && program.defines(site));
    let reason = match marks.why(id) {
        None => "nothing kept refers to it".to_owned(),
        Some(Why::Kernel) => "it is a kernel".to_owned(),
        Some(Why::Requested) => "it matches --keep".to_owned(),
        Some(Why::HostVariable) => "host code can look it up".to_owned(),
        Some(Why::Relocatable) => "a later link may need it".to_owned(),
        Some(Why::UsedBy(user, used)) => {
            format!("{} by {}", verb(used), program.module.names.display(program[user].name))
        }
    };
    MapEntry {
        renamed_from: Some(program.written_name(id)).filter(|written| *written != name),
        name,
        kind: SymbolKind::of(program.chosen(id)),
        definition: program.is_defined(id).then(|| program.whereabouts(symbol.chosen)),
        replaces: losers.map(|&site| program.whereabouts(site)).collect(),
        is_kept: marks.keeps(id),
        reason,
    }
}

impl fmt::Display for MapEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)?;
        if let Some(plain) = demangle::demangled(self.renamed_from.as_ref().unwrap_or(&self.name)) {
            write!(f, "\n    demangled: {plain}")?;
        }
        if let Some(written) = &self.renamed_from {
            write!(f, "\n    renamed from: {written}")?;
        }
        write!(
            f,
            "\n    defined: {}",
            printable(self.definition.as_deref().unwrap_or("in no input"))
        )?;
        self.replaces
            .iter()
            .try_for_each(|place| write!(f, "\n    replaces: {}", printable(place)))?;
        write!(f, "\n    {}: {}", if self.is_kept { "kept" } else { "dropped" }, self.reason)
    }
}
