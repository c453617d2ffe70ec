//! What each kernel needs, counting all the functions that it reaches.

use super::header::has_old_abi;
use super::program::Program;
use crate::attributes::{Record, info, records};
use crate::error::refuse;
use crate::graph::Graph;
use crate::resolve::Id;
use crate::{Error, Kind, Result, Warning};

/// Attributes without a value that a kernel takes from its callees. The first says that it reads
/// `%ctaid.z`; the others stand for features of sm_90 and later.
pub(super) const INHERITED_FLAGS: [u8; 6] = [0x04, 0x41, 0x51, 0x52, 0x54, 0x62];

/// The needs that do not depend on how often or by which path a function is reached.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    /// The count, and a function that has it.
    pub(super) registers: (u32, Id),
    pub(super) barriers: u16,
    /// A bit for each of [`INHERITED_FLAGS`].
    pub(super) flags: u8,
    /// A bit for each number in [`info::LANGUAGES`].
    pub(super) languages: u64,
    pub(super) feature_mask: Option<u16>,
    pub(super) virtual_resources: Option<u16>,
    pub(super) sparse_mma_mask: Option<u16>,
    /// Whether some function does not say which sparse multiplications it makes.
    pub(super) lacks_sparse_mma_mask: bool,
}

/// What one function's own attributes say.
#[derive(Clone, Copy, Default)]
pub(super) struct Own<'a> {
    pub(super) demand: Demand,
    pub(super) externs: Option<Record<'a>>,
    pub(super) mbarriers: u16,
    control_stack: u32,
    max_registers: Option<u16>,
}

/// Each list has an entry for every node of the call graph.
pub(super) struct Needs<'a> {
    pub(super) own: Vec<Own<'a>>,
    pub(super) total: Vec<Demand>,
    /// `None` where recursion leaves it open.
    pub(super) stack: Vec<Option<u32>>,
    pub(super) control_stack: Vec<Option<u32>>,
    /// From each kernel to the functions that it reaches and that have externs or mbarriers.
    pub(super) contributors: Graph,
    pub(super) warnings: Vec<Warning>,
}

impl Demand {
    fn and(self, other: Self) -> Self {
        let union = |a: Option<u16>, b: Option<u16>| a.zip(b).map(|(a, b)| a | b).or(a).or(b);
        Self {
            registers: self.registers.max(other.registers),
            barriers: self.barriers.max(other.barriers),
            flags: self.flags | other.flags,
            languages: self.languages | other.languages,
            feature_mask: union(self.feature_mask, other.feature_mask),
            virtual_resources: self.virtual_resources.max(other.virtual_resources),
            sparse_mma_mask: union(self.sparse_mma_mask, other.sparse_mma_mask),
            lacks_sparse_mma_mask: self.lacks_sparse_mma_mask || other.lacks_sparse_mma_mask,
        }
    }
}

impl<'a> Own<'a> {
    fn contributes(&self) -> bool {
        self.externs.is_some() || self.mbarriers > 0
    }

    fn of(program: &Program<'_, 'a>, id: Id) -> Result<Self> {
        let (mut own, parts) = (Self::default(), program.parts(id));
        let demand = &mut own.demand;
        demand.registers = (program.symbol(id).registers, id);
        if let Some(code) = parts.code {
            demand.barriers = program.section(id, code).barriers();
        }
        for record in records(parts.info.map_or(&[], |info| program.section(id, info).data)) {
            let record = record?;
            match record.attribute() {
                info::BARRIERS => demand.barriers = record.half(),
                info::FEATURE_MASK => demand.feature_mask = Some(record.half()),
                info::VIRTUAL_RESOURCES => demand.virtual_resources = Some(record.half()),
                info::SPARSE_MMA_MASK => demand.sparse_mma_mask = Some(record.half()),
                info::LANGUAGES => {
                    for language in record.payload() {
                        let Some(bit) = 1u64.checked_shl(language) else {
                            refuse!("the source language {language} is not understood");
                        };
                        demand.languages |= bit;
                    }
                }
                info::EXTERNS if own.externs.is_some() => refuse!("a function lists externs twice"),
                info::EXTERNS => own.externs = Some(record),
                info::MBARRIERS => own.mbarriers = record.half(),
                info::CONTROL_STACK_SIZE => [own.control_stack] = record.words()?,
                info::MAX_REGISTERS => own.max_registers = Some(record.half()),
                attribute => {
                    let flag = INHERITED_FLAGS.iter().position(|&it| it == attribute);
                    demand.flags |= flag.map_or(0, |bit| 1 << bit);
                }
            }
        }
        demand.lacks_sparse_mma_mask = demand.sparse_mma_mask.is_none();
        Ok(own)
    }
}

