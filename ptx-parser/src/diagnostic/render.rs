//! Diagnostics as text for people, with the source lines that they point at.
//!
//! ariadne indexes every line of the text that it is given, so it gets one excerpt at a time and draws the
//! underlines. The cost of a report then does not depend on the size of the file or of the line.

use std::fmt::{self, Write};
use std::ops::Range;

use ariadne::{Color, Config, Fmt, IndexType, Report, ReportKind};

use super::{Diagnostic, Label, Severity, printable};

/// The bytes of a line that are shown on each side of a label, and of the label itself.
const CONTEXT: usize = 120;
const RELATED: Color = Color::Cyan;
const FRAME: Color = Color::Fixed(246);

/// Whether rendered text holds ANSI colour codes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Style {
    /// Text only.
    #[default]
    Plain,
    /// With colours, for a terminal.
    Coloured,
}

impl Style {
    fn paint(self, text: impl fmt::Display, colour: Color) -> impl fmt::Display {
        text.fg((self == Self::Coloured).then_some(colour))
    }
}

impl Diagnostic {
    /// The full report: the message, the source lines with their labels, and the help. It ends in a newline,
    /// and control characters from the input are made visible. It is for people: a release may change the layout.
    ///
    /// ```
    /// use ptx_parser::diagnostic::Style;
    /// use ptx_parser::{Code, Diagnostic, Source};
    ///
    /// static TYPO: Code = Code::new("typo", "A word is misspelt.");
    /// let place = Source::new("a.ptx", "rte;").place(0..3);
    /// let report = Diagnostic::error(&TYPO, "no such word").at(place, "here").render(Style::Plain);
    /// assert!(report.contains("a.ptx:1:1") && report.contains("1 │ rte;"));
    /// ```
    pub fn render(&self, style: Style) -> String {
        let excerpts = self.excerpts();
        let gutter = excerpts.iter().map(|excerpt| excerpt.line.ilog10() as usize + 2).max();
        Frame { diagnostic: self, excerpts, gutter: gutter.unwrap_or(1), style }.to_string()
    }

    /// The labelled lines: the guilty file's first, and each file's in order.
    fn excerpts(&self) -> Vec<Excerpt<'_>> {
        let primary = self.primary.iter().map(|label| (label, colour_of(self.severity)));
        let labels: Vec<_> =
            primary.chain(self.related.iter().map(|label| (label, RELATED))).collect();
        let mut sorted = labels.clone();
        sorted.sort_by_cached_key(|(label, _)| {
            let file = labels.iter().position(|(first, _)| same_file(first, label));
            (file, label.place.range().start)
        });
        let mut excerpts: Vec<Excerpt> = Vec::new();
        for (label, colour) in sorted {
            match excerpts.last_mut().filter(|excerpt| excerpt.shows(label)) {
                Some(excerpt) => excerpt.labels.push((label, colour)),
                None => excerpts.push(Excerpt::around(label, colour)),
            }
        }
        excerpts
    }
}

fn same_file(one: &Label, other: &Label) -> bool {
    one.place.source().name() == other.place.source().name()
}

fn colour_of(severity: Severity) -> Color {
    match severity {
        Severity::Error => Color::Red,
        Severity::Warning => Color::Yellow,
        Severity::Note => Color::Blue,
    }
}

/// One line, or a part of a long one, and the labels that start in it.
struct Excerpt<'a> {
    line: usize,
    whole: Range<usize>,
    shown: Range<usize>,
    labels: Vec<(&'a Label, Color)>,
}

impl<'a> Excerpt<'a> {
    fn around(label: &'a Label, colour: Color) -> Self {
        let (source, range, line) = (label.place.source(), label.place.range(), label.place.line());
        let whole = source.line_range(line).unwrap_or_default();
        let start = range.start.saturating_sub(CONTEXT).clamp(whole.start, whole.end);
        let end = (range.end.min(range.start + CONTEXT) + CONTEXT).clamp(start, whole.end);
        let shown = source.place(start..end).range();
        Self { line, whole, shown, labels: vec![(label, colour)] }
    }

    fn first(&self) -> &'a Label {
        self.labels[0].0
    }

    fn shows(&self, label: &Label) -> bool {
        label.place.source() == self.first().place.source()
            && (self.shown.start..=self.shown.end).contains(&label.place.range().start)
    }

    /// The text to draw, and where the source's own characters start in it.
    fn text(&self) -> (String, usize) {
        let ellipsis = |cut: bool| if cut { "…" } else { "" };
        let (before, after) =
            (self.shown.start > self.whole.start, self.shown.end < self.whole.end);
        let text = printable(&self.first().place.source().text()[self.shown.clone()]);
        // The space gives a label at the end of the line something to point at.
        (format!("{}{text}{} ", ellipsis(before), ellipsis(after)), usize::from(before))
    }

    /// The line and its underlines as ariadne draws them, without its frame.
    fn draw(&self, style: Style) -> Vec<String> {
        let (text, indent) = self.text();
        let source = self.first().place.source().text();
        let column = |offset: usize| {
            let offset = offset.clamp(self.shown.start, self.shown.end);
            indent + source[self.shown.start..offset].chars().count()
        };
        let is_silent = self.labels.iter().all(|(label, _)| label.message.is_empty());
        let labels = self.labels.iter().map(|&(label, colour)| {
            let (start, end) = (column(label.place.range().start), column(label.place.range().end));
            ariadne::Label::new(start..end.max(start + 1))
                .with_message(printable(if label.message.is_empty() {
                    "here"
                } else {
                    &label.message
                }))
                .with_color(colour)
        });
        let config =
            Config::new().with_color(style == Style::Coloured).with_index_type(IndexType::Char);
        let report = Report::build(ReportKind::Error, 0..0).with_config(config).with_labels(labels);
        let mut drawn = Vec::new();
        _ = report.finish().write(ariadne::Source::from(text), &mut drawn);
        let drawn = String::from_utf8_lossy(&drawn);
        let inside_frame = drawn.lines().filter_map(|row| row.split_once('│')).skip(1);
        let mut rows: Vec<_> = inside_frame.map(|(_, row)| row.trim_end().to_owned()).collect();
        if is_silent {
            rows.truncate(2);
            rows.iter_mut().skip(1).for_each(|underline| *underline = underline.replace('┬', "─"));
        }
        rows
    }
}

