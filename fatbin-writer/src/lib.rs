//! Read and write CUDA fatbins and cubins, and drive ptxas.

pub mod toolchain;
