//! Reading what ptxas and nvlink print.

use ptx_parser::Severity;

/// One message from ptxas or nvlink.
///
/// ```
/// use ptx_toolchain::Message;
///
/// let messages = Message::parse_log("ptxas k.ptx, line 4; error   : Unknown modifier '.u33'");
/// assert_eq!(messages[0].line, Some(4));
/// assert_eq!(messages[0].text, "Unknown modifier '.u33'");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// How grave it is. The statistics of `-v` are notes.
    pub severity: Severity,
    /// The line of the assembled text that it is about, counted from 1.
    pub line: Option<u32>,
    /// The message itself.
    pub text: String,
}

impl Message {
    /// Splits a tool's output into messages, leaving out the closing "aborted due to errors".
    pub fn parse_log(log: &str) -> Vec<Self> {
        let mut messages: Vec<Self> = Vec::new();
        for line in log.lines().filter(|line| !line.trim().is_empty()) {
            match (Self::parse_line(line), messages.last_mut()) {
                (Some(message), _) => messages.push(message),
                (None, Some(last)) if line.starts_with(char::is_whitespace) => {
                    last.text.extend([": ", line.trim()]);
                }
                (None, _) => {
                    messages.push(Self {
                        severity: Severity::Note,
                        line: None,
                        text: line.to_owned(),
                    });
                }
            }
        }
        messages.retain(|message| message.text != "Ptx assembly aborted due to errors");
        messages
    }

    /// Reads `TOOL [FILE, line N; ]SEVERITY : TEXT`.
    fn parse_line(line: &str) -> Option<Self> {
        let (head, text) = line.split_once(": ")?;
        let severity = match head.split_whitespace().next_back()? {
            "fatal" | "error" | "error*" => Severity::Error,
            "warning" => Severity::Warning,
            "info" => Severity::Note,
            _ => return None,
        };
        let number = head.rsplit_once(", line ").and_then(|(_, rest)| rest.split_once(';'));
        let line = number.and_then(|(number, _)| number.parse().ok());
        Some(Self { severity, line, text: text.trim().to_owned() })
    }
}
