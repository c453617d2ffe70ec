//! The limits on constant memory in a module, and on static shared memory in a kernel.

use std::cell::LazyCell;

use super::codes::{CONSTANT_LIMIT, SHARED_LIMIT};
use crate::ast::{Function, Item, Linkage, Module, Space, Variable};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::scope::{GlobalId, Globals, References};
use crate::target::{Suffix, Target};

const KIB: u64 = 1024;
const CONSTANT_BYTES: u64 = 64 * KIB;
/// How many of the largest variables an error points at.
const SHOWN: usize = 4;

/// Checks only the totals of constant and shared memory, which can be exceeded by merging valid modules.
///
/// With no `architectures`, the module's `.target` sets the limits.
pub fn memory_limits<'r>(
    module: &Module,
    globals: &Globals,
    references: impl FnOnce() -> &'r References,
    architectures: &[Target],
) -> Vec<Diagnostic> {
    let tightest = architectures.iter().copied().min_by_key(|&real| shared_limit(real));
    let storage: Vec<_> = globals.iter().map(|(_, global)| storage(global.item(module))).collect();
    let target = tightest.unwrap_or(module.target());
    let mut errors = shared(module, globals, references, &storage, target);
    errors.extend(constant(module, &storage));
    errors
}

/// The bytes that variables take when placed in order, each at its alignment.
pub(super) fn laid_out<'v>(variables: impl IntoIterator<Item = &'v Variable>) -> u64 {
    Variable::lay_out(variables).last().map_or(0, |place| place.end)
}

fn size(variable: &Variable) -> u64 {
    variable.size().unwrap_or(0).saturating_mul(variable.count.unwrap_or(1).into())
}

/// Only the `a` targets let static data take all of a multiprocessor's shared memory.
fn shared_limit(target: Target) -> u64 {
    match (target.suffix(), target.major()) {
        (Suffix::Arch, 12) => 99 * KIB,
        (Suffix::Arch, _) => 227 * KIB,
        _ => 48 * KIB,
    }
}

/// The constant and shared variables that an item is, or declares in its body.
fn storage(item: &Item) -> Vec<&Variable> {
    let body = item.function().and_then(|function| function.body.as_ref());
    let variables =
        item.variable().into_iter().chain(body.into_iter().flat_map(|body| body.variables()));
    let takes_room = |variable: &&Variable| match variable.space {
        Space::Const => variable.linkage != Some(Linkage::Extern),
        space => space == Space::Shared,
    };
    variables.filter(takes_room).collect()
}

fn in_space<'v>(variables: &[&'v Variable], space: Space) -> impl Iterator<Item = &'v Variable> {
    variables.iter().copied().filter(move |variable| variable.space == space)
}

fn constant(module: &Module, storage: &[Vec<&Variable>]) -> Option<Diagnostic> {
    let variables: Vec<_> =
        storage.iter().flat_map(|owned| in_space(owned, Space::Const)).collect();
    let bytes = laid_out(variables.iter().copied());
    let largest = variables
        .iter()
        .max_by_key(|variable| size(variable))
        .filter(|_| bytes > CONSTANT_BYTES)?;
    let message =
        format!("the module has {bytes} bytes of `.const` data, and {CONSTANT_BYTES} is the most");
    let label = format!("`{}` takes {} bytes", module.names.display(largest.name), size(largest));
    let error =
        Diagnostic::error(&CONSTANT_LIMIT, message).at(module.place(largest.name_span), label);
    let others = variables.iter().copied().filter(|&variable| !std::ptr::eq(variable, *largest));
    Some(
        with_largest(error, module, others.collect())
            .with_help("move the large tables to `.global`"),
    )
}

