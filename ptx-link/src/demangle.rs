//! Symbol names as their authors wrote them.

use cpp_demangle::DemangleOptions;

/// Longer names are left alone, which bounds what demangling can expand to.
const LONGEST_NAME: usize = 4096;

/// The Rust or C++ name behind a mangled one, with its parameter types if it has them.
pub fn demangled(name: &str) -> Option<String> {
    demangle(name, &DemangleOptions::new())
}

/// The name without its parameter types: what overloads, and an `extern "C"` twin, have in common.
pub(crate) fn bare(name: &str) -> String {
    demangle(name, &DemangleOptions::new().no_params().no_return_type())
        .unwrap_or_else(|| name.to_owned())
}

/// The name for a message: `` `name` ``, or `` `scale(float)` (`_Z5scalef`) ``.
pub(crate) fn quoted(name: &str) -> String {
    match demangled(name) {
        Some(plain) => format!("`{plain}` (`{name}`)"),
        None => format!("`{name}`"),
    }
}

fn demangle(name: &str, options: &DemangleOptions) -> Option<String> {
    if name.len() > LONGEST_NAME || !name.starts_with('_') {
        return None;
    }
    match rustc_demangle::try_demangle(name) {
        Ok(rust) => Some(format!("{rust:#}")),
        Err(_) => cpp_demangle::Symbol::new(name).ok()?.demangle_with_options(options).ok(),
    }
}
