//! Keeps a change of the table from breaking programs that use the typed instructions.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

/// Fails if the `new` text of a generated list lacks something that the `old` one offers.
pub(super) fn ensure_kept(old: &str, new: &str) -> Result<()> {
    let lost: Vec<_> = interface(old).difference(&interface(new)).cloned().collect();
    ensure!(
        lost.is_empty(),
        "this would take from the typed instructions (see the table's README):\n{}",
        lost.join("\n")
    );
    Ok(())
}

/// One line for each variant, optional field and constructor.
fn interface(text: &str) -> BTreeSet<String> {
    let (_, entries) = text.split_once("! {\n").unwrap_or_default();
    entries
        .split("\n\n")
        .flat_map(|entry| {
            let lines = entry.lines().map(str::trim).filter(|line| !line.starts_with("///"));
            let entry = without_docs(&lines.collect::<Vec<_>>().join(" "));
            entry
                .split_once('{')
                .map_or_else(|| fields(&entry), |(name, list)| variants(name, list))
        })
        .collect()
}

fn without_docs(entry: &str) -> String {
    let mut parts = entry.split("#[doc");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + part.split_once("\"]").unwrap_or_default().1)
}

fn variants(name: &str, list: &str) -> Vec<String> {
    members(list).map(|words| format!("{}::{}", name.trim(), words[0])).collect()
}

/// An instruction has its required modifiers, optional ones, flags, required operands and optional ones.
fn fields(entry: &str) -> Vec<String> {
    let [head, required, optional, flags, operands, extra] =
        entry.split('[').collect::<Vec<_>>()[..]
    else {
        return Vec::new();
    };
    let name = head.split_whitespace().nth(1).unwrap_or_default();
    let typed = |list| members(list).map(|words| format!("{}: {}", words[0], words[2]));
    let named = |list| members(list).map(|words| words[0].to_owned());
    let parameters: Vec<_> = typed(required).chain(named(operands)).collect();
    let flags = named(flags).map(|flag| format!("{flag}: bool"));
    let others = typed(optional).chain(flags).chain(named(extra));
    let constructor = format!("{name}::new({})", parameters.join(", "));
    others.map(|field| format!("{name}.{field}")).chain([constructor]).collect()
}

/// The words of each member of a list in which a comma ends every member.
fn members(list: &str) -> impl Iterator<Item = Vec<&str>> {
    list.split(',').filter(|member| member.contains('"')).map(|it| it.split_whitespace().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const INSTRUCTIONS: &str = include_str!("../../../../ptx-parser/src/isa/typed/instructions.rs");
    const MODIFIERS: &str = include_str!("../../../../ptx-parser/src/isa/typed/modifier.rs");

    #[test]
    fn a_list_may_grow_but_not_shrink() {
        for (text, member, named) in [
            (INSTRUCTIONS, "cc \"cc\",", "Add.cc: bool"),
            (INSTRUCTIONS, "rnd \"rnd\" Rounding,", "Add.rnd: Rounding"),
            (MODIFIERS, "AccF16 \"acc::f16\",", "Accumulator::AccF16"),
        ] {
            let shrunk = text.replacen(member, "", 1);
            assert!(ensure_kept(&shrunk, text).is_ok());
            assert!(ensure_kept(text, &shrunk).unwrap_err().to_string().ends_with(named));
        }
    }

    #[test]
    fn a_constructor_may_not_change() {
        let changed = INSTRUCTIONS.replacen("[ty \"type\" Type,]", "[]", 1);
        let error = ensure_kept(INSTRUCTIONS, &changed).unwrap_err().to_string();
        assert!(error.ends_with("Add::new(ty: Type, d, a, b)"), "{error}");
        assert!(ensure_kept(&changed, INSTRUCTIONS).is_err());
    }
}
