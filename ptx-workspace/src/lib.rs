//! A folder of PTX as `ptx lint` and the language server see it: its files, their `ptx.toml`, and their findings.
//! [`diff`] holds two builds to the limits of that `ptx.toml`.
//!
//! ```
//! use std::path::Path;
//!
//! use ptx_parser::Source;
//! use ptx_workspace::{ConfigChoice, Configs};
//!
//! let path = Path::new("k.ptx");
//! let config = Configs::new(ConfigChoice::Defaults).of(path).unwrap();
//! let source = Source::new("k.ptx", ".version 8.0 .target sm_80 // “quoted”");
//!
//! let linted = config.linter.lint(&source, path);
//! assert_eq!(linted.diagnostics[0].code.name(), "non-ascii-comment");
//! assert!(config.linter.fix(source, linted.diagnostics, path).source.text().is_ascii());
//! ```

mod config;
pub mod diff;
mod discovery;
mod error;
mod linter;
mod origin;
mod search;

pub use config::{Config, known_target, narrowness};
pub use discovery::{CONFIG_FILE, ConfigChoice, Configs};
pub use error::Error;
pub use linter::{Fixed, Linted, Linter};
pub use origin::{SourceLine, source_lines};
pub use search::{Found, Search};

/// Every code that this crate's own diagnostics can have.
pub fn codes() -> impl Iterator<Item = &'static ptx_parser::Code> {
    error::ALL.iter().copied()
}
