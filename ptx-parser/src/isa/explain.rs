//! Instructions, directives and special registers in Markdown.

use super::candidate::Candidate;
use super::check::modifiers::Complaint;
use super::expected::Expected;
use super::matching::Reading;
use super::mnemonic::modifiers;
use super::table::{Demand, Gate, Limit, Logic, Opcode, TypeRule, alternatives};
use super::{Mnemonic, SpecialRegister, catalogue, directives};
use crate::ast::{Instruction, Names, Operands};

/// Describes, in Markdown, an instruction, a directive or a special register.
///
/// An instruction's name gives all its forms, and a whole mnemonic the form that it matches. `name` may also be the
/// start that several instructions share, such as `mbarrier`.
///
/// ```
/// let text = ptx_parser::isa::explain("popc.b64").unwrap();
/// assert!(text.contains("popc.type d, a") && text.contains("`a`, read: `.b64`"));
/// ```
pub fn explain(name: &str) -> Option<String> {
    let listed = || SpecialRegister::ALL.iter().find(|register| register.name() == name);
    let whole = name.split('.').next().unwrap_or(name);
    if let Some(register) = SpecialRegister::named(whole).or_else(listed) {
        return Some(format!("# {}\n\n{}", register.name(), register.reference()));
    }
    if name.starts_with('.') {
        return directives::explain(name);
    }
    let longer = |it: &&str| it.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
    let related: Vec<_> = catalogue::names().filter(longer).map(|it| format!("`{it}`")).collect();
    let entry = match catalogue::named(name) {
        Some(opcode) => Some(format!("# {name}\n\n{}", opcode.reference())),
        None if related.is_empty() => match Mnemonic::new(name).candidates() {
            [] => catalogue::starting(name).next().map(|opcode| unmatched(opcode, name)),
            candidates => Some(matched(name, candidates)),
        },
        None => None,
    };
    let others = (!related.is_empty())
        .then(|| format!("Instructions that start with `{name}`: {}.\n", related.join(", ")));
    entry.into_iter().chain(others).reduce(|entry, others| format!("{entry}\n{others}"))
}

/// Describes, in Markdown, the one form that the modifiers and operands of an instruction match.
pub fn explain_instruction(
    instruction: &Instruction,
    pool: &Operands,
    names: &Names,
) -> Option<String> {
    let text = names.text(instruction.mnemonic);
    let mnemonic = Mnemonic::new(text);
    match (mnemonic.by_shape(pool, instruction), mnemonic.candidates()) {
        (Some((candidate, _)), _) => Some(matched(text, std::slice::from_ref(candidate))),
        (None, []) => catalogue::starting(text).next().map(|opcode| unmatched(opcode, text)),
        (None, candidates) => Some(matched(text, candidates)),
    }
}

fn matched(mnemonic: &str, candidates: &[Candidate]) -> String {
    let opcode = candidates[0].opcode();
    let mut text = format!("# {mnemonic}\n\n{}\n", opcode.about);
    for candidate in candidates {
        let form = candidate.form();
        let (general, own) = (form.synopsis(opcode.name), candidate.written(mnemonic));
        let lines = if general == own { own } else { format!("{general}\n{own}") };
        text += &format!("\n```ptx\n{lines}\n```\n\n");
        if !form.about.is_empty() {
            text += &format!("{}\n\n", form.about);
        }
        let operands = candidate.operands().iter().map(operand);
        let open_rules = candidate.open_rules.iter().map(|open| open.rule.to_string());
        let facts = operands.chain(gates(candidate)).chain(open_rules);
        text.extend(facts.map(|fact| format!("- {fact}\n")));
    }
    if opcode.forms.len() > candidates.len() {
        text +=
            &format!("\n`ptx explain {}` lists all {} forms.\n", opcode.name, opcode.forms.len());
    }
    text
}

/// The forms that more modifiers would complete, or else why there is none.
fn unmatched(opcode: &'static Opcode, mnemonic: &str) -> String {
    let (name, words) = (opcode.name, modifiers(opcode, mnemonic));
    let forms =
        opcode.forms.iter().filter(|form| Reading::new(opcode, form, &words).strays.is_empty());
    let synopses: String = forms.map(|form| form.synopsis(name) + "\n").collect();
    let forms = match &*synopses {
        "" => String::new(),
        _ => format!("These forms have its modifiers:\n\n```ptx\n{synopses}```\n\n"),
    };
    let fault = Complaint::new(mnemonic).unplaced().message;
    format!(
        "# {name}\n\n{}\n\nNo form matches: {fault}.\n\n{forms}`ptx explain {name}` describes every form.\n",
        opcode.about
    )
}

fn operand(expected: &Expected) -> String {
    let declaration = expected.declaration;
    let choices: Vec<_> = if declaration.role.is_address() {
        expected.spaces.iter().map(|&space| space.to_owned()).collect()
    } else {
        let others = declaration.types.iter().filter(|rule| matches!(rule, TypeRule::Other(_)));
        let formats = expected.formats.iter().map(|format| format!("`.{}`", format.name));
        formats.chain(others.map(TypeRule::to_string)).collect()
    };
    let count = if expected.count > 0 { format!(" × {}", expected.count) } else { String::new() };
    let (name, role) = (expected.name, declaration.role);
    format!("`{name}`, {role}: {}{count}{}", alternatives(choices), declaration.remarks())
}

/// What the modifiers ask of the header, without the bounds that a higher one implies.
fn gates(candidate: &Candidate) -> Vec<String> {
    let (mut needs, mut removals) = (Vec::new(), Vec::new());
    for rule in &candidate.gates {
        match &rule.demand {
            Demand::Needs(gate) => add_conjuncts(gate, &mut needs),
            Demand::Removed(gate) => removals.push(format!("It is gone under {gate}")),
            Demand::Require(_) | Demand::Forbid(_) => {}
        }
    }
    let (mut version, mut since) = (None, None);
    needs.retain(|gate| {
        match *gate {
            Logic::Atom(Limit::Version(major, minor)) => {
                version = version.max(Some((major, minor)))
            }
            Logic::Atom(Limit::Since(number)) => since = since.max(Some(number)),
            _ => return true,
        }
        false
    });
    let bounds =
        [version.map(|(major, minor)| Limit::Version(major, minor)), since.map(Limit::Since)];
    let needs: Vec<_> = bounds.into_iter().flatten().map(Logic::Atom).chain(needs).collect();
    match &needs[..] {
        [] if removals.is_empty() => removals.push("Every .version and .target has it".to_owned()),
        [] => {}
        [only] => removals.insert(0, format!("It needs {only}")),
        _ => removals.insert(0, format!("It needs {}", Logic::All(needs))),
    }
    removals
}

fn add_conjuncts(gate: &Gate, into: &mut Vec<Gate>) {
    match gate {
        Logic::All(parts) => parts.iter().for_each(|part| add_conjuncts(part, into)),
        _ if into.contains(gate) => {}
        _ => into.push(gate.clone()),
    }
}
