//! `ptx.toml`: the settings for the files in its folder and below.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glob::{MatchOptions, Pattern};
use ptx_link::Error;
use ptx_parser::lint::{Level, Levels, rules};
use ptx_parser::{Diagnostic, Source, Target};
use serde::Deserialize;
use toml::Spanned;

use crate::failure::Outcome;
use crate::report::Reporter;
use crate::walk::Input;
use crate::{codes, files};

const FILE_NAME: &str = "ptx.toml";
/// The newest form of the file that this release reads.
const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "version")]
    _version: u32,
    #[serde(default)]
    exclude: Vec<Spanned<String>>,
    #[serde(default)]
    lint: LintTable,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LintTable {
    arch: Vec<Spanned<String>>,
    allow: Vec<Spanned<String>>,
    warn: Vec<Spanned<String>>,
    deny: Vec<Spanned<String>>,
}

#[derive(Default)]
pub(crate) struct Config {
    pub(crate) levels: Levels,
    pub(crate) architectures: Vec<Target>,
    folder: PathBuf,
    exclude: Vec<Pattern>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub(crate) struct ConfigArgs {
    /// Use this file in place of the ptx.toml nearest to each input
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Ignore every ptx.toml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,

    /// Skip what ptx.toml excludes even if it is named here, as a pre-commit hook does
    #[arg(long)]
    force_exclude: bool,
}

impl ConfigArgs {
    /// Pairs each input with its settings. Leaves out what they exclude, and those whose settings are wrong.
    pub(crate) fn configure(
        &self,
        inputs: Vec<Input>,
        reporter: &mut Reporter,
    ) -> Vec<(PathBuf, Arc<Config>)> {
        let mut configs = HashMap::new();
        let mut configured = Vec::new();
        for Input { path, is_named } in inputs {
            let folder = folder_of(&path);
            let config = configs.entry(self.file_for(&folder)).or_insert_with_key(|file| {
                let config = file.as_deref().map_or(Ok(Config::default()), Config::read);
                config.map(Arc::new).map_err(|failure| reporter.failure(failure))
            });
            let Ok(config) = config else { continue };
            let is_excluded =
                || config.excludes(&folder.join(path.file_name().unwrap_or_default()));
            if (is_named && !self.force_exclude) || !is_excluded() {
                configured.push((path, Arc::clone(config)));
            }
        }
        configured
    }

    fn file_for(&self, folder: &Path) -> Option<PathBuf> {
        if self.no_config || self.config.is_some() {
            return self.config.clone();
        }
        folder.ancestors().map(|above| above.join(FILE_NAME)).find(|file| file.is_file())
    }
}

/// The absolute folder of a file, which for `-` is the current one.
fn folder_of(path: &Path) -> PathBuf {
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    folder.canonicalize().unwrap_or(folder)
}

/// Reads the name of a GPU architecture that exists.
pub(crate) fn known_target(text: &str) -> Result<Target, String> {
    let target: Target = text.trim().parse().map_err(|error| format!("{error}"))?;
    if target.is_known() {
        Ok(target)
    } else {
        Err(format!("{target} is not a known target; `ptx explain targets` lists them"))
    }
}

type Fault = (std::ops::Range<usize>, String);

impl Config {
    fn read(path: &Path) -> Outcome<Self> {
        let source = Source::from_bytes(files::display_name(path), &files::read(path)?);
        Self::parse(source.text(), folder_of(path)).map_err(|(range, message)| {
            Error::Environment(
                Diagnostic::error(&codes::CONFIG, message).at(source.place(range), "").into(),
            )
        })
    }

    fn parse(text: &str, folder: PathBuf) -> Result<Self, Fault> {
        let invalid =
            |error: toml::de::Error| (error.span().unwrap_or_default(), error.message().to_owned());
        let Versioned { version } = toml::from_str(text).map_err(invalid)?;
        if let Some(version) = version.filter(|version| *version.get_ref() != VERSION) {
            let message =
                format!("this release reads `version = {VERSION}`, not {}", version.get_ref());
            return Err((version.span(), message));
        }
        let File { exclude, lint, .. } = toml::from_str(text).map_err(invalid)?;
        let architectures = lint
            .arch
            .iter()
            .map(|name| known_target(name.get_ref()).map_err(|message| (name.span(), message)));
        let architectures = architectures.collect::<Result<_, _>>()?;
        let exclude = exclude.iter().map(pattern).collect::<Result<_, _>>()?;
        Ok(Self { levels: levels(&lint)?, architectures, folder, exclude })
    }

    fn excludes(&self, file: &Path) -> bool {
        let relative = file.strip_prefix(&self.folder).unwrap_or(file);
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        relative
            .ancestors()
            .any(|path| self.exclude.iter().any(|pattern| pattern.matches_path_with(path, options)))
    }
}

/// The lists have no order among them, so the narrower name wins: a rule over a group, and a group over all.
fn levels(table: &LintTable) -> Result<Levels, Fault> {
    let lists =
        [(&table.allow, Level::Allow), (&table.warn, Level::Warn), (&table.deny, Level::Deny)];
    let mut settings: Vec<_> = lists
        .iter()
        .flat_map(|&(names, level)| names.iter().map(move |name| (name, level)))
        .collect();
    settings.sort_by_key(|(name, _)| match name.get_ref().as_str() {
        "all" | "warnings" => 0,
        name => 1 + u8::from(rules().iter().any(|rule| rule.name() == name)),
    });
    let mut levels = Levels::default();
    for (name, level) in settings {
        levels.set(name.get_ref(), level).map_err(|error| (name.span(), error.to_string()))?;
    }
    Ok(levels)
}

/// `./target`, `/target` and `target/` are how people write `target` in other tools.
fn pattern(text: &Spanned<String>) -> Result<Pattern, Fault> {
    Pattern::new(text.get_ref().trim_start_matches("./").trim_matches('/'))
        .map_err(|error| (text.span(), error.msg.to_owned()))
}
