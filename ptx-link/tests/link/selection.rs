//! Which symbols the output keeps.

use ptx_link::Linker;

use crate::{link, merger};

const LIBRARY: &[&str] = &[
    ".extern .func shared(); .global .u32 only_first, lonely; .func dead() { ret; }
     .visible .entry _Z5firstPf() { .reg .b32 r; ld.global.u32 r, [only_first]; call shared; }
     .visible .entry second() { call shared; }",
    ".weak .func shared() { trap; } .visible .func exported() { ret; }",
    ".weak .func shared() { brkpt; }",
];

fn kept(linker: &Linker) -> Vec<String> {
    let module = link(linker, LIBRARY).module;
    let defined = module.items.iter().filter(|item| item.is_definition());
    defined.filter_map(|item| item.name()).map(|name| module.names.string(name)).collect()
}

#[test]
fn kernels_and_variables_stay_and_dead_functions_go() {
    assert_eq!(kept(&merger()), ["only_first", "lonely", "_Z5firstPf", "second", "shared"]);
}

#[test]
fn keep_drops_other_kernels_with_what_only_they_reach() {
    assert_eq!(kept(merger().keep("sec*")), ["lonely", "second", "shared"]);
    assert_eq!(kept(merger().keep("first")), ["only_first", "lonely", "_Z5firstPf", "shared"]);
    assert_eq!(
        kept(merger().keep("second").keep("only_first")),
        ["only_first", "lonely", "second", "shared"]
    );
}

#[test]
fn a_dropped_kernel_may_call_what_is_missing() {
    let texts = [".extern .func missing(); .entry a() { call missing; } .entry b() { ret; }"];
    assert!(!link(merger().keep("b"), &texts).module.to_string().contains("missing"));
}

#[test]
fn a_relocatable_link_keeps_visible_functions_even_after_inlining() {
    let expected = ["only_first", "lonely", "_Z5firstPf", "second", "shared", "exported"];
    assert_eq!(kept(Linker::new().relocatable(true)), expected);
}

#[test]
fn the_map_says_where_each_symbol_came_from_and_why() {
    let map = link(&Linker::new(), LIBRARY).map;
    insta::assert_snapshot!(map.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
}
