//! A folder that plays a machine, and scripts that play its tools.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ptx_toolchain::{Cache, Env, Runner, Toolchain};
use tempfile::TempDir;

/// Writes an ELF header with no tables, then the input and the arguments, as its cubin.
pub(crate) const ASSEMBLE: &str = r#"{ printf '\177ELF\2\1\1'; head -c 57 /dev/zero; cat module.ptx; echo " $*"; } > module.cubin"#;

pub(crate) struct Machine {
    root: TempDir,
    pub(crate) env: Env,
}

impl Machine {
    /// A machine with a home folder and none of the variables that lead to CUDA.
    pub(crate) fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let unset = "PTXAS NVCC NVLINK CUDA_HOME CUDA_PATH PATH CONDA_PREFIX VIRTUAL_ENV PYTHONPATH \
                     PTX_CACHE_DIR PTX_CACHE_SIZE PTX_NO_CACHE XDG_CACHE_HOME NUM_JOBS UV";
        let env = unset.split_whitespace().fold(Env::process(), |env, name| env.with(name, ""));
        Self { env: env.with("HOME", root.path().join("home")), root }
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub(crate) fn set(&mut self, variable: &str, relative: &str) {
        self.env = self.env.clone().with(variable, self.path(relative));
    }

    pub(crate) fn runner(&self) -> Runner {
        fs::create_dir_all(self.path("scratch")).unwrap();
        Runner::new(&self.env).scratch_in(self.path("scratch"))
    }

    pub(crate) fn cache(&self) -> Option<Cache> {
        Cache::from_env(&self.env).unwrap()
    }

    pub(crate) fn toolchain(&self) -> Toolchain {
        Toolchain::new(&self.env, &self.runner()).cache(self.cache())
    }

    /// A script that notes its arguments for [`calls`](Self::calls), then runs `body`.
    pub(crate) fn script(&self, relative: &str, body: &str) -> PathBuf {
        let (path, draft) = (self.path(relative), self.path("draft"));
        let calls = self.path("calls");
        let text = format!(
            "#!/bin/sh\nPATH=/usr/bin:/bin\necho \"$*\" >> '{}'\n{body}\n",
            calls.display()
        );
        fs::write(&draft, text).unwrap();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // A file that this process had open for writing may still be open in a child that another
        // test is starting, and cannot be run until then.
        assert!(Command::new("install").args([&draft, &path]).status().unwrap().success());
        path
    }

    /// A ptxas of CUDA 12 or 13 that runs `assemble` when it is given a module.
    pub(crate) fn ptxas(&self, relative: &str, release: &str, assemble: &str) -> PathBuf {
        let (targets, ptx) = match release.starts_with("12") {
            true => ("'compute_50','sm_50','sm_90'", "8.8"),
            false => ("'sm_120','sm_90',\n 'sm_90a'", "9.5"),
        };
        let body = format!(
            r#"case $1 in
            --version) echo "Cuda compilation tools, release X, V{release}" ;;
            --help) echo "Allowed values for this option: {targets}." ;;
            --input-as-string) echo "fatal : Unsupported; current version is '{ptx}'"; exit 255 ;;
            *) {assemble} ;;
            esac"#
        );
        self.script(relative, &body)
    }

    /// The argument lists that scripts were started with since the last call.
    pub(crate) fn calls(&self) -> Vec<String> {
        let calls = fs::read_to_string(self.path("calls")).unwrap_or_default();
        fs::write(self.path("calls"), "").unwrap();
        calls.lines().map(str::to_owned).collect()
    }
}

pub(crate) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
