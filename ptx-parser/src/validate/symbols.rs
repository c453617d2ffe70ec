//! Functions and variables at module scope that are declared more than once, or never defined.

use super::codes::{CONFLICTING_DECLARATION, DUPLICATE_NAME, MISSING_DEFINITION};
use super::signatures::difference;
use super::validator::Validator;
use super::variables::is_unsized;
use crate::ast::{Attribute, Function, Linkage, Name, Variable};
use crate::source::Span;

/// What the declarations of one name have said so far.
#[derive(Clone, Copy)]
pub(super) struct Declared<'a> {
    pub(super) first: First<'a>,
    /// The definition, or for an alias its `.alias`.
    pub(super) definition: Option<Span>,
    pub(super) is_alias: bool,
}

#[derive(Clone, Copy)]
pub(super) enum First<'a> {
    Function(&'a Function),
    Variable(&'a Variable),
}

impl First<'_> {
    pub(super) fn span(self) -> Span {
        match self {
            Self::Function(function) => function.name_span,
            Self::Variable(variable) => variable.name_span,
        }
    }
}

impl<'a> Validator<'a> {
    /// The first declaration of a function so far. One inside a body counts from there on, as in ptxas.
    pub(super) fn declared_function(&self, name: Name) -> Option<&'a Function> {
        match self.symbols.get(&(name, false))?.first {
            First::Function(function) => Some(function),
            First::Variable(_) => None,
        }
    }

    pub(super) fn declare_function(&mut self, function: &'a Function) {
        let (name, span) = (function.name, function.name_span);
        if self.is_special_register(name) {
            self.reserved(name, span);
        }
        let definition = function.body.is_some().then_some(span);
        let Some(earlier) = self.declare((name, false), First::Function(function), definition)
        else {
            return;
        };
        let fault = match (earlier.first, earlier.definition) {
            (First::Variable(_), _) => Some("as a variable".to_owned()),
            (_, Some(first)) if definition.is_some() => return self.duplicate(name, first, span),
            (_, Some(first)) if !earlier.is_alias => {
                let message =
                    format!("`{}` is declared again after its definition", self.text(name));
                self.error(&DUPLICATE_NAME, span, message)
                    .related(first, "defined here")
                    .hint("ptxas takes a prototype only before the definition");
                return;
            }
            (First::Function(first), _) => function_conflict(first, function),
        };
        self.conflict(name, earlier.first, span, fault);
    }

    pub(super) fn declare_variable(&mut self, variable: &'a Variable) {
        let (name, span) = (variable.name, variable.name_span);
        if variable.linkage.is_none() && variable.count.is_none() && self.is_special_register(name)
        {
            self.reserved(name, span);
        }
        let definition = (variable.linkage != Some(Linkage::Extern)).then_some(span);
        if let Some(first) = definition.and_then(|_| self.overlapping_range(variable)) {
            self.duplicate(name, first, span);
        }
        let key = (name, variable.count.is_some());
        let Some(earlier) = self.declare(key, First::Variable(variable), definition) else {
            return;
        };
        let fault = match (earlier.first, earlier.definition) {
            (First::Function(_), _) => Some("as a function".to_owned()),
            (_, Some(first)) if definition.is_some() => return self.duplicate(name, first, span),
            (First::Variable(first), _) => {
                let size = *self.redeclared_sizes.entry(key).or_insert_with(|| first.size());
                variable_conflict(first, size, variable)
            }
        };
        self.conflict(name, earlier.first, span, fault);
    }

    /// The `name<count>` anywhere in the module that also declares this single variable.
    fn overlapping_range(&self, variable: &Variable) -> Option<Span> {
        let range =
            self.globals.find_in_range(variable.name).filter(|_| variable.count.is_none())?;
        Some(self.module.items[self.globals[range].first].span())
    }

    /// Records a declaration, and returns what was known before it.
    fn declare(
        &mut self,
        key: (Name, bool),
        this: First<'a>,
        definition: Option<Span>,
    ) -> Option<Declared<'a>> {
        let earlier = self.symbols.get(&key).copied();
        let entry = self.symbols.entry(key).or_insert(Declared {
            first: this,
            definition,
            is_alias: false,
        });
        entry.definition = entry.definition.or(definition);
        earlier
    }

    pub(super) fn duplicate(&mut self, name: Name, first: Span, second: Span) {
        self.error(&DUPLICATE_NAME, second, format!("`{}` is defined twice", self.text(name)))
            .label("defined again here")
            .related(first, "first defined here");
    }

    fn reserved(&mut self, name: Name, span: Span) {
        self.error(
            &DUPLICATE_NAME,
            span,
            format!("`{}` is the name of a special register", self.text(name)),
        );
    }

    fn conflict(&mut self, name: Name, first: First, span: Span, fault: Option<String>) {
        if let Some(fault) = fault {
            let message = format!("`{}` was declared before {fault}", self.text(name));
            self.error(&CONFLICTING_DECLARATION, span, message)
                .related(first.span(), "the first declaration");
        }
    }

    pub(super) fn missing_definitions(&mut self) {
        let undefined = self.symbols.values().filter_map(|declared| match declared.first {
            First::Function(function) if declared.definition.is_none() => Some(function),
            _ => None,
        });
        let needs_definition = |function: &&Function| {
            function.linkage != Some(Linkage::Extern)
                && !is_driver_function(&self.text(function.name))
        };
        let mut undefined: Vec<_> = undefined.filter(needs_definition).collect();
        undefined.sort_by_key(|function| (function.name_span, function.name));
        for function in undefined {
            let message = format!("`{}` is declared but never defined", self.text(function.name));
            self.error(&MISSING_DEFINITION, function.name_span, message)
                .hint("declare it `.extern` if another module defines it");
        }
    }
}

