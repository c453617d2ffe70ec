//! Whether a space stands between two tokens on one line.

use super::layout::Piece;
use crate::syntax::token::Token;

/// Follows the tokens of one unit.
pub(super) struct Spacing {
    previous: Option<Token>,
    /// For an instruction, how many tokens come up to the end of its mnemonic.
    mnemonic_end: Option<usize>,
    seen: usize,
    /// The `?` that still wait for their `:`.
    open_choices: usize,
}

impl Spacing {
    pub(super) fn new(pieces: &[Piece]) -> Self {
        use Token::*;
        let tokens = || pieces.iter().map(|piece| piece.token).filter(|&token| token != Comment);
        let guard = match (tokens().next(), tokens().nth(1)) {
            (Some(At), Some(Bang)) => Some(3),
            (Some(At), _) => Some(2),
            (Some(Word | Dotted | Call), second) if second != Some(Colon) => Some(0),
            _ => None,
        };
        let is_modifier =
            |token: &Token| matches!(token, Directive | Space | Type | Vector | Linkage);
        let mnemonic_end =
            guard.map(|guard| guard + 1 + tokens().skip(guard + 1).take_while(is_modifier).count());
        Self { previous: None, mnemonic_end, seen: 0, open_choices: 0 }
    }

    pub(super) fn is_instruction(&self) -> bool {
        self.mnemonic_end.is_some()
    }

    /// Whether a space comes before the unit's next piece.
    pub(super) fn before(&mut self, piece: Piece) -> bool {
        use Token::*;
        if piece.token == Comment {
            return true;
        }
        let follows_mnemonic = self.mnemonic_end == Some(self.seen);
        let ends_choice = piece.token == Colon && self.open_choices > 0;
        self.open_choices =
            self.open_choices + usize::from(piece.token == Question) - usize::from(ends_choice);
        self.seen += 1;
        let Some(previous) = self.previous.replace(piece.token) else { return false };
        match (previous, piece.token) {
            (_, Comma | Semicolon | CloseParen | CloseBracket | CloseBrace) => false,
            (_, Colon) => ends_choice,
            _ if follows_mnemonic => true,
            // Spaces keep these from joining their neighbours into other tokens, such as `%4` or `//`.
            (Comma | Colon | Assign | Operator | Question, _)
            | (_, Assign | Operator | Question) => true,
            (
                OpenParen | OpenBracket | OpenBrace | At | Plus | Minus | Bang | Tilde | Bar | Less
                | Greater,
                _,
            ) => false,
            (DataType | Type, Minus) => true,
            (_, Plus | Minus | Bar | Less | Greater | OpenBracket) | (CloseBracket, Directive) => {
                false
            }
            (Word | Dotted | Call | Integer | Attribute | Directive, OpenParen) => false,
            _ => true,
        }
    }
}
