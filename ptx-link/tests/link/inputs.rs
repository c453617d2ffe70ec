//! Inputs that are not plain PTX text.

use std::fmt::Display;

use fatbin_writer::{Compression, FatbinWriter, HostObject, Image};
use ptx_link::{Error, Input, Linker, SymbolKind};
use ptx_parser::{Source, limits};

use crate::modules;

/// A fatbin whose entry for each target defines `which` as that target's number.
fn fatbin(targets: &[impl Display]) -> Vec<u8> {
    let mut writer = FatbinWriter::new(Compression::default());
    for target in targets {
        let number = target.to_string().replace('a', "");
        let text = format!(
            ".version 8.0\n.target sm_{target}\n.address_size 64\n.visible .global .u32 which = {number};"
        );
        writer.add(Image::ptx(&Source::new("lib.ptx", text)).unwrap()).unwrap();
    }
    writer.finish().unwrap()
}

#[test]
fn each_architecture_gets_the_best_entry() {
    let input = [Input::from_bytes("lib.fatbin", &fatbin(&[80, 75, 90])).unwrap()];
    let chosen =
        |linker: &Linker| linker.link(&input).map(|linked| linked.module.target().number());
    assert_eq!(chosen(&Linker::new()), Ok(75));
    assert_eq!(chosen(Linker::new().arch("sm_86".parse().unwrap())), Ok(80));
    assert_eq!(chosen(Linker::new().arch("sm_120".parse().unwrap())), Ok(90));
    let refusal = chosen(Linker::new().arch("sm_70".parse().unwrap())).unwrap_err();
    assert_eq!(
        refusal.to_string(),
        "lib.fatbin: error[wrong-target]: its PTX is for sm_75, sm_80, sm_90, not for sm_70"
    );
}

#[test]
fn a_suffixed_entry_is_taken_only_for_its_own_target() {
    let input = [Input::from_bytes("lib.fatbin", &fatbin(&["90a", "80", "90"])).unwrap()];
    for (arch, expected) in [("sm_90a", "sm_90a"), ("sm_90", "sm_90"), ("sm_120", "sm_90")] {
        let linked = Linker::new().arch(arch.parse().unwrap()).link(&input).unwrap();
        assert_eq!(linked.module.target().to_string(), expected);
    }
}

#[test]
fn entries_that_are_too_large_together_are_not_decompressed() {
    const DECOMPRESSED_SIZE: std::ops::Range<usize> = 72..80;
    let text = format!(".version 8.0 .target sm_80 {}", "\n".repeat(1000));
    let mut writer = FatbinWriter::new(Compression::Lz4);
    writer.add(Image::ptx_unchecked(text).unwrap()).unwrap();
    let mut bytes = writer.finish().unwrap();
    bytes[DECOMPRESSED_SIZE].copy_from_slice(&(limits::FATBIN_ENTRY_BYTES as u64).to_le_bytes());
    bytes.resize(2 * limits::FATBIN_ENTRY_BYTES / limits::EXPANSION as usize, 0);
    let error = Input::from_bytes("huge.fatbin", &bytes.repeat(2)).unwrap_err();
    assert_eq!(error.diagnostics()[0].code.name(), "link-too-large");
}

#[test]
fn the_modules_of_an_input_share_the_limit_on_ranges() {
    let count = limits::RANGE_VARIABLES;
    let module = |count| {
        let text = format!(".version 8.0 .target sm_80 .shared .u32 s<{count}>;");
        let mut writer = FatbinWriter::new(Compression::default());
        writer.add(Image::ptx_unchecked(text).unwrap()).unwrap();
        writer.finish().unwrap()
    };
    let input = Input::from_bytes("two.fatbin", &[module(1), module(count)].concat()).unwrap();
    let error = Linker::new().link(&[input]).unwrap_err();
    assert_eq!(error.diagnostics()[0].code.name(), "link-too-large");
}

#[test]
fn a_library_is_found_and_linked_once() {
    let folder = tempfile::tempdir().unwrap();
    let archive = HostObject::new("which", &fatbin(&[80])).unwrap().archive().unwrap();
    std::fs::write(folder.path().join("libwhich.a"), &archive).unwrap();
    let mut user = modules(&[".extern .global .u32 which; .global .u64 p = generic(which);"]);
    user.push(Input::from_bytes("a copy.a", &archive).unwrap());
    let linked = Linker::new()
        .library_folder(folder.path())
        .library("which")
        .library(":libwhich.a")
        .link(&user)
        .unwrap();
    assert!(linked.module.to_string().contains("which = 80"));
}

#[test]
fn a_truncated_container_is_named() {
    let Err(Error::Input(errors)) = Input::from_bytes("cut.fatbin", &fatbin(&[80])[..40]) else {
        panic!("it is not an error in the input")
    };
    assert_eq!(
        (errors[0].code.name(), errors[0].file_name()),
        ("invalid-input", Some("cut.fatbin"))
    );
}

#[test]
fn what_is_newer_than_the_table_passes_with_warnings() {
    let future = ".version 9.9 .target sm_130 .address_size 64 .entry k() { .reg .b32 r; teleport.b32 r, r; }";
    let linked = Linker::new().link(&modules(&[future, ""])).unwrap();
    assert!(
        linked.module.to_string().contains("teleport.b32 r, r;") && !linked.warnings.is_empty()
    );
}

#[test]
fn an_undeclared_name_cannot_borrow_another_modules_symbol() {
    let texts = [".visible .global .u32 x;", ".entry k() { .reg .b32 r; ld.global.u32 r, [x]; }"];
    assert_eq!(
        Linker::new().link(&modules(&texts)).unwrap_err().diagnostics()[0].file_name(),
        Some("b.ptx")
    );
}

#[test]
fn a_file_name_cannot_steer_the_terminal_through_the_map() {
    let input = Input::from_text("a\x1b[2J.ptx", ".version 8.0 .target sm_80 .entry k() { ret; }");
    let entry = &Linker::new().link(&[input]).unwrap().map[0];
    assert_eq!(entry.kind, SymbolKind::Kernel);
    assert!(entry.to_string().contains("defined: a␛[2J.ptx:1"), "{entry}");
}
