//! `non-ascii-comment`

use crate::ast::Item;
use crate::lint::Report;
use crate::lint::analysis::ModuleFacts;
use crate::lint::rule::declare_rule;
use crate::source::Place;

declare_rule! {
    name: "non-ascii-comment",
    group: Compatibility,
    check: Module(check),
    summary: "A comment has a character outside ASCII.",
    reason: "
ptxas 13.5 takes it, but 12.9 and 13.0 refuse the whole module. Such characters often come from source lines
that a compiler copies into comments.

`--fix` replaces each with the nearest ASCII, or with its code point.
",
    bad: "
// The time step in µs.
.global .f32 step;
",
    good: "
// The time step in us.
.global .f32 step;
",
}

fn check(facts: &ModuleFacts, report: &mut Report) {
    let embedded =
        facts.module.items.iter().filter(|item| matches!(item, Item::IntermediateSource(_)));
    let embedded: Vec<_> = embedded.filter_map(|item| facts.place(item.span())).collect();
    for source in facts.module.sources.iter().filter(|source| !source.text().is_ascii()) {
        let (text, mut next) = (source.text(), 0);
        // Outside comments and embedded source, such a character is an error.
        while let Some(first) = text[next..].find(is_foreign).map(|offset| next + offset) {
            let line = text[first..].lines().next().unwrap_or_default();
            next = first + line.trim_end_matches(|it| !is_foreign(it)).len();
            let block = embedded.partition_point(|it| it.range().end <= first);
            if !embedded.get(block).is_some_and(|it| it.range().contains(&first)) {
                report.add(describe(source.place(first..next)));
            }
        }
    }
}

/// A byte-order mark belongs to the file's encoding rather than to its text.
fn is_foreign(character: char) -> bool {
    !character.is_ascii() && character != '\u{feff}'
}

fn describe(place: Place) -> crate::Diagnostic {
    let first = place.text().chars().next().map_or(0, u32::from);
    let replacement: String = place.text().chars().map(nearest_ascii).collect();
    RULE.finding(format!("this comment has a non-ASCII character, U+{first:04X}"))
        .at(place.clone(), "not ASCII")
        .with_help("ptxas 13.0 and earlier refuse a module that has one anywhere")
        .with_fix(place, replacement)
}

/// Never nothing, a star or a slash, so that the comment cannot end early.
fn nearest_ascii(character: char) -> String {
    let nearest = match character {
        _ if character.is_ascii() => return character.into(),
        'µ' | 'μ' => "u",
        '×' => "x",
        '\u{a0}' => " ",
        '‐'..='―' | '−' => "-",
        '‘' | '’' => "'",
        '“' | '”' => "\"",
        '…' => "...",
        '→' => "->",
        '←' => "<-",
        '≤' => "<=",
        '≥' => ">=",
        '≠' => "!=",
        '©' => "(c)",
        _ => return format!("<U+{:04X}>", u32::from(character)),
    };
    nearest.into()
}
