//! Whether the `.target` of every unit suits the GPU.

use ptx_parser::{Diagnostic, Target};

use crate::codes::WRONG_TARGET;
use crate::input::Unit;

pub(super) fn check(units: &[Unit], arch: Option<Target>, errors: &mut Vec<Diagnostic>) {
    let Some(arch) = arch else { return };
    for unit in units.iter().filter(|it| it.ptx.is_some() && !it.target().assembles_for(arch)) {
        let own = unit.target();
        let error = Diagnostic::error(
            &WRONG_TARGET,
            format!("PTX for {own} cannot be assembled for {arch}"),
        );
        let help = format!("link for {own}, or compile this module for {arch}");
        errors.push(error.in_file(unit.name()).at(unit.place_of_target(), "").with_help(help));
    }
}
