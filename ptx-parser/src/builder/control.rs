//! Labels, branches, conditions and loops.

use super::function::{FunctionBuilder, Op};
use super::scalar::Integer;
use super::value::{Arg, Owner, Reg, Value};
use crate::ast::{Name, Operand, StatementKind};

/// A place to branch to. It can be used before it is [placed](FunctionBuilder::place).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    name: Name,
    owner: Owner,
}

impl Label {
    /// The label as an untyped operand.
    pub fn arg(self) -> Arg {
        self.into()
    }
}

impl From<Label> for Arg {
    fn from(label: Label) -> Self {
        Self::untyped(Operand::Name(label.name), label.owner)
    }
}

/// # Control flow
impl FunctionBuilder<'_> {
    /// A new label.
    pub fn label(&mut self) -> Label {
        let draft = self.draft();
        draft.labels += 1;
        Label { name: draft.stems.label.numbered(draft.labels - 1), owner: draft.owner }
    }

    /// Puts a label before the next instruction.
    #[track_caller]
    pub fn place(&mut self, label: Label) {
        if self.check_owner(label.owner) {
            self.statement(StatementKind::Label(label.name));
        }
    }

    /// Goes to a label.
    #[track_caller]
    pub fn branch(&mut self, label: Label) {
        self.branch_if(true, label);
    }

    /// Goes to a label if the condition holds.
    #[track_caller]
    pub fn branch_if(&mut self, condition: impl Into<Value<bool>>, label: Label) {
        if let Some(guard) = guard(condition.into()) {
            self.instruction(Op::bare("bra"), guard, &[label.into()]);
        }
    }

    /// Leaves a kernel, or a function without a result.
    #[track_caller]
    pub fn ret(&mut self) {
        self.instruction(Op::bare("ret"), None, &[]);
    }

    /// `if condition { then }`
    #[track_caller]
    pub fn if_then(&mut self, condition: impl Into<Value<bool>>, then: impl FnOnce(&mut Self)) {
        let end = self.label();
        self.branch_if(!condition.into(), end);
        then(self);
        self.place(end);
    }

    /// `if condition { then } else { otherwise }`
    #[track_caller]
    pub fn if_else(
        &mut self,
        condition: impl Into<Value<bool>>,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let (other, end) = (self.label(), self.label());
        self.branch_if(!condition.into(), other);
        then(self);
        self.branch(end);
        self.place(other);
        otherwise(self);
        self.place(end);
    }

    /// `while condition { body }`. Values that the loop changes need [`variable`](Self::variable) and
    /// [`assign`](Self::assign).
    #[track_caller]
    pub fn while_loop<C: Into<Value<bool>>>(
        &mut self,
        condition: impl FnOnce(&mut Self) -> C,
        body: impl FnOnce(&mut Self),
    ) {
        let (start, end) = (self.label(), self.label());
        self.place(start);
        let goes_on = condition(self).into();
        self.branch_if(!goes_on, end);
        body(self);
        self.branch(start);
        self.place(end);
    }

    /// `for (i = start; i < end; i += step) { body }`. As in C, `i` must not overflow.
    #[track_caller]
    pub fn for_range<T: Integer>(
        &mut self,
        start: impl Into<Value<T>>,
        end: impl Into<Value<T>>,
        step: impl Into<Value<T>>,
        body: impl FnOnce(&mut Self, Reg<T>),
    ) {
        let (index, head, exit) = (self.variable(start), self.label(), self.label());
        self.place(head);
        let done = self.ge(index, end);
        self.branch_if(done, exit);
        body(self, index);
        self.instruction(
            Op::typed("add", T::TYPE),
            None,
            &[index.into(), index.into(), step.into().0],
        );
        self.branch(head);
        self.place(exit);
    }
}

/// The guard for a condition: `Some(None)` if it always holds, and `None` if it never does.
pub(super) fn guard(condition: Value<bool>) -> Option<Option<Arg>> {
    match condition.0.operand {
        Operand::Constant(constant) => (constant.integer() != Some(0)).then_some(None),
        _ => Some(Some(condition.0)),
    }
}
