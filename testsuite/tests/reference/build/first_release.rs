//! What the first release's manual showed still works, and the files that it wrote still open.
//!
//! `data/first-release` is never edited to make these pass, unless CHANGELOG.md has the upgrade step.

use std::env;

use anyhow::{Context, Result, anyhow, ensure};
use ptx_parser::{Source, parse};
use serde_json::Value;
use testsuite::{CommandExt, Release, Trial, test};

use super::project::Project;
use super::{cargo, trials};

macro_rules! programs {
    ($($name:ident: $path:literal,)+) => {$(
        #[path = $path]
        #[expect(unused, reason = "a program's `main`, and the results of snippets")]
        mod $name;
    )+};
}

programs! {
    expression: "../../../data/first-release/rust/expression.rs",
    instrument: "../../../data/first-release/rust/instrument.rs",
    reduction: "../../../data/first-release/rust/reduction.rs",
    saxpy: "../../../data/first-release/rust/saxpy.rs",
    snippets: "../../../data/first-release/rust/snippets.rs",
    tensor_matmul: "../../../data/first-release/rust/tensor_matmul.rs",
}

const DATA: &str = "testsuite/data/first-release";

pub(super) fn tests() -> Vec<Trial> {
    let mut tests = trials![
        the_generators_write_what_ptxas_accepts,
        the_build_script_compiles,
        the_commands_succeed,
        no_option_is_gone,
        no_field_of_a_report_is_gone,
        the_trees_json_has_only_gained_keys,
        ptx_toml_means_the_same,
        fatbins_and_host_objects_open,
        a_header_is_still_known_as_ours,
    ];
    tests.extend(snippets::RUNNABLE.iter().map(|(name, run)| {
        test(format!("build::first_release::{name}"), || run().map_err(|it| anyhow!("{it}")))
    }));
    tests
}

/// The first release's project, with what that release wrote under `stored`.
fn project() -> Result<Project> {
    let mut project = Project::new()?;
    project.copy(&format!("{DATA}/project"), ".")?;
    project.copy(&format!("{DATA}/stored"), "stored")?;
    project.copy("examples/mandelbrot", "examples/mandelbrot")?;
    let ptx = testsuite::ptx()?;
    let folders = [ptx.path().parent().context("no folder")?, "/usr/bin".as_ref(), "/bin".as_ref()];
    project.set("PATH", env::join_paths(folders)?);
    Ok(project)
}

fn text(project: &Project, file: &str) -> Result<String> {
    Ok(String::from_utf8(project.read(file)?)?)
}

fn shell(project: &Project, line: &str) -> Result<String> {
    project.command("sh").args(["-c", line]).run()
}

fn the_generators_write_what_ptxas_accepts() -> Result<()> {
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    let saxpy = saxpy::saxpy()?;
    let (counting, loads) = instrument::instrument(&Source::new("saxpy.ptx", saxpy.to_string()))?;
    assert_eq!(loads, 2);
    let formula = expression::compile("sqrt(x * x + 1) / -2").map_err(|it| anyhow!("{it}"))?;
    [saxpy, counting, formula, reduction::reduction()?, tensor_matmul::tensor_matmul()?]
        .iter()
        .try_for_each(|module| ptxas.assemble(module.to_string(), "sm_90", &[]).map(drop))
}

fn the_build_script_compiles() -> Result<()> {
    let project = Project::new()?;
    project.copy(&format!("{DATA}/build-script"), "app")?;
    project.copy(&format!("{DATA}/project/kernels"), "app/kernels")?;
    project.write("app/Cargo.toml", "[package]\nname = 'app'\nedition = '2024'\n")?;
    let printed = cargo::check(&project)?;
    ensure!(!printed.contains("warning"), "{printed}");
    Ok(())
}

fn the_commands_succeed() -> Result<()> {
    let project = project()?;
    text(&project, "commands.txt")?.lines().try_for_each(|line| shell(&project, line).map(drop))
}

