//! Adding the sections and symbols of one cubin to those of others.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use object::{LittleEndian as LE, elf};

use super::image::{Image, Piece, Section, Symbol, SymbolKey, is_scaffold};
use super::kinds::{Kind, Place, Rule};
use super::segments::Layout;
use super::{Result, attributes, refuse};

/// Sections of one kind stand together, and so do the relocations of one type for them.
type Group = (&'static Kind, elf::SectionType);

pub(super) struct Merger<'a> {
    joined: Image<'a>,
    sections: HashMap<&'a str, usize>,
    symbols: HashMap<SymbolKey<'a>, usize>,
    /// The order that ptxas gave the groups, which differs between its releases.
    groups: Vec<Group>,
    finaliser_options: Option<&'a [u8]>,
}

impl<'a> Merger<'a> {
    pub(super) fn new(data: Image<'a>) -> Result<Self> {
        let finaliser_options = attributes::finaliser_options(&data);
        let joined = Image { sections: Vec::new(), symbols: Vec::new(), ..data };
        let (sections, symbols) = (HashMap::new(), HashMap::new());
        let mut merger =
            Merger { joined, sections, symbols, groups: Vec::new(), finaliser_options };
        merger.learn_order(&data.sections);
        merger.extend(data.sections, data.symbols)?;
        Ok(merger)
    }

    pub(super) fn add(&mut self, mut part: Image<'a>) -> Result<()> {
        if identity(&part) != identity(&self.joined) {
            refuse!("the cubins' headers differ");
        }
        let options = attributes::finaliser_options(&part);
        if options.is_some_and(|options| *self.finaliser_options.get_or_insert(options) != options)
        {
            refuse!("a kernel changes how ptxas treats the whole module");
        }
        self.learn_order(&part.sections);
        part.sections.retain(|section| section.kind.rule != Rule::Data);
        part.symbols.retain(|symbol| symbol.kind.is_none_or(|kind| kind.rule != Rule::Data));
        self.extend(part.sections, part.symbols)
    }

    pub(super) fn finish(self) -> Image<'a> {
        let Merger { mut joined, groups, .. } = self;
        let layout = joined.layout;
        joined.sections.sort_by_cached_key(|section| {
            (
                layout.order(section.place()),
                groups.iter().position(|&known| known == group(section)),
            )
        });
        for section in joined.sections.iter_mut().filter(|it| it.kind.rule == Rule::Gather) {
            drop_repeated_pieces(&mut section.pieces);
            section.pieces.sort_by_key(|piece| piece.is_trailer);
        }
        joined.symbols.sort_by_key(|symbol| {
            let is_parameters = symbol.kind.is_some_and(|kind| kind.place == Place::Parameters);
            let is_local = symbol.main.fields.st_info.st_bind() == elf::STB_LOCAL;
            (is_parameters && layout == Layout::Apart, !is_local)
        });
        joined
    }

    fn learn_order(&mut self, sections: &[Section]) {
        let mut next = 0;
        for group in sections.iter().map(group) {
            match self.groups.iter().position(|&known| known == group) {
                Some(position) => next = next.max(position + 1),
                None => {
                    self.groups.insert(next, group);
                    next += 1;
                }
            }
        }
    }

    fn extend(&mut self, sections: Vec<Section<'a>>, symbols: Vec<Symbol<'a>>) -> Result<()> {
        for mut section in sections.into_iter().filter(|section| !is_scaffold(section.kernel)) {
            section.pieces.retain(|piece| !is_scaffold(piece.kernel));
            match self.sections.entry(section.name) {
                Entry::Occupied(index) => {
                    combine(&mut self.joined.sections[*index.get()], section)?
                }
                Entry::Vacant(slot) => {
                    slot.insert(self.joined.sections.len());
                    self.joined.sections.push(section);
                }
            }
        }
        symbols
            .into_iter()
            .filter(|it| !it.key.is_scaffold())
            .try_for_each(|it| self.add_symbol(it))
    }

    fn add_symbol(&mut self, symbol: Symbol<'a>) -> Result<()> {
        let symbols = &mut self.joined.symbols;
        let index = *self.symbols.entry(symbol.key).or_insert(symbols.len());
        match symbols.get(index) {
            None => symbols.push(symbol),
            Some(known) if known.main == symbol.main && known.mercury == symbol.mercury => {}
            Some(_) => refuse!("the parts disagree on the symbol `{}`", symbol.key.name),
        }
        Ok(())
    }
}

fn group(section: &Section) -> Group {
    (section.kind, section.header.sh_type)
}

/// What has to be equal in the headers of all cubins.
fn identity<'a>(image: &Image<'a>) -> impl PartialEq + use<'a> {
    let Image { header, flagged_section, layout, .. } = *image;
    let index_bits = if flagged_section.is_some() { 0xff00_0000 } else { 0 };
    let flags = header.e_flags.get(LE).0 & !index_bits;
    let abi = (header.e_ident.os_abi, header.e_ident.abi_version);
    (abi, header.e_version, header.e_entry, flags, flagged_section, layout)
}

fn combine<'a>(known: &mut Section<'a>, mut other: Section<'a>) -> Result<()> {
    let facts = |Section { header, link, info, .. }: &Section<'a>| {
        (header.sh_type, header.sh_flags, header.sh_addralign, header.sh_entsize, *link, *info)
    };
    if facts(known) != facts(&other) {
        refuse!("the parts disagree on the header of {}", known.name);
    }
    match known.kind.rule {
        Rule::Table => {}
        Rule::Gather => known.pieces.append(&mut other.pieces),
        Rule::Features => attributes::combine_features(&mut known.pieces, other.pieces)?,
        Rule::Largest if other.header.sh_size > known.header.sh_size => *known = other,
        Rule::Largest => {}
        Rule::Same if known.pieces == other.pieces => {}
        Rule::Same => refuse!("the parts disagree on {}", known.name),
        Rule::OfKernel | Rule::Data => refuse!("two parts have {}", known.name),
    }
    Ok(())
}

/// Each cubin has the pieces that describe the module as a whole.
fn drop_repeated_pieces(pieces: &mut Vec<Piece>) {
    let mut seen = HashSet::new();
    pieces.retain(|piece| piece.kernel.is_some() || seen.insert(piece.bytes));
}
