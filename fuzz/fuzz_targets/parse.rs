//! Any bytes as PTX. What parses must print as a text that parses and prints the same again.
#![no_main]

use ptx_parser::{Source, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(module) = parse(&Source::from_bytes("input", bytes)).into_result() {
        let printed = module.to_string();
        let again = parse(&Source::new("printed", &printed)).into_result();
        assert_eq!(
            again.unwrap_or_else(|errors| panic!("{errors}\n{printed}")).to_string(),
            printed
        );
    }
});
