//! The control-flow graph.

use std::ops::Range;

use super::Lists;
use crate::ast::{Body, Instruction, Names, OperandList, StatementKind};
use crate::scope::{Binding, Bindings};

/// A node of a [`Cfg`]: statements that run one after the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);

impl Block {
    /// Where the function starts. No edge leads here.
    pub const ENTRY: Self = Self(0);

    /// A dense index below the length of [`Cfg::blocks`], for side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub(super) fn new(index: usize) -> Self {
        Self(index as u32)
    }
}

/// The control-flow graph of one function body.
///
/// A block starts at a label that something branches to, and ends after a branch, `ret`, `exit` or `trap`.
/// If that instruction has a guard, the next block is the last successor. Other guarded instructions, and
/// calls, do not end a block. An unknown instruction may branch to any label that it names.
///
/// The blocks with statements come first, in written order. Then come an empty block for each
/// `.branchtargets` list, through which `brx.idx` reaches its labels, and the empty [exit](Self::exit).
#[derive(Clone, Debug)]
pub struct Cfg {
    /// The first statement of each block, and the number of statements.
    starts: Vec<u32>,
    block_of: Vec<Block>,
    successors: Lists<Block>,
    predecessors: Lists<Block>,
    order: Vec<Block>,
    /// Each block's position in `order`.
    ranks: Vec<u32>,
}

const UNREACHABLE: u32 = u32::MAX;

impl Cfg {
    /// Builds the graph of a body whose names `bindings` has bound.
    pub fn new(body: &Body, bindings: &Bindings, names: &Names) -> Self {
        let jumps = Jumps::of(body, bindings, names);
        let (mut starts, block_of) = jumps.split(body.statements.len());
        let written = starts.len();
        let count = written + jumps.tables.len() + 1;
        starts.resize(count + 1, body.statements.len() as u32);

        let mut edges = jumps.edges(&block_of, written);
        let successors = Lists::grouped(count, &edges);
        for (from, to) in &mut edges {
            (*from, *to) = (to.index(), Block::new(*from));
        }
        let predecessors = Lists::grouped(count, &edges);

        let mut order = Vec::with_capacity(count);
        depth_first(
            count,
            Block::ENTRY,
            |block| &successors[block.index()],
            |step| {
                if let Step::Leave(block) = step {
                    order.push(block);
                }
            },
        );
        order.reverse();
        let mut ranks = vec![UNREACHABLE; count];
        for (rank, block) in order.iter().enumerate() {
            ranks[block.index()] = rank as u32;
        }
        Self { starts, block_of, successors, predecessors, order, ranks }
    }

    /// Every block, reachable or not.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        (0..self.ranks.len()).map(Block::new)
    }

    /// The empty block after every `ret`, `exit` and `trap`, and after the last statement.
    pub fn exit(&self) -> Block {
        Block::new(self.ranks.len() - 1)
    }

    /// The indices of a block's statements.
    #[inline]
    pub fn statements(&self, block: Block) -> Range<usize> {
        self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize
    }

    /// The block of the statement with this index.
    ///
    /// # Panics
    ///
    /// If the body has no such statement.
    #[inline]
    pub fn block_of(&self, statement: usize) -> Block {
        self.block_of[statement]
    }

    /// The blocks that can run right after this one, each once.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[block.index()]
    }

    /// The blocks that can run right before this one, each once and in ascending order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    /// The reachable blocks, each before its successors except where a loop closes.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// Whether a path leads from the entry to this block.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.ranks[block.index()] != UNREACHABLE
    }

    /// Whether an edge between two reachable blocks closes a loop.
    #[inline]
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.ranks[to.index()] <= self.ranks[from.index()]
    }

    pub(crate) fn statement_count(&self) -> usize {
        self.block_of.len()
    }
}

/// Whether an instruction of this mnemonic leaves the function or ends the thread.
fn leaves(mnemonic: &str) -> bool {
    ["ret", "exit", "trap"].iter().any(|opcode| has_opcode(mnemonic, opcode))
}

