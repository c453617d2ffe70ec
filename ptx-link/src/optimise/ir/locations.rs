//! Source positions, with the chain of calls through which code was inlined.

use ptx_parser::ast::{Base, Inlined, Position, Reference, StatementKind, Symbol};
use rustc_hash::FxHashMap;

/// Chains are cut at this length, which keeps their cost linear.
const DEEPEST: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::optimise) struct LocationId(u32);

#[derive(Clone, Copy)]
struct Location {
    position: Position,
    /// The function that `position` is in, and the call of it.
    inlined: Option<(Reference, LocationId)>,
    depth: usize,
}

/// The locations of all routines.
#[derive(Default)]
pub(in crate::optimise) struct Locations(Vec<Location>);

impl Locations {
    fn get(&self, id: LocationId) -> Location {
        self.0[id.0 as usize]
    }

    fn add(&mut self, position: Position, inlined: Option<(Reference, LocationId)>) -> LocationId {
        let inlined = inlined.filter(|&(_, call)| self.get(call).depth < DEEPEST);
        let depth = inlined.map_or(0, |(_, call)| self.get(call).depth + 1);
        self.0.push(Location { position, inlined, depth });
        LocationId(self.0.len() as u32 - 1)
    }

    pub(in crate::optimise) fn line(&self, id: LocationId) -> u32 {
        self.get(id).position.line
    }

    /// The names that the directives for a location spell out.
    pub(in crate::optimise) fn labels(&self, id: LocationId) -> impl Iterator<Item = Symbol> {
        self.chain(id).filter_map(|it| match self.get(it).inlined?.0.base {
            Base::Name(name) => Some(name.stem()),
            Base::Section(name) => Some(name),
            _ => None,
        })
    }

    /// A location and the calls around it, innermost first.
    fn chain(&self, id: LocationId) -> impl Iterator<Item = LocationId> {
        std::iter::successors(Some(id), |&id| Some(self.get(id).inlined?.1))
    }
}

/// Moves the locations of one inlined body under its call.
pub(in crate::optimise) struct Nesting {
    call: (Reference, LocationId),
    moved: FxHashMap<LocationId, LocationId>,
}

impl Nesting {
    pub(in crate::optimise) fn new(function_name: Reference, call: LocationId) -> Self {
        Self { call: (function_name, call), moved: FxHashMap::default() }
    }

    pub(in crate::optimise) fn nest(&mut self, id: LocationId, all: &mut Locations) -> LocationId {
        let pending = Vec::from_iter(all.chain(id).take_while(|it| !self.moved.contains_key(it)));
        for old in pending.into_iter().rev() {
            let Location { position, inlined, .. } = all.get(old);
            let call = inlined.map_or(self.call, |(name, call)| (name, self.moved[&call]));
            self.moved.insert(old, all.add(position, Some(call)));
        }
        self.moved[&id]
    }
}

/// The `.loc` directives of one function so far. `inlined_at` means the last one at its position.
#[derive(Default)]
pub(super) struct Directives {
    latest: FxHashMap<Position, LocationId>,
    pub(super) current: Option<LocationId>,
}

impl Directives {
    pub(super) fn read(&mut self, at: Position, inlined: Option<&Inlined>, all: &mut Locations) {
        let inlined = inlined.map(|&Inlined { function_name, at, .. }| {
            (function_name, *self.latest.entry(at).or_insert_with(|| all.add(at, None)))
        });
        let id = all.add(at, inlined);
        self.latest.insert(at, id);
        self.current = Some(id);
    }

    /// The directives that put the next instruction at `wanted`.
    pub(super) fn write(
        &mut self,
        wanted: Option<LocationId>,
        all: &Locations,
    ) -> Vec<StatementKind> {
        match (std::mem::replace(&mut self.current, wanted), wanted) {
            (previous, Some(id)) if previous != wanted => {
                let is_stale = |&it: &LocationId| {
                    it == id || self.latest.get(&all.get(it).position) != Some(&it)
                };
                let stale = Vec::from_iter(all.chain(id).take_while(is_stale));
                stale.into_iter().rev().map(|it| self.directive(it, all)).collect()
            }
            // Line 0 says that code comes from no line.
            (Some(previous), None) => {
                let file = all.get(previous).position.file;
                vec![StatementKind::Loc(Position { file, line: 0, column: 0 }, None)]
            }
            _ => Vec::new(),
        }
    }

    fn directive(&mut self, id: LocationId, all: &Locations) -> StatementKind {
        let Location { position, inlined, .. } = all.get(id);
        self.latest.insert(position, id);
        let inlined = inlined.map(|(function_name, call)| {
            Box::new(Inlined::new(function_name, all.get(call).position))
        });
        StatementKind::Loc(position, inlined)
    }
}
