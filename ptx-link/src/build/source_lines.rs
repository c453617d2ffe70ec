//! Pointing into CUDA source: from nvcc's messages, and from lines of the PTX that nvcc made.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use ptx_parser::{Diagnostic, Place, Source, limits};

/// What messages call the PTX that was made from `file`.
pub(super) fn generated_name(file: &Path) -> String {
    format!("{} (as PTX)", file.display())
}

/// The place of a diagnostic, if that is in PTX from nvcc, which the user has never seen.
pub(super) fn generated_place<'d>(
    diagnostic: &'d Diagnostic,
    generated: &[Source],
) -> Option<&'d Place> {
    let place = &diagnostic.primary.as_ref()?.place;
    generated.contains(place.source()).then_some(place)
}

/// A line, counted from 1, without its indentation.
pub(super) fn line_of(source: &Source, line: usize) -> Option<Place> {
    let range = source.line_range(line)?;
    let length = source.text()[range.clone()].trim_start().len();
    Some(source.place(range.end - length..range.end))
}

/// Source files, each read when it is first pointed into.
#[derive(Default)]
pub(super) struct SourceFiles(HashMap<String, Option<Source>>);

impl SourceFiles {
    pub(super) fn line(&mut self, file: &str, line: usize) -> Option<Place> {
        let read = || {
            fs::metadata(file)
                .ok()
                .filter(|it| it.is_file() && it.len() <= limits::QUOTED_SOURCE_BYTES)?;
            Some(Source::from_bytes(file, &fs::read(file).ok()?))
        };
        line_of(self.0.entry(file.to_owned()).or_insert_with(read).as_ref()?, line)
    }

    /// Moves a diagnostic from generated PTX to the source line that the PTX names, if it names one.
    pub(super) fn trace_back(
        &mut self,
        diagnostic: Diagnostic,
        generated: &[Source],
    ) -> Diagnostic {
        let Some(generated) = generated_place(&diagnostic, generated).cloned() else {
            return diagnostic;
        };
        match origin(&generated).and_then(|(file, line)| self.line(file, line)) {
            Some(place) => diagnostic.at(place, "").with_related(generated, "nvcc made this of it"),
            None => diagnostic,
        }
    }
}

/// The file and line of the last `.loc` before `place` in the same function.
fn origin(place: &Place) -> Option<(&str, usize)> {
    let text = place.source().text();
    let function =
        text[..place.range().start].lines().rev().take_while(|line| !line.starts_with('}'));
    let mut numbers = directives(function, ".loc").next()?.split([' ', '\t', ',']);
    let (file, line) = (numbers.next()?, numbers.next()?.parse().ok()?);
    let name = directives(text.lines().rev(), ".file")
        .find_map(|rest| rest.strip_prefix(file)?.strip_prefix(" \"")?.split('"').next())?;
    Some((name, line))
}

/// What follows the directive `name` on each line that starts with it.
fn directives<'a>(
    lines: impl Iterator<Item = &'a str>,
    name: &str,
) -> impl Iterator<Item = &'a str> {
    lines.filter_map(move |line| line.trim_start().strip_prefix(name)?.strip_prefix([' ', '\t']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_file_is_not_read_for_one_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let first_line = || SourceFiles::default().line(file.path().to_str().unwrap(), 1);
        fs::write(&file, "int x;\n").unwrap();
        assert!(first_line().is_some());
        file.as_file().set_len(limits::QUOTED_SOURCE_BYTES + 1).unwrap();
        assert!(first_line().is_none());
    }
}
