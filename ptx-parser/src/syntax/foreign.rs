//! Says what a file is when it is not PTX at all.

use super::codes::NOT_PTX;
use super::lexer::Tokens;
use super::token::Token;
use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};

const FROM_LLVM: &str = "compile it with `llc -march=nvptx64`";

/// An error for a text that is empty, or recognisably something else than PTX as ptxas reads it.
pub(super) fn recognise(source: &Source) -> Option<Diagnostic> {
    let text = source.text();
    let (what, help) = match Tokens::new(text, 0).find(|&(token, _)| token != Token::Comment) {
        _ if has_endless_comment(text) => (
            "one line to ptxas: its lines end in a carriage return alone, so its first `//` comment never ends",
            "save it with LF or CRLF line ends",
        ),
        None => ("empty", "a PTX module starts with `.version` and `.target`"),
        // In UTF-16 without a mark, a NUL parts the dot from its directive.
        Some((Token::Invalid, _)) => language(text)?,
        Some((_, first)) if text[first.range()].starts_with('.') => return None,
        Some(_) => language(text)?,
    };
    let error = Diagnostic::error(&NOT_PTX, format!("this file is {what}"));
    Some(error.at(source.place(0..0), "").with_help(help))
}

fn has_endless_comment(text: &str) -> bool {
    let swallows_lines = |(token, span): (Token, Span)| {
        let comment = &text[span.range()];
        token == Token::Comment && comment.starts_with("//") && comment.contains('\r')
    };
    !text.trim_end().contains('\n')
        && text.contains('\r')
        && Tokens::new(text, 0).any(swallows_lines)
}

fn language(text: &str) -> Option<(&'static str, &'static str)> {
    let has = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
    // Binary magic numbers are matched as they decode, with U+FFFD for each byte that is not UTF-8.
    Some(if text.starts_with("BC\u{FFFD}") {
        ("LLVM bitcode, not PTX", FROM_LLVM)
    } else if text.starts_with("\u{FFFD}CN\x7F") {
        (
            "NVIDIA's LTO IR, not PTX",
            "compile the source without `-dlto`, or with `-gencode` for a `compute_XX` too",
        )
    } else if text.starts_with("\x7FELF") {
        ("an ELF file, not PTX", "`ptx inspect` shows the device code in it")
    } else if text.contains('\0') {
        ("binary data, not PTX", "PTX is ASCII text; UTF-16 is read only with a byte-order mark")
    } else if text.lines().any(|line| line.trim_start().starts_with(".version")) {
        return None;
    } else if has(&["; ModuleID", "target triple =", "target datalayout =", "\ndefine "])
        || text.starts_with("define ")
    {
        ("LLVM IR, not PTX", FROM_LLVM)
    } else if has(&["__global__", "__device__", "#include"]) {
        (
            "CUDA C++ source, not PTX",
            "compile it with `nvcc -ptx`, or give it to `ptx build` as a .cu file",
        )
    } else {
        return None;
    })
}
