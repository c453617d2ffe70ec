//! The form of a function that does not depend on the rest of its module.
//!
//! Compilers put a function's position into its labels (`$L__BB7_2`), count others through the module
//! (`$L__info_string40`), and give it source lines that move when the text above it is edited. A summary
//! hashes the canonical form, and a part is assembled from it, so none of that costs a run of ptxas.

use ptx_parser::Module;
use ptx_parser::ast::{
    Base, Data, Function, Item, Name, Names, Position, Reference, Rewrite, Space, StatementKind,
};
use ptx_parser::scope::Globals;
use ptx_toolchain::Digest;
use rustc_hash::{FxHashMap, FxHashSet};

const STRINGS: &str = ".debug_str";
const LABEL: &str = "$L__part_";

/// Whether a module describes more than lines. Such a description covers all its functions at once.
pub(crate) fn has_dwarf(module: &Module) -> bool {
    let describes = |item: &Item| match item {
        Item::Section(it) => !it.entries.is_empty() && module.names.text(it.name) != STRINGS,
        Item::IntermediateSource(_) => true,
        _ => false,
    };
    module.is_debug() || module.items.iter().any(describes)
}

/// What the `.loc` directives of a module without DWARF refer to.
#[derive(Default)]
pub(crate) struct LineInformation {
    paths: FxHashMap<u32, String>,
    strings: Vec<u8>,
    /// Where each label stands among the strings, by its text.
    labels: FxHashMap<String, usize>,
}

impl LineInformation {
    pub(crate) fn new(module: &Module) -> Self {
        let mut this = Self::default();
        for item in &module.items {
            match item {
                Item::File(file) => {
                    _ = this.paths.insert(file.index, module.names.text(file.path).to_owned())
                }
                Item::Section(section) if module.names.text(section.name) == STRINGS => {
                    section.entries.iter().for_each(|entry| this.add(&entry.data, &module.names));
                }
                _ => {}
            }
        }
        this
    }

    fn add(&mut self, data: &Data, names: &Names) {
        match data {
            Data::Label(label) => _ = self.labels.insert(names.string(*label), self.strings.len()),
            Data::Bytes(bytes) => self.strings.extend(bytes),
            Data::Integer(ty, value) => {
                self.strings.extend(value.to_le_bytes().iter().take(ty.bytes() as usize))
            }
            other => self.strings.resize(self.strings.len() + other.size() as usize, 0),
        }
    }

    fn string(&self, reference: Reference, names: &Names) -> &[u8] {
        let base = match reference.base {
            Base::Name(label) => self.labels.get(&names.string(label)).copied(),
            _ => Some(0),
        };
        let start = base.and_then(|base| base.checked_add_signed(reference.offset as isize));
        let rest = start.and_then(|start| self.strings.get(start..)).unwrap_or_default();
        rest.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

/// Brings functions into the canonical form, and collects what their `.loc` directives then refer to.
#[derive(Default)]
pub(crate) struct Canonical {
    /// File 1 comes first.
    pub(crate) paths: Vec<String>,
    /// The real line of line 1, 2 and so on. No two functions share a number.
    pub(crate) lines: Vec<u32>,
    /// The names of inlined functions, each under a label that is made of its hash.
    pub(crate) strings: Vec<(Name, Vec<u8>)>,
    files: FxHashMap<String, u32>,
    labels: FxHashSet<Name>,
}

impl Canonical {
    /// `globals` indexes the names at module scope that the function may use.
    pub(crate) fn apply(
        &mut self,
        function: &mut Function,
        source: &LineInformation,
        globals: &Globals,
        names: &mut Names,
    ) {
        number_labels(function, globals, names);
        let (mut lines, mut files) = (FxHashMap::default(), FxHashMap::default());
        for statement in function.body.iter_mut().flat_map(|body| &mut body.statements) {
            let StatementKind::Loc(position, inlined) = &mut statement.kind else { continue };
            let mut renumber = |position: &mut Position| {
                // Line 0 says that code comes from no line.
                if position.line > 0 {
                    position.line =
                        *lines.entry((position.file, position.line)).or_insert_with(|| {
                            self.lines.push(position.line);
                            self.lines.len() as u32
                        });
                }
                position.file = *files
                    .entry(position.file)
                    .or_insert_with(|| self.file(source.paths.get(&position.file)));
            };
            renumber(position);
            if let Some(inlined) = inlined {
                renumber(&mut inlined.at);
                let text = source.string(inlined.function_name, names);
                let label = names.name(&format!("$L__string_{}_", Digest::of(text)));
                if self.labels.insert(label) {
                    self.strings.push((label, text.to_vec()));
                }
                inlined.function_name = Reference { base: Base::Name(label), offset: 0 };
            }
        }
    }

    fn file(&mut self, path: Option<&String>) -> u32 {
        let path = path.cloned().unwrap_or_default();
        *self.files.entry(path).or_insert_with_key(|path| {
            self.paths.push(path.clone());
            self.paths.len() as u32
        })
    }
}

/// Numbers labels and stack variables in the order of their definitions.
///
/// Every occurrence of a name changes alike, which keeps its meaning in any scope, as long as the
/// name can mean nothing that is declared in another way.
fn number_labels(function: &mut Function, globals: &Globals, names: &mut Names) {
    let Some(body) = &function.body else { return };
    let ranges = body.variables().filter(|it| it.count.is_some());
    let ranges = FxHashSet::from_iter(ranges.map(|it| it.name.stem()));
    let stem = names.name(LABEL);
    let mut renames = Renames::default();
    for statement in &body.statements {
        let name = match &statement.kind {
            StatementKind::Variable(it) if it.name.stem() == stem.stem() => return,
            StatementKind::Variable(it) if it.space == Space::Local && it.count.is_none() => {
                Some(it.name)
            }
            other => other.label(),
        };
        let Some(name) = name else { continue };
        let may_be_special = names.text(name.stem()).starts_with('%');
        if !may_be_special && !ranges.contains(&name.stem()) && globals.find(name).is_none() {
            let new = stem.numbered(renames.0.len() as u32);
            if globals.find(new).is_some() {
                return;
            }
            renames.0.entry(name).or_insert(new);
        }
    }
    function.rewrite(&mut renames);
}

/// Replaces names wherever they stand.
#[derive(Default)]
pub(super) struct Renames(pub(super) FxHashMap<Name, Name>);

impl Rewrite for Renames {
    fn name(&mut self, name: &mut Name) {
        *name = self.0.get(name).copied().unwrap_or(*name);
    }
}
