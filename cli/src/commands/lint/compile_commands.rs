//! How a project compiles a file, from its `compile_commands.json`.
//!
//! Only flags that say how to read the source are taken. None that names a program to run is.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ptx_parser::{Diagnostic, Source, Target};
use serde::Deserialize;

use crate::failure::Outcome;
use crate::{codes, files};

const NAME: &str = "compile_commands.json";

/// Options without a value that change what nvcc accepts or makes.
const SWITCHES: [&str; 4] =
    ["expt-relaxed-constexpr", "expt-extended-lambda", "extended-lambda", "use_fast_math"];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    arguments: Vec<String>,
    #[serde(default)]
    command: String,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Flags {
    pub(super) includes: Vec<PathBuf>,
    pub(super) defines: Vec<String>,
    pub(super) options: Vec<String>,
    pub(super) targets: Vec<Target>,
}

/// The databases that have been read, with their entries by the real path of the file.
#[derive(Default)]
pub(super) struct Databases(Mutex<HashMap<PathBuf, HashMap<PathBuf, Entry>>>);

impl Databases {
    /// The flags of a file in the `given` database, or else in the nearest. None if it is not there.
    pub(super) fn flags(&self, file: &Path, given: Option<&Path>) -> Outcome<Flags> {
        let Ok(file) = file.canonicalize() else { return Ok(Flags::default()) };
        let mut nearby =
            file.ancestors().flat_map(|it| [it.join(NAME), it.join("build").join(NAME)]);
        let given = given.map(|path| if path.is_dir() { path.join(NAME) } else { path.to_owned() });
        let Some(path) = given.or_else(|| nearby.find(|it| it.is_file())) else {
            return Ok(Flags::default());
        };
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(&path) {
            known.insert(path.clone(), read(&path)?);
        }
        let Some(entry) = known[&path].get(&file) else { return Ok(Flags::default()) };
        let words = match entry.arguments.is_empty() {
            true => split(&entry.command, &path)?,
            false => entry.arguments.clone(),
        };
        let mut flags = Flags::default();
        // CMake keeps the include paths in a file of options.
        for options in flags.add(&words, &entry.directory) {
            flags.add(&split(text(&options)?.text(), &options)?, &entry.directory);
        }
        Ok(flags)
    }
}

fn text(path: &Path) -> Outcome<Source> {
    Ok(Source::from_bytes(files::display_name(path), &files::read(path)?))
}

fn invalid(path: &Path, why: impl std::fmt::Display) -> ptx_link::Error {
    let error =
        Diagnostic::error(&codes::USAGE, format!("cannot read the compile commands: {why}"));
    ptx_link::Error::Environment(error.in_file(files::display_name(path)).into())
}

fn split(command: &str, path: &Path) -> Outcome<Vec<String>> {
    shlex::split(command).ok_or_else(|| invalid(path, "a quote is not closed"))
}

/// Of several entries for one file, the first counts.
fn read(path: &Path) -> Outcome<HashMap<PathBuf, Entry>> {
    let entries: Vec<Entry> =
        serde_json::from_str(text(path)?.text()).map_err(|it| invalid(path, it))?;
    let cuda = entries.into_iter().filter(|it| ptx_toolchain::has_extension(&it.file, &["cu"]));
    let located = cuda.rev().filter_map(|mut entry| {
        entry.directory = path.with_file_name("").join(&entry.directory);
        Some((entry.directory.join(&entry.file).canonicalize().ok()?, entry))
    });
    Ok(located.collect())
}

impl Flags {
    /// Takes the flags among some words of nvcc or clang, and gives the files of further options.
    fn add(&mut self, words: &[String], folder: &Path) -> Vec<PathBuf> {
        let (mut words, mut option_files) = (words.iter().map(String::as_str), Vec::new());
        while let Some(word) = words.next() {
            let (name, attached) = match word.split_at_checked(2) {
                Some((flag @ ("-I" | "-D" | "-U"), rest)) => {
                    (flag, Some(rest.trim_start_matches('=')).filter(|it| !it.is_empty()))
                }
                _ => word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))),
            };
            let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
            match name.strip_prefix('-').unwrap_or_default().trim_start_matches('-') {
                "I" | "include-path" | "isystem" | "system-include" => {
                    self.includes.extend(value().split(',').map(|it| folder.join(it)));
                }
                "D" | "define-macro" => self.defines.push(value().to_owned()),
                "U" | "undefine-macro" => {
                    let undefined = value();
                    self.defines.retain(|it| it.split('=').next() != Some(undefined));
                }
                "include" | "pre-include" => {
                    self.add_option("--pre-include", &folder.join(value()).to_string_lossy())
                }
                "std" => self.add_option("--std", &value().replace("gnu", "c")),
                "arch" | "gpu-architecture" | "gencode" | "generate-code" | "cuda-gpu-arch"
                | "offload-arch" => {
                    let first =
                        value().split(',').next().unwrap_or_default().trim_start_matches("arch=");
                    let target = first.replace("compute_", "sm_").parse().ok();
                    self.targets.extend(target.filter(|it| !self.targets.contains(it)));
                }
                "optf" | "options-file" => {
                    option_files.extend(value().split(',').map(|it| folder.join(it)))
                }
                // What follows is for another tool.
                "Xcompiler" | "Xptxas" | "Xlinker" | "Xnvlink" | "Xcudafe" | "Xclang"
                | "compiler-options" | "ptxas-options" => _ = value(),
                switch if SWITCHES.contains(&switch) => self.options.push(format!("--{switch}")),
                _ => {}
            }
        }
        option_files
    }

    /// nvcc hands its options to a shell, so one with other than plain characters is left out.
    fn add_option(&mut self, name: &str, value: &str) {
        if value.chars().all(|it| it.is_alphanumeric() || "+-._/".contains(it)) {
            self.options.push(format!("{name}={value}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_flags_that_say_how_to_read_the_source_are_taken() {
        let command = "nvcc -ccbin g++ -DA=1 -D B -DC -UC -Ione,/two -isystem=three -std=gnu++20 -Xcompiler -DHOST \
                       --generate-code=arch=compute_80,code=[sm_80] -arch sm_80 -arch=native --extended-lambda \
                       -include 'a;b' --options-file more.rsp -c k.cu";
        let mut flags = Flags::default();
        let files = flags.add(&shlex::split(command).unwrap(), Path::new("/b"));
        let expected = Flags {
            includes: ["/b/one", "/two", "/b/three"].map(PathBuf::from).into(),
            defines: vec!["A=1".into(), "B".into()],
            options: vec!["--std=c++20".into(), "--extended-lambda".into()],
            targets: vec![Target::sm(80)],
        };
        assert_eq!((flags, files), (expected, vec!["/b/more.rsp".into()]));
    }
}
