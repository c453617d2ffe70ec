//! What the analyses need to know of a mnemonic, worked out once for each.

use crate::ast::{Space, Type};
use crate::flow::{has_opcode, leaves};

/// A mnemonic, decoded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Opcode {
    pub(crate) operation: Operation,
    /// The type of the result, if that is an integer, bits or a predicate.
    pub(crate) result: Option<Integer>,
    /// Likewise for the operands. It differs for `cvt`, `setp` and `.wide`.
    pub(crate) source: Option<Integer>,
    /// The size of the type, times the length of the vector.
    pub(crate) bytes: Option<u64>,
    /// The threads that must run it together.
    pub(crate) collective: Option<Collective>,
}

/// A type whose values are whole numbers. A predicate is a signed bit, so true is -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Integer {
    pub(crate) bits: u32,
    pub(crate) signed: bool,
}

/// What an instruction does. Arithmetic is that on whole numbers; on floats it is `Other`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Move,
    Convert,
    Add,
    Subtract,
    Negate,
    Multiply,
    MultiplyAdd,
    Divide,
    Remainder,
    Minimum,
    Maximum,
    And,
    Or,
    Xor,
    Not,
    ShiftLeft,
    ShiftRight,
    ExtractBits,
    /// Rearranges or discards bits in ways that are not followed, such as `prmt` and `mul.hi`.
    Scramble,
    Select,
    Compare(Comparison),
    /// `cvta.space`
    ToGeneric(Space),
    /// `cvta.to.space`
    FromGeneric(Space),
    Load,
    Store,
    /// `atom` and `red`
    Atomic,
    LoadMatrix,
    StoreMatrix,
    /// `cp.async` without `.bulk`
    Copy,
    /// `cp.async.bulk` and `cp.reduce.async.bulk`, of bytes or of a tensor.
    BulkCopy {
        tensor: bool,
    },
    Mbarrier,
    /// `fence.proxy.async`, for one space or for all.
    ProxyFence(Option<Space>),
    WgmmaFence,
    Wgmma,
    /// `tcgen05.mma` and `tcgen05.cp`
    Tcgen05Read,
    /// `shfl`, `vote`, `redux` and `match`, whose result comes from other lanes.
    Exchange,
    Elect,
    Barrier,
    Call,
    Branch,
    Return,
    /// `exit` and `trap`
    Exit,
    Other,
}

/// The test of an integer `setp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Comparison {
    pub(crate) relation: Relation,
    pub(crate) negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Equal,
    Less,
    Greater,
}

/// Who must run an instruction together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Collective {
    /// The lanes in its last operand, though not necessarily at the same instruction.
    Members,
    Warp,
    Warpgroup,
    /// A warp, and the whole block unless the barrier has a thread count.
    Barrier,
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
];

impl Opcode {
    /// Before sm_70 every barrier is aligned.
    pub(crate) fn decode(mnemonic: &str, sm: u16) -> Self {
        let words = Words(mnemonic);
        let types = || words.modifiers().filter_map(Type::from_keyword);
        let integer = |ty: Type| {
            let signed = ty.is_signed() || ty == Type::Pred;
            (!ty.is_float() && ty.bits() <= 64).then_some(Integer { bits: ty.bits(), signed })
        };
        let (mut result, source) =
            (types().next().and_then(integer), types().last().and_then(integer));
        if words.has(".wide") {
            result = result.map(|narrow| Integer { bits: 64.min(2 * narrow.bits), ..narrow });
        }
        let arithmetic = || result.and(source).and_then(|_| words.arithmetic(types().count()));
        let operation = words.by_name().or_else(arithmetic).unwrap_or(Operation::Other);
        if words.opcode() == "setp" {
            result = integer(Type::Pred);
        }
        let (bytes, collective) = (words.bytes(), words.collective(operation, sm));
        Self { operation, result, source, bytes, collective }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Words<'a>(pub(crate) &'a str);

impl<'a> Words<'a> {
    pub(crate) fn opcode(self) -> &'a str {
        self.0.split('.').next().unwrap_or_default()
    }

