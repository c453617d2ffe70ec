//! Which kernels are assembled together.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use ptx_parser::scope::GlobalId;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::survey::{Kernel, Survey};
use super::{Split, WhyWhole};

/// With fewer statements than this, starting ptxas is a large share of assembling a kernel.
const TINY: usize = 200;
/// The average and the largest number of kernels from one cut between groups to the next.
const USUAL_RUN: u64 = 8;
const LONGEST_RUN: usize = 32;

/// Kernels that go into one part.
#[derive(Default)]
pub(super) struct Group<'s>(pub(super) Vec<&'s Kernel>);

impl Group<'_> {
    /// What its kernels reach, in the order of declaration.
    pub(super) fn reach(&self) -> Vec<GlobalId> {
        let mut reach: Vec<_> = self.0.iter().flat_map(|kernel| &kernel.reach).copied().collect();
        reach.sort_unstable();
        reach.dedup();
        reach
    }

    fn weight(&self) -> usize {
        self.0.iter().map(|kernel| kernel.weight).sum()
    }
}

pub(super) fn of<'s>(survey: &'s Survey, split: Split) -> Result<Vec<Group<'s>>, WhyWhole> {
    let units = tied_by_shared_memory(survey);
    if split == Split::Always && !units.is_empty() {
        return Ok(units);
    }
    let total: usize = units.iter().map(Group::weight).sum();
    if survey.kernels.len() < 2 || total < 2 * TINY {
        return Err(WhyWhole::TooFewKernels);
    }
    // One ptxas would work through these in turn, where `--split-compile` uses every core.
    if units.iter().any(|unit| unit.0.len() > 1 && unit.weight() > total / 2) {
        return Err(WhyWhole::TiedKernels);
    }
    let groups = gather_tiny(survey, units);
    if groups.len() < 2 { Err(WhyWhole::TooFewKernels) } else { Ok(groups) }
}

/// ptxas gives a shared variable one offset for all kernels that use it, so those stay together.
fn tied_by_shared_memory<'s>(survey: &'s Survey) -> Vec<Group<'s>> {
    let mut leaders: Vec<_> = (0..survey.kernels.len()).collect();
    let mut first_users = FxHashMap::default();
    for (index, kernel) in survey.kernels.iter().enumerate() {
        for &id in kernel.reach.iter().filter(|&&id| survey.node(id).has_shared) {
            let first_user = *first_users.entry(id).or_insert(index);
            let (one, other) = (leader(&mut leaders, first_user), leader(&mut leaders, index));
            leaders[one.max(other)] = one.min(other);
        }
    }
    let mut units = BTreeMap::<_, Group>::new();
    for (index, kernel) in survey.kernels.iter().enumerate() {
        units.entry(leader(&mut leaders, index)).or_default().0.push(kernel);
    }
    units.into_values().collect()
}

fn leader(leaders: &mut [usize], mut index: usize) -> usize {
    while leaders[index] != index {
        leaders[index] = leaders[leaders[index]];
        index = leaders[index];
    }
    index
}

/// Cuts fall after kernels that are picked by name, never by size or position, so that changing,
/// adding or removing a kernel moves no others but its neighbours.
fn gather_tiny<'s>(survey: &Survey, units: Vec<Group<'s>>) -> Vec<Group<'s>> {
    let (mut groups, mut tiny, mut run) = (Vec::new(), Group::default(), 0);
    for mut unit in units {
        run += 1;
        let is_cut = run == LONGEST_RUN || is_cut(&survey.text(survey.globals[unit.0[0].id].name));
        if unit.weight() < TINY {
            tiny.0.append(&mut unit.0);
        } else {
            groups.push(unit);
        }
        if is_cut {
            groups.push(std::mem::take(&mut tiny));
            run = 0;
        }
    }
    groups.push(tiny);
    groups.retain(|group| !group.0.is_empty());
    groups
}

fn is_cut(name: &str) -> bool {
    FxBuildHasher.hash_one(name).is_multiple_of(USUAL_RUN)
}
