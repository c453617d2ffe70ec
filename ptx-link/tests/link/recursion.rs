//! What keeps ptxas from assuming that threads leave a recursion together.

use ptx_link::Linker;

use crate::{assert_in_order, link, merged, merger};

const WALK: &str =
    ".visible .func (.reg .b32 y) walk(.reg .b32 x) { call (y), walk, (x); add.u32 y, y, 1; }";
const KERNEL: &str = ".extern .func (.reg .b32 y) walk(.reg .b32 x);
    .entry k() { .reg .b32 r; .reg .pred p; @p call (r), walk, (r); bar.sync 0; }";

#[test]
fn a_recursion_is_entered_through_a_pointer_and_calls_itself_directly() {
    assert_in_order(
        &merged(&[WALK, KERNEL]),
        &[
            "call (y), walk, (x);",
            "mov.u64 recursion_1, walk;",
            "recursion_2: .calltargets walk;",
            "@p call (r), recursion_1, (r), recursion_2;",
            "bar.sync 0;",
        ],
    );
}

#[test]
fn its_address_is_not_taken_where_another_call_could_then_reach_it() {
    let other = ".entry j() { .reg .b64 f; .reg .b32 r;
        any: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (r), f, (r), any; }";
    let text = merged(&[WALK, KERNEL, other]);
    assert_in_order(
        &text,
        &[
            ".func recursion_0() { ret; }",
            "@p call (r), walk, (r);",
            ".calltargets recursion_0;",
            "bar.sync 0;",
        ],
    );
    assert!(!text.contains("recursion_1, walk"));
}

#[test]
fn the_new_names_hide_none_of_the_program() {
    let text =
        merged(&[WALK, &KERNEL.replace("(r)", "(recursion_1)").replace(" r;", " recursion_1;")]);
    assert_in_order(&text, &["call (recursion_1), recursion__1, (recursion_1), recursion__2;"]);
}

#[test]
fn a_module_for_a_later_link_and_an_aggressive_one_keep_their_calls() {
    let linkers: [Linker; 2] =
        [merger().relocatable(true).clone(), merger().aggressive(true).clone()];
    for linker in linkers {
        assert!(!link(&linker, &[WALK, KERNEL]).module.to_string().contains(".calltargets"));
    }
}
