//! Cuts the text of one part out of a batch. Nothing in it depends on what else the batch holds.

use ptx_parser::Span;
use ptx_parser::ast::{
    Base, Body, Data, File, Function, FunctionKind, Instruction, Item, Linkage, Name, Operand,
    OperandList, Position, Section, SectionEntry, Space, Statement, StatementKind, Variable,
};
use ptx_parser::print::Printer;
use ptx_parser::scope::{GlobalId, UseKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::{Batch, PartText};
use super::debug::STRINGS;
use super::initialisers::in_initialiser_order;
use super::optimised::limit_registers;
use crate::input::declaration_of;
use crate::plan::{Part, Plan};
use crate::resolve::Site;
use crate::summary::Global;

impl Batch {
    pub(super) fn cut(&self, plan: &Plan<'_>, part: &Part) -> PartText {
        let (resolution, module) = (plan.resolution(), &self.merged.module);
        let find =
            |site| self.globals.find(module.names.find_name(resolution.name(resolution.id(site)))?);
        let mut members =
            Vec::from_iter(part.members.iter().filter_map(|&site| Some((site, find(site)?))));
        let mut own = FxHashSet::from_iter(members.iter().map(|&(_, global)| global));
        let is_copied = |&site: &Site| plan.is_copied(resolution.id(site));
        let on_offer = plan.sources([part].into_iter()).into_iter().filter(is_copied);
        let on_offer = on_offer.filter_map(|site| Some((find(site)?, site))).collect();
        let visible = members.len();
        self.add_copies(&mut members, &mut own, &on_offer);
        let mut seen = FxHashSet::default();
        let used = members.iter().flat_map(|&(_, global)| self.references.uses(global));
        let used = Vec::from_iter(used.map(|it| it.target).filter(|&it| seen.insert(it)));
        let foreign = Vec::from_iter(used.into_iter().filter(|it| !own.contains(it)));

        let (mut prototypes, mut variables, mut bodies, mut aliases) =
            (vec![], vec![], vec![], vec![]);
        for (at, &(site, global)) in members.iter().enumerate() {
            let linkage = (at < visible).then(|| plan.linkage(site));
            match self.globals[global].item(module).clone() {
                Item::Variable(mut variable) => {
                    variable.linkage = linkage;
                    variables.push(variable);
                }
                Item::Function(mut function) => {
                    function.linkage = linkage;
                    if let Some(registers) = plan.changes().register_limit(resolution.id(site)) {
                        limit_registers(&mut function, registers);
                    }
                    prototypes.extend(
                        (!function.is_kernel() || seen.contains(&global))
                            .then(|| Item::Function(function.prototype())),
                    );
                    match function.body {
                        Some(_) => bodies.push(function),
                        None => aliases.extend(
                            self.globals[global].definition.map(|at| module.items[at].clone()),
                        ),
                    }
                }
                _ => {}
            }
        }
        let is_foreign = |name| self.globals.find(name).is_some_and(|it| !own.contains(&it));
        bodies
            .iter_mut()
            .flat_map(|it| &mut it.body)
            .for_each(|it| self.mention_targets(it, &is_foreign));
        let unnamed = || self.unnamed.iter().map(|&at| &module.items[at]);
        let debug = match resolution.units[part.unit].has_dwarf() {
            true => unnamed().filter(|it| !matches!(it, Item::Pragma(_))).cloned().collect(),
            false => self.renumber_lines(&mut bodies, plan, part),
        };

        bodies.extend(self.address_taker(&members, plan));

        let mut printer = Printer::new(module);
        unnamed().filter(|it| matches!(it, Item::Pragma(_))).for_each(|it| printer.item(it));
        let declare = |&id: &GlobalId| {
            let symbol = resolution.chosen(self.merged.symbols[&self.globals[id].name]);
            declaration(self.globals[id].item(module), symbol, self.parameter)
        };
        let declarations = foreign.iter().map(declare).collect();
        let bodies = bodies.into_iter().map(Item::Function).collect();
        for items in
            [declarations, prototypes, in_initialiser_order(variables), bodies, aliases, debug]
        {
            items.iter().for_each(|item| printer.item(item));
        }
        let definition = |&(_, id): &(_, GlobalId)| {
            (module.names.string(self.globals[id].name), self.globals[id].item(module).span())
        };
        PartText {
            printed: printer.finish(),
            sources: self.sources.clone(),
            definitions: members.iter().map(definition).collect(),
            uses: foreign.iter().map(|&it| module.names.string(self.globals[it].name)).collect(),
        }
    }

    /// Adds the functions on offer that the members still call, and those that these call.
    fn add_copies(
        &self,
        members: &mut Vec<(Site, GlobalId)>,
        own: &mut FxHashSet<GlobalId>,
        on_offer: &FxHashMap<GlobalId, Site>,
    ) {
        // A copy would not share a variable that has not been moved to module scope.
        let is_stateless = |global| match self.globals[global].item(&self.merged.module) {
            Item::Function(Function { body: Some(body), .. }) => body
                .variables()
                .all(|it| matches!(it.space, Space::Reg | Space::Local | Space::Param)),
            _ => false,
        };
        let mut at = 0;
        while let Some(&(_, caller)) = members.get(at) {
            for callee in self.references.uses(caller).iter().map(|it| it.target) {
                if let Some(&site) = on_offer.get(&callee)
                    && is_stateless(callee)
                    && own.insert(callee)
                {
                    members.push((site, callee));
                }
            }
            at += 1;
        }
    }

    /// A function that nothing calls, and that takes the addresses of the [`Plan::taken_recursions`] which no member
    /// takes. In the recursion itself that would change the code of its callers.
    fn address_taker(&self, members: &[(Site, GlobalId)], plan: &Plan<'_>) -> Option<Function> {
        let uses = members.iter().flat_map(|&(_, global)| self.references.uses(global));
        let taken =
            FxHashSet::from_iter(uses.filter(|it| it.kind == UseKind::Address).map(|it| it.target));
        let lacking = members.iter().filter(|(site, global)| {
            plan.taken_recursions.contains(site) && !taken.contains(global)
        });
        let lacking = Vec::from_iter(lacking.map(|&(_, global)| self.globals[global].name));
        (!lacking.is_empty()).then(|| {
            let mut function = Function::new(FunctionKind::Device, self.address_taker);
            self.take_addresses(function.body.insert(Body::default()), lacking);
            function
        })
    }

    /// ptxas leaves an `.extern` function of a `.calltargets` list out of the call graph unless something else
    /// names it. The kernel would then lack that function's registers, stack and shared memory.
    fn mention_targets(&self, body: &mut Body, is_foreign: &dyn Fn(Name) -> bool) {
        let lists = body.statements.iter().filter_map(|it| match it.kind {
            StatementKind::CallTargets(_, list) => Some(list),
            _ => None,
        });
        let mut seen = FxHashSet::default();
        let targets =
            lists.flat_map(OperandList::iter).filter_map(|id| body.operands.get(id).name());
        let targets = Vec::from_iter(targets.filter(|&name| is_foreign(name) && seen.insert(name)));
        if !targets.is_empty() {
            self.take_addresses(body, targets);
        }
    }

    /// ptxas notes that they are taken, and makes no code for it.
    fn take_addresses(&self, body: &mut Body, targets: Vec<Name>) {
        let ((mnemonic, ty), register) = (self.address_move, self.parameter);
        let declaration =
            StatementKind::Variable(Box::new(Variable::new(Space::Reg, ty, register)));
        let mut mentions = vec![StatementKind::OpenScope, declaration];
        for target in targets {
            let operands = body.operands.list([register, target].map(Operand::Name));
            mentions.push(StatementKind::Instruction(Instruction::new(mnemonic, operands)));
        }
        mentions.push(StatementKind::CloseScope);
        body.statements.splice(..0, mentions.into_iter().map(Statement::from));
    }

    /// Counts files and lines within the part, and returns the files and strings that it names.
    fn renumber_lines(&self, bodies: &mut [Function], plan: &Plan<'_>, part: &Part) -> Vec<Item> {
        let Some(table) = plan.line_table(part) else { return Vec::new() };
        let (mut files, mut labels, mut entries) =
            (FxHashMap::default(), FxHashSet::default(), Vec::new());
        let ranges = &self.merged.line_ranges;
        let mut renumber = |position: &mut Position| {
            let next = files.len() as u32 + 1;
            position.file = *files.entry(position.file).or_insert(next);
            if let Some(range) =
                ranges.partition_point(|&(before, _)| before < position.line).checked_sub(1)
            {
                position.line = table.number(ranges[range].1, position.line - ranges[range].0);
            }
        };
        for statement in
            bodies.iter_mut().flat_map(|it| &mut it.body).flat_map(|it| &mut it.statements)
        {
            let StatementKind::Loc(position, inlined) = &mut statement.kind else { continue };
            renumber(position);
            let Some(inlined) = inlined else { continue };
            renumber(&mut inlined.at);
            if let Base::Name(label) = inlined.function_name.base
                && labels.insert(label)
            {
                let data =
                    [Data::Label(label)].into_iter().chain(self.strings.get(&label).cloned());
                entries.extend(data.map(|data| SectionEntry { data, span: Span::NONE }));
            }
        }

        let module = &self.merged.module;
        let mut named =
            Vec::from_iter(self.unnamed.iter().filter_map(|&at| match &module.items[at] {
                Item::File(file) => Some(File::new(*files.get(&file.index)?, file.path)),
                _ => None,
            }));
        named.sort_by_key(|file| file.index);
        let mut strings =
            module.names.find_symbol(STRINGS).filter(|_| !entries.is_empty()).map(Section::new);
        strings.iter_mut().for_each(|section| section.entries.append(&mut entries));
        named.into_iter().map(Item::File).chain(strings.map(Item::Section)).collect()
    }
}

/// How a part declares what it does not define. Parameters are named from `stem`.
pub(super) fn declaration(item: &Item, symbol: &Global, stem: Name) -> Item {
    let mut declaration = declaration_of(item);
    match &mut declaration {
        // It has no initialiser, so every part can have a copy, and one of those is kept.
        Item::Variable(variable) if symbol.is_shared() && symbol.is_defined => {
            variable.linkage = Some(Linkage::Weak)
        }
        Item::Function(Function { signature, .. }) => {
            let slots = signature.results.iter_mut().chain(&mut signature.parameters);
            (0..).zip(slots).for_each(|(number, slot)| slot.name = stem.numbered(number));
        }
        _ => {}
    }
    declaration
}
