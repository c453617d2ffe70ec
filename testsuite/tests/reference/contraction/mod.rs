//! Inlined functions must be fused as ptxas fuses them alone. Its machine code is the judge.

mod probes;

use std::collections::{BTreeMap, HashMap};
use std::fs;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use ptx_link::{Inline, Input, Linker, Outcome, Reason};
use testsuite::{CommandExt, Release, Trial, is_full_sweep, test};

const HEADER: &str = ".version 8.8\n.target sm_90\n.address_size 64\n";
const INPUTS: [&str; 4] = ["a", "b", "c", "d"];
const BRANCH: &str = "@p bra L; st.global.B [out], d; bar.sync 0; L:";
const LOOP_END: &str = "sub.u32 n, n, 1; setp.ne.u32 p, n, 0; @p bra L;";

/// Bodies whose instructions are counted. `.T` is the format and `.B` its bits.
const ANY_FORMAT: [&str; 8] = [
    "mul.T m, a, b; add.T r, m, c;",
    "mul.T m, a, b; mul.T s, c, d; sub.T r, m, s;",
    "mul.T m, a, b; add.T s, m, c; add.T r, s, m;",
    "mul.T m, a, b; add.T r, m, c; st.global.B [out], m;",
    "mul.T m, a, b; selp.B s, m, d, p; add.T r, s, c;",
    "mul.T m, a, b; BRANCH add.T r, m, c;",
    "mul.T m, a, b; add.T m, m, c; mul.T m, m, d; add.T r, m, a;",
    "mov.B r, c; L: .pragma \"nounroll\"; add.T s, r, d; mul.T r, s, b; LOOP_END",
];
const SINGLE: [&str; 12] = [
    "mul.T m, a, 17.0; BRANCH add.T r, m, c;",
    "mul.T m, a, 17.0; BRANCH add.T r, m, c; st.global.B [out], m;",
    "mul.T m, a, b; div.rn.T s, c, d; add.T r, m, s;",
    "mul.T m, a, b; ex2.approx.T s, c; add.T r, m, s;",
    "mul.ftz.T m, a, b; add.T r, m, c;",
    "mul.ftz.T m, a, b; neg.ftz.T s, m; add.ftz.sat.T r, s, c;",
    "mul.T m, a, b; mul.T r, m, 0.5;",
    "div.full.T m, a, b; mul.T s, c, d; add.T r, m, s;",
    "div.approx.ftz.T m, a, b; mul.ftz.T s, c, d; add.ftz.T r, s, m;",
    "rcp.approx.T m, a; add.T r, m, c;",
    "ex2.approx.ftz.T m, a; rcp.approx.ftz.T r, m;",
    "mov.B m, 0x3faf5c29; sin.approx.T s, m; mul.T m, s, s; add.T r, m, a;",
];
/// Bodies in which it depends on what ptxas unrolls or removes, or on the GPU.
const DOUBTFUL: [&str; 25] = [
    "mul.ftz.T m, a, b; add.ftz.T s, m, c; st.global.B [out], s; neg.ftz.T s, m; BRANCH sub.ftz.T r, s, c;",
    "mul.T m, a, 1.7; mul.T s, m, b; div.rn.T c, c, d; sub.T s, c, s; sub.T r, s, m;",
    "mul.T m, a, b; sub.T s, c, m; st.global.B [out], s; rcp.approx.T s, d; add.T r, s, m;",
    "div.full.ftz.T m, a, b; neg.ftz.T s, m; sub.ftz.T r, s, s;",
    "mul.T m, a, b; sub.T r, c, m; setp.lt.T p, m, d; @p bra L; ld.global.B s, [out]; L:",
    "mul.T m, a, b; mov.B r, c; @p bra L; add.T r, m, a; st.global.B [out], r; L:",
    "mul.T m, a, b; add.T s, m, a; mov.B r, m; @p bra L; st.global.B [out], a; mov.B r, s; L:",
    "mul.T m, a, b; add.T r, m, a; st.global.B [out], m; BRANCH st.global.B [out+4], a; st.global.B [out+8], b;",
    "L: mul.T m, a, 0.3; max.T a, a, b; sub.T a, b, a; st.global.B [out], a; LOOP_END add.T r, c, m;",
    "mul.T m, a, a; abs.T s, m; sub.T r, s, c;",
    "mul.T m, a, b; L: .pragma \"nounroll\"; LOOP_END add.T r, m, c;",
    "mul.T m, a, b; L: .pragma \"nounroll\"; ld.global.B s, [out]; add.T r, m, s; st.shared.B [n], r; LOOP_END",
    "@p mov.B c, d; mul.T m, a, b; L: .pragma \"nounroll\"; add.T r, m, c; st.global.B [out], r; LOOP_END",
    "mov.T s, 2.0; div.approx.ftz.T s, s, s; mul.ftz.T m, a, a; mul.ftz.T m, m, s; sub.ftz.T r, m, a;",
    "mul.T m, a, b; L: ld.global.B s, [out]; LOOP_END add.T r, m, s;",
    "mul.T m, a, b; J: .branchtargets M, L; brx.idx n, J; M: add.u32 n, n, 1; L: add.T r, m, c;",
    "mov.T s, 2.0; abs.ftz.T s, s; sqrt.approx.ftz.T s, s; mul.ftz.T m, s, s; sub.ftz.T r, m, s;",
    "mul.T m, a, b; max.T s, m, m; sub.T r, c, s;",
    "mul.ftz.T m, a, b; neg.ftz.T s, m; sub.ftz.T r, c, s;",
    "mul.T m, a, b; @p bra M; setp.eq.u32 p, n, 1; @p bra L; not.b32 n, n; bra L; M: add.u32 n, n, 1; L: add.T r, m, c;",
    "mul.T m, a, b; L: .pragma \"nounroll\"; sub.T r, m, c; st.global.B [out], r; LOOP_END",
    "mov.B r, c; L: add.T s, r, d; mul.T r, s, b; LOOP_END",
    "mul.T m, a, b; shfl.sync.bfly.b32 s, c, 1, 31, -1; add.T r, m, s;",
    "mul.T m, a, b; mov.b32 n, 3; setp.eq.u32 p, n, 0; @p bra L; add.u32 n, n, 1; L: add.T r, m, n;",
    "mov.b32 n, 3; L: cvt.rn.T.u32 s, n; sin.approx.T s, s; add.T a, a, s; LOOP_END mov.B r, a;",
];
/// The bodies of a callee, and of its caller before and after the call, which takes `a` to `d` and gives `r`.
const ACROSS: [[&str; 3]; 12] = [
    ["add.T r, a, c;", "mul.T a, a, b;", ""],
    ["mul.T r, a, b;", "", "sub.T r, c, r;"],
    ["mul.T m, a, b; sub.T r, m, c;", "mov.T a, 1.1; mov.T b, 3.3;", ""],
    ["mul.T r, a, b;", "", "mul.T r, r, 0.5;"],
    ["mul.T m, a, b; add.T s, m, c; st.global.B [out], s; mov.B r, m;", "", "mov.B r, d;"],
    ["div.approx.ftz.T r, a, b;", "", "add.ftz.T r, r, c;"],
    ["div.approx.ftz.T r, a, b;", "", "mul.ftz.T r, r, 4.0;"],
    ["div.approx.ftz.T r, a, b;", "mov.T b, 7.0;", ""],
    ["lg2.approx.ftz.T r, a;", "mov.T a, 7.0; mul.T a, a, a;", ""],
    ["rcp.approx.ftz.T r, a;", "rcp.approx.ftz.T a, a;", ""],
    ["mov.B r, b;", "ex2.approx.ftz.T a, a; div.approx.ftz.T s, c, a; st.global.B [out], s;", ""],
    ["min.T m, a, b; max.T r, m, c;", "mov.T b, 1.0; mov.T c, 0.0;", ""],
];
/// The same, where ptxas would see through a call that stays in a whole program.
const KEPT: [[&str; 3]; 4] = [
    ["lg2.approx.ftz.T r, a;", "mov.T a, 7.0;", ""],
    ["mov.T r, 7.0;", "", "lg2.approx.ftz.T r, r;"],
    ["mul.T r, a, b; add.T s, r, c; st.global.B [out+4], s;", "", "mov.B r, d;"],
    ["sub.T r, a, b;", "mul.T c, a, b; add.T s, c, d; st.global.B [out+4], s;", ""],
];

