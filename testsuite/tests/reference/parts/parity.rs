//! What a cubin shows of the parity cases without a GPU: its launches, and its frames.

use anyhow::{Context, Result, ensure};
use fatbin_writer::{Cubin, EntryKind, Gpu, find_device_code};
use testsuite::Trial;
use testsuite::parity::{self, Parity};

pub(super) fn tests() -> Vec<Trial> {
    parity::tests("parts::parity", launches_as_after_nvlink)
}

fn launches_as_after_nvlink(case: &Parity) -> Result<()> {
    let prepared = case.prepare()?;
    let (file, theirs) = (prepared.ours()?, prepared.theirs()?);
    let containers = find_device_code(&file)?;
    let is_for_hopper =
        |it: &&fatbin_writer::Entry| it.kind() == EntryKind::Cubin && it.target().number() == 90;
    let ours = containers[0]
        .entries()
        .iter()
        .find(is_for_hopper)
        .context("no cubin for sm_90")?
        .contents()?;

    let kernel = |cubin| {
        Cubin::parse(cubin)?
            .kernels()
            .iter()
            .find(|it| it.name == "test")
            .cloned()
            .context("no `test`")
    };
    let (own, other, gpu) = (kernel(&ours)?, kernel(&theirs)?, "sm_90".parse::<Gpu>()?);
    let is_same_code = own.code_size == other.code_size && own.registers == other.registers;
    let is_within =
        gpu.largest_block(&own) >= gpu.largest_block(&other) && own.shared <= other.shared;
    ensure!(
        is_within && own.stack.is_some() >= other.stack.is_some(),
        "{own:?}, and after nvlink {other:?}"
    );
    // With one module there is nothing to inline.
    ensure!(is_same_code || case.has_several_modules(), "{own:?}, and after nvlink {other:?}");

    let (ours, theirs) = (cubin::Object::parse(&ours)?, cubin::Object::parse(&theirs)?);
    for function in ours.symbols().iter().filter(|_| own.stack.is_none()) {
        let before = theirs.symbols().iter().find(|it| it.name == function.name);
        ensure!(
            before.is_none_or(|it| function.frame <= it.frame),
            "the frame of {function:?} has grown"
        );
    }
    Ok(())
}
