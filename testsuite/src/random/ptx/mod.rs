//! Random programs in PTX.

/// Appends one line to a [`Writer`].
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.text.push_str(&line);
        $writer.text.push('\n');
    }};
}

mod calls;
mod floats;
mod memory;
mod statements;

use fastrand::Rng;

use self::floats::{Float, Format};
use self::memory::Region;
use super::{Kernel, Language, MODULES, Pack, THREADS, WORDS_PER_THREAD, one_in, pick};

pub(super) const PRELUDE: &str = ".version 8.0\n.target sm_75\n.address_size 64\n";

/// How one value crosses a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Passing {
    /// `.reg` of this many bits.
    Register(u32),
    /// `.param` of this many bits.
    Scalar(u32),
    /// A `.param` array of bytes.
    Aggregate { size: u32, align: u32 },
    /// A generic pointer to a whole [`Region`].
    Pointer,
    /// A `.param` that floating-point arithmetic makes and uses.
    Float(Format),
}

impl Passing {
    fn random(rng: &mut Rng, format: Option<Format>) -> Passing {
        match rng.u32(..5) {
            _ if let Some(format) = format.filter(|_| !one_in(rng, 3)) => Passing::Float(format),
            0 => Passing::Register(pick(rng, &[32, 64])),
            1 => Passing::Scalar(pick(rng, &[32, 64])),
            _ => {
                let align = pick(rng, &[1, 2, 4, 4, 8, 16]);
                Passing::Aggregate { size: align * rng.u32(1..=(32 / align).min(7)), align }
            }
        }
    }

    fn declaration(self, name: &str) -> String {
        match self {
            Passing::Register(bits) => format!(".reg .b{bits} {name}"),
            Passing::Scalar(bits) => format!(".param .b{bits} {name}"),
            Passing::Float(format) => Passing::Scalar(format.passed_bits()).declaration(name),
            Passing::Pointer => format!(".param .b64 {name}"),
            Passing::Aggregate { size, align } => {
                format!(".param .align {align} .b8 {name}[{size}]")
            }
        }
    }

