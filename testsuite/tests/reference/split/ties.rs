//! Modules in which a kernel's code depends on what it does not name.

use anyhow::Result;
use testsuite::{Release, Trial, test};

use super::{check, targets};

pub(super) fn tests() -> Vec<Trial> {
    vec![
        test("split::isspacep_knows_where_constants_end", isspacep_knows_where_constants_end),
        test("split::a_pointer_to_constants_moves_them", a_pointer_to_constants_moves_them),
        test("split::calls_the_driver_without_variables", calls_the_driver_without_variables),
    ]
}

/// A kernel with its parameter in `%a`, which stores `%r` there.
fn kernel(name: &str, body: &str) -> String {
    format!(
        ".visible .entry {name}(.param .u64 p) {{
        .reg .b64 %a; .reg .b32 %r; .reg .pred %p;
        ld.param.u64 %a, [p]; {body} st.u32 [%a], %r; }}\n"
    )
}

fn check_items(items: &[&str], accepts: fn(Release) -> bool, excuses: &[&str]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("ties.ptx");
    std::fs::write(
        &path,
        format!(".version 8.0 .target sm_75 .address_size 64 {}", items.concat()),
    )?;
    check("ties", &[path], &targets("sm_75", accepts, 2)?, excuses)
}

/// Any kernel may be handed the address of a constant that only others name.
fn isspacep_knows_where_constants_end() -> Result<()> {
    let kernel = |name: &str, space: &str, load: &str| {
        kernel(name, &format!("{load} isspacep.{space} %p, %a; selp.u32 %r, %r, 0, %p;"))
    };
    let items = [
        ".const .align 64 .b8 last[33];\n.visible .const .u32 first;\n",
        &kernel("names_none", "const", "mov.u32 %r, 1;"),
        &kernel("names_the_first", "global", "ld.const.u32 %r, [first];"),
        &kernel("names_the_last", "const", "ld.const.u32 %r, [last];"),
    ];
    // ptxas 12.9 adds the size of the bank again for each kernel, so it is no oracle here.
    check_items(&items, |release| release != Release::V12_9, &[])
}

/// One such parameter, even unused, changes what the address of a `.const` variable means in every kernel.
fn a_pointer_to_constants_moves_them() -> Result<()> {
    let items = [
        ".const .u32 table[4] = {1, 2, 3, 4};",
        &kernel("reader", ".reg .b64 %b; mov.u64 %b, table; ld.const.u32 %r, [%b+4];"),
        ".visible .entry taker(.param .u64 .ptr .const .align 4 p) { ret; }",
    ];
    check_items(&items, |_| true, &["points to `.const` data"])
}

/// The address table then holds functions alone, and only they show that `txq` does away with it.
fn calls_the_driver_without_variables() -> Result<()> {
    let free = ".extern .func free(.param .b64 address);";
    let call = "{ .param .b64 x; st.param.b64 [x], %a; call free, (x); } mov.u32 %r, 1;";
    let (first, last) = (kernel("first", call), kernel("last", "mov.u32 %r, 2;"));
    check_items(&[free, &first, &last], |_| true, &[])?;
    let querying = kernel("querying", &format!("{call} txq.width.b32 %r, [%a];"));
    check_items(&[free, &first, &querying], |_| true, &["`txq`"])
}
