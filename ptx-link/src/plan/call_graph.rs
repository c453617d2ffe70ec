//! Who may call whom in the whole program, and what follows from that for each function.

use ptx_parser::scope::UseKind;
use rustc_hash::FxHashMap;

use crate::components::components;
use crate::resolve::{Resolution, SymbolId};
use crate::summary::Shape;

#[derive(Clone, Copy, Default)]
struct Node {
    rank: usize,
    pressure: u32,
    makes_calls: bool,
    calls_indirectly: bool,
    is_address_taken: bool,
    is_recursive: bool,
    recurses_in_view: bool,
    has_unbounded_stack: bool,
    reaches_alloca: bool,
    shares_unbounded_stack: bool,
    shares_stack_with_alloca: bool,
    may_interleave: bool,
}

/// Its nodes are the symbols, followed by one for each shape of indirect call.
pub(crate) struct CallGraph {
    nodes: Vec<Node>,
    edges: Vec<Vec<usize>>,
    symbols: usize,
    /// The node of each shape, and the functions of that shape whose address is taken.
    shapes: FxHashMap<Shape, (usize, Vec<SymbolId>)>,
}

impl CallGraph {
    pub(super) fn new(resolution: &Resolution) -> Self {
        let symbols = resolution.len();
        let (nodes, edges) = (vec![Node::default(); symbols], vec![Vec::new(); symbols]);
        let mut graph = Self { nodes, edges, symbols, shapes: FxHashMap::default() };
        let is_callable = |id| resolution.chosen(id).function().is_some_and(|it| !it.is_kernel);
        for id in resolution.kept() {
            for edge in resolution.uses(id) {
                let target = resolution.id(edge.to);
                if edge.kind == UseKind::Address {
                    graph.nodes[target.0].is_address_taken |= is_callable(target);
                } else {
                    graph.nodes[id.0].makes_calls |= edge.kind == UseKind::Call;
                    graph.edges[id.0].push(resolution.with_body(target).0);
                }
            }
            let Some(function) = resolution.chosen(id).function() else { continue };
            let node = &mut graph.nodes[id.0];
            (node.pressure, node.reaches_alloca) = (function.pressure, function.uses_alloca);
            node.calls_indirectly = !function.indirect_calls.is_empty();
            node.makes_calls |= node.calls_indirectly;
            for &shape in &function.indirect_calls {
                let node = graph.shape(shape).0;
                graph.edges[id.0].push(node);
            }
        }
        let taken = Vec::from_iter(
            resolution.kept().filter(|&id| graph.is_address_taken(id) && resolution.is_defined(id)),
        );
        for id in taken {
            graph.nodes[resolution.with_body(id).0].is_address_taken = true;
            let Some(shape) = resolution.chosen(id).function().and_then(|it| it.shape) else {
                continue;
            };
            let (node, targets) = graph.shape(shape);
            targets.push(id);
            let node = *node;
            graph.edges[node].push(resolution.with_body(id).0);
        }
        graph.propagate();
        graph.find_interleaving(resolution);
        graph
    }

    /// A function's rank is above that of all it may call outside its own cycle.
    pub(crate) fn rank(&self, id: SymbolId) -> usize {
        self.nodes[id.0].rank
    }

    /// The bodies that its direct calls run.
    pub(crate) fn callees(&self, id: SymbolId) -> impl Iterator<Item = SymbolId> {
        self.edges[id.0].iter().filter(|&&node| node < self.symbols).map(|&node| SymbolId(node))
    }

    /// The functions that an indirect call of this shape may reach.
    pub(crate) fn targets(&self, shape: Shape) -> &[SymbolId] {
        self.shapes.get(&shape).map_or(&[], |(_, targets)| targets)
    }

    pub(crate) fn makes_calls(&self, id: SymbolId) -> bool {
        self.nodes[id.0].makes_calls
    }

    pub(crate) fn calls_indirectly(&self, id: SymbolId) -> bool {
        self.nodes[id.0].calls_indirectly
    }

    pub(crate) fn is_address_taken(&self, id: SymbolId) -> bool {
        self.nodes[id.0].is_address_taken
    }

    /// Whether it may call itself, also through a pointer.
    pub(crate) fn is_recursive(&self, id: SymbolId) -> bool {
        self.nodes[id.0].is_recursive
    }

    /// Whether it may call itself by direct calls within its unit, which ptxas can see.
    pub(crate) fn recurses_in_view(&self, id: SymbolId) -> bool {
        self.nodes[id.0].recurses_in_view
    }

    /// Whether it or something that it calls recurses or uses `alloca`. The size of its stack is then
    /// not known ahead, so nobody makes room for a larger frame.
    pub(crate) fn has_unbounded_stack(&self, id: SymbolId) -> bool {
        self.nodes[id.0].has_unbounded_stack
    }

    /// Whether its frame may lie on such a stack.
    pub(crate) fn shares_unbounded_stack(&self, id: SymbolId) -> bool {
        self.nodes[id.0].shares_unbounded_stack
    }

    /// The same for `alloca` alone, which cubins do not record.
    pub(crate) fn shares_stack_with_alloca(&self, id: SymbolId) -> bool {
        self.nodes[id.0].shares_stack_with_alloca
    }

    /// Whether threads of one warp may take turns in it without ptxas expecting that.
    ///
    /// In a recursion that ptxas can see, threads that part never meet again, and near an atomic they also
    /// yield to each other in the kernel's other functions. They then overwrite each other's uniform
    /// registers, so code that works does so by luck, and has to stay as it is.
    pub(crate) fn may_interleave(&self, id: SymbolId) -> bool {
        self.nodes[id.0].may_interleave
    }

