//! Any modules, separated by form feeds, through the linker and inliner. What links must be valid.
#![no_main]

use ptx_link::{Inline, Input, Linker};
use ptx_parser::{CheckOptions, Source, check};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let texts = bytes.split(|&byte| byte == b'\x0c').take(4);
    let inputs: Vec<Input> = texts.map(|text| Source::from_bytes("input", text).into()).collect();
    let mode = [Inline::None, Inline::CrossModule, Inline::All][bytes.len() % 3];
    let Ok(linked) = Linker::new()
        .ask_ptxas(false)
        .inline(mode)
        .relocatable(bytes.len().is_multiple_of(2))
        .link(&inputs)
    else {
        return;
    };
    // Under a target that is newer than the table, instructions are passed on for ptxas to judge.
    if linked.warnings.iter().any(|warning| warning.code.name() == "unknown-target") {
        return;
    }
    let text = linked.module.to_string();
    let checked = check(&Source::new("linked", &text), &CheckOptions::default().allow_newer(true));
    assert!(
        checked.is_valid(),
        "{:?}\n{text}",
        checked.diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>()
    );
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    ptxkit_fuzz::mutate(data, size, max_size, seed)
});
