//! The reasons for assembling a module in one piece.

use std::fmt;

use fatbin_writer::JoinError;
use ptx_parser::ast::TargetOption;

/// Why a module is assembled whole. It reads as the rest of a sentence after "because".
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum WhyWhole {
    Asked,
    TooFewKernels,
    TiedKernels,
    TooRepetitive,
    Option(String),
    TargetOption(TargetOption),
    TargetRestated,
    DebugInformation,
    AddressTaken(String),
    IndirectCall,
    Unusual { name: String, what: &'static str },
    Join(JoinError),
}

impl fmt::Display for WhyWhole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Asked => f.write_str("splitting is turned off"),
            Self::TooFewKernels => f.write_str("it has too few kernels to gain from splitting"),
            Self::TiedKernels => {
                f.write_str("most of its kernels are tied together by `.shared` variables")
            }
            Self::TooRepetitive => f.write_str("the parts would repeat too much of it"),
            Self::Option(option) => write!(
                f,
                "the ptxas option `{option}` is not known to treat each kernel on its own"
            ),
            Self::TargetOption(option) => write!(f, "its `.target` has `{option}`"),
            Self::TargetRestated => f.write_str("it restates its `.target` inside a function"),
            Self::DebugInformation => f.write_str("it has debug or line information"),
            Self::AddressTaken(name) => write!(f, "the address of `{name}` is taken"),
            Self::IndirectCall => f.write_str("it makes an indirect call"),
            Self::Unusual { name, what } => write!(f, "`{name}` is {what}"),
            Self::Join(error) => error.fmt(f),
        }
    }
}

impl From<JoinError> for WhyWhole {
    fn from(error: JoinError) -> Self {
        Self::Join(error)
    }
}

/// The options of ptxas that act on each kernel alike, wherever it stands.
const PER_KERNEL_OPTIONS: &[[&str; 2]] = &[
    ["O", "opt-level"],
    ["allow-expensive-optimizations", "allow-expensive-optimizations"],
    ["dlcm", "def-load-cache"],
    ["dscm", "def-store-cache"],
    ["flcm", "force-load-cache"],
    ["fmad", "fmad"],
    ["fscm", "force-store-cache"],
    ["m", "machine"],
    ["maxntid", "maxntid"],
    ["maxrregcount", "maxrregcount"],
    ["minnctapersm", "minnctapersm"],
    ["override-directive-values", "override-directive-values"],
    ["regUsageLevel", "register-usage-level"],
    ["suppress-stack-size-warning", "suppress-stack-size-warning"],
    ["w", "disable-warnings"],
    ["warn-double-usage", "warn-on-double-precision-use"],
    ["warn-lmem-usage", "warn-on-local-memory-usage"],
    ["warn-spills", "warn-on-spills"],
    ["Werror", "warning-as-error"],
];

pub(super) fn check_options(options: &[String]) -> Result<(), WhyWhole> {
    let is_unknown = |word: &&String| {
        let name = word.trim_start_matches('-').split('=').next().unwrap_or_default();
        let name = name.trim_end_matches(|it: char| it.is_ascii_digit());
        word.starts_with('-') && !PER_KERNEL_OPTIONS.as_flattened().contains(&name)
    };
    options.iter().find(is_unknown).map_or(Ok(()), |word| Err(WhyWhole::Option(word.clone())))
}
