//! Ctrl-C, SIGTERM and SIGHUP: end the tools, remove the temporary files, give Make its job slots back, and
//! then end by the signal.
//!
//! That is done on a thread of its own, so it does not wait for the work at hand.

use std::sync::{LazyLock, Mutex};

use ptx_link::Cancel;

static TOOLS: LazyLock<Cancel> = LazyLock::new(Cancel::new);
#[cfg(unix)]
static CHILD: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
/// Held from the arrival of a signal to the end of the process.
static ENDING: Mutex<()> = Mutex::new(());

/// The handle under which tools have to run to be ended.
pub(crate) fn tools() -> Cancel {
    TOOLS.clone()
}

/// Has a signal sent on to a child that cleans up by itself.
#[cfg(unix)]
pub(crate) fn pass_on_to(child: &std::process::Child) {
    _ = CHILD.set(child.id());
}

/// Keeps the main thread from reporting, or exiting with, a failure that a signal has caused.
pub(crate) fn wait_if_ending() {
    drop(ENDING.lock());
}

#[cfg(unix)]
pub(crate) fn handle_signals() {
    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    let end_by = |signal| {
        std::mem::forget(ENDING.lock());
        TOOLS.cancel();
        let child = CHILD.get().and_then(|&id| Pid::from_raw(id.cast_signed()));
        child
            .zip(Signal::from_named_raw(signal))
            .map(|(child, signal)| kill_process(child, signal));
        ptx_toolchain::Temporary::remove_all();
        ptx_toolchain::return_jobserver_tokens();
        _ = signal_hook::low_level::emulate_default_handler(signal);
    };
    let (sender, ready) = std::sync::mpsc::channel::<()>();
    // The handlers are set by the thread, since without one they would swallow the signals.
    _ = std::thread::Builder::new().spawn(move || {
        let wanted = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&it| !is_ignored(it));
        let signals = signal_hook::iterator::Signals::new(wanted);
        drop(sender);
        signals.ok().and_then(|mut it| it.forever().next()).map(end_by)
    });
    _ = ready.recv();
}

/// A Windows console ends the tools with us.
#[cfg(not(unix))]
pub(crate) fn handle_signals() {}

/// As under `nohup`, or in a shell's background.
#[cfg(unix)]
#[allow(unsafe_code, reason = "calls sigaction")]
fn is_ignored(signal: libc::c_int) -> bool {
    let mut action = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only fills in the old one, for which zeros are valid too.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
