//! Many small modules to cubins, in one process.

use std::convert::Infallible;
use std::num::NonZero;

use ptx_parser::Module;
use ptx_toolchain::Runner;

use super::pipeline::Caller;
use super::session::Session;
use super::{Build, Built};
use crate::Error;

/// Takes modules to cubins under the settings of one [`Build`], and looks for NVIDIA's tools only once.
///
/// Threads can share it. It goes on using the tools that it has found, so make a new one after installing others.
///
/// ```no_run
/// # fn generate(_: u32) -> ptx_link::ptx_parser::Module { unreachable!() }
/// let jit = ptx_link::Build::new().arch("native").jit()?;
/// let one = jit.cubin("tile 64", generate(64))?;
/// let all = jit.cubins([128, 256].map(|size| (format!("tile {size}"), generate(size))));
/// # Ok::<(), ptx_link::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Jit {
    build: Build,
    runner: Runner,
}

impl Build {
    /// Fixes these settings for any number of modules. Each is linked with the inputs that the build already has.
    ///
    /// # Errors
    /// If a setting cannot be used.
    pub fn jit(&self) -> Result<Jit, Error> {
        let Session { toolchain, runner, .. } = Session::new(self, Caller::OneCubin(None))?;
        Ok(Jit { build: Self { toolchain: Some(toolchain), ..self.clone() }, runner })
    }
}

impl Jit {
    /// Builds one module, which messages call `name`. [`Built::bytes`] is its cubin, which under the target sm_90 is one for
    /// sm_90a if the module is, and likewise for other suffixes.
    ///
    /// # Errors
    /// As for [`Build::build_cubin`].
    pub fn cubin(&self, name: &str, module: Module) -> Result<Built, Error> {
        self.build.clone().module(name, module).build_cubin()
    }

    /// Builds each module by itself, in parallel. One that fails does not stop the others.
    pub fn cubins(
        &self,
        modules: impl IntoIterator<Item = (impl AsRef<str>, Module)>,
    ) -> Vec<Result<Built, Error>> {
        let prepare = |(name, module): (_, Module)| {
            let mut build = self.build.clone();
            build.jobs = Some(NonZero::<usize>::MIN);
            build.module(AsRef::as_ref(&name), module);
            build
        };
        let builds: Vec<_> = modules.into_iter().map(prepare).collect();
        let Ok(built) = self.runner.try_map(&builds, |it| Ok::<_, Infallible>(it.build_cubin()));
        built
    }
}
