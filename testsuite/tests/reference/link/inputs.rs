//! What nvcc and nvlink hand to the linker, and take from it.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use fatbin_writer::{Compression, FatbinWriter, Image};
use ptx_link::{Input, Linker};
use testsuite::{CommandExt, Release, Tool, Trial, data, link, ptx, test};

pub(super) fn tests() -> Vec<Trial> {
    vec![
        test("link::objects_archives_and_response_files", objects_archives_and_response_files),
        test("link::a_cubin_from_later_ptx_is_reported", a_cubin_from_later_ptx_is_reported),
        test("link::nvlink_finishes_a_relocatable_link", nvlink_finishes_a_relocatable_link),
        test(
            "link::the_device_runtime_is_linked_if_it_is_used",
            the_device_runtime_is_linked_if_it_is_used,
        ),
        test("link::libdevice_keeps_the_header", libdevice_keeps_the_header),
        test("link::libdevice_takes_float_prototypes", libdevice_takes_float_prototypes),
        test(
            "link::the_driver_supplies_what_ptxas_leaves_open",
            the_driver_supplies_what_ptxas_leaves_open,
        ),
    ]
}

fn objects_archives_and_response_files() -> Result<()> {
    let (nvcc, scratch) = (Release::REFERENCE.tool("nvcc")?, tempfile::tempdir()?);
    let sources = data::folder()?.join("cases/link/cu-extern");
    for (unit, code) in [("a", "compute_80"), ("b", "compute_80"), ("b", "sm_80")] {
        let mut compile = nvcc.command();
        compile.current_dir(&scratch).args([
            "-dc",
            "-arch=compute_80",
            "-code",
            code,
            "-o",
            &format!("{unit} {code}.o"),
        ]);
        compile.arg(sources.join(format!("{unit}.cu"))).run()?;
    }
    Command::new("ar").current_dir(&scratch).args(["rcs", "libb.a", "b compute_80.o"]).run()?;
    fs::write(scratch.path().join("inputs.rsp"), "\u{FEFF}\"a compute_80.o\"\r\n-L. -lb\r\n")?;
    let run = |arguments: &[&str]| -> Result<String> {
        ptx()?
            .command()
            .current_dir(&scratch)
            .args(["link", "--arch", "sm_80", "-o", "-"])
            .args(arguments)
            .run()
    };

    let from_objects = run(&["a compute_80.o", "b compute_80.o"])?;
    Release::REFERENCE.tool("ptxas")?.assemble(&from_objects, "sm_80", &[])?;
    ensure!(run(&["@inputs.rsp"])? == from_objects, "the archive gives another module");
    let refusal = format!("{:?}", run(&["a compute_80.o", "b sm_80.o"]));
    ensure!(refusal.contains("machine code") && refusal.contains("ptx build"), "{refusal}");
    Ok(())
}

fn a_cubin_from_later_ptx_is_reported() -> Result<()> {
    let text =
        |target| format!(".version 8.0 .target {target} .address_size 64 .entry k() {{ ret; }}");
    for release in [Release::V12_9, Release::REFERENCE] {
        for (source, real, arch, advice) in [
            ("sm_80", "sm_90", "sm_90", None),
            ("sm_80", "sm_100", "sm_100", None),
            ("sm_86", "sm_86", "sm_89", Some("code=compute_86`")),
            ("sm_86", "sm_86", "sm_90", None),
            ("sm_90", "sm_100", "sm_100", Some("code=compute_90`")),
            ("sm_90a", "sm_90a", "sm_90a", Some("code=compute_90a`")),
            ("sm_90a", "sm_90a", "sm_90", Some("code=compute_90a`")),
        ] {
            let cubin = release.tool("ptxas")?.assemble(text(source), real, &["-c"])?;
            let mut writer = FatbinWriter::new(Compression::default());
            writer.add(Image::cubin(cubin)?)?;
            writer.add(Image::ptx_unchecked(text("sm_80"))?)?;
            let input = Input::from_bytes("lib.fatbin", &writer.finish()?)?;
            let warnings = Linker::new().arch(arch.parse()?).link(&[input])?.warnings;
            let helps: String = warnings.iter().flat_map(|it| it.help.clone()).collect();
            ensure!(
                advice.map_or(warnings.is_empty(), |advice| helps.contains(advice)),
                "{source} as {real} by {release:?}, linked for {arch}: {warnings:?}"
            );
        }
    }
    Ok(())
}

