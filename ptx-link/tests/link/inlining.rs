//! What the inliner decides. The testsuite checks what inlined code computes.

use ptx_link::{Inline, Linked, Linker};

use crate::{HEADER, link, linker, modules};

const CALLS_F: &str = ".extern .func f(); .entry k() { call f; }";
const WORK: &str = "membar.gl;";

/// For modules with an instruction that the validator does not know.
fn link_unchecked(linker: &Linker, texts: &[&str]) -> Linked {
    linker.link(&modules(texts)).unwrap_or_else(|errors| panic!("{errors}"))
}

/// The outcomes of the calls in the kernel `k`, with their counts.
fn outcomes(linked: &Linked) -> Vec<(&'static str, usize)> {
    let own = linked.decisions.iter().filter(|decision| decision.caller == "k");
    own.map(|decision| (decision.outcome.code(), decision.calls)).collect()
}

#[track_caller]
fn assert_outcome(linker: &Linker, modules: &[&str], code: &str) {
    let linked = link_unchecked(linker, modules);
    assert_eq!(outcomes(&linked), [(code, 1)]);
    assert_eq!(linked.module.to_string().contains("call"), code != "inlined");
}

/// `f` with this many instructions, and a kernel that calls it from this many places.
fn sized(instructions: usize, sites: usize) -> Vec<(&'static str, usize)> {
    let library = format!(".visible .func f() {{ {} }}", WORK.repeat(instructions));
    let kernel = format!(".extern .func f(); .entry k() {{ {} }}", "call f;".repeat(sites));
    outcomes(&link(&linker(), &[&kernel, &library]))
}

#[test]
fn the_mode_says_which_calls_are_looked_at() {
    let together = [".func f() { ret; } .entry k() { call f; }", ""];
    assert_outcome(&linker(), &together, "same-module");
    assert_outcome(linker().inline(Inline::All), &together, "inlined");
    let apart = [CALLS_F, ".visible .func f() { ret; }"];
    assert_outcome(&linker(), &apart, "inlined");
    assert!(link(linker().inline(Inline::None), &apart).module.to_string().contains("call"));
}

#[test]
fn a_weak_copy_in_the_callers_module_was_its_compilers_to_inline() {
    let caller = ".weak .func f() { ret; } .entry k() { call f; }";
    assert_outcome(&linker(), &[".weak .func f() { ret; }", caller], "same-module");
    assert_outcome(&linker(), &[".visible .func f() { ret; }", caller], "inlined");
}

#[test]
fn a_weak_function_is_not_final_in_a_relocatable_link() {
    let modules = [CALLS_F, ".weak .func f() { ret; }"];
    assert_outcome(&linker(), &modules, "inlined");
    assert_outcome(linker().relocatable(true), &modules, "replaceable");
}

#[test]
fn a_function_can_be_excluded_by_its_source_name() {
    let modules =
        [".extern .func _Z1fv(); .entry k() { call _Z1fv; }", ".visible .func _Z1fv() { ret; }"];
    let linked = link(linker().no_inline("f"), &modules);
    let line = "k -> f() (1x): not inlined: the callee is excluded by name";
    assert_eq!(linked.decisions[0].to_string(), line);
}

#[test]
fn a_call_of_an_alias_gets_the_body() {
    let library = ".visible .func g() { ret; } .visible .func f(); .alias f, g;";
    assert_outcome(&linker(), &[CALLS_F, library], "inlined");
}

#[test]
fn a_debug_build_is_inlined_only_on_request() {
    let debug = |text| {
        let header = HEADER.replace("sm_80", "sm_80, debug");
        format!(
            "{header}{text} .file 1 \"a.cu\" .section .debug_info {{ }} .section .debug_abbrev {{ }}"
        )
    };
    let (kernel, library) = (debug(CALLS_F), debug(".visible .func f() { ret; }"));
    assert_outcome(&linker(), &[&kernel, &library], "debug-build");
    assert_outcome(linker().inline(Inline::CrossModule), &[&kernel, &library], "inlined");
}

#[test]
fn what_is_not_understood_stays_a_call() {
    for (definition, code) in [
        ("f() { .reg .b32 a; teleport.b32 a, 1; }", "unknown-instruction"),
        ("f() { .pragma \"something_new\"; ret; }", "directive"),
        ("f() .noreturn { trap; }", "no-return"),
        ("f() { .reg .b64 a; mov.b64 a, 8; ld.param.b64 a, [a]; }", "parameters"),
    ] {
        assert_outcome(&linker(), &[CALLS_F, &format!(".visible .func {definition}")], code);
    }
}

