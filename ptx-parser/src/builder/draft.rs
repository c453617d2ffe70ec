//! A function while it is being built.

use super::names::Stems;
use super::scalar::CLASSES;
use super::value::Owner;
use crate::ast::{Body, Function, Space, Statement, StatementKind, Variable};

#[derive(Debug)]
pub(super) struct Draft {
    pub(super) owner: Owner,
    pub(super) stems: Stems,
    /// Without its body.
    pub(super) function: Function,
    /// Its position among the declared functions.
    pub(super) declared: Option<usize>,
    pub(super) body: Body,
    /// Local arrays, which stand at the top so that they are in scope wherever they are used.
    pub(super) locals: Vec<Variable>,
    /// How many registers of each class there are.
    pub(super) registers: [u32; CLASSES.len()],
    pub(super) labels: u32,
    /// For each statement, whether it differs from an earlier one only in ways that cannot make it invalid.
    pub(super) is_repeat: Vec<bool>,
}

impl Draft {
    pub(super) fn new(function: Function, stems: Stems) -> Self {
        let (body, registers) = (Body::default(), Default::default());
        Self {
            owner: Owner::new(),
            stems,
            function,
            declared: None,
            body,
            locals: Vec::new(),
            registers,
            labels: 0,
            is_repeat: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, statement: Statement, is_repeat: bool) {
        self.body.statements.push(statement);
        self.is_repeat.push(is_repeat);
    }

    /// The function with its registers and arrays declared.
    pub(super) fn into_function(self) -> Function {
        let (mut function, whole) = self.into_sample();
        function.body.iter_mut().zip([whole]).for_each(|(body, whole)| body.statements = whole);
        function
    }

    /// The function with a body of only the statements that need validating, and the whole list to put back.
    ///
    /// Generated code is mostly repeats, and checking each again would cost more than building it.
    pub(super) fn into_sample(self) -> (Function, Vec<Statement>) {
        let Self { mut function, mut body, locals, registers, is_repeat, stems, .. } = self;
        let used =
            CLASSES.iter().zip(stems.registers).zip(registers).filter(|&(_, count)| count > 0);
        let registers = used.map(|((&(ty, _), stem), count)| Variable {
            count: Some(count),
            ..Variable::new(Space::Reg, ty, stem)
        });
        let declare = |variable: Variable| Statement {
            span: variable.span,
            kind: StatementKind::Variable(Box::new(variable)),
        };
        let declarations: Vec<_> = registers.chain(locals).map(declare).collect();

        let novel = is_repeat.iter().zip(&body.statements).filter(|(is_repeat, _)| !**is_repeat);
        let sample =
            declarations.iter().chain(novel.map(|(_, statement)| statement)).cloned().collect();
        let mut whole = std::mem::replace(&mut body.statements, sample);
        whole.splice(0..0, declarations);
        function.body = Some(body);
        (function, whole)
    }
}
