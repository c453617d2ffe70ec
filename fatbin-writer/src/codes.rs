//! The diagnostics about containers and architectures.

ptx_parser::declare_codes! {
    INVALID_CONTAINER = "invalid-container", "A fatbin, cubin, object or archive cannot be read.

It is truncated, contradicts itself, is past a limit or is of another kind. The message says which part is \
at fault. A file cut short usually comes from an interrupted build or download.";
    MISLABELLED_ENTRY = "mislabelled-entry", "A fatbin entry is labelled with one target but holds code for another.

The driver chooses an entry by its label alone. It may then pick code that the GPU cannot run, or pass over \
code that it could. Assemble for the target in the label, or correct the label.";
    DUPLICATE_ENTRY = "duplicate-entry", "Two entries of one fatbin are for the same target.

A fatbin holds one module in several forms, and the driver loads one entry. The kernels of the other would \
not be found at run time. Link the modules into one with `ptx build`, or pack them apart.";
    ARCHITECTURES = "architectures", "The requested architectures are misspelt or do not fit together.

`ptx help build` lists the spellings. A real architecture cannot be below its virtual one, and one fatbin \
cannot have two cubins for the same GPUs.";
}
