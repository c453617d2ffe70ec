//! The diagnostics that the command line itself gives.

ptx_parser::declare_codes! {
    HANDED_OVER = "handed-over", "`ptx nvlink` or `ptx fatbinary` left the work to NVIDIA's own tool.

The command line has an option that only that tool can honour. The result is the same as without ptxkit, so \
nothing is optimised across files.";
    USAGE = "usage", "The command line asks for something that cannot be done.

`ptx help COMMAND` lists the options of a command. The exit status is 2.";
    NOTHING_TO_CHECK = "nothing-to-check", "A folder or binary holds no PTX, so there was nothing to check or format.

Folders are searched for `.ptx` files, and by `ptx lint` for `.fatbin` files too. A binary that has only cubins has no PTX.";
    NO_SUCH_KERNEL = "no-such-kernel", "`--kernel` matches no kernel.

It is looked for in each kernel's name, both mangled and demangled. `ptx inspect` without it lists them all.";
    NO_SHUTDOWN = "no-shutdown", "The editor left `ptx lsp` without asking it to shut down.

The protocol asks for the exit status 1 then. Nothing is lost, since the server writes no files.";
    UNFORMATTED = "unformatted", "`ptx fmt --check` found a file that `ptx fmt` would change.";
    UNDECODABLE = "undecodable", "A file would lose bytes if it were rewritten.

It has bytes that are not UTF-8, probably in a comment, and the rewrite would change those. Convert it \
with `iconv`.";}
