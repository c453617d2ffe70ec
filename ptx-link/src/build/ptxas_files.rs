//! The files that a build's options for ptxas name.

use std::borrow::Cow;
use std::path::PathBuf;

use ptx_toolchain::{CONTROLS_OPTION, Expanded};

use super::Build;
use crate::Error;

impl Build {
    /// The build with the words of each options file in its place, so that the link and the cache see them too.
    /// Also returns those files, and the files of controls.
    pub(super) fn with_ptxas_files_read(&self) -> Result<(Cow<'_, Self>, Vec<PathBuf>), Error> {
        let Expanded { words, mut files, .. } = Expanded::new(&self.ptxas_options)?;
        let mut words = words.iter().map(|word| word.to_string_lossy());
        let mut options = Vec::new();
        while let Some(word) = words.next() {
            let (name, value) =
                word.split_once('=').map_or((&*word, None), |it| (it.0, Some(it.1)));
            if name.trim_start_matches('-') != CONTROLS_OPTION.trim_matches(['-', '=']) {
                options.push(word.into_owned());
                continue;
            }
            let file = value.map(Cow::from).or_else(|| words.next());
            let file = file.ok_or_else(|| Error::setting(format!("`{name}` needs a file")))?;
            options.push(format!("{CONTROLS_OPTION}{file}"));
            files.push(file.into_owned().into());
        }
        let mut build = Cow::Borrowed(self);
        if !files.is_empty() {
            build.to_mut().ptxas_options = options;
        }
        Ok((build, files))
    }
}
