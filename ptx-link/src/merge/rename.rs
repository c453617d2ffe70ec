//! Gives symbols their names in the output, and keeps labels and locals apart from those.

use ptx_parser::ast::{
    Base, Data, Function, Initial, Item, Name, Names, Reference, Space, StatementKind, Variable,
};
use ptx_parser::scope::{Binding, Bindings, Globals};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Form, Merger, Piece};
use crate::resolve::SymbolId;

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

/// Returns the symbol of each name at module scope.
pub(super) fn rename(merger: &mut Merger<'_>, form: Form) -> FxHashMap<Name, SymbolId> {
    let Merger { resolution, module, pieces: units, .. } = merger;
    let mut symbols = FxHashMap::default();
    let mut renames: Vec<_> = units.iter().map(|_| Renames::default()).collect();
    for (piece, renames) in units.iter().zip(&mut renames) {
        // DWARF may name what is not merged, and must not come to mean another unit's symbol.
        let described = section_data(piece).next().map(|_| resolution.sites_of(piece.unit));
        for site in piece.sites.iter().copied().chain(described.into_iter().flatten()) {
            let (old, id) = (module.names.name(&resolution.global(site).name), resolution.id(site));
            let new = module.names.name(resolution.name(id));
            renames.module_scope.insert(old, new);
            symbols.insert(new, id);
        }
    }
    if form == Form::Lone {
        return symbols;
    }

    let mut namer = Namer { first_own_symbol: module.names.len(), issued: FxHashSet::default() };
    let mut taken = FxHashSet::from_iter(symbols.keys().copied());
    for (unit, renames) in units.iter().zip(&mut renames) {
        for label in section_data(unit).filter_map(section_label) {
            let is_free = taken.insert(label);
            let new =
                if is_free { label } else { namer.fresh(&mut module.names, label, unit.unit) };
            renames.sections.insert(label, new);
        }
    }
    let shared = names_inside_several_units(units);
    for (unit, mut renames) in units.iter_mut().zip(renames) {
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
                .or_insert_with(|| namer.fresh(&mut module.names, name, unit.unit));
        }
        if renames.changes_anything() {
            unit.items
                .iter_mut()
                .for_each(|item| renames.apply(item, &unit.globals, &module.names));
        }
    }
    symbols
}

fn section_data<'u>(unit: &'u Piece<'_>) -> impl Iterator<Item = &'u Data> {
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
fn names_inside_several_units(units: &[Piece<'_>]) -> FxHashSet<Name> {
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
                section.entries.iter_mut().for_each(|entry| self.data(&mut entry.data))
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

    fn data(&self, data: &mut Data) {
        let follow = |name: &mut Name| match self.sections.get(name) {
            Some(&label) => *name = label,
            None if self.module_scope.contains_key(name) => replace(name, &self.module_scope),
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
