//! The lowest `.version` and the targets that a module needs.

use super::CheckOptions;
use super::damage::Damage;
use super::features::Feature;
use super::validator::Validator;
use crate::ast::Module;
use crate::isa;
use crate::source::Span;
use crate::target::{Target, Version};

/// What a module's contents ask of its header, whatever the header says now.
///
/// Instructions that ptxkit does not know ask nothing, so check the module first.
///
/// ```
/// use ptx_parser::{Requirements, Source, Target, Version, parse};
///
/// let text = ".version 9.0 .target sm_90 .entry k() { .reg .b32 r; redux.sync.add.s32 r, r, -1; }";
/// let module = parse(&Source::new("k.ptx", text)).into_result()?;
/// let needs = Requirements::of(&module);
/// assert_eq!(needs.targets().next(), Some(Target::sm(80)));
/// assert_eq!(needs.lowest_version(Target::sm(80)), Some(Version::new(7, 0)));
///
/// let obstacle = needs.unmet(module.version(), Target::sm(75)).next().unwrap();
/// assert!(obstacle.subject().contains("redux"));
/// # Ok::<(), ptx_parser::Diagnostics>(())
/// ```
#[derive(Clone, Debug)]
pub struct Requirements {
    /// In the order of their first uses.
    needs: Vec<Need>,
}

/// One instruction, modifier, special register or directive that not every header allows.
#[derive(Clone, Debug)]
pub struct Need(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Instruction(isa::Requirement),
    Feature(Feature, Span),
}

impl Need {
    /// What is used, in words.
    pub fn subject(&self) -> &str {
        match &self.0 {
            Kind::Instruction(requirement) => requirement.subject(),
            Kind::Feature(feature, _) => feature.name,
        }
    }

    /// Its first use. [`Module::place`] gives the line.
    pub fn span(&self) -> Span {
        match &self.0 {
            Kind::Instruction(requirement) => requirement.span(),
            Kind::Feature(_, span) => *span,
        }
    }

    /// Whether a module with this header may use it.
    pub fn allows(&self, version: Version, target: Target) -> bool {
        match &self.0 {
            Kind::Instruction(requirement) => requirement.allows(version, target),
            Kind::Feature(feature, _) => feature.allows(version, target),
        }
    }
}

impl Requirements {
    /// Collects what a module needs. This costs as much as validating it.
    pub fn of(module: &Module) -> Self {
        let options = CheckOptions::default().allow_newer(true).defer_instructions(true);
        let findings = Validator::run(module, &options, Damage::default());
        let instructions = findings.instructions.into_iter().map(Kind::Instruction);
        let features =
            findings.features.into_iter().map(|(feature, span)| Kind::Feature(feature, span));
        let mut needs: Vec<_> = instructions.chain(features).map(Need).collect();
        needs.sort_by_key(Need::span);
        Self { needs }
    }

    /// What the module uses that this header does not allow, in written order.
    pub fn unmet(&self, version: Version, target: Target) -> impl Iterator<Item = &Need> {
        self.needs.iter().filter(move |need| !need.allows(version, target))
    }

    /// The lowest `.version` under which the module is valid with this `.target`, if there is one.
    pub fn lowest_version(&self, target: Target) -> Option<Version> {
        let first = target.first_version()?;
        Version::released()
            .find(|&version| version >= first && self.unmet(version, target).next().is_none())
    }

    /// The first thing that forces [`Self::lowest_version`], or `None` if it is the target itself.
    pub fn version_reason(&self, target: Target) -> Option<&Need> {
        let (first, lowest) = (target.first_version()?, self.lowest_version(target)?);
        let below = Version::released().rfind(|version| (first..lowest).contains(version))?;
        self.unmet(below, target).next()
    }

    /// Every `.target` under which the module is valid with some `.version`, in ascending order.
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        Target::known().filter(|&target| self.lowest_version(target).is_some())
    }
}
