//! The guard against an output that would destroy another file of the same job.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::write::end_of_links;
use crate::ToolError;

/// Refuses an output that is also an input or another output, by whatever name.
pub fn check_outputs(
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), ToolError> {
    let inputs: HashSet<_> =
        inputs.into_iter().filter_map(|input| fs::canonicalize(input).ok()).collect();
    let mut written = HashSet::new();
    for output in outputs {
        let Some(file) = file_replaced_by(output.as_ref()) else { continue };
        let victim = if inputs.contains(&file) {
            "an input"
        } else if !written.insert(file) {
            "another output"
        } else {
            continue;
        };
        let output = output.as_ref().display();
        return Err(ToolError::Setting(format!("writing {output} would replace {victim}")));
    }
    Ok(())
}

/// `None` for a device or a pipe, and for a path that cannot be written at all.
fn file_replaced_by(output: &Path) -> Option<PathBuf> {
    if output.exists() {
        return fs::canonicalize(output).ok().filter(|file| file.is_file());
    }
    let output = end_of_links(output).ok()?;
    Some(fs::canonicalize(output.parent()?).ok()?.join(output.file_name()?))
}
