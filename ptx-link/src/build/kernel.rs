//! The kernels of a build, as host code sees them.

use std::cell::LazyCell;
use std::collections::hash_map::Entry;

use fatbin_writer::Cubin;
use ptx_parser::Diagnostic;
use ptx_parser::ast::Type;
use rustc_hash::FxHashMap;

use super::parameter_kinds::{refine_by_code, refine_by_name};
use super::{Build, ParameterKind, codes};
use crate::Error;
use crate::input::Validation;
use crate::resolve::{Resolution, Site};
use crate::summary::{Global, Slot};

/// A kernel in the output of a build.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The name to look it up by.
    pub name: String,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
}

/// One parameter of a [`Kernel`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Parameter {
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes.
    pub align: u64,
    /// The type, unless it is an array or a vector, as structs are, or only machine code was read.
    pub scalar: Option<Type>,
    /// What it holds. The kernel's code has a say only under [`cudarc_loader`](Build::cudarc_loader).
    pub kind: ParameterKind,
}

impl Kernel {
    /// Where each parameter starts in the kernel's parameter space.
    ///
    /// From the first one that is aligned to more than 16 bytes, such as a tensor map, this differs
    /// between targets and is `None`. [`Cubin`](fatbin_writer::Cubin) has the offsets for one target.
    pub fn offsets(&self) -> impl Iterator<Item = Option<u64>> {
        const ALIGNMENT_OF_SPACE: u64 = 16;
        self.parameters.iter().scan(Some(0_u64), |end, parameter| {
            let start = end.filter(|_| parameter.align <= ALIGNMENT_OF_SPACE);
            let offset = start.and_then(|start| start.checked_next_multiple_of(parameter.align));
            *end = offset.and_then(|offset| offset.checked_add(parameter.size));
            Some(offset)
        })
    }

    /// Whether one launch suits both. Types do not count: nvcc writes floats as `.b32` for some targets.
    fn launches_like(&self, other: &Self) -> bool {
        let sizes = |kernel: &Self| Vec::from_iter(kernel.parameters.iter().map(|it| it.size));
        sizes(self) == sizes(other)
            && self
                .offsets()
                .zip(other.offsets())
                .all(|(a, b)| a.is_none() || b.is_none() || a == b)
    }
}

/// The kernels of all targets, each once.
pub(super) struct Kernels<'r> {
    pub(super) list: Vec<Kernel>,
    first_seen: FxHashMap<&'r str, (usize, &'r Resolution, Site)>,
    /// Whether it is worth reading PTX for the types of parameters, which cubins do not have.
    wants_types: bool,
    /// Whether it is also worth parsing it, to see which of them are pointers.
    wants_pointers: bool,
}

impl<'r> Kernels<'r> {
    pub(super) fn new(wants_types: bool, build: &Build) -> Self {
        let wants_pointers = wants_types && build.files.cudarc_loader;
        Self { list: Vec::new(), first_seen: FxHashMap::default(), wants_types, wants_pointers }
    }

    /// `cubin` has been linked by this resolution.
    pub(super) fn add(
        &mut self,
        resolution: &'r Resolution,
        cubin: Option<&[u8]>,
    ) -> Result<(), Error> {
        let cubin = LazyCell::new(|| Cubin::parse(cubin?).ok());
        let laid_out = LazyCell::new(|| {
            FxHashMap::from_iter(
                cubin.iter().flat_map(Cubin::kernels).map(|it| (&*it.name, &it.parameters)),
            )
        });
        let (mut declared, mut parsed) = (FxHashMap::default(), FxHashMap::default());
        for id in resolution
            .kept()
            .filter(|&id| resolution.is_defined(id) && resolution.chosen(id).is_kernel())
        {
            let (name, site) = (resolution.name(id), resolution[id].chosen);
            let unit = &resolution.units[site.unit];
            let in_source = || {
                let globals = declared.entry(site.unit).or_insert_with(|| {
                    let summary = unit.source().map(|ptx| ptx.summary(Validation::Lenient, None));
                    FxHashMap::from_iter(
                        summary
                            .into_iter()
                            .flat_map(|it| &it.globals)
                            .map(|it| (it.name.as_str(), it)),
                    )
                });
                typed(globals.get(name)?)
            };
            let parameters =
                typed(resolution.chosen(id)).or_else(|| self.wants_types.then(in_source)?);
            let is_listed = !unit.member.is_device_runtime();
            if let Some(mut parameters) =
                parameters.or_else(|| Some(untyped(laid_out.get(name)?))).filter(|_| is_listed)
            {
                let written = &resolution.chosen(id).name;
                refine_by_name(&mut parameters, written);
                if let Some(ptx) = unit.source().filter(|_| self.wants_pointers) {
                    let module = &ptx.load(unit.validation).module;
                    let bodies = parsed.entry(site.unit).or_insert_with(|| {
                        let defined = module.functions().filter(|it| it.body.is_some());
                        FxHashMap::from_iter(defined.map(|it| (module.names.string(it.name), it)))
                    });
                    if let Some(kernel) = bodies.get(written) {
                        refine_by_code(&mut parameters, kernel, module);
                    }
                }
                self.insert(Kernel { name: name.to_owned(), parameters }, name, resolution, site)?;
            }
        }
        Ok(())
    }

    fn insert(
        &mut self,
        kernel: Kernel,
        name: &'r str,
        resolution: &'r Resolution,
        site: Site,
    ) -> Result<(), Error> {
        match self.first_seen.entry(name) {
            Entry::Vacant(slot) => {
                slot.insert((self.list.len(), resolution, site));
                self.list.push(kernel);
                Ok(())
            }
            Entry::Occupied(first) if self.list[first.get().0].launches_like(&kernel) => {
                let known = self.list[first.get().0].parameters.iter_mut();
                known.zip(kernel.parameters).for_each(|(known, new)| known.kind.refine(new.kind));
                Ok(())
            }
            Entry::Occupied(first) => {
                let (_, earlier, first) = *first.get();
                let message =
                    format!("the kernel `{name}` takes different parameters on different targets");
                let error = Diagnostic::error(&codes::KERNEL_SIGNATURES_DIFFER, message)
                    .at(resolution.place(site), "");
                Err(error
                    .with_related(earlier.place(first), "the version for a lower target")
                    .into())
            }
        }
    }
}

fn typed(kernel: &Global) -> Option<Vec<Parameter>> {
    let [_, parameters] = kernel.function()?.signature.as_ref()?;
    let parameter = |slot: &Slot| {
        let scalar = (slot.dimensions.is_empty() && slot.vector.is_none()).then_some(slot.ty);
        let kind = ParameterKind::of_type(scalar);
        Parameter { size: slot.size.unwrap_or(0), align: slot.alignment, scalar, kind }
    };
    Some(parameters.iter().map(parameter).collect())
}

/// Each gets the least alignment that explains its offset.
fn untyped(parameters: &[fatbin_writer::Parameter]) -> Vec<Parameter> {
    let parameter = |end: &mut u64, it: &fatbin_writer::Parameter| {
        let (offset, size) = (u64::from(it.offset), u64::from(it.size));
        let padding = offset.saturating_sub(std::mem::replace(end, offset + size));
        Some(Parameter {
            size,
            align: (padding + 1).next_power_of_two(),
            scalar: None,
            kind: ParameterKind::Unknown,
        })
    };
    parameters.iter().scan(0, parameter).collect()
}
