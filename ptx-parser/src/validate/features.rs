//! The version and target that each directive and declaration needs.
//!
//! Where ptxas takes something earlier than the manual says, these follow ptxas.

use super::codes::FEATURE_UNAVAILABLE;
use super::validator::Validator;
use crate::ast::DirectiveKind;
use crate::source::Span;
use crate::target::{Target, Version};

/// Something outside instructions that came with a version, and needs a GPU from some generation on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Feature {
    pub(super) version: Version,
    pub(super) target: Target,
    pub(super) name: &'static str,
}

impl Feature {
    pub(super) const ADDRESS_SIZE: Self = Self::new("`.address_size`", (2, 3), 10);
    pub(super) const DEBUG: Self = Self::new("the `debug` option", (3, 0), 10);
    pub(super) const TEXTURE_MODE: Self = Self::new("a texture mode", (1, 5), 10);

    pub(super) const WEAK: Self = Self::new("`.weak`", (3, 1), 10);
    pub(super) const COMMON: Self = Self::new("`.common`", (5, 0), 20);
    pub(super) const ALIAS: Self = Self::new("`.alias`", (6, 3), 30);
    pub(super) const MANAGED: Self = Self::new("`.managed`", (4, 0), 30);
    pub(super) const UNIFIED: Self = Self::new("`.unified`", (8, 0), 90);

    pub(super) const B128: Self = Self::new("the type `.b128`", (8, 3), 70);
    pub(super) const F16X2: Self = Self::new("the type `.f16x2`", (4, 2), 53);
    pub(super) const OPAQUE: Self = Self::new("a texture, sampler or surface type", (1, 5), 10);

    pub(super) const GENERIC: Self = Self::new("`generic()`", (3, 1), 10);
    pub(super) const MASK: Self = Self::new("a mask in an initialiser", (7, 1), 10);
    pub(super) const KERNEL_ADDRESS: Self =
        Self::new("a kernel's address in an initialiser", (3, 1), 35);

    pub(super) const KERNEL_PARAMETERS: Self = Self::new("a kernel's parameter list", (1, 4), 10);
    pub(super) const LARGE_PARAMETERS: Self =
        Self::new("more than 4352 bytes of parameters", (8, 1), 70);
    pub(super) const POINTER: Self = Self::new("`.ptr`", (2, 2), 10);
    pub(super) const FUNCTION_PARAMETERS: Self =
        Self::new("`.param` on a device function", (2, 0), 20);
    pub(super) const UNSIZED_PARAMETER: Self = Self::new("a parameter without a size", (6, 0), 30);

    pub(super) const BRANCH_TARGETS: Self = Self::new("`.branchtargets`", (6, 0), 30);
    pub(super) const CALL_TARGETS: Self = Self::new("`.calltargets`", (2, 1), 20);
    pub(super) const CALL_PROTOTYPE: Self = Self::new("`.callprototype`", (2, 1), 20);
    pub(super) const PRAGMA: Self = Self::new("`.pragma`", (2, 0), 10);

    pub(super) const FILE_STAMP: Self = Self::new("a timestamp in `.file`", (3, 2), 10);
    pub(super) const INLINED_AT: Self = Self::new("`inlined_at`", (7, 0), 10);
    pub(super) const INTERMEDIATE_LOC: Self = Self::new("`.loc_intermediate`", (9, 4), 10);
    pub(super) const INTERMEDIATE_SOURCE: Self =
        Self::new("`.nv_intermediate_source_section`", (9, 4), 10);
    pub(super) const SECTION: Self = Self::new("`.section`", (2, 0), 10);
    pub(super) const SECTION_OFFSET: Self =
        Self::new("an offset from a label in a section", (3, 2), 10);
    pub(super) const SECTION_LABEL: Self = Self::new("a label in a section", (7, 0), 10);
    pub(super) const SECTION_DIFFERENCE: Self = Self::new("a difference of labels", (7, 5), 10);
    pub(super) const SECTION_NEGATIVE: Self =
        Self::new("a negative number in a section", (7, 5), 10);

    pub(super) const fn new(name: &'static str, (major, minor): (u8, u8), sm: u16) -> Self {
        Self { version: Version::new(major, minor), target: Target::sm(sm), name }
    }

    pub(super) fn allows(self, version: Version, target: Target) -> bool {
        version.in_effect() >= self.version && target.number() >= self.target.number()
    }
}

/// The first version and target that have the directive or type `keyword`, unless all do.
pub(crate) fn directive_gate(keyword: &str) -> Option<(Version, Target)> {
    const NAMED_BY_KEYWORD: [Feature; 16] = [
        Feature::ADDRESS_SIZE,
        Feature::WEAK,
        Feature::COMMON,
        Feature::ALIAS,
        Feature::MANAGED,
        Feature::UNIFIED,
        Feature::B128,
        Feature::F16X2,
        Feature::POINTER,
        Feature::BRANCH_TARGETS,
        Feature::CALL_TARGETS,
        Feature::CALL_PROTOTYPE,
        Feature::PRAGMA,
        Feature::INTERMEDIATE_LOC,
        Feature::INTERMEDIATE_SOURCE,
        Feature::SECTION,
    ];
    let quoted = format!("`{keyword}`");
    let feature = DirectiveKind::from_keyword(keyword)
        .map(super::directives::feature)
        .or_else(|| NAMED_BY_KEYWORD.into_iter().find(|feature| feature.name.ends_with(&quoted)))?;
    Some((feature.version, feature.target))
}

impl Validator<'_> {
    /// Notes the use of a feature. Only its first use is reported, since one edit of the header mends all.
    pub(super) fn require(&mut self, feature: Feature, span: Span) {
        self.require_as(feature, span, None);
    }

    /// [`Self::require`], with other words than the feature's name for what needs it.
    pub(super) fn require_as(&mut self, feature: Feature, span: Span, subject: Option<String>) {
        if self.features.iter().any(|(seen, _)| *seen == feature) {
            return;
        }
        self.features.push((feature, span));
        let (header, target) = (&self.module.header, self.target);
        if feature.allows(header.version, target) || self.damage.hides_header() {
            return;
        }
        let old_version = header.version < feature.version;
        let old_target = target.number() < feature.target.number();
        let needs = match (old_version, old_target) {
            (true, true) => format!(".version {} and {}", feature.version, feature.target),
            (true, false) => format!(".version {}", feature.version),
            (false, _) => feature.target.to_string(),
        };
        let subject = subject.as_deref().unwrap_or(feature.name);
        let mut error =
            self.error(&FEATURE_UNAVAILABLE, span, format!("{subject} needs {needs} or later"));
        if old_version {
            error =
                error.related(header.version_span, format!("the version is {}", header.version));
        }
        if old_target {
            error.related(header.target.span, format!("the target is {target}"));
        }
    }
}
