//! Shared variables that several kernels use.
//!
//! ptxas gives such a variable one offset in all of its kernels, which depends on the other such
//! variables in each. A part gets the same offsets if it has all those kernels, or stand-ins that
//! use the same variables.

use std::collections::BTreeMap;

use ptx_parser::scope::GlobalId;
use rustc_hash::FxHashMap;

use super::groups::Group;
use super::survey::{Kernel, Role, Survey};

/// Each stand-in costs every part the time for one empty kernel.
const MAX_STAND_INS: usize = 8;

/// An empty kernel that uses the same common variables as a real one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StandIn {
    kernel: GlobalId,
    pub(super) variables: Vec<GlobalId>,
}

/// The smallest groups that can be assembled apart, in the order of their first kernels.
pub(super) fn units<'s>(survey: &'s Survey) -> Vec<Group<'s>> {
    let mut units = Vec::new();
    for kernels in connected_kernels(survey) {
        let Some(stand_ins) = stand_ins(survey, &kernels) else {
            units.push(Group { kernels, stand_ins: Vec::new() });
            continue;
        };
        let one_is_common = stand_ins.iter().all(|stand_in| stand_in.variables.len() == 1);
        units.extend(kernels.into_iter().map(|kernel| {
            // The only common variable comes first, as does a kernel's only variable.
            let is_alone = one_is_common && shared_of(survey, kernel).count() == 1;
            let stand_ins = if is_alone { Vec::new() } else { stand_ins.clone() };
            Group { kernels: vec![kernel], stand_ins }
        }));
    }
    units.sort_by_key(|unit| unit.kernels[0].id);
    units
}

fn shared_of(survey: &Survey, kernel: &Kernel) -> impl Iterator<Item = GlobalId> {
    kernel.reach.iter().copied().filter(|&id| survey.node(id).has_shared)
}

fn connected_kernels<'s>(survey: &'s Survey) -> impl Iterator<Item = Vec<&'s Kernel>> {
    let mut leaders: Vec<_> = (0..survey.kernels.len()).collect();
    let mut first_users = FxHashMap::default();
    for (index, kernel) in survey.kernels.iter().enumerate() {
        for id in shared_of(survey, kernel) {
            let first_user = *first_users.entry(id).or_insert(index);
            let (one, other) = (leader(&mut leaders, first_user), leader(&mut leaders, index));
            leaders[one.max(other)] = one.min(other);
        }
    }
    let mut components = BTreeMap::<_, Vec<_>>::new();
    for (index, kernel) in survey.kernels.iter().enumerate() {
        components.entry(leader(&mut leaders, index)).or_default().push(kernel);
    }
    components.into_values()
}

fn leader(leaders: &mut [usize], mut index: usize) -> usize {
    while leaders[index] != index {
        leaders[index] = leaders[leaders[index]];
        index = leaders[index];
    }
    index
}

/// `None` if the kernels have to stay together.
fn stand_ins(survey: &Survey, kernels: &[&Kernel]) -> Option<Vec<StandIn>> {
    let mut users = FxHashMap::<_, usize>::default();
    for id in kernels.iter().flat_map(|kernel| shared_of(survey, kernel)) {
        *users.entry(id).or_default() += 1;
    }
    let mut stand_ins: Vec<StandIn> = Vec::new();
    for kernel in kernels.iter().rev() {
        let variables: Vec<_> = shared_of(survey, kernel).filter(|id| users[id] > 1).collect();
        // A variable inside a function cannot be named from outside.
        if variables.iter().any(|&id| survey.node(id).role != Role::Shared) {
            return None;
        }
        // Two users are enough to make a variable a common one.
        let alike = stand_ins.iter().filter(|it| it.variables == variables).count();
        if !variables.is_empty() && alike < 2 {
            stand_ins.push(StandIn { kernel: kernel.id, variables });
        }
        if stand_ins.len() > MAX_STAND_INS {
            return None;
        }
    }
    stand_ins.reverse();
    Some(stand_ins)
}
