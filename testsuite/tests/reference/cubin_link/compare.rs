//! Compares two links of the same inputs. Each tolerated difference has its reason here, in
//! `facts` or in `layout`.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};

use super::file::{File, Section, Symbol};
use super::{facts, layout};

/// Whether the offsets of shared variables, literals, handles and zeroed variables were equal too.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Layout {
    Same,
    Equivalent,
    /// Equivalent, but for functions whose machine code nvlink made anew from its second form.
    Regenerated,
}

pub(super) fn compare(ours: &[u8], theirs: &[u8], inputs: &[Vec<u8>]) -> Result<Layout> {
    let objects =
        inputs.iter().map(|it| cubin::Object::parse(it)).collect::<Result<Vec<_>, _>>()?;
    let resources = cubin::resources(&objects);
    let wins = |object, it: &Symbol| {
        it.is_local() || resources.get(&it.name).is_some_and(|it| it.object == object)
    };
    let inputs = inputs.iter().map(|it| File::parse(it)).collect::<Result<Vec<_>, _>>()?;
    let mut files = [File::parse(ours)?, File::parse(theirs)?];
    if objects.iter().any(|it| it.sm() >= 100) {
        check_conversions(&mut files)?;
    }
    for file in &mut files {
        forget_lost_copies(file, &inputs, wins);
        forget_name_offsets(file);
        forget_shared_bindings(file);
        if file.has_mercury() {
            forget_regenerated_tables(file);
            forget_alias_sizes(file);
        }
    }
    let differences =
        |files: &[File; 2]| facts::differences(&facts::of(&files[0]), &facts::of(&files[1]));
    if differences(&files).is_empty() {
        return Ok(Layout::Same);
    }

    let uses = layout::take_offsets(&mut files[0], &inputs, wins);
    let kept = layout::take_offsets(&mut files[1], &inputs, wins);
    let names = |file: &File, uses: &layout::Uses| -> HashSet<_> {
        uses.functions().map(|index| file.symbols()[index].name.clone()).collect()
    };
    let mut regenerated = &names(&files[0], &uses) - &names(&files[1], &kept);
    regenerated.retain(|_| files[0].has_mercury());
    let reserved = if objects.iter().any(|it| it.sm() >= 90) { 1024 } else { 0 };
    layout::check(&files[0], &uses, reserved)?;
    for file in &mut files {
        forget_offsets(file)?;
        forget_machine_code(file, &regenerated);
    }
    let differences = differences(&files);
    ensure!(differences.is_empty(), "{}", differences.join("\n"));
    Ok(if regenerated.is_empty() { Layout::Equivalent } else { Layout::Regenerated })
}

/// nvlink sometimes takes two functions whose addresses different inputs take for one, and then
/// leaves the second out of the call graph, or out of the program.
pub(super) fn loses_a_target(ours: &[u8], theirs: &[u8]) -> Result<bool> {
    let targets = |cubin| -> Result<HashSet<_>> {
        let facts = facts::of(&File::parse(cubin)?).into_iter().map(|fact| fact.0);
        Ok(facts.filter(|fact| fact.starts_with("entry .symtab 2 ")).collect())
    };
    let (ours, theirs) = (targets(ours)?, targets(theirs)?);
    Ok(theirs.is_subset(&ours) && theirs.len() + 1 == ours.len())
}

/// Leaves the second form's symbols, attributes and relocations, which still have to agree.
fn forget_machine_code(file: &mut File, functions: &HashSet<String>) {
    for section in &mut file.sections {
        let prefixes = [".text.", ".nv.capmerc.text.", ".rela.text.", ".nv.info."];
        if prefixes
            .iter()
            .filter_map(|it| section.name.strip_prefix(it))
            .any(|it| functions.contains(it))
        {
            section.name.clear();
        }
        if section.name == ".symtab" {
            section
                .symbols
                .iter_mut()
                .filter(|it| functions.contains(&it.name))
                .for_each(|it| it.size = 0);
        }
    }
}

fn is_debug(section: &Section) -> bool {
    [".debug_", ".nv_debug_"].iter().any(|it| section.plain_name().starts_with(it))
}

/// The debug tables of a weak copy that gives way describe nothing. Whether nvlink still points
/// them at the winner, or clears their length, depends on the order of the inputs.
fn forget_lost_copies(file: &mut File, inputs: &[File], wins: impl Fn(usize, &Symbol) -> bool) {
    let (mut ends, mut lost) = (HashMap::new(), HashSet::new());
    for (object, input) in inputs.iter().enumerate() {
        for (section, relocations) in
            input.sections.iter().zip(input.relocations()).filter(|it| is_debug(it.0))
        {
            let end = ends.entry(&section.name).or_insert(0);
            let is_regenerated = input.has_mercury() && !section.is_mercury();
            for it in relocations.iter().filter(|_| !is_regenerated) {
                let symbol = &input.symbols()[it.symbol];
                if symbol.kind() == 2 && symbol.section != 0 && !wins(object, symbol) {
                    lost.insert((section.name.clone(), *end + it.offset));
                }
            }
            *end += section.data.len();
        }
    }
    let names: Vec<_> = file.sections.iter().map(|it| it.name.clone()).collect();
    for section in &mut file.sections {
        if section.is_relocations() {
            let patched = &names[section.info];
            section.relocations.retain(|it| !lost.contains(&(patched.clone(), it.offset)));
        } else if is_debug(section) {
            for (_, offset) in lost.iter().filter(|it| it.0 == section.name) {
                section.data[*offset..][..4].fill(0);
            }
        }
    }
}

