//! Asks for huge pages under the heap.
//!
//! A run lasts milliseconds and touches each page of its memory once, so with small pages a quarter of the
//! time of `ptx lint` goes to page faults.

pub(crate) use system::{back_with_huge_pages, prefer_huge_pages};

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod system {
    const HUGE_PAGE: usize = 2 << 20;

    /// Grows glibc's heap in one step, keeps freed memory for reuse, and lets the kernel back the heap's start
    /// with huge pages.
    ///
    /// `needed` is about what the run will use. A small run gets none, as its huge page would stay mostly empty.
    pub(crate) fn prefer_huge_pages(needed: u64) {
        /// glibc serves at most 32 MiB at once from the heap.
        const BYTES: usize = 15 * HUGE_PAGE;
        let advised = needed.min((BYTES - HUGE_PAGE) as u64) as usize / HUGE_PAGE * HUGE_PAGE;
        if advised == 0 {
            return;
        }
        // SAFETY: `mallopt` only sets thresholds. Each call may fail, and then changes nothing.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, (BYTES + HUGE_PAGE) as libc::c_int);
            libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * BYTES as libc::c_int);
            // Other threads' heaps would grow page by page, with a system call that stalls all of them.
            libc::mallopt(libc::M_TOP_PAD, (BYTES / 2) as libc::c_int);
        }
        let mut block = Vec::<u8>::new();
        if block.try_reserve_exact(BYTES).is_ok() {
            let start = block.as_ptr().align_offset(HUGE_PAGE);
            back_with_huge_pages(&block.spare_capacity_mut()[start..start + advised]);
            // What lies before the first huge page stays taken, and is never touched.
            block.shrink_to(start);
            std::hint::black_box(block.leak());
        }
    }

    /// Lets the kernel use huge pages for memory that is about to be written whole.
    pub(crate) fn back_with_huge_pages<Byte>(memory: &[Byte]) {
        let aligned = memory.get(memory.as_ptr().align_offset(HUGE_PAGE)..).unwrap_or_default();
        let size = size_of_val(aligned) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the advice changes no contents, and covers whole pages inside `memory`.
        unsafe { libc::madvise(aligned.as_ptr().cast_mut().cast(), size, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    pub(crate) fn prefer_huge_pages(_needed: u64) {}

    pub(crate) fn back_with_huge_pages<Byte>(_memory: &[Byte]) {}
}
