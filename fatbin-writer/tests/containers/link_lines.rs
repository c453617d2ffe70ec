//! The files on a link line. What is expected is what nvlink 13.5 does with objects like these.

use fatbin_writer::{
    Compression, HostInfo, HostUses, PassedOver, find_device_code, passed_over,
    passed_over_members, thin_archive_members,
};

use crate::samples::{archive, cubin, fatbin, host_object, ptx};

fn module(id: &str, kernels: &str) -> Vec<u8> {
    let code = fatbin("sm_90", Compression::None);
    let (id, kernels) = (format!("{id}\0"), kernels.replace(' ', "\0") + "\0");
    host_object(&[
        ("__nv_relfatbin", &code),
        ("__nv_module_id", id.as_bytes()),
        (".nvHRKE", kernels.as_bytes()),
        (".nvHRDE", b"counter\0"),
    ])
}

fn finished(ids: &str) -> Vec<u8> {
    let code = fatbin("sm_90", Compression::None);
    host_object(&[(".nv_fatbin", &code), ("__nv_module_id", ids.as_bytes())])
}

fn uses(files: &[&[u8]]) -> Option<HostUses> {
    HostUses::of(&files.iter().map(|file| HostInfo::read(file).unwrap()).collect::<Vec<_>>())
}

#[test]
fn each_module_of_a_merged_object_has_its_id() {
    let code = fatbin("sm_90", Compression::None).repeat(2);
    let ids = b"__NV_MODULE_ID\0\0_a\0\0\0def _z\0_b\0";
    let object = host_object(&[("__nv_relfatbin", &code), ("__nv_module_id", ids)]);
    let found = find_device_code(&object).unwrap();
    assert_eq!(found.iter().map(|it| it.module_id().unwrap()).collect::<Vec<_>>(), ["_a", "_b"]);

    let library = archive(&[("m.o", &module("_m", "k")), ("l.o", &finished("def _x\0\0def _y\0"))]);
    let info = HostInfo::read(&library).unwrap();
    assert_eq!(info.module_ids(), ["_m"]);
    assert_eq!(info.linked_module_ids(), ["_x", "_y"]);
    let found = find_device_code(&library).unwrap();
    let references = found[0].host_references().unwrap();
    assert_eq!([references.kernels(), references.variables()], [["k"], ["counter"]]);
}

#[test]
fn patterns_select_kernels() {
    let patterns = "_Z1k* ck __nv_static_a_*2sk* __nv_static_a_*2s* __nv_static_a_*plain";
    let uses = uses(&[&module("_a", patterns), &module("_b", "")]).unwrap();
    for name in ["_Z1kv", "_Z1k", "ck", "__nv_static_a__Z2sxv", "__nv_static_a_plain"] {
        assert!(uses.uses_kernel(name), "{name}");
    }
    for name in ["_Z2kkv", "ck2", "", "__nv_static_b__Z2skv", "__nv_static_a_plain2"] {
        assert!(!uses.uses_kernel(name), "{name}");
    }
}

#[test]
fn every_kernel_stays_unless_all_inputs_say_what_they_use() {
    let (launches, host_code) = (module("_a", "k"), host_object(&[]));
    let runtime = module("_0afad4c0_22_cuda_device_runtime_cu_f78b5b52", "copy");
    assert!(uses(&[&module("_a", ""), &runtime]).is_none());
    for other in [&host_code, &archive(&[("h.o", &host_code)]), &cubin("sm_90", 130)] {
        assert!(uses(&[&launches, other]).is_none());
    }
    let uses = uses(&[&launches, &runtime, b"GROUP ( libm.so.6 )", b"!<arch>\n"]).unwrap();
    assert!(uses.uses_kernel("copy"));
}

#[test]
fn a_file_without_linkable_code_says_why() {
    let (whole, relocatable) = (finished("__NV_MODULE_ID\0"), module("_a", ""));
    let mut library = whole.clone();
    library[16] = 3;
    let mixed = archive(&[("a.o", &relocatable), ("w.o", &whole), ("h.o", &host_object(&[]))]);
    let hidden = host_object(&[(".gnu.lto_.symtab.1", b"__fatbinwrap_a\0")]);
    let cases: [(&[u8], _); 14] = [
        (&relocatable, None),
        (&mixed, None),
        (&relocatable[..100], None),
        (b"INPUT is not PTX", None),
        (b"BC\xc0\xde nvptx64-nvidia-cuda", None),
        (b"BC\xc0\xde x86_64-pc-linux-gnu", Some(PassedOver::HostCode)),
        (&host_object(&[]), Some(PassedOver::HostCode)),
        (b"!<arch>\n", Some(PassedOver::HostCode)),
        (b"/* GNU ld script\n*/\nOUTPUT_FORMAT(elf64-x86-64)", Some(PassedOver::LinkerScript)),
        (&whole, Some(PassedOver::WholeProgram)),
        (&archive(&[("notes", b"hello"), ("w.o", &whole)]), Some(PassedOver::WholeProgram)),
        (&finished("def _a\0"), Some(PassedOver::DeviceLink)),
        (&library, Some(PassedOver::Binary)),
        (&hidden, Some(PassedOver::HostLto)),
    ];
    for (index, (file, reason)) in cases.into_iter().enumerate() {
        assert_eq!(passed_over(file), reason, "case {index}");
    }
    assert_eq!(passed_over_members(&mixed), [("w.o".to_owned(), PassedOver::WholeProgram)]);
}

#[test]
fn a_thin_archive_names_its_members() {
    let header = |name: &str, size: usize| format!("{name:<48}{size:<10}`\n");
    let names = "sub/a.o/\n/b.o/\n\n";
    let thin = ["!<thin>\n", &header("//", 16), names, &header("/0", 900), &header("/9", 70)];
    let members = thin_archive_members(thin.concat().as_bytes()).unwrap();
    assert_eq!(members, Some(vec!["sub/a.o".into(), "/b.o".into()]));
    assert_eq!(thin_archive_members(b"!<arch>\n"), Ok(None));
}

fn offload_binary(version: u64, image: &[u8]) -> Vec<u8> {
    let size = 72 + image.len().next_multiple_of(8);
    let entries = if version == 1 { 40 } else { 1 };
    let head =
        [0xad10_ff10 | version << 32, size as u64, 32, entries, 0, 0, 0, 72, image.len() as u64];
    let mut binary = [head.map(u64::to_le_bytes).as_flattened(), image].concat();
    binary.resize(size, 0);
    binary
}

#[test]
fn the_images_of_a_clang_object_are_grouped_by_module() {
    let (old, new, text) = (cubin("sm_80", 130), cubin("sm_90", 130), ptx("8.0", "sm_90"));
    let images = [&old, &new, text.as_bytes(), b"BC\xc0\xde", &old];
    for version in [1, 2] {
        let section = images.map(|image| offload_binary(version, image)).concat();
        let object = host_object(&[(".llvm.offloading", &section)]);
        let found = find_device_code(&object).unwrap();
        let shape: Vec<_> =
            found.iter().map(|it| (it.entries().len(), it.is_relocatable())).collect();
        assert_eq!((&shape[..], passed_over(&object)), (&[(3, true), (1, true)][..], None));
        assert!(find_device_code(&host_object(&[(".llvm.offloading", &section[..99])])).is_err());
    }
    let bitcode = host_object(&[(".llvm.offloading", &offload_binary(1, images[3]))]);
    assert_eq!(passed_over(&bitcode), Some(PassedOver::ForeignImages));
}
