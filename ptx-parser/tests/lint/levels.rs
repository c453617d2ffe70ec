//! Levels from settings and from comments.

use ptx_parser::lint::{Level, Levels, lint};
use ptx_parser::{Severity, limits};

use crate::{HEADER, line, module};

/// Line 4 has a default finding, and one of the `performance` group.
const TOO_WIDE: &str = ".visible .entry k() .reqntid 2000 { ret; }";

fn run(settings: &[(&str, Level)], text: &str) -> Vec<String> {
    let mut levels = Levels::default();
    settings.iter().for_each(|&(name, level)| levels.set(name, level).unwrap());
    let found = lint(&module(text), &levels);
    found.iter().map(|it| format!("{} {} {}", line(it), it.severity, it.code)).collect()
}

#[test]
fn the_last_setting_counts() {
    let (bounds, warp) = ("4 warning impossible-launch-bounds", "4 warning partial-warp");
    assert_eq!(run(&[], TOO_WIDE), [bounds]);
    assert_eq!(run(&[("performance", Level::Warn)], TOO_WIDE), [bounds, warp]);
    assert_eq!(
        run(&[("performance", Level::Deny), ("partial-warp", Level::Allow)], TOO_WIDE),
        [bounds]
    );
    assert_eq!(run(&[("warnings", Level::Allow), ("partial-warp", Level::Warn)], TOO_WIDE), [warp]);
    assert_eq!(
        run(&[("partial-warp", Level::Warn), ("warnings", Level::Allow)], TOO_WIDE),
        [""; 0]
    );
}

#[test]
fn denied_warnings_are_errors_whenever_they_are_switched_on() {
    let found = run(&[("warnings", Level::Deny), ("partial-warp", Level::Warn)], TOO_WIDE);
    assert_eq!(found, ["4 error impossible-launch-bounds", "4 error partial-warp"]);
}

#[test]
fn an_unknown_name_gets_a_suggestion() {
    let message = |name| Levels::default().set(name, Level::Warn).unwrap_err().to_string();
    assert!(message("uninitialized_register").ends_with("did you mean `uninitialised-register`?"));
    assert_eq!(message("x\n"), "no rule or group is called `x\\n`");
}

#[test]
fn a_comment_covers_its_own_statement_or_the_next() {
    let text = ".entry k() { .reg .b64 a<5>;
        st.u32 [a0], 0; // ptx-lint: allow(uninitialised-register) set by the debugger
        st.u32 [a1], 0;
        // ptx-lint: deny(unused, correctness)
        // Another comment.
        st.u32 [a2], 0;
        st.u32 /* ptx-lint: allow(warnings) */
            [a3], 0;
        st.u32 [a4], 0; // ptx-lint: allow(divergent-barrier)
    }";
    let expected =
        ["6 warning", "9 error", "12 warning"].map(|it| format!("{it} uninitialised-register"));
    assert_eq!(run(&[], text), expected);
    assert_eq!(run(&[], &text.replace('\n', "\r\n")), expected);
}

#[test]
fn a_comment_covers_every_variable_of_a_long_declaration() {
    let names: String = (0..20_000).map(|number| format!("v{number},\n")).collect();
    let list = |rule| format!("{names}last; // ptx-lint: allow({rule})\n");
    let text = format!(
        ".shared .b32 {}.shared .b32 other;\n.entry k() {{\n.reg .b32 {}.reg .b32 r; }}",
        list("unused-symbol"),
        list("unused-variable")
    );
    let levels = [("unused-symbol", Level::Warn), ("unused-variable", Level::Warn)];
    assert_eq!(
        run(&levels, &text),
        ["20005 warning unused-symbol", "40008 warning unused-variable"]
    );
}

#[test]
fn the_innermost_comment_counts() {
    let text = format!(
        "// ptx-lint: deny(unused-label)\n{HEADER}.entry a() {{ A: ret; }}
        // ptx-lint: allow(unused-label)
        .entry b()
        {{
            B: ret;
            C: ret; // ptx-lint: warn(unused-label)
        }}
        .entry c() {{ D: ret; }}"
    );
    assert_eq!(
        run(&[], &text),
        ["5 error unused-label", "10 warning unused-label", "12 error unused-label"]
    );
}

#[test]
fn a_comment_that_sets_nothing_is_reported() {
    let text = "// ptx-lint: ignore(all)\n// ptx-lint: allow(all\n// See ptx-lint: it helps.\n";
    assert_eq!(
        run(&[], text),
        ["4 warning malformed-lint-comment", "5 warning malformed-lint-comment"]
    );
}

#[test]
fn an_error_survives_the_limit_on_findings() {
    let text = "// é\n".repeat(3 * limits::DIAGNOSTICS) + "// é // ptx-lint: deny(all)\n";
    let text = text.replace("// é\n", ".pragma \"nounroll\"; // é\n");
    let found = lint(&module(&text), &Levels::default());
    assert_eq!(found.len(), limits::DIAGNOSTICS + 1);
    assert_eq!(found[limits::DIAGNOSTICS].severity, Severity::Error);
}
