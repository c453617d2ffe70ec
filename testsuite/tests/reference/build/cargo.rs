//! Build scripts under the real Cargo.
//!
//! To spare each test a clean build, its crates declare no dependencies and are handed the libraries
//! that this test program was built from. `ptx-bench build-dependency` takes the long way, by git URL.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use testsuite::{CommandExt, Release, Trial};

use super::project::{HEADER, Project, has_system_cuda, kernel};
use super::{only_if, trials};

pub(super) fn tests() -> Vec<Trial> {
    let mut tests = trials![
        the_script_reruns_for_what_it_depends_on_and_nothing_else,
        a_wrong_name_count_or_size_does_not_compile,
        a_crate_takes_device_code_from_another,
    ];
    let without_cuda =
        trials![the_example_builds_without_cuda_and_gains_cubins, docs_rs_needs_no_tools];
    tests.extend(only_if(!has_system_cuda(), without_cuda));
    tests
}

/// The arguments that give rustc the newest build of each library beside this program.
pub(super) fn libraries() -> Result<Vec<String>> {
    let folder = env::current_exe()?.parent().context("no folder")?.to_owned();
    let mut arguments = vec![format!("-Ldependency={}", folder.display())];
    for name in ["ptx_link", "cudarc"] {
        let is_library = |path: &PathBuf| {
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            file.starts_with(&format!("lib{name}-")) && file.ends_with(".rlib")
        };
        let builds = fs::read_dir(&folder)?.flatten().map(|entry| entry.path()).filter(is_library);
        let newest = builds.max_by_key(|path| path.metadata().and_then(|it| it.modified()).ok());
        arguments.push(format!("--extern={name}={}", newest.context(name)?.display()));
    }
    Ok(arguments)
}

pub(super) fn rust_tool(name: &str) -> PathBuf {
    Path::new(env!("CARGO")).with_file_name(name)
}

pub(super) fn cargo(project: &Project, action: &str) -> Result<Command> {
    let mut cargo = project.command(rust_tool("cargo"));
    cargo.args([action, "--offline", "--verbose", "--manifest-path", "app/Cargo.toml"]);
    cargo
        .env("RUSTC", rust_tool("rustc"))
        .env("CARGO_ENCODED_RUSTFLAGS", libraries()?.join("\x1f"));
    Ok(cargo)
}

/// What Cargo printed.
pub(super) fn check(project: &Project) -> Result<String> {
    let output = cargo(project, "check")?.output()?;
    let printed = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{printed}");
    Ok(printed)
}

pub(super) fn reruns(project: &Project) -> Result<bool> {
    Ok(check(project)?.contains("build-script-build`"))
}

fn write_crate(project: &Project, name: &str, manifest: &str, script: &str) -> Result<()> {
    project.write(
        &format!("{name}/Cargo.toml"),
        format!("[package]\nname = '{name}'\nedition = '2024'\n{manifest}"),
    )?;
    project.write(
        &format!("{name}/build.rs"),
        format!("fn main() {{ ptx_link::Build::new(){script}; }}"),
    )?;
    project.write(&format!("{name}/src/lib.rs"), "")
}

pub(super) fn output(project: &Project, file: &str) -> Result<PathBuf> {
    let folders = fs::read_dir(project.path("app/target/debug/build"))?.flatten();
    folders
        .map(|folder| folder.path().join("out").join(file))
        .find(|path| path.exists())
        .context("no output")
}

fn entries(project: &Project) -> Result<String> {
    project.entries(output(project, "kernels.fatbin")?)
}

