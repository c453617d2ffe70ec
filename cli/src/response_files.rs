//! `@file` arguments, which stand for the words in a file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ptx_link::Error;
use ptx_parser::Source;

use crate::failure::{self, Outcome};
use crate::files;

/// Replaces each `@file` before `--` by the file's words, quoted as in a POSIX shell. Those are not expanded again.
pub(crate) fn expand(mut arguments: impl Iterator<Item = OsString>) -> Outcome<Vec<OsString>> {
    let mut expanded: Vec<_> = arguments.next().into_iter().collect();
    for argument in arguments.by_ref() {
        match argument.to_str().and_then(|text| text.strip_prefix('@')) {
            Some(path) => expanded.extend(words(Path::new(path))?),
            None => expanded.push(argument),
        }
        if expanded.last().is_some_and(|last| last == "--") {
            break;
        }
    }
    expanded.extend(arguments);
    Ok(expanded)
}

/// The files that the arguments of this process name.
pub(crate) fn paths() -> Vec<PathBuf> {
    let arguments = std::env::args_os().skip(1).take_while(|it| it != "--");
    arguments.filter_map(|it| Some(it.to_str()?.strip_prefix('@')?.into())).collect()
}

fn words(path: &Path) -> Outcome<impl Iterator<Item = OsString> + use<>> {
    let bytes = files::read(path).map_err(|failure| match failure {
        Error::Environment(errors) => {
            let help = "`@FILE` stands for the arguments in FILE; write `./@name` for a file that has such a name";
            Error::Environment(errors.into_iter().map(|error| error.with_help(help)).collect())
        }
        other => other,
    })?;
    let source = Source::from_bytes(files::display_name(path), &bytes);
    let words = shlex::split(&source.text().replace("\r\n", "\n"));
    let words = words
        .ok_or_else(|| failure::usage(format!("a quote in {} is never closed", source.name())))?;
    Ok(words.into_iter().map(OsString::from))
}
