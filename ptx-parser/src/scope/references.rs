//! The graph of which function or variable refers to which: the call graph, and more.

use super::{Binding, Bindings, GlobalId, Globals};
use crate::ast::{Call, Function, Item, Module, Names, StatementKind};
use crate::source::Span;

/// How one global uses another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UseKind {
    /// A direct call.
    Call,
    /// Any other use by an instruction, a target list or an initialiser. For a function, its address is taken.
    Address,
    /// `.alias`
    Alias,
}

/// One use of a global by another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Use {
    /// The global that is used.
    pub target: GlobalId,
    /// How.
    pub kind: UseKind,
    /// Where.
    pub span: Span,
}

/// What each function and variable at module scope refers to.
///
/// ```
/// use ptx_parser::scope::{Globals, References};
/// use ptx_parser::{Source, parse};
///
/// let text = ".version 8.0 .target sm_80 .func unused() {} .func f() {} .entry k() { call f; }";
/// let module = parse(&Source::new("k.ptx", text)).into_result()?;
/// let globals = Globals::new(&module);
/// let kernel = module.names.find_name("k").and_then(|name| globals.find(name));
/// let reached = References::new(&module, &globals).reachable(kernel);
/// let names: Vec<_> = reached.iter().map(|&id| module.names.string(globals[id].name)).collect();
/// assert_eq!(names, ["k", "f"]);
/// # Ok::<(), ptx_parser::Diagnostics>(())
/// ```
#[derive(Clone, Debug)]
pub struct References {
    uses: Vec<Vec<Use>>,
}

impl References {
    /// Finds every use in the module that `globals` indexes. Debug sections do not count as uses.
    pub fn new(module: &Module, globals: &Globals) -> Self {
        let mut uses = vec![Vec::new(); globals.len()];
        for item in &module.items {
            let Some(user) = globals.of_item(item) else { continue };
            let uses = &mut uses[user.index()];
            let mut add = |target: Option<GlobalId>, kind, span| {
                uses.extend(target.map(|target| Use { target, kind, span }))
            };
            match item {
                Item::Function(function) if function.body.is_some() => {
                    uses_in_function(function, globals, &module.names, &mut add);
                }
                Item::Variable(variable) => {
                    for address in variable.addresses() {
                        add(globals.find(address.name), UseKind::Address, address.span);
                    }
                }
                Item::Alias(alias) => {
                    add(globals.find(alias.target), UseKind::Alias, alias.target_span)
                }
                _ => {}
            }
        }
        Self { uses }
    }

    /// The uses in a global's body or initialiser, in written order.
    pub fn uses(&self, user: GlobalId) -> &[Use] {
        &self.uses[user.index()]
    }

    /// The roots and all that they use, directly or not, each once and nearest first.
    ///
    /// The cost depends on what is reached, not on the size of the module.
    pub fn reachable(&self, roots: impl IntoIterator<Item = GlobalId>) -> Vec<GlobalId> {
        self.reachable_through(roots, |_| true)
    }

    /// [`Self::reachable`], leaving out what `enters` refuses and all that only that leads to.
    pub(crate) fn reachable_through(
        &self,
        roots: impl IntoIterator<Item = GlobalId>,
        enters: impl Fn(GlobalId) -> bool,
    ) -> Vec<GlobalId> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut reached: Vec<_> = roots.into_iter().filter(|&root| seen.insert(root)).collect();
        let mut next = 0;
        while let Some(&user) = reached.get(next) {
            reached.extend(
                self.uses(user)
                    .iter()
                    .map(|used| used.target)
                    .filter(|&target| seen.insert(target) && enters(target)),
            );
            next += 1;
        }
        reached
    }
}

fn uses_in_function(
    function: &Function,
    globals: &Globals,
    names: &Names,
    add: &mut impl FnMut(Option<GlobalId>, UseKind, Span),
) {
    let Some(body) = &function.body else { return };
    let bindings = Bindings::new(function, globals, names);
    let global = |binding| match binding {
        Binding::Global(id) => Some(id),
        Binding::Prototype(at) => match &body.statements[at as usize].kind {
            StatementKind::Prototype(prototype) => globals.find(prototype.name),
            _ => None,
        },
        _ => None,
    };
    let mut symbolic = bindings.symbolic().iter().peekable();
    for (at, statement) in body.statements.iter().enumerate() {
        if let StatementKind::Variable(variable) = &statement.kind {
            for (address, binding) in variable.addresses().zip(bindings.initialiser(at)) {
                add(global(binding), UseKind::Address, address.span);
            }
        }
        while let Some(&(_, id)) = symbolic.next_if(|&&(user, _)| user as usize == at) {
            let Some(target) = global(bindings[id]) else { continue };
            let call = statement
                .instruction()
                .and_then(|instruction| Call::of(instruction, &body.operands, names));
            let kind = if call.is_some_and(|call| call.callee == id) {
                UseKind::Call
            } else {
                UseKind::Address
            };
            add(Some(target), kind, body.operands.span(id));
        }
    }
}
