//! Input text, and positions in it.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A column further than this many bytes into its line is not found by counting from the line's start.
const BLOCK: usize = 4096;

/// A named text. Clones share it.
#[derive(Clone)]
pub struct Source(Arc<Text>);

struct Text {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
    /// How many characters start before each multiple of [`BLOCK`] bytes.
    characters: OnceLock<Vec<usize>>,
}

impl Source {
    /// A text under the name that diagnostics will show, usually its path. A NUL at its end is dropped.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        // NVRTC and fatbins end PTX with a NUL, after which an editor or a pipe may have put a line end.
        let tail = text.trim_end_matches(['\0', '\r', '\n']).len();
        text.truncate(text[tail..].find('\0').map_or(text.len(), |nul| tail + nul));
        Self(Arc::new(Text {
            name: name.into(),
            text,
            line_starts: OnceLock::new(),
            characters: OnceLock::new(),
        }))
    }

    /// Decodes a file's bytes: UTF-8, or what a byte-order mark says. Bytes that mean nothing become U+FFFD.
    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Self {
        let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
            let (units, odd) = bytes.as_chunks();
            let units = units.iter().copied().map(unit).chain(odd.iter().map(|_| 0xfffd));
            String::from_utf16_lossy(&Vec::from_iter(units))
        };
        let text = match bytes {
            [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
            // The lossy conversion alone is several times slower on valid text.
            [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest)
                .map_or_else(|_| String::from_utf8_lossy(rest).into_owned(), str::to_owned),
        };
        Self::new(name, text)
    }

    /// [`Self::from_bytes`], without a copy if the bytes are plain UTF-8.
    pub fn from_vec(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) if text.starts_with('\u{feff}') => Self::from_bytes(name, text.as_bytes()),
            Ok(text) => Self::new(name, text),
            Err(other) => Self::from_bytes(name, other.as_bytes()),
        }
    }

    /// The name given at creation.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The decoded text.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The place of a byte range, cut to fit the text.
    pub fn place(&self, range: Range<usize>) -> Place {
        let start = self.text().floor_char_boundary(range.start);
        let end = self.text().ceil_char_boundary(range.end.max(start));
        Place { source: self.clone(), range: start..end }
    }

    /// The line, counted from 1, that holds a byte offset. Past the end it is the last line.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    /// The bytes of a line, counted from 1, without its line end.
    pub fn line_range(&self, line: usize) -> Option<Range<usize>> {
        let start = *self.line_starts().get(line.checked_sub(1)?)?;
        let end = self.line_starts().get(line).copied().unwrap_or(self.text().len());
        Some(start..start + self.text()[start..end].trim_end_matches(['\r', '\n']).len())
    }

    fn characters_in(&self, range: Range<usize>) -> usize {
        let text = self.text();
        let count = |start, end| {
            text[text.ceil_char_boundary(start)..text.ceil_char_boundary(end)].chars().count()
        };
        if range.len() <= BLOCK {
            return count(range.start, range.end);
        }
        let before_blocks = self.0.characters.get_or_init(|| {
            let counts = (0..=text.len()).step_by(BLOCK).map(|start| count(start, start + BLOCK));
            counts.scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))).collect()
        });
        let before =
            |offset: usize| before_blocks[offset / BLOCK] + count(offset - offset % BLOCK, offset);
        before(range.end) - before(range.start)
    }

    fn line_starts(&self) -> &[usize] {
        self.0.line_starts.get_or_init(|| {
            let after_newlines =
                memchr::memchr_iter(b'\n', self.text().as_bytes()).map(|at| at + 1);
            std::iter::once(0).chain(after_newlines).collect()
        })
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.name() == other.name() && self.text() == other.text())
    }
}

impl Eq for Source {}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

/// A byte range in a [`Source`], which it keeps alive. `Display` gives `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    source: Source,
    range: Range<usize>,
}

impl Place {
    /// The text that this place is in.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The byte range in the source's text.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The text at this place.
    pub fn text(&self) -> &str {
        &self.source.text()[self.range()]
    }

    /// The first occurrence of `part` in this place.
    pub(crate) fn find(&self, part: &str) -> Option<Self> {
        let start = self.range.start + self.text().find(part)?;
        Some(self.source.place(start..start + part.len()))
    }

    /// The first line, counted from 1.
    pub fn line(&self) -> usize {
        self.source.line_of(self.range.start)
    }

    /// The first column, in characters counted from 1.
    pub fn column(&self) -> usize {
        let line_start = self.source.line_starts()[self.line() - 1];
        self.source.characters_in(line_start..self.range.start) + 1
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.name(), self.line(), self.column())
    }
}

/// The compact position of a tree node. A module's [`SourceMap`] turns it into a [`Place`].
///
/// In a parsed module the offsets are bytes of its text. A linked module lays its inputs end to end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first offset.
    pub start: u32,
    /// The offset after the last.
    pub end: u32,
}

impl Span {
    /// The span of a node that comes from no text.
    pub const NONE: Self = Self::new(0, 0);

    /// The span from `start` up to `end`.
    pub const fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    /// The offsets as a range.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The texts that a module's spans point into.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// Each source with the offset of its first byte, ascending.
    sources: Vec<(u32, Source)>,
}

impl SourceMap {
    /// Adds a text and returns the offset of its first byte.
    pub(crate) fn add(&mut self, source: Source) -> u32 {
        let start = self.end();
        self.sources.push((start, source));
        start
    }

    /// Adds all texts of `other` and returns how far its spans move.
    pub(crate) fn append(&mut self, other: &Self) -> u32 {
        let shift = self.end();
        let moved = other
            .sources
            .iter()
            .map(|(start, source)| (start.saturating_add(shift), source.clone()));
        self.sources.extend(moved);
        shift
    }

    /// The texts, in the order of their offsets.
    pub fn iter(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().map(|(_, source)| source)
    }

    /// Where a span points, unless it is [`Span::NONE`] or there is no text.
    pub fn place(&self, span: Span) -> Option<Place> {
        let index =
            self.sources.partition_point(|&(start, _)| start <= span.start).checked_sub(1)?;
        let (start, source) = &self.sources[index];
        let relative = Span::new(span.start - start, span.end.saturating_sub(*start));
        (span != Span::NONE).then(|| source.place(relative.range()))
    }

    fn end(&self) -> u32 {
        self.sources.last().map_or(0, |(start, source)| {
            let length = u32::try_from(source.text().len()).unwrap_or(u32::MAX);
            start.saturating_add(length).saturating_add(1)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_final_nul_is_dropped() {
        let text = |text: &str| Source::new("", text).text().to_owned();
        assert_eq!(["a\n\0", "a\n\0\0\0", "a\n\0\r\n"].map(text), ["a\n"; 3]);
        assert_eq!(["a\0b\n", "a\n\n"].map(text), ["a\0b\n", "a\n\n"]);
    }

    #[test]
    fn owned_bytes_decode_as_borrowed_ones_do() {
        for bytes in [&b"a\n\0"[..], b"\xEF\xBB\xBFa", b"\xFF\xFEa\0", b"// \xB5s", "µ".as_bytes()]
        {
            assert_eq!(Source::from_vec("", bytes.to_vec()), Source::from_bytes("", bytes));
        }
    }

    #[test]
    fn columns_count_characters_in_lines_of_any_length() {
        let line = "aé€".repeat(BLOCK);
        let source = Source::new("long", format!("é\n{line}"));
        for (before, (offset, _)) in line.char_indices().enumerate().step_by(7) {
            assert_eq!(source.place(3 + offset..3 + offset).column(), before + 1);
        }
    }
}
