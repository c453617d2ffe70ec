//! Single features of the cubin linker.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use cubin::{Aspect, Error, Object, Options, Warning};
use fatbin_writer::Cubin;
use testsuite::{Release, Trial, test};

use super::compare::{Layout, compare};
use super::file::{File, words};
use super::{SM_80, SM_90, SM_120, Target, graphs, link};

pub(super) fn tests() -> Vec<Trial> {
    type Body = fn() -> Result<()>;
    let tests: [(&str, Body); _] = [
        ("errors", errors),
        ("resources", resources),
        ("drops", drops),
        ("tight_constants", tight_constants),
        ("end_of_constants", end_of_constants),
        ("strictest_alignment", strictest_alignment),
        ("inherited_attributes", inherited_attributes),
        ("a_lone_kernel_counts_all_functions", a_lone_kernel_counts_all_functions),
        ("dangling_names_in_dwarf", dangling_names_in_dwarf),
        ("textures", textures),
        ("cuda_12_beside_13", cuda_12_beside_13),
        ("relocatable_output", relocatable_output),
        ("no_inputs", no_inputs),
        ("sm_100_is_opt_in", sm_100_is_opt_in),
        ("many_sections", many_sections),
        ("damage", damage),
        ("no_abi", no_abi),
        ("names_of_inlined_functions", names_of_inlined_functions),
    ];
    tests.into_iter().map(|(name, body)| test(format!("cubin_link::{name}"), body)).collect()
}

const LOCALS: &str =
    ".reg .b32 %x, %r<64>; .reg .b64 %a, %b; mov.u64 %a, %clock64; mov.u32 %x, %tid.x;";

/// In each module, `BEGIN` opens a body that has some registers.
fn objects(target: Target, modules: &[&str]) -> Result<Vec<Vec<u8>>> {
    let head = format!(".version 8.0\n.target sm_{}\n.address_size 64\n", target.sm().min(90));
    let complete = |text: &&str| head.clone() + &text.replace("BEGIN", &format!("{{ {LOCALS}"));
    target.assemble(&modules.iter().map(complete).collect::<Vec<_>>(), &[])
}

fn hungry(registers: usize) -> String {
    let each = |access: fn(usize) -> String| (0..registers).map(access).collect::<String>();
    each(|it| format!("ld.volatile.global.u32 %r{it}, [%a];"))
        + &each(|it| format!("st.volatile.global.u32 [%a], %r{it};"))
}

fn errors() -> Result<()> {
    let error = |modules: &[&str]| -> Result<Error> {
        let inputs = objects(SM_90, modules)?;
        ensure!(SM_90.nvlink(&inputs, &[])?.is_err(), "nvlink takes {modules:?}");
        Ok(link(&inputs, &SM_90.options()).unwrap_err())
    };
    let (calls, symbol) =
        (".extern .func f(); .entry k() .maxnreg 32 { call f; }", || "f".to_owned());
    let mismatch = |aspect| Error::Mismatch { symbol: symbol(), objects: [0, 1], aspect };
    assert_eq!(error(&["", calls])?, Error::Undefined { symbol: symbol(), object: 1 });
    let defines = ".visible .func f() { ret; }";
    assert_eq!(
        error(&[defines, "", defines])?,
        Error::Duplicate { symbol: symbol(), objects: [0, 2] }
    );
    assert_eq!(
        error(&[calls, ".visible .func f(.param .b32 x) { ret; }"])?,
        mismatch(Aspect::Prototype)
    );
    assert_eq!(
        error(&[".extern .global .u64 f;", ".visible .global .u32 f;"])?,
        mismatch(Aspect::Size)
    );
    assert_eq!(
        error(&[".extern .const .u32 f;", ".visible .global .u32 f;"])?,
        mismatch(Aspect::Kind)
    );
    assert_eq!(
        error(&[".const .b8 c[40000];"; 2])?,
        Error::ConstantLimit { bytes: 80000, limit: 65536 }
    );
    let shared = ".shared .b8 s[30000]; st.shared.u32 [s], %x;";
    let both = [
        &*format!(".extern .func f(); .entry k() BEGIN {shared} call f; }}"),
        &format!(".visible .func f() BEGIN {shared} }}"),
    ];
    assert_eq!(
        error(&both)?,
        Error::SharedLimit { kernel: "k".into(), bytes: 60000, limit: 49152 }
    );
    let registers = error(&[calls, &format!(".visible .func f() BEGIN {} }}", hungry(60))])?;
    assert!(
        matches!(registers, Error::RegisterLimit { limit: 32, registers: 60.., .. }),
        "{registers}"
    );

    let inputs = objects(SM_90, &[defines])?;
    assert_eq!(link(&inputs, &Options::new(80)), Err(Error::WrongTarget { object: 0, sm: 90 }));
    let linked = link(&inputs, &SM_90.options())?.cubin;
    assert_eq!(link(&[linked], &SM_90.options()), Err(Error::NotRelocatable { object: 0 }));
    Ok(())
}

