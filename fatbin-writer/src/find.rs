//! Finding device code in a file of any kind, by its contents.

use std::collections::HashSet;
use std::fmt;
use std::io::{Read, Seek};
use std::ops::Range;
use std::sync::Arc;

use ptx_parser::limits;

use crate::fatbin::layout::{MAGIC_SIZE, SIGNATURE};
use crate::fatbin::ptx_text;
use crate::host::sections::{self, Role, Section, Sections};
use crate::host::{archive, info, link_only, offloading};
use crate::{Container, Error, HostReferences, cubin};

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
/// An ELF file's fatbins are taken from the sections that nvcc and clang use. Where there are none, as with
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
/// If the file is of no such kind, is truncated, contradicts itself, or is compressed beyond
/// [the limit](limits::EXPANSION).
pub fn find_device_code(bytes: &[u8]) -> Result<Vec<Container<'_>>, Error> {
    let found = match FileKind::of(bytes).ok_or(Error::Unrecognised)? {
        FileKind::Archive => in_archive(bytes),
        kind => in_file(bytes, kind, 0),
    }?;
    check_expansion(&found, bytes.len())?;
    Ok(found)
}

/// The parts of a host ELF file that [`find_device_code`] looks at. It finds the same in a copy that has
/// zeros everywhere else. `None` if it may need all of the file.
pub fn device_code_ranges(file: impl Read + Seek) -> Option<Vec<Range<u64>>> {
    sections::ranges(file)
}

/// With zstd, a few kilobytes can stand for gigabytes.
fn check_expansion(containers: &[Container<'_>], file_size: usize) -> Result<(), Error> {
    let (mut ptx, mut all) = (0_u64, 0_u64);
    for container in containers {
        let entries = container.entries().iter().filter(|it| it.kind().is_ptx());
        ptx += entries.map(|it| it.size() as u64).sum::<u64>();
        all += container.decoded_size();
    }
    let in_proportion = limits::EXPANSION * file_size as u64;
    let totals =
        [("PTX", ptx, limits::EXPANDED_PTX_BYTES), ("device code", all, limits::EXPANDED_BYTES)];
    match totals.into_iter().find(|&(_, size, allowed)| size > allowed.max(in_proportion)) {
        Some((what, size, _)) => Err(Error::HostFile(format!(
            "its {file_size} bytes declare {size} bytes of {what}, above the limit of {} times its size",
            limits::EXPANSION
        ))),
        None => Ok(()),
    }
}

fn in_file(bytes: &[u8], kind: FileKind, offset: usize) -> Result<Vec<Container<'_>>, Error> {
    match kind {
        FileKind::Ptx => Ok(vec![Container::lone_ptx(bytes)?]),
        FileKind::Cubin => Ok(vec![Container::lone_cubin(bytes)?]),
        FileKind::Fatbin => in_a_row(bytes, offset),
        // Linkers do not look into an archive inside an archive either.
        FileKind::Archive => Ok(Vec::new()),
        FileKind::Object | FileKind::Binary => in_host_file(bytes),
    }
}

fn in_archive(bytes: &[u8]) -> Result<Vec<Container<'_>>, Error> {
    let mut found = Vec::new();
    archive::for_each_member(bytes, |name, data| {
        let Some(kind) = FileKind::of(data) else { return Ok(()) };
        for mut container in in_file(data, kind, 0)? {
            container.member = Some(name.to_owned());
            found.push(container);
        }
        Ok(())
    })?;
    Ok(found)
}

fn in_host_file(bytes: &[u8]) -> Result<Vec<Container<'_>>, Error> {
    let sections = Sections::read(bytes)?;
    if !Role::WITH_CODE.into_iter().any(|role| sections.has(role)) {
        return Ok(anywhere(bytes));
    }
    let mut module_ids = info::module_ids(&sections).into_iter();
    let references = HostReferences::read(&sections).map(Arc::new);
    let mut found = Vec::new();
    for &Section { role, data, offset } in &sections.0 {
        match role {
            Role::Fatbins => found.extend(in_a_row(data, offset)?),
            Role::RelocatableFatbins => {
                for (at, mut container) in in_a_row(data, offset)?.into_iter().enumerate() {
                    container.is_merged_in = at > 0;
                    container.is_relocatable = true;
                    container.module_id = module_ids.next();
                    container.host_references.clone_from(&references);
                    found.push(container);
                }
            }
            Role::OffloadImages => found.extend(offloaded(data, offset)?),
            _ => {}
        }
    }
    link_only::add_entries(&sections, &mut found)?;
    Ok(found)
}

/// clang writes an image for each target, and `ld -r` puts those of several modules in a row. So a
/// module ends where a form comes again.
fn offloaded(section: &[u8], offset: usize) -> Result<Vec<Container<'_>>, Error> {
    let (mut modules, mut forms) = (Vec::<Container<'_>>::new(), HashSet::new());
    for (kind, image, at) in offloading::images(section)? {
        for mut container in in_file(image, kind, offset + at)? {
            container.is_relocatable = true;
            let own: HashSet<_> =
                container.entries().iter().map(|entry| (entry.kind(), entry.target())).collect();
            match modules.last_mut() {
                Some(module) if forms.is_disjoint(&own) => module.append(container),
                _ => {
                    forms.clear();
                    modules.push(container);
                }
            }
            forms.extend(own);
        }
    }
    Ok(modules)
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
