//! Comparisons with NVIDIA's tools. Each module has a `tests` function, listed in `main`.

mod arch_spellings;
mod arithmetic;
mod build;
mod builder;
mod constants;
mod containers;
mod contraction;
mod cubin_link;
mod diff;
mod editor;
mod front_end;
mod inlining;
mod inputs;
mod link;
mod lints;
mod parts;
mod resources;
mod sections;
mod stand_in;
mod table;
mod verdicts;

fn main() -> std::process::ExitCode {
    #[rustfmt::skip]
    let modules = [
        arch_spellings::tests(),
        arithmetic::tests(),
        build::tests(),
        builder::tests(),
        constants::tests(),
        containers::tests(),
        cubin_link::tests(),
        contraction::tests(),
        diff::tests(),
        editor::tests(),
        inlining::tests(),
        inputs::tests(),
        lints::tests(),
        link::tests(),
        front_end::tests(),
        parts::tests(),
        stand_in::tests(),
        resources::tests(),
        table::tests(),
        verdicts::tests(),
    ];
    testsuite::run_tests(modules)
}
