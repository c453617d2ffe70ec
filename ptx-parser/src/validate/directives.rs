//! The directives between a function's parameters and its body.

use std::ops::RangeInclusive;

use super::codes::INVALID_DIRECTIVE;
use super::features::Feature;
use super::validator::Validator;
use crate::ast::{Argument, Directive, DirectiveKind, Function, Signature};
use crate::target::Version;

const LANGUAGES: [&str; 9] = [
    "unknown",
    "ptx",
    "nvvm",
    "cuda c++",
    "cuda c++ tile",
    "tile ir",
    "python-cutile",
    "fortran",
    "optix",
];
const EXCLUSIVE: [[DirectiveKind; 2]; 2] = [
    [DirectiveKind::MaxNTid, DirectiveKind::ReqNTid],
    [DirectiveKind::ReqNCtaPerCluster, DirectiveKind::MaxClusterRank],
];

/// What directives are attached to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Kernel,
    KernelPrototype,
    Function,
    /// The prototype of a device function, or a `.callprototype`.
    Prototype,
}

impl Owner {
    pub(super) fn of(function: &Function) -> Self {
        match (function.is_kernel(), function.body.is_some()) {
            (true, true) => Self::Kernel,
            (true, false) => Self::KernelPrototype,
            (false, true) => Self::Function,
            (false, false) => Self::Prototype,
        }
    }
}

struct Rule {
    feature: Feature,
    arguments: RangeInclusive<usize>,
    values: RangeInclusive<u64>,
}

pub(super) fn feature(kind: DirectiveKind) -> Feature {
    rule(kind).feature
}

fn rule(kind: DirectiveKind) -> Rule {
    use DirectiveKind::*;
    const MAX: u64 = u32::MAX as u64;
    let (name, version, sm, arguments, values) = match kind {
        MaxNReg => ("`.maxnreg`", (1, 3), 10, 1..=1, 1..=MAX),
        MaxNTid => ("`.maxntid`", (1, 3), 10, 1..=3, 1..=MAX),
        ReqNTid => ("`.reqntid`", (2, 1), 10, 1..=3, 1..=MAX),
        MinNCtaPerSm => ("`.minnctapersm`", (2, 0), 10, 1..=1, 1..=MAX),
        MaxNCtaPerSm => ("`.maxnctapersm`", (1, 3), 10, 1..=1, 1..=MAX),
        MinPerCtaMemory => ("`.minperctamemory`", (9, 4), 80, 1..=1, 0..=MAX),
        ReqNCtaPerCluster => ("`.reqnctapercluster`", (7, 8), 90, 1..=3, 0..=MAX),
        MaxClusterRank => ("`.maxclusterrank`", (7, 8), 90, 1..=1, 0..=MAX),
        ExplicitCluster => ("`.explicitcluster`", (7, 8), 90, 0..=0, 0..=0),
        BlocksAreClusters => ("`.blocksareclusters`", (9, 0), 90, 0..=0, 0..=0),
        NoReturn => ("`.noreturn`", (6, 4), 30, 0..=0, 0..=0),
        AbiPreserve => ("`.abi_preserve`", (9, 0), 80, 1..=1, 0..=237),
        AbiPreserveControl => ("`.abi_preserve_control`", (9, 0), 80, 1..=1, 0..=11),
        Language => ("`.language`", (9, 2), 10, 1..=usize::MAX, 0..=10),
        Pragma => {
            return Rule { feature: Feature::PRAGMA, arguments: 1..=usize::MAX, values: 0..=0 };
        }
    };
    Rule { feature: Feature::new(name, version, sm), arguments, values }
}

impl Validator<'_> {
    pub(super) fn directives(&mut self, signature: &Signature, owner: Owner) {
        let mut seen = Vec::new();
        for directive in &signature.directives {
            let fault = placement_fault(directive.kind, owner)
                .or_else(|| self.argument_fault(directive))
                .or_else(|| self.context_fault(directive.kind, signature, &seen));
            match fault {
                Some(fault) => {
                    _ = self.error(
                        &INVALID_DIRECTIVE,
                        directive.span,
                        format!("`{}` {fault}", directive.kind),
                    )
                }
                None => self.require(rule(directive.kind).feature, directive.span),
            }
            if directive.kind == DirectiveKind::Pragma {
                self.kernel_pragma(directive);
            }
            if !seen.contains(&directive.kind) {
                seen.push(directive.kind);
            }
        }
        for kinds in EXCLUSIVE {
            if let [Some(one), Some(other)] = kinds.map(|kind| signature.directive(kind)) {
                let message = format!("`{}` and `{}` exclude each other", one.kind, other.kind);
                self.error(&INVALID_DIRECTIVE, one.span.max(other.span), message)
                    .related(one.span.min(other.span), "the other one");
            }
        }
    }

    fn argument_fault(&self, directive: &Directive) -> Option<String> {
        let Rule { arguments, values, .. } = rule(directive.kind);
        if !arguments.contains(&directive.arguments.len()) {
            return Some(match arguments.end() {
                0 => "takes no argument".to_owned(),
                1 => "takes one number".to_owned(),
                3 => "takes one to three numbers".to_owned(),
                _ => "needs an argument".to_owned(),
            });
        }
        directive.arguments.iter().find_map(|argument| match (*argument, directive.kind) {
            (Argument::Integer(value), _) => (!values.contains(&value)).then(|| {
                format!("takes a number from {} to {}, not {value}", values.start(), values.end())
            }),
            (Argument::String(_), DirectiveKind::Pragma) => None,
            (Argument::String(language), DirectiveKind::Language) => {
                let language = self.module.names.text(language);
                let is_known = LANGUAGES.iter().any(|known| known.eq_ignore_ascii_case(language));
                (!is_known && !self.is_newer_than_table())
                    .then(|| format!("takes one of {}, not \"{language}\"", LANGUAGES.join(", ")))
            }
            (Argument::String(_), _) => Some("takes a number, not a string".to_owned()),
        })
    }

    /// `before` has the kinds of the directives before this one.
    fn context_fault(
        &self,
        kind: DirectiveKind,
        signature: &Signature,
        before: &[DirectiveKind],
    ) -> Option<String> {
        use DirectiveKind::*;
        let fault = match kind {
            MaxNCtaPerSm if self.module.version() >= Version::new(2, 1) => {
                "was replaced by `.minnctapersm` in .version 2.1"
            }
            NoReturn if !signature.results.is_empty() => {
                "cannot stand on a function that has a result"
            }
            _ if kind.belongs_to_prototype() && before.contains(&kind) => "is given twice",
            NoReturn if !before.is_empty() => "must be the first directive",
            BlocksAreClusters
                if !before.contains(&kind)
                    && [ReqNTid, ReqNCtaPerCluster]
                        .iter()
                        .any(|&kind| signature.directive(kind).is_none()) =>
            {
                "needs both `.reqntid` and `.reqnctapercluster`"
            }
            _ => return None,
        };
        Some(fault.to_owned())
    }
}

fn placement_fault(kind: DirectiveKind, owner: Owner) -> Option<String> {
    let fault = match owner {
        Owner::Kernel | Owner::KernelPrototype if kind.belongs_to_prototype() => {
            "is for device functions, not kernels"
        }
        _ if kind.belongs_to_prototype() => return None,
        Owner::Function | Owner::Prototype if kind != DirectiveKind::Language => {
            "is for kernels, not device functions"
        }
        Owner::KernelPrototype | Owner::Prototype => {
            "belongs on the definition, not on a prototype"
        }
        Owner::Kernel | Owner::Function => return None,
    };
    Some(fault.to_owned())
}
