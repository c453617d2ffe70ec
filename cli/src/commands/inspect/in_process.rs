//! `ptx inspect`, for a caller in the same process.

use std::path::Path;

use fatbin_writer::{Driver, Gpu};
use ptx_link::Error;
use ptx_parser::Diagnostic;
use serde_json::Value;

use super::{Args, Gpus, examine, human, input, json};
use crate::files;
use crate::kernel_filter::KernelFilter;

/// What `ptx inspect` says about a file.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Inspection {
    /// The `entry` and `gpu` objects of `--format json`.
    pub records: Vec<Value>,
    /// The report for people.
    pub text: String,
    /// Wrong labels, and PTX that no driver would load.
    pub diagnostics: Vec<Diagnostic>,
    /// The contents of each entry, if they were asked for.
    pub contents: Vec<Vec<u8>>,
}

/// The options of `ptx inspect`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inspector {
    /// The one GPU to report on.
    pub gpu: Option<Gpu>,
    /// The driver to assume.
    pub driver: Option<Driver>,
    /// Whether to fill [`Inspection::contents`].
    pub extract: bool,
}

impl Inspector {
    /// Inspects the file at `path`, or `contents` under that name.
    ///
    /// # Errors
    /// If it cannot be read, is damaged, or holds no device code.
    pub fn inspect(self, path: &Path, contents: Option<Vec<u8>>) -> Result<Inspection, Error> {
        let name = &files::display_name(path);
        let (kind, bytes) = match contents {
            Some(contents) => input::recognise(contents, name)?,
            None => input::open(path, name)?,
        };
        let args = Args {
            file: path.to_owned(),
            gpu: self.gpu.map(Gpus::One),
            driver: self.driver,
            filter: KernelFilter::default(),
            extract: None,
        };
        let mut found = Inspection::default();
        found.diagnostics = examine(&args, name, kind, &bytes, |report| {
            json::print(report, true, |record| found.records.push(record));
            found.text = human::render(report);
            for listed in report.entries.iter().filter(|_| self.extract) {
                let contents = listed.entry.contents();
                found.contents.push(contents.map_err(|it| listed.locate(it.into(), name))?.into());
            }
            Ok(())
        })?;
        Ok(found)
    }
}
