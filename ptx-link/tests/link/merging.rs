//! What merging has to rewrite.

use ptx_link::{Inline, Linker};

use crate::{assert_in_order, link, merged, merger};

#[test]
fn private_names_are_renamed_only_where_they_mean_the_symbol() {
    let text = merged(&[
        ".visible .global .u32 x1; .global .u32 x1$1;",
        ".global .u32 x1; .entry k() { .reg .b32 r; ld.global.u32 r, [x1]; { .reg .b32 x<2>; mov.u32 x1, r; } }",
    ]);
    assert_in_order(&text, &[".global .u32 x1$$1;", "ld.global.u32 r, [x1$$1];", "mov.u32 x1, r;"]);
}

#[test]
fn a_private_name_does_not_capture_an_open_extern() {
    let texts =
        [".func f() { trap; } .entry a() { call f; }", ".extern .func f(); .entry b() { call f; }"];
    let text = link(merger().relocatable(true), &texts).module.to_string();
    assert_in_order(&text, &[".extern .func f();", ".entry a", "call f$0;", ".entry b", "call f;"]);
}

#[test]
fn a_label_gives_way_to_another_modules_symbol() {
    let text = merged(&[".visible .global .u32 done;", ".entry k() { bra done; done: ret; }"]);
    assert_in_order(&text, &["bra done$1;", "done$1:"]);
}

#[test]
fn a_label_gives_way_to_a_later_symbol_of_its_own_module() {
    let lone = ".entry k() { bra done; done: ret; } .visible .global .u32 done;";
    let text = link(Linker::new().inline(Inline::All), &[lone]).module.to_string();
    assert_in_order(&text, &[".u32 done;", "bra done$0;", "done$0:"]);
}

#[test]
fn a_definition_has_the_linkage_of_its_prototype() {
    let caller = ".extern .func f(); .entry k() { call f; }";
    let defined = |linkage| format!("{linkage} .func f(); .func f() {{ trap; }}");
    let strong = ".visible .func f() { membar.gl; }";
    assert_in_order(&merged(&[caller, &defined(".visible")]), &[".visible .func f() { trap;"]);
    let own_call = defined(".weak") + ".entry j() { call f; }";
    assert!(!merged(&[&own_call, strong]).contains("trap"));
    let error = merger().link(&crate::modules(&[&defined(".visible"), strong])).unwrap_err();
    assert_eq!(error.diagnostics()[0].code.name(), "duplicate-symbol");
}

#[test]
fn all_names_of_dynamic_shared_memory_get_the_largest_alignment_in_use() {
    let text = merged(&[
        ".extern .shared .align 4 .b8 a[]; .entry k() { st.shared.u32 [a], 1; }",
        ".extern .shared .u32 b[]; .extern .shared .align 128 .u32 b[];
         .extern .shared .align 1024 .b8 unused[]; .entry j() { st.shared.u32 [b], 1; }",
    ]);
    assert_in_order(&text, &[".align 128 .b8 a[];", ".align 128 .u32 b[];"]);
}

#[test]
fn a_prototype_inside_a_function_is_resolved() {
    let text =
        merged(&[".entry k() { .extern .func f(); call f; }", ".visible .func f() { trap; }"]);
    assert!(!text.contains(".extern") && text.contains("trap"), "{text}");
}

#[test]
fn initialisers_follow_what_they_name_and_only_a_cycle_is_declared_ahead() {
    let text = merged(&[
        ".extern .global .u64 leaf, pong; .global .u64 user = generic(leaf), hop = generic(pong);
         .visible .global .u64 ping = generic(hop);",
        ".extern .global .u64 ping; .visible .global .u64 pong = generic(ping), leaf;",
    ]);
    assert_in_order(
        &text,
        &["leaf;", "user =", ".extern .global .u64 pong;", "hop =", "ping =", "pong ="],
    );
    assert_eq!(text.matches(".extern").count(), 1);
}

#[test]
fn an_index_counts_the_elements_of_the_definition() {
    let user = ".extern .global .u32 a[4]; .entry k() { .reg .b32 r; ld.global.u32 r, a[3]; }";
    assert_in_order(&merged(&[user, ".visible .global .align 4 .b8 a[16];"]), &["r, a[12];"]);
    let errors =
        merger().link(&crate::modules(&[user, ".visible .global .u64 a[2];"])).unwrap_err();
    assert_eq!(errors.diagnostics()[0].code.name(), "symbol-mismatch");
}

