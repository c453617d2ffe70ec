//! Reads the units that make up nearly all of a compiler's output, several times faster than the grammar does.
//!
//! The grammar defines the language, and this only recognises plain spellings of a few of its rules and calls
//! the same actions. At anything else it stops without a trace, and the grammar reads that unit. A test holds
//! the two to the same trees and errors.

mod debug;
mod declarations;
mod instructions;
mod recent;
mod scanner;
#[cfg(test)]
mod tests;

use self::recent::Recent;
use self::scanner::Scanner;
use super::tree::TreeBuilder;
use crate::ast::{Operand, OperandId};
use crate::limits;
use crate::source::Span;

pub(super) struct Shortcut {
    recent: Recent,
    /// The operands inside others, which wait so that the outer ones are consecutive in the pool.
    inner: Vec<(Operand, Span)>,
    /// The operands that they are inside.
    outer: Vec<OperandId>,
}

impl Shortcut {
    pub(super) fn new() -> Self {
        Self { recent: Recent::new(), inner: Vec::new(), outer: Vec::new() }
    }

    /// Reads units from the end of the last whole one, for as long as they are plain.
    pub(super) fn read(&mut self, b: &mut TreeBuilder) {
        let mut scanner = Scanner { text: b.text(), at: b.position() as usize };
        loop {
            scanner.skip_gap();
            let operands = b.operands().len();
            let Some(end) = self.unit(&mut scanner, b) else {
                self.inner.clear();
                self.outer.clear();
                return b.abandon_unit(operands);
            };
            b.finish_unit(end);
        }
    }

    /// Reads one unit and returns where it ends.
    #[inline(always)]
    fn unit(&mut self, s: &mut Scanner, b: &mut TreeBuilder) -> Option<u32> {
        let start = s.at;
        let guard = match s.peek() {
            b'.' if b.in_section() => return debug::data(s, b, &mut self.recent),
            b'.' if s.eat_keyword(b".loc") => return debug::loc(s, b, &mut self.recent, start),
            b'.' => return s.apart(|s| declarations::declaration(s, b)),
            b'{' | b'}' => return s.apart(|s| brace(s, b)),
            b'$' => return s.apart(|s| self.label(s, b)),
            b'@' => Some(self.guard(s, b)?),
            _ => None,
        };
        let opcode = s.at;
        let mnemonic = match self.recent.mnemonic(s) {
            Some(known) => known,
            None => {
                s.apart(Scanner::word)?;
                if guard.is_none() && s.peek() == b':' {
                    s.at = start;
                    return s.apart(|s| self.label(s, b));
                }
                s.apart(|s| self.recent.new_mnemonic(s, b, opcode))
            }
        };
        let written = s.since(opcode);
        self.instruction(s, b, start, guard, (mnemonic, written))
    }

    #[inline(never)]
    fn label(&mut self, s: &mut Scanner, b: &mut TreeBuilder) -> Option<u32> {
        let start = s.at;
        let label = (self.recent.name(s, b)?, s.since(start));
        let end = s.eat(b':').then(|| s.open_end())??;
        if s.rest().starts_with(b".call") || s.rest().starts_with(b".branch") {
            return None;
        }
        b.label(label);
        Some(end)
    }
}

#[inline(never)]
fn brace(s: &mut Scanner, b: &mut TreeBuilder) -> Option<u32> {
    let start = s.at;
    if s.eat(b'}') {
        b.close_brace(s.since(start));
    } else {
        (b.depth() < limits::NESTING && s.eat(b'{')).then(|| b.open_brace(s.since(start)))?;
    }
    Some(s.at as u32)
}
