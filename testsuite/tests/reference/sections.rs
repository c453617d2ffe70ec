//! What of a cubin reaches the GPU.

use anyhow::Result;
use object::{Object, ObjectSection};

/// The name, size and bytes of each such section. The others hold the PTX text or its line numbers.
pub(crate) fn code_and_data(cubin: &[u8]) -> Result<Vec<(String, u64, Vec<u8>)>> {
    let mut sections = Vec::new();
    for section in object::File::parse(cubin)?.sections() {
        let name = section.name()?;
        let is_one_of = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        if is_one_of(&[".text.", ".nv.constant", ".nv.global.init"]) {
            sections.push((name.to_owned(), section.size(), section.data()?.to_vec()));
        } else if is_one_of(&[".nv.global", ".nv.shared"]) {
            // These have no bytes in the file, though under `-c` their type does not say so.
            sections.push((name.to_owned(), section.size(), Vec::new()));
        }
    }
    Ok(sections)
}
