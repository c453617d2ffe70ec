//! Random programs in CUDA C++.

mod floats;

use fastrand::Rng;

use super::{Kernel, MODULES, Pack, STAYS_A_CALL, THREADS, WORDS_PER_THREAD, one_in, pick};

pub(super) const PRELUDE: &str = "
#include <cstdio>
typedef unsigned u32;
#define HELPER static __device__ __forceinline__
template <class T> HELPER u32 hash(T x) { return (u32)x ^ (u32)((unsigned long long)x >> 32) * 7; }
HELPER u32 hash(float x) { return __float_as_uint(x); }
HELPER u32 hash(double x) { return x == x ? hash(__double_as_longlong(x)) : 0; }
HELPER u32 hash(float2 x) { return hash(x.x) * 3 + hash(x.y); }
HELPER u32 hash(uchar4 x) { return x.x + x.y * 3 + x.z * 5 + x.w * 7; }
HELPER u32 hash(uint4 x) { return x.x + x.y * 3 + x.z * 5 + x.w * 7; }
template <class T> HELPER void set(T &x, u32 v) { x = (T)(v * 0x100000001b3ull); }
HELPER void set(bool &x, u32 v) { x = v >> 7 & 1; }
HELPER void set(float &x, u32 v) { x = (v & 0xffff) * 0.37f + 1; }
HELPER void set(double &x, u32 v) { x = v * 0.37 + 1; }
HELPER void set(float2 &x, u32 v) { set(x.x, v); set(x.y, v >> 9); }
HELPER void set(uchar4 &x, u32 v) { x = make_uchar4(v, v >> 8, v >> 16, v >> 24); }
HELPER void set(uint4 &x, u32 v) { x = make_uint4(v, v * 3, ~v, v >> 3); }
#define CHECK(n, k) if (((n) * (n) == 4 * k + 2) | ((n) * (n) == 4 * threadIdx.x + 6)) printf(\"%u\", n);
template <class T> HELPER T make(u32 v) { T x; set(x, v); return x; }
";

const PLAIN_TYPES: [&str; 12] = [
    "bool",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "u32",
    "long long",
    "float",
    "double",
    "float2",
    "uchar4",
    "uint4",
];
const DEEPEST: u32 = 2;

#[derive(Clone, PartialEq)]
enum Parameter {
    Value(String),
    Reference(String),
    /// Points to eight words that the thread owns.
    Words,
    Object,
    Callback,
}

#[derive(Clone)]
struct Function {
    name: String,
    result: Option<String>,
    parameters: Vec<Parameter>,
    /// Whether it may hold barriers and shuffles, so that all threads must call it.
    collective: bool,
}

/// What the functions of one program share. Every name starts with the kernel's.
struct Program<'a> {
    kernel: &'a str,
    threads: u32,
    has_checks: bool,
    functions: Vec<Function>,
}

pub(super) fn add_program(pack: &mut Pack, kernel: &Kernel, rng: &mut Rng) {
    let (threads, has_checks, kernel) = (kernel.threads, kernel.seed % 3 == 1, &*kernel.name);
    let record = record(kernel, rng);
    pack.define(0, &record, &record);
    add_indirect_targets(pack, kernel, rng);
    floats::add_formulas(pack, kernel, rng);
    let mailbox = format!("__shared__ u32 {kernel}_box[{threads}];\n");
    pack.define(rng.usize(..MODULES), &mailbox, &format!("extern {mailbox}"));
    let mut program = Program { kernel, threads, has_checks, functions: Vec::new() };
    for index in 0..rng.u32(2..6) {
        let function = program.random_function(index, rng);
        let header = program.header(&function);
        let body = Writer::new(rng.fork(), &program).function(&function);
        pack.define(rng.usize(..MODULES), &format!("{header} {body}"), &format!("{header};\n"));
        program.functions.push(function);
    }
    let body = Writer::new(rng.fork(), &program).kernel();
    let definition =
        format!("extern \"C\" __global__ void {kernel}(u32 *out, double scale) {body}");
    pack.define(rng.usize(..MODULES), &definition, "");
}

