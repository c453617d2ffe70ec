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

/// The settings of any file. Each `ptx.toml` is read, and reported if it is wrong, only once.
pub(crate) struct Configs<'a> {
    args: &'a ConfigArgs,
    read: HashMap<Option<PathBuf>, Option<Arc<Config>>>,
}

impl<'a> Configs<'a> {
    pub(crate) fn new(args: &'a ConfigArgs) -> Self {
        Self { args, read: HashMap::new() }
    }

    /// The settings of a file, or `None` if they are wrong.
    pub(crate) fn of(&mut self, path: &Path, reporter: &mut Reporter) -> Option<Arc<Config>> {
        let file = self.args.file_for(&folder_of(path));
        let config = self.read.entry(file).or_insert_with_key(|file| {
            let config = file.as_deref().map_or(Ok(Config::default()), Config::read);
            config.map(Arc::new).map_err(|failure| reporter.failure(failure)).ok()
        });
        config.clone()
    }

    /// Whether a search passes over this file or folder. A folder's own `ptx.toml` has no say in that.
    pub(crate) fn excludes(&mut self, path: &Path, reporter: &mut Reporter) -> bool {
        self.of(path, reporter).is_some_and(|config| config.excludes(path))
    }

    /// Whether a path on the command line is skipped, as a search from further up would not reach it.
    pub(crate) fn excludes_named(&mut self, path: &Path, reporter: &mut Reporter) -> bool {
        self.args.force_exclude && absolute(path).ancestors().any(|it| self.excludes(it, reporter))
    }
}

impl ConfigArgs {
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

/// A link keeps its own name, which is the one that a pattern means.
fn absolute(path: &Path) -> PathBuf {
    match path.file_name() {
        Some(name) => folder_of(path).join(name),
        None => path.canonicalize().unwrap_or_else(|_| path.to_owned()),
    }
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

    fn excludes(&self, path: &Path) -> bool {
        if self.exclude.is_empty() {
            return false;
        }
        let path = absolute(path);
        let relative = path.strip_prefix(&self.folder).unwrap_or(&path);
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        !self.folder.starts_with(&path)
            && self.exclude.iter().any(|pattern| pattern.matches_path_with(relative, options))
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
