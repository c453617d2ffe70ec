//! The one header that admits every input.

use ptx_parser::ast::{Header, StatementKind, TargetOption};
use ptx_parser::{Diagnostic, Module, Place, Span, Target};

use super::codes::{HEADER_MISMATCH, WRONG_TARGET};
use super::program::Unit;

/// There is at least one unit.
pub(super) fn combine(
    units: &[Unit<'_>],
    arch: Option<Target>,
    errors: &mut Vec<Diagnostic>,
) -> Header {
    let modules = || units.iter().map(|unit| &unit.loaded.module);
    let mut header = units[0].loaded.module.header.clone();
    header.target.target = target(units, arch, errors);
    if units.len() == 1 {
        return header;
    }
    // Spans of the first unit hold in the output, but no longer say where these values come from.
    (header.version_span, header.target.span) = (Span::NONE, Span::NONE);
    let versions = modules().map(Module::version).chain(header.target.target.first_version());
    header.version = versions.max().unwrap_or(header.version);
    header.address_size = modules().find_map(|module| module.header.address_size);
    header.target.options =
        modules().flat_map(|module| module.header.target.options.iter().copied()).collect();
    header.target.options.sort();
    header.target.options.dedup();
    if header.target.options.contains(&TargetOption::TexmodeIndependent) {
        header.target.options.retain(|&option| option != TargetOption::TexmodeUnified);
    }

    let has = |option| move |module: &Module| module.header.target.options.contains(&option);
    let independent = has(TargetOption::TexmodeIndependent);
    let textured = units
        .iter()
        .filter(|unit| independent(&unit.loaded.module) || uses_textures(&unit.loaded.module));
    errors.extend(disagreement(units.iter(), "`map_f64_to_f32`", has(TargetOption::MapF64ToF32)));
    errors.extend(disagreement(
        units.iter(),
        "whether denormals are flushed, as they are before sm_20",
        |module| flushes_denormals(module.target()),
    ));
    errors.extend(units.iter().filter_map(switch_of_denormals));
    if modules().any(independent) {
        errors.extend(disagreement(textured, "`texmode_independent`", independent));
    }
    header
}

fn target(units: &[Unit<'_>], arch: Option<Target>, errors: &mut Vec<Diagnostic>) -> Target {
    let (mut combined, mut decider) = (units[0].loaded.module.target(), &units[0]);
    for unit in units {
        let own = unit.loaded.module.target();
        if let Some(arch) = arch.filter(|&arch| !own.assembles_for(arch)) {
            let error = Diagnostic::error(
                &WRONG_TARGET,
                format!("PTX for {own} cannot be assembled for {arch}"),
            );
            let help = format!("link for {own}, or compile this module for {arch}");
            errors.push(error.in_file(unit.name).at(target_place(unit), "").with_help(help));
        } else if let Some(both) = combined.combined_with(own) {
            decider = if both == combined { decider } else { unit };
            combined = both;
        } else if errors.is_empty() {
            let error = Diagnostic::error(
                &WRONG_TARGET,
                format!("no GPU can run both {own} and {combined} code"),
            );
            errors.push(
                error
                    .in_file(unit.name)
                    .at(target_place(unit), "")
                    .with_related(target_place(decider), "the other target"),
            );
        }
    }
    combined
}

fn disagreement<'u, 'a: 'u>(
    mut units: impl Iterator<Item = &'u Unit<'a>>,
    subject: &str,
    property: impl Fn(&Module) -> bool,
) -> Option<Diagnostic> {
    let first = units.next()?;
    let other =
        units.find(|unit| property(&unit.loaded.module) != property(&first.loaded.module))?;
    let error = Diagnostic::error(
        &HEADER_MISMATCH,
        format!("{} and {} differ in {subject}", first.name, other.name),
    );
    Some(
        error
            .in_file(other.name)
            .at(target_place(other), "")
            .with_related(target_place(first), "the other header"),
    )
}

fn flushes_denormals(target: Target) -> bool {
    target.number() < 20
}

/// A `.target` inside a function is dropped, or it would hold for the units after it. That must change no result.
fn switch_of_denormals(unit: &Unit<'_>) -> Option<Diagnostic> {
    let module = &unit.loaded.module;
    let bodies = module.functions().filter_map(|function| function.body.as_ref());
    let switch = bodies.flat_map(|body| &body.statements).find(|statement| {
        matches!(&statement.kind, StatementKind::Target(restated)
            if flushes_denormals(restated.target) != flushes_denormals(module.target()))
    })?;
    let message = "this `.target` changes whether denormals are flushed, which merging cannot keep";
    Some(
        Diagnostic::error(&HEADER_MISMATCH, message)
            .in_file(unit.name)
            .at(module.place(switch.span), ""),
    )
}

fn uses_textures(module: &Module) -> bool {
    let bodies = module.functions().filter_map(|function| function.body.as_ref());
    bodies.flat_map(|body| body.instructions()).any(|(_, instruction)| {
        matches!(
            module.names.text(instruction.mnemonic).split('.').next(),
            Some("tex" | "tld4" | "txq")
        )
    })
}

fn target_place(unit: &Unit<'_>) -> Option<Place> {
    unit.loaded.module.place(unit.loaded.module.header.target.span)
}
