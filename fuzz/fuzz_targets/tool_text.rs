//! Any bytes as what passes between tools: a command line, an options file, a log, preprocessed CUDA or a cached summary.
#![no_main]

use std::sync::LazyLock;

use fatbin_writer::{ArchRequest, Driver, Gpu};
use ptx_toolchain::{Definition, Message, Temporary, split_words};

/// The command keeps these to itself.
#[allow(dead_code)]
#[path = "../../cli/src/stand_in"]
mod stand_in {
    #[path = "nvlink/options.rs"]
    mod nvlink;
    mod options;
    #[path = "nvcc/plan.rs"]
    mod plan;

    pub fn read_command_line(words: &[std::ffi::OsString]) {
        let Ok(line) = options::CommandLine::parse(words, nvlink::OPTIONS) else { return };
        assert!(line.items(nvlink::Key::Library).all(|name| !name.is_empty()));
        _ = line.unknown_or(nvlink::Key::HandOver);
    }

    pub fn read_plan(log: &[u8]) {
        plan::Plan::parse(log);
    }
}

/// What `stand_in` needs of the rest of the command.
mod failure {
    pub type Outcome<T> = Result<T, ptx_link::Error>;

    pub fn usage(message: String) -> ptx_link::Error {
        ptx_toolchain::ToolError::Setting(message).into()
    }
}

static OPTIONS_FOLDER: LazyLock<Temporary> =
    LazyLock::new(|| Temporary::folder(&std::env::temp_dir()).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    _ = (text.parse::<ArchRequest>(), text.parse::<Gpu>(), text.parse::<Driver>());
    _ = (Message::parse_log(&text), Definition::all_in(&text), split_words(bytes));
    stand_in::read_plan(bytes);
    ptx_link::check_summary_encoding(bytes);

    // Without a separator, the options files that this one names are in its own folder.
    if !text.contains(std::path::is_separator) {
        let start = std::env::current_dir().unwrap();
        std::env::set_current_dir(&*OPTIONS_FOLDER).unwrap();
        std::fs::write("options", bytes).unwrap();
        stand_in::read_command_line(&["-optf=options".into()]);
        std::env::set_current_dir(start).unwrap();
    }
});
