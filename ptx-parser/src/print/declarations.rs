//! Variables and the heads of functions.

use super::Printer;
use crate::ast::{
    Argument, Attribute, Directive, DirectiveKind, FieldValue, Function, Initial, InitialAddress,
    Linkage, Name, Signature, Variable,
};
use crate::source::Span;

impl Printer<'_> {
    pub(super) fn declaration(&mut self, variable: &Variable) {
        self.variable(variable);
        if !variable.initialiser.is_empty() {
            self.out.push_str(" = ");
            self.initialiser(&variable.initialiser);
        }
        self.end_statement(variable.span);
    }

    pub(super) fn function(&mut self, function: &Function) {
        let Some(body) = &function.body else {
            self.head(function);
            return self.end_statement(function.name_span);
        };
        let mut depth = self.open_function(function);
        self.statements(&body.statements, &body.operands, &mut depth);
        self.close_function(function);
    }

    /// Prints up to the opening brace, and returns the depth of the statements after it.
    pub(super) fn open_function(&mut self, function: &Function) -> usize {
        self.end_line(Span::NONE);
        self.head(function);
        self.end_line(function.name_span);
        self.out.push('{');
        self.end_line(function.name_span);
        1
    }

    pub(super) fn close_function(&mut self, function: &Function) {
        self.out.push('}');
        self.end_line(function.name_span);
    }

    fn head(&mut self, function: &Function) {
        self.linkage(function.linkage);
        self.put(format_args!("{} ", function.kind));
        self.attributes(&function.attributes);
        self.signature(Some(function.name), &function.signature, function.name_span);
    }

    /// Without a name, this is the signature of a `.callprototype`.
    pub(super) fn signature(&mut self, name: Option<Name>, signature: &Signature, origin: Span) {
        if !signature.results.is_empty() {
            self.out.push('(');
            self.separated(&signature.results, Self::variable);
            self.out.push_str(") ");
        }
        match name {
            Some(name) => self.name(name),
            None => self.out.push_str("_ "),
        }
        self.out.push('(');
        let mut line_origin = origin;
        for (position, parameter) in signature.parameters.iter().enumerate() {
            self.out.push_str(if position > 0 { "," } else { "" });
            self.end_line(std::mem::replace(&mut line_origin, parameter.span));
            self.out.push('\t');
            self.variable(parameter);
        }
        if !signature.parameters.is_empty() {
            self.end_line(line_origin);
        }
        self.out.push(')');
        signature.directives.iter().for_each(|directive| self.directive(directive));
    }

    fn directive(&mut self, directive: &Directive) {
        self.put(format_args!(
            " {}{}",
            directive.kind,
            if directive.arguments.is_empty() { "" } else { " " }
        ));
        self.separated(&directive.arguments, |this, argument| match *argument {
            Argument::Integer(value) => this.number(value),
            Argument::String(string) => this.string(string),
        });
        if directive.kind == DirectiveKind::Pragma {
            self.out.push(';');
        }
    }

    fn linkage(&mut self, linkage: Option<Linkage>) {
        if let Some(linkage) = linkage {
            self.put(format_args!("{linkage} "));
        }
    }

    fn attributes(&mut self, attributes: &[Attribute]) {
        if attributes.is_empty() {
            return;
        }
        self.out.push_str(".attribute(");
        self.separated(attributes, |this, attribute| match attribute {
            Attribute::Managed => this.out.push_str(".managed"),
            Attribute::Unified(upper, lower) => {
                this.put(format_args!(".unified({upper:#x}, {lower:#x})"))
            }
        });
        self.out.push_str(") ");
    }

    fn variable(&mut self, variable: &Variable) {
        self.linkage(variable.linkage);
        self.put(format_args!("{} ", variable.space));
        self.attributes(&variable.attributes);
        self.alignment(variable.align);
        if let Some(length) = variable.vector {
            self.put(format_args!(".v{length} "));
        }
        self.put(format_args!("{} ", variable.ty));
        if let Some(pointer) = variable.pointer {
            self.out.push_str(if pointer.keyword { ".ptr " } else { "" });
            if let Some(space) = pointer.space {
                self.put(format_args!("{space} "));
            }
            if let Some(handle) = pointer.handle {
                self.put(format_args!("{handle} "));
            }
            self.alignment(pointer.align);
        }
        self.name(variable.name);
        if let Some(count) = variable.count {
            self.put(format_args!("<{count}>"));
        }
        for dimension in &variable.dimensions {
            self.out.push('[');
            if let Some(length) = dimension {
                self.number(*length);
            }
            self.out.push(']');
        }
    }

    fn alignment(&mut self, align: Option<u32>) {
        if let Some(bytes) = align {
            self.put(format_args!(".align {bytes} "));
        }
    }

    fn initialiser(&mut self, initialiser: &[Initial]) {
        let mut after_value = false;
        for initial in initialiser {
            if after_value && !matches!(initial, Initial::Close) {
                self.out.push_str(", ");
            }
            after_value = !matches!(initial, Initial::Open);
            match initial {
                Initial::Open => self.out.push('{'),
                Initial::Close => self.out.push('}'),
                Initial::Constant(value) => self.constant(*value),
                Initial::Address(address) => self.initial_address(address),
                Initial::Field(field) => {
                    self.symbol(field.field);
                    self.out.push_str(" = ");
                    match field.value {
                        FieldValue::Constant(value) => self.constant(value),
                        FieldValue::Word(word) => self.symbol(word),
                    }
                }
            }
        }
    }

    fn initial_address(&mut self, address: &InitialAddress) {
        if let Some(mask) = address.mask {
            self.put(format_args!("{mask:#X}("));
        }
        self.out.push_str(if address.generic { "generic(" } else { "" });
        self.name(address.name);
        self.out.push_str(if address.generic { ")" } else { "" });
        if address.offset != 0 {
            self.offset(address.offset);
        }
        self.out.push_str(if address.mask.is_some() { ")" } else { "" });
    }
}
