//! Fitting a module's header to the ptxas that assembles it and to the driver that loads it.

use std::sync::Arc;

use fatbin_writer::Driver;
use ptx_parser::{CheckOptions, Diagnostic, Module, Requirements, Target, Version, validate};
use ptx_toolchain::Ptxas;

use super::report::Report;
use super::session::Session;
use super::{Build, codes};
use crate::Error;
use crate::resolve::Resolution;

/// No later version has dropped anything that this one has.
const LAST_REMOVALS: Version = Version::new(7, 0);

impl Build {
    /// The oldest driver that the code for `target` must suit. A GPU that is newer than the one
    /// asked for cannot be driven by it, so its code may rely on the first driver that knows it.
    pub(super) fn driver_for(&self, target: Target) -> Option<Driver> {
        let asked = self.min_driver?;
        Driver::known().find(|driver| *driver >= asked && driver.knows(target))
    }
}

pub(super) fn check_compression(build: &Build) -> Result<(), Error> {
    match build.min_driver {
        Some(driver) if !driver.reads(build.compression) => {
            let message = format!("{driver} cannot read {} entries", build.compression);
            let help = "every driver reads lz4, the default";
            Err(Error::environment(
                Diagnostic::error(&codes::DRIVER_TOO_OLD, message).with_help(help),
            ))
        }
        _ => Ok(()),
    }
}

/// Entries for GPUs that are newer than the driver do no harm, unless they are all there is.
pub(super) fn check_driver_knows(
    lowest: Option<Target>,
    resolution: &Resolution,
    build: &Build,
) -> Result<(), Error> {
    let Some((driver, lowest)) = build.min_driver.zip(lowest) else { return Ok(()) };
    let is_too_new = |target: Target| !target.is_known() || !driver.knows(target);
    if !is_too_new(lowest) {
        return Ok(());
    }
    let message = format!("{driver} is older than {lowest}, the lowest target of this build");
    let place = resolution
        .units
        .iter()
        .find(|it| is_too_new(it.target()))
        .and_then(|it| it.place_of_target());
    Err(Diagnostic::error(&codes::DRIVER_TOO_OLD, message).at(place, "").into())
}

/// A ptxas, and the `.version` that modules have to be lowered to for it, if any.
type Reader = (Arc<Ptxas>, Option<Version>);

/// The ptxas for these units on `target`, or why there is none. If all that support the target are older
/// than a unit's `.version`, that is lowered where the unit allows.
pub(super) fn ptxas_that_reads(
    resolution: &Resolution,
    target: Target,
    session: &mut Session<'_>,
) -> Result<Result<Reader, Diagnostic>, Error> {
    let versions = || {
        resolution
            .units
            .iter()
            .filter_map(|unit| Some((unit, unit.summary.header.as_ref()?.version)))
    };
    let reads_all = |ptxas: &Ptxas| versions().all(|(_, version)| ptxas.reads(version));
    if let Some(ptxas) = session.ptxas_for(target, reads_all)? {
        return Ok(Ok((ptxas, None)));
    }
    let Some(first) = session.ptxas_for(target, |_| true)? else {
        return Ok(Err(session.no_ptxas(target)));
    };
    let newer_than = |limit: Option<Version>| {
        let units =
            versions().filter(move |&(_, version)| limit.is_some_and(|limit| version > limit));
        units.filter_map(|(unit, _)| Some(&unit.loaded()?.module))
    };
    let needs =
        newer_than(first.newest_ptx()).map(|it| Requirements::of(it).lowest_version(it.target()));
    let lowest = needs.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().max());
    let ptxas = session
        .ptxas_for(target, |ptxas| lowest.is_some_and(|it| ptxas.reads(it)))?
        .unwrap_or(first);
    let (reader, limit) = (format!("ptxas {}", ptxas.release()), ptxas.newest_ptx());
    for module in newer_than(limit) {
        if let Err(obstacle) = lower(
            &mut module.clone(),
            limit.unwrap_or(module.version()),
            &reader,
            &mut session.report,
        ) {
            let help =
                format!("{reader} is at {}; {target} needs a newer one", ptxas.path().display());
            return Ok(Err(obstacle.into_diagnostic(&codes::NO_SUITABLE_PTXAS).with_help(help)));
        }
    }
    Ok(Ok((ptxas, limit)))
}

