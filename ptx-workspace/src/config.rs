//! `ptx.toml`: the settings for the files in its folder and below.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use ptx_parser::lint::{Level, Levels, rules};
use ptx_parser::{Diagnostic, Source, Target};
use ptx_toolchain::{ToolError, read_file};
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::diff::Gate;
use crate::error::INVALID_CONFIG;
use crate::{Error, Linter};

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
    #[serde(default)]
    diff: DiffTable,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DiffTable {
    tolerance: BTreeMap<Spanned<String>, Spanned<Value>>,
    limit: BTreeMap<Spanned<String>, Spanned<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LintTable {
    arch: Vec<Spanned<String>>,
    allow: Vec<Spanned<String>>,
    warn: Vec<Spanned<String>>,
    deny: Vec<Spanned<String>>,
}

/// What one `ptx.toml` says.
#[derive(Debug, Default)]
pub struct Config {
    /// Its `[lint]` table.
    pub linter: Linter,
    /// Its `[diff]` tables.
    pub gate: Gate,
    folder: PathBuf,
    exclude: Vec<Pattern>,
}

/// Reads the name of a GPU architecture that exists.
pub fn known_target(text: &str) -> Result<Target, String> {
    let target: Target = text.trim().parse().map_err(|error| format!("{error}"))?;
    if target.is_known() {
        Ok(target)
    } else {
        Err(format!("{target} is not a known target; `ptx explain targets` lists them"))
    }
}

type Fault = (std::ops::Range<usize>, String);

impl Config {
    /// `folder` is the canonical folder of `path`.
    pub(crate) fn read(path: &Path, folder: PathBuf) -> Result<Self, Error> {
        let bytes = read_file(path).map_err(ToolError::io("read", path)).map_err(Error::Io)?;
        let source = Source::from_bytes(path.display().to_string(), &bytes);
        Self::parse(source.text(), folder).map_err(|(range, message)| {
            Error::Config(
                Diagnostic::error(&INVALID_CONFIG, message).at(source.place(range), "").into(),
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
        let File { exclude, lint, diff, .. } = toml::from_str(text).map_err(invalid)?;
        let architectures = lint
            .arch
            .iter()
            .map(|name| known_target(name.get_ref()).map_err(|message| (name.span(), message)));
        let architectures = architectures.collect::<Result<_, _>>()?;
        let exclude = exclude.iter().map(pattern).collect::<Result<_, _>>()?;
        Ok(Self {
            linter: Linter { levels: levels(&lint)?, architectures },
            gate: gate(&diff)?,
            folder,
            exclude,
        })
    }

    /// `path` is in a canonical folder.
    pub(crate) fn excludes(&self, path: &Path) -> bool {
        let relative = path.strip_prefix(&self.folder).unwrap_or(path);
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        !self.folder.starts_with(path)
            && self.exclude.iter().any(|pattern| pattern.matches_path_with(relative, options))
    }
}

/// The order in which to set levels that have none among them: a rule wins over a group, and a group over all.
pub fn narrowness(name: &str) -> u8 {
    match name {
        "all" | "warnings" => 0,
        _ => 1 + u8::from(rules().iter().any(|rule| rule.name() == name)),
    }
}

fn levels(table: &LintTable) -> Result<Levels, Fault> {
    let lists =
        [(&table.allow, Level::Allow), (&table.warn, Level::Warn), (&table.deny, Level::Deny)];
    let mut settings: Vec<_> = lists
        .iter()
        .flat_map(|&(names, level)| names.iter().map(move |name| (name, level)))
        .collect();
    settings.sort_by_key(|(name, _)| narrowness(name.get_ref()));
    let mut levels = Levels::default();
    for (name, level) in settings {
        levels.set(name.get_ref(), level).map_err(|error| (name.span(), error.to_string()))?;
    }
    Ok(levels)
}

fn gate(table: &DiffTable) -> Result<Gate, Fault> {
    let mut gate = Gate::default();
    let tables = [
        (&table.tolerance, Gate::set_tolerance as fn(&mut Gate, &str, &str) -> _),
        (&table.limit, Gate::set_limit),
    ];
    for (entries, set) in tables {
        for (name, value) in entries {
            let amount =
                value.get_ref().as_str().map_or_else(|| value.get_ref().to_string(), str::to_owned);
            set(&mut gate, name.get_ref(), &amount)
                .map_err(|message| (name.span().start..value.span().end, message))?;
        }
    }
    Ok(gate)
}

/// `./target`, `/target` and `target/` are how people write `target` in other tools. Their other forms would
/// match nothing here, and `fmt` would rewrite what they are meant to protect.
fn pattern(text: &Spanned<String>) -> Result<Pattern, Fault> {
    let glob = text.get_ref().trim_start_matches("./").trim_matches('/');
    let problem = if glob.starts_with('!') {
        "a pattern cannot be negated with `!`"
    } else if glob.contains('{') && glob.contains(',') {
        "`{a,b}` is not expanded: give each pattern by itself"
    } else if glob.contains('\\') {
        "write `/` between folders"
    } else if glob.split('/').any(|part| matches!(part, "" | "." | "..")) {
        "a pattern names files or folders below this file's folder, without `.`, `..` or `//`"
    } else {
        return Pattern::new(glob).map_err(|error| (text.span(), error.msg.to_owned()));
    };
    Err((text.span(), problem.to_owned()))
}
