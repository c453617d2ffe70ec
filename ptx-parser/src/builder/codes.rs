//! The code of the builder's own errors.

crate::declare_codes! {
    BUILDER_MISUSE = "builder-misuse", "A code generator used the builder in a way that has no meaning.\n\n\
        For example, it used a register in another function than the one that made it, or passed arguments that \
        do not fit a function's signature. The error points at the generator's own line.";
}
