//! Which definitions of a unit are assembled together.

use std::hash::BuildHasher;

use ptx_parser::scope::UseKind;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Split;
use crate::components::components;
use crate::resolve::{Resolution, Site};

/// With fewer statements than this, starting ptxas is a large share of assembling a function.
const TINY: u64 = 200;
/// The average and the largest number of functions from one cut between groups to the next.
const USUAL_RUN: u64 = 8;
const LONGEST_RUN: usize = 32;
/// The kernels of a unit stay together if they are less than this fraction of the program, and have fewer
/// than so many statements. Starting ptxas for each adds a tenth to the first build of a large program.
const MINOR_FRACTION: u64 = 64;
const LARGEST_MINOR: u64 = 5_000;
const LARGE_TABLE_BYTES: u64 = 4096;

/// The size below which a unit is a minor part of this program. It moves only when the program doubles.
pub(super) fn minor_size(resolution: &Resolution) -> u64 {
    let functions = resolution.kept().filter_map(|id| resolution.chosen(id).function());
    let statements: u64 = functions.map(|it| u64::from(it.statements)).sum();
    (statements.next_power_of_two() / MINOR_FRACTION).min(LARGEST_MINOR)
}

/// Whether a unit's cubin has a large copy of a weak table that loses, and otherwise only functions that
/// may be inlined everywhere. The driver would load that copy at the first launch.
pub(super) fn is_dead_weight(resolution: &Resolution, unit: usize, is_imported: &[bool]) -> bool {
    let definitions = || resolution.sites_of(unit).filter(|&it| resolution.global(it).is_defined);
    let is_large_loser = |site| {
        let variable = resolution.global(site).data();
        !resolution.may_win(site) && variable.is_some_and(|it| it.size >= Some(LARGE_TABLE_BYTES))
    };
    let is_needed = |site| {
        let id = resolution.id(site);
        resolution.marks.keeps(id) && resolution.may_win(site) && !is_imported[id.0]
    };
    definitions().any(is_large_loser) && !definitions().any(is_needed)
}

/// Divides `members`, which are in the order of their unit. `weight` counts a function's statements.
pub(super) fn divide(
    resolution: &Resolution,
    members: Vec<Site>,
    split: Split,
    minor_size: u64,
    weight: impl Fn(Site) -> u64,
) -> Vec<Vec<Site>> {
    let Some(first) = members.first() else { return Vec::new() };
    let total =
        |sites: &[Site]| sites.iter().fold(0, |sum: u64, &site| sum.saturating_add(weight(site)));
    let is_indivisible =
        resolution.units[first.unit].summary.header.as_ref().is_some_and(|it| it.is_indivisible);
    if is_indivisible || split == Split::Never {
        return vec![members];
    }
    let (functions, mut data): (Vec<_>, Vec<_>) =
        members.iter().partition(|&&it| resolution.global(it).function().is_some());
    let mut tied = tie(resolution, &functions);
    // A group without kernels is not assembled at all once its functions have been inlined everywhere,
    // unless it has the strings and tables that the copies name.
    let has_kernel = |sites: &Vec<Site>| sites.iter().any(|&it| resolution.global(it).is_kernel());
    let is_one = tied.len() < 2 && has_kernel(&functions);
    if split == Split::Auto && (is_one || total(&functions) < 2 * TINY) {
        return vec![members];
    }
    if split == Split::Auto {
        let (kernels, others): (Vec<_>, _) = tied.into_iter().partition(has_kernel);
        tied = gather_tiny(resolution, others, &total);
        if !kernels.is_empty() && total(&kernels.concat()) < minor_size {
            let mut together = kernels.concat();
            // A large table would be assembled again with each edit.
            together.extend(data.extract_if(.., |&mut it| {
                let variable = resolution.global(it).data();
                variable.is_some_and(|it| !it.is_initialised || it.size < Some(LARGE_TABLE_BYTES))
            }));
            together.sort_unstable();
            tied.push(together);
        } else {
            tied.splice(..0, gather_tiny(resolution, kernels, &total));
        }
    }
    tied.push(data);
    tied.retain(|group| !group.is_empty());
    tied
}

/// ptxas allocates a caller's registers with what it knows of a callee in the same module, unless that is
/// weak. Such functions stay together, so that they get the code that they get in their module.
fn tie(resolution: &Resolution, functions: &[Site]) -> Vec<Vec<Site>> {
    let positions = FxHashMap::from_iter(functions.iter().copied().zip(0..));
    let mut edges = vec![Vec::new(); functions.len()];
    for edge in functions.iter().flat_map(|&site| resolution.edges(site)) {
        let is_tie = edge.kind == UseKind::Alias
            || edge.kind == UseKind::Call && !resolution.global(edge.to).is_weak();
        if let Some(&to) = positions.get(&edge.to).filter(|_| is_tie) {
            edges[positions[&edge.from]].push(to);
            edges[to].push(positions[&edge.from]);
        }
    }
    let mut tied = components(&edges);
    tied.iter_mut().for_each(|group| group.sort_unstable());
    tied.sort_unstable();
    tied.into_iter().map(|group| group.into_iter().map(|at| functions[at]).collect()).collect()
}

/// Cuts fall after functions that are picked by name, never by size or position, so that changing,
/// adding or removing one moves no others but its neighbours.
fn gather_tiny(
    resolution: &Resolution,
    tied: Vec<Vec<Site>>,
    weight: &impl Fn(&[Site]) -> u64,
) -> Vec<Vec<Site>> {
    let (mut groups, mut tiny, mut run) = (Vec::new(), Vec::new(), 0);
    for group in tied {
        run += 1;
        let is_cut = run == LONGEST_RUN
            || FxBuildHasher.hash_one(&resolution.global(group[0]).name).is_multiple_of(USUAL_RUN);
        if weight(&group) < TINY {
            tiny.extend(group)
        } else {
            groups.push(group)
        }
        if is_cut {
            groups.push(std::mem::take(&mut tiny));
            run = 0;
        }
    }
    groups.push(tiny);
    groups
}
