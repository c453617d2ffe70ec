//! Any bytes through the validator, every lint and the rendering of what they find.
#![no_main]

use ptx_parser::diagnostic::Style;
use ptx_parser::lint::{Level, Levels, lint};
use ptx_parser::{CheckOptions, Requirements, Source, check};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut checked = check(&Source::from_bytes("input", bytes), &CheckOptions::default());
    if checked.is_valid() {
        let mut levels = Levels::default();
        levels.set("all", Level::Warn).unwrap();
        checked.diagnostics.extend(lint(&checked.module, &levels));
        let lowest = Requirements::of(&checked.module).lowest_version(checked.module.target());
        assert!(lowest.is_some_and(|lowest| lowest <= checked.module.version()));
    }
    for diagnostic in checked.diagnostics.iter().take(8) {
        assert!(!diagnostic.render(Style::Plain).contains('\x1b'));
    }
});