/// The table says what nvlink then writes, also where we would not link.
fn resources() -> Result<()> {
    for (target, seed) in [(SM_90, 2), (SM_90, 3), (SM_80, 4), (SM_120, 5)] {
        let inputs = target.assemble(&graphs::generate(seed, 80), &[])?;
        let objects = inputs.iter().map(|it| Object::parse(it)).collect::<Result<Vec<_>, _>>()?;
        let table = cubin::resources(&objects);
        for kernel in Cubin::parse(&target.nvlink(&inputs, &[])??)?.kernels() {
            let usage = table.get(&kernel.name).unwrap();
            assert_eq!(
                (usage.registers, usage.stack),
                (kernel.registers, kernel.stack),
                "{}",
                kernel.name
            );
        }
    }
    let recursive =
        ".func leaf() { ret; } .func f() { call f; call leaf; call f; } .entry k() { call f; }
        .func other() { ret; } .entry bounded() { call other; }";
    let inputs = objects(SM_90, &[recursive])?;
    let table = cubin::resources(&[Object::parse(&inputs[0])?]);
    let is_under = |name| table.get(name).unwrap().is_under_unbounded_kernel;
    assert!(is_under("leaf") && !is_under("other") && table.get("leaf").unwrap().stack.is_some());
    assert_eq!(
        link(&inputs, &SM_90.options())?.warnings,
        [Warning::UnboundedStack { kernel: "k".into() }]
    );
    Ok(())
}

/// Dropping gives what nvlink makes of a program that never had those kernels and variables.
fn drops() -> Result<()> {
    let program = |unused: [&str; 2]| {
        format!(
            ".visible .const .u32 first = 1; {} .visible .const .align 4 .u32 last[2] = {{2, 3}};
            .visible .global .u32 pointed = 4; .visible .entry launched() {{ ret; }} {}
            .visible .entry k() BEGIN ld.const.u32 %x, [last+4]; st.global.u32 [pointed], %x;
                ld.const.u32 %x, [first]; st.global.u32 [%a], %x; mov.u64 %b, launched; st.global.u64 [%a+8], %b; }}",
            unused[0], unused[1]
        )
    };
    let kernel = ".func f() { ret; } .visible .entry gone() BEGIN call f; ld.const.u32 %x, [big]; st.global.u32 [%a], %x; }";
    let full = objects(SM_90, &[&program([".visible .const .u32 big[1000] = {5};", kernel])])?;
    let mut options = SM_90.options();
    options.drops.extend(["big", "gone", "last", "pointed", "launched"].map(|name| (0, name)));
    let ours = File::parse(&link(&full, &options)?.cubin)?;
    let theirs = File::parse(&SM_90.nvlink(&objects(SM_90, &[&program(["", ""])])?, &[])??)?;
    let contents = |file: &File| {
        let loaded = file.sections.iter().filter(|it| it.flags & 2 != 0);
        loaded
            .map(|it| (it.name.clone(), it.data.clone()))
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(contents(&ours), contents(&theirs));
    Ok(())
}

fn a_lone_kernel_counts_all_functions() -> Result<()> {
    let library = ".extern .func free(.param .b64 p); .visible .shared .u32 tile[4];
        .visible .func idle() BEGIN .param .b64 q; .shared .b64 m; mbarrier.init.shared.b64 [m], 1;
            bar.sync 3; st.param.b64 [q], %a; call free, (q); }
        .visible .global .u64 pointer = idle;
        .visible .entry k() { st.volatile.shared.u32 [tile], 1; }";
    for target in [SM_90, SM_80] {
        let inputs = objects(target, &[library, ".visible .entry second() { ret; }"])?;
        for (count, debug) in [(1, false), (1, true), (2, false)] {
            target.expect_linked(&inputs[..count], debug)?;
        }
    }
    Ok(())
}

