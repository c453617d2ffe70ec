//! `ptx lsp` through a real client: headless Neovim, set up as `docs/editors.md` says.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};
use testsuite::{CommandExt, Trial, ptx, test};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/neovim");
const PAGE: &str = include_str!("../../../docs/editors.md");

pub(crate) fn tests() -> Vec<Trial> {
    let has_neovim = Command::new("nvim")
        .args(["--clean", "--headless", "+if !has('nvim-0.11') | cquit | endif", "+quit"])
        .run()
        .is_ok();
    let scripts =
        ["diagnostics", "large", "actions", "hover", "navigation", "rename", "completion"];
    let trial =
        |name| test(format!("editor::{name}"), move || run(name)).with_ignored_flag(!has_neovim);
    scripts.map(trial).into()
}

fn run(script: &str) -> Result<()> {
    let home = tempfile::tempdir()?;
    let project = home.path().join("a project é");
    fs::create_dir(&project)?;
    let set_up = PAGE
        .split("```lua")
        .nth(1)
        .and_then(|it| it.split("```").next())
        .context("no Lua on the page")?;
    fs::write(home.path().join("init.lua"), set_up)?;
    let (ptx, path) = (ptx()?, env::var_os("PATH").unwrap_or_default());
    let path = env::join_paths(
        ptx.path().parent().map(Path::to_owned).into_iter().chain(env::split_paths(&path)),
    )?;
    let mut nvim = Command::new("nvim");
    nvim.current_dir(&project)
        .env("PATH", path)
        .env("LUA_PATH", format!("{SCRIPTS}/?.lua;;"))
        .stdin(Stdio::null());
    nvim.envs(
        ["CONFIG", "DATA", "STATE", "CACHE"].map(|kind| (format!("XDG_{kind}_HOME"), home.path())),
    );
    nvim.args(["--headless", "-u", "../init.lua", "-l", &format!("{SCRIPTS}/{script}.lua")])
        .run()
        .map(drop)
}
