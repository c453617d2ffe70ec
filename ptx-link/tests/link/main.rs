//! The linker, on modules small enough to read. Nothing here needs NVIDIA's tools.

mod inlining;
mod inputs;
mod kept_calls;
mod merging;
mod messages;
mod recursion;
mod selection;

use ptx_link::{Inline, Input, Linked, Linker};
use ptx_parser::{CheckOptions, Source};

const HEADER: &str = ".version 8.0 .target sm_80 .address_size 64\n";

/// Modules named a.ptx, b.ptx and so on. One that has no header gets [`HEADER`].
fn modules(texts: &[&str]) -> Vec<Input> {
    let input = |(letter, text): (char, &&str)| {
        let header = if text.starts_with(".version") { "" } else { HEADER };
        Input::from_text(format!("{letter}.ptx"), format!("{header}{text}"))
    };
    ('a'..).zip(texts).map(input).collect()
}

/// The results must not depend on what this machine has installed.
fn linker() -> Linker {
    Linker::new().ask_ptxas(false).clone()
}

fn merger() -> Linker {
    linker().inline(Inline::None).clone()
}

/// Links, and checks that the result is itself valid.
fn link(linker: &Linker, texts: &[&str]) -> Linked {
    let linked = linker.link(&modules(texts)).unwrap_or_else(|errors| panic!("{errors}"));
    let checked = ptx_parser::check(
        &Source::new("linked.ptx", linked.module.to_string()),
        &CheckOptions::default(),
    );
    assert!(checked.is_valid(), "{:?}\n{}", checked.diagnostics, linked.module);
    linked
}

/// The merged text, on one line.
fn merged(texts: &[&str]) -> String {
    link(&merger(), texts).module.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("`{part}` is missing or too early in\n{text}"))
            .1;
    }
}
