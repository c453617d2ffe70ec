//! Where shared variables, literals and handles lie.
//!
//! nvlink finds room for weak copies that give way, and orders handles by no visible rule, so the
//! offsets may differ. Ours are then checked against what each kernel needs.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, ensure};

use super::file::{File, Relocation, Symbol, words};

/// What an instruction refers to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    /// The first field is the object of a local variable.
    Shared {
        object: Option<usize>,
        name: String,
        size: u64,
        alignment: u64,
    },
    Dynamic {
        alignment: u64,
    },
    Literal(Vec<u8>),
    Handle(String),
}

/// By the index of an output's function, what it refers to and at which offset.
pub(super) struct Uses(HashMap<usize, Vec<(Target, u64)>>);

impl Uses {
    /// Those whose code is their input's, relocations aside.
    pub(super) fn functions(&self) -> impl Iterator<Item = usize> {
        self.0.keys().copied()
    }
}

/// The first bit, the number of bits, and the bytes that the lowest counts.
fn field(relocation: u32) -> (u32, u32, u64) {
    match relocation {
        0x2a => (20, 32, 1),
        0x2d => (20, 24, 1),
        0x2e | 0x36 => (20, 16, 1),
        0x32 => (20, 14, 4),
        0x33 => (36, 13, 4),
        0x37 => (32, 32, 1),
        0x3b => (32, 16, 1),
        0x40 | 0x41 => (40, 14, 4),
        0x42 => (38, 16, 1),
        0x4a => (40, 24, 1),
        0x64 => (44, 20, 1),
        _ => panic!("the field of relocation {relocation:#x} is unknown"),
    }
}

/// Clears a field, and returns the offset that it held.
fn take(code: &mut [u8], relocation: Relocation) -> u64 {
    let (start, width, unit) = field(relocation.kind);
    let bytes = code[relocation.offset..].first_chunk_mut().unwrap();
    let (word, mask) = (u64::from_le_bytes(*bytes), (1 << width) - 1);
    *bytes = (word & !(mask << start)).to_le_bytes();
    ((word >> start & mask) * unit).wrapping_sub(relocation.addend.unwrap_or(0) as u64)
        % (unit << width)
}

fn target(inputs: &[File], object: usize, symbol: &Symbol) -> Option<Target> {
    let home = &inputs[object].sections[symbol.section];
    if home.name.starts_with(".nv.constant2.") {
        return Some(Target::Literal(
            home.data[symbol.value as usize..][..symbol.size as usize].to_vec(),
        ));
    }
    let name = symbol.name.clone();
    match (symbol.kind(), symbol.other & 0xe0) {
        (10 | 12, _) => Some(Target::Handle(name)),
        (13, 0x40) => {
            let others = inputs
                .iter()
                .flat_map(File::symbols)
                .filter(|it| !it.is_local() && it.name == name);
            // Strong before weak.
            let definition = others.filter(|it| it.section != 0).min_by_key(|it| it.info >> 4);
            Some(match if symbol.is_local() { Some(symbol) } else { definition } {
                Some(&Symbol { size, value: alignment, .. }) => Target::Shared {
                    object: symbol.is_local().then_some(object),
                    name,
                    size,
                    alignment,
                },
                None => Target::Dynamic { alignment: symbol.value.max(16) },
            })
        }
        _ => None,
    }
}

/// Takes the offsets out of the code of `output`. `wins` says whether an object's function does.
pub(super) fn take_offsets(
    output: &mut File,
    inputs: &[File],
    wins: impl Fn(usize, &Symbol) -> bool,
) -> Uses {
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, section) in
        output.sections.iter().enumerate().filter(|it| it.1.function().is_some())
    {
        by_name.entry(section.name.clone()).or_default().push(index);
    }
    let mut uses = HashMap::new();
    // A local function that nothing uses may look like a live one of another input, so it comes last.
    let turns = [true, false].map(|is_used| inputs.iter().enumerate().map(move |it| (is_used, it)));
    for (is_used, (object, input)) in turns.into_iter().flatten() {
        let symbols = input.symbols();
        let used = used_functions(input);
        let has_turn = |it: usize| is_used == (!symbols[it].is_local() || used.contains(&it));
        for (section, relocations) in input.sections.iter().zip(input.relocations()) {
            let is_winner =
                section.function().is_some_and(|it| has_turn(it) && wins(object, &symbols[it]));
            let Some(candidates) = by_name.get_mut(&section.name).filter(|_| is_winner) else {
                continue;
            };
            // Local functions may share a name.
            let relocated: HashSet<_> = relocations.iter().map(|it| it.offset / 16).collect();
            let is_copy = |&index: &usize| {
                let code = &output.sections[index].data;
                let mut rows = code.chunks(16).zip(section.data.chunks(16)).enumerate();
                code.len() == section.data.len()
                    && rows.all(|(row, (a, b))| a == b || relocated.contains(&row))
            };
            let Some(position) = candidates.iter().position(is_copy) else { continue };
            let code = &mut output.sections[candidates.remove(position)];
            let mut own = Vec::new();
            for relocation in relocations {
                if let Some(target) = target(inputs, object, &symbols[relocation.symbol]) {
                    own.push((target, take(&mut code.data, relocation)));
                }
            }
            uses.insert(code.function().unwrap_or(0), own);
        }
    }
    Uses(uses)
}

