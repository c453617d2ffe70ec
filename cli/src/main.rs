//! The `ptx` program.

fn main() -> std::process::ExitCode {
    ptx_cli::main()
}
