//! Truncated and inconsistent containers.

use fatbin_writer::{Compression, Container, Coverage, Cubin, Error, HostObject, find_device_code};
use proptest::prelude::*;
use ptx_parser::limits::{EXPANDED_BYTES, EXPANDED_PTX_BYTES, EXPANSION};

use crate::samples::{CODECS, cubin, fatbin, group, seeded};

/// Where the first entry starts.
const ENTRY: usize = 16;

fn read_everything(bytes: &[u8]) -> Result<(), Error> {
    let containers = find_device_code(bytes)?;
    Coverage::of(&containers, Some("580".parse()?)).to_string();
    let mut entries = containers.iter().flat_map(Container::entries);
    entries.try_for_each(|entry| entry.check(&entry.contents()?))
}

fn error_with(mut bytes: Vec<u8>, offset: usize, value: &[u8]) -> String {
    bytes[offset..offset + value.len()].copy_from_slice(value);
    read_everything(&bytes).unwrap_err().to_string()
}

#[test]
fn every_truncation_is_an_error() {
    let packed = fatbin("sm_90 compute_90", Compression::Lz4);
    let host = HostObject::new("k", &packed).unwrap();
    for whole in [packed.clone(), cubin("sm_90", 130), host.object().unwrap()] {
        read_everything(&whole).unwrap();
        assert!((0..whole.len()).all(|size| read_everything(&whole[..size]).is_err()));
    }
    let archive = host.archive().unwrap();
    assert!(read_everything(&archive[..archive.len() - 9]).is_err());
}

#[test]
fn a_false_field_is_named() {
    let cases: [(usize, &[u8], &str); 11] = [
        (4, &[2], "unknown version"),
        (8, &[0xff; 8], "truncated: the header declares 18446744073709551615 bytes"),
        (ENTRY + 4, &[0; 4], "header size, 0"),
        (ENTRY + 8, &[0xff; 8], "declares 18446744073709551615 bytes"),
        (ENTRY + 16, &[0xff; 4], "4294967295 compressed bytes"),
        (ENTRY + 20, &[0xff; 4], "options lie outside"),
        (ENTRY + 28, &[75], "labelled sm_75 but was made for sm_80"),
        (ENTRY + 36, &[0xff; 4], "identifier lies outside"),
        (ENTRY + 41, &[0], "but no codec"),
        (ENTRY + 41, &[0xa0], "both LZ4 and zstd"),
        (ENTRY + 56, &[0xff; 8], "above the limit"),
    ];
    for (offset, value, expected) in cases {
        let error = error_with(fatbin("compute_80", Compression::Lz4), offset, value);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_false_decompressed_size_is_found_out() {
    for &codec in &CODECS[1..] {
        for size in [0u64, 10, 1 << 23] {
            let error = error_with(fatbin("compute_80", codec), ENTRY + 56, &size.to_le_bytes());
            assert!(
                error.contains(&format!("the {size} ")) && error.contains("cannot be decoded"),
                "{error}"
            );
        }
    }
}

#[test]
#[cfg(feature = "zstd")]
fn a_zstd_frame_that_agrees_with_a_false_size_is_found_out_before_decoding() {
    const SIZE: u32 = 1 << 23;
    let mut bytes = fatbin("compute_80", Compression::Zstd);
    bytes[ENTRY + 56..ENTRY + 60].copy_from_slice(&SIZE.to_le_bytes());
    let one_repeated_byte = [0x0b, 0, 0, b'x'];
    let frame = [&[0x28, 0xb5, 0x2f, 0xfd, 0xa0][..], &SIZE.to_le_bytes(), &one_repeated_byte];
    let error = error_with(bytes, ENTRY + 80, &frame.concat());
    assert!(error.contains("it holds at most 1 bytes"), "{error}");
}

#[test]
fn what_a_file_stands_for_is_held_to_its_size() {
    let declaring = |entry, size: u64| {
        let mut bytes = fatbin(entry, Compression::Lz4);
        bytes[ENTRY + 56..ENTRY + 64].copy_from_slice(&size.to_le_bytes());
        bytes
    };
    for (entry, allowed) in [("compute_80", EXPANDED_PTX_BYTES), ("sm_80", EXPANDED_BYTES)] {
        let one = declaring(entry, allowed);
        find_device_code(&one).unwrap();
        let error = find_device_code(&one.repeat(2)).unwrap_err().to_string();
        assert!(error.contains("above the limit of 1000 times its size"), "{error}");
        let padding = vec![0; (2 * allowed / EXPANSION) as usize];
        find_device_code(&[&one[..], &one, &padding].concat()).unwrap();
    }
}

#[test]
#[cfg(feature = "zstd")]
fn the_start_of_a_large_entry_shows_a_wrong_label_or_a_cut() {
    let text = crate::samples::ptx("8.0", "sm_80") + &".global .u32 a;\n".repeat(20_000);
    let image = fatbin_writer::Image::ptx_unchecked(text).unwrap();
    let sound = crate::samples::pack([image], Compression::Zstd);
    let check = |offset: usize, value: u8| {
        let mut bytes = sound.clone();
        bytes[ENTRY + offset] = value;
        Container::parse(&bytes).unwrap().entries()[0].check_label().map_err(|it| it.to_string())
    };
    assert_eq!(check(28, 80), Ok(()));
    assert!(check(28, 75).unwrap_err().contains("labelled sm_75"));
    assert!(check(16, sound[ENTRY + 16] - 1).unwrap_err().contains("cannot be decoded"));
}

#[test]
fn the_stored_size_does_not_rest_on_the_declared_one() {
    let mut bytes = fatbin("compute_80", Compression::Lz4);
    let stored_size = |bytes: &[u8]| Container::parse(bytes).unwrap().entries()[0].stored_size();
    let before = stored_size(&bytes);
    bytes[ENTRY + 56..ENTRY + 64].fill(0);
    assert_eq!(stored_size(&bytes), before);
}

#[test]
fn bytes_after_a_fatbin_are_an_error_unless_they_are_another() {
    let one = fatbin("sm_80", Compression::None);
    assert_eq!(find_device_code(&[&one[..], &[0; 8], &one].concat()).unwrap().len(), 2);
    let error = read_everything(&[&one[..], b"junk"].concat()).unwrap_err().to_string();
    assert_eq!(error, format!("invalid fatbin at byte {}: the magic number is missing", one.len()));
}

#[test]
fn members_of_a_group_must_lie_inside_it_and_apart() {
    let plain = fatbin("compute_80", Compression::None);
    let sound = group(&plain, None);
    read_everything(&sound).unwrap();
    assert_eq!(Container::parse(&sound).unwrap().entries().len(), 2);
    for offset in [0, u32::MAX] {
        let error = read_everything(&group(&plain, Some(offset))).unwrap_err().to_string();
        assert!(error.contains("outside its group or over another"), "{error}");
    }
    assert!(error_with(sound, ENTRY + 64, &[0xff; 4]).contains("too few for an entry"));
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn changed_bytes_never_panic(
        codec in prop::sample::select(CODECS),
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6),
    ) {
        let packed = fatbin("sm_100@130 compute_80", codec);
        let archive = HostObject::new("k", &packed).unwrap().archive().unwrap();
        for mut bytes in [cubin("sm_90a", 130), archive, packed] {
            edits.iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = *byte);
            if read_everything(&bytes).is_ok() && bytes.starts_with(b"\x7fELF") && bytes[18..20] == [190, 0] {
                prop_assert!(Cubin::parse(&bytes).is_ok());
            }
        }
    }
}
