use std::fmt::Write;

use ptx_parser::{Source, parse};
use ptx_toolchain::{Env, Runner};

use super::{Plan, Split};

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";
const PRINTF: &str = ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);";
const CALL_PRINTF: &str = "{ .param .b64 a, b; .param .b32 r; call (r), vprintf, (a, b); }";

fn plan(items: &str, split: Split, options: &[&str]) -> Result<Vec<String>, String> {
    let module = parse(&Source::new("test.ptx", format!("{HEADER}{items}"))).into_result().unwrap();
    let options: Vec<_> = options.iter().map(ToString::to_string).collect();
    let plan = Plan::new(
        &module,
        &crate::graph::Graph::new(&module),
        split,
        &options,
        &Runner::new(&Env::default()),
    )
    .map_err(|why| why.to_string())?;
    Ok(plan.parts().iter().map(|part| part.text.clone()).collect())
}

fn parts(items: &str) -> Vec<String> {
    plan(items, Split::Always, &[]).unwrap()
}

fn kernel(name: &str, body: &str) -> String {
    format!(".visible .entry {name}() {{ .reg .b32 %r<2>; .reg .b64 %rd; {body} ret; }}\n")
}

fn filler(statements: usize) -> String {
    "add.u32 %r0, %r0, %r1;".repeat(statements)
}

fn changed(before: &[String], after: &[String]) -> usize {
    after.iter().filter(|part| !before.contains(part)).count()
}

#[test]
fn a_part_has_what_its_kernel_reaches() {
    let functions = ".func inner() { ret; } .func outer() { call inner; } .func unused() { ret; }";
    let parts = parts(&[functions, &kernel("a", "call outer;"), &kernel("b", "")].concat());
    let has = |name| parts.iter().map(|part| part.contains(name)).collect::<Vec<_>>();
    assert_eq!(has("inner"), [false, true, false]);
    assert_eq!(has("unused"), [true, false, false]);
    assert_eq!(has(".entry b"), [false, false, true]);
}

#[test]
fn placeholders_keep_data_in_its_place() {
    let data = ".global .u32 third[] = {1, 2}; .visible .global .u32 first, second;
        .global .u32 last; .const .u8 near[3] = {7}; .const .u64 far = 9; .const .u32 beyond;";
    let body = "ld.global.u32 %r0, [third]; ld.const.u64 %rd, [far];";
    let parts = parts(&[data, &kernel("k", body)].concat());
    let declarations = parts[1].lines().filter(|line| line.starts_with('.') && line.ends_with(';'));
    let expected = [
        ".global .b8 $ptxkit$slot0;",
        ".global .b8 $ptxkit$slot1;",
        ".global .u32 third[2];",
        ".const .b8 $ptxkit$gap0[8];",
        ".const .u64 far;",
        ".const .b8 $ptxkit$gap1[4];",
    ];
    assert_eq!(declarations.collect::<Vec<_>>(), expected);
}

#[test]
fn editing_an_initialiser_changes_only_the_data() {
    let user = kernel("k", "ld.const.u32 %r0, [table];");
    let [before, after] = [1, 2].map(|it| parts(&format!(".const .u32 table = {it}; {user}")));
    assert_ne!(before[0], after[0]);
    assert_eq!(before[1], after[1]);
}

#[test]
fn a_part_does_not_change_when_the_compiler_renumbers() {
    let numbered = |n: usize| {
        let body = format!(
            ".local .b8 __local_depot{n}[8]; mov.u64 %rd, __local_depot{n};
            {{ // callseq {n}, 0
            call f; }} bra $L__BB{n}_2; $L__tmp{n}: $L__BB{n}_2:"
        );
        parts(&format!(".func f() {{ ret; }} {}", kernel("k", &body)))
    };
    assert_eq!(numbered(3), numbered(17));
}

#[test]
fn a_label_that_could_mean_something_else_keeps_its_name() {
    let body = ".reg .b32 x<4>; mov.u32 x1, 0; { bra x1; x1: } ld.global.u32 %r0, [g1]; { g1: }";
    let parts = parts(&format!(".global .u32 g1; {}", kernel("k", body)));
    assert!(!parts[1].contains("$ptxkit$local"), "{}", parts[1]);
}

#[test]
fn a_first_printf_leaves_unrelated_kernels_alone() {
    let module = |data: &str, body| {
        let reader = kernel("reader", "ld.global.u32 %r0, [counter];");
        parts(&format!(".visible .global .u32 counter; {data} {}{reader}", kernel("k", body)))
    };
    let before = module("", "");
    let after = module(&format!("{PRINTF} .global .b8 text[2] = {{65}};"), CALL_PRINTF);
    assert_eq!(before[2], after[2]);
}

