//! The single pass that binds a function's names.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Binding, Bindings, Declaration, Duplicate, Globals, Local, LocalId};
use crate::ast::{
    Body, Function, Name, Names, Operand, OperandId, OperandList, Operands, Space, Statement,
    StatementKind, Symbol, Variable,
};
use crate::source::Span;

/// The slots in the cache of ranges.
const RECENT: usize = 32;

pub(super) fn bind(function: &Function, globals: &Globals, names: &Names) -> Bindings {
    let own = globals.find(function.name);
    let mut binder = Binder {
        globals,
        names,
        position: own.and_then(|id| globals[id].definition).unwrap_or(usize::MAX),
        out: Bindings::default(),
        singles: FxHashMap::default(),
        innermost_range: FxHashMap::default(),
        ranges: Vec::new(),
        far_members: FxHashMap::default(),
        hidden: Vec::new(),
        scopes: Vec::new(),
        waiting: Vec::new(),
        last_waiting: FxHashMap::default(),
        members: Vec::new(),
        recent: [Recent::NONE; RECENT],
        numbered_stems: FxHashSet::default(),
        index_budget: function.body.as_ref().map_or(0, |body| body.operands.len() * 4 + 1024),
    };
    for (index, result) in function.signature.results.iter().enumerate() {
        binder.declare_variable(result, Declaration::Result(index as u32));
    }
    for (index, parameter) in function.signature.parameters.iter().enumerate() {
        binder.declare_variable(parameter, Declaration::Parameter(index as u32));
    }
    if let Some(body) = &function.body {
        binder.body(body);
    }
    binder.out
}

#[derive(Clone, Copy)]
struct Single {
    binding: Binding,
    depth: usize,
    span: Span,
}

/// A `name<count>` declaration.
struct Range {
    template: Local,
    count: u32,
    depth: usize,
    span: Span,
    /// The innermost range with the same stem and more members, which shows beyond this one's end.
    wider: Option<usize>,
    /// How many steps lead along `wider` from here.
    wider_ranges: usize,
    /// A range along `wider`, at such distances that a search takes logarithmic time.
    leap: usize,
    /// Where its members start in [`Binder::members`], once one is used, if there is room.
    first_member: Option<u32>,
}

/// The innermost range of registers with a stem that no single name shares.
#[derive(Clone, Copy)]
struct Recent {
    stem: Option<Symbol>,
    count: u32,
    first_member: u32,
    range: u32,
}

impl Recent {
    const NONE: Self = Self { stem: None, count: 0, first_member: 0, range: 0 };
}

/// What closing a scope brings back.
enum Hidden {
    Single(Name, Option<Single>),
    Range(Name, Option<usize>),
}

struct Scope {
    first_statement: u32,
    hidden_before: usize,
}

/// A use that a label further down may still claim.
struct Waiting {
    operand: OperandId,
    statement: u32,
    /// The depth of the label that it means otherwise.
    bound_at: Option<usize>,
    /// The use of the same name before this one.
    earlier: Option<usize>,
}

struct Binder<'a> {
    globals: &'a Globals,
    names: &'a Names,
    /// The function's index among the items. Globals after it are not visible to it yet.
    position: usize,
    out: Bindings,
    singles: FxHashMap<Name, Single>,
    innermost_range: FxHashMap<Name, usize>,
    ranges: Vec<Range>,
    /// The members of the ranges. One that is not used yet is unbound.
    members: Vec<Binding>,
    /// Likewise for the ranges that have no room in `members`.
    far_members: FxHashMap<(usize, u32), Binding>,
    hidden: Vec<Hidden>,
    /// The open scopes inside the function's own.
    scopes: Vec<Scope>,
    waiting: Vec<Waiting>,
    /// For each name, the last of its uses in `waiting`.
    last_waiting: FxHashMap<Name, usize>,
    /// How many more slots `members` may take, which keeps memory linear in the function's size.
    index_budget: usize,
    /// A cache by stem, so that most operands need no hashing.
    recent: [Recent; RECENT],
    /// The stems of the single names that end in a number.
    numbered_stems: FxHashSet<Name>,
}