pub(crate) fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for release in [Release::V13_0, Release::V13_5] {
        let name = |what| format!("contraction::{what}::{}", release.name());
        tests.push(test(name("same_bits"), move || same_bits(release)));
        tests.push(test(name("halves_stay_apart"), move || halves_stay_apart(release)));
        tests.push(test(name("same_instructions"), move || same_instructions(release)));
        tests.push(test(name("kept_calls_in_a_whole_program"), move || kept_calls(release)));
    }
    tests.extend(probes::tests());
    tests.push(test("contraction::calls_stay_in_doubt", calls_stay_in_doubt));
    tests.push(test("contraction::equal_powers_stay_apart", equal_powers_stay_apart));
    tests.push(test("contraction::recomputed_product", calls_stay_behind_a_recomputed_product));
    tests
}

/// A callee, and the code around its call.
struct Case {
    format: &'static str,
    bodies: [String; 3],
}

impl Case {
    fn alone(format: &'static str, body: &str) -> Case {
        Case { format, bodies: [body, "", ""].map(String::from) }
    }

    /// The modules of the callee `f{index}` and the caller `g{index}`.
    fn texts(&self, index: usize) -> [String; 2] {
        let [callee, before, after] = &self.bodies;
        let formals = INPUTS.map(|it| format!(".reg .B {it}0, ")).concat();
        let header = |name| {
            format!(".func (.reg .B r0) {name}{index}({formals}.reg .b64 out, .reg .b32 n0)")
        };
        let copies = INPUTS.map(|it| format!("mov.B {it}, {it}0; ")).concat();
        let define = |name, body: &str| {
            format!(
                ".visible {} {{ .reg .B a, b, c, d, m, r, s, v<12>; .reg .b32 n; .reg .pred p;
                {copies} mov.b32 n, n0; setp.eq.u32 p, n, 0; {body} mov.B r0, r; ret; }}\n",
                header(name)
            )
        };
        let call = format!("{before} call (r), f{index}, (a, b, c, d, out, n); {after}");
        let bits = match self.format {
            ".f16" | ".bf16" => ".b16",
            ".f64" => ".b64",
            _ => ".b32",
        };
        [define("f", callee), format!(".extern {};\n{}", header("f"), define("g", &call))].map(
            |text| {
                let text = text.replace("BRANCH", BRANCH).replace("LOOP_END", LOOP_END);
                text.replace(".T", self.format).replace(".B", bits)
            },
        )
    }
}

