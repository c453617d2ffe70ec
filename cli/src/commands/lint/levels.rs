//! `-A`, `-W` and `-D`, which count in the order given.

use clap::{Arg, ArgAction, ArgMatches, Command};
use ptx_parser::lint::{Level, Levels, UnknownRule};

const FLAGS: [(Level, char, &str); 3] = [
    (Level::Allow, 'A', "Switch off a rule, a group, `all` or `warnings`"),
    (Level::Warn, 'W', "Report a rule, a group or `all` as warnings"),
    (Level::Deny, 'D', "Report a rule, a group, `all` or `warnings` as errors"),
];

pub(super) struct LevelArgs(Vec<(String, Level)>);

impl LevelArgs {
    pub(super) fn on_top_of(&self, configured: &Levels) -> Levels {
        let mut levels = configured.clone();
        for (name, level) in &self.0 {
            levels.set(name, *level).expect("clap has checked the name");
        }
        levels
    }
}

fn known_name(name: &str) -> Result<String, UnknownRule> {
    Levels::default().set(name, Level::Warn).map(|()| name.to_owned())
}

impl clap::Args for LevelArgs {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.map(|(level, letter, help)| {
            let flag = Arg::new(level.name()).short(letter).long(level.name()).help(help);
            flag.value_name("RULE")
                .action(ArgAction::Append)
                .value_delimiter(',')
                .value_parser(known_name)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for LevelArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut settings = Vec::new();
        for (level, ..) in FLAGS {
            let names = matches.get_many::<String>(level.name()).into_iter().flatten();
            let positions = matches.indices_of(level.name()).into_iter().flatten();
            settings.extend(
                positions.zip(names).map(|(position, name)| (position, (name.clone(), level))),
            );
        }
        settings.sort();
        Ok(Self(settings.into_iter().map(|(_, setting)| setting).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|more| self.0.extend(more.0))
    }
}
