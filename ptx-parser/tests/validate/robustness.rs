//! Damaged and oversized input.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ptx_parser::diagnostic::Style;
use ptx_parser::{CheckOptions, Source, format, limits, parse};

use crate::{HEADER, checked, codes};

const EVERYTHING: &str = include_str!("../syntax/everything.txt");

#[test]
fn errors_stop_at_the_limit() {
    let body: String =
        (0..3 * limits::DIAGNOSTICS).map(|number| format!("bra l{number};\n")).collect();
    let found = codes(&format!(".entry k() {{ {body} }}"), &CheckOptions::default());
    assert_eq!(found.len(), limits::DIAGNOSTICS + 1);
    assert_eq!(found.last().unwrap(), "error limit-exceeded");
}

#[test]
fn the_deepest_nesting_fits_a_small_stack() {
    let (open, close) = ("{".repeat(limits::NESTING - 1), "}".repeat(limits::NESTING - 1));
    let dimensions = "[1]".repeat(limits::NESTING - 1);
    let text = format!(
        "{HEADER}.global .u32 a{dimensions} = {open}1{close}; .entry k() {{ {open} ret; {close} }}"
    );
    let work = move || {
        assert!(codes(&format!("!{text}"), &CheckOptions::default()).is_empty());
        assert!(format(&Source::new("m.ptx", &text)).unwrap().len() < 20 * text.len());
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap().join().unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn damage_gives_placed_errors_or_a_tree_that_reads_back(edits in prop::collection::vec(any::<(usize, usize, bool)>(), 1..4)) {
        let mut words: Vec<_> = EVERYTHING.split_inclusive([' ', '\n', ',', ';', '(', '[', '{']).collect();
        for (at, from, replaces) in edits {
            let (at, from) = (at % words.len(), from % words.len());
            words[at] = if replaces { words[from] } else { "" };
        }
        let result = checked(&words.concat(), &CheckOptions::default());
        for diagnostic in &result.diagnostics {
            prop_assert!(diagnostic.render(Style::Plain).contains("m.ptx:"), "{diagnostic}");
        }
        if result.is_valid() {
            let printed = result.module.to_string();
            prop_assert_eq!(parse(&Source::new("printed.ptx", &printed)).into_result()?.to_string(), printed);
        }
    }
}
