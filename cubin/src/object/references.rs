//! What the code and the initialisers of an object refer to.

use super::{Kind, Object, Space};
use crate::elf::{Home, Role};

/// A use of a symbol by a function's code or a variable's initialiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reference {
    /// The index in [`Object::symbols`] of what is used.
    pub target: usize,
    /// Whether it is called. Otherwise its address is taken, or it is a variable.
    pub is_call: bool,
}

impl Object<'_> {
    /// For each of [`symbols`](Self::symbols), its references, without repeats. An alias counts as
    /// calling its function.
    pub fn references(&self) -> Vec<Vec<Reference>> {
        let mut references = vec![Vec::new(); self.symbols.len()];
        self.for_each_reference(|from, reference| references[from].push(reference));
        for list in &mut references {
            list.sort_unstable();
            list.dedup();
        }
        references
    }

    /// Visits every reference with the symbol that makes it, some more than once.
    pub(crate) fn for_each_reference(&self, mut visit: impl FnMut(usize, Reference)) {
        let mut known = rustc_hash::FxHashSet::default();
        for (list, is_call) in [(&self.calls.direct, true), (&self.calls.addresses, false)] {
            for &(from, target) in list {
                known.insert((from, target));
                visit(from, Reference { target, is_call });
            }
        }
        let variables = self.variables_by_place();
        for section in &self.elf.sections {
            let Some(patched) = self.elf.sections.get(section.info as usize) else { continue };
            if !section.role.is_relocations() || section.is_mercury() {
                continue;
            }
            let function = match patched.role {
                Role::Code => self.function_in(section.info),
                Role::Parameters | Role::Literals => self.function_in(patched.info),
                Role::Constants | Role::InitialisedGlobals => None,
                _ => continue,
            };
            for relocation in section.relocations() {
                let Some(target) = self.listed(relocation.symbol) else { continue };
                // Code names its own function for return addresses and jump tables.
                let from = match function {
                    Some(from) if from == target || known.contains(&(from, target)) => None,
                    Some(from) => Some(from),
                    None => variables.at(section.info, relocation.offset),
                };
                if let Some(from) = from {
                    visit(from, Reference { target, is_call: false });
                }
            }
        }
    }

    pub(crate) fn variables_by_place(&self) -> Places {
        let stored = self.symbols.iter().enumerate().filter_map(|(symbol, it)| {
            let (Kind::Variable(Space::Global | Space::Constant), raw) =
                (it.kind, self.raw(symbol))
            else {
                return None;
            };
            let Home::Section(section) = raw.home else { return None };
            Some(Place { section, start: raw.value, size: raw.size, symbol })
        });
        let mut places: Vec<_> = stored.collect();
        places.sort_unstable();
        Places(places)
    }
}

/// Where a global or constant variable lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) section: u32,
    pub(crate) start: u64,
    pub(crate) size: u64,
    pub(crate) symbol: usize,
}

/// In ascending order.
pub(crate) struct Places(pub(crate) Vec<Place>);

impl Places {
    /// The variable that covers a byte.
    pub(crate) fn at(&self, section: u32, offset: u64) -> Option<usize> {
        let after = self.0.partition_point(|it| (it.section, it.start) <= (section, offset));
        let place = self.0[..after].last()?;
        (place.section == section && offset - place.start < place.size).then_some(place.symbol)
    }
}
