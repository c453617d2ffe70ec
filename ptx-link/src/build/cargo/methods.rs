//! The ways in which a build script runs a build.

use std::path::PathBuf;

use ptx_parser::Target;

use super::{exports, fail};
use crate::{Build, Built, Error};

/// # In a build script
///
/// Each of these writes into `OUT_DIR` and tells Cargo what the result depends on. On failure it shows the errors
/// and ends the process; its twin with `try_` returns them.
impl Build {
    /// Links all inputs into `NAME.fatbin`, and describes its kernels in `NAME.rs`.
    pub fn compile(&self, name: &str) -> Built {
        self.try_compile(name).unwrap_or_else(|error| fail(&error))
    }

    /// Like [`compile`](Self::compile), but returns the errors.
    ///
    /// # Errors
    /// As for [`build`](Self::build). Also outside a build script, or if `name` is not a file name.
    pub fn try_compile(&self, name: &str) -> Result<Built, Error> {
        super::compile(self, name)
    }

    /// Builds a fatbin from each input, in parallel. `NAME.rs` has a Rust module for each, named after its file.
    ///
    /// ```no_run
    /// ptx_link::Build::new().input("src/**/*.cu").cudarc_loader(true).compile_modules("kernels");
    /// ```
    pub fn compile_modules(&self, name: &str) -> Vec<(String, Built)> {
        self.try_compile_modules(name).unwrap_or_else(|error| fail(&error))
    }

    /// Like [`compile_modules`](Self::compile_modules), but returns the errors.
    ///
    /// # Errors
    /// As for [`try_compile`](Self::try_compile). Also if two files have one name.
    pub fn try_compile_modules(&self, name: &str) -> Result<Vec<(String, Built)>, Error> {
        super::compile_modules(self, name)
    }

    /// Makes PTX for the lowest target from each input, in parallel, as `nvcc -ptx` does. `scale.cu` gives
    /// `scale.ptx`, and `pub const SCALE: &str` in `NAME.rs`. Returns the paths of the PTX.
    pub fn compile_ptx(&self, name: &str) -> Vec<PathBuf> {
        self.try_compile_ptx(name).unwrap_or_else(|error| fail(&error))
    }

    /// Like [`compile_ptx`](Self::compile_ptx), but returns the errors.
    ///
    /// # Errors
    /// As for [`try_compile_modules`](Self::try_compile_modules).
    pub fn try_compile_ptx(&self, name: &str) -> Result<Vec<PathBuf>, Error> {
        super::compile_ptx(self, name)
    }

    /// Builds `libNAME.a` with the host code of the CUDA sources and their linked device code, and has Cargo
    /// link it and the CUDA runtime. This needs nvcc and a C++ compiler.
    ///
    /// ```no_run
    /// ptx_link::Build::new().input("cuda/*.cu").nvcc_option("-O3").compile_library("kernels");
    /// ```
    pub fn compile_library(&self, name: &str) -> Built {
        self.try_compile_library(name).unwrap_or_else(|error| fail(&error))
    }

    /// Like [`compile_library`](Self::compile_library), but returns the errors.
    ///
    /// # Errors
    /// As for [`try_compile`](Self::try_compile).
    pub fn try_compile_library(&self, name: &str) -> Result<Built, Error> {
        super::compile_library(self, name)
    }

    /// The targets that CUDA source would be built for, in ascending order, for a script that sets options or
    /// `cfg`s by them. It writes nothing.
    ///
    /// ```no_run
    /// let mut build = ptx_link::Build::new();
    /// if build.targets()?.iter().any(|target| target.number() < 80) {
    ///     build.define("NO_BF16", None);
    /// }
    /// # Ok::<(), ptx_link::Error>(())
    /// ```
    ///
    /// # Errors
    /// Outside a build script, or if `arch` or a variable that lists GPUs cannot be used.
    pub fn targets(&self) -> Result<Vec<Target>, Error> {
        super::targets(self)
    }

    /// In a crate with a `links` key: offers the inputs and the include folders to the crates that depend on
    /// it, which take them with [`dependency`](Self::dependency).
    pub fn export(&self) {
        self.try_export().unwrap_or_else(|error| fail(&error));
    }

    /// Like [`export`](Self::export), but returns the errors.
    ///
    /// # Errors
    /// Outside the build script of a crate with a `links` key, or if CUDA source does not compile.
    pub fn try_export(&self) -> Result<(), Error> {
        exports::export(self)
    }
}
