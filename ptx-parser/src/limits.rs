//! Every limit on input, in one place. Each is far above anything a compiler writes; past it comes an error.
//!
//! A release may raise a limit.

/// The size of one PTX text, and of all texts in one link together.
pub const SOURCE_BYTES: usize = 1 << 30;
/// How deep braces and parentheses nest.
pub const NESTING: usize = 1_000;
/// The operators in one constant expression.
pub const EXPRESSION_OPERATORS: usize = 10_000;
/// The names that one `name<count>` declares.
pub const REGISTERS: u32 = 100_000_000;
/// The labels that all `name<count>` lists after `.branchtargets` stand for in one module.
pub const BRANCH_TARGETS: usize = 1_000_000;
/// The variables that all `name<count>` declarations at module scope stand for in one input of a link.
pub const RANGE_VARIABLES: u64 = 100_000;
/// Such a label or variable counts once for each so many bytes of its name.
pub const RANGE_NAME_BYTES: usize = 64;
/// The diagnostics that one stage reports for one module.
pub const DIAGNOSTICS: usize = 1_000;
/// The size of one fatbin entry, or of one group of entries, after decompression.
pub const FATBIN_ENTRY_BYTES: usize = 1 << 30;
/// How many times its own size the device code in a file may be after decompression.
pub const EXPANSION: u64 = 1_000;
/// So much is allowed however small the file is, since a cubin's data can be nearly all zeros.
pub const EXPANDED_BYTES: u64 = 1 << 28;
/// So much of that may be PTX, which takes several times its size to parse.
pub const EXPANDED_PTX_BYTES: u64 = 1 << 24;
/// The name of one member of a static archive.
pub const MEMBER_NAME_BYTES: usize = 4_096;
/// The size of a file named by `.file` from which a line is shown. Of a larger one only the place is given.
pub const QUOTED_SOURCE_BYTES: u64 = 1 << 24;

// Past these the work goes on with less. They count steps of our algorithms, so they are not public.

/// The names that are compared for "did you mean" in one module. Later errors come without a suggestion.
pub(crate) const SUGGESTION_CANDIDATES: usize = 2_000_000;
/// The calls that are followed to add up the shared memory of a module's kernels. The rest is left to ptxas.
pub(crate) const CALL_GRAPH_STEPS: usize = 20_000_000;
/// The steps, for each statement of a function, that one flow analysis takes before it settles for less.
pub(crate) const ANALYSIS_STEPS: usize = 64;
/// The entries, for each statement of a function, in a table that could grow with the square of its size.
pub(crate) const ANALYSIS_ENTRIES: usize = 4;
/// The functions in a table or list that each indirect call is compared with. The rest is left to ptxas.
pub(crate) const COMPARED_CALLEES: usize = 256;
/// The steps that the simulation of a kernel takes: these for each instruction that it can reach, and these at least.
#[cfg(feature = "lint")]
pub(crate) const SIMULATED_STEPS: usize = 6;
#[cfg(feature = "lint")]
pub(crate) const SIMULATED_STEPS_AT_LEAST: usize = 20_000;
/// The different functions of the thread index that a simulation keeps.
#[cfg(feature = "lint")]
pub(crate) const SIMULATED_VECTORS: usize = 4_096;
