//! Inserting, replacing and removing instructions in an existing module.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::draft::Draft;
use super::found::{Access, Found, Meaning, SourceLocation};
use super::function::FunctionBuilder;
use super::module::ModuleBuilder;
use super::names::{Stems, first_hiding};
use super::pointer::Window;
use super::spaces::address_window;
use super::value::{Arg, Value};
use crate::ast::{
    self, Function, FunctionKind, Item, Module, Operand, Signature, Space, Statement,
    StatementKind, Type, Variable,
};
use crate::scope::{Binding, Bindings, Declaration, Globals};
use crate::source::Span;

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

/// # Rewriting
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
        let (globals, paths) = (Globals::new(&self.module), paths(&self.module));
        for at in 0..self.module.items.len() {
            let Item::Function(function) = &self.module.items[at] else { continue };
            let name = self.module.names.string(function.name).into();
            let mut walk =
                Walk { name, meanings: meanings(function, &self.module, &globals), source: None };
            let Item::Function(function) = &mut self.module.items[at] else { continue };
            let Some(body) = function.body.take() else { continue };
            let head =
                std::mem::replace(function, Function::new(FunctionKind::Device, function.name));
            let mut builder = self.start(head);
            let first_new = body.operands.len();
            builder.draft().body.operands = body.operands;
            for statement in body.statements {
                if let StatementKind::Loc(ast::Position { file, line, column }, _) = statement.kind
                {
                    let path = paths.get(&file).filter(|_| line > 0).cloned();
                    walk.source = path.map(|path| SourceLocation { path, line, column });
                }
                builder.edit(statement, &walk, &mut edit);
            }
            builder.check_captures(first_new);
            let index = builder.index;
            self.module.items[at] = Item::Function(self.drafts.remove(index).into_function());
        }
    }
}

/// What is known on the way through one function.
struct Walk {
    name: Arc<str>,
    /// By the index of the operand.
    meanings: Vec<Option<Meaning>>,
    source: Option<SourceLocation>,
}

fn paths(module: &Module) -> FxHashMap<u32, Arc<str>> {
    let files = module.items.iter().filter_map(|item| match item {
        Item::File(file) => Some((file.index, module.names.text(file.path).into())),
        _ => None,
    });
    files.collect()
}

/// What the name in each operand of a function means.
fn meanings(function: &Function, module: &Module, globals: &Globals) -> Vec<Option<Meaning>> {
    let Some(body) = &function.body else { return Vec::new() };
    let bindings = Bindings::new(function, globals, &module.names);
    let of_variable = |variable: &Variable, window: Option<Window>| match variable.space {
        Space::Reg => Meaning::Register(variable.ty),
        space => {
            let window = window.or(Window::of(space)).unwrap_or(Window::Generic);
            Meaning::Variable(window, variable.stride().unwrap_or(1))
        }
    };
    let meaning = |id| match bindings[id] {
        Binding::Unbound => None,
        Binding::Label(_) => Some(Meaning::Label),
        Binding::Prototype(_) => Some(Meaning::Function),
        Binding::Register(local) => Some(Meaning::Register(bindings[local].ty)),
        Binding::Variable(local) => {
            let declaration = bindings[local].declaration;
            let variable = declaration.variable(function)?;
            Some(match (variable.space, declaration) {
                (Space::Param, Declaration::Parameter(_)) => {
                    of_variable(variable, (!function.is_kernel()).then_some(Window::Argument))
                }
                (Space::Param, _) => Meaning::Slot,
                _ => of_variable(variable, None),
            })
        }
        Binding::Global(global) => {
            let variable = globals[global].item(module).variable();
            Some(variable.map_or(Meaning::Function, |variable| of_variable(variable, None)))
        }
    };
    body.operands.all().iter().map(meaning).collect()
}

impl FunctionBuilder<'_> {
    fn edit(
        &mut self,
        statement: Statement,
        walk: &Walk,
        edit: &mut impl FnMut(&mut Self, &Found) -> Placement,
    ) {
        let Draft { body, cursor, .. } = self.draft();
        cursor.position = body.statements.len();
        statement.kind.walk_operands(&body.operands, &mut |id, operand| {
            match (operand.name(), walk.meanings[id.index()]) {
                (Some(name), Some(meaning)) => cursor.meanings.insert(name, meaning),
                (name, _) => name.and_then(|name| cursor.meanings.remove(&name)),
            };
        });
        let placement = match statement.instruction() {
            Some(instruction) => {
                let found = self.describe(instruction, statement.span, walk);
                edit(self, &found)
            }
            None => Placement::Before,
        };
        let Draft { body, cursor, .. } = self.draft();
        match placement {
            Placement::Before => body.statements.push(statement),
            Placement::After => body.statements.insert(cursor.position, statement),
            Placement::Instead => {}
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

    fn describe(&mut self, instruction: &ast::Instruction, span: Span, walk: &Walk) -> Found {
        let (names, draft) = (&self.builder.module.names, &self.builder.drafts[self.index]);
        let pool = &draft.body.operands;
        let arg = |id| Arg::untyped(pool.get(id), draft.owner);
        let decoded = self.builder.codec.decode(instruction, names, pool);
        let mnemonic = self.builder.mnemonics.resolve(names, instruction.mnemonic).clone();
        let mut accesses = Vec::new();
        mnemonic.operands(pool, instruction, |used| {
            accesses.extend(address_window(&mnemonic, used).map(|window| Access {
                role: used.role,
                space: window.space(),
                bytes: self.access_bytes(instruction, used),
                operand: arg(used.id),
                window,
            }));
        });
        Found {
            mnemonic,
            instruction: decoded.map(|decoded| decoded.map(arg)),
            operands: instruction.operands.iter().map(arg).collect(),
            condition: instruction.guard.map_or(true.into(), |guard| {
                Value::new(Arg { ty: Some(Type::Pred), ..arg(guard) })
            }),
            accesses,
            function: walk.name.clone(),
            is_in_kernel: draft.function.is_kernel(),
            place: self.builder.module.place(span),
            source: walk.source.clone(),
        }
    }
}
