//! `.ptxkit.link_only`, where an object keeps PTX for the device link alone.
//!
//! `__nv_relfatbin` ends up in the program, so PTX that the user did not ask for cannot go there.
//! This section is marked for the host linker to drop. For each module it holds the id, a NUL, and
//! after padding a fatbin.

use std::collections::HashMap;

use super::embedded::assembly;
use super::sections::{Role, Sections};
use crate::{Container, Error};

/// C++ text which, added to that of a [relocatable](crate::Embedding::Relocatable) fatbin, gives its
/// module the entries of `fatbin` as [link-only](crate::Entry::is_link_only) ones.
pub fn link_only_source(fatbin: &[u8]) -> String {
    format!(
        r#"
#define __PTXKIT_QUOTE(id) #id
#define __PTXKIT_TEXT(id) __PTXKIT_QUOTE(id)
asm(".pushsection .ptxkit.link_only, \"e\"\n.balign 8\n"
".asciz \"" __PTXKIT_TEXT(__NV_MODULE_ID) "\"\n.balign 8\n"
{}".popsection\n");
"#,
        assembly(fatbin)
    )
}

pub(crate) fn add_entries<'a>(
    sections: &Sections<'a>,
    containers: &mut [Container<'a>],
) -> Result<(), Error> {
    let mut by_module = HashMap::new();
    for section in sections.0.iter().filter(|section| section.role == Role::LinkOnly) {
        let data = section.data;
        let next = |at: usize, is_zero: bool| {
            data[at..].iter().position(|&byte| (byte == 0) == is_zero).map(|skipped| at + skipped)
        };
        let mut at = 0;
        while let Some(start) = next(at, false) {
            let end = next(start, true).unwrap_or(data.len());
            at = next(end, false).unwrap_or(data.len());
            let fatbin = Container::fatbin_at(&data[at..], section.offset + at)?;
            at += fatbin.size();
            by_module.insert(&data[start..end], fatbin.into_link_only());
        }
    }
    for container in containers {
        if let Some(more) = container.module_id().and_then(|id| by_module.remove(id.as_bytes())) {
            container.append(more);
        }
    }
    Ok(())
}
