//! The file that tells nvcc's link stub which modules to register.

use crate::Error;

/// What `nvlink --register-link-binaries` writes for these [modules](crate::HostInfo::module_ids).
///
/// # Errors
/// The text is compiled, so an id can be nothing but part of a name.
pub fn registration_source(module_ids: &[String]) -> Result<String, Error> {
    let mut text = format!("#define NUM_PRELINKED_OBJECTS {}\n", module_ids.len());
    for id in module_ids {
        if !id.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '$')) {
            let id = id.escape_debug();
            return Err(Error::HostFile(format!(
                "an input has the module id `{id}`, which is no name"
            )));
        }
        text += &format!("DEFINE_REGISTER_FUNC({id})\n");
    }
    Ok(text)
}
