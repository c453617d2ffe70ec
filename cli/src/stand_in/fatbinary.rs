//! `ptx fatbinary`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap_lex::OsStrExt;
use fatbin_writer::{Compression, Embedding, EntryKind, FatbinWriter, Image, link_only_source};
use ptx_parser::{Diagnostic, Target};
use ptx_toolchain::{check_outputs, write_file, write_files};

use super::options::{self, CommandLine, Spec, Takes};
use super::{Call, cannot_start, replace_process};
use crate::failure::{self, Outcome};
use crate::files;
use crate::report::Reporter;

/// How `ptx nvcc` tells its fatbinary which PTX it added to the user's targets, as in `80,90a`.
pub(super) const LINK_ONLY_VARIABLE: &str = "PTX_LINK_ONLY_TARGETS";

/// fatbinary compresses a cubin above this size without being asked.
const LARGE_CUBIN_BYTES: usize = 10_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    Create,
    Embedded,
    NoAsm,
    Relocatable,
    Linked,
    Image,
    Identifier,
    PtxasOptions,
    Debug,
    Compress,
    CompressAll,
    CompressMode,
    Help,
    Version,
    /// The default, or about a kind of image that is handed over.
    NoEffect,
}

const OPTIONS: &[Spec<Key>] = &[
    ("create", "create", Takes::Value, Key::Create),
    ("embedded-fatbin", "fatbin", Takes::Value, Key::Embedded),
    ("no-asm", "no-asm", Takes::Nothing, Key::NoAsm),
    ("device-c", "c", Takes::Nothing, Key::Relocatable),
    ("link", "link", Takes::Nothing, Key::Linked),
    ("image3", "image3", Takes::Value, Key::Image),
    ("image", "im", Takes::Value, Key::Image),
    ("ident", "ident", Takes::Value, Key::Identifier),
    ("cmdline", "cmdline", Takes::Value, Key::PtxasOptions),
    ("debug", "g", Takes::Nothing, Key::Debug),
    ("compress", "compress", Takes::Value, Key::Compress),
    ("compress-all", "compress-all", Takes::Nothing, Key::CompressAll),
    ("compress-mode", "compress-mode", Takes::Value, Key::CompressMode),
    ("64", "64", Takes::Nothing, Key::NoEffect),
    ("cicc-cmdline", "cicc-cmdline", Takes::Value, Key::NoEffect),
    ("tileir-cmdline", "tileir-cmdline", Takes::Value, Key::NoEffect),
    ("help", "h", Takes::Nothing, Key::Help),
    ("version", "V", Takes::Nothing, Key::Version),
];

type Line = CommandLine<Key>;

