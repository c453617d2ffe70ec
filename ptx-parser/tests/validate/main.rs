//! Validation and formatting. The testsuite compares the verdicts with ptxas; these tests hold the rest.

mod formatting;
mod messages;
mod names;
mod options;
mod robustness;

use ptx_parser::{CheckOptions, Checked, Source, check};

const HEADER: &str = ".version 9.0\n.target sm_90\n.address_size 64\n";

/// Checks a module, which gets [`HEADER`] unless it starts with `!`.
fn checked(text: &str, options: &CheckOptions) -> Checked {
    let text = text.strip_prefix('!').map_or_else(|| format!("{HEADER}{text}"), str::to_owned);
    check(&Source::new("m.ptx", text), options)
}

/// The severity and code of each diagnostic.
fn codes(text: &str, options: &CheckOptions) -> Vec<String> {
    let diagnostics = checked(text, options).diagnostics;
    diagnostics.iter().map(|found| format!("{} {}", found.severity, found.code)).collect()
}
