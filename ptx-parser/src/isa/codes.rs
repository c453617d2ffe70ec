//! The codes of what can be wrong with one instruction.

crate::declare_codes! {
    UNKNOWN_INSTRUCTION = "unknown-instruction", "No instruction has this name.

It is misspelt, or newer than this release of ptxkit. `ptx link` and `ptx build` pass it on to ptxas with a \
warning.";

    UNKNOWN_MODIFIER = "unknown-modifier", "No instruction has this modifier.

It is misspelt, or newer than this release of ptxkit. `ptx link` and `ptx build` pass it on to ptxas with a \
warning.";

    ILLEGAL_MODIFIER = "illegal-modifier", "The instruction does not take this modifier or type.

`ptx explain` with the instruction's name lists its forms. For example, `add` takes `.u32` and `.s32`, but not \
`.b32`.";

    MISSING_MODIFIER = "missing-modifier", "The instruction needs another modifier.

`mul.s32` must say which half of the product it wants, as in `mul.lo.s32`, and `ld.acquire` must name a scope.";

    CONFLICTING_MODIFIERS = "conflicting-modifiers", "The instruction takes these modifiers, but not together.

One is repeated, two fill the same place (`.rn.rz`), or one belongs to another form (`add.sat.f64`).";

    MODIFIER_ORDER = "modifier-order", "A modifier stands in the wrong place.

Most modifiers may come in any order. Types keep their order among themselves, so do state spaces, and some \
modifiers are part of the instruction's name, as in `mul.lo`.";

    IGNORED_MODIFIER = "ignored-modifier", "A modifier has no effect, and ptxas says nothing.

ptxas reads a few modifiers, such as `.finite`, after any instruction, and lets a few, such as `.approx`, be \
repeated. Remove the modifier.";

    OPERAND_COUNT = "operand-count", "The instruction has too few or too many operands.

Some modifiers bring an operand with them: `.L2::cache_hint` needs a cache policy.";

    OPERAND_KIND = "operand-kind", "An operand is the wrong kind of thing.

Examples are a constant as a result, a register where an address in brackets goes, and a special register \
outside `mov` and `cvt`.";

    OPERAND_TYPE = "operand-type", "An operand has the wrong type.

A register must have the size of the instruction's type, except that `ld`, `st` and `cvt` take wider ones. `.b` \
registers go with every type of their size, and signed go with unsigned, but integers and floating-point \
numbers do not mix. The same holds for literals: write `1.0`, not `1`, in an `.f32` instruction.";

    VECTOR_LENGTH = "vector-length", "A vector operand has the wrong number of elements.

The length follows from the modifiers: `.v4`, a matrix shape, or the dimensions of a texture or tensor.";

    CONSTANT_RANGE = "constant-range", "A constant is not among the values that the instruction takes.";

    OPERAND_CONFLICT = "operand-conflict", "An operand does not go with a modifier or another operand.";

    ADDRESS_SPACE = "address-space", "An address does not suit the instruction's state space.

A variable can be named only by an instruction for its own state space, or by a generic one. A plain number is an \
address only in `.local`. Global and generic addresses take 64 bits. A function cannot write its parameters or \
read its results through `.param`.";

    MIXED_CTA_GROUPS = "mixed-cta-groups", "The `tcgen05` instructions of a function disagree on `.cta_group`.

A kernel works on tensor memory either block by block (`.cta_group::1`) or in pairs of blocks (`.cta_group::2`).";

    NEEDS_VERSION = "instruction-needs-version", "An instruction, modifier or special register is newer than the module's `.version`.

Raise `.version`. Drivers refuse versions newer than they are, so raise it no further than needed.";

    NEEDS_TARGET = "instruction-needs-target", "The module's `.target` lacks an instruction, modifier or special register.

What counts is `.target`, not the GPU that the module is assembled for. Features of an `a` target such as \
`sm_90a` exist on that architecture alone, and those of an `f` target on its family alone; a higher number does \
not bring them.";

    REMOVED = "instruction-removed", "This form no longer exists under the module's `.version` and `.target`.

From `.version` 6.4, `shfl` and `vote` need `.sync` and a member mask on `sm_70` and later.";
}

/// Whether `code` says only that the table lacks an instruction or modifier, which a newer ptxas may have.
pub(crate) fn is_unknown(code: &crate::Code) -> bool {
    [&UNKNOWN_INSTRUCTION, &UNKNOWN_MODIFIER].contains(&code)
}
