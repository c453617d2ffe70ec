//! The command lines of nvlink and fatbinary: `--long`, `-short`, values after `=` or a space, and options files.

use std::ffi::{OsStr, OsString};

use clap_lex::OsStrExt;
use ptx_toolchain::Expanded;

use crate::failure::{self, Outcome};

/// What follows an option.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    Nothing,
    Value,
    /// A value that may also stand right after the short name, as in `-lm`.
    Attached,
}

/// An option: its long name, its short name, its value, and what it means to the command.
pub(super) type Spec<Key> = (&'static str, &'static str, Takes, Key);

/// One option that was given.
pub(super) struct Given<Key> {
    pub(super) key: Key,
    pub(super) name: &'static str,
    pub(super) value: OsString,
}

pub(super) struct CommandLine<Key> {
    pub(super) options: Vec<Given<Key>>,
    pub(super) inputs: Vec<OsString>,
    /// The first word that the table does not explain. Nothing after it is read.
    pub(super) unknown: Option<String>,
}

impl<Key: Copy + PartialEq> CommandLine<Key> {
    pub(super) fn parse(words: &[OsString], table: &[Spec<Key>]) -> Outcome<Self> {
        let mut line = Self { options: Vec::new(), inputs: Vec::new(), unknown: None };
        let mut words = expand(words)?.into_iter();
        while let Some(word) = words.next() {
            if !word.starts_with("-") {
                line.inputs.push(word);
                continue;
            }
            let Some((&(name, _, takes, key), attached)) = find(&word, table) else {
                line.unknown = Some(word.to_string_lossy().into_owned());
                break;
            };
            let value = match attached {
                Some(value) => value.to_owned(),
                None if takes == Takes::Nothing => OsString::new(),
                None => words.next().ok_or_else(|| lacks_value(name))?,
            };
            line.options.push(Given { key, name, value });
        }
        Ok(line)
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.last(key).is_some()
    }

    /// The value that counts for an option that takes one.
    pub(super) fn last(&self, key: Key) -> Option<&OsStr> {
        self.values(key).last()
    }

    pub(super) fn values(&self, key: Key) -> impl Iterator<Item = &OsStr> {
        self.options.iter().filter(move |it| it.key == key).map(|it| it.value.as_os_str())
    }

    /// The values of an option that takes lists with commas.
    pub(super) fn items(&self, key: Key) -> impl Iterator<Item = &OsStr> {
        self.values(key).flat_map(|list| list.split(",")).filter(|item| !item.is_empty())
    }

    /// The first option that is unknown or has this key.
    pub(super) fn unknown_or(&self, key: Key) -> Option<String> {
        let known = self.options.iter().find(|it| it.key == key).map(|it| format!("--{}", it.name));
        known.or_else(|| self.unknown.clone()).map(|option| format!("`{option}`"))
    }
}

fn find<'a, Key>(
    word: &'a OsStr,
    table: &'a [Spec<Key>],
) -> Option<(&'a Spec<Key>, Option<&'a OsStr>)> {
    let (name, value) = word.split_once("=").map_or((word, None), |(name, it)| (name, Some(it)));
    let is_named = |&&(long, short, takes, _): &&Spec<Key>| {
        (name.strip_prefix("--").is_some_and(|it| it == long)
            || name.strip_prefix("-").is_some_and(|it| it == short))
            && (takes != Takes::Nothing || value.is_none())
    };
    table.iter().find(is_named).map(|spec| (spec, value)).or_else(|| {
        let mut attachable = table.iter().filter(|spec| spec.2 == Takes::Attached);
        attachable
            .find_map(|spec| Some((spec, Some(word.strip_prefix("-")?.strip_prefix(spec.1)?))))
    })
}

fn lacks_value(name: &str) -> ptx_link::Error {
    failure::usage(format!("`--{name}` needs a value"))
}

/// A line of help for each option.
pub(super) fn listing<Key: Copy>(table: &[Spec<Key>], is_listed: impl Fn(Key) -> bool) -> String {
    let line = |&(long, short, takes, _): &Spec<Key>| {
        format!("  --{long}, -{short}{}\n", if takes == Takes::Nothing { "" } else { " VALUE" })
    };
    table.iter().filter(|spec| is_listed(spec.3)).map(line).collect()
}

/// Replaces each `--options-file` by the words in its files.
pub(super) fn expand(words: &[OsString]) -> Outcome<Vec<OsString>> {
    Ok(Expanded::new(words)?.words)
}
