//! The table's three kinds of expression: gates, conditions and counts.

use super::cursor::{Cursor, Result};
use super::model::{Ranges, Words};
use super::scope::Scope;

/// Atoms joined by `and`, `or` and `not`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Logic<A> {
    /// One atom.
    Atom(A),
    /// Holds if its part does not.
    Not(Box<Self>),
    /// Holds if every part does, and so if there is none.
    All(Vec<Self>),
    /// Holds if some part does.
    Any(Vec<Self>),
}

/// A statement about `.version` and `.target`.
pub type Gate = Logic<Limit>;

/// A statement about the modifiers and operands of an instruction.
pub type Condition = Logic<Test>;

/// An atom of a [`Gate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    /// This major and minor version, or a later one.
    Version(u8, u8),
    /// Any target of this number or a higher one.
    Since(u16),
    /// The `a` target of this number.
    Architecture(u16),
    /// The `f` and `a` targets of this number's family, from this number on.
    Family(u16),
}

/// An atom of a [`Condition`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// A modifier is written or a slot filled; with the members of the set of that name, if any.
    Written(&'static str, Option<Words>),
    /// A slot holds one of these modifiers.
    Holds(&'static str, Words),
    /// Two slots hold the same modifier.
    Same(&'static str, &'static str),
    /// The named operand is written, and passes the test.
    Operand(&'static str, OperandTest),
}

/// What a [`Condition`] can ask about an operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OperandTest {
    /// Nothing more.
    Present,
    /// It is `_`, or a vector that holds one.
    Sink,
    /// It is a register.
    Register,
    /// It is a constant.
    Constant,
    /// It is a vector.
    Vector,
    /// It names a variable.
    Variable,
    /// It is written with `-` or `!`.
    Negated,
    /// It carries a video selector.
    Selected,
    /// It is an address followed by `.unified`.
    Unified,
    /// It is a constant in these ranges.
    Value(Ranges),
}

/// The length of a vector operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Count {
    /// A number.
    Number(i64),
    /// The first number in a slot's modifier, or the one after the given letter.
    Slot(&'static str, Option<&'static str>),
    /// The size in bits of the type in a slot.
    Bits(&'static str),
    /// Arithmetic.
    Binary(Operator, Box<[Self; 2]>),
}

/// An operator of a [`Count`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `+`.
    Add,
    /// `-`.
    Subtract,
    /// `*`.
    Multiply,
    /// `/`, rounding towards zero.
    Divide,
}

type Atom<'a, A> = &'a dyn Fn(&mut Cursor) -> Result<Logic<A>>;

impl<A> Logic<A> {
    /// The value of the expression, given the values of its atoms.
    pub fn holds(&self, atom: &impl Fn(&A) -> bool) -> bool {
        match self {
            Self::Atom(it) => atom(it),
            Self::Not(part) => !part.holds(atom),
            Self::All(parts) => parts.iter().all(|part| part.holds(atom)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(atom)),
        }
    }

    /// Calls `visit` with each atom, from left to right.
    pub fn for_each_atom<'a>(&'a self, visit: &mut impl FnMut(&'a A)) {
        match self {
            Self::Atom(it) => visit(it),
            Self::Not(part) => part.for_each_atom(visit),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().for_each(|part| part.for_each_atom(visit));
            }
        }
    }

    fn read_any(cursor: &mut Cursor, atom: Atom<A>) -> Result<Self> {
        Self::read_joined(cursor, "or", Self::Any, |cursor| {
            Self::read_joined(cursor, "and", Self::All, |cursor| Self::read_term(cursor, atom))
        })
    }

    fn read_joined(
        cursor: &mut Cursor,
        keyword: &str,
        join: fn(Vec<Self>) -> Self,
        part: impl Fn(&mut Cursor) -> Result<Self>,
    ) -> Result<Self> {
        let first = part(cursor)?;
        if !cursor.keyword(keyword) {
            return Ok(first);
        }
        let mut parts = vec![first, part(cursor)?];
        while cursor.keyword(keyword) {
            parts.push(part(cursor)?);
        }
        Ok(join(parts))
    }

    fn read_term(cursor: &mut Cursor, atom: Atom<A>) -> Result<Self> {
        if cursor.keyword("not") {
            Ok(Self::Not(Box::new(Self::read_term(cursor, atom)?)))
        } else if cursor.rest().starts_with('(') {
            cursor.parenthesised(|cursor| Self::read_any(cursor, atom))
        } else {
            atom(cursor)
        }
    }
}

