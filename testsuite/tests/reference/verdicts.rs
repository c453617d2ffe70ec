//! The validator against recorded verdicts of ptxas, and against real PTX that has no errors.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use fatbin_writer::find_device_code;
use ptx_parser::{CheckOptions, Source};
use serde::Deserialize;
use testsuite::{Trial, data, reference_library, test};

/// The share of valid modules that must be accepted. ptxas takes some nonsense that we refuse.
const ACCEPTED: f64 = 0.99;
/// The share of invalid modules that must be caught.
const CAUGHT: f64 = 0.999;

pub(crate) fn tests() -> Vec<Trial> {
    vec![
        test("verdicts::score", score),
        test("verdicts::curand_has_no_errors", curand_has_no_errors).with_ignored_flag(true),
    ]
}

/// The first error that the validator finds in a module.
pub(crate) fn first_error(text: String) -> Option<String> {
    let checked = ptx_parser::check(&Source::new("module.ptx", text), &CheckOptions::default());
    checked.diagnostics.into_iter().find(|it| it.is_error()).map(|it| it.message)
}

#[derive(Deserialize)]
struct Case {
    text: String,
    accepted: bool,
}

/// Scores the recorded set, or the one that `PTX_VERDICTS` names.
fn score() -> Result<()> {
    let recorded = data::folder()?.join("verdicts/ptxas-13.5.jsonl.xz");
    let path = std::env::var_os("PTX_VERDICTS").map_or(recorded, PathBuf::from);
    let mut lines = Vec::new();
    lzma_rs::xz_decompress(&mut BufReader::new(File::open(path)?), &mut lines)?;
    let (mut valid, mut invalid) = (Tally::default(), Tally::default());
    for line in lines.lines() {
        let case: Case = serde_json::from_str(&line?)?;
        let tally = if case.accepted { &mut valid } else { &mut invalid };
        tally.cases += 1;
        tally.agreed += u32::from(first_error(case.text).is_none() == case.accepted);
    }
    let summary = format!("accepts {valid} valid, catches {invalid} invalid");
    println!("{summary}");
    ensure!(valid.share() >= ACCEPTED && invalid.share() >= CAUGHT, "{summary}");
    Ok(())
}

#[derive(Default)]
struct Tally {
    cases: u32,
    agreed: u32,
}

impl Tally {
    fn share(&self) -> f64 {
        f64::from(self.agreed) / f64::from(self.cases)
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.2}% of {}", 100.0 * self.share(), self.cases)
    }
}

/// Runs only when asked for: the library holds 81 MB of PTX.
fn curand_has_no_errors() -> Result<()> {
    let library = fs::read(reference_library("libcurand.so.10")?)?;
    let mut bytes = 0;
    for container in find_device_code(&library)? {
        for entry in container.entries().iter().filter(|entry| entry.kind().is_ptx()) {
            let text = String::from_utf8(entry.contents()?.into_owned())?;
            bytes += text.len();
            let error = first_error(text);
            ensure!(error.is_none(), "after {bytes} bytes of PTX: {error:?}");
        }
    }
    ensure!(bytes > 0, "the library holds no PTX");
    println!("no error in {bytes} bytes of PTX");
    Ok(())
}
