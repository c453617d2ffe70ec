//! The C++ compiler whose preprocessor nvcc runs.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::Env;

use super::words::option_among;

/// The compiler that cc finds, unless the user chose one for nvcc. Only its preprocessor runs, on
/// this machine, so it is the host's even when Cargo cross-compiles.
pub(super) fn find(options: &[OsString], env: &Env) -> Option<PathBuf> {
    let chooses = |words: &OsString| option_among(words, ["-ccbin", "--compiler-bindir"]).is_some();
    if options.iter().any(chooses) || env.var("NVCC_CCBIN").is_some() {
        return None;
    }
    if let Some(compiler) = env.path("CUDAHOSTCXX") {
        return Some(compiler);
    }
    let system = if cfg!(windows) { "pc-windows-msvc" } else { "unknown-linux-gnu" };
    let host = env.untracked().text("HOST").filter(|host| host.ends_with(system));
    let host = host.unwrap_or_else(|| format!("{}-{system}", std::env::consts::ARCH));

    // cc reads these in this order, but sees only the process's values, not those of `Build::env`.
    let variables =
        [&format!("CXX_{host}"), &format!("CXX_{}", host.replace('-', "_")), "HOST_CXX", "CXX"];
    let named_in = |env: &Env| variables.iter().find_map(|name| env.path(name));
    let named = named_in(env);
    if named != named_in(&Env::process()) {
        return named;
    }
    let mut build = cc::Build::new();
    build.cpp(true).host(&host).target(&host).opt_level(0).debug(false);
    build.cargo_metadata(false).cargo_warnings(false).emit_rerun_if_env_changed(false);
    Some(build.try_get_compiler().ok()?.path().to_owned())
}
