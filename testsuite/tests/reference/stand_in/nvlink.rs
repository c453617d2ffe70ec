//! `ptx nvlink` and nvlink on the same command lines.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use fatbin_writer::Cubin;
use testsuite::drop_in::Workspace;
use testsuite::{Trial, test};

use super::workspace;

const SOURCES: [(&str, &str); 4] = [
    (
        "user",
        "__device__ int f(int);
         __global__ void k(int *p) { *p = f(*p); } __global__ void k() {} __global__ void idle() {}
         static __global__ void own() {} static __global__ void own_idle() {}
         namespace { template <class T> __global__ void generic(T) {} }
         extern \"C\" __global__ void c() {} extern \"C\" __global__ void c_idle() {}
         void launch() { k<<<1, 1>>>(0); own<<<1, 1>>>(); generic<<<1, 1>>>(1); c<<<1, 1>>>(); }",
    ),
    ("library", "__device__ int f(int x) { return x + 1; } __global__ void spare() {}"),
    (
        "parent",
        "__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); }
         void start() { parent<<<1, 1>>>(); }",
    ),
    ("whole", "__global__ void spare() {}"),
];

const SETUP: &str = r#"
for name in user library parent; do nvcc -w $both -dc $name.cu; done
nvcc -gencode arch=compute_90,code=lto_90 -dc library.cu -o lto.o; nvcc $both -r library.o -o partial.o
nvcc $both -c whole.cu; nvcc $both -dlink library.o -o early.o
echo 'int host;' > host.c; cc -c host.c; cc -shared host.c -o libhost.so
mkdir 'a b'; ar rc 'a b/libdevice.a' library.o; ar rcT libthin.a library.o
ar rc libmixed.a host.o library.o whole.o; ar rc libhostonly.a host.o; ar rc libempty.a
cp libmixed.a libboth.a; cp libhost.so libboth.so; cp library.o library.obj
ld -r library.o user.o -o merged.o
printf '"user.o"\r\n-L"a b" -ldevice' > options
"#;

const LINES: &[&str] = &[
    "user.o library.o",
    "library.obj",
    "merged.o",
    "user.o library.o --shared -report-arch -cpu-arch=X86_64 --host-ccbin gcc -m64",
    "user.o library.o --ignore-host-info",
    "user.o library.o --kernels-used=idle,spare",
    "user.o library.o -g",
    "user.o library.o host.o",
    "user.o library.o whole.o",
    "user.o library.o libhost.so libempty.a -L. -lhost -labsent",
    "user.o library.o -L . -l hostonly",
    "user.o library.o -L. -lboth",
    "user.o libmixed.a libmixed.a",
    "libthin.a user.o",
    "-optf options",
    "parent.o",
    "parent.o user.o library.o",
    "library.o early.o",
    "early.o library.o parent.o",
    "host.o",
    "whole.o",
    "user.o library.o -arch=sm_100",
    "user.o partial.o",
    "lto.o -dlto -nvvmpath=\"$(dirname \"$(command -v nvcc)\")/../nvvm\"",
    // These fail.
    "lto.o",
    "user.o library.o -arch=sm_100 -Werror",
    "user.o",
    "user.o library.o early.o",
    "library.o libmixed.a",
    "absent.o",
    "user.o library.o --no-such-option",
];

pub(super) fn tests() -> Vec<Trial> {
    vec![
        test("stand_in::nvlink::links_and_registers_the_same", links_and_registers_the_same),
        test("stand_in::nvlink::writes_one_cubin_or_nothing", writes_one_cubin_or_nothing),
    ]
}

/// The kernels and the lines of the registration file, if the link succeeds.
fn link(workspace: &Workspace, tool: &str, line: &str) -> Result<Option<[BTreeSet<String>; 2]>> {
    let script = format!(
        "rm -f ids.c; {tool} -arch=sm_90 --register-link-binaries=ids.c -o out {line} \
         -L\"$(dirname \"$(command -v nvcc)\")/../lib\" -lcudadevrt"
    );
    if !workspace.shell(&script)?.output()?.status.success() {
        return Ok(None);
    }
    let cubin = Cubin::parse(&fs::read(workspace.path("out"))?)?;
    let kernels = cubin.kernels().iter().map(|kernel| kernel.name.clone()).collect();
    let ids = fs::read_to_string(workspace.path("ids.c"))?;
    Ok(Some([kernels, ids.lines().map(str::to_owned).collect()]))
}

fn links_and_registers_the_same() -> Result<()> {
    let workspace = workspace()?;
    for (name, source) in SOURCES {
        fs::write(workspace.path(&format!("{name}.cu")), source)?;
    }
    workspace.run(SETUP)?;
    let mut differences = String::new();
    for line in LINES {
        let (ours, theirs) =
            (link(&workspace, "ptx nvlink", line)?, link(&workspace, "nvlink", line)?);
        if ours != theirs {
            differences += &format!("{line}\n  ours:   {ours:?}\n  nvlink: {theirs:?}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
    Ok(())
}

/// The cubin is streamed to a file, unless `-v` or a pipe needs it whole.
fn writes_one_cubin_or_nothing() -> Result<()> {
    let workspace = workspace()?;
    for (name, source) in &SOURCES[..2] {
        fs::write(workspace.path(&format!("{name}.cu")), source)?;
    }
    workspace.run(
        "nvcc -w -arch=sm_90 -dc user.cu library.cu; mkdir made
         link='ptx nvlink -arch=sm_90 user.o'
         $link library.o -o made/cubin; $link library.o -v -o whole; $link library.o -o /dev/stdout | cat > piped
         if $link -o made/cubin; then exit 1; fi",
    )?;
    let [streamed, whole, piped] =
        ["made/cubin", "whole", "piped"].map(|name| fs::read(workspace.path(name)).unwrap());
    assert!(!Cubin::parse(&streamed)?.kernels().is_empty());
    assert!(streamed == whole && streamed == piped);
    assert_eq!(fs::read_dir(workspace.path("made"))?.count(), 1);
    Ok(())
}
