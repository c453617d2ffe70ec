//! The table in words, for the reference, `ptx explain` and messages.

use super::logic::{Count, Limit, Logic, OperandTest, Operator, Test};
use super::model::{
    Declaration, Demand, Flag, Form, Item, Kind, Opcode, Pattern, Ranges, Role, Rule, Slot,
    TypeRule,
};
use std::fmt::{self, Display, Formatter};

/// "a, b or c".
pub(crate) fn alternatives(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} or {last}", items.join(", ")) }
}

/// The modifiers as alternatives, a long list cut short.
fn modifiers(words: &[impl Display]) -> String {
    const SHOWN: usize = 20;
    let quoted = |word| format!("`.{word}`");
    match words {
        [first, second, .., last] if words.len() > SHOWN => {
            format!("one of {}, {}, … {}", quoted(first), quoted(second), quoted(last))
        }
        _ => alternatives(words.iter().map(quoted)),
    }
}

/// An atom of a gate or condition.
pub trait Atom: Display {
    /// Its negation in words, if there is a shorter way than "not".
    fn absence(&self) -> Option<String> {
        None
    }
}

impl Atom for Limit {}

impl Atom for Test {
    fn absence(&self) -> Option<String> {
        if let Self::Written(name, _) = self { Some(format!("no `.{name}`")) } else { None }
    }
}

impl<A: Atom> Display for Logic<A> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (parts, word) = match self {
            Self::Atom(atom) => return atom.fmt(f),
            Self::Not(part) => {
                let short = if let Self::Atom(atom) = &**part { atom.absence() } else { None };
                return f
                    .write_str(&short.unwrap_or_else(|| format!("not {}", part.inside(" not "))));
            }
            Self::All(parts) => (parts, " and "),
            Self::Any(parts) => (parts, " or "),
        };
        f.write_str(&parts.iter().map(|part| part.inside(word)).collect::<Vec<_>>().join(word))
    }
}

impl<A: Atom> Logic<A> {
    /// The text as an operand of `outer`, in parentheses if it has another operator.
    fn inside(&self, outer: &str) -> String {
        let text = self.to_string();
        let mixes = [" or ", " and "].iter().any(|&word| word != outer && text.contains(word));
        if mixes && !matches!(self, Self::Not(_)) { format!("({text})") } else { text }
    }
}

impl Display for Limit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(major, minor) => write!(f, ".version {major}.{minor}"),
            Self::Since(number) => write!(f, "sm_{number}+"),
            Self::Architecture(number) => write!(f, "sm_{number}a"),
            Self::Family(number) => write!(f, "sm_{number}f"),
        }
    }
}

impl Display for Test {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Written(name, None) => write!(f, "`.{name}`"),
            Self::Written(_, Some(words)) => f.write_str(&modifiers(words)),
            Self::Holds(slot, words) => write!(f, "{slot} {}", modifiers(words)),
            Self::Same(first, second) => write!(f, "the same {first} and {second}"),
            Self::Operand(name, test) => match test {
                OperandTest::Present => write!(f, "operand `{name}`"),
                OperandTest::Sink => write!(f, "`_` in `{name}`"),
                OperandTest::Register => write!(f, "a register as `{name}`"),
                OperandTest::Constant => write!(f, "a constant as `{name}`"),
                OperandTest::Vector => write!(f, "a vector as `{name}`"),
                OperandTest::Variable => write!(f, "a variable as `{name}`"),
                OperandTest::Negated => write!(f, "a negated `{name}`"),
                OperandTest::Selected => write!(f, "a selector on `{name}`"),
                OperandTest::Unified => write!(f, "`.unified` on `{name}`"),
                OperandTest::Value(values) => write!(f, "{values} as `{name}`"),
            },
        }
    }
}

impl Display for Ranges {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&alternatives(self.0.iter().map(|it| match (it.first == it.last, it.step) {
            (true, _) => it.first.to_string(),
            (false, 1) => format!("{} to {}", it.first, it.last),
            (false, step) => format!("{} to {} in steps of {step}", it.first, it.last),
        })))
    }
}

