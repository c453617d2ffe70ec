use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::ast::StatementKind;
use crate::source::Source;
use crate::syntax::{Parsed, recovery};

const PLAIN: &str = ".version 9.0 .target sm_90\n.entry k()\n{\n\t.reg .b32 %r<9>;\n$L__BB0_1: // c\n\t.loc\t1 20 3\n\
    \t.loc 1 2 3, function_name $L__s+4, inlined_at 1 20 3\n\t@!%p1 ld.shared::cta.v2.u32 \t{%r10, x}, [%rd0+-8];\n\
    \t.loc 1 2 3, function_name $L__s+4, inlined_at 1 20 3\n\t.loc\t1 20 3\n\
    \t{ .reg .pred p; mad.lo.s32 %r1, %tid.x, -12, 0x1F; }\n\tadd.f32 %f01, 0f3F800000, 0d3FF0000000000000;\n\
    \t@%p1 mad.lo.s32 %r1234567, %r12345678, 123456789012, %rd0;\n\tshfl.up.b32 %r1|%p1, [ %rd1 + 4 ], { _, %r2 } ;\n\
    \t.param .align 8 .b8 param0[16];\n\tadd.f32 %f1, %f0, %f20;\n\t@p bra.uni $L__BB0_12;\n$L__BB0_2:\n\
    t: .branchtargets end;\nend:\n\tret;\n}\n.section .debug_info\n{\n$L__s:\n.b8 0\n.b8 7\n.b8 95\n.b8 255\n.b8 17, -1,200\n\
    .b32 .debug_loc+16\n.b64 end\n.b32 a-b\n}\n";

/// What is put in at each place, with `~` between.
const EDITS: &str = "~ ~\n~;~,~.~:~::~-~+~0~9999999999~_~$~%~x~U~e~|~!~{~}~[~]~(~<~>~=~/~//~/**/~call~WARP_SZ~inlined_at~.x~é~@~\x0C~\x1A~\r~\0";

/// The tree with the span of each statement and operand, and the errors.
fn described(parsed: &Parsed) -> String {
    let mut text = format!("{}{:?}", parsed.module, parsed.skipped);
    for body in parsed.module.functions().filter_map(|function| function.body.as_ref()) {
        for statement in &body.statements {
            text += &format!("\n{:?}", statement.span);
            if let StatementKind::Variable(variable) = &statement.kind {
                text += &format!("{:?}", variable.name_span);
            }
            statement.kind.walk_operands(&body.operands, &mut |id, _| {
                text += &format!("{:?}", body.operands.span(id))
            });
        }
    }
    parsed.diagnostics.iter().fold(text, |text, error| format!("{text}\n{error}"))
}

#[test]
fn plain_statements_are_taken() {
    let source = Source::new("m.ptx", &PLAIN[PLAIN.find("\t.reg").unwrap()..]);
    let mut builder = TreeBuilder::new(&source);
    builder.open_brace(Span::NONE);
    Shortcut::new().read(&mut builder);
    assert!(source.text()[builder.position() as usize..].starts_with("\nt: .branchtargets"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_grammar_alone_reads_the_same(
        at in 0..PLAIN.len(),
        removed in 0..2_usize,
        edit in prop::sample::select(EDITS.split('~').collect::<Vec<_>>()),
    ) {
        let source = Source::new("m.ptx", format!("{}{edit}{}", &PLAIN[..at], &PLAIN[at + removed..]));
        let [with, without] = [Some(Shortcut::new()), None].map(|shortcut| {
            let mut builder = TreeBuilder::new(&source);
            recovery::parse_all(&mut builder, shortcut);
            described(&builder.finish())
        });
        prop_assert_eq!(with, without, "{}", source.text());
    }
}
