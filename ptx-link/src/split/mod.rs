//! Splitting a linked module by kernel, so that ptxas runs in parallel and an edit reassembles
//! only the kernels that it changes.
//!
//! One part has all the data. Each of the others has some kernels with what they reach, and its
//! text depends on nothing else but the places of the data that they use and the size of the
//! `.const` data.

mod banks;
mod groups;
mod names;
mod part;
mod scaffold;
mod shared;
mod survey;
#[cfg(test)]
mod tests;
mod whole;

use fatbin_writer::join_cubins;
use ptx_parser::ast::Module;
use ptx_parser::print::Printed;
use ptx_toolchain::Runner;

use crate::graph::Graph;
use part::Materials;
use survey::Survey;
pub(crate) use whole::WhyWhole;

/// Whether a build assembles the kernels of the linked module apart.
///
/// The machine code is the same either way. A module that cannot be split safely is always
/// assembled whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Split {
    /// Where that saves time, with small kernels in groups.
    #[default]
    Auto,
    /// Each kernel on its own, however small.
    Always,
    /// One run of ptxas for each target, with `--split-compile`.
    Never,
}

/// The texts to assemble in place of a module, for any target.
pub(crate) struct Plan {
    parts: Vec<Printed>,
}

impl Plan {
    pub(crate) fn new(
        module: &Module,
        graph: &Graph,
        split: Split,
        options: &[String],
        runner: &Runner,
    ) -> Result<Self, WhyWhole> {
        if split == Split::Never {
            return Err(WhyWhole::Asked);
        }
        let survey = Survey::new(module, graph)?;
        whole::check_options(options)?;
        let groups = groups::of(&survey, split)?;
        let materials = Materials::new(&survey, &groups)?;
        let mut parts = vec![materials.part().data()];
        parts.extend(
            runner.try_map(&groups, |group| Ok::<_, WhyWhole>(materials.part().kernels(group)))?,
        );
        Ok(Self { parts })
    }

    /// The part with the data, then those with the kernels.
    pub(crate) fn parts(&self) -> &[Printed] {
        &self.parts
    }

    /// The module's cubin, from one cubin for each of [`Plan::parts`].
    pub(crate) fn join(&self, cubins: &[&[u8]]) -> Result<Vec<u8>, WhyWhole> {
        debug_assert_eq!(cubins.len(), self.parts.len());
        Ok(join_cubins(cubins[0], &cubins[1..])?)
    }
}
