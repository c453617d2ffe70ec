//! The single pass that binds a function's names.

use rustc_hash::FxHashMap;

use super::ranges::Ranges;
use super::{Binding, Bindings, Declaration, Duplicate, Globals, Local};
use crate::ast::{
    Body, Function, Name, Names, Operand, OperandId, OperandList, Operands, Statement,
    StatementKind, Variable,
};
use crate::source::Span;

pub(super) fn bind(function: &Function, globals: &Globals, names: &Names) -> Bindings {
    let own = globals.find(function.name);
    let mut binder = Binder {
        globals,
        names,
        position: own.and_then(|id| globals[id].definition).unwrap_or(usize::MAX),
        out: Bindings::default(),
        singles: FxHashMap::default(),
        ranges: Ranges::new(function.body.as_ref().map_or(0, |body| body.operands.len())),
        hidden: Vec::new(),
        scopes: Vec::new(),
        waiting: Vec::new(),
        last_waiting: FxHashMap::default(),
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
    ranges: Ranges,
    hidden: Vec<Hidden>,
    /// The open scopes inside the function's own.
    scopes: Vec<Scope>,
    waiting: Vec<Waiting>,
    /// For each name, the last of its uses in `waiting`.
    last_waiting: FxHashMap<Name, usize>,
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
        let (depth, outer) = (self.scopes.len(), self.ranges.innermost(name));
        if let Some(earlier) =
            outer.map(|index| &self.ranges[index]).filter(|range| range.depth == depth)
        {
            return self.out.duplicates.push(Duplicate { name, first: earlier.span, second: span });
        }
        self.hidden.push(Hidden::Range(name, outer));
        self.ranges.declare(local, count, depth, span);
    }

    fn declare_single(&mut self, name: Name, binding: Binding, span: Span) {
        let depth = self.scopes.len();
        let single = self.singles.get(&name).map(|single| (single.depth, single.span));
        let range = self
            .ranges
            .find(name)
            .map(|(index, _)| (self.ranges[index].depth, self.ranges[index].span));
        if let Some((_, first)) = single.into_iter().chain(range).find(|&(at, _)| at == depth) {
            return self.out.duplicates.push(Duplicate { name, first, second: span });
        }
        self.ranges.note_single(name);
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
            match hidden {
                Hidden::Single(name, Some(outer)) => _ = self.singles.insert(name, outer),
                Hidden::Single(name, None) => _ = self.singles.remove(&name),
                Hidden::Range(name, outer) => self.ranges.show(name, outer),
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
        match self.ranges.recent_register(name, &mut self.out) {
            Some(register) => self.out.operands[operand.index()] = register,
            None => self.bind_by_search(operand, name, statement),
        }
    }

    #[inline(never)]
    fn bind_by_search(&mut self, operand: OperandId, name: Name, statement: u32) {
        let found = self.look_up(name);
        let binding = found.map_or(Binding::Unbound, |(binding, _)| binding);
        self.out.operands[operand.index()] = binding;
        if matches!(binding, Binding::Register(_)) {
            return self.ranges.remember(name.unnumbered());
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

    /// The binding of a name here, and the depth of its scope.
    #[inline]
    fn look_up(&mut self, name: Name) -> Option<(Binding, usize)> {
        let single = self.singles.get(&name).map(|single| (single.binding, single.depth));
        match self.ranges.find(name) {
            Some((index, number))
                if single.is_none_or(|(_, depth)| depth < self.ranges[index].depth) =>
            {
                Some((self.ranges.member(index, number, &mut self.out), self.ranges[index].depth))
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
            self.ranges.find(self.names.find_name(stem)?.numbered(name.number()?))?;
        Some((self.ranges.member(index, number, &mut self.out), self.ranges[index].depth))
    }
}
