//! The statements that hold for a file, an instruction or a form.

use super::cursor::{Cursor, Result, expand};
use super::logic::{Gate, read_condition, read_gate};
use super::model::{Declaration, Demand, Rule, Words};
use super::operands::read_declaration;
use super::read::{Line, TableError, lines};
use std::borrow::Cow;
use std::sync::Arc;

/// Sets, gates, operands and rules, inside those of an outer scope.
#[derive(Debug, Default)]
pub(crate) struct Scope {
    outer: Option<Arc<Scope>>,
    sets: Vec<(&'static str, Words)>,
    gates: Vec<(&'static str, Gate)>,
    pub(super) declarations: Vec<Arc<Declaration>>,
    pub(super) rules: Vec<Arc<Rule>>,
    pub(super) ordered: Vec<Vec<&'static str>>,
    pub(super) leading: Vec<&'static str>,
    pub(super) ignored: Vec<&'static str>,
    pub(super) repeatable: Vec<&'static str>,
    pub(super) about: String,
    pub(super) pure: bool,
}

impl Scope {
    /// Reads `common.isa`.
    pub(crate) fn common(text: &'static str) -> std::result::Result<Arc<Self>, TableError> {
        Self::read(None, lines(text, 1))
    }

    pub(super) fn read(
        outer: Option<&Arc<Self>>,
        lines: impl IntoIterator<Item = Line>,
    ) -> std::result::Result<Arc<Self>, TableError> {
        let mut scope = Self { outer: outer.cloned(), ..Self::default() };
        for line in lines {
            line.read(|cursor| scope.read_statement(cursor, line.number))?;
        }
        Ok(Arc::new(scope))
    }

    /// This scope and those around it, from the inside out.
    pub(super) fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.outer.as_deref())
    }

    pub(super) fn set(&self, name: &str) -> Option<&Words> {
        let mut sets = self.outwards().flat_map(|scope| scope.sets.iter().rev());
        sets.find(|set| set.0 == name).map(|set| &set.1)
    }

    pub(super) fn gate(&self, name: &str) -> Option<&Gate> {
        let mut gates = self.outwards().flat_map(|scope| &scope.gates);
        gates.find(|gate| gate.0 == name).map(|gate| &gate.1)
    }

    /// `(a|b|set)`.
    pub(super) fn read_members(&self, cursor: &mut Cursor) -> Result<Words> {
        let mut words = Vec::new();
        cursor.parenthesised(|cursor| {
            cursor.separated("|", |cursor| {
                cursor.eat(".");
                self.add_member(cursor.word()?, &mut words)
            })
        })?;
        Ok(words.into())
    }

    fn add_member(&self, word: &'static str, words: &mut Vec<Cow<'static, str>>) -> Result<()> {
        match self.set(word) {
            Some(members) => words.extend_from_slice(members),
            None => expand(word, words)?,
        }
        Ok(())
    }

    fn read_statement(&mut self, cursor: &mut Cursor, line: usize) -> Result<()> {
        if cursor.rest().starts_with('.') {
            return self.read_set(cursor);
        }
        let start = *cursor;
        let keyword = cursor.word()?;
        match keyword {
            _ if cursor.touches(":") || cursor.touches(",") => {
                *cursor = start;
                self.declarations.push(Arc::new(read_declaration(cursor, self)?));
            }
            "about" | "family" => self.read_about(cursor),
            "pure" => self.pure = true,
            "gate" => {
                let name = cursor.word()?;
                cursor.expect("=")?;
                self.gates.push((name, read_gate(cursor, self)?));
            }
            "ordered" => self.ordered.push(cursor.dotted_words()?),
            "ignored" => self.ignored.extend(cursor.dotted_words()?),
            "repeatable" => self.repeatable.extend(cursor.dotted_words()?),
            "leading" => self.leading = cursor.dotted_words()?,
            _ => {
                *cursor = start;
                self.rules.push(Arc::new(self.read_rule(cursor, line)?));
            }
        }
        Ok(())
    }

    fn read_about(&mut self, cursor: &mut Cursor) {
        if !self.about.is_empty() {
            self.about.push(' ');
        }
        self.about.push_str(cursor.rest());
        *cursor = Cursor::new("");
    }

    fn read_set(&mut self, cursor: &mut Cursor) -> Result<()> {
        let name = cursor.dotted()?;
        cursor.expect("=")?;
        let mut words = Vec::new();
        for word in cursor.dotted_words()? {
            self.add_member(word, &mut words)?;
        }
        self.sets.push((name, words.into()));
        Ok(())
    }

    fn read_rule(&self, cursor: &mut Cursor, line: usize) -> Result<Rule> {
        let when = cursor.keyword("if").then(|| read_condition(cursor, self)).transpose()?;
        let demand = match cursor.word()? {
            "needs" => Demand::Needs(read_gate(cursor, self)?),
            "removed" => Demand::Removed(read_gate(cursor, self)?),
            "require" => Demand::Require(read_condition(cursor, self)?),
            "forbid" => Demand::Forbid(read_condition(cursor, self)?),
            word => return Err(format!("`{word}` starts no statement")),
        };
        Ok(Rule { line, when, demand })
    }
}
