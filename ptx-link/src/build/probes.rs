//! Asks ptxas whether it fuses in each function as the optimiser predicts.
//!
//! The answers are cached by function. The missing ones are found beside the parts, which count on a yes meanwhile.

use std::collections::BTreeMap;
use std::sync::Arc;

use fatbin_writer::Parallel;
use ptx_parser::Target;
use ptx_toolchain::{Assembled, Digest, Hasher, Job, JobError, Ptxas, ToolError};
use rustc_hash::FxHashMap;

use super::cubins::Link;
use super::parts::ptxas_arguments;
use super::session::Session;
use crate::Error;
use crate::input::PtxasOptions;
use crate::merge::{self, Probe};
use crate::plan::{Probed, hash_definition};
use crate::resolve::{Resolution, SymbolId};

/// From this many bytes on, a probe is worth assembling on several threads.
const LARGE: usize = 100_000;

#[derive(Default)]
pub(super) struct Probes {
    /// Whether each prediction holds. One that is still to be checked counts as holding.
    answers: FxHashMap<Digest, bool>,
    pending: Vec<Pending>,
}

/// The functions of one program that have been asked about, with the keys of their answers.
#[derive(Default)]
pub(super) struct Questions(Vec<(SymbolId, Digest)>);

struct Pending {
    probe: Probe,
    keys: Vec<Digest>,
    ptxas: Arc<Ptxas>,
    target: Target,
    arguments: Vec<String>,
}

/// Asks the ptxas of `link` about these functions, and waits for its answers.
pub(super) fn answers(
    resolution: &Resolution,
    functions: &[SymbolId],
    link: &Link<'_>,
    session: &Session<'_>,
) -> Result<Probed, Error> {
    let mut probes = Probes::default();
    let questions = probes.ask(resolution, functions, link, session)?;
    probes.finish(session)?;
    Ok(probes.answers_to(&questions))
}

impl Probes {
    /// Asks the ptxas of `link` about these functions.
    pub(super) fn ask(
        &mut self,
        resolution: &Resolution,
        functions: &[SymbolId],
        link: &Link<'_>,
        session: &Session<'_>,
    ) -> Result<Questions, Error> {
        let Some(ptxas) = &link.ptxas else { return Ok(Questions::default()) };
        let (target, runner) = (link.target, &session.runner);
        let (assembler, cache, user) =
            (session.assembler(), &session.cache, &session.build.ptxas_options);
        let arguments = |unit: usize| {
            let recorded = resolution.units[unit].ptx.as_ref().map(|it| it.options.effect());
            let added = PtxasOptions::parse(["--compile-only", "--generate-line-info"]);
            let mut words = ptxas_arguments(&recorded.unwrap_or_default().and(&added), false, user);
            words.retain(|it| !it.ends_with("suppress-debug-info"));
            words
        };
        let look_up = |&id: &SymbolId| {
            let (site, mut content) = (resolution[id].chosen, Hasher::new(crate::RELEASE));
            hash_definition(resolution, site, content.field("probe"));
            let arguments = arguments(site.unit);
            let job = Job::new(ptxas, "", target).options(&arguments).known_as(content.finish());
            let key = assembler.key(&job);
            (id, key, cache.as_ref().and_then(|it| it.get(key)).map(|it| it == [[1]]))
        };
        let found = runner.map(functions, look_up);

        let mut missing = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for &(id, key, answer) in &found {
            self.answers.entry(key).or_insert_with(|| {
                answer.unwrap_or_else(|| {
                    missing.entry(resolution[id].chosen.unit).or_default().extend([(id, key)]);
                    true
                })
            });
        }
        let (missing, newest_version) = (Vec::from_iter(missing), link.newest_version);
        let probes = runner
            .try_map(&missing, |(_, (ids, _))| merge::probe(resolution, ids, newest_version))?;
        for ((unit, (_, keys)), probe) in missing.into_iter().zip(probes) {
            let pending =
                Pending { probe, keys, ptxas: ptxas.clone(), target, arguments: arguments(unit) };
            match pending.probe.text {
                Some(_) => self.pending.push(pending),
                None => self.answer(pending, &[], session),
            }
        }
        Ok(Questions(found.into_iter().map(|(id, key, _)| (id, key)).collect()))
    }

    pub(super) fn are_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Assembles `others`, and in the same queue the pending probes.
    pub(super) fn assemble_with(
        &mut self,
        others: &[Job<'_>],
        session: &Session<'_>,
    ) -> Result<Vec<Assembled>, JobError> {
        loop {
            let jobs =
                Vec::from_iter(others.iter().copied().chain(self.pending.iter().map(Pending::job)));
            match session.assembler().assemble(&jobs) {
                Ok(mut results) => {
                    let cubins = results.split_off(others.len());
                    for (pending, made) in std::mem::take(&mut self.pending).into_iter().zip(cubins)
                    {
                        self.answer(pending, &made.cubin, session);
                    }
                    return Ok(results);
                }
                // The same code fails in its own part, where the error can be shown.
                Err(JobError { job, error: ToolError::Failed { status, .. }, .. })
                    if job >= others.len() && status.code().is_some() =>
                {
                    let refused = self.pending.remove(job - others.len());
                    self.answers.extend(refused.keys.into_iter().map(|key| (key, false)));
                }
                Err(error) => return Err(error),
            }
        }
    }

    pub(super) fn finish(&mut self, session: &Session<'_>) -> Result<(), Error> {
        if self.are_pending() {
            self.assemble_with(&[], session).map_err(|it| it.error)?;
        }
        Ok(())
    }

    pub(super) fn answers_to(&self, questions: &Questions) -> Probed {
        questions.0.iter().map(|&(id, key)| (id, self.answers[&key])).collect()
    }

    fn answer(&mut self, pending: Pending, cubin: &[u8], session: &Session<'_>) {
        // What cannot be read confirms nothing.
        let by_line = cubin::arithmetic_by_line(cubin).ok();
        for (key, claims) in pending.keys.into_iter().zip(&pending.probe.claims) {
            let holds = claims.iter().all(|(claim, lines)| {
                let Some(by_line) = &by_line else { return false };
                claim.holds(
                    &lines.iter().filter_map(|it| by_line.get(it)).flatten().copied().collect(),
                )
            });
            self.answers.insert(key, holds);
            session.cache.iter().for_each(|cache| cache.put(key, &[&[u8::from(holds)]]));
        }
    }
}

impl Pending {
    fn job(&self) -> Job<'_> {
        let text = self.probe.text.as_deref().unwrap_or_default();
        let job = Job::new(&self.ptxas, text, self.target).options(&self.arguments);
        if text.len() >= LARGE && self.keys.len() > 1 { job.multithreaded() } else { job }
    }
}