/// The steps are those in the machine code of ptxas 13.0 and 13.5.
#[test]
fn an_index_steps_by_one_lane_and_in_an_unsized_array_by_one_byte() {
    for (declared, defined, index) in [
        (".v2 .u32 a[8]", ".u32 a[16]", "a[4]"),
        (".u32 a[16]", ".v4 .u16 a[8]", "a[8]"),
        (".u32 a[]", ".u32 a[16]", "a[1]"),
        (".u32 a[]; .extern .global .u32 a[16]", ".u32 a[16]", "a[4]"),
    ] {
        let user = format!(".extern .global {declared}; .entry k() {{ st.global.u32 a[4], 1; }}");
        let text = merged(&[&user, &format!(".visible .global {defined};")]);
        assert_in_order(&text, &["st.global.u32", index]);
    }
}

#[test]
fn an_argument_takes_the_alignment_of_the_definition() {
    let text = merged(&[
        ".extern .func f(.param .align 4 .b8 x[8]); .entry k() { .param .align 4 .b8 p[8]; call f, (p); }",
        ".visible .func f(.param .align 8 .b8 x[8]) { ret; }",
    ]);
    assert_in_order(&text, &[".param .align 8 .b8 p[8];"]);
}

/// On the stack, the wide store would be misaligned.
#[test]
fn an_argument_that_loses_alignment_is_accessed_in_pieces() {
    let text = merged(&[
        ".extern .func (.param .align 8 .b8 r[8]) f(.param .align 16 .b8 x[16]);
        .entry k() { .reg .b64 a; .param .align 16 .b8 p[16]; .param .align 8 .b8 q[8];
        st.param.v2.b64 [p], {a, a}; call (q), f, (p); ld.param.b64 a, [q]; }",
        ".visible .func (.param .align 4 .b8 r[8]) f(.param .align 8 .b8 x[16]) { ret; }",
    ]);
    let stores = ["st.local.v2.b64", "st.param.b64 [p+0],", "st.param.b64 [p+8],", "call"];
    assert_in_order(&text, &stores);
    assert_in_order(&text, &["call", "ld.param.b32", "[q+4];", "ld.local.b64 a,"]);
}

#[test]
fn old_warp_instructions_get_the_mask_of_the_threads_that_run_them() {
    let old = ".version 6.0 .target sm_60 .address_size 64
        .entry k() { .reg .b32 %active0; .reg .pred p; @p shfl.up.b32 %active0, %active0, 1, 0; }";
    let expected =
        ["@p activemask.b32 %active1;", "@p shfl.sync.up.b32 %active0, %active0, 1, 0, %active1;"];
    assert_in_order(&merged(&[old, ""]), &expected);
    assert!(!merged(&[old, ".version 6.0 .target sm_61 .address_size 64"]).contains("sync"));
}

#[test]
fn a_module_pragma_stays_with_its_own_loops() {
    let looping = |name: &str| format!(".entry {name}() {{ again: bra again; }}");
    let marked = |name: &str| format!(".pragma \"nounroll\"; {}", looping(name));
    let text = merged(&[&looping("a"), &marked("b")]);
    assert_in_order(
        &text,
        &[".entry a() { again: bra", ".entry b() { again: .pragma \"nounroll\";"],
    );
    assert_eq!(text.matches(".pragma").count(), 1);
    assert_in_order(
        &merged(&[&marked("a"), &marked("b")]),
        &[".pragma", "again: bra", "again: bra"],
    );
}

#[test]
fn line_information_is_renumbered() {
    let unit = |name: &str| {
        format!(
            ".entry {name}() {{ .loc 1 2 3\n .loc 2 4 5, function_name .debug_str+1, inlined_at 1 2 3\n ret; }}
             .file 1 \"{name}.cu\" .file 2 \"common.h\" .section .debug_str {{ start: .b8 0, 102, 0 }}"
        )
    };
    let expected = [
        ".loc 3 2 3 .loc 2 4 5, function_name .debug_str+4, inlined_at 3 2 3",
        ".file 1 \"a.cu\" .file 2 \"common.h\" .file 3 \"b.cu\"",
        ".section .debug_str { start: .b8 0, 102, 0 start$1: .b8 0, 102, 0 }",
    ];
    assert_in_order(&merged(&[&unit("a"), &unit("b")]), &expected);
}

#[test]
fn a_label_in_a_section_is_renamed_apart_from_its_namesakes() {
    let unit = ".visible .global .u32 text;
        .entry k() { .loc 1 2 3\n start: .loc 1 4 5, function_name start, inlined_at 1 2 3
            .loc 1 6 7, function_name text, inlined_at 1 2 3\n bra start; }
        .file 1 \"k.cu\" .section .debug_str { start: .b8 102, 0 text: .b8 103, 0 }";
    let expected = [
        ".visible .global .u32 text;",
        "start$0: .loc 1 4 5, function_name start,",
        "function_name text$0,",
        "bra start$0;",
        ".section .debug_str { start: .b8 102, 0 text$0: .b8 103, 0 }",
    ];
    assert_in_order(&merged(&[unit, ""]), &expected);
}

