//! What is written reads back, and what should not be written is refused.

use fatbin_writer::{Compression, Container, Error, FatbinWriter, Image};
use proptest::prelude::*;

use crate::samples::{CODECS, cubin, fatbin, image, pack, ptx, seeded};

#[test]
fn entries_keep_their_order_targets_and_bytes() {
    for &codec in CODECS {
        let bytes = fatbin("compute_90a sm_100f@130 sm_90a sm_52 compute_50", codec);
        let read = Container::parse(&bytes).unwrap();
        let entries = read.entries();
        let labels: Vec<_> =
            entries.iter().map(|e| format!("{} {}", e.kind(), e.target())).collect();
        assert_eq!(
            labels,
            ["PTX sm_90a", "cubin sm_100f", "cubin sm_90a", "cubin sm_52", "PTX sm_50"]
        );
        assert_eq!(entries[0].contents().unwrap(), ptx("8.0", "sm_90a").as_bytes());
        assert_eq!(entries[1].contents().unwrap(), cubin("sm_100f", 130));
        assert!(entries.iter().all(|entry| entry.compression() == codec));
        assert_eq!(read.size(), bytes.len());
    }
}

#[test]
fn options_and_the_debug_flag_are_kept() {
    let bytes = pack(
        [image("compute_80").with_ptxas_options("-O2 -g12").with_debug_flag()],
        Compression::None,
    );
    let read = Container::parse(&bytes).unwrap();
    assert_eq!(read.entries()[0].ptxas_options(), "-O2 -g12");
    assert!(read.entries()[0].is_debug());
}

#[test]
fn an_entry_that_would_grow_is_stored_plain() {
    let bytes =
        pack([Image::ptx_unchecked(".version 8.0 .target sm_80").unwrap()], Compression::Lz4);
    assert_eq!(Container::parse(&bytes).unwrap().entries()[0].compression(), Compression::None);
}

#[test]
fn a_byte_order_mark_and_a_trailing_nul_change_nothing() {
    let packed = |text: String| pack([Image::ptx_unchecked(text).unwrap()], Compression::None);
    assert_eq!(packed(format!("\u{feff}{}\0", ptx("8.0", "sm_80"))), packed(ptx("8.0", "sm_80")));
}

#[test]
fn two_entries_for_one_target_are_refused() {
    for (first, second) in
        [("sm_90", "sm_90@130"), ("sm_100@130", "sm_100f@130"), ("compute_80", "compute_80@7.0")]
    {
        let mut writer = FatbinWriter::default();
        writer.add(image("sm_75")).unwrap();
        writer.add(image(first)).unwrap();
        assert!(matches!(writer.add(image(second)), Err(Error::Duplicate { earlier: 1, .. })));
    }
    assert!(matches!(FatbinWriter::default().finish(), Err(Error::Empty)));
}

#[test]
fn a_wrong_label_is_refused() {
    let labelled = |name, label: &str| image(name).labelled(label.parse().unwrap());
    let error = labelled("sm_90a", "sm_90").unwrap_err();
    assert_eq!(error.to_string(), "the cubin is labelled sm_90 but was made for sm_90a");
    assert!(labelled("compute_90", "sm_80").is_err());
    assert!(labelled("compute_100", "sm_100f").is_err());
    assert!(labelled("sm_90", "sm_90f").is_err());
    assert_eq!(labelled("sm_100@130", "sm_100f").unwrap().target().to_string(), "sm_100f");
}

#[test]
fn lz4_matches_reach_across_the_whole_window() {
    let mut state = 1u32;
    let mut letter = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        char::from(b'a' + (state >> 24) as u8 % 26)
    };
    for period in [65_534, 65_535, 65_536, 65_537] {
        let text =
            ptx("8.0", "sm_80") + &(0..period).map(|_| letter()).collect::<String>().repeat(2);
        let bytes = pack([Image::ptx_unchecked(&text).unwrap()], Compression::Lz4);
        assert_eq!(
            Container::parse(&bytes).unwrap().entries()[0].contents().unwrap(),
            text.as_bytes()
        );
        assert_eq!(bytes.len() < 70_000, period <= 65_535);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_text_survives_every_codec(runs in prop::collection::vec(("[a-c;]{1,20}", 1..600usize), 0..8)) {
        let body: String = runs.iter().map(|(piece, count)| piece.repeat(*count)).collect();
        let text = format!(".version 8.0\n.target sm_80\n{body}");
        for &codec in CODECS {
            let bytes = pack([Image::ptx_unchecked(&text).unwrap()], codec);
            let read = Container::parse(&bytes).unwrap();
            prop_assert_eq!(read.entries()[0].contents().unwrap(), text.as_bytes());
        }
    }
}
