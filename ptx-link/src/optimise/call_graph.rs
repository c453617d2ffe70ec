//! Who calls whom, and so the order in which functions are optimised.

use ptx_parser::ast::{
    Body, Call, Function, Item, Linkage, Name, Names, Signature, StatementKind, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The sizes of a signature's results and parameters. An indirect call can reach only functions
/// whose shape is that of its prototype.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape([Vec<Option<u64>>; 2]);

impl Shape {
    pub(super) fn of(signature: &Signature) -> Self {
        let sizes = |variables: &[Variable]| variables.iter().map(Variable::size).collect();
        Self([sizes(&signature.results), sizes(&signature.parameters)])
    }
}

/// The function that a name stands for.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    /// Its position among [`CallGraph::functions`].
    pub(super) index: usize,
    /// Whether the function, or the alias that leads to it, is weak.
    pub(super) is_weak: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Role {
    pub(super) makes_calls: bool,
    pub(super) may_be_called: bool,
    pub(super) is_recursive: bool,
    /// Whether it or something that it calls recurses or uses `alloca`. The size of its stack is then
    /// not known ahead, so nobody makes room for a larger frame.
    pub(super) has_unbounded_stack: bool,
}

/// Its nodes are the defined functions, followed by one for each shape of indirect call.
pub(super) struct CallGraph<'m> {
    /// Each function with a body, and its position among the module's items.
    pub(super) functions: Vec<(usize, &'m Function)>,
    pub(super) roles: Vec<Role>,
    /// Every function, after all that it may call outside its own cycle.
    pub(super) bottom_up: Vec<usize>,
    definitions: FxHashMap<Name, Definition>,
    /// The node of each shape, and the names of that shape whose address is taken.
    shapes: FxHashMap<Shape, (usize, Vec<Name>)>,
    address_taken: FxHashSet<Name>,
    edges: Vec<Vec<usize>>,
}

impl<'m> CallGraph<'m> {
    pub(super) fn new(items: &'m [Item], names: &Names) -> Self {
        let defined = |(at, item): (usize, &'m Item)| {
            item.function().filter(|it| it.body.is_some()).map(|function| (at, function))
        };
        let functions = Vec::from_iter(items.iter().enumerate().filter_map(defined));
        let mut graph = Self {
            definitions: definitions(items, &functions),
            roles: vec![Role::default(); functions.len()],
            edges: vec![Vec::new(); functions.len()],
            functions,
            bottom_up: Vec::new(),
            shapes: FxHashMap::default(),
            address_taken: FxHashSet::default(),
        };
        for address in items.iter().filter_map(Item::variable).flat_map(Variable::addresses) {
            graph.take_address(address.name);
        }
        for index in 0..graph.functions.len() {
            if let Some(body) = &graph.functions[index].1.body {
                graph.scan(index, body, names);
            }
        }
        graph.order();
        graph
    }

    /// The device function that a call of `name` runs.
    pub(super) fn definition(&self, name: Name) -> Option<Definition> {
        self.definitions.get(&name).copied()
    }

    /// The functions that the one at `index` calls or lists as targets, once for each time.
    pub(super) fn callees(&self, index: usize) -> impl Iterator<Item = usize> {
        self.edges[index].iter().copied().filter(|&node| node < self.functions.len())
    }

    /// The names of functions that are used as values, in no order.
    pub(super) fn address_taken(&self) -> impl Iterator<Item = Name> {
        self.address_taken.iter().copied()
    }

    /// The functions of this module that a call through such a prototype may reach.
    pub(super) fn targets(&self, prototype: &Signature) -> &[Name] {
        self.shapes.get(&Shape::of(prototype)).map_or(&[], |(_, names)| names)
    }

    /// Goes by names alone: a register named like a function only adds a harmless edge.
    fn scan(&mut self, index: usize, body: &Body, names: &Names) {
        for statement in &body.statements {
            let call = statement.instruction().and_then(|it| Call::of(it, &body.operands, names));
            self.roles[index].makes_calls |= call.is_some();
            self.roles[index].has_unbounded_stack |= statement
                .instruction()
                .is_some_and(|it| names.text(it.mnemonic).starts_with("alloca"));
            let is_list = matches!(statement.kind, StatementKind::CallTargets(..));
            statement.kind.walk_operands(&body.operands, &mut |id, operand| {
                let Some(name) = operand.name() else { return };
                match self.definition(name) {
                    Some(callee) if is_list || call.is_some_and(|call| call.callee == id) => {
                        self.edges[index].push(callee.index);
                        self.roles[callee.index].may_be_called = true;
                    }
                    Some(_) => self.take_address(name),
                    None => {}
                }
            });
            if let StatementKind::CallPrototype(_, prototype) = &statement.kind {
                let node = self.shape(prototype).0;
                self.edges[index].push(node);
            }
        }
        for address in body.variables().flat_map(Variable::addresses) {
            self.take_address(address.name);
        }
    }

    fn take_address(&mut self, name: Name) {
        if let Some(Definition { index, .. }) = self.definition(name)
            && self.address_taken.insert(name)
        {
            let (node, names) = self.shape(&self.functions[index].1.signature);
            names.push(name);
            let node = *node;
            self.edges[node].push(index);
            self.roles[index].may_be_called = true;
        }
    }

    fn shape(&mut self, signature: &Signature) -> &mut (usize, Vec<Name>) {
        self.shapes.entry(Shape::of(signature)).or_insert_with(|| {
            self.edges.push(Vec::new());
            self.roles.push(Role::default());
            (self.edges.len() - 1, Vec::new())
        })
    }

    fn order(&mut self) {
        for cycle in components(&self.edges) {
            let is_recursive = cycle.len() > 1 || self.edges[cycle[0]].contains(&cycle[0]);
            for node in cycle {
                let mut callees = self.edges[node].iter().map(|&callee| self.roles[callee]);
                let is_unbounded = is_recursive || callees.any(|it| it.has_unbounded_stack);
                self.roles[node].is_recursive = is_recursive;
                self.roles[node].has_unbounded_stack |= is_unbounded;
                self.bottom_up.extend((node < self.functions.len()).then_some(node));
            }
        }
    }
}

fn definitions(items: &[Item], functions: &[(usize, &Function)]) -> FxHashMap<Name, Definition> {
    let weak = items.iter().filter(|item| item.linkage() == Some(Linkage::Weak));
    let weak = FxHashSet::from_iter(weak.filter_map(Item::name));
    let mut definitions = FxHashMap::default();
    for (index, (_, function)) in functions.iter().enumerate().filter(|it| !it.1.1.is_kernel()) {
        let is_weak = weak.contains(&function.name);
        definitions.insert(function.name, Definition { index, is_weak });
    }
    for item in items {
        if let Item::Alias(alias) = item
            && let Some(&target) = definitions.get(&alias.target)
        {
            let is_weak = target.is_weak || weak.contains(&alias.name);
            definitions.insert(alias.name, Definition { is_weak, ..target });
        }
    }
    definitions
}

/// The strongly connected components, each after those it leads to (Tarjan, with its own stack).
fn components(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    const UNSEEN: usize = usize::MAX;
    const FINISHED: usize = usize::MAX - 1;
    // For an open node, the lowest position in `open` that it is known to reach.
    let mut lowest = vec![UNSEEN; edges.len()];
    let (mut open, mut path, mut components) = (Vec::new(), Vec::new(), Vec::new());
    for root in 0..edges.len() {
        let mut entering = (lowest[root] == UNSEEN).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                lowest[node] = open.len();
                path.push((node, open.len(), edges[node].iter().peekable()));
                open.push(node);
            }
            let Some((node, position, successors)) = path.last_mut() else { break };
            match successors.peek().copied() {
                Some(&next) if lowest[next] == UNSEEN => entering = Some(next),
                Some(&next) => {
                    lowest[*node] = lowest[*node].min(lowest[next]);
                    successors.next();
                }
                None => {
                    if lowest[*node] == *position {
                        let component = open.split_off(*position);
                        component.iter().for_each(|&member| lowest[member] = FINISHED);
                        components.push(component);
                    }
                    path.pop();
                }
            }
        }
    }
    components
}

#[cfg(test)]
mod tests {
    use super::components;

    #[test]
    fn cycles_come_before_their_callers() {
        let edges = [vec![1, 4], vec![2], vec![3, 1], vec![], vec![3, 4]];
        assert_eq!(components(&edges), [vec![3], vec![1, 2], vec![4], vec![0]]);
    }
}