fn no_option_is_gone() -> Result<()> {
    let project = project()?;
    for line in text(&project, "stored/options.txt")?.lines() {
        let (command, options) = line.split_once(':').context("no command")?;
        let help = project.ptx(&format!("{command} --help"))?.run()?;
        let words = Vec::from_iter(help.split([' ', ',', '\n', '.']));
        for option in options.split_whitespace() {
            ensure!(words.contains(&option), "`ptx {command}` has lost {option}");
        }
    }
    Ok(())
}

/// Every path to a key of `value`, as in `kernels.name`.
fn keys(value: &Value) -> Vec<String> {
    let below = |(key, value): (&String, &Value)| {
        let paths = keys(value).into_iter().map(|path| format!("{key}.{path}"));
        Vec::from_iter(paths.chain([key.clone()]))
    };
    match value {
        Value::Object(fields) => fields.iter().flat_map(below).collect(),
        Value::Array(items) => items.iter().flat_map(keys).collect(),
        _ => Vec::new(),
    }
}

fn no_field_of_a_report_is_gone() -> Result<()> {
    let project = project()?;
    for line in text(&project, "stored/reports.txt")?.lines() {
        let (command, fields) = line.split_once(" => ").context("no command")?;
        let mut found = Vec::new();
        for object in shell(&project, command)?.lines() {
            let object: Value = serde_json::from_str(object)?;
            let kind = object["type"].as_str().context("no type")?;
            found.extend(keys(&object).iter().map(|path| format!("{kind}.{path}")));
        }
        for field in fields.split_whitespace() {
            ensure!(found.iter().any(|it| it == field), "`{command}` has lost {field}");
        }
    }
    Ok(())
}

fn includes(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| includes(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| includes(new, old))
        }
        _ => new == old,
    }
}

fn the_trees_json_has_only_gained_keys() -> Result<()> {
    let project = project()?;
    let module = parse(&Source::new("tree.ptx", text(&project, "stored/tree.ptx")?));
    let new = serde_json::to_value(module.into_result()?)?;
    let old = serde_json::from_str(&text(&project, "stored/tree.json")?)?;
    ensure!(includes(&new, &old), "it is now {new}");
    Ok(())
}

fn ptx_toml_means_the_same() -> Result<()> {
    let output = project()?.ptx("lint stored/configured --format json")?.output()?;
    let mut findings = Vec::new();
    for line in str::from_utf8(&output.stdout)?.lines() {
        let it: Value = serde_json::from_str(line)?;
        findings.push(format!("{} {} {}", it["file"], it["severity"], it["code"]).replace('"', ""));
    }
    let expected = [
        "stored/configured/hopper.ptx error wrong-architecture",
        "stored/configured/hopper.ptx error wrong-architecture",
        "stored/configured/slow.ptx error double-precision",
    ];
    assert_eq!(findings, expected);
    Ok(())
}

fn fatbins_and_host_objects_open() -> Result<()> {
    let project = project()?;
    let expected = text(&project, "stored/entry.ptx")?;
    for file in ["none.fatbin", "lz4.fatbin", "zstd.fatbin", "kernels.o", "libkernels.a"] {
        project.ptx(&format!("inspect stored/{file} --extract entries/{file}"))?.run()?;
        assert_eq!(shell(&project, &format!("cat entries/{file}/*"))?, expected, "{file}");
        project.ptx(&format!("lint stored/{file}"))?.run()?;
        let built = project.build(&format!("stored/{file} --arch sm_90 -o k.cubin"))?;
        assert_eq!(built["kernels"][0]["name"], "scale", "{file}");
    }
    Ok(())
}

/// A header that ptxkit did not write is never replaced.
fn a_header_is_still_known_as_ours() -> Result<()> {
    let project = project()?;
    project.build("kernels --arch compute_80 --symbol renamed -o stored/kernels.o")?;
    ensure!(text(&project, "stored/kernels.h")?.contains("renamed_fatbin"));
    Ok(())
}
