//! Comparisons with NVIDIA's tools. Each module has a `tests` function, listed in `main`.

mod inputs;

fn main() -> std::process::ExitCode {
    #[rustfmt::skip]
    let modules = [
        inputs::tests(),
    ];
    testsuite::run_tests(modules)
}
