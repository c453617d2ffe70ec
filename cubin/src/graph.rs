//! Directed graphs, and the call graph of a program.

use rustc_hash::FxHashMap;

use crate::resolve::{Id, Resolution};

/// The successors of the nodes `0..len`.
pub(crate) struct Graph {
    starts: Vec<u32>,
    targets: Vec<u32>,
}

/// The strongly connected components of a graph. Edges lead only to the same or earlier ones.
pub(crate) struct Components {
    /// From each component to its nodes.
    pub(crate) members: Graph,
}

impl Graph {
    /// Each node's edges keep their order.
    pub(crate) fn new(len: usize, edges: &[(u32, u32)]) -> Self {
        let mut starts = vec![0; len + 1];
        for &(from, _) in edges {
            starts[from as usize] += 1;
        }
        for node in 1..=len {
            starts[node] += starts[node - 1];
        }
        let mut targets = vec![0; edges.len()];
        for &(from, to) in edges.iter().rev() {
            starts[from as usize] -= 1;
            targets[starts[from as usize] as usize] = to;
        }
        Self { starts, targets }
    }

    /// The calls between ids. After the ids comes a node for each prototype, which indirect calls
    /// lead to, and which leads to the functions whose address is taken and that are `kept`.
    pub(crate) fn of_calls(program: &Resolution<'_, '_>, kept: impl Fn(Id) -> bool) -> Self {
        let mut prototypes = FxHashMap::default();
        let mut node_of = |prototype| {
            let next = (program.len() + prototypes.len()) as u32;
            *prototypes.entry(prototype).or_insert(next)
        };
        let mut edges = Vec::new();
        for (index, object) in program.objects.iter().enumerate() {
            let caller = |symbol| program.caller_id(index, symbol).filter(|&id| kept(id));
            for &(from, to) in &object.calls.direct {
                edges.extend(caller(from).map(|from| (from, program.id(index, to))));
            }
            for &(from, prototype) in &object.calls.indirect {
                edges.extend(caller(from).map(|from| (from, node_of(prototype))));
            }
            for &(target, prototype) in &object.calls.targets {
                let target = program.id(index, target);
                edges.extend(kept(target).then(|| (node_of(prototype), target)));
            }
        }
        Self::new(program.len() + prototypes.len(), &edges)
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn successors(&self, node: u32) -> &[u32] {
        &self.targets[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    pub(crate) fn edges(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.len() as u32)
            .flat_map(|from| self.successors(from).iter().map(move |&to| (from, to)))
    }

    pub(crate) fn reversed(&self) -> Self {
        Self::new(self.len(), &self.edges().map(|(from, to)| (to, from)).collect::<Vec<_>>())
    }

    /// Marks what `roots` reach, passing no node that is marked already.
    pub(crate) fn mark(&self, roots: impl IntoIterator<Item = u32>, marks: &mut [bool]) {
        let mut pending = Vec::from_iter(roots);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut marks[node as usize], true) {
                pending.extend(self.successors(node));
            }
        }
    }

    /// Tarjan's algorithm, with a stack of its own, since chains of calls can be long.
    pub(crate) fn components(&self) -> Components {
        const NONE: u32 = u32::MAX;
        let mut index = vec![NONE; self.len()];
        // A node's position on `open`, and the lowest that it is known to reach.
        let mut low = vec![NONE; self.len()];
        let (mut open, mut path, mut count) = (Vec::new(), Vec::new(), 0);
        for root in 0..self.len() as u32 {
            let mut entering = (low[root as usize] == NONE).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    low[node as usize] = open.len() as u32;
                    path.push((node, open.len(), self.successors(node)));
                    open.push(node);
                }
                let Some((node, position, rest)) = path.last_mut() else { break };
                match rest.split_first() {
                    Some((&next, _)) if low[next as usize] == NONE => entering = Some(next),
                    Some((&next, later)) => {
                        if index[next as usize] == NONE {
                            low[*node as usize] = low[*node as usize].min(low[next as usize]);
                        }
                        *rest = later;
                    }
                    None => {
                        if low[*node as usize] as usize == *position {
                            open.drain(*position..).for_each(|it| index[it as usize] = count);
                            count += 1;
                        }
                        path.pop();
                    }
                }
            }
        }
        let members: Vec<_> = index.iter().copied().zip(0..).collect();
        Components { members: Self::new(count as usize, &members) }
    }
}

impl Components {
    /// For each node, the `own` values of all that it reaches, itself included, combined.
    pub(crate) fn gather<T: Copy + Default>(
        &self,
        graph: &Graph,
        own: impl Fn(u32) -> T,
        combine: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let mut totals = vec![T::default(); graph.len()];
        for members in self.in_order() {
            let later = members.iter().flat_map(|&node| graph.successors(node));
            let values = later.map(|&it| totals[it as usize]);
            let total =
                members.iter().map(|&it| own(it)).chain(values).fold(T::default(), &combine);
            members.iter().for_each(|&node| totals[node as usize] = total);
        }
        totals
    }

    /// For each node, the largest sum of `frame` along a path; `None` if it reaches a cycle.
    pub(crate) fn deepest(&self, graph: &Graph, frame: impl Fn(u32) -> u32) -> Vec<Option<u32>> {
        let mut depths: Vec<Option<u32>> = vec![None; graph.len()];
        // A node on a cycle has a successor that still has `None`.
        for &node in self.in_order().flatten() {
            let mut below = graph.successors(node).iter().map(|&it| depths[it as usize]);
            let deepest = below.try_fold(0, |most: u32, depth| Some(most.max(depth?)));
            depths[node as usize] = deepest.map(|it| it.saturating_add(frame(node)));
        }
        depths
    }

    /// The members of each component, callees first.
    pub(crate) fn in_order(&self) -> impl DoubleEndedIterator<Item = &[u32]> {
        (0..self.members.len() as u32).map(|component| self.members.successors(component))
    }
}
