//! The resources that we read from cubins, against `cuobjdump -res-usage`.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use fatbin_writer::{Container, Cubin, Kernel, find_device_code};
use testsuite::{CommandExt, Release, Trial, data, ptx, reference_library, test};

pub(crate) fn tests() -> Vec<Trial> {
    let mut tests = vec![
        test("resources::inspect_shows_them", inspect_shows_them),
        test(
            "resources::a_packed_cubin_may_still_need_linking",
            a_packed_cubin_may_still_need_linking,
        ),
        test("resources::libnvjpeg", || agree(&reference_library("libnvjpeg.so.13")?)),
        test("resources::libcurand", || agree(&reference_library("libcurand.so.10")?)),
    ];
    let oldest = [(Release::V12_9, "sm_52"), (Release::V13_0, "sm_75"), (Release::V13_5, "sm_80")];
    for (release, oldest) in oldest {
        for arch in [oldest, "sm_90a", "sm_120f"] {
            let name = format!("resources::{}::{arch}", release.name());
            tests.push(test(name, move || sample_is_read(release, arch)));
        }
    }
    tests
}

fn sample_is_read(release: Release, arch: &str) -> Result<()> {
    let text = std::fs::read(data::folder()?.join("containers/resources.ptx"))?;
    for options in [&[][..], &["-c"]] {
        let bytes = release.tool("ptxas")?.assemble(&text, arch, options)?;
        let cubin = Cubin::parse(&bytes)?;
        let toolkit = cubin.toolkit().map(|toolkit| toolkit.to_string());
        ensure!(
            cubin.target().to_string() == arch && toolkit.as_deref() == Some(release.name()),
            "{cubin:?}"
        );
        ensure!(
            (cubin.constant(), cubin.global(), cubin.is_relocatable())
                == (400, 28, !options.is_empty())
        );
        let kernel = cubin.kernels().iter().find(|kernel| kernel.name == "memories");
        let sizes =
            |kernel: &Kernel| kernel.parameters.iter().map(|it| it.size).collect::<Vec<_>>();
        let facts = kernel.map(|kernel| (sizes(kernel), kernel.barriers, kernel.max_threads));
        ensure!(facts == Some((vec![8, 24, 4], 3, Some([128, 2, 1]))), "{kernel:?}");
        if options.is_empty() {
            let file = tempfile::NamedTempFile::new()?;
            std::fs::write(&file, bytes)?;
            agree(file.path())?;
        }
    }
    Ok(())
}

fn inspect_shows_them() -> Result<()> {
    let text = std::fs::read(data::folder()?.join("containers/resources.ptx"))?;
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, Release::REFERENCE.tool("ptxas")?.assemble(text, "sm_80", &[])?)?;
    let inspect =
        |options: &[&str]| ptx()?.command().arg("inspect").arg(file.path()).args(options).run();

    let words = inspect(&[])?.split_whitespace().collect::<Vec<_>>().join(" ");
    ensure!(words.contains("11 1008 388 640 256 100% at 256 - memories(8, 24, 4)"), "{words}");
    let lines = inspect(&["--gpu", "sm_86", "--format", "json"])?;
    let entry: serde_json::Value = serde_json::from_str(lines.lines().next().unwrap_or_default())?;
    let mut kernels = entry["kernels"].as_array().into_iter().flatten();
    let occupancy = kernels.find(|kernel| kernel["name"] == "memories").map(|it| &it["occupancy"]);
    ensure!(occupancy.is_some_and(|it| it["gpu"] == "sm_86" && it["blocks"] == 6), "{entry}");
    Ok(())
}

fn a_packed_cubin_may_still_need_linking() -> Result<()> {
    let text = std::fs::read(data::folder()?.join("containers/resources.ptx"))?;
    let folder = tempfile::tempdir()?;
    let run =
        |arguments: &str| ptx()?.command().current_dir(&folder).args(arguments.split(' ')).run();
    for options in [&[][..], &["-c"]] {
        let cubin = Release::REFERENCE.tool("ptxas")?.assemble(&text, "sm_80", options)?;
        std::fs::write(folder.path().join("k.cubin"), cubin)?;
        run("pack k.cubin -o k.fatbin")?;
        let report = run("inspect k.fatbin")?;
        ensure!(report.contains("once the code is linked") != options.is_empty(), "{report}");
    }
    Ok(())
}

/// cuobjdump counts the reserved shared memory, where the cubin lays it out, as the kernel's.
fn as_cuobjdump_may_say(cubin: &Cubin, kernel: &Kernel) -> [String; 2] {
    let stack = kernel.stack.map_or("UNKNOWN".to_owned(), |bytes| bytes.to_string());
    let reserved = if cubin.target().number() >= 90 { 1024 } else { 0 };
    let laid_out = if kernel.shared == 0 { 0 } else { kernel.shared + reserved };
    [laid_out, kernel.shared + reserved].map(|shared| {
        let Kernel { name, registers, constant, .. } = kernel;
        format!("{name}: REG:{registers} STACK:{stack} SHARED:{shared} CONSTANT[0]:{constant}")
    })
}

fn agree(file: &Path) -> Result<()> {
    let report =
        Release::REFERENCE.tool("cuobjdump")?.command().arg("-res-usage").arg(file).run()?;
    let compared = |word: &&str| {
        ["REG:", "STACK:", "SHARED:", "CONSTANT[0]:"].iter().any(|key| word.starts_with(key))
    };
    let summary = |text: &str| {
        let mut words = text.lines().take(2).flat_map(str::split_whitespace);
        words.next().into_iter().chain(words.filter(compared)).collect::<Vec<_>>().join(" ")
    };
    let theirs: Vec<String> = report
        .split(" Function ")
        .skip(1)
        .map(summary)
        .filter(|it| it.contains("CONSTANT[0]"))
        .collect();
    let known: BTreeSet<_> = theirs.iter().collect();

    let (bytes, mut count) = (std::fs::read(file)?, 0);
    for entry in find_device_code(&bytes)?.iter().flat_map(Container::entries) {
        let Some(cubin) = entry.cubin()? else { continue };
        for kernel in cubin.kernels() {
            let ours = as_cuobjdump_may_say(cubin, kernel);
            ensure!(ours.iter().any(|line| known.contains(line)), "cuobjdump has no {}", ours[0]);
            count += 1;
        }
    }
    ensure!(count > 0 && count == theirs.len(), "{count} kernels, not {}", theirs.len());
    Ok(())
}
