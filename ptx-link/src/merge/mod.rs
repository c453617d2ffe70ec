//! Copies functions and variables from any units into one module, in which each name means what
//! the resolution says. [`whole`] does that for a whole program, and [`part`] for the parts of a plan.

mod arguments;
mod batch;
mod conform;
mod debug;
mod fences;
mod header;
mod initialisers;
mod kept_calls;
mod launches;
mod layout;
mod modernise;
mod optimised;
mod part;
mod piece;
mod probe;
mod rename;
mod results;
mod sweep;
mod whole;

use std::collections::BTreeMap;

use ptx_parser::ast::{Data, File, Header, Item, Name, Names, Section, SectionEntry};
use ptx_parser::scope::GlobalId;
use ptx_parser::{Diagnostic, Module, Span};
use rustc_hash::FxHashMap;

pub(crate) use self::batch::{PartText, materialise};
pub(crate) use self::header::combine_headers;
pub(crate) use self::launches::{Launches, Remedies};
use self::piece::{Piece, Want};
pub(crate) use self::probe::{Probe, hard_to_predict, probe};
pub(crate) use self::whole::{Whole, whole};
use crate::Error;
use crate::error::stop_on_error;
use crate::resolve::{Resolution, Site, SymbolId};
use crate::summary::Canonical;

/// What is made of the units.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// A lone module keeps its order, and with it its machine code.
    Lone,
    /// One module for ptxas to assemble by itself, with all the labels, lines and DWARF of its units.
    Whole,
    /// Functions in their [`Canonical`] form, to be cut into parts.
    Canonical { is_optimised: bool },
    /// The one part of this unit, with its DWARF.
    Described { unit: usize, is_optimised: bool },
}

struct Merged {
    module: Module,
    symbols: FxHashMap<Name, SymbolId>,
    /// In the canonical form, the function that each range of lines belongs to, after the lines before it.
    line_ranges: Vec<(u32, Site)>,
    /// Whether it may be assembled as a whole program.
    is_whole: bool,
    is_part: bool,
}

/// The pieces, on their way into `module`.
struct Merger<'r> {
    resolution: &'r Resolution,
    module: Module,
    pieces: Vec<Piece<'r>>,
    /// The piece and global that stand for each symbol: its definition, or else one declaration.
    leaders: FxHashMap<SymbolId, (usize, GlobalId)>,
}

