//! Finding device code in a file of any kind, by its contents.

use std::fmt;

use object::Endianness;
use object::elf::{FileHeader32, FileHeader64};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader as _};

use crate::fatbin::layout::{MAGIC_SIZE, SIGNATURE};
use crate::fatbin::ptx_text;
use crate::host::FATBIN_SECTION;
use crate::{Container, Error, cubin};

/// Where `nvcc -dc` puts fatbins that are still to be linked.
const RELOCATABLE_SECTION: &str = "__nv_relfatbin";

/// A kind of file that can hold device code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// PTX text, in ASCII or UTF-8.
    Ptx,
    /// A cubin.
    Cubin,
    /// One fatbin, or several in a row.
    Fatbin,
    /// A host object file.
    Object,
    /// A static archive.
    Archive,
    /// A host program or shared library.
    Binary,
}

impl FileKind {
    /// The kind that the first bytes of a file announce.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        Some(match bytes {
            _ if bytes.starts_with(&SIGNATURE[..MAGIC_SIZE]) => Self::Fatbin,
            _ if cubin::is_cubin(bytes) => Self::Cubin,
            _ if bytes.starts_with(b"!<arch>\n") || bytes.starts_with(b"!<thin>\n") => {
                Self::Archive
            }
            [0x7f, b'E', b'L', b'F', ..] if bytes.get(16..18) == Some(&[1, 0]) => Self::Object,
            [0x7f, b'E', b'L', b'F', ..] | [b'M', b'Z', ..] => Self::Binary,
            // COFF for x86-64, for Arm, and with many sections.
            [0x64, 0x86 | 0xaa, ..] | [0, 0, 0xff, 0xff, ..] => Self::Object,
            _ => ptx_text::header(bytes).map(|_| Self::Ptx)?,
        })
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ptx => "PTX file",
            Self::Cubin => "cubin",
            Self::Fatbin => "fatbin",
            Self::Object => "host object",
            Self::Archive => "static archive",
            Self::Binary => "executable or shared library",
        })
    }
}

/// All device code in a file of any [`FileKind`], in the order of the file.
///
/// An ELF file's fatbins are taken from the sections that nvcc uses. Where there are none, as with
/// `include_bytes!` or on Windows, the whole file is searched for them. Archive members that hold
/// no device code are passed over.
///
/// ```no_run
/// let library = std::fs::read("libkernels.so")?;
/// for container in fatbin_writer::find_device_code(&library)? {
///     for entry in container.entries() {
///         println!("{} for {}, {} bytes", entry.kind(), entry.target(), entry.size());
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the file is of no such kind, is truncated or contradicts itself.
pub fn find_device_code(bytes: &[u8]) -> Result<Vec<Container<'_>>, Error> {
    match FileKind::of(bytes).ok_or(Error::Unrecognised)? {
        FileKind::Archive => in_archive(bytes),
        kind => in_file(bytes, kind),
    }
}

fn in_file(bytes: &[u8], kind: FileKind) -> Result<Vec<Container<'_>>, Error> {
    match kind {
        FileKind::Ptx => Ok(vec![Container::lone_ptx(bytes)?]),
        FileKind::Cubin => Ok(vec![Container::lone_cubin(bytes)?]),
        FileKind::Fatbin => in_a_row(bytes, 0),
        // Linkers do not look into an archive inside an archive either.
        FileKind::Archive => Ok(Vec::new()),
        FileKind::Object | FileKind::Binary => match bytes {
            [0x7f, _, _, _, 1, ..] => in_elf::<FileHeader32<Endianness>>(bytes),
            [0x7f, ..] => in_elf::<FileHeader64<Endianness>>(bytes),
            _ => Ok(anywhere(bytes)),
        },
    }
}

