//! A module that shows what ptxas fuses: functions as they were written, with a line for each instruction.

use ptx_parser::Version;
use ptx_parser::ast::{File, Item, Linkage, Position, Statement, StatementKind};
use ptx_parser::print::Printer;
use ptx_parser::scope::{Globals, References};
use rustc_hash::FxHashSet;

use super::part::declaration;
use super::{Form, Merged, combine_headers, merge, unused_stem};
use crate::Error;
use crate::optimise::{self, Claims};
use crate::resolve::{Resolution, SymbolId};

pub(crate) struct Probe {
    /// `None` if nothing is claimed.
    pub(crate) text: Option<String>,
    /// For each function, what its lines have to become.
    pub(crate) claims: Vec<Claims>,
}

/// `functions` belong to one unit. Each gets a new name, so that its code does not depend on which others are there.
pub(crate) fn probe(
    resolution: &Resolution,
    functions: &[SymbolId],
    newest_version: Option<Version>,
) -> Result<Probe, Error> {
    let Merged { mut module, symbols, .. } = as_written(resolution, functions)?;
    module.header.version = module.version().min(newest_version.unwrap_or(module.version()));

    let mut line = 0;
    for item in &mut module.items {
        let Item::Function(function) = item else { continue };
        function.body.iter_mut().for_each(|it| number_lines(&mut it.statements, &mut line));
    }
    let mut claims = optimise::claims(&mut module);
    claims.retain(|_, it| !it.is_empty());

    let (stem, path) = (unused_stem(&mut module.names, "probe_"), module.names.symbol("probe"));
    let globals = Globals::new(&module);
    let references = References::new(&module, &globals);
    let probed = Vec::from_iter(globals.iter().filter(|(_, it)| claims.contains_key(&it.name)));
    let mut printer = Printer::new(&module);
    module.items.iter().filter(|it| matches!(it, Item::Pragma(_))).for_each(|it| printer.item(it));
    let mut seen = FxHashSet::default();
    for used in probed.iter().flat_map(|&(id, _)| references.uses(id)) {
        if seen.insert(used.target) {
            let global = &globals[used.target];
            let symbol = resolution.chosen(symbols[&global.name]);
            printer.item(&declaration(global.item(&module), symbol, stem));
        }
    }
    for (number, (_, global)) in (0..).zip(&probed) {
        let Item::Function(mut function) = global.item(&module).clone() else { continue };
        (function.name, function.linkage) = (stem.numbered(number), Some(Linkage::Visible));
        printer.item(&Item::Function(function));
    }
    printer.item(&Item::File(File::new(1, path)));

    let text = (!claims.is_empty()).then(|| printer.finish().text);
    let of_function = |&id: &SymbolId| {
        let name = module.names.find_name(resolution.name(id));
        name.and_then(|it| claims.remove(&it)).unwrap_or_default()
    };
    Ok(Probe { text, claims: functions.iter().map(of_function).collect() })
}

/// Those of `functions`, which belong to one unit, that need a probe even where no cubin is made.
pub(crate) fn hard_to_predict(
    resolution: &Resolution,
    functions: &[SymbolId],
) -> Result<Vec<SymbolId>, Error> {
    let Merged { mut module, symbols, .. } = as_written(resolution, functions)?;
    let mut hard =
        Vec::from_iter(optimise::hard_to_predict(&mut module).iter().map(|it| symbols[it]));
    hard.sort_unstable();
    Ok(hard)
}

fn as_written(resolution: &Resolution, functions: &[SymbolId]) -> Result<Merged, Error> {
    let sites = Vec::from_iter(functions.iter().map(|&id| resolution[id].chosen));
    let header = combine_headers([&resolution.units[sites[0].unit]], &mut Vec::new());
    merge(resolution, &sites, header, Form::Canonical { is_optimised: false }, &mut Vec::new())
}

fn number_lines(statements: &mut Vec<Statement>, line: &mut u32) {
    for statement in std::mem::take(statements) {
        match statement.kind {
            StatementKind::Loc(..) => continue,
            StatementKind::Instruction(_) => {
                *line += 1;
                let position = Position { file: 1, line: *line, column: 0 };
                // A pragma stays right before its instruction.
                let is_pragma = |it: &&Statement| matches!(it.kind, StatementKind::Pragma(_));
                let at = statements.len() - statements.iter().rev().take_while(is_pragma).count();
                statements.insert(at, StatementKind::Loc(position, None).into());
            }
            _ => {}
        }
        statements.push(statement);
    }
}
