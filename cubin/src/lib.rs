//! Reads cubins, the ELF files that hold machine code for NVIDIA GPUs, and links relocatable ones.
//!
//! ```no_run
//! let files = [std::fs::read("kernel.cubin")?, std::fs::read("library.cubin")?];
//! let objects = [cubin::Object::parse(&files[0])?, cubin::Object::parse(&files[1])?];
//! let linked = cubin::link(&objects, &cubin::Options::new(90))?;
//! std::fs::write("program.cubin", linked.cubin)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The format is not documented. What this crate cannot account for is [`Error::Unsupported`],
//! never a guess.

mod arithmetic;
mod attributes;
mod elf;
mod error;
mod graph;
mod lines;
mod link;
mod object;
mod output;
mod resolve;
mod resources;
mod summary;

pub use self::arithmetic::{Arithmetic, arithmetic_by_line};
pub use self::elf::is_cubin;
pub use self::error::{Aspect, Error, Warning};
pub use self::lines::{Stamp, relocate_lines};
pub use self::link::{Linked, Options, lay_out, link};
pub use self::object::{Binding, Kind, Object, Reference, Space, Symbol};
pub use self::output::Image;
pub use self::resources::{Resources, Usage, resources};
pub use self::summary::{Kernel, Parameter, Summary};

type Result<T, E = Error> = std::result::Result<T, E>;
