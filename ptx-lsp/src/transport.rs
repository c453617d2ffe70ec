//! Reading messages so that a wrong one costs only itself.
//!
//! `lsp_server::Message::read` allocates whatever length a header claims, and tells neither the id of a malformed
//! request nor where the next message starts.

use std::io::{self, BufRead, Read};

use lsp_server::{ErrorCode, Message};
use ptx_parser::limits::SOURCE_BYTES;
use serde_json::{Value, json};

const LENGTH: &[u8] = b"content-length:";
/// A longer header line is read in pieces.
const LINE_BYTES: u64 = 1 << 16;

/// What stood in the place of a message.
pub(crate) struct Malformed {
    id: Value,
    code: ErrorCode,
    reason: String,
}

impl Malformed {
    fn unreadable(reason: impl Into<String>) -> Self {
        Self { id: Value::Null, code: ErrorCode::ParseError, reason: reason.into() }
    }

    /// The error response, with its header. Its id may be null, which `lsp_server` cannot write.
    pub(crate) fn response(&self) -> String {
        let error = json!({ "code": self.code as i32, "message": self.reason });
        let body = json!({ "jsonrpc": "2.0", "id": self.id, "error": error }).to_string();
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    }
}

/// Gives each message to `take`, until the input ends or `take` returns `false`.
pub(crate) fn read_all(
    mut input: impl BufRead,
    mut take: impl FnMut(Result<Message, Malformed>) -> bool,
) -> io::Result<()> {
    let (mut length, mut is_lost, mut line) = (None, false, Vec::new());
    loop {
        line.clear();
        if input.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        line.make_ascii_lowercase();
        // A length that was too short leaves the rest of its body in front of the next header.
        let outcome = if let Some(at) = memchr::memmem::rfind(&line, LENGTH) {
            length = parse_length(&line[at + LENGTH.len()..]);
            is_lost = length.is_none();
            let reason = format!("Content-Length must be a number of at most {SOURCE_BYTES}");
            is_lost.then(|| Err(Malformed::unreadable(reason)))
        } else if line.trim_ascii().is_empty()
            && let Some(length) = length.take()
        {
            let mut body = Vec::new();
            input.by_ref().take(length).read_to_end(&mut body)?;
            Some(parse(&body))
        } else if length.is_some()
            || is_lost
            || line.starts_with(b"content-type:")
            || line.trim_ascii().is_empty()
        {
            None
        } else {
            is_lost = true;
            Some(Err(Malformed::unreadable("expected a Content-Length header")))
        };
        if outcome.is_some_and(|outcome| !take(outcome)) {
            return Ok(());
        }
    }
}

fn parse_length(text: &[u8]) -> Option<u64> {
    str::from_utf8(text).ok()?.trim().parse().ok().filter(|&length| length <= SOURCE_BYTES as u64)
}

fn parse(body: &[u8]) -> Result<Message, Malformed> {
    let value: Value = serde_json::from_slice(body)
        .map_err(|error| Malformed::unreadable(format!("the message is not JSON: {error}")))?;
    let id = value.get("id").cloned();
    let is_answer = value.get("method").is_none()
        && ["result", "error"].iter().any(|key| value.get(key).is_some());
    let message = match (value.is_object(), &id) {
        (false, _) => Err(serde::de::Error::custom("it is not an object")),
        _ if is_answer => serde_json::from_value(value).map(Message::Response),
        (_, Some(_)) => serde_json::from_value(value).map(Message::Request),
        (_, None) => serde_json::from_value(value).map(Message::Notification),
    };
    message.map_err(|error| Malformed {
        id: id.filter(|id| !is_answer && (id.is_string() || id.is_number())).unwrap_or_default(),
        code: ErrorCode::InvalidRequest,
        reason: format!("the message is no request or notification: {error}"),
    })
}
