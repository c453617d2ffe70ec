//! Findings in CUDA source, and errors that name their cause.

use anyhow::Result;
use serde_json::{Value, json};
use testsuite::{CommandExt, Release, Trial};

use super::project::Project;
use super::trials;

pub(super) fn tests() -> Vec<Trial> {
    trials![
        cuda_source_is_linted_at_its_own_lines,
        compile_commands_give_the_flags,
        an_undefined_name_is_explained,
        an_unknown_stack_names_the_function_that_recurses,
    ]
}

/// Each diagnostic as `file:line code`, with the lines of its other places in that file.
fn lint(project: &Project, arguments: &str) -> Result<Vec<String>> {
    let output = project.ptx(&format!("lint --format json {arguments}"))?.output()?;
    let records = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let describe = |it: Value| {
        let related = it["related"].as_array()?.iter().filter(|other| other["file"] == it["file"]);
        let lines = String::from_iter(related.map(|other| format!(" {}", other["line"])));
        Some(format!("{}:{} {}{lines}", it["file"].as_str()?, it["line"], it["code"].as_str()?))
    };
    Ok(records.collect::<Result<Vec<_>, _>>()?.into_iter().filter_map(describe).collect())
}

const FAULTY: &str = r#"#include "size.h"
template <class T> __global__ void reverse(T *data) {
  __shared__ T tile[SIZE];
  tile[threadIdx.x] = data[threadIdx.x];
  data[threadIdx.x] = tile[SIZE - 1 - threadIdx.x];
  if (threadIdx.x & 1) data[0] += __shfl_sync(~0u, data[1], 0);
  if (threadIdx.x & 2) __syncthreads(); // ptx-lint: allow(divergent-barrier)
#ifdef ASSEMBLY
  asm volatile("add.s64 %0, %0, %1;" : "+l"(data) : "r"(threadIdx.x));
#endif
  data[threadIdx.x]++;
}
template __global__ void reverse(int *);
template __global__ void reverse(float *);
"#;

fn faulty() -> Result<Project> {
    let project = Project::new()?;
    project.write("include/size.h", "#define SIZE 64\n")?;
    project.write("k.cu", FAULTY)?;
    Ok(project)
}

fn cuda_source_is_linted_at_its_own_lines() -> Result<()> {
    let project = faulty()?;
    let expected = ["k.cu:5 shared-memory-race 4", "k.cu:6 divergent-collective 6"];
    assert_eq!(lint(&project, "k.cu -I include -D warnings")?, expected);
    assert_eq!(lint(&project, "k.cu -I include -D ASSEMBLY")?, ["k.cu:9 operand-type"]);
    assert_eq!(lint(&project, "k.cu")?, ["k.cu:1 nvcc"]);
    Ok(())
}

fn compile_commands_give_the_flags() -> Result<()> {
    let project = faulty()?;
    let command = "nvcc -DASSEMBLY --options-file includes.rsp -arch=sm_80 -c ../k.cu";
    let entry =
        json!([{ "directory": project.path("build"), "file": "../k.cu", "command": command }]);
    project.write("build/compile_commands.json", entry.to_string())?;
    project.write("build/includes.rsp", "-I\"../include\"\n")?;
    assert_eq!(lint(&project, "k.cu")?, ["k.cu:9 operand-type"]);
    project.write("other.json", "[{")?;
    assert_eq!(lint(&project, "k.cu -p other.json")?, ["other.json:null usage"]);
    Ok(())
}

const HEADER: &str = ".version 8.0 .target sm_80 .address_size 64\n";

fn caller(callee: &str) -> String {
    format!("{HEADER}.extern .func {callee}(); .visible .entry k() {{ call {callee}; }}")
}

fn an_undefined_name_is_explained() -> Result<()> {
    let project = Project::new()?;
    let nvcc = Release::REFERENCE.tool("nvcc")?;
    project.write("whole.cu", "extern \"C\" __device__ void on_device() {}\n")?;
    project.write("host.cpp", "extern \"C\" void on_host() {}\n")?;
    project
        .command(nvcc.path())
        .args(["-arch=sm_90", "-lib", "whole.cu", "host.cpp", "-o", "lib.a"])
        .run()?;
    let causes = [
        ("on_device", "without `-dc`"),
        ("on_host", "only for the host"),
        ("__assert_fail", "`__assertfail`"),
        ("sqrtf", "`__nv_sqrtf`"),
        ("_optix_get_payload", "OptiX"),
    ];
    for (callee, cause) in causes {
        project.write("k.ptx", caller(callee))?;
        assert!(project.fail("k.ptx lib.a --arch sm_90 -o k.cubin")?.mentions(cause), "{callee}");
    }
    Ok(())
}

fn an_unknown_stack_names_the_function_that_recurses() -> Result<()> {
    let project = Project::new()?;
    let descend = ".visible .func descend() { .reg .pred p; .reg .b32 r; mov.u32 r, %clock; setp.eq.u32 p, r, 0;
        @p call descend; membar.gl; }";
    project.write("k.ptx", caller("descend"))?;
    project.write("tree.ptx", format!("{HEADER}{descend}"))?;
    let said = project.build_verbosely("k.ptx tree.ptx --arch sm_90 -o k.cubin")?;
    assert!(
        said.iter().any(|it| it["help"][0] == "`descend` in tree.ptx can call itself"),
        "{said:?}"
    );
    Ok(())
}