#[test]
fn a_parameter_access_must_be_aligned_and_inside() {
    let kernel = ".extern .func f(.param .align 4 .b8 p[8]); .entry k() { .param .align 4 .b8 p[8]; call f, (p); }";
    for (offset, code) in [(4, "inlined"), (2, "parameters"), (8, "parameters")] {
        let library = format!(
            ".visible .func f(.param .align 4 .b8 p[8]) {{ .reg .b32 a; ld.param.b32 a, [p+{offset}]; }}"
        );
        assert_outcome(&linker(), &[kernel, &library], code);
    }
}

#[test]
fn an_unknown_instruction_in_the_caller_may_use_any_operand() {
    let kernel = ".extern .func f(); .entry k() {
        .local .b32 cell; .reg .b32 a; .reg .b64 p; .reg .pred zero;
        mov.b32 a, 0; mov.b64 p, cell; st.local.b32 [cell], 1;
        call f; teleport.b32 p, a;
        setp.eq.u32 zero, a, 0; @zero trap; }";
    let text =
        link_unchecked(&linker(), &[kernel, ".visible .func f() { ret; }"]).module.to_string();
    assert!(!text.contains("call") && text.contains("st.local") && text.contains("setp"), "{text}");
}

#[test]
fn a_vector_register_may_hold_any_pointer() {
    let kernel = ".extern .func f(); .entry k(.param .u64 offset) {
        .shared .b8 s[64]; .reg .v2 .b32 halves; .reg .b64 a, b, c, d;
        call f; ld.param.u64 a, [offset]; cvta.shared.u64 b, s;
        mov.b64 halves, b; mov.b64 c, halves; add.u64 d, c, a; st.u8 [d], 1; }";
    let text = link(&linker(), &[kernel, ".visible .func f() { ret; }"]).module.to_string();
    assert!(!text.contains("call") && text.contains("st.u8"), "{text}");
}

#[test]
fn an_array_stays_out_of_a_frame_that_a_callee_allocates_on() {
    let kernel = ".extern .func f(); .extern .func g(); .entry k() { call f; call g; }";
    let library = ".visible .func f() { .local .b8 a[800]; .reg .b32 i; ld.local.u32 i, [a]; st.local.u8 a[i], 1; }
        .visible .func g() { .reg .b64 p; alloca.u64 p, 800; st.local.u8 [p], 1; }";
    let linked = link(&linker(), &[kernel, library]);
    assert_eq!(outcomes(&linked), [("stack-growth", 1), ("alloca", 1)]);
}

#[test]
fn a_large_function_is_copied_to_few_places_and_a_small_one_to_many() {
    assert_eq!(sized(1_000, 8), [("inlined", 8)]);
    assert_eq!(sized(1_000, 9), [("too-large", 9)]);
    assert_eq!(sized(40, 2_600), [("inlined", 2_500), ("caller-full", 100)]);
}

#[test]
fn long_lists_count_towards_the_size() {
    let list = |member| vec![member; 8_000].join(", ");
    let kernel = format!(".extern .func f(); .entry k() {{ {} }}", "call f;".repeat(100));
    for body in [
        format!("table: .branchtargets {}; brx.idx a, table; end: ret;", list("end")),
        format!(".pragma {};", list("\"nounroll\"")),
    ] {
        let library = format!(".visible .func f() {{ .reg .b32 a; {body} }}");
        assert_eq!(outcomes(&link(&linker(), &[&kernel, &library])), [("too-large", 100)]);
    }
}

/// Functions `f0` to `f{depth}` in two modules by turns, each doing `work` and calling the next `calls` times.
fn chain(depth: usize, calls: usize, work: &str) -> Linked {
    let mut modules = [".extern .func f0(); .entry k() { call f0; }".to_owned(), String::new()];
    modules[(depth + 1) % 2] += &format!(".visible .func f{depth}() {{ {WORK} }}");
    for level in (0..depth).rev() {
        let (next, body) = (level + 1, format!("call f{};", level + 1).repeat(calls));
        modules[next % 2] +=
            &format!(".extern .func f{next}(); .visible .func f{level}() {{ {work} {body} }}");
    }
    link(&linker(), &[&modules[0], &modules[1]])
}