fn in_archive(bytes: &[u8]) -> Result<Vec<Container<'_>>, Error> {
    let invalid = |error| Error::HostFile(format!("invalid or truncated archive: {error}"));
    let archive = ArchiveFile::parse(bytes).map_err(invalid)?;
    if archive.is_thin() {
        let advice = "a thin archive only names its members: pass those files instead";
        return Err(Error::HostFile(advice.into()));
    }
    let mut found = Vec::new();
    for member in archive.members() {
        let member = member.map_err(invalid)?;
        if member.name().len() > ptx_parser::limits::MEMBER_NAME_BYTES {
            let (size, limit) = (member.name().len() as u64, ptx_parser::limits::MEMBER_NAME_BYTES);
            return Err(Error::TooLarge { what: "the name of an archive member", size, limit });
        }
        let data = member.data(bytes).map_err(invalid)?;
        let Some(kind) = FileKind::of(data) else { continue };
        let name = String::from_utf8_lossy(member.name()).into_owned();
        let in_member = |error| Error::Member { name: name.clone(), error: Box::new(error) };
        for mut container in in_file(data, kind).map_err(in_member)? {
            container.member = Some(name.clone());
            found.push(container);
        }
    }
    Ok(found)
}

fn in_elf<Elf: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> Result<Vec<Container<'_>>, Error> {
    let sections = fatbin_sections::<Elf>(bytes)
        .map_err(|error| Error::HostFile(format!("invalid or truncated ELF file: {error}")))?;
    if sections.is_empty() {
        return Ok(anywhere(bytes));
    }
    if sections.iter().map(|section| section.data.len() as u128).sum::<u128>() > bytes.len() as u128
    {
        return Err(Error::HostFile("invalid ELF file: its fatbin sections overlap".into()));
    }
    let mut found = Vec::new();
    for FatbinSection { data, offset, is_relocatable } in sections {
        for mut container in in_a_row(data, offset)? {
            container.is_relocatable = is_relocatable;
            found.push(container);
        }
    }
    Ok(found)
}

struct FatbinSection<'a> {
    data: &'a [u8],
    offset: usize,
    is_relocatable: bool,
}

fn fatbin_sections<Elf: FileHeader<Endian = Endianness>>(
    bytes: &[u8],
) -> object::Result<Vec<FatbinSection<'_>>> {
    let header = Elf::parse(bytes)?;
    let endian = header.endian()?;
    let sections = header.section_headers(endian, bytes)?;
    if sections.is_empty() {
        return Ok(Vec::new());
    }
    let names = sections.get(header.shstrndx(endian, bytes)? as usize);
    let names = names.map(|names| names.data(endian, bytes)).transpose()?.unwrap_or_default();
    let mut found = Vec::new();
    for section in sections {
        // Comparing in place keeps the cost flat however long the other names are.
        let name = names.get(section.sh_name(endian) as usize..).unwrap_or_default();
        let is = |wanted: &str| matches!(name.strip_prefix(wanted.as_bytes()), Some([0, ..]));
        if is(FATBIN_SECTION) || is(RELOCATABLE_SECTION) {
            let (data, offset) = (section.data(endian, bytes)?, section.sh_offset(endian).into());
            let is_relocatable = is(RELOCATABLE_SECTION);
            found.push(FatbinSection { data, offset: offset as usize, is_relocatable });
        }
    }
    Ok(found)
}

/// Fatbins that follow each other with nothing but zeros between them.
fn in_a_row(bytes: &[u8], offset: usize) -> Result<Vec<Container<'_>>, Error> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(padding) = bytes[at..].iter().position(|&byte| byte != 0) {
        at += padding;
        let container = Container::fatbin_at(&bytes[at..], offset + at)?;
        at += container.size;
        found.push(container);
    }
    Ok(found)
}

/// Whatever starts with the signature and then reads as a fatbin.
fn anywhere(bytes: &[u8]) -> Vec<Container<'_>> {
    let signature = memchr::memmem::Finder::new(&SIGNATURE);
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(distance) = bytes.get(at..).and_then(|rest| signature.find(rest)) {
        at += distance;
        match Container::fatbin_at(&bytes[at..], at) {
            Ok(container) => {
                at += container.size;
                found.extend((!container.entries().is_empty()).then_some(container));
            }
            // Going on from the fault, not from the signature, reads no header twice.
            Err(Error::Fatbin { offset, .. }) => at = offset.max(at + 1),
            Err(_) => at += 1,
        }
    }
    found
}
