//! Matrix products of one warp, on fragments in registers.

use super::function::FunctionBuilder;
use super::pointer::{Ptr, Window};
use super::scalar::{BF16, BF16x2, E4M3, E5M2, Element, F16, F16x2, Number, TF32};
use super::value::{Reg, Value};

/// The depth K of one product, in bytes. It is the same for `mma` and `wgmma`.
pub(super) const DEPTH_BYTES: u32 = 32;
/// A row of the small matrices that `ldmatrix` and `stmatrix` move.
const ROW_BYTES: u32 = 16;

/// A type that the tensor cores multiply. One product is 32 bytes deep: K is 16 for [`F16`], and 32 for `i8`.
pub trait MatrixInput: Element {
    /// What a 32-bit register of a fragment holds.
    type Word: Element;
    /// What products are summed in.
    type Sum: Number + Default;
}

macro_rules! inputs {
    ($($input:ty: $word:ty, $sum:ty;)+) => {$(
        impl MatrixInput for $input {
            type Word = $word;
            type Sum = $sum;
        }
    )+};
}

inputs! {
    F16: F16x2, f32;
    BF16: BF16x2, f32;
    TF32: TF32, f32;
    E4M3: u32, f32;
    E5M2: u32, f32;
    i8: u32, i32;
    u8: u32, i32;
}

/// A lane's share of a matrix of 16 rows by K.
///
/// With `g = lane / 4` and `t = lane % 4`, these are word `t` of the rows `g` and `g + 8`, then word `t + 4` of both.
#[derive(Clone, Copy, Debug)]
pub struct FragmentA<T: MatrixInput>(pub [Reg<T::Word>; 4]);

/// A lane's share of a matrix of 8 rows by K: the words `lane % 4` and `lane % 4 + 4` of row `lane / 4`.
#[derive(Clone, Copy, Debug)]
pub struct FragmentB<T: MatrixInput>(pub [Reg<T::Word>; 2]);

/// # Matrix products of a warp
///
/// All 32 lanes must make these calls together. Strides count elements.
///
/// ```
/// use ptx_parser::builder::{F16, ModuleBuilder};
///
/// let mut module = ModuleBuilder::new(ptx_parser::Target::sm(80));
/// let mut k = module.kernel("product");
/// let (a, b) = (k.pointer_param::<F16>("a"), k.pointer_param::<F16>("b"));
/// let c = k.pointer_param::<f32>("c");
/// let sums = [0.0; 4].map(|zero| k.variable(zero));
/// let (a, b) = (k.load_fragment_a(a, 16), k.load_fragment_b(b, 16));
/// k.mma(sums, a, b);
/// k.store_fragment(c, 8, sums);
/// module.finish()?;
/// # Ok::<(), ptx_parser::Diagnostics>(())
/// ```
impl FunctionBuilder<'_> {
    /// `sums += a * transpose(b)`, which has 16 rows and 8 columns.
    ///
    /// A lane holds the columns `2 * (lane % 4)` and the next, first of row `lane / 4` and then of the row 8 below.
    #[track_caller]
    pub fn mma<A: MatrixInput, B: MatrixInput<Word = A::Word, Sum = A::Sum>>(
        &mut self,
        sums: [Reg<A::Sum>; 4],
        a: FragmentA<A>,
        b: FragmentB<B>,
    ) {
        let (depth, [sum, a_type, b_type]) = (DEPTH_BYTES / A::BYTES, product_types::<A, B>());
        let operands = [self.vector(sums), self.vector(a.0), self.vector(b.0), self.vector(sums)];
        let mnemonic = format!("mma.sync.aligned.m16n8k{depth}.row.col{sum}{a_type}{b_type}{sum}");
        self.spelled(&mnemonic, &operands);
    }

    /// Reads the 16 rows by K at `corner`. In shared memory the rows must start at multiples of 16 bytes.
    #[track_caller]
    pub fn load_fragment_a<T: MatrixInput>(
        &mut self,
        corner: Ptr<T>,
        stride: impl Into<Value<u32>>,
    ) -> FragmentA<T> {
        FragmentA(self.load_fragment(corner, stride.into()))
    }

    /// Reads the 8 rows by K at `corner`. In shared memory the rows must start at multiples of 16 bytes.
    #[track_caller]
    pub fn load_fragment_b<T: MatrixInput>(
        &mut self,
        corner: Ptr<T>,
        stride: impl Into<Value<u32>>,
    ) -> FragmentB<T> {
        FragmentB(self.load_fragment(corner, stride.into()))
    }

    /// Writes the sums of an [`mma`](Self::mma) to the 16 rows by 8 at `corner`, which start at multiples of 8 bytes.
    #[track_caller]
    pub fn store_fragment<T: Element>(
        &mut self,
        corner: Ptr<T>,
        stride: impl Into<Value<u32>>,
        sums: [Reg<T>; 4],
    ) {
        let (stride, (group, member)) = (stride.into(), self.place_in_fragment());
        self.check_rows(corner, stride, 2 * T::BYTES);
        for (below, pair) in [(0, [sums[0], sums[1]]), (8, [sums[2], sums[3]])] {
            let row = self.add(group, below);
            let row = self.row_of(corner, row, stride);
            let place = self.index_by(row, member, 2);
            self.store_vector(place, pair);
        }
    }

    /// Reads 1, 2 or 4 matrices of 8 rows by 16 bytes from shared memory. Lane `8 * i + r` points to row `r` of matrix
    /// `i`, and each lane gets word `lane % 4` of row `lane / 4` of each.
    #[track_caller]
    pub fn ldmatrix<T: MatrixInput, const N: usize>(&mut self, row: Ptr<T>) -> [Reg<T::Word>; N] {
        self.load_matrices(row, "")
    }

    /// Like [`ldmatrix`](Self::ldmatrix), with each matrix of 16-bit elements transposed.
    #[track_caller]
    pub fn ldmatrix_transposed<T: MatrixInput, const N: usize>(
        &mut self,
        row: Ptr<T>,
    ) -> [Reg<T::Word>; N] {
        self.check_transposable::<T>();
        self.load_matrices(row, ".trans")
    }

    /// Writes what [`ldmatrix`](Self::ldmatrix) reads.
    #[track_caller]
    pub fn stmatrix<T: MatrixInput, const N: usize>(
        &mut self,
        row: Ptr<T>,
        words: [Reg<T::Word>; N],
    ) {
        self.store_matrices(row, words, "");
    }

    /// Writes what [`ldmatrix_transposed`](Self::ldmatrix_transposed) reads.
    #[track_caller]
    pub fn stmatrix_transposed<T: MatrixInput, const N: usize>(
        &mut self,
        row: Ptr<T>,
        words: [Reg<T::Word>; N],
    ) {
        self.check_transposable::<T>();
        self.store_matrices(row, words, ".trans");
    }
}