    /// The most registers that it or anything it calls seems to need.
    pub(crate) fn pressure(&self, id: SymbolId) -> u32 {
        self.nodes[id.0].pressure
    }

    /// For each symbol, whether it may run one of `sought`. Here any indirect call may reach any function
    /// whose address is taken, which holds for machine code too.
    pub(crate) fn may_reach(&self, sought: impl Iterator<Item = SymbolId>) -> Vec<bool> {
        let pointer = self.symbols;
        let mut callers = vec![Vec::new(); pointer + 1];
        for id in (0..pointer).map(SymbolId) {
            self.callees(id).for_each(|callee| callers[callee.0].push(id.0));
            callers[pointer].extend(self.calls_indirectly(id).then_some(id.0));
            callers[id.0].extend(self.is_address_taken(id).then_some(pointer));
        }
        flood(&callers, sought.map(|id| id.0))
    }

    /// For each symbol, whether one of `callers` may run it, in the same sense.
    pub(crate) fn may_be_reached(&self, callers: impl Iterator<Item = SymbolId>) -> Vec<bool> {
        let (pointer, ids) = (self.symbols, || (0..self.symbols).map(SymbolId));
        let callees = |id| {
            self.callees(id)
                .map(|it| it.0)
                .chain(self.calls_indirectly(id).then_some(pointer))
                .collect()
        };
        let mut edges = Vec::from_iter(ids().map(callees));
        edges.push(ids().filter(|&id| self.is_address_taken(id)).map(|id| id.0).collect());
        flood(&edges, callers.map(|id| id.0))
    }

    fn shape(&mut self, shape: Shape) -> &mut (usize, Vec<SymbolId>) {
        self.shapes.entry(shape).or_insert_with(|| {
            self.edges.push(Vec::new());
            self.nodes.push(Node::default());
            (self.edges.len() - 1, Vec::new())
        })
    }

    fn find_interleaving(&mut self, resolution: &Resolution) {
        if !self.nodes.iter().any(|it| it.is_recursive) {
            return;
        }
        let unit = |id: SymbolId| resolution[id].chosen.unit;
        let within_unit =
            |id| self.callees(id).filter(|&it| unit(it) == unit(id)).map(|it| it.0).collect();
        let edges: Vec<Vec<_>> = resolution.ids().map(within_unit).collect();
        let cycles = components(&edges).into_iter();
        let in_view = cycles.filter(|it| it.len() > 1 || edges[it[0]].contains(&it[0]));
        let in_view = Vec::from_iter(in_view.flatten());
        // A summary of machine code does not say.
        let polls = |&id: &SymbolId| {
            let is_unread = resolution.is_defined(id) && resolution.units[unit(id)].ptx.is_none();
            resolution.chosen(id).function().is_some_and(|it| it.may_poll || is_unread)
        };
        let recurses = self.may_reach(in_view.iter().copied().map(SymbolId));
        let yields = self.may_reach(resolution.kept().filter(polls));
        let both = resolution.kept().filter(|id| recurses[id.0] && yields[id.0]);
        for (may_interleave, node) in self.may_be_reached(both).into_iter().zip(&mut self.nodes) {
            node.may_interleave = may_interleave;
        }
        // Threads may come back from such a recursion apart, which any change to its callers can bring to light.
        for (recurses, node) in recurses.into_iter().zip(&mut self.nodes).take(self.symbols) {
            node.may_interleave |= recurses;
        }
        in_view.into_iter().for_each(|node| self.nodes[node].recurses_in_view = true);
    }

    fn propagate(&mut self) {
        let mut rank = 0;
        for cycle in components(&self.edges) {
            let is_recursive = cycle.len() > 1 || self.edges[cycle[0]].contains(&cycle[0]);
            let reached = cycle.iter().chain(cycle.iter().flat_map(|&node| &self.edges[node]));
            let reached = reached.map(|&node| self.nodes[node]);
            let pressure = reached.clone().map(|it| it.pressure).max().unwrap_or(0);
            let reaches_alloca = reached.clone().any(|it| it.reaches_alloca);
            let has_unbounded_stack =
                is_recursive || reaches_alloca || reached.clone().any(|it| it.has_unbounded_stack);
            for node in cycle {
                rank += 1;
                let node = &mut self.nodes[node];
                *node = Node {
                    rank,
                    pressure,
                    is_recursive,
                    reaches_alloca,
                    has_unbounded_stack,
                    ..*node
                };
            }
        }
        let below = |is_top: fn(&Node) -> bool| {
            flood(&self.edges, (0..self.nodes.len()).filter(|&it| is_top(&self.nodes[it])))
        };
        let (unbounded, alloca) =
            (below(|it| it.has_unbounded_stack), below(|it| it.reaches_alloca));
        for (at, node) in self.nodes.iter_mut().enumerate() {
            (node.shares_unbounded_stack, node.shares_stack_with_alloca) =
                (unbounded[at], alloca[at]);
        }
    }
}

/// For each node, whether it is or can be reached from one of `starts`.
pub(super) fn flood(edges: &[Vec<usize>], starts: impl Iterator<Item = usize>) -> Vec<bool> {
    let (mut is_reached, mut pending) = (vec![false; edges.len()], Vec::from_iter(starts));
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            pending.extend(&edges[node]);
        }
    }
    is_reached
}
