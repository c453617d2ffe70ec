//! Asks for huge pages under the heap.
//!
//! A run lasts milliseconds and touches each page of its memory once, so with small pages a quarter of the
//! time of `ptx lint` goes to page faults.

/// Grows glibc's heap in one step, and lets the kernel back its start with huge pages.
///
/// `needed` is what the run is sure to use. A huge page beyond that could stay mostly empty.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub(crate) fn prefer_huge_pages(needed: u64) {
    const HUGE_PAGE: usize = 2 << 20;
    /// glibc serves at most 32 MiB at once from the heap.
    const BYTES: usize = 15 * HUGE_PAGE;
    let advised = needed.min((BYTES - HUGE_PAGE) as u64) as usize / HUGE_PAGE * HUGE_PAGE;
    if advised == 0 {
        return;
    }
    // SAFETY: `mallopt` only sets thresholds. The advice changes no contents, and covers whole pages inside
    // a block that is ours until it is freed. Each call may fail, and then changes nothing.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, (BYTES + HUGE_PAGE) as libc::c_int);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * BYTES as libc::c_int);
        // Other threads' heaps would grow page by page, with a system call that stalls all of them.
        libc::mallopt(libc::M_TOP_PAD, (BYTES / 2) as libc::c_int);
        let block = std::hint::black_box(libc::malloc(BYTES));
        if !block.is_null() {
            let start = block.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
            libc::madvise(start, advised, libc::MADV_HUGEPAGE);
            libc::free(block);
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn prefer_huge_pages(_needed: u64) {}
