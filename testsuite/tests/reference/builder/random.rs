//! Random built modules read back as the same tree, and ptxas takes what `finish` takes.

use anyhow::{Result, ensure};
use fastrand::Rng;
use ptx_parser::ast::Space;
use ptx_parser::builder::{
    Arithmetic, Axis, BF16, BF16x2, E4M3, E5M2, Element, F16, F16x2, FunctionBuilder, Integer,
    ModuleBuilder, Number, Ptr, Reg, Scalar, Shuffle, TF32, Value,
};
use ptx_parser::{Module, Target};
use testsuite::{Release, link};

pub(super) fn holds(seed: u64) -> Result<()> {
    let built = generate(seed)?;
    let text = built.to_string();
    let mut files = built.sources.iter().map(|source| source.name());
    let inside = files.find(|name| !name.starts_with("testsuite"));
    ensure!(inside.is_none(), "an instruction blames {inside:?}, not the generator");
    ensure!(
        tree(&link::parsed(&text)?)? == tree(&built)?,
        "this reads back as another tree:\n{text}"
    );
    Release::REFERENCE.tool("ptxas")?.assemble(&text, "sm_90", &["-c"]).map(drop)
}

/// The tree without its line numbers.
fn tree(module: &Module) -> Result<Vec<String>> {
    let json = serde_json::to_string_pretty(module)?;
    Ok(json
        .lines()
        .filter(|line| !line.trim_start().starts_with("\"line\":"))
        .map(String::from)
        .collect())
}

fn generate(seed: u64) -> Result<Module> {
    let mut rng = Rng::with_seed(seed);
    let target = Target::sm([60, 75, 80, 90][rng.usize(..4)]);
    let mut module = lenient(target);
    let name: String = (0..rng.usize(..6)).map(|_| rng.char('\0'..'\u{200}')).collect();
    Generator { k: &mut module.kernel(&name), rng: &mut rng, names: &mut 0, target }.block(3);
    Ok(module.finish()?)
}

/// Random code races and reads out of bounds, but no pointer may end up in the wrong space.
pub(super) fn lenient(target: Target) -> ModuleBuilder {
    let mut module = ModuleBuilder::new(target);
    module.allow("all");
    module.deny("wrong-state-space");
    module
}

pub(super) struct Generator<'g, 'm> {
    pub(super) k: &'g mut FunctionBuilder<'m>,
    pub(super) rng: &'g mut Rng,
    pub(super) names: &'g mut u32,
    pub(super) target: Target,
}

impl Generator<'_, '_> {
    fn block(&mut self, depth: u32) {
        for _ in 0..self.rng.usize(4..12) {
            match self.rng.u8(..if depth == 0 { 13 } else { 15 }) {
                0 => self.integer(|rng| rng.u16(..)),
                1 => self.integer(|rng| rng.i16(..)),
                2 => self.integer(|rng| rng.u32(..)),
                3 => self.integer(|rng| rng.i32(..)),
                4 => self.integer(|rng| rng.u64(..)),
                5 => self.integer(|rng| rng.i64(..) | i64::MIN),
                6 => self.number(|rng| f32::from_bits(rng.u32(..))),
                7 => self.number(|rng| f64::from_bits(rng.u64(..))),
                8 => self.narrow(),
                9 => self.halves(),
                10..13 => self.emitted(),
                _ => self.control(depth - 1),
            }
        }
    }

    fn control(&mut self, depth: u32) {
        let (thread, condition) = (self.k.thread_index(Axis::Z), self.condition());
        let (target, Self { k, rng, names, .. }) = (self.target, self);
        let kind = rng.u8(..4);
        let mut nested =
            |k: &mut FunctionBuilder<'_>| Generator { k, rng, names, target }.block(depth);
        match kind {
            0 => k.if_then(condition, nested),
            1 => k.if_else(condition, |k| k.ret(), nested),
            2 => k.while_loop(|_| condition, nested),
            _ => k.for_range(0, thread, 3, |k, _| nested(k)),
        }
    }

    pub(super) fn condition(&mut self) -> Value<bool> {
        let lane = self.k.special::<u32>("%laneid");
        let tested = self.k.gt(lane, 7);
        let [a, b] =
            [(); 2].map(|()| [tested.into(), !tested, self.rng.bool().into()][self.rng.usize(..3)]);
        [a, self.k.xor(a, b).into(), self.k.not(b).into(), self.k.variable(a).into()]
            [self.rng.usize(..4)]
    }

    fn name(&mut self) -> String {
        *self.names += 1;
        format!("name {}", self.names)
    }

    pub(super) fn pointer<T: Element>(&mut self, constant: T) -> Ptr<T> {
        let (name, thread) = (self.name(), self.k.thread_index(Axis::X));
        let pointer = match self.rng.u8(..5) {
            0 => self.k.pointer_param(&name),
            1 => self.k.module().global(&name, &[constant; 3]),
            2 => self.k.module().shared(&name, 3),
            3 => self.k.module().dynamic_shared(&name),
            _ => self.k.local(3),
        };
        match self.rng.u8(..7) {
            0 => pointer.offset(2),
            3 => pointer,
            4 => {
                let (generic, space) = (self.k.to_generic(pointer), pointer.space());
                self.k.to_space(generic, space.unwrap_or(Space::Global))
            }
            5 => {
                let variable = self.k.pointer_variable(pointer);
                self.k.assign_pointer(variable, pointer.offset(1));
                variable
            }
            6 => {
                let (condition, other) = (self.condition(), self.k.local(1));
                self.k.select_pointer(condition, pointer, other)
            }
            1 => self.k.index(pointer.offset(-1), thread),
            _ => Ptr::generic(self.k.generic_address(pointer.offset(1))),
        }
    }

