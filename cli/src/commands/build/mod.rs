//! `ptx build`.

mod progress;
mod summary;

use std::num::NonZero;
use std::path::{Path, PathBuf};

use fatbin_writer::Driver;
use ptx_link::{Build, Split};

use self::progress::Display;
use crate::arch::ArchArgs;
use crate::failure::{self, Outcome};
use crate::link_args::LinkArgs;
use crate::pack_args::{PackArgs, ptxas_options};
use crate::report::Reporter;
use crate::{files, heap, interrupt};

/// How much of the heap gets huge pages. ptxas takes more than this, so what stays empty hardly counts.
const HUGE_HEAP_BYTES: u64 = 28 << 20;

/// Link PTX and CUDA sources, assemble them for each target and pack the result
#[derive(clap::Args)]
#[command(after_help = "\
Without --arch the targets come from CUDA_COMPUTE_CAP, CUDAARCHS or TORCH_CUDA_ARCH_LIST. With none of \
those, there is a cubin for each GPU generation from sm_75 on that the inputs allow, and PTX for the rest.")]
pub(crate) struct Args {
    /// PTX, `.cu` files, folders or globs of either, fatbins, cubins, host objects, archives, or `-`
    #[arg(value_name = "INPUT", required_unless_present_any = ["only", "libraries"])]
    inputs: Vec<PathBuf>,

    /// What to write: a `.fatbin`, a `.cubin`, or a `.o` or `.a` with a C header beside it. A `.a` also gets
    /// the host code of `.cu` files. `-` prints the fatbin
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// An input for some targets only, as in `sm_90a=hopper.ptx` or `sm_80,sm_86=older.ptx`
    #[arg(long, value_name = "TARGETS=INPUT", value_parser = restricted_input)]
    only: Vec<(String, PathBuf)>,

    /// Also say which ptxas each target went to, what came from the cache, and why
    #[arg(short, long)]
    verbose: bool,

    /// Print only warnings and errors
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,

    #[command(flatten)]
    link: LinkArgs,
    #[command(flatten)]
    arch: ArchArgs,
    #[command(flatten)]
    packing: PackingArgs,
    #[command(flatten)]
    tools: ToolArgs,
    #[command(flatten)]
    cuda: CudaArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Packing")]
struct PackingArgs {
    /// Make the output load on this driver, as in `535` or `12.2`, or say what prevents it
    #[arg(long, value_name = "DRIVER")]
    min_driver: Option<Driver>,

    /// Write the inputs, headers and tools that OUT depends on, for Make, Ninja or CMake
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,

    #[command(flatten)]
    shared: PackArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Assembling")]
struct ToolArgs {
    /// Use this ptxas instead of searching; repeat it to offer several
    #[arg(long, value_name = "PATH")]
    ptxas: Vec<PathBuf>,

    /// Options for ptxas, separated by spaces or commas; `-Xptxas` is accepted too
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    ptxas_options: Vec<String>,

    /// Download the tools that are missing, with pip and under NVIDIA's licence
    #[arg(long)]
    install_toolchain: bool,

    /// Start ptxas through this program, such as sccache [default: PTX_LAUNCHER]
    #[arg(long, value_name = "PROGRAM")]
    launcher: Option<PathBuf>,

    /// Run at most N tools at once [default: every core, within the jobserver's limit]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,

    /// Whether to assemble kernels apart, so that an edit reassembles only what it changes
    #[arg(long, value_name = "WHEN", value_enum, default_value_t)]
    split: When,

    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum When {
    /// Where that saves time
    #[default]
    Auto,
    /// Each kernel on its own, however small
    Always,
    /// One run of ptxas for each input
    Never,
}

#[derive(clap::Args)]
#[command(next_help_heading = "CUDA sources")]
struct CudaArgs {
    /// Look for headers in this folder
    #[arg(short = 'I', long = "include-path", value_name = "DIR")]
    include: Vec<PathBuf>,

    /// Define a macro
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,

