//! The toolchain layer, against shell scripts that stand in for NVIDIA's tools.
#![cfg(unix)]

mod assemble;
mod cache;
mod fake;
mod install;
mod output;
mod runner;
mod search;
