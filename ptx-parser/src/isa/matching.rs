//! Puts the modifiers of a mnemonic into the slots of a form.

use super::table::{Condition, Count, Form, Format, Logic, Opcode, Operator, Test};

/// A written modifier in its slot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Filled {
    pub(super) word: &'static str,
    /// Which of the modifiers after the instruction's name it is.
    pub(super) position: usize,
}

/// The modifiers of one mnemonic as one form reads them, whether or not they all fit.
#[derive(Clone, Debug)]
pub(super) struct Reading {
    pub(super) opcode: &'static Opcode,
    pub(super) form: &'static Form,
    /// What each slot of the form holds.
    pub(super) slots: Vec<Option<Filled>>,
    /// The positions of the modifiers that no slot took.
    pub(super) strays: Vec<usize>,
    /// The position of the first modifier that ptxas drops.
    pub(super) dropped: Option<usize>,
}

/// A modifier that stands too late.
#[derive(Clone, Copy, Debug)]
pub(super) enum Disorder {
    /// It must follow the instruction's name.
    NotLeading(Filled),
    /// The first must come before the second.
    Swapped(Filled, Filled),
}

impl Reading {
    pub(super) fn new(opcode: &'static Opcode, form: &'static Form, words: &[&str]) -> Self {
        let mut reading = Self {
            opcode,
            form,
            slots: vec![None; form.slots.len()],
            strays: Vec::new(),
            dropped: None,
        };
        for (position, word) in words.iter().enumerate() {
            let mut free = form.slots.iter().zip(&mut reading.slots).filter(|it| it.1.is_none());
            match free.find_map(|(slot, place)| Some((slot.find(word)?, place))) {
                Some((word, place)) => *place = Some(Filled { word, position }),
                None => reading.strays.push(position),
            }
        }
        reading
    }

    /// The reading without the strays that ptxas drops.
    pub(super) fn forgiving(mut self, words: &[&str]) -> Self {
        let (opcode, slots) = (self.opcode, &self.slots);
        let is_repeat =
            |word| slots.iter().flatten().any(|it| it.word == word) && opcode.lets_repeat(word);
        let dropped =
            self.strays.extract_if(.., |&mut at| is_repeat(words[at]) || opcode.ignores(words[at]));
        self.dropped = dropped.min();
        self
    }

    /// Whether every modifier has a slot, every slot that needs one has one, and the order is right.
    pub(super) fn fits(&self) -> bool {
        self.strays.is_empty() && self.missing().next().is_none() && self.disorder().is_none()
    }

    /// The indices of the slots that are empty and must not be.
    pub(super) fn missing(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len())
            .filter(|&at| self.slots[at].is_none() && !self.form.slots[at].optional)
    }

    pub(super) fn disorder(&self) -> Option<Disorder> {
        let filled = |group: &'static [usize]| group.iter().filter_map(|&at| self.slots[at]);
        let late = filled(&self.form.leading).enumerate().find(|(at, it)| it.position != *at);
        late.map(|(_, it)| Disorder::NotLeading(it)).or_else(|| {
            let mut pairs =
                self.form.ordered.iter().flat_map(|it| filled(it).zip(filled(it).skip(1)));
            pairs.find(|(a, b)| a.position > b.position).map(|(a, b)| Disorder::Swapped(a, b))
        })
    }

    pub(super) fn written(&self) -> impl Iterator<Item = Filled> {
        self.slots.iter().flatten().copied()
    }

    /// What the slot of this name holds; `None` if the form has no such slot.
    fn named(&self, name: &str) -> Option<Option<Filled>> {
        self.form.slots.iter().position(|slot| slot.name == name).map(|at| self.slots[at])
    }

    /// The modifier in the slot of this name.
    pub(super) fn slot(&self, name: &str) -> Option<&'static str> {
        self.named(name).flatten().map(|filled| filled.word)
    }

    /// The modifier that makes `test` hold. Tests of operands have none.
    pub(super) fn witness(&self, test: &Test) -> Option<Filled> {
        match test {
            Test::Written(name, set) => self.named(name).unwrap_or_else(|| {
                let members = set.as_deref().unwrap_or_default();
                self.written().find(|it| it.word == *name || members.iter().any(|m| m == it.word))
            }),
            Test::Holds(name, words) => {
                self.named(name)?.filter(|it| words.iter().any(|word| word == it.word))
            }
            Test::Same(first, second) => {
                self.named(second)?.filter(|it| Some(it.word) == self.slot(first))
            }
            Test::Operand(..) => None,
        }
    }

    /// The value of a condition on modifiers alone; no condition holds.
    pub(super) fn meets(&self, condition: Option<&Condition>) -> bool {
        condition.is_none_or(|it| it.holds(&|test| self.witness(test).is_some()))
    }

    /// The first written modifier that makes `condition` hold.
    pub(super) fn culprit(&self, condition: &Condition) -> Option<Filled> {
        self.reasons(condition).first().copied()
    }

    /// The written modifiers that make `condition` hold.
    pub(super) fn reasons(&self, condition: &Condition) -> Vec<Filled> {
        match condition {
            Logic::Atom(test) => self.witness(test).into_iter().collect(),
            Logic::Not(_) => Vec::new(),
            Logic::All(parts) => parts.iter().flat_map(|part| self.reasons(part)).collect(),
            Logic::Any(parts) => {
                let holding = parts.iter().find(|part| self.meets(Some(part)));
                holding.map_or(Vec::new(), |part| self.reasons(part))
            }
        }
    }

    /// Whether one more modifier can make `condition` hold.
    pub(super) fn can_be_completed(&self, condition: &Condition) -> bool {
        let empty = (0..self.slots.len()).filter(|&at| self.slots[at].is_none());
        let mut additions =
            empty.flat_map(|at| self.form.slots[at].values.iter().map(move |it| (at, it)));
        additions.any(|(at, word)| {
            let mut completed = self.clone();
            completed.slots[at] = Some(Filled { word, position: usize::MAX });
            completed.meets(Some(condition))
        })
    }

    pub(super) fn format(&self, slot: &str) -> Option<Format> {
        self.slot(slot).and_then(Format::named)
    }

    pub(super) fn count(&self, count: &Count) -> i64 {
        match count {
            Count::Number(number) => *number,
            Count::Slot(slot, letter) => {
                self.slot(slot).and_then(|word| number_in(word, *letter)).unwrap_or(0)
            }
            Count::Bits(slot) => self.format(slot).map_or(0, |format| format.bits.into()),
            Count::Binary(operator, parts) => {
                let (left, right) = (self.count(&parts[0]), self.count(&parts[1]));
                match operator {
                    Operator::Add => left + right,
                    Operator::Subtract => left - right,
                    Operator::Multiply => left * right,
                    Operator::Divide => left.checked_div(right).unwrap_or(0),
                }
            }
        }
    }
}

/// The first number in `word`, or the first that follows `letter`.
fn number_in(word: &str, letter: Option<&str>) -> Option<i64> {
    let number = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    match letter {
        Some(letter) => word.split(letter).skip(1).find_map(number),
        None => number(word.trim_start_matches(|c: char| !c.is_ascii_digit())),
    }
}
