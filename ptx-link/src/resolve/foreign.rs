//! Why a name has no definition in device code, if that is plain from the name or from the host code.

use fatbin_writer::host_definitions;
use ptx_parser::Diagnostic;

use crate::codes::UNDEFINED_SYMBOL;
use crate::{Input, demangle, libdevice};

/// Functions of the C library, and what device code has in their place.
const C_LIBRARY: &[(&[&str], &str)] = &[
    (
        &["__assert_fail", "__assert_rtn", "_wassert", "_assert"],
        "the driver has `__assertfail` instead, which CUDA's `assert` calls",
    ),
    (
        &["printf", "fprintf", "puts", "putchar", "fputs", "fwrite", "__printf_chk"],
        "the driver has `vprintf` instead",
    ),
    (&["abort", "exit", "_exit", "__stack_chk_fail"], "device code stops with `trap`"),
    (
        &["calloc", "realloc", "aligned_alloc", "posix_memalign"],
        "the driver has only `malloc` and `free`",
    ),
    (
        &[
            "memcpy",
            "memmove",
            "memset",
            "memcmp",
            "bcmp",
            "strlen",
            "strcmp",
            "strncmp",
            "strcpy",
            "strncpy",
            "rand",
            "__errno_location",
        ],
        "nothing supplies it on the device, so link a definition of your own",
    ),
];

/// Its functions of `double` and, with an `f`, of `float`, that libdevice has too.
const MATHEMATICS: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "cos", "cosh",
    "erf", "erfc", "exp", "exp2", "expm1", "fabs", "floor", "fma", "fmax", "fmin", "fmod", "frexp",
    "hypot", "ldexp", "lgamma", "log", "log10", "log1p", "log2", "pow", "rint", "round", "sin",
    "sincos", "sinh", "sqrt", "tan", "tanh", "tgamma", "trunc",
];

/// Where a name belongs, if it is one of OptiX or of the host's C library.
pub(super) fn advice(name: &str) -> Option<String> {
    if name.starts_with("_optix_") {
        return Some("OptiX supplies this intrinsic when it compiles the module, which is not meant for a linker".into());
    }
    let is_mathematics =
        MATHEMATICS.iter().any(|it| matches!(name.strip_prefix(it), Some("" | "f")));
    let instead = match C_LIBRARY.iter().find(|(names, _)| names.contains(&name)) {
        Some((_, instead)) => (*instead).to_owned(),
        None if is_mathematics => {
            format!("call `{}{name}` instead, and link with `--libdevice`", libdevice::PREFIX)
        }
        None => return None,
    };
    Some(format!("this is a function of the host's C library: {instead}"))
}

/// A note for each of the missing names that an input defines in its host code.
pub(crate) fn in_host_code(inputs: &[&Input], missing: &[&str]) -> Vec<Diagnostic> {
    let files = inputs
        .iter()
        .flat_map(|input| input.files().flatten().map(move |bytes| (input.name(), bytes)));
    let notes = files.flat_map(|(input, bytes)| {
        host_definitions(&bytes, missing).into_iter().map(move |found| {
            let name = demangle::quoted(&found.name);
            let (message, help) = match found.is_whole_program {
                true => (
                    format!("it has {name}, but was compiled without `-dc`, so its device code offers nothing to a link"),
                    "compile it with `nvcc -dc`, or `-rdc=true`, and see that the definition is `__device__`",
                ),
                false => (
                    format!("it defines {name} only for the host"),
                    "mark the definition `__host__ __device__`, and compile it with `nvcc -dc`",
                ),
            };
            let file = found.member.map_or(input.to_owned(), |member| format!("{input}({member})"));
            Diagnostic::note(&UNDEFINED_SYMBOL, message).in_file(file).with_help(help)
        })
    });
    notes.take(missing.len()).collect()
}
