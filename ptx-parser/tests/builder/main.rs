//! The builder: what it writes, and what it says about mistakes.

mod examples;
mod mistakes;
mod pointers;
mod rewriting;

use std::collections::HashSet;

use ptx_parser::builder::{Axis, F16, ModuleBuilder, Placement, Ptr, Scalar, Value, legal_name};
use ptx_parser::isa::typed::{Instruction, Sub, modifier};
use ptx_parser::{CheckOptions, Source, Target, Version, check, parse};

/// The text of a finished module, which is valid as a whole and not only in the sample that `finish` checks.
fn text(module: ModuleBuilder) -> String {
    let text = module.finish().unwrap_or_else(|errors| panic!("{errors}")).to_string();
    check(&Source::new("built.ptx", &text), &CheckOptions::default()).into_result().unwrap();
    text
}

#[test]
fn the_chores_are_done() {
    let mut module = ModuleBuilder::new(Target::sm(75));
    let table = module.constant("my table", &[0.1_f64, f64::NAN]);
    let (later, outside) =
        (module.declare("later", &[u64::TYPE], Some(f64::TYPE)), module.declare("log", &[], None));
    let mut k = module.kernel("2d::blur");
    k.source_location("caf\u{e9} \"1\".py", 3, 5);
    let (out, scale) = (k.pointer_param::<F16>("out"), k.param::<i8>("scale factor"));
    let (scratch, address) = (k.local::<i32>(4), k.generic_address(table.offset(1)));
    let value = k.call::<f64>(later, &[address.arg()]);
    let is_small = k.lt(value, -0.0);
    k.if_else(is_small, |k| k.call_void(outside, &[]), |k| k.store(scratch.offset(3), i32::MIN));
    let (half, index) = (k.convert::<F16>(value), k.convert::<i16>(scale));
    let place = k.index(out, index);
    k.store(place, half);

    let mut f = module.define(later);
    let pointer = Ptr::<f64>::generic(f.argument(0));
    let value = f.load(pointer);
    f.return_value(value);
    insta::assert_snapshot!(text(module));
}

#[test]
fn the_version_is_the_lowest_that_works() {
    let version = |build: fn(&mut ModuleBuilder)| {
        let mut module = ModuleBuilder::new(Target::sm(52));
        build(&mut module);
        module.finish().unwrap().version().to_string()
    };
    assert_eq!(version(|module| _ = module.kernel("k")), "4.1");
    assert_eq!(version(|module| module.require_version(Version::new(7, 0))), "7.0");
    assert_eq!(
        version(|module| module.kernel("k").raw(".reg .b32 mask; activemask.b32 mask;", &[])),
        "6.2"
    );
}

#[test]
fn any_string_gives_a_name_of_its_own() {
    let strings = [
        "", "_", "$", "%r1", "1", "a b", "a.b", "a\"\n", "WARP_SZ", "\u{3c0}", "call", "ret", "a_b",
    ];
    let mut module = ModuleBuilder::new(Target::sm(80));
    strings.iter().for_each(|name| _ = module.kernel(name));
    let text = text(module);
    assert!(
        strings.iter().all(|name| text.contains(&format!(".entry {}(", legal_name(name)))),
        "{text}"
    );
}

#[test]
fn a_rewrite_inserts_replaces_and_removes() {
    let original = ".version 8.0 .target sm_80 .address_size 64
        .entry k() { .reg .b32 %r<2>; .reg .pred %p; brkpt; @!%p add.s32 %r0, %r1, 1; membar.gl; ret; }";
    let mut module =
        ModuleBuilder::from_module(parse(&Source::new("k.ptx", original)).into_result().unwrap());
    module.rewrite(|k, found| match (found.instruction, found.mnemonic.opcode()) {
        (Some(Instruction::Add(add)), _) => {
            k.emit_if(found.condition, Sub::new(modifier::Type::S32, add.d, add.a, add.b));
            Placement::Instead
        }
        (_, Some("brkpt")) => Placement::Instead,
        (_, Some("membar")) => {
            k.thread_index(Axis::Y);
            Placement::After
        }
        _ => Placement::Before,
    });
    insta::assert_snapshot!(text(module));
}

#[test]
fn assigning_to_an_address_does_not_move_its_pointer() {
    let mut module = ModuleBuilder::new(Target::sm(80));
    let mut k = module.kernel("k");
    let base = k.param::<u64>("base");
    assert_ne!(k.generic_address(Ptr::<u32>::generic(base)), base);
}

#[test]
fn handles_of_any_type_are_keys() {
    let mut module = ModuleBuilder::new(Target::sm(80));
    let mut k = module.kernel("k");
    let (x, y, out) = (k.param::<f32>("x"), k.param::<f32>("y"), k.pointer_param::<f32>("out"));
    assert_eq!(HashSet::from([x, y, x]).len(), 2);
    assert_eq!(HashSet::from([out, out.offset(1), out.offset(1).offset(-1)]).len(), 2);
    let values = [x.into(), 0.0.into(), (-0.0).into(), f32::NAN.into(), f32::NAN.into()];
    assert_eq!(HashSet::<Value<f32>>::from(values).len(), 4);
    assert_ne!(module.kernel("other").param::<f32>("x"), x);
}

#[test]
fn work_can_move_between_threads() {
    fn build(name: &str) -> ModuleBuilder {
        let mut module = ModuleBuilder::new(Target::sm(80));
        module.kernel(name).barrier();
        module
    }
    let module = std::thread::spawn(|| build("moved")).join().unwrap();
    let finished = std::sync::Arc::new(module.finish());
    let printed = std::thread::spawn(move || (*finished).as_ref().unwrap().to_string());
    assert_eq!(printed.join().unwrap(), text(build("moved")));
}

#[test]
fn new_source_files_are_numbered_after_those_of_the_module() {
    let original = r#".version 8.0 .target sm_80 .file 7 "old.cu" .file 2 "older.cu""#;
    let mut module =
        ModuleBuilder::from_module(parse(&Source::new("k.ptx", original)).into_result().unwrap());
    let mut k = module.kernel("k");
    ["a.py", "older.cu", "b.py", "a.py"].iter().for_each(|path| k.source_location(path, 1, 1));
    let text = text(module);
    let files: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("\t.loc ")).collect();
    assert_eq!(files, ["8 1 1", "2 1 1", "9 1 1", "8 1 1"]);
}

#[cfg(feature = "serde")]
#[test]
fn the_tree_serialises_with_its_names() {
    let text = format!(".version 9.4\n.target sm_90\n{}", include_str!("../syntax/everything.txt"));
    let tree =
        serde_json::to_value(parse(&Source::new("m.ptx", text)).into_result().unwrap()).unwrap();
    let nodes =
        tree["items"].as_array().unwrap().iter().flat_map(|item| match item["body"].as_array() {
            Some(body) => body.iter().collect(),
            None => vec![item],
        });
    assert_eq!((&tree["format"], &tree["target"]["name"]), (&1.into(), &"sm_90".into()));
    insta::assert_snapshot!(nodes.map(ToString::to_string).collect::<Vec<_>>().join("\n"));
}
