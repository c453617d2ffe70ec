//! The builder, against ptxas.

mod emitted;
mod jit;
mod random;

use anyhow::{Result, ensure};
use ptx_parser::Target;
use ptx_parser::builder::ModuleBuilder;
use testsuite::{Release, Trial, data, is_full_sweep, test};

pub(crate) fn tests() -> Vec<Trial> {
    let seeds = if is_full_sweep() { 400 } else { 20 };
    let seeded = (0..seeds)
        .map(|seed| test(format!("builder::random::{seed}"), move || random::holds(seed)));
    let others = [
        test("builder::to_a_fatbin_in_memory", to_a_fatbin_in_memory),
        test("builder::jit", jit::finds_its_tools_once),
        test("builder::tutorial", tutorial),
    ];
    seeded.chain(others).collect()
}

fn to_a_fatbin_in_memory() -> Result<()> {
    let mut module = ModuleBuilder::new(Target::sm(80));
    module.kernel("empty").param::<f64>("x");
    let mut build = ptx_link::Build::new();
    build
        .module("jit", module.finish()?)
        .arch("sm_90")
        .cache(None)
        .ptxas(Release::REFERENCE.tool("ptxas")?.path());
    let built = build.build()?;
    let entries = fatbin_writer::Container::parse(built.fatbin())?.entries().len();
    ensure!(entries == 2 && built.kernels().len() == 1, "{entries} entries");
    Ok(())
}

/// The tutorial quotes the example, which is compiled and run.
fn tutorial() -> Result<()> {
    let root = data::folder()?.join("../..");
    let example = std::fs::read_to_string(root.join("ptx-parser/examples/expression.rs"))?;
    let page = std::fs::read_to_string(root.join("docs/tutorial.md"))?;
    let quotes: Vec<_> =
        page.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    ensure!(quotes.len() >= 4, "the tutorial has lost its code");
    quotes.into_iter().try_for_each(|quote| {
        ensure!(example.contains(quote), "the example does not have this:\n{quote}");
        Ok(())
    })
}
