//! Dominators and post-dominators.

use std::ops::Range;
use std::sync::OnceLock;

use super::cfg::{Step, depth_first};
use super::{Block, Cfg, Lists};

/// Which blocks every path must go through: from the entry to a block, or from a block to the exit.
#[derive(Clone, Debug)]
pub struct Dominators {
    parents: Vec<Option<Block>>,
    children: OnceLock<Lists<Block>>,
    /// The preorder numbers of each block's subtree. Empty for a block that is not in the tree.
    subtrees: Vec<Range<u32>>,
}

impl Dominators {
    /// The dominators. Unreachable blocks have none.
    pub fn new(cfg: &Cfg) -> Self {
        Self::build(cfg, Block::ENTRY, |it| cfg.successors(it), |it| cfg.predecessors(it))
    }

    /// The post-dominators. Blocks that cannot reach the exit have none, and paths into them do not count.
    pub fn post(cfg: &Cfg) -> Self {
        Self::build(cfg, cfg.exit(), |it| cfg.predecessors(it), |it| cfg.successors(it))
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
        let children = self.children.get_or_init(|| {
            let parents = self.parents.iter().enumerate();
            let links =
                parents.filter_map(|(at, parent)| Some(((*parent)?.index(), Block::new(at))));
            Lists::grouped(self.parents.len(), &links.collect::<Vec<_>>())
        });
        &children[block.index()]
    }

    fn build<'a>(
        cfg: &Cfg,
        root: Block,
        forward: impl Fn(Block) -> &'a [Block],
        backward: impl Fn(Block) -> &'a [Block],
    ) -> Self {
        let count = cfg.blocks().len();
        let links = immediate_dominators(count, root, forward, backward);
        let (mut parents, mut sizes) = (vec![None; count], vec![1; count]);
        for &(parent, block) in links.iter().rev() {
            parents[block.index()] = Some(Block::new(parent));
            sizes[parent] += sizes[block.index()];
        }
        // Each subtree's range grows as its children are given their parts of it.
        let mut subtrees = vec![0..0; count];
        subtrees[root.index()] = 0..1;
        for &(parent, block) in &links {
            let start = subtrees[parent].end;
            subtrees[parent].end += sizes[block.index()];
            subtrees[block.index()] = start..start + 1;
        }
        Self { parents, children: OnceLock::new(), subtrees }
    }
}

const NONE: usize = usize::MAX;

/// Lengauer and Tarjan's algorithm with path compression. Its variables are preorder numbers.
///
/// It gives each block but the root after the index of its immediate dominator, and a dominator's own pair first.
fn immediate_dominators<'a>(
    count: usize,
    root: Block,
    forward: impl Fn(Block) -> &'a [Block],
    backward: impl Fn(Block) -> &'a [Block],
) -> Vec<(usize, Block)> {
    let mut numbers = vec![NONE; count];
    let (mut blocks, mut parents) = (Vec::with_capacity(count), Vec::with_capacity(count));
    depth_first(count, root, forward, |step| {
        if let Step::Enter { block, from } = step {
            numbers[block.index()] = blocks.len();
            blocks.push(block);
            parents.push(numbers[from.index()]);
        }
    });

    let mut forest = Forest::new(blocks.len());
    let mut dominators = vec![0; blocks.len()];
    // The nodes that wait for their semidominator to be linked, as linked lists.
    let (mut first_waiting, mut next_waiting) =
        (vec![NONE; blocks.len()], vec![NONE; blocks.len()]);
    for node in (1..blocks.len()).rev() {
        for before in backward(blocks[node]).iter().map(|block| numbers[block.index()]) {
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

    for node in 1..blocks.len() {
        if dominators[node] != forest.semi[node] {
            dominators[node] = dominators[dominators[node]];
        }
    }
    (1..blocks.len()).map(|node| (blocks[dominators[node]].index(), blocks[node])).collect()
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
    #[inline]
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
