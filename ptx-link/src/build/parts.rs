//! From plans to relocatable cubins: out of the cache where a part's key is known, and through ptxas otherwise.
//!
//! A part is needed if it has a kernel or data, or if a needed cubin names one of its functions. So a function
//! that has been inlined everywhere is not assembled.

use std::sync::Arc;
use std::{panic, slice, thread};

use fatbin_writer::Parallel;
use ptx_parser::Target;
use ptx_toolchain::{Assembled, Digest, Job, Ptxas};
use rustc_hash::{FxHashMap, FxHashSet};

use super::messages;
use super::probes::Probes;
use super::session::Session;
use crate::Error;
use crate::input::{PtxasOptions, Unit};
use crate::merge::{PartText, materialise};
use crate::plan::{Part, Plan};
use crate::resolve::Site;

/// From this many statements on, the functions of a part are worth assembling on several threads.
const LARGE: u64 = 1_000;

/// The parts of one plan, for one target.
pub(super) struct Order<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) target: Target,
    /// `None` only if the plan has no parts.
    pub(super) ptxas: Option<&'a Ptxas>,
    /// ptxas's arguments for each unit, and for the parts that have their own.
    arguments: Vec<Vec<String>>,
    own_arguments: FxHashMap<usize, Vec<String>>,
    is_root: Vec<bool>,
    /// The parts that define each function, other than roots.
    owners: FxHashMap<&'a str, Vec<usize>>,
    /// The cubin of each part that is needed.
    pub(super) cubins: Vec<Option<Arc<Assembled>>>,
}

/// What this build has made so far. Targets share texts, and a changed plan most of its cubins.
#[derive(Default)]
pub(super) struct Workshop {
    texts: FxHashMap<Digest, PartText>,
    cubins: FxHashMap<Digest, Arc<Assembled>>,
    pub(super) probes: Probes,
    pub(super) ptxas_runs: FxHashMap<Target, usize>,
}

/// ptxas has refused a part. Another plan may yet do.
pub(super) struct Refused {
    pub(super) order: usize,
    pub(super) part: usize,
    pub(super) error: Error,
}

impl<'a> Order<'a> {
    pub(super) fn new(
        plan: &'a Plan<'a>,
        target: Target,
        ptxas: Option<&'a Ptxas>,
        user: &[String],
        is_root: impl Fn(&Part) -> bool,
    ) -> Self {
        let resolution = plan.resolution();
        let arguments = |unit: &Unit| {
            let recorded = unit.ptx.as_ref().map(|ptx| ptx.options.clone()).unwrap_or_default();
            let mut words = ptxas_arguments(&recorded, unit.is_debug(), user);
            words.push("--compile-only".to_owned());
            words
        };
        let is_root = Vec::from_iter(plan.parts.iter().map(is_root));
        let mut owners = FxHashMap::<_, Vec<_>>::default();
        for (at, part) in plan.parts.iter().enumerate().filter(|&(at, _)| !is_root[at]) {
            part.members.iter().for_each(|&site| {
                owners.entry(resolution.name(resolution.id(site))).or_default().push(at)
            });
        }
        let arguments = Vec::from_iter(resolution.units.iter().map(arguments));
        let limited = |(at, part): (usize, &Part)| {
            let limit = format!("--device-function-maxrregcount={}", plan.callee_limit(part)?);
            Some((at, [&arguments[part.unit][..], &[limit]].concat()))
        };
        let own_arguments = plan.parts.iter().enumerate().filter_map(limited).collect();
        Self {
            plan,
            target,
            ptxas,
            arguments,
            own_arguments,
            is_root,
            owners,
            cubins: vec![None; plan.parts.len()],
        }
    }

    /// Whether the options of a unit, or the user's, limit its registers.
    pub(super) fn limits_registers(&self, unit: usize) -> bool {
        self.arguments[unit].iter().any(|it| it.contains("maxrregcount"))
    }

    fn job<'j>(&'j self, part: usize, text: &'j str) -> Option<Job<'j>> {
        let (own, part) = (self.own_arguments.get(&part), &self.plan.parts[part]);
        let job = Job::new(self.ptxas?, text, self.target)
            .options(own.unwrap_or(&self.arguments[part.unit]))
            .known_as(part.key);
        let functions = part
            .members
            .iter()
            .filter(|&&it| self.plan.resolution().global(it).function().is_some());
        Some(if part.weight >= LARGE && functions.count() > 1 { job.multithreaded() } else { job })
    }

