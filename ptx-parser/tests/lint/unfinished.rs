//! The rules on a text that is being typed.

use ptx_parser::lint::{Level, Levels, check_and_lint};
use ptx_parser::{CheckOptions, Source};

const SUSPECT: &str = ".reg .b32 a; .reg .b64 p; mov.b64 p, 0; st.global.b32 [p], a;";

/// The lines of the findings in three kernels with the same fault, of which the second starts with `typed`.
fn lines(typed: &str) -> Vec<usize> {
    let text = format!(
        ".version 8.0 .target sm_80\n.entry first() {{ {SUSPECT} }}\n\
         .entry second() {{ {SUSPECT} {typed}\n}}\n.entry third() {{ {SUSPECT} }}"
    );
    let mut levels = Levels::default();
    levels.set("portability", Level::Warn).unwrap();
    let options = CheckOptions::default().unfinished(true);
    let (checked, findings) = check_and_lint(&Source::new("k.ptx", text), &options, &levels);
    assert!(!checked.is_valid(), "{typed}");
    findings.iter().map(|it| it.primary.as_ref().unwrap().place.line()).collect()
}

#[test]
fn an_error_silences_the_rules_in_its_own_function_only() {
    for typed in [
        "ld.",
        "add.u32 a,",
        "mov.b64 {a",
        "bra nowhere;",
        "add.b32 a, a, a;",
        "ret",
        "{",
        "é",
        "@",
    ] {
        assert_eq!(lines(typed), [2, 5], "{typed}");
    }
}
