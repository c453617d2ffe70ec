//! `ptx pack`.

use std::path::{Path, PathBuf};

use fatbin_writer::{Container, Entry, EntryKind, Error, FatbinWriter, FileKind, Image};
use ptx_parser::{Diagnostic, Source, Target};
use ptx_toolchain::{check_outputs, has_extension, host_files, write_files};

use crate::failure::{self, Outcome};
use crate::files;
use crate::pack_args::{PackArgs, ptxas_options};
use crate::report::Reporter;

/// Pack existing cubins and PTX into a fatbin, in the order given
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Cubins, PTX files and fatbins to repack. `sm_90=FILE` also checks what FILE was made for
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,

    /// The fatbin to write. A name in `.o` or `.a` gives a host object or archive and a C header, and `-` prints it
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// ptxas options for the driver to compile the PTX entries with, separated by spaces or commas
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    ptxas_options: Vec<String>,

    /// Pack PTX without validating it
    #[arg(long)]
    no_check: bool,

    /// Mark the entries as debug builds
    #[arg(short = 'g', long)]
    debug: bool,

    #[command(flatten)]
    packing: PackArgs,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    let is_host_file = check_output(args, reporter)?;
    let mut packer =
        Packer { args, writer: FatbinWriter::new(args.packing.compress), origins: Vec::new() };
    let mut is_complete = true;
    for input in &args.inputs {
        if let Err(failure) = packer.add_file(input, reporter) {
            reporter.failure(failure);
            is_complete = false;
        }
    }
    if !is_complete {
        return Ok(());
    }
    let fatbin = packer.writer.finish().map_err(Diagnostic::from)?;
    if files::is_standard_stream(&args.output) {
        reporter.data(&fatbin);
        return Ok(());
    }
    let outputs = match is_host_file {
        true => {
            host_files(&args.output, &fatbin, args.packing.symbol.as_deref(), args.packing.host)?
                .into()
        }
        false => vec![(args.output.clone(), fatbin)],
    };
    let inputs = args.inputs.iter().map(|input| split_label(input).1);
    check_outputs(outputs.iter().map(|(path, _)| path), inputs)?;
    Ok(write_files(&outputs)?)
}

/// Returns whether the output is a host object or archive.
fn check_output(args: &Args, reporter: &Reporter) -> Outcome<bool> {
    if files::is_standard_stream(&args.output) {
        reporter.check_stdout_takes("the fatbin")?;
    }
    files::check_unlisted_inputs([&args.output], &args.inputs)?;
    let is_host_file = has_extension(&args.output, &["o", "a"]);
    let problem = if has_extension(&args.output, &["ptx", "cubin"]) {
        "`pack` writes a fatbin, so the output cannot end in .ptx or .cubin"
    } else if !is_host_file && args.packing.needs_host_file() {
        "`--symbol` and `--host` need an output that ends in .o or .a"
    } else {
        return Ok(is_host_file);
    };
    Err(failure::usage(problem))
}

struct Packer<'a> {
    args: &'a Args,
    writer: FatbinWriter,
    /// The file that each entry came from.
    origins: Vec<String>,
}

impl Packer<'_> {
    fn add_file(&mut self, input: &Path, reporter: &mut Reporter) -> Outcome {
        let (label, path) = split_label(input);
        let name = files::display_name(path);
        for mut image in images(self.args, &name, &files::read(path)?)? {
            reporter.diagnostics(image.warnings());
            if let Some(label) = label {
                image = image.labelled(label).map_err(in_file(&name))?;
            }
            if !self.args.ptxas_options.is_empty() {
                image = image.with_ptxas_options(&ptxas_options(&self.args.ptxas_options));
            }
            self.add(if self.args.debug { image.with_debug_flag() } else { image }, &name)?;
        }
        Ok(())
    }

    fn add(&mut self, image: Image, name: &str) -> Outcome {
        self.writer.add(image).map_err(|error| match error {
            Error::Duplicate { earlier, .. } => {
                in_file(name)(error).with_help(format!("the first is {}", self.origins[earlier]))
            }
            _ => in_file(name)(error),
        })?;
        self.origins.push(name.to_owned());
        Ok(())
    }
}

/// Parts `sm_90=x.cubin`, unless a file has that very name.
fn split_label(input: &Path) -> (Option<Target>, &Path) {
    let parts = input.to_str().and_then(|text| text.split_once('=')).filter(|_| !input.exists());
    let labelled =
        parts.and_then(|(label, path)| Some((Some(label.parse().ok()?), Path::new(path))));
    labelled.unwrap_or((None, input))
}

fn in_file(name: &str) -> impl Fn(Error) -> Diagnostic {
    move |error| Diagnostic::from(error).in_file(name)
}

fn images(args: &Args, name: &str, bytes: &[u8]) -> Outcome<Vec<Image>> {
    match FileKind::of(bytes) {
        Some(FileKind::Cubin) => Ok(vec![Image::cubin(bytes).map_err(in_file(name))?]),
        Some(FileKind::Fatbin) => {
            let fatbins = fatbin_writer::find_device_code(bytes).map_err(in_file(name))?;
            fatbins
                .iter()
                .flat_map(Container::entries)
                .map(|entry| repacked(args, name, entry))
                .collect()
        }
        Some(FileKind::Ptx) | None => Ok(vec![ptx(args, name, bytes)?]),
        Some(other) => {
            let message =
                format!("this {other} cannot be packed: only cubins, PTX and fatbins can");
            let help = "`ptx inspect --extract DIR` writes out the cubins and PTX in it";
            Err(in_file(name)(Error::HostFile(message)).with_help(help).into())
        }
    }
}

fn ptx(args: &Args, name: &str, bytes: &[u8]) -> Outcome<Image> {
    let source = Source::from_bytes(name, bytes);
    if args.no_check {
        return Ok(Image::ptx_unchecked(source.text()).map_err(in_file(name))?);
    }
    Ok(Image::ptx(&source)?)
}

fn repacked(args: &Args, name: &str, entry: &Entry<'_>) -> Outcome<Image> {
    let contents = entry.contents().map_err(in_file(name))?;
    let image = match entry.kind() {
        EntryKind::Cubin => Image::cubin(contents).map_err(in_file(name))?,
        EntryKind::Ptx => ptx(args, name, &contents)?.with_ptxas_options(&entry.ptxas_options()),
        other => {
            let message = format!("its {other} entry cannot be packed: only cubins and PTX can");
            return Err(in_file(name)(Error::HostFile(message)).into());
        }
    };
    let image = image.labelled(entry.target()).map_err(in_file(name))?;
    Ok(if entry.is_debug() { image.with_debug_flag() } else { image })
}
