//! The codes of the linker's diagnostics.

ptx_parser::declare_codes! {
    UNDEFINED_SYMBOL = "undefined-symbol", "A function or variable is used, and no input defines it.\n\n\
        Add the module that defines it, with `.visible` or `.weak`, or leave it for a later link with \
        `--relocatable`. Calls from functions that no kernel reaches do not count.";
    UNUSED_EXTERN = "unused-extern", "An `.extern` variable is neither defined nor used.\n\n\
        nvlink refuses this. The declaration is dropped, which cannot change what a kernel does.";
    DUPLICATE_SYMBOL = "duplicate-symbol", "Two inputs define the same visible name.\n\n\
        Remove one definition, make one private by dropping `.visible`, or mark copies of one thing `.weak`.";
    SYMBOL_MISMATCH = "symbol-mismatch", "Two inputs disagree about what a name is.\n\n\
        Variables must agree in size, state space and `.managed`. Functions must agree in the number and width of \
        their parameters and results, in integer or float, and in array sizes.";
    WRONG_TARGET = "wrong-target", "An input's `.target` does not fit the architecture or the other inputs.\n\n\
        A plain target serves its own GPU and all later ones, an `f` target the later ones of its family, and an \
        `a` target its own only.";
    HEADER_MISMATCH = "header-mismatch", "Two inputs need headers that one module cannot have.\n\n\
        The texturing mode and `map_f64_to_f32` hold for a whole module. So does the arithmetic of the targets \
        before sm_20, which flushes denormals without saying so.";
    RENAMED_KERNEL = "renamed-kernel", "A private kernel has the name of another input's symbol, and was renamed.\n\n\
        Host code that looks up the old name finds the other symbol. Give the kernels different names.";
    UNMATCHED_PATTERN = "unmatched-pattern", "A `--keep` or `--no-inline` pattern matches no symbol.\n\n\
        A pattern is matched against the PTX name, and against the demangled name without parameters. \
        `*` stands for any text and `?` for one character.";
    NO_INPUTS = "no-inputs", "There is no device code to link.\n\n\
        Host objects and archives hold linkable device code only if they were compiled with `nvcc -dc`.";
    INVALID_INPUT = "invalid-input", "An input is damaged, or of a kind that cannot be linked.\n\n\
        The linker reads PTX, fatbins, relocatable cubins, host objects and static archives.";
    NO_PTX = "no-ptx",
        "An input has neither PTX nor relocatable machine code.\n\n\
        Compile it with `nvcc -dc`. LTO IR can be linked only by nvlink.\n\n\
        It is a warning if PTX is linked, but for an earlier target than the machine code beside it was \
        compiled for. What depends on `__CUDA_ARCH__` then differs from that machine code.";
    MACHINE_CODE = "machine-code",
        "An input has machine code and no PTX, and the output is PTX.\n\n\
        `ptx build` links such inputs, libcudadevrt.a among them, into cubins. Its fatbin then has no PTX entry.";
    NOT_OPTIMISED = "not-optimised",
        "An object makes or takes calls between files, and has no PTX in which to inline them.\n\n\
        Its machine code is linked as it is, so the result is as after nvlink. `-Xnvlink --disable-infos` hides the note.";
    PASSED_OVER = "passed-over",
        "An input's device code is not linked.\n\n\
        Shared libraries, executables and the objects of earlier device links are linked already. An object from \
        `-Xcompiler -flto` hides its device code, unless `-ffat-lto-objects` is given too.";
    NEEDS_RELOCATABLE = "needs-relocatable",
        "The linked module behaves as its inputs do after nvlink only if ptxas is given these options.\n\n\
        For a whole program, ptxas treats recursion, calls through pointers and targets below sm_70 in ways that \
        change results and launches. It also optimises across the calls that stay. Assemble the module with \
        `ptxas -c` and link it, or use `ptx build`.";
    MORE_RESOURCES = "more-resources",
        "A function needs more stack or registers in the linked module than after nvlink.\n\n\
        ptxas treats a function differently once it sees all its callers and callees. For one, it gives a recursion \
        a larger frame if the same module takes its address. Raise the stack limit, or use `ptx build`.";
    UNCONFIRMED = "unconfirmed",
        "A ptxas was found, but could not be asked about the linked PTX.\n\n\
        Where inlining could change the last bits of a result, or cost a kernel its largest block, ptxkit has ptxas \
        check it. This output rests on ptxkit's own rules, like one that is written with `--no-ptxas`.";
    LIBRARY_NOT_FOUND = "library-not-found", "No `-L` folder holds the library that `-l` names.\n\n\
        `-l name` looks for `libname.a` and `name.lib`, and `-l :file` for that file.";
    LIBDEVICE = "libdevice", "libnvvm could not turn libdevice's functions into PTX.\n\n\
        libnvvm and libdevice.10.bc must come from one CUDA release.";
    DWARF_DROPPED = "dwarf-dropped", "An input's DWARF could not be merged.\n\n\
        Line tables remain, but a debugger will not see variables and types.";
    LINK_TOO_LARGE = "link-too-large", "The inputs are past the limit on PTX text, or on variables declared as `name<count>`.\n\n\
        Link them into several modules.";
}
