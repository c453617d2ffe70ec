//! Written by `cargo codegen` from `ptx-parser/isa`. Do not edit.

use super::catalogue::table_text;

/// The name and the text of each family's file.
pub(super) fn families() -> Vec<(&'static str, &'static str)> {
    vec![
        ("arithmetic.isa", table_text!("arithmetic.isa")),
        ("async.isa", table_text!("async.isa")),
        ("atomic.isa", table_text!("atomic.isa")),
        ("barrier.isa", table_text!("barrier.isa")),
        ("compare.isa", table_text!("compare.isa")),
        ("control.isa", table_text!("control.isa")),
        ("convert.isa", table_text!("convert.isa")),
        ("fabric.isa", table_text!("fabric.isa")),
        ("float.isa", table_text!("float.isa")),
        ("integer.isa", table_text!("integer.isa")),
        ("mbarrier.isa", table_text!("mbarrier.isa")),
        ("memory.isa", table_text!("memory.isa")),
        ("mma.isa", table_text!("mma.isa")),
        ("multimem.isa", table_text!("multimem.isa")),
        ("tcgen05.isa", table_text!("tcgen05.isa")),
        ("tensor_map.isa", table_text!("tensor_map.isa")),
        ("texture.isa", table_text!("texture.isa")),
        ("video.isa", table_text!("video.isa")),
        ("warp.isa", table_text!("warp.isa")),
        ("wgmma.isa", table_text!("wgmma.isa")),
        ("wmma.isa", table_text!("wmma.isa")),
    ]
}
