//! The cubin linker against nvlink: every section, symbol, attribute and relocation.

mod compare;
mod facts;
mod features;
mod file;
mod graphs;
mod layout;
mod lines;
mod sweeps;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use cubin::{Error, Linked, Object, Options};
use testsuite::{CommandExt, Release, Trial};

use self::compare::Layout;

pub(crate) fn tests() -> Vec<Trial> {
    [sweeps::tests(), features::tests(), lines::tests()].into_iter().flatten().collect()
}

/// A release of the tools, and an architecture.
#[derive(Clone, Copy, Debug)]
struct Target(Release, &'static str);

const SM_90: Target = Target(Release::V13_5, "sm_90");
const SM_80: Target = Target(Release::V13_0, "sm_80");
const SM_120: Target = Target(Release::V13_5, "sm_120");

/// How a link of ours went, where it did not disagree with nvlink's.
#[derive(Debug, PartialEq, Eq)]
enum Outcome {
    Linked(Layout),
    BothRefuse,
    Unsupported(String),
    /// nvlink crashed or lost a function, so there is nothing to compare with.
    NoOracle,
}

impl Target {
    fn sm(self) -> u16 {
        self.1.trim_matches(|it: char| !it.is_ascii_digit()).parse().unwrap()
    }

    fn name(self) -> String {
        format!("{}_{}", self.1, self.0.name())
    }

    fn assemble(self, modules: &[impl AsRef<[u8]>], options: &[&str]) -> Result<Vec<Vec<u8>>> {
        let (ptxas, options) = (self.0.tool("ptxas")?, [&["-c"], options].concat());
        modules.iter().map(|module| ptxas.assemble(module, self.1, &options)).collect()
    }

    fn options(self) -> Options<'static> {
        let mut options = Options::new(self.sm());
        (options.is_arch_specific, options.keep_machine_code) = (self.1.ends_with('a'), true);
        options
    }

    /// The wheels of CUDA 12 have no nvlink, so `PTX_NVLINK_12` names one.
    fn nvlink_path(self) -> Result<PathBuf> {
        match self.0 {
            Release::V12_9 => Ok(env::var_os("PTX_NVLINK_12").context("set PTX_NVLINK_12")?.into()),
            release => Ok(release.tool("nvlink")?.path().to_owned()),
        }
    }

    /// The outer error is a missing tool, and the inner one nvlink's refusal.
    fn nvlink(self, inputs: &[Vec<u8>], options: &[&str]) -> Result<Result<Vec<u8>>> {
        let (scratch, mut nvlink) = (tempfile::tempdir()?, Command::new(self.nvlink_path()?));
        nvlink
            .current_dir(&scratch)
            .args(["-arch", self.1, "-o", "out"])
            .args(options.iter().map(OsStr::new));
        for (index, input) in inputs.iter().enumerate() {
            fs::write(scratch.path().join(format!("{index}.cubin")), input)?;
            nvlink.arg(format!("{index}.cubin"));
        }
        Ok(nvlink.run().and_then(|_| Ok(fs::read(scratch.path().join("out"))?)))
    }

    /// Links both ways, and fails if the results disagree.
    fn compare(self, inputs: &[Vec<u8>], debug: bool) -> Result<Outcome> {
        let theirs = self.nvlink(inputs, if debug { &["-g"] } else { &[] })?;
        let mut options = self.options();
        options.debug = debug;
        Ok(match (link(inputs, &options), theirs) {
            (Err(Error::Unsupported(reason)), _) => Outcome::Unsupported(reason),
            (Ok(_), Err(error))
                if ["signal", "Internal error"].iter().any(|it| error.to_string().contains(it)) =>
            {
                Outcome::NoOracle
            }
            (Ok(_), Err(error)) => bail!("only nvlink refuses: {error}"),
            (Err(error), Ok(_)) => bail!("only we refuse: {error}"),
            (Err(_), Err(_)) => Outcome::BothRefuse,
            (Ok(ours), Ok(theirs)) if compare::loses_a_target(&ours.cubin, &theirs)? => {
                Outcome::NoOracle
            }
            (Ok(ours), Ok(theirs)) => {
                Outcome::Linked(compare::compare(&ours.cubin, &theirs, inputs)?)
            }
        })
    }

    /// Fails unless both link, with results that agree.
    fn expect_linked(self, inputs: &[Vec<u8>], debug: bool) -> Result<Layout> {
        match self.compare(inputs, debug)? {
            Outcome::Linked(layout) => Ok(layout),
            outcome => bail!("{outcome:?}"),
        }
    }
}

fn link(inputs: &[Vec<u8>], options: &Options<'_>) -> Result<Linked, Error> {
    let objects = inputs.iter().map(|input| Object::parse(input)).collect::<Result<Vec<_>, _>>()?;
    let (linked, mut streamed) = (cubin::link(&objects, options)?, Vec::new());
    cubin::lay_out(&objects, options)?.write_to(&mut streamed).unwrap();
    assert!(streamed == linked.cubin, "the two ways of writing differ");
    Ok(linked)
}
