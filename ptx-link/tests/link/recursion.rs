//! What keeps ptxas from assuming that threads leave a recursion together.

use crate::{assert_in_order, link, merged, merger};

const WALK: &str = ".visible .func (.reg .b32 y) walk(.reg .b32 x) { call (y), walk, (x); }
    .visible .func (.param .b32 y) enter() { .reg .b32 r; call (r), walk, (r); st.param.b32 [y], r; }
    .visible .func plain() { membar.cta; }";
const KERNEL: &str = ".extern .func (.param .b32 y) enter(); .extern .func plain();
    .entry k() { .reg .b32 r; { .param .b32 y; call (y), enter; ld.param.b32 r, [y]; } L: call plain; bar.sync 0; }";

#[test]
fn a_fence_follows_each_call_that_may_recurse_and_the_loads_of_its_results() {
    let text = merged(&[WALK, KERNEL]);
    let parts =
        ["walk, (x); {", "trap; } }", "walk, (r); {", "trap; } st", "[y]; } {", "trap; } L:"];
    assert_in_order(&text, &parts);
    assert_eq!(text.matches("trap;").count(), 3);
}

#[test]
fn a_module_for_a_later_link_and_an_aggressive_one_get_none() {
    for linker in [merger().relocatable(true).clone(), merger().aggressive(true).clone()] {
        assert!(!link(&linker, &[WALK, KERNEL]).module.to_string().contains("trap"));
    }
}

#[test]
fn a_fence_cannot_change_what_is_fused() {
    let with = |code: &str| {
        KERNEL.replace(
            "L: call plain;",
            &format!("{{ .reg .f32 x, y; .reg .pred p; .reg .b64 at; {code} st.f32 [at], y; }}"),
        )
    };
    let text = merged(&[
        WALK,
        &with("ld.f32 x, [at]; mul.f32 y, x, x; st.f32 [at+4], y; add.f32 y, x, x;"),
    ]);
    assert_in_order(&text, &[".entry k", "trap;", "mul.rn.f32", "add.rn.f32"]);

    let carried = with("L: add.f32 y, x, 1.5; mul.f32 x, y, y; setp.lt.f32 p, y, 9.0; @p bra L;");
    let linked = link(&merger(), &[WALK, &carried]);
    assert_eq!(linked.module.to_string().matches("trap;").count(), 2);
    assert!(linked.warnings.iter().any(|it| it.message.ends_with("the recursion in `k`")));
}
