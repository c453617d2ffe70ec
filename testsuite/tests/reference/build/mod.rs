//! `ptx build` and `ptx_link::Build` with the real tools, as their users run them.

mod cargo;
mod crates;
mod cuda;
mod explanations;
mod failures;
mod first_release;
mod generators;
mod outputs;
mod project;
mod rebuilds;
mod targets;

use testsuite::Trial;

/// One test for each function, named after the calling module and the function.
macro_rules! trials {
    ($($function:ident),* $(,)?) => {{
        let module = module_path!().trim_start_matches("reference::");
        vec![$(testsuite::test(format!("{module}::{}", stringify!($function)), $function)),*]
    }};
}
use trials;

pub(crate) fn tests() -> Vec<Trial> {
    let modules = [
        outputs::tests,
        rebuilds::tests,
        explanations::tests,
        failures::tests,
        cuda::tests,
        cargo::tests,
        crates::tests,
        targets::tests,
        generators::tests,
        first_release::tests,
    ];
    modules.iter().flat_map(|tests| tests()).collect()
}

/// Shows the tests as skipped unless the machine is as they need it.
fn only_if(condition: bool, trials: Vec<Trial>) -> impl Iterator<Item = Trial> {
    trials.into_iter().map(move |trial| trial.with_ignored_flag(!condition))
}
