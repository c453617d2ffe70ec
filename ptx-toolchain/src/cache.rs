//! The content-addressed cache.
//!
//! An entry is the file `entries-v2/XX/REST`, named by its key. It holds a checksum of the key and
//! the body, then the body: parts, each after its length as a little-endian u64. Entries are
//! renamed into place, so readers need no lock. `entries-v2/size` counts the bytes stored, under
//! a file lock, so that the entries are listed only when some have to go.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::{Digest, Env, Hasher, ToolError};
use crate::files::write_file;

/// A new format takes a new folder, so that no release misreads another's.
const ENTRIES: &str = "entries-v2";
/// Nothing reads these any more.
const OUTDATED_ENTRIES: &str = "entries-v1";
const SIZE_FILE: &str = "size";
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
const LOCK_INTERVAL: Duration = Duration::from_micros(200);
/// The use of an entry is not recorded again within this time.
const RECENT: Duration = Duration::from_secs(600);
const DEFAULT_LIMIT: u64 = 2 << 30;

/// A folder of results, each stored under a hash of all that went into it.
///
/// Any number of processes may share one. It never fails a build: an entry that is damaged counts
/// as missing, and one that cannot be written is not kept. When the size limit is reached, the
/// entries that were used longest ago are removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cache {
    folder: PathBuf,
    limit: u64,
}

/// How much a [`Cache`] holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheUsage {
    /// The number of entries.
    pub entries: u64,
    /// Their total size.
    pub bytes: u64,
}

struct StoredFile {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

impl Cache {
    /// A cache of at most 2 GiB in `folder`, which is created when the first entry is stored.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), limit: DEFAULT_LIMIT }
    }

    /// Sets the size limit in bytes.
    #[must_use]
    pub fn with_limit(mut self, bytes: u64) -> Self {
        self.limit = bytes;
        self
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The size limit in bytes.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Counts what is stored.
    pub fn usage(&self) -> CacheUsage {
        let files = self.files();
        CacheUsage { entries: files.len() as u64, bytes: files.iter().map(|file| file.bytes).sum() }
    }

    /// Removes every entry. Installed toolchains, and anything else in the folder, stay.
    ///
    /// # Errors
    /// If an entry cannot be removed.
    pub fn clear(&self) -> io::Result<()> {
        self.remove(OUTDATED_ENTRIES).and(self.remove(ENTRIES))
    }

    fn remove(&self, entries: &str) -> io::Result<()> {
        match fs::remove_dir_all(self.folder.join(entries)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }
}

impl Cache {
    /// The user's cache as `PTX_CACHE_DIR` and `PTX_CACHE_SIZE` describe it, or `None` if
    /// `PTX_NO_CACHE` turns it off or the user has no home folder.
    pub fn from_env(env: &Env) -> Result<Option<Self>, ToolError> {
        let off = env.untracked().var("PTX_NO_CACHE").is_some_and(|value| value != "0");
        if off { Ok(None) } else { Self::of_user(env) }
    }

    /// Like [`from_env`](Self::from_env), but even if the cache is turned off.
    pub fn of_user(env: &Env) -> Result<Option<Self>, ToolError> {
        let env = env.untracked();
        let limit = env.text("PTX_CACHE_SIZE").map_or(Ok(DEFAULT_LIMIT), |size| {
            parse_size(&size).ok_or_else(|| {
                ToolError::Setting(format!(
                    "PTX_CACHE_SIZE is `{size}`, not a size such as 500M or 4G"
                ))
            })
        })?;
        Ok(user_folder(&env).map(|folder| Self { folder, limit }))
    }

    /// The parts that were stored under `key`.
    pub fn get(&self, key: Digest) -> Option<Vec<Vec<u8>>> {
        let path = self.path_of(key);
        let mut file = File::open(&path).ok()?;
        let metadata = file.metadata().ok()?;
        let mut entry = Vec::new();
        entry.try_reserve_exact(metadata.len().try_into().ok()?).ok()?;
        (&mut file).take(metadata.len()).read_to_end(&mut entry).ok()?;
        let parts = decode(key, &entry)?;
        // The time only orders eviction, and a read-only cache is still of use.
        if metadata.modified().is_ok_and(|used| used.elapsed().is_ok_and(|age| age > RECENT)) {
            let touch = |file: File| file.set_modified(SystemTime::now());
            let _ = File::options().write(true).open(&path).and_then(touch);
        }
        Some(parts)
    }

    pub(crate) fn has(&self, key: Digest) -> bool {
        self.path_of(key).exists()
    }

    /// Stores `parts` under `key`, if there is room and the disk allows.
    pub fn put(&self, key: Digest, parts: &[&[u8]]) {
        let (path, entry) = (self.path_of(key), encode(key, parts));
        let bytes = entry.len() as u64;
        if bytes > self.limit
            || path.parent().is_none_or(|shard| fs::create_dir_all(shard).is_err())
        {
            return;
        }
        // Counted first: a kill in between leaves the count too high, which the next eviction mends.
        if let Ok(_lock) = self.reserve(bytes) {
            let _ = write_file(path, entry);
        }
    }

    fn path_of(&self, key: Digest) -> PathBuf {
        let name = key.to_string();
        self.folder.join(ENTRIES).join(&name[..2]).join(&name[2..])
    }

    /// Makes room for `bytes` more. The count stays locked for as long as the result lives.
    fn reserve(&self, bytes: u64) -> io::Result<File> {
        let mut file = lock(&self.folder.join(ENTRIES).join(SIZE_FILE))?;
        let mut count = [0; 8];
        let stored = file.read_exact(&mut count).ok().map(|()| u64::from_le_bytes(count));
        let total = match stored.and_then(|stored| stored.checked_add(bytes)) {
            Some(total) if total <= self.limit => total,
            // A fifth goes at a time, so that a full cache is not listed on every store.
            _ => self.evict_to((self.limit - self.limit / 5).saturating_sub(bytes)) + bytes,
        };
        file.rewind()?;
        file.write_all(&total.to_le_bytes())?;
        Ok(file)
    }

    /// Removes the least recently used files until at most `goal` bytes are left, and counts those.
    fn evict_to(&self, goal: u64) -> u64 {
        let _ = self.remove(OUTDATED_ENTRIES);
        let mut files = self.files();
        files.sort_by_key(|file| file.used);
        let mut total = files.iter().map(|file| file.bytes).sum();
        for file in files {
            if total > goal && fs::remove_file(&file.path).is_ok() {
                total -= file.bytes;
            }
        }
        total
    }

    /// The entries, and any temporary file that a killed process left among them.
    fn files(&self) -> Vec<StoredFile> {
        let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some(StoredFile {
                path: entry.path(),
                bytes: metadata.len(),
                used: metadata.modified().ok()?,
            })
        };
        let shards = children(self.folder.join(ENTRIES));
        shards.flat_map(|shard| children(shard.path())).filter_map(describe).collect()
    }
}

/// Opens and locks a file. One whose holder seems to be suspended is replaced by an empty one.
fn lock(path: &Path) -> io::Result<File> {
    let open = || File::options().read(true).write(true).create(true).truncate(false).open(path);
    let (mut file, start) = (open()?, Instant::now());
    // Some network file systems have no locks. The count is then approximate.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if start.elapsed() > LOCK_PATIENCE {
            fs::remove_file(path)?;
            return open();
        }
        std::thread::sleep(LOCK_INTERVAL);
        file = open()?;
    }
    Ok(file)
}

