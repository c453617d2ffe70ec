//! A text that is edited, and the protocol's positions in it: lines, and columns in UTF-16 units.

use std::ops::Range;

use lsp_types::{Position, TextEdit};
use ptx_parser::{Source, TokenKind};

const BYTE_ORDER_MARK: char = '\u{feff}';

pub(crate) struct Text {
    string: String,
    /// For the protocol, a carriage return alone ends a line too.
    line_starts: Vec<usize>,
}

/// A replacement that was made in a text.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(crate) removed: Range<usize>,
    pub(crate) inserted: Range<usize>,
}

impl Edit {
    /// Where an offset has moved. One in the replaced text, or at an insertion, goes to the start of the new text.
    pub(crate) fn moved(&self, offset: usize) -> usize {
        match offset.checked_sub(self.removed.end) {
            Some(beyond) if offset > self.removed.start => self.inserted.end + beyond,
            _ => offset.min(self.removed.start),
        }
    }

    pub(crate) fn moved_range(&self, range: &Range<usize>) -> Range<usize> {
        self.moved(range.start)..self.moved(range.end)
    }

    pub(crate) fn touches(&self, range: &Range<usize>) -> bool {
        touch(&self.removed, range)
    }
}

/// Whether two ranges overlap or meet.
pub(crate) fn touch(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start <= other.end && other.start <= one.end
}

/// A text for the parser. Blanks take the place of a byte-order mark, so that offsets stay as they are.
pub(crate) fn source(mut text: String) -> Source {
    if text.starts_with(BYTE_ORDER_MARK) {
        text.replace_range(..BYTE_ORDER_MARK.len_utf8(), "   ");
    }
    Source::new("", text)
}

impl Text {
    pub(crate) fn new(string: String) -> Self {
        let line_starts = std::iter::once(0).chain(line_starts(&string, 0..string.len())).collect();
        Self { string, line_starts }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.string
    }

    pub(crate) fn replace(&mut self, removed: Range<usize>, new: &str) -> Edit {
        self.string.replace_range(removed.clone(), new);
        let edit = Edit { inserted: removed.start..removed.start + new.len(), removed };
        // The byte before the edit may be a carriage return that has gained or lost its line feed.
        let from = edit.removed.start.saturating_sub(1);
        let stale =
            [from, edit.removed.end].map(|at| self.line_starts.partition_point(|&it| it <= at));
        for start in &mut self.line_starts[stale[1]..] {
            *start = *start - edit.removed.end + edit.inserted.end;
        }
        self.line_starts
            .splice(stale[0]..stale[1], line_starts(&self.string, from..edit.inserted.end));
        edit
    }

    /// The one replacement that turns this text into `other`: the bytes to remove, and what to put there.
    pub(crate) fn difference<'o>(&self, other: &'o str) -> (Range<usize>, &'o str) {
        let own = self.as_str();
        // A position cannot part a character, or a carriage return from its line feed.
        let can_cut = |at: usize| {
            own.is_char_boundary(at) && !(own[..at].ends_with('\r') && own[at..].starts_with('\n'))
        };
        let same = own.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        let start = (0..=same).rfind(|&at| can_cut(at)).unwrap_or(0);
        let same = own[start..]
            .bytes()
            .rev()
            .zip(other[start..].bytes().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let kept = (0..=same).rfind(|&kept| can_cut(own.len() - kept)).unwrap_or(0);
        (start..own.len() - kept, &other[start..other.len() - kept])
    }

    /// The bytes of the line that holds `offset`, without its end.
    pub(crate) fn line_around(&self, offset: usize) -> Range<usize> {
        self.line(self.line_of(offset))
    }

    /// How lines end in this text.
    pub(crate) fn line_end(&self) -> &'static str {
        if self.string[self.line(0).end..].starts_with("\r\n") { "\r\n" } else { "\n" }
    }

    /// A position past the end of its line, or of the text, stands for that end.
    pub(crate) fn offset(&self, position: Position) -> usize {
        let (line, mut units) = (self.line(position.line as usize), 0);
        let beyond = self.string[line.clone()].char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > position.character as usize
        });
        beyond.map_or(line.end, |(at, _)| line.start + at)
    }

    pub(crate) fn bytes(&self, range: lsp_types::Range) -> Range<usize> {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        start.min(end)..start.max(end)
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let offset = self.string.floor_char_boundary(offset);
        let line = self.line_of(offset);
        let before = &self.string[self.line_starts[line]..offset];
        let units = if before.is_ascii() { before.len() } else { before.encode_utf16().count() };
        Position::new(line as u32, units as u32)
    }

    pub(crate) fn range(&self, bytes: &Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(bytes.start), self.position(bytes.end))
    }

    pub(crate) fn edit(&self, bytes: &Range<usize>, new: impl Into<String>) -> TextEdit {
        TextEdit::new(self.range(bytes), new.into())
    }

    /// The token that holds `offset`, or else the word that ends there.
    pub(crate) fn token_at(&self, offset: usize) -> Option<(TokenKind, Range<usize>)> {
        let line = self.line_around(offset);
        // Only a block comment reaches over lines.
        let opened = memchr::memmem::rfind(&self.string.as_bytes()[..line.start], b"/*");
        let unclosed = opened.filter(|&at| !self.string[at + 2..line.start].contains("*/"));
        let from = unclosed.map_or(line.start, |at| self.line_around(at).start);
        let tokens = ptx_parser::tokens(&self.string[from..line.end]);
        let tokens = tokens.map(|(kind, bytes)| (kind, from + bytes.start..from + bytes.end));
        let near =
            tokens.take_while(|(_, it)| it.start <= offset).filter(|(_, it)| offset <= it.end);
        near.max_by_key(|&(kind, _)| kind != TokenKind::Other)
    }

    fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }

    fn line(&self, line: usize) -> Range<usize> {
        let start = |line| self.line_starts.get(line).copied().unwrap_or(self.string.len());
        let (start, next) = (start(line), start(line.saturating_add(1)));
        start..start + self.string[start..next].trim_end_matches(['\r', '\n']).len()
    }
}

/// The starts of the lines that follow a line end in `within`.
fn line_starts(text: &str, within: Range<usize>) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let ends =
        memchr::memchr2_iter(b'\n', b'\r', &bytes[within.clone()]).map(move |at| within.start + at);
    ends.filter(|&at| !bytes[at..].starts_with(b"\r\n")).map(|at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_follow_every_edit() {
        let original = "a\r\n\rb\n\n\r";
        for start in 0..=original.len() {
            for end in start..=original.len() {
                for new in ["", "x", "\r", "\n", "\nx\r"] {
                    let mut text = Text::new(original.to_owned());
                    text.replace(start..end, new);
                    assert_eq!(text.line_starts, Text::new(text.string.clone()).line_starts);
                }
            }
        }
    }

    #[test]
    fn columns_are_utf16_units_and_stop_at_the_end_of_the_line() {
        let text = Text::new("é😀x\r\ny".to_owned());
        let offsets = [0, 1, 2, 3, 4, 99].map(|column| text.offset(Position::new(0, column)));
        assert_eq!(offsets, [0, 2, 2, 6, 7, 7]);
        assert_eq!(text.position(6), Position::new(0, 3));
        assert_eq!(text.offset(Position::new(u32::MAX, 0)), 10);
    }
}
