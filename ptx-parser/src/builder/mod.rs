//! Builds PTX from Rust, for authors of code generators.
//!
//! The builder declares registers, loads parameters, writes call sequences and picks the lowest `.version`.
//! Registers are typed, and what types cannot catch, [`ModuleBuilder::finish`] reports at your own line, the
//! findings of the lint rules included. No method panics or returns an error before that.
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
//!
//! A tensor map takes a coordinate for each dimension, and a box of its own type:
//!
//! ```compile_fail,E0308
//! # use ptx_parser::builder::{BF16, F16, ModuleBuilder};
//! # let mut module = ModuleBuilder::new(ptx_parser::Target::sm(90));
//! let halves = module.shared::<F16>("halves", 4096);
//! let mut k = module.kernel("k");
//! let map = k.tensor_map_param::<BF16, 2>("map");
//! k.tma_store(map, [0, 0], halves);
//! ```

mod addressing;
mod approximate;
mod arithmetic;
mod arrays;
mod calls;
pub(crate) mod codes;
mod control;
mod conversion;
mod copies;
mod draft;
mod escape;
mod findings;
mod found;
mod function;
mod mbarrier;
mod memory;
mod mma;
mod module;
mod names;
mod parameters;
mod pointer;
mod rewrite;
mod scalar;
mod signatures;
mod sites;
mod spaces;
mod threads;
mod tile;
mod tma;
mod value;
mod warp;
mod wgmma;

pub use control::Label;
pub use found::{Access, Found, OperandKind, SourceLocation};
pub use function::FunctionBuilder;
pub use mbarrier::Mbarrier;
pub use mma::{FragmentA, FragmentB, MatrixInput};
pub use module::ModuleBuilder;
pub use names::legal_name;
pub use pointer::{Order, Ptr, Scope};
pub use rewrite::Placement;
pub use scalar::{
    Approximable, Arithmetic, BF16, BF16x2, Bits, Comparable, E4M3, E4M3x2, E5M2, E5M2x2, Element,
    F16, F16x2, Float, Integer, Number, Pair, Pointee, Scalar, TF32,
};
pub use signatures::{Func, Passed};
pub use threads::Axis;
pub use tile::{Swizzle, Tile};
pub use tma::TensorMap;
pub use value::{Arg, Reg, Value};
pub use warp::Shuffle;
