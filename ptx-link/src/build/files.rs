//! Writing a build's result to the files that were asked for.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use fatbin_writer::{Host, HostObject};
use ptx_parser::Diagnostic;
use ptx_toolchain::{
    Replacement, ToolError, check_outputs, has_extension, host_files, is_stream, write_files,
};

use super::pipeline::{self, Caller, Sink};
use super::sources::Listed;
use super::{Build, Built, codes, depfile, library};
use crate::Error;

#[derive(Clone, Debug, Default)]
pub(super) struct FileOptions {
    pub(super) depfile: Option<PathBuf>,
    pub(super) symbol: Option<String>,
    pub(super) host: Option<Host>,
    pub(super) cudarc_loader: bool,
    pub(super) shared_types: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Fatbin,
    Cubin,
    HostFile,
}

/// A file to write, and its contents.
type Output<'a> = (PathBuf, Cow<'a, [u8]>);

pub(super) struct Destination<'a> {
    path: &'a Path,
    format: Format,
    options: &'a FileOptions,
}

impl<'a> Destination<'a> {
    /// Finds what is wrong with the names before any time is spent.
    pub(super) fn new(path: &'a Path, options: &'a FileOptions) -> Result<Self, Error> {
        let formats = [
            ("fatbin", Format::Fatbin),
            ("cubin", Format::Cubin),
            ("o", Format::HostFile),
            ("a", Format::HostFile),
        ];
        let is_device = path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
        let named = formats.into_iter().find(|(extension, _)| has_extension(path, &[extension]));
        let Some(format) = named.map(|(_, format)| format).or(is_device.then_some(Format::Fatbin))
        else {
            let path = path.display();
            return Err(Error::setting(format!(
                "the output {path} must end in .fatbin, .cubin, .o or .a"
            )));
        };
        if format != Format::HostFile && (options.symbol.is_some() || options.host.is_some()) {
            return Err(Error::setting(
                "a symbol name or a host needs an output that ends in .o or .a",
            ));
        }
        for file in [Some(path), options.depfile.as_deref()].into_iter().flatten() {
            let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
            folder.map(fs::metadata).transpose().map_err(ToolError::io("write", file))?;
        }
        Ok(Self { path, format, options })
    }

    pub(super) fn build(&self, build: &Build) -> Result<Built, Error> {
        if self.format == Format::Cubin && !is_stream(self.path) {
            return self.build_into_file(build);
        }
        let caller =
            if self.format == Format::Cubin { Caller::OneCubin(None) } else { Caller::Program };
        let mut built = pipeline::run(build, caller)?;
        if self.format != Format::HostFile {
            self.write(vec![(self.path.to_owned(), built.bytes().into())], &built)?;
            return Ok(built);
        }
        let FileOptions { symbol, host, .. } = self.options;
        let [mut code, header] = host_files(self.path, built.fatbin(), symbol.as_deref(), *host)?;
        let has_host_code = built.warnings.iter().any(|it| it.code == &codes::HOST_CODE_LEFT_OUT);
        if has_host_code && has_extension(self.path, &["a"]) && host.is_none() {
            let fatbin = ("fatbin".to_owned(), self.fatbin_object(&built)?);
            let name = self.path.file_name().unwrap_or_default().to_string_lossy();
            let (library, linked) = library::build(build, caller, &name, &[fatbin])?;
            code.1 = library.archive;
            built.warnings.retain(|it| it.code != &codes::HOST_CODE_LEFT_OUT);
            let more =
                linked.dependencies.into_iter().filter(|it| !built.dependencies.contains(it));
            built.dependencies.extend(Vec::from_iter(more));
        } else {
            built.warnings.extend(objects_left_out(build));
        }
        self.write([code, header].map(|(path, it)| (path, it.into())).into(), &built)?;
        Ok(built)
    }

    /// A large cubin is then never in memory as a whole.
    fn build_into_file(&self, build: &Build) -> Result<Built, Error> {
        let file = Replacement::new(self.path)?;
        let built = pipeline::run_into(build, Sink { file: &file, lists_kernels: true })?;
        let outputs = [self.path].into_iter().chain(self.options.depfile.as_deref());
        check_outputs(outputs, &built.dependencies)?;
        write_files(self.depfile(&built)?.as_slice())?;
        file.commit()?;
        Ok(built)
    }

    /// The member that an archive without host code has.
    fn fatbin_object(&self, built: &Built) -> Result<Vec<u8>, Error> {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.strip_prefix("lib").filter(|it| !it.is_empty()).unwrap_or(&stem);
        let name = self.options.symbol.clone().unwrap_or_else(|| HostObject::name_from(name));
        Ok(HostObject::new(&name, built.fatbin())
            .and_then(|it| it.object())
            .map_err(Diagnostic::from)?)
    }

    fn write(&self, mut files: Vec<Output<'_>>, built: &Built) -> Result<(), Error> {
        files.extend(self.depfile(built)?);
        check_outputs(files.iter().map(|(path, _)| path), &built.dependencies)?;
        Ok(write_files(&files)?)
    }

    fn depfile(&self, built: &Built) -> Result<Option<Output<'static>>, Error> {
        let Some(path) = &self.options.depfile else { return Ok(None) };
        let text = depfile::write(self.path, &self.prerequisites(built))?;
        Ok(Some((path.clone(), text.into_bytes().into())))
    }

    /// A folder that we write into is always newer than the output, so it is left out.
    fn prerequisites(&self, built: &Built) -> Vec<PathBuf> {
        let folder_of =
            |path: &Path| fs::canonicalize(std::path::absolute(path).ok()?.parent()?).ok();
        let written =
            [Some(self.path), self.options.depfile.as_deref()].map(|path| folder_of(path?));
        let is_written =
            |path: &&PathBuf| fs::canonicalize(path).is_ok_and(|it| written.contains(&Some(it)));
        built.dependencies.iter().filter(|path| !is_written(path)).cloned().collect()
    }
}

/// An object that goes into a host file looks as if it were in it, but only its device code is.
fn objects_left_out(build: &Build) -> impl Iterator<Item = Diagnostic> {
    let paths = build.listed.iter().filter_map(Listed::path);
    paths.filter(|path| has_extension(path, &["o", "obj", "a", "lib"])).map(|path| {
        Diagnostic::note(&codes::HOST_CODE_LEFT_OUT, "only its device code is in the output")
            .in_file(path.display().to_string())
    })
}
