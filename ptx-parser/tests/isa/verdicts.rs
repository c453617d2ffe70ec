//! The rules that the checker applies to every instruction. Each verdict is that of ptxas 13.5.

use ptx_parser::{CheckOptions, Requirements, Source, Version, parse, validate};

use crate::{diagnostics, module};

/// Asserts the verdict on each line, which starts with `+` for accepted or `-` for refused.
fn assert_verdicts(header: &str, lines: &str) {
    for line in lines.trim().lines() {
        let (sign, code) = line.trim().split_at(1);
        let found = diagnostics(header, code);
        assert_eq!(found.is_empty(), sign == "+", "{header}: {code}: {found:?}");
    }
}

#[test]
fn modifiers_match_in_any_order_except_types() {
    assert_verdicts(
        "9.0 sm_90",
        "
        + ld.u32.nc.global %r0, [%rd0]
        + cvt.f16x2.f32.rn %r0, %f0, %f1
        - cvt.f32.f16x2.rn %r0, %f0, %f1
        + shfl.up.b32.sync %r0, %r1, 1, 0, -1
        + mad.lo.s32.cc %r0, %r1, %r2, %r3
        - mad.cc.lo.s32 %r0, %r1, %r2, %r3",
    );
}

#[test]
fn registers_and_literals_must_suit_the_type() {
    assert_verdicts(
        "9.0 sm_90",
        "
        + add.f32 %r0, %r1, 0d3FF0000000000000
        - add.f32 %f0, %u, %f1
        + add.s32 %u, %u, WARP_SZ
        - add.s32 %r0, %r1, 1.5
        + and.b32 %f0, %f1, 0f3F800000
        - and.b32 %f0, %f1, 1.5
        + ld.u16 %rd0, [%rd1]
        - ld.f32 %fd, [%rd1]
        + cvt.f32.f16 %f0, %r0
        - cvt.f32.bf16 %f0, %r0
        + mul.wide.s32 %rd0, %r0, %r1
        - mul.wide.s32 %r0, %r0, %r1
        + selp.b32 %r0, %r1, %r2, !%p
        - setp.eq.u32 !%p, %r0, %r1",
    );
}

#[test]
fn vectors_are_typed_as_a_whole() {
    assert_verdicts(
        "9.0 sm_90",
        "
        + ld.v2.u32 {%r0, %f0}, [%rd0]
        - ld.v2.u32 {%f0, %f1}, [%rd0]
        - ld.v2.b32 {%u, %f0}, [%rd0]
        + ld.v2.f32 {%u, %u}, [%rd0]
        + ld.v2.u32 {%r0, _}, [%rd0]
        - ld.v2.u32 {_, _}, [%rd0]
        - st.v2.u32 [%rd0], {%r0, _}
        + st.v2.u32 [%rd0], %v
        - st.v4.u32 [%rd0], %v
        + add.u32 %v.x, %v.y, 1
        + ld.u32 {%r0}, [%rd0]
        - add.u32 %r0, {%r1}, 1
        + mov.b64 {%r0, %r1}, %rd0
        + mov.b64 %rd0, {%h, %h, %h, %h}
        + mov.b64 %rd0, %v
        - mov.u64 %rd0, {%r0, %r1}
        + tex.a1d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%rd0, {%u, %f0}]
        - tex.a1d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%rd0, {%f0, %f0}]",
    );
}

#[test]
fn addresses_must_suit_the_state_space() {
    assert_verdicts(
        "9.0 sm_90",
        "
        + ld.u32 %r0, [tile + 4]
        + ld.shared::cluster.u32 %r0, [tile]
        + ld.global.u32 %r0, table[1]
        - ld.u32 %r0, [out]
        + ld.param::entry.u32 %r0, [out]
        - ld.param::func.u32 %r0, [out]
        + ld.shared.u32 %r0, [%r1]
        + ld.local.u32 %r0, [16]
        + mov.u32 %r0, tile
        - mov.u32 %r0, table
        - cvta.global.u32 %r0, %r1
        - cvta.to.global.u64 %rd0, table",
    );
}

#[test]
fn special_registers_are_read_by_moves_and_integer_conversions() {
    assert_verdicts(
        "9.0 sm_90",
        "
        + mov.u16 %h, %ctaid.x
        - mov.u16 %h, %laneid
        + cvt.u64.u32 %rd0, %tid.x
        - cvt.rn.f32.u32 %f0, %tid.x
        + mov.b64 %rd0, {%tid.x, %r0}
        - mov.u32 %r0, %tid
        - mov.u32 %laneid, %r0
        + @%is_explicit_cluster ret",
    );
}

