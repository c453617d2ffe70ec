//! Reads the units that make up nearly all of a compiler's output, several times faster than the grammar does.
//!
//! The grammar defines the language, and this only recognises plain spellings of a few of its rules and calls
//! the same actions. At anything else it stops without a trace, and the grammar reads that unit. A test holds
//! the two to the same trees and errors.

mod scanner;

use self::scanner::{Scanner, is_word};
use super::tree::TreeBuilder;
use crate::ast::{Base, Data, Inlined, Name, Operand, OperandId, Position, Reference, Type};
use crate::limits;
use crate::source::Span;

/// The slots in the cache of register stems.
const STEMS: usize = 64;

pub(super) struct Shortcut<'s> {
    scanner: Scanner<'s>,
    /// Stems such as `%rd`, by their letters packed into a number.
    stems: [Option<(u64, Name)>; STEMS],
}

impl<'s> Shortcut<'s> {
    pub(super) fn new(text: &'s str) -> Self {
        Self { scanner: Scanner { text, at: 0 }, stems: [None; STEMS] }
    }

    /// Reads units from the end of the last whole one, for as long as they are plain.
    pub(super) fn read(&mut self, b: &mut TreeBuilder<'s>) {
        self.scanner.at = b.position() as usize;
        loop {
            self.scanner.skip_gap();
            let operands = b.operand_count();
            match self.unit(b) {
                Some(end) => b.finish_unit(end),
                None => return b.abandon_unit(operands),
            }
        }
    }

    /// Reads one unit and returns where it ends.
    #[inline]
    fn unit(&mut self, b: &mut TreeBuilder<'s>) -> Option<u32> {
        let s = &mut self.scanner;
        let start = s.at;
        match s.peek() {
            b'.' if s.eat_keyword(b".loc") => self.loc(b, start),
            b'.' if b.in_section() => self.data(b, start),
            b'{' if b.depth() < limits::NESTING && s.eat(b'{') => {
                b.open_brace(s.since(start));
                Some(s.at as u32)
            }
            b'}' if s.eat(b'}') => {
                b.close_brace(s.since(start));
                Some(s.at as u32)
            }
            b'@' => {
                let guard = self.guard(b)?;
                let opcode = self.scanner.word()?;
                self.instruction(b, start, Some(guard), opcode)
            }
            _ => {
                let word = s.word()?;
                if s.eat(b':') {
                    self.label(b, word)
                } else {
                    self.instruction(b, start, None, word)
                }
            }
        }
    }

    /// The end of a unit that has no semicolon, if what follows cannot continue it.
    #[inline]
    fn open_end(&mut self) -> Option<u32> {
        let end = self.scanner.at as u32;
        self.scanner.skip_gap();
        let next = self.scanner.peek();
        (is_word(next) || matches!(next, b'.' | b'@' | b'{' | b'}')).then_some(end)
    }

    fn label(&mut self, b: &mut TreeBuilder<'s>, word: Span) -> Option<u32> {
        let end = self.open_end()?;
        if self.scanner.rest().starts_with(b".call") || self.scanner.rest().starts_with(b".branch")
        {
            return None;
        }
        let name = b.name(word);
        b.label((name, word));
        Some(end)
    }

    fn guard(&mut self, b: &mut TreeBuilder<'s>) -> Option<OperandId> {
        self.scanner.at += 1;
        let start = self.scanner.at;
        let operand = if self.scanner.eat(b'!') {
            Operand::Not(self.name(b)?)
        } else {
            Operand::Name(self.name(b)?)
        };
        let span = self.scanner.since(start);
        self.scanner.skip_blanks();
        Some(b.single(operand, span))
    }

    #[inline]
    fn instruction(
        &mut self,
        b: &mut TreeBuilder<'s>,
        start: usize,
        guard: Option<OperandId>,
        opcode: Span,
    ) -> Option<u32> {
        self.scanner.skip_modifiers();
        let mnemonic = self.scanner.since(opcode.start as usize);
        let count = match self.scanner.peek() {
            b';' => 0,
            b' ' | b'\t' => self.list(b, Self::operand)?,
            _ => return None,
        };
        let span = self.scanner.since(start);
        self.scanner.eat(b';').then(|| b.instruction(span, guard, (mnemonic, false), count))?;
        Some(self.scanner.at as u32)
    }

