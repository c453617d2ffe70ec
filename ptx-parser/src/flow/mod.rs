//! How control and data flow through a function: the analyses behind the lints and the optimiser.
//!
//! Each is a side table that refers to statements by their index in
//! [`Body::statements`](crate::ast::Body::statements), and is valid until the function changes. None
//! recurses, and each takes time and memory close to linear in the size of the function.
//!
//! ```
//! use ptx_parser::flow::{Block, Cfg, Dominators, Effects, Liveness};
//! use ptx_parser::isa::Mnemonics;
//! use ptx_parser::scope::{Bindings, Globals};
//!
//! let text = "
//!     .version 8.0
//!     .target sm_80
//!     .func (.reg .b32 magnitude) absolute(.reg .b32 x) {
//!         .reg .pred positive;
//!         mov.b32 magnitude, 0;
//!         mov.b32 magnitude, x;
//!         setp.ge.s32 positive, x, 0;
//!         @positive bra DONE;
//!         neg.s32 magnitude, x;
//!     DONE:
//!         ret;
//!     }";
//! let module = ptx_parser::parse(&ptx_parser::Source::new("absolute.ptx", text)).module;
//! let function = module.functions().next().unwrap();
//! let body = function.body.as_ref().unwrap();
//!
//! let bindings = Bindings::new(function, &Globals::new(&module), &module.names);
//! let cfg = Cfg::new(body, &bindings, &module.names);
//! let done = cfg.block_of(body.statements.len() - 1);
//! assert_eq!(Dominators::post(&cfg).immediate(Block::ENTRY), Some(done));
//!
//! let effects = Effects::new(body, &bindings, &module.names, &mut Mnemonics::default());
//! let liveness = Liveness::new(&bindings, &cfg, &effects);
//! let useless = body.instructions().filter(|&(at, _)| effects.is_pure(at) && liveness.is_dead(at));
//! assert_eq!(useless.map(|(at, _)| at).collect::<Vec<_>>(), [1]);
//! ```

mod budget;
mod cfg;
mod dominators;
mod effects;
mod lists;
mod liveness;
mod ssa;
mod webs;

pub(crate) use budget::Budget;
pub(crate) use cfg::has_opcode;
pub use cfg::{Block, Cfg};
pub use dominators::Dominators;
pub(crate) use effects::Accesses;
pub use effects::{Access, Effects, Guard};
use lists::Lists;
pub use liveness::Liveness;
pub(crate) use ssa::{Origin, Ssa, Value};
pub use webs::{Web, Webs};
