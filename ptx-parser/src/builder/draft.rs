//! A function while it is being built.

use super::found::Cursor;
use super::names::Stems;
use super::scalar::CLASSES;
use super::value::Owner;
use crate::ast::{Body, Function, Operands, Space, Statement, StatementKind, Variable};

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
    pub(super) cursor: Cursor,
    /// The statements that need validating. Each of the others differs from an earlier one only in ways that
    /// cannot make it invalid.
    novel: Vec<usize>,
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
            cursor: Cursor::default(),
            novel: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, statement: Statement, is_repeat: bool) {
        if !is_repeat {
            self.novel.push(self.body.statements.len());
        }
        self.body.statements.push(statement);
    }

    /// The function with its registers and arrays declared.
    pub(super) fn into_function(mut self) -> Function {
        let declarations = self.declarations();
        self.body.statements.splice(0..0, declarations);
        Function { body: Some(self.body), ..self.function }
    }

    /// The function with only the statements that need validating.
    ///
    /// Generated code is mostly repeats, and checking each again would cost more than building it.
    pub(super) fn sample(&self) -> Function {
        let mut sample = Body { statements: self.declarations(), ..Body::default() };
        for statement in self.novel.iter().map(|&at| &self.body.statements[at]) {
            sample.statements.push(copied(statement, &self.body.operands, &mut sample.operands));
        }
        Function { body: Some(sample), ..self.function.clone() }
    }

    fn declarations(&self) -> Vec<Statement> {
        let classes = CLASSES.iter().zip(self.stems.registers).zip(self.registers);
        let registers = classes.filter(|&(_, count)| count > 0).map(|((&(ty, _), stem), count)| {
            Variable { count: Some(count), ..Variable::new(Space::Reg, ty, stem) }
        });
        let declare = |variable: Variable| Statement {
            span: variable.span,
            kind: StatementKind::Variable(Box::new(variable)),
        };
        registers.chain(self.locals.iter().cloned()).map(declare).collect()
    }
}

/// A statement with its operands copied to another pool.
pub(super) fn copied(statement: &Statement, from: &Operands, to: &mut Operands) -> Statement {
    let mut statement = statement.clone();
    let mut copy = |list| to.copy_from(from, list);
    match &mut statement.kind {
        StatementKind::Instruction(instruction) => {
            instruction.guard = instruction.guard.and_then(|guard| copy(guard.into()).get(0));
            instruction.operands = copy(instruction.operands);
        }
        StatementKind::BranchTargets(_, list) | StatementKind::CallTargets(_, list) => {
            *list = copy(*list)
        }
        _ => {}
    }
    statement
}
