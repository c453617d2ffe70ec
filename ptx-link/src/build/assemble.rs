//! From linked modules to cubins: by kernel where that is safe, and whole otherwise.

use std::cell::OnceCell;
use std::sync::Arc;

use ptx_parser::Target;
use ptx_parser::print::{Printed, Printer};
use ptx_toolchain::{Assembled, Job, Ptxas};

use super::report::Report;
use super::session::Session;
use super::units::Unit;
use super::{Assembly, messages};
use crate::Error;
use crate::split::Plan;

/// One cubin to make.
pub(super) struct Order {
    pub(super) target: Target,
    /// The index of its module among the units.
    pub(super) unit: usize,
    pub(super) ptxas: Arc<Ptxas>,
}

/// The texts that ptxas may be given for one unit.
struct Texts<'a> {
    unit: &'a Unit,
    options: Vec<String>,
    plan: Result<Plan, String>,
    whole: OnceCell<Printed>,
}

/// An order on its way.
struct Work<'a> {
    order: &'a Order,
    texts: &'a Texts<'a>,
    /// Or the reason to assemble the module whole.
    plan: Result<&'a Plan, String>,
    cubin: Option<Vec<u8>>,
}

/// Returns a cubin for each order. The parts of all of them are assembled together.
pub(super) fn cubins(
    orders: &[Order],
    units: &[Unit],
    session: &mut Session<'_>,
) -> Result<Vec<Vec<u8>>, Error> {
    let texts: Vec<OnceCell<Texts<'_>>> = units.iter().map(|_| OnceCell::new()).collect();
    let start = orders.iter().map(|order| {
        let texts = texts[order.unit].get_or_init(|| Texts::new(&units[order.unit], session));
        Work { order, texts, plan: texts.plan.as_ref().map_err(String::clone), cubin: None }
    });
    let mut all_work: Vec<Work<'_>> = start.collect();
    while all_work.iter().any(|work| work.cubin.is_none()) {
        let pending: Vec<_> = all_work.iter_mut().filter(|work| work.cubin.is_none()).collect();
        attempt(pending, session)?;
    }
    Ok(all_work.into_iter().filter_map(|work| work.cubin).collect())
}

/// Gives each piece of work its cubin, or takes its plan away for another attempt.
fn attempt(mut pending: Vec<&mut Work<'_>>, session: &mut Session<'_>) -> Result<(), Error> {
    let numbered = pending.iter().enumerate();
    let parts: Vec<(usize, &Printed)> = numbered
        .flat_map(|(owner, work)| work.parts().iter().map(move |part| (owner, part)))
        .collect();
    let jobs: Vec<Job<'_>> = parts.iter().map(|&(owner, part)| pending[owner].job(part)).collect();
    let results = match session.assembler().assemble(&jobs) {
        Ok(results) => results,
        Err(failure) => {
            let (owner, part) = parts[failure.job];
            let work = &mut pending[owner];
            // The whole module shows the errors of all kernels, and rules out the split as their cause.
            if work.plan.is_ok() && messages::refusal(&failure.error).is_some() {
                work.plan = Err("ptxas refused one of its parts".to_owned());
                return Ok(());
            }
            return Err(messages::failure(
                failure.error,
                part,
                &work.texts.unit.module,
                work.order.target,
            ));
        }
    };
    let mut results = results.into_iter();
    for work in pending {
        let own = results.by_ref().take(work.parts().len()).collect();
        work.finish(own, &mut session.report);
    }
    Ok(())
}

impl<'a> Texts<'a> {
    fn new(unit: &'a Unit, session: &Session<'_>) -> Self {
        let mut options = session.build.ptxas_options.clone();
        if unit.module.is_debug() {
            // As nvcc -G does, so that every line can take a breakpoint.
            options.extend(["--dont-merge-basicblocks", "--return-at-end"].map(String::from));
        }
        let plan = if unit.machine_code.is_empty() {
            Plan::new(&unit.module, &unit.graph, session.build.split, &options, &session.runner)
                .map_err(|why| why.to_string())
        } else {
            options.push("--compile-only".to_owned());
            Err("nvlink finishes it".to_owned())
        };
        Self { unit, options, plan, whole: OnceCell::new() }
    }
}

impl<'a> Work<'a> {
    fn parts(&self) -> &'a [Printed] {
        let whole = || self.texts.whole.get_or_init(|| Printer::module(&self.texts.unit.module));
        self.plan.as_ref().map_or_else(|_| std::slice::from_ref(whole()), |plan| plan.parts())
    }

    fn job(&self, part: &'a Printed) -> Job<'a> {
        let job =
            Job::new(&self.order.ptxas, &part.text, self.order.target).options(&self.texts.options);
        if self.plan.is_ok() { job } else { job.multithreaded() }
    }

    fn finish(&mut self, mut results: Vec<Assembled>, report: &mut Report) {
        let cubin = match self.plan {
            Ok(plan) => plan.join(&results.iter().map(|result| &*result.cubin).collect::<Vec<_>>()),
            Err(_) => Ok(std::mem::take(&mut results[0].cubin)),
        };
        match cubin {
            Ok(cubin) => self.cubin = Some(cubin),
            Err(why) => return self.plan = Err(why.to_string()),
        }
        for (result, part) in results.iter().zip(self.parts()) {
            report.warn(messages::relocate(&result.messages, part, &self.texts.unit.module));
        }
        let assembly = Assembly {
            target: self.order.target,
            ptxas: self.order.ptxas.release(),
            parts: results.len(),
            ptxas_runs: results.iter().filter(|result| !result.cached).count(),
            whole_because: self.plan.clone().err(),
        };
        let Assembly { target, parts, ptxas_runs, whole_because, .. } = &assembly;
        report.choose(match whole_because {
            Some(reason) => format!("{target}: the module is assembled whole because {reason}"),
            None => format!(
                "{target}: joined from {parts} parts, {} of them from the cache",
                parts - ptxas_runs
            ),
        });
        report.assemblies.push(assembly);
    }
}
