//! Where CUDA's tools are looked for, in order.

use std::cmp::Reverse;
use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use super::{Env, Runner, install};

/// A kind of installation. Each reads only the variables it needs, and only when the search gets
/// that far, so a build script does not depend on the others.
#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Toolkit(&'static str),
    Path,
    Conda,
    Wheels,
    Installed,
    Standard,
    Python,
}

/// Asking Python comes last because it alone starts a program.
pub(super) const SEARCH_ORDER: [Place; 8] = [
    Place::Toolkit("CUDA_HOME"),
    Place::Toolkit("CUDA_PATH"),
    Place::Path,
    Place::Conda,
    Place::Wheels,
    Place::Installed,
    Place::Standard,
    Place::Python,
];

/// Where NVIDIA's wheels put programs, under `site-packages`.
const WHEEL_BIN: &str = "nvidia/*/bin";

/// `sys.path`, if this process is Python.
static OWN_PYTHON_PATH: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);

/// For a Python extension module: looks for NVIDIA's wheels in these folders, which are its `sys.path`, before
/// any other wheels. No other Python is asked for its folders then.
pub fn set_python_path(folders: impl IntoIterator<Item = PathBuf>) {
    let folders = folders.into_iter().filter(|folder| folder.is_absolute()).collect();
    *OWN_PYTHON_PATH.lock().unwrap_or_else(PoisonError::into_inner) = Some(folders);
}

fn own_python_path() -> Option<Vec<PathBuf>> {
    OWN_PYTHON_PATH.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

/// A folder of programs: a literal start, then components in which a final `*` stands for the rest of a name.
#[derive(Debug)]
pub(super) struct Pattern {
    base: PathBuf,
    rest: String,
}

impl Place {
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Toolkit(variable) => variable,
            Self::Path => "PATH",
            Self::Conda => "CONDA_PREFIX",
            Self::Wheels => "pip wheels",
            Self::Installed => "ptx toolchain install",
            Self::Standard => "standard folders",
            Self::Python => "Python's sys.path",
        }
    }

    /// Whether it holds wheels, where a program may be installed without the ones it needs.
    pub(super) fn holds_wheels(self) -> bool {
        matches!(self, Self::Wheels | Self::Installed | Self::Python)
    }

    pub(super) fn patterns(self, env: &Env, runner: &Runner) -> Vec<Pattern> {
        match self {
            Self::Toolkit(variable) => under(env.path(variable), "bin"),
            Self::Path => under(env.paths("PATH"), ""),
            Self::Conda => {
                under(env.path("CONDA_PREFIX"), if cfg!(windows) { "Library/bin" } else { "bin" })
            }
            Self::Wheels => wheel_patterns(env),
            Self::Installed => under(install::folder(env), &format!("*/{WHEEL_BIN}")),
            Self::Standard => standard_patterns(env),
            Self::Python => under(python_path(env, runner), WHEEL_BIN),
        }
    }
}

fn under(bases: impl IntoIterator<Item = PathBuf>, rest: &str) -> Vec<Pattern> {
    bases.into_iter().map(|base| Pattern { base, rest: rest.to_owned() }).collect()
}

fn wheel_patterns(env: &Env) -> Vec<Pattern> {
    let site = if cfg!(windows) { "Lib/site-packages" } else { "lib/python3*/site-packages" };
    let user = if cfg!(windows) { None } else { env.path("HOME").map(|home| home.join(".local")) };
    let prefixes = [env.path("VIRTUAL_ENV"), env.path("CONDA_PREFIX"), user];
    let own = own_python_path().unwrap_or_else(|| own_site_packages().into_iter().collect());
    let mut patterns = under(own.into_iter().chain(env.paths("PYTHONPATH")), WHEEL_BIN);
    patterns.extend(under(prefixes.into_iter().flatten(), &format!("{site}/{WHEEL_BIN}")));
    patterns
}

/// The folder of packages that this program was installed with, if it came in ptxkit's wheel. Its environment
/// need not be active, and under pipx or `uv tool` it never is.
fn own_site_packages() -> Option<PathBuf> {
    // The last is the layout of `pip install --target`.
    const LAYOUTS: [&str; 5] = [
        "lib*/python*/site-packages",
        "lib*/python*/dist-packages",
        "Lib/site-packages",
        "site-packages",
        "",
    ];
    let program = std::env::current_exe().and_then(fs::canonicalize).ok()?;
    let prefix = program.parent()?.parent()?;
    let layouts = LAYOUTS.iter().flat_map(|layout| under([prefix.to_owned()], layout));
    layouts.flat_map(|it| it.folders()).find(|site| site.join("ptxkit/__init__.py").is_file())
}

fn standard_patterns(env: &Env) -> Vec<Pattern> {
    if cfg!(windows) {
        return under(env.path("ProgramFiles"), "NVIDIA GPU Computing Toolkit/CUDA/v*/bin");
    }
    let folders = [
        "usr/local/cuda/bin",
        "usr/local/cuda-*/bin",
        "opt/cuda/bin",
        "usr/lib/cuda/bin",
        "usr/lib/nvidia-cuda-toolkit/bin",
        "opt/nvidia/hpc_sdk/*/*/cuda/bin",
    ];
    folders.iter().flat_map(|folder| under([PathBuf::from("/")], folder)).collect()
}

/// The first Python on `PATH`.
pub(super) fn python(env: &Env) -> Option<PathBuf> {
    let names = if cfg!(windows) { ["py", "python"] } else { ["python3", "python"] };
    names.iter().find_map(|name| on_path(env, name))
}

pub(super) fn on_path(env: &Env, name: &str) -> Option<PathBuf> {
    env.paths("PATH").iter().find_map(|folder| program_in(folder, name))
}

fn python_path(env: &Env, runner: &Runner) -> Vec<PathBuf> {
    let Some(python) = python(env).filter(|_| own_python_path().is_none()) else {
        return Vec::new();
    };
    let mut command = Command::new(python);
    command.args(["-c", "import sys; print('\\n'.join(sys.path))"]);
    let listing = runner.run(command).unwrap_or_default();
    let folders = listing.lines().map(PathBuf::from);
    folders.filter(|folder| folder.is_absolute() && folder.is_dir()).collect()
}

pub(super) fn program_in(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(format!("{name}{EXE_SUFFIX}"))).filter(|path| path.is_file())
}

impl Pattern {
    pub(super) fn describe(&self) -> String {
        let path =
            if self.rest.is_empty() { self.base.clone() } else { self.base.join(&self.rest) };
        path.display().to_string()
    }

    /// The folders that match, newest release first.
    pub(super) fn folders(&self) -> Vec<PathBuf> {
        let components = self.rest.split('/').filter(|component| !component.is_empty());
        components.fold(vec![self.base.clone()], |folders, component| {
            match component.strip_suffix('*') {
                Some(prefix) => {
                    folders.iter().flat_map(|folder| children(folder, prefix)).collect()
                }
                None => folders.iter().map(|folder| folder.join(component)).collect(),
            }
        })
    }
}

/// Hidden folders are left out: an installation in progress is one.
fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.starts_with(prefix) && !name.starts_with('.'));
    names.sort_by_cached_key(|name| (Reverse(numbers_in(name)), name.clone()));
    names.iter().map(|name| folder.join(name)).collect()
}

fn numbers_in(name: &str) -> Vec<u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
