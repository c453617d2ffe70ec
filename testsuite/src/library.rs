//! Seeded modules of several kernels that share data, shared memory and functions in many ways.

use fastrand::Rng;

const VARIABLES: usize = 5;
const FUNCTIONS: usize = 3;

/// A generated module. Each kernel `k0`, `k1`, … takes `out` and is launched as the link cases'
/// `test` is. Run in one order, they always give the same results.
pub struct Library {
    /// The module, for sm_75 and PTX 8.0.
    pub ptx: String,
    /// The names of its kernels.
    pub kernels: Vec<String>,
    /// The names of its `.global` variables that hold no address.
    pub globals: Vec<String>,
}

const PRELUDE: &str = ".version 8.0\n.target sm_75\n.address_size 64
.extern .func (.param .b64 block) malloc(.param .b64 size);
.extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
.extern .func free(.param .b64 block);
";

/// `%x` is the running value, and `%at` the offset of the thread's own word.
const LOCALS: &str = ".reg .b32 %x, %y, %at; .reg .b64 %a, %b; .reg .f64 %d; .reg .pred %p;
    mov.u32 %at, %tid.x; shl.b32 %at, %at, 2;";

impl Library {
    /// The module with this many kernels that `seed` gives.
    pub fn generate(seed: u64, kernels: usize) -> Library {
        let mut rng = Rng::with_seed(seed);
        // Each module does without some features, or all would look alike to ptxas.
        let steps = STEPS.iter().copied().filter(|_| rng.u8(..3) != 0).chain([arithmetic as Step]);
        let steps: Vec<_> = steps.collect();
        let mut generator = Generator { rng, steps, callable: 0, labels: 0 };
        let mut ptx = PRELUDE.to_owned() + &generator.data();
        for index in 0..FUNCTIONS {
            ptx += &generator.function(index);
        }
        let kernels: Vec<_> = (0..kernels).map(|index| format!("k{index}")).collect();
        for name in &kernels {
            ptx += &generator.kernel(name);
        }
        if ptx.contains("dynamic;") || generator.rng.bool() {
            let alignment = 4 << generator.rng.u8(..6);
            let dynamic = format!(".extern .shared .align {alignment} .b8 dynamic[];\n");
            ptx.insert_str(PRELUDE.len(), &dynamic);
        }
        Library { ptx, kernels, globals: (0..VARIABLES).map(|index| format!("g{index}")).collect() }
    }
}

type Step = fn(&mut Generator) -> String;

const STEPS: [Step; 14] = [
    add_to_global,
    follow_pointer,
    read_fixed,
    read_constant,
    read_constant_indexed,
    module_shared,
    own_shared,
    dynamic_shared,
    call,
    divide,
    print,
    allocate,
    jump_table,
    local_array,
];

struct Generator {
    rng: Rng,
    steps: Vec<Step>,
    /// How many functions are defined so far.
    callable: usize,
    labels: usize,
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn variable(&mut self) -> usize {
        self.rng.usize(..VARIABLES)
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.labels += 1;
        format!("{stem}{}", self.labels)
    }

    fn data(&mut self) -> String {
        let mut text = ".global .b8 nothing[] = {0};\n".to_owned();
        text += ".global .u32 fixed = 77;\n.const .u32 constant_fixed = 78;\n";
        for index in 0..VARIABLES {
            for (space, stem) in [(".global", "g"), (".const", "c"), (".shared", "s")] {
                let linkage = self.pick(&["", "", ".visible ", ".weak "]);
                let (alignment, words) = (4 << self.rng.u8(..4), 32 + self.rng.u8(..9));
                text += &format!("{linkage}{space} .align {alignment} .u32 {stem}{index}[{words}]");
                if space != ".shared" && self.rng.bool() {
                    text += &format!(" = {{{}, {}}}", self.rng.u16(..), self.rng.u16(..));
                }
                text += ";\n";
            }
        }
        let (first, second) = (self.variable(), self.variable());
        text + &format!(".global .u64 pointer = generic(g{first}) + 4;\n")
            + &format!(".visible .const .u64 constant_pointer = generic(g{second});\n")
    }

    fn steps(&mut self) -> String {
        let step = |_| {
            let step = self.steps[self.rng.usize(..self.steps.len())];
            step(self) + "\n    "
        };
        (0..3).map(step).collect()
    }

    fn function(&mut self, index: usize) -> String {
        let steps = self.steps();
        let recursion = match self.rng.u8(..4) {
            0 => format!(
                "ld.param.u32 %y, [value]; and.b32 %y, %y, 3; setp.eq.u32 %p, %y, 0; @%p bra done;
    {{ .param .b32 in, out; sub.u32 %y, %y, 1; st.param.b32 [in], %y;
    call.uni (out), f{index}, (in); ld.param.u32 %y, [out]; xor.b32 %x, %x, %y; }} done:"
            ),
            _ => String::new(),
        };
        self.callable += 1;
        format!(
            ".func (.param .b32 result) f{index}(.param .b32 value) {{
    {LOCALS} ld.param.u32 %x, [value];
    {steps}{recursion}
    st.param.b32 [result], %x; ret;\n}}\n"
        )
    }

    fn kernel(&mut self, name: &str) -> String {
        let bounds = self.pick(&["", "", ".maxntid 64", ".maxnreg 40", ".reqntid 32"]);
        let steps = self.steps();
        format!(
            ".visible .entry {name}(.param .u64 out) {bounds} {{
    {LOCALS} mov.u32 %x, %tid.x;
    {steps}ld.param.u64 %a, [out]; cvt.u64.u32 %b, %at; add.u64 %a, %a, %b; st.u32 [%a], %x; ret;
}}\n"
        )
    }
}

