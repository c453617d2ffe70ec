//! `malformed-lint-comment`

use crate::lint::Report;
use crate::lint::analysis::ModuleFacts;
use crate::lint::comments::Comment;
use crate::lint::levels::select;
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "malformed-lint-comment",
    group: Compatibility,
    check: Module(check),
    summary: "A `ptx-lint:` comment has no level, or names no known rule.",
    reason: "
Such a comment does nothing, so a rule that was meant to be denied stays as it was.
",
    bad: "
// ptx-lint: deny(unused-symbols)
.func helper() { ret; }
",
    good: "
// ptx-lint: allow(unused-symbol)
.func helper() { ret; }
",
}

fn check(facts: &ModuleFacts, report: &mut Report) {
    if !report.comments.are_present {
        return;
    }
    for source in facts.module.sources.iter() {
        for comment in Comment::all(source.text()) {
            let place = source.place(comment.range.clone());
            if comment.setting.is_none() {
                let help = "write `ptx-lint: allow(RULE, ...)`, or the same with `warn` or `deny`";
                report.add(
                    RULE.finding("this comment sets no level")
                        .at(place, "has no effect")
                        .with_help(help),
                );
            } else if let Some(unknown) = comment.names().find_map(|name| select(name).err()) {
                report.add(RULE.finding(unknown.to_string()).at(place, "has no effect"));
            }
        }
    }
}
