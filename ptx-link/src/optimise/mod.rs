//! Link-time optimisation: inlining, and the passes that make it pay.
//!
//! Functions are lifted into a form without scopes ([`ir`]), rewritten by [`inline`] and [`passes`],
//! and lowered again. A function that nothing is inlined into keeps its text.

mod call_graph;
mod context;
mod decision;
mod inline;
mod ir;
mod passes;

use ptx_parser::ast::{Item, Module, Name};
use ptx_parser::scope::Globals;
use rustc_hash::FxHashSet;

use self::context::Context;
pub use self::decision::{Decision, Inline, Outcome, ParseInlineError, Reason};

/// What the linker knows and the merged module does not show.
pub(crate) struct Request<'a> {
    /// The mode, if one was asked for. Only then is a debug build inlined.
    pub(crate) inline: Option<Inline>,
    pub(crate) no_inline: &'a FxHashSet<Name>,
    /// Whether floating-point results may differ from those of the calls.
    pub(crate) aggressive: bool,
    /// Whether ptxas will fuse multiplications with additions. It does not under `--fmad=false`, `-O0`,
    /// `-g` and `-Ofc max`, and then no `fma` may be written for it.
    pub(crate) contracts: bool,
    /// Whether the result is linked again, so that weak definitions are not final.
    pub(crate) relocatable: bool,
    /// The input that defines a function.
    pub(crate) origin: &'a dyn Fn(Name) -> usize,
    /// Every definition in every input, those of weak functions that lost included.
    pub(crate) copies: &'a FxHashSet<(usize, Name)>,
    /// The symbols that stay even if nothing uses them.
    pub(crate) roots: &'a [Name],
}

/// Inlines calls in `module`, whose variables and prototypes all precede its function bodies.
/// Functions that this leaves uncalled are still there afterwards, perhaps as they were before.
pub(crate) fn optimise(module: &mut Module, request: &Request) -> Vec<Decision> {
    if request.inline == Some(Inline::None) {
        return Vec::new();
    }
    let globals = Globals::new(module);
    let (mut context, items) = Context::new(module, &globals);
    context.is_aggressive = request.aggressive;
    context.contracts &= request.contracts;
    let inlined = inline::inline(items, request, &mut context);
    for (at, mut routine) in inlined.routines {
        if let Item::Function(function) = &mut items[at] {
            passes::hide_operands(&mut routine, &mut context);
            ir::lower(&routine, function, &mut context);
        }
    }
    let has_body = |item: &Item| item.function().is_some_and(|function| function.body.is_some());
    let first_body = items.iter().position(has_body).unwrap_or(0);
    items.splice(first_body..first_body, inlined.hoisted.into_iter().map(Item::Variable));
    context.finish(items);
    inlined.decisions
}
