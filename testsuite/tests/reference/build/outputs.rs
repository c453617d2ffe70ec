//! What a build makes for the targets and the driver that were asked for.

use anyhow::{Context, Result};
use fatbin_writer::{Container, Cubin};
use testsuite::{CommandExt, Release, Trial, data};

use super::project::{HEADER, Project, kernel};
use super::trials;

pub(super) fn tests() -> Vec<Trial> {
    trials![
        cuobjdump_lists_three_cubins_and_one_ptx,
        targets_come_from_the_options_the_environment_or_the_default,
        each_target_goes_to_a_ptxas_that_supports_it,
        an_input_can_be_for_some_targets_only,
        a_minimum_driver_lowers_the_version_and_picks_the_ptxas,
        the_output_name_decides_the_format,
        a_written_cubin_outlives_its_file,
        ptxas_options_reach_the_cubin_and_the_ptx,
        parameter_offsets_are_those_of_the_cubins,
    ]
}

fn cuobjdump_lists_three_cubins_and_one_ptx() -> Result<()> {
    let project = Project::new()?;
    let table =
        project.ptx("build --arch sm_80,sm_90,sm_120 -o x.fatbin")?.args(data::xmodule()?).run()?;
    assert!(
        table.starts_with("x.fatbin: 5 kernels, 3 cubins, 1 PTX entry")
            && table.contains("error 209"),
        "{table}"
    );
    let cuobjdump = Release::REFERENCE.tool("cuobjdump")?;
    let listing = project.command(cuobjdump.path()).args(["-lelf", "-lptx", "x.fatbin"]).run()?;
    let mut entries: Vec<&str> =
        listing.lines().filter_map(|line| Some(line.split_once(".sm_")?.1)).collect();
    entries.sort_unstable();
    assert_eq!(entries, ["120.cubin", "120.ptx", "80.cubin", "90.cubin"]);
    Ok(())
}

fn a_written_cubin_outlives_its_file() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (output, mut build) = (folder.path().join("k.cubin"), ptx_link::Build::new());
    build.text("k.ptx", HEADER.to_owned() + &kernel("k", 1)).arch("sm_90").cache(None);
    let built = build.ptxas(Release::REFERENCE.tool("ptxas")?.path()).build_to(&output)?;
    let written = std::fs::read(&output)?;
    std::fs::remove_file(&output)?;
    assert_eq!(written, build.build_cubin()?.bytes());
    assert_eq!(built.cubin("sm_90".parse()?), Some(written));
    assert_eq!(built.kernels()[0].name, "k");
    Ok(())
}

fn targets_come_from_the_options_the_environment_or_the_default() -> Result<()> {
    let mut project = Project::new()?;
    let entries = |project: &Project, arguments: &str| {
        project.build(&format!("{arguments} -o k.fatbin")).and_then(|_| project.entries("k.fatbin"))
    };
    assert_eq!(entries(&project, "k.ptx")?, "sm_75 sm_80 sm_90 sm_100 sm_120 compute_75");
    for (target, expected) in
        [("sm_89", "sm_89 sm_90 sm_100 sm_120 compute_89"), ("sm_90a", "sm_90a compute_90a")]
    {
        project.write("later.ptx", HEADER.replace("sm_75", target) + &kernel("later", 2))?;
        assert_eq!(entries(&project, "k.ptx later.ptx")?, expected);
    }
    assert_eq!(entries(&project, "later.ptx -arch=sm_90a")?, "sm_90a compute_90a");
    assert_eq!(
        entries(&project, "k.ptx -gencode arch=compute_80,code=[sm_86,compute_80]")?,
        "sm_86 compute_80"
    );

    for (variable, value, expected) in [
        ("TORCH_CUDA_ARCH_LIST", "8.0;9.0+PTX", "sm_80 sm_90 compute_90"),
        ("CUDAARCHS", "75-real;80-virtual", "sm_75 compute_80"),
        ("CUDA_COMPUTE_CAP", "86", "sm_86 compute_86"),
    ] {
        project.set(variable, value);
        assert_eq!(entries(&project, "k.ptx")?, expected);
    }
    assert_eq!(entries(&project, "k.ptx --arch sm_100f")?, "sm_100f");
    Ok(())
}

fn with_both_releases() -> Result<Project> {
    let mut project = Project::new()?;
    project.set("CUDA_PATH", Release::V12_9.root()?);
    Ok(project)
}

fn releases(summary: &serde_json::Value) -> Vec<&str> {
    summary["assemblies"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|it| it["ptxas"].as_str())
        .collect()
}

fn each_target_goes_to_a_ptxas_that_supports_it() -> Result<()> {
    let arguments = "k.ptx --arch sm_50,sm_90 -o k.fatbin";
    let project = with_both_releases()?;
    project.write(
        "k.ptx",
        ".version 9.0\n.target sm_50\n.address_size 64\n".to_owned() + &kernel("k", 1),
    )?;
    assert_eq!(releases(&project.build(arguments)?), ["12.9.86", "13.5.37"]);
    // Code from before Volta may rely on lockstep warps, so its PTX keeps its target.
    assert_eq!(project.entries("k.fatbin")?, "sm_50 sm_90 compute_50");

    let failed = project.fail(&format!(
        "{arguments} --ptxas {}",
        Release::REFERENCE.tool("ptxas")?.path().display()
    ))?;
    assert_eq!(failed.summary(), "2 no-suitable-ptxas");
    assert!(failed.mentions("ptx toolchain install ptxas-12.9"));
    Ok(())
}

