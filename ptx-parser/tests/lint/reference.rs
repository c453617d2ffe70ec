//! Generates `docs/rules.md`. `INSTA_UPDATE=always` rewrites it, as it does the snapshots.

use std::path::Path;
use std::{env, fs};

use ptx_parser::lint::{Group, Level, Rule, rules};

const INTRODUCTION: &str = "\
<!-- Generated from the rules by `INSTA_UPDATE=always cargo test -p ptxkit-parser --test lint`. -->

# Lint rules

`ptx lint` runs these rules on a module that has no errors. `-A`, `-W` and `-D` allow, warn of or deny a rule, a
group, `all` or `warnings`. `ptx explain RULE` prints a rule's entry, and [flow analysis](flow.md) says what the
rules can and cannot see.

A comment sets levels too, and comes before the flags:

```ptx
bar.sync 0; // ptx-lint: allow(divergent-barrier) the block is one thread
```

It takes `allow`, `warn` or `deny` and a list of rules or groups. It counts for the statement on its line or, on
a line of its own, for the next one. If that is a function's header it counts for the function, and if it is
`.version`, for the file.

| Rule | Group | By default | `--fix` | Finds |
|---|---|---|---|---|
";

fn row(rule: &Rule) -> String {
    let (name, group, summary) = (rule.name(), rule.group(), rule.code().summary());
    let default = if rule.default_level() == Level::Allow { "off" } else { "on" };
    let fix = if rule.code().explanation().contains("`--fix`") { "yes" } else { "" };
    format!("| [`{name}`](#{name}) | {group} | {default} | {fix} | {summary} |\n")
}

fn reference() -> String {
    let mut text = String::from(INTRODUCTION);
    text.extend(rules().iter().map(|rule| row(rule)));
    for &group in Group::ALL {
        text += &format!("\n## The `{group}` group\n");
        for rule in rules().iter().filter(|rule| rule.group() == group) {
            text += &format!("\n### {}\n\n{}\n", rule.name(), rule.code().explanation());
        }
    }
    text
}

#[test]
fn the_rule_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/rules.md");
    if env::var_os("INSTA_UPDATE").is_some_and(|it| it == "always") {
        fs::write(&path, reference()).unwrap();
    }
    let current = fs::read_to_string(&path).unwrap() == reference();
    assert!(current, "docs/rules.md is stale: run this test with INSTA_UPDATE=always");
}
