use super::*;

/// Kernels by target number, name and registers, of which 0 stands for PTX.
fn kernels(rows: &[(u16, &str, u64)]) -> Kernels {
    let mut kernels = Kernels::default();
    for &(target, name, registers) in rows {
        let stack = (!name.contains("recursive") || registers < 40).then_some(0);
        let resources =
            Resources([Some(registers), stack, Some(0), Some(100 - registers), Some(128)]);
        kernels.add(Target::sm(target), name, (registers > 0).then_some(resources));
    }
    kernels
}

fn pairs(old: &[(u16, &str, u64)], new: &[(u16, &str, u64)]) -> Vec<Pair> {
    pair(kernels(old), kernels(new), |name| Some(name.split('#').next()?.to_owned()))
}

fn codes(gate: &Gate, old: &[(u16, &str, u64)], new: &[(u16, &str, u64)]) -> Vec<String> {
    let found = gate.check(&pairs(old, new), str::to_owned);
    found.iter().map(|it| format!("{} {}", it.severity, it.code)).collect()
}

fn tolerating(name: &str, amount: &str) -> Gate {
    let mut gate = Gate::default();
    gate.set_tolerance(name, amount).unwrap();
    gate
}

#[test]
fn kernels_are_paired_by_target_and_name_or_by_a_plain_name_that_leaves_no_doubt() {
    let paired = |old, new| pairs(old, new).iter().filter(|it| it.resources().is_some()).count();
    assert_eq!(paired(&[(80, "k", 1)], &[(90, "k", 1)]), 1);
    assert_eq!(paired(&[(80, "k", 1), (86, "k", 1)], &[(90, "k", 1)]), 0);
    assert_eq!(paired(&[(80, "k#a", 1)], &[(80, "k#b", 1)]), 1);
    assert_eq!(paired(&[(80, "k#a", 1), (80, "k#c", 1)], &[(80, "k#b", 1)]), 0);
}

#[test]
fn a_tolerance_is_met_exactly_and_the_worst_copy_counts() {
    for (name, amount) in
        [("registers", "8"), ("registers", "25%"), ("occupancy", "8"), ("occupancy", "8%")]
    {
        let gate = tolerating(name, amount);
        let failures = |new| codes(&gate, &[(80, "k", 32)], new).len();
        assert_eq!(failures(&[(80, "k", 40)]) + failures(&[(80, "k", 2)]), 0, "{name} {amount}");
        assert_eq!(failures(&[(80, "k", 41), (80, "k", 32), (80, "k", 0)]), 1, "{name} {amount}");
    }
}

#[test]
fn a_stack_that_becomes_unknown_is_past_any_tolerance() {
    let (bounded, open) = (&[(80, "recursive", 32)], &[(80, "recursive", 40)]);
    for gate in [tolerating("stack", "1000000"), tolerating("stack", "1000%")] {
        assert_eq!(codes(&gate, bounded, open), ["error resource-regression"]);
        assert_eq!(codes(&gate, open, open), [""; 0]);
    }
}

#[test]
fn a_gate_that_measures_nothing_fails() {
    let (gate, code, ptx) = (tolerating("registers", "0"), (80, "k", 32), (80, "j", 0));
    assert_eq!(codes(&gate, &[ptx], &[ptx]), ["error not-measured"]);
    assert_eq!(codes(&gate, &[code], &[(80, "other", 32)]), ["error not-measured"]);
    assert_eq!(codes(&gate, &[code, (80, "j", 8)], &[code, ptx]), ["error not-measured"]);
    assert_eq!(codes(&gate, &[code, ptx], &[code, ptx]), ["warning not-measured"]);
    assert_eq!(codes(&tolerating("removed", "0"), &[ptx], &[ptx]), [""; 0]);
}
