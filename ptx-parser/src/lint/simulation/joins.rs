//! Reconvergence: groups that have parted wait for each other, unless that would hold up a barrier.

use super::action::Synchronisation;
use super::execute::Instance;
use super::machine::{Group, Machine};
use super::thread_set::ThreadSet;
use super::value::Taint;
use super::vectors::SetId;

/// A place where groups wait for each other.
#[derive(Clone)]
pub(super) struct Join {
    /// What goes on from there, but for its threads.
    pub(super) next: Group,
    arrived: ThreadSet,
    outstanding: usize,
}

impl Machine<'_> {
    /// The join for the two halves of a group. A loop's branch finds the one from its last trip.
    pub(super) fn add_join(&mut self, group: &Group, next: Group) -> Option<usize> {
        let place = |it: &Group| (it.frame, it.block, it.step);
        if let Some(own) = group.join.filter(|&it| place(&self.path.joins[it].next) == place(&next))
        {
            self.path.joins[own].outstanding += 1;
            return Some(own);
        }
        self.path.joins.push(Join { next, arrived: ThreadSet::EMPTY, outstanding: 2 });
        Some(self.path.joins.len() - 1)
    }

    /// The threads that run a guarded instruction, as a group that the others wait for after it.
    pub(super) fn split_off(&mut self, it: &Instance, whole: Group) -> Group {
        let rest = *self.vectors.set(whole.threads) - *self.vectors.set(it.group.threads);
        if rest.is_empty() && it.group.doubt == whole.doubt {
            return whole;
        }
        if whole.doubt == Taint::None {
            self.walked.clear();
        }
        self.path.joins.push(Join { next: whole, arrived: rest, outstanding: 1 });
        Group { join: Some(self.path.joins.len() - 1), ..it.group }
    }

    /// If threads name different barriers, splits them so that each part runs the instruction again by itself.
    pub(super) fn split_by_barrier(&mut self, it: &Instance, kind: Synchronisation) -> bool {
        let ([name], threads) = (self.inputs(it), *self.vectors.set(it.group.threads));
        let has_name = !matches!(kind, Synchronisation::Warp | Synchronisation::MbarrierInit);
        let is_plain = it.step.guard.is_none() && it.group.doubt == Taint::None;
        if !has_name || !is_plain || !name.is_concrete() || self.same_in(name, threads).is_some() {
            return false;
        }
        let number = |thread| self.vectors.element(name.numbers(), thread);
        let first = threads.iter().next().map(number);
        let part: ThreadSet = threads.iter().filter(|&it| Some(number(it)) == first).collect();
        self.spend(threads.len() / 8);
        let join = self.add_join(&it.group, it.group);
        for part in [threads - part, part] {
            let threads = self.vectors.set_id(part);
            self.path.ready.push(Group { threads, join, step: it.group.step - 1, ..it.group });
        }
        true
    }

    /// Lets a group go on after a call or a wait, with the threads that its guard left out.
    pub(super) fn resume(&mut self, group: Group) -> Option<Group> {
        let place = |it: &Group| (it.frame, it.block, it.step);
        match group.join.filter(|&join| place(&self.path.joins[join].next) == place(&group)) {
            Some(join) => self.arrive(join, group.threads),
            None => Some(group),
        }
    }

    pub(super) fn arrive(&mut self, mut index: usize, mut threads: SetId) -> Option<Group> {
        loop {
            let join = &mut self.path.joins[index];
            join.arrived = join.arrived | *self.vectors.set(threads);
            join.outstanding = join.outstanding.saturating_sub(1);
            if join.outstanding > 0 {
                return None;
            }
            let (next, arrived) =
                (join.next, std::mem::replace(&mut join.arrived, ThreadSet::EMPTY));
            while self.path.joins.pop_if(|it| it.outstanding == 0).is_some() {}
            if !arrived.is_empty() {
                let threads = self.vectors.set_id(arrived);
                return self.rejoin(Group { threads, ..next });
            }
            (index, threads) = (next.join?, SetId::NONE);
        }
    }

    /// Lets the threads at a join go on.
    fn rejoin(&mut self, group: Group) -> Option<Group> {
        let frame = &self.path.frames[group.frame];
        let steps = frame.program.steps_of(group.block);
        if group.step == steps.start { self.visit(group, true) } else { Some(group) }
    }

    /// Sends on the threads that wait at a join, as the others may be waiting for them at a barrier.
    pub(super) fn release_join(&mut self) -> bool {
        let Some(join) = self.path.joins.iter_mut().rfind(|it| !it.arrived.is_empty()) else {
            return false;
        };
        let (next, arrived) = (join.next, std::mem::replace(&mut join.arrived, ThreadSet::EMPTY));
        if let Some(outer) = next.join {
            self.path.joins[outer].outstanding += 1;
        }
        let threads = self.vectors.set_id(arrived);
        self.path.ready.push(Group { threads, ..next });
        true
    }

    pub(super) fn exit(&mut self, group: Group) -> Option<Group> {
        if group.doubt != Taint::None {
            return self.arrive(group.join?, group.threads);
        }
        self.path.live = self.path.live - *self.vectors.set(group.threads);
        self.arrive(group.join?, SetId::NONE)
    }
}
