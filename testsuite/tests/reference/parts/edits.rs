//! What `ptx build` reassembles after an edit, and that its output does not depend on the cache.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ptx_link::{Build, Cache, Split};
use testsuite::parts::PtxasCounter;
use testsuite::{CommandExt, Release, Trial, ptx, test};

pub(super) fn tests() -> Vec<Trial> {
    vec![
        test("parts::an_edit_starts_one_ptxas", || an_edit_starts_one_ptxas(24)),
        test("parts::an_edit_starts_one_ptxas_among_ten_times_the_kernels", || {
            an_edit_starts_one_ptxas(240)
        }),
        test(
            "parts::cached_parts_describe_the_edited_source",
            cached_parts_describe_the_edited_source,
        ),
        test("parts::shifted_lines_cost_no_ptxas", shifted_lines_cost_no_ptxas),
        test("parts::an_edit_costs_what_inlined_it", an_edit_costs_what_inlined_it),
        test("parts::an_edited_kernel_gets_what_it_calls", an_edited_kernel_gets_what_it_calls),
        test("parts::a_helper_follows_its_inlined_caller", a_helper_follows_its_inlined_caller),
        test("parts::a_function_in_a_table_is_edited_alone", a_function_in_a_table_is_edited_alone),
        test("parts::a_debug_build_is_edited_by_module", a_debug_build_is_edited_by_module),
        test("parts::a_flag_keeps_each_module_whole", a_flag_keeps_each_module_whole),
    ]
}

/// Kernels as nvcc numbers them: labels by the function's position, calls through the module.
/// The edit adds a call to the second kernel, and with it a function before all others.
fn library(kernels: usize, edited: bool) -> String {
    let mut text = String::from(".version 8.0\n.target sm_80\n.address_size 64\n");
    text += ".visible .global .u32 total;\n.const .u32 step = 3;\n";
    if edited {
        text += ".func added() { membar.cta; ret; }\n";
    }
    for kernel in 0..kernels {
        let number = kernel + usize::from(edited);
        let call = if edited && kernel == 1 { "call.uni added, ();" } else { "" };
        let work =
            "mad.lo.u32 %r1, %r1, %r1, %r2;\n".repeat(if kernel % 12 == 1 { 220 } else { 3 });
        text += &format!(
            ".visible .entry kernel{kernel}(.param .u32 n) {{
            .reg .b32 %r<3>; .reg .pred %p;
            ld.param.u32 %r1, [n]; ld.const.u32 %r2, [step];
            setp.eq.u32 %p, %r1, {kernel}; @%p bra $L__BB{number}_2;
            {work} {call} red.global.add.u32 [total], %r1;
            $L__BB{number}_2: ret; }}\n"
        );
    }
    text
}

/// Builds `text`, and returns the fatbin and what `-v` said.
fn build(text: &str, ptxas: &Path, cache: &Path, flags: &[&str]) -> Result<(Vec<u8>, String)> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("library.ptx"), text)?;
    let mut ptx = ptx()?.command();
    ptx.current_dir(&folder).env("PTX_CACHE_DIR", cache).args(["build", "library.ptx", "-v"]);
    ptx.args(["--format", "json", "--arch", "sm_90", "-o", "out.fatbin", "--ptxas"]).arg(ptxas);
    let said = ptx.args(flags).run()?;
    Ok((fs::read(folder.path().join("out.fatbin"))?, said))
}

fn an_edit_starts_one_ptxas(kernels: usize) -> Result<()> {
    let counter = PtxasCounter::new(&Release::REFERENCE.tool("ptxas")?)?;
    let (cache, empty_cache) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (before, _) = build(&library(kernels, false), counter.path(), cache.path(), &[])?;
    let cold = counter.starts()?;
    ensure!(cold > 2 && cold < kernels / 2, "{cold} runs for {kernels} kernels, most of them tiny");

    let edited = library(kernels, true);
    let (after, _) = build(&edited, counter.path(), cache.path(), &[])?;
    let runs = counter.starts()? - cold;
    ensure!(runs == 1, "the edit started ptxas {runs} times");
    ensure!(after != before, "the edit is lost");

    let (afresh, _) = build(&edited, counter.path(), empty_cache.path(), &["-j", "1"])?;
    ensure!(after == afresh, "the output depends on the cache or the number of jobs");
    Ok(())
}

