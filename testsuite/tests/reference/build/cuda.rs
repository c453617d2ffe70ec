//! Inputs that need nvcc or nvlink.

use anyhow::Result;
use testsuite::{CommandExt, Release, Trial};

use super::project::Project;
use super::trials;

pub(super) fn tests() -> Vec<Trial> {
    trials![
        a_header_or_a_definition_recompiles,
        the_cache_follows_what_nvcc_would_read,
        two_folders_give_the_same_bytes,
        nvcc_errors_point_into_the_source,
        names_that_a_shell_would_run_are_refused,
        machine_code_is_linked_as_it_is,
    ]
}

const BUILD: &str = "k.cu -I include --arch sm_90 -o k.fatbin --depfile k.d";

fn project() -> Result<Project> {
    let project = Project::new()?;
    project.write("include/step size.h", "#ifndef STEP\n#define STEP 1\n#endif\n")?;
    let source = "#include \"step size.h\"\nstatic __device__ int count;\n\
                  namespace { __global__ void hidden(int *out) { *out = count += STEP; } }\n\
                  void *address = (void *)hidden;\n";
    project.write("k.cu", source)?;
    Ok(project)
}

fn a_header_or_a_definition_recompiles() -> Result<()> {
    let project = project()?;
    assert_eq!(project.build(BUILD)?["ptxas_runs"], 1);
    assert!(String::from_utf8(project.read("k.d")?)?.contains("include/step\\ size.h"));

    project.edit("include/step size.h", "STEP 1", "STEP 2")?;
    assert_eq!(project.build(BUILD)?["ptxas_runs"], 1);
    assert_eq!(project.build(&format!("{BUILD} -DSTEP=max(3,4)"))?["ptxas_runs"], 1);
    Ok(())
}

fn the_cache_follows_what_nvcc_would_read() -> Result<()> {
    let mut project = Project::new()?;
    let nvcc = Release::REFERENCE.tool("nvcc")?;
    let count = r#"case "$*" in *-dryrun*) ;; *--keep*) echo >> runs ;; esac"#;
    project
        .write("draft", format!("#!/bin/sh\n{count}\nexec '{}' \"$@\"\n", nvcc.path().display()))?;
    project.command("install").args(["draft", "nvcc"]).run()?;
    project.set("NVCC", project.path("nvcc"));
    project.set("CPATH", "near:far");
    project.write("far/step.h", "#define STEP 1.0f\n")?;
    let source = "#include <step.h>\n#if __has_include(<local.h>)\n#include <local.h>\n#endif\n\
                  __global__ void k(float *x) { *x /= STEP + x[1]; }\n";
    project.write("k.cu", source)?;

    let mut seen = Vec::new();
    let mut compiles_anew = |project: &Project| {
        project.build("k.cu --arch compute_90 -o k.fatbin")?;
        let fatbin = project.read("k.fatbin")?;
        let is_new = !seen.contains(&fatbin);
        seen.extend(is_new.then_some(fatbin));
        assert_eq!(project.read("runs")?.len(), seen.len());
        anyhow::Ok(is_new)
    };
    assert!(compiles_anew(&project)? && !compiles_anew(&project)?);
    project.write("near/step.h", "#define STEP 2.0f\n")?;
    assert!(compiles_anew(&project)?, "a header hides another");
    project.write("far/local.h", "#undef STEP\n#define STEP 3.0f\n")?;
    assert!(compiles_anew(&project)?, "an optional header appears");
    project.set("NVVM_FLAGS", "-O0");
    assert!(compiles_anew(&project)?, "the compiler gets an option from a variable");
    Ok(())
}

fn two_folders_give_the_same_bytes() -> Result<()> {
    let (first, second) = (project()?, project()?);
    first.build(BUILD)?;
    second.build(&format!("{}{BUILD}", second.path("").display()))?;
    assert!(first.read("k.fatbin")? == second.read("k.fatbin")?);
    Ok(())
}

fn nvcc_errors_point_into_the_source() -> Result<()> {
    let project = project()?;
    project.edit("k.cu", "+= STEP;", "+= STEP; asm(\"frobnicate;\");")?;
    let summary = project.fail(BUILD)?.summary();
    assert!(
        summary.starts_with("1 ") && summary.ends_with("k.cu:3 unknown-instruction"),
        "{summary}"
    );
    project.edit("k.cu", "+= STEP", "+= undeclared")?;
    assert_eq!(project.fail(BUILD)?.summary(), "1 k.cu:3 nvcc");
    project.write("include/step size.h", "\n#include \"absent.h\"\n")?;
    assert_eq!(project.fail(BUILD)?.summary(), "1 include/step size.h:2 nvcc");
    Ok(())
}

fn names_that_a_shell_would_run_are_refused() -> Result<()> {
    let project = project()?;
    project.write("$HOME.cu", "")?;
    project.write("a\"b.cu", "")?;
    for arguments in ["$HOME.cu", "a\"b.cu", "k.cu -DX=\\", "k.cu -I `true`", "k.cu -DX=$(true)"] {
        assert_eq!(project.fail(&format!("{arguments} -o k.fatbin"))?.summary(), "2 build-setting");
    }
    Ok(())
}

fn machine_code_is_linked_as_it_is() -> Result<()> {
    let project = Project::new()?;
    project.copy("examples/mandelbrot", ".")?;
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    project
        .write("complex.cubin", ptxas.assemble(project.read("complex.ptx")?, "sm_90", &["-c"])?)?;
    let printed =
        project.build_verbosely("render.ptx orbit.ptx complex.cubin --arch sm_90 -o k.fatbin")?;
    assert_eq!(
        (&printed[0]["code"], &printed[0]["severity"]),
        (&"no-ptx-entry".into(), &"note".into())
    );
    assert_eq!(project.entries("k.fatbin")?, "sm_90");
    let failed = project.fail("render.ptx complex.cubin --arch sm_90 -o k.fatbin")?;
    assert!(failed.status == 1 && failed.mentions("escape_time"));

    project.write("launch.cu", "__global__ void child() {}\nextern \"C\" __global__ void parent() { child<<<1, 1>>>(); }\n")?;
    let libraries = Release::REFERENCE.root()?.join("lib");
    project.build(&format!(
        "launch.cu -L {} -l cudadevrt --arch sm_90 -o k.fatbin",
        libraries.display()
    ))?;
    assert_eq!(project.entries("k.fatbin")?, "sm_90");
    Ok(())
}