#[test]
fn calls_that_double_at_each_level_do_not_explode() {
    let text = chain(30, 2, "").module.to_string();
    assert!(text.lines().count() < 20_000, "{} lines", text.lines().count());
}

#[test]
fn a_deep_chain_of_calls_needs_no_deep_stack() {
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let text = thread.spawn(|| chain(3_000, 1, "").module.to_string()).unwrap().join().unwrap();
    assert!(text.contains("membar") && !text.contains("call"));
}

#[test]
fn a_chain_that_grows_is_inlined_in_stretches() {
    let linked = chain(110, 1, &WORK.repeat(2));
    let kept = linked.decisions.iter().filter(|it| it.outcome.code() != "inlined");
    let kept = Vec::from_iter(kept.map(|it| (it.caller.as_str(), it.outcome.code())));
    assert_eq!(kept.len(), 4, "{kept:?}");
    assert!(["f85", "f60", "f35", "f10"].iter().all(|&it| kept.contains(&(it, "too-large"))));
    assert_eq!(linked.module.to_string().matches(WORK).count(), 221);
}

#[test]
fn a_function_that_stays_keeps_what_was_inlined_into_it() {
    let middle = ".extern .func g(); .visible .func f() { call g; }";
    let leaf = ".visible .func g() { membar.gl; }";
    for (linker, other) in [
        (linker().keep("f").keep("k"), ""),
        (&mut linker(), ".visible .global .u64 pointer = f;"),
        (&mut linker(), ".entry near() { call f; }"),
    ] {
        let text = link(linker, &[CALLS_F, &format!("{middle} {other}"), leaf]).module.to_string();
        assert_eq!(text.matches(WORK).count(), 2, "{text}");
        assert!(!text.contains(".func g"), "{text}");
    }
}

#[test]
fn a_kernels_text_does_not_depend_on_other_kernels() {
    let library = ".visible .func f() { .shared .b32 s; .reg .b32 a; again: ld.shared.b32 a, [s]; bra again; }";
    let kernel_text = |others: &str| {
        let kernels = format!(".extern .func f(); {others} .entry k() {{ call f; }}");
        let text = link(&linker(), &[&kernels, library]).module.to_string();
        text[text.rfind(".entry k").unwrap()..].to_owned()
    };
    assert_eq!(kernel_text(""), kernel_text(".entry other() { call f; call f; }"));
}

#[test]
fn inlined_code_can_be_linked_and_inlined_again() {
    let counts = |name| {
        format!(
            ".visible .func {name}() {{ .global .b32 n; .reg .b32 a; atom.global.inc.u32 a, [n], 9; }}"
        )
    };
    let middle = ".extern .func g(); .extern .func h(); .visible .func f() { call g; call h; }";
    let first = link(linker().relocatable(true), &[middle, &counts("g")]).module.to_string();
    let first = &first[first.find(".version").unwrap()..];
    let second = link(&linker(), &[CALLS_F, first, &counts("h")]).module;
    assert_eq!(second.variables().count(), 2);
}

#[test]
fn the_callers_line_returns_after_the_callee() {
    let kernel = ".file 1 \"k.cu\" .extern .func f(); .entry k() { .loc 1 7 1\n call f; trap; }";
    let library = ".file 1 \"f.cu\" .visible .func f() { .loc 1 3 1\n membar.gl; ret; }";
    let lines = |kernel: &str| {
        let text = link(&linker(), &[kernel, library]).module.to_string();
        let words = |line: &str| Vec::from_iter(line.split_whitespace().take(3)).join(" ");
        let is_wanted =
            |line: &String| [".loc", "membar", "trap"].iter().any(|it| line.starts_with(it));
        Vec::from_iter(text.lines().map(words).filter(is_wanted))
    };
    assert_eq!(lines(kernel), [".loc 1 7", ".loc 2 3", "membar.gl;", ".loc 1 7", "trap;"]);
    assert_eq!(
        lines(&kernel.replace(".loc 1 7 1", "")),
        [".loc 2 3", "membar.gl;", ".loc 2 0", "trap;"]
    );
}

