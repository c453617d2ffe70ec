//! Says what is wrong with a mnemonic that no form takes.
//!
//! The form that comes closest decides which modifier is blamed.

use super::Subject;
use crate::diagnostic::{Code, Diagnostic, nearest_name};
use crate::isa::candidate::Candidate;
use crate::isa::matching::{Disorder, Filled, Reading};
use crate::isa::mnemonic::modifiers;
use crate::isa::table::{Demand, Format, Opcode, Rule, Slot, alternatives};
use crate::isa::{catalogue, codes};

/// A diagnostic that is not yet placed.
#[derive(Debug)]
pub(in crate::isa) struct Complaint {
    code: &'static Code,
    message: String,
    /// The length of the instruction's name and the position of the guilty modifier, if there is one.
    guilty: Option<(usize, usize)>,
    label: String,
    help: Vec<String>,
    /// A misspelt part of the guilty text, and what was meant.
    misspelling: Option<(String, String)>,
}

impl Complaint {
    pub(in crate::isa) fn new(text: &str) -> Self {
        let readings = catalogue::starting(text).flat_map(|opcode| {
            let words = modifiers(opcode, text);
            opcode
                .forms
                .iter()
                .map(move |form| Reading::new(opcode, form, &words).forgiving(&words))
        });
        match readings.min_by_key(distance) {
            Some(reading) => of_reading(reading, text),
            None => unknown_instruction(text),
        }
    }

    fn of(code: &'static Code, message: String) -> Self {
        Self {
            code,
            message,
            guilty: None,
            label: String::new(),
            help: Vec::new(),
            misspelling: None,
        }
    }

    fn at(self, opcode: &Opcode, position: usize, label: impl Into<String>) -> Self {
        Self { guilty: Some((opcode.name.len(), position)), label: label.into(), ..self }
    }

    fn with_help(mut self, help: Option<String>) -> Self {
        self.help.extend(help);
        self
    }

    pub(super) fn diagnostic(&self, subject: Subject) -> Diagnostic {
        let span = match self.guilty {
            Some((name_length, position)) => subject.modifier_span(name_length, position),
            None => subject.mnemonic_span(),
        };
        let place = subject.site.module.place(span);
        let diagnostic = self.unplaced().at(place.clone(), &self.label);
        match &self.misspelling {
            Some((written, meant)) => {
                diagnostic.with_suggestion(place.and_then(|it| it.find(written)), meant)
            }
            None => diagnostic,
        }
    }

    pub(in crate::isa) fn unplaced(&self) -> Diagnostic {
        let mut diagnostic = Diagnostic::error(self.code, &self.message);
        diagnostic.help.clone_from(&self.help);
        diagnostic
    }
}

/// How far a reading is from fitting. The type says most about which form is meant.
fn distance(reading: &Reading) -> usize {
    let weight = |at: usize| if reading.form.slots[at].is_type() { 3 } else { 2 };
    let missing: usize = reading.missing().map(weight).sum();
    3 * reading.strays.len() + missing + if is_swapped(reading) { 5 } else { 0 }
}

fn is_swapped(reading: &Reading) -> bool {
    matches!(reading.disorder(), Some(Disorder::Swapped(..)))
}

