//! The module being built: its functions, and the final check.

use rustc_hash::{FxHashMap, FxHashSet};

use super::arrays::Arrays;
use super::codes::BUILDER_MISUSE;
use super::draft::Draft;
use super::findings;
use super::function::{FunctionBuilder, Spelling};
use super::names::{Stems, legal_name, legal_path};
use super::signatures::Declared;
use super::sites::Sites;
use super::value::Owner;
use crate::ast::{
    File, Function, FunctionKind, Instruction, Item, Linkage, Module, Name, OperandList, Statement,
    StatementKind, Symbol,
};
use crate::isa::Mnemonics;
use crate::isa::typed::Codec;
use crate::lint::Levels;
use crate::source::Span;
use crate::{CheckOptions, Diagnostic, Diagnostics, Requirements, Target, Version, validate};

/// Builds a module. See the [module's documentation](super) for an example.
///
/// Names may be any strings: [`legal_name`] gives their spelling in PTX.
#[derive(Debug)]
pub struct ModuleBuilder {
    /// Its items are those of a module that is being extended.
    pub(super) module: Module,
    pub(super) owner: Owner,
    pub(super) stems: Stems,
    pub(super) arrays: Arrays,
    pub(super) declared: Vec<Declared>,
    /// The names of the variables and functions that were added.
    pub(super) new_names: FxHashSet<Name>,
    pub(super) drafts: Vec<Draft>,
    /// The mnemonic and span of each kind of instruction at each line of the generator.
    pub(super) spellings: FxHashMap<Spelling, (Symbol, Span)>,
    pub(super) codec: Codec,
    pub(super) mnemonics: Mnemonics,
    pub(super) errors: Vec<Diagnostic>,
    pub(super) levels: Levels,
    /// The module that is being extended, whose own findings are not the generator's.
    original: Option<Module>,
    sites: Sites,
    files: FxHashMap<Symbol, u32>,
    last_file: u32,
    lowest_version: Version,
}

impl ModuleBuilder {
    /// An empty module for this `.target`, with 64-bit addresses.
    pub fn new(target: Target) -> Self {
        Self::from_module(Module::new(target.first_version().unwrap_or(Version::LATEST), target))
    }

    /// Extends a module, or [rewrites](ModuleBuilder::rewrite) it. Its `.version` is raised if need be.
    pub fn from_module(mut module: Module) -> Self {
        let stems = Stems::new(&mut module.names);
        let files = module.items.iter().filter_map(|item| {
            if let Item::File(file) = item { Some((file.path, file.index)) } else { None }
        });
        Self {
            owner: Owner::new(),
            stems,
            arrays: Arrays::default(),
            declared: Vec::new(),
            new_names: FxHashSet::default(),
            drafts: Vec::new(),
            spellings: FxHashMap::default(),
            codec: Codec::default(),
            mnemonics: Mnemonics::default(),
            errors: Vec::new(),
            levels: Levels::default(),
            original: (!module.items.is_empty()).then(|| module.clone()),
            sites: Sites::default(),
            last_file: files.clone().map(|(_, index)| index).max().unwrap_or(0),
            files: files.collect(),
            lowest_version: module.version(),
            module,
        }
    }

    /// Uses at least this `.version`. Otherwise it is the lowest that the code allows.
    pub fn require_version(&mut self, version: Version) {
        self.lowest_version = self.lowest_version.max(version);
    }

    /// Starts a kernel. Its parameters are added by [`FunctionBuilder::param`], in order.
    #[track_caller]
    pub fn kernel(&mut self, name: &str) -> FunctionBuilder<'_> {
        let kernel = self.function_head(FunctionKind::Kernel, name);
        self.start(kernel)
    }

    /// Completes the module, validates it and runs the default lint rules on it.
    ///
    /// # Errors
    ///
    /// If ptxas would refuse the module, a call of the builder had no meaning, or a rule that is not
    /// [allowed](Self::allow) has a finding. Each error points at the Rust call that made the guilty code. What the
    /// rules found already in the module given to [`from_module`](Self::from_module) is left out.
    pub fn finish(mut self) -> Result<Module, Diagnostics> {
        // Code is missing after a misuse, so validating would only add errors that follow from it.
        if !self.errors.is_empty() {
            return Err(self.errors.into());
        }
        let ret = Instruction::new(self.module.names.symbol("ret"), OperandList::EMPTY);
        let Self { mut module, arrays, declared, mut drafts, lowest_version, .. } = self;
        let variables = arrays.into_variables();
        let prototypes = declared.into_iter().map(|declared| Item::Function(declared.prototype()));
        module.items.splice(0..0, variables.into_iter().map(Item::Variable).chain(prototypes));

        let first_body = module.items.len();
        for draft in &mut drafts {
            let last = draft.body.statements.last().and_then(Statement::instruction);
            if last.is_none_or(|last| last.mnemonic != ret.mnemonic || last.guard.is_some()) {
                draft.push(StatementKind::Instruction(ret).into(), false);
            }
            module.items.push(Item::Function(draft.sample()));
        }
        module.header.version = lowest_version;
        settle_version(&mut module)?;
        let functions = drafts.into_iter().map(Draft::into_function).map(Item::Function);
        module.items.splice(first_body.., functions);
        findings::check(&module, self.original.as_ref(), &self.levels)?;
        Ok(module)
    }

    pub(super) fn start(&mut self, function: Function) -> FunctionBuilder<'_> {
        self.drafts.push(Draft::new(function, self.stems));
        FunctionBuilder { index: self.drafts.len() - 1, builder: self }
    }

    #[track_caller]
    pub(super) fn function_head(&mut self, kind: FunctionKind, name: &str) -> Function {
        let (name, span) = (self.new_name(name), self.caller());
        Function {
            linkage: Some(Linkage::Visible),
            span,
            name_span: span,
            ..Function::new(kind, name)
        }
    }

    pub(super) fn new_name(&mut self, text: &str) -> Name {
        let name = self.module.names.name(&legal_name(text));
        self.new_names.insert(name);
        name
    }

    #[track_caller]
    pub(super) fn caller(&mut self) -> Span {
        self.sites.caller(&mut self.module.sources)
    }

    #[cold]
    #[track_caller]
    pub(super) fn misuse(&mut self, message: impl Into<String>) {
        let span = self.caller();
        let error = Diagnostic::error(&BUILDER_MISUSE, message).at(self.module.place(span), "");
        // One call can make many instructions, each with the same fault.
        if self.errors.len() < crate::limits::DIAGNOSTICS && self.errors.last() != Some(&error) {
            self.errors.push(error);
        }
    }

    /// The number by which `.loc` refers to a path.
    pub(super) fn file(&mut self, path: &str) -> u32 {
        let path = self.module.names.symbol(&legal_path(path));
        if let Some(&index) = self.files.get(&path) {
            return index;
        }
        self.last_file = self.last_file.saturating_add(1);
        self.files.insert(path, self.last_file);
        self.module.items.push(Item::File(File::new(self.last_file, path)));
        self.last_file
    }
}

/// Validates a module, and raises its `.version` if that is all it lacks. Most need no more than their target does.
fn settle_version(module: &mut Module) -> Result<(), Diagnostics> {
    let verdict = |module: &Module| {
        let mut errors = validate(module, &CheckOptions::default());
        errors.retain(Diagnostic::is_error);
        if errors.is_empty() { Ok(()) } else { Err(errors.into()) }
    };
    verdict(module).or_else(|_| {
        let needed = Requirements::of(module).lowest_version(module.target());
        module.header.version = needed.unwrap_or(Version::LATEST).max(module.version());
        verdict(module)
    })
}
