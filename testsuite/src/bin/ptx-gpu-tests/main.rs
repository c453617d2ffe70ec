//! The tests that run kernels. Each module has a `tests` function, listed in `main`.
//!
//! The binary needs a driver but no Rust; start it in the repository's root.

mod drop_in;
mod embedding;
mod examples;
mod inlining;
mod lines;
mod link;
mod loading;
mod parity;
mod parts;
mod random;
mod resources;
mod runner;

fn main() -> std::process::ExitCode {
    if std::env::args().nth(1).as_deref() == Some(random::launcher::ARGUMENT) {
        return std::process::Termination::report(random::launcher::serve());
    }
    #[rustfmt::skip]
    let modules = [
        drop_in::tests(),
        embedding::tests(),
        inlining::tests(),
        examples::tests(),
        lines::tests(),
        link::tests(),
        loading::tests(),
        random::tests(),
        resources::tests(),
        runner::tests(),
        parity::tests(),
        parts::tests(),
    ];
    testsuite::run_tests(modules)
}