#[test]
fn dwarf_that_cannot_be_read_is_dropped_with_a_warning() {
    let damaged = ".version 8.0 .target sm_80, debug .address_size 64
        .section .debug_abbrev { .b8 1, 17, 0, 0, 0, 0 }
        .section .debug_info { .b32 8 .b16 2 .b32 .debug_abbrev .b8 8, 9 }";
    let linked = link(&merger(), &[damaged, ""]);
    assert_eq!(linked.warnings[0].code.name(), "dwarf-dropped");
    assert!(!linked.module.to_string().contains("debug"));
}

#[test]
fn a_dwarf_flag_takes_no_bytes_and_each_table_has_its_own_codes() {
    let units = ".version 8.0 .target sm_80, debug .address_size 64
        .section .debug_abbrev { .b8 1, 17, 0, 63, 25, 19, 11, 0, 0, 0, 1, 17, 0, 19, 5, 0, 0, 0 }
        .section .debug_info {
            .b32 9 .b16 4 .b32 .debug_abbrev .b8 8, 1, 33
            .b32 10 .b16 4 .b32 .debug_abbrev+10 .b8 8, 1, 44, 55 }";
    let expected = ["1, 17, 0, 63, 25, 19, 11, 0, 0, 2, 17, 0, 19, 5", "8, 1, 33", "8, 2, 44, 55"];
    assert_in_order(&merged(&[units, ""]), &expected);
}

#[test]
fn the_header_is_the_lowest_that_admits_all() {
    let text = merged(&[
        ".version 8.8 .target sm_100f .address_size 64",
        ".version 8.8 .target sm_103 .address_size 64",
        "",
    ]);
    assert_eq!(text, ".version 8.8 .target sm_103f .address_size 64");
}

#[test]
fn each_member_of_a_range_is_a_symbol_of_its_own() {
    let unit =
        |name: &str| format!(".shared .u32 s<2>; .entry {name}() {{ st.shared.u32 [s1], 1; }}");
    assert_in_order(&merged(&[&unit("a"), &unit("b")]), &["s1;", "s1$1;", "[s1], 1", "[s1$1], 1"]);
    let user = ".extern .global .u32 g1; .entry k() { bra g2; g2: st.global.u32 [g1], 1; }";
    assert_in_order(&merged(&[".visible .global .u32 g<4>;", user]), &["bra g2$1;", "[g1], 1"]);
}

#[test]
fn what_the_host_looks_up_keeps_its_name() {
    let text = merged(&[".shared .u32 x; .entry k() { st.shared.u32 [x], 1; }", ".global .u32 x;"]);
    assert_in_order(&text, &[".shared .u32 x$0;", ".global .u32 x;"]);
}

#[test]
fn implied_modifiers_are_spelt_out() {
    let old = ".version 3.1 .target sm_35 .address_size 64 .entry k() { .reg .f32 f; mad.f32 f, f, f, f; }";
    assert_in_order(&merged(&[old, ""]), &["mad.rn.f32 f"]);
}

#[test]
fn an_untyped_argument_still_fits_a_definition_with_a_sign() {
    let caller = ".extern .func f(.reg .b32 x); .entry k() { .reg .f32 v; call f, (v); }";
    assert_in_order(
        &merged(&[caller, ".visible .func f(.reg .u32 x) { ret; }"]),
        &["f( .reg .b32 x ) {"],
    );
}

#[test]
fn what_one_module_cannot_express_is_refused() {
    let indexed = ".extern .global .u32 v[1]; .entry k() { st.global.u32 v[0], 1; }";
    for (texts, code) in [
        ([".version 1.4 .target sm_13", ""], "header-mismatch"),
        ([".entry k() { .target sm_13\n ret; }", ""], "header-mismatch"),
        ([indexed, ".visible .global .u32 v;"], "symbol-mismatch"),
        ([".extern .global .texref t;", ".visible .global .surfref t;"], "symbol-mismatch"),
        ([".global .u32 g<200000>;", ""], "link-too-large"),
    ] {
        assert_eq!(
            merger().link(&crate::modules(&texts)).unwrap_err().diagnostics()[0].code.name(),
            code
        );
    }
}

/// The steps are those in the machine code of ptxas 13.5.
#[test]
fn an_index_counts_bytes_above_the_declaration_that_gives_the_size() {
    let unit = |sized: &str| {
        format!(
            ".extern .global .u32 a[]; .entry above() {{ st.global.u32 a[8], 1; }}
             {sized} .entry below() {{ st.global.u32 a[8], 2; }}"
        )
    };
    let defined = ".visible .global .u32 a[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};";
    let (own, foreign) = (unit(defined), unit(".extern .global .u32 a[9];"));
    for texts in [&[&*own][..], &[&own, ""], &[&foreign, defined]] {
        assert_in_order(&merged(texts), &["a[2], 1;", "a[8], 2;"]);
    }
    assert_in_order(&merged(&[&own]), &[".extern .global .u32 a[9];"]);
}

