//! Which write each read sees: static single assignment, as tables beside the unchanged body.

use super::cfg::{Step, depth_first};
use super::{Block, Budget, Cfg, Dominators, Effects, Lists};
use crate::ast::{Body, OperandId};
use crate::scope::{Bindings, Declaration, LocalId};

/// What a register holds between two writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value(u32);

impl Value {
    /// What a register holds before its first write.
    pub(crate) const UNDEFINED: Self = Self(0);
    /// What a `.reg` parameter holds at first. Also what unreachable code reads.
    const INCOMING: Self = Self(1);
    const FIRST_WRITE: usize = 2;

    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// A dense index below [`Ssa::len`].
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a [`Value`] comes from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin<'a> {
    Undefined,
    Incoming,
    /// A statement writes it. If the write is guarded or partial, `kept` may survive.
    Write {
        statement: usize,
        kept: Option<Value>,
    },
    /// Paths meet at the start of a block. There is an input for each of its predecessors.
    Merge {
        block: Block,
        inputs: &'a [Value],
    },
}

/// The values of one function's registers.
#[derive(Debug)]
pub(crate) struct Ssa {
    /// What each operand reads.
    reads: Vec<Value>,
    /// The statement of each write, and the value that may survive it.
    writes: Vec<(u32, Option<Value>)>,
    /// For each block, the registers that merge there.
    merges: Lists<LocalId>,
    /// The block of each merge, and where its inputs start.
    merge_places: Vec<(Block, u32)>,
    inputs: Vec<Value>,
}

impl Ssa {
    /// `None` if the function needs more merges than the budget allows.
    pub(crate) fn new(
        body: &Body,
        bindings: &Bindings,
        cfg: &Cfg,
        dominators: &Dominators,
        effects: &Effects,
    ) -> Option<Self> {
        let merges = place_merges(bindings, cfg, dominators, effects)?;
        let (mut merge_places, mut inputs) = (Vec::with_capacity(merges.items().len() + 1), 0);
        for block in cfg.blocks() {
            for _ in &merges[block.index()] {
                merge_places.push((block, inputs as u32));
                inputs += cfg.predecessors(block).len();
            }
        }
        merge_places.push((cfg.exit(), inputs as u32));
        let mut this = Self {
            reads: vec![Value::INCOMING; body.operands.len()],
            writes: vec![(0, None); effects.write_count()],
            merges,
            merge_places,
            inputs: vec![Value::INCOMING; inputs],
        };
        this.rename(bindings, cfg, dominators, effects);
        Some(this)
    }

    /// The number of values.
    pub(crate) fn len(&self) -> usize {
        self.first_merge() + self.merges.items().len()
    }

    /// What an operand reads, given that it is one of [`Effects::reads`].
    #[inline]
    pub(crate) fn read_by(&self, operand: OperandId) -> Value {
        self.reads[operand.index()]
    }

    /// The values of [`Effects::writes`].
    #[inline]
    pub(crate) fn written_by(
        effects: &Effects,
        statement: usize,
    ) -> impl ExactSizeIterator<Item = Value> + use<> {
        effects.write_numbers(statement).map(|number| Value::new(Value::FIRST_WRITE + number))
    }

    /// The values that merge at the start of a block.
    #[inline]
    pub(crate) fn merges(&self, block: Block) -> impl ExactSizeIterator<Item = Value> + use<> {
        let first = self.first_merge();
        self.merges.range(block.index()).map(move |number| Value::new(first + number))
    }

    /// Which of the values that a statement writes this one is.
    #[inline]
    pub(crate) fn position(effects: &Effects, statement: usize, value: Value) -> usize {
        value.index() - Value::FIRST_WRITE - effects.first_write_number(statement)
    }

    /// Whether an operand that is read sees an undefined value or a merge. Unreachable code does not.
    #[inline]
    pub(crate) fn may_be_undefined(&self, operand: OperandId) -> bool {
        self.read_by(operand) == Value::UNDEFINED || self.is_merge(self.read_by(operand))
    }

