//! The shape of a kernel's blocks, and the special registers that depend on it.

use super::Number;
use crate::ast::{Directive, DirectiveKind, Function, Names, Operand};

pub(crate) const WARP_THREADS: u64 = 32;
pub(crate) const BLOCK_THREADS: u64 = 1024;

/// The product of a directive's dimensions.
pub(crate) fn volume(directive: &Directive) -> u64 {
    directive.integers().fold(1, u64::saturating_mul)
}

/// What a function's directives say about its blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockShape {
    /// The dimensions, if `.reqntid` fixes them.
    pub(crate) required: Option<[u64; 3]>,
    most_threads: u64,
}

impl BlockShape {
    pub(super) fn of(function: &Function) -> Self {
        let directive = |kind| function.signature.directive(kind);
        let possible = |it: &&Directive| (1..=BLOCK_THREADS).contains(&volume(it));
        let required = directive(DirectiveKind::ReqNTid).filter(possible);
        let bound = required.or(directive(DirectiveKind::MaxNTid).filter(possible));
        Self {
            required: required.map(|it| [0, 1, 2].map(|axis| it.integers().nth(axis).unwrap_or(1))),
            most_threads: bound.map_or(BLOCK_THREADS, volume),
        }
    }

    /// The most threads along an axis.
    pub(crate) fn extent(self, axis: u8) -> i64 {
        self.required
            .map_or(self.most_threads, |required| required[usize::from(axis)])
            .cast_signed()
    }
}

/// The special registers that the analyses know something about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Special {
    /// `%tid`, with the axis.
    Thread(u8),
    /// `%ntid`, with the axis.
    Threads(u8),
    Block,
    Lane,
    LaneMask,
    Warp,
    WarpSize,
}

impl Special {
    /// What an operand that binds to no declaration names.
    pub(crate) fn named_by(operand: Operand, names: &Names) -> Option<Self> {
        let axis = match operand {
            Operand::Select(_, selector) => {
                (0..3).find(|&axis| [".x", ".y", ".z"][usize::from(axis)] == names.text(selector))
            }
            _ => None,
        };
        match names.text(operand.name()?.stem()) {
            "%tid" => axis.map(Self::Thread),
            "%ntid" => axis.map(Self::Threads),
            "%ctaid" | "%nctaid" => axis.map(|_| Self::Block),
            "%laneid" => Some(Self::Lane),
            "%warpid" => Some(Self::Warp),
            "WARP_SZ" => Some(Self::WarpSize),
            name => name.starts_with("%lanemask_").then_some(Self::LaneMask),
        }
    }

    pub(super) fn number(self, shape: BlockShape) -> Number {
        let warp = WARP_THREADS.cast_signed();
        match self {
            Self::Thread(axis) => Number::between(0, shape.extent(axis) - 1),
            Self::Threads(axis) if shape.required.is_some() => Number::exactly(shape.extent(axis)),
            Self::Threads(axis) => Number::between(1, shape.extent(axis)),
            Self::Block => Number::between(0, i32::MAX.into()),
            Self::Lane => Number::between(0, warp.min(shape.most_threads.cast_signed()) - 1),
            Self::WarpSize => Number::exactly(warp),
            Self::LaneMask | Self::Warp => Number::ANY,
        }
    }
}
