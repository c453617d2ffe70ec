//! What each symbol is to the splitter, what each kernel reaches, and whether to split at all.

use fatbin_writer::SCAFFOLD_PREFIX;
use ptx_parser::ast::{Attribute, Item, Linkage, Module, Name, Space};
use ptx_parser::ast::{StatementKind, TargetOption, Variable};
use ptx_parser::scope::{GlobalId, Globals, References, Use, UseKind};

use super::WhyWhole;
use crate::graph::Graph;

/// Parts repeat the functions that kernels share, and placeholders. Together they may hold this
/// many times the module's statements, or the number below if that is more.
const MAX_GROWTH: usize = 8;
const ALWAYS_AFFORDABLE: usize = 4_000_000;

const OPAQUE: &str = "a texture, sampler or surface reference";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Kernel,
    Function,
    /// A function without a body, which the driver supplies.
    External,
    Global,
    Constant,
    Shared,
    DynamicShared,
}

pub(super) struct Node {
    pub(super) role: Role,
    /// Its declarations and its definition, as indices of items.
    pub(super) items: Vec<usize>,
    /// Whether it is, or declares, static shared memory.
    pub(super) has_shared: bool,
    /// Its statements, and one more.
    weight: usize,
}

pub(super) struct Kernel {
    pub(super) id: GlobalId,
    /// Itself and all that it uses, however indirectly, in the order of declaration.
    pub(super) reach: Vec<GlobalId>,
    /// The statements that ptxas compiles for it.
    pub(super) weight: usize,
}

pub(super) struct Survey<'m> {
    pub(super) module: &'m Module,
    pub(super) globals: &'m Globals,
    references: &'m References,
    nodes: Vec<Node>,
    /// In the order of declaration.
    pub(super) kernels: Vec<Kernel>,
    /// The statements that the parts may hold besides those that the kernels reach.
    pub(super) allowance: usize,
}

impl<'m> Survey<'m> {
    pub(super) fn new(module: &'m Module, graph: &'m Graph) -> Result<Self, WhyWhole> {
        let (globals, references) = (&graph.globals, graph.references(module));
        let (nodes, kernels) = (Vec::new(), Vec::new());
        let mut survey = Self { module, globals, references, nodes, kernels, allowance: 0 };
        survey.check_items()?;
        let nodes = survey.globals.iter().map(|(id, _)| survey.describe(id));
        survey.nodes = nodes.collect::<Result<_, _>>()?;
        for (at, item) in module.items.iter().enumerate() {
            if let Some(id) = survey.globals.of_item(item) {
                survey.nodes[id.index()].items.push(at);
            }
        }
        survey.follow_kernels()?;
        Ok(survey)
    }

    pub(super) fn node(&self, id: GlobalId) -> &Node {
        &self.nodes[id.index()]
    }

