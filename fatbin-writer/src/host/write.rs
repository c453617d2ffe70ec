//! A fatbin as an object file or static archive for C and C++ programs.

use std::fmt;
use std::str::FromStr;

use super::{archive, elf};
use crate::{Container, Error};

/// The processor that a host object is for. Objects are ELF, so for Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Host {
    /// x86-64.
    X86_64,
    /// 64-bit Arm.
    Aarch64,
}

impl Default for Host {
    /// The processor that this program runs on.
    fn default() -> Self {
        if cfg!(target_arch = "aarch64") { Self::Aarch64 } else { Self::X86_64 }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        })
    }
}

impl FromStr for Host {
    type Err = Error;

    /// Reads a processor (`aarch64`) or a Linux target triple (`x86_64-unknown-linux-gnu`).
    fn from_str(text: &str) -> Result<Self, Error> {
        let (processor, system) = text.split_once('-').unwrap_or((text, "linux"));
        match processor {
            "x86_64" | "amd64" if system.contains("linux") => Ok(Self::X86_64),
            "aarch64" | "arm64" if system.contains("linux") => Ok(Self::Aarch64),
            _ => Err(Error::spelling(
                text,
                "a host we write objects for",
                "x86_64 or aarch64, on Linux",
            )),
        }
    }
}

/// Embeds a fatbin in a host program, in the sections where NVIDIA's tools look for it.
///
/// For the name `kernels`, the object defines `kernels_fatbin`, `kernels_fatbin_size` and
/// `kernels_fatbin_wrapper`. It needs no CUDA library and runs no code at start-up.
///
/// ```
/// use fatbin_writer::{Compression, FatbinWriter, HostObject, Image};
///
/// let mut writer = FatbinWriter::new(Compression::Lz4);
/// writer.add(Image::ptx_unchecked(".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }")?)?;
/// let fatbin = writer.finish()?;
///
/// let embedded = HostObject::new("kernels", &fatbin)?;
/// assert!(embedded.archive()?.starts_with(b"!<arch>"));
/// assert!(embedded.header().contains("extern const unsigned char kernels_fatbin[];"));
/// # Ok::<(), fatbin_writer::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct HostObject<'a> {
    name: String,
    fatbin: &'a [u8],
    host: Host,
}

impl<'a> HostObject<'a> {
    /// Prepares `fatbin` for embedding under symbols that start with `name`.
    ///
    /// # Errors
    /// If `name` is not a C identifier, or `fatbin` is not a fatbin.
    pub fn new(name: &str, fatbin: &'a [u8]) -> Result<Self, Error> {
        if name.is_empty() || name != Self::name_from(name) {
            let expected = "letters, digits and `_`, with no digit first";
            return Err(Error::spelling(name, "a C identifier", expected));
        }
        Container::parse(fatbin)?;
        Ok(Self { name: name.to_owned(), fatbin, host: Host::default() })
    }

    /// Writes for another processor than the one this program runs on.
    #[must_use]
    pub fn for_host(self, host: Host) -> Self {
        Self { host, ..self }
    }

    /// The contents of a `.o` file.
    ///
    /// # Errors
    /// If the object cannot be laid out.
    pub fn object(&self) -> Result<Vec<u8>, Error> {
        Ok(elf::write(self.fatbin, &self.symbols(), self.host))
    }

    /// The contents of a `.a` file that holds [`object`](Self::object).
    ///
    /// # Errors
    /// If the object cannot be laid out.
    pub fn archive(&self) -> Result<Vec<u8>, Error> {
        Ok(archive::write(&self.object()?, &self.symbols()))
    }

    /// The C and C++ header that declares the object's symbols.
    pub fn header(&self) -> String {
        include_str!("header.h.in").replace("@NAME@", &self.name)
    }

    fn symbols(&self) -> [String; 3] {
        ["", "_size", "_wrapper"].map(|ending| format!("{}_fatbin{ending}", self.name))
    }

    /// The C identifier that is nearest to `text`.
    pub fn name_from(text: &str) -> String {
        let lead = text.starts_with(|c: char| c.is_ascii_digit()).then_some('_');
        let rest = text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
        lead.into_iter().chain(rest).collect()
    }
}
