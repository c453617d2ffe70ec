//! The options that `pack` and `build` share.

use fatbin_writer::{Compression, Host};

#[derive(clap::Args)]
#[command(next_help_heading = "Packing")]
pub(crate) struct PackArgs {
    /// `none`, `lz4`, or `zstd` for driver 550 and later
    #[arg(long, value_name = "CODEC", default_value_t)]
    pub(crate) compress: Compression,

    /// What the symbols of a host object start with [default: the output's name]
    #[arg(long, value_name = "NAME")]
    pub(crate) symbol: Option<String>,

    /// The processor of a host object, `x86_64` or `aarch64` [default: this one]
    #[arg(long, value_name = "PROCESSOR")]
    pub(crate) host: Option<Host>,
}

impl PackArgs {
    pub(crate) fn needs_host_file(&self) -> bool {
        self.symbol.is_some() || self.host.is_some()
    }
}

/// The values of `--ptxas-options` with spaces between the words. A comma separates as in nvcc's
/// `-Xptxas -O2,-v` and `-Xptxas -maxrregcount,32`, but the list in `-maxntid=16,16,1` stays whole.
pub(crate) fn ptxas_options(lists: &[String]) -> String {
    let word = |word: &str| match word.split_once(',') {
        Some((name, value)) if name.starts_with('-') && !name.contains('=') => {
            format!("{name} {value}")
        }
        _ => word.to_owned(),
    };
    Vec::from_iter(lists.join(" ").replace(",-", " -").split(' ').map(word)).join(" ")
}