    /// The modifiers, with their dots.
    fn modifiers(self) -> impl Iterator<Item = &'a str> {
        let mut rest = &self.0[self.opcode().len()..];
        std::iter::from_fn(move || {
            let end = rest.get(1..)?.find('.').map_or(rest.len(), |dot| dot + 1);
            let word;
            (word, rest) = rest.split_at(end);
            Some(word)
        })
    }

    pub(crate) fn has(self, modifier: &str) -> bool {
        self.modifiers().any(|word| word == modifier)
    }

    pub(crate) fn space(self) -> Option<Space> {
        self.modifiers().find_map(|word| Space::of_modifier(&word[1..]))
    }

    fn by_name(self) -> Option<Operation> {
        if let Some(&(_, operation)) = BY_NAME.iter().find(|(name, _)| has_opcode(self.0, name)) {
            return Some(operation);
        }
        match self.opcode() {
            "cvta" if self.has(".to") => self.space().map(Operation::FromGeneric),
            "cvta" => self.space().map(Operation::ToGeneric),
            "fence" | "membar" if self.modifiers().any(|word| word.starts_with(".async")) => {
                Some(Operation::ProxyFence(self.space()))
            }
            _ => leaves(self.0).then_some(Operation::Exit),
        }
    }

    fn arithmetic(self, types: usize) -> Option<Operation> {
        if self.has(".sat") || self.has(".relu") {
            return None;
        }
        Some(match self.opcode() {
            "cvt" if types == 2 => Operation::Convert,
            "add" => Operation::Add,
            "sub" => Operation::Subtract,
            "neg" => Operation::Negate,
            "mul" | "mad" if self.has(".hi") => Operation::Scramble,
            "mul" => Operation::Multiply,
            "mad" => Operation::MultiplyAdd,
            "div" => Operation::Divide,
            "rem" => Operation::Remainder,
            "min" => Operation::Minimum,
            "max" => Operation::Maximum,
            "and" => Operation::And,
            "or" => Operation::Or,
            "xor" => Operation::Xor,
            "not" => Operation::Not,
            "shl" => Operation::ShiftLeft,
            "shr" => Operation::ShiftRight,
            "bfe" => Operation::ExtractBits,
            "bfi" | "lop3" | "prmt" | "shf" | "mul24" | "mad24" => Operation::Scramble,
            "setp" => Operation::Compare(self.comparison()?),
            _ => return None,
        })
    }

    fn comparison(self) -> Option<Comparison> {
        if [".and", ".or", ".xor"].iter().any(|combination| self.has(combination)) {
            return None;
        }
        let (relation, negated) = self.modifiers().find_map(|word| match word {
            ".eq" => Some((Relation::Equal, false)),
            ".ne" => Some((Relation::Equal, true)),
            ".lt" | ".lo" => Some((Relation::Less, false)),
            ".ge" | ".hs" => Some((Relation::Less, true)),
            ".gt" | ".hi" => Some((Relation::Greater, false)),
            ".le" | ".ls" => Some((Relation::Greater, true)),
            _ => None,
        })?;
        Some(Comparison { relation, negated })
    }

    fn bytes(self) -> Option<u64> {
        let element = self.modifiers().find_map(|word| match word {
            ".bf16" => Some(2),
            ".bf16x2" => Some(4),
            _ => Type::from_keyword(word).map(Type::bytes),
        })?;
        let length = self.modifiers().find_map(|word| word.strip_prefix(".v")?.parse::<u8>().ok());
        Some(element * u64::from(length.unwrap_or(1)))
    }

    fn collective(self, operation: Operation, sm: u16) -> Option<Collective> {
        let aligned = self.has(".aligned");
        match (self.opcode(), operation) {
            ("wgmma" | "setmaxnreg", _) => Some(Collective::Warpgroup),
            ("bar", _) if self.has(".warp") => Some(Collective::Members),
            ("bar", _) => Some(Collective::Barrier),
            ("barrier", _) if !self.has(".cluster") => {
                (aligned || sm < 70).then_some(Collective::Barrier)
            }
            (_, Operation::Exchange | Operation::Elect) => {
                self.has(".sync").then_some(Collective::Members)
            }
            (opcode, _) => (aligned || opcode == "wmma").then_some(Collective::Warp),
        }
    }
}
