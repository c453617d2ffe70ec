//! Random calls of `emit`, with any pointer in any state space.

use fastrand::Rng;
use ptx_parser::builder::Arg;
use ptx_parser::isa::typed::modifier::{
    Cache, CacheOp, Num, Operator, Rounding, Scope, Semantics, Shape, Space, Type,
};
use ptx_parser::isa::typed::{
    Atom, CpAsync, Cvt, Fma, Instruction, Isspacep, Ld, Ldmatrix, MbarrierInit, Prefetch,
    Prefetchu, Red, St,
};

use super::random::{Generator, lenient};

impl Generator<'_, '_> {
    /// Many draws are not valid. Each is tried in a module of its own, and kept if `finish` takes it; or else the
    /// errors have to point here.
    pub(super) fn emitted(&mut self) {
        loop {
            let (rng, mut trial, target) =
                (&mut self.rng.clone(), lenient(self.target), self.target);
            Generator { k: &mut trial.kernel("trial"), rng, names: &mut 0, target }.emit_one();
            let Err(errors) = trial.finish() else { return self.emit_one() };
            for error in &errors {
                // A generic pointer may be said to lie where it does not. Any other has to be fitted or refused.
                let is_misuse = error.code.name() != "wrong-state-space"
                    || error.message.starts_with("`cvta.to.");
                assert!(is_misuse && error.file_name() == Some(file!()), "{error}");
            }
            self.rng.u64(..);
        }
    }

    fn emit_one(&mut self) {
        let (ty, pointer, value, result) = match self.rng.u8(..3) {
            0 => (
                Type::U32,
                self.pointer(0_u32).arg(),
                self.value(|rng| rng.u32(..)).arg(),
                self.k.register::<u32>().arg(),
            ),
            1 => (
                Type::F32,
                self.pointer(0_f32).arg(),
                self.value(Rng::f32).arg(),
                self.k.register::<f32>().arg(),
            ),
            _ => (
                Type::S64,
                self.pointer(0_i64).arg(),
                self.value(|rng| rng.i64(..)).arg(),
                self.k.register::<i64>().arg(),
            ),
        };
        let (instruction, condition) =
            (self.instruction(ty, pointer, value, result), self.condition());
        self.k.emit_if(condition, instruction);
    }

    fn instruction(&mut self, ty: Type, pointer: Arg, value: Arg, result: Arg) -> Instruction<Arg> {
        let spaces =
            [Space::Global, Space::Shared, Space::SharedCluster, Space::Local, Space::Const];
        let (space, is_ordered) =
            (spaces.get(self.rng.usize(..12)).copied(), self.rng.u8(..4) == 0);
        let (sem, scope) =
            (is_ordered.then_some(Semantics::Relaxed), is_ordered.then_some(Scope::Gpu));
        let operator = [Operator::Add, Operator::Min, Operator::Inc][self.rng.usize(..3)];
        let rounding = Rounding::ALL[self.rng.usize(..Rounding::ALL.len())];
        macro_rules! with {
            ($instruction:expr, $($field:ident),+) => {{
                let mut instruction = $instruction;
                $(instruction.$field = $field;)+
                instruction.into()
            }};
        }
        match self.rng.u8(..12) {
            0 => with!(Ld::new(ty, result, pointer), space, sem, scope),
            1 => with!(St::new(ty, pointer, value), space, sem, scope),
            2 => with!(Atom::new(operator, ty, result, pointer, value), space, sem, scope),
            3 => with!(Red::new(operator, ty, pointer, value), space, sem, scope),
            4 => with!(Prefetch::new(pointer).cache(Cache::L2), space),
            5 => with!(MbarrierInit::new(pointer, 1_u32.into()), space),
            6 => {
                let row = self.k.vector([result]);
                with!(Ldmatrix::new(Shape::M8n8, Num::X1, row, pointer).ty(Type::B16), space)
            }
            7 => {
                let source = self.pointer(0_u32).arg();
                CpAsync::new(CacheOp::Ca, Space::Shared, pointer, source, 4_u32.into()).into()
            }
            8 => {
                let answer = self.k.register::<bool>().arg();
                Isspacep::new(space.unwrap_or(Space::Shared), answer, pointer).into()
            }
            9 => Prefetchu::new(pointer).into(),
            10 => Fma::new(ty, result, value, value, value).rnd(rounding).into(),
            _ => Cvt::new(ty, Type::F32, result, self.value(Rng::f32).arg()).rnd(rounding).into(),
        }
    }
}
