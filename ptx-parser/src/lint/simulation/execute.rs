//! Runs the instructions of a block for a group of threads.

use super::action::Action;
use super::machine::{Cell, Group, Machine};
use super::operator::{Function, Operator, PREDICATE, S64};
use super::program::{Program, Step, Term};
use super::thread_set::WARP;
use super::value::{Taint, Value};
use super::vectors::{Recipe, SetId, Shuffle, VectorId};
use crate::lint::analysis::{Comparison, Integer, Relation, Special};

/// An instruction, and the threads that run it.
#[derive(Clone, Copy)]
pub(super) struct Instance<'a> {
    pub(super) group: Group,
    pub(super) program: &'a Program,
    pub(super) step: &'a Step,
    /// The first cell of the frame.
    pub(super) cells: usize,
}

impl<'a> Instance<'a> {
    pub(super) fn inputs(&self) -> &'a [Term] {
        self.program.inputs(self.step)
    }

    pub(super) fn outputs(&self) -> &'a [Term] {
        self.program.outputs(self.step)
    }
}

impl Machine<'_> {
    /// Runs the rest of a group's block, and gives the group if it can go straight on.
    pub(super) fn run_block(&mut self, mut group: Group, program: &Program) -> Option<Group> {
        let cells = self.path.frames[group.frame].cells;
        for step in &program.steps[group.step..program.steps_of(group.block).end] {
            group.step += 1;
            self.clock += 1;
            let mut it = Instance { group, program, step, cells };
            if matches!(step.action, Action::Branch | Action::Exit | Action::Trap) {
                return self.branch(&it);
            }
            if step.guard.is_some() && !self.apply_guard(&mut it) {
                continue;
            }
            match step.action {
                Action::Call => return self.call(&it, group),
                Action::Synchronise(kind) => {
                    if self.split_by_barrier(&it, kind) {
                        return None;
                    }
                    if let Some(wait) = self.synchronise(&it, kind) {
                        let waiting = self.split_off(&it, group);
                        self.path.waiting.push((waiting, wait));
                        return None;
                    }
                    return self.resume(group);
                }
                _ => self.execute(&it),
            }
        }
        match program.structure.cfg.successors(group.block).first() {
            Some(&next) => self.go_to(group, next),
            None => self.leave(group),
        }
    }

    pub(super) fn guard(&mut self, it: &Instance) -> Value {
        match it.step.guard {
            Some((register, true)) => self.read(it.cells, Term::Not(register)),
            Some((register, false)) => self.read(it.cells, Term::Register(register, 0)),
            None => Value::TRUE,
        }
    }

    /// Narrows an instance to the threads that pass its guard, and says whether any do.
    fn apply_guard(&mut self, it: &mut Instance) -> bool {
        let guard = self.guard(it);
        let Some(truth) = self.truth(guard, Some(true)) else { return false };
        let threads = *self.vectors.set(it.group.threads) & truth.holds;
        let may_synchronise = matches!(it.step.action, Action::Synchronise(_) | Action::Call);
        if threads.is_empty() && may_synchronise && !guard.is_concrete() {
            self.lose_order(&it.group);
        }
        it.group.threads = self.vectors.set_id(threads);
        it.group.doubt = it.group.doubt.join(guard.taint);
        !threads.is_empty()
    }

    fn execute(&mut self, it: &Instance) {
        match it.step.action {
            Action::Move(bits) => self.copy(it, bits),
            Action::Compute(operator) => self.compute(it, operator),
            Action::MultiplyAdd(operator) => {
                let [a, b, c] = self.inputs(it);
                let product = self.vectors.evaluate(operator, &[a, b]);
                let sum = Operator::new(Function::Add, operator.result);
                let value = self.vectors.evaluate(sum, &[product, c]);
                self.write(it, 0, value);
            }
            Action::IsIn(space) => {
                let [address] = self.inputs(it);
                self.write(it, 0, super::memory::is_in(address, space));
            }
            Action::Shuffle(mode) => self.shuffle(it, mode),
            Action::Elect => {
                let first =
                    self.vectors.set(it.group.threads).map(|lanes| lanes & lanes.wrapping_neg());
                let first = self.vectors.set_id(first);
                let is_first = self.vectors.blend(first, Value::TRUE, Value::constant(0));
                self.write(it, 0, Value::tainted(Taint::Index));
                self.write(it, 1, is_first);
            }
            Action::Access(access) => self.access(it, access),
            Action::Copy => self.copy_asynchronously(it),
            Action::BulkCopy { tensor } => self.copy_in_bulk(it, tensor),
            _ => self.run_opaque(it),
        }
    }

    fn run_opaque(&mut self, it: &Instance) {
        let (mut inputs, count) = ([Value::UNKNOWN; 4], it.inputs().len());
        for (position, &term) in it.inputs().iter().enumerate() {
            let (input, last) = (self.read(it.cells, term), inputs[3]);
            inputs[position.min(3)] =
                if position < 4 { input } else { Value::opaque((), &[last, input]) };
        }
        let value = Value::opaque(it.step.span.start, &inputs[..count.min(4)]);
        let value = match it.step.action {
            Action::Pure if it.outputs().len() == 1 || value.symbol == 0 => value,
            Action::Collective => {
                self.converge(&it.group);
                Value::tainted(value.taint.max(Taint::Data))
            }
            _ => Value::tainted(value.taint.join(Taint::Unknown)),
        };
        self.write_all(it, value);
    }

    fn copy(&mut self, it: &Instance, bits: u32) {
        let (inputs, outputs) = (it.inputs(), it.outputs());
        let part = |parts: usize, signed| Integer { bits: (bits / parts as u32) as u8, signed };
        match (outputs.len(), inputs.len()) {
            (1, 1) => {
                let value = self.read(it.cells, inputs[0]);
                // `mov.pred` takes any number as true.
                let is_predicate = bits <= 8 && value.as_constant().is_some_and(|it| it != 0);
                self.write(it, 0, if is_predicate { Value::TRUE } else { value });
            }
            (parts @ (2 | 4), 1) if (16..=64).contains(&bits) => {
                let (whole, result) = (self.read(it.cells, inputs[0]), part(parts, true));
                let shift = Operator { function: Function::ShiftRight, source: S64, result };
                for position in 0..parts {
                    let amount = Value::constant(position as i64 * i64::from(result.bits));
                    let value = self.vectors.evaluate(shift, &[whole, amount]);
                    self.write(it, position, value);
                }
            }
            (1, parts @ (2 | 4)) if (16..=64).contains(&bits) => {
                let (insert, width) =
                    (Operator::new(Function::InsertBits, part(1, true)), part(parts, true).bits);
                let mut whole = Value::constant(0);
                for (&term, start) in inputs.iter().zip((0..).step_by(width.into())) {
                    let (start, width) = (Value::constant(start), Value::constant(width.into()));
                    let inputs = [self.read(it.cells, term), whole, start, width];
                    whole = self.vectors.evaluate(insert, &inputs);
                }
                self.write(it, 0, whole);
            }
            _ => self.run_opaque(it),
        }
    }

    fn compute(&mut self, it: &Instance, operator: Operator) {
        let terms = it.inputs();
        let mut inputs = [Value::UNKNOWN; 4];
        for (input, term) in inputs.iter_mut().zip(terms) {
            self.read_into(input, it.cells, term);
        }
        let [a, b, c, _] = &inputs;
        let value = match operator.function {
            Function::Compare(comparison) => self.compare(operator, comparison, *a, *b),
            Function::Select => self.select(operator, *a, *b, *c),
            Function::Minimum | Function::Maximum if is_clamp(*a, *b) => {
                self.clamp(operator, *a, *b)
            }
            Function::ShiftRight | Function::Divide
                if a.symbol != 0 && b.as_constant().is_some() =>
            {
                let dividend = match (a.is_uniform(), operator.function, b.offset) {
                    (false, ..) => self.fix_trip_count(*a),
                    (_, Function::ShiftRight, 1) | (_, Function::Divide, 2) => {
                        self.fix_halved_bound(*a)
                    }
                    _ => *a,
                };
                self.vectors.evaluate(operator, &[dividend, *b])
            }
            Function::Not if operator.result == PREDICATE => self.not(*a),
            function if operator.result == PREDICATE => self.connect(function, *a, *b),
            _ => self.vectors.evaluate(operator, &inputs[..terms.len().min(4)]),
        };
        if value.symbol != 0 && operator.result != PREDICATE {
            self.bound(value, operator.function, *b);
        }
        self.write(it, 0, value);
        if it.outputs().len() > 1 {
            let opposite = self.not(value);
            self.write(it, 1, opposite);
        }
    }

    /// An index that is clamped to an unknown bound is taken to be within it, as far as the path allows.
    fn clamp(&mut self, operator: Operator, a: Value, b: Value) -> Value {
        let (index, bound) = if a.is_uniform() { (b, a) } else { (a, b) };
        let is_upper = operator.function == Function::Minimum;
        let beyond = if is_upper { Relation::Greater } else { Relation::Less };
        let test = Comparison { relation: beyond, negated: true };
        let compare = Operator { function: Function::Compare(test), result: PREDICATE, ..operator };
        let is_within = self.compare(compare, test, index, bound);
        self.truth(is_within, Some(true));
        let [index, bound] = [index, bound].map(|it| self.pinned(it));
        self.select(operator, index, bound, is_within)
    }

    fn select(&mut self, operator: Operator, a: Value, b: Value, predicate: Value) -> Value {
        if a == b || predicate.taint != Taint::None {
            // A formula may rule out some threads whatever their data.
            let choice = if predicate.symbol == 0 {
                predicate.taint
            } else {
                predicate.taint.join(Taint::Index)
            };
            return if a == b { a } else { b.tainted_by(a.taint.join(choice)) };
        }
        if let Some(constant) = predicate.as_constant() {
            return if constant == 0 { b } else { a };
        }
        let Some(truth) = self.truth(predicate, None) else {
            return Value::opaque(operator, &[a, b, predicate]);
        };
        match self.vectors.set_id(truth.holds) {
            SetId::NONE => b,
            SetId::ALL => a,
            threads => self.vectors.blend(threads, a, b),
        }
    }

    fn shuffle(&mut self, it: &Instance, mode: Shuffle) {
        let [value, lane, control] = self.inputs(it);
        let (is_known, operands) = (lane.is_concrete() && control.is_concrete(), [lane, control]);
        let [lane, control] = operands.map(Value::numbers);
        let result = match value {
            _ if value.is_uniform() => value,
            _ if !is_known => Value::opaque((), &[value, operands[0], operands[1]]),
            _ if value.vector == VectorId::ZERO => value,
            _ => value.with_numbers(
                self.vectors.compute(Recipe::Shuffle(mode, [value.numbers(), lane, control])),
            ),
        };
        self.write(it, 0, Value { loaded_from: VectorId::ZERO, ..result });
        if it.outputs().len() > 1 {
            let in_range =
                is_known.then(|| self.vectors.compute(Recipe::InRange(mode, [lane, control])));
            self.write(it, 1, Value::computed(in_range.flatten()));
        }
        self.converge(&it.group);
    }

    /// The first operands. Those that are missing are unknown.
    #[inline(always)]
    pub(super) fn inputs<const N: usize>(&mut self, it: &Instance) -> [Value; N] {
        let mut inputs = [Value::UNKNOWN; N];
        for (input, term) in inputs.iter_mut().zip(it.inputs()) {
            self.read_into(input, it.cells, term);
        }
        inputs
    }

    #[inline]
    pub(super) fn read(&mut self, cells: usize, term: Term) -> Value {
        let mut value = Value::UNKNOWN;
        self.read_into(&mut value, cells, &term);
        value
    }

    /// A value is copied fastest as a whole, straight to where it is used.
    #[inline(always)]
    fn read_into(&mut self, value: &mut Value, cells: usize, term: &Term) {
        match *term {
            Term::Register(register, offset) => {
                *value = self.cells[cells + register as usize].value;
                value.offset = value.offset.wrapping_add(offset);
            }
            Term::Constant(number) => *value = Value::constant(number),
            Term::Not(register) => *value = self.not(self.cells[cells + register as usize].value),
            Term::Special(special) => *value = self.special(special),
            Term::Uniform(symbol) => *value = Value { symbol, zeros: 0, ..Value::constant(0) },
            Term::Function(function) => *value = Value::unknown_uniform(function),
            Term::Label(_) | Term::Unknown => *value = Value::UNKNOWN,
        }
    }

    #[inline(never)]
    fn special(&mut self, special: Special) -> Value {
        let shape = self.launch.shape;
        let mut index = |divisor, modulus| {
            Value::computed(self.vectors.compute(Recipe::Index { divisor, modulus }))
        };
        match special {
            Special::Thread(axis) => {
                index(shape[..axis.into()].iter().product(), shape[usize::from(axis)])
            }
            Special::Lane => index(1, WARP),
            Special::Warp => index(WARP, WARP),
            Special::Threads(axis) => Value::constant(shape[usize::from(axis)] as i64),
            Special::WarpSize => Value::constant(WARP as i64),
            Special::LaneMask | Special::Block => Value::tainted(Taint::Index),
        }
    }

    #[inline]
    pub(super) fn write(&mut self, it: &Instance, position: usize, mut value: Value) {
        let Some(&Term::Register(register, _)) = it.outputs().get(position) else { return };
        let (index, usage) =
            (it.cells + register as usize, it.program.registers[register as usize]);
        if usage.has_several_writes {
            value = value.tainted_by(it.group.doubt);
        }
        let threads = it.group.threads;
        let cell = match usage.outlives_block && threads != SetId::ALL {
            true => self.overwritten(self.cells[index], value, threads),
            false => Cell { value, threads, written_at: self.clock },
        };
        self.set_cell(index, cell);
    }

    pub(super) fn write_all(&mut self, it: &Instance, value: Value) {
        (0..it.outputs().len()).for_each(|position| self.write(it, position, value));
    }
}

fn is_clamp(a: Value, b: Value) -> bool {
    a.taint.max(b.taint) == Taint::None
        && a.symbol | b.symbol != 0
        && a.is_uniform() != b.is_uniform()
}
