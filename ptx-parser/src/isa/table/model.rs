//! What the table says about an instruction, once read.

use super::logic::{Condition, Count, Gate};
use super::scope::Scope;
use super::types::{Format, is_space};
use std::borrow::Cow;
use std::sync::Arc;

/// A set of modifiers or selectors, without their dots.
pub type Words = Arc<[Cow<'static, str>]>;

/// An instruction with all its forms.
#[derive(Debug)]
pub struct Opcode {
    /// The start of its mnemonics, such as `cp.async.bulk`.
    pub name: &'static str,
    /// What it does.
    pub about: String,
    /// The ways to write it.
    pub forms: Vec<Form>,
    pub(super) scope: Arc<Scope>,
}

impl Opcode {
    /// The slots of all its forms.
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.forms.iter().flat_map(|form| &form.slots)
    }

    /// Whether ptxas drops this modifier, for which no form has a use.
    pub fn ignores(&self, word: &str) -> bool {
        self.scope.outwards().any(|scope| scope.ignored.contains(&word))
            && self.slots().all(|slot| slot.find(word).is_none())
    }

    /// Whether ptxas lets this modifier be written twice.
    pub fn lets_repeat(&self, word: &str) -> bool {
        self.scope.outwards().any(|scope| scope.repeatable.contains(&word))
    }
}

/// One way to write an instruction.
#[derive(Debug)]
pub struct Form {
    /// The line of its file on which it stands.
    pub line: usize,
    /// What sets it apart from the other forms; often empty.
    pub about: String,
    /// Its modifiers, in the usual order.
    pub slots: Vec<Slot>,
    /// Groups of indices into `slots`, each of which must be written in order.
    pub ordered: Vec<Vec<usize>>,
    /// Indices into `slots` of those that must follow the instruction's name directly, in order.
    pub leading: Vec<usize>,
    /// Its operands.
    pub operands: Vec<Pattern>,
    /// For each of its [`items`](Self::items), the declarations; the first that applies counts.
    pub declarations: Vec<Vec<Arc<Declaration>>>,
    /// Its gates and constraints, with those of its instruction and file.
    pub rules: Vec<Arc<Rule>>,
    /// Whether it only computes its results from its operands.
    pub pure: bool,
}

impl Form {
    /// The most named operands that a form may have.
    pub const MAX_ITEMS: usize = 16;

    /// Its named operands, from left to right.
    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.operands.iter().flat_map(Pattern::items)
    }
}

/// A place for one modifier.
#[derive(Clone, Debug)]
pub struct Slot {
    /// The slot's name, which for a bare modifier is the modifier.
    pub name: &'static str,
    /// The modifiers that it takes.
    pub values: Words,
    /// Whether it may stay empty.
    pub optional: bool,
    /// Whether it is a modifier written as itself.
    pub bare: bool,
}

impl Slot {
    /// The slot's own copy of `word`, if it takes that modifier.
    pub fn find(&self, word: &str) -> Option<&str> {
        self.values.iter().map(|value| &**value).find(|value| *value == word)
    }

    /// Whether it takes types.
    pub fn is_type(&self) -> bool {
        self.values.iter().all(|value| Format::named(value).is_some())
    }

    /// Whether it takes state spaces.
    pub fn is_space(&self) -> bool {
        self.values.iter().all(|value| is_space(value))
    }
}

/// What stands between two commas of a form.
#[derive(Clone, Debug)]
pub enum Pattern {
    /// `a`.
    Plain(Item),
    /// `d|p`.
    Pair([Item; 2]),
    /// `[a]` or `[a, b]`, and whether the whole may be left out.
    Brackets(Vec<Item>, bool),
}

impl Pattern {
    /// The named operands in it.
    pub fn items(&self) -> &[Item] {
        match self {
            Self::Plain(item) => std::slice::from_ref(item),
            Self::Pair(items) => items,
            Self::Brackets(items, _) => items,
        }
    }

    /// Whether it may be left out as a whole.
    pub fn optional(&self) -> bool {
        match self {
            Self::Plain(item) | Self::Pair([item, _]) => item.optional,
            Self::Brackets(_, optional) => *optional,
        }
    }
}

/// A named operand of a form.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    /// Its name.
    pub name: &'static str,
    /// Whether it may be left out.
    pub optional: bool,
}

