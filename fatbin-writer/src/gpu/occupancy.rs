//! How many blocks of a kernel fit on one multiprocessor.

use std::cmp::Reverse;
use std::fmt;

use super::Gpu;
use super::models::{MAX_BLOCK, Model, QUARTERS, REGISTER_FILE, REGISTER_UNIT, WARP};
use crate::Kernel;

/// The resource that keeps further blocks off a multiprocessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limiter {
    /// The number of resident threads.
    Threads,
    /// The number of resident blocks.
    Blocks,
    /// The register file.
    Registers,
    /// Shared memory.
    SharedMemory,
    /// Named barriers.
    Barriers,
}

impl fmt::Display for Limiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Threads => "threads",
            Self::Blocks => "blocks",
            Self::Registers => "registers",
            Self::SharedMemory => "shared memory",
            Self::Barriers => "barriers",
        })
    }
}

/// How full a kernel can keep one multiprocessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Occupancy {
    /// Threads in each block.
    pub block_size: u32,
    /// Blocks that are resident at once; 0 if such a block cannot launch.
    pub blocks: u32,
    /// Warps that are resident at once.
    pub warps: u32,
    /// Warps that the multiprocessor could hold.
    pub max_warps: u32,
    /// What prevents one more block.
    pub limited_by: Limiter,
}

impl Occupancy {
    /// Resident warps as a whole percentage of the most possible.
    pub fn percent(self) -> u32 {
        (self.warps * 100 + self.max_warps / 2) / self.max_warps
    }
}

impl Gpu {
    /// The most threads that a block of `kernel` can launch with, given its registers and bounds.
    pub fn largest_block(self, kernel: &Kernel) -> u32 {
        let registers = self.registers_per_block();
        let by_registers = (warps_in(registers, QUARTERS, kernel) * WARP).min(MAX_BLOCK);
        let bounds = [kernel.max_threads, kernel.required_threads];
        bounds.into_iter().flatten().map(threads).fold(by_registers, u32::min)
    }

    /// The occupancy of `kernel` with blocks of `block_size` threads and `dynamic_shared` further
    /// bytes each. `None` for a GPU that we do not know.
    ///
    /// ```
    /// use fatbin_writer::{Gpu, Kernel, Limiter};
    ///
    /// let mut kernel = Kernel::default();
    /// kernel.registers = 128;
    /// let occupancy = "H100".parse::<Gpu>()?.occupancy(&kernel, 256, 0).unwrap();
    /// assert_eq!((occupancy.percent(), occupancy.limited_by), (25, Limiter::Registers));
    /// # Ok::<(), fatbin_writer::Error>(())
    /// ```
    pub fn occupancy(
        self,
        kernel: &Kernel,
        block_size: u32,
        dynamic_shared: u32,
    ) -> Option<Occupancy> {
        let model = self.model()?;
        let (block_warps, max_warps) = (block_size.div_ceil(WARP).max(1), model.threads / WARP);
        let partitions = model.register_partitions();
        let by_registers = warps_in(REGISTER_FILE, partitions, kernel) / block_warps;
        let limits = [
            (max_warps / block_warps, Limiter::Threads),
            (model.blocks, Limiter::Blocks),
            (by_registers, Limiter::Registers),
            (
                model.blocks_by_shared(kernel.shared.saturating_add(dynamic_shared.into())),
                Limiter::SharedMemory,
            ),
            (model.blocks_by_barriers(kernel.barriers), Limiter::Barriers),
        ];
        let (blocks, limited_by) = if block_size <= self.largest_block(kernel) {
            limits.into_iter().min_by_key(|&(blocks, _)| blocks)?
        } else {
            (0, if by_registers == 0 { Limiter::Registers } else { Limiter::Threads })
        };
        Some(Occupancy { block_size, blocks, warps: blocks * block_warps, max_warps, limited_by })
    }

    /// The occupancy at the block size that makes it highest, the largest such size if several do.
    pub fn best_occupancy(self, kernel: &Kernel) -> Option<Occupancy> {
        if let Some(shape) = kernel.required_threads {
            return self.occupancy(kernel, threads(shape), 0);
        }
        let largest = self.largest_block(kernel);
        let sizes = (1..=largest.div_ceil(WARP)).rev().map(|warps| largest.min(warps * WARP));
        let choices = sizes.filter_map(|size| self.occupancy(kernel, size, 0));
        choices.min_by_key(|choice| Reverse(choice.blocks * choice.block_size))
    }
}

impl Model {
    fn blocks_by_shared(&self, bytes: u64) -> u32 {
        let (reserved, unit) = self.shared_reserve_and_unit();
        let each =
            bytes.saturating_add(reserved).checked_next_multiple_of(unit).unwrap_or(u64::MAX);
        let blocks = (u64::from(self.shared_kb) * 1024).checked_div(each);
        blocks.map_or(u32::MAX, |blocks| blocks as u32)
    }

    fn blocks_by_barriers(&self, used: u32) -> u32 {
        self.pooled_barriers().and_then(|all| all.checked_div(used)).unwrap_or(u32::MAX)
    }
}

/// The warps of `kernel` that fit in a register file of `registers`, cut into `partitions`.
fn warps_in(registers: u32, partitions: u32, kernel: &Kernel) -> u32 {
    let each = (kernel.registers.clamp(1, REGISTER_FILE) * WARP).next_multiple_of(REGISTER_UNIT);
    registers / partitions / each * partitions
}

fn threads(shape: [u32; 3]) -> u32 {
    shape.into_iter().fold(1, u32::saturating_mul)
}
