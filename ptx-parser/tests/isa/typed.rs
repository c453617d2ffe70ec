//! Typed instructions, against every form of the table.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use ptx_parser::ast::{self, Constant, Names, Operand, Operands};
use ptx_parser::isa::rows::{self, Candidate, Form, Kind, Layout};
use ptx_parser::isa::typed::modifier::{Comparison, Rounding, Type};
use ptx_parser::isa::typed::{Add, Codec, Instruction, Min, Setp};
use ptx_parser::isa::{Mnemonic, Role};

/// A mnemonic with a random modifier in each required slot and in some optional ones.
pub(crate) fn draw(opcode: &str, form: &Form, rng: &mut TestRng) -> String {
    let mut words = vec![opcode];
    for slot in &form.slots {
        if !slot.optional || rng.next_u32().is_multiple_of(3) {
            words.push(&slot.values[rng.next_u32() as usize % slot.values.len()]);
        }
    }
    words.join(".")
}

/// Every operand that `candidate` has, each a different constant in the right brackets.
fn operands(candidate: &Candidate, pool: &mut Operands) -> Vec<Operand> {
    let mut numbers = (0..).map(|number| Operand::Constant(Constant::Signed(number)));
    let mut written = Vec::new();
    for group in candidate.groups() {
        let expected = &candidate.operands()[group.operands.clone()];
        let parts = expected.iter().map(|expected| match expected.count {
            0 if expected.takes(Kind::List) => Operand::List(pool.list(numbers.next())),
            0 => numbers.next().unwrap(),
            count => Operand::Vector(pool.list(numbers.by_ref().take(count))),
        });
        let parts: Vec<_> = parts.collect();
        written.push(match group.layout {
            Layout::Plain => parts[0],
            Layout::Pair => Operand::Pair(pool.list(parts)),
            Layout::Address | Layout::Brackets => Operand::Address(pool.list(parts)),
        });
    }
    written
}

/// The modifiers in sorted order, and the operands with their nesting but without their places in the pool.
fn essence(
    instruction: &ast::Instruction,
    names: &Names,
    pool: &Operands,
) -> (Vec<String>, Vec<String>) {
    let mut words: Vec<_> =
        names.text(instruction.mnemonic).split('.').map(str::to_owned).collect();
    words.sort();
    let mut operands = Vec::new();
    pool.walk(instruction.operands, &mut |_, operand| {
        operands.push(match operand.children().len() {
            0 => format!("{operand:?}"),
            length => format!("{:?} of {length}", std::mem::discriminant(&operand)),
        });
    });
    (words, operands)
}

#[test]
fn every_form_decodes_and_encodes_back() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let (mut names, mut pool, mut codec) =
        (Names::default(), Operands::default(), Codec::default());
    for (opcode, form) in rows::all().flat_map(|it| it.forms.iter().map(move |form| (it, form))) {
        let drawn = std::iter::repeat_with(|| draw(opcode.name, form, &mut rng)).take(3000);
        let instances = drawn.filter_map(|text| {
            let mnemonic = Mnemonic::new(&text);
            let candidate =
                mnemonic.candidates().iter().find(|it| std::ptr::eq(it.form(), form))?;
            Some((text, candidate.clone()))
        });
        let instances: Vec<_> = instances.take(4).collect();
        assert!(!instances.is_empty(), "no instance of `{}`", form.synopsis(opcode.name));
        for (text, candidate) in instances {
            let written = operands(&candidate, &mut pool);
            let compact = ast::Instruction::new(names.symbol(&text), pool.list(written));
            let typed = codec.decode(&compact, &names, &pool).expect(&text).map(|id| pool.get(id));
            assert_eq!(typed.name(), opcode.name);
            let again = codec.encode(&typed, &mut names, &mut pool).expect(&text);
            assert_eq!(essence(&again, &names, &pool), essence(&compact, &names, &pool));
            let modifiers = |it: Instruction<_>| it.map(|_| ());
            assert_eq!(codec.decode(&again, &names, &pool).map(modifiers), Some(typed.map(|_| ())));
        }
    }
}

#[test]
fn encoding_refuses_what_no_form_has() {
    let (mut names, mut pool, mut codec) =
        (Names::default(), Operands::default(), Codec::default());
    let r = Operand::Name(names.name("%r"));
    let mut refusal = |instruction: Instruction<Operand>| {
        codec.encode(&instruction, &mut names, &mut pool).unwrap_err().to_string()
    };
    let refusals = [
        refusal(Add::new(Type::S32, r, r, r).rnd(Rounding::Rn).into()),
        refusal(Add::new(Type::Pred, r, r, r).into()),
        refusal(Min::new(Type::F64, r, r, r).c(r).into()),
        refusal(Setp::new(Comparison::Eq, Type::S32, r, r, r).c(r).into()),
    ];
    insta::assert_snapshot!(refusals.join("\n"));
}

#[test]
fn operands_are_listed_with_their_roles() {
    let compare = Instruction::from(Setp::new(Comparison::Lt, Type::F32, 1, 2, 3).q(4));
    let expected =
        [("p", Role::Write, 1), ("a", Role::Read, 2), ("b", Role::Read, 3), ("q", Role::Write, 4)];
    assert_eq!(compare.operands().collect::<Vec<_>>(), expected);
    assert_eq!(format!("{compare:?}"), "setp { cmp: .lt, type: .f32, p: 1, a: 2, b: 3, q: 4 }");
}
