//! Running a call without the GIL, so that Ctrl-C still ends it.

use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{panic, thread};

use ptx_link::{Cancel, Error};
use pyo3::prelude::*;

use crate::diagnostics;

/// How often Python gets to run its signal handlers.
const SIGNAL_PERIOD: Duration = Duration::from_millis(50);
/// How long interrupted work has to end its tools and remove its files, before it is left to finish alone.
const CLEANUP_TIME: Duration = Duration::from_millis(500);
/// That of the command's main thread.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` on a thread of its own, and cancels it if a signal handler raises an exception meanwhile.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(Cancel) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let entries = py.import("sys")?.getattr("path")?.try_iter()?;
    ptx_toolchain::set_python_path(entries.flatten().flat_map(|it| it.extract::<PathBuf>()));

    let (cancel, (sender, outcome)) = (Cancel::new(), mpsc::channel());
    let handle = cancel.clone();
    thread::Builder::new().name("ptxkit".into()).stack_size(STACK_BYTES).spawn(move || {
        _ = sender.send(panic::catch_unwind(panic::AssertUnwindSafe(|| work(handle))));
    })?;
    let outcome = Mutex::new(outcome);
    let wait = |time| py.detach(|| outcome.lock().ok()?.recv_timeout(time).ok());
    loop {
        match wait(SIGNAL_PERIOD) {
            Some(Ok(result)) => return result.map_err(|it| diagnostics::exception(py, &it)),
            Some(Err(payload)) => panic::resume_unwind(payload),
            None => py.check_signals().inspect_err(|_| {
                cancel.cancel();
                wait(CLEANUP_TIME);
            })?,
        }
    }
}
