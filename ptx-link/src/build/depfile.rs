//! Dependency files in the syntax of Make, which Ninja and CMake read too.

use std::path::{Path, PathBuf};

use crate::Error;

/// A rule that makes `output` depend on `inputs`, and an empty rule for each input, so that Make
/// rebuilds rather than fails when one is deleted.
pub(super) fn write(output: &Path, inputs: &[PathBuf]) -> Result<String, Error> {
    let inputs = inputs.iter().map(|path| escape(path)).collect::<Result<Vec<_>, _>>()?;
    let mut text = escape(output)? + ":";
    inputs.iter().for_each(|input| text.extend([" \\\n  ", input]));
    text.push('\n');
    inputs.iter().for_each(|input| text.extend(["\n", input, ":\n"]));
    Ok(text)
}

fn escape(path: &Path) -> Result<String, Error> {
    // Make reads these as the start of a recipe, an assignment or order-only prerequisites, and
    // they have no escape that Ninja shares.
    let is_syntax = |c: char| c.is_control() || matches!(c, ';' | '=' | '|');
    let name = path.to_str().map(|name| name.replace(std::path::MAIN_SEPARATOR, "/"));
    let Some(name) = name.filter(|name| !name.contains(is_syntax) && !name.ends_with('\\')) else {
        return Err(Error::setting(format!("a depfile has no way to spell the name {path:?}")));
    };
    let (mut escaped, mut backslashes) = (String::new(), 0);
    for c in name.chars() {
        if matches!(c, ' ' | '#') || (c == ':' && cfg!(unix)) {
            escaped.push_str(&"\\".repeat(backslashes + 1));
        } else if c == '$' {
            escaped.push('$');
        }
        escaped.push(c);
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
    }
    Ok(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_names() {
        let inputs = ["a b.ptx", "$(shell x)#.h"].map(PathBuf::from);
        let expected = "k.fatbin: \\\n  a\\ b.ptx \\\n  $$(shell\\ x)\\#.h\n\na\\ b.ptx:\n\n$$(shell\\ x)\\#.h:\n";
        assert_eq!(write(Path::new("k.fatbin"), &inputs).unwrap(), expected);
        for name in ["a\nb", "a; rm b", "A=b"] {
            assert!(write(Path::new("k.fatbin"), &[name.into()]).is_err(), "{name}");
        }
    }
}
