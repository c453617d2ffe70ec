//! Targets and ISA versions, with the rules that relate them.

mod version;

use std::fmt;
use std::str::FromStr;

pub use version::{ParseVersionError, Version};

/// The code of a diagnostic about a target that is not [known](Target::is_known).
pub static UNKNOWN_TARGET: &crate::Code = &crate::validate::codes::UNKNOWN_TARGET;

/// How far a target's code carries to other GPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Suffix {
    /// No suffix: PTX that every later GPU can compile.
    #[default]
    None,
    /// `f`: for this GPU and the later ones of its family.
    Family,
    /// `a`: for this GPU only.
    Arch,
}

/// A GPU architecture such as `sm_90a`, real or virtual. It need not be one that ptxkit knows.
///
/// Targets are ordered by number and then by suffix, which is for sorting. [`Target::assembles_for`] and
/// [`Target::includes`] say what goes with what.
///
/// ```
/// use ptx_parser::{Target, Version};
///
/// let family: Target = "sm_100f".parse()?;
/// assert_eq!(family.first_version(), Some(Version::new(8, 8)));
/// assert!(family.assembles_for("sm_103".parse()?));
/// assert!(!family.assembles_for("sm_120".parse()?));
/// # Ok::<(), ptx_parser::target::ParseTargetError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    number: u16,
    suffix: Suffix,
}

/// An SM number, the first version that has it, and the name of its GPU generation.
const ARCHITECTURES: [(u16, Version, &str); 32] = [
    (10, Version::new(1, 0), "Tesla"),
    (11, Version::new(1, 0), "Tesla"),
    (12, Version::new(1, 2), "Tesla"),
    (13, Version::new(1, 2), "Tesla"),
    (20, Version::new(2, 0), "Fermi"),
    (21, Version::new(2, 0), "Fermi"),
    (30, Version::new(3, 0), "Kepler"),
    (32, Version::new(4, 0), "Kepler"),
    (35, Version::new(3, 1), "Kepler"),
    (37, Version::new(4, 1), "Kepler"),
    (50, Version::new(4, 0), "Maxwell"),
    (52, Version::new(4, 1), "Maxwell"),
    (53, Version::new(4, 2), "Maxwell"),
    (60, Version::new(5, 0), "Pascal"),
    (61, Version::new(5, 0), "Pascal"),
    (62, Version::new(5, 0), "Pascal"),
    (70, Version::new(6, 0), "Volta"),
    (72, Version::new(6, 1), "Volta"),
    (75, Version::new(6, 3), "Turing"),
    (80, Version::new(7, 0), "Ampere"),
    (86, Version::new(7, 1), "Ampere"),
    (87, Version::new(7, 4), "Ampere"),
    (88, Version::new(9, 0), "Ampere"),
    (89, Version::new(7, 8), "Ada"),
    (90, Version::new(7, 8), "Hopper"),
    (100, Version::new(8, 6), "Blackwell"),
    (101, Version::new(8, 6), "Blackwell"),
    (103, Version::new(8, 8), "Blackwell"),
    (107, Version::new(9, 4), "Rubin"),
    (110, Version::new(9, 0), "Blackwell"),
    (120, Version::new(8, 7), "Blackwell"),
    (121, Version::new(8, 8), "Blackwell"),
];

impl Target {
    /// The oldest target that CUDA 12 assembles for.
    pub const OLDEST_IN_CUDA_12: Self = Self::sm(50);
    /// The oldest target whose threads are scheduled independently within a warp.
    pub const OLDEST_WITH_INDEPENDENT_THREADS: Self = Self::sm(70);
    /// The oldest target that CUDA 13 assembles for.
    pub const OLDEST_IN_CUDA_13: Self = Self::sm(75);

    /// The plain target `sm_<number>`.
    pub const fn sm(number: u16) -> Self {
        Self { number, suffix: Suffix::None }
    }

    /// The same architecture with another suffix.
    #[must_use]
    pub const fn with_suffix(self, suffix: Suffix) -> Self {
        Self { number: self.number, suffix }
    }

    /// The number after `sm_`.
    pub const fn number(self) -> u16 {
        self.number
    }

    /// The letter after the number.
    pub const fn suffix(self) -> Suffix {
        self.suffix
    }

    /// The major part of the compute capability, which is also the family.
    pub const fn major(self) -> u16 {
        self.number / 10
    }

    /// The minor part of the compute capability.
    pub const fn minor(self) -> u16 {
        self.number % 10
    }

    /// Every target that ptxas takes after `.target`, in ascending order.
    pub fn known() -> impl DoubleEndedIterator<Item = Self> + Clone {
        ARCHITECTURES
            .iter()
            .flat_map(|&(number, ..)| {
                [Suffix::None, Suffix::Family, Suffix::Arch].map(|suffix| Self { number, suffix })
            })
            .filter(|target| target.is_known())
    }

    /// Whether this is one of [`Target::known`].
    pub fn is_known(self) -> bool {
        self.first_version().is_some()
    }

