//! The variables in which cudaforge, CMake and PyTorch are told which GPUs are wanted.

use ptx_parser::Target;
use ptx_parser::target::Suffix;

use super::{ArchRequest, CubinRequest, Item};
use crate::Error;

/// CMake's false values, and PyTorch's word for its usual GPUs.
const NO_WISH: [&str; 9] = ["", "0", "off", "no", "false", "n", "ignore", "notfound", "common"];

impl ArchRequest {
    /// The variables that list GPUs, in order of precedence.
    pub const VARIABLES: [&str; 3] = ["CUDA_COMPUTE_CAP", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST"];

    /// Reads the value of one of the [`VARIABLES`](Self::VARIABLES). It is empty for one that names no GPU,
    /// such as `OFF`.
    ///
    /// ```
    /// use fatbin_writer::ArchRequest;
    ///
    /// assert_eq!(ArchRequest::from_variable("9a")?, "90a".parse()?);
    /// assert!(ArchRequest::from_variable("OFF")?.is_empty());
    /// # Ok::<(), fatbin_writer::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is in no spelling that we know.
    pub fn from_variable(value: &str) -> Result<Self, Error> {
        // An environment file for Docker keeps the quotes that a shell would remove.
        let value = value.trim().trim_matches(['"', '\'']).trim();
        let lower = value.to_ascii_lowercase();
        if NO_WISH.contains(&lower.trim_matches(';')) || lower.ends_with("-notfound") {
            return Ok(Self::default());
        }
        let mut request: Self = match major_alone(&lower) {
            Some(list) => list.parse()?,
            None if lower == "auto" => "native".parse()?,
            None => value.parse()?,
        };
        // sm_100 and sm_100f are one cubin to the driver, and the suffix allows more.
        let all = request.items.clone();
        let has_family_form = |plain: Target| {
            let family = Some(plain.with_suffix(Suffix::Family));
            plain.suffix() == Suffix::None && all.iter().any(|item| item.real() == family)
        };
        request.items.retain(|item| !item.real().is_some_and(has_family_form));
        Ok(request)
    }
}

impl Item {
    fn real(self) -> Option<Target> {
        match self {
            Self::Cubin(CubinRequest { target, .. }) | Self::Listed(target) => Some(target),
            _ => None,
        }
    }
}

/// cudaforge reads `9` as 90 and `sm_12a` as sm_120a.
fn major_alone(value: &str) -> Option<String> {
    let (name, suffix) = value.split_at(value.trim_end_matches(['a', 'f']).len());
    let major: u8 = name.strip_prefix("sm_").unwrap_or(name).parse().ok()?;
    (major < 20).then(|| format!("{name}0{suffix}"))
}
