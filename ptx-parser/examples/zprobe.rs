//! probe
use ptx_parser::{scope::*, *};
fn main() {
    for path in std::io::stdin().lines() {
        let path = path.unwrap();
        if path == "WORDS" {
            for o in isa::rows::all() {
                for f in &o.forms {
                    print!("{}", o.name);
                    for s in &f.slots {
                        print!(" {}{}", s.values.join(","), if s.optional { "," } else { "" });
                    }
                    println!();
                }
            }
        } else if let Some(m) = path.strip_prefix("M ") {
            for c in isa::Mnemonic::new(m).candidates() {
                for g in c.groups() {
                    print!("{:?} {}", g.layout, g.optional);
                    for e in &c.operands()[g.operands.clone()] {
                        print!(
                            " {}/{}/{}/{}/{}/{:?}",
                            e.name,
                            e.optional,
                            e.count,
                            e.register_types()
                                .map(|t| &t.keyword()[1..])
                                .collect::<Vec<_>>()
                                .join(","),
                            e.declaration.values.as_ref().map_or(1, |v| v.0[0].first),
                            e.role()
                        );
                    }
                    print!(";");
                }
                println!("|");
            }
        } else {
            let parsed = parse(&Source::from_bytes("f", &std::fs::read(&path).unwrap()));
            let mut show = |d: Diagnostic| {
                if d.is_error() {
                    println!(
                        "{}\t{}\t{} {:?}",
                        d.primary.as_ref().map_or(0, |p| p.place.line()),
                        d.code,
                        d.message,
                        d.help
                    )
                }
            };
            parsed.diagnostics.into_iter().for_each(&mut show);
            let m = &parsed.module;
            let globals = Globals::new(m);
            let mut c = isa::Checker::new(m, &globals);
            for f in m.functions() {
                c.check_function(f, &Bindings::new(f, &globals, &m.names), &mut show);
            }
        }
        println!("END");
    }
}
