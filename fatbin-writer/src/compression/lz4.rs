//! Raw LZ4 blocks.
//!
//! The encoder is ours because `lz4_flex` only has the greedy one, whose output is a quarter
//! larger than fatbinary's on PTX. This one follows hash chains and defers a match by one byte
//! when that finds a longer one.

use lz4_flex::block::{DecompressError, decompress_into};

const MIN_MATCH: usize = 4;
const MAX_DISTANCE: usize = u16::MAX as usize;
/// The format ends every block with this many literals,
const LAST_LITERALS: usize = 5;
/// and starts no match this close to the end.
const NO_MATCH_ZONE: usize = 12;
/// A length nibble with this value is continued in the bytes that follow.
const LENGTH_CONTINUES: usize = 15;

const HASH_BITS: u32 = 16;
/// Candidates tried at each position, which bounds the work for each input byte.
const SEARCH_DEPTH: usize = 8;
/// A match this long is taken at once.
const GOOD_MATCH: usize = 48;

#[derive(Clone, Copy)]
struct Match {
    distance: usize,
    length: usize,
}

/// Links every position to the previous one that starts with the same hash.
struct Chains<'a> {
    input: &'a [u8],
    /// The latest position with each hash, plus one.
    heads: Vec<usize>,
    /// The distance to the previous position with the same hash, by position in the window.
    links: Vec<u16>,
    indexed: usize,
}

impl<'a> Chains<'a> {
    fn new(input: &'a [u8]) -> Self {
        Self { input, heads: vec![0; 1 << HASH_BITS], links: vec![0; MAX_DISTANCE + 1], indexed: 0 }
    }

    fn index_through(&mut self, last: usize) {
        while self.indexed <= last {
            let at = self.indexed;
            let bytes = &self.input[at..at + MIN_MATCH];
            let word = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
            let hash = (word.wrapping_mul(0x9E37_79B1) >> (32 - HASH_BITS)) as usize;
            let distance = match std::mem::replace(&mut self.heads[hash], at + 1) {
                0 => 0,
                previous => u16::try_from(at + 1 - previous).unwrap_or(0),
            };
            self.links[at & MAX_DISTANCE] = distance;
            self.indexed += 1;
        }
    }

    /// The longest match at `at` that is longer than `to_beat`.
    fn longest(&mut self, at: usize, mut to_beat: usize) -> Option<Match> {
        if at + NO_MATCH_ZONE > self.input.len() {
            return None;
        }
        self.index_through(at);
        let wanted = &self.input[at..self.input.len() - LAST_LITERALS];
        let (mut best, mut distance) = (None, 0);
        for _ in 0..SEARCH_DEPTH {
            let step = usize::from(self.links[(at - distance) & MAX_DISTANCE]);
            distance += step;
            if step == 0 || distance > MAX_DISTANCE || to_beat >= wanted.len().min(GOOD_MATCH) {
                break;
            }
            let earlier = &self.input[at - distance..];
            if earlier[to_beat] != wanted[to_beat] {
                continue;
            }
            let length = common_prefix(earlier, wanted);
            if length > to_beat {
                (best, to_beat) = (Some(Match { distance, length }), length);
            }
        }
        best
    }
}

fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    let words = left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0);
    let whole = 8 * words.take_while(|(left, right)| left == right).count();
    whole + left[whole..].iter().zip(&right[whole..]).take_while(|(l, r)| l == r).count()
}

pub(super) fn compress(input: &[u8]) -> Vec<u8> {
    let mut output = Vec::with_capacity(input.len() / 3);
    let mut chains = Chains::new(input);
    let (mut written, mut at) = (0, 0);
    while at < input.len() {
        let Some(mut found) = chains.longest(at, MIN_MATCH - 1) else {
            at += 1;
            continue;
        };
        while let Some(longer) = chains.longest(at + 1, found.length) {
            (found, at) = (longer, at + 1);
        }
        write_sequence(&mut output, &input[written..at], Some(found));
        at += found.length;
        written = at;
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
