//! `needless-target`

use crate::lint::Report;
use crate::lint::analysis::ModuleFacts;
use crate::lint::rule::declare_rule;
use crate::target::Target;

declare_rule! {
    name: "needless-target",
    group: Portability,
    check: Module(check),
    summary: "`.target` is higher than anything in the module needs.",
    reason: "
PTX runs only on GPUs from its target on, and with a suffix only on one GPU or family. The rule names the lowest
target that has everything the module uses. It does not go below `sm_75`, the oldest that CUDA 13 knows, unless
the module is already there; nor from `sm_70` to older ones, whose threads are scheduled differently.
",
    bad: "
.version 8.0
.target sm_90a
",
    good: "
.version 8.0
.target sm_75
",
}

/// The oldest targets worth naming.
const FLOORS: [Target; 3] =
    [Target::OLDEST_IN_CUDA_13, Target::OLDEST_WITH_INDEPENDENT_THREADS, Target::OLDEST_IN_CUDA_12];

fn check(facts: &ModuleFacts, report: &mut Report) {
    let (version, written) = (facts.module.version(), facts.module.target());
    let Some(floor) = FLOORS.into_iter().find(|&floor| floor <= written) else { return };
    let will_do = |&target: &Target| {
        target >= floor
            && written.includes(target)
            && target.renamed().is_none()
            && target.first_version().is_some_and(|first| first <= version)
            && facts.requirements().unmet(version, target).next().is_none()
    };
    let is_lower = |&target: &Target| target != written.renamed().unwrap_or(written);
    if let Some(lowest) = Target::known().find(will_do).filter(is_lower) {
        report.add(
            RULE.finding(format!("`.target {written}` is higher than needed: `{lowest}` will do"))
                .at(facts.place(facts.module.header.target.span), "shuts out other GPUs")
                .with_help(format!(
                    "compile for `{lowest}`; the PTX can still be assembled for `{written}`"
                )),
        );
    }
}
