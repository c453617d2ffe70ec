//! Ctrl-C, for the commands that start tools.

use ptx_link::Cancel;

/// What shells report for a program that Ctrl-C ended.
pub(crate) const EXIT_STATUS: u8 = 130;

/// A handle that Ctrl-C, SIGTERM and SIGHUP cancel, so that the command ends its tools and removes its
/// temporary files. A second signal ends the process at once.
pub(crate) fn cancel_on_signal() -> Option<Cancel> {
    let cancel = Cancel::new();
    let handle = cancel.clone();
    let handler = move || {
        if handle.is_cancelled() {
            std::process::exit(EXIT_STATUS.into());
        }
        handle.cancel();
    };
    // Under `nohup` there is no handler, which would undo it.
    // Without a handler the tools must stay in our process group, where the terminal reaches them.
    ctrlc::try_set_handler(handler).ok().map(|()| cancel)
}
