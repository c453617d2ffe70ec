//! `ptx pack` and `ptx inspect`, on PTX entries. The testsuite has the cases that need cubins.

use std::fs;

use serde_json::Value;

use crate::project::Project;

/// A folder with `80.ptx` and `90a.ptx`.
fn two_modules() -> Project {
    let folder = Project::with(&[]);
    for number in ["80", "90a"] {
        let text = format!(
            ".version 8.4\n.target sm_{number}\n.address_size 64\n\
             .visible .entry scale(.param .u64 data, .param .align 4 .b8 by[12])\n{{\n{}}}\n",
            "bar.sync 0;\n".repeat(20)
        );
        folder.write(&format!("{number}.ptx"), text);
    }
    folder
}

#[test]
fn inspect_explains_one_machine() {
    let folder = two_modules();
    folder.printed("pack 80.ptx 90a.ptx --ptxas-options -O2 --compress none -o x.fatbin", 0);
    insta::assert_snapshot!(folder.printed("inspect x.fatbin --gpu H100 --driver 535", 0), @r"
    x.fatbin: fatbin, 2 entries

      Entry  Kind  Target  Size  Stored  Codec  Details
          1  PTX   sm_80    360     360  -      .version 8.4, options -O2
          2  PTX   sm_90a   360     360  -      .version 8.4, options -O2

    Kernels of entry 2, whose resources the driver's compiler decides
      scale(.u64, .b8[12])

    What each GPU loads under driver 535 (CUDA 12.2)
      GPU    Generation  Such as  Loads
      sm_90  Hopper      H100     nothing (error 222): the driver does not know PTX 8.4; needs driver 550 (CUDA 12.4)
    ");
}

#[test]
fn json_has_an_object_for_each_entry_and_for_each_gpu_asked_about() {
    let folder = two_modules();
    folder.printed("pack 90a.ptx 80.ptx -o libx.a", 0);
    let objects = |arguments| -> Vec<Value> {
        folder
            .printed(arguments, 0)
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    };
    let entries = objects("inspect libx.a --format json");
    let summary: Vec<_> = entries
        .iter()
        .map(|it| format!("{} {} {}", it["kind"], it["arch"], it["compression"]))
        .collect();
    assert_eq!(summary, [r#""ptx" "sm_90a" "lz4""#, r#""ptx" "sm_80" "lz4""#]);
    assert_eq!(entries[0]["chosen_by"], serde_json::json!(["sm_90"]));
    assert_eq!(entries[0]["kernels"][0]["parameters"][1]["size"], 12);
    assert_eq!(objects("inspect libx.a --format json --gpu 7.5")[2]["error"], 209);
    assert!(String::from_utf8(folder.read("libx.h")).unwrap().contains(" x_fatbin[];"));
}

#[test]
fn a_refusal_names_the_cause_and_keeps_the_old_output() {
    let folder = two_modules();
    folder.write("x.fatbin", "old");
    folder.write("bad.ptx", ".version 8.0\n.target sm_80\n.entry k() { add.u32 %r1, 1; }\n");
    folder.write("k.cu", "__global__ void k() {}\n");
    let cases = [
        ("80.ptx 80.ptx", 1, "a second PTX for sm_80"),
        ("sm_90=90a.ptx", 1, "labelled sm_90 but was made for sm_90a"),
        ("80.ptx bad.ptx", 1, "bad.ptx:3"),
        ("k.cu", 1, "CUDA C++ source"),
        ("80.ptx missing.cubin", 2, "cannot read"),
        ("80.ptx --symbol k", 2, "ends in .o or .a"),
    ];
    for (inputs, status, expected) in cases {
        let printed = folder.printed(&format!("pack {inputs} -o x.fatbin"), status);
        assert!(printed.contains(expected), "{printed}");
        assert_eq!(folder.read("x.fatbin"), b"old");
    }
    assert!(folder.printed("pack 80.ptx -o 80.ptx", 2).contains("cannot end in .ptx"));
}

#[test]
fn an_unknown_instruction_passes_only_under_a_newer_version() {
    let folder = two_modules();
    for (version, options, status) in [("8.0", "", 1), ("8.0", " --no-check", 0), ("12.0", "", 0)] {
        folder.write(
            "k.ptx",
            format!(".version {version}\n.target sm_80\n.entry k() {{ novel.sync; }}"),
        );
        let printed = folder.printed(&format!("pack k.ptx -o x.fatbin{options}"), status);
        assert_eq!(printed.contains("novel"), options.is_empty(), "{printed}");
    }
}

#[test]
fn repacking_changes_only_the_codec() {
    let folder = two_modules();
    folder.printed("pack 80.ptx 90a.ptx -g --ptxas-options -O1 --compress none -o plain.fatbin", 0);
    folder.printed("pack plain.fatbin --compress zstd -o small.fatbin", 0);
    folder.printed("pack small.fatbin --compress none -o again.fatbin", 0);
    assert!(folder.read("small.fatbin").len() < folder.read("plain.fatbin").len());
    assert_eq!(folder.read("again.fatbin"), folder.read("plain.fatbin"));
}

#[test]
fn ptxas_options_are_given_as_to_build() {
    let folder = two_modules();
    for (given, meant) in [
        ("-O2,-maxntid=8,8 --ptxas-options -v", "-O2 -maxntid=8,8 -v"),
        ("-maxrregcount,32,-maxntid,8,8", "-maxrregcount 32 -maxntid 8,8"),
    ] {
        folder.printed(&format!("pack 80.ptx --ptxas-options {given} -o x.fatbin"), 0);
        assert!(folder.printed("inspect x.fatbin", 0).contains(&format!("options {meant}\n")));
    }
}

#[test]
fn utf_16_is_read_like_any_text() {
    let folder = two_modules();
    let text = format!("\u{feff}{}", String::from_utf8(folder.read("80.ptx")).unwrap());
    folder.write("wide.ptx", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    folder.printed("pack wide.ptx -o wide.fatbin", 0);
    folder.printed("pack 80.ptx -o narrow.fatbin", 0);
    assert_eq!(folder.read("wide.fatbin"), folder.read("narrow.fatbin"));
    assert!(folder.printed("inspect wide.ptx", 0).contains("scale(.u64, .b8[12])"));
}

#[test]
fn damage_is_an_error_and_extracts_nothing() {
    let folder = two_modules();
    folder.printed("pack 80.ptx 90a.ptx -o x.fatbin", 0);
    let mut bytes = folder.read("x.fatbin");
    folder.write("cut.fatbin", &bytes[..bytes.len() - 1]);
    assert!(folder.printed("inspect cut.fatbin", 1).contains("truncated"));

    let end = bytes.len();
    bytes[end - 40..].fill(0xff);
    folder.write("corrupt.fatbin", bytes);
    assert!(
        folder
            .printed("inspect corrupt.fatbin --extract out", 1)
            .contains("entry 2: invalid fatbin")
    );
    assert_eq!(fs::read_dir(folder.path("out")).unwrap().count(), 0);

    folder.write("empty", "");
    assert!(folder.printed("inspect empty", 1).contains("this file is empty"));
}

#[test]
fn a_wrong_label_is_a_warning_when_reading() {
    let folder = two_modules();
    folder.printed("pack 80.ptx -o x.fatbin", 0);
    let mut bytes = folder.read("x.fatbin");
    bytes[16 + 28] = 75;
    folder.write("x.fatbin", bytes);
    assert!(
        folder.printed("inspect x.fatbin", 0).contains("labelled sm_75 but was made for sm_80")
    );
}

#[test]
#[cfg(unix)]
fn names_from_the_input_reach_neither_paths_nor_the_terminal() {
    let folder = two_modules();
    let text = folder.read("80.ptx");
    let name = "../\x1b[2J\nup.ptx";
    let header = format!(
        "!<arch>\n{:<48}{:<10}`\n{name}",
        format!("#1/{}", name.len()),
        name.len() + text.len()
    );
    folder.write("x.a", [header.as_bytes(), &text].concat());
    folder.write("precious", "kept");
    fs::create_dir(folder.path("out")).unwrap();
    std::os::unix::fs::symlink("../precious", folder.path("out/x.1.sm_80.ptx")).unwrap();

    let printed = folder.printed("inspect x.a --extract out", 0);
    assert!(
        printed.contains("up.ptx") && !printed.contains('\x1b') && !printed.contains("\nup.ptx")
    );
    assert_eq!(folder.read("out/x.1.sm_80.ptx"), text);
    assert_eq!(folder.read("precious"), b"kept");
}

#[test]
fn pack_keeps_its_inputs_and_its_json_whole() {
    let folder = two_modules();
    folder.write("plain", folder.read("80.ptx"));
    assert!(folder.printed("pack sm_80=plain -o ./plain", 2).contains("would replace an input"));
    assert_eq!(folder.read("plain"), folder.read("80.ptx"));
    assert!(folder.printed("pack 80.ptx -o - --format json", 2).contains("standard output"));
}
