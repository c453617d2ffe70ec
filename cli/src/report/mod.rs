//! Everything that `ptx` prints goes through the [`Reporter`].

mod github;
pub(crate) mod json;
pub(crate) mod patch;
mod sarif;
mod stream;
pub(crate) mod table;

use std::io;
use std::process::ExitCode;

use clap::ColorChoice;
use ptx_link::Error;
use ptx_parser::diagnostic::{Style, printable};
use ptx_parser::{Diagnostic, Severity};

use self::stream::Stream;
use crate::failure::{self, Outcome};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// With source lines, labels and help
    #[default]
    Human,
    /// One line for each diagnostic
    Short,
    /// One JSON object a line, on standard output
    Json,
    /// A SARIF 2.1.0 log on standard output, for `ptx lint`
    Sarif,
    /// Annotations for GitHub Actions, on standard output
    Github,
}

/// Prints diagnostics and results in the chosen format, and keeps the exit status.
pub(crate) struct Reporter {
    format: Format,
    style: Style,
    stdout: Stream,
    /// No result goes here, so its loss does not change the exit status.
    stderr: Stream,
    sarif: sarif::Log,
    errors: usize,
    warnings: usize,
    environment_failed: bool,
    has_delivered: bool,
}

impl Reporter {
    pub(crate) fn new(format: Format, color: ColorChoice) -> Self {
        let choice = match color {
            ColorChoice::Auto => anstream::AutoStream::choice(&io::stderr()),
            ColorChoice::Always => anstream::ColorChoice::Always,
            ColorChoice::Never => anstream::ColorChoice::Never,
        };
        let plain = choice == anstream::ColorChoice::Never;
        Self {
            format,
            style: if plain { Style::Plain } else { Style::Coloured },
            stdout: Stream::new(io::stdout()),
            stderr: Stream::new(anstream::AutoStream::new(io::stderr(), choice)),
            sarif: sarif::Log::default(),
            errors: 0,
            warnings: 0,
            environment_failed: false,
            has_delivered: false,
        }
    }

    /// Whether standard output is for programs, so that only [`Self::json`] may write results there.
    pub(crate) fn is_json(&self) -> bool {
        matches!(self.format, Format::Json | Format::Sarif)
    }

    /// Fails if standard output is not free for the contents of a file, such as "the fatbin".
    pub(crate) fn check_stdout_takes(&self, contents: &str) -> Outcome {
        match self.format {
            Format::Human | Format::Short => Ok(()),
            Format::Json | Format::Sarif => Err(failure::shared_stdout("JSON", contents)),
            Format::Github => Err(failure::shared_stdout("annotations", contents)),
        }
    }

    /// Whether something could not be printed, which [`Self::finish`] will report.
    pub(crate) fn has_lost_output(&mut self) -> bool {
        self.stdout.loss().is_some()
    }

    /// Says that the outputs are in place. A failed command leaves them as they were, so losing what is printed
    /// about them is no failure from here on.
    pub(crate) fn delivered(&mut self) {
        self.has_delivered = true;
    }

    pub(crate) fn diagnostic(&mut self, diagnostic: &Diagnostic) {
        self.errors += usize::from(diagnostic.is_error());
        self.warnings += usize::from(diagnostic.severity == Severity::Warning);
        match self.format {
            Format::Human => self.stderr.line(&diagnostic.render(self.style)),
            Format::Short => self.stderr.line(&diagnostic.to_string()),
            Format::Json => self.json(&json::Record::new(diagnostic)),
            Format::Sarif => self.sarif.add(diagnostic),
            Format::Github => self.stdout.line(&github::annotation(diagnostic)),
        }
    }

    pub(crate) fn diagnostics(&mut self, diagnostics: &[Diagnostic]) {
        diagnostics.iter().for_each(|diagnostic| self.diagnostic(diagnostic));
    }

    /// Reports a failure and lets the command go on, as with one unreadable file of many.
    pub(crate) fn failure(&mut self, failure: Error) {
        crate::interrupt::wait_if_ending();
        match failure {
            Error::Input(diagnostics) => self.diagnostics(&diagnostics),
            Error::Cancelled => self.notice("interrupted"),
            environment => {
                self.environment_failed = true;
                self.diagnostics(environment.diagnostics());
                if self.is_json() {
                    self.stderr.line(&environment.to_string());
                }
            }
        }
    }

    /// Prints a result for people on standard output, with control characters made visible.
    pub(crate) fn text(&mut self, text: &str) {
        let lines: String = text.lines().flat_map(|line| [printable(line), "\n".into()]).collect();
        self.stdout.write(lines.as_bytes());
    }

    /// Prints a remark on standard error, in the human format only.
    pub(crate) fn status(&mut self, text: &str) {
        if self.format == Format::Human {
            self.notice(text);
        }
    }

    /// Prints something that must be seen on standard error, whatever the format.
    pub(crate) fn notice(&mut self, text: &str) {
        text.lines().for_each(|line| self.stderr.line(&printable(line)));
    }

    /// Prints one JSON object on a line of standard output.
    pub(crate) fn json(&mut self, value: &impl serde::Serialize) {
        self.stdout.line(&json::encode(value));
    }

    /// Writes the contents of a file to standard output, as they are.
    pub(crate) fn data(&mut self, bytes: &[u8]) {
        self.stdout.write(bytes);
    }

    /// Takes note of how a library fared that writes to standard output by itself.
    pub(crate) fn printed_elsewhere(&mut self, outcome: io::Result<()>) {
        self.stdout.record(outcome);
    }

    /// How many errors and warnings were reported so far.
    pub(crate) fn counts(&self) -> (usize, usize) {
        (self.errors, self.warnings)
    }

    pub(crate) fn finish(mut self, outcome: Outcome) -> ExitCode {
        if let Err(failure) = outcome {
            self.failure(failure);
        }
        if self.format == Format::Sarif {
            let log = std::mem::take(&mut self.sarif).finish(!self.environment_failed);
            self.json(&log);
        }
        if let Some(error) = self.stdout.loss() {
            self.environment_failed |= !self.has_delivered;
            let severity = if self.has_delivered { Severity::Warning } else { Severity::Error };
            self.stderr.line(&format!("{severity}: cannot write to standard output: {error}"));
        }
        ExitCode::from(if self.environment_failed { 2 } else { u8::from(self.errors > 0) })
    }
}

/// A number with its noun, as in "1 entry" and "2 entries".
pub(crate) fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
