//! Zstandard frames. The decoder is quick to compile and well proved; only the encoder reaches fatbinary's sizes.

use std::io::Read;

use ruzstd::decoding::BlockDecodingStrategy::{UptoBlocks, UptoBytes};
use ruzstd::decoding::FrameDecoder;

pub(super) const MAX_BLOCK_CONTENT: usize = 128 << 10;
/// So much is allocated before the data has shown that it is needed.
const TRUSTED_SIZE: usize = 16 << 20;

#[cfg(feature = "zstd")]
pub(super) fn compress(input: &[u8], is_thorough: bool) -> Vec<u8> {
    use structured_zstd::encoding::{CompressionLevel, compress_slice_to_vec};

    // The levels that fatbinary's modes `size` and `default` equal.
    let level = if is_thorough { 19 } else { 5 };
    compress_slice_to_vec(input, CompressionLevel::from_level(level))
}

/// Decodes little more than `claimed` bytes, once the frame's own header and blocks bear that size out.
pub(super) fn decompress(frame: &[u8], claimed: usize) -> Result<Vec<u8>, String> {
    let (mut decoder, mut blocks) = open(frame, claimed)?;
    // The second start allocates the whole window, which would otherwise grow by copying.
    if is_one_segment(frame) && claimed <= TRUSTED_SIZE {
        decoder.reset(frame).map_err(|error| error.to_string())?;
    }
    let is_finished = decoder.decode_blocks(&mut blocks, UptoBytes(claimed + 1));
    match is_finished.map_err(|error| error.to_string())? {
        false => Err(format!("it holds more than the {claimed} bytes declared")),
        true if !blocks.is_empty() => Err("other data follows the frame".to_owned()),
        true => Ok(decoder.collect().unwrap_or_default()),
    }
}

/// The contents of the first block. Of the others, only the headers are checked.
pub(super) fn decompress_start(frame: &[u8], claimed: usize) -> Result<Vec<u8>, String> {
    let (mut decoder, blocks) = open(frame, claimed)?;
    let (first, rest) = blocks.split_first().ok_or("it has no blocks")?;
    // The decoder holds its window back until it has seen a last block.
    let as_last = [first | 1];
    decoder.decode_blocks(as_last.chain(rest), UptoBlocks(1)).map_err(|error| error.to_string())?;
    Ok(decoder.collect().unwrap_or_default())
}

/// A decoder that has read the frame's header, and the blocks after that.
fn open(frame: &[u8], claimed: usize) -> Result<(FrameDecoder, &[u8]), String> {
    let (mut decoder, mut blocks) = (FrameDecoder::new(), frame);
    // A frame of one segment has a window as large as its contents.
    decoder.set_max_window_size(decoder.max_window_size().max(claimed as u64));
    decoder.init(&mut blocks).map_err(|error| error.to_string())?;
    let size = decoder.content_size();
    if size != 0 && size != claimed as u64 {
        return Err(format!("it holds {size} bytes, not the {claimed} declared"));
    }
    match most_content(blocks) {
        most if most < claimed => {
            Err(format!("it holds at most {most} bytes, not the {claimed} declared"))
        }
        _ => Ok((decoder, blocks)),
    }
}

/// Whether the window is the size of the contents (RFC 8878, 3.1.1.1.1.2).
fn is_one_segment(frame: &[u8]) -> bool {
    frame.get(4).is_some_and(|descriptor| descriptor & 0x20 != 0)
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
