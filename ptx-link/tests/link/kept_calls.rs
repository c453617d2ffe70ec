//! What keeps ptxas from optimising across a call that stays.

use ptx_link::Build;

use crate::{HEADER, assert_in_order, link, linker, merged, merger};

const LIBRARY: &str = ".visible .func (.reg .f32 y) square(.reg .f32 x) { mul.f32 y, x, x; ret; }
    .visible .func near() { ret; } .visible .func far() { .reg .b64 a, b, c; add.u64 a, b, c; add.u64 a, b, c; call near; ret; }";
const KERNEL: &str = ".extern .func (.reg .f32 y) square(.reg .f32 x); .extern .func far();
    .entry k() { .reg .f32 r; call (r), square, (r); call far; }";
/// A product that reaches a sum in the next trip, so that unrolling decides what is fused.
const CARRIED: &str =
    ".reg .pred p; L: add.f32 y, x, 1.5; mul.f32 x, y, y; setp.lt.f32 p, y, 9.0; @p bra L;";

#[test]
fn a_callee_of_another_module_becomes_weak() {
    let text = merged(&[LIBRARY, KERNEL]);
    assert!(text.contains(".weak .func far") && text.contains(".visible .func near"), "{text}");
    assert!(text.contains(".visible .func (.reg .f32 y) square"), "{text}");
}

#[test]
fn a_recursion_and_a_replacement_for_the_drivers_function_stay_strong() {
    let recursive = merged(&[&LIBRARY.replace("call near;", "call far;"), KERNEL]);
    assert!(recursive.contains(".visible .func far"), "{recursive}");
    let [library, kernel] = [LIBRARY, KERNEL].map(|it| it.replace("far", "free"));
    assert!(merged(&[&library, &kernel]).contains(".visible .func free"));
}

#[test]
fn a_recursion_between_modules_becomes_weak() {
    let back = ".extern .func far(); .visible .func back() { call far; }";
    let library = format!(".extern .func back(); {}", LIBRARY.replace("call near;", "call back;"));
    let text = merged(&[&library, KERNEL, back]);
    assert!(text.contains(".weak .func far") && text.contains(".weak .func back"), "{text}");
}

#[test]
fn an_inlined_kernel_gets_launch_bounds_unless_it_has_a_limit_of_its_own() {
    for (own, expected) in
        [("", ".maxntid 1024"), (".maxnreg 80", ".maxnreg 64"), (".maxnreg 40", ".maxnreg 40")]
    {
        let kernel = format!(".extern .func near(); .entry k() {own} {{ call near; }}");
        let text = link(&linker(), &[LIBRARY, &kernel]).module.to_string();
        assert!(text.contains(expected) && text.matches(".maxn").count() == 1, "{text}");
    }
}

#[test]
fn no_directive_overrides_a_lower_limit_among_the_options() {
    for (option, has_bounds) in [("--maxrregcount=32", false), ("--maxrregcount=96", true)] {
        let mut build = Build::new();
        build.text("a.ptx", format!("{HEADER}{LIBRARY}")).linker(linker()).ptxas_option(option);
        build.text("b.ptx", format!("{HEADER}.extern .func near(); .entry k() {{ call near; }}"));
        let text = build.arch("compute_90").build().unwrap().ptx().unwrap();
        assert_eq!(text.contains(".maxn"), has_bounds, "{text}");
    }
}

#[test]
fn rounding_is_pinned_on_both_sides_of_a_call_with_values() {
    let kernel = KERNEL.replace("call far;", "ex2.approx.f32 r, r; st.global.f32 [data], r;");
    let library =
        format!("{LIBRARY} .entry alone() {{ .reg .f32 r; mul.f32 r, r, r; call near; }}");
    let text = merged(&[&library, &format!(".global .f32 data; {kernel}")]);
    assert_in_order(
        &text,
        &["mul.rn.f32", "mul.f32 r, r, r;", "call", "xor.b32", "ex2.approx.f32"],
    );
}

