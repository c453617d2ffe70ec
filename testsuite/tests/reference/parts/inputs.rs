//! Which code a build takes from each input, and with which options.

use anyhow::{Context, Result, ensure};
use fatbin_writer::{Compression, Container, Cubin, EntryKind, FatbinWriter, Image};
use ptx_link::{Build, Built, Linker, Outcome, Reason, Split};
use testsuite::random::{Language, Pack};
use testsuite::{CommandExt, Release, Trial, test};

pub(super) fn tests() -> Vec<Trial> {
    vec![
        test(
            "parts::a_cubin_with_nothing_to_gain_is_not_assembled",
            a_cubin_with_nothing_to_gain_is_not_assembled,
        ),
        test("parts::calls_are_inlined_where_options_agree", calls_are_inlined_where_options_agree),
        test("parts::a_caller_follows_the_definition", a_caller_follows_the_definition),
        test("parts::inlined_code_shares_private_data", inlined_code_shares_private_data),
        test(
            "parts::a_kept_cubin_finds_what_it_only_declares",
            a_kept_cubin_finds_what_it_declares,
        ),
        test("parts::an_inlined_function_is_not_assembled_for_its_data", data_is_assembled_alone),
        test("parts::a_cubin_of_losing_copies_is_left_out", a_cubin_of_losing_copies_is_left_out),
        test(
            "parts::the_weak_copy_with_fewer_registers_wins",
            the_weak_copy_with_fewer_registers_wins,
        ),
        test(
            "parts::dynamic_shared_memory_gets_its_alignment",
            dynamic_shared_memory_gets_its_alignment,
        ),
        test(
            "parts::a_recursion_behind_a_pointer_keeps_its_code",
            a_taken_recursion_keeps_its_code,
        ),
        test("parts::targets_in_other_parts_count", targets_in_other_parts_count),
        test("parts::a_hazard_leaves_out_the_ptx_entry", a_hazard_leaves_out_the_ptx_entry),
        test("parts::random_kernels_keep_their_blocks", random_kernels_keep_their_blocks),
        test("parts::what_cannot_be_relocatable_is_assembled_whole", what_cannot_be_relocatable),
        test("parts::without_nvlink_only_a_plain_program_is_assembled_whole", without_nvlink),
    ]
}

const HEADER: &str = ".version 8.7 .target sm_90 .address_size 64\n";
const CALLER: &str = ".extern .func f(); .visible .entry k() { call f; }";

/// A fatbin as `nvcc -dc` makes it, though `ptx` need not be what `code` was assembled from.
fn object(code: &str, ptx: &str, options: &str) -> Result<Vec<u8>> {
    let arguments = Vec::from_iter(options.split_whitespace().chain(["-c"]));
    let cubin = Release::REFERENCE.tool("ptxas")?.assemble(
        format!("{HEADER}{code}"),
        "sm_90",
        &arguments,
    )?;
    let mut writer = FatbinWriter::new(Compression::Lz4);
    writer.add(Image::cubin(cubin)?)?;
    writer.add(
        Image::ptx_unchecked(format!("{HEADER}{ptx}"))?.with_ptxas_options(&arguments.join(" ")),
    )?;
    Ok(writer.finish()?)
}

fn build_of(inputs: &[Vec<u8>], arch: &str, release: Release) -> Result<Build> {
    let mut build = Build::new();
    for (at, input) in inputs.iter().enumerate() {
        build.text(&format!("input{at}"), input.as_slice());
    }
    Ok(build
        .arch(arch)
        .ptxas(release.tool("ptxas")?.path())
        .cache(None)
        .report_inlining(true)
        .clone())
}

fn build(inputs: &[Vec<u8>], arch: &str) -> Result<Built> {
    Ok(build_of(inputs, arch, Release::REFERENCE)?.build()?)
}

fn cubin(built: &Built) -> Result<Cubin> {
    Ok(Cubin::parse(&built.cubin("sm_90".parse()?).context("no cubin")?)?)
}

fn text(items: &str) -> Vec<u8> {
    format!("{HEADER}{items}").into_bytes()
}