#[test]
fn a_table_is_read_only_where_no_other_code_can_write_it() {
    let is_folded = |name: &str, linkage: &str, other: &str| {
        let user = format!(
            ".extern .func f(); {linkage} .global .u32 {name}[1] = {{77}};
            .entry k(.param .u64 p) {{ .reg .b32 r; .reg .b64 a; call f;
                ld.global.u32 r, [{name}]; ld.param.u64 a, [p]; st.u32 [a], r; }}
            .entry other() {{ .reg .b32 r; .reg .b64 a; mov.u64 a, {name}; {other} }}"
        );
        let linked = link(&linker(), &[&user, ".visible .func f() { ret; }"]);
        !linked.module.to_string().contains(&format!("[{name}]"))
    };
    assert!(is_folded("_ZZ1kE1t", "", "ld.global.u32 r, [a+0];"));
    assert!(!is_folded("_ZZ1kE1t", "", "add.u64 a, a, 0; red.global.add.u32 [a], 1;"));
    assert!(!is_folded("_ZZ1kE1t", ".weak", ""));
    assert!(!is_folded("the_host_can_name_this", "", ""));
}

#[test]
fn a_caller_may_ignore_a_result_unless_it_takes_the_address() {
    let callee =
        ".visible .func (.param .u64 r) f(.param .u32 x) { st.param.u64 [r], 0; membar.gl; }";
    let caller = |more: &str| {
        format!(
            ".extern .func f(.param .b32 x); .entry k() {{ .reg .b64 a; .param .b32 x; call f, (x); {more} }}"
        )
    };
    assert_outcome(&linker(), &[&caller(""), callee], "inlined");
    let merged = link(linker().inline(Inline::None), &[&caller(""), callee]).module.to_string();
    assert!(merged.contains("(ignored_0), f"), "{merged}");
    let error = linker().link(&modules(&[&caller("mov.u64 a, f;"), callee])).unwrap_err();
    assert!(error.to_string().contains("`(.u32) -> (.u64)`"), "{error}");
}

#[test]
fn a_caller_may_declare_a_result_that_the_callee_lacks_unless_it_uses_it() {
    let callee = ".visible .func f(.param .u32 x) { membar.gl; }";
    let caller = |body: &str| {
        format!(
            ".extern .func (.param .b64 r) f(.param .b32 x);
            .visible .func (.reg .b64 out) g() {{ .reg .b64 a, b; .param .b32 x; .param .b64 r; {body} }}
            .entry k() {{ .reg .b64 a; call (a), g; }}"
        )
    };
    let load = "call (r), f, (x); ld.param.b64 a, [r+0];";
    for ignoring in [load, "call (r), f, (x);", "call (a), f, (x);"] {
        let texts = [&caller(ignoring), callee];
        assert!(!link(linker().inline(Inline::All), &texts).module.to_string().contains("call"));
        let merged = link(linker().inline(Inline::None), &texts).module.to_string();
        assert!(merged.contains("call f, (x);") && !merged.contains("ld.param"), "{merged}");
    }
    for using in [
        &format!("{load} st.u64 [b], a;"),
        &format!("{load} mov.u64 b, f;"),
        &format!("{load} ld.param.b64 out, [r];"),
        "call (a), f, (x); st.u64 [b], a;",
        "call (out), f, (x);",
    ] {
        let error = linker().link(&modules(&[&caller(using), callee])).unwrap_err();
        assert!(error.to_string().contains("`(.u32) -> ()`"), "{using}: {error}");
    }
}

#[test]
fn long_names_count_towards_the_limits() {
    let name = "g".repeat(60_000);
    let kernel = format!(".extern .func f(); .entry k() {{ {} }}", "call f;".repeat(8_000));
    for library in [
        format!(
            ".visible .global .u32 {name}; .visible .func f() {{ red.global.add.u32 [{name}], 1; }}"
        ),
        format!(
            ".file 1 \"a.cu\" .section .debug_str {{ {name}: .b8 0 }} .visible .func f() {{ .loc 1 1 1\n\
             .loc 1 2 1, function_name {name}, inlined_at 1 1 1\nbar.sync 0; }}"
        ),
    ] {
        let linked = link(&linker(), &[&kernel, &library]);
        assert!(outcomes(&linked).iter().any(|it| it.0 != "inlined"));
    }
    let error = linker().link(&modules(&[&format!(".global .u32 {name}<1000>;")])).unwrap_err();
    assert!(error.to_string().contains("limit"), "{error}");
}