#[test]
fn gates_follow_versions_suffixes_and_families() {
    let fence = "tcgen05.fence::before_thread_sync";
    for (header, sign) in
        [("8.6 sm_100a", '+'), ("8.8 sm_103f", '+'), ("8.6 sm_101a", '+'), ("8.6 sm_100", '-')]
    {
        assert_verdicts(header, &format!("{sign} {fence}"));
    }
    for (header, sign) in [("6.3 sm_70", '+'), ("9.0 sm_60", '+'), ("6.4 sm_70", '-')] {
        assert_verdicts(header, &format!("{sign} vote.all.pred %p, %q"));
    }
    assert_verdicts("5.1 sm_60", "+ vote.sync.all.pred %p, %q, -1");
    assert_verdicts("5.0 sm_60", "- vote.sync.all.pred %p, %q, -1");
    assert_verdicts("9.0 sm_90", "+ min.f32 %f0, %f1, %f2 \n - min.f32 %f0, %f1, %f2, %f3");
}

#[test]
fn a_mnemonic_is_judged_again_with_other_operands() {
    let code = "min.f32 %f0, %f1, %f2; min.f32 %f0, %f1, %f2, %f3; min.f32 %f0, %f1, %rd0; min.f32 %f0, %f1, %f2";
    let codes: Vec<_> = diagnostics("9.0 sm_90", code).iter().map(|it| it.code.name()).collect();
    assert_eq!(codes, ["instruction-needs-target", "operand-type"]);
}

#[test]
fn what_passed_once_excuses_only_the_same_kinds_of_operands() {
    for (right, wrong) in [
        ("bar.sync 0", "bar.sync 16"),
        (
            "cp.async.ca.shared.global [%r0], [%rd0], 4",
            "cp.async.ca.shared.global [%r0], [%rd0], 5",
        ),
        ("add.u32 %r0, %r1, 1", "add.u32 %r0, %r1, 0f3F800000"),
        ("add.u32 %r0, %r1, 1", "add.u32 1, %r1, %r0"),
        ("add.u32 %r0, %r1, %r2", "@%r0 add.u32 %r0, %r1, %r2"),
        ("mov.b32 %r0, 0f3F800000", "mov.b32 %r0, 0d3FF0000000000000"),
        ("mov.b64 %rd0, {%r0, %r1}", "mov.b64 %rd0, %r0, %r1"),
        ("mov.b64 {%r0, _}, %rd0", "mov.b64 {_, _}, %rd0"),
        ("ld.global.u32 %r0, [%rd0]", "ld.global.u32 %r0, %rd0"),
        ("bra again", "t: .branchtargets again; bra t"),
        ("redux.sync.add.s32 %r0, %r1, -1", ".target sm_75\n redux.sync.add.s32 %r0, %r1, -1"),
    ] {
        assert_eq!(diagnostics("9.0 sm_90", right), [], "{right}");
        assert_eq!(diagnostics("9.0 sm_90", &format!("{right}; {wrong}")).len(), 1, "{wrong}");
    }
}

#[test]
fn requirements_list_each_gate_once() {
    let code = "elect.sync _|%p, -1; elect.sync _|%q, -1; mov.u32 %r0, %aggr_smem_size; add.u32 %r0, %r0, 1";
    let module = module("9.0 sm_90", code);
    let requirements = Requirements::of(&module);
    let lowest = requirements.unmet(Version::new(7, 8), module.target()).map(|requirement| {
        let version = Version::known().find(|&it| requirement.allows(it, module.target())).unwrap();
        format!("{} {version}", requirement.subject())
    });
    assert_eq!(validate(&module, &CheckOptions::default()), []);
    assert_eq!(lowest.collect::<Vec<_>>(), ["`elect.sync` 8.0", "`%aggr_smem_size` 8.1"]);
}

#[test]
fn matrix_and_tensor_operands_have_their_own_rules() {
    assert_verdicts(
        "9.4 sm_107a",
        "
        + mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r0, %r1}, {%u, %r2}, {%r3}, {%r0, 0}
        - mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r0, %r1}, {%u, %u}, {%r3}, {%r0, %r1}
        + tcgen05.st.sync.aligned.32x32b.x2.b32 [%r0], {%r1, 0}
        - tcgen05.st.sync.aligned.32x32b.x2.b32 [%r0], {0, 0}
        - tcgen05.st.sync.aligned.32x32b.x2.b32 [%r0], {%r1, %tid.x}
        + tcgen05.shift.cta_group::1.down [%u]
        - tcgen05.mma.cta_group::1.kind::f16 [%u], %rd0, %rd1, %r0, %p
        + mbarrier.inval.shared.b64 [%h]
        + mbarrier.inval.b64 [tile]
        - mbarrier.inval.b64 [table]
        - st.bulk.shared::cta [%h], 8, 0
        + spcompress.b8.b2.sp::2:4.x1 {%r0}, {%r1}, {%r2, %r3}, %u",
    );
}

#[test]
fn an_address_that_passed_in_a_device_function_is_judged_anew_in_a_kernel() {
    let body = "{ .reg .b64 p; .reg .b32 r; ld.param::func.u32 r, [p]; }";
    let text = format!(".version 9.0 .target sm_90\n.func f() {body}\n.entry k() {body}");
    let module = parse(&Source::new("k.ptx", text)).into_result().unwrap();
    let found = validate(&module, &CheckOptions::default());
    let lines: Vec<_> = found.iter().map(|it| it.primary.as_ref().unwrap().place.line()).collect();
    assert_eq!(lines, [3]);
}