/// clang's DWARF names variables that it has renamed, and ours the labels of functions that are left out.
fn dangling_names_in_dwarf() -> Result<()> {
    let folder = testsuite::data::folder()?.join("cases/link/cu-debug-locals");
    let read = |name| std::fs::read_to_string(folder.join(name));
    let modules = [read("a.ptx")?, read("b.ptx")?.replacen(".b64 $L__func_begin0", ".b64 gone", 1)];
    let inputs = SM_90.assemble(&modules, &[])?;
    ensure!(File::parse(&inputs[1])?.symbols().iter().any(|it| it.name == "gone"));
    [false, true].into_iter().try_for_each(|debug| SM_90.expect_linked(&inputs, debug).map(drop))
}

/// The bytes of a weak copy go once they would not fit.
fn tight_constants() -> Result<()> {
    let module = |value| {
        format!(".weak .const .u32 both[8192] = {{{value}}}; .const .u32 own[4096] = {{1{value}}};")
    };
    let inputs = objects(SM_90, &[&module(1), &module(2)])?;
    SM_90.nvlink(&inputs, &[])??;
    let file = File::parse(&link(&inputs, &SM_90.options())?.cubin)?;
    let bank = words(&file.section(".nv.constant3").unwrap().data);
    let variables = file.symbols().iter().filter(|it| it.kind() == 1 && it.section != 0);
    let mut values: Vec<_> = variables.map(|it| bank[it.value as usize / 4]).collect();
    values.sort();
    assert_eq!((values, bank.len()), (vec![1, 11, 12], 16384));
    Ok(())
}

/// nvlink takes the first input's word for an alignment or a size, which leaves the others wrong.
/// `isspacep` compares with the end of all inputs' constant variables.
fn end_of_constants() -> Result<()> {
    let asks = ".entry k() BEGIN .reg .pred %p; isspacep.const %p, %a; @%p st.u32 [%a], %x; }";
    let data = [".visible .const .u32 c[4];", ".visible .const .align 8 .b8 odd[13];"];
    for target in [SM_80, SM_90] {
        for modules in
            [&[asks][..], &[asks, data[0]], &[data[1], asks, data[0]], &[data[0], data[1], asks]]
        {
            target.expect_linked(&objects(target, modules)?, false)?;
        }
    }
    Ok(())
}

fn strictest_alignment() -> Result<()> {
    let module = |name: &str, alignment: u32, sized: &str| {
        format!(
            ".global .u8 odd; .common .global .align {alignment} .b8 common[4]; .extern .shared .align {alignment} .b8 dynamic[]; {sized}
            .entry {name}() BEGIN .shared .u32 own; st.shared.u32 [own], %x; st.shared.u32 [dynamic], %x; st.shared.u32 [sized], %x; }}"
        )
    };
    let modules = [
        module("loose", 4, ".extern .shared .align 4 .b8 sized[];"),
        module("strict", 256, ".visible .shared .align 4 .b8 sized[64];"),
    ];
    let linked = link(&objects(SM_90, &[&modules[0], &modules[1]])?, &SM_90.options())?.cubin;
    let shared: Vec<_> = Cubin::parse(&linked)?.kernels().iter().map(|it| it.shared).collect();
    assert_eq!(shared, [80, 256]);
    assert_eq!(
        File::parse(&linked)?.symbols().iter().find(|it| it.name == "common").unwrap().value,
        256
    );
    Ok(())
}

fn inherited_attributes() -> Result<()> {
    let callee = ".visible .func f() BEGIN .shared .b64 barrier; .reg .pred %p;
        mbarrier.init.shared.b64 [barrier], 32; bar.sync 5; barrier.cluster.arrive; barrier.cluster.wait;
        mov.u32 %r0, %ctaid.z; mov.u32 %r1, %cluster_ctarank; st.global.v2.u32 [%a], {%r0, %r1};
        mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r0, %r1}, {%x, %x}, {%x, %x}, {%x, %x}, %x, 0;
        st.global.v2.u32 [%a+8], {%r0, %r1}; isspacep.const %p, %a; @%p griddepcontrol.wait; }";
    let caller = ".extern .func f(); .visible .global .attribute(.managed) .u32 managed = 3;
        .entry k() .reqnctapercluster 2 BEGIN .shared .b64 own; mbarrier.init.shared.b64 [own], 1; call f; st.global.u32 [managed], %x; }
        .entry plain() { call f; }";
    for target in [SM_90, Target(Release::V13_0, "sm_90a"), SM_120] {
        target.expect_linked(&objects(target, &[caller, callee])?, false)?;
    }
    Ok(())
}