fn nvlink_finishes_a_relocatable_link() -> Result<()> {
    let (folder, scratch) =
        (data::folder()?.join("cases/link/forward-use-order"), tempfile::tempdir()?);
    let (partial, rest) = (scratch.path().join("ab.ptx"), folder.join("c.ptx"));
    fs::write(
        &partial,
        link::with_ptx(&[folder.join("a.ptx"), folder.join("b.ptx")], &["--relocatable"])?,
    )?;
    let inputs = [partial, rest];
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    ptxas.assemble_and_nvlink(&inputs, "sm_90")?;
    let finished = link::with_ptx(&inputs, &[])?;
    ensure!(!finished.contains(".extern .func"), "a function is still undefined");
    ptxas.assemble(finished, "sm_90", &[]).map(drop)
}

fn the_device_runtime_is_linked_if_it_is_used() -> Result<()> {
    let (cubin, said) = link::with_device_runtime("sm_90")?;
    ensure!(said.is_empty(), "{said}");
    let cubin = fatbin_writer::Cubin::parse(&cubin)?;
    ensure!(!cubin.is_relocatable() && cubin.kernels().iter().any(|kernel| kernel.name == "test"));

    let runtime = Input::read(Tool::any("nvcc")?.toolkit_root().join("lib/libcudadevrt.a"))?;
    let unrelated = Input::from_text(
        "k.ptx",
        ".version 8.0 .target sm_80 .address_size 64 .entry k() { ret; }",
    );
    ensure!(
        Linker::new().link(&[unrelated, runtime])?.map.iter().all(|it| !it.name.contains("cuda")),
        "an unused runtime is kept"
    );
    Ok(())
}

fn libdevice_keeps_the_header() -> Result<()> {
    let linked = link::with_ptx(&link::samples(&["maths.ptx"])?, &["--libdevice"])?;
    ensure!(
        linked.starts_with(".version 7.0\n.target sm_70\n") && !linked.contains(".extern"),
        "{linked}"
    );
    Release::V12_9.tool("ptxas")?.assemble(linked, "sm_70", &[]).map(drop)
}

fn libdevice_takes_float_prototypes() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let inputs = [scratch.path().join("k.ptx")];
    fs::write(
        &inputs[0],
        ".version 8.0 .target sm_80 .address_size 64 .global .f32 v;
         .extern .func (.param .f32 root) __nv_sqrtf(.param .f32 x);
         .entry k() { .reg .f32 f; ld.global.f32 f, [v]; call (f), __nv_sqrtf, (f); st.global.f32 [v], f; }",
    )?;
    for mode in ["none", "cross-module"] {
        let linked = link::with_ptx(&inputs, &["--libdevice", "--inline", mode])?;
        ensure!(linked.contains("sqrt.rn.f32"), "{linked}");
        Release::REFERENCE.tool("ptxas")?.assemble(linked, "sm_80", &[])?;
    }
    Ok(())
}

fn the_driver_supplies_what_ptxas_leaves_open() -> Result<()> {
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    let supplied = "vprintf vfprintf malloc free __assertfail __profile __cuda_syscall_x cnpLaunchDeviceV2 \
        cnpGetDevice cudaGraphLaunch cudaGraphSetConditional cudaGraphKernelNodeSetParam";
    let undefined = "printf memcpy cudaMalloc cnpSolve cudaGraphLaunchTwice __cuda_sm20_div_u64";
    for name in supplied.split(' ').chain(undefined.split(' ')) {
        let text = format!(
            ".version 8.0 .target sm_90 .address_size 64 .extern .func {name}(); .entry k() {{ call {name}; }}"
        );
        let links = Linker::new().link(&[Input::from_text("k.ptx", &text)]).is_ok();
        ensure!(
            links == ptxas.assemble(text, "sm_90", &[]).is_ok(),
            "we differ from ptxas on {name}"
        );
    }
    Ok(())
}
