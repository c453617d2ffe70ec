//! Any bytes through the validator, every lint and the rendering of what they find.
#![no_main]

use ptx_parser::diagnostic::Style;
use ptx_parser::lint::{Level, Levels, check_and_lint, lint};
use ptx_parser::{CheckOptions, Requirements, Source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (source, mut levels) = (Source::from_bytes("input", bytes), Levels::default());
    levels.set("all", Level::Warn).unwrap();
    let (checked, mut findings) = check_and_lint(&source, &CheckOptions::default(), &levels);
    if checked.is_valid() {
        let lowest = Requirements::of(&checked.module).lowest_version(checked.module.target());
        assert!(lowest.is_some_and(|lowest| lowest <= checked.module.version()));
    } else {
        // The findings mean nothing then, but a caller may ask for them.
        findings = lint(&checked.module, &levels);
    }
    for diagnostic in checked.diagnostics.iter().take(2).chain(findings.iter().take(2)) {
        assert!(!diagnostic.render(Style::Plain).contains('\x1b'));
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    ptxkit_fuzz::mutate(data, size, max_size, seed)
});
