//! Carries constant arguments through an inlined body: folds arithmetic and branches, and unrolls
//! loops that would keep an array on the stack, or that walk through a constant table.
//!
//! The walk goes down the code once. Between labels it knows exactly what each register holds; at a
//! label that something still jumps to, it falls back on what [`Values`] knows for the whole routine.

use ptx_parser::ast::Space;
use ptx_parser::isa::Operation;
use rustc_hash::FxHashMap;

use super::lattice::Value;
use super::tables;
use super::threading::{self, Test};
use super::values::Values;
use crate::optimise::context::Context;
use crate::optimise::ir::{Access, Id, Kind, Locals, Node, Op, Ref, Routine, Term};

/// Compilers mark the remainder of a loop that they have unrolled as `nounroll`.
const NOUNROLL_TRIPS: usize = 8;
/// The most instructions that a loop over a table may become. More would crowd the instruction cache.
const TABLE_LOOP_SIZE: usize = 600;
const CONSTANT_BANK: i64 = 64 << 10;

/// Unrolls for as long as `fuel` statements last. Returns whether another round may find more.
pub(super) fn fold(routine: &mut Routine, fuel: usize, context: &mut Context) -> bool {
    let values = Values::new(routine, context);
    let code = std::mem::take(&mut routine.code);
    let mut folder = Folder {
        routine,
        context,
        values,
        undo: Vec::new(),
        uses: vec![0; routine.locals.len()],
        out: Vec::with_capacity(code.len()),
        fuel,
        is_reachable: true,
        has_progressed: false,
        tests: FxHashMap::default(),
    };
    code.iter().for_each(|node| folder.count(node, 1));
    if !folder.context.is_debug {
        folder.tests = threading::tests(&code, &folder.uses);
    }
    let mut rest = &code[..];
    while !rest.is_empty() {
        rest = &rest[folder.advance(rest)..];
    }
    let Folder { out, has_progressed, .. } = folder;
    routine.code = out;
    has_progressed
}

/// Whether the offset of some access to a slot varies, as it does in a loop over an array.
pub(super) fn has_indexed_slot(routine: &Routine, context: &Context) -> bool {
    let values = Values::new(routine, context);
    routine
        .ops()
        .filter_map(|op| values.address(op))
        .any(|it| it.slot.is_some() && it.offset.is_none())
}

struct Folder<'a, 'm> {
    routine: &'a Routine,
    context: &'a mut Context<'m>,
    values: Values,
    /// What registers were known to hold before the current stretch of code.
    undo: Vec<(Id, Value)>,
    /// How many operands name each local, in the code that is written or still to come.
    uses: Vec<isize>,
    out: Vec<Node>,
    fuel: usize,
    is_reachable: bool,
    has_progressed: bool,
    /// Those at the labels that are still to come.
    tests: FxHashMap<Id, Test<'a>>,
}

impl Folder<'_, '_> {
    /// Handles the first node of `code`, or the loop that it starts. Returns how many that took.
    fn advance(&mut self, code: &[Node]) -> usize {
        let node = &code[0];
        match node {
            Node::Label(label) => return self.label(*label, code),
            Node::Op(op) => {
                self.count(node, -1);
                if let Some(mut op) = self.is_reachable.then(|| self.step(op)).flatten() {
                    self.thread(&mut op);
                    self.write(op);
                }
            }
            _ if !self.is_reachable && self.is_nounroll(node) => {}
            _ => self.out.push(node.clone()),
        }
        1
    }

    fn label(&mut self, label: Id, code: &[Node]) -> usize {
        self.tests.remove(&label);
        self.drop_jump_to(label);
        if let Some(body) = self.simple_loop(label, &code[1..])
            && (!self.is_reachable || self.unroll(label, body))
        {
            body.iter().for_each(|node| self.count(node, -1));
            self.has_progressed = true;
            return 1 + body.len();
        }
        if self.uses[label.index()] > 0 {
            self.forget();
            self.is_reachable = true;
        }
        // Debug sections may name a label that no branch does.
        if self.uses[label.index()] > 0
            || self.routine.locals[label].name.is_some() && self.context.is_debug
        {
            self.out.push(Node::Label(label));
        }
        1
    }

    fn thread(&mut self, op: &mut Op) -> Option<()> {
        let test = self.tests.get(&op.branch_target()?)?;
        op.operands[0] = test.target(&mut self.values, self.routine, self.context)?.into();
        self.has_progressed = true;
        Some(())
    }

    /// A jump over nothing is no jump, and leaves the stretch unbroken.
    fn drop_jump_to(&mut self, label: Id) {
        let is_jump = |node: &mut Node| {
            node.op().is_some_and(|op| op.guard.is_none() && op.branch_target() == Some(label))
        };
        if let Some(jump) = self.out.pop_if(is_jump) {
            self.count(&jump, -1);
            self.is_reachable = true;
        }
    }

