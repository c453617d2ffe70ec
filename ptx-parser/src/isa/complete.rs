//! What can follow the start of a mnemonic.

use super::candidate::gate_of;
use super::catalogue;
use super::gate::gate_holds;
use super::matching::{Filled, Reading};
use super::mnemonic::modifiers;
use super::table::{Condition, Demand, Logic, Opcode, Rule, Test};
use crate::target::{Target, Version};

/// A word that can come next in a mnemonic.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Continuation {
    /// The word, without its dot.
    pub word: &'static str,
    /// The instruction that it leads to.
    pub opcode: &'static str,
    /// The slot that takes it, or `None` if it is a part of the instruction's name.
    pub slot: Option<&'static str>,
}

/// The words that can follow `start` in a mnemonic that is valid under this `.version` and `.target`.
///
/// `start` is whole words, or empty for the first word. `rest` has the modifiers that are to stay after the new one.
///
/// ```
/// use ptx_parser::isa::continuations;
/// use ptx_parser::{Target, Version};
///
/// let after = |start, sm| continuations(start, &[], Version::new(8, 0), Target::sm(sm));
/// assert_eq!(after("popc", 80).iter().map(|it| it.word).collect::<Vec<_>>(), ["b32", "b64"]);
/// assert!(after("", 80).iter().any(|it| it.word == "redux"));
/// assert!(after("", 75).iter().all(|it| it.word != "redux"));
/// ```
pub fn continuations(
    start: &str,
    rest: &[&str],
    version: Version,
    target: Target,
) -> Vec<Continuation> {
    let header = Header { version, target };
    let mut found: Vec<Continuation> = Vec::new();
    let is_new = |found: &[Continuation], word| found.iter().all(|it| it.word != word);
    for opcode in catalogue::starting(start) {
        let written = modifiers(opcode, start);
        for form in &opcode.forms {
            for (slot, word) in
                form.slots.iter().flat_map(|slot| slot.values.iter().map(move |it| (slot, &**it)))
            {
                let words = || [&written[..], &[word], rest].concat();
                if is_new(&found, word) && header.can_complete(Reading::new(opcode, form, &words()))
                {
                    found.push(Continuation { word, opcode: opcode.name, slot: Some(slot.name) });
                }
            }
        }
    }
    for name in catalogue::names() {
        let tail = if start.is_empty() {
            Some(name)
        } else {
            name.strip_prefix(start).and_then(|it| it.strip_prefix('.'))
        };
        if let Some(word) = tail.and_then(|tail| tail.split('.').next())
            && is_new(&found, word)
            && catalogue::named(name).is_some_and(|opcode| header.has(opcode))
        {
            found.push(Continuation { word, opcode: name, slot: None });
        }
    }
    found
}

#[derive(Clone, Copy)]
struct Header {
    version: Version,
    target: Target,
}

/// A reading whose empty slots from `next` on may still be filled.
struct Draft {
    reading: Reading,
    next: usize,
}

impl Header {
    fn has(self, opcode: &'static Opcode) -> bool {
        opcode.forms.iter().any(|form| self.can_complete(Reading::new(opcode, form, &[])))
    }

    /// Whether more modifiers, written after these, give a mnemonic that breaks no rule.
    fn can_complete(self, reading: Reading) -> bool {
        reading.strays.is_empty() && self.search(&mut Draft { reading, next: 0 })
    }

    /// Backtracks over the slots, so its depth is their number.
    fn search(self, draft: &mut Draft) -> bool {
        let (form, at) = (draft.reading.form, draft.next);
        if draft.reading.disorder().is_some()
            || form.rules.iter().any(|rule| self.is_broken(rule, draft))
        {
            return false;
        }
        let Some(slot) = form.slots.get(at) else { return true };
        let (written, position) = (draft.reading.slots[at], draft.reading.written().count());
        let as_it_is = (written.is_some() || slot.optional).then_some(written);
        let words = slot.values.iter().filter(|_| written.is_none());
        let mut choices =
            as_it_is.into_iter().chain(words.map(|word| Some(Filled { word, position })));
        let is_possible = choices.any(|choice| {
            (draft.reading.slots[at], draft.next) = (choice, at + 1);
            self.search(draft)
        });
        draft.reading.slots[at] = written;
        is_possible
    }

    /// Whether `rule` fails whatever fills the other slots, and whatever the operands are.
    fn is_broken(self, rule: &Rule, draft: &Draft) -> bool {
        rule.when.as_ref().is_none_or(|when| draft.value(when) == Some(true))
            && match &rule.demand {
                Demand::Require(condition) => draft.value(condition) == Some(false),
                Demand::Forbid(condition) => draft.value(condition) == Some(true),
                Demand::Needs(_) | Demand::Removed(_) => {
                    gate_of(rule).is_some_and(|gate| !gate_holds(&gate, self.version, self.target))
                }
            }
    }
}

impl Draft {
    /// `None` while it depends on an open slot or an operand.
    fn value(&self, condition: &Condition) -> Option<bool> {
        let (parts, decisive) = match condition {
            Logic::Atom(test) if self.reading.witness(test).is_some() => return Some(true),
            Logic::Atom(test) => return (!self.may_come_to_hold(test)).then_some(false),
            Logic::Not(part) => return self.value(part).map(|value| !value),
            Logic::All(parts) => (parts, false),
            Logic::Any(parts) => (parts, true),
        };
        let mut value = Some(!decisive);
        for part in parts {
            match self.value(part) {
                Some(known) if known == decisive => return Some(decisive),
                Some(_) => {}
                None => value = None,
            }
        }
        value
    }

    fn may_come_to_hold(&self, test: &Test) -> bool {
        let slots = self.reading.form.slots.iter().zip(&self.reading.slots).skip(self.next);
        let mut open = slots.filter(|(_, filled)| filled.is_none()).map(|(slot, _)| slot);
        match test {
            Test::Written(name, set) => open.any(|slot| {
                let mut members = set.iter().flat_map(|set| set.iter());
                slot.name == *name
                    || slot.find(name).is_some()
                    || members.any(|it| slot.find(it).is_some())
            }),
            Test::Holds(name, _) => open.any(|slot| slot.name == *name),
            Test::Same(first, second) => open.any(|slot| [*first, *second].contains(&slot.name)),
            Test::Operand(..) => self.reading.form.can_meet(test),
        }
    }
}
