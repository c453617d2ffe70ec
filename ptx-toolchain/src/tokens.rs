//! The jobserver of Make, Ninja or Cargo, and the tokens that this process holds.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use jobserver::{Acquired, Client};

/// They are kept together so that a signal can have them returned.
static HELD: Mutex<Vec<Acquired>> = Mutex::new(Vec::new());

/// The right to run one more job. Dropping it returns a token to the jobserver.
pub(super) struct Token(());

impl Token {
    pub(super) fn new(acquired: Acquired) -> Self {
        held().push(acquired);
        Self(())
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        held().pop();
    }
}

/// Returns all tokens to the jobserver, which would otherwise lose them when a signal ends this process.
pub fn return_jobserver_tokens() {
    held().clear();
}

fn held() -> MutexGuard<'static, Vec<Acquired>> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

#[allow(unsafe_code)]
pub(super) fn inherited_jobserver() -> Option<&'static Client> {
    static CLIENT: OnceLock<Option<Client>> = OnceLock::new();
    // SAFETY: the descriptors that MAKEFLAGS names are checked to be open pipes, and are taken
    // once and never closed.
    CLIENT.get_or_init(|| unsafe { Client::from_env_ext(true) }.client.ok()).as_ref()
}
