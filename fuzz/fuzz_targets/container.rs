//! Any bytes as a file on a link line: a fatbin, a cubin, PTX, an object, an archive, a program or a linker script.
#![no_main]

use std::io::Cursor;

use fatbin_writer::{
    Compression, Container, Coverage, Cubin, Driver, FatbinWriter, Gpu, HostInfo, Image,
    PassedOver, find_device_code, passed_over, passed_over_members,
};
use ptx_link::{Input, Linker};

/// An entry may truly be this much larger than its file; decoding it would only slow the search.
const LARGEST_DECODED: usize = 4 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let found = find_device_code(bytes).unwrap_or_default();
    if found.iter().flat_map(Container::entries).map(|it| it.size()).sum::<usize>()
        > LARGEST_DECODED
    {
        return;
    }
    inspect(&found);
    read_in_part(bytes);
    abridge(bytes);
    link(bytes);
    pack(bytes);
});

/// Asks everything that `ptx inspect` does.
fn inspect(containers: &[Container<'_>]) {
    for entry in containers.iter().flat_map(Container::entries) {
        _ = (entry.identifier(), entry.ptxas_options(), entry.stored_size());
        let label = entry.check_label();
        if let Ok(contents) = entry.contents() {
            assert!(contents.len() <= entry.size().max(entry.stored_size()));
            assert_eq!(entry.check(&contents), label);
        }
        let Ok(Some(cubin)) = entry.cubin() else { continue };
        let gpu = Gpu::of(cubin.target());
        let mut best = cubin.kernels().iter().filter_map(|kernel| gpu.best_occupancy(kernel));
        assert!(best.all(|it| it.percent() <= 100));
    }
    _ = Coverage::of(containers, Driver::known().nth(12)).to_string();
}

/// What lies outside the ranges that are said to matter makes no difference.
fn read_in_part(bytes: &[u8]) {
    let Some(ranges) = fatbin_writer::device_code_ranges(Cursor::new(bytes)) else { return };
    let mut sparse = vec![0; bytes.len()];
    for range in ranges.into_iter().map(|it| it.start as usize..it.end as usize) {
        sparse[range.clone()].copy_from_slice(&bytes[range]);
    }
    let sizes =
        |bytes| Some(Vec::from_iter(find_device_code(bytes).ok()?.iter().map(Container::size)));
    assert_eq!(sizes(&sparse), sizes(bytes));
}

/// A link takes the same modules from an abridged file.
fn abridge(bytes: &[u8]) {
    let Some(abridged) = fatbin_writer::abridge(Cursor::new(bytes)) else { return };
    let facts = |bytes| {
        let (why, members) = (passed_over(bytes), passed_over_members(bytes));
        // The code of a shared library is not kept.
        let has_binary =
            members.iter().map(|it| it.1).chain(why).any(|it| it == PassedOver::Binary);
        let is_linked = !has_binary && why != Some(PassedOver::HostCode);
        let mut modules = find_device_code(bytes).ok()?;
        modules.retain(|it| is_linked && it.module_id().is_some());
        Some((format!("{modules:?}"), HostInfo::read(bytes).ok()?, why, members))
    };
    let (whole, abridged) = (facts(bytes), facts(&abridged));
    assert!(whole.is_none() || whole == abridged);
}

fn link(bytes: &[u8]) {
    _ = fatbin_writer::thin_archive_members(bytes);
    _ = fatbin_writer::host_definitions(bytes, &["main", "f"]);
    _ = HostInfo::read(bytes).and_then(|it| fatbin_writer::registration_source(it.module_ids()));
    _ = fatbin_writer::prune_object(&mut bytes.to_vec(), |entry| entry.kind().is_ptx());
    _ = Input::from_bytes("input", bytes)
        .and_then(|input| Linker::new().ask_ptxas(false).link(&[input]));
}

/// A cubin or PTX has to come back from every codec.
fn pack(bytes: &[u8]) {
    let is_cubin = Cubin::parse(bytes).is_ok();
    let image =
        if is_cubin { Ok(Image::cubin(bytes).unwrap()) } else { Image::ptx_unchecked(bytes) };
    let Ok(image) = image else { return };
    let [plain, lz4, zstd] =
        [Compression::None, Compression::Lz4, Compression::Zstd].map(|codec| {
            let mut writer = FatbinWriter::new(codec);
            writer.add(image.clone()).unwrap();
            let packed = writer.finish().unwrap();
            let container = Container::parse(&packed).unwrap();
            let entry = &container.entries()[0];
            // A cubin that is stored as it is cannot be told from its padding.
            (
                entry.cubin().unwrap().cloned(),
                (!is_cubin).then(|| entry.contents().unwrap().into_owned()),
            )
        });
    assert_eq!(plain.0, Cubin::parse(bytes).ok());
    assert!(plain == lz4 && plain == zstd);
}
