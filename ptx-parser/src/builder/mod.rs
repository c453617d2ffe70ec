//! Builds PTX from Rust, for authors of code generators.
//!
//! The builder declares registers, loads parameters, writes call sequences and picks the lowest `.version`.
//! Registers are typed, and what types cannot catch, [`ModuleBuilder::finish`] reports at your own line. No
//! method panics or returns an error before that.
//!
//! ```
//! use ptx_parser::Target;
//! use ptx_parser::builder::ModuleBuilder;
//!
//! let mut module = ModuleBuilder::new(Target::sm(80));
//! let mut k = module.kernel("double");
//! let values = k.pointer_param::<f32>("values");
//! let i = k.global_thread_index();
//! let place = k.index(values, i);
//! let value = k.load(place);
//! let twice = k.mul(value, 2.0);
//! k.store(place, twice);
//!
//! let ptx = module.finish()?.to_string();
//! assert!(ptx.starts_with(".version 7.0") && ptx.contains("mul.rn.f32 %f1, %f0, 0f40000000;"));
//! # Ok::<(), ptx_parser::Diagnostics>(())
//! ```
//!
//! A float is no predicate:
//!
//! ```compile_fail,E0277
//! # let mut module = ptx_parser::builder::ModuleBuilder::new(ptx_parser::Target::sm(80));
//! # let mut k = module.kernel("k");
//! let x = k.param::<f32>("x");
//! k.if_then(x, |k| k.ret());
//! ```
//!
//! Operands of different types do not mix:
//!
//! ```compile_fail,E0277
//! # let mut module = ptx_parser::builder::ModuleBuilder::new(ptx_parser::Target::sm(80));
//! # let mut k = module.kernel("k");
//! let (x, n) = (k.param::<f32>("x"), k.param::<u32>("n"));
//! k.add(x, n);
//! ```
//!
//! A pointer takes only its own type:
//!
//! ```compile_fail,E0277
//! # let mut module = ptx_parser::builder::ModuleBuilder::new(ptx_parser::Target::sm(80));
//! # let mut k = module.kernel("k");
//! let (out, x) = (k.pointer_param::<f64>("out"), k.param::<f32>("x"));
//! k.store(out, x);
//! ```
//!
//! And an operation exists only for the types that have it:
//!
//! ```compile_fail,E0277
//! # let mut module = ptx_parser::builder::ModuleBuilder::new(ptx_parser::Target::sm(80));
//! # let mut k = module.kernel("k");
//! let n = k.param::<u32>("n");
//! k.sqrt(n);
//! ```

mod arithmetic;
mod calls;
pub(crate) mod codes;
mod control;
mod draft;
mod escape;
mod function;
mod memory;
mod module;
mod names;
mod rewrite;
mod scalar;
mod sites;
mod threads;
mod value;

pub use calls::Func;
pub use control::Label;
pub use function::FunctionBuilder;
pub use module::ModuleBuilder;
pub use names::legal_name;
pub use rewrite::{Found, Placement};
pub use scalar::{Bits, Element, F16, Float, Integer, Number, Scalar};
pub use threads::{Axis, Shuffle};
pub use value::{Arg, Ptr, Reg, Value};
