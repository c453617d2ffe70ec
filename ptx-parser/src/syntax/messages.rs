//! Words for the errors that stop the parser.

use super::codes::{LIMIT_EXCEEDED, NON_ASCII, SYNTAX};
use super::constant::SINGLE_IN_EXPRESSION;
use super::lexer::{SOURCE_BEGIN, TooComplex};
use super::token::Token;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::{Place, Source, Span};

/// The most characters of a token that a message quotes.
const QUOTED: usize = 40;

pub(super) fn too_complex(source: &Source, what: TooComplex) -> Diagnostic {
    let (span, message) = match what {
        TooComplex::Nesting(span) => {
            (span, format!("nesting is deeper than the limit of {}", limits::NESTING))
        }
        TooComplex::Expression(span) => (
            span,
            format!(
                "an expression has more than the limit of {} operators",
                limits::EXPRESSION_OPERATORS
            ),
        ),
    };
    Diagnostic::error(&LIMIT_EXCEEDED, message).at(source.place(span.range()), "")
}

pub(crate) fn too_many_errors(source: Option<&Source>) -> Diagnostic {
    let message = format!("stopped after {} errors", limits::DIAGNOSTICS);
    let file = source.map(|source| source.name().to_owned());
    Diagnostic { file, ..Diagnostic::error(&LIMIT_EXCEEDED, message) }
}

pub(super) fn missing_semicolon(source: &Source, at: u32) -> Diagnostic {
    let place = source.place(at as usize..at as usize);
    Diagnostic::error(&SYNTAX, "expected `;` at the end of this statement")
        .at(place.clone(), "add `;` here")
        .with_suggestion(place, ";")
}

/// `token` is `None` at the end of the text, and `expected` is `None` at the start of a statement.
pub(super) fn unexpected(
    source: &Source,
    token: Option<Token>,
    span: Span,
    expected: Option<&[String]>,
) -> Diagnostic {
    let place = source.place(span.range());
    let quoted: String = place.text().chars().take(QUOTED).collect();
    let found =
        if token.is_some() { format!("`{quoted}`") } else { "the end of the file".to_owned() };
    let message = match (token, expected) {
        (Some(Token::Invalid), _) => return invalid_token(place),
        (Some(Token::Single), Some(expected)) if expects(expected, "~") => {
            SINGLE_IN_EXPRESSION.to_owned()
        }
        (Some(Token::Word), Some(expected))
            if expects(expected, "~")
                && source.text()[..place.range().start].trim_end().ends_with('(') =>
        {
            return Diagnostic::error(
                &SYNTAX,
                format!("the name {found} cannot stand in parentheses"),
            )
            .at(place, "")
            .with_help("drop the parentheses: they are for constant expressions");
        }
        (Some(Token::Directive), None) => format!("unknown directive {found}"),
        (_, None) => format!("expected an instruction, a label or a directive, found {found}"),
        (_, Some(expected)) => format!("expected {}, found {found}", describe(expected)),
    };
    let error = Diagnostic::error(&SYNTAX, message).at(place, "");
    match token {
        Some(Token::Minus) if expected.is_some_and(|expected| expects(expected, "+")) => {
            error.with_help("a negative offset is written `+-4`")
        }
        _ => error,
    }
}

fn invalid_token(place: Place) -> Diagnostic {
    let text = place.text();
    let first = text.chars().next().unwrap_or_default();
    let error = match first {
        '/' => Diagnostic::error(&SYNTAX, "this comment is never closed"),
        '"' => Diagnostic::error(&SYNTAX, "this string does not end on its line"),
        '#' => Diagnostic::error(&SYNTAX, "PTX has no preprocessor")
            .with_help("run the file through `cpp` first"),
        _ if text.starts_with(SOURCE_BEGIN) => {
            Diagnostic::error(&SYNTAX, "`.source_end` is missing")
        }
        _ if first.is_ascii() => {
            Diagnostic::error(&SYNTAX, format!("unexpected character {first:?}"))
        }
        _ => return non_ascii(place, first),
    };
    let start = place.range().start;
    error.at(place.source().place(start..start + 1), "")
}

pub(super) fn non_ascii(place: Place, character: char) -> Diagnostic {
    let message =
        format!("{character:?} (U+{:04X}) is not ASCII, which ptxas refuses", u32::from(character));
    Diagnostic::error(&NON_ASCII, message).at(place, "")
}

/// lalrpop quotes the names of terminals.
fn expects(expected: &[String], terminal: &str) -> bool {
    expected.iter().any(|name| name.trim_matches('"') == terminal)
}

fn describe(expected: &[String]) -> String {
    let has = |terminal| expects(expected, terminal);
    if has("word") && has("integer") && has("!") {
        return if has("_") { "an operand" } else { "a value" }.to_owned();
    }
    if has("~") {
        return "a number".to_owned();
    }
    let choices = [
        ("word", "a name"),
        ("integer", "a number"),
        ("string", "a string"),
        ("space", "a declaration"),
        (",", "`,`"),
        (";", "`;`"),
        (":", "`:`"),
        ("(", "`(`"),
        (")", "`)`"),
        ("]", "`]`"),
        ("{", "`{`"),
        ("}", "`}`"),
        (">", "`>`"),
        ("_", "`_`"),
        ("double", "a version such as 8.0"),
    ];
    let mut words: Vec<_> = choices
        .iter()
        .filter(|(terminal, _)| has(terminal))
        .map(|&(_, words)| words)
        .take(3)
        .collect();
    let last = words.pop().unwrap_or(if has("directive") {
        "a name that starts with a dot"
    } else {
        "something else"
    });
    if words.is_empty() { last.to_owned() } else { format!("{} or {last}", words.join(", ")) }
}