/// The start of a text that may be as long as the file.
fn shortened(text: &str) -> String {
    const SHOWN: usize = 160;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn unknown_instruction(text: &str) -> Complaint {
    let words =
        |count: usize| text.match_indices('.').nth(count - 1).map_or(text, |it| &text[..it.0]);
    let first = words(1);
    let in_group = |name: &&str| name.split('.').next() == Some(first);
    let group: Vec<_> = catalogue::names().filter(in_group).collect();
    let choices = || catalogue::names().filter(|name| group.is_empty() || in_group(name));
    let similar =
        (1..=4).rev().map(words).find_map(|start| Some((start, nearest_name(start, choices())?)));
    let help = match similar {
        Some((_, name)) => Some(format!("did you mean `{name}`?")),
        None if group.is_empty() => None,
        None => Some(format!(
            "it must start with {}",
            alternatives(group.iter().map(|it| format!("`{it}`")))
        )),
    };
    let name = shortened(if group.is_empty() { first } else { text });
    let complaint =
        Complaint::of(&codes::UNKNOWN_INSTRUCTION, format!("unknown instruction `{name}`"));
    let misspelling = similar.map(|(written, meant)| (written.to_owned(), meant.to_owned()));
    Complaint { misspelling, ..complaint }.with_help(help)
}

fn of_reading(reading: Reading, text: &str) -> Complaint {
    let (opcode, form) = (reading.opcode, reading.form);
    let name = opcode.name;
    let words = modifiers(opcode, text);
    let foreign =
        reading.strays.iter().find(|&&at| !opcode.slots().any(|it| it.find(words[at]).is_some()));
    let complaint = if let Some(&position) = foreign {
        foreign_modifier(&reading, words[position], position, text)
    } else if let Some(&position) = reading.strays.first() {
        misfit(&reading, &words, position)
    } else if let Some(slot) = reading.missing().next() {
        let choices = missing_choices(opcode, &words, &form.slots[slot]);
        Complaint::of(&codes::MISSING_MODIFIER, format!("`{}` needs {choices}", shortened(text)))
    } else if let Some(disorder) = reading.disorder() {
        out_of_order(opcode, disorder)
    } else if let Err((reading, rule)) = Candidate::new(reading) {
        broken_rule(&reading, rule)
    } else {
        Complaint::of(&codes::ILLEGAL_MODIFIER, format!("no form of `{name}` has these modifiers"))
    };
    let pointer =
        format!("the closest form is `{}`; `ptx explain {name}` lists all", form.synopsis(name));
    let is_helpless = complaint.help.is_empty();
    complaint.with_help(is_helpless.then_some(pointer))
}

/// The warning about a modifier that ptxas drops.
pub(super) fn dropped(subject: Subject, opcode: &Opcode, position: usize) -> Diagnostic {
    let word = modifiers(opcode, subject.text())[position];
    let message = match opcode.ignores(word) {
        true => format!("`.{word}` means nothing on `{}`", opcode.name),
        false => format!("`{}` has `.{word}` twice", opcode.name),
    };
    let place = subject.site.module.place(subject.modifier_span(opcode.name.len(), position));
    Diagnostic::warning(&codes::IGNORED_MODIFIER, message).at(place, "ptxas ignores this")
}

/// One slot that takes all that `slots` take.
fn merged<'s>(slots: impl Iterator<Item = &'s Slot>) -> Slot {
    let mut values = Vec::new();
    for value in slots.flat_map(|slot| slot.values.iter()) {
        if !values.contains(value) {
            values.push(value.clone());
        }
    }
    Slot { name: "", values: values.into(), optional: false, bare: false }
}

/// What could fill `slot`, its namesakes, or the only gap of another form that takes all of `words`.
fn missing_choices(opcode: &'static Opcode, words: &[&str], slot: &Slot) -> String {
    let readings =
        opcode.forms.iter().map(|form| Reading::new(opcode, form, words).forgiving(words));
    let gaps =
        readings.filter(|it| it.strays.is_empty() && !is_swapped(it)).filter_map(|reading| {
            let gaps: Vec<_> = reading.missing().map(|at| &reading.form.slots[at]).collect();
            gaps.iter().find(|gap| gaps.len() == 1 || gap.name == slot.name).copied()
        });
    merged(gaps.chain([slot])).choices()
}

