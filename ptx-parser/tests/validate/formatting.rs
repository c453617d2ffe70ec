//! The formatter's layout and its promises.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ptx_parser::{Source, format, parse};

use crate::HEADER;

const MESSY: &str = include_str!("messy.txt");

fn formatted(text: &str) -> String {
    format(&Source::new("m.ptx", text)).unwrap()
}

fn assert_promises(text: &str) {
    let tree = |text: &str| parse(&Source::new("m.ptx", text)).into_result().unwrap().to_string();
    let ink = |text: &str| text.split_whitespace().collect::<String>();
    let once = formatted(text);
    assert_eq!(formatted(&once), once, "of {text}");
    assert_eq!(tree(&once), tree(text));
    assert_eq!(ink(&once), ink(text));
}

#[test]
fn layout() {
    insta::assert_snapshot!(formatted(MESSY));
    assert_promises(MESSY);
    assert_promises(&format!("{HEADER}{}", include_str!("../syntax/everything.txt")));
}

#[test]
fn line_ends_are_kept() {
    assert_eq!(formatted(&MESSY.replace('\n', "\r\n")), formatted(MESSY).replace('\n', "\r\n"));
}

#[test]
fn syntax_errors_are_refused_and_other_errors_are_not() {
    assert!(format(&Source::new("m.ptx", format!("{HEADER}.entry k() {{ ret }}"))).is_err());
    assert_promises(&format!("{HEADER}.entry k() {{ teleport nowhere; }}"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn comments_may_stand_anywhere(
        insertions in prop::collection::vec(
            (0..MESSY.len(), prop::sample::select(&["\n", "\n\n\n", " // a\n", "\n// b\n", "/* c */", "\n/* d\n*/", "\n#line 3\n"][..])),
            1..12,
        ),
    ) {
        let mut text = MESSY.to_owned();
        for (at, insertion) in insertions {
            let mut changed = text.clone();
            changed.insert_str(at, insertion);
            if parse(&Source::new("m.ptx", &changed)).diagnostics.is_empty() {
                text = changed;
            }
        }
        assert_promises(&text);
    }
}
