//! `unused-symbol`

use rustc_hash::FxHashSet;

use crate::ast::{Item, Linkage, Space};
use crate::lint::Report;
use crate::lint::analysis::ModuleFacts;
use crate::lint::rule::declare_rule;
use crate::scope::References;

declare_rule! {
    name: "unused-symbol",
    group: Unused,
    check: Module(check),
    summary: "Nothing uses a private function, a private shared variable or an `.extern` declaration.",
    reason: "
No kernel and nothing that other modules can see leads to it. Global and constant variables are not reported,
because the host can look them up by name.
",
    bad: "
.func helper() { ret; }
.visible .entry main() { ret; }
",
    good: "
.func helper() { ret; }
.visible .entry main() { call helper; }
",
}

fn check(facts: &ModuleFacts, report: &mut Report) {
    let items = || facts.globals.iter().map(|(id, global)| (id, global.item(facts.module)));
    let roots = items().filter(|(_, item)| is_used_from_outside(item)).map(|(id, _)| id);
    let used = References::new(facts.module, &facts.globals).reachable(roots);
    let used: FxHashSet<_> = used.into_iter().collect();
    for (id, item) in items().filter(|(id, _)| !used.contains(id)) {
        let name = facts.module.names.display(facts.globals[id].name);
        report.add(
            RULE.finding(format!("`{name}` is never used"))
                .at(facts.place(item.span()), "never used"),
        );
    }
}

fn is_used_from_outside(item: &Item) -> bool {
    match (item.linkage(), item) {
        (Some(linkage), _) => linkage != Linkage::Extern,
        (None, Item::Function(function)) => function.is_kernel(),
        (None, Item::Variable(variable)) => variable.space != Space::Shared,
        _ => true,
    }
}
