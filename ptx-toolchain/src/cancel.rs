//! Stopping a build, and the tools it started, from another thread.

use std::collections::BTreeSet;
use std::io;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A handle that stops work, for a Ctrl-C handler or a "stop" button. Clones are the same handle.
///
/// On Unix, tools that are started under a `Cancel` each get a process group of their own, so that
/// what they start in turn can be ended too. The terminal's Ctrl-C then no longer reaches them:
/// whoever supplies the handle should call [`cancel`](Self::cancel) on that signal.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    cancelled: bool,
    running: BTreeSet<u32>,
}

impl Cancel {
    /// A handle that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends the running tools and lets no more start. The builds that wait for them clean up and
    /// return an error.
    pub fn cancel(&self) {
        let mut state = self.state();
        state.cancelled = true;
        state.running.iter().copied().for_each(kill_group);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.state().cancelled
    }

    /// Starts a tool that `cancel` will end, until it is passed to [`release`](Self::release).
    pub(super) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let child = command.spawn()?;
        let mut state = self.state();
        if state.cancelled {
            kill_group(child.id());
        }
        state.running.insert(child.id());
        Ok(child)
    }

    /// Call this before waiting for the child, after which its id may be given to another process.
    pub(super) fn release(&self, child: &Child) {
        self.state().running.remove(&child.id());
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(unix)]
fn kill_group(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(leader) = leader.try_into().ok().and_then(Pid::from_raw) {
        // It fails only if the group has ended by itself.
        let _ = kill_process_group(leader, Signal::KILL);
    }
}

/// A Windows console sends Ctrl-C to every process attached to it, the tools included.
#[cfg(not(unix))]
fn kill_group(_leader: u32) {}
