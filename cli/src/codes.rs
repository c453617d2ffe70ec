//! The diagnostics that the command line itself gives.

ptx_parser::declare_codes! {
    USAGE = "usage", "The command line asks for something that cannot be done.

`ptx help COMMAND` lists the options of a command. The exit status is 2.";
    FILE_ACCESS = "file-access", "A file or folder cannot be read or written.

The message holds the reason that the operating system gave. An output that already existed is left as it \
was. The exit status is 2.";
    FILE_TOO_LARGE = "file-too-large", "A text file or a stream is larger than the limit of 1 GiB.

No compiler writes that much PTX, so this is probably the wrong file. A fatbin or library may be larger, if \
it is named as a file.";
    CONFIG = "invalid-config", "A `ptx.toml` cannot be understood.

It takes `version = 1`, `exclude`, and a `[lint]` table with `arch`, `allow`, `warn` and `deny`. The exit \
status is 2.";
    NOTHING_TO_CHECK = "nothing-to-check", "A folder or binary holds no PTX, so nothing was checked.

Folders are searched for `.ptx` and `.fatbin` files. A binary that has only cubins has no PTX.";
    UNFORMATTED = "unformatted", "`ptx fmt --check` found a file that `ptx fmt` would change.";
    UNDECODABLE = "undecodable", "A file would lose bytes if it were rewritten.

It has bytes that are not UTF-8, probably in a comment, so `ptx fmt` and `--fix` leave it alone. Convert it \
with `iconv`.";
    MACHINE_CODE = "machine-code", "An input of `ptx link` has machine code and no PTX.

Only nvlink can link machine code. `ptx build` runs it on such inputs, as for libcudadevrt.a.";
}