    /// The code up to the last jump to `label`, if that has all those jumps and no other way in.
    fn simple_loop<'c>(&self, label: Id, code: &'c [Node]) -> Option<&'c [Node]> {
        let is_plain = |node: &&Node| node.op().is_some() || self.is_nounroll(node);
        let stretch = code.iter().take_while(is_plain).enumerate();
        let mut jumps =
            stretch.filter(|(_, node)| node.op().and_then(Op::branch_target) == Some(label));
        let (last, _) = jumps.nth(usize::try_from(self.uses[label.index()] - 1).ok()?)?;
        (!self.context.is_debug).then(|| &code[..=last])
    }

    /// Writes out every trip of a loop over a slot or a table, or nothing if their number is not known.
    fn unroll(&mut self, label: Id, body: &[Node]) -> bool {
        let is_in_slot =
            |id| matches!(self.values.of_local(id), Value::Pointer(it) if it.slot.is_some());
        let ops = || body.iter().filter_map(Node::op);
        let has_slot =
            ops().any(|op| matches!(op.address(), Some((Ref::Local(id), _)) if is_in_slot(id)));
        let table_loads =
            ops().filter(|op| tables::place(op, &self.values, self.context).is_some()).count();
        if !has_slot && table_loads == 0 {
            return false;
        }
        let Some(ops) = self.trips(label, body) else { return false };
        let is_named = |op: &&Op| matches!(op.address(), Some((Ref::Global(it), _)) if self.context.tables.contains_key(&it));
        if !has_slot
            && (ops.len() > TABLE_LOOP_SIZE || ops.iter().filter(is_named).count() < table_loads)
        {
            return false;
        }
        ops.into_iter().for_each(|op| self.write(op));
        true
    }

    fn trips(&mut self, label: Id, body: &[Node]) -> Option<Vec<Op>> {
        let is_limited = body.iter().any(|node| self.is_nounroll(node));
        let (weight, mut ops) = (body.iter().map(Node::weight).sum(), Vec::new());
        'trips: for _ in 0..if is_limited { NOUNROLL_TRIPS } else { usize::MAX } {
            self.fuel = self.fuel.checked_sub(weight)?;
            for op in body.iter().filter_map(Node::op) {
                let Some(op) = self.step(op) else { continue };
                match (op.branch_target() == Some(label), &op.guard) {
                    (true, None) => continue 'trips,
                    (true, Some(_)) => return None,
                    _ if op.facts.operation == Operation::Call => return None,
                    _ => ops.push(op),
                }
                if ops.last().is_some_and(Op::leaves) {
                    break;
                }
            }
            return Some(ops);
        }
        None
    }

    /// Runs `op` on what is known, and returns what is left of it.
    fn step(&mut self, op: &Op) -> Option<Op> {
        let guard = op
            .guard
            .as_ref()
            .filter(|_| op.facts.operation != Operation::Call)
            .and_then(|it| self.values.truth(it));
        self.has_progressed |= guard.is_some();
        let mut op = (guard != Some(false)).then(|| op.clone())?;
        op.guard.take_if(|_| guard.is_some());
        self.address_directly(&mut op);
        self.load_constant_directly(&mut op);
        self.has_progressed |=
            tables::address_directly(&mut op, &self.values, self.routine, self.context);
        let (result, locals) =
            (self.values.result(&op, self.routine, self.context), &self.routine.locals);
        op.each_written(&mut |id| {
            self.undo.push((id, self.values.of_local(id)));
            self.values.assign(id, result, op.guard.is_some(), locals);
        });
        if let (Value::Number(Some(bits)), Some(to)) = (result, op.destination(locals)) {
            make_move(&mut op, to, bits, locals, self.context);
        }
        Some(op)
    }

    /// Names the slot itself in an access whose offset is known here.
    fn address_directly(&mut self, op: &mut Op) -> Option<()> {
        let (access, pointer) = (op.facts.access?, self.values.address(op)?);
        let (slot, offset) = (pointer.slot?, pointer.offset?);
        let (address, local) =
            (Term::Address(Ref::Local(slot), offset), &self.routine.locals[slot]);
        let position = op.address_position()?;
        if local.kind == Kind::Slot
            && u64::try_from(offset).ok()? < local.size()?
            && access == Access::Simple
            && op.facts.semantics.space == (!pointer.is_generic).then_some(Space::Local)
            && op.operands[position] != address
        {
            op.operands[position] = address;
            if pointer.is_generic {
                self.context.move_access(op, Space::Local);
            }
            self.has_progressed = true;
        }
        Some(())
    }

    /// Names the `.const` variable in a generic load whose offset is known here.
    fn load_constant_directly(&mut self, op: &mut Op) -> Option<()> {
        let pointer = self.values.address(op).filter(|it| it.space == Space::Const)?;
        let offset = pointer.offset.filter(|it| (0..CONSTANT_BANK).contains(it))?;
        if pointer.is_generic
            && (op.facts.operation, op.facts.access) == (Operation::Load, Some(Access::Simple))
            && op.facts.semantics.space.is_none()
        {
            op.operands[1] = Term::Address(Ref::Global(pointer.table?), offset);
            self.context.move_access(op, Space::Const);
        }
        Some(())
    }

    fn write(&mut self, op: Op) {
        self.is_reachable = !op.leaves();
        let node = Node::Op(op);
        self.count(&node, 1);
        self.out.push(node);
    }

    fn forget(&mut self) {
        for (id, value) in self.undo.drain(..).rev() {
            self.values.assign(id, value, false, &self.routine.locals);
        }
    }

    fn count(&mut self, node: &Node, change: isize) {
        node.terms().for_each(|term| term.each_local(&mut |id| self.uses[id.index()] += change));
    }

    fn is_nounroll(&self, node: &Node) -> bool {
        node.is_nounroll(self.context.names)
    }
}

fn make_move(op: &mut Op, to: Id, bits: u64, locals: &Locals, context: &mut Context) {
    let (mnemonic, value) = match locals[to].ty.bits() {
        _ if op.facts.operation == Operation::Move => return,
        1 => ("mov.pred", (bits & 1).cast_signed()),
        16 => ("mov.b16", (bits as i16).into()),
        32 => ("mov.b32", (bits as i32).into()),
        64 => ("mov.b64", bits.cast_signed()),
        _ => return,
    };
    (op.mnemonic, op.facts) = context.mnemonic(mnemonic);
    op.operands = vec![to.into(), Term::integer(value)];
}
