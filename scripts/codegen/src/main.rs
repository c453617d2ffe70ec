//! Writes the generated sources.

fn main() {}
