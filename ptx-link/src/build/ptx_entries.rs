//! The PTX entries of a fatbin: the whole program as one module, for the driver to compile.

use std::sync::Arc;

use fatbin_writer::{Cubin, Image};
use ptx_parser::print::Printer;
use ptx_parser::target::Suffix;
use ptx_parser::{Diagnostic, Severity, Target};
use ptx_toolchain::{Cache, Digest, Hasher, Runner};
use rustc_hash::FxHashMap;

use super::cubins::{Link, Made};
use super::parts::ptxas_arguments;
use super::probes::{Probes, Questions};
use super::report::Report;
use super::session::Session;
use super::targets::Entry;
use super::{Build, codes, confirm, launches, versions};
use crate::codes::MACHINE_CODE;
use crate::input::{PtxasOptions, Unit, Validation};
use crate::merge::{self, Launches, Whole};
use crate::plan::{Inlining, Restraints};
use crate::resolve::Resolution;
use crate::select::{Goal, Output};
use crate::{Error, Input};

pub(super) struct PtxEntry {
    pub(super) entry: Entry,
    pub(super) resolution: Resolution,
}

/// An entry on its way to the [`Writer`].
pub(super) struct Draft<'r> {
    target: Target,
    is_optional: bool,
    inlining: Inlining<'r>,
    /// The options for ptxas that suit all of it.
    options: Result<PtxasOptions, Obstacle>,
    questions: Questions,
    /// What it needs if no cubin shows that.
    confirmed: confirm::Confirmed,
}

/// Why an entry is left out.
struct Obstacle {
    /// The rest of a sentence after "because".
    reason: String,
    help: &'static str,
}

impl Obstacle {
    fn as_whole(why: &str) -> Self {
        let reason = format!(
            "{why}, and the driver would compile it as a whole program, which can change its results"
        );
        Self { reason, help: "build cubins, or take that risk with `--aggressive`" }
    }
}

impl<'r> Draft<'r> {
    /// Asks what is fused in its functions, on the last of the cubins' targets that can run it.
    pub(super) fn new(
        PtxEntry { entry, resolution }: &'r PtxEntry,
        links: &[Link<'_>],
        probes: &mut Probes,
        session: &mut Session<'_>,
    ) -> Result<Self, Error> {
        let (build, user) = (session.build, session.build.user_options());
        let mut inlining = Inlining::of_whole(resolution, &build.linker, &user);
        let options = inlining.common_options(&user).map_err(|[one, other]| Obstacle {
            reason: format!("{one} and {other} differ in their options for ptxas, or in `-G`"),
            help: "build cubins, or compile the inputs alike",
        });
        // The driver does so even if the entry asks for `--compile-only`.
        let hazard = inlining.needs_relocatable().filter(|_| !inlining.is_aggressive);
        let options =
            options.and_then(|it| hazard.map_or(Ok(it), |why| Err(Obstacle::as_whole(&why))));

        let runs = |link: &&Link<'_>| {
            link.ptxas.is_some()
                && resolution.units.iter().all(|it| it.target().assembles_for(link.target))
        };
        let (mut questions, mut confirmed) = Default::default();
        match links.iter().rfind(runs) {
            _ if options.is_err() || inlining.lacks_abi().is_some() => {}
            Some(link) => {
                questions = probes.ask(resolution, &inlining.to_pin(true), link, session)?
            }
            None => confirmed = confirm::entry(&mut inlining, entry.target, session)?,
        }
        Ok(Self {
            target: entry.target,
            is_optional: entry.optional,
            inlining,
            options,
            questions,
            confirmed,
        })
    }

    pub(super) fn take_answers(&mut self, probes: &Probes) {
        self.inlining.probed.extend(probes.answers_to(&self.questions));
    }
}

