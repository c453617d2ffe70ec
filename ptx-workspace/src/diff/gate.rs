//! What fails a comparison.

use std::fmt;

use ptx_parser::diagnostic::nearest_name;
use ptx_parser::{Diagnostic, Severity};

use super::{Kernel, Metric, Pair};
use crate::error::{NOT_MEASURED, RESOURCE_LIMIT, RESOURCE_REGRESSION};

const COUNTS: [&str; 2] = ["added", "removed"];
/// How many kernels a message about several of them names.
const NAMED: usize = 5;

/// How much worse each kernel may get, and how bad it may be. The default lets everything pass.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gate {
    tolerances: [Option<Amount>; Metric::ALL.len()],
    limits: [Option<u64>; Metric::ALL.len()],
    /// In the order of [`COUNTS`].
    counts: [Option<u64>; COUNTS.len()],
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Amount {
    Absolute(u64),
    Percent(f64),
}

impl Gate {
    /// Sets by how much a [`Metric`] may get worse, as `8` or `5%`, or how many kernels may be `added` or `removed`.
    /// Occupancy counts in points of its percentage.
    ///
    /// # Errors
    ///
    /// What is wrong with the name or the amount.
    pub fn set_tolerance(&mut self, name: &str, amount: &str) -> Result<(), String> {
        if let Some(at) = COUNTS.iter().position(|&count| count == name) {
            self.counts[at] = Some(number(amount)?);
            return Ok(());
        }
        let metric = metric(name, &COUNTS)?;
        self.tolerances[metric as usize] = Some(match amount.strip_suffix('%') {
            Some(percent) if metric != Metric::Occupancy => {
                let percent =
                    percent.trim().parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0);
                Amount::Percent(
                    percent.ok_or_else(|| format!("`{amount}` is not a percentage such as 5%"))?,
                )
            }
            points => Amount::Absolute(number(points.unwrap_or(amount))?),
        });
        Ok(())
    }

    /// Sets the highest value of a [`Metric`], or for occupancy the lowest.
    ///
    /// # Errors
    ///
    /// What is wrong with the name or the value.
    pub fn set_limit(&mut self, name: &str, value: &str) -> Result<(), String> {
        let metric = metric(name, &[])?;
        let points = value.strip_suffix('%').filter(|_| metric == Metric::Occupancy);
        self.limits[metric as usize] = Some(number(points.unwrap_or(value))?);
        Ok(())
    }

    /// An error for each way in which the kernels fail. `named` gives a kernel's name for a message.
    pub fn check(&self, pairs: &[Pair], named: impl Fn(&str) -> String) -> Vec<Diagnostic> {
        let named = |kernel: &Kernel| format!("`{}` for {}", named(&kernel.name), kernel.target);
        let mut found = Vec::new();
        for pair in pairs {
            let faults = Metric::ALL
                .into_iter()
                .flat_map(|it| [self.regression(pair, it), self.excess(pair, it)]);
            found.extend(faults.flatten().map(|mut error| {
                error.message = format!("{}: {}", named(pair.kernel()), error.message);
                error
            }));
        }
        let listed = |mut diagnostic: Diagnostic, kernels: &[&Pair]| {
            diagnostic.help.extend(kernels.iter().take(NAMED).map(|it| named(it.kernel())));
            diagnostic
        };
        let added: Vec<_> = pairs.iter().filter(|it| it.old.is_none()).collect();
        let removed: Vec<_> = pairs.iter().filter(|it| it.new.is_none()).collect();
        for ((kernels, most), change) in [added, removed].iter().zip(self.counts).zip(COUNTS) {
            if let Some(most) = most.filter(|&most| kernels.len() as u64 > most) {
                let message = format!(
                    "more kernels were {change} than the tolerance of {most}: {}",
                    kernels.len()
                );
                found.push(listed(Diagnostic::error(&RESOURCE_REGRESSION, message), kernels));
            }
        }
        found.extend(
            self.unmeasured(pairs).map(|(diagnostic, kernels)| listed(diagnostic, &kernels)),
        );
        found
    }

    fn regression(&self, pair: &Pair, metric: Metric) -> Option<Diagnostic> {
        let (tolerance, (old, new)) = (self.tolerances[metric as usize]?, pair.resources()?);
        let worsening = metric.worsening(old[metric], new[metric]);
        let is_tolerated = match tolerance {
            Amount::Absolute(most) => worsening <= most,
            Amount::Percent(most) => 100.0 * worsening as f64 <= most * old[metric]? as f64,
        };
        let [old, new] = [old, new].map(|it| metric.show(it[metric]));
        let message =
            format!("{} went from {old} to {new}, and the tolerance is {tolerance}", metric.name());
        (!is_tolerated).then(|| Diagnostic::error(&RESOURCE_REGRESSION, message))
    }

    fn excess(&self, pair: &Pair, metric: Metric) -> Option<Diagnostic> {
        let (limit, value) =
            (Some(self.limits[metric as usize]?), pair.new.as_ref()?.resources?[metric]);
        let message = format!(
            "{} is at {}, and the limit is {}",
            metric.name(),
            metric.show(value),
            metric.show(limit)
        );
        (metric.worsening(limit, value) > 0).then(|| Diagnostic::error(&RESOURCE_LIMIT, message))
    }

    /// A gate that measures nothing must not look like one that passed.
    fn unmeasured<'p>(&self, pairs: &'p [Pair]) -> Option<(Diagnostic, Vec<&'p Pair>)> {
        let compares = self.tolerances.iter().any(Option::is_some);
        if !compares && self.limits.iter().all(Option::is_none) {
            return None;
        }
        let has_code =
            |kernel: &Option<Kernel>| kernel.as_ref().is_some_and(|it| it.resources.is_some());
        let is_measured = |pair: &Pair| has_code(&pair.new) && (!compares || has_code(&pair.old));
        let is_subject = |pair: &&Pair| pair.new.is_some() && (!compares || pair.old.is_some());
        let missed: Vec<_> =
            pairs.iter().filter(is_subject).filter(|it| !is_measured(it)).collect();
        let (severity, message) = match &missed[..] {
            _ if missed.iter().any(|it| has_code(&it.old)) => {
                (Severity::Error, "kernels that had machine code now have only PTX")
            }
            _ if pairs.iter().any(is_measured) => missed.first().and(Some((
                Severity::Warning,
                "some kernels have only PTX, so they are not measured",
            )))?,
            [] if compares => (
                Severity::Error,
                "no kernel is in both files for the same target, so nothing is compared",
            ),
            [] => (Severity::Error, "the new file has no kernel to measure"),
            _ => (
                Severity::Error,
                "the kernels have only PTX, so nothing is measured; compare what `ptx build` makes of it",
            ),
        };
        Some((Diagnostic::new(severity, &NOT_MEASURED, message), missed))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absolute(amount) => amount.fmt(f),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

fn number(text: &str) -> Result<u64, String> {
    text.trim().parse().map_err(|_| format!("`{text}` is not a whole number of 0 or more"))
}

/// `others` are the further names that the caller takes.
fn metric(name: &str, others: &[&'static str]) -> Result<Metric, String> {
    Metric::ALL.into_iter().find(|metric| metric.name() == name).ok_or_else(|| {
        let known = [&Metric::ALL.map(Metric::name), others].concat();
        match nearest_name(name, &known) {
            Some(meant) => format!("nothing is called `{name}`; did you mean `{meant}`?"),
            None => format!("`{name}` is none of {}", known.join(", ")),
        }
    })
}
