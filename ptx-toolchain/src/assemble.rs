//! Running ptxas on many texts at once, through the cache.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};

use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use ptx_parser::Target;

use super::tokens::Token;
use super::{Cache, Digest, Hasher, Message, Ptxas, Runner, ToolError, read_file, wrapper};

// Always the same relative names: a cubin with debug information records the input's name, and
// sccache hashes the command line.
const INPUT_NAME: &str = "module.ptx";
const OUTPUT_NAME: &str = "module.cubin";

const THREADS_OPTION: &str = "-split-compile";

/// How an option that names a file of compiler controls starts. The cache keys on the file's contents.
pub const CONTROLS_OPTION: &str = "--apply-controls=";

/// Options that choose the input, output or target, or read a file that the cache key would miss.
const RESERVED_OPTIONS: [&str; 13] = [
    "o",
    "output-file",
    "arch",
    "gpu-name",
    "ias",
    "input-as-string",
    "optf",
    "options-file",
    "apply-controls",
    "h",
    "help",
    "V",
    "version",
];

/// One run of ptxas.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Job<'a> {
    /// The ptxas to run.
    pub ptxas: &'a Ptxas,
    /// The module.
    pub ptx: &'a str,
    /// The GPU to make code for.
    pub target: Target,
    /// Further arguments for ptxas, one word each.
    pub options: &'a [String],
    /// Whether ptxas may work on several functions at once.
    pub multithreaded: bool,
    /// What stands for the module in the cache, if not its text.
    pub content: Option<Digest>,
}

impl<'a> Job<'a> {
    /// A job with no further options.
    pub fn new(ptxas: &'a Ptxas, ptx: &'a str, target: Target) -> Self {
        Self { ptxas, ptx, target, options: &[], multithreaded: false, content: None }
    }

    /// Sets the further options.
    #[must_use]
    pub fn options(mut self, options: &'a [String]) -> Self {
        self.options = options;
        self
    }

    /// Lets ptxas use the cores that the other jobs leave, with `--split-compile`. The cubin does
    /// not depend on how many those are.
    #[must_use]
    pub fn multithreaded(mut self) -> Self {
        let is_chosen = self.options.iter().any(|option| option.contains(THREADS_OPTION));
        self.multithreaded = self.ptxas.has_threads() && !is_chosen;
        self
    }

    /// Has the cache know the module by a hash of what it is made from, so that
    /// [`Assembler::look_up`] needs no text.
    #[must_use]
    pub fn known_as(mut self, content: Digest) -> Self {
        self.content = Some(content);
        self
    }

    /// The hash of all that decides the cubin.
    pub fn key(&self) -> Digest {
        let mut key = Hasher::new("cubin");
        key.digest(self.ptxas.identity())
            .field(self.target.to_string())
            .digest(self.content.unwrap_or_else(|| Digest::of(self.ptx.as_bytes())));
        key.field([u8::from(self.multithreaded)]);
        for option in self.options {
            match controls_in(option) {
                // If it cannot be read, the job fails.
                Some(file) => key.digest(Digest::of_file(file).unwrap_or_default()),
                None => key.field(option),
            };
        }
        key.finish()
    }

    fn check_options(&self) -> Result<(), ToolError> {
        let is_reserved = |option: &&String| {
            let name = option.trim_start_matches('-').split('=').next().unwrap_or_default();
            // ptxas runs in a folder of its own, so any other file has a separator in its name.
            let names_a_file = option.contains(std::path::is_separator);
            controls_in(option).is_none()
                && (names_a_file || (option.starts_with('-') && RESERVED_OPTIONS.contains(&name)))
        };
        self.options.iter().find(is_reserved).map_or(Ok(()), |option| {
            Err(ToolError::Setting(format!(
                "the ptxas option `{option}` cannot be passed on: the build itself chooses what \
                 ptxas reads and writes, and for which target"
            )))
        })
    }
}

/// The file of a [`CONTROLS_OPTION`], which may have one dash.
fn controls_in(option: &str) -> Option<&Path> {
    let file = option.strip_prefix(CONTROLS_OPTION).or(option.strip_prefix(&CONTROLS_OPTION[1..]));
    file.map(Path::new)
}

/// The option for a ptxas that runs in `folder`. A file of controls is copied there, and named by its contents
/// because the cubin records that name and sccache hashes it.
fn for_folder(option: &str, folder: &Path) -> Result<String, ToolError> {
    let Some(file) = controls_in(option) else { return Ok(option.to_owned()) };
    let controls = read_file(file).map_err(ToolError::io("read", file))?;
    let name = format!("controls-{}", Digest::of(&controls));
    let copy = folder.join(&name);
    fs::write(&copy, controls).map_err(ToolError::io("write", &copy))?;
    Ok(format!("{CONTROLS_OPTION}{name}"))
}

/// What one [`Job`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assembled {
    /// The machine code.
    pub cubin: Vec<u8>,
    /// What ptxas said. The cache keeps it with the cubin.
    pub messages: Vec<Message>,
    /// Whether it came from the cache.
    pub cached: bool,
}

