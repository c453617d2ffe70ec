//! The one place where tools are started, and where it is decided how many run at once.

use std::convert::Infallible;
use std::io::{self, Read};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

use fatbin_writer::Parallel;

use super::tokens::{Token, inherited_jobserver};
use super::{Cancel, Env, Temporary, ToolError};

/// More than this of a tool's messages is read and dropped.
const MAX_LOG_BYTES: u64 = 16 << 20;

const HEAP_VARIABLE: &str = "GLIBC_TUNABLES";
/// NVIDIA's compilers would grow their heaps in small steps, and shrink them again and again.
const HEAP_SETTINGS: &str = "glibc.malloc.top_pad=16777216:\
    glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=268435456";
const HUGE_PAGES: &str = ":glibc.malloc.hugetlb=1";

/// Starts tools, and runs work in parallel within `-j` and the jobserver of Make, Ninja or Cargo.
#[derive(Clone, Debug)]
pub struct Runner {
    env: Env,
    jobs: Option<NonZero<usize>>,
    /// Asking for it reads several files.
    pub(super) cores: NonZero<usize>,
    cancel: Option<Cancel>,
    scratch: Option<PathBuf>,
}

impl Runner {
    /// A runner that uses every core, or as many as the jobserver or Cargo's `NUM_JOBS` grants.
    pub fn new(env: &Env) -> Self {
        let env = env.untracked();
        let jobs = env.text("NUM_JOBS").and_then(|jobs| jobs.parse().ok());
        let cores = thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        Self { env, jobs, cores, cancel: None, scratch: None }
    }

    /// Runs at most this many tools at once.
    #[must_use]
    pub fn jobs(mut self, jobs: NonZero<usize>) -> Self {
        self.jobs = Some(jobs);
        self
    }

    /// Lets `cancel` end the tools.
    #[must_use]
    pub fn cancel_with(mut self, cancel: Cancel) -> Self {
        self.cancel = Some(cancel);
        self
    }

