//! Runs kernels in a second process, since only the end of a process stops one that hangs, and only a
//! new context follows one that faults. A few such processes serve all tests for as long as they can.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{env, fmt, fs, thread};

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::CUlimit;
use serde::{Deserialize, Serialize};
use testsuite::gpu::{Gpu, Launch, Program};
use testsuite::random::{SCALE, THREADS, WORDS_PER_THREAD};

/// The argument that makes this program the second process.
pub(crate) const ARGUMENT: &str = "--launcher";
/// Enough for the recursion in any random program.
const STACK_BYTES: usize = 16384;
/// A random program takes less than a millisecond.
const PATIENCE: Duration = Duration::from_secs(3);
/// More than one, so that a kernel that hangs holds up few tests. Each takes gigabytes for its stacks.
const LAUNCHERS: usize = 4;
/// Two for each test that may be running.
const LOADED_CUBINS: usize = 64;

/// What came of a launch.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Run {
    Wrote { hash: u64, threads: u32, most_threads: u32 },
    Failed(String),
}

impl Run {
    pub(super) fn output(&self) -> Option<u64> {
        if let Run::Wrote { hash, .. } = *self { Some(hash) } else { None }
    }

    pub(super) fn threads(&self) -> Option<u32> {
        if let Run::Wrote { threads, .. } = *self { Some(threads) } else { None }
    }

    /// Whether it wrote the same, and takes any block that the other takes.
    pub(super) fn is_as_good_as(&self, other: &Run) -> bool {
        matches!((self, other), (Run::Wrote { most_threads: ours, .. }, Run::Wrote { most_threads: theirs, .. })
            if ours >= theirs && self.output() == other.output())
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Run::Wrote { hash, threads, most_threads } => {
                write!(f, "writes {hash:016x} with {threads} of at most {most_threads} threads")
            }
            Run::Failed(reason) => write!(f, "fails: {reason}"),
        }
    }
}

/// Launches a kernel with that many threads, or with as many as its registers allow.
pub(super) fn run(cubin: &Path, kernel: &str, threads: u32) -> Result<Run> {
    static POOL: [Mutex<Option<Launcher>>; LAUNCHERS] = [const { Mutex::new(None) }; LAUNCHERS];
    let own = BuildHasherDefault::<DefaultHasher>::new().hash_one(cubin) as usize % LAUNCHERS;
    let mut running = POOL[own].lock().unwrap_or_else(PoisonError::into_inner);
    let mut launcher = running.take().map_or_else(Launcher::start, Ok)?;
    let requests = launcher.child.stdin.as_mut().context("the launcher has no input")?;
    writeln!(requests, "{}", serde_json::to_string(&(cubin, kernel, threads))?)?;
    let run = match launcher.answers.recv_timeout(PATIENCE) {
        Ok(answer) => serde_json::from_str(&answer)?,
        Err(_) => Run::Failed("it does not end".into()),
    };
    *running = run.output().map(|_| launcher);
    Ok(run)
}

/// The most threads that a kernel's registers allow, in whole multiples of the usual block.
pub(super) fn largest_block(cubin: &Path, kernel: &str) -> Result<u32> {
    let gpu = Gpu::open()?;
    let program = gpu.load(&fs::read(cubin)?)?;
    Ok(program.kernel(kernel)?.max_threads_per_block()?.cast_unsigned() / THREADS * THREADS)
}

struct Launcher {
    child: Child,
    answers: Receiver<String>,
}

impl Launcher {
    fn start() -> Result<Launcher> {
        let mut command = Command::new(env::current_exe()?);
        let mut child =
            command.arg(ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().context("the launcher has no output")?);
        let (sender, answers) = mpsc::channel();
        thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        let launcher = Launcher { child, answers };
        launcher.answers.recv().context("the launcher did not start")?;
        Ok(launcher)
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The second process: answers each line of its input with one of output.
pub(crate) fn serve() -> Result<()> {
    let gpu = Gpu::open()?;
    gpu.stream().context().set_limit(CUlimit::CU_LIMIT_STACK_SIZE, STACK_BYTES)?;
    println!("ready");
    let mut loaded = VecDeque::new();
    for line in io::stdin().lines() {
        let (cubin, kernel, threads): (PathBuf, String, u32) = serde_json::from_str(&line?)?;
        let run = load(&gpu, cubin, &kernel, &mut loaded)
            .and_then(|it| launch(&gpu, it, &kernel, threads));
        println!(
            "{}",
            serde_json::to_string(&run.unwrap_or_else(|error| Run::Failed(format!("{error:#}"))))?
        );
    }
    Ok(())
}

struct Loaded<'gpu> {
    cubin: PathBuf,
    program: Program<'gpu>,
    /// The kernels that have run, and so changed their variables.
    used: Vec<String>,
}

fn load<'a, 'gpu>(
    gpu: &'gpu Gpu,
    cubin: PathBuf,
    kernel: &str,
    loaded: &'a mut VecDeque<Loaded<'gpu>>,
) -> Result<&'a Program<'gpu>> {
    let at = loaded.iter().position(|it| it.cubin == cubin);
    let fresh =
        at.and_then(|at| loaded.remove(at)).filter(|it| it.used.iter().all(|it| it != kernel));
    let mut entry = match fresh {
        Some(entry) => entry,
        None => Loaded { program: gpu.load(&fs::read(&cubin)?)?, cubin, used: Vec::new() },
    };
    entry.used.push(kernel.to_owned());
    loaded.truncate(LOADED_CUBINS - 1);
    loaded.push_front(entry);
    Ok(&loaded[0].program)
}

fn launch(gpu: &Gpu, program: &Program, kernel: &str, threads: u32) -> Result<Run> {
    let most_threads = program.kernel(kernel)?.max_threads_per_block()?.cast_unsigned();
    let threads = threads.min(most_threads / THREADS * THREADS);
    let out = gpu.stream().alloc_zeros::<u8>((threads * WORDS_PER_THREAD * 4) as usize)?;
    let shape = Launch { blocks: 1, threads, shared_bytes: 0 };
    program.launch(kernel, shape, &[gpu.address(&out), SCALE])?;
    let (bytes, mut hasher) = (gpu.download(&out)?, DefaultHasher::new());
    ensure!(bytes.iter().any(|&byte| byte != 0), "it writes nothing");
    hasher.write(&bytes);
    Ok(Run::Wrote { hash: hasher.finish(), threads, most_threads })
}
