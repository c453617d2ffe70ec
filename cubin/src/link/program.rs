//! What stays in the program, and what each kernel reaches.

use super::Options;
use crate::elf::{Home, RawSymbol, Role, Section};
use crate::error::{damaged, refuse};
use crate::graph::{Components, Graph};
use crate::resolve::{Id, Origin, Resolution};
use crate::{Error, Kind, Object, Result, Space, Symbol};

const DRIVER_FUNCTIONS: &str = "vprintf vfprintf malloc free __assertfail __profile \
    cudaGraphLaunch cudaGraphSetConditional cudaGraphKernelNodeSetEnabled \
    cudaGraphKernelNodeSetGridDim cudaGraphKernelNodeSetParam cudaGraphKernelNodeUpdatesApply \
    cnpCtxSynchronize cnpDeviceGetAttribute cnpDeviceGetName cnpDeviceGetTotalMem cnpEventCreate \
    cnpEventDestroy cnpEventRecord cnpFuncGetAttribute cnpGetCacheConfig cnpGetDevice \
    cnpGetDeviceCount cnpGetLastError cnpGetLimit cnpGetParameterBuffer cnpGetParameterBufferV2 \
    cnpGetSharedMemConfig cnpLaunchDevice cnpLaunchDeviceV2 cnpSetLastError cnpStreamCreate \
    cnpStreamDestroy cnpStreamWaitEvent";

pub(super) fn is_left_to_driver(function: &str) -> bool {
    function.starts_with("__cuda_syscall")
        || DRIVER_FUNCTIONS.split_whitespace().any(|known| known == function)
}

/// The sections of one function, as indices into its object's. An alias has none.
#[derive(Clone, Copy, Default)]
pub(super) struct Parts {
    pub(super) code: Option<u32>,
    pub(super) info: Option<u32>,
    pub(super) parameters: Option<u32>,
    pub(super) literals: Option<u32>,
    pub(super) shared: Option<u32>,
    /// Those of its code that have addends, as all have from sm_90.
    pub(super) relocations: Option<u32>,
}

pub(super) struct Program<'o, 'a> {
    pub(super) names: Resolution<'o, 'a>,
    pub(super) options: &'o Options<'o>,
    parts: Vec<Parts>,
    is_live: Vec<bool>,
    /// From each id to those whose address its code or initialiser takes.
    pub(super) uses: Graph,
    /// See [`Graph::of_calls`].
    pub(super) calls: Graph,
    pub(super) components: Components,
    /// The live functions and kernels that have code, in the order of that code in the inputs.
    pub(super) functions: Vec<Id>,
    /// The kernels among them.
    pub(super) kernels: Vec<Id>,
}

impl<'o, 'a> Program<'o, 'a> {
    pub(super) fn of(names: Resolution<'o, 'a>, options: &'o Options<'o>) -> Result<Self> {
        let (parts, mut functions) = parts(&names)?;
        let uses = uses(&names);
        let (is_live, is_called) = mark(&names, &uses, options);
        functions.retain(|&id| is_live[id as usize]);
        let is_kernel = |id: &Id| names.symbol(*id).kind == Kind::Kernel;
        let kernels = functions.iter().copied().filter(is_kernel).collect();
        let calls = Graph::of_calls(&names, |id| is_called[id as usize]);
        let components = calls.components();
        let program =
            Self { names, options, parts, is_live, uses, calls, components, functions, kernels };
        program.check_definitions()?;
        Ok(program)
    }

    fn check_definitions(&self) -> Result<()> {
        for id in self.live() {
            let symbol = self.symbol(id);
            let may_be_undefined = self.options.relocatable
                || symbol.is_dynamic_shared()
                || symbol.kind == Kind::Function && is_left_to_driver(symbol.name);
            if !symbol.is_defined && !may_be_undefined {
                let object = self.origin(id).object;
                return Err(Error::Undefined { symbol: symbol.name.to_owned(), object });
            }
            if symbol.is_defined && symbol.kind.is_code() && self.body(id).is_none() {
                refuse!("the function of the alias `{}` is replaced", symbol.name);
            }
        }
        Ok(())
    }

    /// Whether code has a second form, from which the driver can make code for related GPUs.
    pub(super) fn has_mercury(&self) -> bool {
        self.options.sm >= 100
    }

    pub(super) fn objects(&self) -> &'o [Object<'a>] {
        self.names.objects
    }

    pub(super) fn live(&self) -> impl DoubleEndedIterator<Item = Id> {
        (0..self.names.len() as Id).filter(|&id| self.is_live(id))
    }

    pub(super) fn is_live(&self, id: Id) -> bool {
        self.is_live[id as usize]
    }

    pub(super) fn origin(&self, id: Id) -> Origin {
        self.names.winners[id as usize]
    }

    pub(super) fn object(&self, id: Id) -> &'o Object<'a> {
        &self.objects()[self.origin(id).object]
    }

    pub(super) fn symbol(&self, id: Id) -> &'o Symbol<'a> {
        self.names.symbol(id)
    }

    pub(super) fn raw(&self, id: Id) -> &'o RawSymbol<'a> {
        self.object(id).raw(self.origin(id).symbol)
    }

    /// Any node of the call graph may be asked for.
    pub(super) fn parts(&self, node: u32) -> Parts {
        self.parts.get(node as usize).copied().unwrap_or_default()
    }

    /// One of the [`Parts`] of a function.
    pub(super) fn section(&self, id: Id, part: u32) -> &'o Section<'a> {
        &self.object(id).elf.sections[part as usize]
    }

    /// The live function that has the code of `id`, which differs from it for an alias.
    pub(super) fn body(&self, id: Id) -> Option<Id> {
        let Home::Section(section) = self.raw(id).home else { return None };
        let function = self.object(id).function_in(section)?;
        self.names.winning_id(self.origin(id).object, function).filter(|&it| self.is_live(it))
    }

    /// From each kernel to the `wanted` functions that it reaches, itself included.
    pub(super) fn reached(&self, wanted: impl Fn(Id) -> bool) -> Graph {
        let is_wanted = |node| self.parts(node).code.is_some() && wanted(node);
        let leads_to_wanted = self.components.gather(&self.calls, is_wanted, |a, b| a || b);
        let mut last_seen_from = vec![Id::MAX; self.calls.len()];
        let (mut edges, mut pending) = (Vec::new(), Vec::new());
        for &kernel in &self.kernels {
            pending.push(kernel);
            while let Some(node) = pending.pop() {
                if leads_to_wanted[node as usize]
                    && std::mem::replace(&mut last_seen_from[node as usize], kernel) != kernel
                {
                    edges.extend(is_wanted(node).then_some((kernel, node)));
                    pending.extend(self.calls.successors(node));
                }
            }
        }
        Graph::new(self.names.len(), &edges)
    }
}

