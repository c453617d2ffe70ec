//! Random built modules read back as the same tree, and ptxas takes what `finish` takes.

use anyhow::{Result, ensure};
use fastrand::Rng;
use ptx_parser::builder::{
    Axis, Element, F16, FunctionBuilder, Integer, ModuleBuilder, Number, Ptr, Reg, Scalar, Shuffle,
    Value,
};
use ptx_parser::{Module, Target};
use testsuite::{Release, Trial, data, link, test};

const SEEDS: u64 = 40;

pub(crate) fn tests() -> Vec<Trial> {
    let seeded =
        (0..SEEDS).map(|seed| test(format!("builder::random::{seed}"), move || holds(seed)));
    let others = [
        test("builder::to_a_fatbin_in_memory", to_a_fatbin_in_memory),
        test("builder::tutorial", tutorial),
    ];
    seeded.chain(others).collect()
}

fn holds(seed: u64) -> Result<()> {
    let built = generate(seed)?;
    let text = built.to_string();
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
    let mut module = ModuleBuilder::new(Target::sm([60, 75, 80, 90][rng.usize(..4)]));
    let name: String = (0..rng.usize(..6)).map(|_| rng.char('\0'..'\u{200}')).collect();
    let mut generator = Generator { k: &mut module.kernel(&name), rng: &mut rng, names: &mut 0 };
    generator.block(3);
    Ok(module.finish()?)
}

struct Generator<'g, 'm> {
    k: &'g mut FunctionBuilder<'m>,
    rng: &'g mut Rng,
    names: &'g mut u32,
}

impl Generator<'_, '_> {
    fn block(&mut self, depth: u32) {
        for _ in 0..self.rng.usize(4..12) {
            match self.rng.u8(..if depth == 0 { 9 } else { 11 }) {
                0 => self.integer(|rng| rng.u16(..)),
                1 => self.integer(|rng| rng.i16(..)),
                2 => self.integer(|rng| rng.u32(..)),
                3 => self.integer(|rng| rng.i32(..)),
                4 => self.integer(|rng| rng.u64(..)),
                5 => self.integer(|rng| rng.i64(..) | i64::MIN),
                6 => self.number(|rng| f32::from_bits(rng.u32(..))),
                7 => self.number(|rng| f64::from_bits(rng.u64(..))),
                8 => self.narrow(),
                _ => self.control(depth - 1),
            }
        }
    }

    fn control(&mut self, depth: u32) {
        let (thread, condition) = (self.k.thread_index(Axis::Z), self.condition());
        let Self { k, rng, names } = self;
        let kind = rng.u8(..4);
        let mut nested = |k: &mut FunctionBuilder<'_>| Generator { k, rng, names }.block(depth);
        match kind {
            0 => k.if_then(condition, nested),
            1 => k.if_else(condition, FunctionBuilder::ret, nested),
            2 => k.while_loop(|_| condition, nested),
            _ => k.for_range(0, thread, 3, |k, _| nested(k)),
        }
    }

    fn condition(&mut self) -> Value<bool> {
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

    fn pointer<T: Element>(&mut self, constant: T) -> Ptr<T> {
        let (name, thread) = (self.name(), self.k.thread_index(Axis::X));
        let pointer = match self.rng.u8(..5) {
            0 => self.k.pointer_param(&name),
            1 => self.k.module().global(&name, &[constant; 3]),
            2 => self.k.module().shared(&name, 3),
            3 => self.k.module().dynamic_shared(&name),
            _ => self.k.local(3),
        };
        match self.rng.u8(..3) {
            0 => pointer.offset(2),
            1 => self.k.index(pointer.offset(-1), thread),
            _ => Ptr::generic(self.k.generic_address(pointer.offset(1))),
        }
    }

    fn register<T: Element>(&mut self, constant: T) -> Reg<T> {
        let (name, pointer) = (self.name(), self.pointer(constant));
        [self.k.param(&name), self.k.load(pointer), self.k.variable(constant)][self.rng.usize(..3)]
    }

    fn value<T: Element>(&mut self, draw: fn(&mut Rng) -> T) -> Value<T> {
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
        match self.rng.u8(..6) {
            0 => store_as(self, value, 0_i8),
            1 => store_as(self, value, 0_u32),
            2 => store_as(self, value, 0_i64),
            3 => store_as(self, value, F16(0)),
            4 => store_as(self, value, 0_f32),
            _ => store_as(self, value, 0_f64),
        }
    }

    fn narrow(&mut self) {
        let (byte, half) = (self.register(200_u8), self.register(F16(0x3C00)));
        self.consume(byte);
        self.consume(half);
        self.k.barrier();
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
        if T::TYPE.bits() == 32 {
            results.push(k.shuffle(Shuffle::Down, results[0], 1));
        }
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

fn to_a_fatbin_in_memory() -> Result<()> {
    let mut module = ModuleBuilder::new(Target::sm(80));
    module.kernel("empty").param::<f64>("x");
    let mut build = ptx_link::Build::new();
    build
        .module("jit", module.finish()?)
        .arch("sm_90")
        .cache(None)
        .ptxas(Release::REFERENCE.tool("ptxas")?.path());
    let built = build.build()?;
    let entries = fatbin_writer::Container::parse(built.fatbin())?.entries().len();
    ensure!(entries == 2 && built.kernels().len() == 1, "{entries} entries");
    Ok(())
}

/// The tutorial quotes the example, which is compiled and run.
fn tutorial() -> Result<()> {
    let root = data::folder()?.join("../..");
    let example = std::fs::read_to_string(root.join("ptx-parser/examples/expression.rs"))?;
    let page = std::fs::read_to_string(root.join("docs/tutorial.md"))?;
    let quotes: Vec<_> =
        page.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    ensure!(quotes.len() >= 4, "the tutorial has lost its code");
    quotes.into_iter().try_for_each(|quote| {
        ensure!(example.contains(quote), "the example does not have this:\n{quote}");
        Ok(())
    })
}
