//! `ptx.toml`: the settings for the files in its folder and below.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glob::{MatchOptions, Pattern};
use ptx_parser::lint::{Level, Levels, rules};
use ptx_parser::{Diagnostic, Source, Target};
use serde::Deserialize;
use toml::Spanned;

use crate::failure::{Failure, Outcome};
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

/// Pairs each input with its settings, and leaves out what they exclude. `chosen` stands for all `ptx.toml` files.
pub(crate) fn configure(
    inputs: Vec<Input>,
    chosen: Option<Config>,
) -> Outcome<Vec<(PathBuf, Arc<Config>)>> {
    let chosen = chosen.map(Arc::new);
    let mut by_folder: HashMap<PathBuf, Arc<Config>> = HashMap::new();
    let mut configured = Vec::new();
    for Input { path, is_excludable } in inputs {
        let folder = folder_of(&path);
        let config = match chosen.as_ref().or_else(|| by_folder.get(&folder)) {
            Some(config) => Arc::clone(config),
            None => {
                let nearest = folder
                    .ancestors()
                    .map(|above| above.join(FILE_NAME))
                    .find(|file| file.is_file());
                let config =
                    Arc::new(nearest.map_or(Ok(Config::default()), |file| Config::read(&file))?);
                by_folder.insert(folder.clone(), Arc::clone(&config));
                config
            }
        };
        if !is_excludable || !config.excludes(&folder.join(path.file_name().unwrap_or_default())) {
            configured.push((path, config));
        }
    }
    Ok(configured)
}

/// The absolute folder of a file, which for `-` is the current one.
fn folder_of(path: &Path) -> PathBuf {
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    folder.canonicalize().unwrap_or(folder)
}

/// Reads the name of a GPU architecture that exists.
pub(crate) fn known_target(text: &str) -> Result<Target, String> {
    let target: Target = text.parse().map_err(|error| format!("{error}"))?;
    if target.is_known() {
        Ok(target)
    } else {
        Err(format!("{target} is not a known target; `ptx explain targets` lists them"))
    }
}

type Fault = (std::ops::Range<usize>, String);

impl Config {
    pub(crate) fn read(path: &Path) -> Outcome<Self> {
        let source = Source::from_bytes(files::display_name(path), &files::read(path)?);
        Self::parse(source.text(), folder_of(path)).map_err(|(range, message)| {
            Failure::Environment(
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

fn pattern(text: &Spanned<String>) -> Result<Pattern, Fault> {
    Pattern::new(text.get_ref().trim_end_matches('/'))
        .map_err(|error| (text.span(), error.msg.to_owned()))
}
