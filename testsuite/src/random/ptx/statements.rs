//! Arithmetic and control flow.

use super::memory::Region;
use super::{THREADS, Writer, one_in, pick};

const DEEPEST: u32 = 2;
const INTEGER_OPCODES: [&str; 10] = [
    "add.u32",
    "sub.u32",
    "mul.lo.s32",
    "and.b32",
    "xor.b32",
    "shl.b32",
    "shr.u32",
    "shr.s32",
    "min.s32",
    "max.u32",
];
const FLOAT_OPCODES: [&str; 3] = ["add.rn.f32", "sub.rn.ftz.f32", "mul.rn.f32"];
const FLOAT_CONVERSIONS: [&str; 3] = ["cvt.rni.f32.f32", "cvt.rmi.f32.f32", "cvt.rzi.s32.f32"];

impl Writer<'_> {
    /// Up to `most` statements.
    pub(super) fn statements(&mut self, most: u32) {
        for _ in 0..self.rng.u32(1..=most) {
            self.statement();
        }
    }

    fn statement(&mut self) {
        let may_nest = self.depth < DEEPEST;
        match self.rng.u32(..32) {
            _ if self.format.is_some() && one_in(&mut self.rng, 4) => self.float_arithmetic(),
            0..=5 => self.random_call(),
            6..=10 if !self.regions.is_empty() => {
                let region = pick(&mut self.rng, &self.regions);
                if one_in(&mut self.rng, 5) {
                    self.walk(&region, true)
                } else {
                    self.touch(&region, true)
                }
            }
            11 | 12 if !self.inputs.is_empty() => {
                let region = pick(&mut self.rng, &self.inputs);
                self.touch(&region, false);
            }
            13 if may_nest => self.either_or(),
            14 if may_nest => self.repeat(),
            15 if may_nest => self.branch_table(),
            16 if may_nest => self.shadow(),
            17 | 18 => self.leave_early(),
            19 if self.converged => self.shuffle(),
            20 | 25 if self.converged => self.exchange(),
            21 if self.depth == 0 && self.is_leaf && self.rng.bool() => self.late_array(),
            22..=24 => self.constants(),
            27 => self.constant_table(),
            28 if self.depth == 0 && self.rng.bool() => self.unrolled_calls(),
            29 => self.overflow_test(),
            30 | 31 if may_nest => self.loop_of_loads(),
            _ => self.arithmetic(),
        }
    }

    /// The same expression twice, with or without a change to its operands in between.
    fn arithmetic(&mut self) {
        let opcodes = ["add.u32", "sub.u32", "xor.b32", "mul.lo.u32", "or.b32", "mul.rn.f32"];
        let opcode = pick(&mut self.rng, &opcodes);
        let (mut left, mut right) = (self.state(), self.state());
        if opcode.ends_with("f32") {
            for operand in [&mut left, &mut right] {
                let float = self.fresh(32);
                emit!(self, "cvt.rn.f32.u32 {float}, {operand};");
                *operand = float;
            }
        }
        let (first, copy, second) = (self.value(32), self.fresh(32), self.fresh(32));
        emit!(self, "{}{opcode} {first}, {left}, {right};", self.maybe_guard());
        emit!(self, "mov.b32 {copy}, {left};");
        if self.rng.bool() {
            let changed = pick(&mut self.rng, &[&left, &right, &first, &copy]);
            emit!(self, "{}xor.b32 {changed}, {changed}, 85;", self.maybe_guard());
        }
        emit!(self, "{opcode} {second}, {copy}, {right};");
        self.absorb(&first, 32);
        self.absorb(&second, 32);
    }

    /// A sum, and a comparison with the complement of an addend, which may or may not ask whether it wraps.
    fn overflow_test(&mut self) {
        let bits = pick(&mut self.rng, &[16, 32, 64]);
        let (a, b) = (self.value(bits), self.value(bits));
        let (sum, complement, flag) = (self.value(bits), self.fresh(bits), self.fresh(1));
        if one_in(&mut self.rng, 4) {
            emit!(self, "not.b{bits} {a}, {b};");
        }
        emit!(self, "{}add.s{bits} {sum}, {a}, {b};", self.maybe_guard());
        if one_in(&mut self.rng, 4) {
            let changed = pick(&mut self.rng, &[&a, &b, &sum]);
            emit!(self, "{}xor.b{bits} {changed}, {changed}, -85;", self.maybe_guard());
        }
        emit!(self, "not.b{bits} {complement}, {b};");
        let (left, right) = if self.rng.bool() { (&a, &complement) } else { (&complement, &a) };
        let relation = pick(&mut self.rng, &["lt", "le", "gt", "ge"]);
        let sign = pick(&mut self.rng, &['s', 'u', 'u']);
        emit!(self, "setp.{relation}.{sign}{bits} {flag}, {left}, {right};");
        emit!(self, "@{flag} xor.b{bits} {sum}, {sum}, 85;");
        self.absorb(&sum, bits);
    }

    /// A loop that loads and divides. Other statements, and a pointer that moves or is null, may hold its loads.
    fn loop_of_loads(&mut self) {
        let (pointer, other, cursor) = (self.pointer(), self.pointer(), self.fresh(64));
        let (counter, more, top) = (self.fresh(32), self.fresh(1), self.name("$L"));
        let (is_null, skip) = (self.condition(), self.name("$L"));
        let (may_be_null, region) = (one_in(&mut self.rng, 4), Region::whole(&cursor, ""));
        emit!(self, "mov.b64 {cursor}, {pointer};\nand.b32 {counter}, {}, 3;", self.state());
        match may_be_null {
            true => emit!(self, "@{is_null} mov.b64 {cursor}, 0;\n{top}: @{is_null} bra {skip};"),
            false => emit!(self, "{top}:"),
        }
        for _ in 0..self.rng.u32(1..4) {
            match self.rng.u32(..8) {
                0 => self.nested(false),
                1 => emit!(self, "{}mov.b64 {cursor}, {other};", self.maybe_guard()),
                choice => self.touch(&region, choice == 2),
            }
        }
        let quotient = self.fresh(32);
        emit!(self, "{skip}: cvt.rn.f32.u32 {quotient}, {};", self.state());
        emit!(self, "div.rn.f32 {quotient}, {quotient}, 0f40400000;");
        self.absorb(&quotient, 32);
        emit!(self, "setp.ne.u32 {more}, {counter}, 0;\nsub.u32 {counter}, {counter}, 1;");
        emit!(self, "@{more} bra {top};");
    }

    /// Arithmetic and a branch on values that are constant here, or may be once this is inlined.
    fn constants(&mut self) {
        let mut known = self.scalars.clone();
        for _ in 0..2 {
            let (register, random) = (self.fresh(32), self.rng.i32(..));
            let value = pick(&mut self.rng, &[0, 1, -1, 31, 33, i32::MIN, random, random >> 20]);
            emit!(self, "mov.b32 {register}, {value};");
            known.push(register);
        }
        let [left, right] = [(); 2].map(|()| pick(&mut self.rng, &known));
        let (result, flag, skip) = (self.fresh(32), self.fresh(1), self.name("$L"));
        let relation = pick(&mut self.rng, &["eq", "ne", "lt", "le", "gt", "ge"]);
        if one_in(&mut self.rng, 3) {
            let [a, b] = [self.fresh(32), self.fresh(32)];
            emit!(self, "cvt.rn.f32.s32 {a}, {left};\ncvt.rn.f32.u32 {b}, {right};");
            emit!(self, "{} {result}, {a}, {b};", pick(&mut self.rng, &FLOAT_OPCODES));
            emit!(self, "fma.rn.f32 {result}, {result}, 0f3EAAAAAB, {a};");
            emit!(self, "setp.{relation}.f32 {flag}, {result}, {b};");
            emit!(self, "{} {a}, {result};", pick(&mut self.rng, &FLOAT_CONVERSIONS));
            self.absorb(&a, 32);
        } else {
            emit!(self, "{} {result}, {left}, {right};", pick(&mut self.rng, &INTEGER_OPCODES));
            let sign = pick(&mut self.rng, &['s', 'u']);
            emit!(self, "setp.{relation}.{sign}32 {flag}, {result}, {right};");
        }
        emit!(self, "@{}{flag} bra {skip};", pick(&mut self.rng, &["", "!"]));
        emit!(self, "{}add.u32 {result}, {result}, 3;\n{skip}:", self.maybe_guard());
        self.absorb(&result, 32);
    }

    /// Statements whose declarations and pointers end with them.
    fn nested(&mut self, converged: bool) {
        let outer = (self.converged, self.regions.len(), self.floats.len());
        self.converged &= converged;
        self.depth += 1;
        self.statements(2);
        self.depth -= 1;
        self.converged = outer.0;
        self.regions.truncate(outer.1);
        self.merge_floats(outer.2);
    }

    fn either_or(&mut self) {
        let (otherwise, end) = (self.name("$L"), self.name("$L"));
        emit!(self, "@{} bra {otherwise};", self.condition());
        self.nested(false);
        emit!(self, "bra {end};\n{otherwise}:");
        self.nested(false);
        emit!(self, "{end}:");
    }

    fn repeat(&mut self) {
        let (counter, more, top) = (self.fresh(32), self.fresh(1), self.name("$L"));
        let uniform = self.rng.bool();
        match uniform {
            true => emit!(self, "mov.u32 {counter}, 2;"),
            false => emit!(self, "and.b32 {counter}, {}, 1;", self.state()),
        }
        emit!(self, "{top}:{}", pick(&mut self.rng, &["", " .pragma \"nounroll\";"]));
        self.nested(uniform);
        emit!(self, "setp.ne.u32 {more}, {counter}, 0;\nsub.u32 {counter}, {counter}, 1;");
        emit!(self, "@{more} bra {top};");
    }

    fn branch_table(&mut self) {
        let (table, index) = (self.name("table"), self.fresh(32));
        let [first, second, end] = [(); 3].map(|()| self.name("$L"));
        emit!(self, "{table}: .branchtargets {first}, {second}, {end}, {first};");
        emit!(self, "and.b32 {index}, {}, 3;\nbrx.idx {index}, {table};", self.state());
        for label in [first, second] {
            emit!(self, "{label}:");
            self.nested(false);
        }
        emit!(self, "{end}:");
    }

    /// A scope that declares a state register and a label over again.
    fn shadow(&mut self) {
        let (hidden, carried) = (self.state(), self.value(32));
        emit!(self, "{{\n.reg .b32 {hidden};\nmov.b32 {hidden}, {carried};");
        emit!(self, "@{} bra done;", self.condition());
        self.nested(false);
        emit!(self, "done:\nmov.b32 {carried}, {hidden};\n}}");
        self.absorb(&carried, 32);
    }

    fn leave_early(&mut self) {
        let Some(signature) = self.early_return.clone() else { return self.arithmetic() };
        let (condition, stay) = (self.condition(), self.name("$L"));
        if signature.result.is_none() {
            return emit!(self, "@{condition} ret;");
        }
        emit!(self, "@{condition} bra {stay};");
        self.produce_result(&signature);
        emit!(self, "ret;\n{stay}:");
    }

    fn shuffle(&mut self) {
        let (other, mine, lanes) = (self.fresh(32), self.state(), self.rng.u32(1..32));
        emit!(self, "shfl.sync.bfly.b32 {other}, {mine}, {lanes}, 31, -1;");
        self.absorb(&other, 32);
    }

    /// Swaps values with a thread of the other warp, through generic pointers to shared memory.
    fn exchange(&mut self) {
        let [start, mine, theirs] = [(); 3].map(|()| self.fresh(64));
        let (mut name, partner, other) = (self.name("mailbox"), self.fresh(32), self.fresh(32));
        match self.kernel.threads {
            THREADS => emit!(self, ".shared .u32 {name}[{THREADS}];"),
            _ => name = format!("{}_mailbox", self.kernel.name),
        }
        let barrier = pick(&mut self.rng, &["bar.sync 0;", "barrier.sync 0;"]);
        emit!(self, "cvta.shared.u64 {start}, {name};");
        emit!(self, "xor.b32 {partner}, %thread, {};", self.rng.u32(32..THREADS));
        emit!(self, "mad.wide.u32 {mine}, %thread, 4, {start};");
        emit!(self, "mad.wide.u32 {theirs}, {partner}, 4, {start};");
        emit!(self, "st.u32 [{mine}], {};\n{barrier}", self.state());
        emit!(self, "atom.add.u32 {other}, [{theirs}], 1;\n{barrier}");
        self.absorb(&other, 32);
    }
}
