//! Real architectures, tolerance of newer PTX, and what a module requires.

use ptx_parser::{CheckOptions, Requirements, Target, Version};

use crate::{checked, codes};

fn target(name: &str) -> Target {
    name.parse().unwrap()
}

#[test]
fn the_real_architecture_sets_the_shared_limit() {
    let text = ".entry k() { .shared .b8 tile[100000]; }";
    let on = |name| codes(text, &CheckOptions::default().arch(target(name)));
    assert_eq!(on("sm_90"), ["error shared-limit"]);
    assert!(on("sm_90a").is_empty());
    assert_eq!(on("sm_80"), ["error wrong-architecture", "error shared-limit"]);
}

#[test]
fn a_launched_kernel_has_its_own_shared_memory() {
    let text = ".entry child() { .shared .b8 a[40000]; }
        .shared .b8 b[40000];
        .entry parent() { .reg .b64 r; mov.u64 r, child; st.shared.u8 [b], 0; }";
    assert!(codes(text, &CheckOptions::default()).is_empty());
}

#[test]
fn newer_ptx_can_pass_with_warnings() {
    let newer = CheckOptions::default().allow_newer(true);
    let twice = ".entry k() { teleport; teleport; }";
    assert_eq!(codes(twice, &CheckOptions::default()), ["error unknown-instruction"; 2]);
    assert_eq!(codes(twice, &newer), ["warning unknown-instruction"]);

    let body = ".entry k() { .reg .b32 r; mov.u32 r, %newid; abs.u32 r, r; mov.u32 r, typo; }";
    assert_eq!(
        codes(body, &newer),
        ["error undeclared-name", "error illegal-modifier", "error undeclared-name"]
    );
    assert_eq!(
        codes(&format!("!.version 12.0 .target sm_150 {body}"), &newer),
        [
            "warning unknown-version",
            "warning unknown-target",
            "warning undeclared-name",
            "warning illegal-modifier",
            "error undeclared-name"
        ]
    );
    assert_eq!(
        codes("!.version 7.9 .target sm_80f", &newer),
        ["error unknown-version", "error unknown-target"]
    );
    assert_eq!(codes("!.version 8.0 .target sm_85", &newer), ["warning unknown-target"]);
    assert_eq!(
        codes("!.version 8.0 .target sm_40 .entry k() { ret.param; }", &newer),
        ["error unknown-target", "error illegal-modifier"]
    );
}

#[test]
fn deferring_instructions_still_refuses_undeclared_names() {
    let text = ".entry k() { .reg .b32 r; abs.u32 r, r; mov.u32 r, typo; }";
    let deferred = CheckOptions::default().defer_instructions(true);
    assert_eq!(codes(text, &deferred), ["warning illegal-modifier", "error undeclared-name"]);
}

#[test]
fn requirements_name_the_line_that_forces_them() {
    let module = checked(
        ".entry small() { ret; }\n.entry k(.param .b8 a[5000]) {\nfence.sc.gpu; }",
        &CheckOptions::default(),
    )
    .module;
    let needs = Requirements::of(&module);
    assert_eq!(needs.targets().next(), Some(target("sm_70")));
    assert_eq!(needs.lowest_version(target("sm_80")), Some(Version::new(8, 1)));
    assert_eq!(
        module.place(needs.version_reason(target("sm_80")).unwrap().span()).unwrap().line(),
        5
    );
    assert_eq!(needs.lowest_version(target("sm_120")), Some(Version::new(8, 7)));
    assert!(needs.version_reason(target("sm_120")).is_none());
}

#[test]
fn requirements_have_upper_bounds_too() {
    let needs = |text| Requirements::of(&checked(text, &CheckOptions::default()).module);
    let hopper = needs(".entry k() { wgmma.fence.sync.aligned; }");
    assert_eq!(hopper.targets().collect::<Vec<_>>(), [target("sm_90a")]);
    let legacy = needs(".entry k() { .reg .b32 r; shfl.idx.b32 r, r, 0, 31; }");
    assert_eq!(legacy.targets().last(), Some(target("sm_75")));
}