fn a_cubin_with_nothing_to_gain_is_not_assembled() -> Result<()> {
    let inputs = [object(
        ".visible .entry k(.param .u32 n, .param .u64 p) { ret; }",
        "this would not parse",
        "",
    )?];
    let built =
        build_of(&inputs, "90-real", Release::REFERENCE)?.env("PTXAS", "/absent").build()?;
    ensure!(
        built.ptxas_runs() == 0
            && built.warnings().is_empty()
            && cubin(&built)?.kernels().len() == 1
    );
    ensure!(built.kernels()[0].offsets().eq([Some(0), Some(8)]));
    Ok(())
}

/// nvcc can align the parameter of a recursive function less than its callers do, which moves it to other registers.
fn a_caller_follows_the_definition() -> Result<()> {
    let header =
        |name, align| format!(".func {name}(.param .b32 n, .param .align {align} .b8 v[16])");
    let call = |name, align| {
        format!(
            "{{ .param .b32 a; .param .align {align} .b8 b[16]; st.param.b32 [b], 7; call {name}, (a, b); }}"
        )
    };
    let callee =
        format!("{} {2} .visible {} {2}", header("f$1", 16), header("f", 4), call("f$1", 16));
    for (align, runs) in [(4, 0), (16, 1)] {
        let caller =
            format!(".extern {}; .visible .entry k() {}", header("f", align), call("f", align));
        let inputs = [object(&callee, &callee, "")?, object(&caller, &caller, "--fmad false")?];
        ensure!(build(&inputs, "90-real")?.ptxas_runs() == runs, "aligned to {align}");
    }
    Ok(())
}

fn calls_are_inlined_where_options_agree() -> Result<()> {
    let callee = ".visible .func f() { membar.cta; }";
    for (one, other, outcome) in [
        ("-O3 -v", "--fmad true", Outcome::Inlined),
        ("--fmad false", "-fmad=false", Outcome::Inlined),
        ("-dlcm=cg", "", Outcome::Kept(Reason::Options)),
    ] {
        let built =
            build(&[object(CALLER, CALLER, one)?, object(callee, callee, other)?], "sm_90")?;
        let has_ptx =
            Container::parse(built.fatbin())?.entries().iter().any(|it| it.kind().is_ptx());
        let is_inlined = outcome == Outcome::Inlined;
        ensure!(
            has_ptx == is_inlined && built.ptxas_runs() == usize::from(is_inlined),
            "{one} beside {other}"
        );
        ensure!(
            is_inlined || built.warnings()[0].code.name() == "no-ptx-entry",
            "{:?}",
            built.warnings()
        );
        let told = built.decisions()[0].outcome;
        ensure!(told == outcome, "{one} beside {other}: {told}");
    }
    Ok(())
}

fn data_is_assembled_alone() -> Result<()> {
    let body = "red.global.add.u32 [count], 1;".repeat(500);
    let library = format!(".global .u32 count; .visible .func f() {{ {body} }}");
    let mut build = build_of(&[text(CALLER), text(&library)], "90-real", Release::REFERENCE)?;
    // ptxas names each function that it assembles.
    let built = build.ptxas_option("-v").build()?;
    let said = format!("{:?}", built.warnings());
    ensure!(said.contains("properties for k") && !said.contains("properties for f"), "{said}");
    ensure!(cubin(&built)?.global() == 4);
    Ok(())
}

fn a_cubin_of_losing_copies_is_left_out() -> Result<()> {
    const TABLE: &str = ".weak .global .u8 table[50000] = {1};";
    let caller = format!(
        "{TABLE} .extern .func f(); .visible .entry k() {{ st.global.u8 [table], 2; call f; }}"
    );
    let callee = format!("{TABLE} .visible .func f() {{ membar.cta; }}");
    let with = |other: &str| {
        let inputs = [&caller, &callee, other].map(|it| object(it, it, ""));
        build(&inputs.into_iter().collect::<Result<Vec<_>>>()?, "90-real")
    };
    let size = with(TABLE)?.cubin("sm_90".parse()?).context("no cubin")?.len();
    ensure!(size < 2 * 50_000, "{size} bytes hold the table twice");
    let built = with(&format!("{TABLE} .visible .entry own() {{ ret; }}"))?;
    ensure!(built.kernels().len() == 2 && built.ptxas_runs() == 1);
    Ok(())
}

