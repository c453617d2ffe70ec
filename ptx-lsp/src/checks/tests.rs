//! The steps of checking, against a check of the whole.

use super::*;

const CALL: &str = "\t{ // a call\n\t.param .b32 p;\n\tst.param.b32 [p], %r0;\n\t.param .b32 r;\n\
    \tcall (r),\n\tf,\n\t(p);\n\tld.param.b32 %r1, [r];\n\t}\n";

/// Three kernels, of which the second is large, and a section. Each kernel has a finding of a rule.
fn module() -> String {
    let kernel = |name: &str, blocks: usize| {
        let block = |n| {
            format!(
                "L{n}:\n\t.loc 1 {n} 1\n\tadd.u32 %r0, %r0, {n}; // é\n{CALL}\t@%p bra L{};\n",
                n / 2
            )
        };
        format!(
            ".visible .entry {name}()\n{{\n\t.reg .b32 %r<4>;\n\t.reg .pred %p;\n\tst.global.u32 [g], %r3;\n\
             \tmov.u32 %r0, 0;\n\tsetp.eq.u32 %p, %r0, 1;\n{}\tret;\n}}\n",
            (0..blocks).map(block).collect::<String>()
        )
    };
    format!(
        "// ptx-lint: allow(non-ascii-comment)\n.version 8.0\n.target sm_80\n.address_size 64\n.file 1 \"k.cu\"\n\
         .global .u32 g;\n.extern .func (.param .b32 r) f(.param .b32 p);\n{}{}{}\
         .section .debug_info\n{{\nstart:\n.b8 1\n.b32 start\n.b16 2\n}}\n",
        kernel("first", 2),
        kernel("large", 420),
        kernel("last", 2)
    )
}

struct Session {
    document: Document,
    checks: Checks,
}

impl Session {
    fn new(text: String) -> Self {
        let document = Document::new("untitled:k".into(), "k.ptx".into(), text);
        let mut this = Self { document, checks: Checks::new() };
        this.step();
        this
    }

    /// Replaces the first `old` from `after` on.
    fn edit(&mut self, after: &str, old: &str, new: &str) {
        let text = self.document.text.as_str();
        let from = text.find(after).unwrap();
        let start = from + text[from..].find(old).unwrap();
        self.checks.edited(&self.document.replace(start..start + old.len(), new));
    }

    /// Runs the next check, and says whether that was of the whole text.
    fn step(&mut self) -> bool {
        let job = self
            .checks
            .immediate(&self.document)
            .unwrap_or_else(|| self.checks.background(&self.document));
        let report = job.run();
        let is_whole = matches!(report.outcome, Outcome::Whole(_));
        self.checks.accept(report);
        is_whole
    }

    fn found(&self, with_rules: bool) -> Vec<(&'static str, Range<usize>)> {
        let findings = self.checks.findings.iter().filter(|it| with_rules || !it.is_from_rule());
        findings.map(|it| (it.code, it.bytes.clone())).collect()
    }

    fn afresh(&self) -> Self {
        Self::new(self.document.text.as_str().to_owned())
    }
}

#[test]
fn the_first_step_has_the_errors_of_an_edit_and_the_second_the_findings_of_its_function() {
    assert!(module().len() > SMALL_TEXT_BYTES);
    let mut session = Session::new(module());
    assert_eq!(
        session.found(true).iter().map(|it| it.0).collect::<Vec<_>>(),
        ["uninitialised-register"; 3]
    );
    // The text is never checked whole in between, so the outline has to follow all of this.
    for (after, old, new, errors) in [
        ("L200:", "add.u32", "add.u3", 1),
        ("L200:", "add.u3", "add.u32", 0),
        ("L201:", ";", "", 1),
        ("L201:", " // é", "; // é", 0),
        ("L202:", "bra L101", "bra L419", 0),
        ("L203:", "bra L101", "bra L420", 1),
        ("L203:", "bra L420", "bra L1", 0),
        ("L204:", "[r]", "[q]", 1),
        ("L204:", "[q]", "[r]", 0),
        ("L10:", "\n", "\n\t.reg .b32 fresh;\n", 0),
        ("L300:", "%r0, 300", "fresh, 300", 0),
        ("L301:", "\n", "\n\tmov.b64 {%r1,\n", 1),
        ("L301:", "\tmov.b64 {%r1,", "", 0),
        ("L302:", "\tadd", "//\tadd", 0),
        ("L303:", "add", "/* 😀 */ add.b32 %r0, %r0, 1; add", 1),
        ("L303:", "add.b32", "and.b32", 0),
        (".entry large", "%r3", "%r4", 1),
        (".entry large", "%r4", "3", 0),
    ] {
        session.edit(after, old, new);
        let whole = session.afresh();
        assert!(
            !session.step() && session.found(false).len() == errors,
            "{new}: {:?}",
            session.found(false)
        );
        assert_eq!(session.found(false), whole.found(false), "{new}");
        assert!(!session.step());
        assert_eq!(session.found(true), whole.found(true), "{new}");
    }
}

#[test]
fn a_small_function_a_declaration_and_a_section_take_one_step() {
    let mut session = Session::new(module());
    for (after, old, new) in [
        (".entry last", "%r3", "%r0x"),
        (".entry last", "%r0x", "%r2"),
        (".file", "\n", "\n.global .u3 h;\n"),
        (".file", ".u3 h", ".u32 h"),
        (".section", ".b16 2", ".b16 200000"),
        (".section", "200000", "2"),
    ] {
        session.edit(after, old, new);
        assert!(!session.step());
        assert_eq!(session.found(true), session.afresh().found(true), "{new}");
    }
}

#[test]
fn the_rules_see_what_an_edited_function_calls() {
    let added = ".func meet() { bar.sync 0; }\n.func relay() { call meet; }\n.entry caller()\n{\n\
        .reg .b32 t; .reg .pred odd; mov.u32 t, %tid.x; and.b32 t, t, 1; setp.eq.u32 odd, t, 1;\n\
        call relay; mov.u32 t, 0; st.global.u32 [g], t;\n}\n";
    let mut session = Session::new(module() + added);
    session.edit(".entry caller", "call relay", "@odd call relay");
    assert!(!session.step());
    assert_eq!(session.found(true).last().unwrap().0, "divergent-barrier");
}

#[test]
fn an_edit_across_functions_leads_to_a_check_of_the_whole_and_a_stale_report_is_dropped() {
    let mut session = Session::new(module());
    session.edit(".entry first", "ret;\n}", "");
    let stale = session.checks.whole(&session.document).run();
    session.edit(".entry last", "%r3", "%r9");
    assert!(!session.checks.accept(stale) && session.step());
    assert_eq!(session.found(true), session.afresh().found(true));
}
