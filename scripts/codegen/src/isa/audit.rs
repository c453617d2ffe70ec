//! Finds the mistakes in the table that reading it does not: names that mean nothing, or two things.

use std::collections::{BTreeMap, BTreeSet};

use super::Family;
use super::table::{Condition, Count, Demand, Form, Test, TypeRule};

/// Each mistake as `file:line: what`.
pub(super) fn mistakes(families: &[Family]) -> Vec<String> {
    let (mut found, mut names) = (BTreeSet::new(), BTreeSet::new());
    for family in families {
        let mut report =
            |line, what| _ = found.insert(format!("{}.isa:{line}: {what}", family.stem));
        for opcode in &family.opcodes {
            let line = opcode.forms.first().map_or(1, |form| form.line);
            if opcode.about.is_empty() || opcode.forms.is_empty() || !names.insert(opcode.name) {
                report(
                    line,
                    format!("`{}` must stand once, with an `about` and a form", opcode.name),
                );
            }
            for form in &opcode.forms {
                audit_form(form, &mut |what| report(form.line, what));
            }
        }
        for (line, test) in idle_tests(family) {
            report(line, format!("no form that this applies to can have {test}"));
        }
    }
    found.into_iter().collect()
}

fn audit_form(form: &Form, report: &mut dyn FnMut(String)) {
    let slots = form.slots.iter().map(|slot| format!(".{}", slot.name));
    let mut seen = BTreeSet::new();
    for name in slots.chain(form.items().map(|item| item.name.to_owned())) {
        if !seen.insert(name.clone()) {
            report(format!("`{name}` stands twice"));
        }
    }
    if form.items().count() > Form::MAX_ITEMS {
        report("too many operands".into());
    }
    for (item, declarations) in form.items().zip(&form.declarations) {
        if declarations.is_empty() {
            report(format!("operand `{}` is not declared", item.name));
        }
        for declaration in declarations {
            let mut slots: Vec<_> = declaration.types.iter().filter_map(type_slot).collect();
            slots.retain(|_| !declaration.role.is_address() && declaration.when.is_none());
            declaration.count.iter().for_each(|count| bits_slots(count, &mut slots));
            for slot in slots.into_iter().filter(|slot| !seen.contains(&format!(".{slot}"))) {
                report(format!("operand `{}` depends on `.{slot}`, which is no slot", item.name));
            }
        }
    }
}

fn type_slot(rule: &TypeRule) -> Option<&'static str> {
    match *rule {
        TypeRule::Slot(slot) | TypeRule::Wide(slot) | TypeRule::Part(slot) => Some(slot),
        _ => None,
    }
}

fn bits_slots(count: &Count, slots: &mut Vec<&'static str>) {
    match count {
        Count::Bits(slot) => slots.push(slot),
        Count::Binary(_, parts) => parts.iter().for_each(|part| bits_slots(part, slots)),
        Count::Number(_) | Count::Slot(..) => {}
    }
}

/// The atoms of rules, with their lines, that hold for no form in the rule's scope.
fn idle_tests(family: &Family) -> impl Iterator<Item = (usize, String)> {
    let mut used = BTreeMap::new();
    for form in family.opcodes.iter().flat_map(|opcode| &opcode.forms) {
        for rule in &form.rules {
            let demanded = match &rule.demand {
                Demand::Require(condition) | Demand::Forbid(condition) => Some(condition),
                Demand::Needs(_) | Demand::Removed(_) => None,
            };
            let mut note = |test: &Test| {
                *used.entry((rule.line, test.to_string())).or_insert(false) |= form.can_meet(test);
            };
            rule.when.iter().chain(demanded).for_each(|it: &Condition| it.for_each_atom(&mut note));
        }
    }
    used.into_iter().filter(|(_, used)| !used).map(|(key, _)| key)
}