/// Leaves out the entries that cannot be made, and says why. `inputs` gives those of a virtual target.
pub(super) fn resolve<'i>(
    mut entries: Vec<Entry>,
    inputs: impl Fn(Target) -> &'i [Input],
    has_cubins: bool,
    session: &mut Session<'_>,
) -> Result<Vec<PtxEntry>, Error> {
    entries.sort_by_key(|entry| (entry.target, entry.optional));
    entries.dedup_by_key(|entry| entry.target);
    let mut resolved = Vec::<PtxEntry>::new();
    for entry in entries {
        // Where ptxas sees the code it has the last word. Otherwise errors would wait for the driver.
        let validation =
            if has_cubins && !entry.optional { Validation::Lenient } else { Validation::Strict };
        let goal = Goal { arch: Some(entry.target), output: Output::PtxEntry, validation };
        let resolution = match session.resolve(inputs(entry.source), goal) {
            Ok(resolution) => resolution,
            Err(Error::Input(_)) if entry.optional => {
                session
                    .report
                    .choose(format!("the inputs do not suit {}, so it gets no PTX", entry.target));
                continue;
            }
            Err(error) => {
                match error.diagnostics().iter().find(|it| it.code == &MACHINE_CODE && has_cubins) {
                    Some(cause) => {
                        let reason =
                            format!("{} has no PTX for it", cause.file_name().unwrap_or_default());
                        session.report.warn([left_out(entry.target, &reason)]);
                        continue;
                    }
                    None => return Err(error),
                }
            }
        };
        // Where PTX stands in for cubins, one copy of a module serves all the later targets.
        let serves = |last: &PtxEntry| {
            last.entry.target.suffix() == Suffix::None
                && is_same_code(&last.resolution, &resolution)
        };
        if !(entry.stands_in && resolved.last().is_some_and(serves)) {
            resolved.push(PtxEntry { entry, resolution });
        }
    }
    Ok(resolved)
}

fn left_out(target: Target, reason: &str) -> Diagnostic {
    Diagnostic::note(
        &codes::NO_PTX_ENTRY,
        format!("the output has no PTX entry for {target}, because {reason}"),
    )
}

fn is_same_code(one: &Resolution, other: &Resolution) -> bool {
    let code = |unit: &Unit| unit.ptx.as_ref().map(Arc::as_ptr);
    one.units.iter().map(code).eq(other.units.iter().map(code))
}

/// What makes the entries. It runs no tool, so it can run beside ptxas.
pub(super) struct Writer<'a> {
    pub(super) build: &'a Build,
    pub(super) runner: Runner,
    /// Only a build that makes cubins uses the disk.
    pub(super) cache: Option<Cache>,
    pub(super) has_cubins: bool,
}

