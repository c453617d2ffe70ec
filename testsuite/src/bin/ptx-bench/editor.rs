//! How soon `ptx lsp` answers a keystroke in the largest corpus file, beside `ptx lint`, and its memory meanwhile.

use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{fs, iter, thread};

use anyhow::{Context, Result};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use testsuite::measure::{median, median_usage};
use testsuite::{corpus, ptx};

const URI: &str = "untitled:largest";
const ROUNDS: usize = 10;
/// Each takes four edits, so that there are 1,000.
const PLACES: usize = 25;
/// Between two keystrokes, which is faster than anyone types.
const GAP: Duration = Duration::from_millis(40);
const PATIENCE: Duration = Duration::from_secs(60);
/// Only the check of the whole text finds that nothing calls this.
const UNUSED: &str = "// ptx-lint: warn(unused-symbol)\n.func unused_in_the_benchmark() { ret; }\n";
/// An error, which a semicolon before its last character turns into a finding, even in unreachable code.
const TYPED: &str = "/* ptx-lint: warn(unused-variable) */ { .reg .b32 spare }";

/// A test of the codes that are published.
type Awaited = fn(&[&str]) -> bool;

struct Editor {
    server: Child,
    input: ChildStdin,
    output: Receiver<Message>,
    version: u32,
}

/// What it took to get an answer, in seconds.
#[derive(Clone, Copy)]
struct Cost {
    wall: f64,
    /// Of the thread that gives the first answer.
    first_cpu: f64,
    all_cpu: f64,
}

pub(crate) fn run() -> Result<()> {
    let entries = corpus::entries()?;
    let largest = entries.iter().max_by_key(|entry| entry.bytes).context("the corpus is empty")?;
    let text = fs::read_to_string(&largest.path)?;
    let is_instruction = |line: &str| line.starts_with("\tadd.") || line.starts_with("\tmov.");
    let lines: Vec<_> =
        text.lines().enumerate().filter(|(_, line)| is_instruction(line)).map(|it| it.0).collect();
    let mut editor = Editor::open(&text)?;
    let (mut lint, mut errors, mut rules, mut whole, mut memory) =
        (vec![], vec![], vec![], vec![], vec![]);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..ROUNDS {
        for _ in 0..3 {
            let mut command = ptx()?.command();
            command.args(["lint", "--no-config"]).arg(&largest.path);
            let start = Instant::now();
            let cpu = median_usage(&mut command, 1)?.cpu_seconds;
            lint.push([start.elapsed().as_secs_f64(), cpu]);
        }
        for _ in 0..PLACES {
            let (line, end) = (lines[random.usize(..lines.len())], TYPED.len() - 1);
            errors.push(editor.edit([line, 0], [line, 0], TYPED, |codes| codes == ["syntax"])?);
            rules.push(
                editor.edit([line, end], [line, end], ";", |codes| codes == ["unused-variable"])?,
            );
            errors.push(
                editor.edit([line, end], [line, end + 1], "", |codes| codes.contains(&"syntax"))?,
            );
            errors.push(editor.edit([line, 0], [line, end + 1], "", |codes| codes.is_empty())?);
        }
        let last = text.lines().count();
        whole.push(editor.edit([last, 0], [last, 0], UNUSED, |codes| codes == ["unused-symbol"])?);
        editor.edit([last, 0], [last + 2, 0], "", |codes| codes.is_empty())?;
        memory.push(editor.resident_megabytes()?);
    }
    editor.server.kill()?;
    editor.server.wait()?;

    let lint = [0, 1].map(|at| median(lint.iter().map(|it| it[at]).collect()));
    let (name, size) = (&largest.name, text.len() as f64 / 1e6);
    println!(
        "{name}, {size:.1} MB: `ptx lint` takes {:.1} ms, and {:.1} ms of CPU\n",
        1e3 * lint[0],
        1e3 * lint[1]
    );
    println!(
        "| From an edit to | Edits | Wall, median | Wall, 95th percentile | CPU, median | CPU, 95th percentile |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    let row = |what: &str, costs: &[Cost], cpu: fn(&Cost) -> f64| {
        let cells = [|it: &Cost| it.wall, cpu].into_iter().zip(lint).flat_map(|(seconds, lint)| {
            let mut times: Vec<_> = costs.iter().map(seconds).collect();
            times.sort_by(f64::total_cmp);
            [50, 95]
                .map(|rank| times[times.len() * rank / 100])
                .map(|it| format!("{:.1} ms, {:.3}", 1e3 * it, it / lint))
        });
        println!("| {what} | {} | {} |", costs.len(), Vec::from_iter(cells).join(" | "));
    };
    row("its error, or the end of that", &errors, |it| it.first_cpu);
    row("a rule's finding in its function", &rules, |it| it.all_cpu);
    row("a finding about the module", &whole, |it| it.all_cpu);
    println!("\nResident MB after each {} edits: {memory:.0?}", 4 * PLACES);
    Ok(())
}

