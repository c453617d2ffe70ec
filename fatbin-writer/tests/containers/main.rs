//! Fatbins, cubins, host files and the driver model, without any of NVIDIA's tools.

mod architectures;
mod cubins;
mod damage;
mod host_files;
mod link_lines;
mod loading;
mod round_trip;
mod samples;
mod traits;