/// `definitions` are sites in PTX, at most one for each symbol. What else they use is declared.
fn merge(
    resolution: &Resolution,
    definitions: &[Site],
    header: Header,
    form: Form,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Merged, Error> {
    let mut merger = Merger::new(resolution, definitions, header, form)?;
    let (mut canonical, mut line_ranges) = (Canonical::default(), Vec::new());
    if let Form::Canonical { .. } = form {
        for Piece { items, globals, sites, loaded, .. } in &mut merger.pieces {
            for (id, global) in globals.iter() {
                if let Some(Item::Function(function)) = global.definition.map(|at| &mut items[at]) {
                    line_ranges.push((canonical.lines.len() as u32, sites[id.index()]));
                    canonical.apply(
                        function,
                        &loaded.line_information,
                        globals,
                        &mut merger.module.names,
                    );
                }
            }
        }
    }
    results::fit_ignored(&mut merger);
    conform::conform(&mut merger, form, warnings);
    stop_on_error(warnings)?;

    let symbols = rename::rename(&mut merger, form);
    match form {
        Form::Whole if resolution.units.len() > 1 => modernise::modernise(&mut merger, false),
        Form::Canonical { is_optimised: true } | Form::Described { is_optimised: true, .. } => {
            modernise::modernise(&mut merger, true)
        }
        _ => {}
    }
    let module = match form {
        Form::Lone => layout::keep_order(merger),
        Form::Canonical { .. } => {
            let debug = line_items(canonical, &mut merger.module);
            layout::merge(merger, debug)
        }
        Form::Whole | Form::Described { .. } => {
            let debug = debug::merge(&mut merger, warnings);
            layout::merge(merger, debug)
        }
    };
    let is_part = !matches!(form, Form::Lone | Form::Whole);
    Ok(Merged { module, symbols, line_ranges, is_whole: false, is_part })
}

impl<'r> Merger<'r> {
    fn new(
        resolution: &'r Resolution,
        definitions: &[Site],
        header: Header,
        form: Form,
    ) -> Result<Self, Error> {
        let mut module = Module::new(header.version, header.target.target);
        module.header = header;
        let want = if form == Form::Lone { Want::Everything } else { Want::Definition };
        let mut wants = BTreeMap::from_iter(definitions.iter().map(|&site| (site, want)));
        let mut leaders =
            FxHashMap::from_iter(definitions.iter().map(|&site| (resolution.id(site), site)));
        for edge in definitions.iter().flat_map(|&site| resolution.edges(site)) {
            let id = resolution.id(edge.to);
            let leading = resolution.discord(id).and_then(|_| resolution.leading_declaration(id));
            for site in [edge.to, *leaders.entry(id).or_insert(leading.unwrap_or(edge.to))] {
                wants.entry(site).or_insert(Want::Declaration);
            }
        }

        let is_whole = matches!(form, Form::Lone | Form::Whole);
        let mut units = Vec::from_iter(wants.keys().map(|site| site.unit));
        units.dedup();
        if is_whole {
            units = (0..resolution.units.len()).collect();
        }
        let piece = |(unit, loaded): (usize, Option<_>)| {
            let own = wants.range(Site { unit, global: 0 }..Site { unit: unit + 1, global: 0 });
            let has_code = own.clone().any(|(_, want)| *want != Want::Declaration);
            let takes = |item: &Item, module: &Module| match (form, item) {
                _ if is_whole => true,
                (_, Item::Pragma(_)) => has_code,
                (Form::Described { unit: owner, .. }, _) if owner == unit => true,
                // Inlined code brings its lines along, and no more.
                (Form::Described { .. }, Item::Section(it)) => {
                    has_code && module.names.text(it.name) == debug::STRINGS
                }
                (Form::Described { .. }, Item::File(_)) => has_code,
                _ => false,
            };
            Piece::new(unit, loaded?, own.map(|(&site, &want)| (site, want)), takes, &mut module)
        };
        let load = |&unit: &usize| Ok((unit, resolution.units[unit].try_load()?));
        let loaded = units.iter().map(load).collect::<Result<Vec<_>, Error>>()?;
        let pieces = Vec::from_iter(loaded.into_iter().filter_map(piece));

        let entries = pieces
            .iter()
            .enumerate()
            .flat_map(|(at, piece)| piece.entries().map(move |it| (at, it)));
        let leading = entries.filter(|(_, (_, site))| leaders[&resolution.id(*site)] == *site);
        let leaders =
            leading.map(|(at, (global, site))| (resolution.id(site), (at, global))).collect();
        Ok(Self { resolution, module, pieces, leaders })
    }

    fn leader(&self, id: SymbolId) -> &Item {
        let (piece, global) = self.leaders[&id];
        &self.pieces[piece].items[self.pieces[piece].position(global)]
    }

    fn leader_mut(&mut self, id: SymbolId) -> &mut Item {
        let (piece, global) = self.leaders[&id];
        let position = self.pieces[piece].position(global);
        &mut self.pieces[piece].items[position]
    }
}

/// A stem, made from `wish`, that no name has.
fn unused_stem(names: &mut Names, wish: &str) -> Name {
    let mut stem = wish.to_owned();
    while names.find_symbol(&stem).is_some() {
        stem.push('_');
    }
    names.name(&stem)
}

/// The files and strings that canonical `.loc` directives name.
fn line_items(canonical: Canonical, module: &mut Module) -> Vec<Item> {
    let files = (1..)
        .zip(&canonical.paths)
        .map(|(index, path)| Item::File(File::new(index, module.names.symbol(path))));
    let mut items = Vec::from_iter(files);
    let data = canonical
        .strings
        .into_iter()
        .flat_map(|(label, text)| [Data::Label(label), Data::Bytes([&text[..], &[0]].concat())]);
    let mut strings = Section::new(module.names.symbol(debug::STRINGS));
    strings.entries.extend(data.map(|data| SectionEntry { data, span: Span::NONE }));
    items.extend((!strings.entries.is_empty()).then_some(Item::Section(strings)));
    items
}
