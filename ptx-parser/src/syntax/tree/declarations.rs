//! Declarations of variables and parameters, with their initialisers.

use std::mem;

use super::TreeBuilder;
use crate::ast::{
    Attribute, Constant, FieldValue, Function, FunctionKind, Initial, InitialAddress, InitialField,
    Item, Linkage, Name, Space, StatementKind, Type, Variable,
};
use crate::limits;
use crate::source::Span;
use crate::syntax::codes::{INVALID_CONSTANT, INVALID_DECLARATION, LIMIT_EXCEEDED};

/// A keyword before the name in a declaration. Where there is a choice, its text tells which.
#[derive(Clone, Copy)]
pub(crate) enum Qualifier {
    Linkage,
    Space,
    Type,
    Vector,
    Pointer,
    Align(u32),
    Attribute(Attribute),
    Unknown,
}

type Fault = (Span, String);

impl TreeBuilder<'_> {
    pub(crate) fn qualify(&mut self, qualifier: Qualifier, span: Span) {
        self.unit.qualifiers.push((qualifier, span));
    }

    pub(crate) fn attribute(&mut self, name: Span, attribute: Attribute) {
        self.expect_word(
            name,
            if attribute == Attribute::Managed { ".managed" } else { ".unified" },
        );
        self.qualify(Qualifier::Attribute(attribute), name);
    }

    pub(crate) fn variable(
        &mut self,
        name: (Name, Span),
        count: Option<u32>,
        dimensions: Vec<Option<u64>>,
        end: u32,
    ) {
        if self.unit.template.is_none() {
            let template = self.template(name).map_err(|fault| self.refuse(fault)).ok();
            self.unit.template = Some(template);
        }
        if count.is_some_and(|count| count > limits::REGISTERS) {
            let message =
                format!("this declares more than the limit of {} names", limits::REGISTERS);
            self.error(&LIMIT_EXCEEDED, Span::new(name.1.start, end), message);
        }
        if let Some(Some(template)) = &self.unit.template {
            let (span, (name, name_span)) = (Span::new(template.span.start, end), name);
            self.unit.variables.push(Variable {
                name,
                name_span,
                count,
                dimensions,
                span,
                ..template.clone()
            });
        }
    }

    pub(crate) fn finish_parameter(&mut self) {
        self.unit.template = None;
        self.unit.qualifiers.clear();
    }

    pub(crate) fn declaration(&mut self) {
        self.finish_parameter();
        let mut variables = mem::take(&mut self.unit.variables);
        for variable in variables.drain(..) {
            if self.module.names.find_name("_") == Some(variable.name) {
                self.refuse((variable.name_span, "`_` cannot name a variable".to_owned()));
            } else {
                self.declare(variable);
            }
        }
        self.unit.variables = variables;
    }

    pub(crate) fn declare(&mut self, variable: Variable) {
        if self.open.is_some() {
            let span = variable.span;
            self.statement(StatementKind::Variable(Box::new(variable)), span);
        } else {
            self.item(Item::Variable(variable));
        }
    }

    /// ptxas takes a declaration without a name, if it has a state space and a type.
    pub(crate) fn empty_declaration(&mut self, end: Span) {
        let name = self.module.names.name("_");
        if self.template((name, end)).is_err() {
            self.refuse((end, "expected a name, found `;`".to_owned()));
        }
        self.leave_header(end);
        self.flush_head();
        self.finish_parameter();
    }

    pub(crate) fn function_keyword(&mut self, keyword: Span) {
        let kind = FunctionKind::from_keyword(self.slice(keyword)).unwrap_or(FunctionKind::Device);
        let mut function = Function::new(kind, self.module.names.name("_"));
        for (qualifier, span) in mem::take(&mut self.unit.qualifiers) {
            match qualifier {
                Qualifier::Linkage if function.linkage.is_none() => {
                    function.linkage = Linkage::from_keyword(self.slice(span));
                }
                Qualifier::Attribute(attribute) if span > keyword => {
                    function.attributes.push(attribute)
                }
                _ => self
                    .refuse((span, format!("`{}` cannot stand before `{kind}`", self.slice(span)))),
            }
        }
        self.unit.function = Some(function);
    }

    /// What the qualifiers say of every variable in the declaration.
    fn template(&self, (name, name_span): (Name, Span)) -> Result<Variable, Fault> {
        let mut variable = Variable::new(Space::Reg, Type::B32, name);
        let (mut space, mut ty) = (None, None);
        for (position, &(qualifier, span)) in self.unit.qualifiers.iter().enumerate() {
            let text = self.slice(span);
            let before_type = ty.is_none() && variable.vector.is_none();
            match qualifier {
                Qualifier::Linkage if position == 0 => {
                    variable.linkage = Linkage::from_keyword(text)
                }
                Qualifier::Space if before_type && space.is_none() => {
                    space = Space::from_keyword(text)
                }
                Qualifier::Align(bytes) if before_type => variable.align = Some(bytes),
                Qualifier::Attribute(attribute) if before_type => {
                    variable.attributes.push(attribute)
                }
                Qualifier::Vector if before_type => variable.vector = text[2..].parse().ok(),
                Qualifier::Type if ty.is_none() => ty = Type::from_keyword(text),
                Qualifier::Unknown => {
                    return Err((span, format!("`{text}` is not a type that a variable can have")));
                }
                _ if ty.is_some()
                    && space == Some(Space::Param)
                    && extend_pointer(&mut variable, qualifier, text) => {}
                _ => return Err((span, format!("`{text}` is out of place in this declaration"))),
            }
        }
        let lacks = |what: &str| {
            (name_span, format!("the declaration of `{}` lacks {what}", self.slice(name_span)))
        };
        variable.space =
            space.ok_or_else(|| lacks("a state space, such as `.reg` or `.global`"))?;
        variable.ty = ty.ok_or_else(|| lacks("a type"))?;
        variable.span = self.unit.qualifiers.first().map_or(name_span, |&(_, first)| first);
        Ok(variable)
    }

    fn refuse(&mut self, (span, message): Fault) {
        self.error(&INVALID_DECLARATION, span, message);
        self.unit.damaged = true;
    }

    pub(crate) fn initialise(&mut self) {
        let mut initialiser = mem::take(&mut self.unit.initialiser);
        initialiser.shrink_to_fit();
        if let Some(variable) = self.unit.variables.last_mut() {
            variable.initialiser = initialiser;
        }
    }

    pub(crate) fn open_initial(&mut self) {
        self.unit.initialiser.push(Initial::Open);
    }

    pub(crate) fn close_initial(&mut self) {
        self.unit.initialiser.push(Initial::Close);
    }

    #[inline]
    pub(crate) fn initial_constant(&mut self, value: Constant) {
        self.unit.initialiser.push(Initial::Constant(value));
    }

    pub(crate) fn initial_address(
        &mut self,
        generic: Option<Span>,
        (name, span): (Name, Span),
        offset: Option<i64>,
    ) {
        if let Some(word) = generic {
            self.expect_word(word, "generic");
        }
        let address = InitialAddress {
            name,
            generic: generic.is_some(),
            offset: offset.unwrap_or(0),
            mask: None,
            span,
        };
        self.unit.initialiser.push(Initial::Address(Box::new(address)));
    }

    /// Applies `mask(...)` to the value before.
    pub(crate) fn mask(&mut self, span: Span) {
        let mask = self.unsigned(span);
        let shift = mask.trailing_zeros() / 8 * 8;
        if mask.checked_shr(shift) != Some(0xFF) {
            return self.error(
                &INVALID_CONSTANT,
                span,
                "a mask selects one whole byte, as 0xFF00 does",
            );
        }
        match self.unit.initialiser.last_mut() {
            Some(Initial::Address(address)) => address.mask = Some(mask),
            Some(Initial::Constant(value)) if let Some(bits) = value.integer() => {
                *value = Constant::Signed(bits >> shift & 0xFF);
            }
            _ => self.error(&INVALID_CONSTANT, span, "a mask applies to an integer or an address"),
        }
    }

    pub(crate) fn initial_number_field(&mut self, field: Span, value: Constant, end: u32) {
        self.initial_field(field, FieldValue::Constant(value), end);
    }

    pub(crate) fn initial_word_field(&mut self, field: Span, word: Span) {
        let value = FieldValue::Word(self.symbol(word));
        self.initial_field(field, value, word.end);
    }

    fn initial_field(&mut self, field: Span, value: FieldValue, end: u32) {
        let field =
            InitialField { field: self.symbol(field), value, span: Span::new(field.start, end) };
        self.unit.initialiser.push(Initial::Field(Box::new(field)));
    }
}

/// Takes a qualifier after a parameter's type, if it continues `.ptr .space .align N`.
fn extend_pointer(parameter: &mut Variable, qualifier: Qualifier, text: &str) -> bool {
    let is_first = parameter.pointer.is_none();
    let pointer = parameter.pointer.get_or_insert_default();
    let follows_keyword =
        pointer.keyword && (pointer.space, pointer.handle, pointer.align) == (None, None, None);
    let handle = Type::from_keyword(text).filter(|ty| ty.is_opaque());
    match qualifier {
        Qualifier::Pointer if is_first => pointer.keyword = true,
        Qualifier::Space if follows_keyword => pointer.space = Space::from_keyword(text),
        Qualifier::Type if follows_keyword && handle.is_some() => pointer.handle = handle,
        Qualifier::Align(bytes) if pointer.align.is_none() => pointer.align = Some(bytes),
        _ => return false,
    }
    true
}
