//! Matrix products of four warps, on tiles in shared memory.

use super::function::FunctionBuilder;
use super::memory::args;
use super::mma::{DEPTH_BYTES, FragmentA, MatrixInput, product_types};
use super::scalar::{Element, Pair};
use super::tile::{GROUP_ROWS, Swizzle, Tile};
use super::value::{Arg, Reg, Value};

/// The rows of every product.
const ROWS: u32 = 64;
/// A descriptor holds addresses and distances in units of 16 bytes, in 14 bits.
const UNIT_BYTES: u32 = 16;
const FIELD: u64 = (1 << 14) - 1;

/// # Matrix products of a warpgroup
///
/// A warpgroup is four warps, of which the first has an index that 4 divides. All its threads must make these calls
/// together, with the same tiles. The order is [`wgmma_fence`](Self::wgmma_fence), any number of products,
/// [`wgmma_commit`](Self::wgmma_commit) and [`wgmma_wait`](Self::wgmma_wait); until then, nothing else may touch the
/// sums. They need the target sm_90a.
impl FunctionBuilder<'_> {
    /// The thread's share of a matrix of zeros with 64 rows and so many columns.
    ///
    /// Each four of them are as the sums of an [`mma`](Self::mma), for the next 8 columns of the warp's 16 rows.
    #[track_caller]
    pub fn wgmma_sums<T: Element + Default>(&mut self, columns: u32) -> Vec<Reg<T>> {
        if !is_width(columns) {
            self.builder
                .misuse(format!("`wgmma` has 8, 16, 24 or up to 256 columns, not {columns}"));
            return Vec::new();
        }
        let sums = self.registers(columns as usize / 2);
        for &sum in &sums {
            self.assign(sum, T::default());
        }
        sums
    }

    /// The row and the column of the thread's first sum. Sum `i` lies `8 * (i / 2 % 2)` rows and `8 * (i / 4) + i % 2`
    /// columns further on.
    #[track_caller]
    pub fn wgmma_position(&mut self) -> [Reg<u32>; 2] {
        let ((group, member), first_row) = (self.place_in_fragment(), self.first_row_of_warp());
        [self.add(first_row, group), self.mul(member, 2)]
    }

    /// Starts `sums += a * transpose(b)`, or `sums = a * transpose(b)` where `accumulate` is false.
    ///
    /// `a` has 64 rows, and `b` one for each column of the sums. Both have the same number of columns, which make a
    /// multiple of 32 bytes. Tiles of 16-bit elements may be [`transposed`](Tile::transposed).
    #[track_caller]
    pub fn wgmma<A: MatrixInput, B: MatrixInput<Word = A::Word, Sum = A::Sum>>(
        &mut self,
        sums: &[Reg<A::Sum>],
        a: Tile<A>,
        b: Tile<B>,
        accumulate: impl Into<Value<bool>>,
    ) {
        if self.check_shapes(sums.len(), a.shape(), b) {
            let steps = self.descriptors(a);
            self.products::<A, B>(sums, &steps, Some(a.is_transposed), b, accumulate.into());
        }
    }

    /// Like [`wgmma`](Self::wgmma), where each warp holds its 16 rows of `a`, as a fragment for each 32 bytes of depth.
    #[track_caller]
    pub fn wgmma_from_registers<A: MatrixInput, B: MatrixInput<Word = A::Word, Sum = A::Sum>>(
        &mut self,
        sums: &[Reg<A::Sum>],
        a: &[FragmentA<A>],
        b: Tile<B>,
        accumulate: impl Into<Value<bool>>,
    ) {
        if self.check_shapes(sums.len(), [ROWS, a.len() as u32 * DEPTH_BYTES / A::BYTES], b) {
            let mut steps = Vec::new();
            for fragment in a {
                steps.push(self.vector(fragment.0));
            }
            self.products::<A, B>(sums, &steps, None, b, accumulate.into());
        }
    }

    /// Comes before the first product, and after other code has touched the registers of one.
    #[track_caller]
    pub fn wgmma_fence(&mut self) {
        self.spelled("wgmma.fence.sync.aligned", &[]);
    }

    /// Closes a group of products.
    #[track_caller]
    pub fn wgmma_commit(&mut self) {
        self.spelled("wgmma.commit_group.sync.aligned", &[]);
    }

    /// Waits until at most `pending` of the latest groups are unfinished.
    #[track_caller]
    pub fn wgmma_wait(&mut self, pending: u32) {
        self.spelled("wgmma.wait_group.sync.aligned", &[pending.into()]);
    }

    /// Rounds the sums to 16-bit floats, and writes them to a tile of their shape that is not transposed.
    #[track_caller]
    pub fn store_sums<T: MatrixInput<Word: Pair>>(&mut self, tile: Tile<T>, sums: &[Reg<f32>]) {
        let shape = [ROWS, 2 * sums.len() as u32];
        if tile.shape() != shape || tile.is_transposed {
            let columns = shape[1];
            return self.builder.misuse(format!(
                "these sums need a tile of {ROWS} by {columns} that is not transposed"
            ));
        }
        let (lane, first_row) = (self.lane_index(), self.first_row_of_warp());
        let (below, side) = (self.rem(lane, 16), self.div(lane, 16));
        let row = self.add(first_row, below);
        for (first_column, sums) in (0..).step_by(16).zip(sums.chunks(8)) {
            let mut words = Vec::new();
            for pair in sums.chunks(2) {
                words.push(self.pack_f32::<T::Word>(pair[0], pair[1]));
            }
            if let Ok(four) = <[_; 4]>::try_from(&words[..]) {
                let column = self.mul_add(side, 8, first_column);
                let place = self.tile_element(tile, row, column);
                self.stmatrix(place, four);
            } else {
                let place = self.tile_element(tile, row, first_column);
                self.stmatrix(place, [words[0], words[1]]);
            }
        }
    }

    /// Raises the registers of each thread of the warpgroup to `count`, once others have given theirs up. The kernel
    /// needs the directive `.maxnreg`, or `.maxntid` and `.minnctapersm`.
    #[track_caller]
    pub fn grow_registers(&mut self, count: u32) {
        self.spelled("setmaxnreg.inc.sync.aligned.u32", &[count.into()]);
    }

    /// Lowers the registers of each thread of the warpgroup to `count`.
    #[track_caller]
    pub fn shrink_registers(&mut self, count: u32) {
        self.spelled("setmaxnreg.dec.sync.aligned.u32", &[count.into()]);
    }
}

