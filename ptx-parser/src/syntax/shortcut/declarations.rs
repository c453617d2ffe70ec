//! The declarations that come with every call and every piece of inline assembly.

use super::scanner::Scanner;
use crate::ast::{Space, Type, Variable};
use crate::syntax::tree::TreeBuilder;

/// Reads one register, register range or parameter of a call.
#[inline(never)]
pub(super) fn declaration(s: &mut Scanner, b: &mut TreeBuilder) -> Option<u32> {
    let start = s.at;
    let space = (s.eat_keyword(b".reg").then_some(Space::Reg))
        .or_else(|| s.eat_keyword(b".param").then_some(Space::Param))?;
    let mut align = None;
    if s.eat_keyword(b".align") {
        align = Some(s.few_digits()?);
        s.skip_blanks();
    }
    let keyword = s.at;
    s.eat(b'.').then(|| s.skip_word())?;
    let ty = Type::from_keyword(s.slice(s.since(keyword)))?;
    matches!(s.peek(), b' ' | b'\t').then(|| s.skip_blanks())?;
    let name_span = s.word()?;
    let mut variable = Variable { align, name_span, ..Variable::new(space, ty, b.name(name_span)) };
    if s.eat(b'<') {
        variable.count = Some(s.few_digits().filter(|_| s.eat(b'>'))?);
    } else if s.eat(b'[') {
        variable.dimensions = vec![Some(s.few_digits().filter(|_| s.eat(b']'))?.into())];
    }
    variable.span = s.since(start);
    s.eat(b';').then(|| b.declare(variable))?;
    Some(s.at as u32)
}
