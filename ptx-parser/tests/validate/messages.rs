//! What each error looks like.

use std::path::Path;

use ptx_parser::ast::{Item, StatementKind};
use ptx_parser::diagnostic::Style;
use ptx_parser::{CheckOptions, lint, validate};

use crate::{checked, codes};

/// Each code with a module that gives it and nothing else.
fn examples() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("errors.txt").split("=== ").filter_map(|example| example.split_once('\n'))
}

#[test]
fn each_code_has_its_report() {
    for (code, text) in examples() {
        let diagnostics = checked(text, &CheckOptions::default()).diagnostics;
        assert!(
            !diagnostics.is_empty() && diagnostics.iter().all(|found| found.code.name() == code),
            "{diagnostics:#?}"
        );
        let reports: Vec<_> = diagnostics.iter().map(|found| found.render(Style::Plain)).collect();
        insta::assert_snapshot!(code, reports.join("\n"), text);
    }
}

#[test]
fn no_code_lacks_an_example() {
    let is_shown_elsewhere = |name: &str| {
        Path::new(&format!("tests/isa/snapshots/isa__messages__{name}.snap")).exists()
            || lint::rules().iter().any(|rule| rule.name() == name)
    };
    let lacking = ptx_parser::codes().filter(|code| {
        !is_shown_elsewhere(code.name()) && examples().all(|(name, _)| name != code.name())
    });
    assert_eq!(
        lacking.map(|code| code.name()).collect::<Vec<_>>(),
        ["builder-misuse", "unbalanced-scope"],
        "text cannot give these"
    );
}

#[test]
fn a_tree_without_text_names_the_function() {
    let mut module = checked(".entry k() { ret; }", &CheckOptions::default()).module;
    let Item::Function(kernel) = &mut module.items[0] else { unreachable!() };
    kernel.body.as_mut().unwrap().statements.push(StatementKind::CloseScope.into());
    let diagnostics = validate(&module, &CheckOptions::default());
    insta::assert_snapshot!("unbalanced-scope", diagnostics[0].render(Style::Plain));
}

#[test]
fn one_mistake_gives_one_error() {
    for text in [
        ".entry k() { .reg .b32 %r<4>>; mov.u32 %r1, 0; add.u32 %r2, %r1, %r3; }",
        ".global .u3 a; .entry k() { st.global.u32 [a], 0; }",
        ".func f(); .func f(.param x) { ret; } .entry k() { call f; }",
        ".entry k() { mov.u32 a, 0; add.u32 a, a, a; }",
        ".extern .func (.param .b32 r) f(); .entry k() { .reg .b32 a; .param .b32 r; call (r) f; ld.param.b32 a, [r]; }",
        "!.version 9.0 .entry k() { wgmma.fence.sync.aligned; }",
        "!.version 8.0 .target sm_80 .global .b128 a; .global .b128 b;",
    ] {
        let found = codes(text, &CheckOptions::default());
        assert_eq!(found.len(), 1, "{text}: {found:?}");
    }
}
