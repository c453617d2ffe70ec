//! Why a file on a link line gives a device link nothing.

use std::fmt;

use memchr::memmem;

use super::sections::{Role, Sections};
use super::{archive, info};
use crate::{Error, FileKind, find_device_code};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// Why a file has no device code that can be linked. nvlink passes over all of these in silence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PassedOver {
    /// An object, archive or shared library without device code.
    HostCode,
    /// A script for the host linker, such as glibc's `libm.a`.
    LinkerScript,
    /// The object from an earlier `nvcc -dlink`. See [`HostInfo::linked_module_ids`](crate::HostInfo::linked_module_ids).
    DeviceLink,
    /// A shared library or executable with device code.
    Binary,
    /// An object that was compiled without `-rdc`.
    WholeProgram,
    /// An object from `nvcc -dc -Xcompiler -flto`, whose fatbin only the host compiler can read.
    HostLto,
    /// An object from clang whose device code is LLVM bitcode, or for another vendor's GPUs.
    ForeignImages,
}

impl PassedOver {
    /// Whether the file has device code, which the link goes without.
    pub fn has_device_code(self) -> bool {
        !matches!(self, Self::HostCode | Self::LinkerScript)
    }
}

impl fmt::Display for PassedOver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::HostCode => "it has no device code",
            Self::LinkerScript => "it is a script for the host linker",
            Self::DeviceLink => "it is the result of an earlier device link",
            Self::Binary => "it is a shared library or executable, which is linked already",
            Self::WholeProgram => "it was compiled without `-rdc=true`, so it is linked already",
            Self::HostLto => {
                "the host compiler's `-flto` hides its device code; add `-ffat-lto-objects`"
            }
            Self::ForeignImages => "its device code is LLVM bitcode, or not for NVIDIA GPUs",
        })
    }
}

/// Why a host file gives a device link nothing.
///
/// `None` for a file that has relocatable code, for PTX, cubins and fatbins, for a thin archive,
/// and for a file that is damaged or of no known kind, which reading it will report. An archive has
/// a reason only if all its members have one; see [`passed_over_members`].
pub fn passed_over(bytes: &[u8]) -> Option<PassedOver> {
    match FileKind::of(bytes) {
        Some(FileKind::Archive) => {
            let reasons = member_reasons(bytes).ok()?.into_iter().map(|(_, reason)| reason);
            let reasons: Vec<_> = reasons.collect::<Option<_>>()?;
            let with_code = reasons.into_iter().find(|reason| reason.has_device_code());
            Some(with_code.unwrap_or(PassedOver::HostCode))
        }
        Some(FileKind::Object) => object(bytes),
        Some(FileKind::Binary) => {
            let has_code = Sections::read(bytes).ok()?.has(Role::Fatbins);
            Some(if has_code { PassedOver::Binary } else { PassedOver::HostCode })
        }
        Some(_) => None,
        None if is_host_bitcode(bytes) => Some(host_lto(bytes)),
        None => is_linker_script(bytes).then_some(PassedOver::LinkerScript),
    }
}

/// The members of an archive whose device code a link goes without, by name. Empty for other files.
pub fn passed_over_members(bytes: &[u8]) -> Vec<(String, PassedOver)> {
    let reasons = member_reasons(bytes).unwrap_or_default().into_iter();
    reasons
        .filter_map(|(name, why)| Some((name, why.filter(|why| why.has_device_code())?)))
        .collect()
}

fn member_reasons(bytes: &[u8]) -> Result<Vec<(String, Option<PassedOver>)>, Error> {
    let mut reasons = Vec::new();
    archive::for_each_member(bytes, |name, data| {
        let reason = match FileKind::of(data) {
            None if is_host_bitcode(data) => Some(host_lto(data)),
            None if data.starts_with(BITCODE_MAGIC) => Some(PassedOver::ForeignImages),
            None | Some(FileKind::Archive) => Some(PassedOver::HostCode),
            Some(_) => passed_over(data),
        };
        reasons.push((name.to_owned(), reason));
        Ok(())
    })?;
    Ok(reasons)
}

fn object(bytes: &[u8]) -> Option<PassedOver> {
    let sections = Sections::read(bytes).ok()?;
    if sections.has(Role::RelocatableFatbins) {
        None
    } else if sections.has(Role::OffloadImages) {
        let is_empty = find_device_code(bytes).ok()?.is_empty();
        is_empty.then_some(PassedOver::ForeignImages)
    } else if info::linked_module_ids(&sections).next().is_some() {
        Some(PassedOver::DeviceLink)
    } else if sections.has(Role::Fatbins) {
        Some(PassedOver::WholeProgram)
    } else if sections.has(Role::LtoSymbols) {
        Some(host_lto(bytes))
    } else {
        // The sections of a Windows object are not read, so it is searched.
        let has_none = bytes.starts_with(b"\x7fELF") || find_device_code(bytes).ok()?.is_empty();
        has_none.then_some(PassedOver::HostCode)
    }
}

/// The symbol table of an object with the host compiler's IR is not compressed.
fn host_lto(bytes: &[u8]) -> PassedOver {
    match memmem::find(bytes, b"__fatbinwrap") {
        Some(_) => PassedOver::HostLto,
        None => PassedOver::HostCode,
    }
}

/// An object from `clang -flto`, whose string table holds its target triple.
fn is_host_bitcode(bytes: &[u8]) -> bool {
    let is_for = |processor: &str| memmem::find(bytes, processor.as_bytes()).is_some();
    bytes.starts_with(BITCODE_MAGIC)
        && !is_for("nvptx64-")
        && (is_for("x86_64-") || is_for("aarch64-"))
}

/// Scripts that stand in for libraries start with one of these commands, after any comments.
fn is_linker_script(bytes: &[u8]) -> bool {
    const COMMANDS: [&str; 6] =
        ["GROUP", "INPUT", "OUTPUT_FORMAT", "OUTPUT_ARCH", "SEARCH_DIR", "EXTERN"];
    let mut rest = bytes.trim_ascii_start();
    while let Some(end) = rest.starts_with(b"/*").then(|| memmem::find(rest, b"*/")).flatten() {
        rest = rest[end + 2..].trim_ascii_start();
    }
    let mut arguments = COMMANDS.iter().filter_map(|it| rest.strip_prefix(it.as_bytes()));
    arguments.any(|arguments| arguments.trim_ascii_start().starts_with(b"("))
}
