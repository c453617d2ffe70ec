//! Matrices in shared memory, in the layouts that tensor copies write and `wgmma` reads.

use super::function::FunctionBuilder;
use super::pointer::{Ptr, Window};
use super::scalar::Element;
use super::value::{Reg, Value};

/// All that a matrix descriptor can address.
const LARGEST_TILE: u64 = 1 << 18;
/// A swizzle repeats after so many rows.
pub(super) const GROUP_ROWS: u32 = 8;

/// How the 16-byte pieces of each row are permuted, so that a column lies in different banks. A tensor map that
/// fills the tile has to name the same swizzle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Swizzle {
    /// Rows of 16 bytes.
    None,
    /// Rows of 32 bytes.
    Bytes32,
    /// Rows of 64 bytes.
    Bytes64,
    /// Rows of 128 bytes.
    Bytes128,
}

impl Swizzle {
    /// The width of a panel.
    pub const fn bytes(self) -> u32 {
        16 << self as u32
    }
}

/// A matrix in shared memory, from [`FunctionBuilder::tile`].
///
/// It is cut into panels that are as wide as the swizzle. They lie one after another, each stored by rows, and each
/// is one box of a tensor copy.
#[derive(Clone, Copy, Debug)]
pub struct Tile<T> {
    pub(super) start: Ptr<T>,
    /// As stored, whether or not it is transposed.
    pub(super) rows: u32,
    pub(super) columns: u32,
    pub(super) swizzle: Swizzle,
    pub(super) is_transposed: bool,
    /// From one panel to the next, and from one tile to the next. A part of a tile keeps those of the whole.
    pub(super) panel_bytes: u32,
    whole_bytes: u32,
}

impl<T: Element> Tile<T> {
    /// The rows and the columns.
    pub fn shape(self) -> [u32; 2] {
        if self.is_transposed { [self.columns, self.rows] } else { [self.rows, self.columns] }
    }

    /// The size of its elements together, which is what a copy of it tells a barrier.
    pub fn bytes(self) -> u32 {
        self.rows * self.columns * T::BYTES
    }

    /// The same memory with rows and columns exchanged.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    /// The start of each panel, with its first column.
    pub(super) fn panels(self) -> impl Iterator<Item = (Ptr<T>, u32)> {
        (0..self.columns / self.panel_columns()).map(move |panel| {
            (self.start.field((panel * self.panel_bytes) as usize), panel * self.panel_columns())
        })
    }

    fn panel_columns(self) -> u32 {
        self.swizzle.bytes() / T::BYTES
    }
}

/// # Tiles
impl FunctionBuilder<'_> {
    /// The tile at `start` in shared memory, whose array is aligned for the swizzle. The rows are a multiple of 8,
    /// and the columns fill whole panels.
    #[track_caller]
    pub fn tile<T: Element>(
        &mut self,
        start: Ptr<T>,
        [mut rows, mut columns]: [u32; 2],
        swizzle: Swizzle,
    ) -> Tile<T> {
        let (width, elements) = (swizzle.bytes() / T::BYTES, u64::from(rows) * u64::from(columns));
        if !rows.is_multiple_of(GROUP_ROWS)
            || !columns.is_multiple_of(width)
            || !(1..=LARGEST_TILE / u64::from(T::BYTES)).contains(&elements)
        {
            self.builder.misuse(format!(
                "this tile needs a multiple of {GROUP_ROWS} rows and of {width} columns that fit shared memory, not {rows} by {columns}"
            ));
            (rows, columns) = (GROUP_ROWS, width);
        }
        self.need_alignment_in(start.0, Window::Shared, GROUP_ROWS * swizzle.bytes());
        Tile {
            start: Ptr::new(self.reach(start.0, Window::Shared)),
            rows,
            columns,
            swizzle,
            is_transposed: false,
            panel_bytes: rows * swizzle.bytes(),
            whole_bytes: rows * columns * T::BYTES,
        }
    }

    /// The tile with this index, where such tiles lie one after another, as the stages of a pipeline do.
    #[track_caller]
    pub fn index_tile<T: Element>(
        &mut self,
        tile: Tile<T>,
        index: impl Into<Value<u32>>,
    ) -> Tile<T> {
        self.shifted(tile, index.into(), tile.whole_bytes)
    }

    /// The part with this index, of a tile that is cut into parts of so many rows.
    #[track_caller]
    pub fn index_rows<T: Element>(
        &mut self,
        tile: Tile<T>,
        index: impl Into<Value<u32>>,
        rows: u32,
    ) -> Tile<T> {
        let (index, [all_rows, _]) = (index.into(), tile.shape());
        let unit = if tile.is_transposed { tile.panel_columns() } else { GROUP_ROWS };
        let is_inside = |index| index < i64::from(all_rows / rows);
        if !(1..=all_rows).contains(&rows)
            || !rows.is_multiple_of(unit)
            || !index.integer().is_none_or(is_inside)
        {
            self.builder.misuse(format!(
                "a part of this tile has a multiple of {unit} rows, and lies within its {all_rows}"
            ));
            return tile;
        }
        if tile.is_transposed {
            self.shifted(Tile { columns: rows, ..tile }, index, rows / unit * tile.panel_bytes)
        } else {
            self.shifted(Tile { rows, ..tile }, index, rows * tile.swizzle.bytes())
        }
    }

    /// Where an element lies. Its neighbours in a stored row follow it only within aligned pieces of 16 bytes.
    #[track_caller]
    pub fn tile_element<T: Element>(
        &mut self,
        tile: Tile<T>,
        row: impl Into<Value<u32>>,
        column: impl Into<Value<u32>>,
    ) -> Ptr<T> {
        let (mut row, mut column, width) = (row.into(), column.into(), tile.swizzle.bytes());
        if tile.is_transposed {
            (row, column) = (column, row);
        }
        let byte = self.mul(column, T::BYTES);
        let (panel, in_row) = (self.div(byte, width), self.rem(byte, width));
        let plain = self.mul_add(row, width, in_row);
        // Bits 7 to 9 of the address flip bits 4 to 6, as far as those lie within a row.
        let shifted = self.shr(plain, 3);
        let flipped = self.and(shifted, width - 16);
        let swizzled = self.xor(plain, flipped);
        let offset: Reg<u32> = self.mul_add(panel, tile.panel_bytes, swizzled);
        self.index(tile.start.cast::<u8>(), offset).cast()
    }

    #[track_caller]
    fn shifted<T: Element>(&mut self, tile: Tile<T>, index: Value<u32>, bytes: u32) -> Tile<T> {
        let start = match index.integer() {
            Some(index) => Ptr::new(tile.start.0.plus(index * i64::from(bytes))),
            None => {
                let index = self.in_register(index);
                self.index_by(tile.start, index, bytes / T::BYTES)
            }
        };
        Tile { start, ..tile }
    }
}
