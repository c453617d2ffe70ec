//! The progress bar, and the notice before a download.

use std::io::{self, Write};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ptx_link::BuildEvent;

use crate::commands::toolchain::licence_notice;

/// A build that ends sooner shows no bar.
const DELAY: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);

/// Shows a bar on standard error, if that is a terminal, until it is dropped.
pub(super) struct Display {
    bar: ProgressBar,
    ticker: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Display {
    pub(super) fn new(with_bar: bool) -> Self {
        let bar = ProgressBar::hidden()
            .with_style(style("{spinner} {msg} {elapsed}"))
            .with_message("building");
        let ticker = (with_bar && !ProgressDrawTarget::stderr().is_hidden()).then(|| {
            let (stop, stopped) = mpsc::channel();
            let bar = bar.clone();
            let tick = move || {
                let goes_on =
                    |wait| stopped.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
                if goes_on(DELAY) {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                    while goes_on(TICK) {
                        bar.tick();
                    }
                }
            };
            (stop, thread::spawn(tick))
        });
        Self { bar, ticker }
    }

    pub(super) fn listener(&self) -> impl Fn(BuildEvent) + Send + Sync + 'static {
        let bar = self.bar.clone();
        move |event| match event {
            BuildEvent::Installing(package) => {
                // The licence is named whatever the format, so it does not go through the reporter.
                let _ = bar.suspend(|| writeln!(io::stderr(), "{}", licence_notice(package)));
                bar.set_message("downloading");
            }
            BuildEvent::Assembling(progress) => {
                if progress.done == 0 {
                    bar.set_style(style("{spinner} {msg} [{bar:30}] {elapsed}"));
                    bar.set_length(progress.total_bytes);
                }
                bar.set_position(progress.done_bytes);
                bar.set_message(format!("assembling {}/{}", progress.done, progress.total));
            }
            _ => {}
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        if let Some((stop, ticker)) = self.ticker.take() {
            drop(stop);
            let _ = ticker.join();
        }
        self.bar.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are fixed").progress_chars("=> ")
}
