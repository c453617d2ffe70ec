//! The text of each part.

use std::ops::Range;

use ptx_parser::ast::{Function, Item, Linkage, Space, Type, Variable};
use ptx_parser::print::{Printed, Printer};
use ptx_parser::scope::GlobalId;

use super::WhyWhole;
use super::banks::Banks;
use super::groups::Group;
use super::names::renumbered;
use super::scaffold::{Scaffold, Sort};
use super::survey::{Role, Survey};

/// What all parts of a module are made from.
pub(super) struct Materials<'s> {
    survey: &'s Survey<'s>,
    banks: Banks,
    scaffold: Scaffold,
    /// The indices of the module's pragmas, which every part has.
    pragmas: Vec<usize>,
}

impl<'s> Materials<'s> {
    pub(super) fn new(survey: &'s Survey<'s>, groups: &[Group]) -> Result<Self, WhyWhole> {
        let items = &survey.module.items;
        let is_pragma = |&at: &usize| matches!(items[at], Item::Pragma(_));
        let pragmas: Vec<_> = (0..items.len()).filter(is_pragma).collect();
        let banks = Banks::predict(survey);
        let repeated = groups.iter().map(|group| banks.slots_up_to(&group.reach()) + pragmas.len());
        if repeated.sum::<usize>() > survey.allowance {
            return Err(WhyWhole::TooRepetitive);
        }
        Ok(Self { survey, banks, scaffold: Scaffold::new(survey.module), pragmas })
    }

    pub(super) fn part(&self) -> Part<'_> {
        let Self { survey, banks, scaffold, pragmas } = self;
        Part { survey, banks, scaffold, pragmas, items: Vec::new() }
    }
}

/// A part in the making.
pub(super) struct Part<'s> {
    survey: &'s Survey<'s>,
    banks: &'s Banks,
    scaffold: &'s Scaffold,
    pragmas: &'s [usize],
    items: Vec<Item>,
}

impl<'s> Part<'s> {
    /// The part with the variables as written. It also takes the functions that no kernel calls,
    /// which ptxas checks and then drops.
    pub(super) fn data(mut self) -> Printed {
        let Self { survey, banks, .. } = self;
        self.declare_externals(banks.slots.len());
        let mut ids = survey.leftovers();
        ids.retain(|&id| !banks.contains(id));
        ids.extend(banks.slots[banks.variable_slots.clone()].iter().chain(banks.offset_of.keys()));
        self.copy_in_order(&ids);
        self.anchor_externals(banks.slots.len());
        self.print()
    }

    pub(super) fn kernels(mut self, group: &Group) -> Printed {
        let Self { survey, banks, .. } = self;
        let mut reach = group.reach();
        let slots = banks.slots_up_to(&reach);
        let calls_driver = reach.iter().any(|&id| survey.node(id).role == Role::External);
        let first_slot = if calls_driver { banks.variable_slots.start } else { 0 };
        self.declare_globals(first_slot..slots.min(banks.variable_slots.end), &reach);
        if self.items.is_empty() && !calls_driver {
            self.declare_witness();
        }
        self.declare_constants(&reach);
        self.declare_dynamic_alignment();
        if calls_driver {
            self.declare_externals(slots);
        }
        reach.retain(|&id| !banks.contains(id));
        self.copy_in_order(&reach);
        for (number, stand_in) in group.stand_ins.iter().enumerate() {
            let variables = stand_in.variables.iter().map(|&id| survey.globals[id].name);
            self.items.push(self.scaffold.stand_in(number, variables));
        }
        if calls_driver {
            self.anchor_externals(slots);
        }
        self.print()
    }

    fn print(self) -> Printed {
        let mut printer = Printer::new(&self.scaffold.shell);
        self.items.iter().for_each(|item| printer.item(item));
        printer.finish()
    }

    fn copy_in_order(&mut self, ids: &[GlobalId]) {
        let survey = self.survey;
        let mut indices = self.pragmas.to_vec();
        indices.extend(ids.iter().flat_map(|&id| &survey.node(id).items));
        indices.sort_unstable();
        self.items.extend(indices.into_iter().map(|at| match &survey.module.items[at] {
            Item::Function(it) => Item::Function(renumbered(it, survey.globals, self.scaffold)),
            other => other.clone(),
        }));
    }

