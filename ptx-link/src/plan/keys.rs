//! The key of a part: a hash of all that its text is made from, worked out from summaries.

use ptx_parser::Module;
use ptx_parser::print::Printer;
use ptx_toolchain::{Digest, Hasher};

use super::{Part, Plan};
use crate::components::components;
use crate::resolve::{Resolution, Site, SymbolId};

impl Plan<'_> {
    /// For each function that is optimised or imported, the hash of it with all that may be inlined into it.
    pub(super) fn hash_imports(&self) -> Vec<Digest> {
        let mut digests = vec![Digest::default(); self.imports.len()];
        let is_involved = |cycle: &Vec<usize>| self.is_imported[cycle[0]];
        for mut cycle in components(&self.imports).into_iter().filter(is_involved) {
            cycle.sort_unstable();
            let mut hash = Hasher::new("imports");
            for &function in &cycle {
                hash_definition(
                    self.resolution(),
                    self.resolution()[SymbolId(function)].chosen,
                    &mut hash,
                );
                self.hash_decisions(SymbolId(function), &mut hash);
                self.imports[function].iter().for_each(|&import| _ = hash.digest(digests[import]));
            }
            cycle.iter().for_each(|&function| digests[function] = hash.finish());
        }
        digests
    }

    pub(super) fn key(&self, part: &Part, imports: &[Digest]) -> Digest {
        let header = self.header(part);
        let module = Module::new(header.version, header.target.target);
        let mut key = Hasher::new(crate::RELEASE);
        key.field(Printer::with_header(&module, &header).finish().text);
        key.field(
            [part.is_optimised, self.inlining.is_aggressive && part.is_optimised].map(u8::from),
        );
        key.field([u8::from(self.inlining.contracts[part.unit])]);
        for &site in &part.members {
            let id = self.resolution().id(site);
            hash_definition(self.resolution(), site, &mut key);
            key.field(self.linkage(site).keyword())
                .field(self.changes().register_limit(id).unwrap_or(0).to_le_bytes());
            key.field([u8::from(self.taken_recursions.contains(&site))]);
            key.digest(if self.is_optimised(id) { imports[id.0] } else { Digest::default() });
        }
        let written = self.line_table(part).filter(|_| self.restraints.has_real_lines);
        written
            .iter()
            .flat_map(|table| &table.lines)
            .for_each(|line| _ = key.field(line.to_le_bytes()));
        key.finish()
    }

    /// What the optimiser is told about a function's calls.
    fn hash_decisions(&self, id: SymbolId, hash: &mut Hasher) {
        let inlining = self.inlining;
        let is_copied = self.is_copied(id);
        let facts =
            [inlining.graph.has_unbounded_stack(id), is_copied, is_copied && self.is_optimised(id)];
        hash.field(facts.map(u8::from)).field([inlining.fusing(id) as u8]);
        let used = inlining.resolution.uses(id).map(|edge| inlining.resolution.id(edge.to));
        for table in used.filter(|it| inlining.constant_tables.contains(it)) {
            hash.field(inlining.resolution.name(table))
                .digest(inlining.resolution.chosen(table).definition);
        }
        for (callee, _) in inlining.candidates(id) {
            hash.field(inlining.resolution.name(callee));
            hash.field(
                [false, true].map(|is_revealed| {
                    u8::from(inlining.refusal(id, callee, is_revealed).is_none())
                }),
            );
        }
    }
}

/// Adds a definition, and the declarations of what it names.
pub(crate) fn hash_definition(resolution: &Resolution, site: Site, hash: &mut Hasher) {
    let header = resolution.units[site.unit].summary.header.as_ref();
    hash.digest(header.map(|it| it.digest).unwrap_or_default())
        .digest(resolution.global(site).definition);
    for site in [site].into_iter().chain(resolution.edges(site).map(|edge| edge.to)) {
        let id = resolution.id(site);
        hash.field(resolution.name(id)).digest(resolution.global(site).declaration);
        hash.digest(resolution.discord(id).unwrap_or_default())
            .field([u8::from(resolution.is_defined(id))]);
    }
}