/// The instructions of each function.
type Listing = HashMap<String, Vec<String>>;

/// All the callees, and all the callers.
fn modules(cases: &[Case]) -> [String; 2] {
    let texts = Vec::from_iter(cases.iter().enumerate().map(|(index, it)| it.texts(index)));
    [0, 1].map(|side| texts.iter().fold(HEADER.to_owned(), |all, it| all + &it[side]))
}

/// The machine code of the two modules assembled apart, and that of our link.
fn assemble(cases: &[Case], release: Release) -> Result<[Listing; 2]> {
    let modules = modules(cases);
    let inputs = modules.iter().map(|text| Input::from_text("m.ptx", text));
    let linked = Linker::new().ask_ptxas(false).relocatable(true).link(&Vec::from_iter(inputs))?;
    let kept = linked.decisions.iter().filter(|it| it.outcome != Outcome::Inlined);
    let kept = Vec::from_iter(kept.map(ToString::to_string));
    ensure!(kept.is_empty() && linked.decisions.len() == cases.len(), "{kept:?}");
    let mut apart = disassemble(&modules[0], release)?;
    apart.extend(disassemble(&modules[1], release)?);
    Ok([apart, disassemble(&linked.module.to_string(), release)?])
}

/// As one power with two uses, they would each need a reciprocal.
fn equal_powers_stay_apart() -> Result<()> {
    let callee = "ex2.approx.ftz.T m, a; div.approx.ftz.T r, b, m;";
    let before = "call (s), f0, (a, c, b, d, out, n); st.global.B [out], s;";
    let modules =
        modules(&[Case { format: ".f32", bodies: [callee, before, ""].map(String::from) }]);
    let inputs = modules.map(|text| Input::from_text("m.ptx", text));
    let linked = Linker::new().ask_ptxas(false).relocatable(true).link(&inputs)?.module.to_string();
    let code = disassemble(&linked, Release::V13_5)?["g0"].join("\n");
    ensure!(code.contains("MUFU.EX2") && !code.contains("MUFU.RCP"), "{code}");
    Ok(())
}

