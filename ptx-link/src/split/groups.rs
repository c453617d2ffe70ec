//! Which kernels are assembled together.

use std::hash::BuildHasher;

use ptx_parser::scope::GlobalId;
use rustc_hash::FxBuildHasher;

use super::shared::{self, StandIn};
use super::survey::{Kernel, Survey};
use super::{Split, WhyWhole};

/// With fewer statements than this, starting ptxas is a large share of assembling a kernel.
const TINY: usize = 200;
/// The average and the largest number of kernels from one cut between groups to the next.
const USUAL_RUN: u64 = 8;
const LONGEST_RUN: usize = 32;

/// Kernels that go into one part.
#[derive(Default)]
pub(super) struct Group<'s> {
    pub(super) kernels: Vec<&'s Kernel>,
    pub(super) stand_ins: Vec<StandIn>,
}

impl Group<'_> {
    /// What its kernels and stand-ins reach, in the order of declaration.
    pub(super) fn reach(&self) -> Vec<GlobalId> {
        let mut reach: Vec<_> =
            self.kernels.iter().flat_map(|kernel| &kernel.reach).copied().collect();
        reach.extend(self.stand_ins.iter().flat_map(|stand_in| &stand_in.variables));
        reach.sort_unstable();
        reach.dedup();
        reach
    }

    fn absorb(&mut self, other: Self) {
        self.kernels.extend(other.kernels);
        self.stand_ins.extend(other.stand_ins);
        self.stand_ins.sort_unstable();
        self.stand_ins.dedup();
    }

    fn weight(&self) -> usize {
        self.kernels.iter().map(|kernel| kernel.weight).sum()
    }
}

pub(super) fn of<'s>(survey: &'s Survey, split: Split) -> Result<Vec<Group<'s>>, WhyWhole> {
    let units = shared::units(survey);
    if split == Split::Always && !units.is_empty() {
        return Ok(units);
    }
    let total: usize = units.iter().map(Group::weight).sum();
    if survey.kernels.len() < 2 || total < 2 * TINY {
        return Err(WhyWhole::TooFewKernels);
    }
    // One ptxas would work through these in turn, where `--split-compile` uses every core.
    if units.iter().any(|unit| unit.kernels.len() > 1 && unit.weight() > total / 2) {
        return Err(WhyWhole::TiedKernels);
    }
    let groups = gather_tiny(survey, units);
    if groups.len() < 2 { Err(WhyWhole::TooFewKernels) } else { Ok(groups) }
}

/// Cuts fall after kernels that are picked by name, never by size or position, so that changing,
/// adding or removing a kernel moves no others but its neighbours.
fn gather_tiny<'s>(survey: &Survey, units: Vec<Group<'s>>) -> Vec<Group<'s>> {
    let (mut groups, mut tiny, mut run) = (Vec::new(), Group::default(), 0);
    for unit in units {
        run += 1;
        let is_cut =
            run == LONGEST_RUN || is_cut(&survey.text(survey.globals[unit.kernels[0].id].name));
        if unit.weight() < TINY {
            tiny.absorb(unit);
        } else {
            groups.push(unit);
        }
        if is_cut {
            groups.push(std::mem::take(&mut tiny));
            run = 0;
        }
    }
    groups.push(tiny);
    groups.retain(|group| !group.kernels.is_empty());
    groups
}

fn is_cut(name: &str) -> bool {
    FxBuildHasher.hash_one(name).is_multiple_of(USUAL_RUN)
}
