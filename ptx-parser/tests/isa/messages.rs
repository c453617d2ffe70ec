//! One snapshot for each code, with the ways to earn it.

use ptx_parser::ast::{DirectiveKind, Linkage, Space};
use ptx_parser::diagnostic::Style;
use ptx_parser::{CheckOptions, isa, validate};

use crate::{diagnostics, module};

const RECENT: &str = "9.0 sm_90";

/// For each code, instructions with a header, or without one under [`RECENT`].
const CASES: &[(&str, &[&str])] = &[
    (
        "unknown-instruction",
        &["mvo.b32 %r0, 1", "mbarrier.inti.b64 [%rd0], 1", "wmma.sync %r0", "frobnicate.b32 %r0"],
    ),
    ("unknown-modifier", &["ld.globl.u32 %r0, [%rd0]", "add.u31 %r0, %r1, %r2"]),
    (
        "illegal-modifier",
        &[
            "add.b32 %r0, %r1, %r2",
            "and.ftz.b32 %r0, %r1, %r2",
            "cvt.sat.pack.u16.s32 %r0, %r1, %r2",
        ],
    ),
    (
        "missing-modifier",
        &[
            "mul.s32 %r0, %r1, %r2",
            "div.f32 %f0, %f1, %f2",
            "ld.acquire.u32 %r0, [%rd0]",
            "cvt.f32.f64 %f0, %fd",
            "cvt.s32.f32 %r0, %f0",
            "atom.add.f16 %h, [%rd0], %h",
            "ld.global %r0, [%rd0]",
        ],
    ),
    (
        "conflicting-modifiers",
        &[
            "add.rn.rz.f32 %f0, %f1, %f2",
            "add.ftz.f64 %fd, %fd, %fd",
            "add.sat.f64 %fd, %fd, %fd",
            "add.rn.s32 %r0, %r1, %r2",
            "abs.ftz.ftz.f32 %f0, %f1",
            "setp.lt.b32 %p, %r0, %r1",
            "ld.shared.L2::cache_hint.u32 %r0, [%r1], %rd0",
            "cvt.rn.f64.f32 %fd, %f0",
            "cvt.sat.u32.u16 %r0, %h",
        ],
    ),
    ("modifier-order", &["mul.s32.lo %r0, %r1, %r2", "cvt.rn.satfinite.f32.e4m3x2 %h, %f0, %f1"]),
    ("ignored-modifier", &["add.finite.f32 %f0, %f1, %f2", "sin.approx.approx.f32 %f0, %f1"]),
    (
        "operand-count",
        &[
            "add.s32 %r0, %r1",
            "ld.u32 %r0, [%rd0], %rd1",
            "min.f32 %f0, %f1",
            "9.0 sm_90,texmode_independent: tex.1d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [%rd0, {%r0}]",
        ],
    ),
    (
        "operand-kind",
        &[
            "add.s32 1, %r1, %r2",
            "add.u32 %r0, %tid.x, 1",
            "add.u32 %r0, table, 1",
            "ld.u32 %r0, %rd0",
            "ld.v2.u32 %r0, [%rd0]",
            "bra %r0",
            "add.s32 %r0, -%r1, %r2",
            "vadd.u32.u32.u32 %r0, %r1.b4, %r2",
            "elect.sync %r0, -1",
        ],
    ),
    (
        "operand-type",
        &[
            "add.s32 %r0, %rd1, %r2",
            "add.f32 %f0, %f1, 1",
            "add.f16 %h, %h, 1.0",
            "st.v2.u32 [%rd0], {%r0, %rd1}",
            "ld.u32 %r0, [%f0]",
            "mov.u64 %rd0, %tid.x",
            "@%r0 bra again",
        ],
    ),
    ("vector-length", &["ld.v4.f32 {%f0, %f1}, [%rd0]", "mov.b64 %rd0, {%r0, %r1, %r2}"]),
    (
        "constant-range",
        &["bfe.u32 %r0, %r1, 256, 1", "9.0 sm_90a: setmaxnreg.inc.sync.aligned.u32 100"],
    ),
    (
        "operand-conflict",
        &[
            "setp.eq.u32 _|_, %r0, %r1",
            "vadd.u32.u32.u32 %r0.b0, %r1, %r2",
            "9.4 sm_90: mov.u32 %r0, %perctamemorysize",
        ],
    ),
    (
        "address-space",
        &[
            "ld.global.u32 %r0, [tile]",
            "ld.u32 %r0, [weights]",
            "ld.global.u32 %r0, [%r1]",
            "ld.global.u32 %r0, [256]",
            "st.param.u64 [out], %rd0",
            "cvta.shared.u64 %rd0, table",
        ],
    ),
    (
        "mixed-cta-groups",
        &[
            "9.0 sm_100a: tcgen05.shift.cta_group::1.down [%r0];\ntcgen05.shift.cta_group::2.down [%r0]",
        ],
    ),
    (
        "instruction-needs-version",
        &[
            "7.0 sm_80: ld.global.L2::128B.u32 %r0, [%rd0]",
            "7.0 sm_80: tex.1d.v4.f32.s32 {%f0, %f1, %f2, %f3}|%p, [%rd0, {%r0}]",
            "7.8 sm_90: mov.u32 %r0, %aggr_smem_size",
        ],
    ),
    (
        "instruction-needs-target",
        &[
            "7.8 sm_90: wgmma.fence.sync.aligned",
            "9.0 sm_120a: tcgen05.fence::before_thread_sync",
            "7.0 sm_75: add.bf16 %h, %h, %h",
            "9.0 sm_80: mov.u32 %r0, %clusterid.x",
        ],
    ),
    ("instruction-removed", &["shfl.down.b32 %r0, %r1, 1, 31"]),
];

