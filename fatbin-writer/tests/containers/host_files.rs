//! Objects and archives, written and searched.

use std::io::Cursor;

use fatbin_writer::{
    Compression, FileKind, Host, HostInfo, HostObject, PassedOver, abridge, device_code_ranges,
    find_device_code, passed_over, passed_over_members,
};

use crate::samples::{archive, cubin, fatbin, host_object, ptx};

#[test]
fn the_fatbin_is_found_again_in_objects_and_archives() {
    let packed = fatbin("sm_90 compute_90", Compression::Lz4);
    for host in ["x86_64", "aarch64-unknown-linux-gnu"] {
        let host: Host = host.parse().unwrap();
        assert_eq!(host.to_string().parse(), Ok(host));
        let object = HostObject::new("k", &packed).unwrap().for_host(host);
        for (bytes, kind, member) in [
            (object.object().unwrap(), FileKind::Object, None),
            (object.archive().unwrap(), FileKind::Archive, Some("fatbin.o")),
        ] {
            assert_eq!(FileKind::of(&bytes), Some(kind));
            let found = find_device_code(&bytes).unwrap();
            let [container] = &found[..] else { panic!("{found:?}") };
            assert_eq!((container.size(), container.member()), (packed.len(), member));
        }
    }
}

#[test]
fn names_that_are_no_c_identifiers_are_refused() {
    let packed = fatbin("sm_90", Compression::None);
    for name in ["", "1k", "k[]; int main() {} //"] {
        assert!(HostObject::new(name, &packed).is_err());
    }
    assert!("x86_64-pc-windows-msvc".parse::<Host>().is_err());
}

#[test]
fn archive_members_are_told_by_their_contents() {
    let (text, code) = (ptx("8.0", "sm_80"), cubin("sm_90", 130));
    let bytes = archive(&[("a.o", text.as_bytes()), ("notes.ptx", b"hello"), ("b.o", &code)]);
    let found = find_device_code(&bytes).unwrap();
    let members: Vec<_> = found
        .iter()
        .map(|it| format!("{} {}", it.member().unwrap(), it.entries()[0].kind()))
        .collect();
    assert_eq!(members, ["a.o PTX", "b.o cubin"]);

    let error = find_device_code(&archive(&[("cut.o", &code[..100])])).unwrap_err().to_string();
    assert!(error.starts_with("in member `cut.o`: invalid cubin"), "{error}");
}

#[test]
fn a_program_without_the_sections_is_searched() {
    let packed = fatbin("sm_90", Compression::Lz4);
    let program = [b"MZ padding", &packed[..40], &packed, b"more", &packed].concat();
    assert_eq!(find_device_code(&program).unwrap().len(), 2);
}

#[test]
fn the_ranges_of_a_host_file_hold_all_that_is_found_in_it() {
    let packed = fatbin("sm_90 compute_90", Compression::Lz4);
    let sections =
        [(".data", &[0xda; 5000][..]), ("__nv_relfatbin", &packed), ("__nv_module_id", b"id\0")];
    let whole = host_object(&sections);
    let mut sparse = vec![0; whole.len()];
    for range in device_code_ranges(Cursor::new(&whole)).unwrap() {
        let range = range.start as usize..range.end as usize;
        sparse[range.clone()].copy_from_slice(&whole[range]);
    }
    let found = |bytes| format!("{:?}", find_device_code(bytes).unwrap());
    assert_eq!(found(&sparse), found(&whole));
    assert!(sparse[64..5064].iter().all(|&byte| byte == 0));

    let cut = whole[..whole.len() - 1].to_vec();
    for other in [host_object(&[(".data", &packed)]), cubin("sm_90", 130), cut] {
        assert_eq!(device_code_ranges(Cursor::new(other)), None);
    }
}

#[test]
fn an_abridged_file_gives_a_link_the_same() {
    let packed = fatbin("sm_90 compute_90", Compression::Lz4);
    let debug = (".debug_info", &[0xda; 50_001][..]);
    let relocatable = |fatbin| {
        let ids = [("__nv_module_id", &b"id\0"[..]), (".nvHRKE", b"k\0"), (".nvHRDI", b"v\0")];
        host_object(&[&[debug, ("__nv_relfatbin", fatbin)][..], &ids].concat())
    };
    let (object, damaged) = (relocatable(&packed), relocatable(&packed[..90]));
    let (host, whole) = (host_object(&[debug]), host_object(&[debug, (".nv_fatbin", &packed)]));
    let code = cubin("sm_90", 130);
    let library = archive(&[("a b.o", &object), ("h.o", &host), ("w.o", &whole), ("c", &code)]);
    let facts = |file: &[u8]| {
        let found = find_device_code(file).map(|all| {
            let entries = all.iter().flat_map(|it| it.entries()).map(|it| it.contents());
            format!("{all:?} {:?}", Vec::from_iter(entries))
        });
        (found, HostInfo::read(file), passed_over(file), passed_over_members(file))
    };
    for file in [&object, &damaged, &host, &whole, &library] {
        let abridged = abridge(Cursor::new(file)).unwrap();
        assert!(abridged.len() < file.len() - 49_000);
        assert_eq!(facts(&abridged), facts(file));
    }

    let mut shared_library = host_object(&[(".nv_fatbin", debug.1)]);
    shared_library[16] = 3;
    let abridged = abridge(Cursor::new(&shared_library)).unwrap();
    assert!(abridged.len() < 500);
    assert_eq!(passed_over(&abridged), Some(PassedOver::Binary));

    let with_host_ir = host_object(&[debug, (".gnu.lto_.symtab.0", b"")]);
    let cut = [&object, &library].map(|it| it[..it.len() - 9].to_vec());
    for other in [code, packed.clone(), with_host_ir].into_iter().chain(cut) {
        assert_eq!(abridge(Cursor::new(other)), None);
    }
}
