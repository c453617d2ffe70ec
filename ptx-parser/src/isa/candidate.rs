//! A form that matches a mnemonic, with all that the modifiers decide worked out.

use std::ops::Range;

use super::expected::Expected;
use super::matching::Reading;
use super::table::{
    Condition, Demand, Form, Gate, Logic, Opcode, OperandTest, Pattern, Rule, Test,
};

/// How the operands between two commas are put together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One operand.
    Plain,
    /// `[a]`: one operand that is an address.
    Address,
    /// `d|p`.
    Pair,
    /// `[a, b]`.
    Brackets,
}

/// What stands between two commas.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// How its operands are put together.
    pub layout: Layout,
    /// Whether it may be left out.
    pub optional: bool,
    /// Its operands, as indices into [`Candidate::operands`].
    pub operands: Range<usize>,
}

/// A test of the operand with this index.
pub(super) type Probe = (usize, &'static OperandTest);

/// A rule whose effect depends on the operands.
#[derive(Clone, Debug)]
pub(super) struct OpenRule {
    pub(super) rule: &'static Rule,
    /// When its gate applies, or its constraint is broken.
    pub(super) trigger: Logic<Probe>,
}

/// One reading of a mnemonic that the table allows.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub(super) reading: Reading,
    pub(super) groups: Vec<Group>,
    pub(super) operands: Vec<Expected>,
    /// How many of the groups cannot be left out.
    pub(super) required: usize,
    /// Whether each group is one plain operand that cannot be left out, as in most instructions.
    pub(super) is_flat: bool,
    /// The gates that apply whatever the operands are.
    pub(super) gates: Vec<&'static Rule>,
    pub(super) open_rules: Vec<OpenRule>,
}

impl Candidate {
    /// Fails with the first constraint that the modifiers break.
    pub(super) fn new(reading: Reading) -> Result<Self, (Reading, &'static Rule)> {
        let (groups, operands) = resolve_operands(&reading);
        let (mut gates, mut open_rules) = (Vec::new(), Vec::new());
        for rule in &reading.form.rules {
            match (trigger(rule, &reading, &operands), &rule.demand) {
                (Partial::Known(false), _) => {}
                (Partial::Known(true), Demand::Needs(_) | Demand::Removed(_)) => {
                    gates.push(&**rule)
                }
                (Partial::Known(true), _) => return Err((reading, rule)),
                (Partial::Open(trigger), _) => open_rules.push(OpenRule { rule, trigger }),
            }
        }
        let required = groups.iter().filter(|group| !group.optional).count();
        let is_flat = groups.iter().all(|group| group.layout == Layout::Plain && !group.optional);
        Ok(Self { reading, groups, operands, required, is_flat, gates, open_rules })
    }

    /// The instruction.
    pub fn opcode(&self) -> &'static Opcode {
        self.reading.opcode
    }

    /// The form.
    pub fn form(&self) -> &'static Form {
        self.reading.form
    }

    /// What stands between the commas, without the operands that the modifiers leave out.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The named operands of all groups.
    pub fn operands(&self) -> &[Expected] {
        &self.operands
    }

    /// The operands of a group by their names, put together as they are written.
    pub(super) fn synopsis(&self, group: &Group) -> String {
        let mark = |optional| if optional { "?" } else { "" };
        let operands = self.operands[group.operands.clone()].iter();
        let names: Vec<_> =
            operands.map(|it| format!("{}{}", it.name, mark(it.optional))).collect();
        match group.layout {
            Layout::Plain | Layout::Pair => names.join("|"),
            _ => format!("[{}]{}", names.join(", "), mark(group.optional)),
        }
    }

    /// `mnemonic` with the names of its operands.
    pub(super) fn written(&self, mnemonic: &str) -> String {
        let groups: Vec<_> = self.groups.iter().map(|group| self.synopsis(group)).collect();
        format!("{mnemonic} {}", groups.join(", ")).trim_end().to_owned()
    }

    /// A line of help that shows the operands after `mnemonic`.
    pub(super) fn usage(&self, mnemonic: &str) -> String {
        format!("the form is `{}`", self.written(mnemonic))
    }

    /// The gate that applies whatever the operands are.
    pub fn gate(&self) -> Gate {
        Logic::All(self.gates.iter().filter_map(|rule| gate_of(rule)).collect())
    }
}

