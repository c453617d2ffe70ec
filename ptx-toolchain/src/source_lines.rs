//! The lines of the user's own source behind PTX, from `.loc` and `.file`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use ptx_parser::ast::{Item, Position, StatementKind};
use ptx_parser::diagnostic::Label;
use ptx_parser::{Diagnostic, Module, Place, Source, Span, limits};

use crate::has_extension;

/// `.file` can name any path, and only source code should be copied from there into a report.
const SOURCE_EXTENSIONS: &[&str] = &[
    "cu", "cuh", "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inl", "inc", "cl", "hip", "rs",
    "py", "zig", "jl", "f", "f90", "cuf", "d", "mojo", "slang", "ll", "mlir",
];

/// How many inlined calls are followed outwards.
const INLINING_DEPTH: usize = 256;

/// Where the code of a module comes from.
#[derive(Debug)]
pub struct LineTable<'m> {
    files: HashMap<u32, &'m str>,
    /// Each `.loc`, with the index of the one for the call that it was inlined into.
    entries: Vec<(Position, Option<usize>)>,
    /// The stretches of the text, in order, with their entries.
    stretches: Vec<(Span, usize)>,
    /// Likewise for what comes before the first `.loc` of each function.
    headers: Vec<(Span, usize)>,
}

impl<'m> LineTable<'m> {
    /// Reads the `.loc` and `.file` lines of a module that was parsed from one text.
    pub fn new(module: &'m Module) -> Self {
        let files = module.items.iter().filter_map(|item| match item {
            Item::File(file) => Some((file.index, module.names.text(file.path))),
            _ => None,
        });
        let mut table = Self {
            files: files.collect(),
            entries: Vec::new(),
            stretches: Vec::new(),
            headers: Vec::new(),
        };
        let mut latest = HashMap::new();
        for function in module.functions().filter(|_| !table.files.is_empty()) {
            let first = table.stretches.len();
            for statement in function.body.iter().flat_map(|body| &body.statements) {
                let StatementKind::Loc(own, inlined) = &statement.kind else {
                    if let Some((stretch, _)) = table.stretches[first..].last_mut() {
                        stretch.end = statement.span.end;
                    }
                    continue;
                };
                let call = inlined.as_ref().map(|inlined| {
                    latest.get(&inlined.at).copied().unwrap_or_else(|| {
                        table.entries.push((inlined.at, None));
                        table.entries.len() - 1
                    })
                });
                if let Some((stretch, _)) = table.stretches[first..].last_mut() {
                    stretch.end = statement.span.start;
                } else {
                    let header = Span::new(function.span.start, statement.span.start);
                    table.headers.push((header, table.entries.len()));
                }
                latest.insert(*own, table.entries.len());
                table.stretches.push((statement.span, table.entries.len()));
                table.entries.push((*own, call));
            }
        }
        table
    }

    /// The line that the code at an offset comes from, and then each call that it was inlined into.
    pub fn at(&self, offset: usize) -> Vec<Position> {
        self.chain(&self.stretches, offset)
    }

    fn chain(&self, stretches: &[(Span, usize)], offset: usize) -> Vec<Position> {
        let after = stretches.partition_point(|(span, _)| span.range().start <= offset);
        let own = stretches[..after].last().filter(|(span, _)| offset <= span.range().end);
        let chain = std::iter::successors(own.map(|it| it.1), |&entry| self.entries[entry].1);
        // Line 0 marks code that the compiler made up.
        chain.take(INLINING_DEPTH).map(|it| self.entries[it].0).filter(|it| it.line > 0).collect()
    }

    /// The path that `.file` gives for a position.
    pub fn file(&self, position: Position) -> Option<&'m str> {
        self.files.get(&position.file).copied()
    }
}

/// Source files, each read when it is first pointed into.
#[derive(Debug, Default)]
pub struct SourceFiles {
    /// Where a relative path is looked for before the current folder.
    folder: PathBuf,
    read: HashMap<String, Option<Source>>,
}

impl SourceFiles {
    /// The sources of a PTX file.
    pub fn beside(ptx_file: &Path) -> Self {
        Self { folder: ptx_file.parent().unwrap_or(ptx_file).to_owned(), read: HashMap::new() }
    }

