//! Splits one statement of the table into words and punctuation.

use super::model::{Ranges, Steps};
use std::borrow::Cow;

/// What is wrong with a statement.
pub(super) type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Copy)]
pub(super) struct Cursor {
    rest: &'static str,
}

impl Cursor {
    pub(super) fn new(text: &'static str) -> Self {
        Self { rest: text }
    }

    /// The unread text, without leading space.
    pub(super) fn rest(&mut self) -> &'static str {
        let blank = self.rest.bytes().take_while(|b| b.is_ascii_whitespace() || *b == b'\\');
        self.rest = &self.rest[blank.count()..];
        self.rest
    }

    /// Whether `punctuation` follows with no space before it.
    pub(super) fn touches(&self, punctuation: &str) -> bool {
        self.rest.starts_with(punctuation)
    }

    pub(super) fn eat(&mut self, punctuation: &str) -> bool {
        self.rest().strip_prefix(punctuation).map(|rest| self.rest = rest).is_some()
    }

    pub(super) fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.wanted(&format!("`{punctuation}`"))) }
    }

    pub(super) fn keyword(&mut self, keyword: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.try_word() == Some(keyword);
        if found {
            *self = ahead;
        }
        found
    }

    /// Letters, digits, `_`, colons as in `sp::2:4`, and `<..>` counters.
    pub(super) fn try_word(&mut self) -> Option<&'static str> {
        let bytes = self.rest().as_bytes();
        let mut end = 0;
        while let Some(&byte) = bytes.get(end) {
            end += match byte {
                b':' if bytes.get(end + 1) == Some(&b':') => 2,
                b':' if bytes.get(end + 1).is_some_and(u8::is_ascii_digit) => 1,
                b'<' => bytes[end..].iter().position(|&b| b == b'>')? + 1,
                _ if byte == b'_' || byte.is_ascii_alphanumeric() => 1,
                _ => break,
            };
        }
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        (end > 0).then_some(word)
    }

    pub(super) fn word(&mut self) -> Result<&'static str> {
        self.try_word().ok_or_else(|| self.wanted("a word"))
    }

    /// A word after a dot.
    pub(super) fn dotted(&mut self) -> Result<&'static str> {
        self.expect(".")?;
        self.word()
    }

    /// One or more words, each after a dot.
    pub(super) fn dotted_words(&mut self) -> Result<Vec<&'static str>> {
        self.expect(".")?;
        self.separated(".", Self::word)
    }

    pub(super) fn number(&mut self) -> Result<i64> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let word = self.word()?;
        let value = match word.strip_prefix("0x") {
            Some(digits) => i64::from_str_radix(digits, 16),
            None => word.parse(),
        };
        value.map(|value| sign * value).map_err(|_| format!("`{word}` is not a number"))
    }

    /// `5`, `0..15` or `8..256/8`.
    fn steps(&mut self) -> Result<Steps> {
        let first = self.number()?;
        let last = if self.eat("..") { self.number()? } else { first };
        let step = if self.eat("/") { self.number()? } else { 1 };
        if step < 1 || last < first {
            return Err("this range is empty".into());
        }
        Ok(Steps { first, last, step })
    }

    pub(super) fn ranges(&mut self) -> Result<Ranges> {
        self.separated(",", Self::steps).map(Ranges)
    }

    pub(super) fn separated<T>(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub(super) fn parenthesised<T>(
        &mut self,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.expect("(")?;
        let value = inside(self)?;
        self.expect(")")?;
        Ok(value)
    }

    pub(super) fn end(&mut self) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.wanted("the end of the line")) }
    }

    pub(super) fn wanted(&mut self, what: &str) -> String {
        format!("expected {what} at `{}`", self.rest())
    }
}

/// Appends `word` to `words`, once for each value of its `<..>` counters.
pub(super) fn expand(word: &'static str, words: &mut Vec<Cow<'static, str>>) -> Result<()> {
    let Some((head, counter, tail)) = word
        .split_once('<')
        .and_then(|(head, rest)| rest.split_once('>').map(|(counter, tail)| (head, counter, tail)))
    else {
        words.push(Cow::Borrowed(word));
        return Ok(());
    };
    let mut tails = Vec::new();
    expand(tail, &mut tails)?;
    for number in Cursor::new(counter).ranges()?.values() {
        words.extend(tails.iter().map(|tail| Cow::Owned(format!("{head}{number}{tail}"))));
    }
    Ok(())
}