    fn owners_of<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<usize> {
        names.filter_map(|name| self.owners.get(name)).flatten().copied().collect()
    }

    /// A weak definition counts as a use, since another may be chosen in its place.
    fn named_by(&self, cubin: &[u8]) -> Vec<usize> {
        let object = (!self.owners.is_empty()).then(|| cubin::Object::parse(cubin).ok()).flatten();
        let symbols = object.iter().flat_map(|object| object.symbols());
        self.owners_of(
            symbols
                .filter(|it| !it.is_defined || it.binding == cubin::Binding::Weak)
                .map(|it| it.name),
        )
    }

    /// Fills `cubins` as far as they are at hand, and returns the needed parts that are not.
    fn gather(&mut self, workshop: &mut Workshop, session: &Session<'_>) -> Vec<usize> {
        let (assembler, units) = (session.assembler(), &self.plan.resolution().units);
        let kept = units
            .iter()
            .zip(&self.plan.keeps_cubin)
            .filter(|&(_, &keeps)| keeps && !self.owners.is_empty());
        let kept = Vec::from_iter(kept.filter_map(|(unit, _)| unit.cubin.as_ref()?.bytes().ok()));
        let mut level = Vec::from_iter((0..self.cubins.len()).filter(|&at| self.is_root[at]));
        level.extend(session.runner.map(&kept, |cubin| self.named_by(cubin)).into_iter().flatten());

        let (mut is_seen, mut missing) = (vec![false; self.cubins.len()], Vec::new());
        loop {
            level.retain(|&at| !std::mem::replace(&mut is_seen[at], true));
            if level.is_empty() {
                return missing;
            }
            let found = session.runner.map(&level, |&at| {
                let job = self.job(at, "")?;
                let known =
                    self.cubins[at].as_ref().or_else(|| workshop.cubins.get(&job.key())).cloned();
                let cubin = known.or_else(|| assembler.look_up(&job).map(Arc::new))?;
                Some((self.named_by(&cubin.cubin), cubin))
            });
            for (at, found) in std::mem::take(&mut level).into_iter().zip(found) {
                let Some((named, cubin)) = found else {
                    missing.push(at);
                    continue;
                };
                self.cubins[at] = Some(cubin);
                level.extend(named);
            }
        }
    }

    /// `parts`, and those that `next` leads to and that have no cubin yet.
    fn closure(&self, mut parts: Vec<usize>, next: impl Fn(usize) -> Vec<usize>) -> Vec<usize> {
        let (mut seen, mut at) = (FxHashSet::from_iter(parts.iter().copied()), 0);
        while let Some(&part) = parts.get(at) {
            parts.extend(
                next(part).into_iter().filter(|&it| self.cubins[it].is_none() && seen.insert(it)),
            );
            at += 1;
        }
        parts
    }
}

