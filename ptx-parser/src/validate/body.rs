//! The statements of one function.

use rustc_hash::{FxHashMap, FxHashSet};

use super::codes::{INVALID_SIGNATURE, INVALID_TARGET_LIST, UNBALANCED_SCOPE};
use super::features::Feature;
use super::initialisers::Referent;
use super::validator::Validator;
use crate::ast::{
    Body, Function, Name, OperandId, OperandList, Space, Statement, StatementKind, Variable,
    is_call,
};
use crate::scope::{Binding, Bindings, LocalId};
use crate::source::Span;

/// One function, and what its statements so far have done.
pub(super) struct Scope<'a, 'b> {
    pub(super) function: &'a Function,
    pub(super) body: &'a Body,
    pub(super) bindings: &'b Bindings,
    /// The `.param` variables that have been the result of a call.
    pub(super) received: FxHashSet<LocalId>,
    /// The names that have been reported as undeclared.
    pub(super) undeclared: FxHashSet<Name>,
    /// The index of the `{` of each open scope.
    open: Vec<usize>,
    /// For each scope and stem, the single variable with the lowest number.
    numbered: FxHashMap<(Option<usize>, Name), &'a Variable>,
}

impl<'a> Scope<'a, '_> {
    /// The statement that an operand's label stands for.
    pub(super) fn label(&self, operand: OperandId) -> Option<&'a Statement> {
        match self.bindings[operand] {
            Binding::Label(at) => Some(&self.body.statements[at as usize]),
            _ => None,
        }
    }
}

impl<'a> Validator<'a> {
    pub(super) fn body(&mut self, function: &'a Function, body: &'a Body, bindings: &Bindings) {
        let mut scope = Scope {
            function,
            body,
            bindings,
            received: FxHashSet::default(),
            undeclared: FxHashSet::default(),
            open: Vec::new(),
            numbered: FxHashMap::default(),
        };
        for duplicate in bindings.duplicates() {
            self.duplicate(duplicate.name, duplicate.first, duplicate.second);
        }
        let mut symbolic = bindings.symbolic();
        for (at, statement) in body.statements.iter().enumerate() {
            while let [(user, operand), rest @ ..] = symbolic
                && *user as usize == at
            {
                self.operand_name(&mut scope, at, *operand);
                symbolic = rest;
            }
            self.statement(&mut scope, at, statement);
            if self.is_full() {
                return;
            }
        }
        if !scope.open.is_empty() {
            self.error(&UNBALANCED_SCOPE, function.name_span, "a scope is never closed");
        }
    }

