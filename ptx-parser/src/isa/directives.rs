//! What each directive is for.

use crate::ast::Type;
use crate::validate::directive_gate;

/// The keyword, an example, and what it does.
#[rustfmt::skip]
const DIRECTIVES: &[(&str, &str, &str)] = &[
    (".version", ".version 8.0", "Opens a module, and says which release of the language it is written in. A driver refuses a version that is newer than itself, with error 222."),
    (".target", ".target sm_90a, debug", "Says which GPUs the module is for, and so which instructions it may use. It follows `.version`. Without a suffix it also serves every later GPU."),
    (".address_size", ".address_size 64", "Gives the bits of an address. It follows `.target`, and ptxas takes only 64."),
    (".entry", ".visible .entry scale(.param .u64 data) { ... }", "Declares a kernel: a function that the host launches."),
    (".func", ".func (.param .b32 result) twice(.param .b32 x) { ... }", "Declares a function that device code calls. Its results stand before its name."),
    (".alias", ".alias second, first;", "Gives a prototype the body of another function in the same module."),
    (".visible", ".visible .global .u32 counter;", "Lets other modules use this definition."),
    (".extern", ".extern .func helper();", "Says that another module defines this name. On a `.shared` array without a length, it names the dynamic shared memory."),
    (".weak", ".weak .func helper() { ... }", "Lets other modules use this definition, unless one of them has a `.visible` one."),
    (".common", ".common .global .u32 table[16];", "Lets several modules define one `.global` variable. The largest definition counts."),
    (".reg", ".reg .b32 %r<8>;", "Declares registers, which each thread has for itself. `%r<8>` stands for `%r0` to `%r7`. ptxas decides how many real registers they take."),
    (".global", ".global .u32 counter;", "The GPU's main memory, which all threads and the host can reach."),
    (".shared", ".shared .align 16 .b8 tile[4096];", "Fast memory that the threads of a block have in common. The more a kernel takes, the fewer blocks run at once."),
    (".const", ".const .f32 weights[4] = {1.0, 2.0, 2.0, 1.0};", "Cached memory that kernels only read. A module has 64 KB of it."),
    (".local", ".local .align 8 .b8 depot[32];", "Memory that each thread has for itself: its stack. It is as slow as `.global`."),
    (".param", ".param .b64 argument;", "Holds a parameter of a kernel, or an argument or result of a call. `ld.param` and `st.param` reach it."),
    (".tex", ".tex .u32 image;", "An old way to declare a texture. Write `.global .texref`."),
    (".align", ".shared .align 16 .b8 tile[4096];", "Puts a variable at a multiple of this many bytes, which is a power of two."),
    (".v2", ".reg .v2 .f32 pair;", "Makes a variable a vector of two elements, `.x` and `.y`."),
    (".v4", ".reg .v4 .f32 colour;", "Makes a variable a vector of four elements, `.x` to `.w`."),
    (".ptr", ".param .u64 .ptr .global .align 16 data", "Promises where a kernel's parameter points, and how that is aligned."),
    (".attribute", ".global .attribute(.managed) .u32 counter;", "Gives a variable or function the attribute `.managed` or `.unified`."),
    (".managed", ".global .attribute(.managed) .u32 counter;", "Puts a variable where both host and device code can use it directly."),
    (".unified", ".global .attribute(.unified(1, 2)) .u32 counter;", "Gives a variable or function one address on the host and all devices. The two numbers identify it."),
    (".maxnreg", ".maxnreg 64", "Caps the registers of each thread. What does not fit is spilled to the stack."),
    (".maxntid", ".maxntid 256, 1, 1", "Promises that a block has at most the product of these numbers in threads, so that ptxas can plan its registers. A larger launch fails."),
    (".reqntid", ".reqntid 128, 1, 1", "Fixes the shape of a block. A launch with any other shape fails."),
    (".minnctapersm", ".minnctapersm 2", "Asks ptxas for so few registers that this many blocks fit on a multiprocessor. It goes with `.maxntid` or `.reqntid`."),
    (".maxnctapersm", ".maxnctapersm 2", "The old name of `.minnctapersm`."),
    (".minperctamemory", ".minperctamemory 1024", "Gives the least memory for each block, which a kernel must state to read the `%perctamemory` registers."),
    (".reqnctapercluster", ".reqnctapercluster 2, 1, 1", "Fixes the shape of a cluster, in blocks."),
    (".maxclusterrank", ".maxclusterrank 8", "Promises that a cluster has at most this many blocks."),
    (".explicitcluster", ".explicitcluster", "Says that a kernel must be launched with a cluster shape."),
    (".blocksareclusters", ".blocksareclusters", "Says that a launch counts its grid in clusters and not in blocks. It goes with `.reqntid` and `.reqnctapercluster`."),
    (".noreturn", ".func fail() .noreturn;", "Promises that a function never returns to its caller."),
    (".abi_preserve", ".abi_preserve 16", "Says how many general registers a function keeps for its caller."),
    (".abi_preserve_control", ".abi_preserve_control 4", "Says how many control registers a function keeps for its caller."),
    (".language", ".language \"cuda c++\"", "Records the language that a function was compiled from."),
    (".pragma", ".pragma \"nounroll\";", "Passes a hint to ptxas, for a loop, a kernel or the module."),
    (".branchtargets", "cases: .branchtargets first, second;", "Lists the labels that `brx.idx` chooses from."),
    (".calltargets", "callees: .calltargets first, second;", "Lists the functions that an indirect `call` can reach."),
    (".callprototype", "shape: .callprototype (.param .b32 _) _ (.param .b64 _);", "Gives the results and parameters of an indirect `call` whose callees are not known."),
    (".file", ".file 1 \"kernel.cu\"", "Gives a source file the number by which `.loc` names it."),
    (".loc", ".loc 1 42 5", "Says which file, line and column the following instructions were compiled from. With `inlined_at` it also names the call that they were inlined into."),
    (".loc_intermediate", ".loc_intermediate 2 7 1", "Says which line of an intermediate language the following instructions were compiled from."),
    (".section", ".section .debug_str { .b8 102, 0 }", "Holds DWARF data for debuggers."),
    (".nv_intermediate_source_section", ".nv_intermediate_source_section { ... }", "Holds the source text, in an intermediate language, that `.loc_intermediate` refers to."),
];

