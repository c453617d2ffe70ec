//! Any bytes as PTX. What parses must print and parse back the same, and the shortcut must agree with the grammar.
#![no_main]

use ptx_parser::{Source, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = Source::from_bytes("input", bytes);
    let printed = |source: &Source| parse(source).into_result().map(|module| module.to_string());
    let first = printed(&source).ok();
    if let Some(first) = &first {
        let again = printed(&Source::new("printed", first));
        assert_eq!(&again.unwrap_or_else(|errors| panic!("{errors}\n{first}")), first);
    }
    // Only the grammar takes a form feed for a blank. Where blanks are kept as text, the two differ anyway.
    if !["\"", "#", ".source_begin"].iter().any(|kept| source.text().contains(kept)) {
        let unusual = Source::new("input", source.text().replace([' ', '\t'], "\x0C"));
        assert_eq!(printed(&unusual).ok(), first);
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    ptxkit_fuzz::mutate(data, size, max_size, seed)
});
