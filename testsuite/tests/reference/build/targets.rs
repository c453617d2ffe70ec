//! Settings that must not lose code, or give stale code.

use anyhow::Result;
use testsuite::{CommandExt, Release, Trial};

use super::project::{Project, kernel};
use super::trials;

pub(super) fn tests() -> Vec<Trial> {
    trials![
        a_variable_keeps_the_cubin_for_an_a_target,
        gpus_that_nvcc_or_the_source_cannot_serve_are_skipped,
        the_default_targets_follow_the_kernels,
        what_a_wrapper_adds_is_in_the_key,
    ]
}

fn a_variable_keeps_the_cubin_for_an_a_target() -> Result<()> {
    let mut project = Project::new()?;
    project.write(
        "h.ptx",
        ".version 8.0\n.target sm_90a\n.address_size 64\n".to_owned() + &kernel("h", 1),
    )?;
    project.set("CUDA_COMPUTE_CAP", "90");
    project.build("k.ptx --only sm_90a=h.ptx -o k.fatbin")?;
    assert_eq!(project.entries("k.fatbin")?, "sm_90a compute_90");
    project.set("CUDA_COMPUTE_CAP", "7.0+PTX 8.0 9.0");
    project.build("k.ptx -o k.fatbin")?;
    assert_eq!(project.entries("k.fatbin")?, "sm_80 sm_90 compute_80");
    project
        .write("h.cu", "__global__ void h() { asm volatile(\"wgmma.fence.sync.aligned;\"); }")?;
    project.set("CUDA_COMPUTE_CAP", "8.0+PTX 9.0 12.0");
    project.build("h.cu -o k.fatbin")?;
    assert_eq!(project.entries("k.fatbin")?, "sm_90a");
    Ok(())
}

fn gpus_that_nvcc_or_the_source_cannot_serve_are_skipped() -> Result<()> {
    let mut project = Project::new()?;
    project.set("TORCH_CUDA_ARCH_LIST", "7.0 7.5 8.0");
    project.write(
        "k.cu",
        "#if __CUDA_ARCH__ < 800\n#error too old\n#endif\n__global__ void k() {}\n",
    )?;
    let printed = project.build_verbosely("k.cu -o k.fatbin")?;
    assert_eq!(printed.iter().filter(|it| it["code"] == "gpu-skipped").count(), 2);
    assert_eq!(project.entries("k.fatbin")?, "sm_80");

    project.set("TORCH_CUDA_ARCH_LIST", "7.5 8.0");
    project.edit("k.cu", "< 800", "== 800")?;
    let failed = project.fail("k.cu -o k.fatbin")?;
    assert!(
        failed.summary() == "1 k.cu:2 nvcc"
            && failed.mentions("sm_80 comes from TORCH_CUDA_ARCH_LIST")
    );
    Ok(())
}

fn the_default_targets_follow_the_kernels() -> Result<()> {
    let project = Project::new()?;
    let source = "__global__ void always() {}\n#if __CUDA_ARCH__ >= 890\n__global__ void fp8() {}\n#endif\n\
        #if __CUDA_ARCH__ == 1030\n__global__ void ultra() {}\n#endif\n";
    project.write("k.cu", source)?;
    let printed = project.build_verbosely("k.cu -o k.fatbin")?;
    assert_eq!(
        project.entries("k.fatbin")?,
        "sm_75 sm_80 sm_89 sm_90 sm_100 sm_103 sm_120 compute_75 compute_89 compute_103"
    );
    let expected = "sm_75 to sm_88 would load the output, but lack the kernel `fp8()` (`_Z3fp8v`)";
    assert!(printed.iter().any(|it| it["message"] == expected), "{printed:?}");
    Ok(())
}

fn what_a_wrapper_adds_is_in_the_key() -> Result<()> {
    let mut project = Project::new()?;
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    let script = format!(
        "#!/bin/sh\ncase $1 in *sm_90) set -- $FOR_HOPPER \"$@\";; esac\nexec '{}' $(cat '{}') \"$@\"\n",
        ptxas.path().display(),
        project.path("options").display()
    );
    project.write("draft", script)?;
    project.write("options", "")?;
    project.command("install").args(["draft", "wrapper"]).run()?;
    let runs = |project: &Project| {
        let summary = project.build("k.ptx --ptxas ./wrapper --arch sm_90 -o k.cubin")?;
        anyhow::Ok(summary["ptxas_runs"].as_u64())
    };
    assert_eq!((runs(&project)?, runs(&project)?), (Some(1), Some(0)));
    project.write("options", "-O1")?;
    assert_eq!(runs(&project)?, Some(1));
    project.set("FOR_HOPPER", "-maxrregcount=32");
    assert_eq!(runs(&project)?, Some(1));

    project.write("draft", "#!/bin/sh\nexec \"$@\" $EXTRA\n")?;
    project.command("install").args(["draft", "launcher"]).run()?;
    project.set("PTX_LAUNCHER", project.path("launcher"));
    assert_eq!((runs(&project)?, runs(&project)?), (Some(1), Some(0)));
    project.set("EXTRA", "-fmad=false");
    assert_eq!(runs(&project)?, Some(1));
    Ok(())
}
