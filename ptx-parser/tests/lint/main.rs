//! The flow analyses and the rules.

mod flow;
mod generated;
mod levels;
mod reference;
mod rules;
mod unfinished;

use ptx_parser::lint::{Level, Levels};
use ptx_parser::{CheckOptions, Diagnostic, Module, Source};

const HEADER: &str = ".version 8.0\n.target sm_90a\n.address_size 64\n";

/// The text with a header, unless it has one.
fn with_header(text: &str) -> String {
    if text.contains(".version") { text.to_owned() } else { format!("{HEADER}{text}") }
}

/// A module that must be valid.
fn module(text: &str) -> Module {
    let checked =
        ptx_parser::check(&Source::new("input.ptx", with_header(text)), &CheckOptions::default());
    checked.into_result().unwrap_or_else(|errors| panic!("{errors}")).0
}

/// The findings of one rule or group.
fn findings(name: &str, text: &str) -> Vec<Diagnostic> {
    let mut levels = Levels::default();
    levels.set("all", Level::Allow).unwrap();
    levels.set(name, Level::Warn).unwrap();
    ptx_parser::lint::lint(&module(text), &levels)
}

fn line(finding: &Diagnostic) -> usize {
    finding.primary.as_ref().unwrap().place.line()
}
