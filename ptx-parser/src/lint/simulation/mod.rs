//! Runs one block of a kernel on unknown inputs, to see which threads reach which bytes of shared memory.
//!
//! Each register holds a number for each thread, plus a symbolic part that all threads share. What cannot be
//! followed is tainted, and nothing is concluded from it. So a finding comes with a witness: a path, two threads
//! and an address.

mod action;
mod arithmetic;
mod calls;
mod control;
mod enumerate;
mod execute;
mod footprint;
mod hazards;
mod history;
mod joins;
mod launch;
mod lowering;
mod machine;
mod memory;
mod operator;
mod predicates;
mod program;
mod structure;
mod synchronisation;
mod thread_set;
mod value;
mod vectors;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::action::AccessKind;
use self::action::Action;
use self::footprint::Footprints;
use self::launch::{Launch, Misfit};
use self::machine::{Cell, Machine, Path};
use self::program::{Program, SharedVariable};
use self::vectors::{SetId, Vectors};
use super::analysis::{FunctionFacts, ModuleFacts};
use crate::ast::{Body, Space};
use crate::limits::{ANALYSIS_STEPS, SIMULATED_STEPS_AT_LEAST, SIMULATED_VECTORS};
use crate::scope::{Binding, GlobalId};
use crate::source::Span;

/// One side of a race.
#[derive(Clone, Copy, Debug)]
pub(super) struct Witness {
    pub(super) span: Span,
    pub(super) kind: AccessKind,
    pub(super) thread: [usize; 3],
    /// Whether it is an asynchronous copy that nothing has waited for.
    pub(super) is_in_flight: bool,
}

/// Two accesses to the same byte that nothing orders.
#[derive(Clone, Copy, Debug)]
pub(super) struct Race {
    pub(super) accesses: [Witness; 2],
    pub(super) variable: SharedVariable,
    /// `None` if it depends on the kernel's inputs.
    pub(super) offset: Option<i64>,
    pub(super) block: [usize; 3],
    pub(super) is_within_warp: bool,
    pub(super) depends_on_data: bool,
    /// Whether one of the addresses is the same in all threads.
    is_between_fixed_places: bool,
    is_deliberate: bool,
    may_be_polling: bool,
}

impl Race {
    /// The copies of an unrolled loop race in the same way on the same variable.
    fn has_same_cause(&self, other: &Self) -> bool {
        let kinds = |race: &Self| race.accesses.map(|it| it.kind);
        self.variable == other.variable && kinds(self) == kinds(other)
    }
}

/// An access at which lanes wait for each other.
#[derive(Clone, Copy, Debug)]
pub(super) struct BankConflict {
    pub(super) ways: usize,
    /// Two threads that use one bank, and the bytes between their addresses.
    pub(super) threads: [[usize; 3]; 2],
    pub(super) distance: i64,
    pub(super) bytes: u64,
    pub(super) variable: SharedVariable,
    pub(super) block: [usize; 3],
}

#[derive(Default)]
pub(super) struct Findings {
    pub(super) races: Vec<Race>,
    is_for_guessed_block: bool,
    /// By the start and the end of the instruction.
    pub(super) bank_conflicts: BTreeMap<(u32, u32), BankConflict>,
}

/// What the simulations of one module's kernels share.
#[derive(Default)]
pub(super) struct Simulator {
    programs: Programs,
    /// By the number of threads.
    tables: FxHashMap<usize, (Vectors, Footprints)>,
    /// The largest lists of a machine, kept empty for their memory.
    cells: Vec<Cell>,
    trail: Vec<(usize, Cell)>,
}

#[derive(Default)]
struct Programs {
    callees: FxHashMap<GlobalId, Option<Rc<Program>>>,
    /// By the symbol of the mnemonic.
    actions: Vec<Option<Action>>,
    /// The steps that are left for the whole module, as its kernels may all call the same large function.
    steps_left: Option<usize>,
}

impl Programs {
    fn lower(&mut self, function: &FunctionFacts) -> Rc<Program> {
        self.actions.resize(function.names().len(), None);
        Rc::new(Program::new(function, |it| {
            let decode =
                || Action::decode(function.names().text(it.mnemonic), function.outer.opcode(it));
            *self.actions[it.mnemonic.index()].get_or_insert_with(decode)
        }))
    }

    /// `None` if the module does not define the function.
    fn of(&mut self, module: &ModuleFacts, callee: GlobalId) -> Option<Rc<Program>> {
        if !self.callees.contains_key(&callee) {
            let function = module.globals[callee].item(module.module).function();
            let program =
                function.and_then(|it| FunctionFacts::new(module, it)).map(|it| self.lower(&it));
            self.callees.insert(callee, program);
        }
        self.callees[&callee].clone()
    }

