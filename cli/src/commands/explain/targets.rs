//! Descriptions of targets and versions.

use fatbin_writer::{Driver, Gpu};
use ptx_parser::target::Suffix;
use ptx_parser::{Target, Version};

pub(super) fn list() -> Vec<String> {
    let row = |target: Target| {
        let (version, generation) = (target.first_version()?, target.generation()?);
        Some(format!("- `{target}`: {generation}, from .version {version}"))
    };
    Target::known().filter_map(row).collect()
}

pub(super) fn describe(target: Target) -> Option<String> {
    let (version, generation) = (target.first_version()?, target.generation()?);
    let reals =
        Target::known().filter(|&real| real.renamed().is_none() && target.assembles_for(real));
    let reach = match target.suffix() {
        Suffix::None => format!("{target} and every later GPU"),
        Suffix::Family => format!(
            "its own family only: {}",
            joined(reals.filter(|real| real.suffix() == Suffix::None))
        ),
        _ => format!("{} only, and for no later GPU", joined(reals)),
    };
    let mut facts = vec![
        format!(
            "Generation: {generation}, compute capability {}.{}",
            target.major(),
            target.minor()
        ),
        format!("Needs: .version {version} or later"),
        format!("Its PTX assembles for: {reach}"),
    ];
    let products = Gpu::of(target).products();
    facts.extend((!products.is_empty()).then(|| format!("GPUs: {}", products.join(", "))));
    let variants = joined(
        Target::known().filter(|&other| other.number() == target.number() && other != target),
    );
    facts.extend((!variants.is_empty()).then(|| format!("Other targets for this GPU: {variants}")));
    facts.extend(target.renamed().map(|renamed| format!("Called {renamed} from .version 9.0 on")));
    Some(page(&target.to_string(), &facts))
}

pub(super) fn describe_version(version: Version) -> Option<String> {
    let introduced =
        joined(Target::known().filter(|target| target.first_version() == Some(version)));
    let newest = Target::known()
        .rfind(|target| target.first_version().is_some_and(|first| first <= version))?;
    let mut facts = vec![format!("Highest target: {}", newest.with_suffix(Suffix::None))];
    facts.extend((!introduced.is_empty()).then(|| format!("New targets: {introduced}")));
    let driver = Driver::known().find(|driver| driver.ptx_version() >= version);
    facts.extend(driver.map(|driver| format!("Oldest known driver that compiles it: {driver}")));
    version.is_known().then(|| page(&format!(".version {version}"), &facts))
}

fn joined(targets: impl Iterator<Item = Target>) -> String {
    targets.map(|target| target.to_string()).collect::<Vec<_>>().join(", ")
}

fn page(title: &str, facts: &[String]) -> String {
    format!("# {title}\n\n- {}", facts.join("\n- "))
}
