//! The `ptx` command.

fn main() {}
