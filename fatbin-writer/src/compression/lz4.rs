//! Raw LZ4 blocks.
//!
//! The encoder is ours because `lz4_flex` only has the greedy one, whose output is a quarter
//! larger than fatbinary's on PTX. This one follows hash chains and defers a match by one byte
//! when that finds a longer one. It works on chunks of a fixed size, so that any number of threads
//! make the same block.

use std::ops::Range;

use lz4_flex::block::{DecompressError, decompress_into};

use crate::Parallel;

const MIN_MATCH: usize = 4;
const MAX_DISTANCE: usize = u16::MAX as usize;
/// The format ends every block with this many literals,
const LAST_LITERALS: usize = 5;
/// and starts no match this close to the end.
const NO_MATCH_ZONE: usize = 12;
/// A length nibble with this value is continued in the bytes that follow.
const LENGTH_CONTINUES: usize = 15;

const CHUNK_BYTES: usize = 128 << 10;
/// A match this long is taken at once.
const GOOD_MATCH: usize = 48;

/// How matches are looked for.
#[derive(Clone, Copy)]
struct Search {
    hashed_bytes: u32,
    /// Candidates tried at each position, which bounds the work for each input byte.
    depth: usize,
}

/// A small input needs its short matches. In a large one they only crowd out the long ones.
const SMALL_INPUT: Search = Search { hashed_bytes: 4, depth: 8 };
const LARGE_INPUT: Search = Search { hashed_bytes: 6, depth: 4 };

#[derive(Clone, Copy)]
struct Match {
    start: usize,
    distance: usize,
    length: usize,
}

impl Match {
    fn end(self) -> usize {
        self.start + self.length
    }
}

/// Has a slot for every `u16`.
type Table = Box<[u16; MAX_DISTANCE + 1]>;

fn table() -> Table {
    vec![0; MAX_DISTANCE + 1].try_into().expect("the length is the table's")
}

/// Links every position to the previous one that starts with the same hash.
///
/// Positions are kept modulo the window, so a link may be stale. Every candidate is compared.
struct Chains<'a> {
    input: &'a [u8],
    search: Search,
    /// Matches start before the first of these, and end at or before the second.
    limits: (usize, usize),
    /// The latest position with each hash.
    heads: Table,
    /// The distance to the previous position with the same hash, by position.
    links: Table,
    indexed: usize,
}

impl<'a> Chains<'a> {
    /// Matches lie within `chunk`, but may copy from before it.
    fn new(input: &'a [u8], chunk: &Range<usize>) -> Self {
        let before_end = |bytes| input.len().saturating_sub(bytes).min(chunk.end);
        Self {
            input,
            search: if input.len() > CHUNK_BYTES { LARGE_INPUT } else { SMALL_INPUT },
            limits: (before_end(NO_MATCH_ZONE - 1), before_end(LAST_LITERALS)),
            heads: table(),
            links: table(),
            indexed: chunk.start.saturating_sub(MAX_DISTANCE),
        }
    }

    #[inline(always)]
    fn index_through(&mut self, last: usize) {
        let ignored_bits = u64::BITS - 8 * self.search.hashed_bytes;
        while self.indexed <= last
            && let Some(&word) = self.input[self.indexed..].first_chunk()
        {
            let key = u64::from_le_bytes(word) << ignored_bits;
            let hash = key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - u16::BITS);
            let at = self.indexed as u16;
            let previous = std::mem::replace(&mut self.heads[hash as usize], at);
            self.links[at as usize] = at.wrapping_sub(previous);
            self.indexed += 1;
        }
    }

    /// The longest match at `start` that is longer than `to_beat`.
    #[inline(always)]
    fn longest(&mut self, start: usize, mut to_beat: usize) -> Option<Match> {
        if start >= self.limits.0 {
            return None;
        }
        self.index_through(start);
        let wanted = &self.input[start..self.limits.1];
        let (farthest, enough) = (start.min(MAX_DISTANCE), wanted.len().min(GOOD_MATCH));
        let (mut best, mut distance) = (None, 0);
        for _ in 0..self.search.depth {
            let step = usize::from(self.links[(start - distance) & MAX_DISTANCE]);
            distance += step;
            if step == 0 || distance > farthest || to_beat >= enough {
                break;
            }
            let earlier = &self.input[start - distance..];
            if earlier[to_beat] != wanted[to_beat] {
                continue;
            }
            let length = common_prefix(earlier, wanted);
            if length > to_beat {
                (best, to_beat) = (Some(Match { start, distance, length }), length);
            }
        }
        best
    }

    /// The match to take next, if all before `from` is encoded.
    fn next_match(&mut self, from: usize) -> Option<Match> {
        let mut found = (from..self.limits.0).find_map(|at| self.longest(at, MIN_MATCH - 1))?;
        while let Some(longer) = self.longest(found.start + 1, found.length) {
            found = longer;
        }
        while found.start > from.max(found.distance)
            && self.input[found.start - 1] == self.input[found.start - 1 - found.distance]
        {
            (found.start, found.length) = (found.start - 1, found.length + 1);
        }
        Some(found)
    }
}

#[inline(always)]
fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    let mut length = 0;
    for (left, right) in left.as_chunks().0.iter().zip(right.as_chunks().0) {
        match u64::from_le_bytes(*left) ^ u64::from_le_bytes(*right) {
            0 => length += 8,
            difference => return length + difference.trailing_zeros() as usize / 8,
        }
    }
    length + left[length..].iter().zip(&right[length..]).take_while(|(l, r)| l == r).count()
}

