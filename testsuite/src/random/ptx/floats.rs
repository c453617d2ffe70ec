//! Floating-point arithmetic that ptxas is free to fuse or fold, on values that cross calls.

use fastrand::Rng;

use super::{Writer, one_in, pick};

/// Zeros, the ends of the range, a NaN with a payload, and the numbers that ptxas has rules for.
const SPECIAL: [u32; 12] = [
    0,
    0x8000_0000,
    1,
    0x0080_0000,
    0x7f7f_ffff,
    0x7f80_0000,
    0x7fc1_2345,
    0x3f80_0000,
    0x3f80_0000,
    0xbf80_0000,
    0x3f00_0000,
    0x4080_0000,
];
const APPROXIMATIONS: [&str; 6] = ["rcp", "rcp", "ex2", "lg2", "sin", "rsqrt"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Half,
    Halves,
    Single { flushes: bool },
    Double,
}

impl Format {
    pub(super) fn random(rng: &mut Rng) -> Format {
        match rng.u32(..8) {
            0 => pick(rng, &[Format::Half, Format::Halves]),
            1 | 2 => Format::Double,
            _ => Format::Single { flushes: one_in(rng, 3) },
        }
    }

    pub(super) fn passed_bits(self) -> u32 {
        self.bits().max(32)
    }

    fn bits(self) -> u32 {
        match self {
            Format::Half => 16,
            Format::Halves | Format::Single { .. } => 32,
            Format::Double => 64,
        }
    }

