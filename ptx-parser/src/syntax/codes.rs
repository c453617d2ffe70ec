//! The codes of syntax errors.

crate::declare_codes! {
    SYNTAX = "syntax", "The text does not follow the grammar of PTX.\n\n\
        The statement is skipped and checking goes on with the next one.";
    NOT_PTX = "not-ptx", "The file is empty or holds another language.\n\n\
        PTX is text that starts with `.version`. Compile CUDA C++ with `nvcc -ptx`, and LLVM IR with `llc`.";
    INVALID_NAME = "invalid-name", "A name has a character that PTX does not allow, or is a keyword.\n\n\
        A name is a letter followed by letters, digits, `_` and `$`, or one of `_`, `$` and `%` followed by at \
        least one of those. Compilers usually replace a dot with `_$_`. `WARP_SZ`, `inlined_at` and \
        `function_name` are keywords.";
    INVALID_CONSTANT = "invalid-constant", "A literal or constant expression has no value.\n\n\
        Integers have 64 bits, a leading zero means octal, and an expression cannot mix integers with floats or \
        divide by zero. A `0f` literal stands alone: ptxas refuses it in an expression, or in parentheses \
        gets a wrong value.";
    NON_ASCII = "non-ascii", "A character outside ASCII stands in code or in a string.\n\n\
        ptxas refuses it, even in the path of a `.file` directive.";
    INVALID_DECLARATION = "invalid-declaration", "A declaration lacks a keyword, or has one out of place.\n\n\
        The order is linkage, state space and `.align`, vector length, type, name.";
    MISPLACED = "misplaced", "A statement or directive stands where it is not allowed.\n\n\
        A module starts with `.version`, `.target` and optionally `.address_size`. Instructions and labels \
        belong in a function body; `.file`, `.section`, `.alias` and function definitions belong outside.";
    LIMIT_EXCEEDED = "limit-exceeded", "The input is past one of ptxkit's limits.\n\n\
        The limits are far above what compilers write, so the input is probably damaged.";
}
