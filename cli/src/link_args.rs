//! The options that `link` and `build` share.

use std::path::PathBuf;

use ptx_link::{Inline, Linker};

#[derive(clap::Args)]
#[command(next_help_heading = "Linking")]
pub(crate) struct LinkArgs {
    /// Which calls to inline: `none`, `cross-module` or `all`
    ///
    /// The default is `cross-module`, and `none` if an input is a debug build.
    #[arg(long, value_name = "MODE")]
    inline: Option<Inline>,

    /// Leave calls of the functions with this name or glob alone
    #[arg(long, value_name = "NAME")]
    no_inline: Vec<String>,

    /// Keep only the kernels with these names or globs, and what they reach
    #[arg(long, value_name = "NAME")]
    keep: Vec<String>,

    /// Take undefined `__nv_*` functions from libdevice
    #[arg(long)]
    pub(crate) libdevice: bool,

    /// Link `libNAME.a` after the other inputs
    #[arg(short = 'l', long = "library", value_name = "NAME")]
    libraries: Vec<String>,

    /// Look for libraries in this folder
    #[arg(short = 'L', long = "library-path", value_name = "DIR")]
    library_folders: Vec<PathBuf>,
}

impl LinkArgs {
    /// A linker with everything but libdevice, which takes a search of the toolchain.
    pub(crate) fn linker(&self) -> Linker {
        let mut linker = Linker::new();
        if let Some(mode) = self.inline {
            linker.inline(mode);
        }
        self.no_inline.iter().fold(&mut linker, Linker::no_inline);
        self.keep.iter().flat_map(|list| split_list(list)).fold(&mut linker, Linker::keep);
        self.libraries.iter().fold(&mut linker, Linker::library);
        self.library_folders.iter().fold(&mut linker, Linker::library_folder);
        linker
    }
}

/// Splits at commas, except in a name with template arguments.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let has_templates = list.contains('<');
    list.split(move |character| character == ',' && !has_templates).map(str::trim)
}