impl Editor {
    fn open(text: &str) -> Result<Self> {
        let mut server =
            ptx()?.command().arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
        let ((sender, messages), mut output) = (mpsc::channel(), BufReader::new(output));
        thread::spawn(move || {
            iter::from_fn(|| Message::read(&mut output).ok()?)
                .try_for_each(|it| sender.send(it).ok())
        });
        let mut this = Self { server, input, output: messages, version: 0 };
        let initialize =
            Request::new(0.into(), "initialize".to_owned(), json!({ "capabilities": {} }));
        Message::from(initialize).write(&mut this.input)?;
        let document = json!({ "uri": URI, "languageId": "ptx", "version": 0, "text": text });
        this.notify("textDocument/didOpen", json!({ "textDocument": document }), |codes| {
            codes.is_empty()
        })?;
        Ok(this)
    }

    /// Replaces the text between two lines and columns.
    fn edit(
        &mut self,
        start: [usize; 2],
        end: [usize; 2],
        text: &str,
        is_awaited: Awaited,
    ) -> Result<Cost> {
        self.version += 1;
        let [start, end] =
            [start, end].map(|[line, character]| json!({ "line": line, "character": character }));
        let change = json!({ "range": { "start": start, "end": end }, "text": text });
        let params = json!({ "textDocument": { "uri": URI, "version": self.version }, "contentChanges": [change] });
        self.notify("textDocument/didChange", params, is_awaited)
    }

    /// Waits until the diagnostics of this version are the awaited ones.
    fn notify(&mut self, method: &str, params: Value, is_awaited: Awaited) -> Result<Cost> {
        let (before, start) = (self.cpu_seconds()?, Instant::now());
        Message::from(Notification::new(method.to_owned(), params)).write(&mut self.input)?;
        loop {
            let message = self
                .output
                .recv_timeout(PATIENCE)
                .context("the awaited diagnostics did not come")?;
            let Message::Notification(Notification { params, .. }) = message else { continue };
            let diagnostics =
                params["diagnostics"].as_array().with_context(|| params.to_string())?;
            let codes: Vec<_> = diagnostics.iter().filter_map(|it| it["code"].as_str()).collect();
            if params["version"] == self.version && is_awaited(&codes) {
                break;
            }
        }
        let wall = start.elapsed().as_secs_f64();
        thread::sleep(GAP);
        let after = self.cpu_seconds()?;
        Ok(Cost { wall, first_cpu: after[0] - before[0], all_cpu: after[1] - before[1] })
    }

    /// Of the server's main thread, and of all its threads.
    fn cpu_seconds(&self) -> Result<[f64; 2]> {
        let of = |thread: PathBuf| -> Result<f64> {
            let statistics = fs::read_to_string(thread.join("schedstat"))?;
            Ok(statistics.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9)
        };
        let process = PathBuf::from(format!("/proc/{}", self.server.id()));
        let all = fs::read_dir(process.join("task"))?
            .map(|thread| of(thread?.path()))
            .sum::<Result<_>>()?;
        Ok([of(process)?, all])
    }

    fn resident_megabytes(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.server.id()))?;
        let line =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}
