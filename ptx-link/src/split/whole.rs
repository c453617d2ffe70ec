//! The reasons for assembling a module in one piece.

use fatbin_writer::join::JoinError;
use ptx_parser::ast::TargetOption;

/// Why a module is assembled whole. It reads as the rest of a sentence after "because".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum WhyWhole {
    #[error("splitting is turned off")]
    Asked,
    #[error("it has too few kernels to gain from splitting")]
    TooFewKernels,
    #[error("most of its kernels are tied together by `.shared` variables")]
    TiedKernels,
    #[error("the parts would repeat too much of it")]
    TooRepetitive,
    #[error("the ptxas option `{0}` is not known to treat each kernel on its own")]
    Option(String),
    #[error("its `.target` has `{0}`")]
    TargetOption(TargetOption),
    #[error("it restates its `.target` inside a function")]
    TargetRestated,
    #[error("it has debug or line information")]
    DebugInformation,
    #[error("the address of `{0}` is taken")]
    AddressTaken(String),
    #[error("it makes an indirect call")]
    IndirectCall,
    #[error("`{name}` is {what}")]
    Unusual { name: String, what: &'static str },
    #[error(transparent)]
    Join(#[from] JoinError),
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
