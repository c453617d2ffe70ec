//! Barriers in shared memory, on which threads wait for each other and for copies.

use super::function::FunctionBuilder;
use super::pointer::{Mode, Ptr, Window};
use super::scalar::{Pointee, sealed};
use super::value::{Arg, Reg, Value};
use crate::ast::Type;

/// A barrier in shared memory, as in `module.shared::<Mbarrier>("full", STAGES)`.
///
/// It goes through phases, the first of which has parity 0. A phase ends when its arrivals, and the bytes that they
/// announced, have all come.
#[derive(Clone, Copy, Debug)]
pub enum Mbarrier {}

impl sealed::Stored for Mbarrier {
    const STORED: Type = Type::B64;
}

impl Pointee for Mbarrier {
    const BYTES: u32 = 8;
}

/// # Mbarriers
///
/// Arrivals release and waits acquire, within the block. To take writes from another block of the cluster, wait
/// through a pointer that is [`ordered`](Ptr::ordered) for the cluster.
impl FunctionBuilder<'_> {
    /// Sets a barrier up for so many arrivals in each phase, and shows it to the copy engine. One thread does this,
    /// and a [`barrier`](Self::barrier) follows.
    #[track_caller]
    pub fn mbarrier_init(&mut self, barrier: Ptr<Mbarrier>, arrivals: impl Into<Value<u32>>) {
        let address = self.mbarrier_in(barrier, Window::Shared);
        self.spelled("mbarrier.init.shared.b64", &[address, arrivals.into().0]);
        if self.sm() >= 90 {
            self.spelled("fence.proxy.async.shared::cta", &[]);
        }
    }

    /// Ends a barrier's life, so that its memory can hold something else.
    #[track_caller]
    pub fn mbarrier_invalidate(&mut self, barrier: Ptr<Mbarrier>) {
        let address = self.mbarrier_in(barrier, Window::Shared);
        self.spelled("mbarrier.inval.shared.b64", &[address]);
    }

    /// Arrives without waiting. The barrier may be [another block's](Self::in_block).
    #[track_caller]
    pub fn mbarrier_arrive(&mut self, barrier: Ptr<Mbarrier>) {
        self.arrive("mbarrier.arrive", barrier, &[]);
    }

    /// Arrives, and makes the phase wait for so many more bytes from bulk and tensor copies.
    #[track_caller]
    pub fn mbarrier_arrive_expect(&mut self, barrier: Ptr<Mbarrier>, bytes: impl Into<Value<u32>>) {
        self.arrive("mbarrier.arrive.expect_tx", barrier, &[bytes.into().0]);
    }

    /// Waits until the phase with this parity, 0 or 1, has ended. On a new barrier, 1 does not wait.
    #[track_caller]
    pub fn mbarrier_wait(&mut self, barrier: Ptr<Mbarrier>, parity: impl Into<Value<u32>>) {
        let again = self.label();
        self.place(again);
        let opcode = if self.sm() >= 90 { "mbarrier.try_wait" } else { "mbarrier.test_wait" };
        let has_ended = self.poll(opcode, barrier, parity.into());
        self.branch_if(!has_ended, again);
    }

    /// Whether the phase with this parity has ended.
    #[track_caller]
    pub fn mbarrier_test(
        &mut self,
        barrier: Ptr<Mbarrier>,
        parity: impl Into<Value<u32>>,
    ) -> Reg<bool> {
        self.poll("mbarrier.test_wait", barrier, parity.into())
    }

    #[track_caller]
    pub(super) fn mbarrier_in(&mut self, barrier: Ptr<Mbarrier>, window: Window) -> Arg {
        self.bracketed_in(barrier.0, window, Mbarrier::BYTES)
    }

    #[track_caller]
    fn arrive(&mut self, opcode: &str, barrier: Ptr<Mbarrier>, more: &[Arg]) {
        let is_remote = barrier.0.facts.window == Window::Cluster;
        let (window, usual) =
            if is_remote { (Window::Cluster, ".release.cluster") } else { (Window::Shared, "") };
        let order = order(barrier, false).unwrap_or(usual.to_owned());
        let operands = [&[Arg::SINK, self.mbarrier_in(barrier, window)], more].concat();
        self.spelled(&format!("{opcode}{order}{}.b64", window.keyword()), &operands);
    }

    #[track_caller]
    fn poll(&mut self, opcode: &str, barrier: Ptr<Mbarrier>, parity: Value<u32>) -> Reg<bool> {
        let (has_ended, address) = (self.register(), self.mbarrier_in(barrier, Window::Shared));
        let mnemonic =
            format!("{opcode}.parity{}.shared.b64", order(barrier, true).unwrap_or_default());
        self.spelled(&mnemonic, &[has_ended.arg(), address, parity.0]);
        has_ended
    }
}

fn order(barrier: Ptr<Mbarrier>, waits: bool) -> Option<String> {
    let Mode::Ordered(order, scope) = barrier.0.facts.mode else { return None };
    Some([order.keyword(waits, !waits), scope.keyword()].concat())
}
