//! The tools of one run of a build.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use fatbin_writer::Parallel;
use ptx_parser::{Diagnostic, Source, Target};
use ptx_toolchain::{
    Assembler, Cache, Definition, Env, Hasher, Libdevice, Package, Ptxas, Runner, Tool, ToolError,
    Toolchain,
};

use super::pipeline::Caller;
use super::report::Report;
use super::targets::Listing;
use super::{Build, BuildEvent, codes, tool_errors};
use crate::input::SummaryStore;
use crate::resolve::Resolution;
use crate::select::{Goal, Selector, Services};
use crate::timings::Stopwatch;
use crate::{Error, Input, libdevice};

pub(super) struct Session<'a> {
    pub(super) build: &'a Build,
    pub(super) caller: Caller<'a>,
    pub(super) env: &'a Env,
    pub(super) runner: Runner,
    pub(super) cache: Option<Cache>,
    pub(super) toolchain: Arc<Toolchain>,
    pub(super) report: Report,
    pub(super) listing: Listing,
    pub(super) stopwatch: Stopwatch,
    /// The PTX that nvcc has made, which the user has never seen.
    pub(super) generated: Vec<Source>,
    /// What the CUDA sources define, under the names of their PTX.
    pub(super) definitions: Vec<(String, Vec<Definition>)>,
    /// A build of PTX alone keeps no summaries on disk.
    pub(super) makes_cubins: bool,
}

impl<'a> Session<'a> {
    pub(super) fn new(build: &'a Build, caller: Caller<'a>) -> Result<Self, Error> {
        if let Some(mistake) = build.mistakes.first() {
            return Err(Error::setting(mistake));
        }
        let env = if let Caller::Script { env, .. } = caller { env } else { &build.env };
        let mut runner = Runner::new(env);
        if let Some(jobs) = build.jobs {
            runner = runner.jobs(jobs);
        }
        if let Some(cancel) = &build.cancel {
            runner = runner.cancel_with(cancel.clone());
        }
        if let Caller::Script { out_dir, .. } = caller {
            runner = runner.scratch_in(out_dir);
        }
        let cache = build.cache.clone().map_or_else(|| Cache::from_env(env), Ok)?;
        let toolchain = Toolchain::new(env, &runner).cache(cache.clone());
        let toolchain = build.ptxas_paths.iter().fold(toolchain, Toolchain::ptxas_path);
        let toolchain = build.toolchain.clone().unwrap_or_else(|| toolchain.into());
        Ok(Self {
            build,
            caller,
            env,
            runner,
            cache,
            toolchain,
            report: Report::default(),
            listing: Listing::default(),
            stopwatch: Stopwatch::default(),
            generated: Vec::new(),
            definitions: Vec::new(),
            makes_cubins: false,
        })
    }

    pub(super) fn requires_cubins(&self) -> bool {
        self.build.require_cubins
            || matches!(self.caller, Caller::OneCubin(_))
            || self.env.var("PTX_REQUIRE_CUBINS").is_some_and(|value| value != "0")
    }

    /// Reports what is found on the way, unless that is an error.
    pub(super) fn resolve(&mut self, inputs: &[Input], goal: Goal) -> Result<Resolution, Error> {
        self.runner.check_cancelled()?;
        let libdevice = self.build.linker.wants_libdevice.then(|| self.libdevice()).transpose()?;
        let services = &Libraries {
            runner: &self.runner,
            toolchain: &self.toolchain,
            cache: self.cache.as_ref().filter(|_| self.makes_cubins),
            libdevice,
            device_runtime: OnceCell::new(),
        };
        let (linker, diagnostics, stopwatch) =
            (&self.build.linker, &mut Vec::new(), &mut self.stopwatch);
        let resolution =
            Selector { linker, goal, services, diagnostics, stopwatch }.resolve(inputs);
        let resolution = resolution
            .inspect_err(|_| goal.arch.into_iter().for_each(|it| self.listing.blame(it)))?;
        services.device_runtime.get().iter().for_each(|path| self.report.depend_on(path));
        self.report.warn(std::mem::take(diagnostics));
        Ok(resolution)
    }

    /// The first ptxas whose cubins for `target` the driver loads, and that `also` agrees to.
    /// `None` if there is none, or no ptxas at all.
    pub(super) fn ptxas_for(
        &self,
        target: Target,
        also: impl Fn(&Ptxas) -> bool,
    ) -> Result<Option<Arc<Ptxas>>, Error> {
        let driver = self.build.driver_for(target);
        let loads =
            |ptxas: &Ptxas| driver.is_none_or(|it| it.loads_cubins_from(ptxas.release().major));
        match self
            .toolchain
            .find_ptxas(|ptxas| ptxas.supports(target) && loads(ptxas) && also(ptxas))
        {
            Err(ToolError::NotFound { .. }) => Ok(None),
            found => Ok(found?),
        }
    }

    /// Why [`ptxas_for`](Self::ptxas_for) found none.
    pub(super) fn no_ptxas(&self, target: Target) -> Diagnostic {
        let all = match self.toolchain.all_ptxas() {
            Ok(all) => all,
            Err(error) => return tool_errors::describe(&error),
        };
        let message = match self.build.driver_for(target) {
            Some(driver) if all.iter().any(|ptxas| ptxas.supports(target)) => {
                format!("no installed ptxas makes {target} cubins that {driver} loads")
            }
            _ => format!("no installed ptxas supports {target}"),
        };
        let found =
            all.iter().map(|it| format!("found ptxas {} at {}", it.release(), it.path().display()));
        let install = self.package_for(target).map(tool_errors::install_command);
        let help = found.chain(install.map(|command| format!("{command} fetches one that does")));
        help.fold(Diagnostic::error(&codes::NO_SUITABLE_PTXAS, message), Diagnostic::with_help)
    }

