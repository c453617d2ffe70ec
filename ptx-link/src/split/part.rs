//! The text of each part.

use ptx_parser::ast::{Function, Item, Linkage, Module, Space, Type, Variable};
use ptx_parser::print::{Printed, Printer};
use ptx_parser::scope::GlobalId;

use super::WhyWhole;
use super::banks::Banks;
use super::groups::Group;
use super::names::renumbered;
use super::scaffold;
use super::survey::{Role, Survey};

pub(super) struct PartPrinter<'s> {
    survey: &'s Survey<'s>,
    banks: &'s Banks,
    /// The module's header and names, and the names made up for the parts.
    shell: Module,
    /// The indices of the module's pragmas, which every part has.
    pragmas: Vec<usize>,
    /// The placeholders that the parts may still hold.
    allowance: usize,
    /// The part in the making.
    items: Vec<Item>,
}

impl<'s> PartPrinter<'s> {
    pub(super) fn new(survey: &'s Survey<'s>, banks: &'s Banks) -> Self {
        let items = &survey.module.items;
        let pragmas = (0..items.len()).filter(|&at| matches!(items[at], Item::Pragma(_))).collect();
        let mut shell = Module::new(survey.module.version(), survey.module.target());
        shell.header.clone_from(&survey.module.header);
        shell.names.clone_from(&survey.module.names);
        Self { survey, banks, shell, pragmas, allowance: survey.allowance, items: Vec::new() }
    }

    /// The part with the variables as written. It also takes the functions that no kernel calls,
    /// which ptxas checks and then drops.
    pub(super) fn data(&mut self) -> Printed {
        let Self { survey, banks, .. } = *self;
        self.declare_externals(banks.slots.len());
        let mut ids = survey.leftovers();
        ids.retain(|&id| !banks.contains(id));
        ids.extend(banks.slots[banks.variable_slots.clone()].iter().chain(banks.offset_of.keys()));
        self.copy_in_order(&ids);
        self.anchor_externals(banks.slots.len());
        self.print()
    }

    pub(super) fn kernels(&mut self, group: &Group) -> Result<Printed, WhyWhole> {
        let Self { survey, banks, .. } = *self;
        let mut reach = group.reach();
        let slots = reach.iter().filter_map(|id| banks.slot_of.get(id));
        let slots = slots.max().map_or(0, |last| last + 1);
        let cost = slots + self.pragmas.len();
        self.allowance = self.allowance.checked_sub(cost).ok_or(WhyWhole::TooRepetitive)?;

        let calls_driver = reach.iter().any(|&id| survey.node(id).role == Role::External);
        let first_slot = if calls_driver { banks.variable_slots.start } else { 0 };
        self.declare_globals(first_slot..slots.min(banks.variable_slots.end), &reach);
        if self.items.is_empty() {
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
            self.items.push(scaffold::stand_in(&mut self.shell.names, number, variables));
        }
        if calls_driver {
            self.anchor_externals(slots);
        }
        Ok(self.print())
    }

    fn print(&mut self) -> Printed {
        let mut printer = Printer::new(&self.shell);
        self.items.drain(..).for_each(|item| printer.item(&item));
        printer.finish()
    }

    fn copy_in_order(&mut self, ids: &[GlobalId]) {
        let survey = self.survey;
        let mut indices = self.pragmas.clone();
        indices.extend(ids.iter().flat_map(|&id| &survey.node(id).items));
        indices.sort_unstable();
        self.items.extend(indices.into_iter().map(|at| match &survey.module.items[at] {
            Item::Function(it) => {
                Item::Function(renumbered(it, &survey.globals, &mut self.shell.names))
            }
            other => other.clone(),
        }));
    }

    /// Fills these slots of the address table, with placeholders for what the part does not use.
    fn declare_globals(&mut self, slots: std::ops::Range<usize>, reach: &[GlobalId]) {
        let mut variables = Vec::new();
        // A placeholder takes the linkage of the next variable, since exported ones come first.
        let mut linkage = None;
        for slot in slots.rev() {
            let id = self.banks.slots[slot];
            let used = self.survey.item(id).variable().filter(|_| reach.binary_search(&id).is_ok());
            linkage = used.map_or(linkage, placeholder_linkage);
            variables.push(used.map(blank).unwrap_or_else(|| {
                let name = scaffold::name(&mut self.shell.names, "slot", slot);
                with_linkage(Variable::new(Space::Global, Type::B8, name), linkage)
            }));
        }
        self.items.extend(variables.into_iter().rev().map(Item::Variable));
    }

    /// Some instructions make ptxas do without the address table in the whole module. The joiner
    /// can tell only if the part has a variable.
    fn declare_witness(&mut self) {
        let name = scaffold::name(&mut self.shell.names, "witness", 0);
        self.items.push(Item::Variable(Variable::new(Space::Global, Type::B8, name)));
    }

    fn declare_constants(&mut self, reach: &[GlobalId]) {
        let Self { survey, banks, .. } = *self;
        let place = |id| Some((*banks.offset_of.get(id)?, survey.item(*id).variable()?));
        let mut constants: Vec<_> = reach.iter().filter_map(place).collect();
        constants.sort_by_key(|&(offset, _)| offset);
        let mut end = 0;
        for (index, (offset, variable)) in constants.into_iter().enumerate() {
            if offset > end {
                let name = scaffold::name(&mut self.shell.names, "gap", index);
                let mut gap = Variable::new(Space::Const, Type::B8, name);
                gap.dimensions.push(Some(offset - end));
                self.items.push(Item::Variable(with_linkage(gap, placeholder_linkage(variable))));
            }
            end = offset.saturating_add(variable.size().unwrap_or(0));
            self.items.push(Item::Variable(blank(variable)));
        }
    }

    fn declare_dynamic_alignment(&mut self) {
        let Some(alignment) = self.banks.dynamic_alignment else { return };
        let name = scaffold::name(&mut self.shell.names, "dynamic", 0);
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
            self.items.push(scaffold::anchor(&mut self.shell.names, 1, &after));
        }
        // Even with nothing to call: ptxas lays out a module that has no kernel in its own way.
        self.items.push(scaffold::anchor(&mut self.shell.names, 0, &before));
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
    let known = variable.dimensions.iter().flatten();
    let known = known.fold(variable.element_bytes(), |size, &it| size.saturating_mul(it));
    let implied = variable.size().and_then(|size| size.checked_div(known));
    blank.dimensions = variable.dimensions.iter().map(|dimension| dimension.or(implied)).collect();
    blank
}

fn placeholder_linkage(next: &Variable) -> Option<Linkage> {
    next.linkage.map(|_| Linkage::Visible)
}

fn with_linkage(mut variable: Variable, linkage: Option<Linkage>) -> Variable {
    variable.linkage = linkage;
    variable
}
