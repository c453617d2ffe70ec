//! `ptx lint` on the cases and the corpus, its verdicts on declarations beside ptxas's, and the promises of `fmt`.

use std::fs;

use anyhow::{Context, Result, ensure};
use ptx_parser::{Source, format};
use serde_json::Value;
use testsuite::corpus::{self, Entry};
use testsuite::data::{self, Case, Expect};
use testsuite::{Release, Trial, ptx, test};

use crate::sections::code_and_data;
use crate::verdicts::first_error;

/// Larger modules take ptxas long, so their machine code is compared only when ignored tests are asked for.
const QUICK_BYTES: usize = 8_000;

pub(crate) fn tests() -> Vec<Trial> {
    let slow = corpus::tests(
        "fmt::large",
        |entry| entry.bytes > QUICK_BYTES,
        formatting_keeps_the_machine_code,
    );
    let mut tests = vec![
        test("lint::declarations::ours", || declarations(|text| Ok(first_error(text)))),
        test("lint::declarations::ptxas", || declarations(ptxas_error)),
    ];
    tests.extend(data::tests("lint::cases", "lint", |_| true, case));
    tests.extend(data::tests("lint::cases", "warnings", |_| true, case));
    tests.extend(corpus::tests("lint::corpus", |_| true, has_no_error));
    tests.extend(corpus::tests(
        "fmt::small",
        |entry| entry.bytes <= QUICK_BYTES,
        formatting_keeps_the_machine_code,
    ));
    tests.extend(slow.into_iter().map(|trial| trial.with_ignored_flag(true)));
    tests
}

fn case(case: &Case) -> Result<()> {
    let mut command = ptx()?.command();
    command.args(["lint", "--no-config", "--format", "json"]).args(case.input_paths()?);
    let output = command.args(case.arch.iter().flat_map(|arch| ["--arch", arch])).output()?;
    let printed = String::from_utf8(output.stdout)?;
    let found = printed.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    let with = |severity: &str| {
        found.iter().filter(|record| record["severity"] == severity).collect::<Vec<_>>()
    };
    let (worst, shown) = match (with("error"), with("warning")) {
        (errors, _) if !errors.is_empty() => (Expect::Error, errors),
        (_, warnings) if !warnings.is_empty() => (Expect::Warning, warnings),
        _ => (Expect::Ok, Vec::new()),
    };
    ensure!(output.status.code() == Some((worst == Expect::Error).into()), "{}", output.status);
    ensure!(
        [worst, Expect::Either].contains(&case.expect),
        "expected {:?}: {printed}",
        case.expect
    );
    let text = serde_json::to_string(&shown)?;
    ensure!(
        case.mentions.iter().all(|word| text.contains(word)),
        "lacks {:?}: {text}",
        case.mentions
    );
    ensure!(
        case.line.is_none_or(|line| shown.iter().any(|record| record["line"] == line)),
        "wrong line: {text}"
    );
    Ok(())
}

fn has_no_error(entry: &Entry) -> Result<()> {
    let error = first_error(entry.text()?);
    ensure!(error.is_none(), "{error:?}");
    Ok(())
}

/// Holds a judge, which gives a module's first error, to the verdicts in `declarations.txt`.
fn declarations(judge: impl Fn(String) -> Result<Option<String>>) -> Result<()> {
    let table = fs::read_to_string(data::folder()?.join("declarations.txt"))?;
    let mut wrong = Vec::new();
    for line in table.lines().filter(|line| line.starts_with(['+', '-'])) {
        let error = judge(module_of(&line[2..]))?;
        if error.is_some() != line.starts_with('-') {
            wrong.push(format!("{line}\n    {}", error.as_deref().unwrap_or("accepted")));
        }
    }
    ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}

/// Expands the shorthand that the head of `declarations.txt` describes.
fn module_of(line: &str) -> String {
    if let Some(whole) = line.strip_prefix('!') {
        return format!("{whole}\n");
    }
    let stated = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    let (header, items) = stated.unwrap_or(("9.0 sm_90", line));
    let kernel = if items.starts_with('{') { ".entry k() " } else { "" };
    format!(
        ".version {}\n.address_size 64\n{kernel}{items}\n",
        header.replacen(' ', "\n.target ", 1)
    )
}

fn ptxas_error(text: String) -> Result<Option<String>> {
    let oldest = ptx_parser::Target::sm(75);
    let mut words = text.split([' ', ',', '\n']);
    let arch = words.find_map(|word| word.parse().ok()).unwrap_or(oldest).max(oldest).to_string();
    let verdict = Release::REFERENCE.tool("ptxas")?.assemble(text, &arch, &["-c"]);
    Ok(verdict.err().map(|error| format!("{error:#}")))
}

fn formatting_keeps_the_machine_code(entry: &Entry) -> Result<()> {
    let original = entry.text()?;
    let formatted = format(&Source::new(&entry.name, &original))?;
    ensure!(
        format(&Source::new(&entry.name, &formatted))? == formatted,
        "formatting again changes it"
    );
    let ink = |text: &str| text.split_whitespace().collect::<String>();
    ensure!(ink(&formatted) == ink(&original), "more than white space changed");

    let mut releases = Release::ALL.into_iter().rev();
    let (release, arch) = releases
        .find_map(|release| Some((release, entry.arch(release)?)))
        .context("no ptxas takes it")?;
    let ptxas = release.tool("ptxas")?;
    let options: &[&str] = if entry.needs_relocatable { &["-c"] } else { &[] };
    let code = |text: &str| code_and_data(&ptxas.assemble(text, arch, options)?);
    ensure!(code(&formatted)? == code(&original)?, "the machine code differs");
    Ok(())
}
