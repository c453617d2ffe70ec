//! `ptx nvcc` as one word, for build systems that take only the name of a compiler.

use std::env::{self, consts::EXE_SUFFIX};
use std::process::{Command, ExitCode};

mod exec;

fn main() -> ExitCode {
    let ptx = env::current_exe().unwrap_or_default().with_file_name(format!("ptx{EXE_SUFFIX}"));
    exec::exec(Command::new(&ptx).arg("nvcc").args(env::args_os().skip(1))).unwrap_or_else(
        |error| {
            eprintln!(
                "error: cannot start {}, which ptx-nvcc needs beside it: {error}",
                ptx.display()
            );
            ExitCode::FAILURE
        },
    )
}
