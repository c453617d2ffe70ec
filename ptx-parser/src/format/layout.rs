//! Lines and indentation. A unit is what the parser reads in one step: a statement, a label, a brace or a head.

use super::spacing::Spacing;
use crate::syntax::token::Token;

const INDENT: &str = "    ";
/// Deeper scopes are not indented further, which keeps the output linear in the input.
const DEEPEST_INDENT: usize = 16;
/// Lists of data are wrapped to this width. Instructions never are, so that they can be searched for.
const WIDTH: usize = 100;

#[derive(Clone, Copy)]
pub(super) struct Piece<'s> {
    pub(super) token: Token,
    pub(super) text: &'s str,
    /// The line breaks before it in the source, up to two.
    pub(super) breaks: u8,
}

impl Piece<'_> {
    /// Whether this is a comment that takes the rest of its line.
    fn ends_line(&self) -> bool {
        self.token == Token::Comment && !self.text.starts_with("/*")
    }

    /// Whether this is a preprocessor's line marker, which has a line to itself.
    fn is_marker(&self) -> bool {
        self.text.starts_with('#')
    }
}

pub(super) struct Layout {
    out: String,
    newline: &'static str,
    line_start: usize,
    /// How many braces are open.
    depth: usize,
    /// Whether the last line ends in a comment that nothing can follow.
    is_line_closed: bool,
    /// Whether the last thing written opened a scope. No blank line is kept after that.
    has_just_opened: bool,
}

impl Layout {
    pub(super) fn new(newline: &'static str, size: usize) -> Self {
        let out = String::with_capacity(size);
        Self {
            out,
            newline,
            line_start: 0,
            depth: 0,
            is_line_closed: false,
            has_just_opened: false,
        }
    }

    pub(super) fn finish(mut self) -> String {
        self.out.push_str(self.newline);
        self.out
    }

    /// A comment between two units.
    pub(super) fn comment(&mut self, comment: Piece) {
        if comment.breaks == 0 && !self.out.is_empty() && !comment.is_marker() {
            self.out.push(' ');
        } else {
            self.start_unit(if comment.is_marker() { 0 } else { self.depth }, comment.breaks);
        }
        self.write(comment);
    }

    /// The tokens of one unit, with the comments between them.
    pub(super) fn unit(&mut self, pieces: &[Piece]) {
        let (first, last) = (pieces[0], pieces[pieces.len() - 1]);
        match (first.token, last.token) {
            (Token::CloseBrace, _) => {
                self.depth = self.depth.saturating_sub(1);
                self.start_unit(self.depth, 1);
            }
            // The semicolon of a prototype.
            (Token::Semicolon, _) if !self.is_line_closed => {}
            (_, Token::Colon) => self.start_unit(self.depth.saturating_sub(1), first.breaks),
            _ => self.start_unit(self.depth, first.breaks),
        }
        self.pieces(pieces);
        self.has_just_opened = last.token == Token::OpenBrace;
        self.depth += usize::from(self.has_just_opened);
    }

    fn pieces(&mut self, pieces: &[Piece]) {
        let mut spacing = Spacing::new(pieces);
        let is_list =
            !spacing.is_instruction() && pieces.iter().all(|piece| piece.token != Token::Function);
        let parameters = expanded_parameters(pieces);
        let mut last_token = Token::Comment;
        for (at, &piece) in pieces.iter().enumerate() {
            let is_spaced = spacing.before(piece);
            let follows_comment = at > 0 && pieces[at - 1].token == Token::Comment;
            let is_comment = piece.token == Token::Comment;
            let closes_parameters = parameters.as_ref().is_some_and(|inside| at == inside.end);
            let breaks = if is_comment || follows_comment && piece.breaks > 0 || self.is_line_closed
            {
                piece.breaks > 0 || self.is_line_closed || piece.is_marker()
            } else if parameters.as_ref().is_some_and(|inside| inside.contains(&at)) {
                matches!(last_token, Token::Comma | Token::OpenParen)
            } else if is_list && matches!(last_token, Token::Comma | Token::OpenBrace) {
                piece.breaks > 0
                    || self.out.len() - self.line_start + element_width(&pieces[at..]) > WIDTH
            } else {
                closes_parameters || is_list && piece.token == Token::CloseBrace && piece.breaks > 0
            };
            if at > 0 && breaks {
                let closes =
                    closes_parameters || piece.token == Token::CloseBrace && at + 2 >= pieces.len();
                self.start_line(if piece.is_marker() {
                    0
                } else {
                    self.depth + usize::from(!closes)
                });
            } else if at > 0 && (is_spaced || is_comment || follows_comment) {
                self.out.push(' ');
            }
            self.write(piece);
            if !is_comment {
                last_token = piece.token;
            }
        }
    }

    fn start_unit(&mut self, indent: usize, breaks: u8) {
        if self.out.is_empty() {
            return;
        }
        if breaks > 1 && !self.has_just_opened {
            self.out.push_str(self.newline);
        }
        self.has_just_opened = false;
        self.start_line(indent);
    }

    fn start_line(&mut self, indent: usize) {
        self.out.push_str(self.newline);
        self.line_start = self.out.len();
        self.out.extend(std::iter::repeat_n(INDENT, indent.min(DEEPEST_INDENT)));
    }

    fn write(&mut self, piece: Piece) {
        self.out.push_str(piece.text);
        self.is_line_closed = piece.ends_line();
    }
}

/// About the width of the list element that starts here, with a space before it and a comma after it.
fn element_width(rest: &[Piece]) -> usize {
    let element = rest
        .iter()
        .take(WIDTH)
        .take_while(|piece| !matches!(piece.token, Token::Comma | Token::Comment));
    2 + element.map(|piece| piece.text.len()).sum::<usize>()
}

/// The pieces inside a function's parameter list, if the source breaks that list over lines.
fn expanded_parameters(pieces: &[Piece]) -> Option<std::ops::Range<usize>> {
    let is_head = pieces.iter().any(|piece| piece.token == Token::Function);
    let close = pieces
        .len()
        .checked_sub(1)
        .filter(|&last| is_head && pieces[last].token == Token::CloseParen)?;
    let open = pieces.iter().rposition(|piece| piece.token == Token::OpenParen)?;
    let is_broken = pieces[open + 1..].iter().any(|piece| piece.breaks > 0 || piece.is_marker());
    (is_broken && open + 1 < close).then_some(open + 1..close)
}
