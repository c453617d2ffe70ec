//! The PTX entries, and the fatbin that holds them with the cubins.

use fatbin_writer::{FatbinWriter, Image};
use ptx_parser::target::Suffix;
use ptx_parser::{CheckOptions, Diagnostic, Module, Target, validate};

use super::assemble::Order;
use super::session::Session;
use super::targets::Entry;
use super::units::{Unit, Units};
use super::{Build, BuildError, codes, versions};

pub(super) fn ptx_images(
    mut entries: Vec<Entry>,
    orders: &[Order],
    units: &mut Units,
    session: &mut Session<'_>,
) -> Result<Vec<Image>, BuildError> {
    entries.sort_by_key(|entry| (entry.target, entry.optional));
    entries.dedup_by_key(|entry| entry.target);
    let mut images: Vec<(usize, Image)> = Vec::new();
    for entry in entries {
        let Some(index) = units.index_of(entry.source) else { continue };
        let unit = &mut units.list[index];
        let last =
            images.last().filter(|(last, _)| *last == index).map(|(_, image)| image.target());
        // Where PTX stands in for cubins, one copy of a module serves all the later targets.
        if session.report.lacks_ptxas && last.is_some_and(|last| last.suffix() == Suffix::None) {
            continue;
        }
        if !unit.machine_code.is_empty() {
            refuse_if_nothing_else(entry.target, orders)?;
            continue;
        }
        // Where ptxas has seen the module it has the last word. Otherwise errors would wait for the driver.
        let needs_check = unit.is_suspect && orders.iter().all(|order| order.unit != index);
        match image(&mut unit.module, entry.target, needs_check, session) {
            Ok(image) if last == Some(image.target()) => {}
            Ok(image) => images.push((index, image)),
            Err(_) if entry.optional => {
                session
                    .report
                    .choose(format!("the inputs do not suit {}, so it gets no PTX", entry.target));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(images.into_iter().map(|(_, image)| image).collect())
}

fn refuse_if_nothing_else(target: Target, orders: &[Order]) -> Result<(), BuildError> {
    if orders.is_empty() {
        let message = "an input holds machine code only, so the output cannot be PTX";
        return Err(Diagnostic::error(&codes::NVLINK, message)
            .with_help(format!("build for {target} instead"))
            .into());
    }
    Ok(())
}

/// The module's header is as before when this returns.
fn image(
    module: &mut Module,
    target: Target,
    needs_check: bool,
    session: &mut Session<'_>,
) -> Result<Image, BuildError> {
    if needs_check {
        let mut errors = validate(module, &CheckOptions::default().arch(target).allow_newer(true));
        errors.retain(Diagnostic::is_error);
        if !errors.is_empty() {
            return Err(BuildError::Input(errors.into()));
        }
    }
    let header = module.header.clone();
    let text = versions::label_for(module, target, session).map(|()| module.to_string());
    module.header = header;
    let image = Image::ptx_unchecked(text?).map_err(Diagnostic::from)?;
    let image = image.with_ptxas_options(&session.build.ptxas_options.join(" "));
    Ok(if module.is_debug() { image.with_debug_flag() } else { image })
}

pub(super) fn fatbin(
    cubins: Vec<Vec<u8>>,
    orders: &[Order],
    ptx: Vec<Image>,
    units: &[Unit],
    build: &Build,
) -> Result<Vec<u8>, BuildError> {
    let write = || {
        let mut writer = FatbinWriter::new(build.compression);
        for (cubin, order) in cubins.into_iter().zip(orders) {
            let image = Image::cubin(cubin)?.labelled(order.target)?;
            writer.add(if units[order.unit].module.is_debug() {
                image.with_debug_flag()
            } else {
                image
            })?;
        }
        ptx.into_iter().try_for_each(|image| writer.add(image))?;
        writer.finish()
    };
    write().map_err(|error| Diagnostic::from(error).into())
}