    /// If the build may download, makes sure that there is a ptxas for `target`.
    pub(super) fn provide_ptxas(&self, target: Target) -> Result<(), Error> {
        let is_named = || !self.build.ptxas_paths.is_empty() || self.env.var("PTXAS").is_some();
        if self.build.install_toolchain
            && !is_named()
            && self.ptxas_for(target, |_| true)?.is_none()
            && let Some(package) = self.package_for(target)
        {
            self.install(package)?;
        }
        Ok(())
    }

    pub(super) fn tool(&mut self, tool: Tool) -> Result<PathBuf, Error> {
        let path = self.find_or_install(|toolchain| toolchain.find(tool))?;
        self.report.depend_on(&path);
        Ok(path)
    }

    fn libdevice(&mut self) -> Result<Libdevice, Error> {
        let libdevice = self.find_or_install(Toolchain::libdevice)?;
        self.report.depend_on(&libdevice.libnvvm);
        self.report.depend_on(&libdevice.bitcode);
        Ok(libdevice)
    }

    pub(super) fn assembler(&self) -> Assembler {
        let listener = self.build.listener.clone();
        Assembler::new(&self.runner)
            .cache(self.cache.clone())
            .launcher(self.build.launcher.clone().unwrap_or_else(|| self.default_launcher()))
            .on_progress(move |progress| listener.0(BuildEvent::Assembling(progress)))
    }

    fn default_launcher(&self) -> Vec<OsString> {
        let env = self.env.untracked();
        let is_script = matches!(self.caller, Caller::Script { .. });
        let sccache =
            || env.var("RUSTC_WRAPPER").filter(|it| is_script && self.caches_ptxas(it.as_ref()));
        env.var("PTX_LAUNCHER").or_else(sccache).into_iter().collect()
    }

    /// sccache has known ptxas since 0.9, and fails for a compiler that it does not know.
    fn caches_ptxas(&self, wrapper: &Path) -> bool {
        let release = || {
            let mut command = Command::new(wrapper);
            command.arg("--version");
            let banner = self.runner.run(command).ok()?;
            let mut numbers = banner.strip_prefix("sccache ")?.split('.').map(str::parse::<u32>);
            numbers.next()?.ok().zip(numbers.next()?.ok())
        };
        wrapper.file_stem().is_some_and(|name| name == "sccache") && release() >= Some((0, 9))
    }

    fn package_for(&self, target: Target) -> Option<Package> {
        let driver = self.build.driver_for(target);
        let loads = |major| driver.is_none_or(|driver| driver.loads_cubins_from(major));
        if !target.is_known() || target < Target::OLDEST_IN_CUDA_12 {
            None
        } else if target >= Target::OLDEST_IN_CUDA_13 && target.renamed().is_none() && loads(13) {
            Some(Package::PTXAS)
        } else {
            loads(12).then_some(Package::PTXAS_12)
        }
    }

    fn find_or_install<T>(
        &self,
        find: impl Fn(&Toolchain) -> Result<T, ToolError>,
    ) -> Result<T, Error> {
        match find(&self.toolchain) {
            Err(ToolError::NotFound { tool, .. }) if self.build.install_toolchain => {
                self.install(tool.package())?;
                Ok(find(&self.toolchain)?)
            }
            found => Ok(found?),
        }
    }

    fn install(&self, package: Package) -> Result<(), Error> {
        if self.toolchain.installed(package).is_none() {
            self.build.listener.0(BuildEvent::Installing(package));
            self.toolchain.install(package)?;
        }
        Ok(())
    }
}

/// What a session lends to a link.
struct Libraries<'a> {
    runner: &'a Runner,
    toolchain: &'a Toolchain,
    cache: Option<&'a Cache>,
    libdevice: Option<Libdevice>,
    /// Its path, once it has been asked for.
    device_runtime: OnceCell<PathBuf>,
}

impl Services for Libraries<'_> {
    fn threads(&self) -> &impl Parallel {
        self.runner
    }

    fn summaries(&self) -> Option<&dyn SummaryStore> {
        self.cache.map(|cache| cache as _)
    }

    fn compile_libdevice(&self, ir: &str) -> Result<Vec<u8>, Error> {
        let Some(files) = &self.libdevice else { return Ok(Vec::new()) };
        let key = || {
            Some(
                Hasher::new("libdevice")
                    .field(ir)
                    .file_stamp(&files.libnvvm)
                    .ok()?
                    .file_stamp(&files.bitcode)
                    .ok()?
                    .finish(),
            )
        };
        let place = self.cache.and_then(|cache| Some((cache, key()?)));
        if let Some(ptx) = place.and_then(|(cache, key)| cache.get(key)?.pop()) {
            return Ok(ptx);
        }
        let ptx = files.compile(ir).map_err(libdevice::failed)?;
        place.inspect(|(cache, key)| cache.put(*key, &[&ptx]));
        Ok(ptx)
    }

    fn device_runtime(&self) -> Result<Option<Input>, Error> {
        self.toolchain
            .device_runtime()?
            .map(|path| Input::read(self.device_runtime.get_or_init(|| path)))
            .transpose()
    }
}
