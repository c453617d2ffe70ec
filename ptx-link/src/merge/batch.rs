//! Makes the PTX of the parts that the cache lacks.
//!
//! Parts that are optimised are merged in one batch with all that they may inline, so a function is
//! prepared once however many of them call it. Each other part is a batch by itself.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fatbin_writer::Parallel;
use ptx_parser::ast::{Data, Item, Name, Symbol, Type};
use ptx_parser::print::Printed;
use ptx_parser::scope::{Globals, References};
use ptx_parser::source::SourceMap;
use ptx_parser::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::{Form, Merged, merge};
use crate::plan::Plan;
use crate::{Decision, Error};

/// A text for ptxas, and the way back from it to the inputs.
pub(crate) struct PartText {
    pub(crate) printed: Printed,
    pub(crate) sources: Arc<SourceMap>,
    /// The name of each definition, and where it is written.
    pub(crate) definitions: Vec<(String, Span)>,
    /// The names that it declares.
    pub(crate) uses: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Materialised {
    pub(crate) texts: Vec<(usize, PartText)>,
    pub(crate) decisions: Vec<Decision>,
    pub(crate) warnings: Vec<Diagnostic>,
}

pub(super) struct Batch {
    pub(super) merged: Merged,
    pub(super) globals: Globals,
    pub(super) references: References,
    pub(super) sources: Arc<SourceMap>,
    /// The positions of the items that have no name.
    pub(super) unnamed: Vec<usize>,
    /// What follows each label in a section.
    pub(super) strings: FxHashMap<Name, Data>,
    /// The stem of the names that parameters of prototypes get.
    pub(super) parameter: Name,
    /// The name of a function that a part may add.
    pub(super) address_taker: Name,
    /// The mnemonic that takes an address, and the type of that.
    pub(super) address_move: (Symbol, Type),
}

/// `wanted` are indices into the plan's parts.
pub(crate) fn materialise(
    plan: &Plan<'_>,
    wanted: &[usize],
    threads: &impl Parallel,
) -> Result<Materialised, Error> {
    let (mut alone, mut together) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for &at in wanted {
        match plan.shared_batch(&plan.parts[at]) {
            Some(class) => together.entry(class).or_default().push(at),
            None => alone.push(at),
        }
    }
    let resolution = plan.resolution();
    let sources = plan.sources(wanted.iter().map(|&at| &plan.parts[at]));
    let units = Vec::from_iter(BTreeSet::from_iter(sources.iter().map(|site| site.unit)));
    threads.map(&units, |&unit| _ = resolution.units[unit].loaded());

    let made = threads.map(&alone, |&at| {
        let (batch, mut made) = Batch::new(plan, &[at])?;
        made.texts.push((at, batch.cut(plan, &plan.parts[at])));
        Ok::<_, Error>(made)
    });
    let mut all = made.into_iter().collect::<Result<Vec<_>, _>>()?;
    for parts in together.values() {
        let (batch, mut made) = Batch::new(plan, parts)?;
        made.texts = threads.map(parts, |&at| (at, batch.cut(plan, &plan.parts[at])));
        all.push(made);
    }
    Ok(all.into_iter().fold(Materialised::default(), |mut all, made| {
        all.texts.extend(made.texts);
        all.decisions.extend(made.decisions);
        all.warnings.extend(made.warnings);
        all
    }))
}

impl Batch {
    /// The parts share a header, and either all or none are optimised.
    fn new(plan: &Plan<'_>, parts: &[usize]) -> Result<(Self, Materialised), Error> {
        let (resolution, first) = (plan.resolution(), &plan.parts[parts[0]]);
        let parts = || parts.iter().map(|&at| &plan.parts[at]);
        let is_optimised = first.is_optimised;
        let form = match resolution.units[first.unit].has_dwarf() {
            true => Form::Described { unit: first.unit, is_optimised },
            false => Form::Canonical { is_optimised },
        };
        let mut made = Materialised::default();
        let mut merged = merge(
            resolution,
            &plan.sources(parts()),
            plan.header(first),
            form,
            &mut made.warnings,
        )?;
        if is_optimised {
            let members = parts()
                .flat_map(|part| &part.members)
                .map(|&site| resolution.name(resolution.id(site)));
            let roots =
                Vec::from_iter(members.filter_map(|name| merged.module.names.find_name(name)));
            made.decisions = merged.optimise(plan.inlining, &roots, &|id| plan.is_optimised(id));
        }

        let parameter = merged.module.names.name("$L__parameter_");
        let address_taker = merged.module.names.name("$L__address_taker");
        let ty = if merged.module.header.address_size == Some(64) { Type::B64 } else { Type::B32 };
        let address_move = (merged.module.names.symbol(&format!("mov{ty}")), ty);
        let module = &merged.module;
        let globals = Globals::new(module);
        let sections = module
            .items
            .iter()
            .filter_map(|it| if let Item::Section(it) = it { Some(it) } else { None });
        let pairs = sections.flat_map(|section| section.entries.windows(2));
        let strings = pairs.filter_map(|pair| {
            if let Data::Label(label) = pair[0].data {
                Some((label, pair[1].data.clone()))
            } else {
                None
            }
        });
        let batch = Self {
            references: References::new(module, &globals),
            globals,
            sources: Arc::new(module.sources.clone()),
            unnamed: (0..module.items.len())
                .filter(|&at| module.items[at].name().is_none())
                .collect(),
            strings: strings.collect(),
            parameter,
            address_taker,
            address_move,
            merged,
        };
        Ok((batch, made))
    }
}