#[test]
fn stand_ins_replace_the_other_users_of_a_shared_variable() {
    let users = |edit: &str| {
        let user =
            |n| kernel(&format!("k{n}"), if n == 0 { edit } else { "st.shared.u32 [s], 1;" });
        parts(&format!(".shared .u32 s; {}", (0..5).map(user).collect::<String>()))
    };
    let before = users(".shared .u32 own; st.shared.u32 [s], 2;");
    assert_eq!(before.len(), 6);
    assert_eq!(before[1].matches(".entry $ptxkit$stand_in").count(), 2);
    assert!(!before[2].contains("stand_in"), "a kernel's only variable needs none");
    assert_eq!(changed(&before, &users("st.shared.u32 [s], 3;")), 1);
}

#[test]
fn kernels_that_share_a_function_s_shared_memory_stay_together() {
    let shared = ".shared .u32 s; .func f() { .shared .u32 own; }";
    let uses = ["st.shared.u32 [s], 1;", "", "call f;", "st.shared.u32 [s], 2; call f;"];
    let kernels = uses.iter().enumerate().map(|(n, body)| kernel(&format!("k{n}"), body));
    let parts = parts(&format!("{shared} {}", kernels.collect::<String>()));
    let kernels: Vec<_> = parts.iter().map(|part| part.matches(".entry").count()).collect();
    assert_eq!(kernels, [1, 3, 1]);
}

fn tiny_kernels(statements: impl Fn(usize) -> Option<usize>) -> Vec<String> {
    let mut text = String::new();
    for n in 0..400 {
        if let Some(statements) = statements(n) {
            write!(text, "{}", kernel(&format!("kernel_{n}"), &filler(statements))).unwrap();
        }
    }
    plan(&text, Split::Auto, &[]).unwrap()
}

#[test]
fn tiny_kernels_are_grouped_stably() {
    let before = tiny_kernels(|_| Some(10));
    assert!((20..100).contains(&before.len()), "{} parts", before.len());
    for edited in [0, 57, 200, 399] {
        let with = |statements| tiny_kernels(|n| if n == edited { statements } else { Some(10) });
        assert_eq!(changed(&before, &with(Some(90))), 1);
        assert!(changed(&before, &with(Some(1000))) <= 2);
        assert!(changed(&before, &with(None)) <= 2);
    }
}

#[test]
fn says_why_a_module_stays_whole() {
    let cases = [
        (".func f() { ret; } .global .u64 p = f;", "", "the address of `f` is taken"),
        (".func f() { ret; }", "mov.u64 %rd, f;", "the address of `f` is taken"),
        ("", "mov.u64 %rd, k;", "the address of `k` is taken"),
        ("", "p: .callprototype _ (); call %rd, p;", "an indirect call"),
        (".file 1 \"k.cu\"", ".loc 1 1 1", "debug or line information"),
        (".func f() { ret; } .func g(); .alias g, f;", "", "`g` is an alias"),
        (".func (.reg .b32 a, .reg .b32 b) f() { ret; }", "", "`f` is a function with several"),
        (".global .texref t;", "", "`t` is a texture"),
        (".entry other(.param .surfref s) { ret; }", "", "`s` is a texture"),
        (".extern .global .u32 x;", "", "`x` is not defined"),
        (".global .u32 x<2>;", "", "`x` is a range"),
        ("", ".const .u32 c = 1;", "`c` is data declared inside a function"),
        (".global .u32 $ptxkit$slot0;", "", "the splitter's own"),
    ];
    for (items, body, reason) in cases {
        let why = plan(&format!("{items}\n{}", kernel("k", body)), Split::Always, &[]).unwrap_err();
        assert!(why.contains(reason), "{why}");
    }
}

#[test]
fn splits_only_where_it_pays() {
    let why = |items: String| plan(&items, Split::Auto, &[]).unwrap_err();
    assert!(why(kernel("only", &filler(1000))).contains("too few"));
    assert!(why(kernel("a", "") + &kernel("b", "")).contains("too few"));
    let tied = |name| kernel(name, &format!("call f; {}", filler(300)));
    let free = kernel("c", &filler(300));
    let function = ".func f() { .shared .u32 s; }";
    assert!(why(format!("{function} {}{}{free}", tied("a"), tied("b"))).contains("tied"));
}

#[test]
fn refuses_to_grow_quadratically() {
    let mut text = format!(".func big() {{ .reg .b32 %r<2>; {} }}", filler(10_000));
    text.extend((0..1000).map(|n| kernel(&format!("k{n}"), "call big;")));
    assert!(plan(&text, Split::Auto, &[]).unwrap_err().contains("repeat too much"));
}

#[test]
fn only_known_options_are_passed_to_parts() {
    let with = |options| plan(&kernel("k", ""), Split::Always, options);
    assert!(with(&["-O2", "--maxrregcount", "32", "--fmad=false", "-Werror"]).is_ok());
    assert!(with(&["-O2", "--entry", "k"]).unwrap_err().contains("`--entry`"));
}