/// The inlined copy and the function in the library's own kernel must count in one variable.
fn inlined_code_shares_private_data() -> Result<()> {
    let library = ".global .u32 count; .visible .func f() { red.global.add.u32 [count], 1; } .visible .entry own() { call f; }";
    let built = build(&[object(CALLER, CALLER, "")?, object(library, library, "")?], "90-real")?;
    ensure!(
        built.decisions().iter().any(|it| it.outcome == Outcome::Inlined)
            && cubin(&built)?.global() == 4
    );
    Ok(())
}

fn a_kept_cubin_finds_what_it_declares() -> Result<()> {
    let library = ".visible .shared .u32 unused[4]; .visible .func f() { membar.cta; }";
    let other = ".extern .shared .u32 unused[4]; .visible .entry other() { ret; }";
    let built = build(&[text(CALLER), text(library), object(other, other, "")?], "90-real")?;
    ensure!(cubin(&built)?.kernels().len() == 2);
    Ok(())
}

fn the_weak_copy_with_fewer_registers_wins() -> Result<()> {
    let loads = String::from_iter((0..60).map(|at| format!("ld.volatile.global.u32 %r{at}, [g];")));
    let stores =
        String::from_iter((0..60).map(|at| format!("st.volatile.global.u32 [g], %r{at};")));
    let heavy =
        text(&format!(".global .u32 g; .weak .func f() {{ .reg .b32 %r<60>; {loads} {stores} }}"));
    let built = build(&[text(CALLER), heavy, text(".weak .func f() { ret; }")], "90-real")?;
    ensure!(cubin(&built)?.kernels()[0].registers < 60);
    Ok(())
}

/// nvlink would start `tile` at 32.
fn dynamic_shared_memory_gets_its_alignment() -> Result<()> {
    let kernel = ".extern .shared .align 1024 .b8 tile[];
        .visible .entry k() { .shared .u32 own[5]; st.volatile.shared.u32 [own], 1; st.volatile.shared.u32 [tile], 2; }";
    ensure!(cubin(&build(&[text(kernel)], "90-real")?)?.kernels()[0].shared == 1024);
    Ok(())
}

fn what_cannot_be_relocatable() -> Result<()> {
    for (code, cause) in [
        (".visible .entry k() { .pragma \"enable_smem_spilling\"; ret; }", "enable_smem_spilling"),
        (".func (.reg .b32 %a, .reg .b32 %b) two() { ret; } .visible .entry k() {}", "results"),
    ] {
        let built = build(&[text(code)], "90-real")?;
        let reason = &built.assemblies()[0].whole_because;
        ensure!(reason.as_ref().is_some_and(|it| it.contains(cause)), "{reason:?}");
    }
    Ok(())
}

/// The wheel of CUDA 12 has no nvlink, and only nvlink links code for sm_120.
fn without_nvlink() -> Result<()> {
    let build = |callee| {
        anyhow::Ok(build_of(&[text(CALLER), text(callee)], "120-real", Release::V12_9)?.build())
    };
    let plain = build(".visible .func f() { membar.cta; }")??;
    ensure!(plain.assemblies()[0].whole_because.is_some());
    let refusal = build(".visible .func f() { call f; }")?
        .err()
        .context("a recursion was assembled whole")?;
    ensure!(refusal.diagnostics()[0].help[0].contains("`f` is recursive"), "{refusal:?}");
    let jump = ".visible .func f() { .reg .u32 i; mov.u32 i, %smid; T: .branchtargets L; brx.idx i, T; L: ret; }
        .visible .entry own() { call f; }";
    let refusal = build(jump)?.err().context("a jump table was assembled whole")?;
    ensure!(refusal.diagnostics()[0].help[0].contains("jumps through a table"), "{refusal:?}");
    Ok(())
}

