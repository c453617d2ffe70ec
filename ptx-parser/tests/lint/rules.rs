//! Each rule on its own examples, and on its file in `cases/`, where `//~` marks the lines to report.

use std::fs;
use std::path::Path;

use ptx_parser::diagnostic::Style;
use ptx_parser::lint::{Level, Levels, check_and_lint, lint, rules};
use ptx_parser::{CheckOptions, Diagnostic, Source};

use crate::{findings, line, module, with_header};

fn cases(rule: &str) -> Option<String> {
    fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/lint/cases/{rule}.ptx")),
    )
    .ok()
}

/// The text after one rule's fixes.
fn fixed(rule: &str, text: &str) -> String {
    let mut text = with_header(text);
    let mut fixes: Vec<_> = findings(rule, &text).into_iter().filter_map(|it| it.fix).collect();
    fixes.sort_by_key(|fix| fix.place.range().start);
    fixes.iter().rev().for_each(|fix| text.replace_range(fix.place.range(), &fix.replacement));
    text
}

#[test]
fn bad_examples_are_reported() {
    for rule in rules() {
        let found = findings(rule.name(), rule.bad_example());
        assert!(!found.is_empty(), "{}", rule.name());
        let mut shown: String = found.iter().map(|it| it.render(Style::Plain)).collect();
        let others = cases(rule.name()).map_or(Vec::new(), |text| findings(rule.name(), &text));
        for other in others {
            shown += &format!("\n{other}: {}", other.primary.as_ref().unwrap().message);
        }
        insta::assert_snapshot!(rule.name(), shown);
    }
}

#[test]
fn good_examples_pass_their_rule_and_the_default_ones() {
    for rule in rules() {
        let mut found = findings(rule.name(), rule.good_example());
        found.extend(lint(&module(rule.good_example()), &Levels::default()));
        assert_eq!(
            found.iter().map(Diagnostic::to_string).collect::<Vec<_>>(),
            [""; 0],
            "{}",
            rule.name()
        );
    }
}

#[test]
fn exactly_the_marked_lines_are_reported() {
    let files =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lint/cases")).unwrap();
    let mut wrong = Vec::new();
    for path in files.map(|file| file.unwrap().path()) {
        let (rule, text) =
            (path.file_stem().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        let reported: Vec<_> = findings(rule, &text).iter().map(line).collect();
        for (number, text) in (1..).zip(text.lines()) {
            let count = reported.iter().filter(|&&it| it == number).count();
            if count != usize::from(text.ends_with("//~")) {
                wrong.push(format!("{rule}.ptx:{number}: {count} findings: {text}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_fix_turns_the_bad_example_into_the_good_one() {
    for rule in rules() {
        let documented = rule.code().explanation().contains("`--fix`");
        let expected = if documented { rule.good_example() } else { rule.bad_example() };
        assert_eq!(
            fixed(rule.name(), rule.bad_example()),
            with_header(expected),
            "{}",
            rule.name()
        );
    }
}

#[test]
fn fixes_change_only_what_is_safe() {
    let aligned = fixed("underaligned-variable", &cases("underaligned-variable").unwrap());
    assert!(aligned.contains(".global .align 16 .f32 weights[8];"));
    assert!(aligned.contains(".local .align 8 .b8 frame[16];"));
    assert!(aligned.contains(".param .align 4 .b8 fields[16]"));

    let too_old = ".version 8.8\n.target sm_101a\n";
    assert_eq!(fixed("renamed-target", too_old), too_old);

    let comments = fixed("non-ascii-comment", "/* *é/ */ .global .u32 x; /* 2×3 */\r\n// ≤ 1\r\n");
    assert_eq!(comments, with_header("/* *<U+00E9>/ */ .global .u32 x; /* 2x3 */\r\n// <= 1\r\n"));

    assert_eq!(
        fixed("unused-label", ".entry k() { A : B: bra B; }"),
        with_header(".entry k() {  B: bra B; }")
    );
}

#[test]
fn a_barrier_is_always_aligned_before_sm_70() {
    let kernel = ".entry k() { .reg .pred p; .reg .b32 r; mov.u32 r, %laneid; setp.eq.u32 p, r, 0;
        @p barrier.sync 0; membar.cta; }";
    let count = |target| {
        findings("divergent-barrier", &format!(".version 8.0 .target {target} {kernel}")).len()
    };
    assert_eq!([count("sm_61"), count("sm_70")], [1, 0]);
}

#[test]
fn the_header_rules_count_what_the_body_needs() {
    let text =
        ".version 9.0\n.target sm_90\n.entry k() { .reg .b32 r; redux.sync.add.u32 r, 1, -1; }";
    let messages: Vec<_> = findings("portability", text).into_iter().map(|it| it.message).collect();
    let expected = [
        "`.version 9.0` is higher than needed: 7.8 will do",
        "`.target sm_90` is higher than needed: `sm_80` will do",
    ];
    assert_eq!(messages, expected);
}

#[test]
fn one_pass_finds_what_checking_and_then_linting_does() {
    let (options, mut levels) = (CheckOptions::default(), Levels::default());
    levels.set("all", Level::Warn).unwrap();
    for rule in rules() {
        let text = with_header(&cases(rule.name()).unwrap_or(rule.bad_example().to_owned()));
        let (checked, found) = check_and_lint(&Source::new("input.ptx", &text), &options, &levels);
        assert_eq!(found, lint(&checked.module, &levels), "{}", rule.name());

        let damaged = Source::new("input.ptx", text + ".entry last() { add.u32 a; }");
        let (checked, found) = check_and_lint(&damaged, &options, &levels);
        assert!(!checked.is_valid() && found.is_empty(), "{}", rule.name());
    }
}
