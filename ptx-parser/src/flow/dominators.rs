//! Dominators and post-dominators.

use std::ops::Range;

use super::cfg::{Step, depth_first};
use super::{Block, Cfg, Lists};

/// Which blocks every path must go through: from the entry to a block, or from a block to the exit.
#[derive(Clone, Debug)]
pub struct Dominators {
    parents: Vec<Option<Block>>,
    children: Lists<Block>,
    /// The preorder numbers of each block's subtree. Empty for a block that is not in the tree.
    subtrees: Vec<Range<u32>>,
}

impl Dominators {
    /// The dominators. Unreachable blocks have none.
    pub fn new(cfg: &Cfg) -> Self {
        Self::build(cfg, Block::ENTRY, Cfg::successors, Cfg::predecessors)
    }

    /// The post-dominators. Blocks that cannot reach the exit have none, and paths into them do not count.
    pub fn post(cfg: &Cfg) -> Self {
        Self::build(cfg, cfg.exit(), Cfg::predecessors, Cfg::successors)
    }

    /// Whether `a` lies on every path to `b` (for post-dominators, from `b`). A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let inner = &self.subtrees[b.index()];
        !inner.is_empty() && self.subtrees[a.index()].contains(&inner.start)
    }

    /// The nearest other block that dominates this one.
    #[inline]
    pub fn immediate(&self, block: Block) -> Option<Block> {
        self.parents[block.index()]
    }

    /// The blocks whose immediate dominator this one is.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.children[block.index()]
    }

    fn build(cfg: &Cfg, root: Block, forward: Edges, backward: Edges) -> Self {
        let count = cfg.blocks().len();
        let parents = immediate_dominators(cfg, root, forward, backward);
        let links = cfg.blocks().filter_map(|block| Some((parents[block.index()]?.index(), block)));
        let children = Lists::grouped(count, &links.collect::<Vec<_>>());
        let (mut subtrees, mut number) = (vec![0..0; count], 0);
        depth_first(
            count,
            root,
            |block| &children[block.index()],
            |step| match step {
                Step::Enter { block, .. } => {
                    subtrees[block.index()].start = number;
                    number += 1;
                }
                Step::Leave(block) => subtrees[block.index()].end = number,
            },
        );
        Self { parents, children, subtrees }
    }
}

type Edges = fn(&Cfg, Block) -> &[Block];

const NONE: usize = usize::MAX;

/// Lengauer and Tarjan's algorithm with path compression. Its variables are preorder numbers.
fn immediate_dominators(
    cfg: &Cfg,
    root: Block,
    forward: Edges,
    backward: Edges,
) -> Vec<Option<Block>> {
    let count = cfg.blocks().len();
    let (mut numbers, mut blocks, mut parents) = (vec![NONE; count], Vec::new(), Vec::new());
    depth_first(
        count,
        root,
        |block| forward(cfg, block),
        |step| {
            if let Step::Enter { block, from } = step {
                numbers[block.index()] = blocks.len();
                blocks.push(block);
                parents.push(numbers[from.index()]);
            }
        },
    );

    let mut forest = Forest::new(blocks.len());
    let mut dominators = vec![0; blocks.len()];
    // The nodes that wait for their semidominator to be linked, as linked lists.
    let (mut first_waiting, mut next_waiting) =
        (vec![NONE; blocks.len()], vec![NONE; blocks.len()]);
    for node in (1..blocks.len()).rev() {
        for before in backward(cfg, blocks[node]).iter().map(|block| numbers[block.index()]) {
            if before != NONE {
                let lowest = forest.lowest_above(before);
                forest.semi[node] = forest.semi[node].min(forest.semi[lowest]);
            }
        }
        next_waiting[node] = std::mem::replace(&mut first_waiting[forest.semi[node]], node);
        let parent = parents[node];
        forest.ancestors[node] = parent;
        let mut waiting = std::mem::replace(&mut first_waiting[parent], NONE);
        while waiting != NONE {
            let lowest = forest.lowest_above(waiting);
            dominators[waiting] =
                if forest.semi[lowest] < forest.semi[waiting] { lowest } else { parent };
            waiting = next_waiting[waiting];
        }
    }

    let mut result = vec![None; count];
    for node in 1..blocks.len() {
        if dominators[node] != forest.semi[node] {
            dominators[node] = dominators[dominators[node]];
        }
        result[blocks[node].index()] = Some(blocks[dominators[node]]);
    }
    result
}

/// The part of the search tree that has been processed.
struct Forest {
    semi: Vec<usize>,
    ancestors: Vec<usize>,
    lowest: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    fn new(nodes: usize) -> Self {
        let own = || (0..nodes).collect();
        Self { semi: own(), ancestors: vec![NONE; nodes], lowest: own(), path: Vec::new() }
    }

    /// The node with the lowest semidominator between `node` and the root of its tree, the root excluded.
    fn lowest_above(&mut self, node: usize) -> usize {
        let mut at = node;
        while self.ancestors[at] != NONE && self.ancestors[self.ancestors[at]] != NONE {
            self.path.push(at);
            at = self.ancestors[at];
        }
        while let Some(at) = self.path.pop() {
            let above = self.ancestors[at];
            if self.semi[self.lowest[above]] < self.semi[self.lowest[at]] {
                self.lowest[at] = self.lowest[above];
            }
            self.ancestors[at] = self.ancestors[above];
        }
        self.lowest[node]
    }
}
