//! The kinds of thing that an instruction can do.

use crate::ast::Space;
use crate::flow::has_opcode;

/// What an instruction does, whatever its types. See [`Semantics`](super::Semantics).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// `mov`
    Move,
    /// `cvt`
    Convert,
    /// `add` and `addc`
    Add,
    /// `sub` and `subc`
    Subtract,
    /// `neg`
    Negate,
    /// `abs`
    Absolute,
    /// `mul`, except `.hi`
    Multiply,
    /// `mad`, except `.hi`, and `fma`
    MultiplyAdd,
    /// `div`
    Divide,
    /// `rem`
    Remainder,
    /// `rcp`
    Reciprocal,
    /// `sqrt` and `rsqrt`
    SquareRoot,
    /// `sin`, `cos`, `ex2`, `lg2` and `tanh`
    Transcendental,
    /// `min`
    Minimum,
    /// `max`
    Maximum,
    /// `and`
    And,
    /// `or`
    Or,
    /// `xor`
    Xor,
    /// `not`
    Not,
    /// `shl`
    ShiftLeft,
    /// `shr`
    ShiftRight,
    /// `bfe`
    ExtractBits,
    /// `bfind`
    FindBit,
    /// Rearranges or discards bits in other ways, such as `prmt` and `mul.hi`.
    Scramble,
    /// `selp`
    Select,
    /// `setp` without a second predicate.
    Compare(Comparison),
    /// `cvta.space`
    ToGeneric(Space),
    /// `cvta.to.space`
    FromGeneric(Space),
    /// `mapa`
    MapToBlock,
    /// `ld` and `ldu`
    Load,
    /// `st`
    Store,
    /// `atom` and `red`
    Atomic,
    /// `ldmatrix`
    LoadMatrix,
    /// `stmatrix`
    StoreMatrix,
    /// `cp.async` without `.bulk`
    Copy,
    /// `cp.async.bulk` and `cp.reduce.async.bulk`
    BulkCopy {
        /// Whether it copies a tensor, and not bytes.
        tensor: bool,
    },
    /// `mbarrier`
    Mbarrier,
    /// `fence.proxy.async`, for one space or for all.
    ProxyFence(Option<Space>),
    /// `wgmma.fence`
    WgmmaFence,
    /// `wgmma.mma_async`
    Wgmma,
    /// `tcgen05.mma` and `tcgen05.cp`
    Tcgen05Read,
    /// `shfl`, `vote`, `redux` and `match`, whose result comes from other lanes.
    Exchange,
    /// `elect`
    Elect,
    /// `bar` and `barrier`
    Barrier,
    /// `alloca`, `stacksave` and `stackrestore`
    DynamicStack,
    /// `call`
    Call,
    /// `bra` and `brx`
    Branch,
    /// `ret`
    Return,
    /// `exit` and `trap`
    Exit,
    /// Anything else.
    Other,
}

/// The test of a `setp` whose operands are numbers, not NaNs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    /// What is asked of the first operand.
    pub relation: Relation,
    /// Whether the answer is turned round, as in `ne`, `ge` and `le`.
    pub negated: bool,
}

/// How one number stands to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// `==`
    Equal,
    /// `<`
    Less,
    /// `>`
    Greater,
}

impl Comparison {
    /// The test that a modifier, given without its dot, names.
    pub(super) fn of_modifier(word: &str) -> Option<Self> {
        let (relation, negated) = match word {
            "eq" | "equ" => (Relation::Equal, false),
            "ne" | "neu" => (Relation::Equal, true),
            "lt" | "ltu" | "lo" => (Relation::Less, false),
            "ge" | "geu" | "hs" => (Relation::Less, true),
            "gt" | "gtu" | "hi" => (Relation::Greater, false),
            "le" | "leu" | "ls" => (Relation::Greater, true),
            _ => return None,
        };
        Some(Self { relation, negated })
    }
}