/// A line table's header ends with where its names of inlined functions start in `.debug_str`.
/// ptxas often omits the relocation, so nvlink leaves the first input's names to all. We do not.
fn forget_name_offsets(file: &mut File) {
    for section in file.sections.iter_mut().filter(|it| it.name == ".debug_line") {
        let mut rest = &mut section.data[..];
        while let Some(&length) = rest.first_chunk() {
            let table = rest.split_off_mut(..4 + u32::from_le_bytes(length) as usize).unwrap();
            let end = 10 + u32::from_le_bytes(*table[6..].first_chunk().unwrap()) as usize;
            table[end - 4..end].fill(0);
        }
    }
}

/// For a debugger, nvlink 13.5 makes the shared variables of a single kernel local, and 13.0 does not.
fn forget_shared_bindings(file: &mut File) {
    let is_shared =
        Vec::from_iter(file.sections.iter().map(|it| it.name.starts_with(".nv.shared.")));
    let symbols = file.sections.iter_mut().flat_map(|section| &mut section.symbols);
    symbols.filter(|it| is_shared[it.section]).for_each(|it| it.info = it.kind());
}

/// From sm_100 nvlink finds out from the code that it keeps which related GPUs the driver can convert it for cheaply.
/// We know only what all inputs allow, so we may name fewer.
fn check_conversions(files: &mut [File; 2]) -> Result<()> {
    let has_code = files[1].sections.iter().any(|it| it.name.starts_with(".text."));
    let [ours, theirs] = files.each_mut().map(|file| {
        let data = &mut file.sections.iter_mut().find(|it| it.name == ".nv.compat")?.data;
        let at = data.as_chunks().0.iter().position(|it| *it == [4, 0x0b, 8, 0])?;
        Some(u64::from_le_bytes(std::mem::take(data[4 * at + 4..].first_chunk_mut()?)))
    });
    let excess = ours.unwrap_or(0) & !theirs.unwrap_or(0);
    ensure!(excess == 0 || !has_code, "the conversions are {ours:x?}, and nvlink's {theirs:x?}");
    Ok(())
}

/// From sm_100 nvlink 13.0 gives an alias the size of its function, and 13.5 none.
fn forget_alias_sizes(file: &mut File) {
    let names = Vec::from_iter(file.sections.iter().map(|it| it.name.clone()));
    let is_alias = |it: &&mut Symbol| {
        names[it.section].strip_prefix(".text.").is_some_and(|function| function != it.name)
    };
    let symbols = file.sections.iter_mut().flat_map(|section| &mut section.symbols);
    symbols.filter(|it| it.kind() == 2).filter(is_alias).for_each(|it| it.size = 0);
}

/// From sm_100 nvlink makes the machine code's debug tables anew from Mercury's, without the
/// functions that it left out. We join those of ptxas, as for older GPUs. What they refer to counts.
fn forget_regenerated_tables(file: &mut File) {
    let is_regenerated = |it: &Section| {
        is_debug(it) && !it.is_mercury() && !it.name.starts_with(".nv_debug_ptx_txt")
    };
    let regenerated: Vec<_> = file.sections.iter().map(is_regenerated).collect();
    for (index, section) in file.sections.iter_mut().enumerate() {
        if regenerated[index] {
            (section.data, section.size) = (Vec::new(), 0);
        } else if section.is_relocations() && regenerated[section.info] {
            section.relocations.iter_mut().for_each(|it| it.offset = 0);
            section.relocations.sort_by_key(|it| (it.symbol, it.kind, it.addend));
            section.relocations.dedup_by_key(|it| (it.symbol, it.kind, it.addend));
        }
    }
}

/// Leaves out what [`layout::check`] has checked. Zeroed variables only have to lie apart.
fn forget_offsets(file: &mut File) -> Result<()> {
    let names: Vec<_> = file.sections.iter().map(|it| it.name.clone()).collect();
    let zeroed_size = file.section(".nv.global").map_or(0, |it| it.size);
    let is_shared = |name: &str| name.starts_with(".nv.shared.") || name == ".nv_debug.shared";
    for section in &mut file.sections {
        let mut zeroed: Vec<_> = section
            .symbols
            .iter_mut()
            .filter(|it| names[it.section] == ".nv.global" && it.kind() != 3)
            .collect();
        zeroed.sort_by_key(|it| it.value);
        let mut end = 0;
        for symbol in zeroed {
            ensure!(
                symbol.value >= end && symbol.value + symbol.size <= zeroed_size,
                "{} is misplaced",
                symbol.name
            );
            end = std::mem::take(&mut symbol.value) + symbol.size;
        }
        match section.name.as_str() {
            name if name.starts_with(".nv.constant2.") || is_shared(name) => section.name.clear(),
            name if name.starts_with(".rel.nv.constant0.") => {
                section.relocations.iter_mut().for_each(|it| it.offset = 0)
            }
            // nvlink aligns a common variable as its first input asks, and we as all do.
            ".nv.global" => (section.size, section.alignment) = (1, 1),
            _ => {}
        }
    }
    Ok(())
}