#[test]
fn each_code_reads_well() {
    for &(code, cases) in CASES {
        let rendered = cases.iter().map(|case| {
            let (header, instruction) = case.split_once(": ").unwrap_or((RECENT, case));
            let found = diagnostics(header, instruction);
            let codes: Vec<_> = found.iter().map(|diagnostic| diagnostic.code.name()).collect();
            assert_eq!(codes, [code], "{case}");
            found[0].render(Style::Plain)
        });
        insta::assert_snapshot!(code, rendered.collect::<Vec<_>>().join("\n"));
    }
}

#[test]
fn only_what_the_table_lacks_counts_as_unknown() {
    let options = CheckOptions::default().allow_newer(true);
    let is_unknown = |code| !validate(&module(RECENT, code), &options)[0].is_error();
    assert!(is_unknown("warp.teleport %r0") && is_unknown("add.e9m9 %r0, %r1, %r2"));
    assert!(!is_unknown("add.b32 %r0, %r1, %r2") && !is_unknown("add.s32 %r0"));
}

#[test]
fn a_huge_mnemonic_gives_a_short_message() {
    let long_word = format!("add.{}", "x".repeat(50_000));
    for mnemonic in
        [long_word, "y".repeat(50_000), format!("vote.all.pred{}", ".sync".repeat(10_000))]
    {
        let found = diagnostics(RECENT, &format!("{mnemonic} %p, %q, -1"));
        assert!(found[0].is_error() && found[0].message.len() < 300, "{}", found[0].code);
    }
}

#[test]
fn explain_describes_instructions_groups_and_special_registers() {
    let texts = [
        "shfl.sync.up.b32",
        "cvt.rn.bf16x2.f32",
        "ld.global.nc.v4.f32",
        "mul.s32",
        "add.x",
        "wgmma",
        "%tid.x",
        ".reqnctapercluster",
        ".b128",
    ]
    .map(|name| isa::explain(name).unwrap());
    insta::assert_snapshot!(texts.join("\n"));
    assert_eq!(isa::explain("nonsense"), None);
    let keywords = DirectiveKind::ALL.iter().map(|it| it.keyword());
    let keywords = keywords.chain(Space::ALL.iter().map(|it| it.keyword()));
    for keyword in keywords.chain(Linkage::ALL.iter().map(|it| it.keyword())) {
        assert!(isa::explain(keyword).is_some(), "{keyword}");
    }
    assert!(
        isa::opcodes().all(|name| isa::explain(name).is_some_and(|text| text.contains("```ptx")))
    );
}