#[test]
fn a_length_of_zero_is_no_length() {
    let text = merged(&[
        ".extern .shared .align 4 .b8 s[0]; .extern .global .u32 a[0]; .extern .func f(.param .b8 x[0]);
         .entry k() { .param .b8 p[8]; st.shared.u32 [s], 1; st.global.u32 a[4], 1; call f, (p); }",
        ".visible .global .u32 a[0] = {1, 2}; .visible .func f(.param .b8 x[]) { ret; }",
        ".extern .global .u32 a[2];",
    ]);
    assert_in_order(&text, &[".extern .shared .align 4 .b8 s[];", "a[1], 1;"]);
}

#[test]
fn a_definition_has_the_state_space_of_its_declaration() {
    let text = merged(&[".extern .const .u32 a; .visible .global .u32 a = 1;", ""]);
    assert_in_order(&text, &[".visible .const .u32 a = 1;"]);
}

#[test]
fn a_function_of_the_drivers_needs_no_extern() {
    let unit = |name| format!(".func free(.param .b64 p); .entry {name}() {{ call free, (0); }}");
    let text = merged(&[&unit("a"), &unit("b")]);
    assert_in_order(&text, &[".extern .func free(", "call free,", "call free,"]);
}

#[test]
fn a_variable_is_aligned_for_every_module() {
    for other in [".extern .const .u64 a[2];", ".weak .const .align 8 .b8 a[16];"] {
        let text = merged(&[".weak .const .b8 a[16];", other]);
        assert_in_order(&text, &[".const .align 8 .b8 a[16];"]);
    }
}

#[test]
fn a_scalar_argument_takes_the_alignment_of_the_definition() {
    let text = merged(&[
        ".extern .func f(.param .align 8 .b32 x); .entry k() { .param .align 8 .b32 p; call f, (p); }",
        ".visible .func f(.param .b32 x) { ret; }",
    ]);
    assert_in_order(&text, &[".param .align 4 .b32 p;"]);
}

#[test]
fn a_function_and_its_alias_lose_their_signs_together() {
    let both = ".visible .func f(.reg .u32 x) { ret; } .visible .func a(.reg .u32 x); .alias a, f;
        .entry j() { call a, (1); }";
    for name in ["a", "f"] {
        let caller = format!(
            ".extern .func {name}(.reg .b32 x); .entry k() {{ .reg .f32 v; call {name}, (v); }}"
        );
        assert!(!merged(&[&caller, both]).contains(".u32"));
    }
}

/// For each of these, nvlink's result has one symbol `t`.
#[test]
fn textures_and_surfaces_of_one_name_are_one() {
    for (ty, query) in [(".texref", "txq"), (".surfref", "suq")] {
        let unit = |linkage, name| {
            format!(
                "{linkage} .global {ty} t; .entry {name}() {{ .reg .b32 r; {query}.width.b32 r, [t]; }}"
            )
        };
        for [one, other] in [["", ""], [".visible"; 2], [".extern", ""], [".extern"; 2]] {
            let text = merged(&[&unit(one, "a"), &unit(other, "b")]);
            assert_in_order(&text, &[" t;", "r, [t];", "r, [t];"]);
            assert_eq!(text.matches(ty).count(), 1);
        }
    }
    let text = merged(&[".global .texref t;", ".global .texref t = { filter_mode = linear };"]);
    assert_in_order(&text, &[".texref t =", "linear"]);
}

#[test]
fn a_public_name_gives_way_to_the_host_unless_something_outside_needs_it() {
    let texts = [
        ".global .u32 x, y;",
        ".visible .func x() { trap; } .extern .func y();",
        ".extern .func x(); .entry k() { call x; }",
    ];
    assert_in_order(&merged(&texts), &[".u32 x;", ".u32 y;", "x$1() {", "call x$1;"]);
    let text = link(merger().relocatable(true), &texts).module.to_string();
    assert_in_order(&text, &[".u32 x$0;", ".u32 y;", "call x;"]);
}

#[test]
fn a_function_does_not_become_another_modules_division() {
    for linkage in ["", ".visible"] {
        let own = format!(
            "{linkage} .func __cuda_sm20_div_u64() {{ trap; }} .entry k() {{ call __cuda_sm20_div_u64; }}"
        );
        let text = merged(&[&own, ".entry j() { .reg .u64 r; div.u64 r, r, r; }"]);
        assert_in_order(&text, &["__cuda_sm20_div_u64$0() {", "call __cuda_sm20_div_u64$0;"]);
    }
}
