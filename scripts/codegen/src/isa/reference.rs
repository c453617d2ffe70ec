//! Writes the instruction reference: an index, and a page for each family.

use super::table::Opcode;
use super::{Family, NOTICE};
use crate::Generated;

const INTRODUCTION: &str = "\
Every instruction that ptxkit knows, with its forms, operands and gates. `ptx explain NAME` prints one entry.

In a form, `{.x}` and `x?` may be left out. Modifiers may come in any order, except that types keep their order
among themselves, and so do state spaces. `sm_80+` is every target from `sm_80` on, `sm_90a` that target alone, and
`sm_100f` the `f` and `a` targets of that family from that number on. In the length of a vector, `.vec` stands for
the number in that modifier, `.shape[n]` for the number after `n`, and `bits(.type)` for the size of the type;
length 0 is a scalar.";

pub(super) fn pages(families: &[Family]) -> impl Iterator<Item = Generated> {
    std::iter::once(index(families)).chain(families.iter().map(page))
}

fn index(families: &[Family]) -> Generated {
    let rows: String = families.iter().map(row).collect();
    let text = format!(
        "<!-- {NOTICE} -->\n\n# Instructions\n\n{INTRODUCTION}\n\n| Family | Instructions |\n|---|---|\n{rows}"
    );
    Generated { path: "docs/instructions.md".into(), text }
}

fn row(Family { stem, title, opcodes }: &Family) -> String {
    let names: Vec<_> = opcodes.iter().map(|opcode| format!("`{}`", opcode.name)).collect();
    format!("| [{title}](instructions/{stem}.md) | {} |\n", names.join(" "))
}

fn page(Family { stem, title, opcodes }: &Family) -> Generated {
    let entry = |opcode: &Opcode| format!("\n## {}\n\n{}", opcode.name, opcode.reference());
    let entries: String = opcodes.iter().map(entry).collect();
    let text = format!(
        "<!-- {NOTICE} -->\n\n# {title}\n\nThe [index](../instructions.md) explains the notation.\n{entries}"
    );
    Generated { path: format!("docs/instructions/{stem}.md").into(), text }
}