/// What some operands are.
#[derive(Debug)]
pub struct Declaration {
    /// The operands' names.
    pub names: Vec<&'static str>,
    /// What the instruction does with them.
    pub role: Role,
    /// The alternatives for their type, or for an address's state space.
    pub types: Vec<TypeRule>,
    /// Their length, for vectors.
    pub count: Option<Count>,
    /// What else is allowed or demanded.
    pub flags: Flags,
    /// The values that a constant may have.
    pub values: Option<Ranges>,
    /// What a constant must be a multiple of.
    pub multiple: Option<i64>,
    /// The video selectors that they may carry.
    pub selectors: Option<Words>,
    /// When this declaration applies.
    pub when: Option<Condition>,
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// It reads the value.
    Read,
    /// It writes the register.
    Write,
    /// It reads the register and writes it.
    Update,
    /// It reads the memory at this address.
    Load,
    /// It writes the memory at this address.
    Store,
    /// It reads and writes the memory at this address.
    Modify,
    /// It uses this address without reading or writing the memory there.
    Address,
}

impl Role {
    /// Whether registers in the operand are read, as those in any address are.
    pub fn reads(self) -> bool {
        self != Self::Write
    }

    /// Whether registers in the operand are written.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Update)
    }

    /// Whether the operand is an address.
    pub fn is_address(self) -> bool {
        !matches!(self, Self::Read | Self::Write | Self::Update)
    }
}

/// One alternative for the type of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeRule {
    /// This type.
    Fixed(Format),
    /// The type or state space in a slot.
    Slot(&'static str),
    /// Twice the type in a slot.
    Wide(&'static str),
    /// The type in a slot, divided among the elements of the vector.
    Part(&'static str),
    /// This state space, `generic` or `tmem`.
    Space(&'static str),
    /// Something that is not a number.
    Other(Kind),
}

/// The operands that are not numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A label.
    Label,
    /// A `.branchtargets` list.
    Targets,
    /// A `.texref` variable.
    Texture,
    /// A `.samplerref` variable.
    Sampler,
    /// A `.surfref` variable.
    Surface,
    /// A list in parentheses, which the check of calls looks into.
    List,
    /// Anything else that the check of calls looks into.
    Any,
}

/// Something allowed or demanded of an operand; `isa/README.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Flag {
    Register,
    Constant,
    Sink,
    NoSink,
    Negate,
    Loose,
    Exact,
    Bare,
    Special,
    Symbol,
    Unified,
    Indexed,
    Padded,
    Each,
    Typed,
    Whole,
    OnChip,
    Narrow,
    Pointer,
    Fraction,
}

/// A set of [`Flag`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u32);

impl Flags {
    /// Whether `flag` is in the set.
    pub fn has(self, flag: Flag) -> bool {
        self.0 & (1 << flag as u32) != 0
    }

    pub(super) fn insert(&mut self, flag: Flag) {
        self.0 |= 1 << flag as u32;
    }
}

/// A gate or a constraint.
#[derive(Debug)]
pub struct Rule {
    /// The line of its file on which it stands.
    pub line: usize,
    /// When it applies; always, if there is no condition.
    pub when: Option<Condition>,
    /// What must then be so.
    pub demand: Demand,
}

impl Rule {
    /// Whether it speaks of `.version` and `.target`.
    pub fn is_gate(&self) -> bool {
        matches!(self.demand, Demand::Needs(_) | Demand::Removed(_))
    }
}

/// What a [`Rule`] asks for.
#[derive(Debug)]
pub enum Demand {
    /// The gate holds.
    Needs(Gate),
    /// The gate does not hold.
    Removed(Gate),
    /// The condition holds.
    Require(Condition),
    /// The condition does not hold.
    Forbid(Condition),
}

/// A set of integers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranges(pub Vec<Steps>);

/// Integers at even distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    /// The lowest.
    pub first: i64,
    /// The upper bound, included.
    pub last: i64,
    /// The distance.
    pub step: i64,
}

impl Ranges {
    /// Whether `value` is in the set.
    pub fn contains(&self, value: i64) -> bool {
        self.0
            .iter()
            .any(|it| (it.first..=it.last).contains(&value) && (value - it.first) % it.step == 0)
    }

    /// The members.
    pub fn values(&self) -> impl Iterator<Item = i64> {
        self.0.iter().flat_map(|it| (it.first..=it.last).step_by(it.step as usize))
    }
}
