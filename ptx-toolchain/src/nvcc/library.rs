//! The steps after a device link that make a static library of objects.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fatbin_writer::Embedding;

use super::Nvcc;
use super::plan::Plan;
use super::words::inert_path;
use crate::ToolError;

/// What nvcc would add to the link of a program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostLink {
    /// The folders with the toolkit's libraries.
    pub folders: Vec<PathBuf>,
    /// The CUDA runtime and what it needs, as they stand after `-l`.
    pub libraries: Vec<String>,
    /// The toolkit's source for the object that registers linked device code.
    stub: PathBuf,
}

impl Nvcc<'_> {
    /// Asks nvcc how it would link a program with this build's options.
    pub fn host_link(&self) -> Result<HostLink, ToolError> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).args(["input.o", "-o", "program"]);
        let plan = Plan::of(command, self.runner)?;
        let stub = plan.steps().flatten().find(|word| word.ends_with("link.stub"));
        let (Some(stub), Some(link)) = (stub, plan.steps().last()) else {
            let problem = "does not say how it links a program".to_owned();
            return Err(ToolError::BadOutput { program: self.program.clone(), problem });
        };
        let values = |option| link.iter().filter_map(move |word| word.strip_prefix(option));
        // Some wheels have `lib` where their profile says `lib64`.
        let of_wheel = plan.folder("_HERE_").map(|bin| bin.join("../lib"));
        let folders = values("-L").map(PathBuf::from).chain(of_wheel);
        let mut folders = Vec::from_iter(folders.filter_map(|it| fs::canonicalize(it).ok()));
        folders.dedup();
        Ok(HostLink {
            folders,
            libraries: values("-l").map(str::to_owned).collect(),
            stub: stub.into(),
        })
    }

    /// The object that `nvcc -dlink` would make of a linked fatbin and the text that registers its modules.
    pub fn link_object(
        &self,
        link: &HostLink,
        registration: &str,
        fatbin: &[u8],
    ) -> Result<Vec<u8>, ToolError> {
        const SETTINGS: &str = "#define FATBINFILE \"linked.fatbin.c\"\n\
            #define REGISTERLINKBINARYFILE \"linked.reg.c\"\n\
            #define __NV_EXTRA_INITIALIZATION\n#define __NV_EXTRA_FINALIZATION\n\
            #define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__\n";
        let scratch = self.runner.scratch()?;
        let folder = scratch.as_ref();
        let data = put(folder, "linked.fatbin", fatbin)?;
        put(folder, "linked.fatbin.c", Embedding::Linked.source_including(&data, fatbin.len()))?;
        put(folder, "linked.reg.c", registration)?;
        let stub = fs::read(&link.stub).map_err(ToolError::io("read", &link.stub))?;
        let source = put(folder, "linked.cpp", [SETTINGS.as_bytes(), &stub].concat())?;
        self.make(folder, "linked.o", ["-c".into(), source.into()])
    }

    /// An archive of these members, each with its name.
    pub fn archive(&self, members: &[(String, Vec<u8>)]) -> Result<Vec<u8>, ToolError> {
        let scratch = self.runner.scratch()?;
        let mut arguments = vec![OsString::from("-lib")];
        for (index, (name, object)) in members.iter().enumerate() {
            let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            arguments.push(put(scratch.as_ref(), &format!("{index}-{name}.o"), object)?.into());
        }
        self.make(scratch.as_ref(), "library.a", arguments)
    }

    fn make(
        &self,
        folder: &Path,
        output: &str,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Result<Vec<u8>, ToolError> {
        let output = Path::new(inert_path(folder)?).join(output);
        let mut command = self.command(folder);
        command.args(arguments).arg("-o").arg(&output);
        self.runner.run(command)?;
        fs::read(&output).map_err(ToolError::io("read", &output))
    }
}

fn put(folder: &Path, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf, ToolError> {
    let path = folder.join(name);
    fs::write(&path, contents).map_err(ToolError::io("write", &path))?;
    Ok(path)
}
