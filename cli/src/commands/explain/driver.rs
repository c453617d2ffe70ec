//! The errors with which NVIDIA's driver refuses to load code.

struct LoadError {
    number: u32,
    /// In the driver's API and in the runtime's.
    names: [&'static str; 2],
    explanation: &'static str,
}

const LOAD_ERRORS: [LoadError; 6] = [
    LoadError {
        number: 200,
        names: ["CUDA_ERROR_INVALID_IMAGE", "cudaErrorInvalidKernelImage"],
        explanation: "The driver cannot read what it was given.\n\n\
            - `ptx inspect FILE` says if the file is damaged or cut short.\n\
            - `ptx inspect FILE --driver VERSION` says if a cubin, or the way that it is compressed, is too new for that driver.",
    },
    LoadError {
        number: 209,
        names: ["CUDA_ERROR_NO_BINARY_FOR_GPU", "cudaErrorNoKernelImageForDevice"],
        explanation: "\"No kernel image is available\": nothing in the file runs on this GPU.\n\n\
            A cubin runs on its own GPU and the later ones of the same major version, and PTX on its target and all later \
            ones. With the suffix `a` either serves one GPU model, and with `f` one family.\n\n\
            - `ptx inspect FILE --gpu GPU` shows what that GPU would load, or why nothing.\n\
            - Add the GPU to `--arch`. To serve GPUs yet to come, keep PTX for a target without a suffix in the fatbin.",
    },
    LoadError {
        number: 218,
        names: ["CUDA_ERROR_INVALID_PTX", "cudaErrorInvalidPtx"],
        explanation: "The driver tried to compile PTX, and its compiler refused it.\n\n\
            - `ptx lint FILE --arch TARGET` points at the line, also inside a fatbin or library. The driver's own words go \
            to the buffer of `CU_JIT_ERROR_LOG_BUFFER`.\n\
            - A module that calls an `.extern` function passes that check, and has to be linked first: `ptx link`.\n\
            - PTX that is loaded from memory has to end with a NUL.",
    },
    LoadError {
        number: 221,
        names: ["CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "cudaErrorJitCompilerNotFound"],
        explanation: "No cubin fits this GPU, and the driver's library that compiles PTX is missing, as it can be in a container.\n\n\
            - Install the whole driver, or add the GPU to `--arch` so that nothing needs compiling.",
    },
    LoadError {
        number: 222,
        names: ["CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "cudaErrorUnsupportedPtxVersion"],
        explanation: "No cubin fits this GPU, and the `.version` of the PTX is newer than the driver.\n\n\
            - `ptx inspect FILE --gpu GPU` names the driver that it needs, and `ptx explain VERSION` the oldest one for a version.\n\
            - `ptx lint FILE -W needless-version --fix` lowers `.version` to what the code uses.\n\
            - Or update the driver, or add the GPU to `--arch` so that nothing needs compiling.",
    },
    LoadError {
        number: 500,
        names: ["CUDA_ERROR_NOT_FOUND", "cudaErrorSymbolNotFound"],
        explanation: "The module has no kernel or variable of this name.\n\n\
            - `ptx inspect FILE` lists the kernels. A C++ kernel has a mangled name unless it is `extern \"C\"`.",
    },
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    LOAD_ERRORS.iter().flat_map(|error| error.names)
}

/// `name` is an error's number or one of its names.
pub(super) fn describe(name: &str) -> Option<String> {
    let is_it =
        |error: &&LoadError| name.parse() == Ok(error.number) || error.names.contains(&name);
    let LoadError { number, names: [driver, runtime], explanation } =
        LOAD_ERRORS.iter().find(is_it)?;
    Some(format!("# Error {number}: {driver}, {runtime}\n\n{explanation}"))
}

pub(super) fn list() -> Vec<String> {
    LOAD_ERRORS.iter().map(|error| format!("- `{}`: {}", error.number, error.names[0])).collect()
}
