//! What a build script tells Cargo: errors, warnings, and when to run it again.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ptx_parser::Diagnostic;
use ptx_parser::diagnostic::{Style, printable};
use ptx_toolchain::{Env, Runner, Toolchain};

use super::Script;
use crate::Error;
use crate::build::codes;

/// Cargo shows the one-line errors first, and the full ones with the script's output.
pub(crate) fn fail(error: &Error) -> ! {
    // Errors have only the new form of directive, which a crate for an older Rust may not use.
    let oldest = Env::process().text("CARGO_PKG_RUST_VERSION").unwrap_or_default();
    let minor = oldest.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
    let key = if oldest.is_empty() || minor >= Some(77) { ":error" } else { "warning" };
    for diagnostic in error.diagnostics() {
        if diagnostic.is_error() {
            directive(key, &printable(&diagnostic.to_string()));
        }
        let _ = writeln!(io::stderr(), "{}", diagnostic.render(Style::Plain));
    }
    std::process::exit(1)
}

impl Script {
    pub(super) fn announce(&self, dependencies: &[PathBuf], warnings: &[Diagnostic]) {
        let wants_ptxas = |it: &Diagnostic| {
            [&codes::TOOL_NOT_FOUND, &codes::NO_SUITABLE_PTXAS].contains(&it.code)
        };
        let awaited = if warnings.iter().any(wants_ptxas) {
            self.where_ptxas_may_appear()
        } else {
            Vec::new()
        };
        // What the script itself wrote is always newer than its start, and would rerun it for ever.
        let watched =
            dependencies.iter().chain(&awaited).filter(|path| !path.starts_with(&self.out_dir));
        for path in watched.filter(|path| !self.is_inside(path)) {
            // A name that a directive cannot hold is watched through the folder above it.
            let name = path.ancestors().find_map(spelt).filter(|name| !name.is_empty());
            directive("rerun-if-changed", name.unwrap_or("."));
        }
        self.env.names_read().iter().for_each(|name| directive("rerun-if-env-changed", name));
        for warning in warnings {
            directive("warning", &printable(&warning.to_string()));
            warning
                .help
                .iter()
                .for_each(|help| directive("warning", &format!("  {}", printable(help))));
        }
    }

    /// Cargo scans a watched folder to its depths, so one that holds `OUT_DIR` never stays unchanged.
    fn is_inside(&self, folder: &Path) -> bool {
        let resolved = || fs::canonicalize(folder).ok().zip(fs::canonicalize(&self.out_dir).ok());
        folder.is_dir() && resolved().is_some_and(|(folder, out_dir)| out_dir.starts_with(folder))
    }

    /// Not the folders on `PATH`, which may be huge, and which change for many other reasons.
    fn where_ptxas_may_appear(&self) -> Vec<PathBuf> {
        let roots = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"]
            .into_iter()
            .filter_map(|name| self.env.path(name));
        let folders = roots.map(|root| root.join("bin")).filter(|folder| folder.is_dir());
        folders.chain(self.folder_of_toolchains()).collect()
    }

    /// The folder that `ptx toolchain install` changes. Cargo reruns a script every time while a
    /// watched path is missing or newer than the script's start, so it is created, with an old date.
    fn folder_of_toolchains(&self) -> Option<PathBuf> {
        let folder = Toolchain::new(&self.env, &Runner::new(&self.env)).install_folder()?;
        if !folder.is_dir() {
            fs::create_dir_all(&folder).ok()?;
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30);
            let _ = fs::File::open(&folder).and_then(|folder| folder.set_modified(long_ago));
        }
        Some(folder)
    }
}

/// The path as a directive can hold it: Cargo reads lines of UTF-8, and trims them.
pub(super) fn spelt(path: &Path) -> Option<&str> {
    path.to_str().filter(|name| !name.contains(char::is_control) && name.trim() == *name)
}

/// With one colon, which Cargo takes whatever `rust-version` the crate declares.
pub(super) fn directive(key: &str, value: &str) {
    // If Cargo has stopped reading, there is nobody to tell.
    let _ = writeln!(io::stdout(), "cargo:{key}={value}");
}
