//! Makes the values that cross a call as opaque to ptxas as they are in relocatable code.
//!
//! In a whole program it carries constants through a call, and drops the arguments and results that the other side
//! does not use. Both change what it fuses and which approximations it computes itself. So the side that sends a value
//! puts it through an exclusive or with a zero that only the GPU knows, and the side that receives it has a store of it
//! that never runs. Taking the callee's address has the same effect in some modules only.

use ptx_parser::ast::{
    Call, Constant, Function, Instruction, Item, Name, Names, Operand, OperandId, Operands,
    Signature, Space, Statement, StatementKind, Type, Variable,
};
use ptx_parser::isa::{Operation, Semantics};
use ptx_parser::scope::{Binding, Bindings, Declaration, Globals, LocalId};
use ptx_parser::{Module, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::unused_stem;
use crate::summary::loaded_parameter;

/// So much of one value cannot travel in registers, and ptxas does not follow the rest.
const MOST_BYTES: u64 = 1024;
const LANES: [&str; 4] = [".x", ".y", ".z", ".w"];

pub(super) fn make_opaque(module: &mut Module, globals: &Globals, callees: &FxHashSet<Name>) {
    let functions = module.functions().filter(|it| callees.contains(&it.name));
    let signatures = FxHashMap::from_iter(functions.map(|it| (it.name, it.signature.clone())));
    if signatures.is_empty() {
        return;
    }
    let stem = unused_stem(&mut module.names, "%opaque");
    for item in &mut module.items {
        if let Item::Function(function) = item {
            rewrite(function, &signatures, globals, stem, &mut module.names);
        }
    }
}

fn rewrite(
    function: &mut Function,
    callees: &FxHashMap<Name, Signature>,
    globals: &Globals,
    stem: Name,
    names: &mut Names,
) {
    let bindings = &Bindings::new(function, globals, names);
    let own = callees.contains_key(&function.name).then_some(&function.signature);
    let Some(body) = &mut function.body else { return };
    let opaque = |it: &Instruction, pool: &Operands, names: &Names| {
        let call = Call::of(it, pool, names)?;
        let Binding::Global(callee) = bindings[call.callee] else { return None };
        Some((call, callees.get(&globals[callee].name)?))
    };
    let calls = body.instructions().filter_map(|(_, it)| opaque(it, &body.operands, names));
    let arguments = calls.flat_map(|(call, _)| call.arguments.iter());
    let mut sent = FxHashSet::from_iter(arguments.filter_map(|it| variable(bindings[it])));
    let results = bindings.locals().filter(|it| matches!(it.1.declaration, Declaration::Result(_)));
    sent.extend(results.filter(|_| own.is_some()).map(|(id, _)| id));

    let mut writer = Writer::new(&mut body.operands, names, stem);
    own.iter().flat_map(|it| &it.parameters).for_each(|it| writer.receive(it.name, it));
    writer.store_received();
    for mut statement in std::mem::take(&mut body.statements) {
        let loads_result = statement
            .instruction()
            .is_some_and(|it| loaded_parameter(it, writer.pool, bindings, writer.names).is_some());
        // Nothing guarded may stand between a call and the loads of its results.
        if !loads_result && (statement.instruction().is_some() || statement.kind.label().is_some())
        {
            writer.store_received();
        }
        let mut call = None;
        if let StatementKind::Instruction(it) = &mut statement.kind {
            call = opaque(it, writer.pool, writer.names);
            let semantics = Semantics::of(writer.names.text(it.mnemonic));
            if let Some((call, signature)) = call {
                for (argument, parameter) in call.arguments.iter().zip(&signature.parameters) {
                    writer.send(argument, parameter.ty, bindings);
                }
            } else if semantics.operation == Operation::Store
                && let Some([address, value]) =
                    it.operands.get(0).zip(it.operands.get(1)).map(<[_; 2]>::from)
                && let Some(base) = writer.pool.get(address).children().get(0)
                && variable(bindings[base]).is_some_and(|it| sent.contains(&it))
            {
                writer.send(value, semantics.last_type.unwrap_or(Type::B16), bindings);
            }
        }
        writer.code.push(statement);
        for (result, declared) in
            call.iter().flat_map(|(it, signature)| it.results.iter().zip(&signature.results))
        {
            writer.take_result(result, declared, bindings);
        }
    }
    writer.store_received();
    body.statements = writer.finish();
}

fn variable(binding: Binding) -> Option<LocalId> {
    if let Binding::Variable(id) = binding { Some(id) } else { None }
}

/// Writes a body anew.
struct Writer<'a> {
    pool: &'a mut Operands,
    names: &'a mut Names,
    stem: Name,
    /// Of the new registers, which are declared first.
    declarations: Vec<Statement>,
    code: Vec<Statement>,
    /// Values that are still to be stored, with their bits.
    received: Vec<(Operand, u32)>,
    stored: i64,
}

