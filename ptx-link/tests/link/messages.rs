//! The words of each diagnostic.

use ptx_link::Linker;
use ptx_parser::diagnostic::Style;

use crate::modules;

fn report(linker: &Linker, texts: &[&str]) -> String {
    let diagnostics = linker
        .link(&modules(texts))
        .map_or_else(|errors| errors.diagnostics().to_vec(), |linked| linked.warnings);
    diagnostics.iter().map(|found| found.render(Style::Plain)).collect()
}

macro_rules! messages {
    ($($name:ident: $texts:expr $(, $option:ident($value:expr))?;)+) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(report(&Linker::new()$(.$option($value))?, &$texts));
        }
    )+};
}

messages! {
    undefined_through_a_chain: [
        ".extern .func outer();\n.entry k() { call outer; }",
        ".extern .func _Z5scalef();\n.visible .func outer() { call _Z5scalef; }",
        ".visible .func scale() { ret; }",
    ];
    undefined_near_miss: [".extern .global .u32 countre;\n.global .u64 p = generic(countre);", ".visible .global .u32 counter;"];
    undefined_rust_name: [".extern .func _ZN4core9panicking5panic17h0123456789abcdefE();\n\
        .entry k() { call _ZN4core9panicking5panic17h0123456789abcdefE; }"];
    unused_extern: [".extern .global .u32 missing;"];
    duplicate: [".visible .func f() { ret; }", ".visible .func f() { ret; }"];
    prototypes_differ: [".extern .func f(.param .b32 x);\n.entry k() { call f, (1); }", ".visible .func f(.param .f32 x) { ret; }"];
    sizes_differ: [".extern .const .u32 table[4];", ".visible .const .u32 table[8];"];
    dynamic_shared_meets_a_definition: [".extern .shared .b8 tile[];", ".visible .shared .b8 tile[64];"];
    target_above_the_architecture: [".version 8.0 .target sm_90a"], arch("sm_100".parse().unwrap());
    targets_without_a_common_gpu: [".version 8.0 .target sm_90a", ".version 8.6 .target sm_100"];
    texturing_modes_differ: [
        ".version 8.0 .target sm_80, texmode_independent",
        ".entry k() { .reg .b64 t; .reg .b32 w; txq.width.b32 w, [t]; }",
    ];
    private_kernels_clash: [".entry k() { ret; }", ".entry k() { ret; }"];
    nothing_to_keep: [".entry render() { ret; }"], keep("rendre");
    library_not_found: [""], library("physics");
    no_inputs: [];
}
