//! Predicates that depend on unknowns, and what a path has assumed of those.

use super::machine::Machine;
use super::operator::{Function, Operator, PREDICATE, S64};
use super::thread_set::ThreadSet;
use super::value::{Taint, Value};
use super::vectors::SetId;
use crate::lint::analysis::{Comparison, Relation};

/// How deep a predicate is taken apart.
const DEPTH: usize = 6;

/// What a symbolic predicate stands for.
#[derive(Clone, Copy, Hash)]
pub(super) enum Formula {
    Negative(Value),
    Zero(Value),
    Not(Value),
    And(Value, Value),
}

/// Something assumed of a symbol.
#[derive(Clone, Copy)]
pub(super) struct Constraint {
    symbol: u64,
    /// The symbol is within this range, or else it is not `low`.
    is_within: bool,
    low: i64,
    high: i64,
}

/// The threads in which a predicate may hold, and may fail. Only a tainted one has threads in both.
#[derive(Clone, Copy)]
pub(super) struct Truth {
    pub(super) holds: ThreadSet,
    pub(super) fails: ThreadSet,
}

impl Truth {
    fn not(self) -> Self {
        Self { holds: self.fails, fails: self.holds }
    }
}

impl Machine<'_> {
    pub(super) fn compare(
        &mut self,
        operator: Operator,
        test: Comparison,
        a: Value,
        b: Value,
    ) -> Value {
        let taint = a.taint.join(b.taint);
        if taint != Taint::None {
            // Any index passes a bounds check if the bound is large enough.
            let has_free_bound = [a, b].iter().any(|it| it.is_uniform() && it.symbol != 0);
            return match taint == Taint::Index && has_free_bound && test.relation != Relation::Equal
            {
                true => self.fresh_unknown(),
                // Data that are held against the thread's index may single out any thread, such as a leader.
                false if a.vector != b.vector => Value::tainted(taint.join(Taint::Index)),
                false => Value::tainted(taint),
            };
        }
        if a.symbol == 0 && b.symbol == 0 {
            return self.vectors.evaluate(operator, &[a, b]);
        }
        let widen = Operator { function: Function::Convert, source: operator.source, result: S64 };
        let [a, b] = [a, b].map(|it| self.vectors.evaluate(widen, &[it]));
        let terms = if test.relation == Relation::Greater { [b, a] } else { [a, b] };
        let difference = self.vectors.evaluate(Operator::new(Function::Subtract, S64), &terms);
        let is_skipped = |symbol: u64| self.skipped.contains(&symbol);
        if !difference.is_uniform()
            && [difference.symbol, difference.symbol.wrapping_neg()].into_iter().any(is_skipped)
        {
            return Value::tainted(Taint::Index);
        }
        let predicate = self.predicate(match test.relation {
            Relation::Equal => Formula::Zero(difference),
            _ => Formula::Negative(difference),
        });
        if test.negated { self.not(predicate) } else { predicate }
    }

    pub(super) fn not(&mut self, predicate: Value) -> Value {
        match predicate.symbol {
            0 => self.vectors.evaluate(Operator::new(Function::Not, PREDICATE), &[predicate]),
            _ => self.predicate(Formula::Not(predicate)),
        }
    }

    /// `and`, `or` or `xor` of predicates.
    pub(super) fn connect(&mut self, function: Function, a: Value, b: Value) -> Value {
        let (not_a, not_b) = match function {
            _ if a.is_concrete() && b.is_concrete() => {
                return self.vectors.evaluate(Operator::new(function, PREDICATE), &[a, b]);
            }
            _ if [a, b].iter().all(|it| it.taint != Taint::None && it.symbol == 0) => {
                return Value::tainted(a.taint.join(b.taint));
            }
            Function::And => return self.and(a, b),
            _ => (self.not(a), self.not(b)),
        };
        let neither = self.and(not_a, not_b);
        let either = self.not(neither);
        if function == Function::Or {
            return either;
        }
        let both = self.and(a, b);
        let not_both = self.not(both);
        self.and(either, not_both)
    }

    fn and(&mut self, a: Value, b: Value) -> Value {
        match (a.as_constant(), b.as_constant()) {
            (Some(0), _) | (_, Some(0)) => Value::constant(0),
            (Some(_), _) => b,
            (_, Some(_)) => a,
            _ => self.predicate(Formula::And(a, b)),
        }
    }

    /// A formula's predicate has a vector if it may differ between threads. Which one does not matter.
    fn predicate(&mut self, formula: Formula) -> Value {
        let (a, b) = match formula {
            Formula::And(a, b) => (a, b),
            Formula::Negative(it) | Formula::Zero(it) | Formula::Not(it) => (it, it),
        };
        let vector = if a.numbers().is_uniform() { b.vector } else { a.vector };
        let predicate = Value { vector, ..Value::unknown_uniform(formula) };
        self.formulas.insert(predicate.symbol, formula);
        predicate.tainted_by(a.taint.join(b.taint))
    }

    /// Where a predicate holds. If the path leaves that open, `None` or, given a wish, what comes closest to it.
    pub(super) fn truth(&mut self, predicate: Value, wish: Option<bool>) -> Option<Truth> {
        self.truth_within(predicate, wish, DEPTH)
    }

    fn truth_within(
        &mut self,
        predicate: Value,
        wish: Option<bool>,
        depth: usize,
    ) -> Option<Truth> {
        let all = *self.vectors.set(SetId::ALL);
        let exactly = |holds| Truth { holds, fails: all - holds };
        if predicate.is_concrete() {
            return Some(exactly(self.vectors.true_in(predicate.numbers())));
        }
        let opposite = wish.map(|wish| !wish);
        match self.formulas.get(&predicate.symbol).copied().filter(|_| depth > 0) {
            Some(Formula::Not(inner)) => Some(self.truth_within(inner, opposite, depth - 1)?.not()),
            Some(Formula::And(a, b)) => {
                let a = self.truth_within(a, wish, depth - 1)?;
                if a.holds.is_empty() {
                    return Some(a);
                }
                let b = self.truth_within(b, wish, depth - 1)?;
                Some(Truth { holds: a.holds & b.holds, fails: a.fails | b.fails })
            }
            _ if predicate.taint != Taint::None => Some(Truth { holds: all, fails: all }),
            Some(Formula::Negative(it)) => self.solve(it, Relation::Less, wish).map(exactly),
            Some(Formula::Zero(it)) => self.solve(it, Relation::Equal, wish).map(exactly),
            None => {
                let flag = Value::unknown_uniform(predicate.symbol);
                Some(exactly(self.solve(flag, Relation::Equal, opposite)?).not())
            }
        }
    }

    /// The threads in which a value is less than zero, or equal to it.
    fn solve(&mut self, value: Value, relation: Relation, wish: Option<bool>) -> Option<ThreadSet> {
        let (all, (least, most)) =
            (*self.vectors.set(SetId::ALL), self.vectors.range(value.numbers()));
        // The values of the symbol at which some thread's value is zero.
        let (first, last) = (most.saturating_neg(), least.saturating_neg());
        let (low, high) = self.bounds(value.symbol);
        let is_less = relation == Relation::Less;
        let chosen = match wish {
            _ if low == high => low,
            _ if is_less && high < first => return Some(all),
            _ if low > last || high < first || is_less && low == last => {
                return Some(ThreadSet::EMPTY);
            }
            _ if !is_less && first == last && self.is_excluded(value.symbol, first) => {
                return Some(ThreadSet::EMPTY);
            }
            None => return None,
            Some(true) if is_less && low < first => {
                self.assume(value.symbol, true, low, first - 1);
                self.path.has_assumed_bound |= first != last;
                return Some(all);
            }
            Some(false) if !is_less && first == last => {
                self.assume(value.symbol, false, first, first);
                return Some(ThreadSet::EMPTY);
            }
            Some(false) if high > last || is_less && high == last => {
                self.assume(value.symbol, true, last + i64::from(!is_less), high);
                self.path.has_assumed_bound |= first != last;
                return Some(ThreadSet::EMPTY);
            }
            Some(true) if is_less => low,
            Some(true) => value.offset.saturating_neg().clamp(low, high),
            Some(false) => high,
        };
        if low != high {
            self.assume(value.symbol, true, chosen, chosen);
        }
        Some(self.vectors.compared_with_zero(value.plus(chosen).numbers(), relation))
    }

    /// A value, with the number in place of a symbol that the path has fixed.
    pub(super) fn pinned(&self, value: Value) -> Value {
        match self.bounds(value.symbol) {
            (low, high) if low == high => {
                Value::of(value.numbers()).plus(low).tainted_by(value.taint)
            }
            _ => value,
        }
    }

    /// Compilers unroll `for (i = tid; i < n; i += threads)` by dividing `n - tid`. This fixes `n`, if the path
    /// allows, so that each thread makes one trip.
    pub(super) fn fix_trip_count(&mut self, remaining: Value) -> Value {
        let (least, most) = self.vectors.range(remaining.numbers());
        let (low, high) = self.bounds(remaining.symbol);
        let counts_down =
            least < most && most == remaining.offset && remaining.taint == Taint::None;
        if counts_down && low < high {
            let chosen = least.saturating_neg().clamp(low, high);
            self.assume(remaining.symbol, true, chosen, chosen);
        }
        self.pinned(remaining)
    }

    /// A tree starts with `if (tid < n)` and goes on with half of `n`. If all threads have been taken to pass
    /// that test, this fixes `n` at their number, so that fewer pass the next.
    pub(super) fn fix_halved_bound(&mut self, bound: Value) -> Value {
        let (low, high) = self.bounds(bound.symbol);
        self.path.has_halved = true;
        if low.checked_add(bound.offset) != Some(self.launch.threads() as i64) {
            return bound;
        }
        if low < high {
            self.assume(bound.symbol, true, low, low);
        }
        self.pinned(bound)
    }

    /// Takes note of what a constant operand says of the unknown that a function gives.
    pub(super) fn bound(&mut self, result: Value, function: Function, operand: Value) {
        let (low, high) = match (function, operand.as_constant()) {
            (Function::Minimum, Some(most @ 0..)) => (-i64::MAX, most),
            (Function::Maximum, Some(least)) => (least, i64::MAX),
            (Function::And, Some(mask @ 0..)) => (0, mask),
            (Function::Remainder, Some(divisor @ 1..)) => (0, divisor - 1),
            _ => return,
        };
        if self.constraints(result.symbol).next().is_none() {
            self.assume(result.symbol, true, low, high);
        }
    }

    /// What is assumed of a symbol, whether it was said of that or of its negative, from the latest back.
    fn constraints(&self, symbol: u64) -> impl Iterator<Item = Constraint> {
        let is_about =
            move |it: &&Constraint| it.symbol == symbol || it.symbol == symbol.wrapping_neg();
        self.path.constraints.iter().rev().filter(is_about).map(move |&it| {
            match it.symbol == symbol {
                true => it,
                false => Constraint {
                    low: it.high.saturating_neg(),
                    high: it.low.saturating_neg(),
                    ..it
                },
            }
        })
    }

    fn bounds(&self, symbol: u64) -> (i64, i64) {
        let any = if symbol == 0 { 0 } else { i64::MAX };
        let range = self.constraints(symbol).find(|it| it.is_within);
        range.map_or((-any, any), |it| (it.low, it.high))
    }

    fn is_excluded(&self, symbol: u64, number: i64) -> bool {
        self.constraints(symbol).any(|it| !it.is_within && it.low == number)
    }

    fn assume(&mut self, symbol: u64, is_within: bool, low: i64, high: i64) {
        self.spend(self.path.constraints.len() / 64);
        self.path.constraints.push(Constraint { symbol, is_within, low, high });
    }
}