fn a_flag_keeps_each_module_whole() -> Result<()> {
    let counter = PtxasCounter::new(&Release::REFERENCE.tool("ptxas")?)?;
    let cache = tempfile::tempdir()?;
    let (_, said) =
        build(&library(24, false), counter.path(), cache.path(), &["--split", "never"])?;
    ensure!(said.contains("linked from 1 parts"), "{said}");
    ensure!(counter.starts()? == 1);
    Ok(())
}

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

/// Builds each version of a program in turn, a part for each kernel. Returns how often ptxas ran for each
/// after the first, and the last cubin, which has to equal that of a cold build.
fn runs_after_edits<const N: usize>(versions: [&[String]; N]) -> Result<(Vec<usize>, Vec<u8>)> {
    let (ptxas, caches) =
        (Release::REFERENCE.tool("ptxas")?, [tempfile::tempdir()?, tempfile::tempdir()?]);
    let build = |modules: &[String], cache: &Path| {
        let mut build = Build::new();
        for (at, text) in modules.iter().enumerate() {
            build.text(&format!("{at}.ptx"), text.as_str());
        }
        let built = build
            .arch("90-real")
            .ptxas(ptxas.path())
            .split(Split::Always)
            .cache(Some(Cache::new(cache)))
            .build()?;
        anyhow::Ok((built.ptxas_runs(), built.cubin("sm_90".parse()?).context("no cubin")?))
    };
    let built = versions.map(|modules| build(modules, caches[0].path()));
    let (runs, mut cubins): (Vec<_>, Vec<_>) = built.into_iter().collect::<Result<_>>()?;
    let last = cubins.pop().context("no versions")?;
    ensure!(cubins.iter().all(|earlier| *earlier != last), "the edit is lost");
    ensure!(last == build(versions[N - 1], caches[1].path())?.1, "the output depends on the cache");
    Ok((runs[1..].to_vec(), last))
}

/// A kernel that passes its argument through `call`, if any, and stores it. `line` is where it starts.
fn kernel(name: &str, line: u32, call: &str) -> String {
    format!(
        ".visible .entry {name}(.param .u64 p) {{ .reg .b64 %p, %f; .reg .b32 %r;
         .loc 1 {line} 1
         ld.param.u64 %p, [p]; ld.u32 %r, [%p];
         .loc 1 {} 5
         {call} st.u32 [%p], %r; }}\n",
        line + 2
    )
}

fn function(name: &str, line: u32, factor: u32) -> String {
    format!(
        ".visible .func (.reg .b32 %y) {name}(.reg .b32 %x) {{\n.loc 1 {line} 3\nmul.lo.u32 %y, %x, {factor}; ret; }}\n"
    )
}

fn module(file: &str, items: impl IntoIterator<Item = String>) -> String {
    format!("{HEADER}.file 1 \"{file}\"\n{}", String::from_iter(items))
}

/// Two kernels that call `scale`, and one that does not.
fn callers(first_line: u32) -> String {
    let call = "call (%r), scale, (%r);";
    let kernels = [("a", 0, call), ("b", 10, call), ("c", 20, "")]
        .map(|(name, line, call)| kernel(name, first_line + line, call));
    module(
        "kernels.cu",
        [".extern .func (.reg .b32 %y) scale(.reg .b32 %x);\n".to_owned()]
            .into_iter()
            .chain(kernels),
    )
}

fn shifted_lines_cost_no_ptxas() -> Result<()> {
    let program =
        |kernels, helper| [callers(kernels), module("library.cu", [function("scale", helper, 3)])];
    let (runs, cubin) = runs_after_edits([&program(1, 7), &program(400, 7), &program(400, 9000)])?;
    ensure!(runs == [0, 0], "ptxas ran {runs:?} times");

    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, cubin)?;
    let listing =
        Release::REFERENCE.tool("nvdisasm")?.command().arg("-gi").arg(file.path()).run()?;
    let places = [
        r#""library.cu", line 9000 inlined at "kernels.cu", line 412"#,
        r#""kernels.cu", line 400"#,
        r#""kernels.cu", line 422"#,
    ];
    ensure!(places.iter().all(|place| listing.contains(place)), "{listing}");
    Ok(())
}

fn an_edit_costs_what_inlined_it() -> Result<()> {
    let program = |used, unused| {
        [
            callers(1),
            module("library.cu", [function("other", 1, unused), function("scale", 7, used)]),
        ]
    };
    let (runs, _) = runs_after_edits([&program(3, 2), &program(3, 4), &program(5, 4)])?;
    ensure!(runs == [0, 2], "ptxas ran {runs:?} times");
    Ok(())
}

