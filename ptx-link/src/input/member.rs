//! One module in all the forms that its input has, and which of them a target takes.

use std::sync::Arc;

use fatbin_writer::{Container, EntryKind, Gpu};
use ptx_parser::target::Suffix;
use ptx_parser::{Diagnostic, Target, limits};

use super::code::{MachineCode, Origin, Ptx};
use super::file::{File, Stored};
use crate::codes::{LINK_TOO_LARGE, NO_PTX, WRONG_TARGET};

#[derive(Default)]
pub(crate) struct Member {
    pub(crate) name: String,
    ptx: Vec<Arc<Ptx>>,
    cubins: Vec<Arc<MachineCode>>,
    has_lto_ir: bool,
    /// The name under which its host code registers it.
    pub(crate) module_id: Option<String>,
    /// Whether another member of its input comes before it.
    pub(crate) follows_another: bool,
    /// Whether `ld -r` put it behind another module, where nvlink does not look.
    pub(crate) is_merged_in: bool,
    /// Whether nvlink passes over its file, such as an object that was compiled without `-rdc`.
    pub(crate) is_ignored_by_nvlink: bool,
}

impl Member {
    pub(super) fn of_ptx(ptx: Ptx) -> Self {
        Self { name: ptx.name.clone(), ptx: vec![Arc::new(ptx)], ..Self::default() }
    }

    pub(super) fn all_in(
        name: &str,
        file: &Arc<File>,
        is_ignored_by_nvlink: bool,
    ) -> Result<Vec<Arc<Self>>, Box<Diagnostic>> {
        // Beside `nvcc -dc` code, the rest is linked already.
        let has_relocatable = file.containers().iter().any(Container::is_relocatable);
        let is_linked =
            |it: &Container| !it.entries().is_empty() && it.is_relocatable() == has_relocatable;
        let containers = || file.containers().iter().enumerate().filter(|(_, it)| is_linked(it));

        // Compression lets a small file stand for any amount of text.
        let entries = containers().flat_map(|(_, container)| container.entries());
        let text: u64 = entries.filter(|it| it.kind().is_ptx()).map(|it| it.size() as u64).sum();
        if text > limits::SOURCE_BYTES as u64 {
            let message =
                format!("it holds more than the limit of {} bytes of PTX", limits::SOURCE_BYTES);
            return Err(Diagnostic::error(&LINK_TOO_LARGE, message).in_file(name).into());
        }

        let member = |(at, container): (usize, &Container)| {
            let mut member = Self {
                name: container
                    .member()
                    .map_or_else(|| name.to_owned(), |it| format!("{name}({it})")),
                follows_another: at > 0,
                module_id: container.module_id().map(str::to_owned),
                is_ignored_by_nvlink,
                is_merged_in: container.is_merged_in(),
                has_lto_ir: container.entries().iter().any(|it| it.kind() == EntryKind::LtoIr),
                ..Self::default()
            };
            for (index, entry) in container.entries().iter().enumerate() {
                let stored = Stored { file: file.clone(), container: at, entry: index };
                if entry.kind().is_ptx() {
                    let name = format!("{}[{}]", member.name, entry.target());
                    member.ptx.push(Arc::new(Ptx::new(name, Origin::Entry(stored))));
                } else if entry.kind() == EntryKind::Cubin {
                    member.cubins.push(Arc::new(MachineCode::new(member.name.clone(), stored)));
                }
            }
            Arc::new(member)
        };
        Ok(containers().map(member).collect())
    }

    /// Whether it is the library for dynamic parallelism, which counts only if it is used.
    pub(crate) fn is_device_runtime(&self) -> bool {
        self.module_id.as_deref().is_some_and(fatbin_writer::is_device_runtime)
    }

    /// The text, if it is a lone one.
    pub(crate) fn lone_ptx(&self) -> Option<&Ptx> {
        self.ptx.first().map(|ptx| &**ptx).filter(|ptx| ptx.label().is_none())
    }

    /// The lowest target that it has PTX for.
    pub(crate) fn lowest_ptx(&self) -> Option<Target> {
        self.ptx.iter().map(|ptx| ptx.target()).min()
    }

    /// The targets of its entries. A lone text has none.
    pub(crate) fn labels(&self) -> impl Iterator<Item = Target> {
        let cubins = self.cubins.iter().filter(|it| it.is_relocatable()).map(|it| it.target());
        cubins.chain(self.ptx.iter().filter_map(|ptx| ptx.label()))
    }

    pub(crate) fn serves(&self, target: Target) -> bool {
        self.best_cubin(target).is_some() || self.best_ptx(Some(target)).is_some()
    }

