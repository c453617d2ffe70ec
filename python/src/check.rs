//! `lint` and `inspect`.

use std::path::PathBuf;

use fatbin_writer::{EntryKind, find_device_code};
use ptx_cli::Inspector;
use ptx_link::Error;
use ptx_parser::Diagnostic;
use ptx_parser::lint::Level;
use ptx_toolchain::{Env, Runner};
use ptx_workspace::{Config, ConfigChoice, Linter, Search, known_target, narrowness};
use pyo3::prelude::*;
use serde_json::json;

use crate::diagnostics::{self, parse, wrong_argument};
use crate::source::Source;
use crate::worker;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct LintOptions {
    arch: Vec<String>,
    allow: Vec<String>,
    warn: Vec<String>,
    deny: Vec<String>,
    config_file: Option<PathBuf>,
    nearest_config: bool,
}

#[pyfunction]
pub(crate) fn lint(py: Python<'_>, sources: Vec<Source>, options: LintOptions) -> PyResult<String> {
    worker::run(py, move |cancel| {
        let runner = Runner::new(&Env::process()).cancel_with(cancel);
        // Wrong options are reported even if no file turns up.
        let defaults = options.linter(&Config::default())?;
        let mut found = Vec::new();
        for Source(path, contents) in &sources {
            let search = Search {
                extensions: &["ptx", "fatbin"],
                config: options.config(),
                force_exclude: false,
                standard_input: contents.is_some().then(|| path.clone()),
            };
            let listed = search.run(&[if contents.is_some() { "-".into() } else { path.clone() }]);
            if let Some(error) = listed.errors.into_iter().next() {
                return Err(ptx_cli::workspace_failure(error));
            }
            if listed.is_empty {
                found.extend(ptx_cli::nothing_found(&defaults, path));
            }
            let findings = runner.try_map(&listed.files, |(file, config)| {
                runner.check_cancelled()?;
                match contents {
                    Some(bytes) => ptx_cli::lint_bytes(path, bytes, &options.linter(config)?),
                    None => ptx_cli::lint_file(file, &options.linter(config)?),
                }
                .or_else(as_findings)
            })?;
            found.extend(findings.into_iter().flatten());
        }
        Ok(diagnostics::records(&found).to_string())
    })
}

/// A damaged file is a finding like any other.
fn as_findings(error: Error) -> Result<Vec<Diagnostic>, Error> {
    if let Error::Input(found) = error { Ok(found.into()) } else { Err(error) }
}

impl LintOptions {
    fn config(&self) -> ConfigChoice {
        match &self.config_file {
            Some(file) => ConfigChoice::File(file.clone()),
            None if self.nearest_config => ConfigChoice::Nearest,
            None => ConfigChoice::Defaults,
        }
    }

    fn linter(&self, config: &Config) -> Result<Linter, Error> {
        let mut linter = config.linter.clone();
        if !self.arch.is_empty() {
            let targets: Result<_, _> = self.arch.iter().map(|it| known_target(it)).collect();
            linter.architectures = targets.map_err(|it| wrong_argument("arch", it))?;
        }
        let lists =
            [(&self.allow, Level::Allow), (&self.warn, Level::Warn), (&self.deny, Level::Deny)];
        let levels =
            lists.iter().flat_map(|&(names, level)| names.iter().map(move |it| (it, level)));
        let mut levels = Vec::from_iter(levels);
        levels.sort_by_key(|(name, _)| narrowness(name));
        for (name, level) in levels {
            linter.levels.set(name, level).map_err(|it| wrong_argument(level.name(), it))?;
        }
        Ok(linter)
    }
}

/// The report, and with `extract` the contents of each entry.
#[pyfunction]
pub(crate) fn inspect(
    py: Python<'_>,
    source: Source,
    gpu: Option<String>,
    driver: Option<String>,
    extract: bool,
) -> PyResult<(String, Vec<Vec<u8>>)> {
    worker::run(py, move |_| {
        let (gpu, driver) = (parse("gpu", gpu.as_deref())?, parse("driver", driver.as_deref())?);
        let Source(path, contents) = source;
        let found =
            Inspector { gpu, driver, extract }.inspect(&path, contents.map(|it| it.to_vec()))?;
        let diagnostics = diagnostics::records(&found.diagnostics);
        let report =
            json!({ "records": found.records, "text": found.text, "diagnostics": diagnostics });
        Ok((report.to_string(), found.contents))
    })
}

/// Whether a fatbin, host object or archive has an entry of LTO IR. It reads only headers.
#[pyfunction]
pub(crate) fn holds_lto_ir(py: Python<'_>, contents: &[u8]) -> bool {
    py.detach(|| {
        let containers = find_device_code(contents).unwrap_or_default();
        containers.iter().flat_map(|it| it.entries()).any(|it| it.kind() == EntryKind::LtoIr)
    })
}