/// The kernel is assembled ahead of the rest, and only then is the function found to be missing.
fn an_edited_kernel_gets_what_it_calls() -> Result<()> {
    let library = module(
        "library.cu",
        [
            ".visible .func (.reg .b32 %y) walk(.reg .b32 %x) { call (%y), walk, (%x); add.u32 %y, %y, 1; }\n".to_owned(),
            kernel("other", 1, ""),
        ],
    );
    let program = |call| {
        let prototype = ".extern .func (.reg .b32 %y) walk(.reg .b32 %x);\n".to_owned();
        [
            module("kernels.cu", [prototype, kernel("a", 1, call), kernel("b", 9, "")]),
            library.clone(),
        ]
    };
    let (runs, _) = runs_after_edits([
        &program(""),
        &program("membar.cta;"),
        &program("call (%r), walk, (%r);"),
    ])?;
    ensure!(runs == [1, 2], "ptxas ran {runs:?} times");
    Ok(())
}

fn a_function_in_a_table_is_edited_alone() -> Result<()> {
    let names = Vec::from_iter((0..12).map(|at| format!("f{at}")));
    let call = "ld.global.u64 %f, [table + 8]; shape: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (%r), %f, (%r), shape;";
    let kernels = [
        ".extern .global .u64 table[12];\n".to_owned(),
        kernel("a", 1, call),
        kernel("b", 9, call),
    ];
    let program = |last| {
        let functions = (2..)
            .zip(&names)
            .map(|(at, name)| function(name, at, if at == 13 { last } else { at }));
        let table = format!(".visible .global .u64 table[12] = {{{}}};", names.join(", "));
        [module("kernels.cu", kernels.clone()), module("library.cu", functions.chain([table]))]
    };
    let (runs, _) = runs_after_edits([&program(50), &program(51)])?;
    ensure!(runs == [1], "ptxas ran {runs:?} times");
    Ok(())
}

fn a_debug_build_is_edited_by_module() -> Result<()> {
    let debug = |module: String| {
        module.replace("sm_80", "sm_80, debug")
            + ".section .debug_info { .b32 0 }\n.section .debug_abbrev { .b8 0 }"
    };
    let program =
        |factor| [debug(callers(1)), debug(module("library.cu", [function("scale", 7, factor)]))];
    let (runs, _) = runs_after_edits([&program(3), &program(5)])?;
    ensure!(runs == [1], "ptxas ran {runs:?} times");
    Ok(())
}

/// ptxas records the size and time of each source file that it finds.
fn cached_parts_describe_the_edited_source() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("kernels.cu");
    let text = module(&source.to_string_lossy(), [kernel("a", 1, "")]);
    let build = |cache: &str| {
        let mut build = Build::new();
        build
            .text("k.ptx", text.as_str())
            .arch("90-real")
            .ptxas(Release::REFERENCE.tool("ptxas")?.path());
        anyhow::Ok(build.cache(Some(Cache::new(folder.path().join(cache)))).build()?)
    };
    fs::write(&source, "short")?;
    let before = build("warm")?;
    fs::write(&source, "long".repeat(100))?;
    let (warm, cold) = (build("warm")?, build("cold")?);
    ensure!(
        warm.ptxas_runs() == 0
            && warm.fatbin() == cold.fatbin()
            && warm.fatbin() != before.fatbin()
    );
    Ok(())
}

/// Each kernel has a copy, so that ptxas knows its registers, and all share its variable.
fn a_helper_follows_its_inlined_caller() -> Result<()> {
    let program = |step: u32| {
        let kernel = |name| format!(".visible .entry {name}() {{ call outer; }}\n");
        [
            format!("{HEADER}.extern .func outer();\n{}{}", kernel("one"), kernel("two")),
            format!(
                "{HEADER}.func helper() {{ .global .u32 total; red.global.add.u32 [total], {step}; }}
                .visible .func outer() {{ call helper; }}"
            ),
        ]
    };
    let (runs, cubin) = runs_after_edits([&program(1), &program(2)])?;
    ensure!(runs == [2], "the edit started ptxas {runs:?} times");
    let linked = cubin::Object::parse(&cubin)?;
    let copies = linked.symbols().iter().filter(|it| it.name == "helper").count();
    ensure!(copies == 2, "{copies} copies");
    let bytes = fatbin_writer::Cubin::parse(&cubin)?.global();
    ensure!(bytes == 4, "{bytes} bytes of variables");
    Ok(())
}
