//! Evaluates, for every thread of a row, a value that depends on nothing but the thread's index.

use rustc_hash::FxHashMap;

use super::action::Action;
use super::operator::{Function, Operator};
use super::thread_set::WARP;
use crate::ast::{Operand, OperandId};
use crate::flow::{Origin, Value};
use crate::lint::analysis::{BLOCK_THREADS, FunctionFacts, Special};
use crate::scope::Binding;

/// How many instructions a value may be made by.
const INSTRUCTIONS: usize = 24;

impl FunctionFacts<'_> {
    /// What an operand holds for each `%tid.x`, if only that, `%laneid` and constants decide it.
    pub(crate) fn by_thread(&self, operand: OperandId) -> Option<Vec<i64>> {
        Enumeration { function: self, known: FxHashMap::default() }.operand(operand)
    }
}

struct Enumeration<'a> {
    function: &'a FunctionFacts<'a>,
    known: FxHashMap<Value, Option<Vec<i64>>>,
}

impl Enumeration<'_> {
    fn operand(&mut self, id: OperandId) -> Option<Vec<i64>> {
        let (function, threads) = (self.function, 0..BLOCK_THREADS as i64);
        let row = function.shape.extent(0);
        match (function.body.operands.get(id), function.bindings[id]) {
            (Operand::Name(_) | Operand::Not(_), Binding::Register(_))
                if self.known.len() < INSTRUCTIONS =>
            {
                let value = function.ssa()?.read_by(id);
                if !self.known.contains_key(&value) {
                    self.known.insert(value, None);
                    let numbers = self.written(value);
                    self.known.insert(value, numbers);
                }
                self.known[&value].clone()
            }
            (Operand::Constant(constant), _) => Some(vec![constant.integer()?; threads.count()]),
            (operand, Binding::Unbound) => match Special::named_by(operand, function.names())? {
                Special::Thread(0) => Some(threads.map(|thread| thread % row).collect()),
                Special::Lane => Some(threads.map(|thread| thread % WARP as i64).collect()),
                _ => None,
            },
            _ => None,
        }
    }

    fn written(&mut self, value: Value) -> Option<Vec<i64>> {
        let function = self.function;
        let Origin::Write { statement, kept: None } = function.ssa()?.origin(value) else {
            return None;
        };
        let (instruction, opcode) = function.instruction(statement)?;
        let is_plain = |it| !matches!(it, Operand::Not(_) | Operand::Pair(_) | Operand::Vector(_));
        function.body.operands.iter(instruction.operands).all(is_plain).then_some(())?;
        let inputs = instruction.operands.iter().skip(1).map(|it| self.operand(it));
        let inputs = inputs.collect::<Option<Vec<_>>>()?;
        let action = Action::decode(function.mnemonic(statement), opcode);
        let of_thread = |thread: usize| {
            let inputs = std::array::from_fn(|at| inputs.get(at).map_or(0, |it| it[thread]));
            match action {
                Action::Move(_) => Some(inputs[0]),
                Action::Compute(operator) => Some(operator.apply(inputs)),
                Action::MultiplyAdd(product) => {
                    let sum = Operator::new(Function::Add, product.result);
                    Some(sum.apply([product.apply(inputs), inputs[2], 0, 0]))
                }
                _ => None,
            }
        };
        (0..BLOCK_THREADS as usize).map(of_thread).collect()
    }
}