/// The keyword of every directive and type, with its dot. [`explain`](super::explain) describes each.
pub fn directives() -> impl Iterator<Item = &'static str> {
    DIRECTIVES.iter().map(|&(keyword, ..)| keyword).chain(Type::ALL.iter().map(|ty| ty.keyword()))
}

pub(super) fn explain(keyword: &str) -> Option<String> {
    let about = match DIRECTIVES.iter().find(|entry| entry.0 == keyword) {
        Some((_, example, about)) => format!("{about}\n\n```ptx\n{example}\n```"),
        None => describe(Type::from_keyword(keyword)?),
    };
    let needs = directive_gate(keyword).map(|(version, target)| match target.number() {
        ..=10 => format!("\nIt needs .version {version}.\n"),
        _ => format!("\nIt needs .version {version} and {target}+.\n"),
    });
    Some(format!("# {keyword}\n\n{about}\n{}", needs.unwrap_or_default()))
}

fn describe(ty: Type) -> String {
    let bits = ty.bits();
    match ty {
        Type::Pred => {
            "The type of a register that is true or false, and can guard an instruction.".to_owned()
        }
        Type::F16x2 => "The type of two 16-bit floating-point numbers in 32 bits.".to_owned(),
        _ if ty.is_opaque() => "The type of a handle to a texture, sampler or surface.".to_owned(),
        _ if ty.is_untyped() => {
            format!("The type of {bits} bits, which goes with every type of that size.")
        }
        _ if ty.is_float() => format!("The type of a floating-point number of {bits} bits."),
        _ if ty.is_signed() => format!("The type of a signed integer of {bits} bits."),
        _ => format!("The type of an unsigned integer of {bits} bits."),
    }
}
