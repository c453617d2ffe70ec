//! Zstandard frames.

use structured_zstd::decoding::{FrameContentSize, FrameDecoder, read_frame_header_info};
use structured_zstd::encoding::{CompressionLevel, compress_slice_to_vec};

/// The levels that fatbinary's modes `default` and `size` equal.
const LEVEL: i32 = 5;
const THOROUGH_LEVEL: i32 = 19;
const MAX_BLOCK_CONTENT: usize = 128 << 10;

pub(super) fn compress(input: &[u8], is_thorough: bool) -> Vec<u8> {
    let level = if is_thorough { THOROUGH_LEVEL } else { LEVEL };
    compress_slice_to_vec(input, CompressionLevel::from_level(level))
}

/// Decodes at most `claimed` bytes, once the frame's own header and blocks bear that size out.
pub(super) fn decompress(frame: &[u8], claimed: usize) -> Result<Vec<u8>, String> {
    let header = read_frame_header_info(frame, false).map_err(|error| error.to_string())?;
    if let FrameContentSize::Known(size) = header.content_size
        && size != claimed as u64
    {
        return Err(format!("it holds {size} bytes, not the {claimed} declared"));
    }
    let most = most_content(frame.get(header.header_size..).unwrap_or_default());
    if claimed > most {
        return Err(format!("it holds at most {most} bytes, not the {claimed} declared"));
    }
    let mut output = super::buffer(claimed)?;
    FrameDecoder::new().decode_all_to_vec(frame, &mut output).map_err(|error| error.to_string())?;
    Ok(output)
}

/// An upper bound on what `blocks` decode to, from their headers alone (RFC 8878, 3.1.1.2).
fn most_content(mut blocks: &[u8]) -> usize {
    let mut total = 0usize;
    while let Some((&[low, middle, high], rest)) = blocks.split_first_chunk() {
        let header = u32::from_le_bytes([low, middle, high, 0]) as usize;
        let (is_last, kind, size) = (header & 1 == 1, header >> 1 & 3, header >> 3);
        let (stored, content) = match kind {
            0 => (size, size),
            1 => (1, size),
            _ => (size, MAX_BLOCK_CONTENT),
        };
        let Some(rest) = rest.get(stored..) else { break };
        total = total.saturating_add(content.min(MAX_BLOCK_CONTENT));
        blocks = if is_last { &[] } else { rest };
    }
    total
}
