//! The linker beside nvlink and ptxas.

mod cases;
mod corpus;
mod debug;
mod inputs;
mod launches;
mod recursion;

use testsuite::Trial;

pub(crate) fn tests() -> Vec<Trial> {
    [
        cases::tests(),
        corpus::tests(),
        debug::tests(),
        inputs::tests(),
        launches::tests(),
        recursion::tests(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
