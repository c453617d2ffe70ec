//! GPU generations: which entry each loads, and how a kernel fits on it.

mod coverage;
mod load;
mod occupancy;

use std::fmt;
use std::str::FromStr;

use ptx_parser::Target;

pub use self::coverage::{Coverage, CoverageRow};
pub use self::load::{Failure, Load};
pub use self::occupancy::{Limiter, Occupancy};
use crate::Error;
use crate::arch::compute_capability;

/// The GPUs of one compute capability.
///
/// It parses from `sm_90`, `9.0`, `90` or a product such as `H100`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gpu {
    number: u16,
}

/// What one multiprocessor holds.
struct Model {
    number: u16,
    threads: u32,
    blocks: u32,
    shared_kb: u32,
    barriers: u32,
    products: &'static [&'static str],
}

const fn model(number: u16, limits: [u32; 4], products: &'static [&'static str]) -> Model {
    let [threads, blocks, shared_kb, barriers] = limits;
    Model { number, threads, blocks, shared_kb, barriers, products }
}

const MODELS: [Model; 21] = [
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

impl Gpu {
    /// Stands for every generation after those we know.
    pub const LATER: Self = Self { number: u16::MAX };

    /// Every GPU from Maxwell on that we know, oldest first.
    pub fn known() -> impl DoubleEndedIterator<Item = Self> + Clone {
        MODELS.iter().map(|model| Self { number: model.number })
    }

    /// The GPU that `target` is named after.
    pub fn of(target: Target) -> Self {
        Self { number: target.renamed().unwrap_or(target).number() }
    }

    /// The GPU's architecture, without a suffix.
    pub fn target(self) -> Target {
        Target::sm(self.number)
    }

    /// Some well-known products with this GPU.
    pub fn products(self) -> &'static [&'static str] {
        self.model().map_or(&[], |model| model.products)
    }

    fn model(self) -> Option<&'static Model> {
        MODELS.iter().find(|model| model.number == self.number)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::LATER { f.pad("later") } else { f.pad(&self.target().to_string()) }
    }
}

impl FromStr for Gpu {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let simplified = |name: &str| name.replace([' ', '-'], "").to_ascii_lowercase();
        let wanted = simplified(text);
        let by_product =
            || Self::known().find(|gpu| gpu.products().iter().any(|p| simplified(p) == wanted));
        let by_number = wanted.parse().ok().or_else(|| compute_capability(&wanted)).map(Self::of);
        let expected = "an architecture such as sm_90 or 9.0, or a product such as H100";
        by_number.or_else(by_product).ok_or_else(|| Error::spelling(text, "a GPU", expected))
    }
}
