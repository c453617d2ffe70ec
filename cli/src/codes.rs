//! The diagnostics that the command line itself gives.

ptx_parser::declare_codes! {
    USAGE = "usage", "The command line asks for something that cannot be done.

`ptx help COMMAND` lists the options of a command. The exit status is 2.";
    FILE_ACCESS = "file-access", "A file or folder cannot be read or written.

The message holds the reason that the operating system gave. An output that already existed is left as it \
was. The exit status is 2.";
}
