//! Every instruction that has no method of its own: typed through the ISA table, or as text.

use rustc_hash::FxHashSet;

use super::control::guard;
use super::draft::copied;
use super::function::{FunctionBuilder, set_spans};
use super::names::first_hiding;
use super::pointer::Address;
use super::scalar::class;
use super::value::{Arg, Value};
use crate::ast::{Body, Item, Name, Names, Operand, Operands, Rewrite, StatementKind, Type};
use crate::isa::typed::Instruction;
use crate::source::Span;
use crate::{Source, parse};

/// # Any other instruction
impl FunctionBuilder<'_> {
    /// Adds any instruction of the ISA. [`ModuleBuilder::finish`](super::ModuleBuilder::finish) checks its operands.
    ///
    /// An instruction that names no state space gets that of its pointer. One that names a space, or has no form for the
    /// pointer's, gets the pointer converted.
    ///
    /// ```
    /// use ptx_parser::isa::typed::{Popc, modifier::Type};
    /// # let mut module = ptx_parser::builder::ModuleBuilder::new(ptx_parser::Target::sm(80));
    /// # let mut k = module.kernel("k");
    ///
    /// let (bits, count) = (k.param::<u64>("bits"), k.register::<u32>());
    /// k.emit(Popc::new(Type::B64, count.arg(), bits.arg()));
    /// assert!(module.finish()?.to_string().contains("popc.b64 %r0, %rd0;"));
    /// # Ok::<(), ptx_parser::Diagnostics>(())
    /// ```
    #[track_caller]
    pub fn emit(&mut self, instruction: impl Into<Instruction<Arg>>) {
        self.emit_if(true, instruction);
    }

    /// Adds an instruction that runs only where the condition holds.
    #[track_caller]
    pub fn emit_if(
        &mut self,
        condition: impl Into<Value<bool>>,
        instruction: impl Into<Instruction<Arg>>,
    ) {
        let Some(guard) = guard(condition.into()) else { return };
        let instruction = instruction.into();
        let args: Vec<_> = instruction.operands().map(|(_, _, arg)| arg).collect();
        if !self.check_owners(args.iter().copied()) {
            return;
        }
        let instruction = self.with_space_of_pointers(instruction);
        let span = self.builder.caller();
        let pool = &mut self.builder.drafts[self.index].body.operands;
        let instruction = instruction.map(|arg| with_own_children(arg.operand, pool));
        let encoded = self.builder.codec.encode(&instruction, &mut self.builder.module.names, pool);
        match encoded {
            Ok(mut encoded) => {
                set_spans(pool, encoded.operands, span);
                self.fit_pointers(&encoded, &args);
                if let Some(guard) = guard {
                    let guard = self.pooled(guard);
                    set_spans(&mut self.draft().body.operands, guard.into(), span);
                    encoded.guard = Some(guard);
                }
                self.statement(StatementKind::Instruction(encoded));
            }
            Err(error) => self.builder.errors.push(error.at(self.builder.module.place(span), "")),
        }
    }

    /// `{a, b, ...}`, as an operand for [`emit`](Self::emit) or [`raw`](Self::raw).
    #[track_caller]
    pub fn vector(&mut self, elements: impl IntoIterator<Item = impl Into<Arg>>) -> Arg {
        let mut operands = Vec::new();
        for element in elements.into_iter().map(Into::into) {
            if !element.operand.children().is_empty() {
                self.builder.misuse("a vector holds registers and constants only");
            } else if self.check_owner(element.owner) {
                Address::of(element).inspect(|&address| self.builder.arrays.lose_track(address));
                operands.push(element.operand);
            }
        }
        let draft = self.draft();
        Arg::untyped(Operand::Vector(draft.body.operands.list(operands)), draft.owner)
    }

    /// Adds PTX statements, in a scope of their own. The names `$0`, `$1` and so on stand for `args`.
    ///
    /// The text is parsed and the operands are put into the tree, so nothing is pasted as text. A pointer that is
    /// used as an address is converted to the state space that the instruction names.
    ///
    /// ```
    /// # let mut module = ptx_parser::builder::ModuleBuilder::new(ptx_parser::Target::sm(80));
    /// # let mut k = module.kernel("k");
    /// let (values, value) = (k.pointer_param::<f32>("values"), k.register::<f32>());
    /// k.raw(".reg .f32 t; ld.global.nc.f32 t, [$1 + 4]; tanh.approx.f32 $0, t;", &[value.arg(), values.arg()]);
    /// assert!(module.finish()?.to_string().contains("ld.global.nc.f32 t, [%rd1+4];"));
    /// # Ok::<(), ptx_parser::Diagnostics>(())
    /// ```
    #[track_caller]
    pub fn raw(&mut self, text: &str, args: &[Arg]) {
        if !self.check_owners(args.iter().copied()) {
            return;
        }
        let span = self.builder.caller();
        let outcome = match self.parse_statements(text, span) {
            Ok(body) => self.splice(&body, args),
            Err(fault) => Err(fault),
        };
        if let Err(fault) = outcome {
            self.builder.misuse(format!("in this PTX text, {fault}"));
        }
    }

    fn parse_statements(&mut self, text: &str, span: Span) -> Result<Body, String> {
        let source =
            Source::new("", format!(".version 9.0 .target sm_90 .func raw() {{ {{ {text}\n}} }}"));
        let mut parsed =
            parse(&source).into_result().map_err(|errors| errors[0].message.clone())?;
        parsed.sources = Default::default();
        let mut items = self.builder.module.import(&parsed);
        let [Item::Function(function)] = &mut items[..] else {
            return Err("the braces do not match".into());
        };
        function.rewrite(&mut Respan(span));
        Ok(function.body.take().unwrap_or_default())
    }

    #[track_caller]
    fn splice(&mut self, raw: &Body, args: &[Arg]) -> Result<(), String> {
        let (names, draft) = (&self.builder.module.names, &mut self.builder.drafts[self.index]);
        let pool = &draft.body.operands;
        let mut passed = FxHashSet::default();
        for arg in args {
            passed.extend(arg.operand.name());
            pool.walk(arg.operand.children(), &mut |_, part| passed.extend(part.name()));
        }
        let mut substituted = raw.operands.clone();
        for id in raw.operands.all().iter() {
            if let Some(arg) = raw.operands.get(id).name().and_then(|name| placeholder(name, names))
            {
                let arg = args.get(arg).ok_or_else(|| format!("`${arg}` has no operand"))?;
                let value =
                    arg.operand.with_children(substituted.copy_from(pool, arg.operand.children()));
                let fitted = substitute(raw.operands.get(id), value);
                substituted.set(id, fitted.ok_or("an operand does not fit its place")?);
            }
        }
        let first_new = draft.registers[class(Type::U64)];
        for statement in &raw.statements {
            let pool = &mut self.draft().body.operands;
            let statement = copied(statement, &substituted, pool);
            if let Some(instruction) = statement.instruction() {
                set_spans(pool, instruction.operands, statement.span);
                self.fit_pointers(instruction, args);
            }
            self.draft().push(statement, false);
        }
        // Converted pointers are operands too.
        let numbers = first_new..self.draft().registers[class(Type::U64)];
        let stem = self.draft().stems.registers[class(Type::U64)];
        passed.extend(numbers.map(|number| stem.numbered(number)));
        first_hiding(&[], raw, &passed).map_or(Ok(()), |name| {
            let name = self.builder.module.names.display(name);
            Err(format!("`{name}` would hide an operand: give it another name"))
        })
    }
}

/// An operand may be used many times, and each use needs parts of its own.
fn with_own_children(operand: Operand, pool: &mut Operands) -> Operand {
    let copies: Vec<_> = pool.iter(operand.children()).collect();
    operand.with_children(pool.list(copies))
}

/// The `n` of `$n`.
fn placeholder(name: Name, names: &Names) -> Option<usize> {
    name.number().filter(|_| names.text(name.stem()) == "$").map(|number| number as usize)
}

/// `written` with `value` in place of its name.
fn substitute(mut written: Operand, value: Operand) -> Option<Operand> {
    match (written, value) {
        (Operand::Name(_), _) => Some(value),
        (Operand::Offset(_, more), Operand::Offset(name, offset)) => {
            Some(Operand::Offset(name, offset.wrapping_add(more)))
        }
        (Operand::Not(_), Operand::Not(name)) => Some(Operand::Name(name)),
        (_, Operand::Name(name)) => {
            *written.name_mut()? = name;
            Some(written)
        }
        _ => None,
    }
}

struct Respan(Span);

impl Rewrite for Respan {
    fn span(&mut self, span: &mut Span) {
        *span = self.0;
    }
}
