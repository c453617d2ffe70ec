//! `-A`, `-W` and `-D`, which count in the order given.

use clap::{Arg, ArgAction, ArgMatches, Command};
use ptx_parser::lint::{Level, Levels, UnknownRule};

const FLAGS: [(Level, char, &str); 3] = [
    (Level::Allow, 'A', "Switch off a rule, a group, `all` or `warnings`"),
    (Level::Warn, 'W', "Report a rule, a group or `all` as warnings"),
    (Level::Deny, 'D', "Report a rule, a group, `all` or `warnings` as errors; or define a macro"),
];

pub(super) struct LevelArgs {
    settings: Vec<(String, Level)>,
    /// What `-D` defines for nvcc.
    pub(super) macros: Vec<String>,
}

impl LevelArgs {
    pub(super) fn on_top_of(&self, configured: &Levels) -> Levels {
        let mut levels = configured.clone();
        for (name, level) in &self.settings {
            levels.set(name, *level).expect("clap has checked the name");
        }
        levels
    }
}

/// No rule has a value or is in upper case, so a misspelt one is not taken for a macro.
fn is_macro(word: &str) -> bool {
    word.contains('=') || word.contains(char::is_uppercase) && !word.contains(char::is_lowercase)
}

fn known_names(list: &str, level: Level) -> Result<String, UnknownRule> {
    if level != Level::Deny || !is_macro(list) {
        list.split(',').try_for_each(|name| Levels::default().set(name, level))?;
    }
    Ok(list.to_owned())
}

impl clap::Args for LevelArgs {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.map(|(level, letter, help)| {
            let flag = Arg::new(level.name()).short(letter).long(level.name()).help(help);
            flag.value_name("RULE")
                .action(ArgAction::Append)
                .value_parser(move |list: &str| known_names(list, level))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for LevelArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (mut settings, mut macros) = (Vec::new(), Vec::new());
        for (level, ..) in FLAGS {
            let names = matches.get_many::<String>(level.name()).into_iter().flatten();
            let positions = matches.indices_of(level.name()).into_iter().flatten();
            for (position, list) in positions.zip(names) {
                match is_macro(list) {
                    true => macros.push(list.clone()),
                    false => settings
                        .extend(list.split(',').map(|name| (position, (name.to_owned(), level)))),
                }
            }
        }
        settings.sort_by_key(|&(position, _)| position);
        Ok(Self { settings: settings.into_iter().map(|(_, setting)| setting).collect(), macros })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|more| {
            self.settings.extend(more.settings);
            self.macros.extend(more.macros);
        })
    }
}
