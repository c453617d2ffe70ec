//! Keeps apart the names that were apart while each input was a module of its own.
//!
//! A new name is the old one, `$` and the number of its input, so it does not depend on what else clashes.

use std::cmp::Reverse;

use ptx_parser::Diagnostic;
use ptx_parser::ast::{
    Base, Data, Function, Initial, Item, Name, Names, Reference, Space, StatementKind, Variable,
};
use ptx_parser::scope::{Binding, Bindings, Globals};
use rustc_hash::{FxHashMap, FxHashSet};

use super::codes::RENAMED_KERNEL;
use super::mark::{Marks, is_host_variable};
use super::program::{Program, SymbolId, Unit};

/// The new names in one unit.
#[derive(Default)]
struct Renames {
    /// Functions and variables.
    module_scope: FxHashMap<Name, Name>,
    /// Every label in a section, as its name may also be that of something else.
    sections: FxHashMap<Name, Name>,
    /// Labels and variables inside functions.
    function_scope: FxHashMap<Name, Name>,
}

/// Hands out names that no input has.
struct Namer {
    /// Symbols from this index on are ours.
    first_own_symbol: usize,
    issued: FxHashSet<Name>,
}

impl Namer {
    fn fresh(&mut self, names: &mut Names, old: Name, unit: usize) -> Name {
        let mut stem = names.string(old);
        loop {
            stem.push('$');
            let name = names.name(&format!("{stem}{unit}"));
            if name.stem().index() >= self.first_own_symbol && self.issued.insert(name) {
                return name;
            }
        }
    }
}

/// How much a symbol needs its name. Of two with one name, the lesser is renamed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Dropped,
    Private,
    Public,
    /// It is private, but host code can look it up.
    Host,
    /// It is public, and host code, the driver or a later link looks for it.
    Outside,
}

fn claim(program: &Program<'_>, marks: &Marks, relocatable: bool, id: SymbolId) -> Claim {
    let is_for_host = marks.keeps(id) && is_visible_to_host(program.chosen(id));
    let is_open = marks.keeps(id) && (relocatable || !program.is_defined(id));
    match program[id].is_public {
        true if is_for_host || is_open => Claim::Outside,
        true => Claim::Public,
        false if is_for_host => Claim::Host,
        false if marks.keeps(id) => Claim::Private,
        false => Claim::Dropped,
    }
}

/// Whether ptxas may call a function in place of its own routine of that name, such as `__cuda_sm20_div_u64`.
/// That must not reach the instructions of other units.
fn hides_a_routine(program: &Program<'_>, id: SymbolId) -> bool {
    program.units.len() > 1
        && program.chosen(id).function().is_some()
        && program.module.names.text(program[id].name.stem()).starts_with("__cuda_")
}

pub(super) fn rename(
    program: &mut Program<'_>,
    marks: &Marks,
    relocatable: bool,
    warnings: &mut Vec<Diagnostic>,
) {
    let mut namer =
        Namer { first_own_symbol: program.module.names.len(), issued: FxHashSet::default() };
    let mut renames: Vec<_> = program.units.iter().map(|_| Renames::default()).collect();
    let mut taken = FxHashSet::default();
    let claimant = |id| (Reverse(claim(program, marks, relocatable, id)), id);
    let mut claimants: Vec<_> = program.ids().map(claimant).collect();
    claimants.sort_unstable();
    for (Reverse(claim), id) in claimants {
        let (old, site) = (program[id].name, program[id].chosen);
        if (claim >= Claim::Host || !hides_a_routine(program, id)) && taken.insert(old) {
            continue;
        }
        program[id].name = namer.fresh(&mut program.module.names, old, site.unit);
        for site in &program[id].sites {
            renames[site.unit].module_scope.insert(old, program[id].name);
        }
        if marks.keeps(id) && program.chosen(id).function().is_some_and(Function::is_kernel) {
            let new = program.module.names.display(program[id].name);
            let message =
                format!("private kernel {} is called `{new}` in the output", program.quoted(id));
            warnings.push(
                Diagnostic::warning(&RENAMED_KERNEL, message)
                    .at(program.place(site), "another input has this name"),
            );
        }
    }

    let Program { module, units, .. } = program;
    for (index, (unit, renames)) in units.iter().zip(&mut renames).enumerate() {
        for label in section_data(unit).filter_map(section_label) {
            let is_free = taken.insert(label);
            let new = if is_free { label } else { namer.fresh(&mut module.names, label, index) };
            renames.sections.insert(label, new);
        }
    }
    let shared = names_inside_several_units(units);
    for (index, (unit, mut renames)) in units.iter_mut().zip(renames).enumerate() {
        // A forward branch would find a symbol of the label's name, and DWARF finds names module-wide.
        let labels = unit
            .items
            .iter()
            .filter_map(Item::function)
            .flat_map(labels)
            .filter(|label| taken.contains(label));
        let described =
            section_data(unit).flat_map(referenced_names).filter(|name| shared.contains(name));
        for name in labels.chain(described) {
            renames
                .function_scope
                .entry(name)
                .or_insert_with(|| namer.fresh(&mut module.names, name, index));
        }
        if renames.changes_anything() {
            unit.items
                .iter_mut()
                .for_each(|item| renames.apply(item, &unit.globals, &module.names));
        }
    }
}

fn is_visible_to_host(item: &Item) -> bool {
    is_host_variable(item) || item.function().is_some_and(Function::is_kernel)
}

fn section_data<'u>(unit: &'u Unit<'_>) -> impl Iterator<Item = &'u Data> {
    let sections = unit
        .items
        .iter()
        .filter_map(|item| if let Item::Section(section) = item { Some(section) } else { None });
    sections.flat_map(|section| &section.entries).map(|entry| &entry.data)
}

