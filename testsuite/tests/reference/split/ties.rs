//! Modules in which a kernel's code depends on what it does not name.

use anyhow::Result;
use testsuite::{Release, Trial, test};

use super::{check, targets};

pub(super) fn tests() -> Vec<Trial> {
    vec![test("split::isspacep_knows_where_constants_end", isspacep_knows_where_constants_end)]
}

/// Any kernel may be handed the address of a constant that only others name.
fn isspacep_knows_where_constants_end() -> Result<()> {
    let kernel = |name: &str, space: &str, load: &str| {
        format!(
            ".visible .entry {name}(.param .u64 p) {{
            .reg .b64 %a; .reg .b32 %r; .reg .pred %p;
            ld.param.u64 %a, [p]; {load}
            isspacep.{space} %p, %a; selp.u32 %r, %r, 0, %p; st.u32 [%a], %r; }}\n"
        )
    };
    let text = [
        ".version 8.0\n.target sm_75\n.address_size 64\n",
        ".const .align 64 .b8 last[33];\n.visible .const .u32 first;\n",
        &kernel("names_none", "const", "mov.u32 %r, 1;"),
        &kernel("names_the_first", "global", "ld.const.u32 %r, [first];"),
        &kernel("names_the_last", "const", "ld.const.u32 %r, [last];"),
    ];
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("spaces.ptx");
    std::fs::write(&path, text.concat())?;
    // ptxas 12.9 adds the size of the bank again for each kernel, so it is no oracle here.
    check("spaces", &[path], &targets("sm_75", |release| release != Release::V12_9, 2)?, &[])
}
