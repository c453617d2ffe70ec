//! Writing a build's result to the files that were asked for.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use fatbin_writer::Host;
use ptx_toolchain::{ToolError, check_outputs, has_extension, host_files, write_files};

use super::pipeline::Caller;
use super::{Built, depfile};
use crate::Error;

#[derive(Clone, Debug, Default)]
pub(super) struct FileOptions {
    pub(super) depfile: Option<PathBuf>,
    pub(super) symbol: Option<String>,
    pub(super) host: Option<Host>,
    pub(super) cudarc_loader: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Fatbin,
    Cubin,
    HostFile,
}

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

    pub(super) fn caller(&self) -> Caller<'static> {
        if self.format == Format::Cubin { Caller::OneCubin } else { Caller::Program }
    }

    pub(super) fn write(&self, built: &Built) -> Result<(), Error> {
        let mut files = match self.format {
            Format::Fatbin | Format::Cubin => {
                vec![(self.path.to_owned(), Cow::from(built.contents.bytes()))]
            }
            Format::HostFile => {
                let FileOptions { symbol, host, .. } = self.options;
                host_files(self.path, built.fatbin(), symbol.as_deref(), *host)?
                    .map(|(path, it)| (path, it.into()))
                    .into()
            }
        };
        if let Some(path) = &self.options.depfile {
            files.push((
                path.clone(),
                depfile::write(self.path, &self.prerequisites(built))?.into_bytes().into(),
            ));
        }
        check_outputs(files.iter().map(|(path, _)| path), &built.dependencies)?;
        Ok(write_files(&files)?)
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
