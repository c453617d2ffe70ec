//! The unified diff of two texts that differ only in white space.

use std::fmt::Write as _;

use ptx_parser::diagnostic::printable;
use similar::udiff::UnifiedHunkHeader;
use similar::{DiffOp, group_diff_ops};

const CONTEXT_LINES: usize = 3;

pub(crate) fn unified(name: &str, old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    // The tab ends a name that has spaces.
    let name = format!("{}{}", printable(name), if name.contains(' ') { "\t" } else { "" });
    let mut patch = format!("--- {name}\n+++ {name}\n");
    for hunk in group_diff_ops(align(&old, &new), CONTEXT_LINES) {
        let _ = writeln!(patch, "{}", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            let end = if change.value().ends_with('\n') {
                ""
            } else {
                "\n\\ No newline at end of file\n"
            };
            let _ = write!(patch, "{}{}{end}", change.tag(), change.value());
        }
    }
    patch
}

/// Two lines correspond if as much other text comes before them. That takes linear time, where a general diff of a file
/// in which every line changes takes quadratic.
fn align(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let weight = |line: &str| line.chars().filter(|it| !it.is_whitespace()).count();
    let (mut ops, mut at, mut passed) = (Vec::new(), [0, 0], [0, 0]);
    while at != [old.len(), new.len()] {
        let [old_index, new_index] = at;
        let lines = [old.get(old_index), new.get(new_index)];
        let ends =
            [0, 1].map(|side| lines[side].map_or(usize::MAX, |line| passed[side] + weight(line)));
        let is_equal = passed[0] == passed[1] && lines[0] == lines[1];
        let steps = [ends[0] <= ends[1], ends[1] <= ends[0]].map(usize::from);
        match ops.last_mut() {
            Some(DiffOp::Equal { len, .. }) if is_equal => *len += 1,
            _ if is_equal => ops.push(DiffOp::Equal { old_index, new_index, len: 1 }),
            Some(DiffOp::Replace { old_len, new_len, .. }) => {
                (*old_len, *new_len) = (*old_len + steps[0], *new_len + steps[1])
            }
            _ => ops.push(DiffOp::Replace {
                old_index,
                old_len: steps[0],
                new_index,
                new_len: steps[1],
            }),
        }
        for side in [0, 1].into_iter().filter(|&side| steps[side] > 0) {
            (at[side], passed[side]) = (at[side] + 1, ends[side]);
        }
    }
    ops
}
