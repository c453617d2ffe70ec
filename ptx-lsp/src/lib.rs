//! A language server for PTX. `ptx lsp` runs it on standard input and output, and `docs/editors.md` says what it does.

mod checks;
mod document;
mod features;
mod names;
mod server;
mod text;
mod transport;
mod uri;
mod workspace;

pub use server::{Ending, serve};