fn disassemble(ptx: &str, release: Release) -> Result<Listing> {
    disassemble_with(ptx, release, &["-c"])
}

fn disassemble_with(ptx: &str, release: Release, options: &[&str]) -> Result<Listing> {
    listing(&release.tool("ptxas")?.assemble(ptx, "sm_90", options)?)
}

fn listing(bytes: &[u8]) -> Result<Listing> {
    let cubin = tempfile::NamedTempFile::new()?;
    fs::write(&cubin, bytes)?;
    let text =
        Release::V13_5.tool("nvdisasm")?.command().args(["-c", "-ndf"]).arg(cubin.path()).run()?;
    let function = |section: &str| {
        let instructions =
            section.lines().filter_map(|line| line.split_once("*/")?.1.split_once(';'));
        let instructions = instructions.map(|(it, _)| it.trim().replace(".reuse", ""));
        Some((section.split_once(':')?.0.to_owned(), instructions.collect()))
    };
    Ok(text.split("\n.text.").skip(1).filter_map(function).collect())
}

/// Random formulas, in which products compete for additions, are computed from both listings.
fn same_bits(release: Release) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let count = if is_full_sweep() { 3000 } else { 80 };
    let cases = Vec::from_iter((0..count).map(|_| Case::alone(".f32", &formula(&mut rng))));
    let [apart, linked] = assemble(&cases, release)?;
    for (index, case) in cases.iter().enumerate() {
        for _ in 0..8 {
            let inputs = [(); 4].map(|()| rng.f32() + 0.5);
            let expected = compute(&apart[&format!("f{index}")], inputs)?;
            let actual = compute(&linked[&format!("g{index}")], inputs)?;
            ensure!(!expected.is_empty() && actual == expected, "{}", case.bodies[0]);
        }
    }
    Ok(())
}

fn formula(rng: &mut Rng) -> String {
    let (mut values, mut products) = (Vec::from(INPUTS.map(String::from)), vec!["a".to_owned()]);
    let (mut text, mut unused) = (String::new(), Vec::new());
    for index in 0..rng.u32(3..12) {
        let opcode = ["mul", "mul", "add", "sub", "add", "sub", "neg"]
            [rng.usize(..if index < 2 { 2 } else { 7 })];
        let [a, b] = [(); 2].map(|()| {
            let from = if opcode != "mul" && rng.u32(..3) > 0 { &products } else { &values };
            from[rng.usize(..from.len())].clone()
        });
        let operands = if opcode == "neg" { vec![a] } else { vec![a, b] };
        text += &format!("{opcode}.T v{index}, {}; ", operands.join(", "));
        unused.retain(|it| !operands.contains(it));
        products.extend(matches!(opcode, "mul" | "neg").then(|| format!("v{index}")));
        values.push(format!("v{index}"));
        unused.push(format!("v{index}"));
    }
    let store = |(index, value)| format!("st.volatile.global.B [out+{}], {value}; ", 16 * index);
    text + &String::from_iter(unused.iter().enumerate().map(store)) + "mov.B r, a;"
}

