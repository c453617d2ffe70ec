//! Reading only what a device link needs of a host file, which with debug information is a tenth of it.

use std::io::{Read, Seek, SeekFrom};

use object::elf::{FileHeader64, SectionHeader64, SymbolSection};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader as _, SectionHeader as _};
use object::{LittleEndian as Le, ReadCache, ReadRef};

use super::archive;
use super::sections::{MOVED, Role, Table};
use crate::FileKind;

type Header = FileHeader64<Le>;
type Section = SectionHeader64<Le>;
/// An offset and a size.
type Extent = (u64, u64);

/// A smaller file that gives a device link the same as this object, archive or shared library. It has
/// no host code or symbols. `None` for any other file, and for one that has to be read whole.
pub fn abridge(mut file: impl Read + Seek) -> Option<Vec<u8>> {
    let size = file.seek(SeekFrom::End(0)).ok()?;
    let mut start = Vec::new();
    append(&mut file, (0, archive::MAGIC.len() as u64), &mut start)?;
    if start == archive::MAGIC { of_archive(file, size) } else { of_elf(file, (0, size)) }
}

fn of_archive(mut file: impl Read + Seek, size: u64) -> Option<Vec<u8>> {
    let cache = ReadCache::new(&mut file);
    let (mut members, mut name_bytes) = (Vec::new(), 0);
    for member in ArchiveFile::parse(&cache).ok()?.members() {
        let member = member.ok()?;
        let name = archive::name(&member).ok()?;
        // Any number of members can share one long name.
        name_bytes = Some(name_bytes + name.len() as u64).filter(|&it| it <= size)?;
        members.push((name.to_vec(), member.file_range()));
    }
    drop(cache);
    let mut abridged = archive::MAGIC.to_vec();
    for (mut contents, range) in members {
        // In the BSD format, a member's name stands before its data.
        let name = format!("#1/{}", contents.len());
        range.0.checked_add(range.1).filter(|&end| end <= size)?;
        match of_elf(&mut file, range) {
            Some(object) => contents.extend(object),
            None => append(&mut file, range, &mut contents)?,
        }
        archive::write_member(&mut abridged, &name, &contents);
    }
    Some(abridged)
}

/// The ELF file in this part of `file`, with only the sections that have a [`Role`].
fn of_elf(mut file: impl Read + Seek, (start, size): Extent) -> Option<Vec<u8>> {
    let (mut header, sections) = outline(ReadCache::new(&mut file).range(start, size))?;
    let mut abridged = vec![0; size_of::<Header>()];
    let total = sections.iter().try_fold(0, |sum: u64, (_, range)| sum.checked_add(range.1))?;
    abridged.try_reserve(usize::try_from(total).ok().filter(|_| total <= size)?).ok()?;

    let (mut table, mut names) = (vec![0; size_of::<Section>()], vec![0]);
    for (role, (offset, length)) in sections {
        offset.checked_add(length).filter(|&end| end <= size)?;
        describe(&mut table, names.len(), offset, abridged.len(), length);
        names.extend(role.section_name().bytes().chain([0]));
        append(&mut file, (start + offset, length), &mut abridged)?;
    }
    describe(&mut table, 0, 0, abridged.len(), names.len() as u64);
    abridged.extend(names);

    // Higher numbers of sections are written in another way.
    let count = u16::try_from(table.len() / size_of::<Section>()).ok().filter(|&it| it < 0xff00)?;
    header.e_shoff.set(Le, abridged.len() as u64);
    header.e_shnum.set(Le, count);
    header.e_shstrndx.set(Le, SymbolSection(count - 1));
    abridged[..size_of::<Header>()].copy_from_slice(object::bytes_of(&header));
    abridged.extend(table);
    Some(abridged)
}

/// The file's header, and the sections to keep.
fn outline<'a>(file: impl ReadRef<'a>) -> Option<(Header, Vec<(Role, Extent)>)> {
    let header = Header::parse(file).ok().filter(|it| it.endian().is_ok())?;
    let has_linkable_code = match FileKind::of(object::bytes_of(header))? {
        FileKind::Object => true,
        FileKind::Binary => false,
        _ => return None,
    };
    let table = Table::read(header, file).ok().filter(|it| it.names.is_some())?;
    let kept = |(role, section): (Role, &Section)| {
        let range = section.file_range(Le).filter(|_| has_linkable_code);
        // An object for GCC's LTO is searched for signs of device code.
        (role != Role::LtoSymbols).then(|| (role, range.unwrap_or_default()))
    };
    Some((*header, table.with_roles.into_iter().map(kept).collect::<Option<_>>()?))
}

/// Adds the header of a section that has moved from `origin` to `offset`.
fn describe(table: &mut Vec<u8>, name: usize, origin: u64, offset: usize, size: u64) {
    table.extend([name as u32, MOVED].map(u32::to_le_bytes).as_flattened());
    table.extend([0, origin, offset as u64, size, 0, 1, 0].map(u64::to_le_bytes).as_flattened());
}

fn append(mut file: impl Read + Seek, (start, size): Extent, to: &mut Vec<u8>) -> Option<()> {
    file.seek(SeekFrom::Start(start)).ok()?;
    (file.take(size).read_to_end(to).ok()? as u64 == size).then_some(())
}
