//! Options for ptxas, in a form that tells whether two lists have the same effect.

use std::collections::BTreeMap;

/// What an option changes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// The machine code, unless it has this value.
    Code(Option<&'static str>),
    /// The tables beside the code.
    Tables,
    /// What ptxas prints or how it runs, or what the build decides by itself.
    Nothing,
}

use Effect::{Code, Nothing, Tables};

/// Long name, short name and effect. An option that is not here counts as changing the code.
const KNOWN: &[(&str, &str, Effect)] = &[
    ("allow-expensive-optimizations", "allow-expensive-optimizations", Code(None)),
    ("def-load-cache", "dlcm", Code(None)),
    ("def-store-cache", "dscm", Code(None)),
    ("device-debug", "g", Code(None)),
    ("dont-merge-basicblocks", "no-bb-merge", Code(None)),
    ("fmad", "fmad", Code(Some("true"))),
    ("force-load-cache", "flcm", Code(None)),
    ("force-store-cache", "fscm", Code(None)),
    ("maxrregcount", "maxrregcount", Code(None)),
    ("Ofast-compile", "Ofc", Code(Some("0"))),
    ("opt-level", "O", Code(Some("3"))),
    ("register-usage-level", "regUsageLevel", Code(Some("5"))),
    ("return-at-end", "ret-end", Code(None)),
    ("generate-line-info", "lineinfo", Tables),
    ("compile-only", "c", Nothing),
    ("disable-warnings", "w", Nothing),
    ("jobserver", "jobserver", Nothing),
    ("machine", "m", Nothing),
    ("split-compile", "split-compile", Nothing),
    ("verbose", "v", Nothing),
    ("verbose2", "v2", Nothing),
    ("warn-on-double-precision-use", "warn-double-usage", Nothing),
    ("warn-on-local-memory-usage", "warn-lmem-usage", Nothing),
    ("warn-on-spills", "warn-spills", Nothing),
    ("warning-as-error", "Werror", Nothing),
];

/// Each option by its name with the dashes, the long one if it is known, with its value, which may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct PtxasOptions(BTreeMap<String, String>);

impl PtxasOptions {
    /// Reads what a compiler has recorded. What only makes ptxas talk has had its say then, and is left out.
    pub(crate) fn recorded(line: &str) -> Self {
        let mut options = Self::parse(line.split_whitespace());
        options.0.retain(|name, _| effect_of(name) != Nothing);
        options
    }

    /// Of an option that is given twice, the last value counts.
    pub(crate) fn parse<'w>(words: impl IntoIterator<Item = &'w str>) -> Self {
        let (mut options, mut words) = (BTreeMap::new(), words.into_iter().peekable());
        while let Some(written) = words.next() {
            let word = written.trim_start_matches('-');
            let dashes = &written[..written.len() - word.len()];
            let is_joined = word.starts_with(['O', 'm']) && word[1..].parse::<u8>().is_ok();
            let (name, value) = match word.split_once('=') {
                Some(both) => both,
                None if is_joined => word.split_at(1),
                None => (word, words.next_if(|next| !next.starts_with('-')).unwrap_or("")),
            };
            let known = KNOWN.iter().find(|&&(long, short, _)| name == long || name == short);
            let name =
                known.map_or_else(|| format!("{dashes}{name}"), |(long, ..)| format!("--{long}"));
            options.insert(name, value.to_owned());
        }
        Self(options)
    }

    /// These options, with those of `later` in the place of any that both have.
    pub(crate) fn and(&self, later: &Self) -> Self {
        Self(
            self.0
                .iter()
                .chain(&later.0)
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
        )
    }

    /// These options, less those that `others` sets too.
    pub(crate) fn without(&self, others: &Self) -> Self {
        let mut rest = self.clone();
        rest.0.retain(|name, _| !others.0.contains_key(name));
        rest
    }

    /// The options that change the machine code. Two lists agree in effect if these are equal.
    pub(crate) fn effect(&self) -> Self {
        let mut effect = self.clone();
        effect.0.retain(
            |name, value| matches!(effect_of(name), Code(default) if default != Some(value)),
        );
        effect
    }

    /// Whether ptxas fuses multiplications with additions.
    pub(crate) fn contracts(&self) -> bool {
        let has = |name: &str, value: &str| self.0.get(name).is_some_and(|it| it == value);
        !(self.is_debug()
            || has("--fmad", "false")
            || has("--opt-level", "0")
            || has("--Ofast-compile", "max"))
    }

    pub(crate) fn register_limit(&self) -> Option<u32> {
        self.0.get("--maxrregcount")?.parse().ok()
    }

    pub(crate) fn is_debug(&self) -> bool {
        self.0.contains_key("--device-debug")
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One word for each option.
    pub(crate) fn words(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(
            |(name, value)| if value.is_empty() { name.clone() } else { format!("{name}={value}") },
        )
    }

    /// Whether ptxas would read or write a file of the machine on which they were recorded.
    pub(super) fn names_a_file(&self) -> bool {
        self.0.iter().any(|(name, value)| {
            value.contains(std::path::is_separator)
                || ["optf", "options-file", "apply-controls"]
                    .contains(&name.trim_start_matches('-'))
        })
    }
}

fn effect_of(name: &str) -> Effect {
    let known = KNOWN.iter().find(|(long, ..)| name.strip_prefix("--") == Some(long));
    let is_about_messages =
        name.trim_start_matches('-').starts_with("suppress-") && !name.ends_with("debug-info");
    known.map_or(if is_about_messages { Nothing } else { Code(None) }, |&(.., effect)| effect)
}

#[cfg(test)]
mod tests {
    use super::PtxasOptions;

    fn effect(line: &str) -> Vec<String> {
        PtxasOptions::recorded(line).effect().words().collect()
    }

    #[test]
    fn spellings_defaults_and_messages_make_no_difference() {
        assert!(
            effect("--compile-only -m64 -O3 --fmad true -v --generate-line-info -warn-spills")
                .is_empty()
        );
        let expected =
            ["--def-load-cache=cg", "--fmad=false", "--maxrregcount=64", "--opt-level=2"];
        assert_eq!(effect("-dlcm=cg --compile-only  --fmad false -maxrregcount=64 -O2"), expected);
        assert_eq!(
            effect("--maxrregcount 32 -maxrregcount 64 --opt-level=2 -fmad=false -dlcm cg"),
            expected
        );
    }

    #[test]
    fn an_unknown_option_counts_and_keeps_its_dashes() {
        assert_eq!(
            effect("-pic false --sanitize=memcheck -c"),
            ["--sanitize=memcheck", "-pic=false"]
        );
    }
}
