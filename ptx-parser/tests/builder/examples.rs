//! People copy the examples, so the default rules must find nothing in them.
#![expect(dead_code, reason = "each example has a `main`")]

#[path = "../../examples/expression.rs"]
mod expression;
#[path = "../../examples/reduction.rs"]
mod reduction;
#[path = "../../examples/saxpy.rs"]
mod saxpy;
#[path = "../../examples/tensor_matmul.rs"]
mod tensor_matmul;

use ptx_parser::lint::{Levels, lint};

#[test]
fn give_no_warning() {
    for module in [
        expression::compile("sqrt(x) - floor(x)").unwrap(),
        reduction::reduction().unwrap(),
        saxpy::saxpy().unwrap(),
        tensor_matmul::tensor_matmul().unwrap(),
    ] {
        assert_eq!(lint(&module, &Levels::default()), []);
    }
}
