use std::fs;
use std::num::NonZero;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use ptx_toolchain::{Cancel, ToolError};

use crate::fake::Machine;

#[test]
fn not_started_and_failed_are_told_apart() {
    let machine = Machine::new();
    let absent = machine.runner().run(Command::new(machine.path("absent")));
    assert!(matches!(absent, Err(ToolError::Start { .. })));

    let mut command = Command::new(machine.script("tool", "echo out; echo err >&2; kill -SEGV $$"));
    command.arg("two words");
    let message = machine.runner().run(command).unwrap_err().to_string();
    assert!(message.contains("tool 'two words'` failed (signal: 11"), "{message}");
    assert!(message.ends_with("\n  out\n  err"), "{message}");
}

#[test]
fn no_more_than_the_given_jobs_run_at_once() {
    let (running, peak) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let runner = Machine::new().runner().jobs(NonZero::new(3).unwrap());
    let items: Vec<usize> = (0..20).collect();
    let results = runner.try_map(&items, |&item| {
        peak.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
        thread::sleep(Duration::from_millis(2));
        running.fetch_sub(1, SeqCst);
        Ok::<_, ()>(item)
    });
    assert_eq!(results, Ok(items));
    assert!(peak.into_inner() <= 3);
}

#[test]
fn cancelling_ends_the_tool_and_what_it_started() {
    let machine = Machine::new();
    let started = machine.path("started");
    // `run` returns only once the inner sleep, which holds the log's pipe open, is gone as well.
    let tool = machine.script("tool", &format!("sleep 3600 & : > '{}'; wait", started.display()));
    let cancel = Cancel::new();
    let runner = machine.runner().cancel_with(cancel.clone());
    thread::scope(|scope| {
        let run = scope.spawn(|| runner.run(Command::new(&tool)));
        while !started.exists() && !run.is_finished() {
            thread::sleep(Duration::from_millis(2));
        }
        cancel.cancel();
        assert!(matches!(run.join().unwrap(), Err(ToolError::Cancelled)));
    });
    fs::remove_file(&started).unwrap();
    assert!(matches!(runner.run(Command::new(&tool)), Err(ToolError::Cancelled)));
    assert!(!started.exists());
}
