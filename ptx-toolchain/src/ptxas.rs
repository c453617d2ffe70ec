//! One ptxas: which release it is, what it can assemble, and what identifies it.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Command;

use ptx_parser::{Target, Version};

use super::{Cache, Digest, Env, Hasher, Runner, ToolError, wrapper};

/// A real ptxas takes tens of megabytes. A file below this size is a wrapper around one.
pub(super) const LARGEST_WRAPPER: u64 = 1 << 20;

/// The release of a CUDA tool, such as 13.5.37.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Release {
    /// 13 in 13.5.37.
    pub major: u32,
    /// 5 in 13.5.37.
    pub minor: u32,
    /// 37 in 13.5.37.
    pub patch: u32,
}

impl Release {
    /// Finds `V13.5.37` in what `--version` prints.
    pub(super) fn from_banner(banner: &str) -> Option<Self> {
        banner.split_whitespace().find_map(|word| {
            let mut numbers = word.strip_prefix('V')?.split('.').map(str::parse);
            let mut next = || numbers.next()?.ok();
            Some(Self { major: next()?, minor: next()?, patch: next()? })
        })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}.{}", self.major, self.minor, self.patch))
    }
}

/// A ptxas that [`Toolchain`](super::Toolchain) found and questioned.
#[derive(Clone, Debug)]
pub struct Ptxas {
    path: PathBuf,
    found_by: &'static str,
    /// Of the file, when it was questioned.
    stamp: Digest,
    content: String,
    identity: Digest,
    release: Release,
    targets: Vec<Target>,
    newest_ptx: Option<Version>,
    has_threads: bool,
}

impl Ptxas {
    /// The program.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What led to it, such as `CUDA_HOME` or `PATH`.
    pub fn found_by(&self) -> &str {
        self.found_by
    }

    /// A hash of the program, its version banner and what a wrapper adds: the same for copies, different for any other.
    pub fn identity(&self) -> Digest {
        self.identity
    }

    /// Its CUDA release.
    pub fn release(&self) -> Release {
        self.release
    }

    /// The targets that it lists, in ascending order.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// The newest `.version` that it reads, if it told us.
    pub fn newest_ptx(&self) -> Option<Version> {
        self.newest_ptx
    }

    /// Whether it makes code for `target`. One that lists no targets is left to speak for itself.
    pub fn supports(&self, target: Target) -> bool {
        self.targets.is_empty() || self.targets.contains(&target)
    }

    /// Whether it reads PTX of this `.version`.
    pub fn reads(&self, version: Version) -> bool {
        self.newest_ptx.is_none_or(|newest| version <= newest)
    }

    pub(super) fn has_threads(&self) -> bool {
        self.has_threads
    }

    /// Fails if the program has been replaced, so that its work is not kept under the old identity.
    pub(super) fn check_unchanged(&self) -> Result<(), ToolError> {
        // A new hard link, as package managers make, changes the stamp alone.
        if stamp_of(&self.path)? == self.stamp || content_of(&self.path)? == self.content {
            return Ok(());
        }
        let problem = "was replaced while the build ran; build again".to_owned();
        Err(ToolError::BadOutput { program: self.path.clone(), problem })
    }

    /// Questions the program, unless the cache has its answers.
    pub(super) fn probe(
        path: PathBuf,
        found_by: &'static str,
        env: &Env,
        runner: &Runner,
        cache: Option<&Cache>,
    ) -> Result<Self, ToolError> {
        let stamp = stamp_of(&path)?;
        let mut key = Hasher::new("ptxas answers");
        key.digest(stamp);
        let is_wrapper = is_wrapper(&path);
        if is_wrapper {
            // What a wrapper starts can change while the wrapper does not.
            key.field(ask(&path, &["--version"], runner)?);
        }
        let remembered = cache.and_then(|cache| Answers::load(cache, key.finish()));
        let answers = match remembered {
            Some(answers) => answers,
            None => {
                let answers = Answers::gather(&path, runner)?;
                if stamp_of(&path)? == stamp {
                    cache.inspect(|cache| answers.store(cache, key.finish()));
                }
                answers
            }
        };
        let Some(release) = Release::from_banner(&answers.banner) else {
            let problem = "is not ptxas: `--version` names no CUDA release".to_owned();
            return Err(ToolError::BadOutput { program: path, problem });
        };
        let (targets, newest_ptx) =
            (listed_targets(&answers.help), current_version(&answers.refusal));
        let mut identity = Hasher::new("ptxas");
        identity.field(&answers.content).field(&answers.banner);
        if is_wrapper {
            identity.digest(wrapper::additions(&path, &[], targets.first().copied(), env, runner)?);
        }
        let identity = identity.finish();
        let has_threads = answers.help.contains("--split-compile");
        let content = answers.content;
        Ok(Self {
            path,
            found_by,
            stamp,
            content,
            identity,
            release,
            targets,
            newest_ptx,
            has_threads,
        })
    }
}

