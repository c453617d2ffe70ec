//! Link-time optimisation: inlining, and the passes that make it pay.
//!
//! Functions are lifted into a form without scopes ([`ir`]), rewritten by [`inline`] and [`passes`],
//! and lowered again. A function that nothing is inlined into keeps its text, unless it is [pinned](pin).

mod call_graph;
mod context;
mod decision;
mod inline;
mod ir;
mod passes;

use ptx_parser::Version;
use ptx_parser::ast::{Function, Item, Module, Name, Variable};
use ptx_parser::scope::Globals;
use rustc_hash::{FxHashMap, FxHashSet};

use self::context::Context;
pub use self::decision::{Decision, Inline, Outcome, ParseInlineError, Reason};
pub(crate) use self::inline::MOST_TARGETS;
pub(crate) use self::ir::is_hint;
pub(crate) use self::passes::Claims;
use crate::summary::Shape;

/// The first version with the pragma `frequency`.
const FREQUENCY_SINCE: Version = Version::new(9, 0);
/// The first with `pmevent.mask`, which also takes sm_20.
const EVENT_MASK_SINCE: Version = Version::new(3, 0);

/// What is known of how ptxas fuses multiplications with additions in a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fusing {
    /// The options of its module rule that out.
    Off,
    /// Only the rules can tell.
    Unchecked,
    /// ptxas confirms the function's [`claims`].
    Confirmed,
    Mispredicted,
}

/// What the linker knows of the whole program, of which the module at hand may be a small share.
pub(crate) trait Program {
    /// The function that a call of `name` runs, which is another if that is an alias.
    fn body(&self, name: Name) -> Option<Name>;
    /// A function's rank is above that of all it may call outside its own cycle.
    fn rank(&self, function: Name) -> usize;
    /// The bodies that its direct calls run.
    fn callees(&self, function: Name) -> Vec<Name>;
    fn is_defined(&self, name: Name) -> bool;
    fn makes_calls(&self, function: Name) -> bool;
    fn fusing(&self, function: Name) -> Fusing;
    fn is_address_taken(&self, function: Name) -> bool;
    /// Whether it or something that it calls recurses or uses `alloca`.
    fn has_unbounded_stack(&self, function: Name) -> bool;
    /// What a call through a pointer may reach. Empty if that is more than `most` functions.
    fn targets(&self, shape: Shape, most: usize) -> Vec<Name>;
    /// Why a call must stay, whatever the callee's body. `is_revealed` says that it is through a
    /// pointer, in code that has been changed since its compiler saw it.
    fn refusal(&self, caller: Name, callee: Name, is_revealed: bool) -> Option<Reason>;
    /// The definition of a variable that nothing can write, the host included.
    fn constant_table(&self, name: Name) -> Option<&Variable>;
    /// Whether a function's text may be replaced. Improved copies of it are inlined in any case.
    fn may_change(&self, function: Name) -> bool;
}

pub(crate) struct Request<'a> {
    pub(crate) program: &'a dyn Program,
    /// The symbols that stay even if nothing uses them.
    pub(crate) roots: &'a [Name],
    /// The size of the whole program, which bounds its growth.
    pub(crate) statements: usize,
    /// Whether floating-point results may differ from those of the calls.
    pub(crate) aggressive: bool,
    /// Whether the module may be assembled as a whole program.
    pub(crate) is_whole: bool,
    /// Whether the module goes to ptxas with the `.version` that it has now.
    pub(crate) is_part: bool,
}

/// Inlines calls in `module`, whose variables and prototypes all precede its function bodies.
/// Functions that this leaves uncalled are still there afterwards, perhaps as they were before.
pub(crate) fn optimise(module: &mut Module, request: &Request) -> Vec<Decision> {
    let globals = Globals::new(module);
    let has_frequencies =
        request.is_part && module.version() >= FREQUENCY_SINCE && !module.is_debug();
    let fills_preheaders = module.version() >= EVENT_MASK_SINCE
        && module.target().number() >= 20
        && !module.is_debug();
    let (mut context, items) = Context::new(module, &globals);
    context.has_frequencies = has_frequencies;
    context.is_aggressive = request.aggressive;
    context.is_whole = request.is_whole && !request.aggressive;
    let table =
        |&name: &Name| Some((name, passes::bytes_of(request.program.constant_table(name)?)?));
    context.tables = context.spaces.keys().filter_map(table).collect();
    context.undefined =
        context.spaces.keys().copied().filter(|&it| !request.program.is_defined(it)).collect();
    let inlined = inline::inline(items, request, &mut context);
    for (at, mut routine) in inlined.routines {
        if let Item::Function(function) = &mut items[at] {
            passes::hide_operands(&mut routine, &mut context);
            passes::zero_undefined(&mut routine);
            if fills_preheaders {
                passes::fill_preheaders(&mut routine, &mut context);
            }
            passes::write_frequencies(&mut routine, &mut context);
            ir::lower(&routine, function, &mut context);
        }
    }
    context.finish(items);
    inlined.decisions
}

/// Writes down the floating-point results that `functions` have when each is assembled alone, for a module that may be
/// assembled as a whole program. Returns those for which that cannot be done.
pub(crate) fn pin(module: &mut Module, functions: &FxHashMap<Name, Fusing>) -> Vec<Name> {
    let globals = Globals::new(module);
    let (mut context, items) = Context::new(module, &globals);
    context.is_whole = true;
    let mut doubtful = Vec::new();
    for item in items.iter_mut() {
        let Item::Function(function @ Function { body: Some(_), .. }) = item else { continue };
        let Some(&fusing) = functions.get(&function.name) else { continue };
        let mut routine = ir::lift(function, &mut context);
        routine.iter_mut().for_each(|it| passes::pin_rounding(it, fusing, &mut context));
        match routine.filter(|it| !it.has_unknown_rounding) {
            Some(mut routine) => {
                passes::hide_operands(&mut routine, &mut context);
                ir::lower(&routine, function, &mut context);
            }
            None => doubtful.push(function.name),
        }
    }
    context.finish(items);
    doubtful
}

/// What the pinned rounding of each function relies on.
pub(crate) fn claims(module: &mut Module) -> FxHashMap<Name, Claims> {
    let globals = Globals::new(module);
    let (mut context, items) = Context::new(module, &globals);
    let of_function = |function: &Function| {
        Some((function.name, passes::claims(ir::lift(function, &mut context)?, &mut context)))
    };
    items.iter().filter_map(Item::function).filter_map(of_function).collect()
}

/// The functions whose fusion only ptxas can settle.
pub(crate) fn hard_to_predict(module: &mut Module) -> FxHashSet<Name> {
    let globals = Globals::new(module);
    let (mut context, items) = Context::new(module, &globals);
    let is_hard = |function: &&Function| {
        ir::lift(function, &mut context).is_some_and(|it| !passes::is_plain(it, &mut context))
    };
    items.iter().filter_map(Item::function).filter(is_hard).map(|it| it.name).collect()
}
