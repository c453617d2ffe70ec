//! Comparisons with NVIDIA's tools. Each module has a `tests` function, listed in `main`.

mod arch_spellings;
mod build;
mod containers;
mod inlining;
mod inputs;
mod lints;
mod link;
mod resources;
mod table;
mod verdicts;

fn main() -> std::process::ExitCode {
    #[rustfmt::skip]
    let modules = [
        arch_spellings::tests(),
        build::tests(),
        containers::tests(),
        inlining::tests(),
        inputs::tests(),
        lints::tests(),
        link::tests(),
        resources::tests(),
        table::tests(),
        verdicts::tests(),
    ];
    testsuite::run_tests(modules)
}