    /// Takes as many of some steps as are left.
    fn grant(&mut self, steps: usize) -> usize {
        let left = self.steps_left.get_or_insert(0);
        let granted = steps.min(*left);
        *left -= granted;
        granted
    }
}

impl Simulator {
    /// Simulates a function as the first that a block runs.
    pub(super) fn run(&mut self, function: &FunctionFacts, counts_banks: bool) -> Findings {
        if !may_use_shared_memory(function) {
            return Findings::default();
        }
        self.programs.steps_left.get_or_insert_with(|| {
            let bodies = function.outer.module.functions().filter_map(|it| it.body.as_ref());
            let statements: usize = bodies.map(|it: &Body| it.statements.len()).sum();
            4 * ANALYSIS_STEPS * statements + 64 * SIMULATED_STEPS_AT_LEAST
        });
        let kernel = self.programs.lower(function);
        let mut launches = Launch::candidates(function.function, false, counts_banks).into_iter();
        while let Some(launch) = launches.next() {
            match self.run_as(function.outer, &kernel, launch) {
                Err(Misfit::TooLarge) => {}
                Err(Misfit::NeedsRows) => {
                    launches =
                        Launch::candidates(function.function, true, counts_banks).into_iter();
                }
                Ok(mut findings) => {
                    if findings.is_for_guessed_block {
                        self.confirm(function.outer, &kernel, launches, &mut findings.races);
                    }
                    return findings;
                }
            }
        }
        Findings::default()
    }

    /// Dynamic shared memory has no end that shows a block to be too large, so a race there must also occur
    /// in each smaller block that has two warps.
    fn confirm(
        &mut self,
        module: &ModuleFacts,
        kernel: &Rc<Program>,
        smaller: impl Iterator<Item = Launch>,
        races: &mut Vec<Race>,
    ) {
        let is_dynamic = |race: &Race| race.variable.size.is_none();
        for launch in smaller.filter(|it| it.threads() >= 64) {
            if races.iter().any(|it| is_dynamic(it) && (it.block[1] > 1) == (launch.shape[1] > 1))
                && let Ok(found) = self.run_as(module, kernel, launch)
            {
                races.retain(|race| {
                    !is_dynamic(race) || found.races.iter().any(|it| it.has_same_cause(race))
                });
            }
        }
    }

    fn run_as(
        &mut self,
        module: &ModuleFacts,
        kernel: &Rc<Program>,
        launch: Launch,
    ) -> Result<Findings, Misfit> {
        let size =
            |(vectors, footprints): &(Vectors, Footprints)| vectors.computed() + footprints.len();
        if self.tables.values().map(size).sum::<usize>() > SIMULATED_VECTORS {
            self.tables.clear();
        }
        let new = || (Vectors::new(launch.threads()), Footprints::default());
        let (vectors, footprints) = self.tables.entry(launch.threads()).or_insert_with(new);
        let mut machine = Machine {
            module,
            path: Path::new(*vectors.set(SetId::ALL)),
            steps_left: self.programs.grant(SIMULATED_STEPS_AT_LEAST),
            programs: &mut self.programs,
            vectors,
            footprints,
            launch,
            cells: std::mem::take(&mut self.cells),
            trail: std::mem::take(&mut self.trail),
            alternatives: Vec::new(),
            forced: None,
            formulas: FxHashMap::default(),
            skipped: FxHashSet::default(),
            shared: Vec::new(),
            visited: Vec::new(),
            first_blocks: FxHashMap::default(),
            walked: FxHashSet::default(),
            axes: [false; 3],
            clock: 0,
            revisited: 0,
            has_new_accesses: false,
            path_number: 1,
            findings: Findings::default(),
            misfit: None,
        };
        machine.run(kernel.clone());
        let Machine { steps_left, axes, mut findings, misfit, launch, cells, trail, .. } = machine;
        (self.cells, self.trail) = (cells, trail);
        self.cells.clear();
        self.trail.clear();
        findings.is_for_guessed_block = launch.is_guess();
        self.programs.steps_left = self.programs.steps_left.map(|left| left + steps_left);
        // A kernel that never asks which thread it is may be meant for just one.
        let has_threads = axes.contains(&true) || !launch.may_be_smaller();
        misfit.map_or(Ok(if has_threads { findings } else { Findings::default() }), Err)
    }
}

/// Whether a function names a shared variable, or calls one that may.
fn may_use_shared_memory(function: &FunctionFacts) -> bool {
    let module = function.outer;
    function.bindings.symbolic().iter().any(|&(_, operand)| match function.bindings[operand] {
        Binding::Variable(id) => function.bindings[id].space == Space::Shared,
        Binding::Global(id) => match module.globals[id].item(module.module).variable() {
            Some(variable) => variable.space == Space::Shared,
            None => module.has_shared_variables(),
        },
        _ => false,
    })
}
