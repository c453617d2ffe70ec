//! Each mistake is reported at the line of this file that made it.

use ptx_parser::Target;
use ptx_parser::builder::{FunctionBuilder, ModuleBuilder, Scalar};
use ptx_parser::isa::typed::modifier::Type;
use ptx_parser::isa::typed::{Add, Popc};

/// `build` returns the line that the only error must point at.
#[track_caller]
fn assert_blames(words: &str, build: impl FnOnce(&mut FunctionBuilder<'_>) -> u32) {
    let mut module = ModuleBuilder::new(Target::sm(52));
    let line = build(&mut module.kernel("k"));
    let errors = module.finish().unwrap_err();
    let place = &errors[0].primary.as_ref().unwrap_or_else(|| panic!("{errors}")).place;
    assert_eq!(
        (errors.len(), place.source().name(), place.line()),
        (1, file!(), line as usize),
        "{errors}"
    );
    assert!(errors[0].message.contains(words), "{errors}");
}

/// Runs a call and gives its line.
macro_rules! here {
    ($call:expr) => {{
        _ = $call;
        line!()
    }};
}

#[test]
fn operands_that_do_not_fit() {
    assert_blames("popc", |k| {
        let (bits, count) = (k.param::<f64>("bits").arg(), k.register::<u32>().arg());
        here!(k.emit(Popc::new(Type::B32, count, bits)))
    });
    assert_blames("b128", |k| {
        let x = k.register::<u32>().arg();
        here!(k.emit(Add::new(Type::B128, x, x, x)))
    });
}

#[test]
fn an_instruction_that_the_target_lacks() {
    assert_blames("sm_60", |k| {
        let sums = k.pointer_param::<f64>("sums");
        here!(k.atomic_add(sums, 1.0))
    });
}

#[test]
fn a_store_to_constant_memory() {
    assert_blames("const", |k| {
        let table = k.module().constant("table", &[1_u32]);
        here!(k.store(table, 2))
    });
}

#[test]
fn a_label_that_is_never_placed() {
    assert_blames("%L0", |k| {
        let nowhere = k.label();
        here!(k.branch(nowhere))
    });
}

#[test]
fn a_register_of_another_function_or_module() {
    assert_blames("another function", |k| {
        let foreign = k.module().kernel("other").param::<u32>("n");
        here!(k.add(foreign, 1))
    });
    assert_blames("another function", |k| {
        let mut other = ModuleBuilder::new(Target::sm(80));
        let foreign = other.shared::<u32>("a_name_that_this_module_lacks", 1);
        here!(k.load(foreign))
    });
}

#[test]
fn a_call_that_does_not_fit_the_signature() {
    assert_blames("`(.f32) -> ()`, and this call is `(.u32) -> ()`", |k| {
        let function = k.module().declare("f", &[f32::TYPE], None);
        here!(k.call_void(function, &[1_u32.into()]))
    });
}

#[test]
fn raw_text_that_is_wrong() {
    assert_blames("expected an operand", |k| here!(k.raw("add.u32 a, , b;", &[])));
    assert_blames("`$1` has no operand", |k| here!(k.raw("pmevent $1;", &[1_u32.into()])));
    assert_blames("braces", |k| here!(k.raw("} } .func escape() { {", &[])));
    assert_blames("frobnicate", |k| here!(k.raw("frobnicate;", &[])));
    assert_blames("would hide", |k| {
        let x = k.register::<u32>();
        here!(k.raw(".reg .b32 %r<4>; mov.b32 $0, %r1;", &[x.arg()]))
    });
}
