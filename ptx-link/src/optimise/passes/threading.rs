//! Jump threading: a jump that is certain to lead to another goes straight to that one's label.
//!
//! That is the way of `return false` in a callee whose caller copies a result only on success. ptxas
//! would run the copies under a guard. Only a few pure instructions are jumped over, so threads
//! that part meet again as early as before.

use rustc_hash::FxHashMap;

use super::values::Values;
use crate::optimise::context::Context;
use crate::optimise::ir::{Id, Node, Op, Routine};

/// The most instructions from a label to the branch that tests a flag, and that this branch skips.
const LONGEST_TEST: usize = 16;
const LONGEST_SKIP: usize = 256;

/// Code that starts at a label, computes a guard for nothing else, and may then skip pure code.
pub(super) struct Test<'a> {
    steps: Vec<&'a Op>,
    branch: &'a Op,
}

/// The tests by their labels. `uses` counts the operands that name each local.
pub(super) fn tests<'a>(code: &'a [Node], uses: &[isize]) -> FxHashMap<Id, Test<'a>> {
    let test = |(at, node): (usize, &Node)| Some((node.label()?, Test::at(&code[at + 1..], uses)?));
    code.iter().enumerate().filter_map(test).collect()
}

fn pure_start(code: &[Node], most: usize) -> impl Iterator<Item = &Op> {
    code.iter().take(most).map_while(|node| node.op().filter(|op| op.facts.is_pure))
}

impl<'a> Test<'a> {
    fn at(code: &'a [Node], uses: &[isize]) -> Option<Self> {
        let steps = Vec::from_iter(pure_start(code, LONGEST_TEST));
        let (branch, rest) = code[steps.len()..].split_first()?;
        let branch = branch.op().filter(|op| op.guard.is_some())?;
        let end = rest.get(pure_start(rest, LONGEST_SKIP).count())?.label()?;
        let mut mentions = FxHashMap::<Id, isize>::default();
        for term in code[..=steps.len()].iter().flat_map(Node::terms) {
            term.each_local(&mut |id| *mentions.entry(id).or_default() += 1);
        }
        let mut is_closed = branch.branch_target() == Some(end);
        for op in &steps {
            op.each_written(&mut |id| is_closed &= mentions.remove(&id) == Some(uses[id.index()]));
            is_closed &= op.guard.is_none();
        }
        (is_closed && !reads_ahead(&steps)).then_some(Self { steps, branch })
    }

    /// Where the branch leads, if it is certainly taken when the registers have these values.
    pub(super) fn target(
        &self,
        values: &mut Values,
        routine: &Routine,
        context: &Context,
    ) -> Option<Id> {
        let mut undo = Vec::new();
        for op in &self.steps {
            let result = values.result(op, routine, context);
            op.each_written(&mut |id| {
                undo.push((id, values.of_local(id)));
                values.assign(id, result, false, &routine.locals);
            });
        }
        let is_taken = self.branch.guard.as_ref().and_then(|it| values.truth(it)) == Some(true);
        for (id, value) in undo.into_iter().rev() {
            values.assign(id, value, false, &routine.locals);
        }
        let writes_result = |op: &&Op| {
            op.destination(&routine.locals).is_none_or(|id| routine.results.contains(&id))
        };
        self.branch.branch_target().filter(|_| is_taken && !self.steps.iter().any(writes_result))
    }
}

/// Whether a step reads what it or a later one wrote the last time round.
fn reads_ahead(steps: &[&Op]) -> bool {
    let (mut written, mut found) = (Vec::new(), false);
    for op in steps.iter().rev() {
        op.each_written(&mut |id| written.push(id));
        op.each_read(&mut |id| found |= written.contains(&id));
    }
    found
}
