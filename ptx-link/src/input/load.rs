//! Reads and checks one module, once however many links it takes part in.

use ptx_parser::ast::Item;
use ptx_parser::scope::{GlobalId, Globals, References};
use ptx_parser::{CheckOptions, Diagnostic, Module, Source, limits};
use rustc_hash::FxHashMap;

use super::{declarations, statics};
use crate::codes::LINK_TOO_LARGE;
use crate::summary::LineInformation;

/// A module with all that can be known of it without the other inputs.
pub(crate) struct Loaded {
    pub(crate) module: Module,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) globals: Globals,
    /// Every id of `globals`, by its index.
    pub(crate) ids: Vec<GlobalId>,
    /// The positions of the items that have no name: pragmas, files and sections.
    pub(crate) unnamed: Vec<usize>,
    pub(crate) references: References,
    pub(crate) line_information: LineInformation,
    /// For an array that was written without its size at first, the position of the item that gives it.
    pub(crate) sized_from: FxHashMap<GlobalId, usize>,
    /// How many variables its `name<count>` declarations have become.
    pub(crate) range_variables: u64,
}

impl Loaded {
    pub(crate) fn from_source(source: &Source, validation: Validation) -> Self {
        let checked = ptx_parser::check(source, &validation.options());
        Self::new(checked.module, checked.diagnostics)
    }

    pub(crate) fn from_module(module: Module, validation: Validation) -> Self {
        let diagnostics = ptx_parser::validate(&module, &validation.options());
        Self::new(module, diagnostics)
    }

    pub(crate) fn new(mut module: Module, mut diagnostics: Vec<Diagnostic>) -> Self {
        declarations::hoist_prototypes(&mut module);
        let range_variables = expand_ranges(&mut module, &mut diagnostics);
        statics::hoist(&mut module);
        let globals = Globals::new(&module);
        declarations::inherit_from_first(&mut module, &globals);
        declarations::share_alignments(&mut module, &globals);
        let sized_from = declarations::share_sizes(&mut module, &globals);
        let references = References::new(&module, &globals);
        let ids = globals.iter().map(|(id, _)| id).collect();
        let line_information = LineInformation::new(&module);
        let unnamed =
            (0..module.items.len()).filter(|&at| module.items[at].name().is_none()).collect();
        Self {
            module,
            diagnostics,
            globals,
            ids,
            unnamed,
            references,
            line_information,
            sized_from,
            range_variables,
        }
    }
}

/// What becomes of an instruction that does not fit our table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Validation {
    /// It is an error, unless it may be newer than the table.
    Strict,
    /// It is a warning, since ptxas will have the last word.
    Lenient,
}

impl Validation {
    fn options(self) -> CheckOptions {
        CheckOptions::default().allow_newer(true).defer_instructions(self == Self::Lenient)
    }
}

pub(crate) fn too_many_range_variables() -> Diagnostic {
    let message = format!(
        "this declares more than the limit of {} variables at module scope",
        limits::RANGE_VARIABLES
    );
    Diagnostic::error(&LINK_TOO_LARGE, message)
}

/// Each member of a `name<count>` at module scope is a symbol of its own, to be resolved and renamed by itself.
///
/// Returns how many it has made, with a long declaration counting as several.
fn expand_ranges(module: &mut Module, errors: &mut Vec<Diagnostic>) -> u64 {
    let mut members = 0;
    for range in module.variables().filter(|variable| variable.count.is_some()) {
        let weight =
            module.names.text(range.name.stem()).len().div_ceil(limits::RANGE_NAME_BYTES).max(1);
        members +=
            u64::from(range.count.unwrap_or(0)) * (weight + range.dimensions.len() / 8) as u64;
        if members > limits::RANGE_VARIABLES {
            errors.push(too_many_range_variables().at(module.place(range.span), ""));
            return 0;
        }
    }
    for item in std::mem::take(&mut module.items) {
        let Some((range, count)) = item.variable().and_then(|range| Some((range, range.count?)))
        else {
            module.items.push(item);
            continue;
        };
        // No name refers to a member of `x1<2>`, since ptxas reads all trailing digits as the number.
        for number in (0..count).filter(|_| range.name.number().is_none()) {
            let mut member = range.clone();
            (member.name, member.count) = (range.name.numbered(number), None);
            module.items.push(Item::Variable(member));
        }
    }
    members
}