fn textures() -> Result<()> {
    let read = |name| {
        format!(
            "tex.1d.v4.u32.s32 {{%x, %r0, %r1, %r2}}, [{name}, {{%x}}]; st.global.u32 [%a], %x;"
        )
    };
    let first = format!(
        ".visible .global .texref both; .visible .global .surfref surface; .global .texref unused; .extern .func f();
        .entry direct(.param .b8 p[17]) BEGIN {} sust.b.1d.b32.trap [surface, {{%x}}], {{%x}}; }}
        .entry indirect() {{ call f; }} .entry none(.param .b8 p[99]) {{ ret; }}",
        read("both")
    );
    let second = format!(
        ".extern .global .texref both; .global .texref own; .visible .func f() BEGIN {} {} }}",
        read("own"),
        read("both")
    );
    for target in [SM_90, SM_80] {
        target.expect_linked(&objects(target, &[&first, &second])?, false)?;
    }
    Ok(())
}

/// One input from CUDA 13 gives the output its format, which counts barriers in another way.
fn cuda_12_beside_13() -> Result<()> {
    for (arch, seed) in [("sm_75", 0), ("sm_90", 2)] {
        let (target, modules) = (Target(Release::V13_5, arch), graphs::generate(seed, 75));
        let mut inputs = Target(Release::V12_9, arch).assemble(&modules[..2], &[])?;
        inputs.extend(target.assemble(&modules[2..], &[])?);
        target.expect_linked(&inputs, false)?;
    }
    Ok(())
}

/// Both linkers take it, and make of it what they make of its inputs.
fn relocatable_output() -> Result<()> {
    for (target, seed, options) in
        [(SM_90, 0, &[][..]), (SM_80, 1, &[]), (SM_80, 2, &[]), (SM_90, 3, &["-g"])]
    {
        let inputs = target.assemble(&graphs::generate(seed, 80), options)?;
        let mut partial = target.options();
        partial.relocatable = true;
        let staged = vec![link(&inputs[..2], &partial)?.cubin, inputs[2].clone()];
        target.expect_linked(&staged, false)?;
        let kernels = |inputs| -> Result<Vec<_>> {
            let mut kernels =
                Cubin::parse(&link(inputs, &target.options())?.cubin)?.kernels().to_vec();
            kernels.sort_by(|a, b| a.name.cmp(&b.name));
            Ok(kernels
                .into_iter()
                .map(|it| (it.name, it.barriers, it.code_size, it.shared > 0))
                .collect())
        };
        assert_eq!(kernels(&staged)?, kernels(&inputs)?);
    }
    Ok(())
}

fn no_inputs() -> Result<()> {
    let cuobjdump = Release::V13_5.tool("cuobjdump")?;
    for target in [SM_80, Target(Release::V13_5, "sm_90a"), SM_120] {
        let mut options = target.options();
        options.keep_machine_code = false;
        let (empty, file) = (link(&[], &options)?.cubin, tempfile::NamedTempFile::new()?);
        let cubin = Cubin::parse(&empty)?;
        assert!(cubin.kernels().is_empty() && !cubin.is_relocatable());
        assert_eq!(cubin.target().to_string(), target.1);
        std::fs::write(&file, empty)?;
        let listing = testsuite::CommandExt::run(cuobjdump.command().arg("-elf").arg(file.path()))?;
        assert!(listing.contains(".nv.callgraph"), "{listing}");
    }
    Ok(())
}

fn sm_100_is_opt_in() -> Result<()> {
    let inputs = objects(SM_120, &[".entry k() { ret; }"])?;
    assert!(matches!(link(&inputs, &Options::new(120)), Err(Error::Unsupported(_))));
    assert_eq!(SM_120.expect_linked(&inputs, false)?, Layout::Same);
    Ok(())
}

