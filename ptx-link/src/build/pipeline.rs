//! The stages of a build, in order.

use std::path::Path;
use std::sync::Arc;
use std::thread;

use ptx_parser::{Diagnostic, Severity};
use ptx_toolchain::{Env, Ptxas};

use super::assemble::{self, Order};
use super::memo::Memo;
use super::session::Session;
use super::source_lines::{self, SourceFiles};
use super::sources::{self, Given};
use super::targets::{self, Entries, Entry, Request};
use super::units::Units;
use super::{Build, Built, Kernel, nvlink, pack, versions};
use crate::Error;

/// Who a build is for, where that changes what it does.
#[derive(Clone, Copy)]
pub(super) enum Caller<'a> {
    Program,
    /// A program that wants a bare cubin.
    OneCubin,
    /// A build script. `env` records the variables that this one build reads.
    Script {
        env: &'a Env,
        out_dir: &'a Path,
    },
}

impl Caller<'_> {
    pub(super) fn wants_ptx(self) -> bool {
        !matches!(self, Self::OneCubin)
    }
}

pub(super) fn run(build: &Build, caller: Caller<'_>) -> Result<Built, Error> {
    run_once(build, caller).map_err(|error| {
        let is_in_cuda =
            |it: &Diagnostic| it.is_error() && source_lines::generated_place(it).is_some();
        if !error.diagnostics().iter().any(is_in_cuda) {
            return error;
        }
        // Line information would change the output, so it is asked for only to explain a failure.
        let explained =
            run_once(build.clone().nvcc_option("-lineinfo"), caller).err().unwrap_or(error);
        let mut files = SourceFiles::default();
        explained.map(|all| all.into_iter().map(|it| files.trace_back(it)).collect())
    })
}

fn run_once(build: &Build, caller: Caller<'_>) -> Result<Built, Error> {
    let mut session = Session::new(build, caller)?;
    match stages(&mut session) {
        Ok((fatbin, kernels)) => Ok(Built::new(fatbin, kernels, session.report)),
        Err(error) => {
            session.runner.check_cancelled()?;
            Err(error.after(session.report.warnings))
        }
    }
}

fn stages(session: &mut Session<'_>) -> Result<(Vec<u8>, Vec<Kernel>), Error> {
    versions::check_compression(session.build)?;
    let mut sources = sources::list(session)?;
    sources::read(&mut sources)?;
    let request = Request::new(session)?;
    let first_choices = request.first_choices(session)?;
    let memo = Memo::new(session, &sources, &request, first_choices);
    if let Some(memo) = &memo
        && !session.build.report_inlining
        && let Some(remembered) = memo.load()
    {
        memo.tools().iter().for_each(|ptxas| session.report.depend_on(ptxas.path()));
        if session.build.linker.wants_libdevice {
            session.libdevice()?;
        }
        session
            .report
            .choose("nothing has changed, so the whole result comes from the cache".to_owned());
        return Ok(remembered);
    }
    let made = make(&sources, &request, session)?;
    session.runner.check_cancelled()?;
    // Diagnostics are not stored, so a build that has some is linked again to show them again.
    if let Some(memo) = memo
        && session.report.warnings.is_empty()
        && made.orders.iter().all(|order| memo.covers(order, session))
    {
        memo.store(&made.fatbin, &made.kernels);
    }
    Ok((made.fatbin, made.kernels))
}

/// Links as far as it takes to know the kernels, and runs no ptxas.
pub(super) fn kernels_only(
    mut sources: Vec<Given>,
    session: &mut Session<'_>,
) -> Result<Vec<Kernel>, Error> {
    sources::read(&mut sources)?;
    let inputs = sources::parse(&sources, session)?;
    let restricted = sources.iter().flat_map(|source| source.only.iter().copied());
    let ptx =
        targets::floor(&sources, &inputs).into_iter().chain(restricted).map(Entry::new).collect();
    Units::link(&sources, &inputs, &Entries { cubins: Vec::new(), ptx }, session)?.kernels()
}

struct Made {
    fatbin: Vec<u8>,
    kernels: Vec<Kernel>,
    orders: Vec<Order>,
}

fn make(sources: &[Given], request: &Request, session: &mut Session<'_>) -> Result<Made, Error> {
    let inputs = sources::parse(sources, session)?;
    let mut entries = request.resolve(targets::floor(sources, &inputs), sources)?;
    if !session.caller.wants_ptx() {
        keep_one_cubin(&mut entries)?;
    }
    let mut units = Units::link(sources, &inputs, &entries, session)?;
    let lowest = entries.cubins.iter().chain(&entries.ptx).map(|entry| entry.target).min();
    if let Some((lowest, unit)) = lowest.zip(units.list.first()) {
        versions::check_driver_knows(lowest, &unit.module, session.build)?;
    }

    let mut orders = Vec::new();
    for entry in &entries.cubins {
        let Some(unit) = units.index_of(entry.source) else { continue };
        match choose_ptxas(*entry, unit, &mut units, session)? {
            Some(ptxas) => orders.push(Order { target: entry.target, unit, ptxas }),
            None => entries.ptx.push(Entry::new(entry.source)),
        }
    }
    let kernels = units.kernels()?;
    let labels = pack::label_ptx(entries.ptx, &orders, &mut units, session)?;
    let (build, runner, units) = (session.build, session.runner.clone(), &units.list);
    let (cubins, ptx) = thread::scope(|scope| {
        // ptxas waits for neither of these, which together take about as long as it does for a small edit.
        let ptx = scope.spawn(|| {
            drop(inputs);
            pack::ptx_images(&labels, units, build, &runner)
        });
        let cubins = assemble::cubins(&orders, units, session);
        (cubins, ptx.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let mut cubins = cubins?;
    nvlink::finish(&mut cubins, &orders, units, session)?;
    let fatbin = pack::fatbin(cubins, &orders, ptx?, units, session)?;
    Ok(Made { fatbin, kernels, orders })
}

fn keep_one_cubin(entries: &mut Entries) -> Result<(), Error> {
    entries.ptx.clear();
    match entries.cubins.len() {
        1 => Ok(()),
        count => Err(Error::setting(format!(
            "a .cubin output holds code for one real target, not {count}; name one, as in `--arch sm_90`"
        ))),
    }
}

/// `None` if there is no ptxas for this cubin and the build can do without.
fn choose_ptxas(
    entry: Entry,
    unit: usize,
    units: &mut Units,
    session: &mut Session<'_>,
) -> Result<Option<Arc<Ptxas>>, Error> {
    let unit = &mut units.list[unit];
    let mut problem = match versions::ptxas_that_reads(&mut unit.module, entry.target, session)? {
        Ok(ptxas) => {
            session.report.depend_on(ptxas.path());
            let (release, path, found_by) =
                (ptxas.release(), ptxas.path().display(), ptxas.found_by());
            session
                .report
                .choose(format!("{}: ptxas {release} at {path}, from {found_by}", entry.target));
            return Ok(Some(ptxas));
        }
        Err(problem) => problem,
    };
    if session.requires_cubins() || !unit.machine_code.is_empty() {
        return Err(Error::environment(problem));
    }
    problem.severity = Severity::Warning;
    problem.message += ", so PTX is embedded instead, for the driver to compile at run time";
    session.report.warn([problem]);
    session.report.lacks_ptxas = true;
    Ok(None)
}
