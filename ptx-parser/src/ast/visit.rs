//! A read-only walk over a module.

use super::{
    Function, Instruction, Item, Module, Operand, OperandId, Statement, StatementKind, Variable,
};

/// What [`Module::visit`] calls for each node, in written order. Each method does nothing unless you define it.
///
/// ```
/// use ptx_parser::ast::{Function, Instruction, Module, Visitor};
/// use ptx_parser::{Source, parse};
///
/// struct Mnemonics<'m>(&'m Module, Vec<&'m str>);
///
/// impl<'m> Visitor<'m> for Mnemonics<'m> {
///     fn instruction(&mut self, _: &'m Function, instruction: &'m Instruction) {
///         self.1.push(self.0.names.text(instruction.mnemonic));
///     }
/// }
///
/// let text = ".version 8.0 .target sm_80 .entry k() { { bar.sync 0; } ret; }";
/// let module = parse(&Source::new("k.ptx", text)).into_result()?;
/// let mut found = Mnemonics(&module, Vec::new());
/// module.visit(&mut found);
/// assert_eq!(found.1, ["bar.sync", "ret"]);
/// # Ok::<(), ptx_parser::Diagnostics>(())
/// ```
#[expect(unused_variables, reason = "the names document the methods")]
pub trait Visitor<'m> {
    /// Anything at module scope, before what is in it.
    fn item(&mut self, item: &'m Item) {}
    /// A kernel, function or prototype at module scope, before its parameters and body.
    fn function(&mut self, function: &'m Function) {}
    /// A variable, register or parameter, with the function that declares it.
    fn variable(&mut self, function: Option<&'m Function>, variable: &'m Variable) {}
    /// Any statement, before what is in it.
    fn statement(&mut self, function: &'m Function, statement: &'m Statement) {}
    /// An instruction, before its guard and operands.
    fn instruction(&mut self, function: &'m Function, instruction: &'m Instruction) {}
    /// An operand, before those inside it.
    fn operand(&mut self, function: &'m Function, id: OperandId, operand: Operand) {}
}

impl Module {
    /// Shows every node to a visitor.
    pub fn visit<'m>(&'m self, visitor: &mut impl Visitor<'m>) {
        for item in &self.items {
            visitor.item(item);
            match item {
                Item::Function(function) => function.visit(visitor),
                Item::Variable(variable) => visitor.variable(None, variable),
                _ => {}
            }
        }
    }
}

impl Function {
    /// Shows this function and every node in it to a visitor.
    pub fn visit<'m>(&'m self, visitor: &mut impl Visitor<'m>) {
        visitor.function(self);
        for parameter in self.signature.results.iter().chain(&self.signature.parameters) {
            visitor.variable(Some(self), parameter);
        }
        let Some(body) = &self.body else { return };
        for statement in &body.statements {
            visitor.statement(self, statement);
            match &statement.kind {
                StatementKind::Instruction(instruction) => visitor.instruction(self, instruction),
                StatementKind::Variable(variable) => visitor.variable(Some(self), variable),
                _ => {}
            }
            statement.kind.walk_operands(&body.operands, &mut |id, operand| {
                visitor.operand(self, id, operand)
            });
        }
    }
}
