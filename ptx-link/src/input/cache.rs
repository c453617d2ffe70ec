//! Inputs that are kept from one link to the next.

use std::cmp::Reverse;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ptx_toolchain::Digest;
use rustc_hash::FxHashMap;

use super::{Bytes, Input};
use crate::Error;

/// Recent inputs by name and contents, with all that has been parsed of them. Clones are the same cache.
///
/// It lets a program that links again and again pay only for what has changed. Give it to
/// [`Build::input_cache`](crate::Build::input_cache), or take the inputs of a [`Linker`](crate::Linker) from it.
///
/// ```
/// use ptx_link::{InputCache, Linker};
///
/// let cache = InputCache::with_spare_bytes(16 << 20);
/// let input = cache.from_bytes("k.ptx", ".version 8.0 .target sm_80 .entry k() { ret; }")?;
/// Linker::new().link(&[input])?;
/// cache.trim();
/// # Ok::<(), ptx_link::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct InputCache(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    spare_bytes: usize,
    /// How often it has been trimmed.
    round: u64,
    entries: FxHashMap<Key, Entry>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    name: String,
    contents: Digest,
    /// Whether the input may read its text again, from the file of that name.
    is_file: bool,
}

struct Entry {
    input: Input,
    size: usize,
    last_round: u64,
}

impl InputCache {
    /// A cache that keeps files of this total size besides the inputs of the last link. The default keeps none.
    pub fn with_spare_bytes(spare_bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(State { spare_bytes, ..State::default() })))
    }

    /// [`Input::read`]. The file is read each time, so a change is never missed.
    ///
    /// # Errors
    /// As for [`Input::read`].
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Input, Error> {
        Input::read_with(path.as_ref(), &|name, bytes| self.open(name, bytes))
    }

    /// [`Input::from_bytes`].
    ///
    /// # Errors
    /// As for [`Input::from_bytes`].
    pub fn from_bytes(
        &self,
        name: impl Into<String>,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<Input, Error> {
        self.open(name.into(), Arc::new(bytes.into()))
    }

    /// Keeps the inputs that were asked for since the last call, and the newest others that fit. A build calls it.
    pub fn trim(&self) {
        let state = &mut *self.state();
        let older = state.entries.extract_if(|_, entry| entry.last_round < state.round);
        let mut older = Vec::from_iter(older);
        older.sort_by_key(|(_, entry)| Reverse(entry.last_round));
        let mut room = state.spare_bytes;
        older.retain(|(_, entry)| room.checked_sub(entry.size).map(|left| room = left).is_some());
        state.entries.extend(older);
        state.round += 1;
    }

    /// Like [`read`](Self::read), but PTX text is dropped, and read again if it has to be parsed.
    pub(crate) fn read_for_one_build(&self, path: &Path) -> Result<Input, Error> {
        // The members of a thin archive have names of their own.
        let is_itself = |name: &str| path.to_str() == Some(name);
        Input::read_with(path, &|name, bytes| {
            let path = is_itself(&name).then_some(path);
            self.find_or_open(name, bytes, path)
        })
    }

    pub(crate) fn open(&self, name: String, bytes: Bytes) -> Result<Input, Error> {
        self.find_or_open(name, bytes, None)
    }

    fn find_or_open(
        &self,
        name: String,
        bytes: Bytes,
        path: Option<&Path>,
    ) -> Result<Input, Error> {
        /// Counts for what even a tiny input takes, which also bounds their number.
        const LEAST_SIZE: usize = 16 << 10;

        let (size, contents) = (bytes.len().max(LEAST_SIZE), Digest::of(&bytes));
        let key = Key { name, contents, is_file: path.is_some() };
        let known = self.state().entries.get(&key).map(|entry| entry.input.clone());
        let input = (known.filter(|it| it.check_unchanged().is_ok()))
            .or_else(|| Input::on_disk(path?, &bytes, contents))
            .map_or_else(|| Input::from_shared(key.name.clone(), bytes), Ok)?;
        let texts = input.members().iter().filter_map(|it| it.lone_ptx());
        texts.for_each(|it| it.assume_digest(contents));
        let mut state = self.state();
        let entry = Entry { input: input.clone(), size, last_round: state.round };
        state.entries.insert(key, entry);
        Ok(input)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for InputCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("InputCache")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(cache: &InputCache, name: &str, filler: char) -> Input {
        let input = cache.from_bytes(name, filler.to_string().repeat(100_000)).unwrap();
        cache.trim();
        input
    }

    fn is_same(one: &Input, other: &Input) -> bool {
        Arc::ptr_eq(&one.0, &other.0)
    }

    #[test]
    fn an_input_is_reused_while_its_name_and_contents_stay() {
        let cache = InputCache::default();
        let first = link(&cache, "a", ' ');
        assert!(is_same(&first, &link(&cache, "a", ' ')));
        let edited = link(&cache, "a", '\n');
        assert!(!is_same(&first, &edited));
        assert!(!is_same(&edited, &link(&cache, "b", '\n')));
    }

    #[test]
    fn earlier_inputs_stay_as_far_as_they_fit() {
        let cache = InputCache::with_spare_bytes(150_000);
        let [oldest, older, _] = ["a", "b", "c"].map(|name| link(&cache, name, ' '));
        assert!(is_same(&older, &link(&cache, "b", ' ')));
        assert!(!is_same(&oldest, &link(&cache, "a", ' ')));
    }
}
