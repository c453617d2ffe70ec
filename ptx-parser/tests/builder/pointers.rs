//! State spaces and alignment, as they follow from the handles.

use ptx_parser::ast::Space;
use ptx_parser::builder::{
    Axis, F16, FunctionBuilder, Mbarrier, ModuleBuilder, Order, Ptr, Scope, Swizzle,
};
use ptx_parser::isa::typed::modifier::{self, Completion, Dim, Num, Operator, Shape, Type};
use ptx_parser::isa::typed::{
    CpAsyncBulkTensor, Isspacep, Ld, Ldmatrix, MbarrierInit, Prefetchu, Red,
};

use super::text;

/// The kernel that `build` makes, given a pointer into the shared array `data`.
fn built(build: impl FnOnce(&mut FunctionBuilder<'_>, Ptr<F16>)) -> String {
    let mut module = ModuleBuilder::new("sm_90a".parse().unwrap());
    let (_, data) = (module.shared::<u8>("before", 3), module.shared("data", 8192));
    build(&mut module.kernel("k"), data);
    text(module)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn emit_takes_the_space_from_the_pointer() {
    let text = built(|k, data| {
        let (thread, value) = (k.thread_index(Axis::X), k.register::<u32>());
        let (own, row) = (k.index_by(data, thread, 8), k.vector([value]));
        k.emit(Ld::new(Type::U32, value.arg(), own.offset(2).arg()));
        k.emit(Red::new(Operator::Add, Type::U32, data.offset(8000).arg(), value.arg()));
        k.emit(Ldmatrix::new(Shape::M8n8, Num::X1, row, own.arg()).ty(Type::B16));
        k.emit(MbarrierInit::new(data.offset(8100).arg(), 1_u32.into()));
    });
    assert_has(
        &text,
        &[
            "ld.shared.u32 %r1, [%rd1+4];",
            "red.shared.add.u32 [data+16000], %r1;",
            "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, [%rd1];",
            "mbarrier.init.shared.b64 [data+16200], 1;",
        ],
    );
}

#[test]
fn a_pointer_is_converted_where_the_instruction_cannot_follow_it() {
    let to_generic = "add.u64 %rd1, %rd0, 8;\n\tcvta.shared.u64 %rd2, %rd1;\n\t";
    let text = built(|k, data| k.emit(Prefetchu::new(data.offset(4).arg())));
    assert_has(&text, &[&format!("{to_generic}prefetchu.L1 [%rd2];")]);
    let text = built(|k, data| k.raw("st.u32 [$0 + 4], 1;", &[data.offset(2).arg()]));
    assert_has(&text, &["%rd0, 8;", "cvta.shared.u64 %rd2, %rd1;", "st.u32 [%rd2], 1;"]);
    let text = built(|k, data| {
        let is_shared = k.register::<bool>();
        k.emit(Isspacep::new(modifier::Space::Shared, is_shared.arg(), data.offset(4).arg()));
    });
    assert_has(&text, &[&format!("{to_generic}isspacep.shared %p0, %rd2;")]);
    let text = built(|k, _| {
        let (address, value) = (k.param("address"), k.register::<u32>());
        let generic = Ptr::<u32>::generic(address);
        k.emit(Ld::new(Type::U32, value.arg(), generic.arg()).space(modifier::Space::Shared));
    });
    assert_has(&text, &["cvta.to.shared.u64 %rd1, %rd0;\n\tld.shared.u32 %r0, [%rd1];"]);
}

#[test]
fn an_array_is_aligned_for_a_tensor_copy_however_its_pointer_gets_there() {
    type Route = fn(&mut FunctionBuilder<'_>, Ptr<F16>) -> Ptr<F16>;
    let routes: [Route; 5] = [
        |_, data| data.offset(512),
        |k, data| k.to_generic(data),
        |k, data| k.pointer_variable(data),
        |k, data| Ptr::generic(k.generic_address(data)),
        |k, data| {
            let (is_first, other) =
                (k.param::<bool>("is_first"), k.module().dynamic_shared("other"));
            k.select_pointer(is_first, other, data)
        },
    ];
    for route in routes {
        let text = built(|k, data| {
            let (map, barrier) =
                (k.tensor_map_param::<F16, 2>("map"), k.module().shared::<Mbarrier>("barrier", 1));
            let to = route(k, data);
            k.tma_load(to, map, [0, 0], barrier);
        });
        assert_has(
            &text,
            &[".align 1024 .b16 data", ".align 16 .u8 before", ".align 16 .b64 barrier"],
        );
        assert!(!text.contains(".align 16 .b16 other"));
    }
}

#[test]
fn emit_and_raw_align_too() {
    let text = built(|k, data| {
        let (map, corner) = (k.tensor_map_param::<F16, 1>("map"), k.vector([0]));
        let (global, shared) = (modifier::Space::Global, modifier::Space::SharedCta);
        let copy = CpAsyncBulkTensor::new(
            Dim::_1d,
            global,
            shared,
            Completion::BulkGroup,
            map.arg(),
            corner,
        );
        k.emit(copy.src(data.arg()));
    });
    assert_has(
        &text,
        &[".align 1024 .b16 data", "cvta.param.u64 %rd1, %rd0;", "[%rd1, {0}], [data];"],
    );
    let text = built(|k, data| {
        let (map, address) = (k.param::<u64>("map"), k.address(data));
        let copy = "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [$0, {0}], [$1];";
        k.raw(copy, &[map.arg(), address.arg()]);
    });
    assert_has(&text, &[".align 1024 .b16 data", ".align 16 .u8 before"]);
}

#[test]
fn other_alignments() {
    let text = built(|k, data| {
        k.tile(data, [8, 32], Swizzle::Bytes64);
        let module = k.module();
        let (first, _) =
            (module.dynamic_shared::<u8>("first"), module.dynamic_shared::<u8>("second"));
        module.align(first, 256);
        module.extern_global::<f32>("theirs");
    });
    assert_has(&text, &[".align 512 .b16 data", ".align 256 .u8 second", ".align 4 .f32 theirs"]);
}

#[test]
fn a_pointer_carries_its_order() {
    let text = built(|k, _| {
        let (flag, input) = (k.pointer_param::<u32>("flag"), k.pointer_param::<u32>("input"));
        let (flag, value) =
            (flag.ordered(Order::AcquireRelease, Scope::System), k.load(input.read_only()));
        let cursor = k.pointer_variable(flag);
        k.store(cursor, value);
        k.load(flag);
        k.atomic_max(flag.offset(1), 2);
        assert_eq!(cursor.space(), Some(Space::Global));
    });
    assert_has(
        &text,
        &[
            "ld.global.nc.u32",
            "st.release.sys.global.u32",
            "ld.acquire.sys.global.u32",
            "atom.acq_rel.sys.global.max.u32",
        ],
    );
}