impl FunctionBuilder<'_> {
    /// The row of a fragment that the lane has a share of, and which of four shares.
    #[track_caller]
    pub(super) fn place_in_fragment(&mut self) -> (Reg<u32>, Reg<u32>) {
        let lane = self.lane_index();
        (self.div(lane, 4), self.rem(lane, 4))
    }

    #[track_caller]
    pub(super) fn check_transposable<T: Element>(&mut self) {
        if T::BYTES != 2 {
            let ty = T::FORMAT.keyword();
            self.builder.misuse(format!("only 16-bit elements can be transposed, not `{ty}`"));
        }
    }

    /// `N / 2` groups of 8 rows: first their left halves, then their right.
    #[track_caller]
    fn load_fragment<T: MatrixInput, const N: usize>(
        &mut self,
        corner: Ptr<T>,
        stride: Value<u32>,
    ) -> [Reg<T::Word>; N] {
        let (groups, half) = (N / 2, ROW_BYTES / T::BYTES);
        if corner.0.facts.window == Window::Shared {
            self.check_rows(corner, stride, ROW_BYTES);
            let (lane, rows) = (self.lane_index(), 8 * groups as u32);
            let (row, side) = (self.rem(lane, rows), self.div(lane, rows));
            let (row, side) = (self.row_of(corner, row, stride), self.rem(side, 2));
            let place = self.index_by(row, side, half);
            return self.ldmatrix(place);
        }
        self.check_rows(corner, stride, 4);
        let ((group, member), mut words) = (self.place_in_fragment(), [self.register(); N]);
        for at in 0..groups {
            let row = self.add(group, 8 * at as u32);
            let row = self.row_of(corner, row, stride).cast::<T::Word>();
            let left = self.index(row, member);
            (words[at], words[groups + at]) = (self.load(left), self.load(left.offset(4)));
        }
        words
    }

    #[track_caller]
    fn row_of<T: Element>(&mut self, corner: Ptr<T>, row: Reg<u32>, stride: Value<u32>) -> Ptr<T> {
        let index = self.mul_wide(row, stride);
        self.index(corner, index)
    }

    #[track_caller]
    fn check_rows<T: Element>(&mut self, corner: Ptr<T>, stride: Value<u32>, alignment: u32) {
        self.need_alignment(corner.0, alignment);
        let bytes = stride.integer().unwrap_or(0) * i64::from(T::BYTES);
        if bytes % i64::from(alignment) != 0 {
            self.builder.misuse(format!(
                "these rows have to be a multiple of {alignment} bytes apart, not {bytes}"
            ));
        }
    }

    #[track_caller]
    fn load_matrices<T: MatrixInput, const N: usize>(
        &mut self,
        row: Ptr<T>,
        transpose: &str,
    ) -> [Reg<T::Word>; N] {
        let words = std::array::from_fn(|_| self.register());
        let operands = [self.vector(words), self.bracketed_in(row.0, Window::Shared, ROW_BYTES)];
        self.spelled(&format!("ldmatrix.sync.aligned.m8n8.x{N}{transpose}.shared.b16"), &operands);
        words
    }

    #[track_caller]
    pub(super) fn store_matrices<T: Element, W: Element, const N: usize>(
        &mut self,
        row: Ptr<T>,
        words: [Reg<W>; N],
        transpose: &str,
    ) {
        self.check_writable(row.0);
        let operands = [self.bracketed_in(row.0, Window::Shared, ROW_BYTES), self.vector(words)];
        self.spelled(&format!("stmatrix.sync.aligned.m8n8.x{N}{transpose}.shared.b16"), &operands);
    }
}

/// The modifiers for the sums, A and B.
pub(super) fn product_types<A: MatrixInput, B: MatrixInput>() -> [&'static str; 3] {
    [<A::Sum as super::Scalar>::TYPE.keyword(), A::FORMAT.keyword(), B::FORMAT.keyword()]
}