/// `storage` has the variables of each global.
fn shared<'r>(
    module: &Module,
    globals: &Globals,
    references: impl FnOnce() -> &'r References,
    storage: &[Vec<&Variable>],
    target: Target,
) -> Vec<Diagnostic> {
    let owned: Vec<Vec<_>> =
        storage.iter().map(|owned| in_space(owned, Space::Shared).collect()).collect();
    let kernels = globals.iter().filter_map(|(id, global)| {
        Some((id, global.item(module).function().filter(|function| function.is_kernel())?))
    });
    // A kernel that another one launches has shared memory of its own.
    let enters =
        |id: GlobalId| !globals[id].item(module).function().is_some_and(Function::is_kernel);
    let elsewhere = globals.iter().filter(|&(id, _)| enters(id));
    let bytes: Vec<_> = owned.iter().map(|variables| laid_out(variables.iter().copied())).collect();
    let at_most_elsewhere = elsewhere.map(|(id, _)| bytes[id.index()]).fold(0, u64::saturating_add);

    let references = LazyCell::new(references);
    let largest = LazyCell::new(|| Vec::from_iter(owned.iter().map(|it| largest_of(it.clone()))));
    let at_most = LazyCell::new(|| upper_bounds(globals, *references, &bytes, enters));
    let (mut errors, mut steps) = (Vec::new(), 0);
    for (id, kernel) in kernels {
        if bytes[id.index()].saturating_add(at_most_elsewhere) <= shared_limit(target)
            || at_most[id.index()] <= shared_limit(target)
        {
            continue;
        }
        if steps > limits::CALL_GRAPH_STEPS || errors.len() >= limits::DIAGNOSTICS {
            break;
        }
        let reached = references.reachable_through([id], enters);
        steps += reached.iter().map(|&user| 1 + references.uses(user).len()).sum::<usize>();
        let total = reached.iter().map(|user| bytes[user.index()]).fold(0, u64::saturating_add);
        if total > shared_limit(target) {
            let variables =
                reached.iter().flat_map(|user| &largest[user.index()]).copied().collect();
            errors.push(with_largest(
                too_much_shared(module, kernel, total, target),
                module,
                variables,
            ));
        }
    }
    errors
}

/// For each global, at least the `bytes` of all that it reaches, which spares most kernels a search of their own.
///
/// What is reached in several ways counts as often, and what leads to a cycle has no bound.
fn upper_bounds(
    globals: &Globals,
    references: &References,
    bytes: &[u64],
    enters: impl Fn(GlobalId) -> bool,
) -> Vec<u64> {
    let (mut users, mut open_uses) = (vec![Vec::new(); bytes.len()], vec![0_usize; bytes.len()]);
    for (id, _) in globals.iter() {
        for used in references.uses(id).iter().filter(|it| it.target != id && enters(it.target)) {
            let users = &mut users[used.target.index()];
            if users.last() != Some(&id.index()) {
                users.push(id.index());
                open_uses[id.index()] += 1;
            }
        }
    }
    let (mut sums, mut bounds) = (bytes.to_vec(), vec![u64::MAX; bytes.len()]);
    let mut complete: Vec<_> = (0..bytes.len()).filter(|&it| open_uses[it] == 0).collect();
    while let Some(used) = complete.pop() {
        bounds[used] = sums[used];
        for &user in &users[used] {
            sums[user] = sums[user].saturating_add(sums[used]);
            open_uses[user] -= 1;
            complete.extend((open_uses[user] == 0).then_some(user));
        }
    }
    bounds
}

fn too_much_shared(module: &Module, kernel: &Function, bytes: u64, target: Target) -> Diagnostic {
    let (name, limit) = (module.names.display(kernel.name), shared_limit(target));
    let message = format!(
        "`{name}` uses {bytes} bytes of static shared memory, and {limit} is the most on {target}"
    );
    Diagnostic::error(&SHARED_LIMIT, message).at(module.place(kernel.name_span), "").with_help(
        "use dynamic shared memory: an `.extern .shared` array without a length, sized at launch",
    )
}

fn largest_of(mut variables: Vec<&Variable>) -> Vec<&Variable> {
    variables.sort_by_cached_key(|variable| std::cmp::Reverse(size(variable)));
    variables.truncate(SHOWN);
    variables
}

fn with_largest(error: Diagnostic, module: &Module, variables: Vec<&Variable>) -> Diagnostic {
    largest_of(variables).iter().fold(error, |error, variable| {
        let label =
            format!("`{}` takes {} bytes", module.names.display(variable.name), size(variable));
        error.with_related(module.place(variable.name_span), label)
    })
}