    /// The oldest `.version` that can name this target, if the target is known.
    pub fn first_version(self) -> Option<Version> {
        let &(_, version, _) = self.architecture()?;
        match self.suffix {
            Suffix::None => Some(version),
            Suffix::Family => (self.number >= 100).then(|| version.max(Version::new(8, 8))),
            Suffix::Arch => (self.number >= 90).then(|| version.max(Version::new(8, 0))),
        }
    }

    /// The name of the GPU generation, such as "Hopper", if the number is known.
    pub fn generation(self) -> Option<&'static str> {
        self.architecture().map(|&(.., name)| name)
    }

    /// The name that this target has from ISA 9.0 on, if that is another one.
    pub fn renamed(self) -> Option<Self> {
        (self.number == 101).then_some(Self { number: 110, suffix: self.suffix })
    }

    /// Whether PTX with this `.target` can be assembled for the architecture `real`.
    pub fn assembles_for(self, real: Self) -> bool {
        let (own, other) = (self.renamed().unwrap_or(self), real.renamed().unwrap_or(real));
        match self.suffix {
            Suffix::None => self.number <= real.number,
            Suffix::Family => own.major() == other.major() && own.number <= other.number,
            Suffix::Arch => own == other,
        }
    }

    /// Whether a cubin for this target suits the real target: unlike PTX, it is bound to its major version.
    pub fn cubin_suits(self, real: Self) -> bool {
        self.major() == real.major() && self.assembles_for(real)
    }

    /// Whether everything that PTX for `other` may use is also allowed under this `.target`.
    pub fn includes(self, other: Self) -> bool {
        self.suffix >= other.suffix && other.assembles_for(self)
    }

    /// The lowest target that [includes](Target::includes) both, if there is one.
    pub fn combined_with(self, other: Self) -> Option<Self> {
        let both =
            Self { number: self.number.max(other.number), suffix: self.suffix.max(other.suffix) };
        (both.includes(self) && both.includes(other)).then_some(both)
    }

    fn architecture(self) -> Option<&'static (u16, Version, &'static str)> {
        ARCHITECTURES.iter().find(|&&(number, ..)| number == self.number)
    }
}

impl fmt::Display for Suffix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "",
            Self::Family => "f",
            Self::Arch => "a",
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}{}", self.number, self.suffix)
    }
}

/// The text is not of the form `sm_90`, `sm_90a` or `compute_100f`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseTargetError(String);

impl fmt::Display for ParseTargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is not a target such as sm_80, sm_90a or sm_100f", self.0.escape_debug())
    }
}

impl std::error::Error for ParseTargetError {}

impl FromStr for Target {
    type Err = ParseTargetError;

    /// Takes `sm_` or `compute_`, a number, and an optional suffix.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let rest = text.strip_prefix("sm_").or_else(|| text.strip_prefix("compute_"))?;
            let (digits, suffix) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
                (Some(digits), _) => (digits, Suffix::Arch),
                (_, Some(digits)) => (digits, Suffix::Family),
                _ => (rest, Suffix::None),
            };
            let number = digits.parse().ok().filter(|_| !digits.starts_with(['+', '0']))?;
            (number >= 10).then_some(Self { number, suffix })
        };
        parse().ok_or_else(|| ParseTargetError(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(text: &str) -> Target {
        text.parse().unwrap()
    }

    #[test]
    fn suffixes_limit_the_real_architectures() {
        let serves = |name| {
            let reals = Target::known().filter(|real| real.number >= 90 && real.number != 101);
            let served = reals.filter(|&real| target(name).assembles_for(real));
            served.map(|real| real.to_string()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(serves("sm_90a"), "sm_90a");
        assert_eq!(serves("sm_103f"), "sm_103 sm_103f sm_103a sm_107 sm_107f sm_107a");
        assert_eq!(serves("sm_101a"), "sm_110a");
        assert_eq!(serves("sm_101f"), "sm_110 sm_110f sm_110a");
        assert_eq!(serves("sm_121"), "sm_121 sm_121f sm_121a");
    }

    #[test]
    fn combining_keeps_what_each_side_needs() {
        let combined = |a, b| target(a).combined_with(target(b)).map(|both| both.to_string());
        assert_eq!(combined("sm_75", "sm_90a").as_deref(), Some("sm_90a"));
        assert_eq!(combined("sm_100f", "sm_103").as_deref(), Some("sm_103f"));
        assert_eq!(combined("sm_100f", "sm_103a").as_deref(), Some("sm_103a"));
        assert_eq!(combined("sm_90a", "sm_100"), None);
        assert_eq!(combined("sm_100f", "sm_120"), None);
    }

    #[test]
    fn suffixes_came_later_than_their_numbers() {
        assert_eq!(target("sm_90a").first_version(), Some(Version::new(8, 0)));
        assert_eq!(target("sm_120f").first_version(), Some(Version::new(8, 8)));
        assert_eq!(target("sm_90f").first_version(), None);
    }

    #[test]
    fn numbers_have_no_sign() {
        assert!("sm_+90".parse::<Target>().is_err());
        assert!("8.+0".parse::<Version>().is_err());
    }
}
