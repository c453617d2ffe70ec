//! The `name<count>` declarations of one function: which are visible, and the ids of their members.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Binding, Bindings, Local};
use crate::ast::{Name, Space, Symbol};
use crate::source::Span;

/// The slots in the cache of stems.
const RECENT: usize = 32;

/// One declaration.
pub(super) struct Range {
    /// How many scopes are open around it.
    pub(super) depth: usize,
    pub(super) span: Span,
    template: Local,
    count: u32,
    /// The innermost range with the same stem and more members, which shows beyond this one's end.
    wider: Option<usize>,
    /// How many steps lead along `wider` from here.
    wider_ranges: usize,
    /// A range along `wider`, at such distances that a search takes logarithmic time.
    leap: usize,
    /// Where its members start in [`Ranges::members`], once one is used, if there is room.
    first_member: Option<u32>,
}

/// The innermost range of registers with a stem that no single name shares.
#[derive(Clone, Copy, Default)]
struct Recent {
    stem: Option<Symbol>,
    count: u32,
    first_member: u32,
    range: u32,
}

#[derive(Default)]
pub(super) struct Ranges {
    all: Vec<Range>,
    innermost: FxHashMap<Name, usize>,
    /// The members of the ranges. One that is not used yet is unbound.
    members: Vec<Binding>,
    /// How many more slots `members` may take, which keeps memory linear in the function's size.
    room: usize,
    /// The members of the ranges that have no room.
    far_members: FxHashMap<(usize, u32), Binding>,
    /// A cache by stem, so that most operands need no hashing.
    recent: [Recent; RECENT],
    /// The stems of the single names that end in a number.
    shared_stems: FxHashSet<Name>,
}

impl Ranges {
    /// No ranges yet, for a function with this many operands.
    pub(super) fn new(operands: usize) -> Self {
        Self { room: 4 * operands + 1024, ..Self::default() }
    }

    /// The innermost visible range with this stem.
    pub(super) fn innermost(&self, stem: Name) -> Option<usize> {
        self.innermost.get(&stem).copied()
    }

    pub(super) fn declare(&mut self, template: Local, count: u32, depth: usize, span: Span) {
        let wider = self.innermost(template.name).and_then(|outer| self.range_with(outer, count));
        let (wider_ranges, leap) = wider.map_or((0, self.all.len()), |wider| {
            (self.all[wider].wider_ranges + 1, self.leap_over(wider))
        });
        self.show(template.name, Some(self.all.len()));
        let first_member = None;
        self.all.push(Range {
            depth,
            span,
            template,
            count,
            wider,
            wider_ranges,
            leap,
            first_member,
        });
    }

    /// Makes a range, or none, the innermost with its stem.
    pub(super) fn show(&mut self, stem: Name, range: Option<usize>) {
        self.recent[slot(stem)] = Recent::default();
        match range {
            Some(index) => self.innermost.insert(stem, index),
            None => self.innermost.remove(&stem),
        };
    }

    /// Takes note of a name that is declared by itself, as it may hide a member.
    pub(super) fn note_single(&mut self, name: Name) {
        if name.number().is_some() && self.shared_stems.insert(name.unnumbered()) {
            self.recent[slot(name)] = Recent::default();
        }
    }

    /// The innermost visible range that has `name` as a member, and the member's number.
    #[inline]
    pub(super) fn find(&self, name: Name) -> Option<(usize, u32)> {
        let number = name.number()?;
        Some((self.range_with(self.innermost(name.unnumbered())?, number)?, number))
    }

    /// A member, which gets its id in `out` when it is first used.
    pub(super) fn member(&mut self, index: usize, number: u32, out: &mut Bindings) -> Binding {
        let range = &mut self.all[index];
        if range.first_member.is_none() && range.count as usize <= self.room {
            self.room -= range.count as usize;
            range.first_member = Some(self.members.len() as u32);
            self.members.resize(self.members.len() + range.count as usize, Binding::Unbound);
        }
        let member = match range.first_member {
            Some(first) => &mut self.members[first as usize + number as usize],
            None => self.far_members.entry((index, number)).or_default(),
        };
        if *member == Binding::Unbound {
            *member =
                out.add(Local { name: range.template.name.numbered(number), ..range.template });
        }
        *member
    }

    /// The register that a name means, if its stem is [remembered](Self::remember).
    #[inline(always)]
    pub(super) fn recent_register(&mut self, name: Name, out: &mut Bindings) -> Option<Binding> {
        let recent = &self.recent[slot(name)];
        let number = name.number().unwrap_or(u32::MAX);
        if recent.stem != Some(name.stem()) || number >= recent.count {
            return None;
        }
        let member = &mut self.members[recent.first_member as usize + number as usize];
        if *member == Binding::Unbound {
            *member = out.add(Local { name, ..self.all[recent.range as usize].template });
        }
        Some(*member)
    }

    /// Caches the innermost range with a stem, if it alone decides what its members' names mean.
    pub(super) fn remember(&mut self, stem: Name) {
        if let Some(index) = self.innermost(stem)
            && let Range { count, first_member: Some(first_member), .. } = self.all[index]
            && self.all[index].template.space == Space::Reg
            && !self.shared_stems.contains(&stem)
        {
            self.recent[slot(stem)] =
                Recent { stem: Some(stem.stem()), count, first_member, range: index as u32 };
        }
    }

    /// The first range from this one outwards that has a member with this number.
    #[inline]
    fn range_with(&self, mut index: usize, number: u32) -> Option<usize> {
        while number >= self.all[index].count {
            let Range { wider, leap, .. } = self.all[index];
            let wider = wider?;
            index = if number >= self.all[leap].count { leap } else { wider };
        }
        Some(index)
    }

    /// The leap of a range directly inside `wider`: two leaps of equal length join into one.
    fn leap_over(&self, wider: usize) -> usize {
        let first = self.all[wider].leap;
        let second = self.all[first].leap;
        let [near, middle, far] = [wider, first, second].map(|it| self.all[it].wider_ranges);
        if near - middle == middle - far { second } else { wider }
    }
}

impl std::ops::Index<usize> for Ranges {
    type Output = Range;

    fn index(&self, index: usize) -> &Range {
        &self.all[index]
    }
}

#[inline]
fn slot(name: Name) -> usize {
    name.stem().index() % RECENT
}
