//! What analyses learn about an instruction.

use ptx_parser::isa::{Mnemonic, Mnemonics};

use crate::module;

/// Each operand as `name:role`, with the state space of an address.
fn roles(code: &str) -> Option<String> {
    let module = module("9.0 sm_90a", code);
    let body = module.functions().next()?.body.as_ref()?;
    let (_, instruction) = body.instructions().next()?;
    let (mut mnemonics, mut uses) = (Mnemonics::default(), Vec::new());
    let mnemonic = mnemonics.resolve(&module.names, instruction.mnemonic);
    let known = mnemonic.operands(&body.operands, instruction, |it| {
        uses.push(format!(
            "{}:{:?}{}",
            it.name,
            it.role,
            it.space.map_or(String::new(), |it| format!("({it})"))
        ));
    });
    known.then(|| uses.join(" "))
}

#[test]
fn operands_get_names_and_roles() {
    for (code, expected) in [
        ("setp.lt.and.s32 %p|%q, %r0, 1, !%p", "p:Write q:Write a:Read b:Read c:Read"),
        ("st.shared.v2.b32 [tile], {%r0, %r1}", "a:Store(shared) b:Read"),
        ("atom.cas.b32 %r0, [%rd0], %r1, %r2", "d:Write a:Modify(generic) b:Read c:Read"),
        (
            "call (%r0), %rd0, (%r1), again",
            "results:Write callee:Read arguments:Read prototype:Read",
        ),
        ("call %rd0, again", "callee:Read prototype:Read"),
        (
            "tex.1d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%rd0, {%f0}], {%r0}",
            "d:Write texture:Read coordinates:Read offset:Read",
        ),
        (
            "tex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%rd0, %rd1, {%f0, %f1}], %f2",
            "d:Write texture:Read sampler:Read coordinates:Read compare:Read",
        ),
    ] {
        assert_eq!(roles(code).as_deref(), Some(expected), "{code}");
    }
    assert_eq!(roles("add.s32 %r0, %r1"), None);
    assert_eq!(roles("teleport %r0"), None);
}

#[test]
fn memory_the_carry_flag_and_other_lanes_are_not_pure() {
    for text in ["add.s32", "mad.wide.u16", "cvt.rn.f16.f32", "mov.b64", "cvta.to.global.u64"] {
        assert!(Mnemonic::new(text).is_pure(), "{text}");
    }
    for text in [
        "add.cc.u32",
        "addc.u32",
        "mad.lo.cc.u32",
        "ld.const.u32",
        "activemask.b32",
        "alloca.u64",
        "teleport",
    ] {
        assert!(!Mnemonic::new(text).is_pure(), "{text}");
    }
}
