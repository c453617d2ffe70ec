//! Makes the cubin of each target: plans, assembles, and plans again until the launches are nvlink's.

use std::collections::BTreeSet;
use std::sync::Arc;

use ptx_parser::{Target, Version};
use ptx_toolchain::Ptxas;
use rustc_hash::FxHashSet;

use super::objects::{self, Outcome};
use super::parts::{Order, Refused, Workshop};
use super::probes::Questions;
use super::session::Session;
use super::{Assembly, launches, occupancy, whole};
use crate::merge::materialise;
use crate::plan::{Inlining, Part, Plan, Restraints, Settings};
use crate::resolve::SymbolId;
use crate::{Error, Input};

/// One cubin to make.
pub(super) struct Link<'r> {
    pub(super) target: Target,
    pub(super) inputs: &'r [Input],
    pub(super) inlining: Inlining<'r>,
    /// `None` if every unit has a cubin that is linked as it is.
    pub(super) ptxas: Option<Arc<Ptxas>>,
    /// Set if `ptxas` is older than the modules say that they need.
    pub(super) newest_version: Option<Version>,
}

pub(super) struct Made {
    /// Empty if it has gone to the caller's file.
    pub(super) cubin: Vec<u8>,
    pub(super) restraints: Restraints,
    /// The functions that may have others inlined in this cubin.
    pub(super) optimised: BTreeSet<String>,
}

impl Made {
    fn whole(cubin: Vec<u8>) -> Self {
        Self { cubin, restraints: Restraints::default(), optimised: BTreeSet::new() }
    }
}