pub(super) fn of_kernels<'a>(program: &Program<'_, 'a>) -> Result<Needs<'a>> {
    let (calls, components) = (&program.calls, &program.components);
    let (mut own, mut frames) = (vec![Own::default(); calls.len()], vec![0; calls.len()]);
    for (id, symbol) in program.live().map(|id| (id, program.symbol(id))) {
        if symbol.kind.is_code() && symbol.is_defined {
            (own[id as usize], frames[id as usize]) = (Own::of(program, id)?, symbol.frame);
        }
    }
    // An alias has no attributes, and nvlink counts that against its function.
    for id in program.live().filter(|&id| program.symbol(id).kind.is_code()) {
        if let Some(function) = program.body(id).filter(|&function| function != id) {
            own[function as usize].demand.lacks_sparse_mma_mask = true;
        }
    }
    let mut needs = Needs {
        total: components.gather(calls, |node| own[node as usize].demand, Demand::and),
        stack: components.deepest(calls, |node| frames[node as usize]),
        control_stack: components.deepest(calls, |node| own[node as usize].control_stack),
        contributors: program.reached(|id| own[id as usize].contributes()),
        own,
        warnings: Vec::new(),
    };
    if let [kernel] = program.kernels[..] {
        needs.count_all_for(kernel, program);
    }
    for &id in program.kernels.iter().filter(|_| !program.options.relocatable) {
        let kernel = || program.symbol(id).name.to_owned();
        let (registers, neediest) = needs.total[id as usize].registers;
        let limit = needs.own[id as usize].max_registers.map_or(u32::MAX, u32::from);
        if registers > limit.max(program.symbol(id).registers) {
            let function = program.symbol(neediest).name.to_owned();
            return Err(Error::RegisterLimit { kernel: kernel(), limit, function, registers });
        }
        if needs.stack[id as usize].is_none() {
            needs.warnings.push(Warning::UnboundedStack { kernel: kernel() });
        }
    }
    Ok(needs)
}

impl Needs<'_> {
    /// nvlink gives a program's only kernel the barriers and externs of all functions, reached or not.
    /// The format of CUDA 12 counts barriers in another place, which that leaves alone.
    fn count_all_for(&mut self, kernel: Id, program: &Program<'_, '_>) {
        let (mut edges, barriers) = (Vec::new(), &mut self.total[kernel as usize].barriers);
        let counts_barriers = !has_old_abi(program);
        for &function in &program.functions {
            let own = &self.own[function as usize];
            if counts_barriers {
                *barriers = own.demand.barriers.max(*barriers);
            }
            edges.extend(own.contributes().then_some((kernel, function)));
        }
        self.contributors = Graph::new(program.names.len(), &edges);
    }

    /// What the driver has to load for a function's own code: its own functions, and kernels whose
    /// address is taken. Functions that the link supplies are left out.
    pub(super) fn externs(&self, program: &Program<'_, '_>, id: Id) -> Result<Vec<Id>> {
        let mut externs = Vec::new();
        for entry in self.own[id as usize].externs.iter().flat_map(|record| record.payload()) {
            let Some(symbol) = program.object(id).listed(entry) else {
                refuse!("an extern of `{}` is not understood", program.symbol(id).name);
            };
            let target = program.names.id(program.origin(id).object, symbol);
            let symbol = program.symbol(target);
            if program.is_live(target) && (symbol.kind == Kind::Kernel || !symbol.is_defined) {
                externs.push(target);
            }
        }
        Ok(externs)
    }
}
