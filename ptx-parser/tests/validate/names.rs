//! What a name means among many declarations, and what is suggested for one that means nothing.

use ptx_parser::CheckOptions;
use ptx_parser::scope::{Binding, Bindings, Declaration, Globals};

use crate::checked;

#[test]
fn a_register_belongs_to_the_innermost_range_that_reaches_it() {
    let falling: Vec<u32> = (1..=70).rev().collect();
    let uneven = (0..70).map(|depth| 70 - depth + depth * 7 % 5).collect();
    for counts in [falling, uneven, vec![70, 1, 1, 0, 1]] {
        let scopes: String = counts.iter().map(|it| format!("{{ .reg .b32 r<{it}>; ")).collect();
        let uses: String = (0..80).map(|number| format!("mov.b32 r{number}, 0; ")).collect();
        let text = format!(".entry k() {{ {scopes} {uses} {} }}", "}".repeat(counts.len()));
        let module = checked(&text, &CheckOptions::default()).module;
        let function = module.functions().next().unwrap();
        let bindings = Bindings::new(function, &Globals::new(&module), &module.names);
        for (number, (_, instruction)) in (0..).zip(function.body.as_ref().unwrap().instructions())
        {
            let found = match bindings[instruction.operands.get(0).unwrap()] {
                Binding::Register(local) => Some(bindings[local].declaration),
                _ => None,
            };
            let depth = counts.iter().rposition(|&count| number < count);
            assert_eq!(
                found,
                depth.map(|it| Declaration::Statement(2 * it as u32 + 1)),
                "{number}"
            );
        }
    }
}

#[test]
fn the_first_of_the_nearest_names_is_suggested() {
    let declarations = ".global .u32 counters10, counter10, counter11, threshold, ab;";
    for (written, meant) in [
        ("counter1", Some("counter10")),
        ("counter01", Some("counter10")),
        ("countres10", Some("counters10")),
        ("thrxshxlx", Some("threshold")),
        ("thxxshxlx", None),
        ("ac", None),
    ] {
        let text = format!("{declarations} .global .u64 pointer = {written};");
        let found = checked(&text, &CheckOptions::default()).diagnostics;
        let help = meant.map(|name| format!("did you mean `{name}`?"));
        assert_eq!(found[0].help, Vec::from_iter(help), "{written}");
    }
}
