//! The `ptx` command, as a user runs it. The testsuite has the cases that need NVIDIA's tools.

mod containers;
mod diff;
mod explain;
mod fmt;
mod input;
mod link;
mod lint;
mod lsp;
mod output;
mod project;
#[cfg(unix)]
mod stand_in;
