//! The life of the server: its loop, and which handler each message goes to.

use std::io::{self, BufRead, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::{
    DidChangeTextDocumentParams, DidChangeWorkspaceFoldersParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, PublishDiagnosticsParams, TextDocumentContentChangeEvent as Change,
    Uri,
};
use ptx_workspace::CONFIG_FILE;
use serde_json::{Value, from_value, json};

use crate::checks::{Checks, Job, Report};
use crate::document::Document;
use crate::transport::{self, Malformed};
use crate::workspace::{Open, Workspace};
use crate::{features, uri};

/// How a session ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The client asked for a shutdown first.
    Orderly,
    /// The client left without that.
    Abrupt,
}

enum Event {
    Received(Result<Message, Malformed>),
    /// The report is missing if the check panicked.
    Checked(Uri, Option<Report>),
    InputEnded,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Running,
    ShutDown,
}

struct Server<W> {
    output: W,
    phase: Phase,
    can_watch_files: bool,
    workspace: Workspace,
    background: Sender<(Uri, Job)>,
    is_background_busy: bool,
}

/// Serves one client until it says `exit` or closes its end. A thread stays on `input` until that ends.
///
/// # Errors
///
/// If `output` cannot be written.
pub fn serve(input: impl BufRead + Send + 'static, output: impl Write) -> io::Result<Ending> {
    let (sender, events) = mpsc::channel();
    let (background, jobs) = mpsc::channel::<(Uri, Job)>();
    let reports = sender.clone();
    thread::spawn(move || {
        jobs.into_iter().try_for_each(|(uri, job)| {
            reports.send(Event::Checked(uri, guarded(|| job.run()))).ok()
        })
    });
    thread::spawn(move || {
        // Input that cannot be read has ended.
        let _ = transport::read_all(input, |message| sender.send(Event::Received(message)).is_ok());
        let _ = sender.send(Event::InputEnded);
    });
    let mut server = Server {
        output,
        phase: Phase::Starting,
        can_watch_files: false,
        workspace: Workspace::default(),
        background,
        is_background_busy: false,
    };
    server.run(&events)?;
    Ok(if server.phase == Phase::ShutDown { Ending::Orderly } else { Ending::Abrupt })
}

/// A fault of ours should cost the user one answer, and not the session.
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

