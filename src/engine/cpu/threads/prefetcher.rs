//! Fetches memory that a thread will need, a little at a time while it multiplies.
//!
//! A batch's rows lie scattered in main memory, and waiting for them can take as long as the step's arithmetic.

use std::ops::Range;

const CACHE_LINE: usize = 64;

/// The addresses that are still to be fetched, the most urgent last.
#[derive(Default)]
pub struct Prefetcher(Vec<Range<usize>>);

impl Prefetcher {
    /// Wants these runs of memory, in this order, and no longer any others.
    pub fn want<'a>(&mut self, runs: impl DoubleEndedIterator<Item = &'a [u8]>) {
        let addresses = runs.rev().map(<[u8]>::as_ptr_range);
        self.0.clear();
        self.0.extend(addresses.map(|Range { start, end }| start.addr() / CACHE_LINE * CACHE_LINE..end.addr()));
    }

    /// Starts to fetch up to `lines` cache lines.
    #[inline(always)]
    pub fn advance(&mut self, mut lines: usize) {
        while let Some(addresses) = self.0.last_mut() {
            while addresses.start < addresses.end {
                if lines == 0 {
                    return;
                }
                prefetch(addresses.start);
                addresses.start += CACHE_LINE;
                lines -= 1;
            }
            self.0.pop();
        }
    }
}

/// Stable Rust has this instruction for x86 alone.
#[inline(always)]
pub fn prefetch(_address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, whatever the address, and every x86-64 has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(_address));
    }
}
