//! The facts that rules share. Each costly one is worked out when a rule first asks for it.

mod access;
mod conditions;
mod contents;
mod convergent;
mod divergence;
mod number;
mod opcode;
mod paths;
mod solver;
mod special;
mod threads;
mod usage;
mod variation;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub(super) use self::access::MemoryAccess;
use self::contents::Contents;
pub(super) use self::contents::{Anchor, Base, Content, Window};
pub(super) use self::divergence::Divergence;
pub(super) use self::number::Number;
pub(super) use self::opcode::{
    Collective, Comparison, Integer, Opcode, Operation, Relation, Words,
};
pub(super) use self::paths::{Arrival, PathSearch, PathStep};
use self::special::BlockShape;
pub(super) use self::special::{BLOCK_THREADS, Special, WARP_THREADS, volume};
use self::threads::Threads;
pub(super) use self::variation::{ThreadScope, Variation};
use super::simulation::{Findings, Simulator};
use crate::ast::{Body, Function, Instruction, Item, Module, Names, OperandId, Space, Variable};
use crate::flow::{Block, Cfg, Dominators, Effects, Ssa, Value};
use crate::isa::Mnemonics;
use crate::scope::{Bindings, Declaration, GlobalId, Globals, LocalId};
use crate::source::{Place, Span};
use crate::validate::Requirements;

/// What is known of a module.
pub(super) struct ModuleFacts<'a> {
    pub(super) module: &'a Module,
    pub(super) globals: Globals,
    pub(super) has_sections: bool,
    /// For each symbol that is a mnemonic, its index in `opcodes`.
    opcode_indices: Vec<u32>,
    opcodes: Vec<Opcode>,
    mnemonics: RefCell<Mnemonics>,
    requirements: OnceCell<Requirements>,
    /// Whether any function other than a kernel has a collective instruction.
    callees_have_collectives: bool,
    callee_collectives: RefCell<FxHashMap<GlobalId, Option<convergent::ConvergentOp>>>,
    simulator: RefCell<Simulator>,
    has_shared_variables: OnceCell<bool>,
    /// The sizes of the module's variables. One that its initialiser decides is costly to find.
    sizes: RefCell<FxHashMap<GlobalId, Option<u64>>>,
}

impl<'a> ModuleFacts<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        let (mut opcode_indices, mut opcodes) = (vec![u32::MAX; module.names.len()], Vec::new());
        let mut callees_have_collectives = false;
        for function in module.functions() {
            for (_, instruction) in function.body.iter().flat_map(Body::instructions) {
                let index = &mut opcode_indices[instruction.mnemonic.index()];
                if *index == u32::MAX {
                    *index = opcodes.len() as u32;
                    let text = module.names.text(instruction.mnemonic);
                    opcodes.push(Opcode::decode(text, module.target().number()));
                }
                callees_have_collectives |=
                    !function.is_kernel() && opcodes[*index as usize].collective.is_some();
            }
        }
        Self {
            module,
            globals: Globals::new(module),
            has_sections: module.items.iter().any(|item| matches!(item, Item::Section(_))),
            opcode_indices,
            opcodes,
            mnemonics: RefCell::default(),
            requirements: OnceCell::new(),
            callees_have_collectives,
            callee_collectives: RefCell::default(),
            simulator: RefCell::default(),
            has_shared_variables: OnceCell::new(),
            sizes: RefCell::default(),
        }
    }

    pub(super) fn requirements(&self) -> &Requirements {
        self.requirements.get_or_init(|| Requirements::of(self.module))
    }

    #[inline]
    pub(super) fn opcode(&self, instruction: &Instruction) -> &Opcode {
        &self.opcodes[self.opcode_indices[instruction.mnemonic.index()] as usize]
    }

    /// Whether shared memory is declared anywhere but in a kernel.
    pub(super) fn has_shared_variables(&self) -> bool {
        *self.has_shared_variables.get_or_init(|| {
            let callees = self.module.functions().filter(|it| !it.is_kernel());
            let locals = callees.filter_map(|it| it.body.as_ref()).flat_map(Body::variables);
            self.module.variables().chain(locals).any(|it| it.space == Space::Shared)
        })
    }

    /// Whether any instruction of the module passes a test.
    pub(super) fn has(&self, test: impl Fn(Operation) -> bool) -> bool {
        self.opcodes.iter().any(|opcode| test(opcode.operation))
    }

    pub(super) fn place(&self, span: Span) -> Option<Place> {
        self.module.place(span)
    }
}

