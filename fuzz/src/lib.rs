//! What several fuzz targets share.

mod text;

pub use text::mutate;