/// The entries of a call graph, each with the number of its list.
fn call_graph(file: &File) -> Vec<(u32, [u32; 2])> {
    let (mut graph, mut list) = (Vec::new(), 0);
    let data = file.section(".nv.callgraph").map_or(&[][..], |it| &it.data);
    for &pair in words(data).as_chunks::<2>().0 {
        if pair[0] == 0 { list = pair[1].wrapping_neg() } else { graph.push((list, pair)) }
    }
    graph
}

/// Those that are called, or whose address is taken.
fn used_functions(file: &File) -> HashSet<usize> {
    let used = |(list, pair): (u32, [u32; 2])| match list {
        1 => Some(pair[1] as usize),
        2 => Some(pair[0] as usize),
        _ => None,
    };
    call_graph(file).into_iter().filter_map(used).collect()
}

/// The functions that a kernel reaches, by the output's own call graph.
fn reach(graph: &[(u32, [u32; 2])], kernel: u32) -> Vec<u32> {
    let of = |list, from| {
        graph.iter().filter(move |it| it.0 == list && it.1[0] == from).map(|it| it.1[1])
    };
    let mut reached = vec![kernel];
    let mut next = 0;
    while let Some(&function) = reached.get(next) {
        let targets = |prototype| {
            graph.iter().filter(move |it| it.0 == 2 && it.1[1] == prototype).map(|it| it.1[0])
        };
        for callee in of(1, function).chain(of(3, function).flat_map(targets)) {
            if !reached.contains(&callee) {
                reached.push(callee);
            }
        }
        next += 1;
    }
    reached
}

/// Whether each kernel finds what its code looks for, and no two of its variables overlap.
pub(super) fn check(output: &File, Uses(uses): &Uses, reserved: u64) -> Result<()> {
    let graph = call_graph(output);
    for (index, kernel) in (0..).zip(output.symbols()).filter(|it| it.1.other & 0x10 != 0) {
        let section = |prefix: &str| {
            let name = format!("{prefix}{}", kernel.name);
            output
                .sections
                .iter()
                .find(|it| it.name == name && (it.info == kernel.section || it.is_relocations()))
        };
        let size = section(".nv.shared.").map(|it| it.size - reserved);
        let mut variables = BTreeMap::new();
        for (target, offset) in
            reach(&graph, index).iter().filter_map(|&it| uses.get(&(it as usize))).flatten()
        {
            let is_right = match target {
                Target::Shared { size: own, alignment, .. } => {
                    *variables.entry(target).or_insert(*offset..offset + own)
                        == (*offset..offset + own)
                        && offset.is_multiple_of(*alignment)
                        && Some(offset + own) <= size
                }
                Target::Dynamic { alignment } => {
                    Some(*offset) == size && offset.is_multiple_of(*alignment)
                }
                Target::Literal(bytes) => section(".nv.constant2.").is_some_and(|bank| {
                    bank.data.get(*offset as usize..).is_some_and(|it| it.starts_with(bytes))
                }),
                Target::Handle(name) => section(".rel.nv.constant0.").is_some_and(|list| {
                    let mut entries = list.relocations.iter();
                    entries.any(|it| {
                        it.offset as u64 == *offset && output.symbols()[it.symbol].name == *name
                    })
                }),
            };
            ensure!(is_right, "{} does not find {target:?} at {offset}", kernel.name);
        }
        let mut ranges: Vec<_> = variables.into_values().collect();
        ranges.sort_by_key(|range| range.start);
        ensure!(
            ranges.windows(2).all(|it| it[0].end <= it[1].start),
            "variables of {} overlap",
            kernel.name
        );
    }
    Ok(())
}
