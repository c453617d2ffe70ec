//! The shape of a function's control flow: its loops, where branches rejoin, and what lies on each side.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::action::{Action, Synchronisation};
use super::program::Program;
use crate::flow::{Block, Cfg, Dominators};
use crate::lint::analysis::FunctionFacts;

/// How many loops around a block, and how many blocks on one side of a branch, are looked at.
const NESTING: usize = 32;
const REGION: usize = 128;

pub(super) struct Structure {
    pub(super) cfg: Rc<Cfg>,
    post_dominators: Rc<Dominators>,
    /// For each block, the number of the innermost loop that it is in.
    innermost: Vec<Option<u32>>,
    /// Each loop's header, and the loop around it.
    loops: Vec<(Block, Option<u32>)>,
    /// What is in each block, and on each side of a branch.
    blocks: OnceCell<Vec<Contents>>,
    sides: RefCell<FxHashMap<(Block, Block), Contents>>,
    /// For each block, the last side that it was found on.
    marks: RefCell<Vec<Option<(Block, Block)>>>,
}

/// The kinds of synchronisation in a region.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Contents(u8);

impl Contents {
    pub(super) const WARP_BARRIER: Self = Self(1);
    pub(super) const BARRIER: Self = Self(2);
    pub(super) const COPY_GROUP: Self = Self(4);
    pub(super) const MBARRIER: Self = Self(8);
    pub(super) const CALL: Self = Self(16);

    fn of(action: Action) -> Self {
        use Synchronisation::*;
        match action {
            Action::Synchronise(Warp) => Self::WARP_BARRIER,
            Action::Synchronise(Barrier { .. } | Cluster { .. }) => Self::BARRIER,
            Action::Synchronise(Commit { .. } | WaitForCopies { .. }) => Self::COPY_GROUP,
            Action::Synchronise(_) => Self::MBARRIER,
            Action::Call => Self::CALL,
            _ => Self::default(),
        }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(super) fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }
}

impl Structure {
    pub(super) fn new(function: &FunctionFacts) -> Self {
        let cfg = &function.cfg;
        let mut innermost = vec![None; cfg.blocks().len()];
        let mut loops: Vec<(Block, Option<u32>)> = Vec::new();
        let before =
            |block| cfg.predecessors(block).iter().copied().filter(|&it| cfg.is_reachable(it));
        // Inner loops come first. An outer one steps over them from their headers.
        for &header in cfg.reverse_postorder().iter().rev() {
            let mut pending: Vec<_> =
                before(header).filter(|&it| cfg.is_back_edge(it, header)).collect();
            if pending.is_empty() {
                continue;
            }
            let number = Some(loops.len() as u32);
            loops.push((header, None));
            innermost[header.index()] = number;
            while let Some(block) = pending.pop() {
                let around =
                    std::iter::successors(innermost[block.index()], |&it| loops[it as usize].1);
                match around.take(NESTING).last() {
                    _ if !cfg.is_back_edge(block, header) => {}
                    None => {
                        innermost[block.index()] = number;
                        pending.extend(before(block));
                    }
                    Some(inner) if Some(inner) != number && loops[inner as usize].1.is_none() => {
                        loops[inner as usize].1 = number;
                        pending.extend(before(loops[inner as usize].0));
                    }
                    Some(_) => {}
                }
            }
        }
        Self {
            cfg: cfg.clone(),
            post_dominators: function.post_dominators().clone(),
            innermost,
            loops,
            blocks: OnceCell::new(),
            sides: RefCell::default(),
            marks: RefCell::default(),
        }
    }

    pub(super) fn loop_count(&self) -> usize {
        self.loops.len()
    }

    /// The loop that a block is the header of.
    #[inline]
    pub(super) fn loop_at(&self, block: Block) -> Option<u32> {
        self.innermost[block.index()].filter(|&it| self.loops[it as usize].0 == block)
    }

    /// The innermost loop around `from`, if going to `to` leaves it.
    pub(super) fn loop_left(&self, from: Block, to: Block) -> Option<u32> {
        let around =
            std::iter::successors(self.innermost[to.index()], |&it| self.loops[it as usize].1);
        self.innermost[from.index()].filter(|&own| around.take(NESTING).all(|it| it != own))
    }

    /// The loop whose next trip an edge starts.
    pub(super) fn loop_closed(&self, from: Block, to: Block) -> Option<u32> {
        self.loop_at(to).filter(|_| self.cfg.is_back_edge(from, to))
    }

    /// Whether a loop is inside another.
    pub(super) fn is_inner(&self, number: u32) -> bool {
        self.loops[number as usize].1.is_some()
    }

    /// The block where the sides of a branch come together again.
    pub(super) fn join(&self, fork: Block) -> Block {
        self.post_dominators.immediate(fork).unwrap_or(self.cfg.exit())
    }
}

impl Program {
    /// Whether a block is another, or does nothing but go there.
    pub(super) fn leads_straight_to(&self, block: Block, to: Block) -> bool {
        block == to
            || self.structure.cfg.successors(block) == [to]
                && self.steps[self.steps_of(block)]
                    .iter()
                    .all(|it| matches!(it.action, Action::Branch))
    }

    /// What lies between one side of a branch and its join.
    pub(super) fn side_contents(&self, fork: Block, side: Block) -> Contents {
        let Structure { cfg, blocks, sides, .. } = &self.structure;
        let join = self.structure.join(fork);
        if side == join {
            return Contents::default();
        }
        let of_block = |block| {
            let steps = self.steps[self.steps_of(block)].iter();
            steps.fold(Contents::default(), |all, step| all.and(Contents::of(step.action)))
        };
        let blocks = blocks.get_or_init(|| cfg.blocks().map(of_block).collect());
        if cfg.successors(side) == [join] {
            return blocks[side.index()];
        }
        *sides.borrow_mut().entry((fork, side)).or_insert_with(|| {
            let (mut region, mut contents) = (vec![side], Contents::default());
            let (marks, mark) = (&mut *self.structure.marks.borrow_mut(), Some((fork, side)));
            marks.resize(blocks.len(), None);
            (marks[side.index()], marks[join.index()]) = (mark, mark);
            for position in 0..REGION {
                let Some(&block) = region.get(position) else { return contents };
                contents = contents.and(blocks[block.index()]);
                let next = cfg.successors(block).iter().take(REGION).filter(|_| block != fork);
                region.extend(
                    next.filter(|next| std::mem::replace(&mut marks[next.index()], mark) != mark),
                );
            }
            contents.and(Contents::CALL)
        })
    }
}
