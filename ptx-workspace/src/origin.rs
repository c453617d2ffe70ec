//! The line of the user's own source behind a place in PTX.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ptx_parser::ast::{Item, Position};
use ptx_parser::{Module, Span};
use ptx_toolchain::LineTable;

/// A line of the source that PTX was compiled from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The path as `.file` gives it.
    pub name: String,
    /// The file, if it is found beside the PTX or in the current folder.
    pub path: Option<PathBuf>,
    /// The line, from 1.
    pub line: u32,
    /// The column in bytes, from 1, or 0 if unknown.
    pub column: u32,
}

/// Where the instruction or `.loc` in these bytes of a parsed module comes from: its own line, and then the outermost
/// call that it was inlined into. For a `.file` it is the start of that file.
pub fn source_lines(module: &Module, bytes: Range<usize>, ptx_file: &Path) -> Vec<SourceLine> {
    let touches = |span: Span| span.range().start <= bytes.end && bytes.start <= span.range().end;
    let file = module.items.iter().find_map(|item| match item {
        Item::File(file) if touches(file.span) => {
            Some(vec![Position { file: file.index, line: 1, column: 0 }])
        }
        _ => None,
    });
    let table = LineTable::new(module);
    let traced = || {
        let chain = [bytes.start, bytes.end]
            .map(|it| table.at(it))
            .into_iter()
            .find(|it| !it.is_empty())?;
        Some(vec![*chain.first()?, *chain.last()?])
    };
    let mut positions = file.or_else(traced).unwrap_or_default();
    positions.dedup();
    let line = |position: Position| {
        let name = table.file(position)?;
        let path = [ptx_file.with_file_name("").join(name), name.into()]
            .into_iter()
            .find(|it| it.is_file());
        Some(SourceLine {
            name: name.to_owned(),
            path,
            line: position.line,
            column: position.column,
        })
    };
    positions.into_iter().filter_map(line).collect()
}
