//! Decides which symbols the output keeps, and remembers why.

use fatbin_writer::HostUses;
use ptx_parser::ast::Space;
use ptx_parser::scope::UseKind;

use super::{Edge, SymbolId, Table};

const CONSTANT_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub(crate) enum Why {
    Kernel,
    /// It matches a `--keep` pattern.
    Requested,
    /// Host code can look it up.
    HostVariable,
    /// A later link may need it.
    Relocatable,
    /// Code that nothing reaches names it, in a cubin that may be linked as it is.
    MachineCode,
    UsedBy(Edge),
}

/// How a message says that one symbol refers to another.
pub(super) fn verb(edge: Edge) -> &'static str {
    if edge.kind == UseKind::Call { "called" } else { "used" }
}

/// What the output is to keep for its own sake.
#[derive(Clone, Copy, Default)]
pub(super) struct Roots<'a> {
    /// Whether `--keep` names each symbol.
    pub(super) requested: Option<&'a [bool]>,
    pub(super) host_uses: Option<&'a HostUses>,
    pub(super) is_relocatable: bool,
    /// Whether the user assembles the output, and so expects the constants of plain PTX to be all there.
    pub(super) is_for_user: bool,
}

/// For each symbol, why it is kept, if it is.
pub(crate) struct Marks {
    why: Vec<Option<Why>>,
    is_root: Vec<bool>,
}

impl Marks {
    pub(super) fn new(table: &Table, roots: Roots<'_>) -> Self {
        let marks = Self::from_roots(table, roots, true);
        // A header can give every module its own copy of a table that one of them uses.
        let constants =
            table.ids().filter(|&id| marks.keeps(id)).filter_map(|id| table.chosen(id).data());
        let bytes = constants.filter(|it| it.space == Space::Const).fold(0, |end: u64, it| {
            end.checked_next_multiple_of(it.alignment)
                .unwrap_or(end)
                .saturating_add(it.size.unwrap_or(0))
        });
        if bytes <= CONSTANT_BYTES { marks } else { Self::from_roots(table, roots, false) }
    }

    pub(crate) fn why(&self, id: SymbolId) -> Option<Why> {
        self.why[id.0]
    }

    pub(crate) fn keeps(&self, id: SymbolId) -> bool {
        self.why(id).is_some()
    }

    /// Whether it would be kept even if nothing used it.
    pub(crate) fn is_root(&self, id: SymbolId) -> bool {
        self.is_root[id.0]
    }

    /// A linker of cubins wants a definition of a variable, or of a function whose address is taken,
    /// even where nothing reaches the use. ptxas also lists the variables that a module only declares.
    pub(super) fn keep_what_cubins_name(&mut self, table: &Table) {
        let cubins = (0..table.units.len()).filter(|&unit| table.units[unit].cubin.is_some());
        let sites = Vec::from_iter(cubins.flat_map(|unit| table.sites_of(unit)));
        let edges = sites.iter().flat_map(|&site| table.edges(site));
        let taken = edges.filter(|edge| edge.kind == UseKind::Address).map(|edge| edge.to);
        let declared = sites.iter().copied().filter(|&site| {
            table.global(site).data().is_some() && table.is_defined(table.id(site))
        });
        let named = taken.chain(declared).filter(|&site| !table.global(site).is_defined);
        self.spread(table, Why::MachineCode, named.map(|site| table.id(site)).collect());
    }

    fn unmarked(table: &Table) -> Self {
        Self { why: vec![None; table.len()], is_root: vec![false; table.len()] }
    }

    fn from_roots(table: &Table, roots: Roots<'_>, keeps_private_constants: bool) -> Self {
        let is_kernel = |id| table.is_defined(id) && table.chosen(id).is_kernel();
        let (mut marks, mut reached_by_kernels) = (Self::unmarked(table), Self::unmarked(table));
        if let Some(requested) = roots.requested {
            marks.mark(table, Why::Requested, |id| requested[id.0]);
            reached_by_kernels.mark(table, Why::Kernel, is_kernel);
        } else {
            let is_launched = |id| {
                let is_runtime = || table.units[table[id].chosen.unit].member.is_device_runtime();
                roots
                    .host_uses
                    .is_none_or(|uses| uses.uses_kernel(&table.chosen(id).name) || is_runtime())
            };
            marks.mark(table, Why::Kernel, |id| is_kernel(id) && is_launched(id));
        }

        // What a dropped kernel reaches goes with it, unless something kept reaches it too.
        let stands_alone = |id| table.is_defined(id) && !reached_by_kernels.keeps(id);
        let is_spare = |id| {
            let is_of_object = table.units[table[id].chosen.unit].member.module_id.is_some();
            !keeps_private_constants
                && (is_of_object || !roots.is_for_user)
                && !table[id].is_public
                && table.chosen(id).data().is_some_and(|it| it.space == Space::Const)
        };
        marks.mark(table, Why::HostVariable, |id| {
            stands_alone(id) && table.chosen(id).is_host_variable() && !is_spare(id)
        });
        if roots.is_relocatable {
            marks.mark(table, Why::Relocatable, |id| {
                table[id].is_public && table.is_defined(id) && !is_kernel(id)
            });
            // A lone module passes through whole, so that it assembles as before.
            if roots.requested.is_none() && table.units.len() == 1 {
                marks.mark(table, Why::Relocatable, |_| true);
            }
        }
        marks
    }

    fn mark(&mut self, table: &Table, why: Why, is_root: impl Fn(SymbolId) -> bool) {
        let roots = Vec::from_iter(table.ids().filter(|&id| is_root(id)));
        roots.iter().for_each(|id| self.is_root[id.0] = true);
        self.spread(table, why, roots);
    }

    /// Breadth first, so that following `UsedBy` gives a shortest chain.
    fn spread(&mut self, table: &Table, why: Why, mut queue: Vec<SymbolId>) {
        queue.retain(|id| self.why[id.0].is_none() && self.why[id.0].replace(why).is_none());
        let mut next = 0;
        while let Some(&user) = queue.get(next) {
            next += 1;
            for edge in table.uses(user) {
                let target = table.id(edge.to);
                if !self.keeps(target) {
                    self.why[target.0] = Some(Why::UsedBy(edge));
                    queue.push(target);
                }
            }
        }
    }
}