pub(super) fn read_gate(cursor: &mut Cursor, scope: &Scope) -> Result<Gate> {
    Logic::read_any(cursor, &|cursor| {
        let word = cursor.word()?;
        let limit = if let Ok(major) = word.parse() {
            cursor.dotted()?.parse().ok().map(|minor| Limit::Version(major, minor))
        } else if let Some(gate) = scope.gate(word) {
            return Ok(gate.clone());
        } else {
            word.strip_prefix("sm_").and_then(target_limit)
        };
        limit.map(Logic::Atom).ok_or_else(|| format!("`{word}` is no version, target or gate"))
    })
}

fn target_limit(target: &str) -> Option<Limit> {
    if let Some(number) = target.strip_suffix('a') {
        number.parse().ok().map(Limit::Architecture)
    } else if let Some(number) = target.strip_suffix('f') {
        number.parse().ok().map(Limit::Family)
    } else {
        target.parse().ok().map(Limit::Since)
    }
}

pub(super) fn read_condition(cursor: &mut Cursor, scope: &Scope) -> Result<Condition> {
    Logic::read_any(cursor, &|cursor| read_test(cursor, scope).map(Logic::Atom))
}

fn read_test(cursor: &mut Cursor, scope: &Scope) -> Result<Test> {
    if cursor.eat(".") {
        let name = cursor.word()?;
        return Ok(if cursor.touches("(") {
            Test::Holds(name, scope.read_members(cursor)?)
        } else {
            Test::Written(name, scope.set(name).cloned())
        });
    }
    let name = cursor.word()?;
    if !cursor.touches("(") {
        return Ok(Test::Operand(name, OperandTest::Present));
    }
    cursor.parenthesised(|cursor| {
        if name == "same" {
            let first = cursor.dotted()?;
            cursor.expect(",")?;
            return Ok(Test::Same(first, cursor.dotted()?));
        }
        Ok(Test::Operand(cursor.word()?, read_operand_test(name, cursor)?))
    })
}

fn read_operand_test(name: &str, cursor: &mut Cursor) -> Result<OperandTest> {
    Ok(match name {
        "sink" => OperandTest::Sink,
        "register" => OperandTest::Register,
        "constant" => OperandTest::Constant,
        "vector" => OperandTest::Vector,
        "variable" => OperandTest::Variable,
        "negated" => OperandTest::Negated,
        "selected" => OperandTest::Selected,
        "unified" => OperandTest::Unified,
        "value" => {
            cursor.expect(",")?;
            OperandTest::Value(cursor.ranges()?)
        }
        _ => return Err(format!("`{name}` is no test of an operand")),
    })
}

pub(super) fn read_count(cursor: &mut Cursor) -> Result<Count> {
    read_chain(cursor, [("+", Operator::Add), ("-", Operator::Subtract)], |cursor| {
        read_chain(cursor, [("*", Operator::Multiply), ("/", Operator::Divide)], read_factor)
    })
}

fn read_chain(
    cursor: &mut Cursor,
    operators: [(&str, Operator); 2],
    part: fn(&mut Cursor) -> Result<Count>,
) -> Result<Count> {
    let mut left = part(cursor)?;
    while let Some(&(_, operator)) = operators.iter().find(|(sign, _)| cursor.eat(sign)) {
        left = Count::Binary(operator, Box::new([left, part(cursor)?]));
    }
    Ok(left)
}

fn read_factor(cursor: &mut Cursor) -> Result<Count> {
    if cursor.rest().starts_with('(') {
        cursor.parenthesised(read_count)
    } else if cursor.keyword("bits") {
        cursor.parenthesised(Cursor::dotted).map(Count::Bits)
    } else if cursor.eat(".") {
        let slot = cursor.word()?;
        if !cursor.eat("[") {
            return Ok(Count::Slot(slot, None));
        }
        let letter = cursor.word()?;
        cursor.expect("]")?;
        Ok(Count::Slot(slot, Some(letter)))
    } else {
        cursor.number().map(Count::Number)
    }
}