/// Whether a mnemonic is `opcode`, with or without further modifiers.
#[inline]
pub(crate) fn has_opcode(mnemonic: &str, opcode: &str) -> bool {
    mnemonic.strip_prefix(opcode).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Where control can go.
#[derive(Clone, Copy)]
enum Destination {
    Label(usize),
    Table(usize),
    Exit,
}

/// An instruction that ends its block.
struct Jump {
    statement: usize,
    destinations: Range<usize>,
    falls_through: bool,
}

/// The jumps and `.branchtargets` lists of a body, in written order.
#[derive(Default)]
struct Jumps {
    jumps: Vec<Jump>,
    tables: Vec<Jump>,
    destinations: Vec<Destination>,
}

impl Jumps {
    fn of(body: &Body, bindings: &Bindings, names: &Names) -> Self {
        let (mut this, mut symbolic) = (Self::default(), bindings.symbolic());
        for (statement, written) in body.statements.iter().enumerate() {
            let mut may_name_label = false;
            while let [(user, _), rest @ ..] = symbolic
                && *user as usize == statement
            {
                (may_name_label, symbolic) = (true, rest);
            }
            match &written.kind {
                StatementKind::Instruction(instruction)
                    if may_name_label || instruction.operands.is_empty() =>
                {
                    let destinations = this.add_labels(instruction.operands, body, bindings);
                    this.add_jump(statement, instruction, destinations, names);
                }
                StatementKind::BranchTargets(_, labels) => {
                    let destinations = this.add_labels(*labels, body, bindings);
                    this.tables.push(Jump { statement, destinations, falls_through: false });
                }
                _ => {}
            }
        }
        this
    }

    #[inline]
    fn add_labels(&mut self, list: OperandList, body: &Body, bindings: &Bindings) -> Range<usize> {
        let first = self.destinations.len();
        for operand in list.iter() {
            let Binding::Label(at) = bindings[operand] else { continue };
            let at = at as usize;
            self.destinations.extend(match body.statements.get(at).map(|label| &label.kind) {
                Some(StatementKind::Label(_)) => Some(Destination::Label(at)),
                Some(StatementKind::BranchTargets(..)) => Some(Destination::Table(at)),
                _ => None,
            });
        }
        first..self.destinations.len()
    }

    #[inline]
    fn add_jump(
        &mut self,
        statement: usize,
        instruction: &Instruction,
        mut destinations: Range<usize>,
        names: &Names,
    ) {
        if destinations.is_empty() && !instruction.operands.is_empty() {
            return;
        }
        let mnemonic = names.text(instruction.mnemonic);
        if leaves(mnemonic) {
            self.destinations.push(Destination::Exit);
            destinations.end += 1;
        }
        if !destinations.is_empty() {
            let always =
                leaves(mnemonic) || has_opcode(mnemonic, "bra") || has_opcode(mnemonic, "brx");
            let falls_through = !always || instruction.guard.is_some();
            self.jumps.push(Jump { statement, destinations, falls_through });
        }
    }

    /// The first statement of each written block, and the block of each statement.
    fn split(&self, statements: usize) -> (Vec<u32>, Vec<Block>) {
        let labels = self.destinations.iter().filter_map(|destination| match *destination {
            Destination::Label(at) => Some(at),
            _ => None,
        });
        let after_jumps = self.jumps.iter().map(|jump| jump.statement + 1);
        let starts = after_jumps.chain(labels).filter(|&at| at < statements);
        let mut starts = Vec::from_iter(starts.map(|at| at as u32));
        starts.sort();
        starts.dedup();
        // The entry is a block of its own, also if the first statement is a label.
        starts.insert(0, 0);
        let mut block_of = Vec::with_capacity(statements);
        for (index, &end) in starts[1..].iter().chain([&(statements as u32)]).enumerate() {
            block_of.resize(end as usize, Block::new(index));
        }
        (starts, block_of)
    }

    /// The edges in the order of the blocks that they leave, given the number of written blocks.
    fn edges(&self, block_of: &[Block], written: usize) -> Vec<(usize, Block)> {
        let exit = Block::new(written + self.tables.len());
        let block = |destination: &Destination| match *destination {
            Destination::Label(at) => block_of[at],
            Destination::Table(at) => {
                Block::new(written + self.tables.partition_point(|table| table.statement < at))
            }
            Destination::Exit => exit,
        };
        let mut edges = Vec::with_capacity(self.destinations.len() + written);
        let mut last_source = vec![usize::MAX; exit.index() + 1];
        let mut jumps = self.jumps.iter().peekable();
        for from in 0..exit.index() {
            let jump = match from.checked_sub(written) {
                Some(table) => self.tables.get(table),
                None => jumps.next_if(|jump| block_of[jump.statement].index() == from),
            };
            let taken = jump.map_or(&[][..], |jump| &self.destinations[jump.destinations.clone()]);
            let next = if from + 1 < written { Block::new(from + 1) } else { exit };
            let next = jump.is_none_or(|jump| jump.falls_through).then_some(next);
            for to in taken.iter().map(block).chain(next) {
                if std::mem::replace(&mut last_source[to.index()], from) != from {
                    edges.push((from, to));
                }
            }
        }
        edges
    }
}

/// An event of [`depth_first`].
pub(super) enum Step {
    /// A block is first reached from another; the root, from itself.
    Enter { block: Block, from: Block },
    /// Everything below a block has been visited.
    Leave(Block),
}

/// Searches a graph of `count` blocks depth first, without recursion.
pub(super) fn depth_first<'a>(
    count: usize,
    root: Block,
    next: impl Fn(Block) -> &'a [Block],
    mut visit: impl FnMut(Step),
) {
    let mut seen = vec![false; count];
    seen[root.index()] = true;
    visit(Step::Enter { block: root, from: root });
    let mut stack = Vec::with_capacity(count);
    stack.push((root, next(root).iter()));
    while let Some((from, rest)) = stack.last_mut() {
        let from = *from;
        if let Some(&block) = rest.find(|block| !seen[block.index()]) {
            seen[block.index()] = true;
            visit(Step::Enter { block, from });
            stack.push((block, next(block).iter()));
        } else {
            visit(Step::Leave(from));
            stack.pop();
        }
    }
}
