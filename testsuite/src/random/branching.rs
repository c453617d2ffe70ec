//! Small programs that are mostly control flow, in which the threads of a warp part at every branch.
//!
//! Their constants and addresses end up in uniform registers, which all those threads share.

use std::fmt::Write;

use fastrand::Rng;

use super::{Kernel, MODULES, Pack, WORDS_PER_THREAD, one_in, pick};

const REGISTERS: &str = ".reg .b32 v, word; .reg .b64 from, at; .reg .f64 d, t; .reg .pred p;";
const DEEPEST: u32 = 3;
/// The statements that a program draws from. With few kinds, it has few uniform registers, and reuses them sooner.
const PALETTES: [&[Simple]; 4] = {
    use Simple::*;
    [
        &[Load, Add],
        &[Load, Load, Add, Add, Convert, Mix],
        &[Load, Add, Divide, Call, Mix],
        &[Load, Load, Call],
    ]
};

#[derive(Clone, Copy)]
enum Simple {
    Load,
    Add,
    Divide,
    Convert,
    Mix,
    Call,
}

struct Writer<'r> {
    rng: &'r mut Rng,
    palette: &'static [Simple],
    callee: Option<String>,
    text: String,
    labels: u32,
}

pub(super) fn add_program(pack: &mut Pack, Kernel { name, .. }: &Kernel, rng: &mut Rng) {
    let (palette, mut callee) = (pick(rng, &PALETTES), None);
    for number in 0..rng.u32(1..3) {
        let own = format!("{name}_f{number}");
        let header = format!(
            ".func (.param .f64 result) {own}(.param .b32 seed, .param .b64 data, .param .f64 first)"
        );
        let mut writer = Writer { rng, palette, callee, text: String::new(), labels: 0 };
        writer.body();
        let definition = format!(
            ".visible {header} {{ {REGISTERS}
            ld.param.b32 v, [seed]; ld.param.b64 from, [data]; ld.param.f64 d, [first];
            {} st.param.f64 [result], d; ret; }}\n",
            writer.text
        );
        pack.define(rng.usize(..MODULES), &definition, &format!(".extern {header};\n"));
        callee = Some(own);
    }
    let calls = call(&callee.unwrap_or_default(), "d").repeat(rng.usize(1..3));
    let kernel = format!(
        ".visible .entry {name}(.param .b64 out, .param .b64 scale) {{ {REGISTERS}
        mov.u32 word, %tid.x; mul.lo.u32 v, word, 2654435769; cvt.rn.f64.u32 d, word; ld.param.b64 from, [out];
        {calls} add.rn.f64 d, d, 1.0711111;
        mad.wide.u32 at, word, {}, from; st.global.f64 [at], d; ret; }}\n",
        4 * WORDS_PER_THREAD
    );
    pack.define(rng.usize(..MODULES), &kernel, "");
}

fn call(callee: &str, result: &str) -> String {
    format!(
        "add.u32 v, v, 77; {{ .param .b32 a; .param .b64 b; .param .f64 c; .param .f64 r;
        st.param.b32 [a], v; st.param.b64 [b], from; st.param.f64 [c], d;
        call (r), {callee}, (a, b, c); ld.param.f64 {result}, [r]; }}\n"
    )
}

impl Writer<'_> {
    fn body(&mut self) {
        if self.rng.bool() {
            self.simple();
        }
        self.choice(0, true);
        for _ in 0..self.rng.u32(..3) {
            self.statement(1);
        }
    }

    fn block(&mut self, depth: u32) {
        for _ in 0..=self.rng.u32(..4) / 3 {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: u32) {
        match self.rng.u32(..if depth < DEEPEST { 12 } else { 4 }) {
            0..4 => self.simple(),
            4 => self.choice(depth, false),
            5 => self.choice(depth, true),
            6 => {
                let on = self.label();
                self.branch(&on);
                _ = writeln!(self.text, "st.param.f64 [result], d; ret; {on}:");
            }
            _ => {
                let again = self.label();
                _ = writeln!(self.text, "{again}:");
                self.block(depth + 2);
                self.branch(&again);
            }
        }
    }

    fn choice(&mut self, depth: u32, has_two_arms: bool) {
        let (other, end) = (self.label(), self.label());
        self.branch(&other);
        self.block(depth + 1);
        _ = writeln!(self.text, "bra {end}; {other}:");
        if has_two_arms {
            self.block(depth + 1);
        }
        _ = writeln!(self.text, "{end}:");
    }

    fn simple(&mut self) {
        let constant = format!("0d3FF{:013X}", self.rng.u64(..1 << 52));
        let line = match (pick(self.rng, self.palette), &self.callee) {
            // Nobody writes the second half of the first thread's words.
            (Simple::Load, _) => "and.b32 word, v, 12; cvt.u64.u32 at, word; add.u64 at, at, from;
                ld.global.u32 word, [at+24]; mad.lo.u32 v, v, 31, word;"
                .to_owned(),
            (Simple::Add, _) => format!("add.rn.f64 d, d, {constant};"),
            (Simple::Divide, _) => format!("div.rn.f64 d, d, {constant};"),
            (Simple::Convert, _) => "cvt.rn.f64.u32 t, v; add.rn.f64 d, d, t;".to_owned(),
            // With no use of its result, the call can be the last instruction of an arm.
            (Simple::Call, Some(callee)) => call(callee, if self.rng.bool() { "d" } else { "t" }),
            (Simple::Mix | Simple::Call, _) => {
                "shr.u32 word, v, 15; xor.b32 v, v, word;".to_owned()
            }
        };
        _ = writeln!(self.text, "{line}");
    }

    /// Taken by about three threads in five.
    fn branch(&mut self, label: &str) {
        let step = self.rng.u32(..) | 1;
        let (test, guard) = if one_in(self.rng, 4) { ("ge", "!p") } else { ("lt", "p") };
        _ = writeln!(
            self.text,
            "mad.lo.u32 v, v, 1664525, {step}; setp.{test}.u32 p, v, 2576980377; @{guard} bra {label};"
        );
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}", self.labels)
    }
}
