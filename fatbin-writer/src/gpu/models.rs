//! What we know of each GPU. What PTX knows of it, such as its first `.version`, is in `ptx_parser::target`.

use ptx_parser::Target;

use super::Gpu;

pub(super) const WARP: u32 = 32;
pub(super) const MAX_BLOCK: u32 = 1024;
pub(super) const REGISTER_FILE: u32 = 64 * 1024;
/// A warp's registers come in units of this many, all from one partition of the file.
pub(super) const REGISTER_UNIT: u32 = 256;
pub(super) const QUARTERS: u32 = 4;

/// What one multiprocessor holds.
pub(super) struct Model {
    pub(super) number: u16,
    pub(super) threads: u32,
    pub(super) blocks: u32,
    pub(super) shared_kb: u32,
    barriers: u32,
    pub(super) products: &'static [&'static str],
}

const fn model(number: u16, limits: [u32; 4], products: &'static [&'static str]) -> Model {
    let [threads, blocks, shared_kb, barriers] = limits;
    Model { number, threads, blocks, shared_kb, barriers, products }
}

pub(super) const MODELS: [Model; 21] = [
    model(50, [2048, 32, 64, 64], &["GTX 750", "M10"]),
    model(52, [2048, 32, 96, 64], &["GTX 980", "M40", "M60"]),
    model(53, [2048, 32, 64, 64], &["Jetson Nano", "TX1"]),
    model(60, [2048, 32, 64, 64], &["P100"]),
    model(61, [2048, 32, 96, 64], &["GTX 1080", "P40", "P4"]),
    model(62, [2048, 32, 64, 64], &["Jetson TX2"]),
    model(70, [2048, 32, 96, 64], &["V100"]),
    model(72, [2048, 32, 96, 64], &["Jetson Xavier"]),
    model(75, [1024, 16, 64, 32], &["T4", "RTX 2080"]),
    model(80, [2048, 32, 164, 64], &["A100", "A30"]),
    model(86, [1536, 16, 100, 16], &["RTX 3090", "A10", "A40"]),
    model(87, [1536, 16, 164, 16], &["Jetson Orin"]),
    model(88, [1536, 16, 100, 16], &[]),
    model(89, [1536, 24, 100, 24], &["RTX 4090", "L4", "L40", "L40S"]),
    model(90, [2048, 32, 228, 64], &["H100", "H200", "GH200"]),
    model(100, [2048, 32, 228, 64], &["B200", "GB200"]),
    model(103, [2048, 32, 228, 32], &["B300", "GB300"]),
    model(107, [1024, 16, 228, 16], &[]),
    model(110, [1536, 24, 228, 24], &["Jetson Thor"]),
    model(120, [1536, 24, 100, 24], &["RTX 5090"]),
    model(121, [1536, 24, 100, 24], &["DGX Spark", "GB10"]),
];

/// The generations that PyTorch's lists may name.
pub(crate) const GENERATIONS: [(&str, &str); 17] = [
    ("Fermi", "2.0;2.1"),
    ("Kepler", "3.5+PTX"),
    ("Kepler+Tegra", "3.2"),
    ("Kepler+Tesla", "3.7"),
    ("Maxwell", "5.0;5.2+PTX"),
    ("Maxwell+Tegra", "5.3"),
    ("Pascal", "6.0;6.1+PTX"),
    ("Volta", "7.0+PTX"),
    ("Volta+Tegra", "7.2"),
    ("Turing", "7.5+PTX"),
    ("Ampere", "8.0;8.6+PTX"),
    ("Ampere+Tegra", "8.7"),
    ("Ada", "8.9+PTX"),
    ("Hopper", "9.0+PTX"),
    ("Blackwell", "10.0;10.3;12.0;12.1+PTX"),
    ("Blackwell+Tegra", "11.0"),
    ("Rubin", "10.7+PTX"),
];

impl Gpu {
    /// One target for each generation of desktop and data-centre GPUs.
    pub const PORTABLE: [Target; 5] =
        [Target::sm(75), Target::sm(80), Target::sm(90), Target::sm(100), Target::sm(120)];

    /// Whether its machine code mixes with no other's before CUDA 13.2, as on the Jetson boards before Thor.
    pub fn links_only_its_own_cubins(self) -> bool {
        matches!(self.number, 53 | 62 | 72 | 87 | 88)
    }

    /// Whether it takes the driver of CUDA 13.2 to load a cubin of its family that is for `target`.
    pub(super) fn is_apart_from(self, target: Target) -> bool {
        let other = Self::of(target);
        self != other && (self.links_only_its_own_cubins() || other.links_only_its_own_cubins())
    }

    /// The two small Tegras give a block only half the file.
    pub(super) fn registers_per_block(self) -> u32 {
        if matches!(self.number, 53 | 62) { REGISTER_FILE / 2 } else { REGISTER_FILE }
    }
}

impl Model {
    pub(super) fn register_partitions(&self) -> u32 {
        if self.number == 60 { 2 } else { QUARTERS }
    }

    /// The shared memory that the system takes of each block's, and the unit that it comes in.
    pub(super) fn shared_reserve_and_unit(&self) -> (u64, u64) {
        if self.number >= 80 { (1024, 128) } else { (0, 256) }
    }

    /// The named barriers that all blocks draw on. Before Hopper each block has its own.
    pub(super) fn pooled_barriers(&self) -> Option<u32> {
        (self.number >= 90).then_some(self.barriers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_target_since_cuda_12_has_a_model() {
        let is_current = |it: &Target| *it >= Target::OLDEST_IN_CUDA_12 && it.renamed().is_none();
        let mut numbers = Vec::from_iter(Target::known().filter(is_current).map(Target::number));
        numbers.dedup();
        assert_eq!(numbers, MODELS.map(|model| model.number));
    }
}
