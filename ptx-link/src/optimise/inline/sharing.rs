//! Finds the calls that are better served by one copy of their callee than by one each.
//!
//! A compiler that cannot see a callee takes its call for cheap, and unrolls the loop around it. The loop
//! cannot be rolled up again, since PTX does not say which of its sums never overflow.

use ptx_parser::isa::Operation;
use rustc_hash::FxHashMap;

use crate::optimise::context::Context;
use crate::optimise::ir::{Id, Kind, Op, Ref, Routine, Term};
use crate::optimise::passes::{Value, Values};

/// The fewest calls in one loop that show it to be unrolled.
const UNROLLED: usize = 2;
/// The most calls that share a copy. Each adds a test to the way back from it.
const MOST_CALLS: usize = 16;

pub(super) struct Sharing<'a> {
    routine: &'a Routine,
    /// The positions of each label that something jumps back to, and of that jump.
    loops: Vec<(usize, usize)>,
    values: Values,
    /// What is stored in each `.param` variable that a copy of its own could make use of, with its offset.
    known: FxHashMap<Id, Vec<(i64, Value)>>,
}

impl<'a> Sharing<'a> {
    pub(super) fn may_apply(calls: usize) -> bool {
        (UNROLLED..=MOST_CALLS).contains(&calls)
    }

    pub(super) fn new(routine: &'a Routine, context: &Context) -> Self {
        let nodes = routine.code.iter().enumerate();
        let labels = FxHashMap::from_iter(nodes.filter_map(|(at, node)| Some((node.label()?, at))));
        let jumps = routine
            .numbered_ops()
            .filter_map(|(at, op)| Some((*labels.get(&op.branch_target()?)?, at)));
        let loops = jumps.filter(|(start, end)| start < end).collect();
        let (values, mut known) =
            (Values::new(routine, context), FxHashMap::<_, Vec<_>>::default());
        for op in routine.ops().filter(|op| op.facts.operation == Operation::Store) {
            if let Some((Ref::Local(id), offset)) = op.address()
                && routine.locals[id].kind == Kind::Argument
            {
                let stored = op.operands[1..].iter().flat_map(|it| it.members().iter().chain([it]));
                let stored = stored.filter_map(|it| specific(it, &values));
                known.entry(id).or_default().extend(stored.map(|it| (offset, it)));
            }
        }
        Self { routine, loops, values, known }
    }

    /// Whether the calls at these positions, in order, come from unrolling and would get equal copies.
    pub(super) fn suits(&self, calls: &[usize]) -> bool {
        let is_in_loop = |it: &[usize]| {
            self.loops.iter().any(|&(start, end)| start < it[0] && it[UNROLLED - 1] < end)
        };
        let mut arguments =
            calls.iter().filter_map(|&at| self.routine.code[at].op()).map(|op| self.arguments(op));
        let first = arguments.next();
        calls.windows(UNROLLED).any(is_in_loop) && arguments.all(|it| Some(it) == first)
    }

    fn arguments(&self, call: &Op) -> Vec<Vec<(i64, Value)>> {
        let known = |term: &Term| match term.local().and_then(|id| self.known.get(&id)) {
            Some(known) => known.clone(),
            None => Vec::from_iter(specific(term, &self.values).map(|it| (0, it))),
        };
        call.call().iter().flat_map(|it| it.arguments).map(known).collect()
    }
}

/// The value of an argument, if folding or promotion could use it.
fn specific(term: &Term, values: &Values) -> Option<Value> {
    match *term {
        Term::Constant(constant) => Some(Value::of_constant(constant)),
        _ => Some(values.of_local(term.local()?)).filter(|it| it.is_specific()),
    }
}
