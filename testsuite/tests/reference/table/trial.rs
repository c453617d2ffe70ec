//! Puts cases before both judges, and sums up where they differ.

use std::collections::BTreeMap;

use anyhow::Result;

use super::instance::Instance;
use super::judge::{Depth, Judge, Verdict};
use super::platform::Platform;

pub(super) struct Case {
    /// Which form it was drawn from.
    pub(super) row: usize,
    pub(super) instance: Instance,
    pub(super) platform: Platform,
    pub(super) depth: Depth,
}

pub(super) struct Outcome {
    pub(super) case: Case,
    our_error: Option<String>,
    ptxas: Verdict,
}

impl Outcome {
    pub(super) fn both_accept(&self) -> bool {
        self.our_error.is_none() && self.ptxas == Verdict::Accepted
    }

    pub(super) fn ptxas_refuses(&self) -> bool {
        matches!(self.ptxas, Verdict::Refused(_))
    }

    pub(super) fn we_miss(&self) -> bool {
        self.our_error.is_none() && self.ptxas_refuses()
    }

    pub(super) fn we_refuse_wrongly(&self) -> bool {
        self.our_error.is_some() && self.ptxas == Verdict::Accepted
    }
}

pub(super) fn try_cases(cases: Vec<Case>) -> Result<Vec<Outcome>> {
    let judge = Judge::new()?;
    let ours = |case: Case| {
        let our_error = case.instance.our_error(case.platform);
        Outcome { case, our_error, ptxas: Verdict::Accepted }
    };
    let mut outcomes: Vec<_> = cases.into_iter().map(ours).collect();
    ask(&judge, Depth::Check, outcomes.iter_mut())?;
    // Some errors show only when ptxas assembles, so it has that chance before we are called wrong.
    let doubtful = |it: &&mut Outcome| {
        it.we_refuse_wrongly() || (it.both_accept() && it.case.depth == Depth::Assemble)
    };
    ask(&judge, Depth::Assemble, outcomes.iter_mut().filter(doubtful))?;
    Ok(outcomes)
}

fn ask<'a>(judge: &Judge, depth: Depth, open: impl Iterator<Item = &'a mut Outcome>) -> Result<()> {
    let mut by_platform = BTreeMap::<_, Vec<_>>::new();
    for outcome in open {
        by_platform.entry(outcome.case.platform).or_default().push(outcome);
    }
    for (platform, outcomes) in by_platform {
        let instances: Vec<_> = outcomes.iter().map(|it| &it.case.instance).collect();
        let verdicts = judge.verdicts(platform, depth, &instances)?;
        for (outcome, verdict) in outcomes.into_iter().zip(verdicts) {
            outcome.ptxas = verdict;
        }
    }
    Ok(())
}

/// One line for each form and complaint, with the first case and how many more there are.
pub(super) fn report<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for outcome in outcomes {
        let complaint = match (&outcome.ptxas, &outcome.our_error) {
            (Verdict::Refused(message), _) => format!("ptxas: {message}"),
            (_, ours) => format!("we: {}", ours.as_deref().unwrap_or_default()),
        };
        groups.entry((outcome.case.row, complaint)).or_default().push(&outcome.case);
    }
    let line = |((_, complaint), cases): (_, Vec<&Case>)| {
        format!(
            "[{}] {} ({} like it) -- {complaint}",
            cases[0].platform,
            cases[0].instance,
            cases.len()
        )
    };
    groups.into_iter().map(line).collect()
}
