//! Threads that the caller lends.

/// A way to do independent pieces of work at the same time.
pub trait Parallel {
    /// The result of `work` for each item, in the order of the items.
    fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R>;
}