/// Opcodes of which only the name matters. The first that matches counts.
const BY_NAME: &[(&str, Operation)] = &[
    ("mov", Operation::Move),
    ("selp", Operation::Select),
    ("ld", Operation::Load),
    ("ldu", Operation::Load),
    ("st.async", Operation::Other),
    ("st.bulk", Operation::Other),
    ("st", Operation::Store),
    ("atom", Operation::Atomic),
    ("red.async", Operation::Other),
    ("red", Operation::Atomic),
    ("ldmatrix", Operation::LoadMatrix),
    ("stmatrix", Operation::StoreMatrix),
    ("cp.async.ca", Operation::Copy),
    ("cp.async.cg", Operation::Copy),
    ("cp.async.bulk.prefetch", Operation::Other),
    ("cp.async.bulk.commit_group", Operation::Other),
    ("cp.async.bulk.wait_group", Operation::Other),
    ("cp.async.bulk.tensor", Operation::BulkCopy { tensor: true }),
    ("cp.async.bulk", Operation::BulkCopy { tensor: false }),
    ("cp.reduce.async.bulk.tensor", Operation::BulkCopy { tensor: true }),
    ("cp.reduce.async.bulk", Operation::BulkCopy { tensor: false }),
    ("mbarrier", Operation::Mbarrier),
    ("wgmma.fence", Operation::WgmmaFence),
    ("wgmma.mma_async", Operation::Wgmma),
    ("tcgen05.mma", Operation::Tcgen05Read),
    ("tcgen05.cp", Operation::Tcgen05Read),
    ("shfl", Operation::Exchange),
    ("vote", Operation::Exchange),
    ("redux", Operation::Exchange),
    ("match", Operation::Exchange),
    ("elect", Operation::Elect),
    ("bar", Operation::Barrier),
    ("barrier", Operation::Barrier),
    ("call", Operation::Call),
    ("bra", Operation::Branch),
    ("brx", Operation::Branch),
    ("ret", Operation::Return),
    ("exit", Operation::Exit),
    ("trap", Operation::Exit),
    ("mapa", Operation::MapToBlock),
    ("alloca", Operation::DynamicStack),
    ("stacksave", Operation::DynamicStack),
    ("stackrestore", Operation::DynamicStack),
];

impl Operation {
    pub(super) fn of(mnemonic: &str, space: Option<Space>) -> Self {
        if let Some(&(_, operation)) = BY_NAME.iter().find(|(name, _)| has_opcode(mnemonic, name)) {
            return operation;
        }
        let modifiers = || mnemonic.split('.').skip(1);
        let has = |modifier| modifiers().any(|word| word == modifier);
        match mnemonic.split('.').next().unwrap_or_default() {
            "cvta" if has("to") => space.map_or(Self::Other, Self::FromGeneric),
            "cvta" => space.map_or(Self::Other, Self::ToGeneric),
            "fence" | "membar" if modifiers().any(|word| word.starts_with("async")) => {
                Self::ProxyFence(space)
            }
            "cvt" if !has("pack") => Self::Convert,
            "add" | "addc" => Self::Add,
            "sub" | "subc" => Self::Subtract,
            "neg" => Self::Negate,
            "abs" => Self::Absolute,
            "mul" | "mad" if has("hi") => Self::Scramble,
            "mul" => Self::Multiply,
            "mad" | "fma" => Self::MultiplyAdd,
            "div" => Self::Divide,
            "rem" => Self::Remainder,
            "rcp" => Self::Reciprocal,
            "sqrt" | "rsqrt" => Self::SquareRoot,
            "sin" | "cos" | "ex2" | "lg2" | "tanh" => Self::Transcendental,
            "min" => Self::Minimum,
            "max" => Self::Maximum,
            "and" => Self::And,
            "or" => Self::Or,
            "xor" => Self::Xor,
            "not" => Self::Not,
            "shl" => Self::ShiftLeft,
            "shr" => Self::ShiftRight,
            "bfe" => Self::ExtractBits,
            "bfind" => Self::FindBit,
            "bfi" | "lop3" | "prmt" | "shf" | "mul24" | "mad24" => Self::Scramble,
            "setp" if !["and", "or", "xor"].into_iter().any(has) => {
                modifiers().find_map(Comparison::of_modifier).map_or(Self::Other, Self::Compare)
            }
            _ => Self::Other,
        }
    }
}
