//! One PTX text, open in the editor or read from its file.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use lsp_types::{Location, Uri};
use ptx_parser::{Parsed, Source};

use crate::text::{self, Edit, Text};
use crate::uri;

pub(crate) struct Document {
    pub(crate) uri: Uri,
    /// Where it is, or for an unsaved buffer where it might be saved.
    pub(crate) path: PathBuf,
    pub(crate) text: Text,
    /// Made when a request first needs it.
    parsed: OnceCell<Parsed>,
}

impl Document {
    pub(crate) fn new(uri: Uri, path: PathBuf, text: String) -> Self {
        Self { uri, path, text: Text::new(text), parsed: OnceCell::new() }
    }

    pub(crate) fn of_file(path: &Path, source: &Source) -> Self {
        Self::new(uri::of_path(path), path.to_owned(), source.text().to_owned())
    }

    pub(crate) fn replace(&mut self, removed: Range<usize>, new: &str) -> Edit {
        self.parsed.take();
        self.text.replace(removed, new)
    }

    pub(crate) fn source(&self) -> Source {
        text::source(self.text.as_str().to_owned())
    }

    pub(crate) fn parsed(&self) -> &Parsed {
        self.parsed.get_or_init(|| ptx_parser::parse(&self.source()))
    }

    pub(crate) fn location(&self, bytes: &Range<usize>) -> Location {
        Location::new(self.uri.clone(), self.text.range(bytes))
    }
}