    /// Keeps temporary files under `folder`, instead of the system's temporary folder.
    #[must_use]
    pub fn scratch_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.scratch = Some(folder.into());
        self
    }

    /// The most tools that run at once.
    pub fn width(&self) -> usize {
        self.jobs.unwrap_or(self.cores).get()
    }

    /// Asks for up to `wanted` further threads for a tool. `None` if no jobserver meters them.
    pub(super) fn spare_tokens(&self, wanted: usize) -> Option<Vec<Token>> {
        let client = inherited_jobserver()?;
        Some((0..wanted).map_while(|_| client.try_acquire().ok()?).map(Token::new).collect())
    }

    /// A new folder for a tool's files, removed when it is dropped.
    pub fn scratch(&self) -> Result<Temporary, ToolError> {
        let parent = self.scratch.clone().unwrap_or_else(std::env::temp_dir);
        Temporary::folder(&parent).map_err(ToolError::io("create a temporary folder", &parent))
    }

    /// Fails with [`ToolError::Cancelled`] once the work has been cancelled.
    pub fn check_cancelled(&self) -> Result<(), ToolError> {
        match &self.cancel {
            Some(cancel) if cancel.is_cancelled() => Err(ToolError::Cancelled),
            _ => Ok(()),
        }
    }

    /// Runs a tool to its end and returns all that it printed, on either stream.
    pub fn run(&self, mut command: Command) -> Result<String, ToolError> {
        self.check_cancelled()?;
        let (program, line) = (PathBuf::from(command.get_program()), command_line(&command));
        self.env.apply_to(&mut command);
        let outcome = self.run_logged(command);
        self.check_cancelled()?;
        match outcome {
            Ok((status, log)) if status.success() => Ok(log),
            Ok((status, log)) => Err(ToolError::Failed { command: line, status, log }),
            Err(source) => Err(ToolError::Start { program, source }),
        }
    }

    pub(super) fn env(&self) -> &Env {
        &self.env
    }

    /// Spares a compiler many of its page faults, unless the user has settings for the heap. Huge pages pay
    /// for one process that fills them, and not for a driver whose many steps would each clear their own.
    pub(super) fn tune_heap(&self, command: &mut Command, wants_huge_pages: bool) {
        if self.env.var(HEAP_VARIABLE).is_none() {
            let pages = if wants_huge_pages { HUGE_PAGES } else { "" };
            command.env(HEAP_VARIABLE, [HEAP_SETTINGS, pages].concat());
        }
    }

    /// Takes the command by value: it holds the pipe's writing end, which must close for the log to end.
    fn run_logged(&self, mut command: Command) -> io::Result<(ExitStatus, String)> {
        let (mut pipe, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let (mut child, _group) = match &self.cancel {
            Some(cancel) => {
                cancel.spawn(&mut command).map(|(child, group)| (child, Some(group)))?
            }
            None => (command.spawn()?, None),
        };
        drop(command);
        let mut log = Vec::new();
        let kept = pipe.by_ref().take(MAX_LOG_BYTES).read_to_end(&mut log);
        let drained = kept.and_then(|_| io::copy(&mut pipe, &mut io::sink()));
        let status = child.wait()?;
        drained.map(|_| (status, String::from_utf8_lossy(&log).into_owned()))
    }

    /// Applies `work` to every item in parallel, starting them in order.
    ///
    /// After a failure no further item is started. The error is that of the earliest item that
    /// failed, so it does not depend on timing. Calls should not be nested.
    pub fn try_map<T: Sync, R: Send, E: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        let slots = Vec::from_iter(items.iter().map(|_| Mutex::new(None)));
        self.count_to(items.len(), &|index| {
            let result = work(&items[index]);
            slots[index].lock().unwrap_or_else(PoisonError::into_inner).insert(result).is_ok()
        });
        let mut results = Vec::with_capacity(items.len());
        for slot in slots {
            // Only items after a failure are left out.
            if let Some(result) = slot.into_inner().unwrap_or_else(PoisonError::into_inner) {
                results.push(result?);
            }
        }
        Ok(results)
    }

    /// Calls `work` with each number below `count`, until it returns `false`. It is not generic, so that a
    /// build script compiles it once.
    fn count_to(&self, count: usize, work: &(dyn Fn(usize) -> bool + Sync)) {
        let next = AtomicUsize::new(0);
        self.on_threads(if count > 1 { self.width().min(count) } else { 1 }, || {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && index < count
            {
                if !work(index) {
                    next.fetch_max(count, Ordering::Relaxed);
                }
            }
        });
    }

    /// Runs `drain` here, and on up to `width - 1` further threads, each holding a jobserver token.
    fn on_threads(&self, width: usize, drain: impl Fn() + Sync) {
        if width <= 1 {
            return drain();
        }
        let (sender, tokens) = mpsc::channel();
        let tokens = Mutex::new(tokens);
        let broker = inherited_jobserver().map(|client| {
            client.clone().into_helper_thread(move |token| drop(sender.send(token.map(Token::new))))
        });
        let metered = broker.is_some();
        let worker = || {
            let token = metered.then(|| tokens.lock().ok()?.recv().ok()?.ok());
            if !matches!(token, Some(None)) {
                drain();
            }
        };
        thread::scope(|scope| {
            // Dropped when the work runs out, which wakes the threads that got no token.
            let broker = broker;
            for _ in 1..width {
                // Without the thread the work is only slower.
                let started = thread::Builder::new().spawn_scoped(scope, worker).is_ok();
                if let (true, Some(Ok(broker))) = (started, &broker) {
                    broker.request_token();
                }
            }
            drain();
        });
    }
}

impl Parallel for Runner {
    fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let Ok(results) = self.try_map(items, |item| Ok::<_, Infallible>(work(item)));
        results
    }
}

fn command_line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}
