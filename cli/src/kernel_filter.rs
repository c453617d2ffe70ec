//! `--kernel`

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ptx_link::demangled;
use ptx_parser::Diagnostic;
use wildmatch::WildMatch;

use crate::codes;

#[derive(Default, clap::Args)]
pub(crate) struct KernelFilter {
    /// Take only the kernels that have this in their name, mangled or not; `*` and `?` are wildcards
    #[arg(short, long = "kernel", value_name = "NAME", value_parser = Pattern::new)]
    kernels: Vec<Pattern>,
}

#[derive(Clone)]
struct Pattern {
    text: String,
    wildcards: WildMatch,
    /// Set once a kernel has matched.
    is_used: Arc<AtomicBool>,
}

impl Pattern {
    fn new(text: &str) -> Result<Self, &'static str> {
        let pattern = Self {
            text: text.to_owned(),
            wildcards: WildMatch::new(&format!("*{text}*")),
            is_used: Arc::default(),
        };
        if text.is_empty() { Err("it is empty") } else { Ok(pattern) }
    }
}

impl KernelFilter {
    pub(crate) fn takes(&self, name: &str) -> bool {
        self.kernels.is_empty() || {
            let names = [Some(name.to_owned()), demangled(name)];
            let matching = self
                .kernels
                .iter()
                .filter(|it| names.iter().flatten().any(|name| it.wildcards.matches(name)));
            matching.inspect(|it| it.is_used.store(true, Ordering::Relaxed)).count() > 0
        }
    }

    /// An error for each pattern that has matched nothing so far. A slip would otherwise look like a clean result.
    pub(crate) fn unused(&self) -> Vec<Diagnostic> {
        let unused = self.kernels.iter().filter(|it| !it.is_used.load(Ordering::Relaxed));
        unused
            .map(|it| {
                Diagnostic::error(
                    &codes::NO_SUCH_KERNEL,
                    format!("no kernel has `{}` in its name", it.text),
                )
            })
            .collect()
    }
}
