//! Where ptxas puts the data of the whole module, which each part then has to reproduce.
//!
//! These rules are observed. The joiner compares the parts with the data as assembled, so a wrong
//! guess costs time and never gives a wrong cubin.

use ptx_parser::ast::Variable;
use ptx_parser::scope::GlobalId;
use rustc_hash::FxHashMap;

use super::survey::{Kernel, Role, Survey};

pub(super) struct Banks {
    /// The table of addresses: the driver's functions that the last kernel calls, the `.global`
    /// variables, then the driver's functions that the other kernels call, last kernel first.
    pub(super) slots: Vec<GlobalId>,
    /// The slots of the variables.
    pub(super) variable_slots: std::ops::Range<usize>,
    pub(super) slot_of: FxHashMap<GlobalId, usize>,
    /// The offset of each `.const` variable.
    pub(super) offset_of: FxHashMap<GlobalId, u64>,
    /// Where the last of them ends. `isspacep` compares addresses with that.
    pub(super) constant_bytes: u64,
    /// Declaring dynamic shared memory anywhere aligns the shared memory of every kernel.
    pub(super) dynamic_alignment: Option<u64>,
}

impl Banks {
    pub(super) fn predict(survey: &Survey) -> Self {
        let externals = |kernel: &Kernel| {
            let reach = kernel.reach.iter().copied();
            reach.filter(|&id| survey.node(id).role == Role::External).collect::<Vec<_>>()
        };
        let mut kernels = survey.kernels.iter().rev();
        let mut slots = kernels.next().map(externals).unwrap_or_default();
        let start = slots.len();
        slots.extend(exported_first(survey, Role::Global).map(|(id, _)| id));
        let variable_slots = start..slots.len();
        let mut slot_of: FxHashMap<_, _> = slots.iter().copied().zip(0..).collect();
        for id in kernels.flat_map(externals) {
            if *slot_of.entry(id).or_insert(slots.len()) == slots.len() {
                slots.push(id);
            }
        }
        let dynamic = survey.module.variables().filter(|variable| {
            let id = survey.globals.find(variable.name);
            id.is_some_and(|id| survey.node(id).role == Role::DynamicShared)
        });
        let dynamic_alignment = dynamic.map(Variable::alignment).max();
        let (ids, constants): (Vec<_>, Vec<_>) = exported_first(survey, Role::Constant).unzip();
        let places: Vec<_> = Variable::lay_out(constants).collect();
        let offset_of = ids.into_iter().zip(places.iter().map(|place| place.start)).collect();
        let constant_bytes = places.last().map_or(0, |place| place.end);
        Self { slots, variable_slots, slot_of, offset_of, constant_bytes, dynamic_alignment }
    }

    /// How many slots it takes to include those of all of `ids`.
    pub(super) fn slots_up_to(&self, ids: &[GlobalId]) -> usize {
        ids.iter().filter_map(|id| self.slot_of.get(id)).max().map_or(0, |last| last + 1)
    }

    /// Whether the symbol has a slot or an offset.
    pub(super) fn contains(&self, id: GlobalId) -> bool {
        self.slot_of.contains_key(&id) || self.offset_of.contains_key(&id)
    }
}

fn exported_first<'m>(
    survey: &Survey<'m>,
    role: Role,
) -> impl Iterator<Item = (GlobalId, &'m Variable)> {
    let exported = survey.variables(role).filter(|(_, variable)| variable.linkage.is_some());
    exported.chain(survey.variables(role).filter(|(_, variable)| variable.linkage.is_none()))
}
