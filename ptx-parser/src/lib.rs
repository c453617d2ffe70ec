//! Parse, check, lint, build and print NVIDIA PTX.
