//! The verdicts of ptxas and of our validator on instances, many to a ptxas run.

use std::fs;
use std::process::Output;

use anyhow::Result;
use tempfile::TempDir;
use testsuite::{Release, Tool};

use super::instance::Instance;
use super::platform::Platform;

/// What ptxas made of an instance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Verdict {
    Accepted,
    Refused(String),
    /// It crashed or met an internal error, which says nothing about the instance.
    FellOver,
}

/// How far ptxas goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    /// Only its front end, which is a hundred times faster and finds nearly everything.
    Check,
    Assemble,
}

pub(super) struct Judge {
    ptxas: Tool,
    scratch: TempDir,
}

impl Judge {
    const INPUT: &str = "batch.ptx";
    /// Bounds the work that is repeated when a batch has to be split.
    const BATCH: usize = 400;

    pub(super) fn new() -> Result<Self> {
        Ok(Self { ptxas: Release::REFERENCE.tool("ptxas")?, scratch: tempfile::tempdir()? })
    }

    /// One verdict for each instance.
    ///
    /// An instance counts as accepted only in a run that succeeds. So those with an error on their
    /// line are taken out and the others run again, in halves if ptxas names no line.
    pub(super) fn verdicts(
        &self,
        platform: Platform,
        depth: Depth,
        instances: &[&Instance],
    ) -> Result<Vec<Verdict>> {
        let mut verdicts = vec![Verdict::Accepted; instances.len()];
        let all: Vec<usize> = (0..instances.len()).collect();
        let mut batches: Vec<Vec<usize>> = all.chunks(Self::BATCH).map(Vec::from).collect();
        while let Some(batch) = batches.pop() {
            let members: Vec<_> = batch.iter().map(|&index| instances[index]).collect();
            let output = self.run(platform, depth, &members)?;
            if output.status.success() {
                continue;
            }
            let log = String::from_utf8_lossy(&output.stderr);
            if let [only] = batch[..] {
                verdicts[only] = verdict_of_failure(&output, &log);
                continue;
            }
            let errors: Vec<_> = located_errors(&log).filter(|it| it.0 < batch.len()).collect();
            for &(position, message) in errors.iter().rev() {
                verdicts[batch[position]] = Verdict::Refused(message.to_owned());
            }
            // After a syntax error ptxas reads no further.
            let cut = match errors.last() {
                Some(&(position, _)) if log.contains("syntax error") => position,
                Some(_) => 0,
                None => batch.len() / 2,
            };
            for part in <[_; 2]>::from(batch.split_at(cut)) {
                let open = part.iter().copied().filter(|&at| verdicts[at] == Verdict::Accepted);
                batches.extend(Some(open.collect::<Vec<_>>()).filter(|it| !it.is_empty()));
            }
        }
        Ok(verdicts)
    }

    fn run(&self, platform: Platform, depth: Depth, instances: &[&Instance]) -> Result<Output> {
        fs::write(self.scratch.path().join(Self::INPUT), Instance::module(platform, instances))?;
        let arch = match depth {
            Depth::Check => platform.gpu().to_string().replace("sm_", "compute_"),
            Depth::Assemble => platform.gpu().to_string(),
        };
        let mut command = self.ptxas.command();
        Ok(command.current_dir(&self.scratch).args(["-c", "-arch", &arch, Self::INPUT]).output()?)
    }
}

/// The errors that name a kernel's line, each with that kernel's position in the batch.
fn located_errors(log: &str) -> impl Iterator<Item = (usize, &str)> {
    log.lines().filter_map(|line| {
        let place = line.split_once(Judge::INPUT)?.1.strip_prefix(", line ")?;
        let (number, message) = place.split_once("; ")?;
        let position = number.parse::<usize>().ok()?.checked_sub(Instance::FIRST_LINE)?;
        is_error(message).then_some((position, message))
    })
}

fn verdict_of_failure(output: &Output, log: &str) -> Verdict {
    let internal = ["nternal", "(C7", "<builtin>", "per-function comp"];
    if output.status.code().is_none() || internal.iter().any(|sign| log.contains(sign)) {
        return Verdict::FellOver;
    }
    let located = located_errors(log).next().map(|(_, message)| message);
    Verdict::Refused(located.or_else(|| log.lines().next()).unwrap_or_default().to_owned())
}

fn is_error(message: &str) -> bool {
    message.contains("error  ") || message.contains("fatal  ")
}