fn stamp_of(path: &Path) -> Result<Digest, ToolError> {
    let stamp = Hasher::new("program").file_stamp(path).map(|stamp| stamp.finish());
    stamp.map_err(|source| ToolError::Start { program: path.to_owned(), source })
}

/// Unoptimised code takes ten times as long to hash a whole ptxas as that takes to assemble a kernel. So of a
/// large program only the size and samples count; the number of its build is in the banner.
fn content_of(path: &Path) -> Result<String, ToolError> {
    const SAMPLES: u64 = 64;
    const SAMPLE_BYTES: usize = 4096;
    let hash = || -> io::Result<Digest> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        if size < LARGEST_WRAPPER {
            return Digest::of_file(path);
        }
        let (mut hasher, mut sample) = (Hasher::new("samples"), [0; SAMPLE_BYTES]);
        for index in 0..=SAMPLES {
            file.seek(SeekFrom::Start((size - SAMPLE_BYTES as u64) * index / SAMPLES))?;
            file.read_exact(&mut sample)?;
            hasher.field(sample);
        }
        Ok(hasher.field(size.to_le_bytes()).finish())
    };
    Ok(hash().map_err(ToolError::io("read", path))?.to_string())
}

/// Version managers link the name of each tool to their own program, which is large.
fn is_wrapper(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() < LARGEST_WRAPPER)
        || path.canonicalize().is_ok_and(|file| file.file_name() != path.file_name())
}

/// What a ptxas said, word for word, so that what is made of it can change between our releases.
struct Answers {
    content: String,
    banner: String,
    help: String,
    refusal: String,
}

impl Answers {
    fn gather(path: &Path, runner: &Runner) -> Result<Self, ToolError> {
        let whatever_it_says = |arguments| match ask(path, arguments, runner) {
            Err(ToolError::Failed { log, .. }) => Ok(log),
            other => other,
        };
        let questions: [&(dyn Fn() -> Result<String, ToolError> + Sync); 4] = [
            &|| content_of(path),
            &|| ask(path, &["--version"], runner),
            &|| whatever_it_says(&["--help"]),
            // Only CUDA 13 has --list-version, but every release names its own when it refuses one.
            &|| whatever_it_says(&["--input-as-string", ".version 99.9 .target sm_75"]),
        ];
        let mut answers = runner.try_map(&questions, |question| question())?.into_iter();
        let mut next = || answers.next().unwrap_or_default();
        Ok(Self { content: next(), banner: next(), help: next(), refusal: next() })
    }

    fn load(cache: &Cache, key: Digest) -> Option<Self> {
        let mut parts = cache.get(key)?.into_iter().map(String::from_utf8);
        let mut next = || parts.next()?.ok();
        Some(Self { content: next()?, banner: next()?, help: next()?, refusal: next()? })
    }

    fn store(&self, cache: &Cache, key: Digest) {
        cache.put(
            key,
            &[&self.content, &self.banner, &self.help, &self.refusal].map(String::as_bytes),
        );
    }
}

fn ask(path: &Path, arguments: &[&str], runner: &Runner) -> Result<String, ToolError> {
    let mut command = Command::new(path);
    command.args(arguments);
    runner.run(command)
}

/// The quoted `'sm_90a'` values in the help text.
fn listed_targets(help: &str) -> Vec<Target> {
    let names = help.split('\'').filter(|word| word.starts_with("sm_"));
    let mut targets: Vec<Target> = names.filter_map(|name| name.parse().ok()).collect();
    targets.sort_unstable();
    targets.dedup();
    targets
}

fn current_version(refusal: &str) -> Option<Version> {
    refusal.split_once("current version is '")?.1.split('\'').next()?.parse().ok()
}
