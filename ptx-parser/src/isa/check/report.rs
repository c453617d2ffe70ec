//! Says what is wrong with the operands of an instruction.

use super::operand::Problem;
use super::wording::faulty;
use super::{Failure, Subject};
use crate::ast::OperandId;
use crate::diagnostic::Diagnostic;
use crate::isa::assign::{Assignment, Misshapen};
use crate::isa::candidate::{Candidate, Layout};
use crate::isa::codes;
use crate::isa::table::{Condition, Demand, Rule, Test, alternatives};
use crate::source::Span;

/// Reports the fault of the candidate that the operands come closest to.
pub(super) fn unfit(subject: Subject, candidates: &[Candidate]) -> Diagnostic {
    let site = subject.site;
    let assigned = candidates.iter().filter_map(|it| Some((it, subject.assign(it).ok()?)));
    let failures = assigned.filter_map(|(it, ids)| Some((it, ids, site.fit(it, &ids).err()?)));
    let closest = failures.rev().max_by_key(|(candidate, assignment, failure)| {
        let progress = match *failure {
            Failure::Operand(index, fault) => (index, fault.problem != Problem::Kind),
            Failure::Rule(_) | Failure::NoSampler => (usize::MAX, true),
        };
        (candidate.resembles(site.pool, assignment), progress)
    });
    match closest {
        Some((it, _, Failure::Operand(index, fault))) => {
            faulty(subject, &it.operands[index], fault)
        }
        Some((it, assignment, Failure::Rule(rule))) => conflict(subject, it, rule, &assignment),
        Some((it, _, Failure::NoSampler)) => no_sampler(subject, it),
        None => wrong_shape(subject, candidates),
    }
}

fn wrong_shape(subject: Subject, candidates: &[Candidate]) -> Diagnostic {
    let with_enough_operands = candidates.iter().find_map(|it| match subject.assign(it) {
        Err(Misshapen::Group(id, group)) => Some(misshapen(subject, it, id, group)),
        _ => None,
    });
    with_enough_operands.unwrap_or_else(|| wrong_count(subject, candidates))
}

pub(super) fn bad_guard(subject: Subject, guard: OperandId) -> Diagnostic {
    let site = subject.site;
    let message = format!("a guard must be a `.pred` register, but {}", site.statement(guard));
    site.error(&codes::OPERAND_TYPE, message, guard, "not a predicate")
}

/// What a rule that applies is about, in words, and where that is written.
pub(super) fn blame(
    subject: Subject,
    candidate: &Candidate,
    rule: &Rule,
    assignment: &Assignment,
) -> (String, Span) {
    let name = candidate.opcode().name;
    let when = rule.when.as_ref();
    if let Some((test, id)) = when.and_then(|it| guilty_operand(subject, candidate, it, assignment))
    {
        return (format!("{test} of `{}`", subject.text()), subject.site.pool.span(id));
    }
    match when.and_then(|when| candidate.reading.culprit(when)) {
        Some(it) => {
            (format!("`.{}` on `{name}`", it.word), subject.modifier_span(name.len(), it.position))
        }
        None => (format!("`{}`", subject.text()), subject.mnemonic_span()),
    }
}

/// The first test of an operand in `condition` that holds, with that operand.
fn guilty_operand<'c>(
    subject: Subject,
    candidate: &Candidate,
    condition: &'c Condition,
    assignment: &Assignment,
) -> Option<(&'c Test, OperandId)> {
    let mut found = None;
    condition.for_each_atom(&mut |atom| {
        if let Test::Operand(name, test) = atom {
            let index = candidate.operands.iter().position(|operand| operand.name == *name);
            let id = index.and_then(|index| assignment[index]);
            found = found.or(id.filter(|&id| subject.site.passes(id, test)).map(|id| (atom, id)));
        }
    });
    found
}

fn conflict(
    subject: Subject,
    candidate: &Candidate,
    rule: &Rule,
    assignment: &Assignment,
) -> Diagnostic {
    let (what, mut span) = blame(subject, candidate, rule, assignment);
    let message = match &rule.demand {
        Demand::Forbid(condition) => {
            let operand = guilty_operand(subject, candidate, condition, assignment);
            span = operand.map_or(span, |(_, id)| subject.site.pool.span(id));
            format!("{what} does not go with {condition}")
        }
        Demand::Require(condition) => format!("{what} needs {condition}"),
        Demand::Needs(gate) | Demand::Removed(gate) => format!("{what} depends on {gate}"),
    };
    Diagnostic::error(&codes::OPERAND_CONFLICT, message)
        .at(subject.site.module.place(span), "")
        .with_help(candidate.usage(subject.text()))
}

fn no_sampler(subject: Subject, candidate: &Candidate) -> Diagnostic {
    let message = format!("`{}` needs a sampler under `texmode_independent`", subject.text());
    Diagnostic::error(&codes::OPERAND_COUNT, message)
        .at(subject.site.module.place(subject.span), "")
        .with_help(candidate.usage(subject.text()))
}

fn wrong_count(subject: Subject, candidates: &[Candidate]) -> Diagnostic {
    let (site, written) = (subject.site, subject.instruction.operands);
    let mut counts: Vec<_> =
        candidates.iter().flat_map(|it| it.required..=it.groups.len()).collect();
    counts.sort_unstable();
    counts.dedup();
    let noun = if counts == [1] { "operand" } else { "operands" };
    let message = format!(
        "`{}` takes {} {noun}, but has {}",
        subject.text(),
        alternatives(&counts),
        written.len()
    );
    let (span, label) = match counts.last().and_then(|&most| written.get(most)) {
        Some(spare) => (site.pool.span(spare), "one too many"),
        None => (subject.span, ""),
    };
    let mut diagnostic =
        Diagnostic::error(&codes::OPERAND_COUNT, message).at(site.module.place(span), label);
    diagnostic.help.extend(candidates.iter().map(|candidate| candidate.usage(subject.text())));
    diagnostic.help.dedup();
    if counts.last() < Some(&written.len()) {
        diagnostic.help.extend(candidates.first().and_then(absent_operand));
    }
    diagnostic
}

/// Which modifier would bring the last operand of the form that `candidate` lacks.
fn absent_operand(candidate: &Candidate) -> Option<String> {
    let form = candidate.form();
    let items = form.items().zip(&form.declarations);
    let (item, declarations) =
        items.filter(|it| candidate.operands.iter().all(|has| has.name != it.0.name)).last()?;
    let mut conditions = declarations.iter().filter_map(|it| it.when.as_ref());
    let condition = conditions.rfind(|it| candidate.reading.can_be_completed(it))?;
    Some(format!("operand `{}` comes with {condition}", item.name))
}

fn misshapen(subject: Subject, candidate: &Candidate, id: OperandId, group: usize) -> Diagnostic {
    let group = &candidate.groups[group];
    let wanted = match group.layout {
        Layout::Address => "an address in brackets".to_owned(),
        _ => format!("`{}`", candidate.synopsis(group)),
    };
    let message =
        format!("`{}` needs {wanted} here, but {}", subject.text(), subject.site.statement(id));
    let diagnostic =
        subject.site.error(&codes::OPERAND_KIND, message, id, &format!("expected {wanted}"));
    diagnostic.with_help(candidate.usage(subject.text()))
}