/// A struct of mixed fields, with the `hash` and `set` that the prelude has for other types.
fn record(kernel: &str, rng: &mut Rng) -> String {
    let (mut fields, mut hashes, mut sets) = (String::new(), String::new(), String::new());
    for index in 0..rng.u32(1..5) {
        fields += &format!("{} f{index}; ", pick(rng, &PLAIN_TYPES));
        hashes += &format!(" + hash(x.f{index}) * {}", 2 * index + 3);
        sets += &format!("set(x.f{index}, v * {}); ", 2 * index + 5);
    }
    let element = pick(rng, &["unsigned char", "short", "u32"]);
    format!(
        "struct {kernel}_S {{ {fields}{element} tail[3]; }};
HELPER u32 hash(const {kernel}_S &x) {{ return x.tail[0] + x.tail[1] * 9u + x.tail[2] * 11u{hashes}; }}
HELPER void set({kernel}_S &x, u32 v) {{ {sets}for (int i = 0; i < 3; i++) set(x.tail[i], v >> i); }}\n"
    )
}

/// Two classes with a virtual method, two functions to take the address of, and a table of those.
fn add_indirect_targets(pack: &mut Pack, kernel: &str, rng: &mut Rng) {
    let method = format!("u32 apply({kernel}_S s)");
    let base = format!("struct {kernel}_Base {{ u32 n; __device__ virtual {method} = 0; }};\n");
    pack.define(0, &base, &base);
    for index in 0..2 {
        let (class, factor) = (format!("{kernel}_C{index}"), rng.u32(..));
        let step = format!("__device__ u32 {kernel}_step{index}(u32 x)");
        let declarations =
            format!("struct {class} : {kernel}_Base {{ __device__ {method}; }};\n{step};\n");
        let definitions = format!(
            "{declarations}{step} {{ return x * {factor}u + 1; }}
__device__ u32 {class}::apply({kernel}_S s) {{ return n = n * {factor}u + hash(s); }}\n"
        );
        pack.define(rng.usize(..MODULES), &definitions, &declarations);
    }
    let space = pick(rng, &["__device__", "__constant__"]);
    let table = format!("{space} u32 (*{kernel}_steps[2])(u32)");
    let definition = format!("{table} = {{{kernel}_step0, {kernel}_step1}};\n");
    pack.define(rng.usize(..MODULES), &definition, &format!("extern {table};\n"));
}

impl Program<'_> {
    fn random_type(&self, rng: &mut Rng) -> String {
        if one_in(rng, 3) { format!("{}_S", self.kernel) } else { pick(rng, &PLAIN_TYPES).into() }
    }

    fn random_function(&self, index: u32, rng: &mut Rng) -> Function {
        let parameter = |rng: &mut Rng| match rng.u32(..20) {
            0..=3 => Parameter::Words,
            4..=6 => Parameter::Reference(self.random_type(rng)),
            7 => Parameter::Object,
            8 => Parameter::Callback,
            _ => Parameter::Value(self.random_type(rng)),
        };
        let stem = if self.has_checks && index > 0 { STAYS_A_CALL } else { "f" };
        Function {
            name: format!("{}_{stem}{index}", self.kernel),
            result: (!one_in(rng, 6)).then(|| self.random_type(rng)),
            parameters: (0..rng.u32(..5)).map(|_| parameter(rng)).collect(),
            collective: one_in(rng, 4),
        }
    }

    fn header(&self, function: &Function) -> String {
        let declare = |(index, parameter): (usize, &Parameter)| match parameter {
            Parameter::Value(name) => format!(", {name} a{index}"),
            Parameter::Reference(name) => format!(", {name} &a{index}"),
            Parameter::Words => format!(", u32 *a{index}"),
            Parameter::Object => format!(", {}_Base *a{index}", self.kernel),
            Parameter::Callback => format!(", u32 (*a{index})(u32)"),
        };
        let parameters: String = function.parameters.iter().enumerate().map(declare).collect();
        let result = function.result.as_deref().unwrap_or("void");
        format!("__device__ {result} {}(u32 v, int fuel, int count{parameters})", function.name)
    }
}

/// Writes one body. Every statement stirs `v`, which reaches the output.
struct Writer<'a> {
    rng: Rng,
    program: &'a Program<'a>,
    /// The variables in reach, each with the kind of parameter that it could be passed as.
    variables: Vec<(String, Parameter)>,
    /// The statement that returns, where an early one is allowed.
    early_return: Option<String>,
    converged: bool,
    depth: u32,
    calls_left: u32,
    /// How many checks it has, if some follow each statement.
    checks: Option<u32>,
}

impl<'a> Writer<'a> {
    fn new(rng: Rng, program: &'a Program<'a>) -> Self {
        let (variables, early_return) = (Vec::new(), None);
        let checks = program.has_checks.then_some(0);
        Writer {
            rng,
            program,
            variables,
            early_return,
            converged: true,
            depth: 0,
            calls_left: 2,
            checks,
        }
    }

