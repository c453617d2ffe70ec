//! What several fuzz targets share.

mod containers;
mod text;

pub use containers::{inspect, place_kernels};
pub use text::mutate;