fn the_example_builds_without_cuda_and_gains_cubins() -> Result<()> {
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    let mut project = Project::bare()?;
    project.copy("examples/build-script", "app")?;
    project.write(
        "app/Cargo.toml",
        "[package]\nname = 'app'\nedition = '2024'\n[lints.rust]\nunused = 'deny'\n",
    )?;
    let printed = check(&project)?;
    assert_eq!(printed.matches("ptxas was not found, so PTX is embedded").count(), 1, "{printed}");
    assert_eq!(entries(&project)?, "compute_75");
    assert!(!reruns(&project)?);
    project.set("PTX_REQUIRE_CUBINS", "1");
    assert!(
        check(&project).is_err_and(|error| error.to_string().contains("tried PTXAS, CUDA_HOME"))
    );
    project.set("PTX_REQUIRE_CUBINS", "");
    check(&project)?;

    // As `ptx toolchain install` leaves it.
    let installed = project.path("home/.cache/ptxkit/toolchains/ptxas-13.5.37/nvidia/cu13/bin");
    fs::create_dir_all(&installed)?;
    project.command("ln").arg("-s").arg(ptxas.path()).arg(installed).run()?;
    assert!(!check(&project)?.contains("warning"));
    assert_eq!(entries(&project)?, "sm_75 sm_80 sm_90 sm_100 sm_120 compute_75");
    Ok(())
}

fn the_script_reruns_for_what_it_depends_on_and_nothing_else() -> Result<()> {
    let mut project = Project::new()?;
    write_crate(
        &project,
        "app",
        "",
        r#".inputs(["a.ptx", "b.cu"]).arch("sm_80").compile("kernels")"#,
    )?;
    project.write("app/a.ptx", HEADER.to_owned() + &kernel("a", 1))?;
    project.write(
        "app/b.cu",
        "#include \"b.h\"\n__global__ void b(int *out) { int unused; *out = VALUE; }\n",
    )?;
    project.write("app/b.h", "#define VALUE 1\n")?;
    project.wrap_ptxas("ptxas", ":")?;
    project.set("PTXAS", project.path("ptxas"));
    assert!(check(&project)?.contains("b.cu:2:1: warning[nvcc]: variable \"unused\""));

    project.write(
        "app/src/lib.rs",
        "include!(concat!(env!(\"OUT_DIR\"), \"/kernels.rs\")); pub const B: Kernel = kernels::b;",
    )?;
    project.write("app/other.ptx", HEADER)?;
    for (variable, value) in
        [("CUDA_PATH", "/elsewhere"), ("PATH", "/bin:/usr/bin"), ("PTX_CACHE_SIZE", "1G")]
    {
        project.set(variable, value);
    }
    assert!(!reruns(&project)?);

    project.edit("app/a.ptx", ", 1;", ", 2;")?;
    assert!(reruns(&project)? && !reruns(&project)?);
    project.edit("app/b.h", "1", "2")?;
    assert!(reruns(&project)?);
    project.wrap_ptxas("ptxas", ": another")?;
    assert!(reruns(&project)?);
    project.set("CUDA_COMPUTE_CAP", "90");
    assert!(reruns(&project)?);
    assert_eq!(entries(&project)?, "sm_90 compute_90");
    assert_eq!(fs::read_dir(output(&project, "")?)?.count(), 2);
    assert_eq!(fs::read_dir(project.path("tmp"))?.count(), 0);

    project.edit("app/a.ptx", "ret;", "bra nowhere;")?;
    let error = check(&project).err().context("it built")?.to_string();
    assert!(error.contains("a.ptx:9:7: error") && !error.contains("panicked"), "{error}");
    Ok(())
}

