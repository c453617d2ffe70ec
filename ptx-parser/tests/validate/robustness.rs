//! Damaged and oversized input.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ptx_parser::diagnostic::Style;
use ptx_parser::{CheckOptions, Source, format, limits, parse};

use crate::{HEADER, checked, codes};

const EVERYTHING: &str = include_str!("../syntax/everything.txt");

#[test]
fn errors_stop_at_the_limit() {
    for start in ["bra l", "unknown"] {
        let body: String =
            (0..3 * limits::DIAGNOSTICS).map(|number| format!("{start}{number};\n")).collect();
        let found = codes(&format!(".entry k() {{ {body} }}"), &CheckOptions::default());
        assert_eq!(found.len(), limits::DIAGNOSTICS + 1);
        assert_eq!(found.last().unwrap(), "error limit-exceeded");
    }
}

#[test]
fn shared_memory_is_added_up_for_the_last_of_many_kernels_on_a_long_call_chain() {
    let link =
        |n: usize| format!(".func f{}() {{ call f{n}; }} .entry k{n}() {{ call f{n}; }}\n", n + 1);
    let chain: String = (0..5_000).map(link).collect();
    let text = format!(
        ".func f0() {{ .shared .b8 a[30000]; }} .func g() {{ .shared .b8 b[30000]; }}
        {chain} .entry last() {{ call f5000; call g; }}"
    );
    assert_eq!(codes(&text, &CheckOptions::default()), ["error shared-limit"]);
}

#[test]
fn shared_memory_counts_once_however_it_is_reached() {
    let errors = |own: usize, back: &str| {
        let text = format!(
            ".func unused() {{ .shared .b8 u[40000]; }} .func left();
            .func leaf() {{ .shared .b8 a[30000], b, c, d, e[2], f[3]; {back} }}
            .func left() {{ call leaf; }} .func right() {{ call leaf; }}
            .entry k() {{ .shared .b8 own[{own}]; call left; call right; }}"
        );
        checked(&text, &CheckOptions::default()).diagnostics
    };
    for back in ["", "call leaf;", "call left;"] {
        assert_eq!(errors(19_144, back), []);
        let largest = Vec::from_iter(
            errors(19_145, back)[0].related.iter().map(|it| it.place.text().to_owned()),
        );
        assert_eq!(largest, ["a", "own", "f", "e"]);
    }
}

#[test]
fn every_redeclaration_is_held_to_the_length_that_the_initialiser_gives() {
    let text = ".visible .global .u32 t[] = {1, 2, 3};
        .extern .global .u32 t[3]; .extern .global .u32 t[4]; .extern .global .u32 t[3];";
    assert_eq!(codes(text, &CheckOptions::default()), ["error conflicting-declaration"]);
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
