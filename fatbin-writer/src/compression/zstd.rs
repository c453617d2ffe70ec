//! Zstandard frames. The decoder is quick to compile and well proved; only the encoder reaches fatbinary's sizes.

use ruzstd::decoding::FrameDecoder;

const MAX_BLOCK_CONTENT: usize = 128 << 10;

#[cfg(feature = "zstd")]
pub(super) fn compress(input: &[u8], is_thorough: bool) -> Vec<u8> {
    use structured_zstd::encoding::{CompressionLevel, compress_slice_to_vec};

    // The levels that fatbinary's modes `size` and `default` equal.
    let level = if is_thorough { 19 } else { 5 };
    compress_slice_to_vec(input, CompressionLevel::from_level(level))
}

/// Decodes at most `claimed` bytes, once the frame's own header and blocks bear that size out.
pub(super) fn decompress(frame: &[u8], claimed: usize) -> Result<Vec<u8>, String> {
    let new_decoder = || {
        let mut decoder = FrameDecoder::new();
        // A frame of one segment has a window as large as its contents.
        decoder.set_max_window_size(decoder.max_window_size().max(claimed as u64));
        decoder
    };
    let (mut header, mut blocks) = (new_decoder(), frame);
    header.init(&mut blocks).map_err(|error| error.to_string())?;
    let size = header.content_size();
    if size != 0 && size != claimed as u64 {
        return Err(format!("it holds {size} bytes, not the {claimed} declared"));
    }
    let most = most_content(blocks);
    if claimed > most {
        return Err(format!("it holds at most {most} bytes, not the {claimed} declared"));
    }
    let mut output = super::buffer(claimed)?;
    new_decoder().decode_all_to_vec(frame, &mut output).map_err(|error| error.to_string())?;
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