/// The parts of each winning function, and those functions in order.
fn parts(names: &Resolution<'_, '_>) -> Result<(Vec<Parts>, Vec<Id>)> {
    let (mut all, mut functions) = (vec![Parts::default(); names.len()], Vec::new());
    for (index, object) in names.objects.iter().enumerate() {
        for (part, section) in (0..).zip(&object.elf.sections) {
            let code = match section.role {
                _ if section.is_mercury() => continue,
                Role::Code => part,
                Role::Rela if object.function_in(section.info).is_some() => section.info,
                Role::FunctionInfo | Role::Parameters | Role::Literals | Role::KernelShared => {
                    section.info
                }
                _ => continue,
            };
            let Some(function) = object.function_in(code) else {
                refuse!("the section {} belongs to no function", section.name.escape_ascii());
            };
            let Some(id) = names.winning_id(index, function) else { continue };
            let parts = &mut all[id as usize];
            let slot = match section.role {
                Role::Code => &mut parts.code,
                Role::FunctionInfo => &mut parts.info,
                Role::Parameters => &mut parts.parameters,
                Role::Literals => &mut parts.literals,
                Role::Rela => &mut parts.relocations,
                _ => &mut parts.shared,
            };
            if slot.replace(part).is_some() {
                return Err(damaged("a function has two sections of one kind"));
            }
            functions.extend((section.role == Role::Code).then_some(id));
        }
    }
    Ok((all, functions))
}

fn uses(names: &Resolution<'_, '_>) -> Graph {
    let mut edges = Vec::new();
    for (index, object) in names.objects.iter().enumerate() {
        object.for_each_reference(|from, reference| {
            let from = names.winning_id(index, from).filter(|_| !reference.is_call);
            edges.extend(from.map(|from| (from, names.id(index, reference.target))));
        });
    }
    Graph::new(names.len(), &edges)
}

/// By id, what stays, and what a kernel can call.
///
/// As for nvlink, a function stays if its address is taken anywhere, but its callees stay only if
/// some kernel reaches a call of its prototype.
fn mark(names: &Resolution<'_, '_>, uses: &Graph, options: &Options<'_>) -> (Vec<bool>, Vec<bool>) {
    // The first nodes stand for staying, and those of the call graph, after them, for being called.
    let (calls, called) = (Graph::of_calls(names, |_| true), names.len() as Id);
    let mut edges: Vec<_> = uses.edges().collect();
    edges.extend(calls.edges().map(|(from, to)| (called + from, called + to)));
    let mut roots = Vec::new();
    for id in 0..called {
        let symbol = names.symbol(id);
        let is_dropped = || {
            let object = names.winners[id as usize].object;
            !options.drops.is_empty() && options.drops.contains(&(object, symbol.name))
        };
        let is_root = match symbol.kind {
            Kind::Function => symbol.is_defined && (options.debug || options.relocatable),
            Kind::Kernel => symbol.is_defined && !is_dropped(),
            Kind::Variable(Space::Shared) if symbol.is_defined || symbol.size == 0 => {
                (options.debug || options.relocatable) && !is_dropped()
            }
            // A missing definition is an error even if nothing uses the variable.
            Kind::Variable(_) => !is_dropped(),
        };
        roots.extend(is_root.then_some(called + id));
        edges.push((called + id, id));
        edges.extend((symbol.kind == Kind::Kernel).then_some((id, called + id)));
    }
    for (index, object) in names.objects.iter().enumerate() {
        let targets = object.calls.targets.iter().map(|&(target, _)| names.id(index, target));
        roots.extend(targets.filter(|&id| names.symbol(id).kind == Kind::Function));
    }
    // The code of an alias is its function's, and the driver's functions cost nothing.
    let is_alias = |it: &Symbol<'_>| it.is_defined && it.size == 0;
    let is_free = |it: &Symbol<'_>| !it.is_defined && is_left_to_driver(it.name);
    let direct = calls.edges().filter(|&(from, to)| from < called && to < called);
    edges.extend(
        direct.filter(|&(from, to)| is_alias(names.symbol(from)) || is_free(names.symbol(to))),
    );

    let mut marks = vec![false; names.len() + calls.len()];
    Graph::new(marks.len(), &edges).mark(roots, &mut marks);
    let is_called = marks.split_off(names.len());
    (marks, is_called)
}
