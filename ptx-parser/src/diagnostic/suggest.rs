//! "Did you mean".

/// Comparing two names is quadratic, and nobody types one as long as this.
const LONGEST_NAME: usize = 200;
const MOST_EDITS: usize = 3;

/// The first of the candidates that are the fewest edits from `wanted`, if that is few enough for a slip.
///
/// An edit adds, drops or changes a character, or swaps two. Letter case does not count.
///
/// ```
/// use ptx_parser::diagnostic::nearest_name;
///
/// assert_eq!(nearest_name("Shraed", ["global", "shared"]), Some("shared"));
/// assert_eq!(nearest_name("local", ["global", "shared"]), None);
/// ```
pub fn nearest_name<S: AsRef<str>>(
    wanted: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<S> {
    let wanted = (wanted.len() <= LONGEST_NAME).then(|| wanted.to_ascii_lowercase())?;
    let own = characters(&wanted);
    let (mut best, mut to_beat) = (None, (wanted.len() / 3).min(MOST_EDITS) + 1);
    for candidate in candidates {
        let name = candidate.as_ref();
        if name.len().abs_diff(wanted.len()) >= to_beat {
            continue;
        }
        // Each character that only one of the two has takes an edit, which rules out most names cheaply.
        let other = characters(name);
        if (own & !other).count_ones().max((other & !own).count_ones()) as usize >= to_beat {
            continue;
        }
        let edits = strsim::osa_distance(&name.to_ascii_lowercase(), &wanted);
        if edits < to_beat {
            (best, to_beat) = (Some(candidate), edits);
        }
    }
    best
}

/// A bit for each ASCII character that occurs.
fn characters(name: &str) -> u128 {
    name.bytes().filter(u8::is_ascii).fold(0, |set, byte| set | 1 << byte.to_ascii_lowercase())
}
