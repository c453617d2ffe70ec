//! The PTX entries, and the fatbin that holds them with the cubins.

use fatbin_writer::{Compression, FatbinWriter, Image};
use ptx_parser::ast::Header;
use ptx_parser::print::Printer;
use ptx_parser::target::Suffix;
use ptx_parser::{CheckOptions, Diagnostic, Module, Target, validate};
use ptx_toolchain::Runner;

use super::assemble::Order;
use super::session::Session;
use super::targets::Entry;
use super::units::{Unit, Units};
use super::{Build, codes, versions};
use crate::Error;

/// A PTX entry before it is printed: a unit's module under another header.
pub(super) struct Labelled {
    unit: usize,
    header: Header,
}

pub(super) fn label_ptx(
    mut entries: Vec<Entry>,
    orders: &[Order],
    units: &mut Units,
    session: &mut Session<'_>,
) -> Result<Vec<Labelled>, Error> {
    entries.sort_by_key(|entry| (entry.target, entry.optional));
    entries.dedup_by_key(|entry| entry.target);
    let mut labels: Vec<Labelled> = Vec::new();
    for entry in entries {
        let Some(index) = units.index_of(entry.source) else { continue };
        let unit = &mut units.list[index];
        let last =
            labels.last().filter(|last| last.unit == index).map(|last| last.header.target.target);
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
        match header_for(&mut unit.module, entry.target, needs_check, session) {
            Ok(header) if last == Some(header.target.target) => {}
            Ok(header) => labels.push(Labelled { unit: index, header }),
            Err(_) if entry.optional => {
                session
                    .report
                    .choose(format!("the inputs do not suit {}, so it gets no PTX", entry.target));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(labels)
}

fn refuse_if_nothing_else(target: Target, orders: &[Order]) -> Result<(), Error> {
    if orders.is_empty() {
        let message = "an input holds machine code only, so the output cannot be PTX";
        return Err(Diagnostic::error(&codes::NVLINK, message)
            .with_help(format!("build for {target} instead"))
            .into());
    }
    Ok(())
}

/// The module's header is as before when this returns.
fn header_for(
    module: &mut Module,
    target: Target,
    needs_check: bool,
    session: &mut Session<'_>,
) -> Result<Header, Error> {
    if needs_check {
        let mut errors = validate(module, &CheckOptions::default().arch(target).allow_newer(true));
        errors.retain(Diagnostic::is_error);
        if !errors.is_empty() {
            return Err(Error::Input(errors.into()));
        }
    }
    let own = module.header.clone();
    let outcome = versions::label_for(module, target, session);
    let header = std::mem::replace(&mut module.header, own);
    outcome.map(|()| header)
}

pub(super) fn ptx_images(
    labels: &[Labelled],
    units: &[Unit],
    build: &Build,
    runner: &Runner,
) -> Result<Vec<Image>, Error> {
    let mut images = runner.try_map(labels, |label| {
        let module = &units[label.unit].module;
        let mut printer = Printer::with_header(module, &label.header);
        module.items.iter().for_each(|item| printer.item(item));
        let image = Image::ptx_unchecked(printer.finish().text).map_err(Diagnostic::from)?;
        let image = image.with_ptxas_options(&build.ptxas_options.join(" "));
        Ok::<_, Error>(flagged(image, module))
    })?;
    Image::precompress(&mut images, build.compression, runner).map_err(Diagnostic::from)?;
    Ok(images)
}

fn flagged(image: Image, module: &Module) -> Image {
    if module.is_debug() { image.with_debug_flag() } else { image }
}

pub(super) fn fatbin(
    cubins: Vec<Vec<u8>>,
    orders: &[Order],
    ptx: Vec<Image>,
    units: &[Unit],
    session: &Session<'_>,
) -> Result<Vec<u8>, Error> {
    // A bare cubin is taken out of the fatbin again at once.
    let is_bare = !session.caller.wants_ptx();
    let compression = if is_bare { Compression::None } else { session.build.compression };
    let image = |(cubin, order): (Vec<u8>, &Order)| {
        let image = Image::cubin(cubin)?.labelled(order.target)?;
        Ok(flagged(image, &units[order.unit].module))
    };
    let write = || {
        let cubins = cubins.into_iter().zip(orders).map(image);
        let mut cubins = cubins.collect::<Result<Vec<_>, fatbin_writer::Error>>()?;
        Image::precompress(&mut cubins, compression, &session.runner)?;
        let mut writer = FatbinWriter::new(compression);
        cubins.into_iter().chain(ptx).try_for_each(|image| writer.add(image))?;
        writer.finish()
    };
    write().map_err(|error| Diagnostic::from(error).into())
}
