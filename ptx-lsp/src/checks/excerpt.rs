//! Stretches of a document, joined into a text of their own.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Excerpt {
    text: String,
    offsets: Offsets,
}

/// Where each stretch starts in the excerpt, and its bytes in the document.
#[derive(Default)]
pub(super) struct Offsets(Vec<(usize, Range<usize>)>);

impl Excerpt {
    /// Adds bytes of the document that come after all earlier ones.
    pub(super) fn push(&mut self, document: &str, bytes: Range<usize>) {
        match self.offsets.0.last_mut() {
            Some((_, last)) if last.end == bytes.start => last.end = bytes.end,
            last => {
                // The stretch before may end in a comment.
                self.text.extend(last.map(|_| '\n'));
                self.offsets.0.push((self.text.len(), bytes.clone()));
            }
        }
        self.text.push_str(&document[bytes]);
    }

    pub(super) fn finish(self) -> (String, Offsets) {
        (self.text, self.offsets)
    }
}

impl Offsets {
    pub(super) fn in_document(&self, offset: usize) -> usize {
        let started = &self.0[..self.0.partition_point(|(start, _)| *start <= offset)];
        started.last().map_or(0, |(start, bytes)| (bytes.start + offset - start).min(bytes.end))
    }
}
