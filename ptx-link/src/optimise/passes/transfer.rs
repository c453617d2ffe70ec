//! The data side of a load or store that register moves can replace.

use ptx_parser::ast::{Constant, Type};
use ptx_parser::isa::Operation;

use crate::optimise::context::Context;
use crate::optimise::ir::{Access, Brackets, Kind, Locals, Op, Ref, Term, View};

/// One element of a load or store.
pub(super) struct Lane {
    /// A register, a part of a vector register, a constant or a sink.
    pub(super) term: Term,
    /// The width of that register, which may exceed the element's.
    pub(super) bits: u32,
}

pub(in crate::optimise) struct Transfer {
    pub(super) ty: Type,
    pub(super) lanes: Vec<Lane>,
}

impl Transfer {
    /// `None` for anything but a plain copy. ptxas converts, for one, when it stores `.f32` from a
    /// wider register.
    pub(in crate::optimise) fn of(op: &Op, locals: &Locals, context: &Context) -> Option<Self> {
        let access = op.facts.semantics;
        let data = match (op.facts.operation, &op.operands[..]) {
            (Operation::Load, [data, Term::Address(..)])
            | (Operation::Store, [Term::Address(..), data]) => data,
            _ => return None,
        };
        let ty = access
            .last_type
            .filter(|ty| op.facts.access == Some(Access::Simple) && ty.bits() >= 8)?;
        let terms = match *data {
            Term::Group(Brackets::Vector, ref members) => members.clone(),
            Term::Name(vector @ Ref::Local(id)) if locals[id].vector == Some(access.lanes) => {
                let selectors = context.lanes.iter().take(access.lanes.into());
                selectors.map(|&lane| Term::Viewed(vector, View::Select(lane))).collect()
            }
            _ => vec![data.clone()],
        };
        let is_load = op.facts.operation == Operation::Load;
        let lanes = terms.into_iter().map(|term| lane(term, ty, is_load, locals));
        let lanes = lanes.collect::<Option<Vec<_>>>()?;
        (lanes.len() == usize::from(access.lanes)).then_some(Self { ty, lanes })
    }

    pub(in crate::optimise) fn bytes(&self) -> u64 {
        self.ty.bytes() * self.lanes.len() as u64
    }

    /// Whether at `offset` it is aligned, and inside a variable of `size` bytes.
    pub(in crate::optimise) fn fits(&self, offset: i64, size: Option<u64>) -> bool {
        u64::try_from(offset).is_ok_and(|offset| {
            offset.is_multiple_of(self.bytes()) && Some(offset + self.bytes()) <= size
        })
    }
}

fn lane(term: Term, ty: Type, is_load: bool, locals: &Locals) -> Option<Lane> {
    let register = match term {
        Term::Sink if is_load => ty,
        Term::Constant(constant) if !is_load && is_exact(constant, ty) => ty,
        Term::Name(Ref::Local(id)) if locals[id].is_scalar_register() => locals[id].ty,
        Term::Viewed(Ref::Local(id), View::Select(_))
            if locals[id].kind == Kind::Register && locals[id].vector.is_some() =>
        {
            locals[id].ty
        }
        _ => return None,
    };
    let widens =
        (ty.bits()..=64).contains(&register.bits()) && !ty.is_float() && !register.is_float();
    (register.bits() == ty.bits() || widens).then_some(Lane { term, bits: register.bits() })
}

/// Whether `mov` of this type gives `constant` the bits that any other instruction gives it.
pub(in crate::optimise) fn is_exact(constant: Constant, ty: Type) -> bool {
    match constant {
        Constant::F32(_) => matches!(ty, Type::F32 | Type::B32),
        Constant::F64(_) => matches!(ty, Type::F32 | Type::F64 | Type::B64),
        _ => constant.integer().is_some() && !ty.is_float() && (8..=64).contains(&ty.bits()),
    }
}
