//! Seeded random programs of several modules, for comparing one linker with another.
//!
//! A program is a kernel and the functions below it. It has no race and no undefined value, and its
//! floating-point operations cannot be fused, so every correct linker gives the same output.

mod cuda;
pub mod interpreter;
mod ptx;

use fastrand::Rng;

/// The threads of a launch, which is one block.
pub const THREADS: u32 = 64;
/// The `u32` that each thread owns in the kernel's only argument, a zeroed buffer.
pub const WORDS_PER_THREAD: u32 = 12;
const MODULES: usize = 3;

/// The language that programs are written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// PTX, with shapes that no compiler writes.
    Ptx,
    /// CUDA C++, to be compiled with `-rdc=true --fmad=false`.
    Cuda,
}

/// Many programs in one set of modules, since starting a compiler costs more than a program does.
#[derive(Debug, Clone)]
pub struct Pack {
    /// The text of each module.
    pub modules: [String; MODULES],
    /// The kernel of each program.
    pub kernels: Vec<String>,
}

impl Pack {
    /// One program for each seed. A program depends on its own seed alone.
    pub fn new(language: Language, seeds: impl IntoIterator<Item = u64>) -> Pack {
        let (prelude, add_program): (_, fn(&mut Pack, &str, &mut Rng)) = match language {
            Language::Ptx => (ptx::PRELUDE, ptx::add_program),
            Language::Cuda => (cuda::PRELUDE, cuda::add_program),
        };
        let mut pack = Pack { modules: [prelude; MODULES].map(String::from), kernels: Vec::new() };
        for seed in seeds {
            let kernel = format!("p{seed}");
            add_program(&mut pack, &kernel, &mut Rng::with_seed(seed));
            pack.kernels.push(kernel);
        }
        pack
    }

    /// Gives module `home` the definition, and every other module the declaration.
    fn define(&mut self, home: usize, definition: &str, declaration: &str) {
        for (index, module) in self.modules.iter_mut().enumerate() {
            module.push_str(if index == home { definition } else { declaration });
        }
    }
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn one_in(rng: &mut Rng, count: u32) -> bool {
    rng.u32(..count) == 0
}
