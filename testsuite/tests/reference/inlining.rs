//! The inliner without a GPU: an interpreter judges the meaning of its output, and ptxas the form.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use fatbin_writer::Cubin;
use ptx_link::{Inline, Input, Linked, Linker};
use ptx_parser::{CheckOptions, Source};
use testsuite::corpus::{self, Entry};
use testsuite::gpu::compare;
use testsuite::inlining::{Shape, link, read, write};
use testsuite::random::interpreter::Interpreter;
use testsuite::random::{Language, Pack};
use testsuite::workloads::{Workload, compile};
use testsuite::{Release, Trial, data, test};

const THREADS: [u32; 3] = [0, 7, 33];

pub(crate) fn tests() -> Vec<Trial> {
    let mut tests = Shape::tests("inlining::decides", decides_as_stated);
    tests.extend(Shape::tests("inlining::assembles", |it| {
        assemble(&link(&it.modules, Inline::CrossModule)?).map(drop)
    }));
    for (seeds, mode) in [(0..25, Inline::CrossModule), (25..50, Inline::All)] {
        tests.push(test(format!("inlining::random_programs::{mode}"), move || {
            same_results(seeds, mode)
        }));
    }
    tests.push(test("inlining::random_ptx_assembles", random_ptx_assembles));
    tests.push(test("inlining::random_cuda_assembles", random_cuda_assembles));
    tests.push(test("inlining::xmodule_has_no_call_and_no_stack", xmodule));
    tests.push(test("inlining::arrays_passed_by_pointer_leave_the_stack", arrays));
    let has_calls = |it: &Entry| {
        it.bytes < 60_000
            && it.arch(Release::REFERENCE).is_some()
            && it.text().is_ok_and(|text| text.contains("call"))
    };
    tests.extend(corpus::tests("inlining::corpus", has_calls, corpus_module_assembles));
    tests
}

/// Other compilers' ways of passing parameters, with every call inlined that can be.
fn corpus_module_assembles(entry: &Entry) -> Result<()> {
    let mut linker = Linker::new();
    let linked = linker.inline(Inline::All).relocatable(true).link(&[Input::read(&entry.path)?])?;
    let arch = entry.arch(Release::REFERENCE).context("ptxas does not take it")?;
    Release::REFERENCE.tool("ptxas")?.assemble(linked.module.to_string(), arch, &["-c"])?;
    Ok(())
}

/// Prints the module and reads it back, so that names are put to the test too.
fn interpret(linked: &Linked, kernels: &[String]) -> Result<Vec<Vec<u32>>> {
    let source = Source::new("linked.ptx", linked.module.to_string());
    let (module, _) = ptx_parser::check(&source, &CheckOptions::default()).into_result()?;
    let interpreter = Interpreter::new(&module);
    kernels.iter().map(|it| interpreter.run(it, &THREADS).context(it.clone())).collect()
}

fn same_as_merged(modules: &[String], inlined: &Linked, kernels: &[String]) -> Result<()> {
    let expected = interpret(&link(modules, Inline::None)?, kernels)?;
    for ((kernel, actual), expected) in
        kernels.iter().zip(interpret(inlined, kernels)?).zip(expected)
    {
        ensure!(expected.iter().any(|&word| word != 0), "`{kernel}` writes nothing");
        compare(&actual, &expected).context(kernel.clone())?;
    }
    Ok(())
}

fn assemble(linked: &Linked) -> Result<Cubin> {
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    Ok(Cubin::parse(&ptxas.assemble(linked.module.to_string(), "sm_90", &[])?)?)
}

fn decides_as_stated(shape: &Shape) -> Result<()> {
    let linked = link(&shape.modules, Inline::CrossModule)?;
    let outcomes = BTreeSet::from_iter(linked.decisions.iter().map(|it| it.outcome.code()));
    let stated = BTreeSet::from_iter(shape.stated("outcomes").flat_map(|it| it.split(", ")));
    ensure!(outcomes == stated, "the outcomes are {outcomes:?}");
    let text = linked.module.to_string();
    for wanted in shape.stated("has") {
        ensure!(text.contains(wanted), "`{wanted}` is missing from\n{text}");
    }
    for single in shape.stated("once") {
        ensure!(text.matches(single).count() == 1, "`{single}` is not there once in\n{text}");
    }
    for unwanted in shape.stated("lacks") {
        ensure!(!text.contains(unwanted), "`{unwanted}` is in\n{text}");
    }
    match shape.stated("not interpreted").next() {
        Some(_) => Ok(()),
        None => same_as_merged(&shape.modules, &linked, &["test".to_owned()]),
    }
}

fn same_results(seeds: Range<u64>, mode: Inline) -> Result<()> {
    // One program at a time, so that an indirect call has few possible targets.
    seeds.map(|seed| Pack::new(Language::PlainPtx, seed..seed + 1)).try_for_each(|pack| {
        let kernels = Vec::from_iter(pack.kernels.iter().map(|it| it.name.clone()));
        same_as_merged(&pack.modules, &link(&pack.modules, mode)?, &kernels)
    })
}

fn random_ptx_assembles() -> Result<()> {
    let pack = Pack::new(Language::Ptx, 100..115);
    let cubin = assemble(&link(&pack.modules, Inline::All)?)?;
    ensure!(cubin.kernels().len() == pack.kernels.len());
    Ok(())
}

fn random_cuda_assembles() -> Result<()> {
    let (pack, scratch) = (Pack::new(Language::Cuda, 0..8), tempfile::tempdir()?);
    let options = ["-ptx", "-arch=compute_80", "-lineinfo"];
    let sources = write(&pack.modules, scratch.path(), "cu")?;
    let files = sources.iter().map(|it| compile(it, &options, scratch.path(), "ptx"));
    let cubin = assemble(&link(&read(&files.collect::<Result<Vec<_>>>()?)?, Inline::All)?)?;
    ensure!(cubin.kernels().len() == pack.kernels.len());
    Ok(())
}

fn has_no_call_and_no_stack(modules: &[String], kernels: usize) -> Result<()> {
    let linked = link(modules, Inline::CrossModule)?;
    ensure!(linked.module.functions().all(|it| it.is_kernel()), "a function is left");
    let cubin = assemble(&linked)?;
    ensure!(cubin.kernels().len() == kernels);
    for kernel in cubin.kernels() {
        ensure!(kernel.stack == Some(0), "`{}` has a stack of {:?}", kernel.name, kernel.stack);
    }
    Ok(())
}

fn xmodule() -> Result<()> {
    has_no_call_and_no_stack(&read(&data::xmodule()?)?, 5)
}

fn arrays() -> Result<()> {
    let workload = Workload::all()?.into_iter().find(|it| it.name == "registers");
    let scratch = tempfile::tempdir()?;
    let modules = workload.context("no such workload")?.modules(scratch.path())?;
    has_no_call_and_no_stack(&read(&modules)?, 2)
}
