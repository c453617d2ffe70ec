//! The codes of the errors that validation finds outside single instructions.

crate::declare_codes! {
    UNKNOWN_VERSION = "unknown-version", "No known release of PTX has this `.version`.\n\n\
        If it is newer than ptxkit, `ptx link` and `ptx build` only warn and leave the verdict to ptxas.";
    UNKNOWN_TARGET = "unknown-target", "No known GPU architecture has this name.\n\n\
        `ptx explain targets` lists them. If it is newer than ptxkit, `ptx link` and `ptx build` only warn and \
        leave the verdict to ptxas.";
    VERSION_TOO_OLD = "version-too-old", "The `.version` is older than the `.target`.\n\n\
        Each target can be named only from the version that introduced it. Raise `.version` to the one in the \
        message.";
    WRONG_ARCHITECTURE = "wrong-architecture", "The module's `.target` cannot be assembled for the GPU that was asked for.\n\n\
        A plain target such as sm_80 serves that GPU and every later one. An `f` target serves the later GPUs of \
        its own family, and an `a` target serves one GPU model only.";
    INVALID_HEADER = "invalid-header", "`.address_size` or an option of `.target` is not usable.\n\n\
        Addresses have 64 bits, a module has one texture mode, and `map_f64_to_f32` ended with sm_13.";
    FEATURE_UNAVAILABLE = "feature-unavailable", "A directive, type or declaration needs a later `.version` or `.target`.\n\n\
        Only the first use is reported. Raise the header to what the message names, or generate the code without \
        the feature.";
    UNDECLARED_NAME = "undeclared-name", "A name is used that nothing declares here.\n\n\
        A register or variable is visible from its declaration to the end of its braces, and a label in all of \
        its braces. `%r<4>` declares `%r0` to `%r3`, and not `%r4`.";
    USED_BEFORE_DECLARATION = "used-before-declaration", "A name is used above its declaration.\n\n\
        ptxas reads a module once, from the top, and only a branch may refer forward. Put a prototype before the \
        first use of a function. For a cycle of initialisers, declare one `.visible` variable `.extern` first.";
    DUPLICATE_NAME = "duplicate-name", "One scope defines a name twice.\n\n\
        A function's parameters, registers, variables and labels share one scope. Inner braces open another, \
        which is how inline assembly keeps its names apart.";
    CONFLICTING_DECLARATION = "conflicting-declaration", "Two declarations of one name disagree.\n\n\
        A prototype must match its definition in linkage, and in the state space, type and alignment of every \
        parameter. An `.extern` prototype cannot be followed by a definition in the same module.";
    MISSING_DEFINITION = "missing-definition", "A prototype that is not `.extern` has no definition in its module.\n\n\
        ptxas refuses this even if nothing calls the function.";
    INVALID_VARIABLE = "invalid-variable", "A variable's state space, type and place do not go together.\n\n\
        Predicates live in registers, registers are no arrays, a vector has at most 128 bits, and `.reg`, \
        `.local` and `.param` variables belong inside functions.";
    INVALID_ALIGNMENT = "invalid-alignment", "An alignment is not a power of two, or is too large for a parameter.\n\n\
        The `.param` variables of device functions and calls are aligned to at most 128 bytes.";
    UNSIZED_ARRAY = "unsized-array", "An array has no length.\n\n\
        The first dimension may be left open if there is an initialiser, if the array is `.extern`, or if it is \
        the last parameter of a device function. `[0]` counts as open.";
    INVALID_INITIALISER = "invalid-initialiser", "An initialiser does not fit its variable.\n\n\
        Only `.global` and `.const` data has one. It takes one level of braces for each dimension, and numbers of \
        the variable's own kind. An address needs the type `.u64` or `.u32`, or `.u8` with a mask.";
    INVALID_SIGNATURE = "invalid-signature", "The head of a kernel or function is not possible.\n\n\
        A device function returns at most one `.param`, and passes no predicates and no integers of 8 or 16 bits. \
        An `.extern` function has no body.";
    INVALID_DIRECTIVE = "invalid-directive", "A directive of a kernel or function is misplaced, or has wrong arguments.\n\n\
        Launch bounds and cluster shapes stand on the definition of a kernel. `.noreturn` and `.abi_preserve` \
        stand on device functions and on their prototypes alike.";
    INVALID_PRAGMA = "invalid-pragma", "A pragma stands in the wrong place, or lacks its number.\n\n\
        Only \"nounroll\" applies to a whole module or kernel. Inside a function, ptxas ignores a pragma that it \
        does not know.";
    INVALID_ALIAS = "invalid-alias", "`.alias` does not join a prototype to a function like it.\n\n\
        Both must be device functions with the same signature, declared earlier. The first has no body, and the \
        second is defined in this module and is not `.weak`.";
    INVALID_CALL = "invalid-call", "What a `call` names cannot be called.\n\n\
        A direct call names a device function. An indirect call names a register and ends in a `.callprototype`, \
        a `.calltargets` list, or an array that is initialised with functions.";
    CALL_MISMATCH = "call-mismatch", "The results or arguments of a call do not match the callee.\n\n\
        They must agree in number, size and alignment, and an integer does not pass for a float. An array is \
        passed in a `.param` array that the caller declares for the call.";
    PARAMETER_MISUSE = "parameter-misuse", "A `.param` variable of a call is used out of sequence.\n\n\
        Such a variable is written with `st.param` before the call, or read with `ld.param` after a call that has \
        it as a result. Neither access takes a guard, and the variable has no address.";
    INVALID_TARGET_LIST = "invalid-target-list", "`.branchtargets` or `.calltargets` lists the wrong kind of name.\n\n\
        The first lists labels of the same function, and the second lists functions that are already declared.";
    UNBALANCED_SCOPE = "unbalanced-scope", "The scopes of a function that a program built do not nest.\n\n\
        Every `OpenScope` statement needs a `CloseScope` after it. In text, this is a syntax error.";
    INVALID_DEBUG_INFO = "invalid-debug-info", "Line information or a debug section is incomplete or out of range.\n\n\
        `debug` in `.target` needs a section. `inlined_at` repeats the place of an earlier `.loc`, and \
        `function_name` is a label in `.debug_str`.";
    PARAMETER_LIMIT = "parameter-limit", "A kernel's parameters take more than 32,764 bytes.\n\n\
        Padding for alignment counts. Before .version 8.1 and sm_70 the limit is 4,352 bytes.";
    SHARED_LIMIT = "shared-limit", "A kernel uses more static shared memory than its target allows.\n\n\
        The limit is 48 KiB, and counts the `.shared` variables of every function that the kernel can reach. The \
        `a` targets allow 227 KiB, or 99 KiB from sm_120a on. More than that needs dynamic shared memory.";
    CONSTANT_LIMIT = "constant-limit", "A module has more than 64 KiB of `.const` data.\n\n\
        Data that nothing uses counts too, and linked modules share the limit.";
}