/// One chunk, from the start of its first match to the end of its last.
struct Encoded {
    /// Not yet written, since its literals begin in an earlier chunk.
    first: Match,
    sequences: Vec<u8>,
    end: usize,
}

pub(super) fn compress(input: &[u8]) -> Vec<u8> {
    block(input, chunks(input).map(|chunk| encode(input, &chunk)))
}

/// [`compress`] on several threads.
pub(super) fn compress_on(threads: &impl Parallel, input: &[u8]) -> Vec<u8> {
    let chunks: Vec<_> = chunks(input).collect();
    let encoded = threads.map(&chunks, |chunk| encode(input, chunk));
    block(input, encoded.into_iter())
}

fn chunks(input: &[u8]) -> impl Iterator<Item = Range<usize>> {
    (0..input.len()).step_by(CHUNK_BYTES).map(|start| start..input.len().min(start + CHUNK_BYTES))
}

/// `None` if the chunk has no match.
fn encode(input: &[u8], chunk: &Range<usize>) -> Option<Encoded> {
    let mut chains = Chains::new(input, chunk);
    let first = chains.next_match(chunk.start)?;
    let (mut sequences, mut end) = (Vec::with_capacity(chunk.len() / 3), first.end());
    while let Some(found) = chains.next_match(end) {
        write_sequence(&mut sequences, &input[end..found.start], Some(found));
        end = found.end();
    }
    Some(Encoded { first, sequences, end })
}

fn block(input: &[u8], chunks: impl Iterator<Item = Option<Encoded>>) -> Vec<u8> {
    let (mut output, mut written) = (Vec::with_capacity(input.len() / 3), 0);
    for Encoded { first, sequences, end } in chunks.flatten() {
        write_sequence(&mut output, &input[written..first.start], Some(first));
        output.extend_from_slice(&sequences);
        written = end;
    }
    write_sequence(&mut output, &input[written..], None);
    output
}

fn write_sequence(output: &mut Vec<u8>, literals: &[u8], then: Option<Match>) {
    let match_length = then.map_or(0, |found| found.length - MIN_MATCH);
    let nibble = |length: usize| length.min(LENGTH_CONTINUES) as u8;
    output.push(nibble(literals.len()) << 4 | nibble(match_length));
    write_rest_of_length(output, literals.len());
    output.extend_from_slice(literals);
    if let Some(found) = then {
        output.extend_from_slice(&(found.distance as u16).to_le_bytes());
        write_rest_of_length(output, match_length);
    }
}

fn write_rest_of_length(output: &mut Vec<u8>, length: usize) {
    if let Some(rest) = length.checked_sub(LENGTH_CONTINUES) {
        output.resize(output.len() + rest / 255, 255);
        output.push((rest % 255) as u8);
    }
}

/// Decodes at most `claimed` bytes. A block does not state its size, so the buffer grows only as
/// the data proves to need it.
pub(super) fn decompress(block: &[u8], claimed: usize) -> Result<Vec<u8>, String> {
    const USUAL_RATIO: usize = 16;
    let mut room = claimed.min(block.len().saturating_mul(USUAL_RATIO).max(1));
    loop {
        let mut output = super::buffer(room)?;
        output.resize(room, 0);
        match decompress_into(block, &mut output) {
            Ok(size) => {
                output.truncate(size);
                return Ok(output);
            }
            Err(DecompressError::OutputTooSmall { .. }) if room < claimed => {
                room = claimed.min(room.saturating_mul(2));
            }
            Err(DecompressError::OutputTooSmall { .. }) => {
                return Err(format!("it holds more than the {claimed} bytes declared"));
            }
            Err(error) => return Err(error.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Does the last piece of work first.
    struct Backwards;

    impl Parallel for Backwards {
        fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
            let mut results = Vec::from_iter(items.iter().rev().map(work));
            results.reverse();
            results
        }
    }

    /// Bytes that repeat nothing, from an alphabet of 256, or much, from a small one.
    fn noise(length: usize, alphabet: u32) -> Vec<u8> {
        let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
        let states = std::iter::successors(Some(1), next);
        states.take(length).map(|state| ((state >> 24) % alphabet) as u8).collect()
    }

    #[test]
    fn chunks_make_one_block_in_any_order_of_work() {
        let matchless = noise(2 * CHUNK_BYTES, 256);
        let mut inputs = vec![[&[0; 100], &matchless[..], &[0; 100]].concat()];
        for past_the_cut in [0, 1, LAST_LITERALS, NO_MATCH_ZONE, NO_MATCH_ZONE + 1, 5000] {
            inputs.extend([1, 3].map(|alphabet| noise(CHUNK_BYTES + past_the_cut, alphabet)));
        }
        inputs.extend((0..2 * NO_MATCH_ZONE).map(|length| vec![7; length]));
        for input in inputs {
            let block = compress(&input);
            assert!(decompress(&block, input.len()).unwrap() == input, "{} bytes", input.len());
            assert!(compress_on(&Backwards, &input) == block, "{} bytes", input.len());
            assert!(block.ends_with(&input[input.len().saturating_sub(LAST_LITERALS)..]));
        }
    }
}
