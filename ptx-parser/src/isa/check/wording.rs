//! Says what one operand is, what it should be, and what would mend it.

use super::Subject;
use super::operand::{Fault, Problem};
use super::value::{Site, Value};
use crate::ast::{Constant, Operand, OperandId, Space, Type};
use crate::diagnostic::{Code, Diagnostic};
use crate::isa::codes;
use crate::isa::expected::Expected;
use crate::isa::table::{Flag, Role, TypeRule, alternatives};

pub(super) fn faulty(
    subject: Subject,
    expected: &Expected,
    Fault { id, problem }: Fault,
) -> Diagnostic {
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
        Problem::Space if expected.has(Flag::OnChip) => {
            (&codes::ADDRESS_SPACE, "a shared address".into())
        }
        Problem::Space => (&codes::ADDRESS_SPACE, format!("a {spaces} address")),
        Problem::Absolute => (&codes::ADDRESS_SPACE, "a variable or a register".into()),
        Problem::Narrow => (&codes::ADDRESS_SPACE, "a 64-bit address".into()),
        Problem::Direction => {
            let way = if declaration.role == Role::Store { "written" } else { "read" };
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
            if !matches!(space, Space::Tex | Space::Param) && !expected.has(Flag::OnChip) =>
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
    pub(super) fn error(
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
        match self.pool.get(id) {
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
    pub(super) fn statement(&self, id: OperandId) -> String {
        let selected = matches!(self.pool.get(id), Operand::Select(..));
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
            Value::Compound => compound(self.pool.get(id)),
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