    /// Fills these slots of the address table, with placeholders for what the part does not use.
    fn declare_globals(&mut self, slots: Range<usize>, reach: &[GlobalId]) {
        let mut variables = Vec::new();
        // A placeholder takes the linkage of the next variable, since exported ones come first.
        let mut linkage = None;
        for slot in slots.rev() {
            let id = self.banks.slots[slot];
            let used = self.survey.item(id).variable().filter(|_| reach.binary_search(&id).is_ok());
            linkage = used.map_or(linkage, placeholder_linkage);
            variables.push(used.map(blank).unwrap_or_else(|| {
                let name = self.scaffold.name(Sort::Slot, slot);
                with_linkage(Variable::new(Space::Global, Type::B8, name), linkage)
            }));
        }
        self.items.extend(variables.into_iter().rev().map(Item::Variable));
    }

    /// Some instructions make ptxas do without the address table in the whole module. The joiner
    /// can tell only if the part has a variable, or calls a function of the driver.
    fn declare_witness(&mut self) {
        let name = self.scaffold.name(Sort::Witness, 0);
        self.items.push(Item::Variable(Variable::new(Space::Global, Type::B8, name)));
    }

    /// Fills the whole bank, with placeholders for what the part does not use.
    fn declare_constants(&mut self, reach: &[GlobalId]) {
        let Self { survey, banks, .. } = *self;
        let place = |id| Some((*banks.offset_of.get(id)?, survey.item(*id).variable()?));
        let mut constants: Vec<_> = reach.iter().filter_map(place).collect();
        constants.sort_by_key(|&(offset, _)| offset);
        let mut end = 0;
        for (index, &(offset, variable)) in constants.iter().enumerate() {
            self.declare_gap(index, end..offset, placeholder_linkage(variable));
            end = offset.saturating_add(variable.size().unwrap_or(0));
            self.items.push(Item::Variable(blank(variable)));
        }
        self.declare_gap(constants.len(), end..banks.constant_bytes, None);
    }

    fn declare_gap(&mut self, number: usize, place: Range<u64>, linkage: Option<Linkage>) {
        if !place.is_empty() {
            let name = self.scaffold.name(Sort::Gap, number);
            let mut gap = Variable::new(Space::Const, Type::B8, name);
            gap.dimensions.push(Some(place.end - place.start));
            self.items.push(Item::Variable(with_linkage(gap, linkage)));
        }
    }

    fn declare_dynamic_alignment(&mut self) {
        let Some(alignment) = self.banks.dynamic_alignment else { return };
        let name = self.scaffold.name(Sort::Dynamic, 0);
        let mut dynamic = Variable::new(Space::Shared, Type::B8, name);
        dynamic.align = u32::try_from(alignment).ok();
        dynamic.dimensions.push(None);
        self.items.push(Item::Variable(with_linkage(dynamic, Some(Linkage::Extern))));
    }

    /// The driver's functions among the first `slots`: those before the variables, and those after.
    fn externals(&self, slots: usize) -> [Vec<&'s Function>; 2] {
        let Banks { slots: all, variable_slots, .. } = self.banks;
        [&all[..variable_slots.start], &all[variable_slots.end..slots.max(variable_slots.end)]]
            .map(|ids| ids.iter().filter_map(|&id| self.survey.item(id).function()).collect())
    }

    /// Within one kernel, the driver's functions get their slots in the order of declaration.
    fn declare_externals(&mut self, slots: usize) {
        let externals = self.externals(slots).concat();
        self.items.extend(externals.into_iter().cloned().map(Item::Function));
    }

    /// Ends the part with kernels whose only job is to claim slots as the module's kernels do.
    fn anchor_externals(&mut self, slots: usize) {
        let [before, after] = self.externals(slots);
        if !after.is_empty() {
            self.items.push(self.scaffold.anchor(1, &after));
        }
        // Even with nothing to call: ptxas lays out a module that has no kernel in its own way.
        self.items.push(self.scaffold.anchor(0, &before));
    }
}

/// Code cannot depend on an initialiser, since the host may overwrite any variable.
fn blank(variable: &Variable) -> Variable {
    let mut blank = Variable::new(variable.space, variable.ty, variable.name);
    blank.linkage = variable.linkage;
    blank.align = variable.align;
    blank.attributes.clone_from(&variable.attributes);
    blank.vector = variable.vector;
    (blank.span, blank.name_span) = (variable.span, variable.name_span);
    blank.dimensions = variable.lengths().collect();
    blank
}

fn placeholder_linkage(next: &Variable) -> Option<Linkage> {
    next.linkage.map(|_| Linkage::Visible)
}

fn with_linkage(mut variable: Variable, linkage: Option<Linkage>) -> Variable {
    variable.linkage = linkage;
    variable
}