/// The kernel needs the shared memory of a function that only a list or a table of targets names.
/// ptxas brings the threads of a recursive function together again only if its module takes its address.
fn a_taken_recursion_keeps_its_code() -> Result<()> {
    let walk = ".visible .func (.reg .b32 y) walk(.reg .b32 x) { .reg .pred p;
        mov.b32 y, x; setp.lt.u32 p, x, 2; @p bra L;
        sub.u32 y, x, 1; call (y), walk, (y); mul.lo.u32 y, y, x; L: xor.b32 y, y, 5; }";
    let code_of_walk = |taker: &str, split| {
        let user = ".extern .func (.reg .b32 y) walk(.reg .b32 x);
            .entry k(.param .u64 o) { .reg .b64 p; .reg .b32 r;
            ld.param.u64 p, [o]; ld.u32 r, [p]; call (r), walk, (r); st.u32 [p], r; }";
        let inputs = [text(&format!("{walk} {taker}")), text(user)];
        let built = build_of(&inputs, "90-real", Release::REFERENCE)?.split(split).build_cubin()?;
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, built.bytes())?;
        let mut nvdisasm = Release::REFERENCE.tool("nvdisasm")?.command();
        anyhow::Ok(nvdisasm.arg("-c").arg(file.path()).run()?.matches("BSYNC").count())
    };
    let takers = [
        "",
        ".visible .global .u64 hook = walk;",
        ".visible .func (.reg .b64 f) unused() { mov.u64 f, walk; }",
    ];
    let counts = takers.iter().map(|it| code_of_walk(it, Split::Always));
    let counts = counts.collect::<Result<Vec<_>>>()?;
    ensure!(counts[0] < counts[1] && counts[1] == counts[2], "{counts:?}");
    ensure!(counts[1] == code_of_walk(takers[1], Split::Never)?);
    Ok(())
}

fn targets_in_other_parts_count() -> Result<()> {
    let target = ".visible .func g() { .shared .b32 s[250]; st.volatile.shared.b32 [s], 1; }";
    for (table, list) in [("hook", ""), ("list", "list: .calltargets g;")] {
        let call =
            format!("{{ .reg .b64 a; ld.global.u64 a, [hook]; {list} call a, (), {table}; }}");
        let shared = |inputs: &[String]| {
            let mut build = build_of(
                &Vec::from_iter(inputs.iter().map(|it| text(it))),
                "90-real",
                Release::REFERENCE,
            )?;
            let built =
                build.split(Split::Always).linker(Linker::new().no_inline("g").clone()).build()?;
            anyhow::Ok(cubin(&built)?.kernels()[0].shared)
        };
        let library = format!("{target} .global .u64 hook[1] = {{g}};");
        ensure!(shared(&[format!("{library} .visible .entry k() {call}")])? >= 1000, "{table}");
        ensure!(
            shared(&[format!("{library} .visible .func f() {call}"), CALLER.into()])? >= 1000,
            "inlined {table}"
        );
    }
    Ok(())
}

fn a_hazard_leaves_out_the_ptx_entry() -> Result<()> {
    let inputs = [text(CALLER), text(".visible .func f() { call f; }")];
    let has_ptx = |built: Built| {
        anyhow::Ok(
            Container::parse(built.fatbin())?
                .entries()
                .iter()
                .any(|it| it.kind() == EntryKind::Ptx),
        )
    };
    let built = build(&inputs, "sm_90,compute_90")?;
    ensure!(built.warnings().iter().any(|it| it.code.name() == "no-ptx-entry") && !has_ptx(built)?);
    let mut only_ptx = build_of(&inputs, "compute_90", Release::REFERENCE)?;
    ensure!(only_ptx.build().is_err_and(|it| it.to_string().contains("`f` is recursive")));
    ensure!(has_ptx(only_ptx.linker(Linker::new().aggressive(true).clone()).build()?)?);
    Ok(())
}

/// In the second program, a function grows because something is inlined into its callee.
fn random_kernels_keep_their_blocks() -> Result<()> {
    let (pack, scratch) = (Pack::new(Language::Ptx, 500..503), tempfile::tempdir()?);
    let files = testsuite::inlining::write(&pack.modules, scratch.path(), "ptx")?;
    let theirs =
        Cubin::parse(&Release::V13_0.tool("ptxas")?.assemble_and_nvlink(&files, "sm_90")?)?;
    let ours = cubin(
        &build_of(&pack.modules.map(String::into_bytes), "90-real", Release::V13_0)?.build()?,
    )?;
    super::registers::keeps_blocks(&ours, &theirs)
}
