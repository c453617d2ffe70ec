//! Reads a file of the table, one instruction at a time.
//!
//! A module uses a few dozen of the table's instructions, so a file is only searched for where each
//! starts, and an instruction is read when it is first asked for.

use super::cursor::{self, Cursor};
use super::model::{Form, Opcode, Pattern, Slot};
use super::operands::read_patterns;
use super::scope::Scope;
use super::types::Format;
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

const INSTRUCTION: &str = "\ninstruction ";

/// A mistake in a file of the table.
#[derive(Clone, Debug)]
pub(crate) struct TableError {
    /// The line, from 1.
    pub(crate) line: usize,
    /// What is wrong.
    pub(crate) message: String,
}

type Result<T> = std::result::Result<T, TableError>;

/// One statement.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub(super) number: usize,
    text: &'static str,
}

impl Line {
    /// Runs `read`, which must take the whole statement.
    pub(super) fn read<T>(self, read: impl FnOnce(&mut Cursor) -> cursor::Result<T>) -> Result<T> {
        let mut cursor = Cursor::new(self.text);
        let value = read(&mut cursor).and_then(|value| cursor.end().map(|()| value));
        value.map_err(|message| TableError { line: self.number, message })
    }

    fn is(&self, keyword: &str) -> bool {
        self.text.strip_prefix(keyword).is_some_and(|rest| rest.starts_with(' '))
    }

    /// The text after the first word.
    fn argument(&self) -> &'static str {
        self.text.split_once(' ').map_or("", |(_, rest)| rest.trim())
    }
}

/// The statements of `text`, whose first line has the given number.
pub(super) fn lines(mut text: &'static str, mut number: usize) -> impl Iterator<Item = Line> {
    let all = std::iter::from_fn(move || {
        let (first, mut end) = (number, 0);
        for part in text.split_inclusive('\n') {
            (number, end) = (number + 1, end + part.len());
            if !part.trim_ascii_end().ends_with('\\') {
                break;
            }
        }
        let (line, rest) = text.split_at(end);
        text = rest;
        let code = line.split_once('#').map_or(line, |(code, _)| code);
        (end > 0).then(|| Line { number: first, text: code.trim_ascii() })
    });
    all.filter(|line| !line.text.is_empty())
}

/// A file of the table.
#[derive(Debug)]
pub(crate) struct Family {
    text: &'static str,
    /// Each instruction's name and the offset of its first line.
    starts: Vec<(&'static str, usize)>,
    common: Arc<Scope>,
    scope: OnceLock<Result<Arc<Scope>>>,
}

impl Family {
    /// Finds the instructions in the text of a file.
    pub(crate) fn new(text: &'static str, common: Arc<Scope>) -> Self {
        let starts = memchr::memmem::find_iter(text.as_bytes(), INSTRUCTION).map(|at| {
            let name = text[at + INSTRUCTION.len()..].split_ascii_whitespace().next();
            (name.unwrap_or_default(), at + 1)
        });
        Self { text, starts: starts.collect(), common, scope: OnceLock::new() }
    }

    /// The names of its instructions, in the order of the file.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.starts.iter().map(|start| start.0)
    }

    /// Its heading.
    #[allow(dead_code, reason = "only the generator reads it")]
    pub(crate) fn title(&self) -> Result<&str> {
        Ok(&self.scope()?.about)
    }

    /// Reads the instruction at this position of [`names`](Self::names).
    pub(crate) fn opcode(&self, index: usize) -> Result<Opcode> {
        let (statements, written_for) = self.statements(index)?;
        let mut sections = statements.chunk_by(|_, next| !next.is("form"));
        let head = sections.next().unwrap_or_default();
        let scope = Scope::read(Some(self.scope()?), head.iter().skip(1).copied())?;
        let forms = sections.map(|section| read_form(written_for, &scope, section));
        let forms = forms.collect::<Result<_>>()?;
        Ok(Opcode { name: self.starts[index].0, about: scope.about.clone(), forms, scope })
    }

