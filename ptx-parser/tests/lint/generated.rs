//! Random functions against the definitions, and large ones against the limits.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ptx_parser::flow::{Block, Cfg, Dominators};
use ptx_parser::lint::{Level, Levels, lint};
use ptx_parser::scope::LocalId;

use crate::flow::Analysed;
use crate::{findings, module};

/// `A`, `B` and `C` stand for registers, `N` for a number and `L` for a label.
const INSTRUCTIONS: &[&str] = &[
    "mov.u32 A, N;",
    "mov.u32 A, %tid.x;",
    "mov.u32 A, tile;",
    "add.u32 A, B, C;",
    "sub.s32 A, B, N;",
    "mad.lo.s32 A, B, N, C;",
    "shl.b32 A, B, N;",
    "shr.s32 A, B, C;",
    "div.s32 A, B, N;",
    "rem.u32 A, B, N;",
    "or.b32 A, B, C;",
    "and.b32 A, B, N;",
    "bfe.u32 A, B, C, 5;",
    "mul.wide.s32 wide, A, N;",
    "mul.lo.s64 wide, wide, N;",
    "shl.b64 wide, wide, A;",
    "or.b64 wide, wide, 0x7fffffffffffffff;",
    "cvt.u32.u64 A, wide;",
    "setp.lt.u32 p, A, N;",
    "ld.shared.u32 A, [B+N];",
    "st.shared.u32 [A], B;",
    "cp.async.bulk.global.shared::cta.bulk_group [wide], [A], B;",
    "bar.sync 0;",
    "@p bra L;",
    "@p bra L;",
    "@!p bra L;",
    "bra L;",
    "@p ret;",
    "brx.idx A, table;",
];

/// These have guards or two results, which the definition of liveness here leaves out.
const SYNCHRONISATION: &[&str] = &[
    "@p bar.sync A, 32;",
    "bar.arrive 1, N;",
    "@p bar.warp.sync -1;",
    "mbarrier.init.shared.b64 [A], N;",
    "@p mbarrier.arrive.shared.b64 wide, [tile], B;",
    "mbarrier.try_wait.parity.shared.b64 p, [tile], A;",
    "shfl.sync.up.b32 A|p, B, C, N, -1;",
    "selp.u32 A, B, C, p;",
    "mov.u32 A, %ctaid.x;",
    "mov.b64 {A, B}, wide;",
    "st.shared.u64 [wide+N], wide;",
    "@p exit;",
];

