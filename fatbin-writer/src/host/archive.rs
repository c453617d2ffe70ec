//! Static archives.

use std::path::PathBuf;

use object::read::archive::{ArchiveFile, ArchiveMember};
use ptx_parser::limits::MEMBER_NAME_BYTES;

use crate::Error;

pub(super) const MAGIC: &[u8] = b"!<arch>\n";
const MEMBER_HEADER_SIZE: usize = 60;
const MEMBER_NAME: &str = "fatbin.o/";
const INDEX_NAME: &str = "/";

/// The files that a thin archive names, or `None` for a file of any other kind. A relative path
/// counts from the archive's folder.
///
/// # Errors
/// If it is a damaged thin archive.
pub fn thin_archive_members(bytes: &[u8]) -> Result<Option<Vec<PathBuf>>, Error> {
    if !bytes.starts_with(b"!<thin>\n") {
        return Ok(None);
    }
    let members = ArchiveFile::parse(bytes).map_err(invalid)?.members();
    let paths = members.map(|member| Ok(path(name(&member.map_err(invalid)?)?)));
    paths.collect::<Result<_, _>>().map(Some)
}

#[cfg(unix)]
fn path(name: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into()
}

#[cfg(not(unix))]
fn path(name: &[u8]) -> PathBuf {
    String::from_utf8_lossy(name).into_owned().into()
}

/// Visits the name and the contents of each member. An error says which member it is about.
pub(crate) fn for_each_member<'a>(
    bytes: &'a [u8],
    mut visit: impl FnMut(&str, &'a [u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let archive = ArchiveFile::parse(bytes).map_err(invalid)?;
    if archive.is_thin() {
        let advice = "a thin archive only names its members: pass those files instead";
        return Err(Error::HostFile(advice.into()));
    }
    for member in archive.members() {
        let member = member.map_err(invalid)?;
        let name = String::from_utf8_lossy(name(&member)?);
        visit(&name, member.data(bytes).map_err(invalid)?)
            .map_err(|error| Error::Member { name: name.into_owned(), error: Box::new(error) })?;
    }
    Ok(())
}

pub(super) fn name<'a>(member: &ArchiveMember<'a>) -> Result<&'a [u8], Error> {
    let (size, limit) = (member.name().len(), MEMBER_NAME_BYTES);
    if size > limit {
        let what = "the name of an archive member";
        return Err(Error::TooLarge { what, size: size as u64, limit });
    }
    Ok(member.name())
}

fn invalid(error: object::Error) -> Error {
    Error::HostFile(format!("invalid or truncated archive: {error}"))
}

/// An archive of one object, in the GNU format and with the index that linkers need.
pub(super) fn write(object: &[u8], symbols: &[String]) -> Vec<u8> {
    let mut names: Vec<u8> = symbols.iter().flat_map(|name| name.bytes().chain([0])).collect();
    names.resize(names.len().next_multiple_of(2), 0);
    let index_size = 4 * (1 + symbols.len()) + names.len();
    let object_offset = (MAGIC.len() + MEMBER_HEADER_SIZE + index_size) as u32;

    let mut index = (symbols.len() as u32).to_be_bytes().to_vec();
    index.extend(object_offset.to_be_bytes().repeat(symbols.len()));
    index.extend(names);

    let mut archive = MAGIC.to_vec();
    write_member(&mut archive, INDEX_NAME, &index);
    write_member(&mut archive, MEMBER_NAME, object);
    archive
}

pub(super) fn write_member(archive: &mut Vec<u8>, name: &str, data: &[u8]) {
    // The time and the owners are zero, so that the same input gives the same bytes.
    let (time, owner, mode, size) = (0, 0, 644, data.len());
    archive
        .extend(format!("{name:<16}{time:<12}{owner:<6}{owner:<6}{mode:<8}{size:<10}`\n").bytes());
    archive.extend_from_slice(data);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
}
