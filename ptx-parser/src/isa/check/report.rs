//! Says what is wrong with the operands of an instruction.

use super::operand::{Fault, Problem};
use super::value::{Site, Value};
use super::{Failure, Subject};
use crate::ast::{Constant, Operand, OperandId, Space, Type};
use crate::diagnostic::{Code, Diagnostic};
use crate::isa::assign::{Assignment, Misshapen};
use crate::isa::candidate::{Candidate, Layout};
use crate::isa::codes;
use crate::isa::expected::Expected;
use crate::isa::table::{Condition, Demand, Flag, Rule, Test, TypeRule, alternatives};
use crate::source::Span;

/// Reports the fault of the candidate that the operands come closest to.
pub(super) fn unfit(subject: Subject, candidates: &[Candidate]) -> Diagnostic {
    let pool = subject.site.pool;
    let failures = candidates.iter().filter_map(|it| Some((it, subject.fit(it).err()?)));
    let closest = failures.rev().max_by_key(|(candidate, failure)| {
        let assignment = candidate.assign(pool, subject.instruction.operands);
        let progress = match *failure {
            Failure::Shape(Misshapen::Count) => 0,
            Failure::Shape(_) => 1,
            Failure::Operand(index, fault) => {
                2 * (index + 1) + usize::from(fault.problem != Problem::Kind)
            }
            Failure::Rule(..) | Failure::NoSampler => usize::MAX,
        };
        (assignment.is_ok_and(|it| candidate.resembles(pool, &it)), progress)
    });
    match closest {
        Some((it, Failure::Shape(Misshapen::Group(id, group)))) => {
            misshapen(subject, it, id, group)
        }
        Some((it, Failure::Operand(index, fault))) => faulty(subject, &it.operands[index], fault),
        Some((it, Failure::Rule(rule, assignment))) => conflict(subject, it, rule, &assignment),
        Some((it, Failure::NoSampler)) => no_sampler(subject, it),
        Some((_, Failure::Shape(Misshapen::Count))) | None => wrong_count(subject, candidates),
    }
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
    let conditions = declarations.iter().filter_map(|it| it.when.as_ref());
    let condition = conditions.filter(|it| candidate.reading.can_be_completed(it)).next_back()?;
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

fn faulty(subject: Subject, expected: &Expected, Fault { id, problem }: Fault) -> Diagnostic {
    let site = subject.site;
    let (code, wanted) = wanted(site, id, expected, problem);
    let found = match problem {
        Problem::Length(length) => format!("it has {length}"),
        Problem::Range | Problem::Sign | Problem::Selector => format!("it is {}", site.quote(id)),
        Problem::Direction => format!("{} is none", site.quote(id)),
        _ => site.statement(id),
    };
    let message =
        format!("`{}` needs {wanted} as operand `{}`, but {found}", subject.text(), expected.name);
    let mut diagnostic = site.error(code, message, id, &format!("expected {wanted}"));
    if let Problem::Mixed(neighbour) = problem {
        let place = site.module.place(site.pool.span(neighbour));
        diagnostic = diagnostic.with_related(place, site.statement(neighbour));
    }
    diagnostic.help.extend(advice(site.value(id), expected, problem));
    diagnostic
}

/// The code of a problem, and what should have been written.
fn wanted(
    site: &Site,
    id: OperandId,
    expected: &Expected,
    problem: Problem,
) -> (&'static Code, String) {
    let declaration = expected.declaration;
    let spaces = alternatives(&expected.spaces);
    match problem {
        Problem::Kind => (&codes::OPERAND_KIND, description(expected)),
        Problem::Type => (&codes::OPERAND_TYPE, description(expected)),
        Problem::Length(_) => (&codes::VECTOR_LENGTH, elements(expected.count.max(1))),
        Problem::Mixed(_) => (&codes::OPERAND_TYPE, "elements of one size and kind".into()),
        Problem::Range => (&codes::CONSTANT_RANGE, allowed_values(expected)),
        Problem::Sign => (&codes::OPERAND_KIND, "a value without `!` or `-`".into()),
        Problem::Selector => {
            let choices = match site.value(id) {
                Value::Register(_, Some(_)) | Value::Special(_) => {
                    Some("`.x`, `.y`, `.z` or `.w`".into())
                }
                _ => declaration.selector_choices(),
            };
            (
                &codes::OPERAND_KIND,
                choices.map_or("no selector".into(), |it| format!("the selector {it}")),
            )
        }
        Problem::Base if spaces == "tmem" => {
            (&codes::OPERAND_TYPE, "an address in a 32-bit register".into())
        }
        Problem::Base => (&codes::OPERAND_TYPE, "a variable or an integer register".into()),
        Problem::Space => (&codes::ADDRESS_SPACE, format!("a {spaces} address")),
        Problem::Absolute => (&codes::ADDRESS_SPACE, "a variable or a register".into()),
        Problem::Narrow => (&codes::ADDRESS_SPACE, "a 64-bit address".into()),
        Problem::Direction => {
            let way = if declaration.role == crate::isa::Role::Store { "written" } else { "read" };
            (&codes::ADDRESS_SPACE, format!("a parameter that can be {way}"))
        }
    }
}

fn elements(count: usize) -> String {
    format!("{count} element{}", if count == 1 { "" } else { "s" })
}

fn allowed_values(expected: &Expected) -> String {
    match (&expected.declaration.values, expected.declaration.multiple) {
        (Some(values), Some(multiple)) => format!("a multiple of {multiple} among {values}"),
        (Some(values), None) => values.to_string(),
        (None, Some(multiple)) => format!("a multiple of {multiple}"),
        (None, None) => "a fraction above 0 and up to 1".into(),
    }
}

/// What the operand may be, such as "a `.u32` register or constant".
fn description(expected: &Expected) -> String {
    if expected.role().is_address() {
        return "a plain address".into();
    }
    let types = alternatives(expected.formats.iter().map(|format| format!("`.{}`", format.name)));
    let holder = match expected.has(Flag::Constant) {
        true => "constant",
        false if expected.takes_constants() && expected.has_literals() => "value",
        false => "register",
    };
    let number = (!expected.formats.is_empty()).then(|| match expected.count {
        0 => format!("a {types} {holder}"),
        1 => format!("a {types} {holder} in braces"),
        count => format!("a vector of {count} {types} {holder}s"),
    });
    let others = expected.declaration.types.iter().filter(|it| matches!(it, TypeRule::Other(_)));
    alternatives(others.map(ToString::to_string).chain(number))
}

fn advice(value: Value, expected: &Expected, problem: Problem) -> Option<String> {
    // That `.f16x2` passes for an integer is no advice.
    let advisable =
        expected.register_types().filter(|&ty| ty != Type::F16x2 || !expected.is_integral());
    let registers = || alternatives(advisable.map(|ty| format!("`{ty}`")));
    Some(match (problem, value) {
        (Problem::Type, Value::Register(..)) if expected.register_types().next().is_some() => {
            format!("a register of type {} would do", registers())
        }
        (Problem::Type, Value::Constant(constant)) => match constant.integer() {
            Some(value) if expected.takes_float(32) => format!("write `{value}.0`"),
            _ if !expected.has_literals() => {
                "this type has no literals: `mov` the bits into a register".into()
            }
            _ => return None,
        },
        (Problem::Type, Value::Special(_)) => "`cvt` changes the width".into(),
        (Problem::Kind, Value::Special(_))
            if !expected.role().writes() && !expected.has(Flag::Special) =>
        {
            "copy the special register with `mov` first".into()
        }
        (Problem::Kind, Value::Variable(..)) if !expected.formats.is_empty() => {
            "`ld` and `st` reach a variable's value, and `mov` gives its address".into()
        }
        (Problem::Space, Value::Variable(space, _))
            if !matches!(space, Space::Tex | Space::Param) =>
        {
            format!("name its state space, `{space}`, in the instruction")
        }
        (Problem::Absolute, _) => "only `.local` takes a number as an address".into(),
        (Problem::Narrow, _) if expected.role().is_address() => {
            "name the state space if it is not global, or widen the address".into()
        }
        (Problem::Direction, _) => "a function reads its parameters and writes its results".into(),
        _ => return None,
    })
}

impl Site<'_> {
    /// An error at an operand, which shows the declaration of the name in it.
    fn error(
        &self,
        code: &'static Code,
        message: String,
        id: OperandId,
        label: &str,
    ) -> Diagnostic {
        let declared = self.variable(id).and_then(|variable| self.module.place(variable.span));
        Diagnostic::error(code, message)
            .at(self.module.place(self.pool.span(id)), label)
            .with_related(declared, "declared here")
    }

    /// The operand as it is written, if it is short enough to repeat.
    fn quote(&self, id: OperandId) -> String {
        let names = &self.module.names;
        let selector = |it: Option<_>| it.map_or("", |it| names.text(it));
        match self.pool[id] {
            Operand::Not(name) => format!("`!{}`", names.display(name)),
            Operand::Negate(name, it) => format!("`-{}{}`", names.display(name), selector(it)),
            Operand::Select(name, it) => format!("`{}{}`", names.display(name), names.text(it)),
            Operand::Constant(Constant::F32(bits)) => format!("`0f{bits:08X}`"),
            Operand::Constant(Constant::F64(bits)) => format!("`{:?}`", f64::from_bits(bits)),
            Operand::Constant(Constant::Signed(value)) => format!("`{value}`"),
            Operand::Constant(Constant::Unsigned(value)) => format!("`{value}`"),
            other => {
                other.name().map_or("this".into(), |name| format!("`{}`", names.display(name)))
            }
        }
    }

    /// What the operand is, such as "`%r1` is a `.b64` register".
    fn statement(&self, id: OperandId) -> String {
        let selected = matches!(self.pool[id], Operand::Select(..));
        let what = match self.value(id) {
            Value::Register(ty, Some(length)) if !selected => {
                format!("a `.v{length} {ty}` register")
            }
            Value::Register(ty, _) => format!("a `{ty}` register"),
            Value::Special(it) if it.is_vector() && !selected => "a vector special register".into(),
            Value::Special(it) => format!("a `{}` special register", it.ty()),
            Value::Constant(Constant::F32(_)) => "a 32-bit floating-point constant".into(),
            Value::Constant(Constant::F64(_)) => "a 64-bit floating-point constant".into(),
            Value::Constant(_) => "an integer constant".into(),
            Value::Variable(_, ty) if Type::is_opaque(ty) => format!("a `{ty}`"),
            Value::Variable(space, _) => format!("a `{space}` variable"),
            Value::Function => "a function".into(),
            Value::Label => "a label".into(),
            Value::BranchTargets => "a `.branchtargets` list".into(),
            Value::CallSignature => "a description of a callee".into(),
            Value::Sink => "the sink `_`".into(),
            Value::Undeclared => "a name".into(),
            Value::Compound => compound(self.pool[id]),
        };
        format!("{} is {what}", self.quote(id))
    }
}

fn compound(operand: Operand) -> String {
    let count = operand.children().len();
    match operand {
        Operand::Vector(_) => format!("a vector of {}", elements(count)),
        Operand::Address(_) if count == 1 => "an address".into(),
        Operand::Address(_) => format!("{count} operands in brackets"),
        Operand::UnifiedAddress(_) => "a `.unified` address".into(),
        Operand::Pair(_) => "a pair".into(),
        _ => "a list".into(),
    }
}
