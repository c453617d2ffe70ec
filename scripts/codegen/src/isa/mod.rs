//! Derives from the ISA table the list of its files, the typed instructions and the reference.

mod audit;
mod identifier;
mod reference;
// The library's own reader, of which the generator needs only a part.
#[allow(dead_code, unreachable_pub, unused_imports)]
#[path = "../../../../ptx-parser/src/isa/table/mod.rs"]
mod table;
mod typed;

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use crate::Generated;
use table::{Opcode, Scope, TableError};

const TABLE: &str = "ptx-parser/isa";
const COMMON: &str = "common";
const NOTICE: &str = "Written by `cargo codegen` from `ptx-parser/isa`. Do not edit.";

/// One file of the table, read in full.
struct Family {
    /// The file's name without `.isa`.
    stem: String,
    title: String,
    opcodes: Vec<Opcode>,
}

pub(crate) fn generate(root: &Path) -> Result<Vec<Generated>> {
    let families = read_families(&root.join(TABLE))?;
    let mistakes = audit::mistakes(&families);
    ensure!(mistakes.is_empty(), "the table has mistakes:\n{}", mistakes.join("\n"));
    let mut files = vec![file_list(&families)];
    files.extend(typed::sources(&families)?);
    files.extend(reference::pages(&families));
    Ok(files)
}

fn read_families(folder: &Path) -> Result<Vec<Family>> {
    let text =
        |stem: &str| fs::read_to_string(folder.join(format!("{stem}.isa"))).map(String::leak);
    let placed =
        |stem: &str, error: TableError| anyhow!("{stem}.isa:{}: {}", error.line, error.message);
    let common = Scope::common(text(COMMON)?).map_err(|error| placed(COMMON, error))?;
    let mut families = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let Some(stem) = name.strip_suffix(".isa").filter(|&stem| stem != COMMON) else { continue };
        let file = table::Family::new(text(stem)?, common.clone());
        let title = file.title().map_err(|error| placed(stem, error))?.to_owned();
        let opcodes: Result<_, _> = (0..file.names().count()).map(|at| file.opcode(at)).collect();
        let opcodes = opcodes.map_err(|error| placed(stem, error))?;
        families.push(Family { stem: stem.to_owned(), title, opcodes });
    }
    families.sort_by(|a, b| a.stem.cmp(&b.stem));
    Ok(families)
}

fn file_list(families: &[Family]) -> Generated {
    let entry = |Family { stem, .. }: &Family| {
        format!("        (\"{stem}.isa\", table_text!(\"{stem}.isa\")),\n")
    };
    let entries: String = families.iter().map(entry).collect();
    let text = format!(
        "//! {NOTICE}\n\nuse super::catalogue::table_text;\n\n\
         /// The name and the text of each family's file.\n\
         pub(super) fn families() -> Vec<(&'static str, &'static str)> {{\n    vec![\n{entries}    ]\n}}\n"
    );
    Generated { path: "ptx-parser/src/isa/files.rs".into(), text }
}
