//! What makes ptxas run again, and that nothing else changes the bytes.

use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;
use testsuite::{CommandExt, Trial};

use super::project::{HEADER, Project, kernel, on_path};
use super::{only_if, trials};

pub(super) fn tests() -> Vec<Trial> {
    let mut tests = trials![
        only_an_input_an_option_or_the_ptxas_rebuilds,
        the_folder_the_cache_and_the_jobs_do_not_change_the_bytes,
        a_damaged_or_unwritable_cache_does_no_harm,
        the_cache_can_be_shown_bounded_cleared_and_turned_off,
    ];
    tests.extend(only_if(
        on_path("sccache").is_some(),
        trials![a_second_checkout_gets_hits_from_sccache],
    ));
    tests
}

const BUILD: &str = "k.ptx --arch sm_90 -o k.fatbin";

fn only_an_input_an_option_or_the_ptxas_rebuilds() -> Result<()> {
    let mut project = Project::new()?;
    let note_the_run = format!("echo >> '{}'", project.path("runs").display());
    project.wrap_ptxas("tools/ptxas", &note_the_run)?;
    project.set("PTXAS", "tools/ptxas");
    let runs = |project: &Project, more: &str| -> Result<usize> {
        project.write("runs", "")?;
        project.build(&format!("{BUILD} {more}"))?;
        Ok(project.read("runs")?.len())
    };
    assert_eq!(runs(&project, "")?, 1);

    assert_eq!(runs(&project, "")?, 0);
    assert_eq!(runs(&project, "-j 1 --compress none")?, 0);
    project.edit("k.ptx", "ret;", "ret; // Only a comment is new.")?;
    project.write("unrelated.ptx", HEADER)?;
    project.wrap_ptxas("tools/ptxas", &note_the_run)?;
    project.set("UNRELATED", "1");
    assert_eq!(runs(&project, "")?, 0);

    let before = project.read("k.fatbin")?;
    project.edit("k.ptx", ", 1;", ", 2;")?;
    assert_eq!(runs(&project, "")?, 1);
    assert_ne!(project.read("k.fatbin")?, before);
    assert_eq!(runs(&project, "-Xptxas -O1")?, 1);
    assert_eq!(runs(&project, "--arch sm_80")?, 1);
    project.wrap_ptxas("tools/ptxas", &format!("{note_the_run}; : another"))?;
    assert_eq!(runs(&project, "")?, 1);
    Ok(())
}

fn the_folder_the_cache_and_the_jobs_do_not_change_the_bytes() -> Result<()> {
    for split in ["always", "never"] {
        let mut fatbins = Vec::new();
        for (folder, options) in [("a", "-j 1"), ("b/é", "-j 3 --no-cache")] {
            let project = Project::new()?;
            project.copy("examples/mandelbrot", folder)?;
            project.write(&format!("{folder}/more.ptx"), HEADER.to_owned() + &kernel("k", 1))?;
            for _cold_then_warm in 0..2 {
                let folder = project.path(folder);
                project.build(&format!(
                    "{} --arch sm_80,sm_120 --split {split} {options} -o x.fatbin",
                    folder.display()
                ))?;
                fatbins.push(project.read("x.fatbin")?);
            }
        }
        assert!(fatbins.iter().all(|fatbin| *fatbin == fatbins[0]), "--split {split}");
    }
    Ok(())
}

fn a_damaged_or_unwritable_cache_does_no_harm() -> Result<()> {
    let mut project = Project::new()?;
    project.build(BUILD)?;
    let expected = project.read("k.fatbin")?;
    for shard in fs::read_dir(project.path("home/.cache/ptxkit/entries-v2"))? {
        for entry in fs::read_dir(shard?.path()).into_iter().flatten() {
            let path = entry?.path();
            let mut bytes = fs::read(&path)?;
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            fs::write(path, bytes)?;
        }
    }
    assert_eq!(project.build(BUILD)?["ptxas_runs"], 1);
    assert_eq!(project.read("k.fatbin")?, expected);
    project.set("PTX_CACHE_DIR", "k.ptx/not-a-folder");
    assert_eq!(project.build(BUILD)?["ptxas_runs"], 1);
    assert_eq!(project.read("k.fatbin")?, expected);
    Ok(())
}

fn the_cache_can_be_shown_bounded_cleared_and_turned_off() -> Result<()> {
    let mut project = Project::new()?;
    let size = |project: &Project, action: &str| -> Result<u64> {
        let shown: Value =
            serde_json::from_str(&project.ptx(&format!("cache {action} --format json"))?.run()?)?;
        shown["size"].as_u64().context("no size")
    };
    project.build(&format!("{BUILD} --no-cache"))?;
    assert_eq!(size(&project, "")?, 0);
    project.build(BUILD)?;
    assert!(size(&project, "show")? > 8 << 10);
    assert_eq!(size(&project, "clear")?, 0);
    project.set("PTX_CACHE_SIZE", "8K");
    project.build("k.ptx -o k.fatbin")?;
    assert!((1..=8 << 10).contains(&size(&project, "")?));
    Ok(())
}

fn a_second_checkout_gets_hits_from_sccache() -> Result<()> {
    let (sccache, server) = (on_path("sccache").context("no sccache")?, Project::bare()?);
    let checkout = || -> Result<Project> {
        let mut project = Project::new()?;
        project.set("PTX_LAUNCHER", &sccache);
        project.set("SCCACHE_DIR", server.path("store"));
        project.set("SCCACHE_SERVER_UDS", server.path("socket"));
        project.set("SCCACHE_IDLE_TIMEOUT", "60");
        project.set("TMPDIR", server.path("tmp"));
        project.copy("examples/mandelbrot", "kernels")?;
        Ok(project)
    };
    let (first, second) = (checkout()?, checkout()?);
    // The first ptxas starts the server, which must outlive the temporary folder that it ran in.
    // Two at once could each start one, and only the later would be asked for its counts.
    let built = [&first, &second]
        .map(|project| project.build("kernels --arch sm_80,sm_90 -j 1 -o x.fatbin"));
    let statistics = first.command(&sccache).args(["--show-stats", "--stats-format", "json"]).run();
    first.command(&sccache).arg("--stop-server").run()?;
    built.into_iter().collect::<Result<Vec<_>>>()?;

    let statistics: Value = serde_json::from_str(&statistics?)?;
    let count = |kind: &str| statistics["stats"][kind]["counts"]["CUBIN"].as_u64();
    assert_eq!((count("cache_misses"), count("cache_hits")), (Some(2), Some(2)));
    assert_eq!(first.read("x.fatbin")?, second.read("x.fatbin")?);
    Ok(())
}
