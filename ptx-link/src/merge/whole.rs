//! The whole program as one module: the output of `ptx link`, and the PTX entry of a fatbin.

use ptx_parser::scope::{Globals, References};
use ptx_parser::{Diagnostic, Module, Target, memory_limits};
use rustc_hash::FxHashSet;

use super::fences::Fences;
use super::{Form, Launches, combine_headers, fences, kept_calls, merge, sweep};
use crate::error::stop_on_error;
use crate::plan::Inlining;
use crate::resolve::SymbolId;
use crate::{Decision, Error, Inline, Outcome};

pub(crate) struct Whole {
    pub(crate) module: Module,
    pub(crate) decisions: Vec<Decision>,
    /// The functions whose last use was inlined.
    pub(crate) gone: FxHashSet<String>,
    /// For each symbol, whether anything is inlined into it.
    pub(crate) has_inlined: Vec<bool>,
    pub(crate) fences: Fences,
    /// The functions that are rewritten for the sake of a call that stays.
    pub(crate) rewritten: FxHashSet<SymbolId>,
    /// The functions that may need more registers than in their units.
    pub(crate) in_doubt: Vec<SymbolId>,
    /// Why it has to be assembled with `-c`: the rest of a sentence after "because".
    pub(crate) needs_relocatable: Option<String>,
}

/// Every unit has PTX.
pub(crate) fn whole(
    inlining: &Inlining<'_>,
    launches: Launches<'_>,
    arch: Option<Target>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Whole, Error> {
    let resolution = inlining.resolution;
    let mut header = combine_headers(&resolution.units, warnings);
    stop_on_error(warnings)?;
    let lone = if let [unit] = &resolution.units[..] { unit.loaded() } else { None };
    if let Some(loaded) = lone {
        header = loaded.module.header.clone();
    }
    let form =
        if lone.is_some() && inlining.mode != Some(Inline::All) { Form::Lone } else { Form::Whole };
    let sites = resolution.kept().filter(|&id| form == Form::Lone || resolution.is_defined(id));
    let sites = Vec::from_iter(sites.map(|id| resolution[id].chosen));
    let mut merged = merge(resolution, &sites, header, form, warnings)?;
    let mut needs_relocatable = inlining.needs_relocatable().filter(|_| !resolution.is_relocatable);
    merged.is_whole = !resolution.is_relocatable && needs_relocatable.is_none();

    let (mut decisions, mut gone) = (Vec::new(), FxHashSet::default());
    if form == Form::Whole && inlining.mode != Some(Inline::None) {
        let roots = merged.symbols.iter().filter(|(_, id)| resolution.marks.is_root(**id));
        let roots = Vec::from_iter(roots.map(|(name, _)| *name));
        decisions = merged.optimise(inlining, &roots, &|id| launches.may_inline_into(id, inlining));
        if !decisions.is_empty() {
            gone = sweep::unused_functions(&mut merged.module, &roots);
        }
    }
    let inlined = decisions.iter().filter(|it| !matches!(it.outcome, Outcome::Kept(_)));
    let inlined = FxHashSet::from_iter(inlined.map(|it| it.caller.as_str()));
    let has_inlined =
        Vec::from_iter(resolution.ids().map(|id| inlined.contains(resolution.name(id))));
    let (mut fences, mut rewritten) = (Fences::default(), FxHashSet::default());
    if !inlining.is_aggressive && !resolution.is_relocatable {
        fences = fences::after_recursions(&mut merged, inlining, launches, &has_inlined);
        let isolated = kept_calls::isolate(&mut merged, inlining, launches, &has_inlined);
        needs_relocatable = needs_relocatable.or(isolated.needs_relocatable);
        rewritten = isolated.rewritten;
    }
    let is_changed = |id: SymbolId| has_inlined[id.0] || fences.added.contains(&id);
    let in_doubt = launches.limit_kernels(&mut merged, inlining, is_changed, &rewritten);

    let module = merged.module;
    if lone.is_none() || arch.is_some() {
        let (globals, references) = (Globals::new(&module), std::cell::OnceCell::new());
        let references = || references.get_or_init(|| References::new(&module, &globals));
        warnings.extend(memory_limits(&module, &globals, references, arch.as_slice()));
    }
    stop_on_error(warnings)?;
    Ok(Whole {
        module,
        decisions,
        gone,
        has_inlined,
        fences,
        rewritten,
        in_doubt,
        needs_relocatable,
    })
}
