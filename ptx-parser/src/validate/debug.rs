//! `.file`, `.loc` and debug sections.

use rustc_hash::{FxHashMap, FxHashSet};

use super::codes::{DUPLICATE_NAME, INVALID_DEBUG_INFO};
use super::features::Feature;
use super::validator::Validator;
use crate::ast::{Base, Data, File, Inlined, Name, Position, Section, Type};
use crate::source::Span;

const STRINGS: &str = ".debug_str";

/// What the debug directives so far have said.
#[derive(Default)]
pub(super) struct DebugFacts {
    /// The `.target` that has `debug`.
    pub(super) promised: Option<Span>,
    has_sections: bool,
    has_strings: bool,
    files: FxHashMap<u32, Span>,
    /// The places of all `.loc` lines. Few are ever looked for, so they are hashed only when one is.
    positions: FxHashSet<Position>,
    unhashed: Vec<Position>,
    /// Each label in a section, and whether that section is `.debug_str`.
    labels: FxHashMap<Name, (Span, bool)>,
    /// Each `function_name`, with its first use.
    function_names: FxHashMap<Base, Span>,
    last_function_name: Option<Base>,
}

impl DebugFacts {
    fn has_position(&mut self, position: Position) -> bool {
        // A compiler names the call just before what it inlined there.
        self.unhashed.last() == Some(&position) || self.positions.contains(&position) || {
            // It is most likely a recent one, and the others may never be asked for.
            while let Some(last) = self.unhashed.pop() {
                self.positions.insert(last);
                if last == position {
                    return true;
                }
            }
            false
        }
    }
}

impl Validator<'_> {
    pub(super) fn file(&mut self, file: &File) {
        if file.timestamp.is_some() {
            self.require(Feature::FILE_STAMP, file.span);
        }
        if let Some(first) = self.debug.files.insert(file.index, file.span) {
            self.error(
                &DUPLICATE_NAME,
                file.span,
                format!("the file number {} is given twice", file.index),
            )
            .related(first, "first given here");
        }
    }

    #[inline]
    pub(super) fn loc(&mut self, position: Position, inlined: Option<&Inlined>, span: Span) {
        if let Some(inlined) = inlined {
            let name = inlined.function_name.base;
            if self.debug.last_function_name.replace(name) != Some(name)
                && !self.debug.function_names.contains_key(&name)
            {
                self.require(Feature::INLINED_AT, span);
                self.debug.function_names.insert(name, span);
            }
            if !self.debug.has_position(inlined.at) && !self.damage.any() {
                let Position { file, line, column } = inlined.at;
                let message = format!(
                    "`inlined_at {file} {line} {column}` is not the place of an earlier `.loc`"
                );
                self.error(&INVALID_DEBUG_INFO, span, message);
            }
        }
        self.debug.unhashed.push(position);
    }

    pub(super) fn section(&mut self, section: &Section) {
        self.require(Feature::SECTION, section.span);
        let is_strings = self.module.names.text(section.name) == STRINGS;
        self.debug.has_sections = true;
        self.debug.has_strings |= is_strings;
        for entry in &section.entries {
            let span = entry.span;
            match entry.data {
                Data::Bytes(_) => {}
                Data::Label(name) => {
                    self.require(Feature::SECTION_LABEL, span);
                    if let Some((first, _)) = self.debug.labels.insert(name, (span, is_strings)) {
                        self.duplicate(name, first, span);
                    }
                }
                Data::Integer(ty, value) => self.section_integer(ty, value, span),
                Data::Reference(ty, reference) => {
                    self.section_address(ty, span);
                    if reference.offset != 0 {
                        self.require(Feature::SECTION_OFFSET, span);
                    }
                }
                Data::Difference(ty, ..) => {
                    self.section_address(ty, span);
                    self.require(Feature::SECTION_DIFFERENCE, span);
                }
            }
        }
    }

    fn section_integer(&mut self, ty: Type, value: i64, span: Span) {
        let range = match ty {
            Type::B8 => i8::MIN.into()..=u8::MAX.into(),
            Type::B16 => i16::MIN.into()..=u16::MAX.into(),
            Type::B32 => i32::MIN.into()..=i64::MAX,
            // The tree cannot tell a negative number from a large one here.
            Type::B64 => return,
            _ => {
                let message =
                    format!("data in a section is `.b8`, `.b16`, `.b32` or `.b64`, not `{ty}`");
                self.error(&INVALID_DEBUG_INFO, span, message);
                return;
            }
        };
        if !range.contains(&value) {
            self.error(&INVALID_DEBUG_INFO, span, format!("{value} does not fit `{ty}`"));
        } else if value < 0 {
            self.require(Feature::SECTION_NEGATIVE, span);
        }
    }

    fn section_address(&mut self, ty: Type, span: Span) {
        if !matches!(ty, Type::B32 | Type::B64) {
            self.error(
                &INVALID_DEBUG_INFO,
                span,
                format!("a label in a section needs `.b32` or `.b64`, not `{ty}`"),
            );
        }
    }

    pub(super) fn missing_debug_information(&mut self) {
        if let Some(span) = self.debug.promised.filter(|_| !self.debug.has_sections) {
            self.error(
                &INVALID_DEBUG_INFO,
                span,
                "`.target` has `debug`, but the module has no debug section",
            )
            .hint("remove `debug` together with the sections");
        }
        let mut uses: Vec<_> = std::mem::take(&mut self.debug.function_names).into_iter().collect();
        uses.sort_by_key(|&(_, span)| span);
        for (base, span) in uses {
            let name = match base {
                Base::Name(label)
                    if self.debug.labels.get(&label).is_some_and(|&(_, strings)| strings) =>
                {
                    continue;
                }
                Base::Section(name)
                    if self.debug.has_strings && self.module.names.text(name) == STRINGS =>
                {
                    continue;
                }
                Base::Name(label) => self.text(label),
                Base::Section(name) => self.module.names.text(name).to_owned(),
            };
            let message =
                format!("`function_name {name}` does not point into a `{STRINGS}` section");
            self.error(&INVALID_DEBUG_INFO, span, message);
        }
    }
}
