//! The one header that admits several units.

use ptx_parser::ast::{Header, StatementKind, TargetOption};
use ptx_parser::{Diagnostic, Module, Target, Version};

use crate::codes::{HEADER_MISMATCH, WRONG_TARGET};
use crate::input::Unit;
use crate::summary::{self, flushes_denormals};

type Headed<'u> = (&'u Unit, &'u summary::Header);

/// Units without PTX do not count.
pub(crate) fn combine_headers<'u>(
    units: impl IntoIterator<Item = &'u Unit>,
    errors: &mut Vec<Diagnostic>,
) -> Header {
    let units = Vec::from_iter(
        units.into_iter().filter_map(|unit| Some((unit, unit.summary.header.as_ref()?))),
    );
    let headers = || units.iter().map(|&(_, header)| header);
    let target = target(&units, errors);
    let versions =
        headers().map(|it| it.version).chain(target.first_version().filter(|_| units.len() > 1));
    let mut header = Module::new(versions.max().unwrap_or(Version::LATEST), target).header;
    header.address_size = headers().find_map(|it| it.address_size);

    let options = &mut header.target.options;
    options.extend(headers().flat_map(|it| &it.options));
    if units.len() == 1 {
        return header;
    }
    options.sort();
    options.dedup();
    if options.contains(&TargetOption::TexmodeIndependent) {
        options.retain(|&option| option != TargetOption::TexmodeUnified);
    }

    let has = |option| move |header: &summary::Header| header.options.contains(&option);
    let independent = has(TargetOption::TexmodeIndependent);
    let textured = units.iter().filter(|(_, header)| independent(header) || header.uses_textures);
    errors.extend(disagreement(units.iter(), "`map_f64_to_f32`", has(TargetOption::MapF64ToF32)));
    errors.extend(disagreement(
        units.iter(),
        "whether denormals are flushed, as they are before sm_20",
        |it| flushes_denormals(it.target),
    ));
    errors.extend(
        units
            .iter()
            .filter(|(_, it)| it.switches_denormals)
            .filter_map(|(unit, _)| switch_of_denormals(unit)),
    );
    if headers().any(independent) {
        errors.extend(disagreement(textured, "`texmode_independent`", independent));
    }
    header
}

fn target(units: &[Headed<'_>], errors: &mut Vec<Diagnostic>) -> Target {
    let Some(&(mut decider, first)) = units.first() else { return Target::sm(75) };
    let mut combined = first.target;
    for &(unit, header) in units {
        let own = header.target;
        let Some(both) = combined.combined_with(own) else {
            let error = Diagnostic::error(
                &WRONG_TARGET,
                format!("no GPU can run both {own} and {combined} code"),
            );
            let error = error.in_file(unit.name()).at(unit.place_of_target(), "");
            errors.push(error.with_related(decider.place_of_target(), "the other target"));
            break;
        };
        decider = if both == combined { decider } else { unit };
        combined = both;
    }
    combined
}

fn disagreement<'a, 'u: 'a>(
    mut units: impl Iterator<Item = &'a Headed<'u>>,
    subject: &str,
    property: impl Fn(&summary::Header) -> bool,
) -> Option<Diagnostic> {
    let (first, header) = units.next()?;
    let (other, _) = units.find(|(_, other)| property(other) != property(header))?;
    let error = Diagnostic::error(
        &HEADER_MISMATCH,
        format!("{} and {} differ in {subject}", first.name(), other.name()),
    );
    let error = error.in_file(other.name()).at(other.place_of_target(), "");
    Some(error.with_related(first.place_of_target(), "the other header"))
}

/// A `.target` inside a function is dropped, or it would hold for the units after it. That must change no result.
fn switch_of_denormals(unit: &Unit) -> Option<Diagnostic> {
    let module = &unit.loaded()?.module;
    let bodies = module.functions().filter_map(|function| function.body.as_ref());
    let switch = bodies.flat_map(|body| &body.statements).find(|statement| {
        matches!(&statement.kind, StatementKind::Target(restated)
            if flushes_denormals(restated.target) != flushes_denormals(module.target()))
    })?;
    let message = "this `.target` changes whether denormals are flushed, which merging cannot keep";
    Some(
        Diagnostic::error(&HEADER_MISMATCH, message)
            .in_file(unit.name())
            .at(module.place(switch.span), ""),
    )
}
