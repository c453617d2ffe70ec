//! Tree to text. Comments and layout are not kept, and constant expressions appear as their values.

mod debug;
mod declarations;
mod instructions;
mod text;

use std::fmt::{self, Write};

use crate::ast::{Function, Header, Item, Module, Name, Names, Pragma, Symbol, TargetDirective};
use crate::source::Span;

/// Prints a module, or a chosen part of it, and remembers where each line came from.
///
/// ```
/// use ptx_parser::print::Printer;
/// use ptx_parser::{Source, parse};
///
/// let module = parse(&Source::new("k.ptx", ".version 8.0 .target sm_80 .global .u32 n = 2 * 3;")).into_result()?;
/// let printed = Printer::module(&module);
/// assert_eq!(printed.text.lines().last(), Some(".global .u32 n = 6;"));
/// let origin = module.place(printed.origin(3)).unwrap();
/// assert_eq!(origin.text(), ".global .u32 n");
/// # Ok::<(), ptx_parser::Diagnostics>(())
/// ```
///
/// # Panics
///
/// Printing may panic if the tree holds a name of another module, or an operand of another function.
/// [`Module::import`] is the way to bring those in.
#[derive(Clone, Debug)]
pub struct Printer<'m> {
    names: &'m Names,
    out: String,
    origins: Vec<Span>,
}

/// PTX text with the origin of each line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Printed {
    /// The PTX.
    pub text: String,
    origins: Vec<Span>,
}

impl Printed {
    /// The node that a line, counted from 1, was printed from; [`Span::NONE`] if there is none.
    pub fn origin(&self, line: usize) -> Span {
        line.checked_sub(1).and_then(|index| self.origins.get(index)).copied().unwrap_or(Span::NONE)
    }
}

impl<'m> Printer<'m> {
    /// Prints a whole module.
    pub fn module(module: &'m Module) -> Printed {
        let mut printer = Self::new(module);
        module.items.iter().for_each(|item| printer.item(item));
        printer.finish()
    }

    /// Starts a text with the module's header.
    pub fn new(module: &'m Module) -> Self {
        Self::with_header(module, &module.header)
    }

    /// Starts a text for the module's items under another header.
    pub fn with_header(module: &'m Module, header: &Header) -> Self {
        let mut printer = Self { names: &module.names, out: String::new(), origins: Vec::new() };
        printer.put(format_args!(".version {}", header.version));
        printer.end_line(header.version_span);
        printer.target(&header.target);
        if let Some(size) = header.address_size {
            printer.put(format_args!(".address_size {size}"));
            printer.end_line(header.address_size_span);
        }
        printer
    }

    /// Adds an item whose names belong to the module.
    pub fn item(&mut self, item: &Item) {
        match item {
            Item::Function(function) => self.function(function),
            Item::Variable(variable) => self.declaration(variable),
            Item::Alias(alias) => {
                self.out.push_str(".alias ");
                self.separated([alias.name, alias.target], Self::name);
                self.end_statement(alias.name_span);
            }
            Item::Pragma(pragma) => self.pragma(pragma),
            Item::File(file) => self.file(file),
            Item::Section(section) => self.section(section),
            Item::IntermediateSource(source) => self.intermediate_source(source),
        }
    }

    /// Ends the text.
    pub fn finish(self) -> Printed {
        Printed { text: self.out, origins: self.origins }
    }

    fn target(&mut self, directive: &TargetDirective) {
        self.put(format_args!(".target {}", directive.target));
        for option in &directive.options {
            self.put(format_args!(", {option}"));
        }
        self.end_line(directive.span);
    }

    fn pragma(&mut self, pragma: &Pragma) {
        self.out.push_str(".pragma ");
        self.separated(pragma.strings.iter().copied(), Self::string);
        self.end_statement(pragma.span);
    }

    #[inline(always)]
    fn name(&mut self, name: Name) {
        text::push_name(&mut self.out, self.names, name);
    }

    #[inline]
    fn symbol(&mut self, symbol: Symbol) {
        text::push_symbol(&mut self.out, self.names, symbol);
    }

    /// PTX strings have no escapes, so a character that would end one is replaced.
    fn string(&mut self, symbol: Symbol) {
        let text = self.names.text(symbol).replace(['"', '\n'], "_");
        self.put(format_args!("\"{text}\""));
    }

    #[inline]
    fn number(&mut self, number: impl Into<i128>) {
        let number = number.into();
        if number < 0 {
            self.out.push('-');
        }
        text::push_number(&mut self.out, number.unsigned_abs() as u64);
    }

    #[inline]
    fn separated<T>(
        &mut self,
        parts: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (position, part) in parts.into_iter().enumerate() {
            if position > 0 {
                self.out.push_str(", ");
            }
            print(self, part);
        }
    }

    fn put(&mut self, text: fmt::Arguments<'_>) {
        // Writing to a string cannot fail.
        _ = self.out.write_fmt(text);
    }

    #[inline]
    fn end_statement(&mut self, origin: Span) {
        self.out.push(';');
        self.end_line(origin);
    }

    #[inline]
    fn end_line(&mut self, origin: Span) {
        self.out.push('\n');
        self.origins.push(origin);
    }
}

const STATEMENTS_PER_PIECE: usize = 1024;

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Handing the text over in pieces spares a second copy of all of it.
        let mut printer = Printer::new(self);
        for item in &self.items {
            let Item::Function(function @ Function { body: Some(body), .. }) = item else {
                printer.item(item);
                continue;
            };
            let mut depth = printer.open_function(function);
            for piece in body.statements.chunks(STATEMENTS_PER_PIECE) {
                printer.statements(piece, &body.operands, &mut depth);
                f.write_str(&printer.out)?;
                printer.out.clear();
                printer.origins.clear();
            }
            printer.close_function(function);
        }
        f.write_str(&printer.out)
    }
}
