//! The summary of a module of PTX.

use fatbin_writer::Parallel;
use ptx_parser::ast::{
    self, Call, DirectiveKind, Item, Module, Space, StatementKind, Type, Variable,
};
use ptx_parser::isa::Semantics;
use ptx_parser::print::Printer;
use ptx_parser::scope::{Binding, Bindings, GlobalId};
use ptx_parser::{Target, Version};
use ptx_toolchain::{Digest, Hasher};
use rustc_hash::{FxHashMap, FxHashSet};

use super::canonical::Renames;
use super::readers::{Readers, is_table};
use super::{
    Canonical, Data, Function, Global, Header, Kind, Shape, Slot, Summary, Use, flushes_denormals,
    has_dwarf,
};
use crate::input::{Loaded, declaration_of};

/// `ptxas -c` needs this version, and a target from sm_20 on.
const FIRST_WITH_ABI: Version = Version::new(3, 1);

/// Threads share a module in pieces of about this many statements, or more if there would be too many pieces.
const STATEMENTS_PER_PIECE: usize = 2_000;
const MOST_PIECES: usize = 16;

struct Summariser<'l> {
    loaded: &'l Loaded,
    /// With what the functions so far have added to it.
    header: Header,
    /// Has the module's names, and those that hashing makes up.
    scratch: Module,
    readers: Readers,
    /// The module's mnemonics that ptxas may fuse: its products, and its sums.
    fusable: [Vec<ast::Symbol>; 2],
}

impl Summary {
    pub(crate) fn of_ptx(loaded: &Loaded) -> Self {
        Self::of_pieces(loaded, vec![summarise(loaded, &loaded.ids, header(&loaded.module))])
    }

    /// The same, with the functions shared among threads.
    pub(crate) fn of_large_ptx(loaded: &Loaded, threads: &impl Parallel) -> Self {
        let header = header(&loaded.module);
        let pieces = threads.map(&pieces(loaded), |ids| summarise(loaded, ids, header.clone()));
        Self::of_pieces(loaded, pieces)
    }

    /// There is at least one piece.
    fn of_pieces(loaded: &Loaded, mut pieces: Vec<(Header, Vec<Global>)>) -> Self {
        let (mut header, mut globals) = pieces.remove(0);
        for (other, more) in pieces {
            header.has_lines |= other.has_lines;
            header.switches_denormals |= other.switches_denormals;
            header.is_indivisible |= other.is_indivisible;
            header.moves_constants |= other.moves_constants;
            globals.extend(more);
        }
        for at in 0..globals.len() {
            for index in 0..globals[at].uses.len() {
                let target = globals[at].uses[index].target;
                globals[target as usize].is_used = true;
            }
        }
        let stems = loaded.module.names.texts().filter(|text| text.ends_with('$'));
        Self {
            header: Some(header),
            globals,
            reserved_stems: stems.map(str::to_owned).collect(),
            range_variables: loaded.range_variables,
        }
    }
}

fn pieces(loaded: &Loaded) -> Vec<&[GlobalId]> {
    let statements = |id: GlobalId| {
        let body =
            loaded.globals[id].item(&loaded.module).function().and_then(|it| it.body.as_ref());
        body.map_or(1, |body| body.statements.len())
    };
    let total: usize = loaded.ids.iter().map(|&id| statements(id)).sum();
    let (least, mut size) = (STATEMENTS_PER_PIECE.max(total / MOST_PIECES), 0);
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, &id) in loaded.ids.iter().enumerate() {
        if size >= least {
            pieces.push(&loaded.ids[start..at]);
            (start, size) = (at, 0);
        }
        size += statements(id);
    }
    pieces.push(&loaded.ids[start..]);
    pieces
}

fn summarise(loaded: &Loaded, ids: &[GlobalId], header: Header) -> (Header, Vec<Global>) {
    let mut scratch = Module::new(Version::LATEST, Target::sm(75));
    scratch.names = loaded.module.names.clone();
    let fusable = fusable(&loaded.module);
    let mut this = Summariser { loaded, header, scratch, readers: Readers::default(), fusable };
    let globals = ids.iter().map(|&id| this.global(id)).collect();
    (this.header, globals)
}

