//! GPU generations: which entry each loads, and how a kernel fits on it.

mod coverage;
mod load;
pub(crate) mod models;
mod names;
mod occupancy;

use std::fmt;
use std::str::FromStr;

use ptx_parser::Target;

pub use self::coverage::{Coverage, CoverageRow};
pub use self::load::{Failure, Load};
use self::models::{MODELS, Model};
pub use self::occupancy::{Limiter, Occupancy};
use crate::Error;
use crate::arch::compute_capability;

/// The GPUs of one compute capability.
///
/// It parses from `sm_90`, `9.0`, `90` or a product as nvidia-smi names it, such as `NVIDIA H100 80GB HBM3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gpu {
    number: u16,
}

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
        let wanted = text.trim().to_ascii_lowercase();
        let by_product = || names::number_of(text).map(|number| Self { number });
        let by_number = wanted.parse().ok().or_else(|| compute_capability(&wanted)).map(Self::of);
        let expected = "an architecture such as sm_90 or 9.0, or a product such as H100";
        by_number.or_else(by_product).ok_or_else(|| Error::spelling(text, "a GPU", expected))
    }
}
