//! From a list of GPUs to the `a` and `f` targets that the build has code for.

use ptx_parser::Target;
use ptx_parser::target::Suffix;

use super::{Entries, Entry};

/// Gives each entry whose target `names_a_gpu` the most specific suffix that the build names for that GPU.
///
/// The code as a whole is written for the targets in `needed`, and some inputs for those in `restricted`.
pub(super) fn keep(
    entries: &mut Entries,
    names_a_gpu: impl Fn(Target) -> bool,
    needed: &[Target],
    restricted: &[Target],
) {
    let more_specific = |entry: &Entry| {
        let gpu = entry.target.with_suffix(Suffix::Arch);
        let fitting = needed.iter().chain(restricted).filter(|it| it.assembles_for(gpu));
        let source = *fitting.max_by_key(|it| (it.suffix(), it.number()))?;
        (names_a_gpu(entry.target) && source.suffix() > entry.target.suffix())
            .then(|| Entry { source, ..Entry::new(gpu.with_suffix(source.suffix())) })
    };
    for entry in std::mem::take(&mut entries.cubins) {
        let specific = more_specific(&entry);
        // A family target is there for the other GPUs of the family too.
        if specific.is_none() || entry.target.suffix() == Suffix::Family {
            entries.cubins.push(entry);
        }
        entries.cubins.extend(specific);
    }
    entries.cubins.sort_by_key(|entry| entry.target);
    entries.cubins.dedup_by_key(|entry| entry.target);

    for entry in std::mem::take(&mut entries.ptx) {
        let Some(specific) = more_specific(&entry) else {
            entries.ptx.push(entry);
            continue;
        };
        // Plain PTX serves later GPUs, if the code can do without the suffix.
        let can_be_plain = needed.is_empty() || needed.iter().any(|&it| entry.target.includes(it));
        if can_be_plain {
            entries.ptx.push(Entry { optional: true, ..entry });
        }
        if !can_be_plain || entries.cubins.iter().all(|it| it.target != specific.target) {
            entries.ptx.push(Entry::new(specific.source));
        }
    }
}
