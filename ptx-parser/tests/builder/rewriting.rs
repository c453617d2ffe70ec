//! What a rewrite learns about the code that it is shown.

use ptx_parser::ast::{Constant, Space, Type};
use ptx_parser::builder::{Found, FunctionBuilder, ModuleBuilder, OperandKind, Placement};
use ptx_parser::isa::Role;
use ptx_parser::{Source, parse};

use super::text;

const HEADER: &str = ".version 8.0 .target sm_90 .address_size 64\n";

fn rewritten(
    items: &str,
    edit: impl FnMut(&mut FunctionBuilder<'_>, &Found) -> Placement,
) -> ModuleBuilder {
    let source = Source::new("k.ptx", [HEADER, items].concat());
    let mut module = ModuleBuilder::from_module(parse(&source).into_result().unwrap());
    module.rewrite(edit);
    module
}

#[test]
fn a_match_knows_its_function_and_lines() {
    let items = ".func helper() {
        .loc 2 30 4
        brkpt;
        .loc 1 0 0
        brkpt; }
        .entry k() { brkpt; }
        .file 1 \"main.cu\" .file 2 \"helper.cuh\"";
    let mut seen = Vec::new();
    rewritten(items, |_, found| {
        let source =
            found.source.as_ref().map(|it| format!("{}:{}:{}", it.path, it.line, it.column));
        let line = found.place.as_ref().unwrap().line();
        seen.push(format!("{} {} {line} {source:?}", found.function, found.is_in_kernel));
        Placement::Before
    });
    assert_eq!(
        seen,
        ["helper false 4 Some(\"helper.cuh:30:4\")", "helper false 6 None", "k true 7 None"]
    );
}

#[test]
fn operands_are_what_they_are_in_their_scope() {
    let items = ".global .u32 x; .entry k() { .reg .b32 %r; .reg .pred p;
        ld.global.u32 %r, [x+4];
        { .reg .f32 x; mov.f32 x, 0f3F800000; }
        done: mov.u32 %r, %tid.x; @p bra done; }";
    let (mut kinds, mut floats) = (Vec::new(), 0);
    rewritten(items, |k, found| {
        for &operand in &found.operands {
            floats += usize::from(k.as_register::<f32>(operand).is_some());
            assert!(k.as_register::<u64>(operand).is_none());
            let OperandKind::Address(inside) = k.inspect(operand) else {
                kinds.push(k.inspect(operand));
                continue;
            };
            let OperandKind::Offset { base, offset: 4 } = k.inspect(inside[0]) else { panic!() };
            kinds.push(k.inspect(base));
        }
        Placement::Before
    });
    let register = |name: &str, ty| OperandKind::Register { name: name.into(), ty };
    let expected = [
        register("%r", Type::B32),
        OperandKind::Variable { name: "x".into(), space: Space::Global },
        register("x", Type::F32),
        OperandKind::Constant(Constant::F32(1_f32.to_bits())),
        register("%r", Type::B32),
        OperandKind::Special { name: "%tid.x".into() },
        OperandKind::Label { name: "done".into() },
    ];
    assert_eq!((kinds, floats), (expected.into(), 3));
}

#[test]
fn each_access_has_its_space_size_and_address() {
    let items =
        ".entry k(.param .u64 p) { .shared .align 16 .b16 s[64]; .reg .b64 a; .reg .b32 r<4>;
        ld.param.u64 a, [p];
        mov.u32 r0, s;
        st.shared.v2.b32 [r0+8], {r0, r0};
        ld.u16 r1, s[3];
        ldmatrix.sync.aligned.m8n8.x1.b16 {r2}, [a];
        cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [a], 32, [s+64];
        atom.global.add.u64 a, [a+-8], 1; }";
    let mut seen = Vec::new();
    let module = rewritten(items, |k, found| {
        for access in &found.accesses {
            seen.push((access.role, access.space, access.bytes.unwrap()));
            k.special::<u32>("%clock");
            assert_eq!(k.address_of(access).space(), access.space);
        }
        Placement::After
    });
    let (global, shared) = (Some(Space::Global), Some(Space::Shared));
    let expected = [
        (Role::Load, Some(Space::Param), 8),
        (Role::Store, shared, 8),
        (Role::Load, None, 2),
        (Role::Load, None, 16),
        (Role::Store, shared, 32),
        (Role::Load, global, 32),
        (Role::Modify, shared, 8),
        (Role::Modify, global, 8),
    ];
    assert_eq!(seen, expected);
    insta::assert_snapshot!(text(module));
}

#[test]
fn the_slot_of_a_call_has_no_address() {
    let items = ".func f(.param .b32 x) {} .entry k() { .param .b32 slot; st.param.b32 [slot], 1; call f, (slot); }";
    let module = rewritten(items, |k, found| {
        found.accesses.iter().for_each(|access| _ = k.address_of(access));
        Placement::Before
    });
    assert!(module.finish().unwrap_err().to_string().contains("have no address"));
}

#[test]
fn only_the_findings_that_a_rewrite_brings_are_errors() {
    let items = ".entry k(.param .u64 p) { .reg .b64 out; .reg .b32 set, unset;
        ld.param.u64 out, [p];
        st.global.u32 [out], unset;
        mov.b32 set, 1;
        st.global.u32 [out+4], set; }";
    assert!(rewritten(items, |_, _| Placement::Before).finish().is_ok());
    let without_mov = rewritten(items, |_, found| match found.mnemonic.opcode() {
        Some("mov") => Placement::Instead,
        _ => Placement::Before,
    });
    let errors = without_mov.finish().unwrap_err().to_string();
    assert!(errors.starts_with("k.ptx:6:") && errors.lines().count() == 1, "{errors}");
}

#[test]
fn a_rewrite_reports_a_new_name_that_the_function_hides() {
    let errors = |kernel: &str, name: &str| {
        let text = format!(".version 8.0 .target sm_80 .address_size 64 .entry k{kernel}");
        let mut module = ModuleBuilder::from_module(parse(&Source::new("k.ptx", text)).module);
        let counter = module.global::<u32>(name, &[0]);
        module.rewrite(|k, found| {
            if found.mnemonic.opcode() == Some("brkpt") {
                k.atomic_add(counter, 1);
            }
            Placement::Before
        });
        module.finish().err().map(|errors| errors.to_string()).unwrap_or_default()
    };
    for (kernel, name) in [
        ("() { .reg .u64 count; brkpt; }", "count"),
        ("() { { .reg .u64 count<3>; brkpt; } }", "count2"),
        ("(.param .u64 count) { brkpt; }", "count"),
    ] {
        assert!(errors(kernel, name).contains("`k` has its own `count`"), "{kernel}");
        assert_eq!(errors(kernel, "other"), "");
        assert_eq!(errors(&kernel.replace("brkpt", "ret"), name), "");
    }
}
