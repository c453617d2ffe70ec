//! The cost model, which bounds code growth and with it the time that ptxas takes.
//!
//! Short of the limit on the whole link, a decision depends only on the caller and the callee.
//! Editing one kernel therefore never changes the code of another.

use ptx_parser::ast::{Names, StatementKind};
use ptx_parser::isa::Operation;

use crate::optimise::Reason;
use crate::optimise::ir::{Locations, Node, Op, Ref, Routine};

/// A callee of at most this many instructions costs about as much as calling it.
const SMALL: usize = 40;
/// Beside a callee of this many instructions, the jumps to and from a shared copy cost little.
const SHARED_SIZE: usize = 200;
/// The instructions that all copies of one larger callee may add to one caller.
const COPIES: usize = 8_000;
/// The instructions that larger callees may add to one caller, and that all callees may.
const GROWTH_BY_LARGE: usize = 30_000;
const GROWTH: usize = 100_000;
/// The levels of inlined calls that a growing callee may hold. Each level copies all those below it
/// again, so without a limit a chain of calls would cost the square of its length.
const DEEPEST: usize = 24;
/// The statements that the whole link may gain: a start, and more for each that it has.
const LINK_START: usize = 1_000_000;
const LINK_FACTOR: usize = 16;
/// Moves are nearly free, but not so free that a body made of them could double without end.
const STATEMENTS_PER_INSTRUCTION: usize = 8;
/// A statement with long names or strings counts as one for each so many of their bytes.
const BYTES_PER_STATEMENT: usize = 256;

/// The most targets that an indirect call is tested against. Beyond that the tests cost more than the call.
pub(crate) const MOST_TARGETS: usize = 4;
/// The most instructions of a target that is worth a test.
const GUARDED_SIZE: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Size {
    /// The instructions that ptxas will not simply remove.
    instructions: usize,
    statements: usize,
    /// The levels of calls that have been inlined into it.
    pub(super) depth: usize,
}

impl Size {
    /// The size of a copy of `routine` whose parameters take `moves` to set up.
    pub(super) fn of(
        routine: &Routine,
        moves: u64,
        depth: usize,
        names: &Names,
        locations: &Locations,
    ) -> Self {
        let is_free = |op: &Op| {
            op.facts.is_param() || matches!(op.facts.operation, Operation::Move | Operation::Return)
        };
        let moves = moves.min(u32::MAX.into()) as usize;
        // Every copy also looks once at each local, those of code that was folded away included.
        let weight: usize = routine
            .code
            .iter()
            .map(|it| it.weight().max(text_bytes(it, names, locations) / BYTES_PER_STATEMENT))
            .sum();
        let own = weight.max(routine.locals.len() / STATEMENTS_PER_INSTRUCTION);
        let statements = own.saturating_add(moves.saturating_mul(2));
        let instructions = routine.ops().filter(|op| !is_free(op)).count();
        let instructions = instructions.max(statements / STATEMENTS_PER_INSTRUCTION);
        Self { instructions, statements, depth }
    }

    pub(super) fn is_worth_sharing(self) -> bool {
        self.instructions >= SHARED_SIZE
    }

    pub(super) fn is_worth_a_guard(self) -> bool {
        self.instructions <= GUARDED_SIZE
    }
}

/// The bytes that every copy of `node` repeats as they were written.
fn text_bytes(node: &Node, names: &Names, locations: &Locations) -> usize {
    let pragma = match node {
        Node::Op(op) => op.hint.as_ref(),
        Node::Verbatim(StatementKind::Pragma(pragma)) => Some(pragma),
        _ => None,
    };
    let mut symbols = Vec::from_iter(pragma.iter().flat_map(|it| it.strings.iter().copied()));
    if let Node::CallPrototype(_, it) = node {
        symbols.extend(it.results.iter().chain(&it.parameters).map(|it| it.name.stem()));
    }
    symbols.extend(
        node.op().and_then(|op| op.location).into_iter().flat_map(|it| locations.labels(it)),
    );
    for term in node.terms() {
        term.each_ref(&mut |it| {
            symbols.extend(if let Ref::Global(name) = it { Some(name.stem()) } else { None })
        });
    }
    symbols.into_iter().map(|it| names.text(it).len()).sum()
}

/// What the link, and the caller at hand, may still grow by.
pub(super) struct Budget {
    link: usize,
    caller_growth: usize,
}

impl Budget {
    pub(super) fn for_link(statements: usize) -> Self {
        Self {
            link: statements.saturating_mul(LINK_FACTOR).saturating_add(LINK_START),
            caller_growth: 0,
        }
    }

    pub(super) fn start_caller(&mut self) {
        self.caller_growth = 0;
    }

    /// Pays for one copy of a callee that the caller calls from `sites` places.
    pub(super) fn spend(&mut self, size: Size, sites: usize) -> Result<(), Reason> {
        let is_small = size.instructions <= SMALL;
        let growth = self.caller_growth.saturating_add(size.instructions);
        let is_too_deep = size.depth >= DEEPEST && size.statements > SMALL;
        if is_too_deep || !is_small && size.instructions.saturating_mul(sites) > COPIES {
            return Err(Reason::TooLarge);
        }
        if growth > if is_small { GROWTH } else { GROWTH_BY_LARGE } {
            return Err(Reason::CallerFull);
        }
        self.link = self.link.checked_sub(size.statements).ok_or(Reason::LinkFull)?;
        self.caller_growth = growth;
        Ok(())
    }
}