/// The job that stopped [`Assembler::assemble`].
#[derive(Debug)]
#[non_exhaustive]
pub struct JobError {
    /// Its index in the list of jobs.
    pub job: usize,
    /// The cause. If ptxas refused the module, it is [`ToolError::Failed`] with a log for [`Message::parse_log`].
    pub error: ToolError,
}

impl fmt::Display for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl std::error::Error for JobError {}

/// How far ptxas has come with its jobs: the modules, or parts of them, that the cache did not have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Jobs that have finished.
    pub done: usize,
    /// Jobs in all.
    pub total: usize,
    /// The size of the finished jobs' PTX, a better guide to time than their number.
    pub done_bytes: u64,
    /// The size of all the jobs' PTX.
    pub total_bytes: u64,
}

/// Turns PTX into cubins.
#[derive(Clone)]
pub struct Assembler {
    runner: Runner,
    cache: Option<Cache>,
    launcher: Vec<OsString>,
    /// What the launcher adds to the command lines of each ptxas.
    additions: Arc<Mutex<HashMap<Digest, Digest>>>,
    on_progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Assembler {
    /// An assembler with no cache and no launcher.
    pub fn new(runner: &Runner) -> Self {
        Self {
            runner: runner.clone(),
            cache: None,
            launcher: Vec::new(),
            additions: Arc::default(),
            on_progress: Arc::new(drop),
        }
    }

    /// Looks cubins up in `cache`, and stores them there.
    #[must_use]
    pub fn cache(mut self, cache: Option<Cache>) -> Self {
        self.cache = cache;
        self
    }

    /// Starts ptxas through another program, such as `sccache`: its name, then any arguments.
    #[must_use]
    pub fn launcher(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.launcher = words.into_iter().map(Into::into).collect();
        // ptxas runs in a folder of its own, where a relative path would mean something else.
        if let Some(program) = self.launcher.first_mut()
            && Path::new(program).components().count() > 1
            && let Ok(absolute) = std::path::absolute(&*program)
        {
            *program = absolute.into();
        }
        self
    }

    /// Calls `report` before ptxas first runs and after each run, from any thread but never twice at once.
    #[must_use]
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.on_progress = Arc::new(report);
        self
    }

