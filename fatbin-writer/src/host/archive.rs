//! A static archive of one object, in the GNU format and with the index that linkers need.

const MAGIC: &[u8] = b"!<arch>\n";
const MEMBER_HEADER_SIZE: usize = 60;
const MEMBER_NAME: &str = "fatbin.o/";
const INDEX_NAME: &str = "/";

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

fn write_member(archive: &mut Vec<u8>, name: &str, data: &[u8]) {
    // The time and the owners are zero, so that the same input gives the same bytes.
    let (time, owner, mode, size) = (0, 0, 644, data.len());
    archive
        .extend(format!("{name:<16}{time:<12}{owner:<6}{owner:<6}{mode:<8}{size:<10}`\n").bytes());
    archive.extend_from_slice(data);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
}