    /// Holds operands that are separated by commas, and returns how many.
    #[inline]
    fn list(
        &mut self,
        b: &mut TreeBuilder<'s>,
        element: impl Fn(&mut Self, &mut TreeBuilder<'s>) -> Option<Operand>,
    ) -> Option<u32> {
        let mut count = 0;
        loop {
            self.scanner.skip_blanks();
            let start = self.scanner.at;
            let operand = element(self, b)?;
            b.push(operand, self.scanner.since(start));
            count += 1;
            if !self.scanner.eat(b',') {
                self.scanner.skip_blanks();
                return Some(count);
            }
        }
    }

    #[inline]
    fn operand(&mut self, b: &mut TreeBuilder<'s>) -> Option<Operand> {
        if self.scanner.eat(b'[') {
            let count = self.list(b, Self::address_part)?;
            self.scanner.eat(b']').then(|| Operand::Address(b.take(count)))
        } else if self.scanner.eat(b'{') {
            let count = self.list(b, Self::scalar)?;
            self.scanner.eat(b'}').then(|| Operand::Vector(b.take(count)))
        } else {
            self.scalar(b)
        }
    }

    fn address_part(&mut self, b: &mut TreeBuilder<'s>) -> Option<Operand> {
        let name = self.name(b)?;
        Some(if self.scanner.eat(b'+') {
            Operand::Offset(name, self.scanner.decimal()?)
        } else {
            Operand::Name(name)
        })
    }

    #[inline(always)]
    fn scalar(&mut self, b: &mut TreeBuilder<'s>) -> Option<Operand> {
        let start = self.scanner.at;
        if matches!(self.scanner.peek(), b'0'..=b'9' | b'-') {
            return self.scanner.constant().map(Operand::Constant);
        }
        let name = self.name(b)?;
        if self.scanner.peek() != b'.' {
            return Some(Operand::Name(name));
        }
        self.scanner.skip_modifiers();
        Some(b.select(self.scanner.since(start)))
    }

    #[inline(always)]
    fn name(&mut self, b: &mut TreeBuilder<'s>) -> Option<Name> {
        let start = self.scanner.at;
        self.numbered_register(b).or_else(|| self.other_name(b, start))
    }

    #[inline(never)]
    fn other_name(&mut self, b: &mut TreeBuilder<'s>, start: usize) -> Option<Name> {
        self.scanner.at = start;
        self.scanner.word().map(|word| b.name(word))
    }

    /// A name such as `%rd12`, without hashing its text.
    #[inline(always)]
    fn numbered_register(&mut self, b: &mut TreeBuilder<'s>) -> Option<Name> {
        let s = &mut self.scanner;
        let (start, mut letters) = (s.at, 0_u64);
        s.eat(b'%').then_some(())?;
        for &letter in s.rest().iter().take_while(|byte| byte.is_ascii_lowercase()) {
            letters = letters << u8::BITS | u64::from(letter);
            s.at += 1;
        }
        let stem = s.since(start);
        let number = s.digits().filter(|&number| number < limits::REGISTERS.into())?;
        (2..=size_of::<u64>()).contains(&stem.range().len()).then_some(())?;
        let slot = &mut self.stems[(letters ^ letters >> 5) as usize % STEMS];
        let (_, stem) = match *slot {
            Some(cached) if cached.0 == letters => cached,
            _ => *slot.insert((letters, b.name(stem))),
        };
        Some(stem.numbered(number as u32))
    }

    fn loc(&mut self, b: &mut TreeBuilder<'s>, start: usize) -> Option<u32> {
        let position = self.position()?;
        let inlined = if self.scanner.eat(b',') { Some(Box::new(self.inlined(b)?)) } else { None };
        let end = self.open_end()?;
        b.loc(Span::new(start as u32, end), position, inlined);
        Some(end)
    }

    fn inlined(&mut self, b: &mut TreeBuilder<'s>) -> Option<Inlined> {
        self.scanner.skip_blanks();
        self.scanner.eat_keyword(b"function_name").then_some(())?;
        let function_name = self.reference(b)?;
        self.scanner.eat(b',').then(|| self.scanner.skip_blanks())?;
        self.scanner.eat_keyword(b"inlined_at").then_some(())?;
        Some(Inlined { function_name, at: self.position()? })
    }

    #[inline]
    fn position(&mut self) -> Option<Position> {
        let mut number = || {
            self.scanner.skip_blanks();
            u32::try_from(self.scanner.digits()?).ok()
        };
        Some(Position { file: number()?, line: number()?, column: number()? })
    }

    fn reference(&mut self, b: &mut TreeBuilder<'s>) -> Option<Reference> {
        let start = self.scanner.at;
        let base = if self.scanner.rest().starts_with(b".debug_") {
            self.scanner.at += 1;
            self.scanner.skip_while(is_word);
            Base::Section(b.symbol(self.scanner.since(start)))
        } else {
            Base::Name(self.name(b)?)
        };
        let offset = if self.scanner.eat(b'+') { self.scanner.decimal()? } else { 0 };
        (self.scanner.peek() != b'.').then_some(Reference { base, offset })
    }

    #[inline]
    fn data(&mut self, b: &mut TreeBuilder<'s>, start: usize) -> Option<u32> {
        let s = &mut self.scanner;
        let ty = (s.eat_keyword(b".b8").then_some(Type::B8))
            .or_else(|| s.eat_keyword(b".b32").then_some(Type::B32))
            .or_else(|| s.eat_keyword(b".b64").then_some(Type::B64))?;
        if !matches!(self.scanner.peek(), b'0'..=b'9' | b'-') {
            let reference = self.reference(b)?;
            let end = self.open_end()?;
            b.data(Data::Reference(ty, reference), Span::new(start as u32, end));
            return Some(end);
        }
        b.data_number(self.scanner.decimal()?);
        while self.scanner.eat(b',') {
            self.scanner.skip_blanks();
            b.data_number(self.scanner.decimal()?);
        }
        let end = self.open_end()?;
        b.typed_numbers(ty, Span::new(start as u32, end));
        // nvcc writes debug information one byte to a line.
        self.scanner.at = end as usize;
        b.extend_bytes(|| self.scanner.byte_line().map(|byte| (byte, self.scanner.at as u32)));
        Some(self.scanner.at as u32)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::source::Source;
    use crate::syntax::{Parsed, recovery};

    const PLAIN: &str = ".version 9.0 .target sm_90\n.entry k()\n{\n\t.reg .b32 %r<9>;\n$L__BB0_1: // c\n\t.loc\t1 20 3\n\
        \t.loc 1 2 3, function_name $L__s+4, inlined_at 1 20 3\n\t@!%p1 ld.shared::cta.v2.u32 \t{%r10, x}, [%rd0+-8];\n\
        \t{ mad.lo.s32 %r1, %tid.x, -12, 0x1F; }\n\tadd.f32 %f01, 0f3F800000, 0d3FF0000000000000;\n\t@p bra.uni end;\n\
        t: .branchtargets end;\nend:\n\tret;\n}\n.section .debug_info\n{\n$L__s:\n.b8 0\n.b8 7\n.b8 95\n.b8 255\n.b8 17, -1,200\n.b32 .debug_loc+16\n\
        .b64 end\n.b32 a-b\n}\n";
    const EDITS: &[&str] = &[
        "",
        " ",
        "\n",
        ";",
        ",",
        ".",
        ":",
        "::",
        "-",
        "+",
        "0",
        "9999999999",
        "_",
        "$",
        "%",
        "x",
        "U",
        "e",
        "|",
        "!",
        "{",
        "}",
        "[",
        "]",
        "(",
        "/",
        "//",
        "/**/",
        "call",
        "WARP_SZ",
        ".x",
        "é",
        "@",
        "\x0C",
    ];

    /// The tree with the span of each statement and operand, and the errors.
    fn described(parsed: &Parsed) -> String {
        let mut text = format!("{}{:?}", parsed.module, parsed.skipped);
        for body in parsed.module.functions().filter_map(|function| function.body.as_ref()) {
            for statement in &body.statements {
                text += &format!("\n{:?}", statement.span);
                statement.kind.walk_operands(&body.operands, &mut |id, _| {
                    text += &format!("{:?}", body.operands.span(id))
                });
            }
        }
        parsed.diagnostics.iter().fold(text, |text, error| format!("{text}\n{error}"))
    }

    #[test]
    fn plain_statements_are_taken() {
        let source = Source::new("m.ptx", &PLAIN[PLAIN.find("$L__BB0_1").unwrap()..]);
        let mut builder = TreeBuilder::new(&source);
        Shortcut::new(source.text()).read(&mut builder);
        assert!(source.text()[builder.position() as usize..].starts_with("\nt: .branchtargets"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_grammar_alone_reads_the_same(at in 0..PLAIN.len(), removed in 0..2_usize, edit in prop::sample::select(EDITS)) {
            let source = Source::new("m.ptx", format!("{}{edit}{}", &PLAIN[..at], &PLAIN[at + removed..]));
            let [with, without] = [Some(Shortcut::new(source.text())), None].map(|shortcut| {
                let mut builder = TreeBuilder::new(&source);
                recovery::parse_all(&mut builder, shortcut);
                described(&builder.finish())
            });
            prop_assert_eq!(with, without, "{}", source.text());
        }
    }
}