    fn modifiers(self) -> &'static str {
        match self {
            Format::Half => ".f16",
            Format::Halves => ".f16x2",
            Format::Single { flushes: true } => ".ftz.f32",
            Format::Single { flushes: false } => ".f32",
            Format::Double => ".f64",
        }
    }

    /// The bits that differ among the numbers from one to two of either sign, and those that do not.
    fn masks(self) -> [u64; 2] {
        match self {
            Format::Half => [0x83ff, 0x3c00],
            Format::Halves => [0x83ff_83ff, 0x3c00_3c00],
            Format::Single { .. } => [0x807f_ffff, 0x3f80_0000],
            Format::Double => [0x800f_ffff_ffff_ffff, 0x3ff0_0000_0000_0000],
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Float {
    register: String,
    is_used: bool,
}

impl Writer<'_> {
    /// `%merged` takes a value from each path, and from each trip of a loop.
    pub(super) fn start_floats(&mut self) {
        let Some(format) = self.format else { return };
        let bits = format.bits();
        emit!(self, ".reg .b{bits} %merged;");
        emit!(self, "mov.b{bits} %merged, {};", self.new_float(format));
    }

    /// ptxas fuses products of a kernel's parameter more freely than others.
    pub(super) fn receive_scale(&mut self) {
        if let Some(format) = self.format {
            self.receive_float(format, "scale");
        }
    }

    pub(super) fn receive_float(&mut self, format: Format, variable: &str) {
        let register = self.fresh(format.bits());
        emit!(self, "ld.param.b{} {register}, [{variable}];", format.bits());
        self.floats.push(Float { register, is_used: false });
    }

    pub(super) fn pass_float(&mut self, format: Format, variable: &str) {
        let value = match self.rng.u32(..4) {
            0 => self.constant(format, 3),
            _ => self.operand(format),
        };
        emit!(self, "st.param.b{} [{variable}], {value};", format.bits());
    }

    /// A few instructions, whose results are left for whatever comes later.
    pub(super) fn float_arithmetic(&mut self) {
        let Some(format) = self.format else { return };
        for _ in 0..self.rng.u32(1..6) {
            let register = self.fresh(format.bits());
            let a = self.operand(format);
            self.float_instruction(format, &register, &a);
            self.floats.push(Float { register, is_used: false });
        }
    }

    fn float_instruction(&mut self, format: Format, to: &str, a: &str) {
        let (ty, bits) = (format.modifiers(), format.bits());
        let is_single = matches!(format, Format::Single { .. });
        let choice = self.rng.u32(..32);
        match choice {
            0 => return emit!(self, "mov.b{bits} {to}, {a};"),
            1 => return emit!(self, "neg{ty} {to}, {a};"),
            2..=4 if is_single => {
                return emit!(
                    self,
                    "{}.approx{ty} {to}, {a};",
                    pick(&mut self.rng, &APPROXIMATIONS)
                );
            }
            _ => {}
        }
        let b = match self.rng.u32(..6) {
            0 => self.constant(format, 8),
            1 | 2 => self.new_float(format),
            _ => self.operand(format),
        };
        let [a, b] = if self.rng.bool() { [a, &b] } else { [&b, a] };
        let opcode = match choice {
            5 => return emit!(self, "selp.b{bits} {to}, {a}, {b}, {};", self.condition()),
            6 => return emit!(self, "fma.rn{ty} {to}, {a}, {b}, {};", self.operand(format)),
            7 | 8 if is_single => pick(&mut self.rng, &["div.approx", "div.full"]),
            9 if is_single => pick(&mut self.rng, &["div.rn", "min", "max"]),
            10 => pick(&mut self.rng, &["mul.rn", "add.rn"]),
            11..=15 => "add",
            16..=20 => "sub",
            _ => "mul",
        };
        emit!(self, "{opcode}{ty} {to}, {a}, {b};");
    }

    /// Mostly a value that nothing has used yet, since a product with one use is what ptxas fuses.
    fn operand(&mut self, format: Format) -> String {
        let unused = self.floats.iter().rposition(|it| !it.is_used);
        let at = match (self.rng.u32(..8), unused) {
            (0, _) => return "%merged".to_owned(),
            (1..=5, Some(at)) => at,
            (1..=6, _) if !self.floats.is_empty() => {
                self.rng.usize(self.floats.len().saturating_sub(4)..self.floats.len())
            }
            _ => return self.new_float(format),
        };
        self.floats[at].is_used = true;
        self.floats[at].register.clone()
    }

    fn new_float(&mut self, format: Format) -> String {
        let ([varying, fixed], bits) = (format.masks(), format.bits());
        let (value, float) = (self.value(bits), self.fresh(bits));
        emit!(
            self,
            "and.b{bits} {value}, {value}, {varying:#x};\nor.b{bits} {float}, {value}, {fixed:#x};"
        );
        float
    }

    /// One in `rarity` single-precision constants is special.
    fn constant(&mut self, format: Format, rarity: u32) -> String {
        let ([varying, fixed], register) = (format.masks(), self.fresh(format.bits()));
        let value = match format {
            Format::Single { .. } if one_in(&mut self.rng, rarity) => {
                pick(&mut self.rng, &SPECIAL).into()
            }
            _ => self.rng.u64(..) & varying | fixed,
        };
        emit!(self, "mov.b{} {register}, {value:#x};", format.bits());
        register
    }

    /// Ends the reach of all but the first `kept` values.
    pub(super) fn merge_floats(&mut self, kept: usize) {
        let Some(format) = self.format else { return };
        let mut unused = self.floats.split_off(kept).into_iter().filter(|it| !it.is_used);
        if let Some(Float { register, .. }) = unused.next_back() {
            emit!(self, "mov.b{} %merged, {register};", format.bits());
        }
        unused.for_each(|it| self.absorb_float(format, &it.register));
    }

    /// Makes the state depend on the values that nothing has used, but for the last, which may be returned.
    pub(super) fn absorb_floats(&mut self) {
        let Some(format) = self.format else { return };
        let mut unused = Vec::from_iter(self.floats.iter().filter(|it| !it.is_used).cloned());
        unused.pop_if(|_| one_in(&mut self.rng, 2));
        unused.iter().for_each(|it| self.absorb_float(format, &it.register));
        self.absorb_float(format, "%merged");
    }

    /// The ISA leaves open which NaN an instruction makes of another, so one stands for all.
    fn absorb_float(&mut self, format: Format, register: &str) {
        let (bits, number) = (format.bits(), self.fresh(format.bits()));
        if format == Format::Halves {
            let one = self.fresh(bits);
            emit!(self, "mov.b32 {one}, 0x3c003c00;\nmul.rn.f16x2 {number}, {register}, {one};");
        } else {
            let is_nan = self.fresh(1);
            emit!(self, "setp.nan.f{bits} {is_nan}, {register}, {register};");
            emit!(self, "selp.b{bits} {number}, 1, {register}, {is_nan};");
        }
        self.absorb(&number, bits);
    }
}