fn fusable(module: &Module) -> [Vec<ast::Symbol>; 2] {
    [&["mul.", "div.", "rcp."][..], &["add.", "sub."]].map(|opcodes| {
        let is_open = |text: &&str| {
            opcodes.iter().any(|it| text.starts_with(it)) && {
                let it = Semantics::of(text);
                it.float.is_some() && (it.rounding.is_none() || it.is_approximate())
            }
        };
        module.names.texts().filter(is_open).filter_map(|it| module.names.find_symbol(it)).collect()
    })
}

fn header(module: &Module) -> Header {
    let has_dwarf = has_dwarf(module);
    let mut printer = Printer::new(module);
    let bears_on_all = |item: &&Item| has_dwarf || matches!(item, Item::Pragma(_));
    module.items.iter().filter(bears_on_all).for_each(|item| printer.item(item));
    let is_sampling =
        |text: &str| matches!(text.split_once('.'), Some(("tex" | "tld4" | "txq", _)));
    Header {
        version: module.version(),
        target: module.target(),
        options: module.header.target.options.clone(),
        address_size: module.header.address_size,
        has_lines: false,
        has_dwarf,
        uses_textures: module.names.texts().any(is_sampling),
        may_poll: module.names.texts().any(is_polling),
        switches_denormals: false,
        is_indivisible: has_dwarf
            || module.variables().any(|it| it.ty.is_opaque() || it.space == Space::Tex),
        moves_constants: false,
        lacks_abi: lacks_abi(module),
        digest: Digest::of(printer.finish().text.as_bytes()),
    }
}

fn lacks_abi(module: &Module) -> Option<String> {
    let name = |name| module.names.string(name);
    if module.version() < FIRST_WITH_ABI || flushes_denormals(module.target()) {
        return Some(format!(
            "PTX {} for {} is too old to be relocatable",
            module.version(),
            module.target()
        ));
    }
    if let Some(it) = module.variables().find(|it| matches!(it.space, Space::Local | Space::Reg)) {
        return Some(format!("`{}` is a `{}` variable at module scope", name(it.name), it.space));
    }
    let several = module.functions().find(|it| it.signature.results.len() > 1)?;
    Some(format!("`{}` has several results", name(several.name)))
}

