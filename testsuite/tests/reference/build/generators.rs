//! Builds that Make, Ninja and CMake drive.

use anyhow::{Context, Result};
use testsuite::{CommandExt, Trial};

use super::project::{HEADER, Project, kernel, on_path};
use super::{only_if, trials};

pub(super) fn tests() -> Vec<Trial> {
    let make = only_if(
        on_path("make").is_some(),
        trials![
            make_follows_the_depfile,
            the_jobserver_limits_ptxas,
            a_signal_costs_make_no_job_slot
        ],
    );
    let has_cmake = on_path("cmake").and(on_path("ninja")).is_some();
    make.chain(only_if(has_cmake, trials![the_cmake_example_builds_and_rebuilds])).collect()
}

fn make(project: &Project, arguments: &[&str]) -> Result<String> {
    let mut make = project.command(on_path("make").context("no make")?);
    make.args(arguments).env("PTX", testsuite::ptx()?.path()).run()
}

fn make_follows_the_depfile() -> Result<()> {
    let project = Project::new()?;
    project.write("src/a $b #c.ptx", HEADER.to_owned() + &kernel("a", 1))?;
    project.write(
        "Makefile",
        "k.fatbin:\n\t$(PTX) build src --arch sm_90 -o $@ --depfile k.d\n-include k.d\n",
    )?;
    let rebuilds = || make(&project, &[]).map(|printed| printed.contains("build src"));
    assert!(rebuilds()? && !rebuilds()?);
    project.edit("src/a $b #c.ptx", ", 1;", ", 2;")?;
    assert!(rebuilds()? && !rebuilds()?);
    project.write("src/new.ptx", HEADER.to_owned() + &kernel("b", 1))?;
    assert!(rebuilds()? && !rebuilds()?);
    std::fs::remove_file(project.path("src/new.ptx"))?;
    assert!(rebuilds()? && !rebuilds()?);
    Ok(())
}

fn the_jobserver_limits_ptxas() -> Result<()> {
    let project = Project::new()?;
    let log = project.path("log");
    project.wrap_ptxas(
        "ptxas",
        &format!("printf + >> '{0}'; sleep 0.1; printf - >> '{0}'", log.display()),
    )?;
    project.write("Makefile", "all:\n\t+$(PTX) build k.ptx -j 8 --ptxas ptxas -o k.fatbin\n")?;
    make(&project, &["-j2"])?;
    let running = project.read("log")?.into_iter().scan(0, |count, sign| {
        *count += if sign == b'+' { 1 } else { -1 };
        Some(*count)
    });
    assert!(matches!(running.max(), Some(1..=2)));
    Ok(())
}

fn a_signal_costs_make_no_job_slot() -> Result<()> {
    let project = Project::new()?;
    project.write("k.ptx", HEADER.to_owned() + &kernel("k", 31337))?;
    // The second ptxas to start ends the build, which then holds a token.
    let first = project.path("first");
    let stop = format!("mkdir '{}' || kill $PPID; sleep 20", first.display());
    project.wrap_ptxas("ptxas", &format!("grep -q 31337 module.ptx && {{ {stop}; }}"))?;
    let build = "$(PTX) build k.ptx -j 8 --arch sm_80,sm_90 --ptxas ptxas -o k.fatbin";
    project.write("Makefile", format!("all:\n\t+! {build}\n"))?;
    let mut make = project.command("sh");
    make.args(["-c", "\"$0\" -j2 2>&1"]).arg(on_path("make").context("no make")?);
    let printed = make.env("PTX", testsuite::ptx()?.path()).run()?;
    assert!(!printed.contains("jobserver tokens"), "{printed}");
    Ok(())
}

fn the_cmake_example_builds_and_rebuilds() -> Result<()> {
    let project = Project::new()?;
    project.copy("examples/cmake", "my project/cmake")?;
    project.copy("examples/mandelbrot", "my project/mandelbrot")?;
    let (cmake, ninja) = on_path("cmake").zip(on_path("ninja")).context("no cmake")?;
    let mut configure = project.command(&cmake);
    configure.args(["-S", "my project/cmake", "-B", "my project/build", "-G", "Ninja"]);
    configure.arg(format!("-DCMAKE_MAKE_PROGRAM={}", ninja.display()));
    configure.arg(format!("-DPTX={}", testsuite::ptx()?.path().display())).run()?;

    let build = || project.command(&cmake).args(["--build", "my project/build"]).run();
    assert!(build()?.contains("Linking C executable render"));
    assert!(build()?.contains("no work to do"));
    project.edit("my project/mandelbrot/orbit.ptx", "4.0", "9.0")?;
    assert!(build()?.contains("Building device code"));
    let cuobjdump = testsuite::Release::REFERENCE.tool("cuobjdump")?;
    let listing =
        project.command(cuobjdump.path()).args(["-lelf", "my project/build/render"]).run()?;
    assert_eq!(listing.lines().count(), 2, "{listing}");
    Ok(())
}
