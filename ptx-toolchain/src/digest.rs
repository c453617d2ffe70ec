//! Content hashes: cache keys, checksums and the identity of tools.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use twox_hash::XxHash3_128;

/// A 128-bit hash of some content.
///
/// It is XXH3, which stays fast in the unoptimised code of a build script. It guards against
/// accidents, not against someone who can write to the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Digest(u128);

impl Digest {
    /// The length of [`to_bytes`](Self::to_bytes).
    pub const SIZE: usize = 16;

    /// The digest as bytes.
    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        self.0.to_le_bytes()
    }

    /// The inverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: [u8; Self::SIZE]) -> Self {
        Self(u128::from_le_bytes(bytes))
    }

    /// The digest of some bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(XxHash3_128::oneshot(bytes))
    }

    /// The digest of a file's contents.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let (mut file, mut hasher) = (File::open(path)?, XxHash3_128::new());
        let mut buffer = vec![0; 1 << 16];
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self(hasher.finish_128())),
                count => hasher.write(&buffer[..count]),
            }
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// Makes a [`Digest`] from a sequence of fields. Where one field ends and the next begins counts.
///
/// ```
/// use ptx_toolchain::Hasher;
///
/// let key = |a: &str, b: &str| Hasher::new("example").field(a).field(b).finish();
/// assert_ne!(key("ab", "c"), key("a", "bc"));
/// ```
#[derive(Clone)]
pub struct Hasher(XxHash3_128);

impl Hasher {
    /// Starts a digest. `purpose` keeps apart the keys of different kinds of entry.
    pub fn new(purpose: &str) -> Self {
        let mut hasher = Self(XxHash3_128::new());
        hasher.field(purpose);
        hasher
    }

    /// Adds one field.
    pub fn field(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.0.write(&(bytes.len() as u64).to_le_bytes());
        self.0.write(bytes);
        self
    }

    /// Adds another digest.
    pub fn digest(&mut self, digest: Digest) -> &mut Self {
        self.field(digest.to_bytes())
    }

    /// Adds a file's path, size and times, which change whenever its content does and cost no read.
    pub fn file_stamp(&mut self, path: &Path) -> io::Result<&mut Self> {
        let metadata = fs::metadata(path)?;
        self.field(path.as_os_str().as_encoded_bytes());
        self.field(format!("{} {:?}", metadata.len(), metadata.modified()?));
        #[cfg(unix)]
        {
            // Unlike the modification time, these cannot be carried over to a replacement.
            use std::os::unix::fs::MetadataExt;
            self.field(format!(
                "{} {} {}",
                metadata.ino(),
                metadata.ctime(),
                metadata.ctime_nsec()
            ));
        }
        Ok(self)
    }

    /// The digest of the fields so far.
    pub fn finish(&self) -> Digest {
        Digest(self.0.finish_128())
    }
}

impl fmt::Debug for Hasher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Hasher").field(&self.finish()).finish()
    }
}
