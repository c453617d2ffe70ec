//! `ptx cache`.

use indicatif::HumanBytes;
use ptx_toolchain::{Cache, Env};
use serde_json::json;

use crate::failure::{self, Outcome};
use crate::report::Reporter;

/// Show or clear the cache of cubins
#[derive(clap::Args)]
#[command(
    after_help = "PTX_CACHE_DIR moves the cache, PTX_CACHE_SIZE (as in 500M) bounds it, and PTX_NO_CACHE=1 turns it off."
)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show where the cache is and how much it holds (the default)
    Show,
    /// Remove every entry; installed toolchains stay
    Clear,
}

pub(crate) fn run(args: &Args, reporter: &mut Reporter) -> Outcome {
    let env = Env::process();
    let homeless =
        || failure::usage("there is no cache, because there is no home folder; set PTX_CACHE_DIR");
    let cache = Cache::of_user(&env)?.ok_or_else(homeless)?;
    if matches!(args.action, Some(Action::Clear)) {
        cache.clear().map_err(|error| failure::io("clear", cache.folder(), error))?;
    }
    let (usage, enabled) = (cache.usage(), Cache::from_env(&env)?.is_some());
    if reporter.is_json() {
        reporter.json(&json!({
            "type": "cache",
            "folder": cache.folder().to_string_lossy(),
            "enabled": enabled,
            "entries": usage.entries,
            "size": usage.bytes,
            "limit": cache.limit(),
        }));
    } else {
        let state = if enabled { "" } else { " (turned off by PTX_NO_CACHE)" };
        reporter.text(&format!("folder   {}{state}", cache.folder().display()));
        reporter.text(&format!("entries  {}", usage.entries));
        reporter.text(&format!(
            "size     {} of {}",
            HumanBytes(usage.bytes),
            HumanBytes(cache.limit())
        ));
    }
    Ok(())
}
