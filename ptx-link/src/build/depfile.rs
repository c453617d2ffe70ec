//! Dependency files in the syntax of Make, which Ninja and CMake read too.

use std::path::{Path, PathBuf};

use crate::Error;

/// A rule that makes `output` depend on `inputs`, and an empty rule for each input, so that Make
/// rebuilds rather than fails when one is deleted.
pub(super) fn write(output: &Path, inputs: &[PathBuf]) -> Result<String, Error> {
    let inputs = inputs.iter().map(|path| escape(path)).collect::<Result<Vec<_>, _>>()?;
    // With `%`, a rule would be one for a pattern, and Ninja does not read the escape for that.
    let mut text =
        Some(escape(output)?).filter(|it| !it.contains('%')).ok_or_else(|| unspellable(output))?
            + ":";
    inputs.iter().for_each(|input| text.extend([" \\\n  ", input]));
    text.push('\n');
    inputs
        .iter()
        .filter(|it| !it.contains('%'))
        .for_each(|input| text.extend(["\n", input, ":\n"]));
    Ok(text)
}

fn escape(path: &Path) -> Result<String, Error> {
    // Make reads the first three as a recipe, an assignment and order-only prerequisites, and a final `(x)` as a
    // member of an archive. Ninja ends a name at the others. No escape suits both.
    let is_syntax = |c: char| c.is_control() || ";=|*<>^`".contains(c);
    let name = path.to_str().map(|name| name.replace(std::path::MAIN_SEPARATOR, "/"));
    let name = name.filter(|it| !it.contains(is_syntax) && !it.ends_with(['\\', ')']));
    let name = name.ok_or_else(|| unspellable(path))?;
    // Make would look for a user's home folder, even after `./`.
    if name.trim_start_matches("./").starts_with('~') {
        return escape(&std::path::absolute(path).map_err(|_| unspellable(path))?);
    }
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

fn unspellable(path: &Path) -> Error {
    Error::setting(format!("a depfile has no way to spell the name {path:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_names() {
        let inputs = ["a b.ptx", "$(shell x)#.h"].map(PathBuf::from);
        let expected = "k.fatbin: \\\n  a\\ b.ptx \\\n  $$(shell\\ x)\\#.h\n\na\\ b.ptx:\n\n$$(shell\\ x)\\#.h:\n";
        assert_eq!(write(Path::new("k.fatbin"), &inputs).unwrap(), expected);
        assert_eq!(write(Path::new("k"), &["a%2Fb".into()]).unwrap(), "k: \\\n  a%2Fb\n");
        assert!(write(Path::new("k%"), &[]).is_err());
        assert!(write(Path::new("k"), &["~root".into()]).unwrap().contains("/~root"));
        for name in ["a\nb", "a; rm b", "A=b", "a*b", "a<b", "a^b", "a(x)"] {
            assert!(write(Path::new("k.fatbin"), &[name.into()]).is_err(), "{name}");
        }
    }
}