    /// The definition, or else the first declaration.
    pub(super) fn item(&self, id: GlobalId) -> &'m Item {
        self.globals[id].item(self.module)
    }

    /// The variables of one role, in the order of declaration.
    pub(super) fn variables(&self, role: Role) -> impl Iterator<Item = (GlobalId, &'m Variable)> {
        let ids =
            self.globals.iter().map(|(id, _)| id).filter(move |&id| self.node(id).role == role);
        ids.filter_map(|id| Some((id, self.item(id).variable()?)))
    }

    /// What no kernel reaches, with all that it uses.
    pub(super) fn leftovers(&self) -> Vec<GlobalId> {
        let mut reached = vec![false; self.nodes.len()];
        self.kernels.iter().flat_map(|it| &it.reach).for_each(|id| reached[id.index()] = true);
        let roots = self.globals.iter().map(|(id, _)| id).filter(|id| !reached[id.index()]);
        self.reach(roots)
    }

    fn reach(&self, roots: impl IntoIterator<Item = GlobalId>) -> Vec<GlobalId> {
        let mut reach = self.references.reachable(roots);
        reach.sort_unstable();
        reach
    }

    fn follow_kernels(&mut self) -> Result<(), WhyWhole> {
        let weight: usize = self.nodes.iter().map(|node| node.weight).sum();
        self.allowance = weight.saturating_mul(MAX_GROWTH).max(ALWAYS_AFFORDABLE);
        for (id, _) in self.globals.iter() {
            if self.node(id).role == Role::Kernel {
                let reach = self.reach([id]);
                let weight = reach.iter().map(|&id| self.node(id).weight).sum();
                self.allowance =
                    self.allowance.checked_sub(weight).ok_or(WhyWhole::TooRepetitive)?;
                self.kernels.push(Kernel { id, reach, weight });
            }
        }
        Ok(())
    }

    fn check_items(&self) -> Result<(), WhyWhole> {
        for &option in &self.module.header.target.options {
            match option {
                TargetOption::TexmodeUnified => {}
                TargetOption::Debug => return Err(WhyWhole::DebugInformation),
                // In OpenCL's texture mode, for one, ptxas keeps `.const` data in another way.
                _ => return Err(WhyWhole::TargetOption(option)),
            }
        }
        self.module.items.iter().try_for_each(|item| match item {
            Item::Function(_) | Item::Variable(_) | Item::Pragma(_) => Ok(()),
            Item::Alias(alias) => Err(self.unusual(alias.name, "an alias")),
            _ => Err(WhyWhole::DebugInformation),
        })
    }

    fn describe(&self, id: GlobalId) -> Result<Node, WhyWhole> {
        self.check_name(self.globals[id].name)?;
        self.references.uses(id).iter().try_for_each(|used| self.check_use(used))?;
        let role = match self.item(id) {
            Item::Variable(variable) => self.role_of(variable)?,
            // ptxas then does without its calling convention in every kernel of the module.
            Item::Function(function) if function.signature.results.len() > 1 => {
                return Err(self.unusual(function.name, "a function with several results"));
            }
            Item::Function(function) if function.body.is_none() => Role::External,
            Item::Function(function) if function.is_kernel() => Role::Kernel,
            _ => Role::Function,
        };
        let function = self.item(id).function();
        let mut parameters = function.iter().flat_map(|function| &function.signature.parameters);
        parameters.try_for_each(|parameter| self.check_parameter(parameter))?;
        let body = function.and_then(|function| function.body.as_ref());
        let mut has_shared = role == Role::Shared;
        if let Some(body) = body {
            body.statements.iter().try_for_each(|it| self.check_statement(&it.kind))?;
            has_shared = body.variables().any(|variable| variable.space == Space::Shared);
        }
        let weight = 1 + body.map_or(0, |body| body.statements.len());
        Ok(Node { role, items: Vec::new(), has_shared, weight })
    }

    fn check_use(&self, used: &Use) -> Result<(), WhyWhole> {
        match self.item(used.target).function() {
            Some(function) if function.is_kernel() || used.kind != UseKind::Call => {
                Err(WhyWhole::AddressTaken(self.text(function.name)))
            }
            _ => Ok(()),
        }
    }

    fn check_parameter(&self, parameter: &Variable) -> Result<(), WhyWhole> {
        if parameter.ty.is_opaque() {
            return Err(self.unusual(parameter.name, OPAQUE));
        }
        // ptxas then moves every `.const` variable whose address is taken to global memory.
        if parameter.pointer.is_some_and(|pointer| pointer.space == Some(Space::Const)) {
            return Err(self.unusual(parameter.name, "a parameter that points to `.const` data"));
        }
        Ok(())
    }

    fn role_of(&self, variable: &Variable) -> Result<Role, WhyWhole> {
        let unusual = |what| Err(self.unusual(variable.name, what));
        let is_extern = variable.linkage == Some(Linkage::Extern);
        match variable.space {
            _ if variable.ty.is_opaque() => unusual(OPAQUE),
            _ if variable.count.is_some() => unusual("a range of variables"),
            _ if variable.attributes.iter().any(|&it| it != Attribute::Managed) => {
                unusual("a variable with one address on host and device")
            }
            Space::Shared if is_extern && variable.size().is_none() => Ok(Role::DynamicShared),
            _ if is_extern => unusual("not defined"),
            Space::Global => Ok(Role::Global),
            Space::Const => Ok(Role::Constant),
            Space::Shared => Ok(Role::Shared),
            _ => unusual("at module scope but not `.global`, `.const` or `.shared`"),
        }
    }

    fn check_statement(&self, statement: &StatementKind) -> Result<(), WhyWhole> {
        match statement {
            StatementKind::CallPrototype(..) | StatementKind::CallTargets(..) => {
                Err(WhyWhole::IndirectCall)
            }
            StatementKind::Variable(variable) => {
                self.check_name(variable.name)?;
                if matches!(variable.space, Space::Global | Space::Const) {
                    // ptxas gives it a symbol with a number that depends on the whole module.
                    return Err(self.unusual(variable.name, "data declared inside a function"));
                }
                if variable.linkage == Some(Linkage::Extern) {
                    return Err(self.unusual(variable.name, "`.extern` inside a function"));
                }
                Ok(())
            }
            StatementKind::Prototype(function) => {
                Err(self.unusual(function.name, "declared inside a function"))
            }
            StatementKind::Target(_) => Err(WhyWhole::TargetRestated),
            StatementKind::Loc(..) | StatementKind::IntermediateLoc(_) => {
                Err(WhyWhole::DebugInformation)
            }
            other => other.label().map_or(Ok(()), |name| self.check_name(name)),
        }
    }

    fn check_name(&self, name: Name) -> Result<(), WhyWhole> {
        match self.module.names.text(name.stem()).starts_with(SCAFFOLD_PREFIX) {
            true => Err(self.unusual(name, "named like the splitter's own symbols")),
            false => Ok(()),
        }
    }

    fn unusual(&self, name: Name, what: &'static str) -> WhyWhole {
        WhyWhole::Unusual { name: self.text(name), what }
    }

    pub(super) fn text(&self, name: Name) -> String {
        self.module.names.string(name)
    }
}
