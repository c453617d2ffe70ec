//! Arithmetic on values: exact on numbers, linear on symbols, and opaque otherwise.

use super::operator::{Function, Operator, S64, extend};
use super::value::{Taint, Value};
use super::vectors::{Numbers, Recipe, SetId, Vectors};
use crate::lint::analysis::Integer;

impl Vectors {
    pub(super) fn evaluate(&mut self, operator: Operator, inputs: &[Value]) -> Value {
        let (mut taint, mut is_symbolic, mut varies) = (Taint::None, false, false);
        for input in inputs {
            taint = taint.join(input.taint);
            is_symbolic |= input.symbol != 0;
            varies |= !input.numbers().is_uniform();
        }
        let numbers = |at: usize| inputs.get(at).map_or(Numbers::uniform(0), |it| it.numbers());
        let result = if !is_symbolic && !varies {
            Value::constant(operator.apply(std::array::from_fn(|at| numbers(at).offset)))
        } else {
            match self.linear(operator, inputs) {
                Some(result) => result,
                None if is_symbolic || taint > Taint::Data => Value::opaque(operator, inputs),
                None => Value::computed(
                    self.compute(Recipe::Apply(operator, std::array::from_fn(numbers))),
                ),
            }
        };
        match taint {
            Taint::None => result,
            // A mask by the thread's index may leave nothing of the data in some threads.
            Taint::Data
                if matches!(operator.function, Function::And | Function::Multiply)
                    && inputs.iter().any(|it| it.taint == Taint::None && !it.is_uniform()) =>
            {
                Value::UNKNOWN
            }
            _ => Value { loaded_from: Value::loaded_from(inputs), ..result.tainted_by(taint) },
        }
    }

    /// `new` in the threads of a set, and `old` in the others.
    pub(super) fn blend(&mut self, threads: SetId, new: Value, old: Value) -> Value {
        // The data decide nothing in the threads whose value is exact.
        let is_mixed =
            new.taint.min(old.taint) == Taint::None && new.taint.max(old.taint) == Taint::Data;
        let taint = if is_mixed { Taint::Unknown } else { new.taint.join(old.taint) };
        let numbers = match taint {
            _ if new.symbol != old.symbol => {
                return Value::tainted(if taint == Taint::None { Taint::Index } else { taint });
            }
            _ if new.numbers() == old.numbers() || taint > Taint::Data => Some(new.numbers()),
            _ => self.compute(Recipe::Blend(threads, [new.numbers(), old.numbers()])),
        };
        Value { taint, loaded_from: Value::loaded_from(&[new, old]), ..new }.with_numbers(numbers)
    }

    /// The operations that keep symbols and constants apart from vectors. Symbols are taken not to overflow.
    fn linear(&mut self, operator: Operator, inputs: &[Value]) -> Option<Value> {
        let (a, b) = (*inputs.first()?, inputs.get(1).copied());
        let factor = |it: Value| it.as_constant().map(|it| extend(it, operator.source));
        let exact = match operator.function {
            Function::Convert => self.fitting(a, operator.source)?,
            Function::Add => self.add(a, b?),
            Function::Subtract => {
                let negative = self.scale(b?, -1);
                self.add(a, negative)
            }
            Function::Negate => self.scale(a, -1),
            Function::Not => self.scale(a, -1).plus(-1),
            Function::Multiply => {
                let (value, factor) = factor(b?).map(|it| (a, it)).or(b.zip(factor(a)))?;
                let value = self.fitting(value, operator.source)?;
                self.scale(value, factor)
            }
            Function::ShiftLeft => {
                self.scale(a, 1 << b?.as_constant().filter(|it| (0..63).contains(it))?)
            }
            _ => self.below_symbol(operator, a, b?)?,
        };
        self.fitting(exact, operator.held_as())
    }

    /// The value, if reading it as a type does not change it.
    fn fitting(&self, value: Value, ty: Integer) -> Option<Value> {
        if value.symbol != 0 {
            let offset = extend(value.offset, Integer { signed: true, ..ty });
            return (ty.bits >= 16).then_some(Value { offset, ..value });
        }
        let (low, high) = self.range(value.numbers());
        (extend(low, ty) == low && extend(high, ty) == high).then_some(value)
    }

    /// Bitwise operations that leave a symbolic part alone, as they touch only bits in which it is zero.
    fn below_symbol(&mut self, operator: Operator, a: Value, b: Value) -> Option<Value> {
        let commutes = matches!(operator.function, Function::And | Function::Or | Function::Xor);
        let (a, b) = if commutes && a.symbol == 0 { (b, a) } else { (a, b) };
        if a.symbol == 0 || !b.is_concrete() {
            return None;
        }
        let (unit, (low, high)) = (1_i64 << a.zeros.min(32), self.range(b.numbers()));
        let (is_low, constant) = (low >= 0 && high < unit, b.as_constant());
        let symbolic = match operator.function {
            Function::And if is_low => Value::constant(0),
            Function::And if low >= -unit && high < 0 => a,
            Function::Or | Function::Xor if is_low => a,
            Function::Remainder if constant? > 0 && unit % constant? == 0 && a.offset >= 0 => {
                Value::constant(0)
            }
            Function::ShiftRight if (0..=i64::from(a.zeros.min(31))).contains(&constant?) => {
                let zeros = a.zeros - constant? as u8;
                Value { zeros, ..Value::unknown_uniform((a.symbol, operator.function, constant)) }
            }
            _ => return None,
        };
        let parts = [a, b].map(|it| Value::of(it.numbers()));
        let rest = self.evaluate(Operator::new(operator.function, S64), &parts);
        Some(symbolic.with_numbers(rest.is_concrete().then_some(rest.numbers())))
    }

    fn add(&mut self, a: Value, b: Value) -> Value {
        let sum = match (a.numbers().is_uniform(), b.numbers().is_uniform()) {
            (_, true) => Some(Numbers { offset: 0, ..a.numbers() }),
            (true, _) => Some(Numbers { offset: 0, ..b.numbers() }),
            _ => self.compute(Recipe::Sum(a.vector, b.vector)),
        };
        let symbol = a.symbol.wrapping_add(b.symbol);
        let zeros = if symbol == 0 { 64 } else { a.zeros.min(b.zeros) };
        let symbolic = Value { symbol, zeros, ..a.tainted_by(b.taint) };
        symbolic.with_numbers(sum).plus(a.offset.wrapping_add(b.offset))
    }

    fn scale(&mut self, value: Value, factor: i64) -> Value {
        let product = match value.numbers().is_uniform() {
            true => Some(Numbers::uniform(0)),
            false => self.compute(Recipe::Multiple(value.vector, factor)),
        };
        let symbol = value.symbol.wrapping_mul(factor as u64);
        let zeros = 64.min(value.zeros + factor.trailing_zeros() as u8);
        let symbolic = Value { symbol, zeros, ..value };
        symbolic.with_numbers(product).plus(value.offset.wrapping_mul(factor))
    }
}
