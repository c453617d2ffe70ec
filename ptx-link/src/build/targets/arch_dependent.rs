//! More default targets, for CUDA source whose kernels depend on `__CUDA_ARCH__`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use fatbin_writer::{Gpu, Parallel};
use ptx_parser::Target;
use ptx_parser::target::Suffix;

use super::{Entries, Entry};
use crate::build::session::Session;
use crate::build::sources::{self, Listed};
use crate::input::Validation;
use crate::{Error, Input};

/// Gives a GPU an entry of its own if the one that it would load lacks kernels that the source has for it.
pub(in crate::build) fn follow_kernels(
    sources: &[Listed],
    read: &[Option<Input>],
    entries: &mut Entries,
    inputs: &mut BTreeMap<Target, Vec<Input>>,
    session: &mut Session<'_>,
) -> Result<(), Error> {
    let is_general = |source: &Listed| source.cuda_source().is_some() && source.only.is_empty();
    if !session.listing.is_default() || entries.ptx.is_empty() || !sources.iter().any(is_general) {
        return Ok(());
    }
    let kernels_of = |inputs: &BTreeMap<Target, Vec<Input>>, session: &Session<'_>| {
        let plain = Vec::from_iter(inputs.iter().filter(|(it, _)| it.suffix() == Suffix::None));
        BTreeMap::from_iter(session.runner.map(&plain, |&(&target, inputs)| {
            let chosen = sources.iter().filter(|source| source.is_for(target)).zip(inputs);
            let general = chosen.filter(|(source, _)| is_general(source)).map(|(_, input)| input);
            (target, kernels_in(general, session))
        }))
    };
    let mut kernels = kernels_of(inputs, session);

    // A GPU can gain only between two targets that differ, or if the source singles it out.
    let texts = own_texts(sources, session);
    let mut between = Entries::default();
    for gpu in
        Gpu::known().filter(|it| !it.products().is_empty() && !it.links_only_its_own_cubins())
    {
        let target = gpu.target();
        let (below, above) = (kernels.range(..=target).next_back(), kernels.range(target..).next());
        let is_named = texts.iter().any(|text| text.contains(&format!("{}0", target.number())));
        if let Some((loaded, own)) = below
            && *loaded != target
            && loaded.cubin_suits(target)
            && (above.is_some_and(|(_, later)| own != later) || is_named)
            && session.ptxas_for(target, |_| true)?.is_some()
        {
            between.cubins.push(Entry::new(target));
        }
    }
    // Nobody asked for these, so source that does not compile for them is no fault.
    let more = sources::for_targets(sources, read, &between, session).unwrap_or_default();
    session.listing.forgive();
    for (target, own) in kernels_of(&more, session) {
        if kernels.range(..target).next_back().is_some_and(|(_, loaded)| !own.is_subset(loaded)) {
            session.report.choose(format!("{target} gets a cubin, because it has more kernels"));
            entries.cubins.push(Entry::new(target));
            inputs.insert(target, more[&target].clone());
            kernels.insert(target, own);
        }
    }
    for ((_, earlier), (&target, own)) in kernels.iter().zip(kernels.iter().skip(1)) {
        if !own.is_subset(earlier) {
            entries.ptx.push(Entry { optional: true, ..Entry::new(target) });
        }
    }
    Ok(())
}

/// The project's sources and headers that test `__CUDA_ARCH__`.
fn own_texts(sources: &[Listed], session: &Session<'_>) -> Vec<String> {
    let folders = sources.iter().filter_map(|source| source.cuda_source()?.parent());
    let folders = folders.chain(session.build.cuda.includes.iter().map(|it| &**it));
    let folders = BTreeSet::from_iter(folders.filter(|folder| folder.is_absolute()));
    let is_own =
        |file: &&PathBuf| file.is_relative() || folders.iter().any(|it| file.starts_with(it));
    let texts =
        session.report.dependencies.iter().filter(is_own).filter_map(|it| fs::read(it).ok());
    let texts = texts.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    texts.filter(|text| text.contains("__CUDA_ARCH__")).collect()
}

/// The kernels of those inputs that are PTX text.
pub(in crate::build) fn kernels_in<'i>(
    inputs: impl IntoIterator<Item = &'i Input>,
    session: &Session<'_>,
) -> BTreeSet<String> {
    let store = session.cache.as_ref().map(|cache| cache as _);
    let modules =
        inputs.into_iter().flat_map(Input::members).filter_map(|member| member.lone_ptx());
    let globals = modules.flat_map(|ptx| &ptx.summary(Validation::Lenient, store).globals);
    globals.filter(|it| it.is_defined && it.is_kernel()).map(|it| it.name.clone()).collect()
}
