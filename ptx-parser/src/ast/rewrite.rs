//! One walk over every id in an item. Renaming, and copying between modules, need nothing else.

use super::{
    Argument, Base, Body, Data, FieldValue, Function, Initial, Item, Module, Name, Names, Operand,
    Pragma, Reference, Signature, Statement, StatementKind, Symbol, Variable,
};
use crate::source::Span;

/// Changes the ids in a tree. The walk knows no scopes: it offers every occurrence, declarations included.
pub trait Rewrite {
    /// Called on each identifier.
    fn name(&mut self, _name: &mut Name) {}
    /// Called on each mnemonic, selector, string and section name.
    fn symbol(&mut self, _symbol: &mut Symbol) {}
    /// Called on each span.
    fn span(&mut self, _span: &mut Span) {}
    /// Called on each file number in `.file`, `.loc` and their relatives.
    fn file(&mut self, _index: &mut u32) {}
}

impl Module {
    /// Returns copies of `other`'s items whose names and spans are valid in this module.
    ///
    /// The copies are not added to [`Module::items`], and equal names stay equal.
    pub fn import(&mut self, other: &Self) -> Vec<Item> {
        let mut items = other.items.clone();
        self.adopt(other, &mut items);
        items
    }

    /// Makes items that were copied from `other` valid in this module, as [`Module::import`] does for all.
    pub fn adopt(&mut self, other: &Self, items: &mut [Item]) {
        let mut import = Import {
            from: &other.names,
            to: &mut self.names,
            symbols: vec![None; other.names.len()],
            shift: self.sources.append(&other.sources),
        };
        items.iter_mut().for_each(|item| item.rewrite(&mut import));
    }
}

struct Import<'a> {
    from: &'a Names,
    to: &'a mut Names,
    symbols: Vec<Option<Symbol>>,
    shift: u32,
}

impl Rewrite for Import<'_> {
    fn name(&mut self, name: &mut Name) {
        let mut stem = name.stem();
        self.symbol(&mut stem);
        *name = name.with_stem(stem);
    }

    fn symbol(&mut self, symbol: &mut Symbol) {
        let known = &mut self.symbols[symbol.index()];
        *symbol = *known.get_or_insert_with(|| self.to.symbol(self.from.text(*symbol)));
    }

    fn span(&mut self, span: &mut Span) {
        if *span != Span::NONE {
            *span = Span::new(
                span.start.saturating_add(self.shift),
                span.end.saturating_add(self.shift),
            );
        }
    }
}

impl Item {
    /// Passes every id in this item through `with`.
    pub fn rewrite(&mut self, with: &mut impl Rewrite) {
        match self {
            Self::Function(function) => function.rewrite(with),
            Self::Variable(variable) => variable.rewrite(with),
            Self::Alias(alias) => {
                with.name(&mut alias.name);
                with.name(&mut alias.target);
                with.span(&mut alias.name_span);
                with.span(&mut alias.target_span);
            }
            Self::Pragma(pragma) => rewrite_pragma(pragma, with),
            Self::File(file) => {
                with.file(&mut file.index);
                with.symbol(&mut file.path);
                with.span(&mut file.span);
            }
            Self::Section(section) => {
                with.symbol(&mut section.name);
                with.span(&mut section.span);
                for entry in &mut section.entries {
                    rewrite_data(&mut entry.data, with);
                    with.span(&mut entry.span);
                }
            }
            Self::IntermediateSource(source) => {
                with.symbol(&mut source.language);
                with.file(&mut source.file);
                with.span(&mut source.span);
            }
        }
    }
}

impl Function {
    /// Passes every id in this function through `with`.
    pub fn rewrite(&mut self, with: &mut impl Rewrite) {
        with.name(&mut self.name);
        with.span(&mut self.span);
        with.span(&mut self.name_span);
        rewrite_signature(&mut self.signature, with);
        if let Some(body) = &mut self.body {
            rewrite_body(body, with);
        }
    }
}

impl Variable {
    /// Passes every id in this declaration through `with`.
    pub fn rewrite(&mut self, with: &mut impl Rewrite) {
        with.name(&mut self.name);
        with.span(&mut self.span);
        with.span(&mut self.name_span);
        for initial in &mut self.initialiser {
            match initial {
                Initial::Address(address) => {
                    with.name(&mut address.name);
                    with.span(&mut address.span);
                }
                Initial::Field(field) => {
                    with.symbol(&mut field.field);
                    with.span(&mut field.span);
                    if let FieldValue::Word(word) = &mut field.value {
                        with.symbol(word);
                    }
                }
                Initial::Open | Initial::Close | Initial::Constant(_) => {}
            }
        }
    }
}

fn rewrite_body(body: &mut Body, with: &mut impl Rewrite) {
    body.statements.iter_mut().for_each(|statement| rewrite_statement(statement, with));
    body.operands.edit(body.operands.all(), |operand, span| {
        with.span(span);
        if let Some(name) = operand.name_mut() {
            with.name(name);
        }
        if let Operand::Select(_, selector) | Operand::Negate(_, Some(selector)) = operand {
            with.symbol(selector);
        }
    });
}

fn rewrite_statement(statement: &mut Statement, with: &mut impl Rewrite) {
    with.span(&mut statement.span);
    match &mut statement.kind {
        StatementKind::Instruction(instruction) => with.symbol(&mut instruction.mnemonic),
        StatementKind::Label(name)
        | StatementKind::BranchTargets(name, _)
        | StatementKind::CallTargets(name, _) => {
            with.name(name);
        }
        StatementKind::Variable(variable) => variable.rewrite(with),
        StatementKind::Prototype(function) => function.rewrite(with),
        StatementKind::Loc(position, inlined) => {
            with.file(&mut position.file);
            if let Some(inlined) = inlined {
                rewrite_reference(&mut inlined.function_name, with);
                with.file(&mut inlined.at.file);
            }
        }
        StatementKind::IntermediateLoc(position) => with.file(&mut position.file),
        StatementKind::Pragma(pragma) => rewrite_pragma(pragma, with),
        StatementKind::CallPrototype(name, signature) => {
            with.name(name);
            rewrite_signature(signature, with);
        }
        StatementKind::Target(target) => with.span(&mut target.span),
        StatementKind::OpenScope | StatementKind::CloseScope => {}
    }
}

fn rewrite_signature(signature: &mut Signature, with: &mut impl Rewrite) {
    signature
        .results
        .iter_mut()
        .chain(&mut signature.parameters)
        .for_each(|variable| variable.rewrite(with));
    for directive in &mut signature.directives {
        with.span(&mut directive.span);
        for argument in &mut directive.arguments {
            if let Argument::String(string) = argument {
                with.symbol(string);
            }
        }
    }
}

fn rewrite_pragma(pragma: &mut Pragma, with: &mut impl Rewrite) {
    pragma.strings.iter_mut().for_each(|string| with.symbol(string));
    with.span(&mut pragma.span);
}

fn rewrite_data(data: &mut Data, with: &mut impl Rewrite) {
    match data {
        Data::Label(name) => with.name(name),
        Data::Reference(_, reference) => rewrite_reference(reference, with),
        Data::Difference(_, end, start) => {
            with.name(end);
            with.name(start);
        }
        Data::Bytes(_) | Data::Integer(..) => {}
    }
}

fn rewrite_reference(reference: &mut Reference, with: &mut impl Rewrite) {
    match &mut reference.base {
        Base::Name(name) => with.name(name),
        Base::Section(section) => with.symbol(section),
    }
}
