//! An output stream whose failure does not stop the command.

use std::io::{self, Write};

/// Remembers its first failure and drops everything after it.
pub(super) struct Stream {
    writer: Box<dyn Write + Send>,
    error: Option<io::Error>,
}

impl Stream {
    pub(super) fn new(writer: impl Write + Send + 'static) -> Self {
        Self { writer: Box::new(writer), error: None }
    }

    pub(super) fn write(&mut self, bytes: &[u8]) {
        if self.error.is_none() {
            self.error = self.writer.write_all(bytes).err();
        }
    }

    pub(super) fn record(&mut self, outcome: io::Result<()>) {
        self.error = self.error.take().or(outcome.err());
    }

    pub(super) fn line(&mut self, text: &str) {
        self.write(format!("{text}\n").as_bytes());
    }

    /// Flushes, and says why output was lost. A reader that has seen enough, as `head` has, is no fault.
    pub(super) fn loss(&mut self) -> Option<&io::Error> {
        self.error = self.error.take().or_else(|| self.writer.flush().err());
        self.error.as_ref().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
    }
}
