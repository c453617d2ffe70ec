//! The diagnostics of a build, other than the linker's.

ptx_parser::declare_codes! {
    TOOL_NOT_FOUND = "tool-not-found", "One of NVIDIA's tools is needed and was not found.

The message lists the places that were searched. `ptx toolchain install` fetches the tools into your \
cache, and `--ptxas` or the variable PTXAS names a ptxas outright. A build script that finds no ptxas \
gives this as a warning and embeds PTX only, unless it requires cubins.";
    TOOL_FAILED = "tool-failed", "A tool could not be started, crashed, or made something unusable.

The message holds the command line and all that the tool printed. After a crash of ptxas it points at \
the kernel that was being assembled; a lower optimisation level (`-Xptxas -O2`) or another release often \
avoids the crash.";
    BUILD_SETTING = "build-setting", "An option or an environment variable of the build cannot be used.

The message names the setting. The exit status is 2, unless the setting only has no effect, which is a warning.";
    FILE_ACCESS = "file-access", "A file or folder cannot be read or written.

The message holds the reason that the operating system gave. An output that already existed is left as it \
was. The exit status is 2.";
    FILE_TOO_LARGE = "file-too-large", "A text file or a stream is larger than the limit of 1 GiB.

No compiler writes that much PTX, so this is probably the wrong file. A fatbin or library may be larger, if \
it is named as a file.";
    NO_SUITABLE_PTXAS = "no-suitable-ptxas", "No installed ptxas can assemble this module for this target.

Each target goes to the first ptxas that supports it, reads the module's .version and suits \
`--min-driver`. CUDA 13 dropped the targets below sm_75, for which `ptx toolchain install 12.9` fetches \
a ptxas. `ptx toolchain list` shows what is installed.";
    DRIVER_TOO_OLD = "driver-too-old", "The output would not load on the driver that `--min-driver` names.

A driver compiles PTX only up to the .version of its own CUDA release, loads cubins only of its own \
major release or an older one, and reads zstd only from 550 on. The message points at what needs more.";
    PTXAS = "ptxas", "A message from ptxas, moved from the linked module to the line that it came from.

Where ptxas runs it has the last word, so it may refuse what `ptx lint` accepts. A message about a \
kernel's resources points at the kernel.";
    NVCC = "nvcc", "A message from nvcc about a .cu input.

A .cu file is compiled to relocatable PTX once for each virtual target, with the include folders, \
definitions and nvcc options of the build.";
    NVLINK = "nvlink", "A message from nvlink.

nvlink links the cubins that ptxkit's own linker cannot account for. `-v` gives the reason.";

    CUBIN_LINK = "cubin-link", "A fault that shows only when the cubins are linked.

Examples are a function that needs more registers than the launch bounds of a kernel that calls it allow, and a \
stack whose size cannot be known because of recursion. nvlink says the same.";

    NO_PTX_ENTRY = "no-ptx-entry", "The fatbin has no PTX, so it loads only on the GPUs that it has cubins for.

The entry is the whole program as one module, with one set of options. That cannot be made if an input has only \
machine code, or if the inputs differ in options that change the code, such as `-maxrregcount`, `-fmad` or `-G`.

The driver also compiles the entry as a whole program. With recursion, function pointers and a few other things, that \
can overflow the stack, break barriers, round otherwise or refuse a launch that works after nvlink. `--aggressive` \
keeps such an entry, as `nvcc -dlto` would.

It is an error if the build makes no cubin either.";
    KERNEL_SIGNATURES_DIFFER = "kernel-signatures-differ", "A kernel takes different parameters on different targets.

Host code launches a kernel in one way, whichever entry of the fatbin the driver picks. Give the \
variants the same parameters, or different names.";
    GPU_SKIPPED = "gpu-skipped", "A variable lists a GPU that the build cannot serve.

CUDA_COMPUTE_CAP, CUDAARCHS and TORCH_CUDA_ARCH_LIST are often set for other software, so the build goes on \
with the other GPUs of the list. It fails if none is left. The message says why the GPU cannot be served.";
    NO_INPUT_FOR_TARGET = "no-input-for-target", "Every input is restricted to other targets than this one.

Add an input for it with `--only` or `input_for`, or leave the target out. The exit status is 2.";
    UNUSED_INPUT = "unused-input", "An input is not in the output.

Either it is restricted to targets that the build does not have, or it is CUDA source in a folder that also has \
.ptx files, of which a folder gives only those. Name the target or the file, or else exclude the file.";
    HOST_CODE_LEFT_OUT = "host-code-left-out", "An input has host code, and the output holds only device code.

A function that launches kernels with `<<<…>>>` is host code. To keep it, make a static library: `-o libNAME.a`, or \
`compile_library` in a build script. If nothing needs it, put it inside `#ifndef __CUDA_ARCH__`.";
    KERNEL_MISSING = "kernel-missing", "Some GPUs would load the output and not find a kernel in it.

A GPU loads one entry of a fatbin, and this kernel is not in all of them, usually because it stands inside \
`#if __CUDA_ARCH__`. Looking it up on those GPUs fails. If the source has it for them, add their target. \
For a kernel of an input that is restricted to some targets, this is a note.";
    BUILD_CHOICE = "build-choice", "A choice that the build made, shown with `-v`.

Examples are the ptxas that a target went to, and how many parts came from the cache.";
}