fn a_wrong_name_count_or_size_does_not_compile() -> Result<()> {
    let project = Project::new()?;
    let parameters = ".param .u64 out, .param .u32 n, .param .f32 x, .param .align 4 .b8 pair[8]";
    let awkward = ["fn", "load", "$odd", "%odd", "Self", "Kernel", "None", "Some", "stream"]
        .map(|name| kernel(name, 1))
        .concat();
    project.write(
        "app/k.ptx",
        format!(
            "{HEADER}{}{awkward}.entry _Z4half6__half(.param .align 2 .b8 x[2]) {{ ret; }}",
            kernel("k", 1).replace(".param .u64 out", parameters)
        ),
    )?;
    write_crate(
        &project,
        "app",
        "",
        r#".input("k.ptx").arch("compute_80").cudarc_loader(true).compile("kernels")"#,
    )?;
    check(&project)?;
    let compile = |call: &str| {
        let source = format!(
            "#![deny(warnings)] use cudarc::driver::*; pub mod gpu {{ include!({:?}); }}
            #[repr(C)] pub struct Floats<const N: usize>(pub [f32; N]);
            unsafe impl<const N: usize> DeviceRepr for Floats<N> {{}}
            pub struct Half(pub u16);
            unsafe impl DeviceRepr for Half {{}}
            impl std::str::FromStr for Half {{
                type Err = std::num::ParseFloatError;
                fn from_str(_: &str) -> Result<Self, Self::Err> {{ Ok(Self(0)) }}
            }}
            pub fn launch(m: &gpu::Module, s: &CudaStream, c: LaunchConfig, out: &mut CudaSlice<f32>) {{
                unsafe {{ m.{call}.unwrap() }}
            }}",
            output(&project, "kernels.rs")?
        );
        project.write("use.rs", source)?;
        let mut rustc = project.command(rust_tool("rustc"));
        rustc
            .args(["--edition=2021", "--crate-type=lib", "--emit=obj", "use.rs"])
            .args(libraries()?)
            .run()
    };
    let right = "k(s, c, out, 7, 0.5, gpu::ByValue(Floats([0.0; 2]))).and(m.half(s, c, Half(0)))";
    compile(right)?;
    for (from, to, complaint) in [
        ("k(", "kk(", "no method named `kk`"),
        ("7, ", "", "takes 6 arguments"),
        ("7", "7_u64", "`u64` cannot be passed for a kernel parameter of 4 bytes"),
        ("0.5", "1_i32", "expected `f32`"),
        ("7", "7.0_f32", "`f32` cannot be passed"),
        ("out", "7_u64", "`u64` cannot be passed"),
        ("Half(0)", "7_u16", "error[E0271]"),
        ("; 2]", "; 3]", "another size"),
    ] {
        let error = compile(&right.replace(from, to)).err().context(complaint)?.to_string();
        assert!(error.contains(complaint), "{error}");
    }
    Ok(())
}

fn a_crate_takes_device_code_from_another() -> Result<()> {
    let project = Project::new()?;
    project.copy("examples/mandelbrot", "shared")?;
    write_crate(
        &project,
        "complex",
        "links = 'complex-math'",
        r#".input("../shared/complex.ptx").export()"#,
    )?;
    let uses_complex = "[dependencies]\ncomplex.path = '../complex'\n";
    let script = r#".input("../shared/orbit.ptx").dependency("complex-math").export()"#;
    write_crate(&project, "orbit", &format!("links = 'orbit'\n{uses_complex}"), script)?;
    let script = r#".input("../shared/render.ptx").dependency("orbit").dependency("complex-math")
        .arch("sm_90").compile("kernels")"#;
    write_crate(&project, "app", &format!("{uses_complex}orbit.path = '../orbit'"), script)?;
    check(&project)?;
    let before = fs::read(output(&project, "kernels.fatbin")?)?;
    assert!(!reruns(&project)?);
    project.edit("shared/complex.ptx", "neg.f32", "abs.f32")?;
    check(&project)?;
    assert!(fs::read(output(&project, "kernels.fatbin")?)? != before);
    Ok(())
}

fn docs_rs_needs_no_tools() -> Result<()> {
    let mut project = Project::bare()?;
    project.set("DOCS_RS", "1");
    project.copy("examples/mandelbrot", "app")?;
    project.write("app/orbit.cu", "")?;
    let script = r#".inputs(["render.ptx", "orbit.cu"]).arch("native").require_cubins(true).libdevice(true).compile("k")"#;
    write_crate(&project, "app", "", script)?;
    project.write("app/src/lib.rs", "include!(concat!(env!(\"OUT_DIR\"), \"/k.rs\")); pub const K: Kernel = kernels::mandelbrot;")?;
    assert!(!check(&project)?.contains("warning"));
    assert!(!project.path("home/.cache").exists());
    Ok(())
}
