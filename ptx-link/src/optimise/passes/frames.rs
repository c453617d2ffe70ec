//! Lets inlined calls share stack space, as they did when they were calls.

use std::collections::BTreeMap;

use ptx_parser::ast::{Space, Type, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::optimise::ir::{Frame, Id, Kind, Local, Node, Ref, Routine, Term};

/// Up to this many bytes stay apart, where ptxas may still move each array into registers.
const APART: u64 = 256;

pub(super) fn overlay(routine: &mut Routine) {
    let mut moved = FxHashMap::default();
    for calls in frames_by_round(routine).into_values() {
        let slots = || calls.values().flatten().map(|&slot| &routine.locals[slot]);
        let total = slots().fold(0, |sum: u64, it| sum.saturating_add(it.size().unwrap_or(0)));
        let Some(template) = slots().find_map(|it| it.variable.as_deref()) else { continue };
        if calls.len() < 2 || total <= APART || total > u32::MAX.into() {
            continue;
        }
        let mut array = Variable::new(Space::Local, Type::B8, template.name);
        array.align = slots().map(|it| it.alignment() as u32).max();
        let (offsets, size) = lay_out(&calls, routine);
        array.dimensions = vec![Some(size)];
        let array = routine.locals.add(Local::memory(Kind::Slot, array));
        moved.extend(offsets.into_iter().map(|(slot, offset)| (slot, (array, offset))));
    }
    for node in &mut routine.code {
        let Node::Op(op) = node else { continue };
        for term in &mut op.operands {
            if let Some((slot, old)) = slot_at(term)
                && let Some(&(array, offset)) = moved.get(&slot)
            {
                let place =
                    if matches!(term, Term::Address(..)) { Term::Address } else { Term::Offset };
                *term = place(Ref::Local(array), old.wrapping_add_unsigned(offset));
            }
        }
    }
}

/// The slots of each inlined call, without those that some operand could not give an offset.
fn frames_by_round(routine: &Routine) -> BTreeMap<u32, BTreeMap<usize, Vec<Id>>> {
    let mut fixed = FxHashSet::default();
    for term in routine.code.iter().flat_map(Node::terms).filter(|it| slot_at(it).is_none()) {
        term.each_local(&mut |id| _ = fixed.insert(id));
    }
    let is_used = routine.used();
    let mut rounds = BTreeMap::<u32, BTreeMap<usize, Vec<Id>>>::new();
    for (id, local) in routine.locals.iter() {
        if let Some(Frame { round, call }) = local.frame
            && is_used[id.index()]
            && !fixed.contains(&id)
        {
            rounds.entry(round).or_default().entry(call).or_default().push(id);
        }
    }
    rounds
}

/// Starts each call's slots at zero, and returns their offsets and the size of the largest frame.
fn lay_out(calls: &BTreeMap<usize, Vec<Id>>, routine: &Routine) -> (Vec<(Id, u64)>, u64) {
    let (mut offsets, mut largest) = (Vec::new(), 1);
    for slots in calls.values() {
        let mut end = 0_u64;
        for &slot in slots {
            let offset = end.next_multiple_of(routine.locals[slot].alignment());
            offsets.push((slot, offset));
            end = offset + routine.locals[slot].size().unwrap_or(0);
        }
        largest = end.max(largest);
    }
    (offsets, largest)
}

fn slot_at(term: &Term) -> Option<(Id, i64)> {
    match *term {
        Term::Name(Ref::Local(id)) => Some((id, 0)),
        Term::Offset(Ref::Local(id), offset) | Term::Address(Ref::Local(id), offset) => {
            Some((id, offset))
        }
        _ => None,
    }
}