impl Display for Count {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Slot(slot, None) => write!(f, ".{slot}"),
            Self::Slot(slot, Some(letter)) => write!(f, ".{slot}[{letter}]"),
            Self::Bits(slot) => write!(f, "bits(.{slot})"),
            Self::Binary(operator, parts) => {
                let sign = match operator {
                    Operator::Add => '+',
                    Operator::Subtract => '-',
                    Operator::Multiply => '*',
                    Operator::Divide => '/',
                };
                write!(f, "({} {sign} {})", parts[0], parts[1])
            }
        }
    }
}

impl Display for TypeRule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(format) => write!(f, "`.{}`", format.name),
            Self::Slot(slot) => write!(f, "`.{slot}`"),
            Self::Wide(slot) => write!(f, "twice `.{slot}`"),
            Self::Part(slot) => write!(f, "a part of `.{slot}`"),
            Self::Space(space) => f.write_str(space),
            Self::Other(kind) => kind.fmt(f),
        }
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Label => "a label",
            Self::Targets => "a `.branchtargets` list",
            Self::Texture => "a `.texref`",
            Self::Sampler => "a `.samplerref`",
            Self::Surface => "a `.surfref`",
            Self::List => "a list in parentheses",
            Self::Any => "a name",
        })
    }
}

impl Display for Role {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "written",
            Self::Update => "read and written",
            Self::Load => "address read from",
            Self::Store => "address written to",
            Self::Modify => "address read and written",
            Self::Address => "address",
        })
    }
}

const FLAG_PHRASES: [(Flag, &str); 12] = [
    (Flag::Register, "no constant"),
    (Flag::Constant, "constant"),
    (Flag::Sink, "may be `_`"),
    (Flag::Pointer, "as wide as an address"),
    (Flag::Negate, "may have `-`"),
    (Flag::Loose, "may be wider"),
    (Flag::Special, "may be a special register"),
    (Flag::Symbol, "may be a variable's address"),
    (Flag::Unified, "may have `.unified`"),
    (Flag::Indexed, "index first"),
    (Flag::Padded, "may be padded to 4"),
    (Flag::Fraction, "a constant is above 0 and at most 1"),
];

impl Display for Declaration {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.role, alternatives(&self.types))?;
        if let Some(count) = &self.count {
            write!(f, " × `{count}`")?;
        }
        f.write_str(&self.remarks())?;
        self.when.as_ref().map_or(Ok(()), |when| write!(f, " (with {when})"))
    }
}

impl Declaration {
    /// What else is allowed or demanded of the operand, each after a semicolon.
    pub(crate) fn remarks(&self) -> String {
        let flags = FLAG_PHRASES.iter().filter(|(flag, _)| self.flags.has(*flag));
        let others = [
            self.values.as_ref().map(Ranges::to_string),
            self.multiple.map(|multiple| format!("a multiple of {multiple}")),
            self.selector_choices().map(|selectors| format!("selector {selectors}")),
        ];
        let remarks =
            flags.map(|&(_, phrase)| phrase.to_owned()).chain(others.into_iter().flatten());
        remarks.flat_map(|remark| ["; ".to_owned(), remark]).collect()
    }

    /// The video selectors that the operand may carry, in words.
    pub fn selector_choices(&self) -> Option<String> {
        self.selectors.as_deref().map(modifiers)
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.when {
            Some(when) => write!(f, "With {when}, it ")?,
            None => f.write_str("It ")?,
        }
        match &self.demand {
            Demand::Needs(gate) => write!(f, "needs {gate}"),
            Demand::Removed(gate) => write!(f, "is gone under {gate}"),
            Demand::Require(condition) => write!(f, "needs {condition}"),
            Demand::Forbid(condition) => write!(f, "excludes {condition}"),
        }
    }
}

impl Slot {
    /// The modifiers that it takes, in words.
    pub fn choices(&self) -> String {
        modifiers(&self.values)
    }
}

impl Display for Slot {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = if let [only] = &*self.values { only } else { self.name };
        if self.optional { write!(f, "{{.{name}}}") } else { write!(f, ".{name}") }
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, if self.optional { "?" } else { "" })
    }
}

