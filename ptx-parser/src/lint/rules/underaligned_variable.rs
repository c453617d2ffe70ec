//! `underaligned-variable`

use rustc_hash::FxHashMap;

use crate::Diagnostic;
use crate::ast::{Linkage, Space, Variable};
use crate::lint::Report;
use crate::lint::analysis::{Base, FunctionFacts, MemoryAccess};
use crate::lint::rule::declare_rule;
use crate::source::Place;

declare_rule! {
    name: "underaligned-variable",
    group: Correctness,
    check: Function(check),
    summary: "A variable is accessed in larger units than it is aligned to.",
    reason: "
Without `.align`, a variable is aligned only to its element, so an array of `.b8` can start anywhere. A wider
access works as long as the variable happens to come first, and breaks when another is declared before it.

`--fix` raises the alignment, except of a parameter or an `.extern` variable, on which others must agree.
",
    bad: "
.visible .entry clear() {
    .shared .b8 tile[256];
    st.shared.u32 [tile+8], 0;
}
",
    good: "
.visible .entry clear() {
    .shared .align 4 .b8 tile[256];
    st.shared.u32 [tile+8], 0;
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    let mut widest: FxHashMap<Base, &MemoryAccess> = FxHashMap::default();
    for access in function.accesses() {
        let Some((base, offset)) = access.target() else { continue };
        let needed = u64::from(access.alignment);
        if function.alignment(base) < needed
            && offset.remainder(needed) == Some(0)
            // Dynamic shared memory usually comes first, and a pointer is as aligned as the host made it.
            && function.size(base).is_some()
            && widest.get(&base).is_none_or(|earlier| earlier.alignment < access.alignment)
            && !function.never_runs(access.statement)
        {
            widest.insert(base, access);
        }
    }
    let mut widest: Vec<_> = widest.into_iter().collect();
    widest.sort_by_key(|(_, access)| access.operand);
    widest.into_iter().for_each(|(base, access)| report.add(describe(function, base, access)));
}

fn describe(function: &FunctionFacts, base: Base, access: &MemoryAccess) -> Diagnostic {
    let (name, mnemonic) = (function.base_name(base), function.mnemonic(access.statement));
    let (declared, needed) = (function.alignment(base), access.alignment);
    let finding = RULE
        .finding(format!(
            "`{mnemonic}` needs {needed}-byte alignment, but `{name}` has only {declared}"
        ))
        .at(function.operand_place(access.operand), "may be misaligned")
        .with_related(function.base_place(base), "declared here")
        .with_help(format!("declare `{name}` with `.align {needed}`"));
    let declaration = function.variable(base).zip(function.base_place(base));
    match declaration.and_then(|(variable, place)| raise(variable, &place, needed)) {
        Some((place, replacement)) => finding.with_fix(place, replacement),
        None => finding,
    }
}

/// The edit that gives a declaration this alignment.
fn raise(variable: &Variable, declaration: &Place, alignment: u32) -> Option<(Place, String)> {
    let (text, start) = (declaration.text(), declaration.range().start);
    let shared_with_others =
        variable.space == Space::Param || variable.linkage == Some(Linkage::Extern);
    // A long declaration is one of many variables, and a comment could hide its keywords.
    if shared_with_others || text.len() > 4096 || text.contains('/') {
        return None;
    }
    let (keyword, replacement) = match variable.align {
        Some(_) => (".align", format!(".align {alignment}")),
        None => (variable.space.keyword(), format!("{} .align {alignment}", variable.space)),
    };
    let first = text.find(keyword)?;
    let after = &text[first + keyword.len()..];
    let end = first + keyword.len() + after[..after.find('.')?].trim_end().len();
    Some((declaration.source().place(start + first..start + end), replacement))
}
