use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use ptx_toolchain::{check_outputs, write_file, write_files};

use crate::fake::{Machine, files_under};

#[test]
fn a_failure_replaces_nothing_and_leaves_nothing() {
    let machine = Machine::new();
    let (first, second) = (machine.path("x.o"), machine.path("absent/x.h"));
    write_file(&first, "old").unwrap();
    let error = write_files(&[(&first, b"new"), (&second, b"new")]).unwrap_err();
    assert!(error.to_string().contains("absent/x.h"), "{error}");
    assert_eq!(fs::read(&first).unwrap(), b"old");
    assert_eq!(files_under(&machine.path("")), [first]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_stream_that_fails_replaces_nothing() {
    let machine = Machine::new();
    let file = machine.path("x.ptx");
    write_file(&file, "old").unwrap();
    write_files(&[(file.clone(), "new"), ("/dev/full".into(), "new")]).unwrap_err();
    assert_eq!(fs::read(&file).unwrap(), b"old");
}

#[test]
fn an_output_is_known_by_any_of_its_names() {
    let machine = Machine::new();
    let [input, alias, folder, new] =
        ["input", "alias", "folder", "new"].map(|name| machine.path(name));
    fs::write(&input, "").unwrap();
    symlink(&input, &alias).unwrap();
    symlink(machine.path(""), &folder).unwrap();
    assert!(check_outputs([&alias], [&input]).is_err());
    assert!(check_outputs([&new, &folder.join("new")], [&input]).is_err());
    assert!(check_outputs([&new], [&input]).is_ok());
    assert!(check_outputs(["/dev/null"; 2], ["/dev/null"]).is_ok());
}

#[test]
fn links_and_permissions_survive() {
    let machine = Machine::new();
    let [plain, file, link] = ["plain", "file", "link"].map(|name| machine.path(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    write_file(&file, "old").unwrap();
    assert_eq!(mode(&file), mode(&plain));

    fs::set_permissions(&file, Permissions::from_mode(0o750)).unwrap();
    symlink(&file, &link).unwrap();
    write_file(&link, "new").unwrap();
    assert!(link.is_symlink());
    assert_eq!((fs::read(&file).unwrap(), mode(&file)), (b"new".to_vec(), 0o750));
}

#[test]
fn a_link_to_a_missing_file_is_followed() {
    let machine = Machine::new();
    let [file, link, circle] = ["file", "link", "circle"].map(|name| machine.path(name));
    symlink("file", &link).unwrap();
    assert!(check_outputs([&link, &file], [""; 0]).is_err());
    write_file(&link, "new").unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&file).unwrap(), b"new");

    symlink("circle", &circle).unwrap();
    assert!(write_file(&circle, "new").unwrap_err().to_string().contains("loop"));
}

#[test]
fn a_host_file_names_its_symbols_after_itself() {
    let mut writer = fatbin_writer::FatbinWriter::new(fatbin_writer::Compression::None);
    writer.add(fatbin_writer::Image::ptx_unchecked(".version 8.0 .target sm_80").unwrap()).unwrap();
    let fatbin = writer.finish().unwrap();
    for (path, name) in [
        ("out/libmy-kernels.a", "my_kernels"),
        ("libx.o", "libx"),
        ("3d é.o", "_3d__"),
        ("lib.a", "lib"),
    ] {
        let path = std::path::Path::new(path);
        let [_, (header, text)] = ptx_toolchain::host_files(path, &fatbin, None, None).unwrap();
        assert_eq!(header, path.with_extension("h"));
        assert!(String::from_utf8(text).unwrap().contains(&format!(" {name}_fatbin[];")), "{name}");
    }
}