/// What straight-line machine code stores, given its first four arguments.
fn compute(instructions: &[String], inputs: [f32; 4]) -> Result<Vec<f32>> {
    let mut registers =
        HashMap::<&str, f32>::from_iter(["R4", "R5", "R6", "R7"].into_iter().zip(inputs));
    let mut stored = Vec::new();
    for (opcode, operands) in instructions.iter().filter_map(|it| it.split_once(' ')) {
        let operands = Vec::from_iter(operands.split(", "));
        let read = |at: usize| {
            let name = operands.get(at).context("too few operands")?;
            let value = registers.get(name.trim_start_matches('-')).copied().unwrap_or(0.0);
            anyhow::Ok(if name.starts_with('-') { -value } else { value })
        };
        let result = match opcode {
            "FMUL" => read(1)? * read(2)?,
            "FADD" => read(1)? + read(2)?,
            "FFMA" => read(1)?.mul_add(read(2)?, read(3)?),
            "MOV" => read(1)?,
            "IMAD.MOV.U32" => read(3)?,
            _ if opcode.starts_with('F') => bail!("unexpected `{opcode}`"),
            _ => {
                stored.extend(opcode.starts_with("STG").then(|| read(1)).transpose()?);
                continue;
            }
        };
        registers.insert(operands[0], result);
    }
    Ok(stored)
}

