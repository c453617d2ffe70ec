//! `.version`, `.target` and `.address_size`, and the real GPUs that the module is meant for.

use super::codes::{
    INVALID_HEADER, UNKNOWN_TARGET, UNKNOWN_VERSION, VERSION_TOO_OLD, WRONG_ARCHITECTURE,
};
use super::features::Feature;
use super::validator::Validator;
use crate::ast::{TargetDirective, TargetOption};
use crate::source::Span;
use crate::target::{Suffix, Target, Version};

impl Validator<'_> {
    pub(super) fn header(&mut self) {
        if self.damage.hides_header() {
            return;
        }
        let header = &self.module.header;
        self.version(header.version, header.version_span);
        self.target_directive(&header.target);
        for &real in &self.options.architectures {
            self.architecture(real, &header.target);
        }
        if let Some(size) = header.address_size {
            self.address_size(size, header.address_size_span);
        }
    }

    /// Whether the header is beyond the table, so that the table's word on an instruction counts for little.
    pub(super) fn is_newer_than_table(&self) -> bool {
        self.module.version() > Version::LATEST || may_be_new(self.target)
    }

    pub(super) fn has_independent_textures(&self) -> bool {
        self.module.header.target.options.contains(&TargetOption::TexmodeIndependent)
    }

    fn version(&mut self, version: Version, span: Span) {
        if version > Version::LATEST {
            let message =
                format!(".version {version} is newer than {}, the newest known", Version::LATEST);
            self.unknown(&UNKNOWN_VERSION, span, message);
        } else if !version.is_known() {
            let next = Version::known().find(|&known| known > version);
            self.error(&UNKNOWN_VERSION, span, format!("there is no .version {version}"))
                .help(next.map(|next| format!("the next one is {next}")));
        }
    }

    /// A `.target` inside a function. It cannot ask for more than the module is assembled for.
    pub(super) fn restated_target(&mut self, directive: &TargetDirective) {
        self.target_directive(directive);
        let declared = [self.module.target()];
        let reals = &self.options.architectures;
        for &real in if reals.is_empty() { &declared[..] } else { reals } {
            self.architecture(real, directive);
        }
        if directive.options.contains(&TargetOption::TexmodeIndependent)
            && !self.has_independent_textures()
        {
            self.error(
                &INVALID_HEADER,
                directive.span,
                "the texture mode cannot change within a module",
            );
        }
        self.target = directive.target;
    }

    fn target_directive(&mut self, directive: &TargetDirective) {
        let (target, span, header) = (directive.target, directive.span, &self.module.header);
        match target.first_version() {
            None => self.unknown_target(target, span),
            Some(first) if header.version.in_effect() < first => {
                self.error(
                    &VERSION_TOO_OLD,
                    span,
                    format!("{target} needs .version {first} or later"),
                )
                .related(header.version_span, format!("the version is {}", header.version));
            }
            Some(_) => {}
        }
        for option in &directive.options {
            match option {
                TargetOption::Debug => {
                    self.require(Feature::DEBUG, span);
                    self.debug.promised.get_or_insert(span);
                }
                TargetOption::MapF64ToF32 if target.number() >= 13 => {
                    self.error(
                        &INVALID_HEADER,
                        span,
                        format!("`{option}` is only for targets before sm_13"),
                    );
                }
                TargetOption::MapF64ToF32 => {}
                _ => self.require(Feature::TEXTURE_MODE, span),
            }
        }
        let modes = [TargetOption::TexmodeUnified, TargetOption::TexmodeIndependent];
        if modes.iter().all(|mode| directive.options.contains(mode)) {
            self.error(
                &INVALID_HEADER,
                span,
                format!("`{}` and `{}` exclude each other", modes[0], modes[1]),
            );
        }
    }

    fn unknown_target(&mut self, target: Target, span: Span) {
        let plain = target.with_suffix(Suffix::None);
        if plain.is_known() {
            self.error(
                &UNKNOWN_TARGET,
                span,
                format!("{plain} has no `{}` variant", target.suffix()),
            )
            .hint("`a` targets begin with sm_90a, and `f` targets with sm_100f");
        } else {
            let below =
                Target::known().rfind(|known| known.suffix() == Suffix::None && *known < target);
            let message = format!("{target} is not a known target");
            let error = if may_be_new(target) {
                self.unknown(&UNKNOWN_TARGET, span, message)
            } else {
                self.error(&UNKNOWN_TARGET, span, message)
            };
            error.help(below.map(|below| format!("the nearest one below it is {below}")));
        }
    }

    fn architecture(&mut self, real: Target, directive: &TargetDirective) {
        let target = directive.target;
        if target.assembles_for(real) {
            return;
        }
        let plain = target.with_suffix(Suffix::None);
        let (label, help) = match target.suffix() {
            _ if real.number() < target.number() => (
                format!("for {plain} and later"),
                format!("generate the PTX for {real} or an earlier target"),
            ),
            Suffix::Arch if real.number() == target.number() => {
                ("needs the `a` suffix".to_owned(), format!("assemble it for {target}"))
            }
            Suffix::Arch => (
                "for one GPU model only".to_owned(),
                format!(
                    "if the code uses nothing specific to {target}, `.target {plain}` serves later GPUs too"
                ),
            ),
            _ => (
                "for one family only".to_owned(),
                format!(
                    "if the code uses nothing specific to the family, `.target {plain}` serves later GPUs too"
                ),
            ),
        };
        let message = format!("PTX for {target} cannot be assembled for {real}");
        self.error(&WRONG_ARCHITECTURE, directive.span, message).label(label).help(help);
    }

    fn address_size(&mut self, size: u32, span: Span) {
        self.require(Feature::ADDRESS_SIZE, span);
        let message = match size {
            64 => return,
            32 => "ptxas no longer assembles 32-bit code".to_owned(),
            _ => format!("an address cannot have {size} bits"),
        };
        self.error(&INVALID_HEADER, span, message).hint("generate the PTX for `.address_size 64`");
    }
}

/// New targets also come between known ones, but not below the oldest that ptxas still makes code for.
fn may_be_new(target: Target) -> bool {
    !target.is_known() && target.number() > 75
}
