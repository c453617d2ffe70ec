//! Linking cubins with nvlink.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use ptx_parser::Target;

use crate::{Message, Ptxas, Release, Runner, Tool, ToolError, Toolchain};

const OPTIONS_NAME: &str = "options";
const OUTPUT_NAME: &str = "linked.cubin";

/// NVIDIA's linker.
#[derive(Clone, Debug)]
pub struct Nvlink {
    /// The program.
    pub path: PathBuf,
}

/// One run of nvlink.
#[derive(Clone, Copy, Debug)]
pub struct NvlinkJob<'a> {
    /// Relocatable cubins, each with the name that messages give it.
    pub inputs: &'a [(&'a str, &'a [u8])],
    /// The GPU to link for.
    pub target: Target,
    /// The kernels to keep, if not all. nvlink also keeps any whose name contains one of these.
    pub kernels: Option<&'a [&'a str]>,
    /// The same for the variables that no code uses.
    pub variables: Option<&'a [&'a str]>,
}

impl Nvlink {
    /// An nvlink that takes the cubins of `ptxas`, and makes what the same drivers load. `None` if the one
    /// that the search finds is of another major release, or older.
    pub fn find(
        toolchain: &Toolchain,
        ptxas: Option<&Ptxas>,
        runner: &Runner,
    ) -> Result<Option<Self>, ToolError> {
        let path = toolchain.find_near(Tool::Nvlink, ptxas.map(Ptxas::path))?;
        let Some(ptxas) = ptxas.filter(|it| it.path().parent() != path.parent()) else {
            return Ok(Some(Self { path }));
        };
        let mut version = Command::new(&path);
        version.arg("--version");
        let (release, needed) = (Release::from_banner(&runner.run(version)?), ptxas.release());
        Ok(release
            .is_none_or(|it| it.major == needed.major && it.minor >= needed.minor)
            .then_some(Self { path }))
    }

    /// What nvlink says, and the cubin unless it refuses the inputs.
    pub fn link(
        &self,
        job: &NvlinkJob<'_>,
        runner: &Runner,
    ) -> Result<(Vec<Message>, Option<Vec<u8>>), ToolError> {
        let scratch = runner.scratch()?;
        let write = |name: &str, bytes: &[u8]| {
            let path = scratch.as_ref().join(name);
            fs::write(&path, bytes).map_err(ToolError::io("write", &path))
        };
        let mut options = String::new();
        for (at, (_, bytes)) in job.inputs.iter().enumerate() {
            write(&file_name(at), bytes)?;
            options.extend([&file_name(at), "\n"]);
        }
        for (option, names) in
            [("--kernels-used=", job.kernels), ("--variables-used=", job.variables)]
        {
            // With no name at all, nvlink would keep everything. No PTX name has a dot.
            let names = names.into_iter().flat_map(|names| names.iter().copied().chain(["."]));
            names.for_each(|name| options.extend([option, name, "\n"]));
        }
        write(OPTIONS_NAME, options.as_bytes())?;

        let mut command = Command::new(&self.path);
        command.current_dir(&scratch).arg(format!("--arch={}", job.target));
        command.args(["--options-file", OPTIONS_NAME, "-o", OUTPUT_NAME]);
        let log = match runner.run(command) {
            Ok(log) => log,
            Err(ToolError::Failed { log, status, .. })
                if status.code().is_some() && log.contains("nvlink error") =>
            {
                return Ok((messages(&log, job), None));
            }
            Err(error) => return Err(error),
        };
        let output = scratch.as_ref().join(OUTPUT_NAME);
        let cubin = fs::read(&output).map_err(ToolError::io("read", &output))?;
        if !crate::assemble::is_whole_elf(&cubin) {
            return Err(ToolError::BadOutput {
                program: self.path.clone(),
                problem: "wrote no whole cubin".to_owned(),
            });
        }
        Ok((messages(&log, job), Some(cubin)))
    }
}

fn file_name(input: usize) -> String {
    format!("input{input}.cubin")
}

/// nvlink quotes the names of files.
fn messages(log: &str, job: &NvlinkJob<'_>) -> Vec<Message> {
    let name_of = |word: &str| {
        Some(
            job.inputs
                .get(word.strip_prefix("input")?.strip_suffix(".cubin")?.parse::<usize>().ok()?)?
                .0,
        )
    };
    let mut messages = Message::parse_log(log);
    for message in &mut messages {
        message.text =
            Vec::from_iter(message.text.split('\'').map(|word| name_of(word).unwrap_or(word)))
                .join("'");
    }
    messages
}
