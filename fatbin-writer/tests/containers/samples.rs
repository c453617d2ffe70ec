//! Small inputs, made here so that no file from NVIDIA's tools is needed.

use fatbin_writer::{Compression, FatbinWriter, Image};
use ptx_parser::Target;
use ptx_parser::target::Suffix;

pub(crate) const CODECS: &[Compression] = &[
    Compression::None,
    Compression::Lz4,
    #[cfg(feature = "zstd")]
    Compression::Zstd,
];

pub(crate) fn ptx(version: &str, target: &str) -> String {
    let body = "ret;\n".repeat(40);
    format!(".version {version}\n.target {target}\n.address_size 64\n.entry k()\n{{\n{body}}}\n")
}

/// An attribute with a value of whole words.
fn record(attribute: u8, words: &[u32]) -> Vec<u8> {
    let value = words.iter().flat_map(|word| word.to_le_bytes());
    [4, attribute, 4 * words.len() as u8, 0].into_iter().chain(value).collect()
}

/// A cubin as CUDA `toolkit / 10` lays one out, with `k(.u64, .u32)`: 40 registers, 24 bytes of
/// stack, 2048 bytes in its shared section, 3 barriers and at most 256 threads.
pub(crate) fn cubin(target: &str, toolkit: u32) -> Vec<u8> {
    let target: Target = target.parse().unwrap();
    let is_arch_specific = target.suffix() == Suffix::Arch;
    let mut symbols = vec![0; 48];
    symbols[24..32].copy_from_slice(&[1, 0, 0, 0, 0x12, 0x10, 1, 0]);
    let attributes = [
        record(0x37, &[toolkit]),
        record(0x17, &[0, 1 | 8 << 16, 4 << 18]),
        record(0x17, &[0, 0, 8 << 18]),
        record(0x05, &[128, 2, 1]),
        vec![2, 0x4c, 3, 0],
    ];
    let mut sections = vec![
        (".strtab", 3, b"\0k\0".to_vec()),
        (".symtab", 2, symbols),
        (".nv.info", 1, [record(0x2f, &[1, 40]), record(0x12, &[1, 24])].concat()),
        (".nv.info.k", 1, attributes.concat()),
        (".nv.shared.k", 8, vec![0; 2048]),
        (".nv.constant3", 1, vec![7; 100]),
    ];
    let number = u32::from(target.number());
    if toolkit < 130 {
        return elf(7, number | if is_arch_specific { 0x800 } else { 0 }, sections);
    }
    sections.push((".nv.compat", 1, vec![2, 9, is_arch_specific.into(), 0]));
    sections.push((".note.nv.tkinfo", 1, format!("-arch {target} ").into_bytes()));
    elf(8, number << 8, sections)
}

/// The first section is the string table that every other one links to, and stands for the code
/// that they belong to. The size is not a multiple of 8.
fn elf(abi: u8, flags: u32, mut sections: Vec<(&str, u32, Vec<u8>)>) -> Vec<u8> {
    sections.push((".shstrtab", 3, Vec::new()));
    let names = sections.iter().flat_map(|(name, ..)| name.bytes().chain([0]));
    let names = [0].into_iter().chain(names).collect();
    sections.last_mut().unwrap().2 = names;

    let (mut file, mut table, mut name_offset) = (vec![0; 64], vec![0; 64], 1);
    for (name, kind, data) in &sections {
        let (offset, size) = (file.len() as u32, data.len() as u32);
        let header = [name_offset, *kind, 0, 0, 0, 0, offset, 0, size, 0, 1, 1, 1, 0, 0, 0];
        table.extend(header.map(u32::to_le_bytes).as_flattened());
        file.extend(data);
        name_offset += name.len() as u32 + 1;
    }
    file.resize(file.len().next_multiple_of(8) + 2, 0);
    let count = sections.len() as u32;
    let (version, table_offset) = (1, file.len() as u32);
    let header = [
        2 | 190 << 16,
        version,
        0,
        0,
        0,
        0,
        table_offset,
        0,
        flags,
        64,
        64 << 16,
        (count + 1) | count << 16,
    ];
    file[..9].copy_from_slice(&[
        0x7f,
        b'E',
        b'L',
        b'F',
        2,
        1,
        1,
        if abi == 7 { 0x33 } else { 0x41 },
        abi,
    ]);
    file[16..64].copy_from_slice(header.map(u32::to_le_bytes).as_flattened());
    [file, table].concat()
}

/// An x86-64 object with these sections.
pub(crate) fn host_object(sections: &[(&str, &[u8])]) -> Vec<u8> {
    let sections = sections.iter().map(|&(name, data)| (name, 1, data.to_vec()));
    let mut object = elf(0, 0, sections.collect());
    object[7] = 0;
    object[16..20].copy_from_slice(&[1, 0, 62, 0]);
    object
}

pub(crate) fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, data) in members {
        bytes.extend(format!("{:<48}{:<10}`\n", format!("{name}/"), data.len()).bytes());
        bytes.extend(*data);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

/// `sm_90` is a cubin from CUDA 12.9 and `compute_90` is PTX 8.0; `@` gives another release or version.
pub(crate) fn image(name: &str) -> Image {
    let (name, release) = name.split_once('@').map_or((name, None), |(name, at)| (name, Some(at)));
    match name.strip_prefix("compute_") {
        Some(number) => {
            Image::ptx_unchecked(ptx(release.unwrap_or("8.0"), &format!("sm_{number}")))
        }
        None => Image::cubin(cubin(name, release.map_or(129, |release| release.parse().unwrap()))),
    }
    .unwrap()
}

pub(crate) fn fatbin(names: &str, compression: Compression) -> Vec<u8> {
    pack(names.split(' ').map(image), compression)
}

pub(crate) fn pack(images: impl IntoIterator<Item = Image>, compression: Compression) -> Vec<u8> {
    let mut writer = FatbinWriter::new(compression);
    images.into_iter().for_each(|image| writer.add(image).unwrap());
    writer.finish().unwrap()
}

/// A group with the PTX entry of `plain` twice as its members, the second at `second_offset`.
pub(crate) fn group(plain: &[u8], second_offset: Option<u32>) -> Vec<u8> {
    let (header, payload) = plain[16..].split_at(80);
    let size = payload.len() as u32;
    let member = |offset: u32| [&header[..4], &offset.to_le_bytes(), &header[8..]].concat();
    let words =
        [0x0101_0100, 64 + 168, 2 * size, 0, 0, 64, 1, 0, 0, 0, 0x11, 0, 0, 0, 0, 0, 2, 168];
    let head = words.map(u32::to_le_bytes).as_flattened().to_vec();
    let body = [head, member(0), member(second_offset.unwrap_or(size)), payload.repeat(2)].concat();
    [&plain[..8], &(body.len() as u64).to_le_bytes(), &body].concat()
}

/// The same bytes on every run.
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
