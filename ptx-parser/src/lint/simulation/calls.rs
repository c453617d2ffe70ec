//! Calls and returns.

use std::rc::Rc;

use super::execute::Instance;
use super::machine::{Cell, Frame, Group, Machine};
use super::program::{Program, Storage, Term};
use super::value::{Taint, Value};
use super::vectors::SetId;
use crate::flow::Block;
use crate::limits::SIMULATED_STEPS;

/// How many calls may be under way.
const FRAMES: usize = 64;

/// The driver's functions, none of which synchronises.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

impl Machine<'_> {
    /// Makes a frame, and gives a group that is about to start in it.
    pub(super) fn enter(
        &mut self,
        program: Rc<Program>,
        caller: Option<Group>,
        threads: SetId,
    ) -> Group {
        let visited = *self.first_blocks.entry(program.name).or_insert_with(|| {
            self.steps_left += self.programs.grant(program.steps.len() * SIMULATED_STEPS);
            let first = self.visited.len();
            self.visited.resize(first + program.structure.cfg.blocks().len(), 0);
            first
        });
        self.axes = [0, 1, 2].map(|axis| self.axes[axis] || program.axes[axis]);
        self.misfit = self.misfit.or(self.launch.check_axes(self.axes));
        let (cells, stack) = (self.cells.len(), self.path.stack_top);
        let count = program.registers.len() + program.structure.loop_count();
        self.spend(count / 8 + program.variables.len());
        self.cells.resize(cells + count, Cell::UNWRITTEN);
        for &(register, storage) in &program.variables {
            let value = match storage {
                Storage::Shared(variable) => self.shared_address(variable),
                Storage::Private(bytes) => self.allocate(bytes),
                Storage::Other(symbol) => self.read(cells, Term::Uniform(symbol)),
            };
            self.cells[cells + register as usize] = Cell { value, threads, written_at: 0 };
        }
        self.path.frames.push(Frame { program, cells, visited, stack, caller });
        let (join, doubt) = caller.map_or((None, Taint::None), |it| (it.join, it.doubt));
        Group {
            threads,
            frame: self.path.frames.len() - 1,
            block: Block::ENTRY,
            step: 0,
            join,
            doubt,
        }
    }

    /// Runs a call for the threads of `whole` that have passed its guard.
    pub(super) fn call(&mut self, it: &Instance, whole: Group) -> Option<Group> {
        let callee = match it.inputs().first() {
            Some(&Term::Function(callee)) => Some(callee),
            _ => None,
        };
        let depth =
            std::iter::successors(Some(whole), |it| self.path.frames[it.frame].caller).count();
        let program =
            callee.filter(|_| depth < FRAMES).and_then(|it| self.programs.of(self.module, it));
        let Some(program) = program else {
            let name =
                callee.map(|it| self.module.module.names.string(self.module.globals[it].name));
            if !name.is_some_and(|name| SYSTEM_CALLS.contains(&&*name)) {
                self.lose_order(&it.group);
                self.path.lost_phases = true;
                self.path.private.clear();
            }
            self.skip_call(it);
            return Some(whole);
        };
        let (caller, cells) = (self.split_off(it, whole), self.cells.len());
        let group = self.enter(program.clone(), Some(caller), caller.threads);
        // A `.param` variable is passed as its address, and so is the place for a result.
        let passed = it.inputs()[1..].iter().zip(&program.parameters);
        for (&from, &to) in passed.chain(it.outputs().iter().zip(&program.results)) {
            if let Term::Register(register, _) = to {
                let value = self.read(it.cells, from);
                self.cells[cells + register as usize] =
                    Cell { value, threads: caller.threads, written_at: 0 };
            }
        }
        self.go_to(group, Block::ENTRY)
    }

    fn skip_call(&mut self, it: &Instance) {
        for (position, &term) in it.outputs().iter().enumerate() {
            let place = self.read(it.cells, term);
            if is_variable(it.program, term) {
                self.forget_private(place);
            } else {
                self.write(it, position, Value::UNKNOWN);
            }
        }
    }

    /// Returns from a function.
    pub(super) fn leave(&mut self, group: Group) -> Option<Group> {
        let frame = self.path.frames[group.frame].clone();
        let Some(caller) = frame.caller else { return self.exit(group) };
        let Frame { program, cells, .. } = self.path.frames[caller.frame].clone();
        let back = Group { threads: group.threads, join: group.join, doubt: group.doubt, ..caller };
        let it = Instance {
            group: back,
            program: &program,
            step: &program.steps[caller.step - 1],
            cells,
        };
        for (position, &result) in frame.program.results.iter().enumerate() {
            if it.outputs().get(position).is_some_and(|&term| !is_variable(&program, term)) {
                let value = self.read(frame.cells, result);
                self.write(&it, position, value);
            }
        }
        let is_last = (group.threads, group.join) == (caller.threads, caller.join);
        if is_last && group.frame + 1 == self.path.frames.len() {
            self.path.frames.pop();
            self.walked.retain(|&(frame, _)| frame != group.frame);
            self.spend(self.walked.len() / 8);
            self.cells.truncate(frame.cells.max(self.kept_cells()));
            self.path.private.split_off(&frame.stack);
            self.path.stack_top = frame.stack;
        }
        self.resume(back)
    }
}

/// Whether a result of a call goes to memory. No instruction writes the register of a variable's address.
fn is_variable(program: &Program, term: Term) -> bool {
    matches!(term, Term::Register(register, _) if !program.registers[register as usize].is_written())
}
