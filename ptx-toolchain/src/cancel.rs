//! Stopping a build, and the tools it started, from another thread.

use std::io;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// A handle that stops work, for a Ctrl-C handler or a "stop" button. Clones are the same handle.
///
/// On Unix, the tools that are started under a `Cancel` share a process group of their own, so that
/// what they start in turn can be ended too. They also end if this process is killed. The terminal's
/// Ctrl-C no longer reaches them: whoever supplies the handle should call [`cancel`](Self::cancel) on
/// that signal.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    cancelled: bool,
    /// It lives for as long as any tool runs.
    group: Weak<Group>,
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
        state.group.upgrade().iter().for_each(|group| group.kill());
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.state().cancelled
    }

    /// Starts a tool that `cancel` will end, for as long as the group is held.
    pub(super) fn spawn(&self, command: &mut Command) -> io::Result<(Child, Arc<Group>)> {
        let mut state = self.state();
        let group = state.group.upgrade().map_or_else(|| Group::new().map(Arc::new), Ok)?;
        state.group = Arc::downgrade(&group);
        drop(state);
        let child = group.add(command).spawn()?;
        if self.is_cancelled() {
            group.kill();
        }
        Ok((child, group))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A process group. Its leader kills it when its input ends, as it does when this process dies.
#[cfg(unix)]
#[derive(Debug)]
pub(super) struct Group(Child);

#[cfg(unix)]
impl Group {
    fn new() -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read -r line; kill -s KILL 0"]).env_clear().process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    fn add<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        std::os::unix::process::CommandExt::process_group(command, self.0.id().cast_signed())
    }

    #[allow(unsafe_code)]
    fn kill(&self) {
        // SAFETY: the call touches no memory. The leader has not been waited for, so its id is still this group's.
        unsafe { libc::killpg(self.0.id().cast_signed(), libc::SIGKILL) };
    }
}

/// What a tool has left running on purpose, such as a launcher's server, stays.
#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A Windows console sends Ctrl-C to every process attached to it, the tools included.
#[cfg(not(unix))]
#[derive(Debug)]
pub(super) struct Group;

#[cfg(not(unix))]
impl Group {
    fn new() -> io::Result<Self> {
        Ok(Self)
    }

    fn add<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command
    }

    fn kill(&self) {}
}