/// Returns one for each link, and leaves no probe pending.
pub(super) fn make(
    links: &mut [Link<'_>],
    workshop: &mut Workshop,
    session: &mut Session<'_>,
) -> Result<Vec<Made>, Error> {
    let mut restraints = vec![Restraints::default(); links.len()];
    let (mut made, mut questions) = (Vec::new(), Vec::new());
    for link in links.iter() {
        let whole = link.inlining.lacks_abi().map(|why| whole::as_last_resort(link, why, session));
        questions.push(match whole {
            Some(_) => Questions::default(),
            None => workshop.probes.ask(
                link.inlining.resolution,
                &link.inlining.to_pin(false),
                link,
                session,
            )?,
        });
        made.push(whole.transpose()?.map(Made::whole));
    }
    session.stopwatch.lap("check fusion");
    // Each round that does not finish a link restrains it further, so they come to an end.
    while made.iter().any(Option::is_none) {
        for (link, questions) in links.iter_mut().zip(&questions) {
            link.inlining.probed = workshop.probes.answers_to(questions);
        }
        let links = &*links;
        let pending = Vec::from_iter((0..links.len()).filter(|&at| made[at].is_none()));
        let plans = Vec::from_iter(
            pending.iter().map(|&at| links[at].plan(true, restraints[at].clone(), session)),
        );
        session.stopwatch.lap("plan");
        let order =
            |(&at, plan): (&usize, _)| links[at].order(plan, session, |part| has_roots(part, plan));
        let mut orders = Vec::from_iter(pending.iter().zip(&plans).map(order));
        let refused = workshop.assemble(&mut orders, session)?;
        workshop.probes.finish(session)?;
        let is_outdated =
            |&at: &usize| links[at].inlining.probed != workshop.probes.answers_to(&questions[at]);
        if pending.iter().any(is_outdated) {
            continue;
        }
        if let Some(refused) = refused {
            let (plan, at) = (&plans[refused.order], pending[refused.order]);
            if let Err(error) = recover(refused, plan, &mut restraints[at]) {
                made[at] = Some(Made::whole(whole::after_refusal(&links[at], error, session)?));
            }
            continue;
        }
        let before = restraints.clone();
        if !check_launches(links, &pending, &orders, &mut restraints, workshop, session)? {
            continue;
        }
        for (&at, order) in pending.iter().zip(&orders) {
            if restraints[at] == before[at] {
                made[at] =
                    links[at].limit_and_finish(order, &mut restraints[at], workshop, session)?;
            }
        }
    }
    workshop.probes.finish(session)?;
    Ok(made.into_iter().flatten().collect())
}

/// Restrains the next plan so that ptxas may take the part, or else fails with what ptxas said.
fn recover(
    Refused { part, error, .. }: Refused,
    plan: &Plan<'_>,
    restraints: &mut Restraints,
) -> Result<(), Error> {
    let (resolution, part) = (plan.resolution(), &plan.parts[part]);
    if !part.is_optimised {
        return launches::fit_callees(error, plan.inlining, restraints);
    }
    // Without inlining it may do, and if not, the error is shown in the code as it was written.
    restraints
        .held
        .extend(part.members.iter().map(|&it| resolution.name(resolution.id(it)).to_owned()));
    Ok(())
}

/// Whether a part has anything that is kept for its own sake.
fn has_roots(part: &Part, plan: &Plan<'_>) -> bool {
    let resolution = plan.resolution();
    part.members.iter().any(|&site| resolution.marks.is_root(resolution.id(site)))
}

/// `orders` belong to the links at `pending`. Returns whether all have been checked.
fn check_launches(
    links: &[Link<'_>],
    pending: &[usize],
    orders: &[Order<'_>],
    restraints: &mut [Restraints],
    workshop: &mut Workshop,
    session: &mut Session<'_>,
) -> Result<bool, Error> {
    let mut doubtful = Vec::new();
    for (&at, order) in
        pending.iter().zip(orders).filter(|(_, it)| it.plan.parts.iter().any(|it| it.is_optimised))
    {
        let files = objects::files(order, false, &session.runner)?.unwrap_or_default();
        let resources =
            cubin::resources(&objects::parse(&files, order.plan.resolution(), &session.runner)?);
        let suspects = launches::suspects(order.plan.changes(), &resources, order.target);
        doubtful.extend((!suspects.is_empty()).then_some((at, order, suspects)));
    }
    session.stopwatch.lap("check launches");

    let plans = Vec::from_iter(
        doubtful.iter().map(|&(at, ..)| links[at].plan(false, restraints[at].clone(), session)),
    );
    let baseline = |((at, _, suspects), plan): (&(usize, _, Vec<SymbolId>), _)| {
        links[*at].baseline(plan, suspects, session)
    };
    let mut baselines = Vec::from_iter(doubtful.iter().zip(&plans).map(baseline));
    if let Some(refused) = workshop.assemble(&mut baselines, session)? {
        let order = refused.order;
        return recover(refused, &plans[order], &mut restraints[doubtful[order].0]).map(|()| false);
    }
    for ((at, order, suspects), baseline) in doubtful.iter().zip(&baselines) {
        let files =
            |order| objects::files(order, false, &session.runner).map(Option::unwrap_or_default);
        let resources = |files| {
            objects::parse(files, order.plan.resolution(), &session.runner)
                .map(|it| cubin::resources(&it))
        };
        let (before, after) = (files(baseline)?, files(order)?);
        let (changes, both) = (order.plan.changes(), [&resources(&before)?, &resources(&after)?]);
        let grown = launches::with_grown_frames(changes, both);
        launches::restrain(changes, suspects, grown, both, order.target, &mut restraints[*at]);
    }
    session.stopwatch.lap("check launches");
    Ok(true)
}

impl Link<'_> {
    /// Whether its cubin can show what the same program needs as one module.
    pub(super) fn informs_whole(&self) -> bool {
        let inlining = &self.inlining;
        self.ptxas.is_some()
            && (inlining.resolution.kept().any(|id| inlining.gains(id))
                || inlining.unbounded_callers().next().is_some())
    }

    pub(super) fn plan(
        &self,
        optimises: bool,
        restraints: Restraints,
        session: &Session<'_>,
    ) -> Plan<'_> {
        let settings = Settings {
            split: session.build.split,
            keeps_cubins: session.build.ptxas_options.is_empty() || self.ptxas.is_none(),
            optimises: optimises && self.ptxas.is_some(),
            newest_version: self.newest_version,
        };
        Plan::new(&self.inlining, settings, restraints, &session.runner)
    }

    fn order<'a>(
        &'a self,
        plan: &'a Plan<'a>,
        session: &Session<'_>,
        is_root: impl Fn(&Part) -> bool,
    ) -> Order<'a> {
        Order::new(plan, self.target, self.ptxas.as_deref(), &session.build.ptxas_options, is_root)
    }

    /// As much of nvlink's code as decides the resources of these kernels.
    pub(super) fn baseline<'a>(
        &'a self,
        plan: &'a Plan<'a>,
        kernels: &[SymbolId],
        session: &Session<'_>,
    ) -> Order<'a> {
        let Inlining { resolution, graph, .. } = &self.inlining;
        let is_reached = graph.may_be_reached(kernels.iter().copied());
        // What a pointer may reach depends on whose address is taken anywhere.
        let has_pointers =
            resolution.kept().any(|id| is_reached[id.0] && graph.calls_indirectly(id));
        let takes_address =
            |id| resolution.uses(id).any(|edge| graph.is_address_taken(resolution.id(edge.to)));
        let counts = |id: SymbolId| is_reached[id.0] || has_pointers && takes_address(id);
        self.order(plan, session, |part| {
            part.members.iter().any(|&site| counts(resolution.id(site)))
        })
    }

    /// Finishes `order`, or the same with the limits that raise its [`occupancy`].
    fn limit_and_finish(
        &self,
        order: &Order<'_>,
        restraints: &mut Restraints,
        workshop: &mut Workshop,
        session: &mut Session<'_>,
    ) -> Result<Option<Made>, Error> {
        let (base, runner) = (restraints.clone(), session.runner.clone());
        let plan_with = |limits: &occupancy::Limits, session: &Session<'_>| {
            let mut limited = base.clone();
            limited.callee_limits.extend(limits.clone());
            self.plan(true, limited, session)
        };
        let limits = occupancy::limits(order, &runner, |limits| {
            let plan = plan_with(limits, session);
            let order = self.assembled(&plan, workshop, session)?;
            order.map(|it| occupancy::usages(&it, &runner)).transpose()
        })?;
        let plan = (!limits.is_empty()).then(|| plan_with(&limits, session));
        let limited = plan.as_ref().map(|it| self.assembled(it, workshop, session)).transpose()?;
        self.finish(limited.flatten().as_ref().unwrap_or(order), restraints, workshop, session)
    }

    /// `None` if ptxas refuses a part.
    fn assembled<'a>(
        &'a self,
        plan: &'a Plan<'a>,
        workshop: &mut Workshop,
        session: &mut Session<'_>,
    ) -> Result<Option<Order<'a>>, Error> {
        workshop.assembled(self.order(plan, session, |part| has_roots(part, plan)), session)
    }

    /// `None` if it takes another round.
    fn finish(
        &self,
        order: &Order<'_>,
        restraints: &mut Restraints,
        workshop: &mut Workshop,
        session: &mut Session<'_>,
    ) -> Result<Option<Made>, Error> {
        let (plan, target, resolution) = (order.plan, self.target, self.inlining.resolution);
        let Some(files) = objects::files(order, true, &session.runner)? else {
            restraints.has_real_lines = true;
            return Ok(None);
        };
        let outcome = objects::link(order, &files, self.ptxas.as_deref(), session);
        session.stopwatch.lap("link cubins");
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) => {
                let fitted = launches::fit_callees(error, &self.inlining, restraints);
                return fitted.map(|()| None).map_err(|error| whole::explain(self, error, session));
            }
        };
        let cubin = match outcome {
            Outcome::NeedsNvlink(reason) => {
                whole::instead_of_nvlink(self, order, &reason, session)?
            }
            Outcome::Linked(cubin) => match whole::to_align(self, &cubin, order, session)? {
                Some(aligned) => aligned,
                None => {
                    workshop.report(order, session)?;
                    self.report(
                        order,
                        workshop.ptxas_runs.get(&target).copied().unwrap_or(0),
                        session,
                    )?;
                    cubin
                }
            },
        };
        let optimised = resolution
            .kept()
            .filter(|&id| plan.is_optimised(id))
            .map(|id| resolution.name(id).to_owned());
        Ok(Some(Made { cubin, restraints: restraints.clone(), optimised: optimised.collect() }))
    }

    fn report(
        &self,
        order: &Order<'_>,
        ptxas_runs: usize,
        session: &mut Session<'_>,
    ) -> Result<(), Error> {
        let (plan, target, resolution) = (order.plan, self.target, self.inlining.resolution);
        let (parts, kept) = (
            order.cubins.iter().flatten().count(),
            plan.keeps_cubin.iter().filter(|&&it| it).count(),
        );
        let cached = order.cubins.iter().flatten().filter(|it| it.cached).count();
        let beside = if kept > 0 {
            format!(", and {kept} of the inputs' own cubins")
        } else {
            String::new()
        };
        session.report.choose(format!(
            "{target}: linked from {parts} parts, {cached} of them from the cache{beside}"
        ));
        if let Some(ptxas) = &self.ptxas {
            session.report.assemblies.push(Assembly {
                target,
                ptxas: ptxas.release(),
                parts,
                ptxas_runs,
                whole_because: None,
            });
        }
        if session.build.report_inlining {
            let optimised =
                Vec::from_iter((0..plan.parts.len()).filter(|&at| plan.parts[at].is_optimised));
            let names =
                resolution.kept().filter(|&id| plan.is_optimised(id)).map(|id| resolution.name(id));
            let (names, mut decisions) = (
                FxHashSet::from_iter(names),
                materialise(plan, &optimised, &session.runner)?.decisions,
            );
            decisions.retain(|it| names.contains(it.caller.as_str()));
            let others = resolution.kept().filter(|&id| !plan.is_optimised(id));
            decisions.extend(others.flat_map(|id| self.inlining.kept_calls(id)));
            session.report.decide(decisions);
        }
        Ok(())
    }
}