/// What a rule asks of `.version` and `.target`.
pub(super) fn gate_of(rule: &Rule) -> Option<Gate> {
    match &rule.demand {
        Demand::Needs(gate) => Some(gate.clone()),
        Demand::Removed(gate) => Some(Logic::Not(Box::new(gate.clone()))),
        Demand::Require(_) | Demand::Forbid(_) => None,
    }
}

fn resolve_operands(reading: &Reading) -> (Vec<Group>, Vec<Expected>) {
    let (mut groups, mut operands) = (Vec::new(), Vec::<Expected>::new());
    let mut indices = 0..;
    for pattern in &reading.form.operands {
        let start = operands.len();
        let items = pattern.items().iter().zip(&mut indices);
        operands.extend(items.filter_map(|(item, index)| Expected::new(reading, item, index)));
        let layout = match (pattern, &operands[start..]) {
            (_, []) => continue,
            (Pattern::Brackets(..), [only]) if only.role().is_address() => Layout::Address,
            (Pattern::Brackets(..), _) => Layout::Brackets,
            (Pattern::Pair(_), [_, _]) => Layout::Pair,
            _ => Layout::Plain,
        };
        groups.push(Group {
            layout,
            optional: pattern.optional(),
            operands: start..operands.len(),
        });
    }
    (groups, operands)
}

/// A condition after the modifiers have had their say.
enum Partial {
    Known(bool),
    Open(Logic<Probe>),
}

impl Partial {
    fn not(self) -> Self {
        match self {
            Self::Known(value) => Self::Known(!value),
            Self::Open(logic) => Self::Open(Logic::Not(Box::new(logic))),
        }
    }

    /// The conjunction of `parts` if `all`, or else their disjunction.
    fn join(parts: impl Iterator<Item = Self>, all: bool) -> Self {
        let mut open = Vec::new();
        for part in parts {
            match part {
                Self::Known(value) if value == all => {}
                Self::Known(value) => return Self::Known(value),
                Self::Open(logic) => open.push(logic),
            }
        }
        match open.len() {
            0 => Self::Known(all),
            1 => Self::Open(open.remove(0)),
            _ => Self::Open(if all { Logic::All(open) } else { Logic::Any(open) }),
        }
    }

    fn of(condition: &'static Condition, reading: &Reading, operands: &[Expected]) -> Self {
        let part = |part| Self::of(part, reading, operands);
        match condition {
            Logic::Atom(Test::Operand(name, test)) => {
                let index = operands.iter().position(|operand| operand.name == *name);
                index.map_or(Self::Known(false), |index| Self::Open(Logic::Atom((index, test))))
            }
            Logic::Atom(test) => Self::Known(reading.witness(test).is_some()),
            Logic::Not(inner) => part(inner).not(),
            Logic::All(parts) => Self::join(parts.iter().map(part), true),
            Logic::Any(parts) => Self::join(parts.iter().map(part), false),
        }
    }
}

/// When a rule's gate applies, or its constraint is broken.
fn trigger(rule: &'static Rule, reading: &Reading, operands: &[Expected]) -> Partial {
    let of = |condition| Partial::of(condition, reading, operands);
    let broken = std::iter::once_with(|| match &rule.demand {
        Demand::Require(condition) => of(condition).not(),
        Demand::Forbid(condition) => of(condition),
        Demand::Needs(_) | Demand::Removed(_) => Partial::Known(true),
    });
    Partial::join(rule.when.iter().map(of).chain(broken), true)
}
