//! Putting real lines back into a cubin gives what assembling them directly gives.

use std::fs;

use anyhow::{Result, ensure};
use cubin::{Stamp, relocate_lines};
use gimli::{DebugLine, DebugLineOffset, LittleEndian};
use testsuite::{CommandExt, Release, Trial, test};

use super::file::File;
use super::{SM_80, SM_90, SM_120, Target};

/// File and line of each place in the module.
const PLACES: [(usize, u32); 7] =
    [(1, 10), (1, 300_000), (1, 20), (2, 50), (2, 51), (3, 5), (2, 7)];
const PATHS: [&str; 3] = ["/a/b/one.cu", "two.h", "../three/3.h"];

pub(super) fn tests() -> Vec<Trial> {
    let targets =
        [SM_90, SM_80, SM_120, Target(Release::V13_0, "sm_100"), Target(Release::V12_9, "sm_52")];
    let trial = |target: Target| {
        test(format!("cubin_link::lines::{}", target.name()), move || real_lines(target))
    };
    targets.into_iter().map(trial).collect()
}

fn module(line: impl Fn(usize) -> u32) -> String {
    let at = |place: usize| format!("{} {} 1", PLACES[place].0, line(place));
    let inlined = |place, caller| {
        format!(".loc {}, function_name $name, inlined_at {}\n", at(place), at(caller))
    };
    let locations = [
        format!(".loc {}\n", at(0)),
        format!(".loc {}\n", at(1)),
        format!(".loc {}\n{}", at(2), inlined(3, 2)),
        inlined(4, 2) + &inlined(5, 4),
        format!(".loc {}\n", at(6)),
        format!(".loc {}\n", at(0)),
    ];
    let body: String =
        locations.iter().map(|it| format!("{it}st.volatile.global.u32 [%a], 1;\n")).collect();
    let files: String =
        (1..).zip(PATHS).map(|(number, path)| format!(".file {number} \"{path}\"\n")).collect();
    let body = format!("{{ .reg .b64 %a; mov.u64 %a, %clock64;\n{body}ret; }}\n");
    format!(
        ".version 8.0\n.target sm_52\n.address_size 64\n{files}.visible .func f() {body}.visible .entry k() {body}
        .section .debug_str {{ $name: .b8 97, 0 }}"
    )
}

/// The rows of each line table, and the byte that precedes each relocation.
fn tables(cubin: &[u8]) -> Result<Vec<String>> {
    let (file, mut rows) = (File::parse(cubin)?, Vec::new());
    for (section, relocations) in file.sections.iter().zip(file.relocations()) {
        if section.plain_name() == ".debug_line" {
            let program = DebugLine::new(&section.data, LittleEndian).program(
                DebugLineOffset(0),
                8,
                None,
                None,
            )?;
            let mut program = program.rows();
            while let Some((_, row)) = program.next_row()? {
                rows.push(format!("{} {row:?}", section.name));
            }
            rows.extend(relocations.iter().map(|it| {
                format!("{:x} after {:?}", it.kind, &section.data[it.offset - 1..it.offset])
            }));
        }
    }
    Ok(rows)
}

fn real_lines(target: Target) -> Result<()> {
    let modules = [module(|place| PLACES[place].1), module(|place| place as u32 + 1)];
    let cubins = target.assemble(&modules, &["-lineinfo"])?;
    let relocated = relocate_lines(
        &cubins[1],
        |path, number| {
            let (file, line) = PLACES[number as usize - 1];
            assert_eq!(path, PATHS[file - 1]);
            line
        },
        |_| Stamp { modified: 1 << 31, size: 70_000 },
    )?;
    ensure!(tables(&cubins[1])? != tables(&cubins[0])?, "the stand-ins change nothing");
    assert_eq!(tables(&relocated)?, tables(&cubins[0])?);
    if target.0 == Release::V12_9 {
        return Ok(());
    }
    // nvlink takes the result, and nvdisasm shows the same inlining.
    let (nvdisasm, scratch) = (Release::V13_5.tool("nvdisasm")?, tempfile::NamedTempFile::new()?);
    let listing = |cubin: &Vec<u8>| -> Result<Vec<String>> {
        fs::write(&scratch, target.nvlink(std::slice::from_ref(cubin), &[])??)?;
        let text = nvdisasm.command().args(["-c", "-gi"]).arg(scratch.path()).run()?;
        Ok(text.lines().filter(|line| line.contains("//##")).map(str::to_owned).collect())
    };
    let expected = listing(&cubins[0])?;
    ensure!(expected.iter().any(|line| line.contains("line 51 inlined at")), "{expected:?}");
    assert_eq!(listing(&relocated)?, expected);
    Ok(())
}