/// The numbers of the registers that hold zero in 16, 32 and 64 bits, and of the predicate that is never true.
const ZEROS: [u32; 3] = [0, 1, 2];
const NEVER: u32 = 3;

impl<'a> Writer<'a> {
    fn new(pool: &'a mut Operands, names: &'a mut Names, stem: Name) -> Self {
        let (declarations, code, received) = Default::default();
        let mut this = Self { pool, names, stem, declarations, code, received, stored: 0 };
        for ty in [Type::B16, Type::B32, Type::B64, Type::Pred] {
            this.register(ty, None);
        }
        this
    }

    /// A grid is less than 2^31 blocks wide. The shift is signed, so that ptxas knows no bit of the result.
    fn finish(mut self) -> Vec<Statement> {
        let code = std::mem::take(&mut self.code);
        if self.declarations.len() == NEVER as usize + 1 && self.stored == 0 {
            return code;
        }
        let [half, word, double] = ZEROS.map(|it| Operand::Name(self.stem.numbered(it)));
        let width = Operand::Select(self.names.name("%nctaid"), self.names.symbol(LANES[0]));
        self.emit("mov.u32", [word, width]);
        self.emit("shr.s32", [word, word, integer(31)]);
        self.emit("cvt.s16.s32", [half, word]);
        self.emit("cvt.s64.s32", [double, word]);
        self.emit("setp.ne.b32", [Operand::Name(self.stem.numbered(NEVER)), word, integer(0)]);
        [self.declarations, self.code, code].into_iter().flatten().collect()
    }

    /// Puts hidden copies in the place of an operand of the type `ty`.
    fn send(&mut self, id: OperandId, ty: Type, bindings: &Bindings) {
        let Operand::Vector(list) = self.pool.get(id) else {
            return self.send_scalar(id, [ty; 2], bindings);
        };
        // The registers of a vector may be wider than its type, but have to be alike.
        let holder = list.iter().find_map(|it| match bindings[it] {
            Binding::Register(register) => Some(bindings[register].ty),
            _ => None,
        });
        list.iter().for_each(|it| self.send_scalar(it, [ty, holder.unwrap_or(ty)], bindings));
    }

    /// A constant goes into a register of the type `holder`.
    fn send_scalar(&mut self, id: OperandId, [ty, holder]: [Type; 2], bindings: &Bindings) {
        let copy = match (self.pool.get(id), bindings[id]) {
            _ if ty == Type::Pred => return,
            (constant @ Operand::Constant(number), _) => {
                let ty = match holder.bits() {
                    bits if bits == ty.bits() && bits > 8 => ty,
                    _ if number.integer().is_none() => return,
                    8 | 16 => Type::B16,
                    32 => Type::B32,
                    _ => Type::B64,
                };
                let [value, copy] = [ty, holder].map(|it| Operand::Name(self.register(it, None)));
                self.emit(&format!("mov{ty}"), [value, constant]);
                self.hide(copy, value, holder.bits());
                copy
            }
            (value, Binding::Register(register)) => {
                let (ty, vector) = (bindings[register].ty, bindings[register].vector);
                let vector = vector.filter(|_| matches!(value, Operand::Name(_)));
                let copy = Operand::Name(self.register(ty, vector));
                for (to, from) in
                    self.lanes(copy, vector).into_iter().zip(self.lanes(value, vector))
                {
                    self.hide(to, from, ty.bits());
                }
                copy
            }
            _ => return,
        };
        self.pool.set(id, copy);
    }