impl Display for Pattern {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(item) => item.fmt(f),
            Self::Pair([first, second]) => write!(f, "{first}|{second}"),
            Self::Brackets(items, optional) => {
                write!(f, "[{}]{}", commas(items), if *optional { "?" } else { "" })
            }
        }
    }
}

fn commas(items: &[impl Display]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

impl Form {
    /// The form as one line, such as `add{.sat}.type d, a, b`.
    pub fn synopsis(&self, opcode: &str) -> String {
        let slots: String = self.slots.iter().map(Slot::to_string).collect();
        format!("{opcode}{slots} {}", commas(&self.operands)).trim_end().to_owned()
    }

    /// Whether `test` can hold for some instruction of this form.
    pub fn can_meet(&self, test: &Test) -> bool {
        let named = |name: &str| self.slots.iter().find(|slot| slot.name == name);
        let takes = |word: &str| self.slots.iter().any(|slot| slot.find(word).is_some());
        match test {
            Test::Written(name, set) => {
                let members = set.as_deref().unwrap_or_default();
                named(name).is_some() || takes(name) || members.iter().any(|word| takes(word))
            }
            Test::Holds(name, words) => {
                named(name).is_some_and(|slot| words.iter().any(|word| slot.find(word).is_some()))
            }
            Test::Same(first, second) => named(first).and(named(second)).is_some(),
            Test::Operand(name, _) => self.items().any(|item| item.name == *name),
        }
    }

    /// Whether `condition` is not plainly false for every instruction of this form.
    fn may_hold(&self, condition: &Logic<Test>) -> bool {
        match condition {
            Logic::Atom(test) => self.can_meet(test),
            Logic::Not(_) => true,
            Logic::All(parts) => parts.iter().all(|part| self.may_hold(part)),
            Logic::Any(parts) => parts.iter().any(|part| self.may_hold(part)),
        }
    }

    /// What there is to know about the form beyond its synopsis, a line each.
    fn facts(&self) -> Vec<String> {
        let applies = |when: &Option<_>| when.as_ref().is_none_or(|when| self.may_hold(when));
        let slots = self.slots.iter().filter(|slot| slot.values.len() > 1);
        let mut facts: Vec<_> =
            slots.map(|it| format!("`.{}`: {}", it.name, it.choices())).collect();
        for (item, declarations) in self.items().zip(&self.declarations) {
            let relevant = declarations.iter().filter(|it| applies(&it.when));
            facts.extend(relevant.map(|it| format!("`{}`, {it}", item.name)));
        }
        let rules = self.rules.iter().filter(|rule| match &rule.demand {
            Demand::Forbid(condition) => applies(&rule.when) && self.may_hold(condition),
            _ => applies(&rule.when),
        });
        facts.extend(rules.map(ToString::to_string));
        facts
    }
}

impl Opcode {
    /// The instruction's entry in the reference, in Markdown, without a heading.
    pub fn reference(&self) -> String {
        let list = |facts: &mut dyn Iterator<Item = &String>| -> String {
            let lines: String = facts.map(|fact| format!("- {fact}\n")).collect();
            if lines.is_empty() { lines } else { format!("\n{lines}") }
        };
        let facts: Vec<_> = self.forms.iter().map(Form::facts).collect();
        let is_shared =
            |fact: &&String| facts.len() > 1 && facts.iter().all(|it| it.contains(fact));
        let mut text = format!("{}\n", self.about);
        for (form, own) in self.forms.iter().zip(&facts) {
            text += &format!("\n```ptx\n{}\n```\n", form.synopsis(self.name));
            if !form.about.is_empty() {
                text += &format!("\n{}\n", form.about);
            }
            text += &list(&mut own.iter().filter(|fact| !is_shared(fact)));
        }
        let shared = list(&mut facts.iter().take(1).flatten().filter(is_shared));
        if !shared.is_empty() {
            text += &format!("\nIn every form:\n{shared}");
        }
        text
    }
}