    fn register<T: Element>(&mut self, constant: T) -> Reg<T> {
        let (name, pointer) = (self.name(), self.pointer(constant));
        [self.k.param(&name), self.k.load(pointer), self.k.variable(constant)][self.rng.usize(..3)]
    }

    pub(super) fn value<T: Element>(&mut self, draw: fn(&mut Rng) -> T) -> Value<T> {
        let constant = draw(self.rng);
        if self.rng.bool() { constant.into() } else { self.register(constant).into() }
    }

    /// Converts to some type and stores that.
    fn consume<T: Element>(&mut self, value: Reg<T>) {
        fn store_as<U: Element>(
            generator: &mut Generator<'_, '_>,
            value: Reg<impl Element>,
            zero: U,
        ) {
            let (converted, pointer) = (generator.k.convert::<U>(value), generator.pointer(zero));
            generator.k.store(pointer, converted);
        }
        let kinds = match self.target.number() {
            ..80 => 6,
            80 => 8,
            _ => 10,
        };
        match self.rng.u8(..kinds) {
            0 => store_as(self, value, 0_i8),
            1 => store_as(self, value, 0_u32),
            2 => store_as(self, value, 0_i64),
            3 => store_as(self, value, F16(0)),
            4 => store_as(self, value, 0_f32),
            5 => store_as(self, value, 0_f64),
            6 => store_as(self, value, BF16(0)),
            7 => store_as(self, value, TF32(0)),
            8 => store_as(self, value, E4M3(0)),
            _ => store_as(self, value, E5M2(0)),
        }
    }

    fn narrow(&mut self) {
        let (byte, half) = (self.register(200_u8), self.register(F16(0x3C00)));
        self.consume(byte);
        self.consume(half);
        self.k.barrier();
    }

    fn halves(&mut self) {
        let (half, pair) =
            (self.arithmetic(|rng| F16(rng.u16(..))), self.arithmetic(|rng| F16x2(rng.u32(..))));
        let ([low, _], [_, high]) = (self.k.unpack(pair), self.k.unpack_f32(pair));
        let (packed, rounded) =
            (self.k.pack::<F16x2>(low, half), self.k.pack_f32::<F16x2>(high, 0.5));
        let name = self.name();
        let out = self.k.pointer_param(&name);
        self.k.store_vector(out, [packed, rounded]);
        if self.target.number() >= 80 {
            let (one, pair) = (
                self.arithmetic(|rng| BF16(rng.u16(..))),
                self.arithmetic(|rng| BF16x2(rng.u32(..))),
            );
            let converted = self.k.convert(pair);
            self.k.store(out, converted);
            self.consume(one);
        }
    }

    fn arithmetic<T: Arithmetic>(&mut self, draw: fn(&mut Rng) -> T) -> Reg<T> {
        let (a, b, condition) = (self.value(draw), self.value(draw), self.condition());
        let k = &mut *self.k;
        let results = [
            k.add(a, b),
            k.sub(a, b),
            k.mul(a, b),
            k.mul_add(a, b, a),
            k.neg(a),
            k.select(condition, a, b),
        ];
        k.shuffle(Shuffle::Up, results[self.rng.usize(..results.len())], 1)
    }

    fn number<T: Number>(&mut self, draw: fn(&mut Rng) -> T) {
        let (a, b, condition, is_word) =
            (self.value(draw), self.value(draw), self.condition(), T::TYPE.bits() >= 32);
        let (name, k) = (self.name(), &mut *self.k);
        let conditions = [k.eq(a, b), k.ne(a, b), k.lt(a, b), k.le(a, b), k.gt(a, b), k.ge(a, b)];
        let mut results = vec![
            k.add(a, b),
            k.sub(a, b),
            k.mul(a, b),
            k.div(a, b),
            k.min(a, b),
            k.max(a, b),
            k.neg(a),
            k.abs(b),
        ];
        results.extend([
            k.mul_add(a, b, a),
            k.select(condition, a, b),
            k.select(conditions[self.rng.usize(..6)], b, a),
        ]);
        if is_word {
            let (function, cell) = (
                k.module().declare(&name, &[T::TYPE, u32::TYPE], Some(T::TYPE)),
                k.pointer_param(&name),
            );
            results
                .extend([k.call::<T>(function, &[a.into(), 7_u32.into()]), k.atomic_add(cell, b)]);
        }
        results.push(k.shuffle(Shuffle::Down, results[0], 1));
        let result = results[self.rng.usize(..results.len())];
        self.consume(result);
    }

    fn integer<T: Integer>(&mut self, draw: fn(&mut Rng) -> T) {
        self.number(draw);
        let (a, b, bits) = (self.value(draw), self.value(draw), self.value(|rng| rng.u32(..70)));
        let k = &mut *self.k;
        let results = [
            k.rem(a, b),
            k.and(a, b),
            k.or(a, b),
            k.xor(a, b),
            k.not(a),
            k.shl(a, bits),
            k.shr(b, bits),
        ];
        let (index, bytes) = (results[self.rng.usize(..results.len())], self.pointer(0_u8));
        let place = self.k.index(bytes, index);
        self.k.store(place, 1);
    }
}