/// A modifier that no form of the instruction takes.
fn foreign_modifier(reading: &Reading, word: &str, position: usize, text: &str) -> Complaint {
    let opcode = reading.opcode;
    let (name, shown) = (opcode.name, shortened(word));
    let is_type = Format::named(word).is_some();
    let known = is_type || catalogue::knows_word(word);
    let mut complaint = if known {
        Complaint::of(&codes::ILLEGAL_MODIFIER, format!("`{name}` does not take `.{shown}`"))
    } else {
        Complaint::of(&codes::UNKNOWN_MODIFIER, format!("unknown modifier `.{shown}` on `{name}`"))
    };
    let own_words = opcode.slots().flat_map(|slot| slot.values.iter().map(|value| &**value));
    let gap =
        reading.missing().map(|at| &reading.form.slots[at]).find(|it| it.is_type() == is_type);
    let longer_name =
        catalogue::names().filter(|it| it.starts_with(name) && *it != name).find(|it| {
            it.split('.').any(|part| part == word)
                && it.split('.').all(|part| text.split('.').any(|it| it == part))
        });
    let help = if let Some(longer) = longer_name {
        Some(format!("did you mean `{longer}`? Those words must come first, in that order"))
    } else if let Some(similar) = nearest_name(word, own_words).filter(|_| !known) {
        complaint.misspelling = Some((format!(".{word}"), format!(".{similar}")));
        Some(format!("did you mean `.{similar}`?"))
    } else {
        gap.map(|gap| {
            format!(
                "it takes {}",
                merged(opcode.slots().filter(|it| it.name == gap.name)).choices()
            )
        })
    };
    complaint.at(opcode, position, "").with_help(help)
}

/// A modifier that the instruction takes, but not beside the others.
fn misfit(reading: &Reading, words: &[&str], position: usize) -> Complaint {
    let (opcode, word) = (reading.opcode, words[position]);
    let name = opcode.name;
    let mut filled = reading.form.slots.iter().zip(&reading.slots);
    let rival = filled.find_map(|(slot, filled)| slot.find(word).and(*filled));
    let together = |other: &Filled| {
        let mut readings =
            opcode.forms.iter().map(|form| Reading::new(opcode, form, &[other.word, word]));
        readings.any(|reading| reading.strays.is_empty())
    };
    let message = match rival.or_else(|| reading.written().find(|other| !together(other))) {
        Some(other) if other.word == word => format!("`{name}` has `.{word}` once too often"),
        Some(other) => format!("`{name}` does not take `.{word}` together with `.{}`", other.word),
        None => format!("`{name}` does not take `.{word}` together with the other modifiers"),
    };
    let gap = reading
        .missing()
        .next()
        .map(|at| format!("this form needs {}", reading.form.slots[at].choices()));
    Complaint::of(&codes::CONFLICTING_MODIFIERS, message).at(opcode, position, "").with_help(gap)
}

fn out_of_order(opcode: &Opcode, disorder: Disorder) -> Complaint {
    let name = opcode.name;
    let (late, message) = match disorder {
        Disorder::NotLeading(it) => {
            (it, format!("`.{}` must come first among the modifiers of `{name}`", it.word))
        }
        Disorder::Swapped(it, other) => {
            (it, format!("`.{}` must come before `.{}` on `{name}`", it.word, other.word))
        }
    };
    Complaint::of(&codes::MODIFIER_ORDER, message).at(opcode, late.position, "too late")
}

fn broken_rule(reading: &Reading, rule: &Rule) -> Complaint {
    let name = reading.opcode.name;
    let culprit = rule.when.as_ref().and_then(|when| reading.culprit(when));
    let what = culprit.map_or(format!("`{name}`"), |it| format!("`.{}` on `{name}`", it.word));
    let (code, rest, other) = match &rule.demand {
        Demand::Forbid(condition) => {
            let others = reading.reasons(condition);
            let quoted: Vec<_> = others.iter().map(|it| format!("`.{}`", it.word)).collect();
            let rest = if others.is_empty() { condition.to_string() } else { quoted.join(" and ") };
            (
                &codes::CONFLICTING_MODIFIERS,
                format!("does not go with {rest}"),
                others.first().copied(),
            )
        }
        Demand::Require(condition) if reading.can_be_completed(condition) => {
            (&codes::MISSING_MODIFIER, format!("needs {condition}"), None)
        }
        Demand::Require(condition) => {
            (&codes::CONFLICTING_MODIFIERS, format!("goes only with {condition}"), None)
        }
        Demand::Needs(_) | Demand::Removed(_) => {
            (&codes::ILLEGAL_MODIFIER, "is not allowed".into(), None)
        }
    };
    let complaint = Complaint::of(code, format!("{what} {rest}"));
    match culprit.or(other) {
        Some(filled) => complaint.at(reading.opcode, filled.position, ""),
        None => complaint,
    }
}
