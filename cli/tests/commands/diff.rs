//! `ptx diff` and `--kernel`, on PTX. The testsuite has the cases that need cubins.

use crate::project::{BROKEN, Project};

fn two_versions() -> Project {
    let kernels = |names: [&str; 2]| {
        names.map(|name| format!(".visible .entry {name}() {{ ret; }}\n")).concat()
    };
    Project::with(&[
        ("old.ptx", &kernels(["kept", "gone"])),
        ("new.ptx", &kernels(["kept", "_Z5scalef"])),
    ])
}

#[test]
fn kernels_that_come_and_go_fail_only_past_a_tolerance() {
    let project = two_versions();
    insta::assert_snapshot!(
        project.printed("diff old.ptx new.ptx --tolerance added=1,removed=0 --format short", 1)
    );
    project.printed("diff old.ptx new.ptx", 0);
    project.write("ptx.toml", "diff.tolerance.added = 0");
    project.printed("diff old.ptx new.ptx", 1);
    for flags in ["--no-config", "--tolerance added=1", "--kernel kept"] {
        project.printed(&format!("diff old.ptx new.ptx {flags}"), 0);
    }
}

#[test]
fn a_gate_cannot_pass_by_mistake() {
    let project = two_versions();
    project.write("broken.ptx", format!("{}{BROKEN}", crate::project::HEADER));
    for (arguments, status, words) in [
        ("new.ptx --limit registers=64", 1, "not-measured"),
        ("new.ptx --kernel kpet", 1, "no-such-kernel"),
        ("new.ptx --gpu sm_75", 1, "no cubin or PTX for sm_75"),
        ("broken.ptx", 1, "undeclared-name"),
        ("absent.ptx", 2, "absent.ptx"),
        ("new.ptx --tolerance register=1", 2, "did you mean `registers`"),
        ("new.ptx --tolerance stack=-1", 2, "whole number"),
        ("new.ptx --tolerance stack=NaN%", 2, "percentage"),
        ("new.ptx --limit stack=5%", 2, "whole number"),
        ("new.ptx --limit stack", 2, "`=`"),
    ] {
        let printed = project.printed(&format!("diff old.ptx {arguments}"), status);
        assert!(printed.contains(words), "{arguments}: {printed}");
    }
    project.write("ptx.toml", "[diff.limit]\ncode_size = 1");
    assert!(project.printed("diff old.ptx new.ptx", 2).contains("did you mean `code-size`"));
}

#[test]
fn inspect_takes_kernels_by_either_name() {
    let project = two_versions();
    for pattern in ["scale(float)", "_Z5", "s*e"] {
        for format in ["human", "json"] {
            let printed =
                project.printed(&format!("inspect new.ptx -k {pattern} --format {format}"), 0);
            assert!(printed.contains("_Z5scalef") && !printed.contains("kept"), "{printed}");
        }
    }
    assert!(project.printed("inspect new.ptx -k kept -k gone", 1).contains("no kernel has `gone`"));
}
