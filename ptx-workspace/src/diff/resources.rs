//! What a kernel takes of a GPU.

use std::ops::Index;

use fatbin_writer::{Gpu, Kernel};

/// One measure of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// Registers for each thread.
    Registers,
    /// Bytes of stack for each thread.
    Stack,
    /// Bytes of static shared memory for each block.
    Shared,
    /// The percentage of a multiprocessor's warps that are resident at the best block size.
    Occupancy,
    /// Bytes of machine code.
    CodeSize,
}

impl Metric {
    /// Every metric.
    pub const ALL: [Self; 5] =
        [Self::Registers, Self::Stack, Self::Shared, Self::Occupancy, Self::CodeSize];

    /// Its name in `ptx.toml` and on the command line.
    pub fn name(self) -> &'static str {
        ["registers", "stack", "shared", "occupancy", "code-size"][self as usize]
    }

    /// A value as people read it.
    pub fn show(self, value: Option<u64>) -> String {
        let unit = if self == Self::Occupancy { "%" } else { "" };
        value.map_or("unknown".to_owned(), |value| format!("{value}{unit}"))
    }

    /// By how much `new` is worse than `old`. A value that is unknown is the worst there is.
    pub(super) fn worsening(self, old: Option<u64>, new: Option<u64>) -> u64 {
        match (old, new) {
            (None, _) => 0,
            (_, None) => u64::MAX,
            (Some(old), Some(new)) if self == Self::Occupancy => old.saturating_sub(new),
            (Some(old), Some(new)) => new.saturating_sub(old),
        }
    }
}

/// A value for each [`Metric`]. Recursion leaves the stack unknown, and a GPU that is not known the occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources(pub(super) [Option<u64>; Metric::ALL.len()]);

impl Resources {
    /// Those of a cubin's kernel, with its occupancy on `gpu`.
    pub fn of(kernel: &Kernel, gpu: Gpu) -> Self {
        Self(Metric::ALL.map(|metric| match metric {
            Metric::Registers => Some(kernel.registers.into()),
            Metric::Stack => kernel.stack.map(u64::from),
            Metric::Shared => Some(kernel.shared),
            Metric::Occupancy => gpu.best_occupancy(kernel).map(|best| best.percent().into()),
            Metric::CodeSize => Some(kernel.code_size),
        }))
    }

    pub(super) fn worst(self, other: Self) -> Self {
        Self(
            Metric::ALL
                .map(|it| if it.worsening(self[it], other[it]) > 0 { other[it] } else { self[it] }),
        )
    }
}

impl Index<Metric> for Resources {
    type Output = Option<u64>;

    fn index(&self, metric: Metric) -> &Option<u64> {
        &self.0[metric as usize]
    }
}
