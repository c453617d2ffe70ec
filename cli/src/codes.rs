//! The diagnostics that the command line itself gives.

ptx_parser::declare_codes! {
    USAGE = "usage", "The command line asks for something that cannot be done.

`ptx help COMMAND` lists the options of a command. The exit status is 2.";
    FILE_ACCESS = "file-access", "A file or folder cannot be read or written.

The message holds the reason that the operating system gave. An output that already existed is left as it \
was. The exit status is 2.";
    MACHINE_CODE = "machine-code", "An input of `ptx link` has machine code and no PTX.

Only nvlink can link machine code. `ptx build` runs it on such inputs, as for libcudadevrt.a.";
}