    /// Options for nvcc, quoted as for a shell
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    nvcc_options: Vec<String>,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    args.check_standard_streams()?;
    files::check_report_name("--depfile", args.packing.depfile.as_deref())?;
    files::check_unlisted_inputs(
        [&args.output].into_iter().chain(&args.packing.depfile),
        &args.inputs,
    )?;
    let to_stdout = files::is_standard_stream(&args.output);
    if to_stdout {
        args.link.check_stdout_takes("the fatbin", reporter)?;
        args.packing.check_needs_no_file()?;
    }
    heap::prefer_huge_pages(HUGE_HEAP_BYTES);
    let mut build = args.configure()?;
    let display = Display::new(!args.quiet && !reporter.is_json());
    build.on_event(display.listener());
    build.cancel_with(interrupt::tools());
    let built = if to_stdout { build.build() } else { build.build_to(&args.output) };
    drop(display);

    let built = built?;
    if args.verbose {
        reporter.diagnostics(built.choices());
    }
    reporter.diagnostics(built.warnings());
    args.link.report_timings(built.timings(), reporter);
    if to_stdout {
        reporter.data(built.fatbin());
        return Ok(());
    }
    reporter.delivered();
    args.link.report_inlining(built.decisions(), reporter);
    if args.quiet { Ok(()) } else { summary::print(&built, &args.output, reporter) }
}

impl Args {
    /// The library would take `-` for the name of a file.
    fn check_standard_streams(&self) -> Outcome {
        let mut paths = self.only.iter().map(|(_, path)| path).chain(&self.packing.depfile);
        if paths.any(|path| files::is_standard_stream(path)) {
            return Err(failure::usage(
                "`--only` and `--depfile` need a file, and cannot take `-`",
            ));
        }
        Ok(())
    }

    fn configure(&self) -> Outcome<Build> {
        let mut build = Build::new();
        build.require_cubins(true).arch_request(self.arch.request()?);
        build.linker(self.link.linker()).report_inlining(self.link.inline_report);
        for path in &self.inputs {
            if files::is_standard_stream(path) {
                build.text(&files::display_name(path), files::read(path)?);
            } else {
                build.input(path);
            }
        }
        for (targets, path) in &self.only {
            build.input_for(targets, path);
        }
        self.packing.apply(&mut build);
        self.tools.apply(&mut build);
        self.cuda.apply(&mut build)?;
        Ok(build)
    }
}

impl PackingArgs {
    fn check_needs_no_file(&self) -> Outcome {
        if self.depfile.is_some() || self.shared.needs_host_file() {
            return Err(failure::usage("`--depfile`, `--symbol` and `--host` need an output file"));
        }
        Ok(())
    }

    fn apply(&self, build: &mut Build) {
        build.compression(self.shared.compress);
        if let Some(driver) = self.min_driver {
            build.min_driver(&driver.cuda_version().to_string());
        }
        if let Some(path) = &self.depfile {
            build.depfile(path);
        }
        if let Some(name) = &self.shared.symbol {
            build.symbol(name);
        }
        if let Some(host) = self.shared.host {
            build.host(host);
        }
    }
}

impl ToolArgs {
    fn apply(&self, build: &mut Build) {
        build.install_toolchain(self.install_toolchain).split(match self.split {
            When::Auto => Split::Auto,
            When::Always => Split::Always,
            When::Never => Split::Never,
        });
        for path in &self.ptxas {
            build.ptxas(path);
        }
        for option in ptxas_options(&self.ptxas_options).split_whitespace() {
            build.ptxas_option(option);
        }
        if let Some(launcher) = &self.launcher {
            build.launcher([launcher]);
        }
        if let Some(jobs) = self.jobs {
            build.jobs(jobs);
        }
        if self.no_cache {
            build.cache(None);
        }
    }
}

impl CudaArgs {
    fn apply(&self, build: &mut Build) -> Outcome {
        for folder in &self.include {
            build.include(folder);
        }
        for definition in &self.define {
            build.define(definition, None);
        }
        for list in &self.nvcc_options {
            let unclosed =
                || failure::usage(format!("--nvcc-options has an unclosed quote: {list}"));
            for option in shlex::split(list).ok_or_else(unclosed)? {
                build.nvcc_option(option);
            }
        }
        Ok(())
    }
}

fn restricted_input(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (targets, path) =
        text.split_once('=').ok_or("expected TARGETS=INPUT, as in sm_90a=hopper.ptx")?;
    Ok((targets.to_owned(), Path::new(path).to_owned()))
}