fn an_input_can_be_for_some_targets_only() -> Result<()> {
    let project = Project::new()?;
    project
        .write("general.ptx", HEADER.to_owned() + &kernel("k", 1).replace(".visible", ".weak"))?;
    project.write("hopper.ptx", HEADER.replace("sm_75", "sm_90a") + &kernel("k", 77))?;
    let arguments =
        "general.ptx --only sm_90a=hopper.ptx --arch compute_80,compute_90a,sm_90a -o k.fatbin";
    project.build(arguments)?;
    let fatbin = project.read("k.fatbin")?;
    for entry in Container::parse(&fatbin)?.entries().iter().filter(|entry| entry.kind().is_ptx()) {
        assert_eq!(
            str::from_utf8(&entry.contents()?)?.contains(", 77;"),
            entry.target().number() == 90
        );
    }
    assert_eq!(project.entries("k.fatbin")?, "sm_90a compute_80 compute_90a");

    let arguments = &arguments.replace("general.ptx", "--only sm_80=general.ptx");
    project.edit("hopper.ptx", ".u64 out)", ".u64 out, .param .u32 more)")?;
    assert_eq!(project.fail(arguments)?.summary(), "1 hopper.ptx:4 kernel-signatures-differ");
    Ok(())
}

fn a_minimum_driver_lowers_the_version_and_picks_the_ptxas() -> Result<()> {
    let project = with_both_releases()?;
    project.edit("k.ptx", "8.0", "9.5")?;
    for (driver, release, version) in [("580", "13.5.37", "9.0"), ("535", "12.9.86", "8.2")] {
        let summary =
            project.build(&format!("k.ptx --arch sm_90 --min-driver {driver} -o k.fatbin"))?;
        assert_eq!(releases(&summary), [release]);
        let fatbin = project.read("k.fatbin")?;
        let lowered = Container::parse(&fatbin)?.entries()[1].ptx_version().context("no PTX")?;
        assert_eq!(lowered.to_string(), version);
    }
    let arguments = "k.ptx --arch sm_90 --min-driver 535 -o k.fatbin";
    assert_eq!(
        project.fail(&format!("{arguments} --compress zstd"))?.summary(),
        "2 driver-too-old"
    );
    project.edit("k.ptx", "ret;", "{ .reg .b128 %wide; ld.global.b128 %wide, [%out]; }")?;
    let failed = project.fail(arguments)?;
    assert_eq!(failed.summary(), "1 k.ptx:9 driver-too-old");
    assert!(failed.mentions("needs 8.3"));
    Ok(())
}

fn the_output_name_decides_the_format() -> Result<()> {
    let project = Project::new()?;
    project.build("k.ptx --arch sm_90 -o k.cubin")?;
    assert_eq!(Cubin::parse(&project.read("k.cubin")?)?.kernels()[0].name, "k");
    for (output, header, symbol) in
        [("k.o", "k.h", "k_fatbin"), ("libgpu.a", "libgpu.h", "gpu_fatbin")]
    {
        project.build(&format!("k.ptx --arch sm_90 -o {output}"))?;
        let cuobjdump = Release::REFERENCE.tool("cuobjdump")?;
        assert!(
            project
                .command(cuobjdump.path())
                .args(["-lelf", output])
                .run()?
                .contains("sm_90.cubin")
        );
        assert!(String::from_utf8(project.read(header)?)?.contains(symbol));
    }
    project.write("own.h", "int mine;")?;
    for arguments in [
        "-o own.o",
        "--arch sm_80,sm_90 -o k.cubin",
        "--arch compute_90 -o k.cubin",
        "-o k.txt",
        "k.o -o k.o",
    ] {
        let inputs = if arguments.starts_with('-') { "k.ptx" } else { "" };
        assert_eq!(
            project.fail(&format!("{inputs} {arguments} --keep k"))?.summary(),
            "2 build-setting"
        );
    }
    Ok(())
}

fn ptxas_options_reach_the_cubin_and_the_ptx() -> Result<()> {
    let project = Project::new()?;
    for _cold_then_warm in 0..2 {
        let printed =
            project.build_verbosely("k.ptx --arch sm_90 -Xptxas -v,-fmad=false -o k.fatbin")?;
        assert!(
            printed
                .iter()
                .any(|it| it["message"].as_str().is_some_and(|text| text.contains("registers")))
        );
    }
    let fatbin = project.read("k.fatbin")?;
    assert_eq!(Container::parse(&fatbin)?.entries()[1].ptxas_options(), "-v -fmad=false");
    Ok(())
}

fn parameter_offsets_are_those_of_the_cubins() -> Result<()> {
    let parameters = ".param .u8 a, .param .align 16 .b8 b[20], .param .u16 c, .param .align 64 .b8 map[128], .param";
    let mut build = ptx_link::Build::new();
    build.text("k", HEADER.to_owned() + &kernel("k", 1).replacen(".param", parameters, 1));
    let built = build
        .arch("all-major")
        .ptxas(Release::REFERENCE.tool("ptxas")?.path())
        .cache(None)
        .build()?;
    let promised: Vec<u64> = built.kernels()[0].offsets().flatten().collect();
    assert_eq!((promised.len(), built.assemblies().len()), (3, 6));
    for assembly in built.assemblies() {
        let cubin = Cubin::parse(&built.cubin(assembly.target).context("no cubin")?)?;
        let actual =
            cubin.kernels()[0].parameters.iter().map(|parameter| u64::from(parameter.offset));
        assert_eq!(actual.take(3).collect::<Vec<_>>(), promised, "{}", assembly.target);
    }
    Ok(())
}
