//! Fetching NVIDIA's own wheels with pip or uv.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use super::{Env, Runner, Temporary, ToolError, cache, places};

/// A set of NVIDIA's wheels, at pinned versions, that a build may fetch with pip or uv.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Package {
    tool: &'static str,
    release: &'static str,
    purpose: &'static str,
    wheels: &'static [&'static str],
}

impl Package {
    /// The licence of every package.
    pub const LICENCE: &str = "NVIDIA's proprietary CUDA Toolkit End User License Agreement (https://docs.nvidia.com/cuda/eula/)";

    /// Its full name, such as `ptxas-13.5.37`.
    pub fn name(self) -> String {
        format!("{}-{}", self.tool, self.release)
    }

    /// What it is for.
    pub fn purpose(self) -> &'static str {
        self.purpose
    }

    /// The requirements that pip is given.
    pub fn wheels(self) -> &'static [&'static str] {
        self.wheels
    }
}

impl Package {
    /// The reference ptxas, with nvlink.
    pub const PTXAS: Self = Self {
        tool: "ptxas",
        release: "13.5.37",
        purpose: "ptxas and nvlink for sm_75 and later",
        wheels: &["nvidia-cuda-nvcc==13.5.37"],
    };

    /// The last ptxas of CUDA 12.
    pub const PTXAS_12: Self = Self {
        tool: "ptxas",
        release: "12.9.86",
        purpose: "ptxas for sm_50 to sm_72, and for drivers before 580",
        wheels: &["nvidia-cuda-nvcc-cu12==12.9.86"],
    };

    /// libnvvm and libdevice.
    pub const NVVM: Self = Self {
        tool: "nvvm",
        release: "13.5.37",
        purpose: "libnvvm and libdevice, for --libdevice",
        wheels: &["nvidia-nvvm==13.5.37"],
    };

    /// nvcc with all that it needs to compile device code.
    pub const NVCC: Self = Self {
        tool: "nvcc",
        release: "13.5.37",
        purpose: "nvcc, its headers and libcudadevrt, for .cu inputs",
        wheels: &[
            "nvidia-cuda-nvcc==13.5.37",
            "nvidia-nvvm==13.5.37",
            "nvidia-cuda-crt==13.5.37",
            "nvidia-cuda-runtime==13.5.37",
            "nvidia-cuda-cccl==13.3.5.0.6",
        ],
    };

    /// Every package, the default first.
    pub const ALL: &[Self] = &[Self::PTXAS, Self::PTXAS_12, Self::NVVM, Self::NVCC];

    fn answers_to(self, name: &str) -> bool {
        let release =
            name.strip_prefix(self.tool).map_or(name, |rest| rest.trim_start_matches('-'));
        name == self.tool || format!("{}.", self.release).starts_with(&format!("{release}."))
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name())
    }
}

/// Reads a tool (`nvcc`), a ptxas release (`12.9`) or both (`ptxas-12.9.86`).
impl FromStr for Package {
    type Err = ToolError;

    fn from_str(name: &str) -> Result<Self, ToolError> {
        Self::ALL.iter().copied().find(|package| package.answers_to(name)).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|package| package.name()).collect();
            ToolError::Setting(format!(
                "`{name}` cannot be installed; there are {}",
                names.join(", ")
            ))
        })
    }
}

pub(super) fn folder(env: &Env) -> Option<PathBuf> {
    Some(cache::user_folder(env)?.join("toolchains"))
}

/// Installs beside the destination and renames, so that a package is there whole or not at all.
pub(super) fn fetch(package: Package, env: &Env, runner: &Runner) -> Result<PathBuf, ToolError> {
    let setting =
        |problem: &str| ToolError::Setting(format!("cannot install {package}: {problem}"));
    let parent =
        folder(env).ok_or_else(|| setting("there is no home folder; set PTX_CACHE_DIR"))?;
    let parent = std::path::absolute(&parent).map_err(ToolError::io("create", &parent))?;
    fs::create_dir_all(&parent).map_err(ToolError::io("create", &parent))?;
    let staging = Temporary::folder(&parent).map_err(ToolError::io("write", &parent))?;
    let staging = staging.as_ref();
    let (unpacked, list) = (staging.join("package"), staging.join("wheels.txt"));
    fs::write(&list, requirements(package)).map_err(ToolError::io("write", &list))?;

    let mut install = installer(env, runner, staging)?
        .ok_or_else(|| setting("it takes Python or uv, and neither is on PATH"))?;
    install.args(["--quiet", "--no-deps", "--only-binary", ":all:", "--require-hashes"]);
    install.arg("--target").arg(&unpacked).arg("-r").arg(&list);
    let program = install.get_program().into();
    runner.run(install)?;
    if !unpacked.join("nvidia").is_dir() {
        let problem = format!("reported success but did not install {package}");
        return Err(ToolError::BadOutput { program, problem });
    }
    let destination = parent.join(package.name());
    match fs::rename(&unpacked, &destination) {
        // If it is there now, another process was quicker.
        Err(error) if !destination.is_dir() => Err(ToolError::io("create", &destination)(error)),
        _ => Ok(destination),
    }
}

/// The lines of a requirements file, with which pip and uv refuse any file but NVIDIA's own.
fn requirements(package: Package) -> String {
    let is_wanted =
        |line: &&str| line.split(' ').next().is_some_and(|it| package.wheels.contains(&it));
    Vec::from_iter(include_str!("wheels.txt").lines().filter(is_wanted)).join("\n")
}

/// `pip install`, or what stands for it: the environments that uv makes have no pip.
fn installer(env: &Env, runner: &Runner, staging: &Path) -> Result<Option<Command>, ToolError> {
    let command = |program: &Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        // `-m` would take a `pip.py` in the current folder for pip.
        command.args(arguments).env("PYTHONSAFEPATH", "1").env("TMPDIR", staging);
        command
    };
    let pip = |python: &Path| {
        let mut pip = command(python, &["-m", "pip", "install", "--no-input", "--no-user"]);
        pip.args(["--disable-pip-version-check", "--no-compile"]);
        pip.env("PIP_REQUIRE_VIRTUALENV", "0");
        pip
    };
    let python = places::python(env);
    let has_pip = |python: &&PathBuf| runner.run(command(python, &["-c", "import pip"])).is_ok();
    if let Some(python) = python.as_ref().filter(has_pip) {
        return Ok(Some(pip(python)));
    }
    // `uv run` and `uvx` name their program in `UV`.
    if let Some(uv) = env.untracked().path("UV").or_else(|| places::on_path(env, "uv")) {
        let arguments = ["pip", "install", "--no-python-downloads", "--link-mode", "copy"];
        return Ok(Some(command(&uv, &arguments)));
    }
    let Some(python) = python else { return Ok(None) };
    let (environment, mut venv) = (staging.join("venv"), command(&python, &["-m", "venv"]));
    venv.arg(&environment);
    runner.run(venv)?;
    Ok(Some(pip(&environment.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" }))))
}
