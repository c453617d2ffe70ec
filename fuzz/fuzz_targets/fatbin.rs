//! Any bytes as a fatbin, and as the text of a PTX entry that has to come back from every codec.
#![no_main]

use fatbin_writer::{Compression, Container, FatbinWriter, Image};

fn packed_and_read(image: &Image, compression: Compression) -> Vec<u8> {
    let mut writer = FatbinWriter::new(compression);
    writer.add(image.clone()).unwrap();
    let bytes = writer.finish().unwrap();
    Container::parse(&bytes).unwrap().entries()[0].contents().unwrap().into_owned()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(fatbin) = Container::parse(bytes) {
        ptxkit_fuzz::inspect(&[fatbin]);
    } else if let Ok(image) = Image::ptx_unchecked(bytes) {
        let plain = packed_and_read(&image, Compression::None);
        assert_eq!(packed_and_read(&image, Compression::Lz4), plain);
        assert_eq!(packed_and_read(&image, Compression::Zstd), plain);
    }
});