    /// From a column, or else the first word, to the end of a line. Both count from 1.
    pub fn place(&mut self, file: &str, line: usize, column: usize) -> Option<Place> {
        let read = || [self.folder.join(file), file.into()].iter().find_map(|it| read_source(it));
        let source = self.read.entry(file.to_owned()).or_insert_with(read).as_ref()?;
        let line = source.line_range(line)?;
        let indent = line.len() - source.text()[line.clone()].trim_start().len();
        let column = column.checked_sub(1).filter(|&column| column < line.len());
        Some(source.place(line.start + column.unwrap_or(0).max(indent)..line.end))
    }

    /// Adds to each diagnostic the source line of its instruction, or the name of that line if it cannot be read.
    pub fn annotate(&mut self, diagnostics: &mut [Diagnostic], module: &Module) {
        let table = std::cell::LazyCell::new(|| LineTable::new(module));
        for diagnostic in diagnostics {
            let chain = table.at(diagnostic.offset());
            let call = chain.last().filter(|&call| Some(call) != chain.first());
            let ends = [(chain.first(), "compiled from the code"), (call, "inlined from the call")];
            for (position, relation) in ends {
                let Some((&position, file)) = position.and_then(|it| Some((it, table.file(*it)?)))
                else {
                    continue;
                };
                let (line, column, found) =
                    (position.line, position.column.max(1), diagnostic.clone());
                *diagnostic = match self.quotable(&table, position) {
                    Some(place) => found.with_related(place, format!("{relation} here")),
                    None => found.with_help(format!("{relation} at {file}:{line}:{column}")),
                };
            }
        }
    }

    /// Moves what points into PTX that nvcc made, which the user has never seen, to the user's own lines.
    pub fn trace_back(&mut self, diagnostics: &mut [Diagnostic], generated: &Source) {
        let module = std::cell::LazyCell::new(|| ptx_parser::parse(generated).module);
        let table = std::cell::LazyCell::new(|| LineTable::new(&module));
        let is_generated = |label: &Label| label.place.source() == generated;
        for diagnostic in diagnostics {
            diagnostic.fix.take_if(|fix| fix.place.source() == generated);
            let instruction = diagnostic.primary.clone().filter(is_generated);
            for label in diagnostic.primary.iter_mut().chain(&mut diagnostic.related) {
                if !is_generated(label) {
                    continue;
                }
                let mut chain = table.at(label.place.range().start);
                // What is wrong with a function's header or declarations is reported at its first line.
                if chain.is_empty() && instruction.as_ref() == Some(label) {
                    chain = table.chain(&table.headers, label.place.range().start);
                }
                // An intrinsic is inlined from one of the toolkit's headers.
                let is_own = |it: &&Position| table.file(**it).is_some_and(|it| !is_in_toolkit(it));
                let own = chain.iter().filter(is_own).chain(chain.last());
                if let Some(place) = own.copied().find_map(|it| self.quotable(&table, it)) {
                    label.place = place;
                }
            }
            if let Some(Label { place, .. }) = instruction
                && !diagnostic.primary.as_ref().is_some_and(is_generated)
            {
                *diagnostic = diagnostic.clone().with_related(place, "nvcc made this of it");
            }
        }
    }

    fn quotable(&mut self, table: &LineTable, position: Position) -> Option<Place> {
        let file = table.file(position)?;
        let place = self.place(file, position.line as usize, position.column as usize)?;
        let real = Path::new(place.source().name()).canonicalize().ok()?;
        has_extension(&real, SOURCE_EXTENSIONS).then_some(place)
    }
}

/// A file below the current folder is named from there, as the user would.
fn read_source(path: &Path) -> Option<Source> {
    fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= limits::QUOTED_SOURCE_BYTES)?;
    let here = std::path::absolute(".").ok();
    let name = here.and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path);
    Some(Source::from_bytes(name.display().to_string(), &fs::read(path).ok()?))
}

pub(crate) fn is_in_toolkit(file: &str) -> bool {
    Path::new(file).ancestors().skip(1).any(|folder| folder.join("cuda_runtime.h").is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_file_is_not_read_for_one_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let first_line = || SourceFiles::default().place(file.path().to_str().unwrap(), 1, 0);
        fs::write(&file, "int x;\n").unwrap();
        assert!(first_line().is_some());
        file.as_file().set_len(limits::QUOTED_SOURCE_BYTES + 1).unwrap();
        assert!(first_line().is_none());
    }
}
