//! Copies between global and shared memory that run beside the threads.

use super::function::FunctionBuilder;
use super::mbarrier::Mbarrier;
use super::pointer::{Ptr, Window};
use super::scalar::Element;
use super::value::{Arg, Value};

/// What the size and both addresses of a bulk copy are multiples of.
const BULK_UNIT: u32 = 16;

/// # Asynchronous copies
///
/// A thread's copies since its last commit form a group. `cp_async` needs sm_80, and bulk copies sm_90.
impl FunctionBuilder<'_> {
    /// Starts to copy `elements`, which make 4, 8 or 16 bytes, from global to shared memory.
    #[track_caller]
    pub fn cp_async<T: Element>(&mut self, to: Ptr<T>, from: Ptr<T>, elements: u32) {
        self.cp_async_or_zero(to, from, elements, true);
    }

    /// Like [`cp_async`](Self::cp_async), but where the condition fails it reads nothing and writes zeros.
    #[track_caller]
    pub fn cp_async_or_zero<T: Element>(
        &mut self,
        to: Ptr<T>,
        from: Ptr<T>,
        elements: u32,
        condition: impl Into<Value<bool>>,
    ) {
        let (bytes, condition) = (elements.saturating_mul(T::BYTES), condition.into());
        if ![4, 8, 16].contains(&bytes) {
            return self.builder.misuse(format!("`cp.async` copies 4, 8 or 16 bytes, not {bytes}"));
        }
        self.check_writable(to.0);
        let mut operands = vec![
            self.bracketed_in(to.0, Window::Shared, bytes),
            self.bracketed_in(from.0, Window::Global, bytes),
            bytes.into(),
        ];
        if condition != true.into() {
            operands.push(self.select(condition, bytes, 0).into());
        }
        // Only whole 16 bytes can bypass the L1 cache.
        let cache = if bytes == 16 { "cg" } else { "ca" };
        self.spelled(&format!("cp.async.{cache}.shared.global"), &operands);
    }

    /// Closes a group of `cp_async` copies.
    #[track_caller]
    pub fn cp_async_commit(&mut self) {
        self.spelled("cp.async.commit_group", &[]);
    }

    /// Waits until at most `pending` of the latest groups are unfinished. Other threads need a barrier too.
    #[track_caller]
    pub fn cp_async_wait(&mut self, pending: u32) {
        self.spelled("cp.async.wait_group", &[pending.into()]);
    }

    /// Arrives at a barrier once the thread's `cp_async` copies so far have finished.
    #[track_caller]
    pub fn cp_async_arrive(&mut self, barrier: Ptr<Mbarrier>) {
        let address = self.mbarrier_in(barrier, Window::Shared);
        self.spelled("cp.async.mbarrier.arrive.noinc.shared.b64", &[address]);
    }

    /// Starts to copy `elements`, which make a multiple of 16 bytes, from global to shared memory. The barrier has
    /// to [expect](Self::mbarrier_arrive_expect) those bytes.
    #[track_caller]
    pub fn bulk_load<T: Element>(
        &mut self,
        to: Ptr<T>,
        from: Ptr<T>,
        elements: impl Into<Value<u32>>,
        barrier: Ptr<Mbarrier>,
    ) {
        self.check_writable(to.0);
        let operands = [
            self.bracketed_in(to.0, Window::Cluster, BULK_UNIT),
            self.bracketed_in(from.0, Window::Global, BULK_UNIT),
            self.bulk_size::<T>(elements.into()),
            self.mbarrier_in(barrier, Window::Cluster),
        ];
        self.spelled(
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes",
            &operands,
        );
    }

    /// Starts to copy `elements`, which make a multiple of 16 bytes, from shared to global memory.
    #[track_caller]
    pub fn bulk_store<T: Element>(
        &mut self,
        to: Ptr<T>,
        from: Ptr<T>,
        elements: impl Into<Value<u32>>,
    ) {
        self.check_writable(to.0);
        let operands = [
            self.bracketed_in(to.0, Window::Global, BULK_UNIT),
            self.bracketed_in(from.0, Window::Shared, BULK_UNIT),
            self.bulk_size::<T>(elements.into()),
        ];
        self.spelled("cp.async.bulk.global.shared::cta.bulk_group", &operands);
    }

    /// Closes a group of bulk and tensor stores.
    #[track_caller]
    pub fn bulk_commit(&mut self) {
        self.spelled("cp.async.bulk.commit_group", &[]);
    }

    /// Waits until at most `pending` of the latest groups of stores are unfinished.
    #[track_caller]
    pub fn bulk_wait(&mut self, pending: u32) {
        self.spelled("cp.async.bulk.wait_group", &[pending.into()]);
    }

    /// Like [`bulk_wait`](Self::bulk_wait), but only until the shared memory has been read and may be reused.
    #[track_caller]
    pub fn bulk_wait_read(&mut self, pending: u32) {
        self.spelled("cp.async.bulk.wait_group.read", &[pending.into()]);
    }

    /// Shows the thread's writes to shared memory to later bulk copies, tensor copies and `wgmma`. Each thread that
    /// wrote does this, before the barrier.
    #[track_caller]
    pub fn async_proxy_fence(&mut self) {
        self.spelled("fence.proxy.async.shared::cta", &[]);
    }

    /// A constant stays one, so that `finish` checks it.
    #[track_caller]
    fn bulk_size<T: Element>(&mut self, elements: Value<u32>) -> Arg {
        match elements.integer() {
            Some(count) => (count * i64::from(T::BYTES)).into(),
            None => self.mul(elements, T::BYTES).into(),
        }
    }
}