/// What is known of a function that has a body.
pub(super) struct FunctionFacts<'a> {
    pub(super) outer: &'a ModuleFacts<'a>,
    pub(super) function: &'a Function,
    pub(super) body: &'a Body,
    pub(super) bindings: Bindings,
    pub(super) cfg: Rc<Cfg>,
    pub(super) effects: Effects,
    pub(super) shape: BlockShape,
    sizes: RefCell<FxHashMap<LocalId, Option<u64>>>,
    dominators: OnceCell<Dominators>,
    post_dominators: OnceCell<Rc<Dominators>>,
    ssa: OnceCell<Option<Ssa>>,
    contents: OnceCell<Contents>,
    threads: OnceCell<Threads>,
    accesses: OnceCell<Vec<MemoryAccess>>,
    divergences: OnceCell<Vec<Divergence>>,
}

impl<'a> FunctionFacts<'a> {
    /// `None` for a prototype.
    pub(super) fn new(outer: &'a ModuleFacts<'a>, function: &'a Function) -> Option<Self> {
        Self::bound(outer, function, Bindings::new(function, &outer.globals, &outer.module.names))
    }

    /// [`Self::new`], where the names are bound already.
    pub(super) fn bound(
        outer: &'a ModuleFacts<'a>,
        function: &'a Function,
        bindings: Bindings,
    ) -> Option<Self> {
        let (body, names) = (function.body.as_ref()?, &outer.module.names);
        Some(Self {
            outer,
            function,
            body,
            cfg: Rc::new(Cfg::new(body, &bindings, names)),
            effects: Effects::new(body, &bindings, names, &mut outer.mnemonics.borrow_mut()),
            bindings,
            shape: BlockShape::of(function),
            sizes: RefCell::default(),
            dominators: OnceCell::new(),
            post_dominators: OnceCell::new(),
            ssa: OnceCell::new(),
            contents: OnceCell::new(),
            threads: OnceCell::new(),
            accesses: OnceCell::new(),
            divergences: OnceCell::new(),
        })
    }

