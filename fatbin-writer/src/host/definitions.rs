//! What the host code in a file defines.

use object::{Object, ObjectSymbol};

use super::archive;
use super::passed_over::{PassedOver, passed_over};
use crate::FileKind;

/// A host object that defines a name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostDefinition {
    /// The name.
    pub name: String,
    /// The object, if the file is an archive.
    pub member: Option<String>,
    /// Whether the object's device code was compiled without `-rdc`, and so offers nothing to a link.
    pub is_whole_program: bool,
}

/// The definitions of some names in the host code of an object or archive. What cannot be read has none.
pub fn host_definitions(bytes: &[u8], names: &[&str]) -> Vec<HostDefinition> {
    let of_object = |member: Option<&str>, bytes: &[u8]| {
        let Ok(file) = object::File::parse(bytes) else { return Vec::new() };
        let defined =
            file.symbols().filter(|it| it.is_definition()).filter_map(|it| it.name().ok());
        let definition = |name: &str| HostDefinition {
            name: name.to_owned(),
            member: member.map(str::to_owned),
            is_whole_program: passed_over(bytes) == Some(PassedOver::WholeProgram),
        };
        defined.filter(|name| names.contains(name)).map(definition).collect()
    };
    match FileKind::of(bytes) {
        Some(FileKind::Object) => of_object(None, bytes),
        Some(FileKind::Archive) => {
            let mut found = Vec::new();
            let read = archive::for_each_member(bytes, |member, bytes| {
                found.extend(of_object(Some(member), bytes));
                Ok(())
            });
            read.map_or(Vec::new(), |()| found)
        }
        _ => Vec::new(),
    }
}
