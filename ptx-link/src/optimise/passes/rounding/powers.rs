//! ptxas turns 1 / 2^x into 2^-x, which has other bits, but only if nothing else reads the power.
//!
//! Inlining can remove another use, and add one by merging equal powers. So the function as it was written decides.

use ptx_parser::isa::Operation;
use rustc_hash::FxHashMap;

use super::is_quotient;
use crate::optimise::context::Context;
use crate::optimise::ir::{Id, Node, Op, Routine, Term};

/// Hides each shared power from the quotients that divide by it, and leaves each other one to ptxas.
pub(super) fn settle_divisors(routine: &mut Routine, context: &Context) {
    let is_power =
        |op: &Op| op.facts.semantics.flushes && context.names.text(op.mnemonic).starts_with("ex2.");
    // The position of the power that each register holds, and how often the one at each position is read.
    let (mut powers, mut uses) = (FxHashMap::<Id, usize>::default(), FxHashMap::default());
    let mut divisions = Vec::new();
    for (at, op) in routine.numbered_ops() {
        let last = op.operands.last().and_then(Term::local).and_then(|id| powers.get(&id).copied());
        let result = op.destination(&routine.locals).filter(|&id| routine.locals[id].is_ssa);
        if let (Operation::Move, Some(copy), Some(power)) = (op.facts.operation, result, last) {
            powers.insert(copy, power);
            continue;
        }
        op.each_read(&mut |id| {
            powers.get(&id).into_iter().for_each(|&it| *uses.entry(it).or_insert(0) += 1)
        });
        divisions.extend(last.filter(|_| is_quotient(op)).map(|power| (at, power)));
        powers.extend(result.filter(|_| is_power(op)).map(|id| (id, at)));
    }
    for (quotient, power) in divisions {
        let is_shared = uses[&power] > 1;
        match &mut routine.code[if is_shared { quotient } else { power }] {
            Node::Op(op) if is_shared => op.opaque |= 1 << (op.operands.len() - 1),
            Node::Op(op) => op.is_contractible = true,
            _ => {}
        }
    }
}
