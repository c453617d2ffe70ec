//! Reads and writes, the graph and liveness on small functions.

use ptx_parser::flow::{Access, Block, Cfg, Effects, Liveness};
use ptx_parser::isa::Mnemonics;
use ptx_parser::scope::{Bindings, Globals};
use ptx_parser::{Module, Source};

use crate::with_header;

/// The analyses of the last function of a text, which need not be valid.
pub(crate) struct Analysed {
    pub(crate) module: Module,
    pub(crate) bindings: Bindings,
    pub(crate) cfg: Cfg,
    pub(crate) effects: Effects,
    pub(crate) liveness: Liveness,
}

impl Analysed {
    pub(crate) fn new(text: &str) -> Self {
        let module =
            ptx_parser::parse(&Source::new("input.ptx", with_header(text))).into_result().unwrap();
        let function = module.functions().last().unwrap();
        let body = function.body.as_ref().unwrap();
        let bindings = Bindings::new(function, &Globals::new(&module), &module.names);
        let cfg = Cfg::new(body, &bindings, &module.names);
        let effects = Effects::new(body, &bindings, &module.names, &mut Mnemonics::default());
        let liveness = Liveness::new(&bindings, &cfg, &effects);
        Self { module, bindings, cfg, effects, liveness }
    }

    fn names(&self, accesses: &[Access]) -> String {
        accesses
            .iter()
            .map(|it| self.module.names.string(self.bindings[it.register].name))
            .collect()
    }

    fn successors(&self) -> Vec<Vec<usize>> {
        let of = |block| self.cfg.successors(block).iter().map(|it| it.index()).collect();
        self.cfg.blocks().map(of).collect()
    }
}

fn kernel(body: &str) -> Analysed {
    Analysed::new(&format!(
        ".func (.reg .b32 y) f(.reg .b32 x);
        .entry k() {{ .reg .b32 a, b, c; .reg .pred p, q; .reg .v2 .b32 v; .global .b32 g[4]; {body} }}"
    ))
}

#[test]
fn reads_and_writes_follow_the_roles_of_the_operands() {
    let cases = [
        ("add.u32 a, b, c;", "bc", "a", true),
        ("@!p mov.u32 a, %tid.x;", "p", "a", false),
        ("setp.lt.and.u32 p|q, a, 1, !q;", "aq", "pq", true),
        ("ld.shared.v2.u32 {a, _}, [b+4];", "b", "a", true),
        ("ld.global.u32 a, g[b];", "b", "a", true),
        ("st.shared.u32 [a], b;", "ab", "", true),
        ("mov.b32 v.x, a;", "a", "v", false),
        ("call (a), f, (b);", "b", "a", true),
        (
            "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {a, b}, 0, 0, p, 1, 1, 0, 0;",
            "abp",
            "ab",
            true,
        ),
        ("frobnicate.u32 a, b, [c];", "abc", "ab", false),
    ];
    for (instruction, reads, writes, overwrites) in cases {
        let it = kernel(instruction);
        let at = it.cfg.statements(Block::ENTRY).end - 1;
        let found = (
            it.names(it.effects.reads(at)),
            it.names(it.effects.writes(at)),
            it.effects.overwrites(at),
        );
        assert_eq!(found, (reads.into(), writes.into(), overwrites), "{instruction}");
        assert_eq!(it.effects.is_known(at), !instruction.starts_with("frobnicate"));
    }
}

#[test]
fn guards_tables_and_unknown_instructions_shape_the_graph() {
    let shape = |body| kernel(body).successors();
    assert_eq!(
        shape("@p bra L; @q ret; L: trap; exit;"),
        [vec![2, 1], vec![4, 2], vec![4], vec![4], vec![]]
    );
    assert_eq!(
        shape("T: .branchtargets A, B, A; brx.idx a, T; A: B: ret;"),
        [vec![3], vec![2], vec![4], vec![1, 2], vec![]]
    );
    assert_eq!(shape("L: frobnicate L; ret;"), [vec![1], vec![1, 2], vec![3], vec![]]);
    assert_eq!(Analysed::new(".entry k() { L: bra L; }").successors(), [vec![1], vec![1], vec![]]);
    assert_eq!(Analysed::new(".entry k() { }").successors(), [vec![1], vec![]]);
}

#[test]
fn liveness_understands_guards() {
    let is_live_at_entry = |body: &str| {
        let it = kernel(&format!("{body} st.shared.u32 [b], c;"));
        let (a, _) = it.bindings.locals().next().unwrap();
        it.liveness.is_live_in(Block::ENTRY, a)
    };
    assert!(is_live_at_entry("@p mov.u32 a, 1; mov.u32 c, a;"));
    assert!(!is_live_at_entry("@p mov.u32 a, 1; @p mov.u32 c, a;"));
    assert!(!is_live_at_entry("@p mov.u32 a, 1; @!p mov.u32 a, 2; mov.u32 c, a;"));
    assert!(is_live_at_entry("@p mov.u32 a, 1; not.pred p, p; @!p mov.u32 a, 2; mov.u32 c, a;"));
    assert!(is_live_at_entry("@p mov.u32 a, 1; L: @p mov.u32 c, a; not.pred p, p; @q bra L;"));
}
