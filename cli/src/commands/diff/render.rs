//! A comparison for people and for programs.

use ptx_link::demangled;
use ptx_workspace::diff::{Kernel, Metric, Pair};
use serde_json::{Value, json};

use crate::report::counted;
use crate::report::table::Align::{Left, Right};
use crate::report::table::table;

const STATUSES: [&str; 4] = ["changed", "added", "removed", "unchanged"];

pub(super) fn plain_name(name: &str) -> String {
    demangled(name).unwrap_or_else(|| name.to_owned())
}

fn status(pair: &Pair) -> &'static str {
    match (&pair.old, &pair.new) {
        (None, _) => "added",
        (_, None) => "removed",
        (Some(old), Some(new)) if old.resources == new.resources => "unchanged",
        _ => "changed",
    }
}

pub(super) fn human(pairs: &[Pair]) -> String {
    let columns = [
        ("Change", Left),
        ("Target", Left),
        ("Registers", Right),
        ("Stack", Right),
        ("Shared", Right),
        ("Occupancy", Right),
        ("Code size", Right),
        ("Kernel", Left),
    ];
    let rows: Vec<_> = pairs.iter().filter(|it| status(it) != "unchanged").map(row).collect();
    let changes = if rows.is_empty() { String::new() } else { table(columns, rows) + "\n" };
    let counts = STATUSES.map(|it| (pairs.iter().filter(|pair| status(pair) == it).count(), it));
    let counts: Vec<_> = counts
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(count, status)| format!(", {count} {status}"))
        .collect();
    let unmeasured =
        pairs.iter().filter(|it| status(it) == "unchanged" && it.resources().is_none()).count();
    let remark = match unmeasured {
        0 => String::new(),
        _ => format!(
            "\nOf the unchanged, {} only PTX, whose resources are not known",
            counted(unmeasured, "has", "have")
        ),
    };
    format!("{changes}{}{}{remark}", counted(pairs.len(), "kernel", "kernels"), counts.concat())
}

fn row(pair: &Pair) -> [String; 8] {
    let cell = |show: &dyn Fn(&Kernel) -> String| {
        let mut sides: Vec<_> = pair.old.iter().chain(&pair.new).map(show).collect();
        sides.dedup();
        sides.join(" -> ")
    };
    let [registers, stack, shared, occupancy, code] = Metric::ALL.map(|metric| {
        cell(&|kernel| kernel.resources.map_or("-".to_owned(), |it| metric.show(it[metric])))
    });
    let target = cell(&|kernel| kernel.target.to_string());
    [
        status(pair).to_owned(),
        target,
        registers,
        stack,
        shared,
        occupancy,
        code,
        plain_name(&pair.kernel().name),
    ]
}

pub(super) fn json(pair: &Pair) -> Value {
    let side = |kernel: &Kernel| {
        let mut object = json!({ "name": kernel.name, "arch": kernel.target.to_string() });
        for metric in Metric::ALL {
            object[metric.name().replace('-', "_")] =
                json!(kernel.resources.and_then(|it| it[metric]));
        }
        object
    };
    json!({
        "type": "kernel",
        "name": pair.kernel().name,
        "change": status(pair),
        "old": pair.old.as_ref().map(side),
        "new": pair.new.as_ref().map(side),
    })
}
