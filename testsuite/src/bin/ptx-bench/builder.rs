//! Building, validating and printing a million instructions, beside writing the same text with `write!`.

use std::fmt::Write;
use std::hint::black_box;

use anyhow::{Result, ensure};
use ptx_parser::Target;
use ptx_parser::builder::ModuleBuilder;
use testsuite::measure::{median, seconds};

/// Each round is five instructions.
const ROUNDS: u32 = 200_000;

pub(crate) fn run() -> Result<()> {
    ensure!(built()? == written()?, "the two texts differ");
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..11 {
        ours.push(seconds(|| built().map(black_box).map(drop))?);
        theirs.push(seconds(|| written().map(black_box).map(drop))?);
    }
    let (ours, theirs) = (median(ours), median(theirs));
    println!("| Builder, ms | `write!`, ms | Ratio |\n|---|---|---|");
    println!("| {:.0} | {:.0} | {:.2} |", ours * 1e3, theirs * 1e3, ours / theirs);
    Ok(())
}

fn built() -> Result<String> {
    let mut module = ModuleBuilder::new(Target::sm(80));
    let mut k = module.kernel("k");
    let data = k.pointer_param::<f32>("data");
    let (mut sum, mut count) = (k.variable(0.0_f32), k.variable(0_u32));
    for round in 0..black_box(ROUNDS) {
        let place = data.offset(round.cast_signed() + 1);
        let value = k.load(place);
        let scaled = k.mul(value, round as f32);
        sum = k.mul_add(scaled, value, sum);
        count = k.add(count, round);
        k.store(place, sum);
    }
    Ok(module.finish()?.to_string())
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
