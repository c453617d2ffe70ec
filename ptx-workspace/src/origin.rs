//! The line of the user's own source behind a finding, from `.loc` and `.file`.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ptx_parser::ast::{Item, Position, StatementKind};
use ptx_parser::{Diagnostic, Module, Place, Source, Span, limits};
use ptx_toolchain::has_extension;

/// `.file` can name any path, and only source code should be copied from there into a report.
const SOURCE_EXTENSIONS: &[&str] = &[
    "cu", "cuh", "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inl", "inc", "cl", "hip", "rs",
    "py", "zig", "jl", "f", "f90", "cuf", "d", "mojo", "slang", "ll", "mlir",
];

/// Where an instruction comes from: its own line, and the outermost call that it was inlined into.
#[derive(Clone, Copy)]
struct Origin {
    own: Position,
    outermost: Position,
}

/// Adds to each diagnostic the source line of its instruction, or the name of that line if it cannot be read.
pub(crate) fn add(diagnostics: &mut [Diagnostic], module: &Module, ptx_file: &Path) {
    if diagnostics.is_empty() {
        return;
    }
    let mut files = SourceFiles::new(module, ptx_file);
    let origins = if files.paths.is_empty() { Vec::new() } else { origins(module) };
    for diagnostic in diagnostics {
        let offset = diagnostic.offset();
        let after = origins.partition_point(|(span, _)| span.range().start <= offset);
        let Some((_, origin)) =
            origins[..after].last().filter(|(span, _)| offset <= span.range().end)
        else {
            continue;
        };
        files.mention(diagnostic, origin.own, "compiled from the code");
        if origin.outermost != origin.own {
            files.mention(diagnostic, origin.outermost, "inlined from the call");
        }
    }
}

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
    let traced = || origins(module).into_iter().find(|&(span, _)| touches(span));
    let mut positions =
        file.or_else(|| traced().map(|(_, it)| vec![it.own, it.outermost])).unwrap_or_default();
    positions.dedup();
    let files = SourceFiles::new(module, ptx_file);
    let line = |Position { file, line, column }| {
        let name = *files.paths.get(&file).filter(|_| line > 0)?;
        let path = files.folders.iter().map(|folder| folder.join(name)).find(|it| it.is_file());
        Some(SourceLine { name: name.to_owned(), path, line, column })
    };
    positions.into_iter().filter_map(line).collect()
}

/// Each `.loc` and the instructions that follow it, in the order of the text.
fn origins(module: &Module) -> Vec<(Span, Origin)> {
    let (mut origins, mut outermost_of) = (Vec::new(), HashMap::new());
    for body in module.functions().filter_map(|function| function.body.as_ref()) {
        let mut current = None;
        for statement in &body.statements {
            match &statement.kind {
                StatementKind::Loc(own, inlined) => {
                    let call = inlined
                        .as_ref()
                        .map(|inlined| *outermost_of.get(&inlined.at).unwrap_or(&inlined.at));
                    let outermost = call.unwrap_or(*own);
                    outermost_of.insert(*own, outermost);
                    origins
                        .push((statement.span, *current.insert(Origin { own: *own, outermost })));
                }
                StatementKind::Instruction(_) => {
                    origins.extend(current.map(|origin| (statement.span, origin)))
                }
                _ => {}
            }
        }
    }
    origins
}

struct SourceFiles<'m> {
    paths: HashMap<u32, &'m str>,
    /// Where relative paths are looked for.
    folders: [PathBuf; 2],
    read: HashMap<&'m str, Option<Source>>,
}

impl<'m> SourceFiles<'m> {
    fn new(module: &'m Module, ptx_file: &Path) -> Self {
        let paths = module.items.iter().filter_map(|item| match item {
            Item::File(file) => Some((file.index, module.names.text(file.path))),
            _ => None,
        });
        let folders = [ptx_file.parent().unwrap_or(ptx_file).to_owned(), PathBuf::new()];
        Self { paths: paths.collect(), folders, read: HashMap::new() }
    }

    fn mention(&mut self, diagnostic: &mut Diagnostic, position: Position, relation: &str) {
        // Line 0 marks code that the compiler made up.
        let Some(&path) = self.paths.get(&position.file).filter(|_| position.line > 0) else {
            return;
        };
        let read = || self.folders.iter().find_map(|folder| read_source(&folder.join(path)));
        let source = self.read.entry(path).or_insert_with(read);
        let found = diagnostic.clone();
        *diagnostic = match source.as_ref().and_then(|source| place_of(source, position)) {
            Some(place) => found.with_related(place, format!("{relation} here")),
            None => found.with_help(format!(
                "{relation} at {path}:{}:{}",
                position.line,
                position.column.max(1)
            )),
        };
    }
}

fn read_source(path: &Path) -> Option<Source> {
    let real = path.canonicalize().ok().filter(|real| has_extension(real, SOURCE_EXTENSIONS))?;
    fs::metadata(&real)
        .ok()
        .filter(|file| file.is_file() && file.len() <= limits::QUOTED_SOURCE_BYTES)?;
    Some(Source::from_bytes(path.display().to_string(), &fs::read(real).ok()?))
}

/// From the column, or the first word, to the end of the line.
fn place_of(source: &Source, position: Position) -> Option<Place> {
    let line = source.line_range(position.line as usize)?;
    let indent = line.len() - source.text()[line.clone()].trim_start().len();
    let column = (position.column as usize).checked_sub(1).filter(|&column| column < line.len());
    Some(source.place(line.start + column.unwrap_or(0).max(indent)..line.end))
}
