//! Finds the collective instructions that some threads run while others of their team carry on.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::meeting::{self, Meeting};
use super::{BLOCK_THREADS, Collective, FunctionFacts, Number, Operation, Team};
use crate::ast::OperandId;
use crate::flow::{Block, Budget, Origin, has_opcode};

/// A meeting that only part of its team reaches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Divergence {
    /// The instruction, or the call that leads to it.
    pub(crate) statement: usize,
    pub(crate) meeting: Meeting,
    /// The guard or index that separates the threads.
    pub(crate) condition: OperandId,
    /// The smallest team that it splits.
    pub(crate) splits: Team,
}

pub(super) fn find(function: &FunctionFacts) -> Vec<Divergence> {
    let meetings = meeting::find(function);
    if meetings.is_empty() {
        return Vec::new();
    }
    let mut finder = Finder::new(function, meetings);
    finder.check_guards();
    // Inner branches come later, and it is the innermost that a finding should name.
    for &block in function.cfg.reverse_postorder().iter().rev() {
        finder.check_branch(block);
    }
    let own = finder.found.into_iter().zip(finder.meetings).filter_map(|(found, (at, _))| {
        found.filter(|it| it.statement == at && !function.never_runs(at))
    });
    own.collect()
}

/// The equal meetings on one side of a branch, as ascending indices into [`Finder::meetings`].
struct Alike {
    side: usize,
    meeting: Meeting,
    indices: Vec<usize>,
}

struct Finder<'a> {
    function: &'a FunctionFacts<'a>,
    /// In written order, with their statements.
    meetings: Vec<(usize, Meeting)>,
    has_matrices: bool,
    /// What has been found for each of `meetings`.
    found: Vec<Option<Divergence>>,
    /// For each block, whether a thread that gets there may still do something before it ends.
    busy: Vec<bool>,
    /// For each block, the last branch whose region it is in, and the only side that reaches it, if one.
    reached: Vec<Option<(Block, Option<usize>)>>,
    budget: Budget,
}

impl<'a> Finder<'a> {
    fn new(function: &'a FunctionFacts<'a>, meetings: Vec<(usize, Meeting)>) -> Self {
        let cfg = &function.cfg;
        let mut busy = vec![false; cfg.blocks().len()];
        let acts = |&block: &Block| cfg.statements(block).any(|at| has_effect(function, at));
        let mut pending: Vec<_> = cfg.blocks().filter(acts).collect();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut busy[block.index()], true) {
                pending.extend(cfg.predecessors(block));
            }
        }
        Self {
            function,
            found: vec![None; meetings.len()],
            has_matrices: meetings.iter().any(|&(_, it)| needs_exited_threads(function, it)),
            meetings,
            reached: vec![None; busy.len()],
            busy,
            budget: Budget::new(function.statement_count()),
        }
    }

    fn check_guards(&mut self) {
        let (function, cfg) = (self.function, &self.function.cfg);
        for (index, &(statement, meeting)) in self.meetings.iter().enumerate() {
            let Some(condition) = function.instruction(statement).and_then(|(it, _)| it.guard)
            else {
                continue;
            };
            let block = cfg.block_of(statement);
            let carry_on = (statement + 1..cfg.statements(block).end)
                .any(|at| has_effect(function, at))
                || cfg.successors(block).iter().any(|next| self.busy[next.index()]);
            let complement = function.effects.guard(statement).map(|guard| guard.opposite());
            let neighbours =
                [index.wrapping_sub(1), index + 1].map(|index| self.meetings.get(index));
            let answered = |splits| {
                let others = neighbours
                    .iter()
                    .flatten()
                    .filter(|it| function.effects.guard(it.0) == complement);
                others.into_iter().any(|&&(_, other)| answers(other, meeting, splits))
            };
            let splits = function.variation(condition).splits();
            if let Some(splits) =
                splits.filter(|&it| carry_on && it <= meeting.team && !answered(it))
            {
                self.found[index] = Some(Divergence { statement, meeting, condition, splits });
            }
        }
    }

    fn check_branch(&mut self, fork: Block) -> Option<()> {
        let function = self.function;
        let condition = function.branch_operand(fork)?;
        let sides = self.sides(fork);
        // Only matrix instructions miss the threads that leave for good.
        let is_certain = self.has_matrices && tests_thread_index(function, condition);
        let busy_sides = sides.iter().filter(|side| self.busy[side.index()]).count();
        if busy_sides < 2 && !is_certain {
            return None;
        }
        let join = function.post_dominators().immediate(fork);
        let region = self.mark_region(fork, &sides, join)?;
        let one_sided = self.one_sided_meetings(&region)?;
        let splits = one_sided.first().and_then(|_| function.variation(condition).splits())?;
        // Whether all warps leave a loop together depends on the size of the block.
        if region.contains(&fork) && splits != Team::Warp && function.shape.required.is_none() {
            return None;
        }
        let shared = region.iter().filter(|&&block| self.side_of(block).is_none());
        let rejoins = shared.chain(&join).any(|block| self.busy[block.index()]);
        let traps = |&block: &Block| {
            function.cfg.statements(block).last().is_some_and(|at| function.mnemonic(at) == "trap")
        };
        let some_exit = is_certain && !sides.iter().chain([&fork]).any(traps);
        for group in one_sided.iter().filter(|group| splits <= group.meeting.team) {
            self.budget.spend(one_sided.len())?;
            let meeting = group.meeting;
            let mut others =
                one_sided.iter().filter(|it| it.side != group.side).map(|it| it.meeting);
            let stranded = rejoins
                || some_exit && needs_exited_threads(function, meeting)
                || others.clone().any(|other| other.kind == meeting.kind);
            if stranded && !others.any(|other| answers(other, meeting, splits)) {
                let statement = self.meetings[group.indices[0]].0;
                for &index in &group.indices {
                    self.found[index].get_or_insert(Divergence {
                        statement,
                        meeting,
                        condition,
                        splits,
                    });
                }
            }
        }
        Some(())
    }

    /// The meetings that only one side of the branch at hand reaches. Of equal ones, the first is reported.
    fn one_sided_meetings(&self, region: &[Block]) -> Option<Vec<Alike>> {
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for &block in region {
            let Some(side) = self.side_of(block) else { continue };
            for index in self.meetings_in(block) {
                self.budget.spend(1)?;
                groups.entry((side, self.meetings[index].1)).or_default().push(index);
            }
        }
        let groups = groups.into_iter().map(|((side, meeting), mut indices)| {
            indices.sort_unstable();
            Alike { side, meeting, indices }
        });
        Some(groups.collect())
    }

    fn side_of(&self, block: Block) -> Option<usize> {
        self.reached[block.index()]?.1
    }

    /// The blocks that a branch chooses between.
    fn sides(&self, fork: Block) -> Vec<Block> {
        let (function, cfg) = (self.function, &self.function.cfg);
        let indexed =
            cfg.statements(fork).last().is_some_and(|at| has_opcode(function.mnemonic(at), "brx"));
        let from = cfg.successors(fork).first().copied().filter(|_| indexed).unwrap_or(fork);
        let sides = cfg.successors(from);
        self.budget.spend(sides.len()).map_or(Vec::new(), |()| sides.to_vec())
    }

    /// Marks and lists the blocks that run between a branch and `join`, where all its sides meet again.
    fn mark_region(
        &mut self,
        fork: Block,
        sides: &[Block],
        join: Option<Block>,
    ) -> Option<Vec<Block>> {
        let mut pending: Vec<_> =
            sides.iter().enumerate().map(|(side, &it)| (it, Some(side))).collect();
        let mut region = Vec::new();
        while let Some((block, side)) = pending.pop() {
            self.budget.spend(1)?;
            let side = match self.reached[block.index()].filter(|&(of, _)| of == fork) {
                _ if Some(block) == join => continue,
                Some((_, earlier)) if earlier == side || earlier.is_none() => continue,
                Some(_) => None,
                None => {
                    region.push(block);
                    side
                }
            };
            self.reached[block.index()] = Some((fork, side));
            if block != fork {
                pending
                    .extend(self.function.cfg.successors(block).iter().map(|&next| (next, side)));
            }
        }
        Some(region)
    }

    fn meetings_in(&self, block: Block) -> Range<usize> {
        let statements = self.function.cfg.statements(block);
        let index = |statement| self.meetings.partition_point(|&(at, _)| at < statement);
        index(statements.start)..index(statements.end)
    }
}

