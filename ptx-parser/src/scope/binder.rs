//! The single pass that binds a function's names.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Binding, Bindings, Declaration, Duplicate, Globals, Local, LocalId};
use crate::ast::{Function, Name, Names, OperandId, Space, Statement, StatementKind, Variable};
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
        waiting: FxHashMap::default(),
        recent: [None; RECENT],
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
        binder.out.operands = vec![Binding::Unbound; body.operands.len()];
        for (at, statement) in body.statements.iter().enumerate() {
            binder.declare(statement, at as u32);
            statement.kind.walk_operands(&body.operands, &mut |id, operand| {
                if let Some(name) = operand.name() {
                    binder.bind_operand(id, name, at as u32);
                }
            });
        }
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
    /// The range with the same stem that this one hides.
    outer: Option<usize>,
    members: Vec<Option<LocalId>>,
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
    /// The members of ranges too large for a `members` table.
    far_members: FxHashMap<(usize, u32), Option<LocalId>>,
    hidden: Vec<Hidden>,
    /// The open scopes inside the function's own.
    scopes: Vec<Scope>,
    waiting: FxHashMap<Name, Vec<Waiting>>,
    /// How many more slots the `members` tables may take, which keeps memory linear in the function's size.
    index_budget: usize,
    /// The innermost range of some stems that no single name shares, so that most operands need no hashing.
    recent: [Option<(Name, usize)>; RECENT],
    /// The stems of the single names that end in a number.
    numbered_stems: FxHashSet<Name>,
}

impl Binder<'_> {
    fn declare(&mut self, statement: &Statement, at: u32) {
        match &statement.kind {
            StatementKind::Instruction(_) => {}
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
            let id = LocalId(self.out.locals.len() as u32);
            self.out.locals.push(local);
            if self.names.text(name.stem()) != "_" || name.number().is_some() {
                self.declare_single(name, binding_of(id, space), span);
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
        self.recent[slot(name)] = None;
        self.hidden.push(Hidden::Range(name, outer));
        self.ranges.push(Range { template: local, count, depth, span, outer, members: Vec::new() });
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
            self.recent[slot(name)] = None;
        }
        let outer = self.singles.insert(name, Single { binding, depth, span });
        if depth > 0 {
            self.hidden.push(Hidden::Single(name, outer));
        }
    }

    fn declare_label(&mut self, name: Name, at: u32, span: Span) {
        self.declare_single(name, Binding::Label(at), span);
        let first_statement = self.scopes.last().map_or(0, |scope| scope.first_statement);
        let Some(waiting) = self.waiting.get_mut(&name) else { return };
        while let Some(user) = waiting.pop_if(|user| user.statement >= first_statement) {
            if user.bound_at.is_none_or(|depth| depth < self.scopes.len()) {
                self.out.operands[user.operand.index()] = Binding::Label(at);
            }
        }
    }

    fn close_scope(&mut self) {
        let Some(scope) = self.scopes.pop() else { return };
        for hidden in self.hidden.drain(scope.hidden_before..).rev() {
            if let Hidden::Range(name, _) = hidden {
                self.recent[slot(name)] = None;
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
    fn bind_operand(&mut self, operand: OperandId, name: Name, statement: u32) {
        match (self.recent[slot(name)], name.number()) {
            (Some((stem, index)), Some(number))
                if stem == name.unnumbered() && number < self.ranges[index].count =>
            {
                self.out.operands[operand.index()] = self.member(index, number);
            }
            _ => self.bind_by_search(operand, name, statement),
        }
    }

    fn bind_by_search(&mut self, operand: OperandId, name: Name, statement: u32) {
        let stem = name.unnumbered();
        if let Some(&index) =
            self.innermost_range.get(&stem).filter(|_| !self.numbered_stems.contains(&stem))
        {
            self.recent[slot(name)] = Some((stem, index));
        }
        let found = self.look_up(name);
        if let Some((binding, _)) = found {
            self.out.operands[operand.index()] = binding;
        }
        let bound_at = match found {
            None => None,
            Some((Binding::Label(_), depth)) if depth < self.scopes.len() => Some(depth),
            Some((Binding::Global(id), _)) if self.globals[id].first > self.position => None,
            Some(_) => return,
        };
        self.waiting.entry(name).or_default().push(Waiting { operand, statement, bound_at });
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
        let mut index = *self.innermost_range.get(&name.unnumbered())?;
        while number >= self.ranges[index].count {
            index = self.ranges[index].outer?;
        }
        Some((index, number))
    }

    #[inline]
    fn member(&mut self, index: usize, number: u32) -> Binding {
        let range = &self.ranges[index];
        match range.members.get(number as usize) {
            Some(&Some(id)) => binding_of(id, range.template.space),
            _ => self.first_use(index, number),
        }
    }

    fn first_use(&mut self, index: usize, number: u32) -> Binding {
        let range = &mut self.ranges[index];
        if range.members.is_empty() && range.count as usize <= self.index_budget {
            self.index_budget -= range.count as usize;
            range.members.resize(range.count as usize, None);
        }
        let slot = match range.members.get_mut(number as usize) {
            Some(slot) => slot,
            None => self.far_members.entry((index, number)).or_default(),
        };
        let id = *slot.get_or_insert_with(|| {
            self.out
                .locals
                .push(Local { name: range.template.name.numbered(number), ..range.template });
            LocalId(self.out.locals.len() as u32 - 1)
        });
        binding_of(id, range.template.space)
    }
}

#[inline]
fn slot(name: Name) -> usize {
    name.stem().index() % RECENT
}

#[inline]
fn binding_of(id: LocalId, space: Space) -> Binding {
    if space == Space::Reg { Binding::Register(id) } else { Binding::Variable(id) }
}
