//! Writing a build's result to the files that were asked for.

use std::fs;
use std::path::{Path, PathBuf};

use fatbin_writer::toolchain::{Error, write_files};
use fatbin_writer::{EntryKind, Host, HostObject};

use super::pipeline::Caller;
use super::sources::has_extension;
use super::{BuildError, Built, depfile};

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
    pub(super) fn new(path: &'a Path, options: &'a FileOptions) -> Result<Self, BuildError> {
        let formats = [
            ("fatbin", Format::Fatbin),
            ("cubin", Format::Cubin),
            ("o", Format::HostFile),
            ("a", Format::HostFile),
        ];
        let is_device = path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
        let named = formats.into_iter().find(|(extension, _)| has_extension(path, extension));
        let Some(format) = named.map(|(_, format)| format).or(is_device.then_some(Format::Fatbin))
        else {
            let path = path.display();
            return Err(BuildError::setting(format!(
                "the output {path} must end in .fatbin, .cubin, .o or .a"
            )));
        };
        if format != Format::HostFile && (options.symbol.is_some() || options.host.is_some()) {
            return Err(BuildError::setting(
                "a symbol name or a host needs an output that ends in .o or .a",
            ));
        }
        for file in [Some(path), options.depfile.as_deref()].into_iter().flatten() {
            let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
            folder.map(fs::metadata).transpose().map_err(Error::io("write", file))?;
        }
        Ok(Self { path, format, options })
    }

    pub(super) fn caller(&self) -> Caller<'static> {
        if self.format == Format::Cubin { Caller::OneCubin } else { Caller::Program }
    }

    pub(super) fn write(&self, built: &Built) -> Result<(), BuildError> {
        let mut files = match self.format {
            Format::Fatbin => vec![(self.path.to_owned(), built.fatbin.clone())],
            Format::Cubin => built
                .entry(EntryKind::Cubin, |_| true)
                .map(|it| (self.path.to_owned(), it))
                .into_iter()
                .collect(),
            Format::HostFile => {
                self.host_files(built).map_err(|it| BuildError::setting(it.to_string()))?.into()
            }
        };
        if let Some(path) = &self.options.depfile {
            files.push((
                path.clone(),
                depfile::write(self.path, &self.prerequisites(built))?.into_bytes(),
            ));
        }
        refuse_to_overwrite(&built.dependencies, files.iter().map(|(path, _)| path))?;
        let files: Vec<(&Path, &[u8])> =
            files.iter().map(|(path, bytes)| (&**path, &**bytes)).collect();
        Ok(write_files(&files)?)
    }

    fn host_files(&self, built: &Built) -> Result<[(PathBuf, Vec<u8>); 2], fatbin_writer::Error> {
        let name = self.options.symbol.clone().unwrap_or_else(|| HostObject::name_for(self.path));
        HostObject::new(&name, &built.fatbin)?
            .for_host(self.options.host.unwrap_or_default())
            .files(self.path)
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

fn refuse_to_overwrite<'a>(
    inputs: &[PathBuf],
    outputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), BuildError> {
    let existing: Vec<PathBuf> = outputs.filter_map(|path| fs::canonicalize(path).ok()).collect();
    let is_output =
        |input: &&PathBuf| fs::canonicalize(input).is_ok_and(|it| existing.contains(&it));
    inputs.iter().find(is_output).map_or(Ok(()), |input| {
        Err(BuildError::setting(format!("the output would replace the input {}", input.display())))
    })
}
