//! The tests that run kernels. Each module has a `tests` function, listed in `main`.
//!
//! The binary needs a driver but no Rust; start it in the repository's root.

mod embedding;
mod examples;
mod inlining;
mod joined;
mod link;
mod loading;
mod resources;
mod runner;

fn main() -> std::process::ExitCode {
    #[rustfmt::skip]
    let modules = [
        embedding::tests(),
        inlining::tests(),
        examples::tests(),
        link::tests(),
        loading::tests(),
        resources::tests(),
        runner::tests(),
        joined::tests(),
    ];
    testsuite::run_tests(modules)
}