    pub(super) fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(&self.cfg))
    }

    pub(super) fn post_dominators(&self) -> &Rc<Dominators> {
        self.post_dominators.get_or_init(|| Rc::new(Dominators::post(&self.cfg)))
    }

    /// `None` past the budget. So is then everything that is known of values.
    #[inline]
    pub(super) fn ssa(&self) -> Option<&Ssa> {
        let build =
            || Ssa::new(self.body, &self.bindings, &self.cfg, self.dominators(), &self.effects);
        self.ssa.get_or_init(build).as_ref()
    }

    fn content_of(&self, value: Value) -> Content {
        let Some(ssa) = self.ssa() else { return Content::ANY };
        self.contents.get_or_init(|| Contents::new(ssa)).of(self, ssa, value)
    }

    /// What an operand that is read holds.
    pub(super) fn content(&self, operand: OperandId) -> Content {
        let Some(ssa) = self.ssa() else { return Content::ANY };
        self.contents.get_or_init(|| Contents::new(ssa)).read_by(self, ssa, operand)
    }

    /// How an operand that is read differs between threads.
    pub(super) fn variation(&self, operand: OperandId) -> Variation {
        let Some(ssa) = self.ssa() else { return Variation::UNKNOWN };
        self.threads.get_or_init(|| Threads::new(ssa)).read_by(self, ssa, operand)
    }

    /// The reachable uses of memory, in written order.
    pub(super) fn accesses(&self) -> &[MemoryAccess] {
        self.accesses.get_or_init(|| access::find(self))
    }

    /// What running one block of the function shows of shared memory.
    pub(super) fn simulate(&self, counts_banks: bool) -> Findings {
        self.outer.simulator.borrow_mut().run(self, counts_banks)
    }

    /// The collective instructions that only some of their threads reach.
    pub(super) fn divergences(&self) -> &[Divergence] {
        self.divergences.get_or_init(|| divergence::find(self))
    }

    #[inline]
    pub(super) fn instruction(&self, statement: usize) -> Option<(&'a Instruction, &'a Opcode)> {
        let instruction = self.body.statements.get(statement)?.instruction()?;
        Some((instruction, self.outer.opcode(instruction)))
    }

    /// `Other` for a statement that is no instruction.
    #[inline]
    pub(super) fn operation(&self, statement: usize) -> Operation {
        self.instruction(statement).map_or(Operation::Other, |(_, opcode)| opcode.operation)
    }

    /// The indices of the reachable statements, in written order.
    pub(super) fn reachable(&self) -> impl Iterator<Item = usize> {
        let blocks = self.cfg.blocks().filter(|&block| self.cfg.is_reachable(block));
        blocks.flat_map(|block| self.cfg.statements(block))
    }

    /// The indices of the reachable instructions whose opcode passes a test, in written order.
    pub(super) fn reachable_where(
        &self,
        test: impl Fn(&Opcode) -> bool,
    ) -> impl Iterator<Item = usize> {
        self.body.statements.iter().enumerate().filter_map(move |(at, statement)| {
            let passes = test(self.outer.opcode(statement.instruction()?));
            (passes && self.cfg.is_reachable(self.cfg.block_of(at))).then_some(at)
        })
    }

    /// Whether every thread that runs the function runs this statement.
    pub(super) fn always_runs(&self, statement: usize) -> bool {
        self.runs_after(Block::ENTRY, statement)
    }

    /// Whether every thread that enters a block goes on to run this statement.
    pub(super) fn runs_after(&self, block: Block, statement: usize) -> bool {
        let own = self.cfg.block_of(statement);
        self.effects.guard(statement).is_none()
            && (own == block || self.post_dominators().dominates(own, block))
    }

    /// The operand that decides which successor of a block is next: an index of `brx`, or a guard.
    fn branch_operand(&self, block: Block) -> Option<OperandId> {
        let (instruction, _) = self.instruction(self.cfg.statements(block).last()?)?;
        match instruction.operands.len() {
            2 => instruction.operands.get(0),
            _ => instruction.guard.filter(|_| self.cfg.successors(block).len() > 1),
        }
    }

    /// The declaration of a variable. For a pointee, that of the parameter.
    pub(super) fn variable(&self, base: Base) -> Option<&'a Variable> {
        match base {
            Base::Local(id) | Base::Pointee(id, _) => {
                self.bindings[id].declaration.variable(self.function)
            }
            Base::Global(id) => self.outer.globals[id].item(self.outer.module).variable(),
        }
    }

    /// The size of a variable, if this module decides it.
    pub(super) fn size(&self, base: Base) -> Option<u64> {
        let size = || self.variable(base)?.size().filter(|&size| size > 0);
        match base {
            Base::Local(id) => *self.sizes.borrow_mut().entry(id).or_insert_with(size),
            Base::Global(id) => *self.outer.sizes.borrow_mut().entry(id).or_insert_with(size),
            Base::Pointee(..) => None,
        }
    }

    fn kernel_parameter(&self, id: LocalId) -> Option<&'a Variable> {
        let local = &self.bindings[id];
        let is_parameter = matches!(local.declaration, Declaration::Parameter(_));
        let counts = self.function.is_kernel() && is_parameter && local.space == Space::Param;
        local.declaration.variable(self.function).filter(|_| counts)
    }

    pub(super) fn statement_count(&self) -> usize {
        self.body.statements.len()
    }

    pub(super) fn names(&self) -> &'a Names {
        &self.outer.module.names
    }

    /// The text of a statement's mnemonic.
    pub(super) fn mnemonic(&self, statement: usize) -> &'a str {
        self.instruction(statement).map_or("", |(it, _)| self.names().text(it.mnemonic))
    }

    /// The name of a register or variable of the function.
    pub(super) fn local_name(&self, id: LocalId) -> String {
        self.names().string(self.bindings[id].name)
    }

    /// The name of a variable. For a pointee, that of the parameter.
    pub(super) fn base_name(&self, base: Base) -> String {
        match base {
            Base::Local(id) | Base::Pointee(id, _) => self.local_name(id),
            Base::Global(id) => self.names().string(self.outer.globals[id].name),
        }
    }

    /// Where a variable is declared.
    pub(super) fn base_place(&self, base: Base) -> Option<Place> {
        self.outer.place(self.variable(base)?.span)
    }

    pub(super) fn statement_place(&self, statement: usize) -> Option<Place> {
        self.outer.place(self.body.statements.get(statement)?.span)
    }

    pub(super) fn mnemonic_place(&self, statement: usize) -> Option<Place> {
        let (instruction, _) = self.instruction(statement)?;
        self.outer.place(instruction.mnemonic_span(self.body.statements[statement].span))
    }

    pub(super) fn operand_place(&self, operand: OperandId) -> Option<Place> {
        self.outer.place(self.body.operands.span(operand))
    }
}
