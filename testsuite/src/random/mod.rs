//! Seeded random programs of several modules, for comparing one linker with another.
//!
//! A program is a kernel and the functions below it. It has no race and no undefined value, so
//! a linker that keeps nvlink's results gives the same output.

mod branching;
mod cuda;
pub mod interpreter;
mod ptx;

use fastrand::Rng;

/// The threads of most launches, which are one block. Any block is a multiple of this.
pub const THREADS: u32 = 64;
/// The threads of every fourth program.
const MOST_THREADS: u32 = 1024;
/// The `u32` that each thread owns in the kernel's first argument, a zeroed buffer.
pub const WORDS_PER_THREAD: u32 = 12;
/// The second argument, which is a number near one in any floating-point format.
pub const SCALE: u64 = 0x3ff3_7a51_3f9d_3d21;
/// The modules of a pack.
pub const MODULES: usize = 3;

/// A word in the names of the functions that a test should keep from being inlined, since checks that print are
/// moved only in device functions.
pub const STAYS_A_CALL: &str = "checked";

/// The language that programs are written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// PTX, with shapes that no compiler writes.
    Ptx,
    /// The same without recursion and function pointers, with which a fatbin has no PTX entry.
    DirectPtx,
    /// The part of that which the [`interpreter`] runs: no rounding is left open, and no variable has an initialiser.
    PlainPtx,
    /// PTX that does little but branch, with no recursion and no pointer.
    BranchingPtx,
    /// CUDA C++, to be compiled with `-rdc=true`.
    Cuda,
}

/// Many programs in one set of modules, since starting a compiler costs more than a program does.
#[derive(Debug, Clone)]
pub struct Pack {
    /// The text of each module.
    pub modules: [String; MODULES],
    /// The kernel of each program.
    pub kernels: Vec<Kernel>,
}

/// The start of one program.
#[derive(Debug, Clone)]
pub struct Kernel {
    /// The program's seed.
    pub seed: u64,
    /// The kernel's name, with which all the program's names start.
    pub name: String,
    /// The largest block that it has memory for.
    pub threads: u32,
    language: Language,
}

impl Pack {
    /// One program for each seed. A program depends on its own seed alone.
    pub fn new(language: Language, seeds: impl IntoIterator<Item = u64>) -> Pack {
        let (prelude, add_program): (_, fn(&mut Pack, &Kernel, &mut Rng)) = match language {
            Language::Ptx | Language::DirectPtx | Language::PlainPtx => {
                (ptx::PRELUDE, ptx::add_program)
            }
            Language::BranchingPtx => (ptx::PRELUDE, branching::add_program),
            Language::Cuda => (cuda::PRELUDE, cuda::add_program),
        };
        let mut pack = Pack { modules: [prelude; MODULES].map(String::from), kernels: Vec::new() };
        for seed in seeds {
            let is_wide = seed % 4 == 3 && language != Language::PlainPtx;
            let threads = if is_wide { MOST_THREADS } else { THREADS };
            let kernel = Kernel { seed, name: format!("p{seed}"), threads, language };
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