/// Whether the threads that run `other` instead of `meeting` still take part in it.
fn answers(other: Meeting, meeting: Meeting, splits: Team) -> bool {
    match meeting.kind {
        Collective::Members => other.mnemonic == meeting.mnemonic,
        Collective::Barrier => other.kind == Collective::Barrier && splits != Team::Warp,
        Collective::Warp | Collective::Warpgroup => false,
    }
}

/// Whether a meeting is undefined if a thread of its team has exited, as every thread holds part of a matrix.
fn needs_exited_threads(function: &FunctionFacts, meeting: Meeting) -> bool {
    let mnemonic = function.names().text(meeting.mnemonic);
    ["mma", "wmma", "wgmma", "ldmatrix", "stmatrix", "movmatrix"]
        .iter()
        .any(|it| has_opcode(mnemonic, it))
}

/// Whether a predicate compares a constant with a number no larger than a thread's index.
///
/// Whether such a test splits a warp does not depend on the kernel's arguments.
fn tests_thread_index(function: &FunctionFacts, predicate: OperandId) -> bool {
    let Some(Origin::Write { statement, kept: None }) =
        function.ssa().map(|it| it.origin(it.read_by(predicate)))
    else {
        return false;
    };
    function.instruction(statement).is_some_and(|(instruction, opcode)| {
        let number =
            |position| instruction.operands.get(position).map(|it| function.content(it).absolute());
        matches!(opcode.operation, Operation::Compare(_))
            && number(1).is_some_and(|index| index.high.abs_diff(index.low) < BLOCK_THREADS)
            && number(2).and_then(Number::constant).is_some()
    })
}

/// Whether a statement does more than compute, branch or end the thread.
fn has_effect(function: &FunctionFacts, statement: usize) -> bool {
    function.instruction(statement).is_some_and(|(_, opcode)| match opcode.operation {
        Operation::Branch | Operation::Exit => false,
        Operation::Return => !function.function.is_kernel(),
        _ => !function.effects.is_pure(statement),
    })
}
