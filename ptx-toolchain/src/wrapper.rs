//! What a wrapper around ptxas adds to its command lines.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use ptx_parser::Target;

use crate::ptxas::LARGEST_WRAPPER;
use crate::{Digest, Env, Hasher, Runner, ToolError};

/// Recent releases note their options in the cubin. With older ones, the usual options show in this code.
const KERNEL: &str = ".address_size 64 .visible .entry trial(.param .u64 data) { \
    .reg .b64 p; .reg .f32 x, y; ld.param.u64 p, [data]; ld.global.f32 x, [p]; \
    mul.f32 y, x, x; add.f32 y, y, x; st.global.f32 [p], y; ret; }";

/// A hash that changes with the options that the wrapper adds. A launcher has `arguments`, which end in ptxas.
///
/// A trial shows them wherever they come from. The variables that a script names count too: it may use them for
/// other targets only, and a build script has to run again when they change.
pub(super) fn additions(
    wrapper: &Path,
    arguments: &[OsString],
    target: Option<Target>,
    env: &Env,
    runner: &Runner,
) -> Result<Digest, ToolError> {
    let mut hash = Hasher::new("wrapper");
    let is_small = wrapper.metadata().is_ok_and(|file| file.len() < LARGEST_WRAPPER);
    let script = is_small.then(|| fs::read(wrapper).ok()).flatten().unwrap_or_default();
    hash.field(&script);
    for name in variables_in(&String::from_utf8_lossy(&script)) {
        hash.field(name).field(env.var(name).unwrap_or_default().as_encoded_bytes());
    }

    let target = target.unwrap_or(Target::OLDEST_IN_CUDA_13);
    let version = target.first_version().unwrap_or(ptx_parser::Version::LATEST);
    let scratch = runner.scratch()?;
    let mut trial = Command::new(wrapper);
    trial
        .args(arguments)
        .args(["--input-as-string", &format!(".version {version} .target {target} {KERNEL}")]);
    trial.current_dir(&scratch).args([&format!("--gpu-name={target}"), "-o", "trial.cubin"]);
    // If the trial fails, so will the real runs, which say why.
    hash.field([u8::from(runner.run(trial).is_ok())]);
    Ok(hash.field(fs::read(scratch.as_ref().join("trial.cubin")).unwrap_or_default()).finish())
}

/// The names after `$` or `${`, less those that differ between runs and only say where things are.
fn variables_in(script: &str) -> BTreeSet<&str> {
    let uses = script.split('$').skip(1).filter(|_| script.starts_with("#!"));
    let names = uses.filter_map(|rest| {
        let rest = rest.strip_prefix('{').unwrap_or(rest);
        rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next()
    });
    let is_name = |name: &&str| name.starts_with(|it: char| it.is_ascii_alphabetic());
    names.filter(is_name).filter(|name| !["PWD", "OLDPWD", "TMPDIR"].contains(name)).collect()
}
