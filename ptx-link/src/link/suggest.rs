//! Near misses among names.

/// Longer names are not compared, since the comparison is quadratic.
const LONGEST_NAME: usize = 200;

/// The candidate whose name is the fewest edits from `wanted`, if it is near enough to be a slip.
pub(super) fn nearest<'n, T>(
    wanted: &str,
    candidates: impl Iterator<Item = (T, &'n str)>,
) -> Option<T> {
    let tolerance = if wanted.len() < 3 { 0 } else { (wanted.len() / 4).clamp(1, 3) };
    let comparable =
        |name: &str| name.len() <= LONGEST_NAME && name.len().abs_diff(wanted.len()) <= tolerance;
    let distance = |name: &str| strsim::osa_distance(&name.to_lowercase(), &wanted.to_lowercase());
    let scored = candidates
        .filter(|(_, name)| comparable(name))
        .map(|(candidate, name)| (distance(name), candidate));
    scored
        .filter(|&(edits, _)| edits <= tolerance)
        .min_by_key(|&(edits, _)| edits)
        .map(|(_, candidate)| candidate)
}
