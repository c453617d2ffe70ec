//! Each pass by itself, on one small kernel.

use ptx_parser::ast::Item;
use ptx_parser::scope::Globals;
use ptx_parser::{CheckOptions, Source};

use super::*;
use crate::optimise::Fusing;
use crate::optimise::ir::{Emitter, Local, Locals, Node, Term, lift, lower};

const START: &str = ".version 8.0 .target sm_90 .address_size 64
    .extern .func f(); .extern .func vprintf(); .extern .func __assertfail();
    .shared .u32 rows[64]; .const .u32 scene[4];
    .entry k(.param .u64 out) {
        .reg .b32 a, b, c, d; .reg .b64 u, v, w; .reg .pred p; .local .align 8 .b8 slot[16];";

type Pass = fn(&mut Routine, &mut Context);

/// The instructions that `pass` leaves, with the part that tells new names apart in place of each.
fn after(pass: Pass, body: &str) -> String {
    instructions(&text_after(pass, &format!("{START} {body} }}")))
}

fn text_after(pass: Pass, module: &str) -> String {
    let source = Source::new("k.ptx", module);
    let (mut module, _) =
        ptx_parser::check(&source, &CheckOptions::default()).into_result().unwrap();
    let globals = Globals::new(&module);
    let (mut context, items) = Context::new(&mut module, &globals);
    context.undefined =
        ["vprintf", "__assertfail"].map(|it| context.names.name(it)).into_iter().collect();
    let Some(Item::Function(kernel)) = items.last_mut() else { unreachable!() };
    let mut routine = lift(kernel, &mut context).unwrap();
    pass(&mut routine, &mut context);
    verify(&routine, "the pass", &context);
    lower(&routine, kernel, &mut context);
    module.to_string().replace("%inl_", "")
}

fn instructions(text: &str) -> String {
    let lines = text.rsplit_once(")\n{").unwrap().1.lines().map(str::trim);
    let words = lines.filter(|it| !it.starts_with(['.', '}'])).flat_map(str::split_whitespace);
    Vec::from_iter(words).join(" ")
}

#[test]
fn lifting_splits_a_register_that_is_written_twice() {
    assert_eq!(
        after(|_, _| {}, "mov.b32 a, 1; not.b32 a, a; @p mov.b32 a, 2; st.u32 [u], a;"),
        "mov.b32 a, 1; not.b32 b32_0, a; @p mov.b32 b32_0, 2; st.u32 [u], b32_0;"
    );
}

#[test]
fn mem2reg_keeps_only_a_slot_whose_address_escapes() {
    let promote: Pass = |routine, context| _ = promote_slots(routine, context);
    let accesses = "st.local.u32 [slot+4], a; ld.local.u32 b, [slot+4];";
    assert_eq!(after(promote, accesses), "mov.b32 b32_0, a; mov.b32 b, b32_0;");
    let escaping = format!("{accesses} mov.u64 u, slot; st.u64 [v], u;");
    assert_eq!(after(promote, &escaping), escaping);
}

#[test]
fn folding_follows_branches_and_leaves_approximations() {
    let fold: Pass = |routine, context| _ = fold::fold(routine, 0, context);
    assert_eq!(
        after(fold, "mov.b32 a, 3; setp.lt.u32 p, a, 4; @p bra L; trap; L: add.u32 b, a, a;"),
        "mov.b32 a, 3; mov.pred p, 1; mov.b32 b, 6;"
    );
    let approximation = "mov.b32 a, 1077936128; rcp.approx.f32 b, a;";
    assert_eq!(after(fold, approximation), approximation);
}

#[test]
fn a_failure_jumps_over_the_copies_of_a_success() {
    let code = |then: &str, rest: &str| {
        let body = format!(
            "ld.shared.v2.u32 {{b, c}}, [rows]; setp.eq.u32 p, b, 0; mov.b32 a, 0; @p bra L; not.b32 b, b; mov.b32 a, 1;
            L: not.b32 d, a; setp.eq.u32 p, d, -1; @p bra M; {then} M: st.u32 [u], c; {rest}"
        );
        after(simplify, &body)
    };
    let threaded = code("mov.b32 c, b;", "");
    assert!(threaded.contains("@p bra M; not.b32 b") && !threaded.contains("L:"), "{threaded}");
    assert!(code("bar.sync 0;", "").contains("@p bra L;"));
    assert!(code("mov.b32 c, b;", "st.u32 [v], d;").contains("@p bra L;"));
}

#[test]
fn a_test_for_null_does_not_keep_a_slot() {
    let body = "cvta.local.u64 u, slot; add.u64 v, u, 8; setp.eq.u64 p, u, 0; selp.b64 w, 0, v, p;
        st.u32 [w], a; ld.u32 b, [u+8]; st.shared.u32 [rows], b;";
    assert_eq!(
        after(simplify, body),
        "mov.b32 b32_0, a; mov.b32 b, b32_0; st.shared.u32 [rows], b;"
    );
}

#[test]
fn a_constant_is_loaded_as_one_where_all_threads_load_the_same() {
    let finished: Pass = |routine, context| {
        simplify(routine, context);
        finish(routine, context);
    };
    let code = after(
        finished,
        "cvta.const.u64 u, scene; add.u64 v, u, 8; ld.u32 a, [v+-4]; mad.wide.u32 w, a, 4, u; ld.u32 b, [w];",
    );
    assert!(
        code.contains("ld.const.u32 a, [scene+4];") && code.ends_with("ld.u32 b, [w];"),
        "{code}"
    );
}

#[test]
fn value_numbering_stops_at_a_call() {
    assert_eq!(
        after(
            value_numbering::reuse_values,
            "not.b32 b, a; not.b32 c, a; call f, (); not.b32 d, a;"
        ),
        "not.b32 b, a; mov.b32 c, b; call f, (); not.b32 d, a;"
    );
}

#[test]
fn only_a_sign_that_is_certainly_clear_is_not_extended() {
    let is_unsigned = |code: &str| {
        let body = format!("{code} mov.b32 b, a; cvt.s64.s32 u, b;");
        after(value_numbering::reuse_values, &body).ends_with("cvt.u64.u32 u, b;")
    };
    assert!(is_unsigned("selp.u32 a, 1, 0, p;"));
    assert!(is_unsigned("selp.b32 a, 7, 0x7fffffff, p;"));
    assert!(!is_unsigned("selp.b32 a, 7, 0x80000000, p;"));
    assert!(!is_unsigned("selp.s32 a, -1, 0, p;"));
    assert!(!is_unsigned("selp.u32 a, c, 0, p;"));
    assert!(!is_unsigned("@p selp.u32 a, 1, 0, p;"));
    assert!(!is_unsigned("selp.u32 a, 1, 0, p; @p mov.b32 a, -1;"));
    assert!(!is_unsigned("selp.u32 a, 1, 0, p; @p bra L; mov.b32 a, -1; L:"));
}

#[test]
fn an_overflow_is_tested_by_the_sum() {
    let test = |code: &str, test: &str| {
        let code = after(value_numbering::reuse_values, &format!("{code} not.b32 d, b; {test};"));
        code.rsplit_once("; ").unwrap().1.to_owned()
    };
    assert_eq!(test("add.s32 c, a, b;", "setp.gt.u32 p, a, d"), "setp.gt.u32 p, a, c;");
    assert_eq!(test("add.u32 c, b, a;", "setp.ge.u32 p, d, a"), "setp.ge.u32 p, c, a;");
    for other in ["gt.s32 p, a, d", "ge.u32 p, a, d", "lt.u32 p, a, d", "eq.u32 p, a, d"] {
        assert_eq!(test("add.u32 c, a, b;", &format!("setp.{other}")), format!("setp.{other};"));
    }
    for no_sum in [
        "add.sat.s32 c, a, b;",
        "add.u16x2 c, a, b;",
        "add.f32 c, a, b;",
        "addc.u32 c, a, b;",
        "@p add.u32 c, a, b;",
        "add.u32 c, a, b; @p mov.b32 c, 0;",
        "add.u32 a, a, b;",
        "add.u32 c, a, b; add.u32 b, b, 1;",
    ] {
        assert!(test(no_sum, "setp.gt.u32 p, a, d").ends_with(", d;"), "{no_sum}");
    }
}

/// The loads that `hoist_loads` leaves in a loop over a chain of two pointers, with more code around those.
fn loads_in_loop(before: &str, first: &str, last: &str) -> usize {
    let body = format!(
        "{before} L: {first} ld.u64 v, [u]; add.u64 w, v, 8; ld.u32 a, [w]; N: {last}
        add.u32 b, b, a; setp.lt.u32 p, b, 99; @p bra L; M:"
    );
    let code = after(hoisting::hoist_loads, &body);
    code.split_once("L:").unwrap().1.matches("ld.u").count()
}

const DIVISION: &str = "div.rn.f32 c, c, a;";

#[test]
fn loads_leave_a_loop_where_ptxas_would_keep_them() {
    let body = format!("L: ld.u64 v, [u]; ld.v2.u32 {{a, b}}, [v+8]; {DIVISION} @p bra L;");
    assert_eq!(
        after(hoisting::hoist_loads, &body),
        "ld.u64 b64_0, [u]; ld.v2.u32 {b32_0, b32_1}, [b64_0+8]; \
         L: mov.b64 v, b64_0; mov.b32 a, b32_0; mov.b32 b, b32_1; div.rn.f32 c, c, a; @p bra L;"
    );
    assert_eq!(loads_in_loop("", "@p bra K; call vprintf, (); K:", ""), 0);
    assert_eq!(loads_in_loop("", "", "@p call __assertfail, ();"), 0);
    assert_eq!(loads_in_loop("", "", ""), 2);
}

#[test]
fn a_load_stays_if_its_result_may_change() {
    let loads = |last: &str| loads_in_loop("", "", &format!("{DIVISION} {last}"));
    assert_eq!(loads(""), 0);
    for change in [
        "st.local.u32 [slot], b;",
        "red.add.u32 [rows], 1;",
        "call f, ();",
        "bar.sync 0;",
        "membar.gl;",
        "ld.volatile.u32 d, [rows];",
        "add.u64 u, u, 8;",
        "mov.u64 u, v;",
    ] {
        assert_eq!(loads(change), 2, "{change}");
    }
    assert_eq!(loads_in_loop("", "mov.u64 u, %clock64;", DIVISION), 2);
    assert_eq!(loads_in_loop("", "@p mov.u64 u, 8;", DIVISION), 2);
    assert_eq!(loads_in_loop("", "@p bra K; mov.u64 u, 8; K:", DIVISION), 2);
}

#[test]
fn a_load_stays_if_the_first_trip_may_miss_it() {
    for first in ["@p bra N;", "@p bra M;", "@p bra L;", "@p ret;", "@p call __assertfail, ();"] {
        assert_eq!(loads_in_loop("", first, DIVISION), 2, "{first}");
    }
    for entry in ["@p bra L;", "@p bra N;", "T: .branchtargets N, M; brx.idx d, T;"] {
        assert_eq!(loads_in_loop(entry, "", DIVISION), 2, "{entry}");
    }
}

#[test]
fn a_copy_is_unrolled_though_the_address_of_its_source_is_compared() {
    let body =
        "st.local.v2.u32 [slot], {a, b}; mov.u64 u, slot; cvta.local.u64 w, slot; mov.u32 c, 0;
        L: ld.local.u32 d, [u]; st.u32 [v], d; add.u64 u, u, 4; add.u64 v, v, 4;
        add.u32 c, c, 1; setp.lt.u32 p, c, 2; @p bra L; setp.eq.u64 p, v, w; @p trap;";
    let code = after(simplify, body);
    assert!(!code.contains("ld.local") && code.matches("st.").count() == 2, "{code}");
}

#[test]
fn dead_code_goes_with_what_only_it_needs() {
    let body = "not.b32 b, a; not.b32 c, b; ld.volatile.u32 d, [u];";
    assert_eq!(after(|routine, _| dead_code::remove(routine), body), "ld.volatile.u32 d, [u];");
}

#[test]
fn a_write_is_dead_if_it_reaches_no_read() {
    let remove: Pass = |routine, _| {
        routine.locals = routine.locals.iter().fold(Locals::default(), |mut all, (_, it)| {
            all.add(Local { is_ssa: false, ..it.clone() });
            all
        });
        dead_code::remove_unread(routine, |_| false);
    };
    let stays = |between: &str| {
        let body = format!(
            "T: .branchtargets L, M; @p bra M; not.b32 a, b; {between} L: not.b32 a, c; M: st.u32 [u], a;"
        );
        after(remove, &body).contains(", b;")
    };
    assert!(!stays("") && !stays("@p bra L;"));
    assert!(stays("@p bra M;") && stays("brx.idx c, T;") && stays("st.u32 [v], a;"));
}

#[test]
fn a_register_is_undefined_if_some_path_misses_its_write() {
    let undefine: Pass = |routine, context| {
        let registers = undefined_registers(routine);
        Emitter::prepend(routine, context, |emitter| {
            for id in registers {
                emitter.copy(None, emitter.locals[id].ty.bits(), id.into(), Term::Sink);
            }
        });
        zero_undefined(routine);
    };
    let body = "ld.shared.u32 a, [rows]; setp.eq.u32 p, a, 0; @p bra L; not.b32 b, a; \
        L: @p not.b32 c, a; add.u32 d, b, c; st.shared.u32 [rows], d;";
    assert_eq!(after(undefine, body), format!("mov.b32 b, 0; mov.b32 c, 0; {body}"));
}

#[test]
fn an_index_is_safe_until_an_address_may_be_in_it() {
    let is_shared = |index: &str| {
        let body =
            format!("cvta.shared.u64 u, rows; {index} mad.wide.s32 w, a, 4, u; st.u32 [w], 1;");
        after(address_spaces::infer_spaces, &body).contains("st.shared.u32")
    };
    assert!(is_shared("ld.global.u32 a, [v];"));
    assert!(is_shared("st.local.u64 [slot], u; call vprintf, (); ld.global.u32 a, [v];"));
    assert!(is_shared("call f, (); mov.u32 a, %tid.x;"));
    assert!(!is_shared("st.local.u64 [slot], u; ld.local.u32 a, [slot];"));
    assert!(!is_shared("ld.global.u32 a, [v]; st.global.u64 [v], u;"));
    assert!(!is_shared("call f, (); ld.global.u32 a, [v];"));
    assert!(!is_shared("mapa.u64 v, u, 1; sub.u64 v, v, u; cvt.u32.u64 a, v;"));
    assert!(!is_shared("mov.u32 b, rows; mapa.shared::cluster.u32 c, b, 1; sub.u32 a, c, b;"));
    assert!(!is_shared("cvt.u32.u64 b, u; shfl.sync.idx.b32 a, b, 0, 31, -1;"));
}

#[test]
fn pinning_spells_out_each_rounding() {
    assert_eq!(
        after(
            |routine, context| pin_rounding(routine, Fusing::Unchecked, context),
            "mul.f32 c, a, b; mul.f32 d, a, a; sub.f32 a, c, d; st.f32 [u], a;"
        ),
        "mov.b32 b32_0, a; mov.b32 b32_1, b; mul.rn.f32 d, a, a; neg.f32 b32_2, d; \
         fma.rn.f32 a, b32_0, b32_1, b32_2; st.f32 [u], a;"
    );
}

#[test]
#[should_panic(expected = "a label that stands nowhere")]
fn the_verifier_notices_a_lost_label() {
    after(|routine, _| routine.code.retain(|it| !matches!(it, Node::Label(_))), "L: bra L;");
}

/// The body of a device function after `write_frequencies`, with `#` for each frequency.
fn with_frequencies(body: &str) -> String {
    let start = START.replace(".version 8.0", ".version 9.0").replace(".entry k", ".func k");
    let pass: Pass = |routine, context| {
        context.has_frequencies = true;
        write_frequencies(routine, context);
    };
    let text = text_after(pass, &format!("{start} .reg .pred q; {body} }}"));
    let text = text.replace(".pragma \"frequency ", "#").replace("\";", "");
    instructions(&text)
}

#[test]
fn checks_that_print_are_rare_and_loops_are_frequent() {
    let check = |at| format!("@p bra L{at}; call vprintf; L{at}:");
    let [first, second, third] = [0, 1, 2].map(check);
    let loops = format!(
        "{first} {second} not.b32 a, a; O: not.b32 b, b; I: not.b32 c, c; @p bra I; {third} @p bra O;"
    );
    assert_eq!(
        with_frequencies(&format!(
            "{loops} and.pred q, p, q; @q bra M; call __assertfail; M: ret;"
        ))
        .replace("pred_0", "q"),
        "#1000 @p bra L0; #1 call vprintf, (); L0: #1000 @p bra L1; #1 call vprintf, (); L1: #1000 not.b32 a, a; \
         O: #4000 not.b32 b, b; I: #16000 not.b32 c, c; @p bra I; #4000 @p bra L2; #1 call vprintf, (); \
         L2: #4000 @p bra O; #1000 or.pred q, !p, !q; not.pred q, q; @q bra M; #1 call __assertfail, (); M: #1000 ret;"
    );
    for rest in ["", "call vprintf; bar.sync 0;", "call vprintf; .pragma \"frequency 7\";"] {
        assert!(!with_frequencies(&format!("{loops} {rest}")).contains("#1"), "{rest}");
    }
    assert!(with_frequencies(&format!("{loops} call vprintf; pmevent.mask 0;")).contains("#1"));
}

#[test]
fn a_loop_behind_a_branch_gets_a_preheader() {
    let (fill, turn): (Pass, _) = (fill_preheaders, "L: add.u32 a, a, b; @p bra L;");
    assert_eq!(
        after(fill, &format!("@p bra E; {turn} E:")),
        format!("@p bra E; $inl_L1: pmevent.mask 0; {turn} E:")
    );
    assert_eq!(
        after(fill, &format!("@p bra L; ret; {turn}")),
        format!("@p bra $inl_L1; ret; $inl_L1: pmevent.mask 0; {turn}")
    );
    // The loop is entered in the middle, and its first half must not run into the preheader.
    assert_eq!(
        after(fill, "@p bra M; ret; L: add.u32 a, a, b; M: @p bra L;"),
        "@p bra $inl_L1; ret; L: add.u32 a, a, b; bra M; $inl_L1: pmevent.mask 0; M: @p bra L;"
    );
}

#[test]
fn only_what_ptxas_keeps_before_a_loop_counts_as_a_preheader() {
    for (before, is_bare) in [
        ("", false),
        ("@p ret; mov.b32 a, 0;", false),
        ("@p ret; not.b32 c, b; mov.b32 a, c;", false),
        ("@p ret; call f;", false),
        ("@p ret;", true),
        ("@p ret; mov.b32 a, c;", true),
        ("@p ret; mov.b32 b, 7;", true),
        ("mov.b32 a, 0; @p ret;", true),
        ("mov.b32 a, 0; @p bra L; mov.b32 a, 1;", true),
        ("K: not.b32 a, a; @p bra K;", true),
    ] {
        let text = after(fill_preheaders, &format!("{before} L: add.u32 a, a, b; @p bra L;"));
        assert_eq!(text.contains("pmevent"), is_bare, "{text}");
    }
}
