//! The basic blocks of a routine, and where each may lead.

use ptx_parser::isa::Operation;
use rustc_hash::FxHashMap;

use crate::optimise::ir::{Id, Node, Op, Routine, Term};

/// Blocks are numbered in the order of the code, and the routine starts in the first.
pub(super) struct Flow {
    /// The block of each position.
    pub(super) numbers: Vec<usize>,
    pub(super) successors: Vec<Vec<usize>>,
}

impl Flow {
    pub(super) fn new(routine: &Routine) -> Self {
        let is_used = routine.used();
        let (mut numbers, mut labels, mut tables) =
            (Vec::new(), FxHashMap::default(), FxHashMap::default());
        let (mut block, mut has_ended) = (0, false);
        for node in &routine.code {
            let is_target = matches!(node, Node::Label(id) if is_used[id.index()]);
            block += usize::from(is_target || has_ended);
            has_ended = node.op().is_some_and(Op::jumps);
            match node {
                Node::Label(id) => _ = labels.insert(*id, block),
                Node::BranchTargets(id, targets) => _ = tables.insert(*id, &targets[..]),
                _ => {}
            }
            numbers.push(block);
        }

        let mut successors = Vec::from_iter((1..=block).map(|next| vec![next]).chain([Vec::new()]));
        for (at, op) in routine.numbered_ops() {
            let own = &mut successors[numbers[at]];
            if op.leaves() {
                own.clear();
            }
            if op.facts.operation == Operation::Branch {
                let named = op.operands.last().map(std::slice::from_ref).unwrap_or_default();
                let table = |id: Id| tables.remove(&id);
                let targets = named.first().and_then(Term::local).and_then(table).unwrap_or(named);
                own.extend(targets.iter().filter_map(|it| labels.get(&it.local()?)));
            }
        }
        Self { numbers, successors }
    }

    /// The positions of a block's nodes.
    pub(super) fn span(&self, block: usize) -> std::ops::Range<usize> {
        self.numbers.partition_point(|&it| it < block)
            ..self.numbers.partition_point(|&it| it <= block)
    }

    /// For each block, those that lead to it: from before any loop that it heads, and from within one.
    pub(super) fn entries_and_latches(&self) -> [Vec<Vec<usize>>; 2] {
        let count = self.successors.len();
        let mut sources = [(); 2].map(|()| vec![Vec::new(); count]);
        let (mut is_seen, mut is_open) = (vec![false; count], vec![false; count]);
        let mut path = vec![(0, self.successors[0].iter())];
        (is_seen[0], is_open[0]) = (true, true);
        while let Some((block, rest)) = path.last_mut() {
            let Some(&next) = rest.next() else {
                is_open[*block] = false;
                path.pop();
                continue;
            };
            sources[usize::from(is_open[next])][next].push(*block);
            if !std::mem::replace(&mut is_seen[next], true) {
                is_open[next] = true;
                path.push((next, self.successors[next].iter()));
            }
        }
        sources
    }
}
