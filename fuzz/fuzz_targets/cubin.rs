//! Any bytes as a cubin. One that reads must read the same from a fatbin.
#![no_main]

use fatbin_writer::{Compression, Container, Cubin, FatbinWriter, Image};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(cubin) = Cubin::parse(bytes) else { return };
    ptxkit_fuzz::place_kernels(&cubin);

    let mut writer = FatbinWriter::new(Compression::None);
    writer.add(Image::cubin(bytes).unwrap()).unwrap();
    let packed = writer.finish().unwrap();
    assert_eq!(Container::parse(&packed).unwrap().entries()[0].cubin().unwrap(), Some(&cubin));
});
