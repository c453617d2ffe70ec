//! The tests that run kernels. Each module has a `tests` function, listed in `main`.
//!
//! The binary needs a driver but no Rust; start it in the repository's root.

mod runner;

fn main() -> std::process::ExitCode {
    #[rustfmt::skip]
    let modules = [
        runner::tests(),
    ];
    testsuite::run_tests(modules)
}
