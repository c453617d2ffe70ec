//! `self-referential-initialiser`

use crate::ast::{Body, Variable};
use crate::lint::Report;
use crate::lint::analysis::ModuleFacts;
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "self-referential-initialiser",
    group: Compatibility,
    check: Module(check),
    summary: "A variable's initialiser names the variable itself, which has not been declared before.",
    reason: "
ptxas 13.5 takes it, but 12.9 and 13.0 know a name only after its declaration has ended, and refuse the module.
All of them take it after an `.extern` declaration, which needs the variable to be `.visible`.
",
    bad: "
.global .u64 ring = generic(ring);
",
    good: "
.extern .global .u64 ring;
.visible .global .u64 ring = generic(ring);
",
}

fn check(facts: &ModuleFacts, report: &mut Report) {
    let first_declarations =
        facts.globals.iter().map(|(_, global)| &facts.module.items[global.first]);
    let at_module_scope = first_declarations.filter_map(|item| item.variable());
    let in_functions =
        facts.module.functions().flat_map(|it| it.body.iter().flat_map(Body::variables));
    // A variable in a function may hide one at module scope, and older releases then take that one.
    let is_new = |variable: &&Variable| facts.globals.find(variable.name).is_none();
    for variable in
        at_module_scope.chain(in_functions.filter(|it| !it.initialiser.is_empty()).filter(is_new))
    {
        let Some(address) = variable.addresses().find(|it| it.name == variable.name) else {
            continue;
        };
        let name = facts.module.names.display(variable.name);
        report.add(
            RULE.finding(format!("the initialiser of `{name}` names `{name}` itself, which ptxas 13.0 and earlier refuse"))
                .at(facts.place(address.span), "not yet declared for those releases")
                .with_help(format!("declare `{name}` as `.extern` at module scope first, and make the definition `.visible`")),
        );
    }
}
