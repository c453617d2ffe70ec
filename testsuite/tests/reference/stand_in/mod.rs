//! `ptx nvcc`, `ptx nvlink` and `ptx fatbinary` beside the tools that they stand in for.

mod fatbinary;
mod nvcc;
mod nvlink;

use anyhow::Result;
use testsuite::drop_in::Workspace;
use testsuite::{Release, Trial};

pub(crate) fn tests() -> Vec<Trial> {
    [nvcc::tests(), nvlink::tests(), fatbinary::tests()].into_iter().flatten().collect()
}

fn workspace() -> Result<Workspace> {
    Workspace::new(Release::REFERENCE.tool("nvcc")?)
}

/// The contents of a section of a host file, if it has one of this name.
fn section(workspace: &Workspace, file: &str, name: &str) -> Result<Option<Vec<u8>>> {
    use object::{Object, ObjectSection};
    let bytes = std::fs::read(workspace.path(file))?;
    let file = object::File::parse(&*bytes)?;
    Ok(file.section_by_name(name).map(|it| it.data().map(Vec::from)).transpose()?)
}