    #[inline]
    pub(crate) fn is_write(&self, value: Value) -> bool {
        (Value::FIRST_WRITE..self.first_merge()).contains(&value.index())
    }

    #[inline]
    pub(crate) fn is_merge(&self, value: Value) -> bool {
        value.index() >= self.first_merge()
    }

    /// The block and the inputs of a value that [is a merge](Self::is_merge).
    #[inline]
    pub(crate) fn merge(&self, value: Value) -> (Block, &[Value]) {
        let merge = value.index() - self.first_merge();
        let ((block, start), (_, end)) = (self.merge_places[merge], self.merge_places[merge + 1]);
        (block, &self.inputs[start as usize..end as usize])
    }

    #[inline(always)]
    pub(crate) fn origin(&self, value: Value) -> Origin<'_> {
        if self.is_merge(value) {
            let (block, inputs) = self.merge(value);
            return Origin::Merge { block, inputs };
        }
        match value {
            Value::UNDEFINED => Origin::Undefined,
            Value::INCOMING => Origin::Incoming,
            _ => {
                let (statement, kept) = self.writes[value.index() - Value::FIRST_WRITE];
                Origin::Write { statement: statement as usize, kept }
            }
        }
    }

    #[inline]
    fn first_merge(&self) -> usize {
        Value::FIRST_WRITE + self.writes.len()
    }

    /// Walks down the dominator tree with the current value of each register.
    fn rename(
        &mut self,
        bindings: &Bindings,
        cfg: &Cfg,
        dominators: &Dominators,
        effects: &Effects,
    ) {
        let initial = bindings.locals().map(|(_, local)| match local.declaration {
            Declaration::Parameter(_) => Value::INCOMING,
            _ => Value::UNDEFINED,
        });
        let hidden = Vec::with_capacity(self.len());
        let mut current = Current { values: initial.collect(), hidden };
        let mut heights = Vec::new();
        let children = |block| dominators.children(block);
        depth_first(cfg.blocks().len(), Block::ENTRY, children, |step| match step {
            Step::Enter { block, .. } => {
                heights.push(current.hidden.len());
                self.rename_block(block, &mut current, cfg, effects);
            }
            Step::Leave(_) => current.restore(heights.pop().unwrap_or(0)),
        });
    }

    fn rename_block(&mut self, block: Block, current: &mut Current, cfg: &Cfg, effects: &Effects) {
        for (&register, value) in self.merges[block.index()].iter().zip(self.merges(block)) {
            current.set(register, value);
        }
        let statements = cfg.statements(block);
        let mut number = effects.first_write_number(statements.start);
        for it in effects.of(statements) {
            for read in it.reads {
                self.reads[read.operand.index()] = current.values[read.register.index()];
            }
            for write in it.writes {
                let old = current.set(write.register, Value::new(Value::FIRST_WRITE + number));
                self.writes[number] = (it.statement as u32, (!it.overwrites).then_some(old));
                number += 1;
            }
        }
        for &next in cfg.successors(block) {
            let position = cfg.predecessors(next).partition_point(|&before| before < block);
            for merge in self.merges.range(next.index()) {
                let register = self.merges.items()[merge];
                self.inputs[self.merge_places[merge].1 as usize + position] =
                    current.values[register.index()];
            }
        }
    }
}

/// The value of each register at one place, with what it takes to go back up the dominator tree.
struct Current {
    values: Vec<Value>,
    hidden: Vec<(LocalId, Value)>,
}

impl Current {
    #[inline]
    fn set(&mut self, register: LocalId, value: Value) -> Value {
        let old = std::mem::replace(&mut self.values[register.index()], value);
        self.hidden.push((register, old));
        old
    }