/// Past 65,280 sections, ELF keeps their number and indices in other places.
fn many_sections() -> Result<()> {
    let kernel = |index| {
        format!(
            ".visible .entry k0000_{index}() BEGIN .shared .u32 s; st.shared.u32 [s], %x; st.global.u32 [g], %x; }}\n"
        )
    };
    let module = ".extern .global .u32 g;".to_owned() + &(0..50).map(kernel).collect::<String>();
    let mut inputs = objects(SM_90, &[".visible .global .u32 g;", &module])?;
    let template = inputs.pop().unwrap();
    let places: Vec<_> =
        (0..template.len()).filter(|&at| template[at..].starts_with(b"k0000_")).collect();
    for copy in 0..270 {
        let mut bytes = template.clone();
        places
            .iter()
            .for_each(|&at| bytes[at..][..5].copy_from_slice(format!("k{copy:04}").as_bytes()));
        inputs.push(bytes);
    }
    let mut options = SM_90.options();
    let linked = link(&inputs, &options)?.cubin;
    options.threads = NonZeroUsize::new(5).unwrap();
    assert!(link(&inputs, &options)?.cubin == linked, "threads change the output");
    let kernels = Cubin::parse(&linked)?;
    assert!(kernels.kernels().len() == 13500 && kernels.kernels().iter().all(|it| it.shared == 4));
    // nvlink takes a minute for this.
    if testsuite::is_full_sweep() {
        assert_eq!(compare(&linked, &SM_90.nvlink(&inputs, &[])??, &inputs)?, Layout::Same);
    }
    Ok(())
}

/// No change to a byte makes the linker panic, and a file that is cut short is refused.
fn damage() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    for target in [SM_80, SM_120] {
        let inputs = target.assemble(&graphs::generate(1, 80), &[])?;
        for _ in 0..500 {
            let (mut inputs, victim) = (inputs.clone(), rng.usize(..inputs.len()));
            let at = rng.usize(..inputs[victim].len());
            inputs[victim][at] = rng.u8(..);
            _ = link(&inputs, &target.options());
            inputs[victim].truncate(at);
            assert!(matches!(link(&inputs, &target.options()), Err(Error::Damaged(_))));
        }
    }
    Ok(())
}

/// A function with two results makes ptxas write a version of the ELF ABI that is older than its flags.
fn no_abi() -> Result<()> {
    let module = ".version 7.0\n.target sm_75\n.address_size 64
        .func (.reg .u32 q, .reg .u32 r) f(.reg .u32 n) { div.u32 q, n, 7; rem.u32 r, n, 7; ret; }
        .entry k() { .reg .u32 %q, %r; .reg .u64 %a; mov.u32 %q, %tid.x; call (%q, %r), f, (%q);
        mov.u64 %a, %clock64; st.global.v2.u32 [%a], {%q, %r}; }";
    let bytes = Release::V13_5.tool("ptxas")?.assemble(module, "sm_75", &[])?;
    let cubin = Cubin::parse(&bytes)?;
    assert_eq!((bytes[8], cubin.target().number(), cubin.kernels().len()), (2, 75, 1));
    Ok(())
}

/// Each line table finds its own names in `.debug_str`.
fn names_of_inlined_functions() -> Result<()> {
    let module = |name: u8| {
        format!(
            ".version 8.0\n.target sm_90\n.address_size 64\n.file 1 \"a.cu\"\n.entry k{name}() {{ {LOCALS}
            .loc 1 1 0\n.loc 1 2 0, function_name $name, inlined_at 1 1 0\nst.global.u32 [%a], %x; }}
            .section .debug_str {{ $name: .b8 {name}, 0 }}"
        )
    };
    let inputs = SM_90.assemble(&[module(b'a'), module(b'b')], &["-lineinfo"])?;
    SM_90.expect_linked(&inputs, false)?;
    let file = File::parse(&link(&inputs, &SM_90.options())?.cubin)?;
    let (tables, names) =
        (&file.section(".debug_line").unwrap().data, &file.section(".debug_str").unwrap().data);
    let second = &tables[4 + words(tables)[0] as usize..];
    let header_end = 10 + words(&second[6..])[0] as usize;
    assert_eq!(names[words(&second[header_end - 4..])[0] as usize], b'b');
    Ok(())
}
