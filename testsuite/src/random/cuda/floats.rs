//! Floating-point formulas that span calls.

use fastrand::Rng;

use super::{MODULES, Pack, pick};

const TYPES: [&str; 2] = ["float", "double"];

/// A function of two numbers for each type, named after it.
pub(super) fn add_formulas(pack: &mut Pack, kernel: &str, rng: &mut Rng) {
    for ty in TYPES {
        let header = format!("__device__ {ty} {kernel}_{ty}({ty} a, {ty} b)");
        let mut formula = Formula { rng, ty, callee: None };
        let [c, result] = [&["a", "b"][..], &["a", "b", "c"]].map(|names| formula.of(names, 2));
        let definition = format!("{header} {{ {ty} c = {c}; return {result}; }}\n");
        pack.define(rng.usize(..MODULES), &definition, &format!("{header};\n"));
    }
}

/// Stirs `v` with a formula in which those functions get products and constants.
pub(super) fn statement(kernel: &str, rng: &mut Rng) -> String {
    let ty = pick(rng, &["float", "float", "double"]);
    let result = Formula { rng, ty, callee: Some(format!("{kernel}_{ty}")) }.of(&["x", "y"], 3);
    format!(
        "{{ {ty} x = make<{ty}>(v >> 18) / 4096, y = make<{ty}>(v & 63); v += hash({result}); }}\n"
    )
}

struct Formula<'a> {
    rng: &'a mut Rng,
    ty: &'static str,
    callee: Option<String>,
}

impl Formula<'_> {
    fn of(&mut self, names: &[&str], depth: u32) -> String {
        if depth == 0 {
            return self.leaf(names);
        }
        let [a, b] = [(); 2].map(|()| {
            let depth = self.rng.u32(depth.saturating_sub(2)..depth);
            self.of(names, depth)
        });
        match (self.rng.u32(..16), &self.callee) {
            (0..=4, Some(callee)) => format!("{callee}({a}, {b})"),
            (0 | 5..=8, _) => format!("({a} * {b})"),
            (1 | 9..=11, _) => format!("({a} - {b})"),
            (2 | 12, _) => format!("({a} / {b})"),
            (3 | 13, _) if self.ty == "float" => {
                let function =
                    pick(self.rng, &["__expf", "__sinf", "logf", "rsqrtf", "sqrtf", "tanhf"]);
                format!("{function}(fabsf({a}))")
            }
            (14, _) if self.ty == "float" => {
                format!("{}({a}, {b})", pick(self.rng, &["__fdividef", "fminf", "fmaxf"]))
            }
            _ => format!("({a} + {b})"),
        }
    }

    fn leaf(&mut self, names: &[&str]) -> String {
        match self.rng.u32(..8) {
            0 | 1 => format!("({}){}", self.ty, self.rng.f32() * 4.0 + 0.1),
            2 => format!("({}){}", self.ty, pick(self.rng, &[0.5, 1.0, 2.0])),
            _ => pick(self.rng, names).to_owned(),
        }
    }
}
