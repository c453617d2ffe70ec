//! Compiles a formula in `x` to a kernel. docs/tutorial.md walks through it.
//!
//! `cargo run --example expression -- 'sqrt(x * x + 1) / -2'`

use std::error::Error;
use std::iter::Peekable;
use std::vec::IntoIter;

use ptx_parser::builder::{Func, FunctionBuilder, ModuleBuilder, Reg, Scalar, Value};
use ptx_parser::{Module, Target};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Tokens = Peekable<IntoIter<String>>;

/// `apply(n, values)` replaces each value `x` by the formula's result.
pub(crate) fn compile(formula: &str) -> Result<Module> {
    let mut module = ModuleBuilder::new(Target::sm(75));
    let function = module.declare("formula", &[f32::TYPE], Some(f32::TYPE));
    define_formula(&mut module.define(function), formula)?;
    define_kernel(&mut module.kernel("apply"), function);
    Ok(module.finish()?)
}

fn define_formula(f: &mut FunctionBuilder<'_>, formula: &str) -> Result<()> {
    f.source_location("formula", 1, 1);
    let x = f.argument::<f32>(0);
    let mut tokens = tokenize(formula);
    let result = expression(f, &mut tokens, x, 0)?;
    f.return_value(result);
    tokens.next().map_or(Ok(()), |extra| Err(format!("unexpected `{extra}`").into()))
}

fn define_kernel(k: &mut FunctionBuilder<'_>, formula: Func) {
    let n = k.param::<u32>("n");
    let values = k.pointer_param::<f32>("values");
    let i = k.global_thread_index();
    let is_inside = k.lt(i, n);
    k.if_then(is_inside, |k| {
        let place = k.index(values, i);
        let x = k.load(place);
        let y = k.call::<f32>(formula, &[x.arg()]);
        k.store(place, y);
    });
}

/// Reads operators that bind more tightly than `floor`.
fn expression(
    f: &mut FunctionBuilder<'_>,
    tokens: &mut Tokens,
    x: Reg<f32>,
    floor: u8,
) -> Result<Value<f32>> {
    let mut left = atom(f, tokens, x)?;
    while let Some(operator) = tokens.next_if(|token| precedence(token) > floor) {
        let right = expression(f, tokens, x, precedence(&operator))?;
        left = Value::from(match operator.as_str() {
            "+" => f.add(left, right),
            "-" => f.sub(left, right),
            "*" => f.mul(left, right),
            _ => f.div(left, right),
        });
    }
    Ok(left)
}

fn atom(f: &mut FunctionBuilder<'_>, tokens: &mut Tokens, x: Reg<f32>) -> Result<Value<f32>> {
    let token = tokens.next().ok_or("the formula ends too early")?;
    Ok(match token.as_str() {
        "x" => x.into(),
        "(" => {
            let inner = expression(f, tokens, x, 0)?;
            tokens.next_if_eq(")").ok_or("`)` is missing")?;
            inner
        }
        "-" | "sqrt" | "floor" => {
            let operand = atom(f, tokens, x)?;
            function(f, &token, operand).into()
        }
        number => number.parse::<f32>().map_err(|_| format!("unexpected `{number}`"))?.into(),
    })
}

fn function(f: &mut FunctionBuilder<'_>, name: &str, operand: Value<f32>) -> Reg<f32> {
    match name {
        "-" => f.neg(operand),
        "sqrt" => f.sqrt(operand),
        _ => {
            let result = f.register::<f32>();
            f.raw("cvt.rmi.f32.f32 $0, $1;", &[result.arg(), operand.into()]);
            result
        }
    }
}

fn precedence(token: &str) -> u8 {
    match token {
        "+" | "-" => 1,
        "*" | "/" => 2,
        _ => 0,
    }
}

fn tokenize(formula: &str) -> Tokens {
    let spaced = "+-*/()"
        .chars()
        .fold(formula.to_owned(), |text, sign| text.replace(sign, &format!(" {sign} ")));
    spaced.split_whitespace().map(String::from).collect::<Vec<_>>().into_iter().peekable()
}

fn main() -> Result<()> {
    print!("{}", compile(&std::env::args().nth(1).ok_or("usage: expression FORMULA")?)?);
    Ok(())
}