    /// Assembles the jobs in parallel, largest first, and returns the results in the order given.
    pub fn assemble(&self, jobs: &[Job<'_>]) -> Result<Vec<Assembled>, JobError> {
        let mut results = Vec::with_capacity(jobs.len());
        let mut misses = Vec::new();
        let numbered: Vec<_> = jobs.iter().enumerate().collect();
        let looked_up = self.runner.try_map(&numbered, |&(index, job)| {
            job.check_options().map_err(|error| JobError { job: index, error })?;
            Ok((self.key(job), self.look_up(job)))
        })?;
        for (index, (key, hit)) in looked_up.into_iter().enumerate() {
            match hit {
                Some(hit) => results.push((index, hit)),
                None => misses.push((index, key)),
            }
        }
        misses.sort_by_key(|&(index, _)| Reverse(jobs[index].ptx.len()));
        results.extend(self.assemble_misses(jobs, &misses)?);
        results.sort_unstable_by_key(|&(index, _)| index);
        Ok(results.into_iter().map(|(_, assembled)| assembled).collect())
    }

    /// Whether the cache seems to have a job's cubin.
    pub fn has(&self, job: &Job<'_>) -> bool {
        self.cache.as_ref().is_some_and(|cache| cache.has(self.key(job)))
    }

    /// What the cache has for a job.
    pub fn look_up(&self, job: &Job<'_>) -> Option<Assembled> {
        let [cubin, log] = self.cache.as_ref()?.get(self.key(job))?.try_into().ok()?;
        Some(Assembled {
            cubin,
            messages: Message::parse_log(str::from_utf8(&log).ok()?),
            cached: true,
        })
    }

    /// The job's key, with the options that a launcher adds as a wrapper can. sccache is known not to.
    pub fn key(&self, job: &Job<'_>) -> Digest {
        let launcher = self.launcher.first().map(Path::new).filter(|_| self.cache.is_some());
        let Some(launcher) = launcher.filter(|it| it.file_stem().is_none_or(|it| it != "sccache"))
        else {
            return job.key();
        };
        let mut additions = self.additions.lock().unwrap_or_else(PoisonError::into_inner);
        let added = additions.entry(job.ptxas.identity()).or_insert_with(|| {
            let arguments = [&self.launcher[1..], &[job.ptxas.path().into()]].concat();
            let (target, env) = (job.ptxas.targets().first().copied(), self.runner.env());
            // Without a scratch folder for the trial, the job itself fails too.
            wrapper::additions(launcher, &arguments, target, env, &self.runner).unwrap_or_default()
        });
        Hasher::new("launched").digest(job.key()).digest(*added).finish()
    }

    fn assemble_misses(
        &self,
        jobs: &[Job<'_>],
        misses: &[(usize, Digest)],
    ) -> Result<Vec<(usize, Assembled)>, JobError> {
        let size = |index: usize| jobs[index].ptx.len() as u64;
        let total_bytes = misses.iter().map(|&(index, _)| size(index)).sum();
        let start = Progress { total: misses.len(), total_bytes, ..Progress::default() };
        if !misses.is_empty() {
            (self.on_progress)(start);
        }
        let progress = Mutex::new(start);
        self.runner.try_map(misses, |&(index, key)| {
            let (threads, _tokens) = self.threads_for(&jobs[index], total_bytes);
            let (cubin, log) =
                self.run(&jobs[index], threads).map_err(|error| JobError { job: index, error })?;
            // A file of controls may have been edited meanwhile.
            let has_controls = jobs[index].options.iter().any(|it| controls_in(it).is_some());
            if let Some(cache) = &self.cache
                && (!has_controls || self.key(&jobs[index]) == key)
            {
                cache.put(key, &[&cubin, log.as_bytes()]);
            }
            let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
            progress.done += 1;
            progress.done_bytes += size(index);
            (self.on_progress)(*progress);
            Ok((index, Assembled { cubin, messages: Message::parse_log(&log), cached: false }))
        })
    }

    /// One digit, so that [`forget_threads`] can overwrite it. 0 stands for every core.
    fn threads_for(&self, job: &Job<'_>, total_bytes: u64) -> (usize, Vec<Token>) {
        const MOST: usize = 9;
        let share = (self.runner.width() as u64 * job.ptx.len() as u64)
            .div_ceil(total_bytes.max(1))
            .max(1) as usize;
        // A launcher caches by command line, which must then be the same on every machine.
        let is_fixed = !self.launcher.is_empty();
        let cores = self.runner.cores.get();
        let wanted = if is_fixed || !job.multithreaded { 0 } else { share.min(MOST) - 1 };
        match self.runner.spare_tokens(wanted) {
            Some(tokens) => (1 + tokens.len(), tokens),
            None => (if share >= cores || is_fixed { 0 } else { share.min(MOST) }, Vec::new()),
        }
    }

    fn run(&self, job: &Job<'_>, threads: usize) -> Result<(Vec<u8>, String), ToolError> {
        let scratch = self.runner.scratch()?;
        let folder = scratch.as_ref();
        let input = folder.join(INPUT_NAME);
        fs::write(&input, job.ptx).map_err(ToolError::io("write", &input))?;

        let mut command = match self.launcher.split_first() {
            Some((launcher, arguments)) => {
                let mut command = Command::new(launcher);
                command.args(arguments).arg(job.ptxas.path());
                command
            }
            None => Command::new(job.ptxas.path()),
        };
        if self.launcher.is_empty() {
            self.runner.tune_heap(&mut command, true);
        }
        command.current_dir(folder).arg(format!("-arch={}", job.target));
        command.args(job.multithreaded.then(|| format!("-{THREADS_OPTION}={threads}")));
        for option in job.options {
            command.arg(for_folder(option, folder)?);
        }
        command.args([INPUT_NAME, "-o", OUTPUT_NAME]);
        let log = self.runner.run(command)?;
        job.ptxas.check_unchanged()?;

        match fs::read(folder.join(OUTPUT_NAME)) {
            Ok(mut cubin) if is_whole_elf(&cubin) => {
                if job.multithreaded {
                    forget_threads(&mut cubin);
                }
                Ok((cubin, log))
            }
            _ => Err(ToolError::BadOutput {
                program: job.ptxas.path().to_owned(),
                problem: format!(
                    "reported success but wrote no whole cubin; is the disk of {} full?",
                    folder.parent().unwrap_or(folder).display()
                ),
            }),
        }
    }
}

impl fmt::Debug for Assembler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { runner, cache, launcher, .. } = self;
        let mut fields = f.debug_struct("Assembler");
        fields.field("runner", runner).field("cache", cache).field("launcher", launcher);
        fields.finish_non_exhaustive()
    }
}

/// ptxas exits with 0 when its writes fail. It writes the header tables last, so they show a cut.
pub(super) fn is_whole_elf(bytes: &[u8]) -> bool {
    FileHeader64::<LittleEndian>::parse(bytes).is_ok_and(|header| {
        header.section_headers(LittleEndian, bytes).is_ok()
            && header.program_headers(LittleEndian, bytes).is_ok()
    })
}

/// ptxas notes its options in the cubin. Sets the number of threads there to 0, whatever it was.
fn forget_threads(cubin: &mut [u8]) -> Option<()> {
    let header = FileHeader64::<LittleEndian>::parse(&*cubin).ok()?;
    let sections = header.sections(LittleEndian, &*cubin).ok()?;
    let (_, section) = sections.section_by_name(LittleEndian, b".note.nv.tkinfo")?;
    let (start, size) = section.file_range(LittleEndian)?;
    let note = cubin.get_mut(start.try_into().ok()?..)?.get_mut(..size.try_into().ok()?)?;
    let option = format!("{THREADS_OPTION} ");
    let at = memchr::memmem::find(note, option.as_bytes())?;
    *note.get_mut(at + option.len())? = b'0';
    Some(())
}
