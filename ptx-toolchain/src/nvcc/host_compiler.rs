//! The C++ compiler that nvcc runs.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::Env;

use super::words::option_among;

/// The compiler that cc finds, unless the user chose one for nvcc. Without `compiles_host_code` only its
/// preprocessor runs, so it is this machine's even when Cargo cross-compiles.
pub(super) fn find(options: &[OsString], env: &Env, compiles_host_code: bool) -> Option<PathBuf> {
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

    let target = env.untracked().text("TARGET").filter(|_| compiles_host_code);
    let target = target.filter(|_| env.untracked().var("HOST").is_some()).unwrap_or(host.clone());

    // cc reads these in this order, but sees only the process's values, not those of `Build::env`.
    let by_role = if target == host { "HOST_CXX" } else { "TARGET_CXX" };
    let variables =
        [&format!("CXX_{target}"), &format!("CXX_{}", target.replace('-', "_")), by_role, "CXX"];
    let named_in = |env: &Env| variables.iter().find_map(|name| env.path(name));
    let named = named_in(env);
    if named != named_in(&Env::process()) {
        return named;
    }
    let mut build = cc::Build::new();
    build.cpp(true).host(&host).target(&target).opt_level(0).debug(false);
    build.cargo_metadata(false).cargo_warnings(false).emit_rerun_if_env_changed(false);
    Some(build.try_get_compiler().ok()?.path().to_owned())
}
