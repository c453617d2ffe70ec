//! The lint rules, as `finish` applies them.

use rustc_hash::FxHashSet;

use super::module::ModuleBuilder;
use crate::lint::{Level, Levels, lint};
use crate::{Diagnostic, Diagnostics, Module, Severity};

/// # Lint rules
///
/// Both methods take the name of a rule, of a group, or `all`. The last call counts.
impl ModuleBuilder {
    /// Keeps [`finish`](Self::finish) from running these rules.
    #[track_caller]
    pub fn allow(&mut self, rules: &str) {
        self.set_level(rules, Level::Allow);
    }

    /// Has [`finish`](Self::finish) run these rules too.
    #[track_caller]
    pub fn deny(&mut self, rules: &str) {
        self.set_level(rules, Level::Deny);
    }

    #[track_caller]
    fn set_level(&mut self, rules: &str, level: Level) {
        if let Err(unknown) = self.levels.set(rules, level) {
            self.misuse(unknown.to_string());
        }
    }
}

/// Fails with each finding that the `original` module did not have, once for each line of the generator.
pub(super) fn check(
    module: &Module,
    original: Option<&Module>,
    levels: &Levels,
) -> Result<(), Diagnostics> {
    let key = |it: &Diagnostic| (it.code, it.primary.as_ref().map(|at| at.place.to_string()));
    let mut findings = lint(module, levels);
    if findings.is_empty() {
        return Ok(());
    }
    let earlier = original.map(|original| lint(original, levels)).unwrap_or_default();
    // An earlier finding that is gone may have moved to the code that replaces or precedes its instruction.
    let present: FxHashSet<_> = findings.iter().map(key).collect();
    let mut moved: Vec<_> = earlier.iter().filter(|it| !present.contains(&key(it))).collect();
    let mut seen: FxHashSet<_> = earlier.iter().map(key).collect();
    findings.retain(|finding| {
        let same_rule = moved.iter().position(|it| it.code == finding.code);
        seen.insert(key(finding)) && same_rule.map(|at| moved.swap_remove(at)).is_none()
    });
    for finding in &mut findings {
        // An edit would be of PTX text, and the place is in Rust.
        (finding.severity, finding.fix, finding.suggestion) = (Severity::Error, None, None);
        let rule = finding.code;
        finding.help.push(format!("if this is meant, call `allow(\"{rule}\")` on the module"));
    }
    if findings.is_empty() { Ok(()) } else { Err(findings.into()) }
}
