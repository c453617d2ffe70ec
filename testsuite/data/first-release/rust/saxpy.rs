//! Prints a kernel for `y = a * x + y`.

use ptx_parser::builder::ModuleBuilder;
use ptx_parser::{Diagnostics, Module, Target};

/// `saxpy(n, a, x, y)`, with one thread for each element.
pub(crate) fn saxpy() -> Result<Module, Diagnostics> {
    let mut module = ModuleBuilder::new(Target::sm(75));
    let mut k = module.kernel("saxpy");
    let n = k.param::<u32>("n");
    let a = k.param::<f32>("a");
    let x = k.pointer_param::<f32>("x");
    let y = k.pointer_param::<f32>("y");

    let i = k.global_thread_index();
    let is_inside = k.lt(i, n);
    k.if_then(is_inside, |k| {
        let (x, y) = (k.index(x, i), k.index(y, i));
        let (x_value, y_value) = (k.load(x), k.load(y));
        let sum = k.mul_add(a, x_value, y_value);
        k.store(y, sum);
    });
    module.finish()
}

fn main() -> Result<(), Diagnostics> {
    print!("{}", saxpy()?);
    Ok(())
}
