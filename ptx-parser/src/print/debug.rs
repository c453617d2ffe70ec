//! Line information and sections.

use super::Printer;
use crate::ast::{
    Base, Data, File, Inlined, IntermediateSource, Position, Reference, Section, SectionEntry, Type,
};
use crate::source::Span;

const BYTES_PER_LINE: usize = 32;

impl Printer<'_> {
    pub(super) fn file(&mut self, file: &File) {
        self.put(format_args!(".file {} ", file.index));
        self.string(file.path);
        for number in file.timestamp.into_iter().chain(file.timestamp.and(file.size)) {
            self.put(format_args!(", {number}"));
        }
        self.end_line(file.span);
    }

    pub(super) fn loc(&mut self, position: Position, inlined: Option<&Inlined>) {
        self.position(".loc ", position);
        if let Some(inlined) = inlined {
            self.out.push_str(", function_name ");
            self.reference(inlined.function_name);
            self.position(", inlined_at ", inlined.at);
        }
    }

    pub(super) fn position(&mut self, before: &str, Position { file, line, column }: Position) {
        self.put(format_args!("{before}{file} {line} {column}"));
    }

    pub(super) fn section(&mut self, section: &Section) {
        self.end_line(Span::NONE);
        self.put(format_args!(".section {} {{", self.names.text(section.name)));
        self.end_line(section.span);
        section.entries.iter().for_each(|entry| self.section_entry(entry));
        self.out.push('}');
        self.end_line(section.span);
    }

    fn section_entry(&mut self, entry: &SectionEntry) {
        match entry.data {
            Data::Bytes(ref bytes) => {
                for line in bytes.chunks(BYTES_PER_LINE) {
                    self.out.push_str(".b8 ");
                    self.separated(line.iter().copied(), Self::number);
                    self.end_line(entry.span);
                }
                return;
            }
            Data::Label(name) => self.label(name, ":"),
            // The tree cannot tell this from a negative number, which needs a newer ISA.
            Data::Integer(Type::B64, value) => {
                self.put(format_args!(".b64 {}", value.cast_unsigned()))
            }
            Data::Integer(ty, value) => self.put(format_args!("{ty} {value}")),
            Data::Reference(ty, reference) => {
                self.put(format_args!("{ty} "));
                self.reference(reference);
            }
            Data::Difference(ty, end, start) => {
                self.put(format_args!(
                    "{ty} {}-{}",
                    self.names.display(end),
                    self.names.display(start)
                ));
            }
        }
        self.end_line(entry.span);
    }

    fn reference(&mut self, reference: Reference) {
        match reference.base {
            Base::Name(name) => self.name(name),
            Base::Section(section) => self.symbol(section),
        }
        if reference.offset != 0 {
            self.offset(reference.offset);
        }
    }

    pub(super) fn intermediate_source(&mut self, source: &IntermediateSource) {
        self.out.push_str(".nv_intermediate_source_section { .code_block { .ir_name: ");
        self.string(source.language);
        self.put(format_args!(
            " .sourceFileName: {} .source_begin{}.source_end }} }}",
            source.file, source.text
        ));
        self.origins.extend(source.text.matches('\n').map(|_| source.span));
        self.end_line(source.span);
    }
}