    fn function(mut self, function: &Function) -> String {
        let result = function.result.as_ref().map(|name| format!("make<{name}>(v)"));
        let leave = format!("return {};", result.unwrap_or_default());
        self.converged = function.collective;
        self.early_return = (!function.collective).then(|| leave.clone());
        let mut text = String::from("{\n");
        for (index, parameter) in function.parameters.iter().enumerate() {
            self.variables.push((format!("a{index}"), parameter.clone()));
            text += &self.touch(index);
        }
        if one_in(&mut self.rng, 3) {
            text += "u32 own[8]; for (int i = 0; i < 8; i++) own[i] = v * i + 1;\n";
            self.variables.push(("own".into(), Parameter::Words));
        }
        if one_in(&mut self.rng, 6) {
            // A large block needs all its shared memory for the kernel's rows.
            let threads = self.program.threads;
            let space = if threads > THREADS { "static" } else { "__shared__" };
            text += &format!(
                "static u32 visits[{threads}]; {space} u32 memo[{threads}];
if (visits[threadIdx.x]++) v += memo[threadIdx.x];\nmemo[threadIdx.x] = v;\n"
            );
        }
        if !function.collective && one_in(&mut self.rng, 8) {
            text += &format!("if (fuel > (v >> 31)) {}", self.call(function, "fuel - 1"));
        }
        text + &self.statements(5) + &leave + "\n}\n"
    }

    fn kernel(mut self) -> String {
        let threads = self.program.threads;
        let mut text = format!(
            "{{\nu32 v = threadIdx.x * 2654435761u + {}u, *mine = out + threadIdx.x * {WORDS_PER_THREAD};
__shared__ u32 rows[{threads}][8]; u32 *row = rows[threadIdx.x], own[8], count = 6;
for (int i = 0; i < 8; i++) own[i] = v + i, row[i] = v * i;\n",
            self.rng.u32(..)
        );
        text += &format!("v += hash({}_double(scale * v, scale) - scale);\n", self.program.kernel);
        self.variables.extend(["mine", "row", "own"].map(|name| (name.into(), Parameter::Words)));
        for function in self.program.functions.iter().rev().take(2) {
            text += &(self.call(function, "2") + &self.statements(2));
        }
        text + "for (int i = 0; i < 8; i++) v = v * 31 + own[i] + row[i] * 3;\nmine[8] = v;\n}\n"
    }

    fn statements(&mut self, most: u32) -> String {
        (0..self.rng.u32(1..=most)).map(|_| self.statement() + &self.check()).collect()
    }

    /// No square leaves 2 when divided by 4, so nothing is ever printed.
    fn check(&mut self) -> String {
        let Some(count) = &mut self.checks else { return String::new() };
        *count += 1;
        format!("CHECK(v + {count}, {count}u) CHECK(v ^ {count}, 1u)\n")
    }

    fn nested(&mut self, converged: bool) -> String {
        let outer = self.converged;
        self.converged &= converged;
        self.depth += 1;
        let text = self.statements(2);
        self.depth -= 1;
        self.converged = outer;
        format!("{{\n{text}}}\n")
    }

