//! What may follow the start of a mnemonic, against the table's own verdicts.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use ptx_parser::isa::rows::{self, gate_holds};
use ptx_parser::isa::{Mnemonic, continuations};
use ptx_parser::{Target, Version};

fn words(start: &str, rest: &[&str], target: &str) -> Vec<&'static str> {
    let found = continuations(start, rest, Version::LATEST, target.parse().unwrap());
    found.iter().map(|it| it.word).collect()
}

fn is_valid(mnemonic: &str, target: &str) -> bool {
    let target: Target = target.parse().unwrap();
    let mnemonic = Mnemonic::new(mnemonic);
    mnemonic.candidates().iter().any(|it| gate_holds(&it.gate(), Version::LATEST, target))
}

#[test]
fn only_what_goes_with_the_other_modifiers_and_the_header_is_offered() {
    let offers = |start, rest, target, word| words(start, rest, target).contains(&word);
    assert!(offers("ld", &[], "sm_80", "shared") && !offers("ld.global", &[], "sm_80", "shared"));
    assert!(offers("add", &[], "sm_90", "bf16") && !offers("add", &[], "sm_80", "bf16"));
    assert!(offers("add", &["s32"], "sm_80", "sat") && !offers("add", &["f64"], "sm_80", "sat"));
    assert!(offers("cp.async", &[], "sm_90", "bulk") && !offers("cp.async", &[], "sm_80", "bulk"));
    assert_eq!(words("frobnicate", &[], "sm_80"), [""; 0]);
    assert_eq!(words(&format!("add{}", ".rn".repeat(1000)), &[], "sm_80"), [""; 0]);
}

#[test]
fn following_the_offers_leads_to_a_valid_mnemonic() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    for target in ["sm_75", "sm_100a"] {
        for first in words("", &[], target) {
            let mut mnemonic = first.to_owned();
            while !is_valid(&mnemonic, target) {
                let offers = words(&mnemonic, &[], target);
                assert!(!offers.is_empty(), "{mnemonic} is a dead end on {target}");
                mnemonic = format!("{mnemonic}.{}", offers[rng.next_u32() as usize % offers.len()]);
            }
        }
    }
}

#[test]
fn each_modifier_of_a_valid_mnemonic_is_offered() {
    let (mut rng, target) = (TestRng::deterministic_rng(RngAlgorithm::XorShift), "sm_100a");
    let mut tried = 0;
    for (opcode, form) in rows::all().flat_map(|it| it.forms.iter().map(move |form| (it, form))) {
        let mut drawn =
            std::iter::repeat_with(|| crate::typed::draw(opcode.name, form, &mut rng)).take(20);
        let Some(mnemonic) = drawn.find(|it| is_valid(it, target)) else { continue };
        let parts: Vec<_> = mnemonic.split('.').collect();
        let at = rng.next_u32() as usize % parts.len();
        assert!(
            words(&parts[..at].join("."), &[], target).contains(&parts[at]),
            "{mnemonic}, word {at}"
        );
        tried += 1;
    }
    assert!(tried > 300, "{tried}");
}
