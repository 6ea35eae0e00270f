//! The memory allocator of limno's commands: mimalloc, with a count of what is in use.
//!
//! An allocator and its settings take unsafe code. They have this crate to themselves, so that every
//! other crate can forbid it.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{c_int, c_long};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mimalloc::MiMalloc;

/// Rows are in large blocks. Counting the many small ones would have threads fight over the count.
const SMALLEST_COUNTED_BYTES: usize = 4096;

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);

pub struct Allocator;

/// The bytes in large blocks that are in use. It is zero in a program with another allocator.
pub fn allocated_bytes() -> usize {
    ALLOCATED.load(Relaxed)
}

#[inline]
fn count(old_bytes: usize, new_bytes: usize) {
    let counted = |bytes| if bytes < SMALLEST_COUNTED_BYTES { 0 } else { bytes };
    if counted(old_bytes) != counted(new_bytes) {
        ALLOCATED.fetch_add(counted(new_bytes).wrapping_sub(counted(old_bytes)), Relaxed);
    }
}

// SAFETY: each call goes on to mimalloc as it came.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(0, layout.size());
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(0, layout.size());
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_bytes: usize) -> *mut u8 {
        count(layout.size(), new_bytes);
        unsafe { MiMalloc.realloc(block, layout, new_bytes) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(layout.size(), 0);
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

/// `mi_option_purge_delay` in mimalloc.h, in milliseconds.
const PURGE_DELAY: c_int = 15;

// SAFETY: these are mimalloc.h's signatures. They take no pointer, and check the option's number.
#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn mi_option_set_default(option: c_int, value: c_long);
    #[cfg(test)]
    safe fn mi_option_get(option: c_int) -> c_long;
}

/// Keeps freed memory for a second, and whole segments for ten. By default it goes back to the
/// system a hundred times sooner, which splits huge pages, and a long query then faults its buffers
/// in again and again, 4 KiB at a time.
///
/// Call it before any thread starts. `MIMALLOC_PURGE_DELAY` overrides it. The cluster's services and
/// Python sessions do without, since mimalloc gives nothing back while a process is idle.
pub fn keep_freed_memory() {
    mi_option_set_default(PURGE_DELAY, 1000);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[global_allocator]
    static ALLOCATOR: Allocator = Allocator;

    #[test]
    fn large_blocks_are_counted_until_they_are_freed() {
        let megabytes = || allocated_bytes() >> 20;
        let mut block = std::hint::black_box(vec![0_u8; 3 << 20]);
        assert_eq!(megabytes(), 3);
        block.reserve_exact(2 << 20);
        assert_eq!(megabytes(), 5);
        drop(block);
        assert_eq!(megabytes(), 0);
    }

    #[test]
    fn the_option_is_still_the_purge_delay() {
        // Its neighbours have other defaults, so a release that renumbers them fails here.
        assert_eq!(mi_option_get(PURGE_DELAY), 10);
        keep_freed_memory();
        assert_eq!(mi_option_get(PURGE_DELAY), 1000);
    }
}