impl Writer<'_> {
    /// `measured` is a cubin of the same program, which shows what inlining does to its launches.
    pub(super) fn images(
        &self,
        drafts: &[Draft<'_>],
        measured: Option<&Made>,
    ) -> Result<(Vec<Image>, Report), Error> {
        let (mut images, mut report) = (Vec::<Image>::new(), Report::default());
        for draft in drafts {
            match self.image(draft, measured, &mut report) {
                Ok(image) => images.extend(
                    image.filter(|new| images.iter().all(|old| old.target() != new.target())),
                ),
                Err(Error::Input(_)) if draft.is_optional => {
                    let target = draft.target;
                    report.choose(format!("the inputs do not suit {target}, so it gets no PTX"));
                }
                Err(error) => return Err(error),
            }
        }
        Image::precompress(&mut images, self.build.compression, &self.runner)
            .map_err(Diagnostic::from)?;
        Ok((images, report))
    }

    fn image(
        &self,
        draft: &Draft<'_>,
        measured: Option<&Made>,
        report: &mut Report,
    ) -> Result<Option<Image>, Error> {
        let (inlining, target) = (&draft.inlining, draft.target);
        let mut arguments = match &draft.options {
            Ok(options) => ptxas_arguments(options, false, &self.build.ptxas_options),
            Err(obstacle) => return self.leave_out(target, obstacle, report),
        };
        // The machine that loads the entry does not have that file.
        arguments.retain(|it| !it.contains(&ptx_toolchain::CONTROLS_OPTION[1..]));

        let restraints = measured.map(|made| restraints_beside(made, inlining));
        let launches = restraints
            .as_ref()
            .map_or(Launches::Guaranteed(&draft.confirmed.restraints), Launches::Measured);
        let text = match self.text(draft, launches, report)? {
            Ok(text) => text,
            Err(why) => return self.leave_out(target, &Obstacle::as_whole(&why), report),
        };
        let image = Image::ptx_unchecked(text)
            .map_err(Diagnostic::from)?
            .with_ptxas_options(&arguments.join(" "));
        Ok(Some(if inlining.resolution.units.iter().any(Unit::is_debug) {
            image.with_debug_flag()
        } else {
            image
        }))
    }

    /// Without cubins that is an error.
    fn leave_out(
        &self,
        target: Target,
        Obstacle { reason, help }: &Obstacle,
        report: &mut Report,
    ) -> Result<Option<Image>, Error> {
        let mut left_out = left_out(target, reason);
        if self.has_cubins {
            report.warn([left_out]);
            return Ok(None);
        }
        left_out.severity = Severity::Error;
        Err(left_out.with_help(*help).into())
    }

    /// The text, or why it would have to be assembled with `-c`.
    fn text(
        &self,
        &Draft { ref inlining, target, ref confirmed, .. }: &Draft<'_>,
        launches: Launches<'_>,
        report: &mut Report,
    ) -> Result<Result<Vec<u8>, String>, Error> {
        let place = self
            .cache
            .as_ref()
            .and_then(|cache| Some((cache, self.key(inlining, target, launches)?)));
        if let Some(text) = place.and_then(|(cache, key)| cache.get(key)?.pop()) {
            return Ok(Ok(text));
        }
        let merged = confirmed.merged.lock().ok().and_then(|mut it| it.take());
        let merged = merged.filter(|_| matches!(launches, Launches::Guaranteed(_)));
        let merge = || {
            let mut warnings = Vec::new();
            merge::whole(inlining, launches, Some(target), &mut warnings).map(|it| (it, warnings))
        };
        let (Whole { mut module, decisions, needs_relocatable, .. }, warnings) =
            merged.map_or_else(merge, Ok)?;
        if let Some(why) = needs_relocatable.filter(|_| !inlining.is_aggressive) {
            return Ok(Err(why));
        }
        report.decide(if self.build.report_inlining && !self.has_cubins {
            decisions
        } else {
            Vec::new()
        });
        versions::label_for(&mut module, target, self.build, report)?;
        let text = Printer::module(&module).text.into_bytes();
        if let Some((cache, key)) = place.filter(|_| warnings.is_empty()) {
            cache.put(key, &[&text]);
        }
        report.warn(warnings);
        Ok(Ok(text))
    }

    /// `None` if an input has no text.
    fn key(
        &self,
        inlining: &Inlining<'_>,
        target: Target,
        launches: Launches<'_>,
    ) -> Option<Digest> {
        let (resolution, mut key) = (inlining.resolution, Hasher::new(crate::RELEASE));
        let driver = self.build.min_driver.map(|it| it.to_string());
        key.field("PTX entry").field(target.to_string()).field(driver.unwrap_or_default());
        self.build.linker.hash(&mut key);
        for unit in &resolution.units {
            let ptx = unit.ptx.as_ref()?;
            key.digest(ptx.digest()?);
        }
        // Host code has a say in which kernels are kept.
        key.field(Vec::from_iter(resolution.ids().map(|id| u8::from(resolution.marks.keeps(id)))));
        key.field(Vec::from_iter(resolution.ids().map(|id| inlining.fusing(id) as u8)));
        key.field(Vec::from_iter(self.build.user_options().words()).join("\0"));
        let is_measured = matches!(launches, Launches::Measured(_));
        launches.restraints().hash(key.field([u8::from(is_measured)]));
        Some(key.finish())
    }
}

/// Inlines only what the cubin has shown to be safe, and keeps the cubin's blocks.
fn restraints_beside(made: &Made, inlining: &Inlining<'_>) -> Restraints {
    let resolution = inlining.resolution;
    let gaining = resolution.kept().filter(|&id| inlining.gains(id)).map(|id| resolution.name(id));
    let held = gaining.filter(|&name| !made.optimised.contains(name)).map(str::to_owned).collect();
    let mut restraints = Restraints { held, ..made.restraints.clone() };
    if let Ok(cubin) = Cubin::parse(&made.cubin) {
        let kernels = cubin.kernels().iter().map(|it| (it.name.as_str(), it.registers));
        let kernels = FxHashMap::from_iter(kernels);
        let registers = |name: &str| kernels.get(name).copied();
        let limits = launches::limits_as_whole(inlining, registers, cubin.target());
        restraints.register_limits.extend(limits);
    }
    restraints
}