/// Gives `module` the header of the PTX entry for `target`.
pub(super) fn label_for(
    module: &mut Module,
    target: Target,
    build: &Build,
    report: &mut Report,
) -> Result<(), Error> {
    if let Err(reason) = raise_target(module, target) {
        report.choose(format!(
            "the PTX for {target} keeps `.target {}`, because {reason}",
            module.target()
        ));
    }
    match build.driver_for(module.target()) {
        Some(driver) if module.version() > driver.ptx_version() => {
            let lowered = lower(module, driver.ptx_version(), &driver.to_string(), report);
            lowered.map_err(|obstacle| {
                let help = "a cubin does not depend on the driver's PTX version: `90-real` asks for one without PTX";
                obstacle.into_diagnostic(&codes::DRIVER_TOO_OLD).with_help(help).into()
            })
        }
        _ => Ok(()),
    }
}

fn raise_target(module: &mut Module, target: Target) -> Result<(), &'static str> {
    let before = module.header.clone();
    if module.target() == target {
        return Ok(());
    }
    if module.target() < Target::OLDEST_WITH_INDEPENDENT_THREADS
        && target >= Target::OLDEST_WITH_INDEPENDENT_THREADS
    {
        return Err("the code may rely on warps running in lockstep");
    }
    if !target.includes(module.target()) {
        return Err("the code needs that target's features");
    }
    let first =
        target.first_version().ok_or("ptxkit does not know which .version has that target")?;
    module.header.target.target = target;
    module.header.version = before.version.max(first);
    if before.version < LAST_REMOVALS && first_error(module).is_some() {
        module.header = before;
        return Err("the code uses something that later versions dropped");
    }
    Ok(())
}

/// What keeps a module from a lower `.version`.
struct Obstacle {
    message: String,
    place: Option<ptx_parser::Place>,
}

impl Obstacle {
    fn into_diagnostic(self, code: &'static ptx_parser::Code) -> Diagnostic {
        Diagnostic::error(code, self.message).at(self.place, "")
    }
}

/// Sets the `.version` to `limit`, the newest that `reader` takes, if the module is valid then.
fn lower(
    module: &mut Module,
    limit: Version,
    reader: &str,
    report: &mut Report,
) -> Result<(), Obstacle> {
    let (declared, target) = (module.version(), module.target());
    let obstacle = |cause: String, place| Obstacle {
        message: format!("{reader} reads PTX up to {limit}, but {cause}"),
        place,
    };
    if let Some(first) = target.first_version().filter(|&first| first > limit) {
        return Err(obstacle(
            format!("{target} needs {first}"),
            module.place(module.header.target.span),
        ));
    }
    if let Some(need) = Requirements::of(module).unmet(limit, target).next() {
        let first =
            Version::known().find(|&version| version > limit && need.allows(version, target));
        let cause = format!("{} needs {}", need.subject(), first.unwrap_or(declared));
        return Err(obstacle(cause, module.place(need.span())));
    }
    module.header.version = limit;
    // What ptxkit does not know may be as new as the module says.
    if let Some(error) = first_error(module) {
        module.header.version = declared;
        let cause = format!(
            "the module declares {declared} and cannot be shown to need less: {}",
            error.message
        );
        return Err(obstacle(cause, error.primary.map(|label| label.place)));
    }
    report.choose(format!("`.version` is lowered from {declared} to {limit} for {reader}"));
    Ok(())
}

fn first_error(module: &Module) -> Option<Diagnostic> {
    validate(module, &CheckOptions::default()).into_iter().find(Diagnostic::is_error)
}
