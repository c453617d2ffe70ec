//! The options that say which `ptx.toml` counts.

use std::path::PathBuf;

use ptx_workspace::ConfigChoice;

#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub(crate) struct ConfigArgs {
    /// Use this file in place of the ptx.toml nearest to each input
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Ignore every ptx.toml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

impl ConfigArgs {
    pub(crate) fn choice(&self) -> ConfigChoice {
        match &self.config {
            Some(file) => ConfigChoice::File(file.clone()),
            None if self.no_config => ConfigChoice::Defaults,
            None => ConfigChoice::Nearest,
        }
    }
}