    fn restore(&mut self, height: usize) {
        for (register, value) in self.hidden.drain(height..).rev() {
            self.values[register.index()] = value;
        }
    }
}

/// For each block, the registers whose iterated dominance frontier it is in.
fn place_merges(
    bindings: &Bindings,
    cfg: &Cfg,
    dominators: &Dominators,
    effects: &Effects,
) -> Option<Lists<LocalId>> {
    let budget = Budget::new(cfg.statement_count());
    let writers = blocks_that_write(bindings.locals().len(), cfg, dominators, effects);
    let frontiers = frontiers(cfg, dominators)?;
    let (mut merges, mut pending) = (Vec::new(), Vec::new());
    let mut last_merged = vec![None; cfg.blocks().len()];
    for writes in writers.chunk_by(|a, b| a.0 == b.0) {
        let register = writes[0].0;
        pending.extend(writes.iter().map(|&(_, block)| block));
        while let Some(block) = pending.pop() {
            budget.spend(frontiers[block.index()].len())?;
            for &join in &frontiers[block.index()] {
                if last_merged[join.index()].replace(register) != Some(register) {
                    budget.spend(cfg.predecessors(join).len())?;
                    merges.push((join.index(), register));
                    pending.push(join);
                }
            }
        }
    }
    Some(Lists::grouped(cfg.blocks().len(), &merges))
}

/// Each register that may need merging with each block that writes it, in ascending order.
///
/// Most need none: they are read only in the block of the last write, or written once, above all reads.
fn blocks_that_write(
    registers: usize,
    cfg: &Cfg,
    dominators: &Dominators,
    effects: &Effects,
) -> Vec<(LocalId, Block)> {
    #[derive(Clone, Copy, Default)]
    struct Seen {
        last_written_in: Option<Block>,
        written_in_several: bool,
        read_elsewhere: bool,
        read_undominated: bool,
    }
    let mut seen = vec![Seen::default(); registers];
    let mut writers = Vec::with_capacity(effects.write_count());
    for &block in cfg.reverse_postorder() {
        let note_read = |seen: &mut Seen| {
            if seen.last_written_in != Some(block) {
                seen.read_elsewhere = true;
                seen.read_undominated |=
                    !seen.last_written_in.is_some_and(|it| dominators.dominates(it, block));
            }
        };
        for it in effects.of(cfg.statements(block)) {
            it.reads.iter().for_each(|read| note_read(&mut seen[read.register.index()]));
            for write in it.writes {
                let seen = &mut seen[write.register.index()];
                if !it.overwrites {
                    note_read(seen);
                }
                let earlier = seen.last_written_in.replace(block);
                if earlier != Some(block) {
                    seen.written_in_several |= earlier.is_some();
                    writers.push((write.register, block));
                }
            }
        }
    }
    writers.retain(|&(register, _)| {
        let seen = seen[register.index()];
        seen.read_undominated || seen.read_elsewhere && seen.written_in_several
    });
    writers.sort_unstable();
    writers
}

/// For each block, the blocks where its dominance ends. The exit reads nothing, so it is left out.
fn frontiers(cfg: &Cfg, dominators: &Dominators) -> Option<Lists<Block>> {
    let budget = Budget::of_entries(cfg.statement_count());
    let mut pairs = Vec::new();
    let mut last_join = vec![None; cfg.blocks().len()];
    for &join in cfg.reverse_postorder().iter().filter(|&&block| block != cfg.exit()) {
        for &before in cfg.predecessors(join).iter().filter(|&&block| cfg.is_reachable(block)) {
            let mut runner = Some(before);
            while let Some(block) = runner.filter(|_| runner != dominators.immediate(join)) {
                if last_join[block.index()].replace(join) == Some(join) {
                    break;
                }
                budget.spend(1)?;
                pairs.push((block.index(), join));
                runner = dominators.immediate(block);
            }
        }
    }
    Some(Lists::grouped(cfg.blocks().len(), &pairs))
}
