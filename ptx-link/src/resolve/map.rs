//! The link map: where each symbol came from, and why it was kept.

use std::fmt;

use ptx_parser::diagnostic::printable;

use super::mark::{Why, verb};
use super::{Resolution, SymbolId};
use crate::demangle;
use crate::summary::Global;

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
    pub(super) fn of(global: &Global) -> Self {
        match global.function() {
            Some(function) if function.is_kernel => Self::Kernel,
            Some(_) => Self::Function,
            None => Self::Variable,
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

impl Resolution {
    /// One entry per symbol. `is_gone` tells whether inlining took away the last use of one.
    pub(crate) fn map(&self, is_gone: impl Fn(&str) -> bool) -> Vec<MapEntry> {
        self.ids().map(|id| self.map_entry(id, is_gone(self.name(id)))).collect()
    }

    fn map_entry(&self, id: SymbolId, is_gone: bool) -> MapEntry {
        let (chosen, name) = (self[id].chosen, self.name(id).to_owned());
        let reason = match self.marks.why(id) {
            None => "nothing kept refers to it".to_owned(),
            Some(_) if is_gone => "no use is left after inlining".to_owned(),
            Some(Why::Kernel) => "it is a kernel".to_owned(),
            Some(Why::Requested) => "it matches --keep".to_owned(),
            Some(Why::HostVariable) => "host code can look it up".to_owned(),
            Some(Why::Relocatable) => "a later link may need it".to_owned(),
            Some(Why::MachineCode) => "machine code names it".to_owned(),
            Some(Why::UsedBy(edge)) => {
                format!("{} by {}", verb(edge), self.name(self.id(edge.from)))
            }
        };
        let losers = self.definitions(id).filter(|&site| site != chosen);
        MapEntry {
            renamed_from: Some(self.chosen(id).name.clone()).filter(|written| *written != name),
            name,
            kind: SymbolKind::of(self.chosen(id)),
            definition: self.is_defined(id).then(|| self.whereabouts(chosen)),
            replaces: losers.map(|site| self.whereabouts(site)).collect(),
            is_kept: self.marks.keeps(id) && !is_gone,
            reason,
        }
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