fn section_label(data: &Data) -> Option<Name> {
    if let Data::Label(name) = data { Some(*name) } else { None }
}

fn referenced_names(data: &Data) -> impl Iterator<Item = Name> + use<> {
    let names = match *data {
        Data::Reference(_, Reference { base: Base::Name(name), .. }) => [Some(name), None],
        Data::Difference(_, end, start) => [Some(end), Some(start)],
        _ => [None, None],
    };
    names.into_iter().flatten()
}

fn labels(function: &Function) -> impl Iterator<Item = Name> {
    function
        .body
        .iter()
        .flat_map(|body| &body.statements)
        .filter_map(|statement| statement.kind.label())
}

/// Whether DWARF can name a declaration. It describes registers in another way.
fn is_addressable(variable: &Variable) -> bool {
    variable.space != Space::Reg && variable.count.is_none()
}

/// The labels and variables that functions of more than one unit declare, if any section could refer to them.
fn names_inside_several_units(units: &[Unit<'_>]) -> FxHashSet<Name> {
    let (mut owners, mut shared) = (FxHashMap::default(), FxHashSet::default());
    if units.iter().flat_map(section_data).flat_map(referenced_names).next().is_none() {
        return shared;
    }
    for (index, unit) in units.iter().enumerate() {
        for function in unit.items.iter().filter_map(Item::function) {
            let Some(body) = &function.body else { continue };
            let variables = function
                .signature
                .results
                .iter()
                .chain(&function.signature.parameters)
                .chain(body.variables());
            let names = variables
                .filter(|variable| is_addressable(variable))
                .map(|variable| variable.name)
                .chain(labels(function));
            shared.extend(names.filter(|&name| *owners.entry(name).or_insert(index) != index));
        }
    }
    shared
}

fn replace(name: &mut Name, renames: &FxHashMap<Name, Name>) {
    *name = renames.get(name).copied().unwrap_or(*name);
}

impl Renames {
    fn changes_anything(&self) -> bool {
        let mut all = self.module_scope.iter().chain(&self.function_scope).chain(&self.sections);
        all.any(|(old, new)| old != new)
    }

    /// `globals` indexes the unit under its old names.
    fn apply(&self, item: &mut Item, globals: &Globals, names: &Names) {
        match item {
            Item::Function(function) => self.function(function, globals, names),
            Item::Variable(variable) => {
                replace(&mut variable.name, &self.module_scope);
                addresses(variable).for_each(|name| replace(name, &self.module_scope));
            }
            Item::Alias(alias) => [&mut alias.name, &mut alias.target]
                .into_iter()
                .for_each(|name| replace(name, &self.module_scope)),
            Item::Section(section) => {
                section.entries.iter_mut().for_each(|entry| self.data(&mut entry.data, globals))
            }
            _ => {}
        }
    }

    fn function(&self, function: &mut Function, globals: &Globals, names: &Names) {
        let bindings = Bindings::new(function, globals, names);
        let renamable: Vec<_> = bindings
            .locals()
            .map(|(_, local)| local.declaration.variable(function).is_some_and(is_addressable))
            .collect();
        let follow = |name: &mut Name, binding| match binding {
            Binding::Global(_) => replace(name, &self.module_scope),
            Binding::Label(_) => replace(name, &self.function_scope),
            Binding::Variable(local) if renamable[local.index()] => {
                replace(name, &self.function_scope)
            }
            _ => {}
        };

        replace(&mut function.name, &self.module_scope);
        let Some(body) = &mut function.body else { return };
        function
            .signature
            .results
            .iter_mut()
            .chain(&mut function.signature.parameters)
            .for_each(|slot| self.local(slot));
        for id in body.operands.all().iter() {
            let operand = body.operands.get(id);
            if let Some(mut name) = operand.name() {
                follow(&mut name, bindings[id]);
                body.operands.set(id, operand.with_name(name));
            }
        }
        for (at, statement) in body.statements.iter_mut().enumerate() {
            match &mut statement.kind {
                StatementKind::Variable(variable) => {
                    self.local(variable);
                    addresses(variable)
                        .zip(bindings.initialiser(at))
                        .for_each(|(name, binding)| follow(name, binding));
                }
                StatementKind::Label(name)
                | StatementKind::BranchTargets(name, _)
                | StatementKind::CallTargets(name, _)
                | StatementKind::CallPrototype(name, _) => replace(name, &self.function_scope),
                StatementKind::Loc(_, Some(inlined)) => {
                    if let Base::Name(name) = &mut inlined.function_name.base {
                        replace(name, &self.sections);
                    }
                }
                _ => {}
            }
        }
    }

    fn local(&self, variable: &mut Variable) {
        if is_addressable(variable) {
            replace(&mut variable.name, &self.function_scope);
        }
    }

    fn data(&self, data: &mut Data, globals: &Globals) {
        let follow = |name: &mut Name| match self.sections.get(name) {
            Some(&label) => *name = label,
            None if globals.find(*name).is_some() => replace(name, &self.module_scope),
            None => replace(name, &self.function_scope),
        };
        match data {
            Data::Label(name) | Data::Reference(_, Reference { base: Base::Name(name), .. }) => {
                follow(name)
            }
            Data::Difference(_, end, start) => [end, start].into_iter().for_each(follow),
            _ => {}
        }
    }
}

fn addresses(variable: &mut Variable) -> impl Iterator<Item = &mut Name> {
    variable.initialiser.iter_mut().filter_map(|initial| match initial {
        Initial::Address(address) => Some(&mut address.name),
        _ => None,
    })
}
