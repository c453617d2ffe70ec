//! The joiner on parts that do not fit, and on damaged ones.

use anyhow::{Context, Result, ensure};
use fatbin_writer::{SCAFFOLD_PREFIX, join_cubins};
use object::{File, Object, ObjectSection};
use testsuite::library::Library;
use testsuite::{Release, Trial, test};

const HEADER: &str = ".version 8.0\n.target sm_75\n.address_size 64\n";

pub(super) fn tests() -> Vec<Trial> {
    vec![
        test("split::refuses_parts_that_do_not_fit", refuses_parts_that_do_not_fit),
        test("split::survives_damaged_cubins", survives_damaged_cubins),
    ]
}

fn kernel(body: &str) -> String {
    format!(
        ".entry k(.param .u64 p) {{ .reg .b32 %r; .reg .b64 %a; ld.param.u64 %a, [p]; {body} st.u32 [%a], %r; }}"
    )
}

fn refuses_parts_that_do_not_fit() -> Result<()> {
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    let assemble =
        |items: &str, arch, options| ptxas.assemble(format!("{HEADER}{items}"), arch, options);
    let data = assemble(".global .u32 a, b; .const .u32 c, d;", "sm_90", &[])?;
    let refuses = |parts: &[&[u8]], reason: &str| {
        let refusal = join_cubins(&data, parts).err().map(|error| error.to_string());
        ensure!(refusal.as_ref().is_some_and(|it| it.contains(reason)), "{reason}: {refusal:?}");
        Ok(())
    };
    for (declarations, body, reason) in [
        (".global .u32 b;", "ld.global.u32 %r, [b];", "address of `b`"),
        (".const .u32 d;", "ld.const.u32 %r, [d];", "place or size of `d`"),
        (".const .u32 c;", "ld.const.u32 %r, [c];", "size of the `.const` data"),
        (".global .u64 a;", "ld.global.u32 %r, [a];", "place or size of `a`"),
        (".const .u32 c = 5;", "ld.const.u32 %r, [c];", "data of its own"),
        (".global .u32 a;", "txq.width.b32 %r, [%a];", "`txq`"),
        ("", "mov.u32 %r, 1;", "size of the `.const` data"),
        (".file 1 \"k.cu\"\n", ".loc 1 1 1\nmov.u32 %r, 1;", ".debug_line"),
    ] {
        refuses(&[&assemble(&(declarations.to_owned() + &kernel(body)), "sm_90", &[])?], reason)?;
    }
    let plain = ".const .u32 c, d;".to_owned() + &kernel("mov.u32 %r, 1;");
    let fitting = assemble(&plain, "sm_90", &[])?;
    join_cubins(&data, &[&fitting])?;
    let with_reference = plain.replace(".u64 p", ".u64 p, .param .texref t");
    refuses(&[&assemble(&with_reference, "sm_90", &[])?], "a symbol of its own")?;
    refuses(&[&fitting, &fitting], "two parts have")?;
    refuses(&[&assemble(&plain, "sm_80", &[])?], "headers differ")?;
    refuses(&[&assemble(&plain, "sm_90", &["-O1"])?], ".note.nv.tkinfo")?;
    refuses(&[&assemble(&plain, "sm_90", &["-c"])?], "whole program")
}

/// Any answer will do but a panic. A cut always has to be noticed.
fn survives_damaged_cubins() -> Result<()> {
    let ptxas = Release::REFERENCE.tool("ptxas")?;
    let data = ptxas.assemble(Library::generate(5, 2).ptx, "sm_100", &[])?;
    let bank = File::parse(&*data)?.section_by_name(".nv.constant3").map(|it| it.size());
    let gap = format!(".const .b8 {SCAFFOLD_PREFIX}gap[{}];", bank.context("no constants")?);
    let part = format!("{HEADER}{gap}{}", kernel("mov.u32 %r, 1;"));
    let part = ptxas.assemble(part, "sm_100", &[])?;
    join_cubins(&data, &[&part])?;
    let mut rng = fastrand::Rng::with_seed(8);
    for _ in 0..200 {
        let mut cubins = [data.clone(), part.clone()];
        let damaged = &mut cubins[rng.usize(..2)];
        ensure!(join_cubins(&damaged[..rng.usize(..damaged.len())], &[]).is_err());
        for _ in 0..rng.u8(1..4) {
            let at = rng.usize(..damaged.len());
            damaged[at] = [0, 0xff, rng.u8(..), damaged[at].wrapping_add(1)][rng.usize(..4)];
        }
        _ = join_cubins(&cubins[0], &[&cubins[1]]);
    }
    Ok(())
}
