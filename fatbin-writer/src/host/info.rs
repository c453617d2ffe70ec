//! What the host code of a file means for a device link.

use super::archive;
use super::sections::{Role, Sections};
use crate::{Error, FileKind};

/// Stands before the id of a module that an earlier device link took.
const LINKED_PREFIX: &str = "def ";
/// The id of every object that was compiled without `-rdc`.
const WHOLE_PROGRAM_ID: &str = "__NV_MODULE_ID";

/// The kernels and variables that the host code of an object names, as nvcc records them: mangled
/// names, in which `*` stands for any text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostReferences {
    kernels: Vec<String>,
    variables: Vec<String>,
}

impl HostReferences {
    pub(crate) fn read(sections: &Sections<'_>) -> Option<Self> {
        (sections.has(Role::KernelReferences) || sections.has(Role::VariableReferences)).then(
            || Self {
                kernels: sections.strings(Role::KernelReferences).collect(),
                variables: sections.strings(Role::VariableReferences).collect(),
            },
        )
    }

    /// The kernels that host code launches or takes the address of.
    pub fn kernels(&self) -> &[String] {
        &self.kernels
    }

    /// The `__device__`, `__constant__` and `__managed__` variables that host code names.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }
}

/// What one file on a link line adds to a device link besides its device code. Files without any
/// count too. The default is right for a shared library or a linker script, which add nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostInfo {
    module_ids: Vec<String>,
    linked_module_ids: Vec<String>,
    pub(super) kernels: Vec<String>,
    /// The kernels of libcudadevrt, whose host code is no sign that the program's are recorded.
    pub(super) runtime_kernels: Vec<String>,
    /// Some code in the file does not say which kernels it uses.
    pub(super) may_use_any_kernel: bool,
}

impl HostInfo {
    /// Reads a file of any kind.
    ///
    /// # Errors
    /// If it is a damaged object or archive, or a thin archive, whose members have to be read instead.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let mut info = Self::default();
        match FileKind::of(bytes) {
            Some(FileKind::Archive) => archive::for_each_member(bytes, |_, data| info.add(data))?,
            _ => info.add(bytes)?,
        }
        Ok(info)
    }

    fn add(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let sections = match FileKind::of(bytes) {
            Some(FileKind::Object) => Sections::read(bytes)?,
            None | Some(FileKind::Binary) => return Ok(()),
            Some(_) => Sections(Vec::new()),
        };
        let ids = module_ids(&sections);
        match HostReferences::read(&sections) {
            None => self.may_use_any_kernel = true,
            Some(references) if matches!(&ids[..], [id] if is_device_runtime(id)) => {
                self.runtime_kernels.extend(references.kernels);
            }
            Some(references) => self.kernels.extend(references.kernels),
        }
        self.module_ids.extend(ids);
        // An object that `ld -r` made of modules and their own device link still offers them.
        if !sections.has(Role::RelocatableFatbins) {
            self.linked_module_ids.extend(linked_module_ids(&sections));
        }
        Ok(())
    }

    /// The ids of the file's relocatable modules. The device link must register each one, even if
    /// it has no code for the target.
    pub fn module_ids(&self) -> &[String] {
        &self.module_ids
    }

    /// The modules that an earlier device link in this file took. nvlink neither links nor registers
    /// them again, wherever they stand on the line, and their symbols are not there for others.
    pub fn linked_module_ids(&self) -> &[String] {
        &self.linked_module_ids
    }
}

/// One for each relocatable fatbin, in the same order.
pub(crate) fn module_ids(sections: &Sections<'_>) -> Vec<String> {
    let ids = sections.strings(Role::ModuleIds);
    ids.filter(|id| id != WHOLE_PROGRAM_ID && !id.starts_with(LINKED_PREFIX)).collect()
}

pub(super) fn linked_module_ids(sections: &Sections<'_>) -> impl Iterator<Item = String> {
    sections.strings(Role::ModuleIds).filter_map(|id| Some(id.strip_prefix(LINKED_PREFIX)?.into()))
}

/// Whether a module id is that of libcudadevrt, the library for dynamic parallelism. It is linked
/// and registered only if something uses it.
pub fn is_device_runtime(module_id: &str) -> bool {
    module_id.contains("_cuda_device_runtime_")
}
