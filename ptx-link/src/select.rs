//! From inputs to a resolution: takes the right form of each module, summarises it, and adds the libraries
//! that turn out to be needed.

use std::sync::Arc;

use fatbin_writer::{HostInfo, HostUses, Parallel, PassedOver, is_device_runtime};
use ptx_parser::{Diagnostic, Severity, Target, limits};
use rustc_hash::FxHashSet;

use crate::codes::{LINK_TOO_LARGE, MACHINE_CODE, NO_INPUTS, PASSED_OVER, WRONG_TARGET};
use crate::error::stop_on_error;
use crate::input::{Member, SummaryStore, Unit, Validation, too_many_range_variables};
use crate::plan::{advice_on_ptx, worth_parsing};
use crate::resolve::{Draft, Resolution, Table, foreign};
use crate::timings::Stopwatch;
use crate::{Error, Inline, Input, Linker, libdevice};

/// How many missing names are looked for in the inputs' host code, to explain an error.
const SOUGHT_IN_HOST_CODE: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Output {
    /// One module of PTX, which the user assembles for the target.
    Module,
    /// One module of PTX that the build assembles for the target.
    WholeProgram,
    /// One module of PTX for GPUs that have no cubin.
    PtxEntry,
    /// A cubin. With `keeps_cubins`, an input's own serves wherever it has nothing to gain.
    Cubin { keeps_cubins: bool },
}

#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub(crate) arch: Option<Target>,
    pub(crate) output: Output,
    pub(crate) validation: Validation,
}

/// What a link may ask its caller for.
pub(crate) trait Services {
    fn threads(&self) -> &impl Parallel;
    fn summaries(&self) -> Option<&dyn SummaryStore>;
    /// The PTX that libnvvm makes of this IR and libdevice.
    fn compile_libdevice(&self, ir: &str) -> Result<Vec<u8>, Error>;
    /// libcudadevrt, if it can be found.
    fn device_runtime(&self) -> Result<Option<Input>, Error>;
}

pub(crate) struct Selector<'a, S> {
    pub(crate) linker: &'a Linker,
    pub(crate) goal: Goal,
    pub(crate) services: &'a S,
    pub(crate) diagnostics: &'a mut Vec<Diagnostic>,
    pub(crate) stopwatch: &'a mut Stopwatch,
}

