//! Ordinary CUDA builds with `ptx` in nvcc's place, on the programs of `data/drop-in`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::{CommandExt, Missing, Tool, data, ptx};

/// What the scenarios are written in. `$COMPILER` makes objects, and `ptx nvcc` links them.
const PRELUDE: &str = r#"
both=-arch=sm_90 sass=-gencode=arch=compute_90,code=sm_90
object() { name=$1; shift; $COMPILER -I. -Xcompiler -fPIC -dc "$name.cu" -o "$(echo "$name" | tr / _).o" "$@"; }
program() { ptx nvcc "$@" -o program; }
objects() { folder=$1; shift; object "$folder/callee" "$@"; object "$folder/main" "$@"; }
pair() { objects "$@"; shift; program "$@" ./*.o; }
mixed() { object "$1/callee" $sass; object "$1/main" $both; program $both ./*.o; }
"#;

/// Each script builds `program`, which prints "ok".
pub const SCENARIOS: [(&str, &str); 21] = [
    ("basic", "pair basic $both"),
    ("variables", "pair variables $both"),
    ("pointers", "pair pointers $both"),
    ("device_launch", "pair device-launch $both"),
    ("grid_sync", "pair grid-sync $both"),
    ("debug", "pair pointers $both -G"),
    ("line_info", "pair variables $both -lineinfo"),
    ("register_limit", "pair registers $both -maxrregcount=64"),
    ("machine_code_only", "pair basic $sass"),
    (
        "appended_flags",
        "export NVCC_APPEND_FLAGS=\"${NVCC_APPEND_FLAGS:-} -w -O2\"; pair basic $sass",
    ),
    ("older_target", "pair basic -arch=sm_80"),
    ("several_targets", "pair device-launch -gencode=arch=compute_80,code=sm_80 $sass --threads 2"),
    ("nvidia_lto", "pair basic $both -dlto"),
    ("mixed_variables", "mixed variables"),
    ("mixed_pointers", "mixed pointers"),
    ("one_command", "program $sass -I. -rdc=true basic/*.cu"),
    (
        "statics",
        "object statics/one/unit $sass; object statics/two/unit $both; object statics/main $both
         program $both ./*.o",
    ),
    ("host_libraries", "objects basic $both; program $both ./*.o -lm -lrt -ldl"),
    (
        "linked_twice",
        "objects basic $both; ptx nvcc $both -dlink ./*.o -o linked.o; program $both ./*.o",
    ),
    (
        "unlaunched_kernel",
        "objects basic $both; object unused/kernel $both
         ar rcT libthin.a unused_kernel.o basic_callee.o; program $both basic_main.o libthin.a",
    ),
    (
        "pointer_from_shared_library",
        "object library/library $both; object library/main $both
         ptx nvcc $both -shared library_library.o -o liblibrary.so
         program $both library_main.o -L. -llibrary -Xlinker -rpath=.",
    ),
];

/// A copy of the programs, in which `ptx` and one toolkit are on `PATH`.
#[derive(Debug)]
pub struct Workspace {
    folder: TempDir,
    nvcc: Tool,
}

impl Workspace {
    /// For the toolkit of this nvcc.
    pub fn new(nvcc: Tool) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut copy = Command::new("cp");
        copy.arg("-R").arg(data::folder()?.join("drop-in/.")).arg(folder.path()).run()?;
        Ok(Self { folder, nvcc })
    }

    /// The absolute path of a file in it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A shell that runs `script` and stops at the first failure.
    pub fn shell(&self, script: &str) -> Result<Command> {
        let ptx = ptx()?;
        let first = [ptx.path(), self.nvcc.path()].into_iter().filter_map(Path::parent);
        let rest = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(first.map(Path::to_owned).chain(env::split_paths(&rest)))?;
        let mut shell = Command::new("sh");
        shell.current_dir(&self.folder).env("PATH", path).env("PTX_CACHE_DIR", self.path("cache"));
        shell.env("COMPILER", "ptx nvcc").args(["-ec", &format!("{PRELUDE}{script}")]);
        Ok(shell)
    }

    /// Runs `script`, which has to succeed, and returns its standard output.
    pub fn run(&self, script: &str) -> Result<String> {
        self.shell(script)?.run()
    }

    /// Builds the CMake project into `build`, with no change but the compiler.
    pub fn build_with_cmake(&self, generator: &str) -> Result<()> {
        let program = if generator == "Ninja" { "ninja" } else { "make" };
        self.run(&format!("command -v cmake; command -v {program}"))
            .map_err(|_| Missing::Program(format!("no cmake or no {program}")))?;
        self.run(&format!(
            "cmake -B build -G '{generator}' -DCMAKE_CUDA_ARCHITECTURES=90-real \
             -DCMAKE_CUDA_COMPILER=ptx-nvcc; cmake --build build"
        ))
        .map(drop)
    }
}

/// The generators of CMake that are tested.
pub const GENERATORS: [&str; 2] = ["Ninja", "Unix Makefiles"];
