//! `ptx explain` and `ptx completions`

use serde_json::Value;

use crate::project::Project;

#[test]
fn explain_knows_every_kind_of_name() {
    let project = Project::with(&[]);
    let kinds = [
        ("divergent-barrier", "rule"),
        ("unused", "group"),
        ("shared-limit", "code"),
        ("ld.global.u32", "instruction"),
        ("H100", "target"),
        (".maxntid", "directive"),
        ("loc", "directive"),
        ("209", "driver-error"),
        ("CUDA_ERROR_INVALID_PTX", "driver-error"),
        ("cudaErrorUnsupportedPtxVersion", "driver-error"),
    ];
    for (name, kind) in
        kinds.into_iter().chain([("%tid", "instruction"), ("8.7", "version"), ("targets", "list")])
    {
        let answer: Value =
            serde_json::from_str(&project.ptx(&format!("explain {name} --format json")).stdout)
                .unwrap();
        assert_eq!([&answer["type"], &answer["kind"]], ["explanation", kind]);
    }
    insta::assert_snapshot!(
        project.ptx("explain sm_100f").stdout + &project.ptx("explain shared-limti").stderr
    );
    assert!(project.ptx("completions bash").stdout.contains("--no-config"));
}
