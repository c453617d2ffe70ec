//! Function bodies.

use super::Printer;
use crate::ast::{
    Constant, Instruction, Name, Operand, OperandList, Operands, Statement, StatementKind,
};

/// Deeper scopes are not indented further, which keeps the text linear in the size of the tree.
const DEEPEST_INDENT: usize = 4;

impl Printer<'_> {
    pub(super) fn statements(
        &mut self,
        statements: &[Statement],
        pool: &Operands,
        depth: &mut usize,
    ) {
        for statement in statements {
            *depth = depth
                .saturating_sub(usize::from(matches!(statement.kind, StatementKind::CloseScope)));
            if !matches!(statement.kind, StatementKind::Label(_)) {
                (0..DEEPEST_INDENT.min(*depth)).for_each(|_| self.out.push('\t'));
            }
            *depth += usize::from(matches!(statement.kind, StatementKind::OpenScope));
            self.statement(statement, pool);
        }
    }

    #[inline]
    fn statement(&mut self, statement: &Statement, pool: &Operands) {
        match &statement.kind {
            StatementKind::Instruction(instruction) => self.instruction(instruction, pool),
            StatementKind::Label(name) => self.label(*name, ":"),
            StatementKind::OpenScope => self.out.push('{'),
            StatementKind::CloseScope => self.out.push('}'),
            StatementKind::Loc(position, inlined) => self.loc(*position, inlined.as_deref()),
            StatementKind::IntermediateLoc(position) => {
                self.position(".loc_intermediate ", *position)
            }
            StatementKind::BranchTargets(name, list) => {
                self.name(*name);
                self.enclosed(": .branchtargets ", *list, ";", pool);
            }
            StatementKind::CallTargets(name, list) => {
                self.name(*name);
                self.enclosed(": .calltargets ", *list, ";", pool);
            }
            StatementKind::CallPrototype(name, signature) => {
                self.label(*name, ": .callprototype ");
                self.signature(None, signature, statement.span);
                self.out.push(';');
            }
            StatementKind::Variable(variable) => return self.declaration(variable),
            StatementKind::Prototype(function) => return self.function(function),
            StatementKind::Pragma(pragma) => return self.pragma(pragma),
            StatementKind::Target(target) => return self.target(target),
        }
        self.end_line(statement.span);
    }

    pub(super) fn label(&mut self, name: Name, after: &str) {
        self.name(name);
        self.out.push_str(after);
    }

    #[inline]
    fn instruction(&mut self, instruction: &Instruction, pool: &Operands) {
        if let Some(guard) = instruction.guard {
            self.enclosed("@", guard.into(), " ", pool);
        }
        self.symbol(instruction.mnemonic);
        if !instruction.operands.is_empty() {
            self.out.push(' ');
            self.operands(instruction.operands, pool);
        }
        self.out.push(';');
    }

    #[inline(always)]
    fn enclosed(&mut self, open: &str, list: OperandList, close: &str, pool: &Operands) {
        self.out.push_str(open);
        self.operands(list, pool);
        self.out.push_str(close);
    }

    #[inline]
    fn operands(&mut self, list: OperandList, pool: &Operands) {
        for (position, id) in list.iter().enumerate() {
            if position > 0 {
                self.out.push_str(", ");
            }
            match pool.get(id) {
                Operand::Name(name) => self.name(name),
                _ => self.operand(pool.get(id), pool),
            }
        }
    }

    fn operand(&mut self, operand: Operand, pool: &Operands) {
        match operand {
            Operand::Name(name) => self.name(name),
            Operand::Select(name, selector) => self.label(name, self.names.text(selector)),
            Operand::Not(name) => {
                self.out.push('!');
                self.name(name);
            }
            Operand::Negate(name, selector) => {
                self.out.push('-');
                self.label(name, selector.map_or("", |selector| self.names.text(selector)));
            }
            Operand::Offset(name, offset) => {
                self.name(name);
                self.offset(offset);
            }
            Operand::Element(name, index) => {
                self.name(name);
                self.enclosed("[", index.into(), "]", pool);
            }
            Operand::Constant(value) => self.constant(value),
            Operand::Sink => self.out.push('_'),
            Operand::Address(list) => self.enclosed("[", list, "]", pool),
            Operand::UnifiedAddress(list) => self.enclosed("[", list, "].unified", pool),
            Operand::Vector(list) => self.enclosed("{", list, "}", pool),
            Operand::List(list) => self.enclosed("(", list, ")", pool),
            Operand::Pair(list) => {
                for (position, half) in pool.iter(list).enumerate() {
                    self.out.push_str(if position > 0 { "|" } else { "" });
                    self.operand(half, pool);
                }
            }
        }
    }

    pub(super) fn offset(&mut self, offset: i64) {
        self.out.push('+');
        self.number(offset);
    }

    pub(super) fn constant(&mut self, value: Constant) {
        match value {
            // Its digits alone would read back as an unsigned number.
            Constant::Signed(i64::MIN) => self.out.push_str("(.s64)0x8000000000000000"),
            Constant::Signed(value) => self.number(value),
            Constant::Unsigned(value) => self.put(format_args!("{value}U")),
            Constant::F32(bits) => self.hexadecimal("0f", &bits.to_be_bytes()),
            Constant::F64(bits) => self.hexadecimal("0d", &bits.to_be_bytes()),
        }
    }

    /// Float literals are common enough for `{:08X}` and its padding to show in a profile.
    fn hexadecimal(&mut self, prefix: &str, bytes: &[u8]) {
        self.out.push_str(prefix);
        for nibble in bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xF]) {
            self.out.push(char::from(b"0123456789ABCDEF"[usize::from(nibble)]));
        }
    }
}