    fn scope(&self) -> Result<&Arc<Scope>> {
        let end = self.starts.first().map_or(self.text.len(), |start| start.1);
        let read = || Scope::read(Some(&self.common), lines(&self.text[..end], 1));
        self.scope.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// An instruction's statements with `like` resolved, and the name that its forms start with.
    fn statements(&self, index: usize) -> Result<(Vec<Line>, &'static str)> {
        let mut own: Vec<Line> = self.block(index).collect();
        let Some(at) = own.iter().position(|line| line.is("like")) else {
            return Ok((own, self.starts[index].0));
        };
        let like = own.remove(at);
        let model = self.names().position(|name| name == like.argument()).ok_or_else(|| {
            TableError { line: like.number, message: "this file has no such instruction".into() }
        })?;
        let mut borrowed: Vec<Line> = self.block(model).skip(1).collect();
        let forms = borrowed.split_off(borrowed.iter().take_while(|line| !line.is("form")).count());
        borrowed.retain(|line| !line.is("about"));
        own.splice(1..1, borrowed);
        own.extend(forms);
        Ok((own, like.argument()))
    }

    fn block(&self, index: usize) -> impl Iterator<Item = Line> {
        let start = self.starts[index].1;
        let end = self.starts.get(index + 1).map_or(self.text.len(), |next| next.1);
        let number = memchr::memchr_iter(b'\n', &self.text.as_bytes()[..start]).count() + 1;
        lines(&self.text[start..end], number)
    }
}

/// Reads a `form` statement and those that follow it.
fn read_form(name: &str, outer: &Arc<Scope>, section: &[Line]) -> Result<Form> {
    let scope = Scope::read(Some(outer), section[1..].iter().copied())?;
    let (slots, operands) = section[0].read(|cursor| {
        cursor.expect("form")?;
        cursor.expect(name)?;
        let mut slots = Vec::new();
        while cursor.rest().starts_with(['.', '{']) {
            slots.push(read_slot(cursor, &scope)?);
        }
        Ok((slots, read_patterns(cursor)?))
    })?;
    let mut rules: Vec<_> =
        scope.outwards().flat_map(|it| it.rules.iter().rev()).cloned().collect();
    rules.reverse();
    Ok(Form {
        line: section[0].number,
        about: scope.about.clone(),
        ordered: ordered_groups(&slots, &scope),
        leading: scope.outwards().flat_map(|scope| positions(&slots, &scope.leading)).collect(),
        declarations: declarations(&operands, &scope),
        pure: scope.outwards().any(|scope| scope.pure),
        slots,
        operands,
        rules,
    })
}

fn read_slot(cursor: &mut Cursor, scope: &Scope) -> cursor::Result<Slot> {
    let optional = cursor.eat("{");
    let name = cursor.dotted()?;
    let (name, values, bare) = if cursor.touches("(") {
        (name, scope.read_members(cursor)?, false)
    } else if let Some(values) = scope.set(name) {
        (name, values.clone(), false)
    } else {
        let bare = Format::named(name).is_none();
        (if bare { name } else { "type" }, [Cow::Borrowed(name)].into(), bare)
    };
    if optional {
        cursor.expect("}")?;
    }
    Ok(Slot { name, values, optional, bare })
}

fn ordered_groups(slots: &[Slot], scope: &Scope) -> Vec<Vec<usize>> {
    let by_kind = [Slot::is_type, Slot::is_space]
        .map(|kind| (0..slots.len()).filter(|&at| kind(&slots[at])).collect::<Vec<_>>());
    let by_name = scope.outwards().flat_map(|scope| &scope.ordered);
    let by_name = by_name.map(|names| positions(slots, names).collect());
    by_kind.into_iter().chain(by_name).filter(|group| group.len() > 1).collect()
}

fn positions(slots: &[Slot], names: &[&str]) -> impl Iterator<Item = usize> {
    names.iter().filter_map(|name| slots.iter().position(|slot| slot.name == *name))
}

/// For each operand, its declarations in the innermost scope that has any.
fn declarations(operands: &[Pattern], scope: &Scope) -> Vec<Vec<Arc<super::Declaration>>> {
    let of_name = |name| {
        let in_scope = |scope: &Scope| -> Vec<_> {
            scope.declarations.iter().filter(|it| it.names.contains(&name)).cloned().collect()
        };
        scope.outwards().map(in_scope).find(|found| !found.is_empty()).unwrap_or_default()
    };
    operands.iter().flat_map(Pattern::items).map(|item| of_name(item.name)).collect()
}
