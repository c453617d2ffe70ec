//! Line tables and DWARF of a merged module say what those of nvlink's result say.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gimli::{AttributeValue, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};
use testsuite::data::{self, Case};
use testsuite::{CommandExt, Release, Trial, link, test};

const ARCH: &str = "sm_90";

pub(super) fn tests() -> Vec<Trial> {
    let wanted = |case: &Case| {
        ["cu-debug-both", "cu-debug-locals", "cu-lineinfo", "cu-debug-after-lineinfo"]
            .contains(&&*case.name)
    };
    let mut tests =
        data::tests("link::debug", "link", wanted, |case| agrees_with_nvlink(&case.input_paths()?));
    tests.push(test("link::debug::more_files_than_a_byte_holds", more_files_than_a_byte_holds));
    tests
}

/// File numbers past 255 need a wider form, which moves every entry.
fn more_files_than_a_byte_holds() -> Result<()> {
    let (folder, scratch) =
        (data::folder()?.join("cases/link/cu-debug-locals"), tempfile::tempdir()?);
    let mut text = fs::read_to_string(folder.join("a.ptx"))?;
    (2..300).try_for_each(|number| writeln!(text, ".file {number} \"header{number}.h\""))?;
    fs::write(scratch.path().join("a.ptx"), text)?;
    agrees_with_nvlink(&[scratch.path().join("a.ptx"), folder.join("b.ptx")])
}

fn agrees_with_nvlink(inputs: &[PathBuf]) -> Result<()> {
    let (ptxas, scratch) = (Release::REFERENCE.tool("ptxas")?, tempfile::tempdir()?);
    let (ours, theirs) = (scratch.path().join("ours.cubin"), scratch.path().join("theirs.cubin"));
    let merged = link::with_ptx(inputs, &["--inline", "none"])?;
    fs::write(&ours, ptxas.assemble(&merged, ARCH, &["-c"])?)?;
    fs::write(&theirs, ptxas.assemble_and_nvlink(inputs, ARCH)?)?;

    // A module that is merged with a debug build is not optimised either, so it may keep more lines.
    let (our_lines, their_lines) = (lines(&ours)?, lines(&theirs)?);
    ensure!(their_lines.len() >= 2, "nvdisasm shows no lines");
    for (function, lines) in &their_lines {
        let kept = our_lines.get(function).with_context(|| format!("{function} has no lines"))?;
        ensure!(kept.is_superset(lines), "{function} has {kept:?}, and after nvlink {lines:?}");
    }

    let mut separate = BTreeSet::new();
    for input in inputs {
        separate.extend(entries(&ptxas.assemble(fs::read(input)?, ARCH, &["-c"])?)?);
    }
    let merged_entries = entries(&fs::read(&ours)?)?;
    ensure!(merged_entries.is_empty() != merged.contains(".debug_info"), "no DWARF was read");
    ensure!(merged_entries == separate, "merged: {merged_entries:#?}\nseparate: {separate:#?}");
    Ok(())
}

/// The source lines that nvdisasm shows for each function.
fn lines(cubin: &Path) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let listing =
        Release::REFERENCE.tool("nvdisasm")?.command().args(["-gi", "-c"]).arg(cubin).run()?;
    let (mut functions, mut current) = (BTreeMap::<_, BTreeSet<_>>::new(), "");
    for line in listing.lines().map(str::trim) {
        if line.starts_with(".text.") {
            current = line;
        } else if line.starts_with("//## File") {
            functions.entry(current.to_owned()).or_default().insert(line.to_owned());
        }
    }
    Ok(functions)
}

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Each DWARF entry in words that do not depend on offsets and numbering: tag, name, file, line and type.
fn entries(cubin: &[u8]) -> Result<BTreeSet<String>> {
    let file = object::File::parse(cubin)?;
    let section = |id: gimli::SectionId| {
        file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data())
    };
    let dwarf = gimli::Dwarf::load(|id| section(id).map(|bytes| Bytes::new(bytes, LittleEndian)))?;
    let (mut described, mut headers) = (BTreeSet::new(), dwarf.units());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let mut cursor = unit.entries();
        while let Some(entry) = cursor.next_dfs()? {
            let mut words = entry.tag().to_string();
            for attribute in [
                gimli::DW_AT_name,
                gimli::DW_AT_decl_file,
                gimli::DW_AT_decl_line,
                gimli::DW_AT_type,
            ] {
                if let Some(value) = entry.attr_value(attribute) {
                    write!(words, " {}", describe(value, &unit)?)?;
                }
            }
            described.insert(words);
        }
    }
    Ok(described)
}

fn describe(value: AttributeValue<Bytes<'_>>, unit: &gimli::Unit<Bytes<'_>>) -> Result<String> {
    Ok(match value {
        AttributeValue::String(text) => text.to_string_lossy().into_owned(),
        AttributeValue::UnitRef(offset) => unit.entry(offset)?.tag().to_string(),
        AttributeValue::FileIndex(index) => {
            let file = unit.line_program.as_ref().and_then(|program| program.header().file(index));
            describe(file.context("a file number is not in the line table")?.path_name(), unit)?
        }
        other => format!("{other:?}"),
    })
}