impl Binder<'_> {
    fn body(&mut self, body: &Body) {
        let pool = &body.operands;
        self.out.operands = vec![Binding::Unbound; pool.len()];
        for (at, statement) in (0..).zip(&body.statements) {
            match statement.kind {
                StatementKind::Instruction(instruction) => {
                    if let Some(guard) = instruction.guard {
                        self.bind_inside(pool, guard.into(), at);
                    }
                    self.bind_list(pool, instruction.operands, at);
                }
                StatementKind::Loc(..) => {}
                StatementKind::BranchTargets(_, list) | StatementKind::CallTargets(_, list) => {
                    self.declare(statement, at);
                    self.bind_inside(pool, list, at);
                }
                _ => self.declare(statement, at),
            }
        }
    }

    #[inline(never)]
    fn declare(&mut self, statement: &Statement, at: u32) {
        match &statement.kind {
            StatementKind::OpenScope => {
                self.scopes.push(Scope { first_statement: at, hidden_before: self.hidden.len() });
            }
            StatementKind::CloseScope => self.close_scope(),
            StatementKind::Variable(variable) => {
                self.declare_variable(variable, Declaration::Statement(at));
                for address in variable.addresses() {
                    let binding =
                        self.look_up(address.name).map_or(Binding::Unbound, |(binding, _)| binding);
                    self.out.initialisers.push((at, binding));
                }
            }
            StatementKind::Prototype(function) => {
                let earlier = self.singles.get(&function.name).map(|single| single.binding);
                if !matches!(earlier, Some(Binding::Prototype(_))) {
                    self.declare_single(function.name, Binding::Prototype(at), function.name_span);
                }
            }
            other => {
                if let Some(name) = other.label() {
                    self.declare_label(name, at, statement.span);
                }
            }
        }
    }

    fn declare_variable(&mut self, variable: &Variable, declaration: Declaration) {
        let &Variable { name, space, ty, vector, name_span: span, .. } = variable;
        let local = Local { name, declaration, space, ty, vector };
        let Some(count) = variable.count else {
            let binding = self.out.add(local);
            if self.names.text(name.stem()) != "_" || name.number().is_some() {
                self.declare_single(name, binding, span);
            }
            return;
        };
        let (depth, outer) = (self.scopes.len(), self.innermost_range.get(&name).copied());
        if let Some(earlier) =
            outer.map(|index| &self.ranges[index]).filter(|range| range.depth == depth)
        {
            return self.out.duplicates.push(Duplicate { name, first: earlier.span, second: span });
        }
        self.innermost_range.insert(name, self.ranges.len());
        self.recent[slot(name)] = Recent::NONE;
        self.hidden.push(Hidden::Range(name, outer));
        let wider = outer.and_then(|outer| self.range_with(outer, count));
        let (wider_ranges, leap) = wider.map_or((0, self.ranges.len()), |wider| {
            (self.ranges[wider].wider_ranges + 1, self.leap_over(wider))
        });
        let (template, first_member) = (local, None);
        self.ranges.push(Range {
            template,
            count,
            depth,
            span,
            wider,
            wider_ranges,
            leap,
            first_member,
        });
    }

    /// The leap of a range directly inside `wider`: two leaps of equal length join into one.
    fn leap_over(&self, wider: usize) -> usize {
        let first = self.ranges[wider].leap;
        let second = self.ranges[first].leap;
        let [near, middle, far] = [wider, first, second].map(|it| self.ranges[it].wider_ranges);
        if near - middle == middle - far { second } else { wider }
    }

    fn declare_single(&mut self, name: Name, binding: Binding, span: Span) {
        let depth = self.scopes.len();
        let single = self.singles.get(&name).map(|single| (single.depth, single.span));
        let range = self
            .range_of(name)
            .map(|(index, _)| (self.ranges[index].depth, self.ranges[index].span));
        if let Some((_, first)) = single.into_iter().chain(range).find(|&(at, _)| at == depth) {
            return self.out.duplicates.push(Duplicate { name, first, second: span });
        }
        if name.number().is_some() && self.numbered_stems.insert(name.unnumbered()) {
            self.recent[slot(name)] = Recent::NONE;
        }
        let outer = self.singles.insert(name, Single { binding, depth, span });
        if depth > 0 {
            self.hidden.push(Hidden::Single(name, outer));
        }
    }

    fn declare_label(&mut self, name: Name, at: u32, span: Span) {
        self.declare_single(name, Binding::Label(at), span);
        let first_statement = self.scopes.last().map_or(0, |scope| scope.first_statement);
        let mut next = self.last_waiting.remove(&name);
        while let Some(index) = next {
            let user = &self.waiting[index];
            if user.statement < first_statement {
                self.last_waiting.insert(name, index);
                break;
            }
            next = user.earlier;
            if user.bound_at.is_none_or(|depth| depth < self.scopes.len()) {
                self.out.operands[user.operand.index()] = Binding::Label(at);
            }
        }
    }

    fn close_scope(&mut self) {
        let Some(scope) = self.scopes.pop() else { return };
        for hidden in self.hidden.drain(scope.hidden_before..).rev() {
            if let Hidden::Range(name, _) = hidden {
                self.recent[slot(name)] = Recent::NONE;
            }
            match hidden {
                Hidden::Single(name, Some(outer)) => _ = self.singles.insert(name, outer),
                Hidden::Single(name, None) => _ = self.singles.remove(&name),
                Hidden::Range(name, Some(outer)) => _ = self.innermost_range.insert(name, outer),
                Hidden::Range(name, None) => _ = self.innermost_range.remove(&name),
            }
        }
    }

    #[inline(always)]
    fn bind_list(&mut self, pool: &Operands, list: OperandList, statement: u32) {
        for id in list.iter() {
            match pool.get(id) {
                Operand::Name(name) | Operand::Offset(name, _) => self.bind(id, name, statement),
                Operand::Constant(_) => {}
                Operand::Address(inner) | Operand::Vector(inner) => {
                    self.bind_inside(pool, inner, statement);
                }
                other => {
                    other.name().inspect(|&name| self.bind_by_search(id, name, statement));
                    self.bind_inside(pool, other.children(), statement);
                }
            }
        }
    }

    /// The recursion stands apart so that the loop over the outer operands can be inlined.
    #[inline(never)]
    fn bind_inside(&mut self, pool: &Operands, list: OperandList, statement: u32) {
        self.bind_list(pool, list, statement);
    }

    #[inline(always)]
    fn bind(&mut self, operand: OperandId, name: Name, statement: u32) {
        let recent = &self.recent[slot(name)];
        let number = name.number().unwrap_or(u32::MAX);
        if recent.stem != Some(name.stem()) || number >= recent.count {
            return self.bind_by_search(operand, name, statement);
        }
        let member = &mut self.members[recent.first_member as usize + number as usize];
        if *member == Binding::Unbound {
            *member = self.out.add(Local { name, ..self.ranges[recent.range as usize].template });
        }
        self.out.operands[operand.index()] = *member;
    }

    #[inline(never)]
    fn bind_by_search(&mut self, operand: OperandId, name: Name, statement: u32) {
        let found = self.look_up(name);
        let binding = found.map_or(Binding::Unbound, |(binding, _)| binding);
        self.out.operands[operand.index()] = binding;
        if matches!(binding, Binding::Register(_)) {
            return self.remember_range(name.unnumbered());
        }
        self.out.symbolic.push((statement, operand));
        let bound_at = match found {
            None => None,
            Some((Binding::Label(_), depth)) if depth < self.scopes.len() => Some(depth),
            Some((Binding::Global(id), _)) if self.globals[id].first > self.position => None,
            Some(_) => return,
        };
        let earlier = self.last_waiting.insert(name, self.waiting.len());
        self.waiting.push(Waiting { operand, statement, bound_at, earlier });
    }

    fn remember_range(&mut self, stem: Name) {
        if let Some(&index) = self.innermost_range.get(&stem)
            && let Range { count, first_member: Some(first_member), .. } = self.ranges[index]
            && self.ranges[index].template.space == Space::Reg
            && !self.numbered_stems.contains(&stem)
        {
            self.recent[slot(stem)] =
                Recent { stem: Some(stem.stem()), count, first_member, range: index as u32 };
        }
    }

    /// The binding of a name here, and the depth of its scope.
    #[inline]
    fn look_up(&mut self, name: Name) -> Option<(Binding, usize)> {
        let single = self.singles.get(&name).map(|single| (single.binding, single.depth));
        match self.range_of(name) {
            Some((index, number))
                if single.is_none_or(|(_, depth)| depth < self.ranges[index].depth) =>
            {
                Some((self.member(index, number), self.ranges[index].depth))
            }
            _ => single.or_else(|| self.look_further(name)),
        }
    }

    fn look_further(&mut self, name: Name) -> Option<(Binding, usize)> {
        if let Some(global) = self.globals.find(name) {
            return Some((Binding::Global(global), 0));
        }
        // ptxas reads `%r01` as a member of `%r<N>`.
        let stem = self.names.text(name.stem()).strip_suffix('0')?.trim_end_matches('0');
        let (index, number) =
            self.range_of(self.names.find_name(stem)?.numbered(name.number()?))?;
        Some((self.member(index, number), self.ranges[index].depth))
    }

    /// The innermost visible range that has `name` as a member, and the member's number.
    #[inline]
    fn range_of(&self, name: Name) -> Option<(usize, u32)> {
        let number = name.number()?;
        let innermost = *self.innermost_range.get(&name.unnumbered())?;
        Some((self.range_with(innermost, number)?, number))
    }

    /// The first range from this one outwards that has a member with this number.
    #[inline]
    fn range_with(&self, mut index: usize, number: u32) -> Option<usize> {
        while number >= self.ranges[index].count {
            let Range { wider, leap, .. } = self.ranges[index];
            let wider = wider?;
            index = if number >= self.ranges[leap].count { leap } else { wider };
        }
        Some(index)
    }

    fn member(&mut self, index: usize, number: u32) -> Binding {
        let range = &mut self.ranges[index];
        if range.first_member.is_none() && range.count as usize <= self.index_budget {
            self.index_budget -= range.count as usize;
            range.first_member = Some(self.members.len() as u32);
            self.members.resize(self.members.len() + range.count as usize, Binding::Unbound);
        }
        let member = match range.first_member {
            Some(first) => &mut self.members[first as usize + number as usize],
            None => self.far_members.entry((index, number)).or_default(),
        };
        if *member == Binding::Unbound {
            let name = range.template.name.numbered(number);
            *member = self.out.add(Local { name, ..range.template });
        }
        *member
    }
}

#[inline]
fn slot(name: Name) -> usize {
    name.stem().index() % RECENT
}

impl Bindings {
    #[inline(always)]
    fn add(&mut self, local: Local) -> Binding {
        let id = LocalId(self.locals.len() as u32);
        self.locals.push(local);
        if local.space == Space::Reg { Binding::Register(id) } else { Binding::Variable(id) }
    }
}