    /// The relocatable cubin that nvlink takes for `target`.
    pub(crate) fn best_cubin(&self, target: Target) -> Option<&Arc<MachineCode>> {
        let suits = |own: Target| {
            let is_apart = [own, target].iter().any(|&it| Gpu::of(it).links_only_its_own_cubins());
            own.cubin_suits(target)
                && (!is_apart || own.number() == target.number())
                && (own.suffix() != Suffix::Arch || target.suffix() == Suffix::Arch)
        };
        let suitable = self.cubins.iter().filter(|it| suits(it.target()) && it.is_relocatable());
        suitable.rev().max_by_key(|cubin| cubin.target())
    }

    /// The most specific PTX that serves `arch`; without one, the PTX that serves the most GPUs.
    pub(crate) fn best_ptx(&self, arch: Option<Target>) -> Option<&Arc<Ptx>> {
        let Some(arch) = arch else {
            return self.ptx.iter().min_by_key(|ptx| ptx.label().map(|it| (it.suffix(), it)));
        };
        let usable =
            self.ptx.iter().filter(|ptx| ptx.label().is_none_or(|it| it.assembles_for(arch)));
        usable.rev().max_by_key(|ptx| ptx.label())
    }

    /// The PTX that `cubin` was made from, if that is there, and can be assembled in the same way.
    pub(super) fn source_of(&self, cubin: &MachineCode) -> Option<&Arc<Ptx>> {
        if self.ptx.is_empty() || self.is_device_runtime() {
            return None;
        }
        let source = cubin.source_target()?;
        let mut candidates = self.ptx.iter().filter(|ptx| ptx.target().number() == source.number());
        // A cubin for a later GPU does not say which suffix its PTX had.
        let found = match source.number() == cubin.target().number() {
            true => candidates.find(|ptx| ptx.target() == cubin.target()),
            false => candidates.next().filter(|_| candidates.next().is_none()),
        };
        found.filter(|ptx| !ptx.options.names_a_file())
    }

    /// nvlink and the driver prefer a cubin. If its PTX was for a later target than `linked`, it may hold other code.
    pub(crate) fn lacks_better_ptx(&self, arch: Target, linked: &Ptx) -> Option<Diagnostic> {
        let runs = |own: Target| own.cubin_suits(arch) || own.number() == arch.number();
        let cubin =
            self.cubins.iter().filter(|it| runs(it.target())).max_by_key(|it| it.target())?;
        let (linked, source) = (linked.label()?, cubin.source_target()?);
        let name = format!("compute_{}{}", source.number(), source.suffix());
        let message = format!(
            "its PTX for {linked} is linked, but its machine code for {} was compiled as {name}",
            cubin.target()
        );
        let remedy = match self.ptx.iter().any(|ptx| ptx.target() == source) {
            true => format!("link for {source}"),
            false => format!("add `-gencode arch={name},code={name}`"),
        };
        (source > linked).then(|| {
            Diagnostic::warning(&NO_PTX, message)
                .in_file(&self.name)
                .with_help(format!("code that depends on `__CUDA_ARCH__` differs; {remedy}"))
        })
    }

    /// Why it has nothing for `arch`.
    pub(crate) fn lacks_code(&self, arch: Option<Target>) -> Diagnostic {
        let mut labels = Vec::from_iter(self.labels());
        labels.sort_unstable();
        labels.dedup();
        let labels = Vec::from_iter(labels.iter().map(Target::to_string));
        let what = if self.cubins.is_empty() { "PTX" } else { "code" };
        let error = match arch.filter(|_| !labels.is_empty() && !self.has_lto_ir) {
            Some(arch) => Diagnostic::error(
                &WRONG_TARGET,
                format!("its {what} is for {}, not for {arch}", labels.join(", ")),
            ),
            None => Diagnostic::error(
                &NO_PTX,
                "it has no PTX, only LTO IR or machine code that is linked already",
            ),
        };
        let number = arch.map_or_else(|| "XX".to_owned(), |arch| arch.number().to_string());
        error.in_file(&self.name).with_help(format!(
            "compile it with `-dc -gencode arch=compute_{number},code=compute_{number}`"
        ))
    }

    /// Whether nvlink could take it for some target.
    pub(crate) fn has_relocatable_cubin(&self) -> bool {
        self.any_cubin().is_some()
    }

    pub(crate) fn any_cubin(&self) -> Option<&Arc<MachineCode>> {
        self.cubins.iter().find(|cubin| cubin.is_relocatable())
    }
}
