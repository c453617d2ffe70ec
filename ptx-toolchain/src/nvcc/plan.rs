//! What nvcc says it would do. Asking it spares us a model of its options, files and variables.

use std::path::Path;
use std::process::Command;

use crate::{Runner, ToolError};

/// The output of `nvcc -dryrun`.
pub(super) struct Plan(String);

impl Plan {
    pub(super) fn of(mut command: Command, runner: &Runner) -> Result<Self, ToolError> {
        command.arg("-dryrun");
        runner.run(command).map(Self)
    }

    /// The variables that nvcc's profile sets, in order.
    pub(super) fn variables(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.0.lines().filter_map(assignment)
    }

    pub(super) fn folder(&self, variable: &str) -> Option<&Path> {
        self.variables().rfind(|it| it.0 == variable).map(|(_, value)| Path::new(value))
    }

    /// All but the variables: the steps, and nvcc's warnings.
    pub(super) fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.lines().filter(|line| assignment(line).is_none())
    }

    /// The words of each step.
    pub(super) fn steps(&self) -> impl Iterator<Item = Vec<String>> {
        let steps = self.lines().filter_map(|line| shlex::split(line.strip_prefix("#$ ")?));
        steps.filter(|words| !words.is_empty())
    }
}

/// Reads `#$ NAME=VALUE`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.strip_prefix("#$ ")?.split_once('=')?;
    name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_').then_some((name, value))
}
