//! What the passes need to know about a mnemonic, worked out once for each.

use ptx_parser::ast::{Instruction, Names, OperandId, Operands, Space, Symbol, Type};
use ptx_parser::isa::{Mnemonic, Role};
use rustc_hash::FxHashMap;

/// Modifiers that order an access. The state space is written after them.
const ORDERING: &[&str] = &[
    "weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "cluster", "gpu", "sys",
];
const ATOMIC_OPERATIONS: &[&str] =
    &["add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"];

/// How much an access asks for besides moving bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::optimise) enum Plainness {
    /// Nothing: a register could stand in for the memory.
    Plain,
    /// An order or an atomic operation, which `.shared` and `.global` both offer.
    Ordered,
    /// Something else, so it is left as it is.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::optimise) struct Access {
    /// `None` for a generic address.
    pub(in crate::optimise) space: Option<Space>,
    pub(in crate::optimise) lanes: u8,
    pub(in crate::optimise) plainness: Plainness,
}

/// The instructions that some pass looks into. Arithmetic here is on whole integers and wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::optimise) enum Job {
    Move,
    Add,
    Subtract,
    /// `mul` and `mad`, either `.lo` or `.wide`.
    Multiply,
    ShiftLeft,
    Or,
    Select,
    Convert,
    Compare,
    ToGeneric(Space),
    FromGeneric(Space),
    Load(Access),
    Store(Access),
    Atomic(Access),
    Branch,
    Call,
    Return,
    DynamicStack,
    Other,
    /// Not in the instruction table.
    Unknown,
}

impl Job {
    pub(in crate::optimise) fn access(self) -> Option<Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::Atomic(access) => Some(access),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::optimise) struct Facts {
    pub(in crate::optimise) job: Job,
    /// The last modifier, if that is a type.
    pub(in crate::optimise) ty: Option<Type>,
    /// The type before it, next to it or not: what a conversion converts to.
    pub(in crate::optimise) first_ty: Option<Type>,
    /// Whether all it does is to compute what it writes from what it reads.
    pub(in crate::optimise) is_pure: bool,
    /// Whether any modifier names the `.param` space.
    pub(in crate::optimise) is_param: bool,
    pub(in crate::optimise) reads_carry: bool,
    pub(in crate::optimise) sets_carry: bool,
}

#[derive(Default)]
pub(in crate::optimise) struct Mnemonics(FxHashMap<Symbol, (Mnemonic, Facts)>);

impl Mnemonics {
    pub(in crate::optimise) fn facts(&mut self, mnemonic: Symbol, names: &Names) -> Facts {
        self.look_up(mnemonic, names).1
    }

    /// The facts about one instruction, and a bit for each operand that it may write.
    pub(super) fn roles(
        &mut self,
        it: &Instruction,
        pool: &Operands,
        names: &Names,
    ) -> (Facts, u32) {
        let (mnemonic, facts) = self.look_up(it.mnemonic, names);
        let (mut facts, mut writes) = (*facts, 0);
        if facts.job == Job::Call {
            return (facts, 1);
        }
        let is_known = mnemonic.operands(pool, it, |operand| {
            facts.is_pure &= operand.role != Role::Update;
            let holds = |id: OperandId| {
                id == operand.id || pool.get(id).children().iter().any(|id| id == operand.id)
            };
            if operand.role.writes() {
                writes |= it.operands.iter().position(holds).map_or(u32::MAX, |at| 1 << at.min(31));
            }
        });
        match is_known {
            true => (facts, writes),
            false => (Facts { job: Job::Unknown, is_pure: false, ..facts }, u32::MAX),
        }
    }

    fn look_up(&mut self, symbol: Symbol, names: &Names) -> &(Mnemonic, Facts) {
        self.0.entry(symbol).or_insert_with(|| {
            let mnemonic = Mnemonic::new(names.text(symbol));
            let facts = describe(names.text(symbol), mnemonic.is_pure());
            (mnemonic, facts)
        })
    }