pub(super) fn run(call: &Call, reporter: &mut Reporter) -> Outcome<ExitCode> {
    if let Some(targets) = call.env.text(LINK_ONLY_VARIABLE) {
        return set_ptx_aside(call, &targets);
    }
    let line = Line::parse(&call.arguments, OPTIONS)?;
    if line.has(Key::Help) {
        let options = options::listing(OPTIONS, |_| true);
        reporter.text(&format!(
            "Usage: ptx fatbinary OPTIONS\n\nPacks cubins and PTX as NVIDIA's fatbinary does:\n\
             {options}  --options-file, -optf VALUE\n\nAnything else is handed over to that tool."
        ));
    } else if line.has(Key::Version) {
        reporter.text(concat!("fatbinary: ptxkit ", env!("CARGO_PKG_VERSION")));
    } else if let Some(word) = line.inputs.first() {
        return Err(failure::usage(format!("`{}` is no option", word.display())));
    } else {
        match pack(&line)? {
            Ok(fatbin) => write(&line, fatbin)?,
            Err(what) => return call.hand_over(&what),
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// `kind=elf,sm=90,file=k.cubin`, or before CUDA 13 `profile=sm_90,file=k.cubin`.
struct ImageSpec {
    kind: EntryKind,
    /// As in `90a`.
    sm: String,
    file: PathBuf,
}

impl ImageSpec {
    fn parse(text: &OsStr) -> Option<Self> {
        let fields: Vec<_> = text.split(",").map(|it| it.split_once("=")).collect::<Option<_>>()?;
        let field = |name: &str| fields.iter().find(|it| it.0 == name).map(|it| it.1);
        let word = |name| field(name)?.to_str();
        let (kind, sm) = match fields.len() {
            2 => word("profile")?.split_once('_')?,
            3 => (word("kind")?, word("sm")?),
            _ => return None,
        };
        let kind = match kind {
            "elf" | "sm" => EntryKind::Cubin,
            "ptx" | "compute" => EntryKind::Ptx,
            _ => return None,
        };
        Some(Self { kind, sm: sm.to_owned(), file: field("file")?.into() })
    }

    fn image(&self, bytes: Vec<u8>, line: &Line) -> Result<Image, String> {
        let label: Target =
            format!("sm_{}", self.sm).parse().map_err(|error| format!("{error}"))?;
        let image = match self.kind {
            EntryKind::Cubin => Image::cubin(bytes),
            _ => Image::ptx_unchecked(bytes),
        };
        let image = image.and_then(|it| it.labelled(label)).map_err(|error| error.to_string())?;
        let text = |key| line.last(key).unwrap_or_default();
        let image = image
            .with_ptxas_options(&text(Key::PtxasOptions).to_string_lossy())
            .with_identifier(text(Key::Identifier).as_encoded_bytes());
        Ok(if line.has(Key::Debug) { image.with_debug_flag() } else { image })
    }
}

/// The fatbin, or what keeps us from writing it.
fn pack(line: &Line) -> Outcome<Result<Vec<u8>, String>> {
    if let Some(option) = &line.unknown {
        return Ok(Err(format!("`{option}`")));
    }
    let (codec, is_smallest) = compression(line)?;
    let compresses_cubins = is_smallest
        || [Key::Debug, Key::Relocatable, Key::CompressAll].into_iter().any(|key| line.has(key));
    let mut writer = FatbinWriter::new(codec).thorough(is_smallest).allow_empty();
    for text in line.values(Key::Image) {
        let Some(spec) = ImageSpec::parse(text) else {
            return Ok(Err(format!("the image `{}`", text.display())));
        };
        let bytes = files::read(&spec.file)?;
        let is_plain =
            spec.kind == EntryKind::Cubin && !compresses_cubins && bytes.len() <= LARGE_CUBIN_BYTES;
        let image = spec.image(bytes, line).map(|it| if is_plain { it.uncompressed() } else { it });
        if let Err(why) = image.and_then(|it| writer.add(it).map_err(|error| error.to_string())) {
            return Ok(Err(format!("{} ({why})", spec.file.display())));
        }
    }
    Ok(Ok(writer.finish().map_err(Diagnostic::from)?))
}

/// The codec, and whether size counts above all.
fn compression(line: &Line) -> Outcome<(Compression, bool)> {
    let word = |key, default| line.last(key).unwrap_or(OsStr::new(default)).to_string_lossy();
    match (&*word(Key::Compress, "true"), &*word(Key::CompressMode, "default")) {
        ("false", _) | ("true", "none") => Ok((Compression::None, false)),
        ("true", "speed") => Ok((Compression::Lz4, false)),
        ("true", mode @ ("default" | "balance" | "size")) => {
            Ok((Compression::Zstd, mode == "size"))
        }
        _ => Err(failure::usage(
            "`--compress` takes true or false, and `--compress-mode` takes default, size, speed, \
             balance or none",
        )),
    }
}

fn write(line: &Line, fatbin: Vec<u8>) -> Outcome {
    let embedding = match (line.has(Key::Relocatable), line.has(Key::Linked)) {
        (true, _) => Embedding::Relocatable,
        (_, true) => Embedding::Linked,
        _ => Embedding::Whole,
    };
    let source = |path| (path, embedding.source(&fatbin, line.has(Key::NoAsm)).into_bytes());
    let mut outputs = Vec::from_iter(line.last(Key::Embedded).map(source));
    outputs.extend(line.last(Key::Create).map(|path| (path, fatbin)));
    if outputs.is_empty() {
        return Err(failure::usage("give `--create` or `--embedded-fatbin` a file to write"));
    }
    let inputs = line.values(Key::Image).filter_map(ImageSpec::parse).map(|spec| spec.file);
    check_outputs(outputs.iter().map(|(path, _)| path), inputs)?;
    Ok(write_files(&outputs)?)
}

/// Under `ptx nvcc`, NVIDIA's fatbinary packs what the user asked for, so that the program holds the
/// very bytes that nvcc would give it. The PTX that was added goes into a section of its own.
fn set_ptx_aside(call: &Call, targets: &str) -> Outcome<ExitCode> {
    let is_added = |word: &OsString| {
        let spec = word.split_once("=").and_then(|(_, text)| ImageSpec::parse(text));
        spec.is_some_and(|it| it.kind == EntryKind::Ptx && targets.split(',').any(|sm| sm == it.sm))
    };
    let (added, asked): (Vec<_>, Vec<_>) =
        options::expand(&call.arguments)?.into_iter().partition(is_added);
    let mut original = Command::new(call.original()?);
    original.args(&asked);
    // nvcc joins each of these to its value.
    let is_needed = |word: &OsString| {
        ["--cmdline=", "--embedded-fatbin="].iter().any(|it| word.starts_with(it))
    };
    let line =
        Line::parse(&[asked.into_iter().filter(is_needed).collect(), added].concat(), OPTIONS)?;
    let Some(path) = line.last(Key::Embedded).filter(|_| line.has(Key::Image)).map(Path::new)
    else {
        return replace_process(&mut original);
    };
    if !original.status().map_err(cannot_start(&original))?.success() {
        return Ok(ExitCode::FAILURE);
    }
    // PTX that we cannot pack we could not link either, and the cubin serves without it.
    if let Ok(fatbin) = pack(&line)? {
        write_file(path, [files::read(path)?, link_only_source(&fatbin).into_bytes()].concat())?;
    }
    Ok(ExitCode::SUCCESS)
}
