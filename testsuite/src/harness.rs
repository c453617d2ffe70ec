//! Tests that are skipped, never passed, where the machine lacks what they need.

use std::process::ExitCode;
use std::{env, fmt};

pub use libtest_mimic::Trial;
use libtest_mimic::{Arguments, Completion};

/// Something that a test needs and this machine does not have, with the reason.
#[derive(Debug, Clone)]
pub enum Missing {
    /// A GPU with its driver. `PTX_REQUIRE_GPU=1` makes that a failure.
    Gpu(String),
    /// A program or library of NVIDIA's. `PTX_REQUIRE_TOOLS=1` makes that a failure.
    Tool(String),
    /// The corpus. `PTX_REQUIRE_CORPUS=1` makes that a failure.
    Corpus(String),
    /// Another program, such as CMake, which `scripts/test` does not install.
    Program(String),
}

impl Missing {
    fn is_required(&self) -> bool {
        let variable = match self {
            Missing::Gpu(_) => "PTX_REQUIRE_GPU",
            Missing::Tool(_) => "PTX_REQUIRE_TOOLS",
            Missing::Corpus(_) => "PTX_REQUIRE_CORPUS",
            Missing::Program(_) => return false,
        };
        is_set(variable)
    }
}

/// Whether `PTX_FULL_SWEEP=1` asks for every input, where tests otherwise take a sample.
pub fn is_full_sweep() -> bool {
    is_set("PTX_FULL_SWEEP")
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Missing::Gpu(reason)
        | Missing::Tool(reason)
        | Missing::Corpus(reason)
        | Missing::Program(reason)) = self;
        f.write_str(reason)
    }
}

impl std::error::Error for Missing {}

/// A test that is skipped if `body` returns a [`Missing`] and fails on any other error or a panic.
pub fn test(
    name: impl Into<String>,
    body: impl FnOnce() -> anyhow::Result<()> + Send + 'static,
) -> Trial {
    Trial::ignorable_test(name, || match body() {
        Ok(()) => Ok(Completion::Completed),
        Err(error) => match error.downcast_ref::<Missing>() {
            Some(missing) if !missing.is_required() => Ok(Completion::ignored_with(missing)),
            _ => Err(format!("{error:#}").into()),
        },
    })
}

/// Runs the tests of all modules, taking the arguments that `cargo test` takes.
pub fn run_tests(modules: impl IntoIterator<Item = Vec<Trial>>) -> ExitCode {
    let tests = modules.into_iter().flatten().collect();
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}
