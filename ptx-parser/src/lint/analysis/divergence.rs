//! Finds the collective instructions that some threads run while others of their scope carry on.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::convergent::{self, ConvergentOp};
use super::{BLOCK_THREADS, Collective, FunctionFacts, Operation, Relation, ThreadScope};
use crate::ast::OperandId;
use crate::flow::{Block, Budget, has_opcode};

/// A convergent operation that only part of its scope reaches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Divergence {
    /// The instruction, or the call that leads to it.
    pub(crate) statement: usize,
    pub(crate) op: ConvergentOp,
    /// The guard or index that separates the threads.
    pub(crate) condition: OperandId,
    /// The smallest scope that it splits.
    pub(crate) splits: ThreadScope,
}

pub(super) fn find(function: &FunctionFacts) -> Vec<Divergence> {
    let operations = convergent::find(function);
    if operations.is_empty() {
        return Vec::new();
    }
    let mut finder = Finder::new(function, operations);
    finder.check_guards();
    // Inner branches come later, and it is the innermost that a finding should name.
    let mut region = Vec::new();
    for &block in function.cfg.reverse_postorder().iter().rev() {
        finder.check_branch(block, &mut region);
    }
    let own = finder.found.into_iter().zip(finder.operations).filter_map(|(found, (at, _))| {
        found.filter(|it| {
            it.statement == at && !function.never_runs(at) && !is_refuted(function, it)
        })
    });
    own.collect()
}

/// Whether a closer look, which is too costly for every branch, clears a finding.
fn is_refuted(function: &FunctionFacts, found: &Divergence) -> bool {
    let is_uniform = |numbers: Vec<i64>| {
        let mut scopes = numbers.chunks(found.op.scope.threads() as usize);
        scopes.all(|scope| scope.iter().all(|&it| it == scope[0]))
    };
    // Code that asks which lanes are there takes the full mask only if all are.
    let first = Some(function.cfg.block_of(found.statement));
    let above = std::iter::successors(first, |&block| function.dominators().immediate(block));
    let mut before = above.take(DOMINATORS).flat_map(|block| function.cfg.statements(block));
    let asks = |at| has_opcode(function.mnemonic(at), "activemask");
    function.by_thread(found.condition).is_some_and(is_uniform)
        || found.op.kind == Collective::Members && before.any(asks)
}

/// How many dominators are searched for `activemask`.
const DOMINATORS: usize = 64;

/// The equal operations on one side of a branch, as ascending indices into [`Finder::operations`].
struct Alike {
    side: usize,
    op: ConvergentOp,
    indices: Vec<usize>,
}

struct Finder<'a> {
    function: &'a FunctionFacts<'a>,
    /// In written order, with their statements.
    operations: Vec<(usize, ConvergentOp)>,
    /// For each block and for the end, the index of the first operation from there on.
    first_operations: Vec<usize>,
    has_matrices: bool,
    /// What has been found for each of `operations`.
    found: Vec<Option<Divergence>>,
    /// For each block, whether a thread that gets there may still do something before it ends.
    busy: Vec<bool>,
    /// For each block, the last branch whose region it is in, and the only side that reaches it, if one.
    reached: Vec<Option<(Block, Option<usize>)>>,
    /// The blocks that are yet to be marked so, with their sides.
    pending: Vec<(Block, Option<usize>)>,
    budget: Budget,
}

