//! `maybe-out-of-bounds-access`

use super::out_of_bounds_access::find;
use crate::lint::Report;
use crate::lint::analysis::FunctionFacts;
use crate::lint::rule::declare_rule;

declare_rule! {
    name: "maybe-out-of-bounds-access",
    group: Suspicious,
    check: Function(check),
    summary: "An access lies outside its variable, behind a test that may keep it from running.",
    reason: "
A compiler that unrolls a loop over a small array makes copies for elements that the array does not have. They
stand behind tests of the length, and never run unless the length is wrong.
",
    bad: "
.func (.reg .b32 third) fetch(.reg .b32 length) {
    .local .u32 pair[2];
    .reg .pred long;
    setp.gt.u32 long, length, 2;
    @long ld.local.u32 third, [pair+8];
}
",
    good: "
.func (.reg .b32 third) fetch(.reg .b32 length) {
    .local .u32 triple[3];
    .reg .pred long;
    setp.gt.u32 long, length, 2;
    @long ld.local.u32 third, [triple+8];
}
",
}

fn check(function: &FunctionFacts, report: &mut Report) {
    find(&RULE, true, function, report);
}
