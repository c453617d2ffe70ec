//! Each mistake is reported at the line of this file that made it.

use std::alloc::Layout;

use ptx_parser::Target;
use ptx_parser::builder::{
    Axis, BF16, F16, F16x2, FunctionBuilder, MatrixInput, ModuleBuilder, Scalar, Swizzle,
    TensorMap, Tile,
};
use ptx_parser::isa::typed::modifier::{Space, Type};
use ptx_parser::isa::typed::{Add, Ld, MbarrierInit, Popc, St};

/// `build` returns the line that the only error must point at.
#[track_caller]
fn assert_blames(words: &str, build: impl FnOnce(&mut FunctionBuilder<'_>) -> u32) {
    assert_blames_on("sm_52", words, build);
}

#[track_caller]
fn assert_blames_on(
    target: &str,
    words: &str,
    build: impl FnOnce(&mut FunctionBuilder<'_>) -> u32,
) {
    let mut module = ModuleBuilder::new(target.parse().unwrap());
    let line = build(&mut module.kernel("k"));
    let errors = module.finish().unwrap_err();
    let place = &errors[0].primary.as_ref().unwrap_or_else(|| panic!("{errors}")).place;
    assert_eq!(
        (errors.len(), place.source().name(), place.line()),
        (1, file!(), line as usize),
        "{errors}"
    );
    assert!(errors[0].is_error() && errors[0].to_string().contains(words), "{errors}");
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

#[test]
fn what_the_default_rules_find() {
    assert_blames("uninitialised-register", |k| {
        let (out, never_set) = (k.pointer_param::<f32>("out"), k.register::<f32>());
        here!(k.store_vector(out, [never_set; 2]))
    });
    assert_blames("uninitialised-register", |k| {
        let never_set = k.register::<bool>();
        here!(k.if_then(never_set, FunctionBuilder::ret))
    });
    assert_blames("divergent-barrier", |k| {
        let (thread, out, mut line) = (k.thread_index(Axis::X), k.pointer_param::<u32>("out"), 0);
        let is_low = k.lt(thread, 5);
        k.if_then(is_low, |k| line = here!(k.barrier()));
        k.store(out, thread);
        line
    });
    assert_blames("out-of-bounds-access", |k| {
        let (array, mut line) = (k.local::<u32>(4), 0);
        (0..8).for_each(|at| line = here!(k.store(array.offset(at), 0)));
        line
    });
    assert_blames("wrong-state-space", |k| {
        let (shared, value) = (k.module().shared::<u32>("shared", 1), k.register::<u32>());
        let offset = k.address(shared);
        here!(k.emit(Ld::new(Type::U32, value.arg(), offset.arg())))
    });
    assert_blames_on("sm_90a", "missing-wgmma-fence", |k| {
        let (tile, sums) = (tile::<F16>(k, [64, 64]), k.wgmma_sums(64));
        here!(k.wgmma(&sums, tile, tile, true))
    });
}

#[test]
fn a_rule_can_be_allowed_or_denied() {
    let codes = |set: fn(&mut ModuleBuilder)| {
        let mut module = ModuleBuilder::new(Target::sm(80));
        set(&mut module);
        let mut k = module.kernel("k");
        let array = k.local::<u32>(1);
        k.store(array.offset(1), 0);
        Vec::from_iter(module.finish().err().into_iter().flatten().map(|it| it.code.name()))
    };
    assert_eq!(codes(|_| ()), ["out-of-bounds-access"]);
    assert_eq!(codes(|module| module.allow("out-of-bounds-access")), [""; 0]);
    assert!(codes(|module| module.deny("performance")).contains(&"local-memory"));
    assert_eq!(codes(|module| module.allow("out-of-bounds")), ["builder-misuse"]);
}

#[test]
fn a_pointer_into_another_space() {
    let words = "needs a pointer to `.global` memory, and gets one to `.shared`";
    assert_blames(words, |k| {
        let shared = k.module().shared::<u32>("shared", 1);
        here!(k.emit(St::new(Type::U32, shared.arg(), 1_u32.into()).space(Space::Global)))
    });
    assert_blames(words, |k| {
        let shared = k.module().shared::<u32>("shared", 1);
        here!(k.raw("st.global.u32 [$0], 1;", &[shared.arg()]))
    });
    assert_blames(words, |k| {
        let (global, shared) = (k.pointer_param::<u32>("global"), k.module().shared("shared", 1));
        let cursor = k.pointer_variable(global);
        here!(k.assign_pointer(cursor, shared))
    });
    assert_blames_on("sm_80", words, |k| {
        let shared = k.module().shared::<u32>("shared", 8);
        here!(k.cp_async(shared, shared.offset(4), 4))
    });
    assert_blames_on("sm_80", "to `.shared` memory, and gets one to `.global`", |k| {
        let global = k.pointer_param::<u64>("global");
        here!(k.emit(MbarrierInit::new(global.arg(), 1_u32.into())))
    });
    assert_blames_on("sm_90", "a tensor map has to lie in", |k| {
        let (map, data) =
            (k.module().shared::<TensorMap<u8, 1>>("map", 1), k.module().shared("data", 128));
        here!(k.tma_store(map, [0], data))
    });
}

#[test]
fn an_access_that_the_pointer_does_not_allow() {
    assert_blames("`pointer_variable`", |k| {
        let out = k.pointer_param::<u32>("out");
        here!(k.assign_pointer(out, out.offset(1)))
    });
    assert_blames("read_only", |k| {
        let input = k.pointer_param::<u32>("input").read_only();
        here!(k.atomic_or(input, 1))
    });
    assert_blames("`st.global.u32` is not", |k| {
        let flag = k.pointer_param::<u32>("flag").volatile();
        here!(k.emit(St::new(Type::U32, flag.arg(), 1_u32.into())))
    });
    assert_blames("`.param` memory cannot be written", |k| {
        let (array, at) = (k.array_param::<u32>("array", 4), k.thread_index(Axis::X));
        let place = k.index(array, at);
        here!(k.store(place, 1))
    });
}

#[test]
fn an_address_that_no_alignment_of_its_array_mends() {
    assert_blames("multiple of 16, and gets one that is 8 past", |k| {
        let (shared, at) = (k.module().shared::<f32>("shared", 256), k.thread_index(Axis::X));
        let own = k.index_by(shared.offset(2), at, 4);
        here!(k.load_vector::<_, 4>(own))
    });
    assert_blames_on("sm_90", "multiple of 128, and gets one that is 16 past", |k| {
        let (map, data) = (k.tensor_map_param::<u8, 1>("map"), k.module().dynamic_shared("data"));
        here!(k.tma_store(map, [0], data.offset(16)))
    });
    assert_blames_on("sm_90", "multiple of 1024, and gets one that is 512 past", |k| {
        let data = k.module().dynamic_shared::<F16>("data");
        here!(k.tile(data.offset(256), [8, 64], Swizzle::Bytes128))
    });
    assert_blames("multiple of 16, in a parameter that is aligned to 1", |k| {
        let bytes = k.array_param::<u8>("bytes", 16);
        here!(k.load_vector::<_, 16>(bytes))
    });
    assert_blames_on("sm_90", "multiple of 64, in a parameter that is aligned to 8", |k| {
        let (maps, data) =
            (k.struct_param("maps", Layout::new::<[u64; 16]>()), k.module().shared("data", 128));
        here!(k.tma_store(maps.cast::<TensorMap<u8, 1>>(), [0], data))
    });
    assert_blames_on("sm_80", "16 bytes apart, not 40", |k| {
        let rows = k.module().shared::<F16>("rows", 320);
        here!(k.load_fragment_a(rows, 20))
    });
}

fn tile<T: MatrixInput>(k: &mut FunctionBuilder<'_>, shape: [u32; 2]) -> Tile<T> {
    let memory = k.module().dynamic_shared(&format!("{shape:?}"));
    k.tile(memory, shape, Swizzle::Bytes32)
}

#[test]
fn sizes_that_do_not_fit() {
    assert_blames("not 12", |k| {
        let points = k.pointer_param::<f32>("points");
        here!(k.load_vector::<_, 3>(points))
    });
    assert_blames("not 0", |k| here!(k.struct_param("nothing", Layout::new::<()>())));
    assert_blames("only one is a pair", |k| {
        let pair = k.param::<F16x2>("pair");
        here!(k.convert::<f32>(pair))
    });
    assert_blames_on("sm_90", "not 8 by 24", |k| {
        let data = k.module().dynamic_shared::<BF16>("data");
        here!(k.tile(data, [8, 24], Swizzle::Bytes32))
    });
    assert_blames_on("sm_90", "within its 128", |k| {
        let tile = tile::<BF16>(k, [128, 16]);
        here!(k.index_rows(tile, 2, 64))
    });
    for (words, a, b, columns) in [
        ("not 32 and 8", [32, 16], [8, 16], 8),
        ("not 16 and 32", [64, 16], [8, 32], 8),
        ("8 rows of `b`, not 16", [64, 16], [8, 16], 16),
    ] {
        assert_blames_on("sm_90a", words, |k| {
            let (a, b, sums) = (tile::<BF16>(k, a), tile::<BF16>(k, b), k.wgmma_sums(columns));
            here!(k.wgmma(&sums, a, b, true))
        });
    }
    assert_blames_on("sm_90a", "only 16-bit elements", |k| {
        let (a, b, sums) = (tile::<i8>(k, [64, 32]), tile::<u8>(k, [32, 32]), k.wgmma_sums(32));
        here!(k.wgmma(&sums, a, b.transposed(), true))
    });
}

/// `finish` validates only the first of the instructions that a line repeats, unless their constants have limits.
#[test]
fn a_constant_that_is_out_of_range_only_later_in_a_loop() {
    assert_blames("16", |k| {
        let mut line = 0;
        (14..17).for_each(|number| line = here!(k.named_barrier(number, 32)));
        line
    });
}
