//! The tree holds a constant expression as its value, which has to be the one that ptxas works out.

use std::slice;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use ptx_parser::{Source, parse};
use testsuite::{Release, Trial, is_full_sweep, test};

use crate::sections::code_and_data;

const INTEGERS: &str = "0 1 2 7 63 64 65 1U 5U 017 0b101 WARP_SZ 0x80000000 4294967297 \
    0x7FFFFFFFFFFFFFFF 0x8000000000000000 18446744073709551615";
const DOUBLES: &str =
    "0.0 1.0 0.1 .5 5. 1e308 3e-308 16777217.0 0d8000000000000000 0d0000000000000001";
const COMPARISONS: &str = "< > <= >= == !=";
const DEPTH: u32 = 3;

pub(crate) fn tests() -> Vec<Trial> {
    vec![
        test("constants::integers", || agree(".u64", integer)),
        test("constants::doubles", || agree(".f64", double)),
    ]
}

fn agree(ty: &str, draw: fn(&mut Rng, u32) -> String) -> Result<()> {
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    let module = |values: &[String]| {
        let values = values.join(",\n");
        format!(
            ".version 8.0 .target sm_80 .address_size 64 .visible .global {ty} a[] = {{{values}}};"
        )
    };
    let printed = |values: &[String]| {
        parse(&Source::new("m.ptx", module(values))).into_result().map(|it| it.to_string())
    };
    let data = |text: String| -> Result<Vec<u8>> {
        let sections = code_and_data(&ptxas.assemble(text, "sm_80", &["-c"])?)?;
        Ok(sections.into_iter().find(|it| it.0 == ".nv.global.init").context("no data")?.2)
    };
    let mut rng = Rng::with_seed(1);
    let drawn = (0..if is_full_sweep() { 30_000 } else { 3_000 }).map(|_| draw(&mut rng, DEPTH));
    let (taken, refused): (Vec<_>, Vec<_>) =
        drawn.partition(|it| printed(slice::from_ref(it)).is_ok());

    let (ours, theirs) = (data(printed(&taken)?)?, data(module(&taken))?);
    ensure!(ours.len() == 8 * taken.len() && ours.len() == theirs.len());
    for (text, (ours, theirs)) in taken.iter().zip(ours.chunks(8).zip(theirs.chunks(8))) {
        ensure!(ours == theirs, "{text} is {theirs:02x?} to ptxas, and {ours:02x?} to us");
    }
    // ptxas stops at the first of these, so each takes a run.
    for text in refused.chunks(1).take(20) {
        ensure!(data(module(text)).is_err(), "only we refuse {text:?}");
    }
    Ok(())
}

fn integer(rng: &mut Rng, depth: u32) -> String {
    let Some(below) = depth.checked_sub(1) else { return pick(rng, INTEGERS) };
    let [a, b, c] = [(); 3].map(|()| operand(rng, below, integer));
    match rng.u32(..8) {
        0 => format!("{} {a}", pick(rng, "- + ~ ! (.s64) (.u64)")),
        1 => format!("{a} ? {b} : {c}"),
        2 => format!("{a} {} {b}", pick(rng, COMPARISONS)),
        3 => format!(
            "(({}) {} ({}))",
            double(rng, below),
            pick(rng, COMPARISONS),
            double(rng, below)
        ),
        // The divisor is never -1, by which the lowest number crashes ptxas.
        4 => format!("{a} / {}", pick(rng, INTEGERS)),
        _ => format!("{a} {} {b}", pick(rng, "+ - * % << >> & | ^ && ||")),
    }
}

fn double(rng: &mut Rng, depth: u32) -> String {
    let Some(below) = depth.checked_sub(1) else { return pick(rng, DOUBLES) };
    let [a, b] = [(); 2].map(|()| operand(rng, below, double));
    if rng.u32(..4) == 0 { format!("- {a}") } else { format!("{a} {} {b}", pick(rng, "+ - * /")) }
}

/// Without parentheses, it tests precedence.
fn operand(rng: &mut Rng, deepest: u32, draw: fn(&mut Rng, u32) -> String) -> String {
    let depth = rng.u32(..=deepest);
    let text = draw(rng, depth);
    if rng.bool() { format!("({text})") } else { text }
}

fn pick(rng: &mut Rng, words: &str) -> String {
    let words: Vec<_> = words.split_whitespace().collect();
    words[rng.usize(..words.len())].to_owned()
}