impl Summariser<'_> {
    fn global(&mut self, id: GlobalId) -> Global {
        let Loaded { module, globals, references, sized_from, .. } = self.loaded;
        let (item, definition) =
            (globals[id].item(module), globals[id].definition.map(|at| &module.items[at]));
        let (mut uses, mut positions) = (Vec::<Use>::new(), FxHashMap::default());
        for used in references.uses(id) {
            let position = *positions.entry((used.target, used.kind)).or_insert(uses.len());
            if position == uses.len() {
                uses.push(Use { target: used.target.index() as u32, kind: used.kind, count: 0 });
            }
            uses[position].count += 1;
        }

        let mut hash = Hasher::new("definition");
        let lines = definition.map(|item| self.hash_definition(id, item.clone(), &mut hash));
        let kind = match item {
            Item::Function(function) => Kind::Function(Box::new(Function {
                is_alias: matches!(definition, Some(Item::Alias(_))),
                lines: lines.unwrap_or_default(),
                ..self.function(id, function)
            })),
            Item::Variable(variable) => {
                Kind::Variable(data(variable, &module.names.string(variable.name)))
            }
            // An alias without a prototype, which validation has refused.
            _ => Kind::Function(Box::default()),
        };
        let mut declaration = declaration_of(item);
        declaration.rewrite(&mut Anonymous(self.scratch.names.name("_")));
        let declaration = self.print(&declaration);
        // An index means something else above the line that sizes its array.
        self.header.is_indivisible |= sized_from.contains_key(&id);
        let is_sized_late = [u8::from(sized_from.contains_key(&id))];
        Global {
            name: module.names.string(globals[id].name),
            linkage: item.linkage(),
            is_defined: definition.is_some(),
            is_used: false,
            kind,
            uses,
            declaration: Hasher::new("declaration")
                .field(declaration)
                .field(is_sized_late)
                .finish(),
            definition: hash.field(sized_from.get(&id).map_or(0, |&at| at).to_le_bytes()).finish(),
        }
    }

    /// Returns the source lines that are left out of the hash.
    fn hash_definition(&mut self, id: GlobalId, mut item: Item, hash: &mut Hasher) -> Vec<u32> {
        let Loaded { module, globals, references, .. } = self.loaded;
        let mut canonical = Canonical::default();
        if let (Item::Function(function), false) = (&mut item, self.header.has_dwarf) {
            canonical.apply(
                function,
                &self.loaded.line_information,
                globals,
                &mut self.scratch.names,
            );
        }
        let (stem, mut private) = (self.scratch.names.name("private "), Renames::default());
        for used in references.uses(id) {
            if globals[used.target].item(module).linkage().is_none() {
                let number = private.0.len() as u32;
                private.0.entry(globals[used.target].name).or_insert(stem.numbered(number));
            }
        }
        if !private.0.is_empty() {
            item.rewrite(&mut private);
        }
        canonical.paths.iter().fold(hash, Hasher::field).field(self.print(&item));
        canonical.lines
    }

    fn print(&self, item: &Item) -> String {
        let mut printer = Printer::new(&self.scratch);
        printer.item(item);
        printer.finish().text
    }

    fn function(&mut self, id: GlobalId, function: &ast::Function) -> Function {
        let Loaded { module, globals, references, .. } = self.loaded;
        let signature = &function.signature;
        let has = |kind| signature.directive(kind).is_some();
        let mut summary = Function {
            is_kernel: function.is_kernel(),
            signature: Some(
                [&signature.results, &signature.parameters].map(|it| it.iter().map(slot).collect()),
            ),
            shape: Some(Shape::of(signature)),
            has_launch_bounds: has(DirectiveKind::MaxNTid) || has(DirectiveKind::ReqNTid),
            has_register_limit: has(DirectiveKind::MaxNReg),
            ..Function::default()
        };
        let Some(body) = &function.body else { return summary };
        let points_to_constants =
            |it: &Variable| it.pointer.is_some_and(|it| it.space == Some(Space::Const));
        self.header.moves_constants |= signature.parameters.iter().any(points_to_constants);
        self.header.is_indivisible |=
            self.header.moves_constants || signature.parameters.iter().any(|it| it.ty.is_opaque());

        let bindings = Bindings::new(function, globals, &module.names);
        summary.statements = body.instructions().count() as u32;
        summary.may_fuse = self.fusable.iter().all(|mnemonics| {
            !mnemonics.is_empty()
                && body.instructions().any(|it| mnemonics.contains(&it.1.mnemonic))
        });
        summary.has_shared = body.variables().any(|it| it.space == Space::Shared);
        summary.pressure = pressure(body, &bindings);
        summary.used_results = super::results::used_results(function, &bindings, self.loaded);
        let mut seen = FxHashSet::default();
        let used = references.uses(id).iter().map(|it| it.target).filter(|&it| seen.insert(it));
        summary.readers = self.readers.of(function, &bindings, used, self.loaded);
        for statement in &body.statements {
            match &statement.kind {
                StatementKind::Loc(..) => self.header.has_lines = true,
                StatementKind::Target(restated) => {
                    self.header.is_indivisible = true;
                    self.header.switches_denormals |=
                        flushes_denormals(restated.target) != flushes_denormals(module.target());
                }
                StatementKind::Instruction(it) => {
                    let mnemonic = module.names.text(it.mnemonic);
                    summary.uses_alloca |= mnemonic.starts_with("alloca");
                    summary.may_poll |= self.header.may_poll && is_polling(mnemonic);
                    let Some(targets) =
                        Call::of(it, &body.operands, &module.names).and_then(|it| it.prototype)
                    else {
                        continue;
                    };
                    let prototype = match bindings[targets] {
                        Binding::Label(at) => {
                            prototype(&body.statements[at as usize].kind, &bindings, self.loaded)
                        }
                        _ => None,
                    };
                    // A table of functions has to stand beside the call, with its initialiser.
                    self.header.is_indivisible |= prototype.is_none();
                    summary.indirect_calls.push(prototype.unwrap_or(Shape::hashing("table")));
                }
                _ => {}
            }
        }
        summary
    }
}

