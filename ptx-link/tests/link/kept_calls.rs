//! What keeps ptxas from optimising across a call that stays.

use crate::{assert_in_order, link, merged, merger};

const LIBRARY: &str = ".visible .func (.reg .f32 y) square(.reg .f32 x) { mul.f32 y, x, x; ret; }
    .visible .func near() { ret; } .visible .func far() { call near; ret; }";
const KERNEL: &str = ".extern .func (.reg .f32 y) square(.reg .f32 x); .extern .func far();
    .entry k() { .reg .f32 r; call (r), square, (r); call far; }";

#[test]
fn a_callee_of_another_module_becomes_weak() {
    let text = merged(&[LIBRARY, KERNEL]);
    assert!(text.contains(".weak .func far") && text.contains(".visible .func near"), "{text}");
}

#[test]
fn only_values_beside_floating_point_are_hidden_and_kept_alive() {
    let text = merged(&[LIBRARY, KERNEL]);
    let callee = ["square", "@%opaque3 st.shared.b32 [%opaque1+0], x;", "mul.f32"];
    let caller =
        ["xor.b32 %opaque4, r,", "call (r), square, (%opaque4);", "xor.b32 r, r,", "st.shared.b32"];
    assert_in_order(&text, &[&callee[..], &caller].concat());
    assert!(!merged(&[&LIBRARY.replace("mul.f32", "xor.b32"), KERNEL]).contains("%opaque"));
}

#[test]
fn a_program_that_must_be_relocatable_needs_none_of_that() {
    let table = ".extern .func near(); .global .u64 table[1] = {near};";
    assert!(!merged(&[LIBRARY, KERNEL, table]).contains("%opaque"));
}

#[test]
fn a_module_for_a_later_link_and_an_aggressive_one_are_left_alone() {
    for linker in [merger().relocatable(true).clone(), merger().aggressive(true).clone()] {
        let text = link(&linker, &[LIBRARY, KERNEL]).module.to_string();
        assert!(!text.contains(".weak") && !text.contains("%opaque"), "{text}");
    }
}