impl Workshop {
    /// Gives each order the cubins that it needs. The parts of all are assembled together.
    pub(super) fn assemble(
        &mut self,
        orders: &mut [Order<'_>],
        session: &mut Session<'_>,
    ) -> Result<Option<Refused>, Error> {
        if let [order] = orders
            && let Some(refused) = self.start_early(order, session)?
        {
            return Ok(Some(refused));
        }
        loop {
            let mut wanted = Vec::new();
            for (index, order) in orders.iter_mut().enumerate() {
                let missing = order.gather(self, session);
                session.stopwatch.lap("look up");
                wanted.extend(
                    self.prepare(order, missing, session)?.into_iter().map(|part| (index, part)),
                );
            }
            if wanted.is_empty() {
                return Ok(None);
            }
            if let Some(refused) = self.run(orders, wanted, session)? {
                return Ok(Some(refused));
            }
        }
    }

    /// The same for one order. `None` if ptxas refuses a part.
    pub(super) fn assembled<'a>(
        &mut self,
        mut order: Order<'a>,
        session: &mut Session<'_>,
    ) -> Result<Option<Order<'a>>, Error> {
        let refused = self.assemble(slice::from_mut(&mut order), session)?;
        Ok(refused.is_none().then_some(order))
    }

    /// After an edit that other inputs cannot see, assembles what it changed while the other roots are read.
    /// Whatever this misses is found afterwards.
    fn start_early(
        &mut self,
        order: &mut Order<'_>,
        session: &mut Session<'_>,
    ) -> Result<Option<Refused>, Error> {
        let (plan, resolution) = (order.plan, order.plan.resolution());
        let is_edited = |at: usize| resolution.units[plan.parts[at].unit].is_parsed();
        if (0..plan.parts.len()).all(is_edited) {
            return Ok(None);
        }
        let assembler = session.assembler();
        let is_missing = |&at: &usize| {
            let lacks =
                |job: Job<'_>| !self.cubins.contains_key(&job.key()) && !assembler.has(&job);
            is_edited(at) && order.job(at, "").is_some_and(lacks)
        };
        let (missing, mut others): (Vec<_>, Vec<_>) = (0..plan.parts.len()).partition(is_missing);
        let is_callable_elsewhere = |&site: &Site| {
            let global = resolution.global(site);
            global.linkage.is_some() && global.function().is_some_and(|it| !it.is_kernel)
        };
        let is_contained = |&at: &usize| {
            order.is_root[at] && !plan.parts[at].members.iter().any(is_callable_elsewhere)
        };
        if missing.is_empty() || !missing.iter().all(is_contained) {
            return Ok(None);
        }
        others.retain(|&at| order.is_root[at]);
        session.stopwatch.lap("look up");
        self.materialise(plan, &missing, session)?;

        let (runner, shared) = (session.runner.clone(), &*order);
        let look_up = |&at: &usize| assembler.look_up(&shared.job(at, "")?).map(Arc::new);
        let wanted = missing.into_iter().map(|at| (0, at)).collect();
        let (refused, found) = thread::scope(|scope| {
            let reader = scope.spawn(|| runner.map(&others, look_up));
            let refused = self.run(slice::from_ref(shared), wanted, session);
            (refused, reader.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
        });
        others.into_iter().zip(found).for_each(|(at, cubin)| order.cubins[at] = cubin);
        refused
    }

    /// Reports what ptxas said of the order's parts. Those from the cache need their text for that.
    pub(super) fn report(
        &mut self,
        order: &Order<'_>,
        session: &mut Session<'_>,
    ) -> Result<(), Error> {
        let said = |at: usize| order.cubins[at].as_ref().map_or(&[][..], |it| &it.messages);
        let talkative = Vec::from_iter((0..order.cubins.len()).filter(|&at| !said(at).is_empty()));
        self.materialise(order.plan, &talkative, session)?;
        for at in talkative {
            session
                .report
                .warn(messages::relocate(said(at), &self.texts[&order.plan.parts[at].key]));
        }
        Ok(())
    }

    /// Makes the texts of the missing parts, and returns the parts that those need in turn, with them.
    fn prepare(
        &mut self,
        order: &Order<'_>,
        missing: Vec<usize>,
        session: &mut Session<'_>,
    ) -> Result<Vec<usize>, Error> {
        let (plan, resolution) = (order.plan, order.plan.resolution());
        // Which calls stay is known only afterwards, and one batch is cheaper than one for each level of calls.
        let may_need = order.closure(missing.clone(), |at| {
            let edges = plan.parts[at].members.iter().flat_map(|&site| resolution.edges(site));
            order.owners_of(edges.map(|edge| resolution.name(resolution.id(edge.to))))
        });
        self.materialise(plan, &may_need, session)?;
        let text = |at: usize| self.texts.get(&plan.parts[at].key);
        Ok(order.closure(missing, |at| {
            order
                .owners_of(text(at).iter().flat_map(|it| &it.uses).map(String::as_str))
                .into_iter()
                .filter(|&it| text(it).is_some())
                .collect()
        }))
    }

    fn materialise(
        &mut self,
        plan: &Plan<'_>,
        parts: &[usize],
        session: &mut Session<'_>,
    ) -> Result<(), Error> {
        session.runner.check_cancelled()?;
        let lacking = Vec::from_iter(
            parts.iter().copied().filter(|&at| !self.texts.contains_key(&plan.parts[at].key)),
        );
        let made = materialise(plan, &lacking, &session.runner)?;
        session.report.warn(made.warnings);
        self.texts.extend(made.texts.into_iter().map(|(at, text)| (plan.parts[at].key, text)));
        session.stopwatch.lap("materialise");
        Ok(())
    }

    fn run(
        &mut self,
        orders: &[Order<'_>],
        wanted: Vec<(usize, usize)>,
        session: &mut Session<'_>,
    ) -> Result<Option<Refused>, Error> {
        let text = |(order, part): (usize, usize)| &self.texts[&orders[order].plan.parts[part].key];
        let jobs = wanted
            .into_iter()
            .filter_map(|it| Some((it, orders[it.0].job(it.1, &text(it).printed.text)?)));
        let mut keys = FxHashSet::default();
        let (wanted, jobs): (Vec<_>, Vec<_>) =
            jobs.filter(|(_, job)| keys.insert(job.key())).unzip();
        let results = self.probes.assemble_with(&jobs, session);
        session.stopwatch.lap("assemble");
        let failure = match results {
            Ok(results) => {
                for (job, result) in jobs.iter().zip(results) {
                    *self.ptxas_runs.entry(job.target).or_default() += usize::from(!result.cached);
                    self.cubins.insert(job.key(), Arc::new(result));
                }
                return Ok(None);
            }
            Err(failure) => failure,
        };
        let Some(&(order, part)) = wanted.get(failure.job) else {
            return Err(failure.error.into());
        };
        match messages::failure(failure.error, text((order, part)), orders[order].target) {
            error @ Error::Input(_) => Ok(Some(Refused { order, part, error })),
            error => Err(error),
        }
    }
}

/// What a module's compiler recorded, and then what the user gives, which overrides it.
pub(super) fn ptxas_arguments(
    recorded: &PtxasOptions,
    is_debug: bool,
    user: &[String],
) -> Vec<String> {
    // As nvcc -G does, so that every line can take a breakpoint.
    let for_debugger = PtxasOptions::parse(
        ["--dont-merge-basicblocks", "--return-at-end"].into_iter().filter(|_| is_debug),
    );
    let own =
        recorded.and(&for_debugger).without(&PtxasOptions::parse(user.iter().map(String::as_str)));
    own.words().chain(user.iter().cloned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::pipeline::Caller;
    use crate::input::Validation;
    use crate::plan::{Inlining, Restraints, Settings, Split};
    use crate::select::{Goal, Output};
    use crate::{Build, Input, Outcome};

    fn with_plan<T>(texts: &[String], split: Split, work: impl Fn(&Plan, &Session) -> T) -> T {
        let inputs = Vec::from_iter(texts.iter().map(|text| {
            let text = format!(".version 8.0 .target sm_80 {text}");
            Input::from_bytes("k.ptx", text.as_bytes()).unwrap()
        }));
        let build = Build::new();
        let mut session = Session::new(&build, Caller::Program).unwrap();
        let output = Output::Cubin { keeps_cubins: true };
        let goal = Goal { arch: Some(Target::sm(90)), output, validation: Validation::Strict };
        let resolution = session.resolve(&inputs, goal).unwrap();
        let inlining = Inlining::of_parts(&resolution, &build.linker, &PtxasOptions::default());
        let settings =
            Settings { split, keeps_cubins: true, optimises: true, newest_version: None };
        work(&Plan::new(&inlining, settings, Restraints::default(), &session.runner), &session)
    }

    /// Each preparation of `helper` inlines `leaf` into it, and reports that.
    #[test]
    fn a_helper_that_8000_kernels_inline_is_prepared_once() {
        let kernels = (0..8000).map(|at| format!(".visible .entry k{at}() {{ call helper; }}\n"));
        let texts = [
            format!(".extern .func helper();\n{}", String::from_iter(kernels)),
            ".extern .func leaf(); .visible .func helper() { call leaf; }".to_owned(),
            ".visible .func leaf() { membar.cta; }".to_owned(),
        ];
        let made = with_plan(&texts, Split::Always, |plan, session| {
            materialise(plan, &Vec::from_iter(0..plan.parts.len()), &session.runner).unwrap()
        });
        let inlined = |callee| {
            let all = made.decisions.iter().filter(|it| it.outcome == Outcome::Inlined);
            all.filter(|it| it.callee.as_deref() == Some(callee)).map(|it| it.calls).sum::<usize>()
        };
        assert_eq!((made.texts.len(), inlined("helper"), inlined("leaf")), (8002, 8000, 1));
    }

    #[test]
    fn a_minor_input_of_a_large_program_is_one_part_but_for_its_large_tables() {
        let body = "membar.cta;".repeat(210);
        let texts = Vec::from_iter((0..40).map(|at| {
            format!(
                ".global .u32 count; .global .u8 table[9000] = {{1}};
                .entry a{at}() {{ {body} }} .entry b{at}() {{ {body} }}"
            )
        }));
        let members_of_first = |texts| {
            with_plan(texts, Split::Auto, |plan, _| {
                let parts = plan.parts.iter().filter(|part| part.unit == 0);
                Vec::from_iter(parts.map(|part| part.members.len()))
            })
        };
        assert_eq!(members_of_first(&texts[..20]), [1, 1, 2]);
        assert_eq!(members_of_first(&texts), [3, 1]);
    }
}