    fn statement(&mut self) -> String {
        let (may_nest, bit) = (self.depth < DEEPEST, self.rng.u32(4..28));
        let kernel = self.program.kernel;
        match self.rng.u32(..26) {
            0..=5 => self.random_call(),
            6..=10 if !self.variables.is_empty() => {
                let index = self.rng.usize(..self.variables.len());
                self.touch(index)
            }
            11 if may_nest => {
                format!("if (v >> {bit} & 1) {} else {}", self.nested(false), self.nested(false))
            }
            12 if may_nest => format!("for (int i = 0; i < 2; i++) {}", self.nested(true)),
            13 if may_nest => format!("for (int i = v >> {bit} & 3; i--;) {}", self.nested(false)),
            14 if may_nest => {
                let case = |case| format!("case {case}: {} break;\n", self.nested(false));
                format!("switch (v >> {bit} & 3) {{\n{}}}\n", String::from_iter((0..3).map(case)))
            }
            15 if self.early_return.is_some() => {
                format!("if (v >> {bit} & 1) {}\n", self.early_return.as_deref().unwrap_or(";"))
            }
            16 if self.converged => format!("v += __shfl_xor_sync(~0u, v * 5, {bit});\n"),
            17 | 20 if self.converged => format!(
                "{{ {kernel}_box[threadIdx.x] = v * 5; __syncthreads();
v += {kernel}_box[threadIdx.x ^ {}]; __syncthreads(); }}\n",
                bit + 32
            ),
            18 => format!("v += hash(make<float>(v) * make<float>(v >> {bit}) + 0.1f);\n"),
            19 => format!(
                "v += hash(floorf(count * 0.7f + {bit}) / (count > 4 ? 3.f : count + 1));\n"
            ),
            21 => format!("v = {kernel}_steps[v >> {bit} & 1](v);\n"),
            22..=24 => floats::statement(kernel, &mut self.rng),
            _ => format!("v = (v ^ v >> {bit}) * {}u;\n", self.rng.u32(..) | 1),
        }
    }

    /// Reads a variable, and often writes it.
    fn touch(&mut self, index: usize) -> String {
        let (name, kind) = self.variables[index].clone();
        let place = self.rng.u32(..8);
        match kind {
            Parameter::Value(of) | Parameter::Reference(of) => match self.rng.u32(..4) {
                0 if of.ends_with("_S") => {
                    format!("{name}.tail[v % 3] ^= 5; v = v * 31 + hash({name});\n")
                }
                1 => format!("v = v * 31 + hash({name}); set({name}, v);\n"),
                _ => format!("v = v * 31 + hash({name});\n"),
            },
            Parameter::Words if one_in(&mut self.rng, 5) => format!("v += {name}[v >> 29] ^= 9;\n"),
            Parameter::Words if one_in(&mut self.rng, 3) => {
                format!("for (int i = 0; i < count; i++) v += {name}[i] ^= v >> 3;\n")
            }
            Parameter::Words => format!("{name}[{place}] += v; v ^= {name}[{}] * 3;\n", place / 2),
            Parameter::Object => {
                format!("v += {name}->apply(make<{}_S>(v));\n", self.program.kernel)
            }
            Parameter::Callback => format!("v = {name}(v);\n"),
        }
    }

    fn random_call(&mut self) -> String {
        let allowed = |it: &&Function| self.converged || !it.collective;
        let callees = Vec::from_iter(self.program.functions.iter().filter(allowed));
        if self.calls_left == 0 || callees.is_empty() {
            return "v += 77;\n".into();
        }
        self.calls_left -= 1;
        let callee = pick(&mut self.rng, &callees);
        self.call(callee, "1")
    }

    fn call(&mut self, callee: &Function, fuel: &str) -> String {
        let (mut before, mut arguments, mut after) = (String::new(), String::new(), String::new());
        for (index, parameter) in callee.parameters.iter().enumerate() {
            let fits = self.variables.iter().filter(|(_, kind)| kind == parameter);
            let existing = Vec::from_iter(fits.map(|(name, _)| name.clone()));
            if !existing.is_empty() && !one_in(&mut self.rng, 4) {
                arguments += &format!(", {}", pick(&mut self.rng, &existing));
                continue;
            }
            let name = format!("t{index}");
            let (declaration, digest) = self.temporary(&name, parameter);
            before += &declaration;
            arguments += &format!(", {name}");
            after += &format!("v = v * 31 + {digest}; ");
        }
        let count = pick(&mut self.rng, &["0", "3", "7", "8", "count", "v & 7"]);
        let call = format!("{}(v, {fuel}, {count}{arguments})", callee.name);
        let call = if callee.result.is_some() { format!("v += hash({call})") } else { call };
        format!("{{ {before}{call}; {after}}}\n")
    }

    /// Declares an argument, and gives an expression that shows what the callee did to it.
    fn temporary(&mut self, name: &str, parameter: &Parameter) -> (String, String) {
        let kernel = self.program.kernel;
        let choice = pick(&mut self.rng, &["true", "false", "v >> 11 & 1"]);
        match parameter {
            Parameter::Value(of) | Parameter::Reference(of) => {
                let seed = self.rng.u32(..);
                let seed = if one_in(&mut self.rng, 5) { "" } else { "v + " }.to_owned()
                    + &format!("{seed}u");
                (format!("{of} {name} = make<{of}>({seed}); "), format!("hash({name})"))
            }
            Parameter::Words => {
                (format!("u32 {name}[8] = {{v, ~v}}; "), format!("{name}[0] + {name}[3]"))
            }
            Parameter::Object => (
                format!(
                    "{kernel}_C0 {name}x; {kernel}_C1 {name}y; {kernel}_Base *{name} = &{name}x; \
                     if ({choice}) {name} = &{name}y; {name}->n = v; "
                ),
                format!("{name}->n"),
            ),
            Parameter::Callback => (
                format!("u32 (*{name})(u32) = {choice} ? {kernel}_step0 : {kernel}_step1; "),
                "1".into(),
            ),
        }
    }
}
