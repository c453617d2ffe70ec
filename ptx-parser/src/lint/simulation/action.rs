//! What the simulation does for a mnemonic.

use super::operator::{Function, Operator, S32};
use super::vectors::Shuffle;
use crate::ast::Space;
use crate::flow::has_opcode;
use crate::lint::analysis::{Integer, Opcode, Operation, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// It copies its operand, or packs or unpacks this many bits.
    Move(u32),
    Compute(Operator),
    /// The operator gives the product.
    MultiplyAdd(Operator),
    /// `isspacep`
    IsIn(Space),
    Shuffle(Shuffle),
    Elect,
    Access(Access),
    /// `cp.async` without `.bulk`
    Copy,
    BulkCopy {
        tensor: bool,
    },
    Synchronise(Synchronisation),
    Call,
    /// `bra`, `brx` and `ret`
    Branch,
    Exit,
    Trap,
    /// Any other instruction that a warp runs together.
    Collective,
    /// Its results depend only on its operands.
    Pure,
    Unknown,
}

/// A load, store or atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Access {
    pub(super) kind: AccessKind,
    pub(super) strength: Strength,
    /// `None` for a generic address.
    pub(super) space: Option<Space>,
    pub(super) bytes: u16,
    /// The type of an element, if that is an integer.
    pub(super) ty: Option<Integer>,
    /// For a matrix, how many lanes of each warp give the address of a row.
    pub(super) rows: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AccessKind {
    Read,
    Write,
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    Weak,
    Volatile,
    Atomic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Synchronisation {
    Warp,
    Barrier {
        waits: bool,
        reduces: bool,
    },
    Cluster {
        waits: bool,
    },
    Commit {
        bulk: bool,
    },
    /// Without an operand, it waits for all copies.
    WaitForCopies {
        bulk: bool,
    },
    MbarrierInit,
    /// `counted`: whether an operand after the address is a number of arrivals.
    MbarrierArrive {
        counted: bool,
    },
    /// `cp.async.mbarrier.arrive`, and whether it uses up an arrival.
    MbarrierAfterCopies {
        arrives: bool,
    },
    MbarrierWait {
        parity: bool,
    },
    Unknown,
}

impl Action {
    pub(super) fn decode(mnemonic: &str, opcode: &Opcode) -> Self {
        let words = Words(mnemonic);
        let known = synchronisation(words).map(Self::Synchronise);
        let known = known.or_else(|| access(words, opcode).map(Self::Access));
        let known = known.or_else(|| arithmetic(words, opcode));
        known.unwrap_or_else(|| match opcode.operation {
            Operation::Move => Self::Move(8 * opcode.bytes.unwrap_or(0) as u32),
            // Each space has its own range of addresses, which serve as generic ones too.
            Operation::ToGeneric(_) | Operation::FromGeneric(_) => Self::Move(64),
            Operation::Select => {
                Self::Compute(Operator::new(Function::Select, opcode.result.unwrap_or(S32)))
            }
            Operation::Copy => Self::Copy,
            Operation::BulkCopy { tensor } => Self::BulkCopy { tensor },
            Operation::Elect => Self::Elect,
            Operation::Call => Self::Call,
            Operation::Branch | Operation::Return => Self::Branch,
            Operation::Exit if words.opcode() == "exit" => Self::Exit,
            Operation::Exit => Self::Trap,
            _ => match (words.opcode(), words.space()) {
                ("shfl", _) if words.has(".up") => Self::Shuffle(Shuffle::Up),
                ("shfl", _) if words.has(".down") => Self::Shuffle(Shuffle::Down),
                ("shfl", _) if words.has(".bfly") => Self::Shuffle(Shuffle::Butterfly),
                ("shfl", _) => Self::Shuffle(Shuffle::Index),
                ("isspacep", Some(space)) => Self::IsIn(space),
                ("activemask" | "mapa" | "addc" | "subc" | "madc", _) => Self::Unknown,
                _ if opcode.collective.is_some() => Self::Collective,
                _ => Self::Pure,
            },
        })
    }
}

fn synchronisation(words: Words) -> Option<Synchronisation> {
    use Synchronisation::*;
    let is = |name| has_opcode(words.0, name);
    let (waits, bulk) = (!words.has(".arrive"), words.has(".bulk"));
    Some(match words.opcode() {
        "bar" if words.has(".warp") => Warp,
        "barrier" if words.has(".cluster") => Cluster { waits },
        "bar" | "barrier" => Barrier { waits, reduces: words.has(".red") },
        "cp" if words.has(".commit_group") => Commit { bulk },
        "cp" if words.has(".wait_group") || words.has(".wait_all") => WaitForCopies { bulk },
        "cp" if is("cp.async.mbarrier") => MbarrierAfterCopies { arrives: words.has(".noinc") },
        "tcgen05" if is("tcgen05.commit") => MbarrierArrive { counted: false },
        "mbarrier" if is("mbarrier.init") => MbarrierInit,
        "mbarrier" if !waits => MbarrierArrive { counted: !words.has(".expect_tx") },
        "mbarrier" if words.has(".test_wait") || words.has(".try_wait") => {
            MbarrierWait { parity: words.has(".parity") }
        }
        "mbarrier" if words.has(".arrive_drop") || words.has(".complete_tx") => Unknown,
        _ => return None,
    })
}

fn access(words: Words, opcode: &Opcode) -> Option<Access> {
    let matrices = if words.has(".x4") { 4 } else { 1 + u8::from(words.has(".x2")) };
    let (kind, rows) = match opcode.operation {
        Operation::Load => (AccessKind::Read, None),
        Operation::Store => (AccessKind::Write, None),
        Operation::Atomic => (AccessKind::Update, None),
        Operation::LoadMatrix => (AccessKind::Read, Some(8 * matrices)),
        Operation::StoreMatrix => (AccessKind::Write, Some(8 * matrices)),
        _ if has_opcode(words.0, "wmma.load") => (AccessKind::Read, Some(1)),
        _ if has_opcode(words.0, "wmma.store") => (AccessKind::Write, Some(1)),
        _ => return None,
    };
    let is_ordered = [".relaxed", ".acquire", ".release"].iter().any(|it| words.has(it));
    let strength = match kind {
        _ if is_ordered || kind == AccessKind::Update => Strength::Atomic,
        _ if words.has(".volatile") => Strength::Volatile,
        _ => Strength::Weak,
    };
    let bytes = if rows.is_some() { 16 } else { opcode.bytes? as u16 };
    Some(Access { kind, strength, space: words.space(), bytes, ty: opcode.result, rows })
}

fn arithmetic(words: Words, opcode: &Opcode) -> Option<Action> {
    let (source, mut result) = (opcode.source?, opcode.result?);
    let product = if words.has(".hi") { Function::MultiplyHigh } else { Function::Multiply };
    let function = match (opcode.operation, words.opcode()) {
        (Operation::Convert, _) => Function::Convert,
        (Operation::Add, _) => Function::Add,
        (Operation::Subtract, _) => Function::Subtract,
        (Operation::Negate, _) => Function::Negate,
        (Operation::Multiply | Operation::Scramble, "mul") => product,
        (Operation::MultiplyAdd | Operation::Scramble, "mad") => {
            return Some(Action::MultiplyAdd(Operator { function: product, source, result }));
        }
        (Operation::Divide, _) => Function::Divide,
        (Operation::Remainder, _) => Function::Remainder,
        (Operation::Minimum, _) => Function::Minimum,
        (Operation::Maximum, _) => Function::Maximum,
        (Operation::And, _) => Function::And,
        (Operation::Or, _) => Function::Or,
        (Operation::Xor, _) => Function::Xor,
        (Operation::Not, _) => Function::Not,
        (Operation::ShiftLeft, _) => Function::ShiftLeft,
        (Operation::ShiftRight, _) => Function::ShiftRight,
        (Operation::ExtractBits, _) => Function::ExtractBits,
        (Operation::Compare(comparison), _) => Function::Compare(comparison),
        (_, "bfi") => Function::InsertBits,
        (_, "abs") => Function::Absolute,
        (_, "brev") => Function::Reverse,
        (_, "popc" | "clz") => {
            result = S32;
            if words.opcode() == "popc" { Function::CountOnes } else { Function::LeadingZeros }
        }
        _ if words.0 == "lop3.b32" => Function::LookUp3,
        _ if words.0 == "prmt.b32" => Function::Permute,
        _ => return None,
    };
    Some(Action::Compute(Operator { function, source, result }))
}