fn arithmetic(it: &mut Generator) -> String {
    format!("mad.lo.u32 %x, %x, {}, {};", it.rng.u16(3..), it.rng.u16(..))
}

fn add_to_global(it: &mut Generator) -> String {
    let global = it.variable();
    format!(
        "mov.u64 %a, g{global}; cvt.u64.u32 %b, %at; add.u64 %a, %a, %b;
    atom.global.add.u32 %y, [%a], %x; add.u32 %x, %x, %y;"
    )
}

fn follow_pointer(it: &mut Generator) -> String {
    let load = it.pick(&["ld.global.u64 %a, [pointer];", "ld.const.u64 %a, [constant_pointer];"]);
    format!("{load} bar.sync 0; ld.u32 %y, [%a]; bar.sync 0; add.u32 %x, %x, %y;")
}

/// A private scalar that nothing writes is what ptxas would fold, if it folded anything.
fn read_fixed(it: &mut Generator) -> String {
    let load = it.pick(&["ld.global.nc.u32 %y, [fixed];", "ld.const.u32 %y, [constant_fixed];"]);
    format!("{load} add.u32 %x, %x, %y;")
}

fn read_constant(it: &mut Generator) -> String {
    format!("ld.const.u32 %y, [c{}+4]; add.u32 %x, %x, %y;", it.variable())
}

fn read_constant_indexed(it: &mut Generator) -> String {
    let constant = it.variable();
    format!(
        "mov.u32 %y, c{constant}; add.u32 %y, %y, %at; ld.const.u32 %y, [%y]; add.u32 %x, %x, %y;"
    )
}

fn exchange_through(array: &str) -> String {
    format!(
        "mov.u32 %y, {array}; add.u32 %y, %y, %at; st.shared.u32 [%y], %x; bar.sync 0;
    ld.shared.u32 %y, [{array}+8]; bar.sync 0; add.u32 %x, %x, %y;"
    )
}

fn module_shared(it: &mut Generator) -> String {
    exchange_through(&format!("s{}", it.variable()))
}

fn own_shared(it: &mut Generator) -> String {
    let (name, alignment, bytes) = (it.fresh("own"), 4 << it.rng.u8(..3), it.rng.u8(128..));
    format!(".shared .align {alignment} .b8 {name}[{bytes}]; {}", exchange_through(&name))
}

fn dynamic_shared(_: &mut Generator) -> String {
    exchange_through("dynamic")
}

/// All threads pass the same value, so that they meet at the callee's barriers.
fn call(it: &mut Generator) -> String {
    if it.callable == 0 {
        return arithmetic(it);
    }
    let (callee, value) = (it.rng.usize(..it.callable), it.rng.u8(..));
    format!(
        "{{ .param .b32 in, out; st.param.b32 [in], {value}; call.uni (out), f{callee}, (in);
    ld.param.u32 %y, [out]; add.u32 %x, %x, %y; }}"
    )
}

/// ptxas expands these into calls of its own helpers.
fn divide(it: &mut Generator) -> String {
    let float = "cvt.rn.f64.u32 %d, %x; div.rn.f64 %d, 1234567.891e9, %d; cvt.rzi.u32.f64 %x, %d;";
    let integer = "cvt.u64.u32 %a, %x; or.b64 %a, %a, 1; div.u64 %a, -7, %a; cvt.u32.u64 %x, %a;";
    it.pick(&[float, integer]).to_owned()
}

fn print(_: &mut Generator) -> String {
    "{ .param .b64 format, values; .param .b32 count; cvta.global.u64 %a, nothing;
    st.param.b64 [format], %a; st.param.b64 [values], 0; call.uni (count), vprintf, (format, values); }"
        .to_owned()
}

fn allocate(_: &mut Generator) -> String {
    "{ .param .b64 size, block; st.param.b64 [size], 8; call.uni (block), malloc, (size);
    ld.param.u64 %a, [block]; } st.volatile.u32 [%a], %x; ld.volatile.u32 %x, [%a];
    { .param .b64 block; st.param.b64 [block], %a; call.uni free, (block); }"
        .to_owned()
}

fn jump_table(it: &mut Generator) -> String {
    let [table, end] = ["$table", "$end"].map(|stem| it.fresh(stem));
    let cases: Vec<_> = (0..8).map(|_| it.fresh("$case")).collect();
    let case = |label| format!("{label}: {} bra {end};\n    ", arithmetic(it));
    let bodies: String = cases.iter().map(case).collect();
    let cases = cases.join(", ");
    format!(
        "and.b32 %y, %x, 7; {table}: .branchtargets {cases}; brx.idx %y, {table}; {bodies}{end}:"
    )
}

fn local_array(it: &mut Generator) -> String {
    let name = it.fresh("__local_depot");
    format!(
        ".local .align 4 .b8 {name}[128]; mov.u32 %y, {name}; add.u32 %y, %y, %at;
    st.local.u32 [%y], %x; st.local.u32 [{name}], 5; ld.local.u32 %x, [%y];"
    )
}