    /// The mnemonic of a generic or `.param` access, moved to `space`.
    pub(in crate::optimise) fn in_space(mnemonic: &str, space: Space) -> String {
        let mut words = Vec::from_iter(mnemonic.split('.').filter(|word| !is_param(word)));
        let after_ordering = words.iter().rposition(|word| ORDERING.contains(word)).unwrap_or(0);
        words.insert(after_ordering + 1, &space.keyword()[1..]);
        words.join(".")
    }
}

fn describe(mnemonic: &str, is_pure: bool) -> Facts {
    let mut words = mnemonic.split('.');
    let opcode = words.next().unwrap_or_default();
    let modifiers = Vec::from_iter(words);
    let mut types = modifiers.iter().rev().map(|word| type_of(word));
    Facts {
        job: job(opcode, &modifiers),
        ty: types.next().flatten(),
        first_ty: types.flatten().next(),
        is_pure,
        is_param: modifiers.iter().any(|word| is_param(word)),
        reads_carry: matches!(opcode, "addc" | "subc" | "madc"),
        sets_carry: modifiers.contains(&"cc"),
    }
}

fn job(opcode: &str, modifiers: &[&str]) -> Job {
    let is_whole = |word: &str| type_of(word).is_some_and(|it| it.is_integer() || it.is_untyped());
    match (opcode, modifiers) {
        ("mov", [_]) => Job::Move,
        ("add", [ty]) if is_whole(ty) => Job::Add,
        ("sub", [ty]) if is_whole(ty) => Job::Subtract,
        ("mul" | "mad", ["lo" | "wide", ty]) if is_whole(ty) => Job::Multiply,
        ("shl", [_]) => Job::ShiftLeft,
        ("or", [ty]) if is_whole(ty) => Job::Or,
        ("selp", [_]) => Job::Select,
        ("cvt", [to, from]) if is_whole(to) && is_whole(from) => Job::Convert,
        ("setp", _) => Job::Compare,
        ("cvta", [space, "u64"]) => space_of(space).map_or(Job::Other, Job::ToGeneric),
        ("cvta", ["to", space, "u64"]) => space_of(space).map_or(Job::Other, Job::FromGeneric),
        ("ld", _) => Job::Load(access(modifiers, Plainness::Plain)),
        ("st", _) => Job::Store(access(modifiers, Plainness::Plain)),
        ("atom" | "red", _) => Job::Atomic(access(modifiers, Plainness::Ordered)),
        ("bra", _) => Job::Branch,
        ("call", _) => Job::Call,
        ("ret", _) => Job::Return,
        ("alloca" | "stacksave" | "stackrestore", _) => Job::DynamicStack,
        _ => Job::Other,
    }
}

fn access(modifiers: &[&str], at_best: Plainness) -> Access {
    let mut access = Access { space: None, lanes: 1, plainness: at_best };
    let mut bytes = u64::MAX;
    for &word in modifiers {
        if let Some(space) = space_of(word) {
            access.space = Some(space);
        } else if let Some(ty) = type_of(word) {
            bytes = ty.bytes();
        } else if matches!(word, "v2" | "v4") && at_best == Plainness::Plain {
            access.lanes = if word == "v2" { 2 } else { 4 };
        } else if ORDERING.contains(&word) || ATOMIC_OPERATIONS.contains(&word) {
            access.plainness = access.plainness.max(Plainness::Ordered);
        } else {
            access.plainness = Plainness::Special;
        }
    }
    if bytes.saturating_mul(access.lanes.into()) > 16 {
        access.plainness = Plainness::Special;
    }
    access
}

fn is_param(word: &str) -> bool {
    word.split("::").next() == Some("param")
}

fn space_of(word: &str) -> Option<Space> {
    match word {
        "param::func" => Some(Space::Param),
        "shared::cta" => Some(Space::Shared),
        _ => Space::from_keyword(&format!(".{word}")),
    }
}

fn type_of(word: &str) -> Option<Type> {
    Type::from_keyword(&format!(".{word}"))
}
