//! Inserting, replacing and removing instructions in an existing module.

use super::draft::Draft;
use super::function::FunctionBuilder;
use super::module::ModuleBuilder;
use super::names::{Stems, first_hiding};
use super::value::{Arg, Value};
use crate::ast::{self, Function, FunctionKind, Item, Operand, Signature, Statement, Type};
use crate::isa::{Mnemonic, Mnemonics, typed};

/// An instruction of the module that is being rewritten. Its operands can be used in new instructions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Found {
    /// Its opcode and modifiers.
    pub mnemonic: Mnemonic,
    /// The instruction with named operands, unless the ISA table does not have it.
    pub instruction: Option<typed::Instruction<Arg>>,
    /// Whether it runs: its guard, or `true`.
    pub condition: Value<bool>,
}

/// Where the code that a rewrite added goes, relative to the instruction that it was shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Placement {
    /// Before it. With no code added, this changes nothing.
    Before,
    /// After it.
    After,
    /// In its place. With no code added, this removes it.
    Instead,
}

impl ModuleBuilder {
    /// Shows `edit` each instruction of the module given to [`ModuleBuilder::from_module`], to add code at it.
    ///
    /// ```
    /// use ptx_parser::builder::{ModuleBuilder, Placement};
    /// use ptx_parser::{Source, parse};
    ///
    /// let text = ".version 8.0 .target sm_80 .entry k() { .reg .pred p; @p brkpt; }";
    /// let mut module = ModuleBuilder::from_module(parse(&Source::new("k.ptx", text)).into_result()?);
    /// module.rewrite(|k, found| match found.mnemonic.opcode() {
    ///     Some("brkpt") => {
    ///         k.raw("@$0 trap;", &[found.condition.into()]);
    ///         Placement::Instead
    ///     }
    ///     _ => Placement::Before,
    /// });
    /// assert!(module.finish()?.to_string().contains("@p trap;"));
    /// # Ok::<(), ptx_parser::Diagnostics>(())
    /// ```
    #[track_caller]
    pub fn rewrite(&mut self, mut edit: impl FnMut(&mut FunctionBuilder<'_>, &Found) -> Placement) {
        // An earlier pass has declared its registers in these functions.
        self.stems = Stems::new(&mut self.module.names);
        let mut mnemonics = Mnemonics::default();
        for at in 0..self.module.items.len() {
            let Item::Function(function) = &mut self.module.items[at] else { continue };
            let Some(body) = function.body.take() else { continue };
            let head =
                std::mem::replace(function, Function::new(FunctionKind::Device, function.name));
            let mut builder = self.start(head);
            let first_new = body.operands.len();
            builder.draft().body.operands = body.operands;
            for statement in body.statements {
                builder.edit(statement, &mut mnemonics, &mut edit);
            }
            builder.check_captures(first_new);
            let index = builder.index;
            self.module.items[at] = Item::Function(self.drafts.remove(index).into_function());
        }
    }
}

impl FunctionBuilder<'_> {
    fn edit(
        &mut self,
        statement: Statement,
        mnemonics: &mut Mnemonics,
        edit: &mut impl FnMut(&mut Self, &Found) -> Placement,
    ) {
        let position = self.draft().body.statements.len();
        let placement = match statement.instruction() {
            Some(instruction) => {
                let found = self.describe(instruction, mnemonics);
                edit(self, &found)
            }
            None => Placement::Before,
        };
        let draft = self.draft();
        if placement != Placement::Instead {
            draft.body.statements.push(statement);
        }
        if placement == Placement::After {
            draft.body.statements[position..].rotate_right(1);
        }
    }

    /// The function's own names must not hide the new variables and functions that the added operands name.
    #[track_caller]
    fn check_captures(&mut self, first_added: usize) {
        let Draft { function, body, .. } = &self.builder.drafts[self.index];
        let added = body.operands.iter(body.operands.since(first_added)).filter_map(Operand::name);
        let used = added.filter(|name| self.builder.new_names.contains(name)).collect();
        let Signature { results, parameters, .. } = &function.signature;
        let parameters: Vec<_> = results.iter().chain(parameters).collect();
        if let Some(name) = first_hiding(&parameters, body, &used) {
            let [name, function] =
                [name, function.name].map(|it| self.builder.module.names.string(it));
            self.builder.misuse(format!(
                "`{function}` has its own `{name}`, which hides the new one: give that another name"
            ));
        }
    }

    fn describe(&mut self, instruction: &ast::Instruction, mnemonics: &mut Mnemonics) -> Found {
        let (names, draft) = (&self.builder.module.names, &self.builder.drafts[self.index]);
        let arg = |id| Arg::untyped(draft.body.operands.get(id), draft.owner);
        let decoded = self.builder.codec.decode(instruction, names, &draft.body.operands);
        Found {
            mnemonic: mnemonics.resolve(names, instruction.mnemonic).clone(),
            instruction: decoded.map(|decoded| decoded.map(arg)),
            condition: instruction.guard.map_or(true.into(), |guard| {
                Value::new(Arg { ty: Some(Type::Pred), ..arg(guard) })
            }),
        }
    }
}
