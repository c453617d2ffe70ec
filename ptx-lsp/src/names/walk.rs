//! Every name in an item of the tree.

use ptx_parser::Span;
use ptx_parser::ast::{Base, Data, Function, Item, Name, Reference, StatementKind, Variable};
use ptx_parser::scope::{Binding, Bindings, Declaration};

use super::{Entity, Names, Owner, Site};

pub(super) type Visit<'v, 'm> = &'v mut dyn FnMut(Entity, Site<'m>, Span);

impl<'m> Names<'m> {
    pub(super) fn symbol(&self, name: Name) -> Entity {
        let declared = self.globals.find(name).map_or(name, |id| self.globals[id].name);
        Entity { owner: Owner::Symbol(declared), name, is_range: false }
    }

    fn debug(&self, name: Name) -> Entity {
        let own = Entity { owner: Owner::Debug(name), name, is_range: false };
        self.globals.find(name).map_or(own, |_| self.symbol(name))
    }

    pub(super) fn item(&self, item: &'m Item, visit: Visit<'_, 'm>) {
        match item {
            Item::Function(it) => visit(self.symbol(it.name), Site::Function(it), it.name_span),
            Item::Variable(it) => {
                visit(
                    Entity { is_range: it.count.is_some(), ..self.symbol(it.name) },
                    Site::Variable(it),
                    it.name_span,
                );
                it.addresses().for_each(|it| visit(self.symbol(it.name), Site::Use, it.span));
            }
            Item::Alias(it) => {
                visit(self.symbol(it.name), Site::Definition, it.name_span);
                visit(self.symbol(it.target), Site::Use, it.target_span);
            }
            Item::Section(section) => {
                for entry in &section.entries {
                    match entry.data {
                        Data::Label(name) => visit(self.debug(name), Site::Definition, entry.span),
                        Data::Reference(_, Reference { base: Base::Name(name), .. }) => {
                            visit(self.debug(name), Site::Use, entry.span)
                        }
                        Data::Difference(_, end, start) => {
                            [end, start]
                                .into_iter()
                                .for_each(|name| visit(self.debug(name), Site::Use, entry.span));
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn function(&self, item: usize, function: &'m Function, visit: Visit<'_, 'm>) {
        let declare = |declaration, variable: &'m Variable, visit: Visit<'_, 'm>| {
            let entity = Entity {
                owner: Owner::Local(item, declaration),
                name: variable.name,
                is_range: variable.count.is_some(),
            };
            visit(entity, Site::Variable(variable), variable.name_span);
        };
        (0..)
            .zip(&function.signature.results)
            .for_each(|(at, it)| declare(Declaration::Result(at), it, visit));
        (0..)
            .zip(&function.signature.parameters)
            .for_each(|(at, it)| declare(Declaration::Parameter(at), it, visit));
        let Some(body) = &function.body else { return };
        let bindings = Bindings::new(function, &self.globals, &self.module.names);
        let used = |name, binding, span, visit: Visit<'_, 'm>| {
            let owner = match binding {
                Binding::Register(id) | Binding::Variable(id) => {
                    Owner::Local(item, bindings[id].declaration)
                }
                Binding::Label(at) => Owner::Label(item, at as usize),
                Binding::Global(_) | Binding::Prototype(_) => self.symbol(name).owner,
                _ => return,
            };
            visit(Entity { owner, name, is_range: false }, Site::Use, span);
        };
        for (at, statement) in body.statements.iter().enumerate() {
            if let Some(name) = statement.kind.label() {
                visit(
                    Entity { owner: Owner::Label(item, at), name, is_range: false },
                    Site::Definition,
                    statement.span,
                );
            }
            statement.kind.walk_operands(&body.operands, &mut |id, operand| {
                if let Some(name) = operand.name() {
                    used(name, bindings[id], body.operands.span(id), visit);
                }
            });
            match &statement.kind {
                StatementKind::Variable(variable) => {
                    declare(Declaration::Statement(at as u32), variable, visit);
                    for (address, binding) in variable.addresses().zip(bindings.initialiser(at)) {
                        used(address.name, binding, address.span, visit);
                    }
                }
                StatementKind::Prototype(it) => {
                    visit(self.symbol(it.name), Site::Function(it), it.name_span)
                }
                StatementKind::Loc(_, Some(inlined)) => {
                    if let Base::Name(name) = inlined.function_name.base {
                        visit(self.debug(name), Site::Use, statement.span);
                    }
                }
                _ => {}
            }
        }
    }
}
