//! Finds the collective instructions that some threads run while others of their team carry on.

use super::{Collective, FunctionFacts, ModuleFacts, Operation, Team};
use crate::ast::{Call, OperandId, Symbol};
use crate::flow::{Block, Budget, has_opcode};
use crate::scope::{Binding, GlobalId};

/// An instruction at which a team of threads must meet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Meeting {
    /// That of the instruction itself, which for a call is in the callee.
    pub(crate) mnemonic: Symbol,
    pub(crate) kind: Collective,
    pub(crate) team: Team,
}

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

/// Through how many calls a meeting is seen.
const CALL_DEPTH: usize = 4;

pub(super) fn find(function: &FunctionFacts) -> Vec<Divergence> {
    let is_candidate = |&at: &usize| {
        function.instruction(at).is_some_and(|(_, opcode)| {
            opcode.collective.is_some()
                || opcode.operation == Operation::Call && function.outer.callees_have_collectives
        })
    };
    let meetings: Vec<_> = function
        .reachable()
        .filter(is_candidate)
        .filter_map(|at| Some((at, meeting(function, at, CALL_DEPTH)?)))
        .collect();
    if meetings.is_empty() {
        return Vec::new();
    }
    let mut finder = Finder::new(function, meetings);
    finder.check_guards();
    // Inner branches come later, and it is the innermost that a finding should name.
    for &block in function.cfg.reverse_postorder().iter().rev() {
        finder.check_branch(block);
    }
    finder.found.into_iter().flatten().filter(|it| !function.never_runs(it.statement)).collect()
}

/// The meeting that a statement is, or that a call is certain to lead to.
fn meeting(function: &FunctionFacts, statement: usize, depth: usize) -> Option<Meeting> {
    let (instruction, opcode) = function.instruction(statement)?;
    if opcode.operation == Operation::Call {
        let call = Call::of(instruction, &function.body.operands, function.names())?;
        let Binding::Global(callee) = function.bindings[call.callee] else { return None };
        return meeting_in(function.outer, callee, depth.checked_sub(1)?);
    }
    let kind = opcode.collective?;
    let team = match kind {
        Collective::Members => {
            let mask = function.content(instruction.operands.iter().last()?).absolute();
            (mask.wrap(32).constant() == Some(-1)).then_some(Team::Warp)?
        }
        Collective::Warp => Team::Warp,
        Collective::Warpgroup => Team::Warpgroup,
        Collective::Barrier => {
            // A reduction has a result and a predicate besides its barrier number and thread count.
            let reduces = !function.effects.writes(statement).is_empty();
            let counted = instruction.operands.len() > if reduces { 3 } else { 1 };
            if counted { Team::Warp } else { Team::Block }
        }
    };
    Some(Meeting { mnemonic: instruction.mnemonic, kind, team })
}

/// The largest meeting that every call of a function leads to.
fn meeting_in(module: &ModuleFacts, callee: GlobalId, depth: usize) -> Option<Meeting> {
    if let Some(&known) = module.callee_collectives.borrow().get(&callee) {
        return known;
    }
    let function =
        FunctionFacts::new(module, module.globals[callee].item(module.module).function()?)?;
    module.callee_collectives.borrow_mut().insert(callee, None);
    let meetings = function.reachable().filter_map(|at| Some((at, meeting(&function, at, depth)?)));
    let certain = meetings.filter(|&(at, _)| function.always_runs(at)).map(|(_, meeting)| meeting);
    let largest = certain.max_by_key(|meeting| meeting.team);
    module.callee_collectives.borrow_mut().insert(callee, largest);
    largest
}

struct Finder<'a> {
    function: &'a FunctionFacts<'a>,
    /// In written order, with their statements.
    meetings: Vec<(usize, Meeting)>,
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
        // Threads that leave for good are not waited for.
        sides.iter().filter(|side| self.busy[side.index()]).nth(1)?;
        let join = function.post_dominators().immediate(fork);
        let region = self.mark_region(fork, &sides, join)?;
        let side_of = |block: Block| self.reached[block.index()].and_then(|(_, side)| side);
        let one_sided: Vec<_> = region
            .iter()
            .filter_map(|&block| Some((side_of(block)?, self.meetings_in(block))))
            .flat_map(|(side, indices)| indices.map(move |index| (side, index)))
            .collect();
        self.budget.spend(one_sided.len())?;
        one_sided.first()?;

        let splits = function.variation(condition).splits()?;
        // Whether all warps leave a loop together depends on the size of the block.
        let leaves_loop = region.contains(&fork);
        if leaves_loop && splits != Team::Warp && function.shape.required.is_none() {
            return None;
        }
        let shared = region.iter().filter(|&&block| side_of(block).is_none());
        let rejoins = shared.chain(&join).any(|block| self.busy[block.index()]);
        for &(side, index) in &one_sided {
            let (statement, meeting) = self.meetings[index];
            if splits > meeting.team || self.found[index].is_some() {
                continue;
            }
            self.budget.spend(one_sided.len())?;
            let mut others =
                one_sided.iter().filter(|it| it.0 != side).map(|it| self.meetings[it.1].1);
            let stranded = rejoins || others.clone().any(|other| other.kind == meeting.kind);
            if stranded && !others.any(|other| answers(other, meeting, splits)) {
                self.found[index] = Some(Divergence { statement, meeting, condition, splits });
            }
        }
        Some(())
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

    fn meetings_in(&self, block: Block) -> std::ops::Range<usize> {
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

/// Whether a statement does more than compute, branch or end the thread.
fn has_effect(function: &FunctionFacts, statement: usize) -> bool {
    function.instruction(statement).is_some_and(|(_, opcode)| match opcode.operation {
        Operation::Branch | Operation::Exit => false,
        Operation::Return => !function.function.is_kernel(),
        _ => !function.effects.is_pure(statement),
    })
}