/// Whether the driver supplies a function of this name, so that no module needs to define it.
pub fn is_driver_function(name: &str) -> bool {
    name.starts_with("__cuda_syscall")
        || DRIVER_FUNCTIONS.split_whitespace().any(|known| known == name)
}

/// The functions that ptxas and nvlink leave to the driver.
const DRIVER_FUNCTIONS: &str = "vprintf vfprintf malloc free __assertfail __profile \
    cudaGraphLaunch cudaGraphSetConditional cudaGraphKernelNodeSetEnabled \
    cudaGraphKernelNodeSetGridDim cudaGraphKernelNodeSetParam cudaGraphKernelNodeUpdatesApply \
    cnpCtxSynchronize cnpDeviceGetAttribute cnpDeviceGetName cnpDeviceGetTotalMem cnpEventCreate \
    cnpEventDestroy cnpEventRecord cnpFuncGetAttribute cnpGetCacheConfig cnpGetDevice \
    cnpGetDeviceCount cnpGetLastError cnpGetLimit cnpGetParameterBuffer cnpGetParameterBufferV2 \
    cnpGetSharedMemConfig cnpLaunchDevice cnpLaunchDeviceV2 cnpSetLastError cnpStreamCreate \
    cnpStreamDestroy cnpStreamWaitEvent";

/// How the first declaration of a function differs from a later one, in words that follow "declared before".
fn function_conflict(first: &Function, later: &Function) -> Option<String> {
    let unified = |function: &Function| {
        function
            .attributes
            .iter()
            .copied()
            .find(|attribute| matches!(attribute, Attribute::Unified(..)))
    };
    let inherits_linkage = later.linkage.is_none() && first.linkage != Some(Linkage::Extern);
    if first.kind != later.kind {
        Some(format!("as `{}`", first.kind))
    } else if first.linkage != later.linkage && !inherits_linkage {
        Some(
            first.linkage.map_or("without linkage".to_owned(), |linkage| format!("as `{linkage}`")),
        )
    } else if unified(first).zip(unified(later)).is_some_and(|(one, other)| one != other) {
        Some("with another `.unified` identifier".to_owned())
    } else {
        difference(&first.signature, &later.signature)
            .map(|difference| format!("with {difference}"))
    }
}

fn variable_conflict(
    first: &Variable,
    first_size: Option<u64>,
    later: &Variable,
) -> Option<String> {
    let is_open = |variable: &Variable| is_unsized(variable) && variable.initialiser.is_empty();
    let same_shape = first.dimensions.len() == later.dimensions.len()
        && first.dimensions.get(1..) == later.dimensions.get(1..)
        && (is_open(first) || is_open(later) || first_size == later.size());
    if (first.ty, first.vector) != (later.ty, later.vector) || !same_shape {
        Some(format!("with the type `{}`", super::arguments::type_text(first)))
    } else if first.linkage == Some(Linkage::Extern) && later.linkage.is_none() {
        Some("as `.extern`, so its definition must be `.visible`, `.weak` or `.common`".to_owned())
    } else {
        None
    }
}