impl<S: Services> Selector<'_, S> {
    pub(crate) fn resolve(mut self, inputs: &[Input]) -> Result<Resolution, Error> {
        // Build systems repeat archives to break cycles among them.
        let mut archives = FxHashSet::default();
        let inputs = Vec::from_iter(
            inputs.iter().filter(|it| it.archive().is_none_or(|it| archives.insert(it))),
        );
        let hosts =
            inputs.iter().filter(|_| self.linker.like_nvlink).map(|input| input.host_info());
        let hosts = Vec::from_iter(hosts.collect::<Result<Vec<_>, _>>()?.into_iter().flatten());
        let host_uses = match &self.linker.kernels_used[..] {
            [] => HostUses::of(&hosts),
            patterns => Some(HostUses::matching(patterns)),
        };

        let (mut runtime, mut units) = (Vec::new(), Vec::new());
        let linked = FxHashSet::from_iter(hosts.iter().flat_map(HostInfo::linked_module_ids));
        for input in &inputs {
            self.report_passed_over(input);
            for member in input.members() {
                let is_linked = member.is_ignored_by_nvlink
                    || member.is_merged_in
                    || member.module_id.as_ref().is_some_and(|it| linked.contains(it));
                if member.is_device_runtime() {
                    runtime.push(member.clone());
                } else if !(is_linked && self.linker.like_nvlink) {
                    units.extend(self.unit(member));
                }
            }
        }
        self.check_count(&units, &inputs);
        self.summarise(&mut units)?;
        if self.linker.wants_libdevice {
            self.add_libdevice(&mut units)?;
        }

        let (linker, links_cubins) =
            (self.linker, matches!(self.goal.output, Output::Cubin { .. }));
        let is_for_user = self.goal.output == Output::Module;
        let draft = |units| {
            Draft::new(Table::new(units, links_cubins), linker, host_uses.as_ref(), is_for_user)
        };
        let mut current = draft(units);
        if let Some(unit) = self.device_runtime(&current, runtime.first())? {
            current = draft(current.table.units.into_iter().chain([unit]).collect());
        }
        let wanted = worth_parsing(&current, linker.inline);
        self.stopwatch.lap("resolve");
        if !wanted.is_empty() {
            let mut units = current.table.units;
            wanted.into_iter().for_each(|at| units[at].ptx = units[at].source().cloned());
            self.summarise(&mut units)?;
            current = draft(units);
        }
        let findings = current.table.units.iter().flat_map(Unit::diagnostics).cloned();
        self.diagnostics.extend(findings);
        if linker.like_nvlink && linker.inline != Some(Inline::None) {
            self.diagnostics.extend(advice_on_ptx(&current));
        }
        let missing =
            Vec::from_iter(current.missing().take(SOUGHT_IN_HOST_CODE).map(str::to_owned));
        let resolution = current.finish(linker, self.goal.arch, self.diagnostics);
        self.stopwatch.lap("resolve");
        let mut resolution = resolution.map_err(|error| {
            let missing = Vec::from_iter(missing.iter().map(String::as_str));
            error.map(|all| {
                all.into_iter().chain(foreign::in_host_code(&inputs, &missing)).collect()
            })
        })?;
        // The host code of a module calls its registration even if it has no device code for this target.
        let has_runtime = resolution.units.iter().any(|unit| unit.member.is_device_runtime());
        let is_registered =
            |id: &&String| !linked.contains(id) && (has_runtime || !is_device_runtime(id));
        resolution.module_ids =
            hosts.iter().flat_map(HostInfo::module_ids).filter(is_registered).cloned().collect();
        Ok(resolution)
    }

    fn report_passed_over(&mut self, input: &Input) {
        let is_worth_saying = |why: PassedOver| match why {
            PassedOver::HostLto | PassedOver::ForeignImages => true,
            _ => why.has_device_code() && !self.linker.like_nvlink,
        };
        for (name, why) in input.passed_over().iter().filter(|(_, why)| is_worth_saying(*why)) {
            let severity =
                if *why == PassedOver::DeviceLink { Severity::Note } else { Severity::Warning };
            let message = format!("its device code is left out, because {why}");
            self.diagnostics.push(Diagnostic::new(severity, &PASSED_OVER, message).in_file(name));
        }
    }

    /// The form of a module that the goal takes. `None` if it has none, which is reported.
    fn unit(&mut self, member: &Arc<Member>) -> Option<Unit> {
        let Goal { arch, output, validation } = self.goal;
        if let (Output::Cubin { keeps_cubins }, Some(cubin)) =
            (output, arch.and_then(|it| member.best_cubin(it)))
        {
            let mut unit = Unit::new(member, Some(cubin), None, validation);
            if !keeps_cubins {
                unit.ptx = unit.source().cloned();
            }
            return Some(unit);
        }
        if let Some(ptx) = member.best_ptx(arch).filter(|_| !member.is_device_runtime()) {
            let real = arch.filter(|_| output != Output::PtxEntry);
            self.diagnostics.extend(real.and_then(|arch| member.lacks_better_ptx(arch, ptx)));
            return Some(Unit::new(member, None, Some(ptx), validation));
        }
        let is_machine_code =
            member.has_relocatable_cubin() && !matches!(output, Output::Cubin { .. });
        let mut problem =
            if is_machine_code { only_machine_code(member) } else { member.lacks_code(arch) };
        if self.linker.like_nvlink && !is_machine_code && problem.code == &WRONG_TARGET {
            problem.severity = Severity::Warning;
        }
        self.diagnostics.push(problem);
        None
    }

    fn check_count(&mut self, units: &[Unit], inputs: &[&Input]) {
        let mut bytes = 0;
        let mut is_past_limit = |unit: &&Unit| {
            bytes += unit.ptx.as_ref().map_or(0, |ptx| ptx.size());
            bytes > limits::SOURCE_BYTES
        };
        if let Some(unit) = units.iter().find(&mut is_past_limit).filter(|_| units.len() > 1) {
            let message = format!(
                "the inputs hold more than the limit of {} bytes of PTX",
                limits::SOURCE_BYTES
            );
            self.diagnostics.push(Diagnostic::error(&LINK_TOO_LARGE, message).in_file(unit.name()));
        }
        if units.is_empty()
            && !self.linker.like_nvlink
            && !self.diagnostics.iter().any(Diagnostic::is_error)
        {
            let mut error =
                Diagnostic::error(&NO_INPUTS, "no input holds device code that can be linked");
            error.file = inputs.first().map(|input| input.name().to_owned());
            self.diagnostics.push(error);
        }
    }

    fn summarise(&mut self, units: &mut [Unit]) -> Result<(), Error> {
        let is_too_large = self.diagnostics.iter().any(|it| it.code == &LINK_TOO_LARGE);
        let (store, readable) =
            (self.services.summaries(), if is_too_large { &mut [] } else { &mut *units });
        Unit::summarise_all(readable, store, self.services.threads());
        let mut range_variables = 0;
        for unit in readable {
            let summary = unit.summarise(store);
            unit.summary =
                summary.map_err(|error| self.diagnostics.push(*error)).unwrap_or_default();
            range_variables = unit.summary.range_variables
                + if unit.member.follows_another { range_variables } else { 0 };
            if range_variables > limits::RANGE_VARIABLES {
                self.diagnostics.push(too_many_range_variables().in_file(unit.name()));
                break;
            }
        }
        self.stopwatch.lap("summarise");
        let findings = || units.iter().flat_map(Unit::diagnostics);
        if self.diagnostics.iter().any(Diagnostic::is_error) || findings().any(Diagnostic::is_error)
        {
            self.diagnostics.extend(findings().cloned());
        }
        stop_on_error(self.diagnostics)
    }

    fn add_libdevice(&mut self, units: &mut Vec<Unit>) -> Result<(), Error> {
        let table = Table::new(units.clone(), false);
        let is_wanted = |&id: &_| !table.is_defined(id) && table.chosen(id).is_used;
        let names = table.ids().filter(is_wanted).map(|id| table.chosen(id).name.as_str());
        let wanted = Vec::from_iter(names.filter(|name| name.starts_with(libdevice::PREFIX)));
        if !wanted.is_empty() {
            let input = libdevice::input(&wanted, |ir| self.services.compile_libdevice(ir))?;
            units.extend(input.members().iter().filter_map(|member| self.unit(member)));
            self.summarise(units)?;
        }
        Ok(())
    }

    /// The library for dynamic parallelism, if it defines something that is missing.
    fn device_runtime(
        &mut self,
        draft: &Draft,
        given: Option<&Arc<Member>>,
    ) -> Result<Option<Unit>, Error> {
        let missing = FxHashSet::from_iter(draft.missing());
        let may_be_there = |name: &&str| name.trim_start_matches('_').starts_with("cuda");
        let member = match given {
            _ if missing.is_empty() => None,
            Some(member) => Some(member.clone()),
            None if self.linker.like_nvlink || !missing.iter().any(may_be_there) => None,
            None => {
                self.services.device_runtime()?.and_then(|input| input.members().first().cloned())
            }
        };
        let Some(member) = member else { return Ok(None) };
        let cubin =
            self.goal.arch.and_then(|arch| member.best_cubin(arch)).or_else(|| member.any_cubin());
        let summary = Unit::new(&member, cubin, None, self.goal.validation).summarise(None)?;
        if !summary
            .globals
            .iter()
            .any(|it| it.is_defined && it.linkage.is_some() && missing.contains(it.name.as_str()))
        {
            return Ok(None);
        }
        let unit = self.unit(&member).map(|unit| Unit { summary, ..unit });
        stop_on_error(self.diagnostics).map(|()| unit)
    }
}

fn only_machine_code(member: &Member) -> Diagnostic {
    let message =
        "it has machine code and no PTX for this target, so it cannot go into a PTX module";
    Diagnostic::error(&MACHINE_CODE, message)
        .in_file(&member.name)
        .with_help("use `ptx build` to make a cubin")
        .with_help(
            "or leave it out, link with `--relocatable`, and give both to `ptx build` or nvlink",
        )
}
