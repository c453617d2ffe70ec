//! A failed build names the cause, points at the user's line, and changes nothing.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};
use testsuite::{CommandExt, Trial};

use super::project::{HEADER, Project, has_system_cuda, kernel};
use super::{only_if, trials};

pub(super) fn tests() -> Vec<Trial> {
    let mut tests = trials![
        a_failure_leaves_the_earlier_output,
        ptxas_errors_point_into_the_users_file,
        a_crash_points_at_the_kernel,
        a_signal_leaves_no_child_and_no_file,
        an_ignored_signal_stays_ignored,
    ];
    tests.extend(only_if(!has_system_cuda(), trials![without_ptxas_the_places_tried_are_listed]));
    tests
}

fn a_failure_leaves_the_earlier_output() -> Result<()> {
    let project = Project::new()?;
    project.write("out/k.fatbin", "earlier")?;
    project.write("syntax.ptx", HEADER.to_owned() + ".entry {")?;
    for (arguments, expected) in [
        ("syntax.ptx", "1 syntax.ptx:4 "),
        ("k.ptx k.ptx", "1 k.ptx:4 "),
        ("absent.ptx", "2 file-access"),
        ("k.ptx --ptxas absent", "2 build-setting"),
        ("k.ptx --launcher absent", "2 tool-failed"),
        ("k.ptx -Xptxas --no-such-thing", "2 k.ptx:4 tool-failed"),
        ("k.ptx --depfile absent/k.d", "2 file-access"),
    ] {
        let summary = project.fail(&format!("{arguments} --arch sm_90 -o out/k.fatbin"))?.summary();
        assert!(summary.starts_with(expected), "{arguments}: {summary}");
        assert_eq!(project.read("out/k.fatbin")?, b"earlier");
        assert_eq!(fs::read_dir(project.path("out"))?.count(), 1);
    }
    Ok(())
}

fn ptxas_errors_point_into_the_users_file() -> Result<()> {
    let project = Project::new()?;
    let faulty = kernel("faulty", 2).replace("ret;", "\n\n  frobnicate.u64 %out;");
    project.write("b.ptx", HEADER.to_owned() + &kernel("sound", 1) + &faulty)?;
    for split in ["always", "never"] {
        let failed =
            project.fail(&format!("k.ptx b.ptx --arch sm_90 --split {split} -o k.fatbin"))?;
        assert_eq!(failed.summary(), "1 b.ptx:18 ptxas");
    }
    project.wrap_ptxas(
        "ptxas",
        "echo \"ptxas error   : Entry function 'sound' is too large\"; exit 255",
    )?;
    project.edit("b.ptx", "frobnicate.u64 %out", "ret")?;
    assert_eq!(project.fail("k.ptx b.ptx --ptxas ptxas -o k.fatbin")?.summary(), "1 b.ptx:4 ptxas");
    Ok(())
}

fn a_crash_points_at_the_kernel() -> Result<()> {
    let project = Project::new()?;
    project.write("b.ptx", HEADER.to_owned() + &kernel("sound", 2) + &kernel("fatal", 31337))?;
    project.wrap_ptxas("ptxas", "grep -q 31337 module.ptx && kill -SEGV $$")?;
    let failed =
        project.fail("k.ptx b.ptx --ptxas ptxas --split always --arch sm_90 -o k.fatbin")?;
    assert_eq!(failed.summary(), "2 b.ptx:11 tool-failed");
    assert!(failed.mentions("SIGSEGV"));
    Ok(())
}

fn a_signal_leaves_no_child_and_no_file() -> Result<()> {
    for (signal, number) in [("-INT", 2), ("-TERM", 15), ("-HUP", 1), ("-KILL", 9)] {
        let project = Project::new()?;
        let (started, lock) = (project.path("started"), project.path("lock"));
        // The lock is held for as long as any process below the false ptxas lives.
        let linger =
            format!("flock '{}' sh -c \": > '{}'; sleep 600\"", lock.display(), started.display());
        project.wrap_ptxas("ptxas", &linger)?;
        fs::create_dir(project.path("out"))?;
        // Whatever runs the tests may ignore some signals.
        let mut command = project.command("env");
        command.arg("--default-signal").arg(testsuite::ptx()?.path());
        command.args("build k.ptx --ptxas ./ptxas --arch sm_80,sm_90 -o out/k.fatbin".split(' '));
        let mut build = command.stderr(Stdio::null()).spawn()?;
        while !started.exists() {
            ensure!(build.try_wait()?.is_none(), "the build ended before ptxas started");
            thread::sleep(Duration::from_millis(5));
        }
        project.command("sh").arg("-c").arg(format!("kill {signal} {}", build.id())).run()?;
        assert_eq!(build.wait()?.signal(), Some(number));
        project.command("flock").args(["--timeout", "10", "lock", "true"]).run()?;
        for folder in ["out", "tmp"].into_iter().filter(|_| signal != "-KILL") {
            assert_eq!(fs::read_dir(project.path(folder))?.count(), 0, "{folder}");
        }
    }
    Ok(())
}

fn an_ignored_signal_stays_ignored() -> Result<()> {
    let project = Project::new()?;
    project.wrap_ptxas("ptxas", "kill -HUP $PPID; sleep 0.2")?;
    let mut nohup = project.command("nohup");
    nohup
        .arg(testsuite::ptx()?.path())
        .args("build k.ptx --ptxas ./ptxas --arch sm_80 -o k.cubin".split(' '))
        .run()?;
    ensure!(project.path("k.cubin").exists());
    Ok(())
}

fn without_ptxas_the_places_tried_are_listed() -> Result<()> {
    let project = Project::bare()?;
    project.write("k.ptx", HEADER.to_owned() + &kernel("k", 1))?;
    let failed = project.fail("k.ptx --arch sm_90 -o k.fatbin")?;
    assert_eq!(failed.summary(), "2 tool-not-found");
    for place in [
        "CUDA_HOME",
        "/usr/bin",
        "CONDA_PREFIX",
        "site-packages",
        "toolchains",
        "/usr/local/cuda",
        "toolchain install",
    ] {
        assert!(failed.mentions(place), "{place}");
    }
    assert!(!project.path("home/.cache/ptxkit/toolchains").exists());
    project.build("k.ptx --arch compute_90 -o k.fatbin")?;
    assert_eq!(project.entries("k.fatbin")?, "compute_90");
    Ok(())
}