#[test]
fn a_lone_module_is_treated_alike() {
    let lone = format!("{LIBRARY} .entry k() {{ .reg .f32 r; call (r), square, (r); }}");
    let entry = |text: &str| {
        let mut build = Build::new();
        build.text("a.ptx", format!("{HEADER}{text}")).linker(linker()).arch("compute_90").build()
    };
    for text in [merged(&[&lone]), entry(&lone).unwrap().ptx().unwrap()] {
        assert!(text.contains("mul.rn.f32"), "{text}");
    }
    let error = entry(&lone.replace("mul.f32 y, x, x;", CARRIED)).unwrap_err();
    assert_eq!(error.diagnostics()[0].code.name(), "no-ptx-entry");
}

#[test]
fn a_program_that_must_be_relocatable_needs_none_of_that() {
    let table = ".extern .func near(); .global .u64 table[1] = {near};";
    assert!(merged(&[LIBRARY, KERNEL, table]).contains("mul.f32 y, x, x;"));
}

#[test]
fn rounding_that_cannot_be_pinned_asks_for_relocatable_code() {
    let library = LIBRARY.replace("mul.f32 y, x, x;", CARRIED);
    let warnings = link(&merger(), &[&library, KERNEL]).warnings;
    assert!(
        matches!(&warnings[..], [it] if it.message.contains("the rounding in `square`")),
        "{warnings:?}"
    );

    let mut build = Build::new();
    build.text("a.ptx", format!("{HEADER}{library}")).text("b.ptx", format!("{HEADER}{KERNEL}"));
    let error = build.linker(linker()).arch("compute_90").build().unwrap_err();
    assert_eq!(error.diagnostics()[0].code.name(), "no-ptx-entry");
    assert!(build.linker(linker().aggressive(true).clone()).build().is_ok());
}

#[test]
fn a_callee_with_a_jump_table_asks_for_relocatable_code() {
    let jump = "{ .reg .u32 i; T: .branchtargets L; brx.idx i, T; L: ret; }";
    let library = LIBRARY.replace("near() { ret; }", &format!("near() {jump}"));
    let warnings = link(&merger(), &[&library, KERNEL]).warnings;
    assert!(
        matches!(&warnings[..], [it] if it.message.contains("`near` stays a call")),
        "{warnings:?}"
    );
}

#[test]
fn a_call_beside_a_branch_has_a_fence_at_the_start_of_its_block() {
    let branching = LIBRARY.replace("near() { ret; }", "near() { .reg .pred p; @p ret; }");
    let text = merged(&[&branching, KERNEL]);
    assert_in_order(&text, &["far() {", "trap;", "add.u64", "call near;"]);
    assert_eq!(text.matches("trap;").count(), 1, "{text}");

    let in_a_loop = ".extern .func near(); .extern .func free(.param .b64 p);
        .entry k() { .reg .pred p; .param .b64 a; call free, (a);
        L: .pragma \"nounroll\"; not.pred p, p; call near; call near; @p bra L; }";
    let text = merged(&[LIBRARY, in_a_loop]);
    assert_in_order(&text, &["call free", "L:", "nounroll", "trap;", "not.pred", "call near"]);
    assert_eq!(text.matches("trap;").count(), 1, "{text}");

    let once = link(&merger(), &[LIBRARY, in_a_loop]).module.to_string();
    assert_eq!(merged(&[&once]).matches("trap;").count(), 1);

    assert!(!merged(&[LIBRARY, KERNEL]).contains("trap;"));
    for linker in [merger().relocatable(true).clone(), merger().aggressive(true).clone()] {
        assert!(!link(&linker, &[&branching, KERNEL]).module.to_string().contains("trap;"));
    }
}

#[test]
fn rounding_is_pinned_before_a_fence_is_added() {
    let kernel = ".extern .func near(); .global .f32 data;
        .entry k() { .reg .f32 r; .reg .pred p; mul.f32 r, r, r; @p bra L; call near; L: st.global.f32 [data], r; }";
    assert_in_order(&merged(&[LIBRARY, kernel]), &["mul.rn.f32", "trap;", "call near"]);
}

#[test]
fn a_module_for_a_later_link_and_an_aggressive_one_are_left_alone() {
    for linker in [merger().relocatable(true).clone(), merger().aggressive(true).clone()] {
        let text = link(&linker, &[LIBRARY, KERNEL]).module.to_string();
        assert!(!text.contains(".weak") && !text.contains("mul.rn"), "{text}");
    }
}
