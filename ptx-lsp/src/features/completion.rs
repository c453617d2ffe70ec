//! What can be typed at the cursor. The line is half-typed, so it is read by its tokens and not from the tree.

use std::collections::BTreeMap;
use std::ops::Range;

use lsp_types::{
    CompletionItem, CompletionItemKind as Kind, CompletionItemTextEdit, CompletionList,
    TextDocumentPositionParams,
};
use ptx_parser::isa::{self, SpecialRegister};
use ptx_parser::{Source, Target, TokenKind, Version, parse, tokens};

use super::Refusal;
use crate::document::Document;
use crate::names::{Names, Owner, Site};
use crate::workspace::Workspace;

/// A compiled function has thousands of registers. The editor asks again as more is typed.
const MOST_NAMES: usize = 300;

struct Offer {
    label: String,
    kind: Kind,
    detail: Option<String>,
}

pub(super) fn complete(
    workspace: &Workspace,
    params: &TextDocumentPositionParams,
) -> Result<CompletionList, Refusal> {
    let (document, cursor) = workspace.cursor(params)?;
    let (text, line) = (document.text.as_str(), document.text.line_around(cursor));
    let is_prose = |(kind, bytes): (TokenKind, Range<usize>)| {
        let has_ended = cursor == bytes.end && text[bytes.clone()].ends_with("*/");
        matches!(kind, TokenKind::Comment | TokenKind::String) && bytes.start < cursor && !has_ended
    };
    let start = line.start + word_start(&text[line.start..cursor]);
    let (before, word) = (&text[line.start..start], &text[start..cursor]);
    let (head, tail) = word.rsplit_once('.').unwrap_or(("", word));
    let (mut replaced, mut is_incomplete) = (cursor - tail.len()..cursor, false);
    let offers = match Context::after(before) {
        _ if document.text.token_at(cursor).is_some_and(is_prose) => Vec::new(),
        _ if word.starts_with('.') => {
            replaced.start -= 1;
            isa::directives().map(|it| Offer::new(it, Kind::Keyword, None)).collect()
        }
        Context::Target => Target::known()
            .map(|it| Offer::new(it, Kind::EnumMember, it.generation().map(str::to_owned)))
            .collect(),
        Context::Mnemonic if !word.starts_with('%') => {
            let after =
                text[cursor..line.end].split(|it| !is_in_word(it)).next().unwrap_or_default();
            mnemonic(
                text,
                head,
                &Vec::from_iter(after.split('.').skip(1).filter(|it| !it.is_empty())),
            )
        }
        _ if SpecialRegister::named(head).is_some_and(SpecialRegister::is_vector) => {
            ["x", "y", "z"].map(|it| Offer::new(it, Kind::Field, None)).into()
        }
        _ if !head.is_empty() || word.starts_with(|it: char| it.is_ascii_digit()) => Vec::new(),
        _ => {
            is_incomplete = true;
            names(document, cursor, word)
        }
    };
    let item = |(at, Offer { label, kind, detail }): (usize, Offer)| CompletionItem {
        text_edit: Some(CompletionItemTextEdit::TextEdit(document.text.edit(&replaced, &label))),
        sort_text: Some(format!("{at:04}")),
        label,
        kind: Some(kind),
        detail,
        ..CompletionItem::default()
    };
    Ok(CompletionList {
        is_incomplete,
        items: offers.into_iter().enumerate().map(item).collect(),
        ..CompletionList::default()
    })
}

impl Offer {
    fn new(label: impl ToString, kind: Kind, detail: Option<String>) -> Self {
        Self { label: label.to_string(), kind, detail }
    }
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_$%.:".contains(character)
}

/// Where the word at the end of `line` starts. A colon belongs to it only in a modifier, and else ends a label.
fn word_start(line: &str) -> usize {
    let start = line.trim_end_matches(is_in_word).len();
    let first = line[start..].split('.').next().unwrap_or_default();
    start + first.rfind(':').map_or(0, |colon| colon + 1)
}

#[derive(Clone, Copy)]
enum Context {
    Mnemonic,
    Guard,
    Target,
    Operand,
}

impl Context {
    /// What comes after this start of a line.
    fn after(before: &str) -> Self {
        tokens(before).fold(Self::Mnemonic, |context, (kind, bytes)| {
            match (context, &before[bytes]) {
                _ if kind == TokenKind::Comment => context,
                (_, ";" | ":") | (Self::Mnemonic, "{" | "}") => Self::Mnemonic,
                (Self::Mnemonic, "@") | (Self::Guard, "!") => Self::Guard,
                (Self::Guard, _) => Self::Mnemonic,
                (_, ".target") => Self::Target,
                _ => Self::Operand,
            }
        })
    }
}

fn mnemonic(text: &str, start: &str, rest: &[&str]) -> Vec<Offer> {
    let (version, target) = header(text);
    let fitting = Some(isa::continuations(start, rest, version, target))
        .filter(|it| !it.is_empty() || rest.is_empty());
    let continuations = fitting.unwrap_or_else(|| isa::continuations(start, &[], version, target));
    let offer = |it: isa::Continuation| match it.slot {
        Some(slot) => {
            Offer::new(it.word, Kind::EnumMember, (slot != it.word).then(|| format!(".{slot}")))
        }
        None => Offer::new(it.word, Kind::Operator, None),
    };
    continuations.into_iter().map(offer).collect()
}

/// The `.version` and `.target`, without parsing all that follows them.
fn header(text: &str) -> (Version, Target) {
    let text = text.trim_start_matches('\u{feff}');
    let fourth = tokens(text).filter(|(kind, _)| *kind != TokenKind::Comment).nth(3);
    let module =
        parse(&Source::new("", &text[..fourth.map_or(text.len(), |(_, bytes)| bytes.end)])).module;
    (module.version(), module.target())
}

/// The names that start with `typed`: those of the function first, then those of the module, then special registers.
fn names(document: &Document, cursor: usize, typed: &str) -> Vec<Offer> {
    let names = Names::of(document);
    let (function, spelt) = (names.function_at(cursor), &names.module.names);
    let (mut offers, mut types) = (BTreeMap::new(), BTreeMap::new());
    let found = names.find(
        |item| Some(item) == function,
        |it| {
            !matches!(it.owner, Owner::Debug(_))
                && (it.is_range || spelt.string(it.name).starts_with(typed))
        },
    );
    for it in &found {
        let (kind, detail) = match it.site {
            Site::Variable(variable) => {
                (Kind::Variable, Some(format!("{} {}", variable.space, variable.ty)))
            }
            Site::Function(function) => {
                (Kind::Function, ptx_link::demangled(&spelt.string(function.name)))
            }
            Site::Definition => (Kind::Reference, None),
            // Of a range, the members that are in use.
            Site::Use => match types.get(&it.entity.name.unnumbered()) {
                Some(detail) => (Kind::Variable, Option::clone(detail)),
                None => continue,
            },
        };
        if it.entity.is_range {
            types.insert(it.entity.name, detail);
        } else {
            offers
                .entry((it.entity.function().is_none(), it.entity.name))
                .or_insert((kind, detail));
        }
    }
    let declared = offers
        .into_iter()
        .take(MOST_NAMES)
        .map(|((_, name), (kind, detail))| Offer::new(spelt.string(name), kind, detail));
    let special =
        SpecialRegister::ALL.iter().filter(|it| function.is_some() && it.name().starts_with(typed));
    declared
        .chain(
            special.map(|it| {
                Offer::new(it.name(), Kind::Constant, Some(format!(".sreg {}", it.ty())))
            }),
        )
        .collect()
}
