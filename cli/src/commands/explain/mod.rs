//! `ptx explain`

mod driver;
mod targets;

use fatbin_writer::Gpu;
use ptx_link::Error;
use ptx_parser::diagnostic::nearest_name;
use ptx_parser::lint::{Group, Rule, rules};
use ptx_parser::{Code, Diagnostic, isa};

use crate::codes;
use crate::failure::Outcome;
use crate::report::Reporter;

const LISTS: [&str; 6] = ["codes", "rules", "instructions", "directives", "targets", "errors"];

/// Describe a diagnostic's code, a rule, an instruction, a directive, a target, a GPU, a PTX version or a driver's error
#[derive(clap::Args)]
#[command(
    after_help = "For example: ptx explain divergent-barrier, ptx explain cvt.rn.f32.s32, ptx explain .maxntid, ptx explain 209"
)]
pub(crate) struct Args {
    /// What to describe; `codes`, `rules`, `instructions`, `directives`, `targets` and `errors` give lists
    name: String,
}

#[derive(serde::Serialize)]
#[serde(tag = "type", rename = "explanation")]
struct Explanation<'a> {
    name: &'a str,
    kind: &'static str,
    /// In Markdown.
    text: String,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    let name = args.name.as_str();
    let (kind, text) = explain(name).ok_or_else(|| unknown(name))?;
    if reporter.is_json() {
        reporter.json(&Explanation { name, kind, text });
    } else {
        reporter.text(&text);
    }
    Ok(())
}

/// The codes that are not those of rules.
fn codes() -> impl Iterator<Item = &'static Code> {
    let all = ptx_parser::codes()
        .chain(fatbin_writer::codes())
        .chain(ptx_link::codes())
        .chain(ptx_workspace::codes())
        .chain(codes::ALL.iter().copied());
    all.filter(|code| rules().iter().all(|rule| rule.name() != code.name()))
}

fn explain(name: &str) -> Option<(&'static str, String)> {
    let rule = || {
        rules().iter().find(|rule| rule.name() == name).map(|rule| ("rule", describe_rule(rule)))
    };
    let group = || {
        Group::ALL
            .iter()
            .find(|group| group.name() == name)
            .map(|&group| ("group", describe_group(group)))
    };
    let code = || {
        codes()
            .find(|code| code.name() == name)
            .map(|code| ("code", format!("# {code}\n\n{}", code.explanation())))
    };
    let instruction =
        || isa::explain(name).filter(|_| !name.starts_with('.')).map(|text| ("instruction", text));
    let directive = || {
        isa::explain(&format!(".{}", name.trim_start_matches('.'))).map(|text| ("directive", text))
    };
    let error = || driver::describe(name).map(|text| ("driver-error", text));
    let target = || {
        let target = name.parse().ok().or_else(|| name.parse().ok().map(Gpu::target))?;
        targets::describe(target).map(|text| ("target", text))
    };
    let version = || targets::describe_version(name.parse().ok()?).map(|text| ("version", text));
    let list = list(name).map(|text| ("list", text));
    list.or_else(rule)
        .or_else(group)
        .or_else(code)
        .or_else(instruction)
        .or_else(directive)
        .or_else(error)
        .or_else(version)
        .or_else(target)
}

fn list(name: &str) -> Option<String> {
    let lines: Vec<_> = match name {
        "codes" => {
            let mut lines: Vec<_> = codes().map(summary).collect();
            lines.sort();
            lines
        }
        "rules" => Group::ALL.iter().map(|&group| describe_group(group) + "\n").collect(),
        "instructions" => isa::opcodes().map(str::to_owned).collect(),
        "directives" => isa::directives().map(str::to_owned).collect(),
        "errors" => driver::list(),
        "targets" => targets::list(),
        _ => return None,
    };
    Some(lines.join("\n").trim_end().to_owned())
}

fn summary(code: &Code) -> String {
    format!("- `{code}`: {}", code.summary())
}

fn describe_rule(rule: &Rule) -> String {
    let (name, group, level) = (rule.name(), rule.group(), rule.default_level());
    format!(
        "# {name}\n\nA rule in the group `{group}`, by default `{level}`.\n\n{}",
        rule.code().explanation()
    )
}

fn describe_group(group: Group) -> String {
    let members: Vec<_> = rules()
        .iter()
        .filter(|rule| rule.group() == group)
        .map(|rule| summary(rule.code()))
        .collect();
    format!("# {group} (by default `{}`)\n\n{}", group.default_level(), members.join("\n"))
}

fn unknown(name: &str) -> Error {
    let names = codes().map(Code::name).chain(rules().iter().map(|rule| rule.name()));
    let names =
        names.chain(Group::ALL.iter().map(|group| group.name())).chain(isa::opcodes()).chain(LISTS);
    let names = names.chain(isa::directives()).chain(driver::names());
    let help = match nearest_name(name, names) {
        Some(known) => format!("did you mean `{known}`?"),
        None => format!(
            "`ptx explain` lists them for {}",
            LISTS.map(|list| format!("`{list}`")).join(", ")
        ),
    };
    let message =
        format!("no code, rule, instruction, directive, target or error is called `{name}`");
    Error::Environment(Diagnostic::error(&codes::USAGE, message).with_help(help).into())
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;

    #[test]
    fn no_name_has_two_meanings() {
        let codes = codes().map(Code::name).chain(rules().iter().map(|rule| rule.name()));
        let groups = Group::ALL.iter().map(|group| group.name());
        let mut names: Vec<_> = codes.chain(groups).chain(isa::opcodes()).chain(LISTS).collect();
        names.sort_unstable();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
    }

    #[test]
    fn the_reference_is_current() {
        let mut codes: Vec<_> = codes().collect();
        codes.sort_by_key(|code| code.name());
        let sections = codes.iter().map(|code| format!("\n## {code}\n\n{}\n", code.explanation()));
        let page = "<!-- Generated: INSTA_UPDATE=always cargo test -p ptxkit-cli --lib reference -->\n\
            # Diagnostic codes\n\n\
            Every diagnostic has a code that does not change between releases. `ptx explain CODE` prints its \
            entry.\nThe codes of the lint rules are in [rules.md](rules.md).\n"
            .to_owned()
            + &sections.collect::<String>();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/diagnostics.md");
        if env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
            fs::write(path, &page).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == page, "stale: see the first line of {path}");
    }
}
