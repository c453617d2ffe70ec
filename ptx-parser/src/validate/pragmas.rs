//! The strings of `.pragma`. Inside a function ptxas ignores those that it does not know.

use super::codes::INVALID_PRAGMA;
use super::features::Feature;
use super::validator::Validator;
use crate::ast::{Argument, Directive, Pragma};
use crate::source::Span;

/// The pragmas that stand only in a function's body, and whether each takes a number.
const BODY_PRAGMAS: [(&str, Feature, bool); 4] = [
    ("used_bytes_mask", Feature::new("the pragma `used_bytes_mask`", (8, 3), 50), true),
    ("enable_smem_spilling", Feature::new("the pragma `enable_smem_spilling`", (8, 7), 75), false),
    ("frequency", Feature::new("the pragma `frequency`", (9, 0), 10), true),
    ("mma_throughput", Feature::new("the pragma `mma_throughput`", (9, 3), 10), false),
];

impl Validator<'_> {
    pub(super) fn module_pragma(&mut self, pragma: &Pragma) {
        self.require(Feature::PRAGMA, pragma.span);
        for &string in &pragma.strings {
            let text = self.module.names.text(string);
            if !self.refuse_body_pragma(text, pragma.span) && text != "nounroll" {
                self.unknown(
                    &INVALID_PRAGMA,
                    pragma.span,
                    format!("\"{text}\" is not a pragma for a whole module"),
                )
                .hint("only \"nounroll\" is");
            }
        }
    }

    pub(super) fn kernel_pragma(&mut self, directive: &Directive) {
        for argument in &directive.arguments {
            if let Argument::String(string) = *argument {
                self.refuse_body_pragma(self.module.names.text(string), directive.span);
            }
        }
    }

    pub(super) fn body_pragma(&mut self, pragma: &Pragma) {
        self.require(Feature::PRAGMA, pragma.span);
        for &string in &pragma.strings {
            let (name, argument) = split(self.module.names.text(string));
            let Some(&(_, feature, takes_number)) =
                BODY_PRAGMAS.iter().find(|known| known.0 == name)
            else {
                continue;
            };
            self.require(feature, pragma.span);
            if takes_number && !is_number(argument) {
                let message = format!("the pragma `{name}` takes one number that is not negative");
                self.error(&INVALID_PRAGMA, pragma.span, message);
            }
        }
    }

    fn refuse_body_pragma(&mut self, text: &str, span: Span) -> bool {
        let (name, _) = split(text);
        let is_for_bodies = BODY_PRAGMAS.iter().any(|known| known.0 == name);
        if is_for_bodies {
            self.error(
                &INVALID_PRAGMA,
                span,
                format!("the pragma `{name}` belongs inside a function's body"),
            );
        }
        is_for_bodies
    }
}

fn split(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(name, argument)| (name, argument.trim()))
}

fn is_number(text: &str) -> bool {
    let hexadecimal = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    let (digits, radix) = hexadecimal.map_or((text, 10), |digits| (digits, 16));
    !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix))
}
