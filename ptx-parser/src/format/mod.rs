//! The formatter. It changes only the white space between tokens, so it keeps comments and cannot change code.

mod layout;
mod spacing;

use self::layout::{Layout, Piece};
use crate::diagnostic::Diagnostics;
use crate::source::Source;
use crate::syntax::lexer::Tokens;
use crate::syntax::token::Token;

/// Lays a text out with one statement a line, indented by its braces. Formatting the result changes nothing.
///
/// Lines end as the first line of the source does.
///
/// ```
/// use ptx_parser::{Source, format};
///
/// let source = Source::new("k.ptx", ".version 8.0 .target sm_80 .entry k(){ret ; // done\n}");
/// assert_eq!(format(&source)?, ".version 8.0\n.target sm_80\n.entry k()\n{\n    ret; // done\n}\n");
/// # Ok::<(), ptx_parser::Diagnostics>(())
/// ```
///
/// # Errors
///
/// The syntax errors, if there are any.
pub fn format(source: &Source) -> Result<String, Diagnostics> {
    let text = source.text();
    let ends = crate::syntax::unit_ends(source)?;
    let has_crlf = text.find('\n').is_some_and(|at| text[..at].ends_with('\r'));
    let mut layout = Layout::new(if has_crlf { "\r\n" } else { "\n" }, text.len());

    let (mut unit, mut ends, mut previous_end) = (Vec::new(), ends.into_iter().peekable(), 0);
    for (token, span) in Tokens::new(text, 0) {
        let gap = &text[previous_end..span.start as usize];
        let breaks = gap.matches('\n').count().max(usize::from(gap.contains('\r'))).min(2) as u8;
        previous_end = span.end as usize;
        let piece = Piece { token, text: text[span.range()].trim_end(), breaks };
        if token == Token::Comment && unit.is_empty() {
            layout.comment(piece);
            continue;
        }
        unit.push(piece);
        if ends.next_if(|&end| end <= span.end).is_some() {
            layout.unit(&unit);
            unit.clear();
        }
    }
    Ok(layout.finish())
}