    fn take_result(&mut self, id: OperandId, declared: &Variable, bindings: &Bindings) {
        let Operand::Name(name) = self.pool.get(id) else { return };
        match bindings[id] {
            Binding::Register(register) => {
                let mut own = Variable::new(Space::Reg, bindings[register].ty, name);
                own.vector = bindings[register].vector;
                // The callee has no store to hide it in.
                for lane in self.lanes(Operand::Name(name), own.vector) {
                    self.hide(lane, lane, own.ty.bits());
                }
                self.receive(name, &own);
            }
            _ => {
                let mut own = declared.clone();
                own.space = Space::Param;
                self.receive(name, &own);
            }
        }
    }

    /// Reads all of `name`, which is declared like `variable`.
    fn receive(&mut self, name: Name, variable: &Variable) {
        if variable.ty == Type::Pred {
            return;
        }
        if variable.space == Space::Reg {
            let lanes = self.lanes(Operand::Name(name), variable.vector);
            return self.received.extend(lanes.into_iter().map(|it| (it, variable.ty.bits())));
        }
        let (size, mut offset) = (variable.size().unwrap_or(0).min(MOST_BYTES), 0);
        while offset < size {
            let bytes = (1 << (size - offset).ilog2()).min(variable.alignment()).min(8);
            let bits = bytes as u32 * 8;
            let piece =
                Operand::Name(self.register(if bytes == 8 { Type::B64 } else { Type::B32 }, None));
            let address = Operand::Address(self.pool.list([Operand::Offset(name, offset as i64)]));
            self.emit(&format!("ld.param.b{bits}"), [piece, address]);
            self.received.push((piece, bits));
            offset += bytes;
        }
    }

    /// Each has a place of its own, so that no store is dead.
    fn store_received(&mut self) {
        for (value, bits) in std::mem::take(&mut self.received) {
            let place = Operand::Offset(self.stem.numbered(ZEROS[1]), 16 * self.stored);
            let address = Operand::Address(self.pool.list([place]));
            let guard = self.pool.push(Operand::Name(self.stem.numbered(NEVER)), Span::NONE);
            let mut store = self.instruction(&format!("st.shared.b{bits}"), [address, value]);
            store.guard = Some(guard);
            self.code.push(StatementKind::Instruction(store).into());
            self.stored += 1;
        }
    }

    fn hide(&mut self, to: Operand, from: Operand, bits: u32) {
        let [half, word, double] = ZEROS.map(|it| Operand::Name(self.stem.numbered(it)));
        match bits {
            8 => {
                let wide = Operand::Name(self.register(Type::B16, None));
                self.emit("cvt.u16.u8", [wide, from]);
                self.hide(wide, wide, 16);
                self.emit("cvt.u8.u16", [to, wide]);
            }
            1 => {}
            16 => self.emit("xor.b16", [to, from, half]),
            32 => self.emit("xor.b32", [to, from, word]),
            64 => self.emit("xor.b64", [to, from, double]),
            _ => {
                let halves = [(); 2].map(|()| Operand::Name(self.register(Type::B64, None)));
                let [unpacked, packed] = [(); 2].map(|()| Operand::Vector(self.pool.list(halves)));
                self.emit("mov.b128", [unpacked, from]);
                halves.into_iter().for_each(|it| self.hide(it, it, 64));
                self.emit("mov.b128", [to, packed]);
            }
        }
    }

    fn lanes(&mut self, register: Operand, vector: Option<u8>) -> Vec<Operand> {
        let (Operand::Name(name), Some(count)) = (register, vector) else { return vec![register] };
        let lanes = LANES.iter().take(count.into());
        lanes.map(|lane| Operand::Select(name, self.names.symbol(lane))).collect()
    }

    fn register(&mut self, ty: Type, vector: Option<u8>) -> Name {
        let name = self.stem.numbered(self.declarations.len() as u32);
        let mut variable = Variable::new(Space::Reg, ty, name);
        variable.vector = vector;
        self.declarations.push(StatementKind::Variable(Box::new(variable)).into());
        name
    }

    fn instruction<const N: usize>(
        &mut self,
        mnemonic: &str,
        operands: [Operand; N],
    ) -> Instruction {
        Instruction::new(self.names.symbol(mnemonic), self.pool.list(operands))
    }

    fn emit<const N: usize>(&mut self, mnemonic: &str, operands: [Operand; N]) {
        let instruction = self.instruction(mnemonic, operands);
        self.code.push(StatementKind::Instruction(instruction).into());
    }
}

fn integer(value: i64) -> Operand {
    Operand::Constant(Constant::Signed(value))
}