/// The folder that holds the user's cache and installed toolchains.
pub(super) fn user_folder(env: &Env) -> Option<PathBuf> {
    let system = || {
        if cfg!(windows) {
            env.path("LOCALAPPDATA")
        } else {
            env.path("XDG_CACHE_HOME").or_else(|| Some(env.path("HOME")?.join(".cache")))
        }
    };
    env.path("PTX_CACHE_DIR").or_else(|| Some(system()?.join("ptxkit")))
}

fn checksum(key: Digest, body: &[u8]) -> Digest {
    Hasher::new(ENTRIES).digest(key).field(body).finish()
}

fn encode(key: Digest, parts: &[&[u8]]) -> Vec<u8> {
    let mut entry = vec![0; Digest::SIZE];
    for part in parts {
        entry.extend_from_slice(&(part.len() as u64).to_le_bytes());
        entry.extend_from_slice(part);
    }
    let (sum, body) = entry.split_at_mut(Digest::SIZE);
    sum.copy_from_slice(&checksum(key, body).to_bytes());
    entry
}

fn decode(key: Digest, entry: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (sum, mut body) = entry.split_first_chunk()?;
    if Digest::from_bytes(*sum) != checksum(key, body) {
        return None;
    }
    let mut parts = Vec::new();
    while let Some((length, rest)) = body.split_first_chunk() {
        let (part, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        parts.push(part.to_vec());
        body = rest;
    }
    Some(parts)
}

/// Reads `123`, `64K`, `500M` or `4G`, in powers of 1024, with or without `B` or `iB`.
fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_uppercase();
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim_start().trim_end_matches("IB").trim_end_matches('B');
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == unit)?;
    number.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_that_is_never_released_stops_no_store() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, keys) = (Cache::new(folder.path()), [b"a", b"b"].map(|it| Digest::of(it)));
        cache.put(keys[0], &[b"first"]);
        let _held = cache.reserve(0).unwrap();
        cache.put(keys[1], &[b"second"]);
        assert!(keys.iter().all(|&key| cache.get(key).is_some()));
    }

    #[test]
    fn sizes() {
        assert_eq!(parse_size("123"), Some(123));
        assert_eq!(parse_size("64k"), Some(64 << 10));
        assert_eq!(parse_size("500 MiB"), Some(500 << 20));
        assert_eq!(parse_size("4GB"), Some(4 << 30));
        for wrong in ["", "G", "-1", "1.5G", "4X", "99999999999T"] {
            assert_eq!(parse_size(wrong), None, "{wrong}");
        }
    }
}