struct Frame<'a> {
    diagnostic: &'a Diagnostic,
    excerpts: Vec<Excerpt<'a>>,
    gutter: usize,
    style: Style,
}

impl Frame<'_> {
    fn row(&self, f: &mut fmt::Formatter, number: &str, rule: &str, text: &str) -> fmt::Result {
        let margin = format!("{number:>0$} {rule}", self.gutter);
        writeln!(f, "{}{text}", self.style.paint(margin, FRAME))
    }

    /// What stands between two excerpts: the name of another file, or the sign for lines left out.
    fn separate(
        &self,
        f: &mut fmt::Formatter,
        last: Option<&Excerpt>,
        next: &Excerpt,
    ) -> fmt::Result {
        let (corner, label) = match last {
            None => ("╭─", self.diagnostic.primary.as_ref().unwrap_or(next.first())),
            Some(last) if !same_file(last.first(), next.first()) => ("├─", next.first()),
            Some(last) if last.line + 1 == next.line => return Ok(()),
            Some(_) => return self.row(f, "", "┆", ""),
        };
        self.row(f, "", corner, &format!("[ {} ]", printable(&label.place.to_string())))?;
        self.row(f, "", "│", "")
    }
}

impl fmt::Display for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Diagnostic { severity, code, message, file, primary, help, .. } = self.diagnostic;
        let heading = self.style.paint(format!("{severity}[{code}]"), colour_of(*severity));
        write!(f, "{heading}: ")?;
        if let (None, Some(file)) = (primary, file) {
            write!(f, "{}: ", printable(file))?;
        }
        writeln!(f, "{}", printable(message))?;
        let mut last = None;
        for excerpt in &self.excerpts {
            self.separate(f, last.replace(excerpt), excerpt)?;
            let mut number = excerpt.line.to_string();
            for row in excerpt.draw(self.style) {
                self.row(f, &std::mem::take(&mut number), "│", &row)?;
            }
        }
        let rule = if last.is_some() { "│" } else { "=" };
        for (index, line) in help.iter().flat_map(|help| help.lines().enumerate()) {
            let lead = self.style.paint(if index == 0 { "help:" } else { "     " }, RELATED);
            self.row(f, "", rule, &format!(" {lead} {}", printable(line)))?;
        }
        if last.is_some() {
            write!(f, "{}", self.style.paint("─".repeat(self.gutter + 1) + "╯", FRAME))?;
            f.write_char('\n')?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Code, Source};

    static CODE: Code = Code::new("sample", "A sample.");

    #[test]
    fn shows_each_file_once_with_true_line_numbers() {
        let one =
            Source::new("one.ptx", format!("\t.reg .b32 a;{}\tadd a, b\r\n", "\n".repeat(120)));
        let two = Source::new("two.ptx", "other");
        let end = one.text().len() - 2;
        let diagnostic = Diagnostic::error(&CODE, "message")
            .at(one.place(end - 4..end - 3), "guilty")
            .with_related(two.place(0..5), "")
            .with_related(one.place(11..12), "declared")
            .with_related(one.place(end..end), "at the end")
            .with_help("first\nsecond");
        insta::assert_snapshot!(diagnostic.render(Style::Plain));
    }

    #[test]
    fn long_lines_are_cut() {
        let source = Source::new("long.ptx", "é".repeat(500_000));
        let diagnostic = Diagnostic::error(&CODE, "m").at(source.place(400_000..900_000), "here");
        let report = diagnostic.render(Style::Plain);
        assert!(report.len() < 2000 && report.contains("long.ptx:1:200001"), "{report}");
    }

    #[test]
    fn control_characters_never_come_through() {
        let evil = "\x1b]0;x\x07\r\u{9b}\u{202e}\u{2028}";
        let place = Source::new(evil, format!("a{evil}b")).place(0..30);
        let diagnostic = Diagnostic::error(&CODE, evil).at(place, evil).with_help(evil);
        for text in [diagnostic.render(Style::Plain), diagnostic.to_string()] {
            assert!(!text.contains(|c| evil.contains(c) && !"]0;x".contains(c)), "{text:?}");
        }
    }
}
