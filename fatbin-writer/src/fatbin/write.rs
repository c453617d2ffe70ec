//! Writing a fatbin.

use ptx_parser::target::Suffix;

use super::image::within_limit;
use super::layout::{ALIGNMENT, EntryHeader, FILE_HEADER_SIZE, SIGNATURE, flag};
use super::{EntryKind, Image};
use crate::{Compression, Error};

/// Packs cubins and PTX into a fatbin, in the order given.
///
/// ```
/// use fatbin_writer::{Compression, Container, FatbinWriter, Image};
/// use ptx_parser::Source;
///
/// let ptx = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry nothing() { ret; }\n";
/// let mut writer = FatbinWriter::new(Compression::Lz4);
/// writer.add(Image::ptx(&Source::new("nothing.ptx", ptx))?)?;
/// let bytes = writer.finish()?;
///
/// let fatbin = Container::parse(&bytes)?;
/// assert_eq!(fatbin.entries()[0].target().to_string(), "sm_80");
/// assert_eq!(fatbin.entries()[0].contents()?, ptx.as_bytes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct FatbinWriter {
    compression: Compression,
    is_thorough: bool,
    may_be_empty: bool,
    images: Vec<Image>,
}

impl FatbinWriter {
    /// An empty fatbin. Each entry will be compressed if that makes it smaller.
    pub fn new(compression: Compression) -> Self {
        Self { compression, ..Self::default() }
    }

    /// Spends more time for smaller zstd entries, as `--compress-mode=size` does.
    #[must_use]
    pub fn thorough(self, is_thorough: bool) -> Self {
        Self { is_thorough, ..self }
    }

    /// Allows a fatbin without entries. A device link that is left to the driver has one.
    #[must_use]
    pub fn allow_empty(self) -> Self {
        Self { may_be_empty: true, ..self }
    }

    /// Appends an entry.
    ///
    /// # Errors
    /// If there already is an entry of this kind for this target.
    pub fn add(&mut self, image: Image) -> Result<(), Error> {
        let (kind, target) = (image.kind, image.target);
        let clashes = |other: &Image| other.kind == kind && kind.same_target(other.target, target);
        if let Some(earlier) = self.images.iter().position(clashes) {
            return Err(Error::Duplicate { kind, target, earlier });
        }
        self.images.push(image);
        Ok(())
    }

    /// The bytes of the fatbin.
    ///
    /// # Errors
    /// If nothing was added, or the codec is not built in.
    pub fn finish(self) -> Result<Vec<u8>, Error> {
        if self.images.is_empty() && !self.may_be_empty {
            return Err(Error::Empty);
        }
        let mut output = SIGNATURE.to_vec();
        output.resize(FILE_HEADER_SIZE, 0);
        for image in self.images {
            write_entry(&mut output, image, self.compression, self.is_thorough)?;
        }
        let entries_size = (output.len() - FILE_HEADER_SIZE) as u64;
        output[SIGNATURE.len()..FILE_HEADER_SIZE].copy_from_slice(&entries_size.to_le_bytes());
        Ok(output)
    }
}

fn write_entry(
    output: &mut Vec<u8>,
    mut image: Image,
    compression: Compression,
    is_thorough: bool,
) -> Result<(), Error> {
    let mut identifier = within_limit("the identifier", image.identifier.clone())?;
    if !identifier.is_empty() {
        identifier.push(0);
        pad(&mut identifier);
    }
    let options_offset = EntryHeader::SIZE + identifier.len();
    let options = within_limit("the options record", options_record(&image, options_offset))?;
    let compressed = match image.precompressed.take() {
        _ if !image.may_compress => None,
        Some((codec, compressed)) if codec == compression && !is_thorough => compressed,
        _ => compression.compress(&image.payload, is_thorough)?,
    };
    let payload = compressed.as_ref().unwrap_or(&image.payload);

    // The limit on sizes keeps every cast below exact.
    let mut header = EntryHeader {
        payload_offset: (options_offset + options.len()) as u32,
        padded_size: payload.len().next_multiple_of(ALIGNMENT) as u64,
        options_offset: if options.is_empty() { 0 } else { options_offset as u32 },
        identifier_offset: if identifier.is_empty() { 0 } else { EntryHeader::SIZE as u32 },
        identifier_size: image.identifier.len() as u32,
        sm: image.target.number().into(),
        ..image.header
    };
    header.flags |= flag::ADDRESS_64 | flag::LINUX;
    header.flags |= match image.target.suffix() {
        Suffix::Arch => flag::ARCH_SPECIFIC,
        Suffix::Family => flag::FAMILY_SPECIFIC,
        _ => 0,
    };
    if compressed.is_some() {
        header.flags |= if compression == Compression::Zstd { flag::ZSTD } else { flag::LZ4 };
        header.compressed_size = payload.len() as u32;
        header.decompressed_size = image.payload.len() as u64;
    }

    header.write(output);
    output.extend_from_slice(&identifier);
    output.extend_from_slice(&options);
    output.extend_from_slice(payload);
    pad(output);
    Ok(())
}

/// The offset and length of the options, then the options: PTX has a NUL after them, a cubin before.
fn options_record(image: &Image, offset: usize) -> Vec<u8> {
    let Some(options) = &image.options else { return Vec::new() };
    let head = [offset + 8, options.len()].map(|word| (word as u32).to_le_bytes());
    let mut record = match image.kind {
        EntryKind::Ptx => [head.as_flattened(), options, &[0]].concat(),
        _ => [head.as_flattened(), &[0], options].concat(),
    };
    pad(&mut record);
    record
}

fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
}
