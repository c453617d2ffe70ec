//! Runs the PTX that the generator and the inliner write, so that they can be compared without a GPU.
//!
//! Threads run one after another, and barriers do nothing. Where threads exchange values the output is
//! therefore not a GPU's, but it is still the same for any two correct versions of a program.

mod arithmetic;
mod memory;

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use ptx_parser::ast::{
    Body, Call, Constant, Function, Initial, Instruction, Module, Operand, OperandId, Space,
    StatementKind, Type, Variable,
};
use ptx_parser::scope::{Binding, Bindings, Declaration, Globals, LocalId};

use self::arithmetic::{compute, extend};
use self::memory::{JUNK, Memory, to_bits, window};
use super::{SCALE, THREADS, WORDS_PER_THREAD};

/// The address of a function is this plus its position among the items.
const CODE: u64 = 1 << 48;
const MOST_STEPS: u32 = 10_000_000;

/// A module with its names bound.
pub struct Interpreter<'m> {
    module: &'m Module,
    globals: Globals,
    bindings: Vec<Option<Bindings>>,
}

impl<'m> Interpreter<'m> {
    /// Prepares a linked module.
    pub fn new(module: &'m Module) -> Self {
        let globals = Globals::new(module);
        let bind = |function| Bindings::new(function, &globals, &module.names);
        let bindings = module.items.iter().map(|item| item.function().map(bind)).collect();
        Self { module, globals, bindings }
    }

    /// Runs the given threads of `kernel` on a zeroed buffer, and returns the buffer.
    pub fn run(&self, kernel: &str, threads: &[u32]) -> Result<Vec<u32>> {
        let global = self.module.names.find_name(kernel).and_then(|name| self.globals.find(name));
        let item = global.and_then(|id| self.globals[id].definition).context("no such kernel")?;
        let mut launch = Launch::default();
        let size = u64::from(THREADS * WORDS_PER_THREAD * 4);
        let out = launch.memory.allocate(Space::Global, size, 256);
        for &thread in threads {
            launch.thread = thread;
            self.call(item, &[out, SCALE].map(|it| it.to_le_bytes().into()), &mut launch)?;
        }
        let bytes = launch.memory.range(None, out, size)?;
        Ok(bytes.chunks(4).map(|word| to_bits(word) as u32).collect())
    }

    /// Runs a function on the bytes of its arguments, and returns those of its results.
    fn call(
        &self,
        item: usize,
        arguments: &[Vec<u8>],
        launch: &mut Launch,
    ) -> Result<Vec<Vec<u8>>> {
        let function = self.module.items.get(item).and_then(|it| it.function());
        let function = function.context("a call to something that is no function")?;
        let body = function.body.as_ref().context("a call to a function without a body")?;
        let bindings = self.bindings[item].as_ref().context("a function is not bound")?;
        ensure!(bindings.duplicates().is_empty(), "a name is declared twice");
        let stack = launch.memory.stack_size();
        let (cells, carry) = (Vec::new(), false);
        let mut frame = Frame { interpreter: self, function, body, bindings, launch, cells, carry };
        frame.enter(item, arguments)?;
        frame.run()?;
        let results =
            bindings.locals().filter(|it| matches!(it.1.declaration, Declaration::Result(_)));
        let results = results.map(|(id, _)| frame.bytes_of(id)).collect();
        launch.memory.shrink_stack(stack);
        results
    }
}

#[derive(Default)]
struct Launch {
    memory: Memory,
    /// The address of each variable that outlives a call, by its item and its id in a function.
    statics: HashMap<(usize, Option<usize>), u64>,
    thread: u32,
    steps: u32,
}

impl Launch {
    fn address(&mut self, key: (usize, Option<usize>), variable: &Variable) -> u64 {
        let (size, align) = (variable.size().unwrap_or(0), variable.alignment());
        let mut allocate = || {
            let start = self.memory.allocate(variable.space, size, align);
            if let Ok(bytes) = self.memory.range(Some(variable.space), start, size) {
                bytes.iter_mut().zip(initial_bytes(variable)).for_each(|(to, byte)| *to = byte);
            }
            start
        };
        match variable.space {
            Space::Local | Space::Param => allocate(),
            _ => *self.statics.entry(key).or_insert_with(allocate),
        }
    }
}