impl<W: Write> Server<W> {
    fn run(&mut self, events: &Receiver<Event>) -> io::Result<()> {
        loop {
            // Edits that are already waiting are checked together.
            let event = match events.try_recv() {
                Ok(event) => event,
                Err(_) => {
                    self.check_edits()?;
                    match events.recv_timeout(self.start_background_check()) {
                        Err(RecvTimeoutError::Timeout) => continue,
                        received => received.unwrap_or(Event::InputEnded),
                    }
                }
            };
            match event {
                Event::InputEnded => return self.check_edits(),
                Event::Received(Ok(Message::Notification(it))) if it.method == "exit" => {
                    return Ok(());
                }
                Event::Received(Ok(Message::Notification(it))) => self.notified(it)?,
                Event::Received(Ok(Message::Request(request))) => self.answer(request)?,
                Event::Received(Ok(Message::Response(_))) => {}
                Event::Received(Err(malformed)) => {
                    self.output.write_all(malformed.response().as_bytes())?;
                    self.output.flush()?;
                }
                Event::Checked(uri, report) => {
                    self.is_background_busy = false;
                    self.accept(&uri, report)?;
                }
            }
        }
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> io::Result<()> {
        self.check_edits()?;
        let outcome = match (self.phase, &*method) {
            (Phase::Starting, "initialize") => Ok(self.initialise(&params)),
            (Phase::Starting, _) => {
                Err((ErrorCode::ServerNotInitialized, "`initialize` must come first".to_owned()))
            }
            (Phase::ShutDown, _) => {
                Err((ErrorCode::InvalidRequest, "only `exit` can follow `shutdown`".to_owned()))
            }
            (_, "initialize") => {
                Err((ErrorCode::InvalidRequest, "the server is initialised already".to_owned()))
            }
            (_, "shutdown") => {
                (self.phase, self.workspace) = (Phase::ShutDown, Workspace::default());
                Ok(Value::Null)
            }
            _ => guarded(|| features::answer(&self.workspace, &method, params))
                .unwrap_or_else(|| Err((ErrorCode::InternalError, format!("{method} panicked")))),
        };
        self.send(match outcome {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        })
    }

    /// Reads only what it needs, so that a client's odd capability elsewhere does no harm.
    fn initialise(&mut self, params: &Value) -> Value {
        let folders = params["workspaceFolders"].as_array().filter(|it| !it.is_empty());
        let uris =
            folders.map_or(vec![&params["rootUri"]], |it| it.iter().map(|it| &it["uri"]).collect());
        self.workspace.folders =
            uris.iter().filter_map(|it| uri::to_path(&it.as_str()?.into())).collect();
        self.can_watch_files = params["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"]
            == true;
        self.phase = Phase::Running;
        json!({
            "capabilities": features::capabilities(),
            "serverInfo": { "name": "ptx", "version": env!("CARGO_PKG_VERSION") },
        })
    }

    fn notified(&mut self, Notification { method, params }: Notification) -> io::Result<()> {
        let outcome = match &*method {
            _ if self.phase != Phase::Running => return Ok(()),
            "initialized" if self.can_watch_files => return self.watch_settings(),
            "textDocument/didOpen" => from_value(params).map(|it| self.opened(it)),
            "textDocument/didChange" => from_value(params).map(|it| self.changed(it)),
            "textDocument/didClose" => from_value(params).map(|it| self.closed(it)),
            "workspace/didChangeWorkspaceFolders" => {
                from_value(params).map(|it| self.folders_changed(it))
            }
            "workspace/didChangeWatchedFiles" | "textDocument/didSave" => {
                self.workspace.open.values_mut().for_each(|open| open.checks.settings_changed());
                return Ok(());
            }
            _ => return Ok(()),
        };
        outcome.unwrap_or_else(|error| self.log(format!("{method} has wrong parameters: {error}")))
    }

    fn watch_settings(&mut self) -> io::Result<()> {
        let method = "workspace/didChangeWatchedFiles";
        let options = json!({ "watchers": [{ "globPattern": format!("**/{CONFIG_FILE}") }] });
        let params = json!({ "registrations": [{ "id": method, "method": method, "registerOptions": options }] });
        self.send(Request::new(0.into(), "client/registerCapability".to_owned(), params))
    }

    fn opened(&mut self, params: DidOpenTextDocumentParams) -> io::Result<()> {
        let item = params.text_document;
        let unsaved = || {
            self.workspace
                .folders
                .first()
                .cloned()
                .unwrap_or_default()
                .join(item.uri.0.replace('/', "_"))
        };
        let path = uri::to_path(&item.uri).unwrap_or_else(unsaved);
        let document = Document::new(item.uri.clone(), path, item.text);
        self.workspace
            .open
            .insert(item.uri, Open { document, version: item.version, checks: Checks::new() });
        // Before any edit, which needs the outline that this gives.
        self.check_edits()
    }

    fn changed(&mut self, params: DidChangeTextDocumentParams) -> io::Result<()> {
        let uri = &params.text_document.text_document_identifier.uri;
        let Some(open) = self.workspace.open.get_mut(uri) else {
            return self.log(format!("{uri} is changed, but not open"));
        };
        open.version = params.text_document.version;
        for change in &params.content_changes {
            let text = &open.document.text;
            let (removed, new) = match change {
                Change::TextDocumentContentChangePartial(it) => (text.bytes(it.range), &*it.text),
                Change::TextDocumentContentChangeWholeDocument(it) => text.difference(&it.text),
            };
            open.checks.edited(&open.document.replace(removed, new));
        }
        Ok(())
    }

    fn closed(&mut self, params: DidCloseTextDocumentParams) -> io::Result<()> {
        self.workspace.open.remove(&params.text_document.uri);
        self.publish(PublishDiagnosticsParams::new(params.text_document.uri, None, Vec::new()))
    }

    fn folders_changed(&mut self, params: DidChangeWorkspaceFoldersParams) -> io::Result<()> {
        let [added, removed] = [params.event.added, params.event.removed]
            .map(|folders| Vec::from_iter(folders.iter().filter_map(|it| uri::to_path(&it.uri))));
        self.workspace.folders.retain(|folder| !removed.contains(folder));
        self.workspace.folders.extend(added);
        Ok(())
    }

    /// Runs the checks that answer an edit at once.
    fn check_edits(&mut self) -> io::Result<()> {
        let job = |(uri, open): (&Uri, &mut Open)| {
            Some((uri.clone(), guarded(|| open.checks.immediate(&open.document))??))
        };
        let jobs: Vec<_> = self.workspace.open.iter_mut().filter_map(job).collect();
        jobs.into_iter().try_for_each(|(uri, job)| self.accept(&uri, guarded(|| job.run())))
    }

    /// Starts the check that is due first, if its time has come. Returns how long there is nothing more to do.
    fn start_background_check(&mut self) -> Duration {
        let waiting =
            self.workspace.open.iter_mut().filter_map(|it| Some((it.1.checks.due_at()?, it)));
        let Some((due, (uri, open))) =
            waiting.min_by_key(|it| it.0).filter(|_| !self.is_background_busy)
        else {
            return Duration::MAX;
        };
        let wait = due.saturating_duration_since(Instant::now());
        if wait.is_zero()
            && let Some(job) = guarded(|| open.checks.background(&open.document))
        {
            self.is_background_busy = self.background.send((uri.clone(), job)).is_ok();
        }
        wait
    }

    fn accept(&mut self, uri: &Uri, report: Option<Report>) -> io::Result<()> {
        let Some(report) = report else { return self.log(format!("checking {uri} panicked")) };
        let Some(open) = self.workspace.open.get_mut(uri) else { return Ok(()) };
        if !open.checks.accept(report) {
            return Ok(());
        }
        let diagnostics =
            open.checks.findings().iter().map(|it| it.diagnostic(&open.document)).collect();
        let params = PublishDiagnosticsParams::new(uri.clone(), Some(open.version), diagnostics);
        self.publish(params)
    }

    fn publish(&mut self, params: PublishDiagnosticsParams) -> io::Result<()> {
        self.send(Notification::new("textDocument/publishDiagnostics".to_owned(), params))
    }

    /// A notification has no response that could carry its error.
    fn log(&mut self, error: String) -> io::Result<()> {
        self.send(Notification::new(
            "window/logMessage".to_owned(),
            json!({ "type": 1, "message": error }),
        ))
    }

    fn send(&mut self, message: impl Into<Message>) -> io::Result<()> {
        message.into().write(&mut self.output)
    }
}
