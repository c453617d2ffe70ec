//! The shared memory that a launch sizes, for which every unsized `.extern .shared` array is a name.

use ptx_parser::ast::{Item, Linkage, Space, Variable};

use super::mark::Marks;
use super::program::Program;

/// Whether a variable stands for the shared memory that the launch sizes.
pub(super) fn is_dynamic_shared(variable: &Variable) -> bool {
    variable.space == Space::Shared
        && variable.linkage == Some(Linkage::Extern)
        && variable.size().is_none()
}

/// nvlink starts all these arrays at one address. ptxas aligns each by itself, so it does that only if their
/// alignments are equal. It pads every kernel for the largest in any case, so this costs no memory.
pub(super) fn align_alike(program: &mut Program<'_>, marks: &Marks) {
    let mut arrays = Vec::new();
    for unit in &mut program.units {
        for item in &mut unit.items {
            let symbol = unit.globals.of_item(item).map(|global| unit.symbols[global.index()]);
            if let Item::Variable(array) = item
                && is_dynamic_shared(array)
                && symbol.is_some_and(|id| marks.keeps(id))
            {
                arrays.push(array);
            }
        }
    }
    let widest = arrays.iter().map(|array| array.alignment()).max().unwrap_or(0);
    for array in arrays.into_iter().filter(|array| array.alignment() < widest) {
        array.align = u32::try_from(widest).ok();
    }
}