impl FunctionBuilder<'_> {
    #[track_caller]
    fn first_row_of_warp(&mut self) -> Reg<u32> {
        let warp = self.warp_index();
        let in_group = self.rem(warp, 4);
        self.mul(in_group, 16)
    }

    #[track_caller]
    fn check_shapes<B: Element>(&mut self, sums: usize, a: [u32; 2], b: Tile<B>) -> bool {
        let ([rows, depth], [columns, b_depth], step) = (a, b.shape(), DEPTH_BYTES / B::BYTES);
        let fault = if rows != ROWS || !is_width(columns) {
            format!("`a` has {ROWS} rows and `b` up to 256, not {rows} and {columns}")
        } else if depth != b_depth || !depth.is_multiple_of(step) {
            format!(
                "`a` and `b` have the same multiple of {step} columns, not {depth} and {b_depth}"
            )
        } else if 2 * sums != columns as usize {
            format!(
                "the sums have a column for each of the {columns} rows of `b`, not {}",
                2 * sums
            )
        } else {
            return true;
        };
        self.builder.misuse(format!("in `wgmma`, {fault}"));
        false
    }

    /// One instruction for each step of the depth.
    #[track_caller]
    fn products<A: MatrixInput, B: MatrixInput>(
        &mut self,
        sums: &[Reg<A::Sum>],
        a_steps: &[Arg],
        a_is_transposed: Option<bool>,
        b: Tile<B>,
        mut accumulate: Value<bool>,
    ) {
        let (columns, depth) = (2 * sums.len(), DEPTH_BYTES / A::BYTES);
        let types = product_types::<A, B>().concat();
        let mnemonic = format!("wgmma.mma_async.sync.aligned.m64n{columns}k{depth}{types}");
        let scales = if A::FORMAT.is_float() { &[1_i32, 1][..] } else { &[] };
        let transposes = a_is_transposed.into_iter().chain([b.is_transposed]);
        let transposes: Vec<_> = transposes.filter(|_| A::BYTES == 2).map(u32::from).collect();
        for (&a, b) in a_steps.iter().zip(self.descriptors(b)) {
            let operands = vec![self.vector(args(sums)), a, b, accumulate.0];
            self.spelled(&mnemonic, &[operands, args(scales), args(&transposes)].concat());
            accumulate = true.into();
        }
    }

    /// The descriptor of each step of a tile's depth.
    #[track_caller]
    fn descriptors<T: Element>(&mut self, tile: Tile<T>) -> Vec<Arg> {
        if tile.is_transposed {
            self.check_transposable::<T>();
        }
        let (width, panel) = (tile.swizzle.bytes(), tile.panel_bytes);
        let (mut leading, mut stride) = (panel, GROUP_ROWS * width);
        if tile.is_transposed && tile.swizzle == Swizzle::None {
            (leading, stride) = (stride, leading);
        }
        let field = |bytes: u32| u64::from(bytes / UNIT_BYTES) & FIELD;
        let mode = [0, 3, 2, 1][tile.swizzle as usize];
        let address = self.whole_register(tile.start.0);
        let units = self.div(address, u64::from(UNIT_BYTES));
        let start = self.and(units, FIELD);
        let first = self.or(start, field(leading) << 16 | field(stride) << 32 | mode << 62);
        let mut steps = Vec::new();
        for depth in (0..tile.shape()[1] * T::BYTES).step_by(DEPTH_BYTES as usize) {
            let offset = match tile.is_transposed {
                true => depth / T::BYTES * width,
                false => depth / width * panel + depth % width,
            };
            steps.push(self.add(first, field(offset)).arg());
        }
        steps
    }
}

fn is_width(columns: u32) -> bool {
    (8..=256).contains(&columns) && columns.is_multiple_of(8)
}
