//! Columns of text.

use std::borrow::Cow;
use std::fmt::Write as _;

use ptx_parser::diagnostic::printable;

#[derive(Clone, Copy)]
pub(crate) enum Align {
    Left,
    Right,
}

/// An indented table with a line of titles. The last column is not padded, so long names go there.
pub(crate) fn table<const N: usize>(
    columns: [(&str, Align); N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let titles = columns.map(|(title, _)| title.to_owned());
    let rows: Vec<_> = [titles].into_iter().chain(rows).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] =
        std::array::from_fn(|column| if column + 1 < N { width(column) } else { 0 });
    let mut text = String::new();
    for row in &rows {
        for ((cell, (_, align)), width) in row.iter().zip(columns).zip(widths) {
            let cell = one_line(cell);
            let _ = match align {
                // Padding counts the characters, which is wasted on the long names at the end.
                _ if width == 0 => write!(text, "  {cell}"),
                Align::Left => write!(text, "  {cell:<width$}"),
                Align::Right => write!(text, "  {cell:>width$}"),
            };
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

/// Text from the input, kept from starting a line of its own. The reporter sees to other controls.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    if text.contains('\n') { printable(text) } else { text.into() }
}
