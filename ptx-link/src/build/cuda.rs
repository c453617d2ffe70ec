//! Running nvcc on a build's CUDA sources, and saying in their terms what is wrong with them.

use std::cmp::Reverse;
use std::path::Path;

use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::{Compiled, Definition, Nvcc, SourceFiles, Tool};

use super::session::Session;
use super::{Build, codes, nvcc_messages};
use crate::codes::DUPLICATE_SYMBOL;
use crate::input::Validation;
use crate::{Error, Input, demangle};

impl Build {
    /// `nvcc` with the options that are for this file alone.
    pub(super) fn nvcc_for<'a>(&self, file: &Path, nvcc: &Nvcc<'a>) -> Nvcc<'a> {
        let own = self.file_options.iter().filter(|(pattern, _)| pattern.matches_end(file));
        nvcc.clone().with_options(&Vec::from_iter(own.map(|(_, option)| option)))
    }
}

/// Compiles each CUDA source to PTX for the target beside it.
pub(super) fn compile(
    jobs: &[(&Path, Target)],
    session: &mut Session<'_>,
) -> Result<Vec<Compiled>, Error> {
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    let (program, build) = (session.tool(Tool::Nvcc)?, session.build);
    let nvcc =
        Nvcc::new(program, &build.cuda, session.env, &session.runner, session.cache.as_ref())?
            .relocatable(!build.is_one_file);
    let compile = |&(file, target): &(_, _)| {
        let compiled = build.nvcc_for(file, &nvcc).compile(file, target);
        compiled.map_err(|error| (file, target, error))
    };
    let compiled = largest_first(jobs, |job| Some(job.0), session, compile);
    let compiled = compiled.map_err(|(file, target, error)| {
        session.listing.blame(target);
        nvcc_messages::refusal(error, file, &mut session.generated)
    })?;
    for ((file, _), compiled) in jobs.iter().zip(&compiled) {
        compiled.sources.iter().for_each(|path| session.report.depend_on(path));
        session.report.warn(nvcc_messages::diagnostics(&compiled.log, file));
        session.report.warn(host_code_left_out(file, &compiled.definitions));
        let name = nvcc_messages::generated(file, b"").name().to_owned();
        session.definitions.push((name, compiled.definitions.clone()));
    }
    session.stopwatch.lap("nvcc");
    Ok(compiled)
}

/// nvcc does not check that inline assembly suits a virtual target. This does, for PTX that no ptxas will assemble.
pub(super) fn check_fit(
    inputs: &[Input],
    target: Target,
    session: &mut Session<'_>,
) -> Result<(), Error> {
    let store = session.cache.as_ref().map(|cache| cache as _);
    let modules = inputs.iter().flat_map(Input::members).filter_map(|member| member.lone_ptx());
    let findings = modules.flat_map(|ptx| {
        ptx.summary(Validation::Lenient, store);
        ptx.diagnostics(Validation::Lenient)
    });
    session.listing.check_fit(target, findings)
}

/// Runs `work` on the items with the largest files first, so that no long job starts last.
pub(super) fn largest_first<T: Sync, R: Send, E: Send>(
    items: &[T],
    file: impl Fn(&T) -> Option<&Path>,
    session: &Session<'_>,
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let size = |item| Some(file(item)?.metadata().ok()?.len());
    let mut order = Vec::from_iter(0..items.len());
    order.sort_by_cached_key(|&at| Reverse(size(&items[at])));
    let mut results = session.runner.try_map(&order, |&at| Ok((at, work(&items[at])?)))?;
    results.sort_by_key(|&(at, _)| at);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

fn host_code_left_out(file: &Path, definitions: &[Definition]) -> Option<Diagnostic> {
    let mut functions = definitions.iter().filter(|it| it.is_host_function);
    let Definition { name, file: defined_in, line, .. } = functions.next()?;
    let others = match functions.count() {
        0 => " is".to_owned(),
        count => format!(" and {count} more are"),
    };
    let message = format!(
        "the host function `{name}`{others} not in the output, which holds device code only"
    );
    let warning = Diagnostic::warning(&codes::HOST_CODE_LEFT_OUT, message)
        .in_file(file.display().to_string())
        .at(SourceFiles::default().place(defined_in, *line, 0), "")
        .with_help(
            "a static library keeps it: `-o libNAME.a`, or `compile_library` in a build script",
        );
    Some(warning)
}

/// Points an error about a symbol that CUDA sources define twice at their lines, with advice for C++.
///
/// `definitions` has those of each source, under the name of its PTX.
pub(super) fn explain_duplicate(error: &mut Diagnostic, definitions: &[(String, Vec<Definition>)]) {
    let Some((subject, _)) = error.message.split_once(" is defined twice") else { return };
    let of = |label: &ptx_parser::diagnostic::Label| {
        definitions.iter().find(|(name, _)| name == label.place.source().name())
    };
    let inputs = Vec::from_iter(error.primary.iter().chain(&error.related).filter_map(of));
    let is_twice = matches!(inputs[..], [one, other] if one.0 == other.0);
    if error.code != &DUPLICATE_SYMBOL || inputs.is_empty() || is_twice {
        return;
    }
    let symbol = demangle::bare(subject.rsplit('`').nth(1).unwrap_or_default());
    let name = symbol.split('<').next().and_then(|it| it.rsplit("::").next()).unwrap_or_default();
    let (mut files, mut places) = (SourceFiles::default(), Vec::new());
    for label in error.related.iter_mut().chain(&mut error.primary) {
        let Some((input, own)) = of(label) else {
            places.push(label.place.source().name().to_owned());
            continue;
        };
        places.push(input.trim_end_matches(" (as PTX)").to_owned());
        // Of overloads, only line information can tell which is meant.
        if let [only] =
            own.iter().filter(|it| it.name == name && !it.is_host_function).collect::<Vec<_>>()[..]
            && let Some(place) = files.place(&only.file, only.line, 0)
        {
            label.place = place;
        }
    }
    error.message = format!("{subject} is defined twice, in {}", places.join(" and "));
    error.help = vec![
        "make it `static`, or `inline` if it is the same in both".to_owned(),
        "or build a module for each file, with `compile_modules` in a build script or one `ptx build` each".to_owned(),
    ];
}
