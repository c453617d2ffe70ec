//! The open documents, and the modules in the folders around them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use lsp_types::{TextDocumentPositionParams, Uri};
use ptx_parser::Source;
use ptx_toolchain::{has_extension, read_file};
use ptx_workspace::{ConfigChoice, Search};

use crate::checks::Checks;
use crate::document::Document;
use crate::features::Refusal;

/// A document that the editor has open.
pub(crate) struct Open {
    pub(crate) document: Document,
    pub(crate) version: i32,
    pub(crate) checks: Checks,
}

#[derive(Default)]
pub(crate) struct Workspace {
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) open: HashMap<Uri, Open>,
}

impl Workspace {
    pub(crate) fn get(&self, uri: &Uri) -> Result<&Open, Refusal> {
        self.open.get(uri).ok_or_else(|| Refusal(format!("{uri} is not open")))
    }

    /// The document and the offset that a request is about.
    pub(crate) fn cursor(
        &self,
        at: &TextDocumentPositionParams,
    ) -> Result<(&Document, usize), Refusal> {
        let document = &self.get(&at.text_document.uri)?.document;
        Ok((document, document.text.offset(at.position)))
    }

    /// Calls `visit` with each other module around `own` that has `word` in its text, as the editor has it if it is open.
    ///
    /// Nothing is kept between requests, so that no index can be stale and memory does not grow with the folder.
    pub(crate) fn for_each_other(
        &self,
        own: &Document,
        word: &str,
        mut visit: impl FnMut(&Document),
    ) {
        let has_word =
            |text: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
        let open: HashMap<_, _> =
            self.open.values().map(|it| (canonical(&it.document.path), &it.document)).collect();
        for path in self.modules_around(&own.path) {
            match open.get(&canonical(&path)) {
                Some(document) if document.uri != own.uri && has_word(document.text.as_str()) => {
                    visit(document)
                }
                Some(_) => {}
                None => {
                    let source = read_file(&path).map(|bytes| Source::from_bytes("", &bytes));
                    if let Some(source) = source.ok().filter(|it| has_word(it.text())) {
                        visit(&Document::of_file(&path, &source));
                    }
                }
            }
        }
    }

    /// Those that `ptx lint` finds in the editor's folder, or for a file outside every folder those beside it.
    fn modules_around(&self, path: &Path) -> Vec<PathBuf> {
        let real = canonical(path);
        let holds =
            |folder: &&PathBuf| path.starts_with(folder) || real.starts_with(canonical(folder));
        let (paths, force_exclude) =
            match self.folders.iter().filter(holds).min_by_key(|it| it.as_os_str().len()) {
                Some(folder) => (vec![folder.clone()], false),
                None => {
                    let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok());
                    let paths = entries.into_iter().flatten().flatten().map(|entry| entry.path());
                    let mut paths: Vec<_> =
                        paths.filter(|it| has_extension(it, &["ptx"]) && it.is_file()).collect();
                    paths.sort();
                    (paths, true)
                }
            };
        let search = |config| {
            Search { extensions: &["ptx"], config, force_exclude, standard_input: None }.run(&paths)
        };
        // A half-typed ptx.toml would hide all its files, and a rename would miss them.
        let found = Some(search(ConfigChoice::Nearest))
            .filter(|it| it.errors.iter().all(|it| !matches!(it, ptx_workspace::Error::Config(_))));
        let found = found.unwrap_or_else(|| search(ConfigChoice::Defaults));
        // A new file is not on the disk yet.
        let unsaved = self
            .open
            .values()
            .map(|it| &it.document.path)
            .filter(|it| has_extension(it, &["ptx"]) && !it.exists());
        found.files.into_iter().map(|(path, _)| path).chain(unsaved.cloned()).collect()
    }
}

fn canonical(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
