//! The separate lives of a register that is written more than once.

use super::{Cfg, Dominators, Effects, Origin, Ssa, Value};
use crate::ast::{Body, OperandId};
use crate::scope::Bindings;

/// Writes of one register that reach a common read, with all their reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Web(u32);

/// The webs of one function. Each could be given a register of its own.
///
/// ```
/// use ptx_parser::flow::{Cfg, Effects, Webs};
/// use ptx_parser::isa::Mnemonics;
/// use ptx_parser::scope::{Bindings, Globals};
///
/// let text = ".version 8.0 .target sm_80
///     .entry k() { .reg .b32 x; .reg .pred p; mov.b32 x, 1; not.b32 x, x; @p mov.b32 x, 2; }";
/// let module = ptx_parser::parse(&ptx_parser::Source::new("k.ptx", text)).module;
/// let function = module.functions().next().unwrap();
/// let body = function.body.as_ref().unwrap();
/// let bindings = Bindings::new(function, &Globals::new(&module), &module.names);
/// let cfg = Cfg::new(body, &bindings, &module.names);
/// let effects = Effects::new(body, &bindings, &module.names, &mut Mnemonics::default());
///
/// let webs = Webs::new(body, &bindings, &cfg, &effects).unwrap();
/// let [first, second, third] = [2, 3, 4].map(|at| webs.of(effects.writes(at)[0].operand).unwrap());
/// assert!(first != second && second == third);
/// assert!(!webs.is_merged(first) && webs.is_merged(second));
/// ```
#[derive(Clone, Debug)]
pub struct Webs {
    of_operand: Vec<Option<Web>>,
    /// A forest over the SSA values, whose roots are the webs.
    parents: Vec<u32>,
    is_merged: Vec<bool>,
}

impl Webs {
    /// `None` if the function's control flow is too tangled for the budget of the analyses.
    pub fn new(body: &Body, bindings: &Bindings, cfg: &Cfg, effects: &Effects) -> Option<Self> {
        let ssa = Ssa::new(body, bindings, cfg, &Dominators::new(cfg), effects)?;
        let mut this = Self {
            of_operand: vec![None; body.operands.len()],
            parents: (0..ssa.len() as u32).collect(),
            is_merged: vec![false; ssa.len()],
        };
        let is_own = |value: &Value| ssa.is_write(*value) || ssa.is_merge(*value);
        let mut values = vec![None; body.operands.len()];
        // Only a merge that something reads ties its inputs together.
        let mut pending = Vec::new();
        for at in 0..body.statements.len() {
            for read in effects.reads(at) {
                let value = Some(ssa.read_by(read.operand)).filter(is_own);
                values[read.operand.index()] = value;
                pending.extend(value);
            }
            for (write, value) in effects.writes(at).iter().zip(Ssa::written_by(effects, at)) {
                if let Some(read) = values[write.operand.index()].replace(value) {
                    this.join(value, read);
                }
                pending.push(value);
            }
        }
        let mut is_seen = vec![false; ssa.len()];
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut is_seen[value.index()], true) {
                continue;
            }
            let origin = ssa.origin(value);
            let inputs = match &origin {
                Origin::Merge { inputs, .. } => inputs,
                Origin::Write { kept, .. } => kept.as_slice(),
                Origin::Undefined | Origin::Incoming => &[],
            };
            for &input in inputs {
                let input = Some(input).filter(is_own).unwrap_or(value);
                this.join(value, input);
                pending.push(input);
            }
        }
        for (operand, value) in values.into_iter().enumerate() {
            this.of_operand[operand] = value.map(|value| Web(this.root(value)));
        }
        Some(this)
    }

    /// The web of an operand that names a register, unless no write reaches it.
    ///
    /// The value that a parameter arrives with is in no web, and the reading of results at a return is not seen.
    pub fn of(&self, operand: OperandId) -> Option<Web> {
        self.of_operand[operand.index()]
    }

    /// Whether what the web holds depends on the path taken, or on a guard. Otherwise it is one value.
    pub fn is_merged(&self, web: Web) -> bool {
        self.is_merged[web.0 as usize]
    }

    fn root(&mut self, value: Value) -> u32 {
        let mut at = value.index();
        while self.parents[at] as usize != at {
            self.parents[at] = self.parents[self.parents[at] as usize];
            at = self.parents[at] as usize;
        }
        at as u32
    }

    fn join(&mut self, a: Value, b: Value) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[b as usize] = a;
        self.is_merged[a as usize] = true;
    }
}