    /// The `.param` variable `name` as memory.
    fn region(self, name: &str) -> Region {
        let (size, align) = match self {
            Passing::Register(bits) | Passing::Scalar(bits) => (bits / 8, bits / 8),
            Passing::Float(format) => return Passing::Scalar(format.passed_bits()).region(name),
            Passing::Pointer => (8, 8),
            Passing::Aggregate { size, align } => (size, align),
        };
        Region { base: name.to_owned(), space: ".param", size, align }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Signature {
    result: Option<Passing>,
    parameters: Vec<Passing>,
    /// Whether the function may hold barriers and shuffles, so that all threads must call it.
    collective: bool,
}

impl Signature {
    fn random(rng: &mut Rng, format: Option<Format>) -> Signature {
        let parameter = |rng: &mut Rng| match one_in(rng, 3) {
            true => Passing::Pointer,
            false => Passing::random(rng, format),
        };
        Signature {
            result: (!one_in(rng, 6)).then(|| Passing::random(rng, format)),
            parameters: (0..rng.u32(..5)).map(|_| parameter(rng)).collect(),
            collective: one_in(rng, 4),
        }
    }

    /// The header of a function, or with `_` for every name that of a `.callprototype`.
    fn header(&self, name: &str) -> String {
        let named = |text: String| if name == "_" { "_".to_owned() } else { text };
        let result = self.result.map(|it| format!("({})", it.declaration(&named("result".into()))));
        let parameters = self.parameters.iter().enumerate();
        let parameters = parameters.map(|(index, it)| it.declaration(&named(format!("a{index}"))));
        format!("{} {name} ({})", result.unwrap_or_default(), Vec::from_iter(parameters).join(", "))
    }
}

#[derive(Debug, Clone)]
struct Function {
    name: String,
    signature: Signature,
}

pub(super) fn add_program(pack: &mut Pack, kernel: &Kernel, rng: &mut Rng) {
    let (name, threads) = (&kernel.name, kernel.threads);
    let format =
        (kernel.language != Language::PlainPtx && !one_in(rng, 3)).then(|| Format::random(rng));
    if threads > THREADS {
        let mailbox = format!(".shared .u32 {name}_mailbox[{threads}];\n");
        pack.define(
            rng.usize(..MODULES),
            &format!(".visible {mailbox}"),
            &format!(".extern {mailbox}"),
        );
    }
    let mut functions: Vec<Function> = Vec::new();
    for index in 0..rng.u32(2..6) {
        // Functions of one signature are what an indirect call chooses between.
        let signature = match functions.last() {
            Some(previous) if one_in(rng, 4) => previous.signature.clone(),
            _ => Signature::random(rng, format),
        };
        let function = Function { name: format!("{name}_f{index}"), signature };
        let header = function.signature.header(&function.name);
        let writer = Writer::new(rng.fork(), kernel, format, &functions);
        let definition = writer.function(&function);
        pack.define(rng.usize(..MODULES), &definition, &format!(".extern .func {header};\n"));
        functions.push(function);
    }
    let definition = Writer::new(rng.fork(), kernel, format, &functions).kernel();
    pack.define(rng.usize(..MODULES), &definition, "");
}

/// Writes one body. Every statement stirs the four registers `%v0` to `%v3`, which reach the output.
struct Writer<'a> {
    rng: Rng,
    kernel: &'a Kernel,
    callees: &'a [Function],
    /// What comes before the function.
    tables: String,
    text: String,
    /// The format of the program's floating-point arithmetic, if it has any.
    format: Option<Format>,
    /// The results of that arithmetic which are in reach.
    floats: Vec<Float>,
    /// How many temporaries and labels have been handed out.
    names: u32,
    /// Initialised memory that this thread alone may write.
    regions: Vec<Region>,
    /// The `.param` parameters, which may only be read.
    inputs: Vec<Region>,
    /// Registers that hold a 32-bit argument as it was passed.
    scalars: Vec<String>,
    /// What an early return has to produce, where one is allowed.
    early_return: Option<Signature>,
    /// Whether all threads of the block are here together.
    converged: bool,
    is_leaf: bool,
    depth: u32,
    calls_left: u32,
}

impl<'a> Writer<'a> {
    fn new(rng: Rng, kernel: &'a Kernel, format: Option<Format>, callees: &'a [Function]) -> Self {
        Writer {
            rng,
            kernel,
            tables: String::new(),
            format,
            floats: Vec::new(),
            callees,
            text: String::new(),
            names: 0,
            regions: Vec::new(),
            inputs: Vec::new(),
            scalars: Vec::new(),
            early_return: None,
            converged: true,
            is_leaf: callees.is_empty(),
            depth: 0,
            calls_left: 2,
        }
    }

    fn function(mut self, function: &Function) -> String {
        let signature = &function.signature;
        self.converged = signature.collective;
        self.early_return = (!signature.collective).then(|| signature.clone());
        self.start();
        for (index, &passing) in signature.parameters.iter().enumerate() {
            self.receive(passing, &format!("a{index}"));
        }
        if one_in(&mut self.rng, 6) {
            self.own_variables();
        }
        let may_recurse = !signature.collective && self.kernel.language != Language::DirectPtx;
        if may_recurse && one_in(&mut self.rng, 10) {
            self.is_leaf = false;
            self.recurse(function);
        }
        self.statements(6);
        self.float_arithmetic();
        self.absorb_floats();
        self.produce_result(signature);
        if !one_in(&mut self.rng, 8) {
            emit!(self, "ret;");
        }
        let header = format!(".func {}", signature.header(&function.name));
        // A table may hold the function itself.
        self.tables.insert_str(0, &format!(".visible {header};\n"));
        self.finish(&header)
    }

    fn kernel(mut self) -> String {
        self.calls_left = 3;
        self.start();
        let (out, generic) = (self.fresh(64), self.fresh(64));
        emit!(self, "ld.param.u64 {out}, [out];");
        emit!(self, "mad.wide.u32 {generic}, %thread, {}, {out};", WORDS_PER_THREAD * 4);
        self.regions.push(Region::whole(&generic, ""));
        self.shared_array();
        self.receive_scale();
        for function in self.callees.iter().rev().take(2) {
            self.float_arithmetic();
            self.call(function);
            self.float_arithmetic();
            self.statements(3);
        }
        self.absorb_floats();
        for region in self.regions.clone() {
            self.read_all(&region);
        }
        emit!(self, "st.v4.u32 [{generic}+32], {{%v0, %v1, %v2, %v3}};");
        let header = format!(".entry {}(.param .u64 out, .param .b64 scale)", self.kernel.name);
        self.finish(&header)
    }

