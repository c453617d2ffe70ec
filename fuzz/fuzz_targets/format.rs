//! Any bytes as PTX to format. If they parse, formatting keeps the tree, and a second time changes nothing.
#![no_main]

use ptx_parser::{Source, format, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = Source::from_bytes("fuzz.ptx", bytes);
    let Ok(formatted) = format(&source) else { return };
    let again = Source::new("again.ptx", &formatted);
    let printed = |source| parse(source).into_result().unwrap().to_string();
    assert_eq!(printed(&again), printed(&source));
    assert_eq!(format(&again).unwrap(), formatted);
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    ptxkit_fuzz::mutate(data, size, max_size, seed)
});
