//! Prints a matrix product on the tensor cores, with `mma` from the ISA table.

use ptx_parser::builder::{Axis, Element, F16, FunctionBuilder, ModuleBuilder, Ptr, Reg};
use ptx_parser::isa::typed::Mma;
use ptx_parser::isa::typed::modifier::{Alayout, Blayout, Shape, Type};
use ptx_parser::{Diagnostics, Module, Target};

/// `matmul(a, b, c, n, depth)` computes `c = a * transpose(b)`, with all three stored by rows.
///
/// `a` and `b` hold halves in rows of `depth`, a multiple of 16, and `c` holds floats in rows of `n`, a multiple
/// of 8. Each block is one warp and computes 16 rows by 8 columns.
pub(crate) fn tensor_matmul() -> Result<Module, Diagnostics> {
    let mut module = ModuleBuilder::new(Target::sm(80));
    let mut k = module.kernel("matmul");
    let (a, b) = (k.pointer_param::<F16>("a"), k.pointer_param::<F16>("b"));
    let c = k.pointer_param::<f32>("c");
    let (n, depth) = (k.param::<u32>("n"), k.param::<u32>("depth"));

    let (tile, tiles_across) = (k.block_index(Axis::X), k.shr(n, 3));
    let (tile_row, tile_column) = (k.div(tile, tiles_across), k.rem(tile, tiles_across));
    // Four lanes share a row of each fragment, and each holds two neighbours in it.
    let lane = k.thread_index(Axis::X);
    let (group, member) = (k.shr(lane, 2), k.and(lane, 3));
    let (upper_row, pair) = (k.mul_add(tile_row, 16, group), k.mul(member, 2));
    let rows = [upper_row, k.add(upper_row, 8)];
    let b_row = k.mul_add(tile_column, 8, group);

    let sums = [0.0_f32; 4].map(|zero| k.variable(zero));
    k.for_range(0, depth, 16, |k, step| {
        let along = k.add(step, pair);
        let [upper, lower] = rows.map(|row| element(k, a, row, depth, along));
        let b = element(k, b, b_row, depth, along);
        let a =
            [upper, lower, upper.offset(8), lower.offset(8)].map(|pair| k.load(pair.cast::<u32>()));
        let b = [b, b.offset(8)].map(|pair| k.load(pair.cast::<u32>()));
        let (a, b, sums) = (k.vector(a), k.vector(b), k.vector(sums));
        let (half, float) = (Type::F16, Type::F32);
        k.emit(Mma::new(
            Shape::M16n8k16,
            Alayout::Row,
            Blayout::Col,
            float,
            half,
            half,
            float,
            sums,
            a,
            b,
            sums,
        ));
    });

    let column = k.mul_add(tile_column, 8, pair);
    for (row, sums) in rows.into_iter().zip(sums.chunks(2)) {
        let place = element(&mut k, c, row, n, column);
        k.store(place, sums[0]);
        k.store(place.offset(1), sums[1]);
    }
    module.finish()
}

fn element<T: Element>(
    k: &mut FunctionBuilder<'_>,
    matrix: Ptr<T>,
    row: Reg<u32>,
    width: Reg<u32>,
    column: Reg<u32>,
) -> Ptr<T> {
    let index = k.mul_add(row, width, column);
    k.index(matrix, index)
}

fn main() -> Result<(), Diagnostics> {
    print!("{}", tensor_matmul()?);
    Ok(())
}
