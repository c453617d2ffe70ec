//! What Cargo has to link for a library with host code.

use std::path::Path;

use super::Script;
use super::directives::directive;
use super::exports::spelt_in_full;
use crate::Error;
use crate::build::library::Library;

impl Script {
    pub(super) fn link(&self, name: &str, library: &Library) -> Result<(), Error> {
        let Library { link, archives, .. } = library;
        let search = |folder: &Path| {
            directive("rustc-link-search", &format!("native={}", spelt_in_full(folder)?));
            Ok::<_, Error>(())
        };
        search(&self.out_dir)?;
        directive("rustc-link-lib", &format!("static={name}"));
        for archive in archives {
            search(&Path::new(".").join(archive).with_file_name(""))?;
            let file = archive.file_name().unwrap_or_default().display();
            directive("rustc-link-lib", &format!("static:+verbatim={file}"));
        }
        link.folders.iter().try_for_each(|folder| search(folder))?;
        for name in &link.libraries {
            // The toolkit's archives are left out of the crate's rlib, so that all crates share one runtime.
            let is_in_toolkit =
                |file: String| link.folders.iter().any(|it| it.join(&file).is_file());
            let is_static =
                is_in_toolkit(format!("lib{name}.a")) && !is_in_toolkit(format!("lib{name}.so"));
            directive(
                "rustc-link-lib",
                &format!("{}={name}", if is_static { "static:-bundle" } else { "dylib" }),
            );
        }
        // The variable is the one that the cc crate reads.
        let standard = self.env.text("CXXSTDLIB").unwrap_or_else(|| "stdc++".to_owned());
        directive("rustc-link-lib", &standard);
        Ok(())
    }
}
