//! The parser and the printer, on every kind of statement and on damaged text.

use ptx_parser::ast::{Constant, Initial};
use ptx_parser::{CheckOptions, Module, Source, check, limits, parse};

const HEADER: &str = ".version 9.4\n.target sm_90\n.address_size 64\n";

fn module(items: &str) -> Module {
    parse(&Source::new("m.ptx", format!("{HEADER}{items}"))).into_result().unwrap()
}

fn errors(text: &str) -> Vec<String> {
    parse(&Source::new("m.ptx", text)).diagnostics.iter().map(ToString::to_string).collect()
}

#[test]
fn every_construct_prints_and_reads_back() {
    let printed = module(include_str!("syntax/everything.txt")).to_string();
    insta::assert_snapshot!(printed);
    assert_eq!(
        parse(&Source::new("printed.ptx", &printed)).into_result().unwrap().to_string(),
        printed
    );
}

#[test]
fn a_length_of_zero_is_an_open_one() {
    let module = module(".extern .shared .b32 a[0]; .global .b32 b[0] = {1, 2};");
    let found: Vec<_> = module.variables().map(|it| (it.size(), it.stride())).collect();
    assert_eq!(found, [(None, Some(1)), (Some(8), Some(4))]);
}

#[test]
fn large_section_data_does_not_turn_negative() {
    let printed = module(".section .debug_info { .b64 0xFFFFFFFFFFFFFFFF }").to_string();
    assert!(printed.contains(".b64 18446744073709551615\n"), "{printed}");
}

#[test]
fn constant_expressions_follow_the_rules_of_ptx() {
    for (text, value) in [
        ("1 + 2 * 3 - 4", Constant::Signed(3)),
        ("10 - 4 - 3", Constant::Signed(3)),
        ("1 << 4 | 1 == 1", Constant::Signed(17)),
        ("-8 >> 1", Constant::Signed(-4)),
        ("(.u64)-8 >> 62", Constant::Unsigned(3)),
        ("-1 < 1U", Constant::Signed(0)),
        ("0 ? 1 : 0 ? 2 : 3", Constant::Signed(3)),
        ("(0 ? 1U : -2) >> 1", Constant::Signed(-1)),
        ("010 + 0x10 + 0b10 + WARP_SZ", Constant::Signed(58)),
        ("0xFFFFFFFFFFFFFFFF", Constant::Unsigned(u64::MAX)),
        ("0xFF00(0x1234)", Constant::Signed(0x12)),
        ("1.5 * -.5e1", Constant::F64((-7.5_f64).to_bits())),
    ] {
        let module = module(&format!(".global .b64 x = {text};"));
        assert_eq!(
            module.variables().next().unwrap().initialiser,
            [Initial::Constant(value)],
            "{text}"
        );
    }
}

#[test]
fn a_constant_without_a_value_gives_one_error_that_says_why() {
    for (text, reason) in [
        ("-0f3F800000", "`0f` literal takes no sign"),
        ("-(0f3F800000)", "`0f` literal takes no sign"),
        ("2.0 * (0f3F800000)", "`0f` literal takes no sign"),
        ("1e400", "too large or too small"),
        ("1e-308", "too large or too small"),
        ("1.0 / 0.0", "divides by zero"),
        ("1 ? 1.0 : 2.0", "integers only"),
        ("1.0 + ", "expected a number, found `;`"),
    ] {
        let source = Source::new("m.ptx", format!("{HEADER}.global .f32 x = {text};"));
        let found = check(&source, &CheckOptions::default()).diagnostics;
        assert!(matches!(&found[..], [only] if only.message.contains(reason)), "{text}: {found:?}");
    }
}

#[test]
fn each_error_is_reported_once_and_the_rest_is_read() {
    let parsed =
        parse(&Source::new("m.ptx", format!("{HEADER}{}", include_str!("syntax/damaged.txt"))));
    let errors: Vec<_> = parsed.diagnostics.iter().map(ToString::to_string).collect();
    insta::assert_snapshot!(format!("{}\n\n{}", errors.join("\n"), parsed.module));
}

#[test]
fn files_as_editors_save_them_give_the_same_tree() {
    let clean = format!("{HEADER}// a comment\n.global .u32 x;\n");
    let utf16: Vec<u8> =
        format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        clean.replace('\n', "\r\n"),
        format!("\u{FEFF}{clean}"),
        format!("{clean}\0"),
        format!("{clean}\x1A"),
        clean.trim_end().into(),
        clean.replace("// a comment\n", "").replace('\n', "\r"),
    ];
    for bytes in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        let read = parse(&Source::from_bytes("m.ptx", &bytes)).into_result().unwrap();
        assert_eq!(read.to_string(), format!("{HEADER}.global .u32 x;\n"));
    }
}

#[test]
fn only_a_line_feed_ends_a_comment() {
    let items =
        ".entry k() {\n\tret; // was:\rtrap;\n\t.pragma \"nounroll\" // or:\r, \"other\"\n;}";
    let printed = module(items).to_string();
    assert!(
        printed.contains("nounroll") && !printed.contains("trap") && !printed.contains("other")
    );
}

#[test]
fn other_languages_are_named() {
    for (bytes, what) in [
        (&b" // nothing\n"[..], "empty"),
        (b"#include <cuda.h>\n__global__ void k() {}", "CUDA C++"),
        (b"; ModuleID = 'k'\ndefine void @k() {}", "LLVM IR"),
        (b".version 8.0\r.target sm_80 // note\r.entry k() {}\r", "carriage return alone"),
        (b"BC\xC0\xDE\x35\x14", "LLVM bitcode"),
        (b"\xED\x43\x4E\x7F\x01", "LTO IR"),
    ] {
        let diagnostics = parse(&Source::from_bytes("m.ptx", bytes)).diagnostics;
        assert!(
            matches!(&diagnostics[..], [only] if only.message.contains(what)),
            "{diagnostics:?}"
        );
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let body = |text: String| format!("{HEADER}.entry k() {{ {text}");
    for text in [
        body("{".repeat(100_000)),
        body(format!("mov.u32 a, {}1;", "(".repeat(100_000))),
        body(format!("mov.u32 a, {}1;", "-".repeat(100_000))),
        body("? ;\n".repeat(100_000)),
        body(".reg .b32 r<4000000000>; }".into()),
        body("t: .branchtargets l<4000000000>; }".into()),
        body(format!("t: .branchtargets {}<900000>; }}", "l".repeat(50_000))),
    ] {
        let errors = errors(&text);
        assert!(errors.len() <= limits::DIAGNOSTICS + 1);
        assert!(errors.last().unwrap().contains("limit-exceeded"), "{:?}", errors.last());
    }
}