impl<'a> Finder<'a> {
    fn new(function: &'a FunctionFacts<'a>, operations: Vec<(usize, ConvergentOp)>) -> Self {
        let cfg = &function.cfg;
        let mut busy = vec![false; cfg.blocks().len()];
        let acts = |&block: &Block| cfg.statements(block).any(|at| has_effect(function, at));
        let mut pending: Vec<_> = cfg.blocks().filter(acts).collect();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut busy[block.index()], true) {
                pending.extend(cfg.predecessors(block));
            }
        }
        let mut first_operations = vec![0; busy.len() + 1];
        operations.iter().for_each(|&(at, _)| first_operations[cfg.block_of(at).index() + 1] += 1);
        (0..busy.len()).for_each(|at| first_operations[at + 1] += first_operations[at]);
        Self {
            function,
            first_operations,
            pending: Vec::new(),
            found: vec![None; operations.len()],
            has_matrices: operations.iter().any(|&(_, it)| needs_exited_threads(function, it)),
            operations,
            reached: vec![None; busy.len()],
            busy,
            budget: Budget::new(function.statement_count()),
        }
    }

    fn check_guards(&mut self) {
        let (function, cfg) = (self.function, &self.function.cfg);
        for (index, &(statement, op)) in self.operations.iter().enumerate() {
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
                [index.wrapping_sub(1), index + 1].map(|index| self.operations.get(index));
            let answered = |splits| {
                let others = neighbours
                    .iter()
                    .flatten()
                    .filter(|it| function.effects.guard(it.0) == complement);
                others.into_iter().any(|&&(_, other)| answers(other, op, splits))
            };
            let splits = function.variation(condition).splits();
            if let Some(splits) = splits.filter(|&it| carry_on && it <= op.scope && !answered(it)) {
                self.found[index] = Some(Divergence { statement, op, condition, splits });
            }
        }
    }

    fn check_branch(&mut self, fork: Block, region: &mut Vec<Block>) -> Option<()> {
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
        self.mark_region(fork, sides, join, region)?;
        if region.iter().all(|&block| self.operations_in(block).is_empty()) {
            return None;
        }
        let one_sided = self.one_sided_operations(region)?;
        let splits = one_sided.first().and_then(|_| function.variation(condition).splits())?;
        // Whether all warps leave a loop together depends on the size of the block.
        if region.contains(&fork)
            && splits != ThreadScope::Warp
            && function.shape.required.is_none()
        {
            return None;
        }
        let shared = region.iter().filter(|&&block| self.side_of(block).is_none());
        let rejoins = shared.chain(&join).any(|block| self.busy[block.index()]);
        let traps = |&block: &Block| {
            function.cfg.statements(block).last().is_some_and(|at| function.mnemonic(at) == "trap")
        };
        let some_exit = is_certain && !sides.iter().chain([&fork]).any(traps);
        for group in one_sided.iter().filter(|group| splits <= group.op.scope) {
            self.budget.spend(one_sided.len())?;
            let op = group.op;
            let mut others = one_sided.iter().filter(|it| it.side != group.side).map(|it| it.op);
            let stranded = rejoins
                || some_exit && needs_exited_threads(function, op)
                || others.clone().any(|other| other.kind == op.kind);
            if stranded && !others.any(|other| answers(other, op, splits)) {
                let statement = self.operations[group.indices[0]].0;
                if may_keep_out_split_warp(function, condition, statement) {
                    continue;
                }
                for &index in &group.indices {
                    self.found[index].get_or_insert(Divergence {
                        statement,
                        op,
                        condition,
                        splits,
                    });
                }
            }
        }
        Some(())
    }

    /// The operations that only one side of the branch at hand reaches. Of equal ones, the first is reported.
    fn one_sided_operations(&self, region: &[Block]) -> Option<Vec<Alike>> {
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for &block in region {
            let Some(side) = self.side_of(block) else { continue };
            for index in self.operations_in(block) {
                self.budget.spend(1)?;
                groups.entry((side, self.operations[index].1)).or_default().push(index);
            }
        }
        let groups = groups.into_iter().map(|((side, op), mut indices)| {
            indices.sort_unstable();
            Alike { side, op, indices }
        });
        Some(groups.collect())
    }

    fn side_of(&self, block: Block) -> Option<usize> {
        self.reached[block.index()]?.1
    }

    /// The blocks that a branch chooses between.
    fn sides(&self, fork: Block) -> &'a [Block] {
        let (function, cfg) = (self.function, &self.function.cfg);
        let indexed =
            cfg.statements(fork).last().is_some_and(|at| has_opcode(function.mnemonic(at), "brx"));
        let from = cfg.successors(fork).first().copied().filter(|_| indexed).unwrap_or(fork);
        let sides = cfg.successors(from);
        self.budget.spend(sides.len()).map_or(&[], |()| sides)
    }

    /// Marks and lists the blocks that run between a branch and `join`, where all its sides meet again.
    fn mark_region(
        &mut self,
        fork: Block,
        sides: &[Block],
        join: Option<Block>,
        region: &mut Vec<Block>,
    ) -> Option<()> {
        region.clear();
        self.pending.clear();
        self.pending.extend(sides.iter().enumerate().map(|(side, &it)| (it, Some(side))));
        while let Some((block, side)) = self.pending.pop() {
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
                self.pending
                    .extend(self.function.cfg.successors(block).iter().map(|&next| (next, side)));
            }
        }
        Some(())
    }

    fn operations_in(&self, block: Block) -> Range<usize> {
        self.first_operations[block.index()]..self.first_operations[block.index() + 1]
    }
}

/// Whether the threads that run `other` instead of `op` still take part in it.
fn answers(other: ConvergentOp, op: ConvergentOp, splits: ThreadScope) -> bool {
    match op.kind {
        Collective::Members => other.mnemonic == op.mnemonic,
        Collective::Barrier => other.kind == Collective::Barrier && splits != ThreadScope::Warp,
        Collective::Warp | Collective::Warpgroup => false,
    }
}

/// Whether a convergent operation is undefined if a thread of its scope has exited, as every thread holds part of a matrix.
fn needs_exited_threads(function: &FunctionFacts, op: ConvergentOp) -> bool {
    let mnemonic = function.names().text(op.mnemonic);
    ["mma", "wmma", "wgmma", "ldmatrix", "stmatrix", "movmatrix"]
        .iter()
        .any(|it| has_opcode(mnemonic, it))
}

/// Whether a predicate compares a constant with a number no larger than a thread's index.
///
/// Whether such a test splits a warp does not depend on the kernel's arguments.
fn tests_thread_index(function: &FunctionFacts, predicate: OperandId) -> bool {
    function.comparison_behind(predicate).is_some_and(|(_, operands)| {
        let [index, bound] = operands.map(|it| function.content(it).absolute());
        index.high.abs_diff(index.low) < BLOCK_THREADS && bound.constant().is_some()
    })
}

/// Whether a branch singles out one thread, and a later test of the index may turn away the rest of its warp.
fn may_keep_out_split_warp(
    function: &FunctionFacts,
    condition: OperandId,
    statement: usize,
) -> bool {
    let mut later = function.outcomes_before(statement).take_while(|it| it.predicate != condition);
    function.comparison_behind(condition).is_some_and(|(relation, _)| relation == Relation::Equal)
        && later.any(|it| function.variation(it.predicate).is_from_index)
}

/// Whether a statement does more than compute, branch or end the thread.
fn has_effect(function: &FunctionFacts, statement: usize) -> bool {
    function.instruction(statement).is_some_and(|(_, opcode)| match opcode.operation {
        Operation::Branch | Operation::Exit => false,
        Operation::Return => !function.function.is_kernel(),
        _ => !function.effects.is_pure(statement),
    })
}
