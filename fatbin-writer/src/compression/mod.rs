//! The codecs of fatbin entries.

mod lz4;
mod zstd;

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::Parallel;

/// How the entries of a fatbin are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// As they are.
    None,
    /// LZ4, which every driver reads.
    #[default]
    Lz4,
    /// Zstandard: smaller, but only for driver 550 and later. Writing it needs this crate's `zstd` feature.
    Zstd,
}

impl Compression {
    /// The compressed form of `input`, or `None` if it is best stored as it is.
    #[cfg_attr(not(feature = "zstd"), allow(unused_variables))]
    pub(crate) fn compress(
        self,
        input: &[u8],
        is_thorough: bool,
    ) -> Result<Option<Vec<u8>>, Error> {
        let compressed = match self {
            Self::None => return Ok(None),
            Self::Lz4 => lz4::compress(input),
            #[cfg(feature = "zstd")]
            Self::Zstd => zstd::compress(input, is_thorough),
            #[cfg(not(feature = "zstd"))]
            Self::Zstd => return Err(Error::ZstdDisabled),
        };
        Ok(if_smaller(compressed, input))
    }

    /// [`compress`](Self::compress) for each of `inputs`, on several threads.
    pub(crate) fn compress_all(
        self,
        inputs: &[&[u8]],
        threads: &impl Parallel,
    ) -> Result<Vec<Option<Vec<u8>>>, Error> {
        let in_chunks = |input: &&[u8]| if_smaller(lz4::compress_on(threads, input), input);
        match self {
            Self::Lz4 => Ok(inputs.iter().map(in_chunks).collect()),
            _ => threads.map(inputs, |input| self.compress(input, false)).into_iter().collect(),
        }
    }

    /// Decodes `input`, which must hold exactly `size` bytes. `offset` places it for errors.
    pub(crate) fn decompress(
        self,
        input: &[u8],
        size: usize,
        offset: usize,
    ) -> Result<Vec<u8>, Error> {
        let decoded = match self {
            Self::None => Ok(input.to_vec()),
            Self::Lz4 => lz4::decompress(input, size),
            Self::Zstd => zstd::decompress(input, size),
        };
        let reason = match decoded {
            Ok(output) if output.len() == size => return Ok(output),
            Ok(output) => format!("it holds {} bytes, not the {size} declared", output.len()),
            Err(reason) => reason,
        };
        Err(Error::fatbin(offset, format!("the entry's {self} data cannot be decoded: {reason}")))
    }

    /// The first bytes of what `input` holds, if those are sound and far cheaper than the whole.
    pub(crate) fn decompress_start(self, input: &[u8], size: usize) -> Option<Vec<u8>> {
        let is_worthwhile = self == Self::Zstd && size > zstd::MAX_BLOCK_CONTENT;
        is_worthwhile.then(|| zstd::decompress_start(input, size).ok())?
    }
}

fn if_smaller(compressed: Vec<u8>, input: &[u8]) -> Option<Vec<u8>> {
    (compressed.len() < input.len()).then_some(compressed)
}

/// A buffer to decode into. A lack of memory is an error here, since the input chooses the size.
fn buffer(size: usize) -> Result<Vec<u8>, String> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(size).map_err(|_| format!("there is no memory for {size} bytes"))?;
    Ok(buffer)
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
        })
    }
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        [Self::None, Self::Lz4, Self::Zstd]
            .into_iter()
            .find(|codec| codec.to_string().eq_ignore_ascii_case(text))
            .ok_or_else(|| Error::spelling(text, "a codec", "none, lz4 or zstd"))
    }
}
