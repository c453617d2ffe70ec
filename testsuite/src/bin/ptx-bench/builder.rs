//! Building, checking and printing a million instructions, beside writing the same text with `write!`; and taking
//! small modules to cubins, beside ptxas alone.

use std::fmt::Write;
use std::hint::black_box;

use anyhow::{Result, ensure};
use ptx_link::Build;
use ptx_parser::builder::ModuleBuilder;
use ptx_parser::{Module, Target};
use testsuite::Tool;
use testsuite::measure::{median, seconds};

/// Each round is five instructions.
const ROUNDS: u32 = 200_000;
const SMALL_MODULES: u32 = 24;

pub(crate) fn run() -> Result<()> {
    ensure!(built(ROUNDS, false)?.to_string() == written()?, "the two texts differ");
    let (mut linted, mut validated, mut theirs) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..5 {
        for (times, lints) in [(&mut linted, true), (&mut validated, false)] {
            times.push(seconds(|| built(ROUNDS, lints).map(|it| drop(black_box(it.to_string()))))?);
        }
        theirs.push(seconds(|| written().map(black_box).map(drop))?);
    }
    println!("| A million instructions | ms | Against `write!` |\n|---|--:|--:|");
    let rows = [("`write!`", theirs), ("Builder", linted), ("With `allow(\"all\")`", validated)];
    print_rows(&rows.map(|(name, times)| (name, median(times))));
    to_cubins()
}

/// The cache is off, so that each module is assembled.
fn to_cubins() -> Result<()> {
    let modules: Vec<_> = (1..=SMALL_MODULES).map(|it| built(it, true)).collect::<Result<_>>()?;
    let (ptxas, mut build) = (Tool::any("ptxas")?, Build::new());
    let jit = build.arch("sm_90").ptxas(ptxas.path()).cache(None).jit()?;
    let each = |make: &dyn Fn(Module) -> Result<()>| {
        seconds(|| modules.iter().cloned().try_for_each(make))
    };
    let together = || {
        let named = modules.iter().map(|module| ("k", module.clone()));
        Ok(build.jit()?.cubins(named).into_iter().try_for_each(|it| it.map(drop))?)
    };
    println!("\n| {SMALL_MODULES} small modules to cubins | ms | Against ptxas |\n|---|--:|--:|");
    print_rows(&[
        ("ptxas alone", each(&|it| ptxas.assemble(it.to_string(), "sm_90", &[]).map(drop))?),
        (
            "`Build::build_cubin`",
            each(&|it| Ok(build.clone().module("k", it).build_cubin().map(drop)?))?,
        ),
        ("`Jit::cubin`", each(&|it| Ok(jit.cubin("k", it).map(drop)?))?),
        ("`Jit::cubins`", seconds(together)?),
    ]);
    Ok(())
}

/// Each row is a name with its seconds, and the first is the peer's.
fn print_rows(rows: &[(&str, f64)]) {
    for (name, time) in rows {
        println!("| {name} | {:.0} | {:.2} |", time * 1e3, time / rows[0].1);
    }
}

fn built(rounds: u32, lints: bool) -> Result<Module> {
    let mut module = ModuleBuilder::new(Target::sm(80));
    if !lints {
        module.allow("all");
    }
    let mut k = module.kernel("k");
    let data = k.pointer_param::<f32>("data");
    let (mut sum, mut count) = (k.variable(0.0_f32), k.variable(0_u32));
    for round in 0..black_box(rounds) {
        let place = data.offset(round.cast_signed() + 1);
        let value = k.load(place);
        let scaled = k.mul(value, round as f32);
        sum = k.mul_add(scaled, value, sum);
        count = k.add(count, round);
        k.store(place, sum);
    }
    Ok(module.finish()?)
}

fn written() -> Result<String> {
    let mut out = String::from(
        ".version 7.0\n.target sm_80\n.address_size 64\n\n.visible .entry k(\n\t.param .u64 %arg0_data\n)\n{\n",
    );
    writeln!(
        out,
        "\t.reg .b32 %r<{}>;\n\t.reg .b64 %rd<2>;\n\t.reg .f32 %f<{}>;",
        ROUNDS + 1,
        3 * ROUNDS + 1
    )?;
    out += "\tld.param.u64 %rd0, [%arg0_data];\n\tcvta.to.global.u64 %rd1, %rd0;\n\tmov.f32 %f0, 0f00000000;\n\tmov.b32 %r0, 0;\n";
    let data = black_box(1);
    for round in 0..black_box(ROUNDS) {
        let (offset, [before, value, scaled, sum]) =
            (4 * round + 4, [0, 1, 2, 3].map(|at| 3 * round + at));
        writeln!(out, "\tld.global.f32 %f{value}, [%rd{data}+{offset}];")?;
        writeln!(out, "\tmul.rn.f32 %f{scaled}, %f{value}, 0f{:08X};", (round as f32).to_bits())?;
        writeln!(out, "\tfma.rn.f32 %f{sum}, %f{scaled}, %f{value}, %f{before};")?;
        writeln!(out, "\tadd.u32 %r{}, %r{round}, {round};", round + 1)?;
        writeln!(out, "\tst.global.f32 [%rd{data}+{offset}], %f{sum};")?;
    }
    Ok(out + "\tret;\n}\n")
}