fn function(more: &[&'static str]) -> impl Strategy<Value = String> + use<> {
    let number = prop::sample::select(&[0, 1, -1, 4, 31, 32, 64, i32::MAX, i32::MIN][..]);
    let line = (
        prop::sample::select([INSTRUCTIONS, more].concat()),
        [0..4, 0..4, 0..4],
        number,
        any::<usize>(),
    );
    prop::collection::vec(line, 1..40).prop_map(|lines| {
        let mut text = String::from(
            ".entry k() .reqntid 64 { .reg .b32 r<4>; .reg .b64 wide; .reg .pred p;
            .shared .align 16 .b8 tile[64]; table: .branchtargets at0, end;\n",
        );
        for (at, &(template, [a, b, c], number, label)) in lines.iter().enumerate() {
            let words = [('A', format!("r{a}")), ('B', format!("r{b}")), ('C', format!("r{c}"))];
            let others = [('N', number.to_string()), ('L', format!("at{}", label % lines.len()))];
            let filled = words
                .iter()
                .chain(&others)
                .fold(template.to_owned(), |it, (mark, word)| it.replace(*mark, word));
            text += &format!("at{at}: {filled}\n");
        }
        text + "end: ret; }"
    })
}

/// Whether a path leads from one block to another without entering `avoided`.
fn leads(cfg: &Cfg, from: Block, to: Block, avoided: Option<Block>) -> bool {
    let (mut seen, mut pending) = (Vec::from_iter(avoided), vec![from]);
    while let Some(block) = pending.pop() {
        if !seen.contains(&block) {
            seen.push(block);
            pending.extend(cfg.successors(block));
        }
    }
    Some(to) != avoided && seen.contains(&to)
}

/// Whether a path from a statement of a block on reads a register before writing it.
fn is_read(it: &Analysed, register: LocalId, block: Block, from: usize) -> bool {
    let (mut seen, mut pending) = (Vec::new(), vec![(block, from)]);
    while let Some((block, from)) = pending.pop() {
        let reads = |at| it.effects.reads(at).iter().any(|it| it.register == register);
        let writes = |at| it.effects.writes(at).iter().any(|it| it.register == register);
        match (from..it.cfg.statements(block).end).find(|&at| reads(at) || writes(at)) {
            Some(at) if reads(at) => return true,
            None if !seen.contains(&block) => {
                seen.push(block);
                pending.extend(
                    it.cfg
                        .successors(block)
                        .iter()
                        .map(|&next| (next, it.cfg.statements(next).start)),
                );
            }
            _ => {}
        }
    }
    false
}

fn all_rules() -> Levels {
    let mut levels = Levels::default();
    levels.set("all", Level::Warn).unwrap();
    levels
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn dominators_meet_their_definition(text in function(&[])) {
        let cfg = Analysed::new(&text).cfg;
        let (dominators, post) = (Dominators::new(&cfg), Dominators::post(&cfg));
        for (a, b) in cfg.blocks().flat_map(|a| cfg.blocks().map(move |b| (a, b))) {
            let through_a = |from, to| leads(&cfg, from, to, None) && !leads(&cfg, from, to, Some(a));
            prop_assert_eq!(dominators.dominates(a, b), through_a(Block::ENTRY, b));
            prop_assert_eq!(post.dominates(a, b), through_a(b, cfg.exit()));
        }
    }

    #[test]
    fn liveness_meets_its_definition(text in function(&[])) {
        let it = Analysed::new(&text);
        for block in it.cfg.blocks() {
            let statements = it.cfg.statements(block);
            for (register, _) in it.bindings.locals() {
                prop_assert_eq!(it.liveness.is_live_in(block, register), is_read(&it, register, block, statements.start));
                prop_assert_eq!(it.liveness.is_live_out(block, register), is_read(&it, register, block, statements.end));
            }
            for at in statements {
                let unread = it.effects.writes(at).first().is_some_and(|write| !is_read(&it, write.register, block, at + 1));
                prop_assert_eq!(it.liveness.is_dead(at), unread);
            }
        }
    }

    #[test]
    fn the_rules_take_any_function(text in function(SYNCHRONISATION)) {
        let module = ptx_parser::parse(&ptx_parser::Source::new("input.ptx", crate::with_header(&text))).module;
        prop_assert_eq!(lint(&module, &all_rules()), lint(&module, &all_rules()));
    }
}

/// A kernel whose body is `opening` for each number, and then `closing` for each in reverse.
fn repeated(count: usize, opening: &str, closing: &str) -> String {
    let part = |template: &str, number: usize| template.replace('#', &number.to_string()) + "\n";
    let body: String = (0..count)
        .map(|n| part(opening, n))
        .chain((0..count).rev().map(|n| part(closing, n)))
        .collect();
    format!(
        ".entry k() {{ .reg .b32 t, r<{count}>, never; .reg .pred p; mov.u32 t, %tid.x; setp.eq.u32 p, t, 0;
        st.shared.u32 [t], never; {body} }}"
    )
}

#[test]
fn deep_and_tangled_functions_need_no_stack_and_end_within_the_budget() {
    let shapes = [
        ("@p bra end#; bar.sync 0;", "end#: st.shared.u32 [t], t;"),
        ("top#: mov.u32 r#, t;", "add.u32 t, t, r#; @p bra top#;"),
        ("@p mov.u32 r#, t; @p bra next#; membar.cta; next#:", "st.shared.u32 [t], r#;"),
    ];
    for (opening, closing) in shapes {
        let text = repeated(4000, opening, closing);
        let work = move || {
            assert!(!lint(&module(&text), &all_rules()).is_empty());
            findings("uninitialised-register", &text).len()
        };
        let found =
            std::thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap().join().unwrap();
        assert_eq!(found, 1, "{opening}");
    }
}
