//! People copy the examples, so the default rules must find nothing in them.
#![expect(dead_code, reason = "each example has a `main`")]

#[path = "../../examples/expression.rs"]
mod expression;
#[path = "../../examples/hopper_gemm.rs"]
mod hopper_gemm;
#[path = "../../examples/reduction.rs"]
mod reduction;
#[path = "../../examples/saxpy.rs"]
mod saxpy;
#[path = "../../examples/softmax.rs"]
mod softmax;
#[path = "../../examples/tensor_matmul.rs"]
mod tensor_matmul;
#[path = "../../examples/trace.rs"]
mod trace;

use ptx_parser::lint::{Levels, check_and_lint};
use ptx_parser::{CheckOptions, Source};

#[test]
fn give_no_warning() {
    let softmax = softmax::softmax().unwrap();
    for module in [
        expression::compile("sqrt(x) - floor(x)").unwrap(),
        hopper_gemm::hopper_gemm().unwrap(),
        reduction::reduction().unwrap(),
        saxpy::saxpy().unwrap(),
        tensor_matmul::tensor_matmul().unwrap(),
        trace::trace(&Source::new("softmax.ptx", softmax.to_string())).unwrap().0,
        softmax,
    ] {
        let source = Source::new("example.ptx", module.to_string());
        let (checked, findings) =
            check_and_lint(&source, &CheckOptions::default(), &Levels::default());
        assert_eq!([checked.diagnostics, findings].concat(), []);
    }
}
