//! The PTX entries of a fatbin: the whole program as one module, for the driver to compile.

use std::sync::Arc;

use fatbin_writer::Image;
use ptx_parser::print::Printer;
use ptx_parser::target::Suffix;
use ptx_parser::{Diagnostic, Severity, Target};
use ptx_toolchain::{Cache, Digest, Hasher, Runner};

use super::cubins::{Link, Made};
use super::parts::ptxas_arguments;
use super::probes::{Probes, Questions};
use super::report::Report;
use super::session::Session;
use super::targets::Entry;
use super::{Build, codes, launches, versions};
use crate::codes::MACHINE_CODE;
use crate::input::{Unit, Validation};
use crate::merge::{self, Launches, Whole};
use crate::plan::{Inlining, Probed, Restraints};
use crate::resolve::Resolution;
use crate::select::{Goal, Output};
use crate::{Error, Input};

pub(super) struct PtxEntry {
    pub(super) entry: Entry,
    pub(super) resolution: Resolution,
}

impl PtxEntry {
    /// Asks what is fused in its functions, on the last of the cubins' targets that can run it.
    pub(super) fn ask(
        &self,
        links: &[Link<'_>],
        probes: &mut Probes,
        session: &Session<'_>,
    ) -> Result<Questions, Error> {
        let runs = |link: &&Link<'_>| {
            link.ptxas.is_some()
                && self.resolution.units.iter().all(|it| it.target().assembles_for(link.target))
        };
        let (build, options) = (session.build, session.build.user_options());
        let inlining = Inlining::of_whole(&self.resolution, &build.linker, &options);
        let is_left_out =
            || inlining.common_options(&options).is_err() || inlining.needs_relocatable().is_some();
        match links.iter().rfind(runs).filter(|_| inlining.lacks_abi().is_none() && !is_left_out())
        {
            Some(link) => probes.ask(&inlining, true, link, session),
            None => Ok(Questions::default()),
        }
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

/// What makes the entries. It needs no tool, so it can run beside ptxas.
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
        entries: &[PtxEntry],
        probed: Vec<Probed>,
        measured: Option<&Made>,
    ) -> Result<(Vec<Image>, Report), Error> {
        let (mut images, mut report) = (Vec::<Image>::new(), Report::default());
        for (it, probed) in entries.iter().zip(probed) {
            match self.image(it, probed, measured, &mut report) {
                Ok(image) => images.extend(
                    image.filter(|new| images.iter().all(|old| old.target() != new.target())),
                ),
                Err(Error::Input(_)) if it.entry.optional => {
                    report.choose(format!(
                        "the inputs do not suit {}, so it gets no PTX",
                        it.entry.target
                    ));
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
        it: &PtxEntry,
        probed: Probed,
        measured: Option<&Made>,
        report: &mut Report,
    ) -> Result<Option<Image>, Error> {
        let (resolution, target, build) = (&it.resolution, it.entry.target, self.build);
        let mut inlining = Inlining::of_whole(resolution, &build.linker, &build.user_options());
        inlining.probed = probed;
        let options = match inlining.common_options(&build.user_options()) {
            Ok(options) => options,
            Err([one, other]) => {
                let reason =
                    format!("{one} and {other} differ in their options for ptxas, or in `-G`");
                return self.leave_out(
                    target,
                    &reason,
                    "build cubins, or compile the inputs alike",
                    report,
                );
            }
        };
        // The driver does so even if the entry asks for `--compile-only`.
        if let Some(why) = inlining.needs_relocatable().filter(|_| !inlining.is_aggressive) {
            return self.leave_out_as_whole(target, &why, report);
        }
        let mut arguments = ptxas_arguments(&options, false, &build.ptxas_options);
        // The machine that loads the entry does not have that file.
        arguments.retain(|it| !it.contains(&ptx_toolchain::CONTROLS_OPTION[1..]));

        let restraints = measured.map(|made| {
            let unmeasured =
                resolution.kept().filter(|&id| inlining.gains(id)).map(|id| resolution.name(id));
            let held = unmeasured
                .filter(|&name| !made.optimised.contains(name))
                .map(str::to_owned)
                .collect();
            let mut restraints = Restraints { held, ..made.restraints.clone() };
            // A `.maxnreg` would override the user's limit.
            if !arguments.iter().any(|it| it.contains("maxrregcount")) {
                restraints
                    .register_limits
                    .extend(launches::limits_as_whole(&inlining, &made.cubin));
            }
            restraints
        });
        let text = match self.text(it, &inlining, restraints.as_ref(), report)? {
            Ok(text) => text,
            Err(why) => return self.leave_out_as_whole(target, &why, report),
        };
        let image = Image::ptx_unchecked(text)
            .map_err(Diagnostic::from)?
            .with_ptxas_options(&arguments.join(" "));
        Ok(Some(if resolution.units.iter().any(Unit::is_debug) {
            image.with_debug_flag()
        } else {
            image
        }))
    }

    fn leave_out_as_whole(
        &self,
        target: Target,
        why: &str,
        report: &mut Report,
    ) -> Result<Option<Image>, Error> {
        let reason = format!(
            "{why}, and the driver would compile it as a whole program, which can change its results"
        );
        self.leave_out(
            target,
            &reason,
            "build cubins, or take that risk with `--aggressive`",
            report,
        )
    }

    /// Without cubins that is an error.
    fn leave_out(
        &self,
        target: Target,
        reason: &str,
        help: &str,
        report: &mut Report,
    ) -> Result<Option<Image>, Error> {
        let mut left_out = left_out(target, reason);
        if self.has_cubins {
            report.warn([left_out]);
            return Ok(None);
        }
        left_out.severity = Severity::Error;
        Err(left_out.with_help(help).into())
    }

    /// The text, or why it would have to be assembled with `-c`.
    fn text(
        &self,
        it: &PtxEntry,
        inlining: &Inlining<'_>,
        restraints: Option<&Restraints>,
        report: &mut Report,
    ) -> Result<Result<Vec<u8>, String>, Error> {
        let place = self
            .cache
            .as_ref()
            .and_then(|cache| Some((cache, self.key(it, inlining, restraints)?)));
        if let Some(text) = place.and_then(|(cache, key)| cache.get(key)?.pop()) {
            return Ok(Ok(text));
        }
        let (launches, mut warnings) =
            (restraints.map_or(Launches::Guaranteed, Launches::Measured), Vec::new());
        let Whole { mut module, decisions, needs_relocatable, .. } =
            merge::whole(inlining, launches, Some(it.entry.target), &mut warnings)?;
        if let Some(why) = needs_relocatable.filter(|_| !inlining.is_aggressive) {
            return Ok(Err(why));
        }
        report.decide(if self.build.report_inlining && !self.has_cubins {
            decisions
        } else {
            Vec::new()
        });
        versions::label_for(&mut module, it.entry.target, self.build, report)?;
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
        it: &PtxEntry,
        inlining: &Inlining<'_>,
        restraints: Option<&Restraints>,
    ) -> Option<Digest> {
        let mut key = Hasher::new(crate::RELEASE);
        let driver = self.build.min_driver.map(|it| it.to_string());
        key.field("PTX entry").field(it.entry.target.to_string()).field(driver.unwrap_or_default());
        self.build.linker.hash(&mut key);
        for unit in &it.resolution.units {
            let ptx = unit.ptx.as_ref()?;
            key.digest(ptx.digest()?);
        }
        // Host code has a say in which kernels are kept.
        key.field(Vec::from_iter(
            it.resolution.ids().map(|id| u8::from(it.resolution.marks.keeps(id))),
        ));
        key.field(Vec::from_iter(it.resolution.ids().map(|id| inlining.fusing(id) as u8)));
        restraints.inspect(|it| it.hash(key.field("measured")));
        Some(key.finish())
    }
}