/// The shape of the calls that name a `.callprototype` or `.calltargets`.
fn prototype(kind: &StatementKind, bindings: &Bindings, loaded: &Loaded) -> Option<Shape> {
    match kind {
        StatementKind::CallPrototype(_, signature) => Some(Shape::of(signature)),
        StatementKind::CallTargets(_, list) => {
            let Binding::Global(first) = bindings[list.get(0)?] else { return None };
            Some(Shape::of(&loaded.globals[first].item(&loaded.module).function()?.signature))
        }
        _ => None,
    }
}

/// The most 32-bit registers between their first and their last mention at any statement.
fn pressure(body: &ast::Body, bindings: &Bindings) -> u32 {
    let mut ranges = vec![None; bindings.locals().len()];
    for (at, statement) in body.statements.iter().enumerate() {
        statement.kind.walk_operands(&body.operands, &mut |id, _| {
            if let Binding::Register(register) = bindings[id] {
                ranges[register.index()].get_or_insert((at, at)).1 = at;
            }
        });
    }
    let mut changes = vec![0_i64; body.statements.len()];
    for ((_, local), range) in bindings.locals().zip(ranges) {
        let Some((first, last)) = range.filter(|_| local.ty != Type::Pred) else { continue };
        let words = i64::from(local.ty.bits().div_ceil(32) * u32::from(local.vector.unwrap_or(1)));
        changes[first] += words;
        changes[last] -= words;
    }
    let live = changes.iter().scan(0, |live, change| {
        *live += change;
        Some(*live)
    });
    live.max().unwrap_or(0).try_into().unwrap_or(u32::MAX)
}

fn slot(variable: &Variable) -> Slot {
    let Variable { ty, vector, .. } = *variable;
    Slot {
        ty,
        vector,
        dimensions: variable.dimensions.clone(),
        size: variable.size(),
        alignment: variable.alignment(),
    }
}

fn data(variable: &Variable, name: &str) -> Data {
    Data {
        space: variable.space,
        opaque: Some(variable.ty).filter(|ty| ty.is_opaque()),
        size: variable.size(),
        alignment: variable.alignment(),
        is_managed: variable.is_managed(),
        is_initialised: !variable.initialiser.is_empty(),
        is_table: is_table(variable, name),
    }
}

struct Anonymous(ast::Name);

impl ast::Rewrite for Anonymous {
    fn name(&mut self, name: &mut ast::Name) {
        *name = self.0;
    }
}

fn is_polling(mnemonic: &str) -> bool {
    let is_ordered =
        || [".volatile", ".relaxed", ".acquire"].iter().any(|it| mnemonic.contains(it));
    mnemonic.starts_with("atom.") || mnemonic.starts_with("ld.") && is_ordered()
}

#[cfg(test)]
mod tests {
    use ptx_parser::Source;
    use ptx_toolchain::{Env, Runner};

    use super::*;
    use crate::input::Validation;

    #[test]
    fn threads_do_not_change_a_summary() {
        let filler = "membar.cta;".repeat(STATEMENTS_PER_PIECE);
        let text = format!(
            r#".version 8.0 .target sm_80 .file 1 "k.cu" .global .u32 n;
            .func first() {{ {filler} }}
            .entry lines() {{ .loc 1 7 1
              {filler} call first; }}
            .entry constants(.param .u64 .ptr .const p) {{ red.global.add.u32 [n], 1; }}"#
        );
        let loaded = Loaded::from_source(&Source::new("k.ptx", text), Validation::Strict);
        assert_eq!((loaded.diagnostics.len(), pieces(&loaded).len()), (0, 3));
        let summary = Summary::of_large_ptx(&loaded, &Runner::new(&Env::default()));
        assert!(summary.header.as_ref().is_some_and(|it| it.has_lines && it.moves_constants));
        assert_eq!(summary, Summary::of_ptx(&loaded));
    }
}