/// Our function has the arithmetic of the caller and the callee together.
fn same_instructions(release: Release) -> Result<()> {
    let formats = [".f32", ".f64", ".f16", ".f16x2", ".bf16", ".bf16x2"];
    let mut cases = Vec::from_iter(
        formats.into_iter().flat_map(|it| ANY_FORMAT.map(|body| Case::alone(it, body))),
    );
    cases.extend(SINGLE.map(|body| Case::alone(".f32", body)));
    cases.extend(ACROSS.map(|bodies| Case { format: ".f32", bodies: bodies.map(String::from) }));
    let [apart, linked] = assemble(&cases, release)?;
    let mut faults = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let [callee, caller] = ["f", "g"].map(|name| format!("{name}{index}"));
        let expected = arithmetic(apart[&callee].iter().chain(&apart[&caller]));
        let actual = arithmetic(linked[&caller].iter());
        if expected.is_empty() || actual != expected {
            faults.push(format!("{} {:?}: {actual:?}, not {expected:?}", case.format, case.bodies));
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn kept_calls(release: Release) -> Result<()> {
    let kernel = ".entry k(.param .b64 data) { .reg .b32 v<6>; .reg .b64 out; ld.param.b64 out, [data];
        ld.global.v4.b32 {v0, v1, v2, v3}, [out]; call (v4), g0, (v0, v1, v2, v3, out, v3); st.global.b32 [out], v4; }";
    for bodies in KEPT {
        let [callee, caller] = Case { format: ".f32", bodies: bodies.map(String::from) }.texts(0);
        let modules = [format!("{HEADER}{callee}"), format!("{HEADER}{caller}{kernel}")];
        let apart = [disassemble(&modules[0], release)?, disassemble(&modules[1], release)?];
        let expected = arithmetic(apart.iter().flat_map(|it| it.values().flatten()));
        for aggressive in [false, true] {
            let inputs = modules.each_ref().map(|it| Input::from_text("m.ptx", it));
            let linked = Linker::new()
                .ask_ptxas(false)
                .inline(Inline::None)
                .aggressive(aggressive)
                .link(&inputs)?;
            let whole = disassemble_with(&linked.module.to_string(), release, &[])?;
            let actual = arithmetic(whole["k"].iter());
            ensure!((actual == expected) != aggressive, "{bodies:?}: {actual:?} and {expected:?}");
        }
    }
    Ok(())
}

fn calls_stay_in_doubt() -> Result<()> {
    let rivals = (".f16x2", "mul.T m, a, b; sub.T s, m, c; mul.T s, s, d; sub.T r, m, s;");
    let carried =
        "M: @p bra N; ld.volatile.B a, [out]; N: sub.u32 n, n, 1; setp.ne.u32 p, n, 0; @p bra M;
        mov.B s, 0xbf733d75; mul.T m, s, a; setp.eq.u32 p, c, 0; BRANCH add.T r, c, m;";
    let apart = "mov.B s, 0x3f153c27; mul.T m, a, s; @p st.global.B [out], d; sub.T r, c, m;";
    let by_one = (".f16", "mul.T m, a, b; mov.B s, 0x3c00; mul.T m, m, s; add.T r, m, c;");
    let pairs = [rivals, by_one, (".f16x2", apart), (".f16x2", carried), (".bf16x2", carried)];
    for (format, body) in DOUBTFUL.map(|it| (".f32", it)).into_iter().chain(pairs) {
        let modules = Case::alone(format, body)
            .texts(0)
            .map(|it| Input::from_text("m.ptx", HEADER.to_owned() + &it));
        for (aggressive, outcome) in
            [(false, Outcome::Kept(Reason::Rounding)), (true, Outcome::Inlined)]
        {
            let linked = Linker::new()
                .ask_ptxas(false)
                .relocatable(true)
                .aggressive(aggressive)
                .link(&modules)?;
            ensure!(linked.decisions[0].outcome == outcome, "{body}: {}", linked.decisions[0]);
        }
    }
    Ok(())
}

/// ptxas pairs these two instructions, and would give both the second addend.
fn halves_stay_apart(release: Release) -> Result<()> {
    let callee = "or.b16 s, d, 15360; selp.b16 m, c, s, p; fma.rn.T r, a, b, m;";
    let before = "fma.rn.T m, a, b, c;";
    let after = "st.global.B [out], m; st.global.B [out+8], r; mov.B r, a;";
    let case = Case { format: ".f16", bodies: [callee, before, after].map(String::from) };
    let [_, linked] = assemble(&[case], release)?;
    let fused = Vec::from_iter(linked["g0"].iter().filter(|it| it.starts_with("HFMA2")));
    let has_two_addends = fused.len() == 2 || matches!(fused[..], [it] if !it.ends_with("H0_H0"));
    ensure!(has_two_addends, "{fused:?}");
    Ok(())
}

/// ptxas may compute the product again after a call, where it then has one use.
fn calls_stay_behind_a_recomputed_product() -> Result<()> {
    let callee = format!("{HEADER}.visible .func f() {{ ret; }}");
    for body in [
        "mul.f32 m, a, a; add.f32 s, m, b; call f; mul.f32 r, m, s;",
        "neg.f32 s, a; mul.f32 m, s, b; call f; add.f32 r, m, b;",
        "mov.b32 s, %tid.x; not.b32 r, s; mul.f32 m, s, r; call f; add.f32 r, m, b;",
        "{ .reg .pred p; setp.lt.f32 p, b, 2.0; selp.f32 s, a, a, p; } mul.f32 m, s, b; call f; add.f32 r, m, b;",
        "mov.b32 s, %tid.x; mul.f32 m, s, s; add.f32 r, m, b; mul.f32 r, r, m; call f;",
        "mul.f32 s, b, 1.7; mul.f32 m, s, b; call f; add.f32 r, s, m;",
        "mul.f32 m, b, b; add.f32 r, m, 3.0; st.global.f32 [data], m; call f;",
    ] {
        let kernel = format!(
            "{HEADER}.extern .func f(); .global .f32 data[2];
            .entry k(.param .f32 scale) {{ .reg .b32 a, b, m, r, s;
            ld.param.f32 a, [scale]; ld.global.f32 b, [data]; {body} st.global.f32 [data+4], r; }}"
        );
        let linked = Linker::new()
            .ask_ptxas(false)
            .link(&[&callee, &kernel].map(|it| Input::from_text("m.ptx", it)))?;
        let decision = &linked.decisions[0];
        ensure!(decision.outcome == Outcome::Kept(Reason::Rounding), "{body}: {decision}");
    }
    Ok(())
}

/// How often each instruction that rounds occurs.
fn arithmetic<'a>(instructions: impl Iterator<Item = &'a String>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    for instruction in instructions {
        let opcode = instruction.split(' ').find(|word| !word.starts_with('@')).unwrap_or_default();
        // `HFMA2` also stands in for moves, products and sums.
        let opcode = match opcode.get(..5) {
            Some("HFMA2" | "HADD2") if instruction.contains("-RZ, RZ") => continue,
            Some("HFMA2" | "HMUL2" | "HADD2") => "half",
            _ => opcode,
        };
        if ["FMUL", "FADD", "FFMA", "FMNMX", "DMUL", "DADD", "DFMA", "MUFU", "half"]
            .iter()
            .any(|it| opcode.starts_with(it))
        {
            *counts.entry(opcode).or_default() += 1;
        }
    }
    counts
}
