//! The output's `.nv.callgraph` and `.nv.prototype`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::Program;
use super::sections;
use super::symbols::Symbols;
use crate::elf::{Role, section_type};
use crate::output::{File, Link, Section, SectionId};

pub(super) struct Sections {
    graph: SectionId,
    prototypes: Option<SectionId>,
}

type Pair = [u32; 2];

impl Sections {
    pub(super) fn add(program: &Program<'_, '_>, sections: &mut sections::Sections<'_>) -> Self {
        let mut add = |name, role, kind| {
            let section = Section::new([name, b""], role, kind, 4);
            sections.file.add(Section { link: Link::Section(File::SYMBOLS), ..section })
        };
        let graph = add(b".nv.callgraph", Role::CallGraph, section_type::CALL_GRAPH);
        let prototypes = (program.objects().iter().any(|it| !it.calls.prototypes.is_empty()))
            .then(|| add(b".nv.prototype", Role::Prototypes, section_type::PROTOTYPES));
        Self { graph, prototypes }
    }

    pub(super) fn fill(
        self,
        program: &Program<'_, '_>,
        symbols: &mut Symbols<'_>,
        sections: &mut sections::Sections<'_>,
    ) {
        let names = &program.names;
        let mut offsets = FxHashMap::from_iter([("", 0)]);
        let mut lists: [Vec<Pair>; 4] = Default::default();
        let mut prototypes = vec![None; names.len()];
        for (index, object) in program.objects().iter().enumerate() {
            let any = |symbol| Some(names.id(index, symbol)).filter(|&id| program.is_live(id));
            let caller = |symbol| names.caller_id(index, symbol).filter(|&id| program.is_live(id));
            for (list, pairs) in [(0, &object.calls.direct), (3, &object.calls.addresses)] {
                let live = pairs.iter().filter_map(|&(from, to)| Some([caller(from)?, any(to)?]));
                lists[list].extend(live.map(|pair| pair.map(|id| symbols.of(id))));
            }
            let mut described = |id, prototype| {
                let new = || symbols.add_string(&[str::as_bytes(prototype)]);
                let offset = *offsets.entry(prototype).or_insert_with(new);
                [symbols.of(id), offset]
            };
            for &(target, prototype) in &object.calls.targets {
                lists[1].extend(any(target).map(|id| described(id, prototype)));
            }
            for &(from, prototype) in &object.calls.indirect {
                lists[2].extend(caller(from).map(|id| described(id, prototype)));
            }
            for &(function, prototype) in &object.calls.prototypes {
                if let Some(id) = any(function) {
                    let prototype = program.symbol(id).prototype.unwrap_or(prototype);
                    prototypes[id as usize].get_or_insert_with(|| described(id, prototype));
                }
            }
        }
        let mut graph = Vec::new();
        for (number, list) in (1u32..).zip(lists) {
            let mut seen = FxHashSet::default();
            graph.push([0, number.wrapping_neg()]);
            graph.extend(list.into_iter().filter(|&pair| seen.insert(pair)));
        }
        let prototypes = self.prototypes.map(|it| (it, prototypes.into_iter().flatten().collect()));
        for (section, pairs) in prototypes.into_iter().chain([(self.graph, graph)]) {
            let bytes: Vec<_> = pairs.into_iter().flatten().flat_map(u32::to_le_bytes).collect();
            sections.file[section].append(bytes, 4);
        }
    }
}
