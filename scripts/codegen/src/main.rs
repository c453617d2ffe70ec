//! Writes the generated files that the repository commits. `cargo codegen --check` fails if one is stale.

mod grammar;
mod isa;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// A file that a generator wants in the repository.
struct Generated {
    /// Relative to the repository's root.
    path: PathBuf,
    text: String,
}

type Generator = fn(root: &Path) -> Result<Vec<Generated>>;

const GENERATORS: &[(&str, Generator)] = &[("grammar", grammar::generate), ("isa", isa::generate)];

fn main() -> Result<()> {
    let (flags, chosen): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word == "--check");
    if let Some(unknown) =
        chosen.iter().find(|word| GENERATORS.iter().all(|(name, _)| name != word))
    {
        bail!("no generator is called `{unknown}`; usage: cargo codegen [--check] [GENERATOR...]");
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for (name, generate) in GENERATORS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            for file in generate(&root).with_context(|| format!("generating {name}"))? {
                update(&root, &file, !flags.is_empty())?;
            }
        }
    }
    Ok(())
}

/// Leaves a current file untouched, so that Cargo does not rebuild it.
fn update(root: &Path, file: &Generated, check_only: bool) -> Result<()> {
    let path = root.join(&file.path);
    if fs::read_to_string(&path).is_ok_and(|old| old == file.text) {
        return Ok(());
    }
    ensure!(!check_only, "{} is stale: run `cargo codegen`", file.path.display());
    fs::create_dir_all(path.parent().unwrap_or(root))?;
    fs::write(&path, &file.text).with_context(|| format!("writing {}", file.path.display()))
}