    #[inline]
    fn statement(&mut self, scope: &mut Scope<'a, '_>, at: usize, statement: &'a Statement) {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Instruction(instruction) => {
                if is_call(self.module.names.bytes(instruction.mnemonic)) {
                    self.call(scope, instruction, span);
                }
            }
            StatementKind::Label(_) => {}
            StatementKind::Loc(position, inlined) => self.loc(*position, inlined.as_deref(), span),
            StatementKind::Variable(variable) => self.declaration(scope, at, variable),
            StatementKind::Prototype(function) => self.local_prototype(function),
            StatementKind::OpenScope => scope.open.push(at),
            StatementKind::CloseScope => {
                if scope.open.pop().is_none() {
                    self.error(&UNBALANCED_SCOPE, span, "a scope is closed that was never opened");
                }
            }
            StatementKind::IntermediateLoc(_) => self.require(Feature::INTERMEDIATE_LOC, span),
            StatementKind::Pragma(pragma) => self.body_pragma(pragma),
            StatementKind::BranchTargets(_, list) => self.branch_targets(scope, *list, span),
            StatementKind::CallTargets(_, list) => self.call_targets(scope, *list, span),
            StatementKind::CallPrototype(_, signature) => self.call_prototype(signature, span),
            StatementKind::Target(directive) => self.restated_target(directive),
        }
    }

    /// Checks that a name is known in its statement.
    #[inline(never)]
    fn operand_name(&mut self, scope: &mut Scope<'a, '_>, at: usize, id: OperandId) {
        let Some(name) = scope.body.operands.get(id).name() else { return };
        let (statements, span) = (&scope.body.statements, scope.body.operands.span(id));
        match scope.bindings[id] {
            Binding::Unbound if self.is_special_register(name) => {}
            Binding::Unbound | Binding::Global(_) => {
                if let Referent::Undeclared = self.global_referent(name) {
                    self.undeclared(scope, name, span);
                }
            }
            Binding::Variable(local) if scope.bindings[local].space == Space::Param => {
                if let Some(instruction) = statements[at].instruction() {
                    self.parameter_use(scope, instruction, id, local);
                }
            }
            Binding::Label(label) if label as usize > at => {
                let table = &statements[label as usize];
                if !matches!(table.kind, StatementKind::Label(_)) {
                    self.used_before_declaration(name, span, table.span, "move the directive up");
                }
            }
            _ => {}
        }
    }

    /// What the name in an operand stands for.
    pub(super) fn referent(&self, scope: &Scope<'a, '_>, operand: OperandId) -> Referent<'a> {
        let name = scope.body.operands.get(operand).name();
        name.map_or(Referent::Undeclared, |name| {
            self.bound_to(scope, scope.bindings[operand], name)
        })
    }

    fn bound_to(&self, scope: &Scope<'a, '_>, binding: Binding, name: Name) -> Referent<'a> {
        match binding {
            Binding::Register(local) | Binding::Variable(local) => {
                let variable = scope.bindings[local].declaration.variable(scope.function);
                variable.map_or(Referent::Undeclared, Referent::Variable)
            }
            Binding::Label(_) => Referent::Label,
            Binding::Prototype(_) => {
                self.declared_function(name).map_or(Referent::Undeclared, Referent::Function)
            }
            Binding::Global(_) | Binding::Unbound => self.global_referent(name),
        }
    }

    #[inline(never)]
    fn declaration(&mut self, scope: &mut Scope<'a, '_>, at: usize, variable: &'a Variable) {
        let addresses = variable.addresses().zip(scope.bindings.initialiser(at));
        let referents =
            addresses.map(|(address, binding)| self.bound_to(scope, binding, address.name));
        self.local_variable(variable, referents.collect());

        // Binding finds `%r1` after `%r<4>`. The other order is found here.
        let key = (scope.open.last().copied(), variable.name.unnumbered());
        match (variable.count, variable.name.number()) {
            (None, Some(_)) => {
                let lowest = scope.numbered.entry(key).or_insert(variable);
                *lowest = std::cmp::min_by_key(*lowest, variable, |single| single.name);
            }
            (Some(count), None) => {
                if let Some(single) =
                    scope.numbered.get(&key).filter(|single| single.name.number() < Some(count))
                {
                    self.duplicate(single.name, single.name_span, variable.name_span);
                }
            }
            _ => {}
        }
    }

    fn local_prototype(&mut self, function: &'a Function) {
        if function.is_kernel() || function.body.is_some() {
            let message = "only the prototype of a device function may stand inside a function";
            self.error(&INVALID_SIGNATURE, function.name_span, message);
        }
        self.function_head(function);
        self.declare_function(function);
    }

    fn branch_targets(&mut self, scope: &Scope<'a, '_>, list: OperandList, span: Span) {
        self.require(Feature::BRANCH_TARGETS, span);
        for member in list.iter() {
            if let Referent::Variable(_) | Referent::Function(_) = self.referent(scope, member) {
                self.error(
                    &INVALID_TARGET_LIST,
                    scope.body.operands.span(member),
                    "`.branchtargets` lists only labels",
                );
            }
        }
    }

    fn call_targets(&mut self, scope: &Scope<'a, '_>, list: OperandList, span: Span) {
        self.require(Feature::CALL_TARGETS, span);
        for member in list.iter() {
            if let Referent::Variable(_) | Referent::Label = self.referent(scope, member) {
                self.error(
                    &INVALID_TARGET_LIST,
                    scope.body.operands.span(member),
                    "`.calltargets` lists only functions",
                );
            }
        }
    }
}
