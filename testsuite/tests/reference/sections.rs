//! What of a cubin reaches the GPU.

use anyhow::Result;
use object::{Object, ObjectSection};

/// The name, size and bytes of each such section. The others hold the PTX text or its line numbers.
pub(crate) fn code_and_data(cubin: &[u8]) -> Result<Vec<(String, u64, Vec<u8>)>> {
    const STARTS: [&str; 4] = [".text.", ".nv.constant", ".nv.global", ".nv.shared"];
    let mut sections = Vec::new();
    for section in object::File::parse(cubin)?.sections() {
        let name = section.name()?;
        if STARTS.iter().any(|start| name.starts_with(start)) {
            let bytes = section.data().unwrap_or_default().to_vec();
            sections.push((name.to_owned(), section.size(), bytes));
        }
    }
    Ok(sections)
}
