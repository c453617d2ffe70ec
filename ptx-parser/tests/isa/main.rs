//! The instruction set: messages, verdicts, roles and typed instructions.

mod completion;
mod messages;
mod roles;
mod typed;
mod verdicts;

use ptx_parser::{CheckOptions, Diagnostic, Module, Source, parse, validate};

const DECLARATIONS: &str = "\
.address_size 64
.global .b32 table[4];
.shared .b32 tile[4];
.const .b32 weights[4];
.entry k(.param .u64 out) {
.reg .pred %p, %q;
.reg .b16 %h;
.reg .b32 %r<4>;
.reg .u32 %u;
.reg .b64 %rd<4>;
.reg .f32 %f<4>;
.reg .f64 %fd;
.reg .v2 .b32 %v;
again:";

/// A kernel around `code`, given a header such as `8.0 sm_80`.
fn module(header: &str, code: &str) -> Module {
    let (version, target) = header.split_once(' ').unwrap();
    let text = format!(".version {version}\n.target {target}\n{DECLARATIONS}\n{code};\n}}\n");
    parse(&Source::new("k.ptx", text)).into_result().unwrap()
}

fn diagnostics(header: &str, code: &str) -> Vec<Diagnostic> {
    validate(&module(header, code), &CheckOptions::default())
}
