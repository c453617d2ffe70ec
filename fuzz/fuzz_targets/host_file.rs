//! Any bytes as an object, archive, executable or shared library.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(containers) = fatbin_writer::find_device_code(bytes) {
        ptxkit_fuzz::inspect(&containers);
    }
});