    fn start(&mut self) {
        emit!(self, "mov.u32 %thread, %tid.x;");
        for index in 0..4 {
            let (factor, term) = (self.rng.u32(..), self.rng.u32(..));
            emit!(self, "mad.lo.u32 %v{index}, %thread, {factor}, {term};");
        }
        self.start_floats();
        if one_in(&mut self.rng, 2) {
            self.local_array();
        }
    }

    /// A `.global` and a `.shared` array of the function's own, which carry values between calls.
    fn own_variables(&mut self) {
        // A large block needs all its shared memory for the kernel's rows.
        let threads = self.kernel.threads;
        let space = if threads > THREADS { ".global" } else { ".shared" };
        emit!(self, ".global .u32 visits[{threads}];\n{space} .u32 memo[{threads}];");
        let [visits, memo] = [self.fresh(64), self.fresh(64)];
        let (count, last, first) = (self.fresh(32), self.fresh(32), self.fresh(1));
        for (address, name) in [(&visits, "visits"), (&memo, "memo")] {
            emit!(self, "mov.u64 {address}, {name};");
            emit!(self, "mad.wide.u32 {address}, %thread, 4, {address};");
        }
        emit!(self, "atom.global.add.u32 {count}, [{visits}], 1;");
        emit!(self, "setp.eq.u32 {first}, {count}, 0;\nmov.u32 {last}, 0;");
        emit!(self, "@!{first} ld{space}.u32 {last}, [{memo}];");
        self.absorb(&count, 32);
        self.absorb(&last, 32);
        emit!(self, "st{space}.u32 [{memo}], {};", self.state());
    }

    fn finish(self, header: &str) -> String {
        let count = self.names + 1;
        let registers = [1, 16, 32, 64].map(|bits| {
            let kind = if bits == 1 { "pred".to_owned() } else { format!("b{bits}") };
            format!(".reg .{kind} {}<{count}>;\n", prefix(bits))
        });
        let (tables, registers, text) = (self.tables, registers.concat(), self.text);
        format!("{tables}.visible {header}\n{{\n.reg .b32 %thread, %v<4>;\n{registers}{text}}}\n")
    }

    /// A new register of this many bits; one bit makes a predicate.
    fn fresh(&mut self, bits: u32) -> String {
        self.name(prefix(bits))
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn state(&mut self) -> String {
        format!("%v{}", self.rng.u32(..4))
    }

    /// A new register that holds something derived from the state.
    fn value(&mut self, bits: u32) -> String {
        let (register, low, high) = (self.fresh(bits), self.state(), self.state());
        match bits {
            16 => emit!(self, "cvt.u16.u32 {register}, {low};"),
            32 => emit!(self, "add.u32 {register}, {low}, {high};"),
            _ => emit!(self, "mov.b64 {register}, {{{low}, {high}}};"),
        }
        register
    }

    /// Makes the state depend on every bit of `register`.
    fn absorb(&mut self, register: &str, bits: u32) {
        let (low, high) = (self.fresh(32), self.fresh(32));
        let words = match bits {
            16 => {
                emit!(self, "cvt.u32.u16 {low}, {register};");
                vec![low]
            }
            32 => vec![register.to_owned()],
            _ => {
                emit!(self, "mov.b64 {{{low}, {high}}}, {register};");
                vec![low, high]
            }
        };
        for word in words {
            let state = self.state();
            emit!(self, "mad.lo.u32 {state}, {state}, 31, {word};");
        }
    }

    /// A predicate that differs between threads.
    fn condition(&mut self) -> String {
        let (predicate, left) = (self.fresh(1), self.state());
        emit!(self, "setp.lt.u32 {predicate}, {left}, {};", self.rng.u32(1 << 29..7 << 29));
        predicate
    }

    /// Mostly nothing, and otherwise a guard to put before an instruction.
    fn maybe_guard(&mut self) -> String {
        match self.rng.u32(..10) {
            0 => format!("@{} ", self.condition()),
            1 => format!("@!{} ", self.condition()),
            _ => String::new(),
        }
    }
}

fn prefix(bits: u32) -> &'static str {
    match bits {
        1 => "%p",
        16 => "%h",
        32 => "%r",
        _ => "%rd",
    }
}