/// Of a list of numbers.
fn initial_bytes(variable: &Variable) -> impl Iterator<Item = u8> {
    let numbers = variable.initialiser.iter().filter_map(|it| match *it {
        Initial::Constant(Constant::F32(bits)) => Some(bits.into()),
        Initial::Constant(Constant::F64(bits)) if variable.ty == Type::F32 => {
            Some((f64::from_bits(bits) as f32).to_bits().into())
        }
        Initial::Constant(Constant::F64(bits)) => Some(bits),
        Initial::Constant(constant) => constant.integer().map(i64::cast_unsigned),
        _ => None,
    });
    numbers.flat_map(|bits: u64| bits.to_le_bytes().into_iter().take(variable.ty.bytes() as usize))
}

struct Frame<'a> {
    interpreter: &'a Interpreter<'a>,
    function: &'a Function,
    body: &'a Body,
    bindings: &'a Bindings,
    launch: &'a mut Launch,
    /// The value of each register, and the address of each variable.
    cells: Vec<u64>,
    /// ptxas gives each function a carry flag of its own.
    carry: bool,
}

impl<'a> Frame<'a> {
    fn variable(&self, id: LocalId) -> Result<&'a Variable> {
        self.bindings[id].declaration.variable(self.function).context("a local is not declared")
    }

    fn enter(&mut self, item: usize, arguments: &[Vec<u8>]) -> Result<()> {
        for (id, local) in self.bindings.locals() {
            let cell = match local.space {
                Space::Reg => to_bits(&[JUNK; 8]),
                _ => self.launch.address((item, Some(id.index())), self.variable(id)?),
            };
            self.cells.push(cell);
            if let Declaration::Parameter(position) = local.declaration {
                self.set_bytes(id, arguments.get(position as usize).context("too few arguments")?)?;
            }
        }
        Ok(())
    }

    fn bytes_of(&mut self, id: LocalId) -> Result<Vec<u8>> {
        let (variable, cell) = (self.variable(id)?, self.cells[id.index()]);
        let size = variable.size().unwrap_or(0);
        Ok(match variable.space {
            Space::Reg => cell.to_le_bytes()[..size as usize].into(),
            space => self.launch.memory.range(Some(space), cell, size)?.into(),
        })
    }

    fn set_bytes(&mut self, id: LocalId, bytes: &[u8]) -> Result<()> {
        let (variable, cell) = (self.variable(id)?, &mut self.cells[id.index()]);
        let size = variable.size().unwrap_or(0);
        let bytes = bytes.get(..size as usize).context("an argument is too small")?;
        match variable.space {
            Space::Reg => *cell = to_bits(bytes),
            space => self.launch.memory.range(Some(space), *cell, size)?.copy_from_slice(bytes),
        }
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        let mut next = 0;
        while let Some(statement) = self.body.statements.get(next) {
            next += 1;
            let Some(instruction) = statement.instruction() else { continue };
            self.launch.steps += 1;
            ensure!(self.launch.steps < MOST_STEPS, "the program does not end");
            let mnemonic = self.interpreter.module.names.text(instruction.mnemonic);
            let jump =
                self.step(instruction, mnemonic).with_context(|| format!("in `{mnemonic}`"))?;
            next = jump.unwrap_or(next);
        }
        Ok(())
    }

    /// Returns where to go on, if not at the next statement.
    fn step(&mut self, instruction: &Instruction, mnemonic: &str) -> Result<Option<usize>> {
        if let Some(guard) = instruction.guard
            && self.read(guard, Type::Pred)? & 1 == 0
        {
            return Ok(None);
        }
        let words = Vec::from_iter(mnemonic.split('.'));
        let operands = Vec::from_iter(instruction.operands.iter());
        let ty = mnemonic.rfind('.').and_then(|dot| Type::from_keyword(&mnemonic[dot..]));
        let space = words.iter().find_map(|word| Space::from_keyword(&format!(".{word}")));
        match (words[0], &operands[..], ty) {
            ("ret", ..) => return Ok(Some(usize::MAX)),
            ("bra", &[label], _) => return self.label(label).map(Some),
            ("brx", &[index, table], _) => return self.table_entry(table, index).map(Some),
            ("bar" | "barrier" | "pmevent", ..) => {}
            ("call", ..) => self.call(instruction)?,
            ("ld", &[to, address], Some(ty)) => self.load(to, address, space, ty)?,
            ("st", &[address, from], Some(ty)) => self.store(address, from, space, ty)?,
            ("atom", &[to, address, addend], Some(ty)) => {
                let addend = self.read(addend, ty)?;
                let bytes = self.memory(address, space, ty.bytes())?;
                let old = to_bits(bytes);
                bytes.copy_from_slice(&old.wrapping_add(addend).to_le_bytes()[..bytes.len()]);
                self.write(to, old, ty)?;
            }
            (_, &[to, ref sources @ ..], Some(ty)) => {
                let read = |(at, &source)| {
                    self.read(source, if (words[0], at) == ("selp", 2) { Type::Pred } else { ty })
                };
                let sources = sources.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
                let result = self.result(&words, space, ty, &sources)?;
                self.write(to, result, ty)?;
            }
            _ => bail!("unsupported instruction"),
        }
        Ok(None)
    }

    fn result(
        &mut self,
        words: &[&str],
        space: Option<Space>,
        ty: Type,
        sources: &[u64],
    ) -> Result<u64> {
        Ok(match (words, space, sources) {
            (["cvta", "to", ..], Some(space), &[address]) => address.wrapping_sub(window(space)),
            (["cvta", ..], Some(space), &[address]) => address.wrapping_add(window(space)),
            (["alloca", _], _, &[size, align]) => {
                self.launch.memory.allocate(Space::Local, size, align)
            }
            (["add" | "sub", "cc", "u32"] | ["addc" | "subc", "u32"], _, &[a, b]) => {
                // A subtraction adds the complement, so a borrow is a carry that is missing.
                let subtracts = words[0].starts_with("sub");
                let b = if subtracts { !b } else { b };
                let carry = if words[1] == "cc" { subtracts } else { self.carry };
                let sum = extend(a, ty) + extend(b, ty) + u64::from(carry);
                if words[1] == "cc" {
                    self.carry = sum >> 32 == 1;
                }
                sum
            }
            _ => compute(words, ty, sources)?,
        })
    }

    fn label(&self, operand: OperandId) -> Result<usize> {
        let Binding::Label(at) = self.bindings[operand] else { bail!("not a label") };
        Ok(at as usize)
    }

    fn table_entry(&mut self, table: OperandId, index: OperandId) -> Result<usize> {
        let StatementKind::BranchTargets(_, list) = self.body.statements[self.label(table)?].kind
        else {
            bail!("not a branch table");
        };
        let index = self.read(index, Type::U32)? as usize;
        self.label(list.get(index).context("the index is outside the table")?)
    }

    fn call(&mut self, instruction: &Instruction) -> Result<()> {
        let names = &self.interpreter.module.names;
        let call = Call::of(instruction, &self.body.operands, names).context("a malformed call")?;
        let item = self.read(call.callee, Type::U64)?.wrapping_sub(CODE) as usize;
        let argument = |it: OperandId| match self.bindings[it] {
            Binding::Register(id) | Binding::Variable(id) => self.bytes_of(id),
            _ => Ok(self.read(it, Type::U64)?.to_le_bytes().into()),
        };
        let arguments = call.arguments.iter().map(argument).collect::<Result<Vec<_>>>()?;
        let results = self.interpreter.call(item, &arguments, self.launch)?;
        for (operand, bytes) in call.results.iter().zip(results) {
            if let Binding::Register(id) | Binding::Variable(id) = self.bindings[operand] {
                self.set_bytes(id, &bytes)?;
            }
        }
        Ok(())
    }

    fn lanes(&self, operand: OperandId) -> Vec<OperandId> {
        match self.body.operands.get(operand) {
            Operand::Vector(lanes) => lanes.iter().collect(),
            _ => vec![operand],
        }
    }

    fn memory(&mut self, address: OperandId, space: Option<Space>, size: u64) -> Result<&mut [u8]> {
        let base = self.body.operands.get(address).children().get(0).context("not an address")?;
        if let Binding::Variable(id) = self.bindings[base] {
            ensure!(Some(self.bindings[id].space) == space, "the variable is in another space");
        }
        let address = self.read(base, Type::U64)?;
        self.launch.memory.at(space, address, size)
    }

    fn load(
        &mut self,
        to: OperandId,
        address: OperandId,
        space: Option<Space>,
        ty: Type,
    ) -> Result<()> {
        let lanes = self.lanes(to);
        let bytes = self.memory(address, space, ty.bytes() * lanes.len() as u64)?.to_vec();
        let values = bytes.chunks(ty.bytes() as usize).map(|it| extend(to_bits(it), ty));
        lanes.into_iter().zip(values).try_for_each(|(lane, value)| self.write(lane, value, ty))
    }

    fn store(
        &mut self,
        address: OperandId,
        from: OperandId,
        space: Option<Space>,
        ty: Type,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        for lane in self.lanes(from) {
            bytes.extend(&self.read(lane, ty)?.to_le_bytes()[..ty.bytes() as usize]);
        }
        self.memory(address, space, bytes.len() as u64)?.copy_from_slice(&bytes);
        Ok(())
    }

    fn read(&mut self, operand: OperandId, ty: Type) -> Result<u64> {
        let names = &self.interpreter.module.names;
        Ok(match self.body.operands.get(operand) {
            Operand::Name(name) if names.find_name("%lanemask_eq") == Some(name) => {
                1 << (self.launch.thread % 32)
            }
            Operand::Name(_) => self.named(operand)?,
            Operand::Not(_) => !self.named(operand)?,
            Operand::Offset(_, offset) => self.named(operand)?.wrapping_add_signed(offset),
            // The only other special register in use is `%tid.x`.
            Operand::Select(..) if self.bindings[operand] == Binding::Unbound => {
                self.launch.thread.into()
            }
            Operand::Constant(truth) if ty == Type::Pred => (truth.integer() != Some(0)).into(),
            Operand::Constant(Constant::F32(bits)) => bits.into(),
            Operand::Constant(Constant::F64(bits)) if ty == Type::F32 => {
                (f64::from_bits(bits) as f32).to_bits().into()
            }
            Operand::Constant(Constant::F64(bits)) => bits,
            Operand::Constant(other) => {
                other.integer().context("unsupported constant")?.cast_unsigned()
            }
            Operand::Vector(parts) => {
                let width = ty.bits() / parts.len() as u32;
                let pack = |bits: u64, part| anyhow::Ok(bits << width | self.read(part, ty)?);
                parts.iter().rev().try_fold(0, pack)?
            }
            other => bail!("unsupported operand {other:?}"),
        })
    }

    fn named(&mut self, operand: OperandId) -> Result<u64> {
        match self.bindings[operand] {
            Binding::Register(id) | Binding::Variable(id) => Ok(self.cells[id.index()]),
            Binding::Global(id) => {
                let item = self.interpreter.globals[id].definition.context("an undefined name")?;
                let variable = self.interpreter.module.items[item].variable();
                Ok(variable.map_or(CODE + item as u64, |it| self.launch.address((item, None), it)))
            }
            _ => bail!("a name is not declared"),
        }
    }

    fn write(&mut self, operand: OperandId, bits: u64, ty: Type) -> Result<()> {
        match (self.body.operands.get(operand), self.bindings[operand]) {
            (Operand::Sink, _) => {}
            (Operand::Name(_), Binding::Register(id)) => {
                self.cells[id.index()] = bits & u64::MAX >> (64 - self.bindings[id].ty.bits());
            }
            (Operand::Vector(parts), _) => {
                let width = ty.bits() / parts.len() as u32;
                for (index, part) in (0..).zip(parts.iter()) {
                    self.write(part, bits >> (index * width), ty)?;
                }
            }
            (other, _) => bail!("unsupported destination {other:?}"),
        }
        Ok(())
    }
}
